//! Entities whose section is not loaded, and what the world knows of those that have come back.
//!
//! A reference to such an entity is a dead handle, which the world lists as *absent*: the handle that the entity had,
//! or a *stand-in* if it has never been loaded. When the section is loaded, every reference to that handle is
//! redirected to the entity. Meanwhile a relation does not treat its target as despawned.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use kiln_ecs_base::data::{AnyBlob, EncodeTokens, Encoder, SceneBits};
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::sorting::StableSort;
use kiln_ecs_macros::{Data, Resource};

use super::World;
use crate::component::{Buffer, Child, ComponentType};
use crate::storage::{ComponentSlice, Table, TableId, Version, rows_of};

/// One absent entity.
#[derive(Data, Clone, Copy)]
pub(crate) struct Absence {
    /// The bits of the dead handle. As an `Entity` it would itself be redirected.
    pub(crate) handle: u64,
    pub(crate) scene: SceneBits,
    pub(crate) section: i32,
    /// The key of its guid, if it has one.
    pub(crate) key: Option<u64>,
}

/// Sorted by handle. A world has this only while it is not empty.
#[derive(Resource, Clone)]
pub(crate) struct AbsentEntities(Vec<Absence>);

/// Entities that have come back from a section's memory. Their set-up is not run again.
pub(crate) struct Return {
    pub(crate) scene: SceneBits,
    pub(crate) section: i32,
    pub(crate) version: Version,
    /// False if the section was unloaded before any frame ran, so that no `Added` filter has passed them yet.
    pub(crate) was_seen: bool,
    /// Component types, and the entities that came back with them, sorted.
    pub(crate) groups: Vec<(Vec<ComponentType>, Vec<Entity>)>,
}

impl Return {
    pub(crate) fn has(&self, entity: Entity, ty: ComponentType) -> bool {
        self.groups
            .iter()
            .any(|(types, entities)| types.contains(&ty) && entities.binary_search(&entity).is_ok())
    }
}

/// The returns of the sections that are loaded, oldest first.
#[derive(Resource, Clone, Default)]
#[resource(opaque, clone)]
pub(crate) struct Returns {
    pub(crate) list: Vec<Arc<Return>>,
    /// How many of the last are being spawned right now.
    pub(crate) arriving: usize,
}

impl Returns {
    pub(crate) fn since(&self, version: Version) -> &[Arc<Return>] {
        &self.list[self.list.partition_point(|earlier| earlier.version <= version)..]
    }
}

/// Calls `visit` with each reference in `values` that is not null.
pub(crate) fn each_reference(values: ComponentSlice<'_>, visit: &mut dyn FnMut(Entity)) {
    struct Visitor<'v>(&'v mut dyn FnMut(Entity));

    impl EncodeTokens for Visitor<'_> {
        fn entity(&mut self, entity: Entity) -> u64 {
            if !entity.is_null() {
                self.0(entity);
            }
            0
        }

        fn blob(&mut self, blob: &AnyBlob) -> u64 {
            if blob.holds_entities() {
                blob.encode_content(&mut Encoder::new(&mut Vec::new(), self));
            }
            0
        }
    }

    let mut bytes = Vec::new();
    for chunk in (0..).map(|chunk| rows_of(chunk, values.len())).take_while(|rows| !rows.is_empty()) {
        bytes.clear();
        values.range(chunk).encode(&mut Encoder::new(&mut bytes, &mut Visitor(visit)));
    }
}

/// The rows of each chunk of a table where a `ty` was written or has arrived after `since`.
pub(crate) fn rows_changed(
    table: &Table,
    ty: ComponentType,
    since: Version,
) -> impl Iterator<Item = Range<usize>> {
    let versions = &table.column_of(ty).expect("it is a column here").sides.versions;
    let has_changed = move |&chunk: &usize| {
        since == Version::START || versions.get(chunk).max(table.order.get(chunk)) > since
    };
    (0..table.chunk_count()).filter(has_changed).map(|chunk| rows_of(chunk, table.len()))
}

