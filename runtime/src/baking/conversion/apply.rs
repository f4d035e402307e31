//! Adding objects and baker output to the conversion world, and removing them again.
//!
//! `stop_object` undoes `start_objects`, and `withdraw` undoes `apply`. All four mark the objects concerned as dirty.

use std::mem::take;

use foldhash::HashMap;
use kiln_ecs_base::diagnostic::Diagnostic;
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::workers::Workers;
use kiln_ecs_core::component::{ComponentType, EntityGuid};
use kiln_ecs_core::world::World;
use kiln_ecs_scene::{Changed, Changes, FileId, Object, Placing, Report, Scene};

use super::entities::ObjectEntities;
use super::generator::Generated;
use super::hierarchy::Hierarchy;
use super::runs::{AddedTypes, Additional, AppliedRun, RunExtras, RunId, Runs};
use super::templates::Templates;
use crate::baking::baker::{Added, AddedList, AdditionalOutput, Placeholder, RunOutput};
use crate::baking::derived::Overlays;
use crate::baking::reads::Read;
use crate::baking::registry::Bakers;
use crate::baking::usage::TransformUsage;

/// The conversion's world and tables, borrowed together while bakers run.
pub(super) struct ConversionMut<'p> {
    scene: &'p Scene,
    bakers: &'p Bakers,
    world: &'p mut World,
    entities: &'p mut ObjectEntities,
    runs: &'p mut Runs,
    templates: &'p mut Templates,
    hierarchy: &'p mut Hierarchy,
    /// The runs of newly started objects, until the queue takes them.
    new_runs: Vec<RunId>,
}

impl<'p> ConversionMut<'p> {
    pub(super) fn open(
        scene: &'p Scene,
        bakers: &'p Bakers,
        world: &'p mut World,
        entities: &'p mut ObjectEntities,
        runs: &'p mut Runs,
        templates: &'p mut Templates,
        hierarchy: &'p mut Hierarchy,
    ) -> Self {
        entities.grow_to_fit(scene.objects());
        runs.grow_to_fit(scene.objects());
        hierarchy.grow_to_fit(scene.objects());
        Self { scene, bakers, world, entities, runs, templates, hierarchy, new_runs: Vec::new() }
    }

    pub(super) fn entities(&self) -> &ObjectEntities {
        self.entities
    }

    pub(super) fn runs(&self) -> &Runs {
        self.runs
    }

    pub(super) fn workers(&self) -> &Workers {
        self.world.workers()
    }

    pub(super) fn take_new_runs(&mut self) -> Vec<RunId> {
        std::mem::take(&mut self.new_runs)
    }
}

/// Objects.
impl ConversionMut<'_> {
    /// Gives each object an entity, and queues its bakers.
    pub(super) fn start_objects(&mut self, new: Vec<Object>) {
        let objects = self.scene.objects();
        self.entities.spawn(objects, &new, self.world);
        for object in new {
            for component in &objects[object].components {
                self.new_runs.extend(self.bakers.of_type(component.of_type).map(|baker| (object, baker)));
            }
            self.hierarchy.note_new_children(object);
        }
    }

    fn stop_object(&mut self, object: Object) {
        while let Some(run) = self.runs.of(object).first() {
            let additional =
                self.withdraw((object, run.baker)).into_iter().flat_map(|(_, additional)| additional);
            self.despawn_additional(additional);
        }
        self.hierarchy.release_parent(object);
        self.entities.despawn(object, self.world);
    }

    /// Starts the objects that are new, and stops those that are gone.
    pub(super) fn follow(&mut self, changes: &Changes) {
        let objects = self.scene.objects();
        for &(object, _) in &changes.components {
            self.hierarchy.mark_dirty(object);
        }
        let mut new = Vec::new();
        for &(object, changed) in &changes.objects {
            match (self.entities.is_baking(object), objects.is_alive(object)) {
                (true, false) => self.stop_object(object),
                (false, true) if self.templates.is_baked(objects[object].root_file) => new.push(object),
                (false, _) => {}
                (true, true) => {
                    if changed.contains(Changed::PARENT) {
                        self.hierarchy.release_parent(object);
                    }
                    if changed.intersects(Changed::CHILDREN | Changed::EXISTENCE) {
                        self.hierarchy.note_new_children(object);
                        // The scene drops placed prefab copies that it cannot keep up to date.
                        if objects.placed_under(object).is_empty()
                            && self.runs.placings(object).next().is_some()
                        {
                            self.runs.mark_placings_stale(object);
                        }
                    }
                    self.hierarchy.mark_dirty(object);
                }
            }
        }
        self.start_objects(new);
    }

    /// Restarts the objects whose entities a baking system despawned. Returns the runs that refer to those entities.
    pub(super) fn restore_lost_entities(&mut self, report: &mut Report) -> Vec<RunId> {
        let scene = self.scene;
        let lost = self.entities.lost(scene.objects(), self.world);
        if lost.is_empty() {
            return Vec::new();
        }
        let refers_to_lost = |run: &AppliedRun| {
            run.extras.requests.iter().any(|(target, _)| lost.binary_search(target).is_ok())
        };
        let referrers = self.runs.all().filter(|(_, run)| refers_to_lost(run));
        let referrers = referrers.map(|(object, run)| (object, run.baker)).collect();
        for &object in &lost {
            report.add_warning(|| {
                let warning = Diagnostic::warning(
                    "a baking system despawned this object's entity, so it is baked again",
                )
                .with_help("add `BakingOnly` to keep an entity out of the output");
                scene.blame(warning, object, None)
            });
            self.stop_object(object);
            for child in scene.objects().all_children(object) {
                self.hierarchy.mark_dirty(child);
            }
        }
        self.start_objects(lost);
        referrers
    }
}

