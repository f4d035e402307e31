//! What each run read and made, kept until it is withdrawn.

use std::collections::BTreeSet;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::generator::Generated;
use super::watchers::{RunId, Watchers};
use crate::authoring::{Object, Objects, Placing};
use crate::baking::reads::{Answer, Read};
use crate::baking::registry::BakerIndex;
use crate::baking::usage::TransformUsage;
use crate::component::ComponentType;
use crate::entity::Entity;
use crate::guid::Guid;
use crate::selection::is_built_in;

pub(super) type AddedTypes = SmallVec<[ComponentType; 2]>;

/// A run that succeeded: what it read, and what has to be taken back.
pub(super) struct AppliedRun {
    pub(super) baker: BakerIndex,
    pub(super) reads: Box<[(Read, Answer)]>,
    /// What it asked of its own object's entity.
    pub(super) own_usage: Option<TransformUsage>,
    /// What it asked of other objects' entities.
    pub(super) requests: Box<[(Object, TransformUsage)]>,
    /// What it added to its own object's entity.
    pub(super) added: AddedTypes,
    pub(super) additional: Box<[Additional]>,
    pub(super) placed: Box<[Placing]>,
}

/// An entity that a run made beside its object's own.
pub(super) struct Additional {
    pub(super) entity: Entity,
    pub(super) guid: Guid,
    pub(super) usage: TransformUsage,
    pub(super) added: AddedTypes,
    pub(super) generated: Generated,
}

#[derive(Default)]
struct ObjectRuns {
    /// In order of baker.
    runs: Vec<AppliedRun>,
    /// Whether any makes additional entities or adds a built-in type. Few do, and generating skips the rest.
    affect_generated: bool,
}

impl ObjectRuns {
    fn review(&mut self) {
        let affects = |run: &AppliedRun| {
            !run.additional.is_empty() || run.added.iter().any(|ty| is_built_in(ty.module()))
        };
        self.affect_generated = self.runs.iter().any(affects);
    }
}

#[derive(Default)]
pub(super) struct Runs {
    by_object: Vec<ObjectRuns>,
    watchers: Watchers,
    /// The run that made each additional entity, and how many it made before.
    makers: HashMap<Guid, (RunId, u32)>,
    /// The objects under which the scene may not have what their runs place.
    to_place: BTreeSet<Object>,
}

impl Runs {
    pub(super) fn make_room(&mut self, objects: &Objects) {
        self.by_object.resize_with(objects.capacity(), ObjectRuns::default);
    }

    pub(super) fn of(&self, object: Object) -> &[AppliedRun] {
        self.by_object.get(object.index()).map_or(&[], |listed| &listed.runs)
    }

    pub(super) fn get(&self, (object, baker): RunId) -> Option<&AppliedRun> {
        self.of(object).iter().find(|run| run.baker == baker)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = (Object, &AppliedRun)> {
        let objects = (0..self.by_object.len()).map(Object::from_index);
        objects.flat_map(|object| self.of(object).iter().map(move |run| (object, run)))
    }

    pub(super) fn watchers(&self) -> &Watchers {
        &self.watchers
    }

    /// The run that added a `ty` to the object's own entity.
    pub(super) fn adder_of(&self, object: Object, ty: ComponentType) -> Option<&AppliedRun> {
        self.of(object).iter().find(|run| run.added.contains(&ty))
    }

    /// As [`Self::adder_of`], but quicker, for a type of Kiln's own.
    pub(super) fn adds_built_in(&self, object: Object, ty: ComponentType) -> bool {
        self.by_object[object.index()].affect_generated && self.adder_of(object, ty).is_some()
    }

    pub(super) fn additional(&self, object: Object) -> impl Iterator<Item = &Additional> {
        let listed = &self.by_object[object.index()];
        let runs = if listed.affect_generated { &listed.runs[..] } else { &[] };
        runs.iter().flat_map(|run| &run.additional)
    }

    pub(super) fn additional_mut(&mut self, object: Object) -> impl Iterator<Item = &mut Additional> {
        let listed = &mut self.by_object[object.index()];
        let runs = if listed.affect_generated { &mut listed.runs[..] } else { &mut [] };
        runs.iter_mut().flat_map(|run| &mut run.additional)
    }

    pub(super) fn additional_with_guid(&self, guid: Guid) -> Option<(RunId, &Additional)> {
        let &(run, ordinal) = self.makers.get(&guid)?;
        Some((run, &self.get(run)?.additional[ordinal as usize]))
    }

    pub(super) fn review_placed(&mut self, object: Object) {
        self.to_place.insert(object);
    }

    /// What the runs place, for each object where that may have changed.
    pub(super) fn take_placings(&mut self) -> Vec<(Object, Vec<Placing>)> {
        let objects = std::mem::take(&mut self.to_place).into_iter();
        objects.map(|object| (object, self.placings(object).collect())).collect()
    }

    pub(super) fn placings(&self, object: Object) -> impl Iterator<Item = Placing> {
        self.of(object).iter().flat_map(|run| &run.placed).copied()
    }

    pub(super) fn insert(&mut self, object: Object, run: AppliedRun) {
        if !run.placed.is_empty() {
            self.review_placed(object);
        }
        let id = (object, run.baker);
        self.watchers.add(id, &run.reads);
        for (additional, ordinal) in run.additional.iter().zip(0..) {
            self.makers.insert(additional.guid, (id, ordinal));
        }
        let listed = &mut self.by_object[object.index()];
        // Most objects have one or two runs, and there can be millions.
        listed.runs.reserve_exact(1);
        listed.runs.insert(listed.runs.partition_point(|other| other.baker < run.baker), run);
        listed.review();
    }

    pub(super) fn remove(&mut self, id: RunId) -> Option<AppliedRun> {
        let (object, baker) = id;
        let listed = &mut self.by_object[object.index()];
        let run = listed.runs.remove(listed.runs.iter().position(|run| run.baker == baker)?);
        listed.review();
        self.watchers.remove(id, &run.reads);
        for additional in &run.additional {
            self.makers.remove(&additional.guid);
        }
        if !run.placed.is_empty() {
            self.review_placed(object);
        }
        Some(run)
    }
}