impl ComponentType {
    /// Whether its values hold references that the game or a scene has made. Child lists only follow from those.
    pub(crate) fn holds_references(self) -> bool {
        self.has_entities() && !self.is::<Buffer<Child>>()
    }
}

impl World {
    pub(crate) fn absences(&self) -> &[Absence] {
        self.resource::<AbsentEntities>().map_or(&[], |absent| &absent.0)
    }

    pub(crate) fn absence(&self, handle: Entity) -> Option<&Absence> {
        let all = self.absences();
        all.binary_search_by_key(&handle.to_bits(), |absence| absence.handle).ok().map(|at| &all[at])
    }

    pub(crate) fn edit_absences(&mut self, edit: &mut dyn FnMut(&mut Vec<Absence>)) {
        let mut all = self.remove_resource::<AbsentEntities>().map_or_else(Vec::new, |absent| absent.0);
        edit(&mut all);
        all.stable_sort_by_key(|absence| absence.handle);
        all.dedup_by_key(|absence| absence.handle);
        if !all.is_empty() {
            self.insert_resource(AbsentEntities(all));
        }
    }

    /// A dead handle that no other entity will ever have.
    pub(crate) fn new_stand_in(&mut self) -> Entity {
        let handle = self.spawn(());
        self.despawn(handle);
        handle
    }

    /// Whether the entity is being spawned from a section's memory, and had its `ty` before.
    pub(crate) fn is_returning(&self, entity: Entity, ty: ComponentType) -> bool {
        self.resource::<Returns>().is_some_and(|returns| {
            returns.list.iter().rev().take(returns.arriving).any(|arriving| arriving.has(entity, ty))
        })
    }

    /// Notes the entities of other sections that a table refers to, which has just been streamed in.
    pub(crate) fn note_streamed_references(&mut self, table: TableId, targets: Option<Vec<Entity>>) {
        self.journal.streamed_references.remove(&table);
        self.journal.streamed_references.extend(targets.map(|targets| (table, targets)));
    }

    /// Where to look for a table's references into other sections: in the list, and in the chunks that have changed
    /// since the version.
    pub(crate) fn outward_references(&self, table: TableId) -> (&[Entity], Version) {
        let known =
            self.journal.streamed_references.get(&table).zip(self.journal.streamed_together.get(&table));
        known.map_or((&[], Version::START), |(targets, &birth)| (targets, birth))
    }

    /// Rewrites the references to the keys of `targets`, in every component and resource. A handle that is mapped to
    /// itself is no longer absent, so relations now treat it as despawned.
    pub(crate) fn redirect(&mut self, targets: &HashMap<Entity, Entity>) {
        let mut map = |entity| targets.get(&entity).copied().unwrap_or(entity);
        let mut holders = Vec::new();
        for (id, table) in self.store.all_tables().filter(|(_, table)| table.len() > 0) {
            let (known, since) = self.outward_references(id);
            let since =
                if known.iter().any(|target| targets.contains_key(target)) { Version::START } else { since };
            for ty in table.columns().iter().map(|column| column.ty()).filter(|ty| ty.holds_references()) {
                let values = table.values(ty).expect("it is a column here");
                let is_affected = |rows| {
                    let mut is_found = false;
                    each_reference(values.range(rows), &mut |entity| {
                        is_found |= targets.contains_key(&entity)
                    });
                    is_found
                };
                for chunk in rows_changed(table, ty, since) {
                    let place = |rows| if ty.is_shared() { 0..1 } else { rows };
                    if is_affected(place(chunk.clone())) {
                        let rows = chunk.filter(|&row| is_affected(place(row..row + 1)));
                        holders.extend(rows.map(|row| (table.entities()[row], ty)));
                    }
                }
            }
        }
        holders.stable_sort();
        self.scene_batch(|world| {
            for (holder, ty) in holders {
                let Some(Ok(mut value)) = world.get_value(holder, ty).map(|value| value.to_value()) else {
                    continue;
                };
                value.map_entities(&mut map);
                // It fails only for a remnant, whose references no longer matter.
                world.add_value(holder, value).ok();
            }
        });
        self.resources.map_references(&mut map);
    }
}