/// Templates.
impl ConversionMut<'_> {
    fn template_objects(&self, prefab: FileId) -> Vec<Object> {
        let objects = self.scene.objects();
        objects.template(prefab).map_or(Vec::new(), |root| objects.whole_subtree(root).collect())
    }

    /// Works out which templates the current runs still ask for.
    pub(super) fn review_templates(&mut self) -> &Templates {
        self.templates.find_wanted();
        self.templates
    }

    pub(super) fn drop_unwanted_templates(&mut self) {
        for prefab in self.templates.take_unwanted() {
            for object in self.template_objects(prefab) {
                self.stop_object(object);
            }
        }
    }
}

/// Runs.
impl ConversionMut<'_> {
    /// Applies a run's output to the world. Any earlier run of that baker on that object must have been withdrawn, and
    /// has left the additional entities `earlier`.
    pub(super) fn apply(
        &mut self,
        (object, baker): RunId,
        mut output: RunOutput,
        earlier: Box<[Additional]>,
    ) {
        for &(target, usage) in &output.requests {
            self.request(object, target, usage);
        }
        let own_guid = self.scene.objects()[object].guid;
        let selected = &self.bakers[baker];
        let (additional, entities) =
            self.apply_additional((object, baker), take(&mut output.additional), earlier);
        let placed = output.placed.iter().map(|placed| Placing {
            guid: selected.placed_guid(own_guid, &placed.key),
            prefab: placed.prefab,
            pose: placed.pose,
        });
        let added = self.add_components(self.entities.of(object), output.components, &entities);
        let extras = RunExtras {
            reads: output.reads,
            requests: output.requests.into(),
            additional,
            placed: placed.collect(),
            cost: output.cost,
        };
        let run = AppliedRun { baker, own_usage: output.own_usage, added, extras: extras.into_boxed() };
        self.runs.insert(object, run);
        self.hierarchy.mark_dirty(object);
    }

    /// Makes a run's additional entities, and returns them with their handles. One that an `earlier` run made in the
    /// same way is kept untouched, so that neither baking systems nor the differ see it. A baker that makes an entity for
    /// each tile then causes work only for the tile that was painted.
    fn apply_additional(
        &mut self,
        run: RunId,
        outputs: Vec<AdditionalOutput>,
        earlier: Box<[Additional]>,
    ) -> (Box<[Additional]>, Vec<Entity>) {
        if outputs.is_empty() && earlier.is_empty() {
            return Default::default();
        }
        let own_guid = self.scene.objects()[run.0].guid;
        let selected = &self.bakers[run.1];
        let mut earlier = Vec::from_iter(earlier.into_iter().map(Some));
        let mut additional = Vec::with_capacity(outputs.len());
        let mut new = Vec::new();
        let (mut bytes, mut next, mut by_guid) = (Vec::new(), 0, None);
        for (ordinal, made) in outputs.into_iter().enumerate() {
            let guid = selected.additional_guid(own_guid, &made.identity);
            let fingerprint = made.fingerprint(&mut bytes);
            // Entities mostly come in the same order as before, or with one left out.
            let is_it =
                |&at: &usize| earlier.get(at).and_then(Option::as_ref).is_some_and(|old| old.guid == guid);
            let at = if let Some(near) = (next..next + 2).find(is_it) {
                Some(near)
            } else if self.runs.maker_of(guid).is_none() {
                None
            } else {
                let guids = earlier.iter().enumerate().filter_map(|(at, old)| Some((old.as_ref()?.guid, at)));
                by_guid.get_or_insert_with(|| HashMap::from_iter(guids)).get(&guid).copied()
            };
            next = at.map_or(next, |at| at + 1);
            let is_same = |old: &mut Additional| {
                fingerprint.is_some()
                    && (old.guid, old.fingerprint, old.usage) == (guid, fingerprint, made.usage)
                    && self.world.is_alive(old.entity)
            };
            additional.push(at.and_then(|at| earlier.get_mut(at)?.take_if(is_same)).unwrap_or_else(|| {
                let fresh = Additional {
                    entity: Entity::NULL,
                    guid,
                    id: selected.additional_id(&made.identity),
                    usage: made.usage,
                    added: AddedTypes::of(&[]),
                    generated: Generated::empty(),
                    fingerprint,
                    generated_for: None,
                };
                new.push((ordinal, made.components));
                fresh
            }));
        }
        self.despawn_additional(earlier.into_iter().flatten());
        let spawned =
            self.world.spawn_batch(new.iter().map(|&(ordinal, _)| EntityGuid(additional[ordinal].guid)));
        for (&(ordinal, _), &entity) in new.iter().zip(spawned) {
            additional[ordinal].entity = entity;
            self.runs.set_maker(additional[ordinal].guid, Some(run));
        }
        let entities = Vec::from_iter(additional.iter().map(|made| made.entity));
        for (ordinal, components) in new {
            additional[ordinal].added = self.add_components(entities[ordinal], components, &entities);
        }
        (additional.into(), entities)
    }

    pub(super) fn despawn_additional(&mut self, additional: impl IntoIterator<Item = Additional>) {
        for Additional { entity, guid, .. } in additional {
            self.runs.set_maker(guid, None);
            self.world.despawn_each(&[entity]);
        }
    }

    /// Records that a run of `object` asks for the entity of `target`. If `target` is in a new template, starts baking
    /// that.
    fn request(&mut self, object: Object, target: Object, usage: TransformUsage) {
        self.hierarchy.request(target, usage);
        let from = self.scene.objects()[object].root_file;
        let to = self.scene.objects()[target].root_file;
        if from != to && self.templates.add_reference(from, to) {
            self.start_objects(self.template_objects(to));
        }
    }

    fn add_components(&mut self, entity: Entity, components: AddedList, additional: &[Entity]) -> AddedTypes {
        let types = AddedTypes::of(&components);
        for Added { mut value, is_enabled } in components {
            value.map_entities(&mut |handle| match Placeholder::of(handle) {
                None => handle,
                Some(Placeholder::Additional(index)) => additional.get(index).copied().unwrap_or_default(),
                Some(Placeholder::Template(object)) => self.entities.of(object),
            });
            let ty = value.ty();
            if self.world.add_value(entity, value).is_ok() && ty.is_enableable() {
                self.world.set_type_enabled(entity, ty, is_enabled).expect("it was just added");
            }
        }
        types
    }

    /// Undoes a run, except for the components on the object's own entity and for its additional entities, which are
    /// returned. Most of those are made again at once. Overwriting a component in place saves two moves between tables.
    pub(super) fn withdraw(&mut self, id: RunId) -> Option<(AddedTypes, Box<[Additional]>)> {
        let (object, _) = id;
        Overlays::suspend(self.world, self.entities.of(object));
        let mut run = self.runs.remove(id)?;
        for (read, _) in &run.extras.reads {
            if let Read::File(file) = read {
                self.scene.mark_file_maybe_unused(*file);
            }
        }
        for &(target, usage) in &run.extras.requests {
            self.hierarchy.withdraw_request(target, usage);
            let from = self.scene.objects()[object].root_file;
            let to = self.scene.objects()[target].root_file;
            if from != to {
                self.templates.remove_reference(from, to);
            }
        }
        self.hierarchy.mark_dirty(object);
        Some((run.added, run.extras.edited().map(|extras| take(&mut extras.additional)).unwrap_or_default()))
    }

    /// Removes a component that [`Self::withdraw`] left, unless a run has added it again.
    pub(super) fn remove_withdrawn(&mut self, object: Object, ty: ComponentType) {
        if self.runs.adder_of(object, ty).is_none() {
            self.world.remove_type(self.entities.of(object), ty);
        }
    }
}
