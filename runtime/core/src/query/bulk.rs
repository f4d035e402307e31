//! Structural changes to all that a filter matches.

use std::fmt;
use std::marker::PhantomData;

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;

use super::QueryFilter;
use super::rows::view::View;
use crate::component::{Buffer, EnableableComponent, Linked, SharedComponent};
use crate::storage::{
    Bundle, ColumnRows, ColumnValues, ComponentValue, ComponentVec, Parts, TableId, Version,
};
use crate::world::World;

/// Changes every entity that filter `F` matches, a table at a time. See [`World::bulk`].
///
/// ```
/// use kiln_ecs::prelude::*;
///
/// #[derive(Component, Clone)]
/// struct Dry;
///
/// #[derive(Component, Clone)]
/// struct Burning;
///
/// let mut world = World::new();
/// world.spawn_batch((0..1000).map(|_| Dry));
/// world.bulk::<With<Dry>>().add(Burning)?;
/// world.bulk::<With<Burning>>().despawn()?;
/// assert!(world.is_empty());
/// # Ok::<(), kiln_ecs::Error>(())
/// ```
#[must_use = "it changes nothing until `add`, `remove`, `despawn` or `set_enabled` is called"]
pub struct Bulk<'w, F> {
    world: &'w mut World,
    since: Version,
    shared: Vec<ComponentValue>,
    filter: PhantomData<fn() -> F>,
}

/// What a filter matched, before anything moved.
#[derive(Default)]
struct Matches {
    whole_tables: Vec<TableId>,
    /// The matching entities of tables in which only some rows match.
    others: Vec<Entity>,
}

impl World {
    /// Starts a change to every entity that `F` matches: `world.bulk::<With<Hit>>().despawn()`.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut world = World::new();
    /// world.spawn_batch((0..1000).map(|_| Name::new("Extra")));
    /// world.bulk::<With<Name>>().add(Disabled)?;
    /// assert!(world.read::<&Name, ()>().is_empty());
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    pub fn bulk<F: QueryFilter>(&mut self) -> Bulk<'_, F> {
        Bulk { since: self.changes_since, world: self, shared: Vec::new(), filter: PhantomData }
    }
}

fn narrowed<R>(view: View<'_>, shared: &[ComponentValue], work: impl FnOnce(View<'_>) -> R) -> R {
    match shared {
        [first, rest @ ..] => narrowed(view.with_shared_value(first.as_ref()), rest, work),
        [] => work(view),
    }
}

impl View<'_> {
    fn matches(self) -> Matches {
        let mut matches = Matches::default();
        let spans: Vec<_> = self.scan_all().spans().collect();
        for spans in spans.chunk_by(|a, b| std::ptr::eq(a.table, b.table)) {
            let entities = spans[0].table.entities();
            if spans.iter().map(|span| span.len()).sum::<usize>() == entities.len() {
                matches.whole_tables.push(spans[0].table.id());
            } else {
                matches
                    .others
                    .extend(spans.iter().flat_map(|span| span.matching_rows()).map(|row| entities[row]));
            }
        }
        matches
    }
}

impl<F: QueryFilter> Bulk<'_, F> {
    /// Only the entities that have this shared value.
    pub fn with_shared(self, value: impl SharedComponent) -> Self {
        self.with_shared_value(ComponentValue::new(value))
    }

    pub(crate) fn with_shared_value(mut self, value: ComponentValue) -> Self {
        self.shared.push(value);
        self
    }

    /// Makes change filters count from `version`, which [`World::checkpoint`] gave.
    pub fn changed_since(self, version: Version) -> Self {
        Self { since: self.world.store.comparable(version), ..self }
    }

    fn look<R>(&self, work: impl FnOnce(View<'_>) -> R) -> R {
        narrowed(View { since: self.since, ..self.world.view::<(), F>() }, &self.shared, work)
    }

    /// The matches that have not been despawned.
    fn living_matches(&self) -> Matches {
        let mut matches = self.look(|view| view.matches());
        let store = &self.world.store;
        matches.whole_tables.retain(|&id| !store.archetype(store.table(id).archetype()).is_remnant);
        matches.others.retain(|&entity| self.world.is_alive(entity));
        matches
    }

    /// Gives each entity a clone of `bundle`, as [`World::add`] does. Remnants are passed over.
    ///
    /// # Errors
    /// If the bundle holds one type twice, or an opaque one that cannot be cloned. Nothing changes then.
    #[expect(clippy::should_implement_trait, reason = "it has the name of `World::add`")]
    pub fn add(self, bundle: impl Bundle) -> Result<()> {
        self.add_parts(bundle.into_parts())
    }

    pub(crate) fn add_parts(self, parts: impl Parts) -> Result<()> {
        let mut values = Vec::new();
        parts.try_clone()?.into_values(&mut values);
        let matches = self.living_matches();
        let world = &mut *self.world;
        world.batch(|world| {
            for id in matches.whole_tables {
                let columns = values.iter().map(|value| match value.ty().is_shared() {
                    true => Ok(ColumnRows::of_value(value.as_ref().to_value()?)),
                    false => Ok(ColumnRows::new(ColumnValues::Each(ComponentVec::repeat(
                        value.as_ref(),
                        world.store.table(id).len(),
                    )?))),
                });
                let columns = columns.collect::<Result<_>>()?;
                world.reshape_table(id, columns, |_| false)?;
            }
            matches.others.into_iter().try_for_each(|entity| world.add_parts(entity, parts.try_clone()?))
        })
    }

    /// Removes a component, or those of a bundle, from each entity.
    pub fn remove<B: Bundle>(self) {
        let mut types = Vec::new();
        B::Parts::types(&mut types);
        let matches = self.look(|view| view.matches());
        let world = &mut *self.world;
        world.batch(|world| {
            for id in matches.whole_tables {
                world
                    .reshape_table(id, Vec::new(), |ty| types.contains(&ty))
                    .expect("removing repeats no type");
            }
            matches.others.into_iter().for_each(|entity| world.remove_parts::<B::Parts>(entity));
        });
    }

    /// Despawns each entity with its [tree](World::despawn).
    pub fn despawn(self) -> Result<()> {
        self.world.relink_borrowed();
        let matches = self.living_matches();
        let world = self.world;
        let whole =
            matches.whole_tables.iter().filter_map(|&id| world.store.table(id).slice::<Buffer<Linked>>());
        let groups = whole.flatten().chain(matches.others.iter().filter_map(|&entity| world.get(entity)));
        let members: Vec<_> = groups.flatten().copied().collect();
        world.batch(|world| {
            matches.whole_tables.into_iter().try_for_each(|table| world.despawn_table(table))?;
            world.despawn_each(&matches.others);
            members.into_iter().for_each(|Linked(member)| _ = world.despawn(member));
            Ok(())
        })
    }

    /// Enables or disables the `T` of each entity that has one.
    pub fn set_enabled<T: EnableableComponent>(self, enabled: bool) {
        let mut matches = self.look(|view| view.matches());
        let now = self.world.store.now();
        if T::KEY.is_attached {
            let whole = matches.whole_tables.drain(..).flat_map(|id| self.world.store.table(id).entities());
            matches.others.extend(whole);
        }
        for table in matches.whole_tables.into_iter().map(|id| self.world.store.table(id)) {
            if let Some(column) = table.column::<T>() {
                column.sides.disabled.fill(table.len(), !enabled);
                column.sides.versions.stamp(0..table.len(), now);
            }
        }
        for (column, row) in
            matches.others.into_iter().filter_map(|entity| self.world.store.column_of::<T>(entity))
        {
            column.set_enabled(row, enabled, now);
        }
    }
}

impl<F> fmt::Debug for Bulk<'_, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bulk").finish_non_exhaustive()
    }
}
