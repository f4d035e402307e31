//! What each run read and made, kept until it is withdrawn.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU64;
use std::ops::Deref;
use std::sync::LazyLock;

use foldhash::HashMap;
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::guid::Guid;
use kiln_ecs_base::selection::is_built_in;
use kiln_ecs_core::component::{ComponentType, ObjectId};
use kiln_ecs_scene::{AuthoringIndex, LazyBox, Object, Objects, Placing, StaticDefault};
use smallvec::SmallVec;

use super::generator::Generated;
use crate::baking::baker::Added;
use crate::baking::reads::{Answer, Dependency, Read, Scope};
use crate::baking::registry::BakerIndex;
use crate::baking::usage::TransformUsage;

/// One baker on one object.
pub(in crate::baking) type RunId = (Object, BakerIndex);

/// The types that a run added to one entity. Most runs add one type, which needs no allocation.
pub(super) enum AddedTypes {
    One(ComponentType),
    List(Box<[ComponentType]>),
}

impl AddedTypes {
    pub(super) fn of(components: &[Added]) -> Self {
        match components {
            [only] => Self::One(only.value.ty()),
            _ => Self::List(components.iter().map(|added| added.value.ty()).collect()),
        }
    }
}

impl Deref for AddedTypes {
    type Target = [ComponentType];

    fn deref(&self) -> &[ComponentType] {
        match self {
            Self::One(ty) => std::slice::from_ref(ty),
            Self::List(types) => types,
        }
    }
}

/// A run that succeeded: what it read, and what must be undone when it is withdrawn.
pub(super) struct AppliedRun {
    pub(super) baker: BakerIndex,
    /// The transform usage that the run requested for its own object's entity.
    pub(super) own_usage: Option<TransformUsage>,
    /// The components that the run added to its own object's entity.
    pub(super) added: AddedTypes,
    pub(super) extras: LazyBox<RunExtras>,
}

/// The less common parts of a run. Most runs only add components to their own entity, and have none of these.
#[derive(Default)]
pub(super) struct RunExtras {
    pub(super) reads: Box<[(Read, Answer)]>,
    /// The entities of other objects that the run asked for.
    pub(super) requests: Box<[(Object, TransformUsage)]>,
    pub(super) additional: Box<[Additional]>,
    pub(super) placed: Box<[Placing]>,
    /// What it was charged.
    pub(super) cost: u64,
}

impl StaticDefault for RunExtras {
    fn static_default() -> &'static Self {
        static NONE: LazyLock<RunExtras> = LazyLock::new(RunExtras::default);
        &NONE
    }
}

impl RunExtras {
    pub(super) fn into_boxed(self) -> LazyBox<Self> {
        let is_empty = self.reads.is_empty()
            && self.requests.is_empty()
            && self.additional.is_empty()
            && self.placed.is_empty()
            && self.cost == 0;
        if is_empty { LazyBox::default() } else { LazyBox::new(self) }
    }
}

/// An extra entity that a run made.
pub(super) struct Additional {
    pub(super) entity: Entity,
    pub(super) guid: Guid,
    pub(super) id: Option<ObjectId>,
    pub(super) usage: TransformUsage,
    pub(super) added: AddedTypes,
    pub(super) generated: Generated,
    /// A hash of what the baker gave it. If the next run gives the same, the entity is left alone.
    pub(super) fingerprint: Option<NonZeroU64>,
    /// A hash of what `generated` was made from.
    pub(super) generated_for: Option<NonZeroU64>,
}

impl AppliedRun {
    fn affects_generated(&self) -> bool {
        !self.extras.additional.is_empty() || self.added.iter().any(|ty| is_built_in(ty.module()))
    }
}

#[derive(Default)]
pub(super) struct Runs {
    /// Each object's runs, sorted by baker. Most objects have one or two.
    by_object: Vec<SmallVec<[AppliedRun; 2]>>,
    /// For each object, whether any run makes additional entities or adds a built-in type. If none does, generating the
    /// object's components skips its runs.
    affect_generated: Vec<bool>,
    readers: Readers,
    /// For each additional entity, the run that made it.
    makers: HashMap<Guid, RunId>,
    /// The objects whose placed prefab copies may be out of date in the scene.
    to_place: BTreeSet<Object>,
    /// What all runs were charged.
    cost: u64,
}

impl Runs {
    pub(super) fn grow_to_fit(&mut self, objects: &Objects) {
        self.by_object.resize_with(objects.capacity(), SmallVec::new);
        self.affect_generated.resize(objects.capacity(), false);
    }

    pub(super) fn of(&self, object: Object) -> &[AppliedRun] {
        self.by_object.get(object.index()).map_or(&[], SmallVec::as_slice)
    }

    pub(super) fn get(&self, (object, baker): RunId) -> Option<&AppliedRun> {
        self.of(object).iter().find(|run| run.baker == baker)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = (Object, &AppliedRun)> {
        let objects = (0..self.by_object.len()).map(Object::from_index);
        objects.flat_map(|object| self.of(object).iter().map(move |run| (object, run)))
    }

    pub(super) fn cost(&self) -> u64 {
        self.cost
    }

    pub(super) fn readers(&self) -> &Readers {
        &self.readers
    }

    /// The run that added a `ty` to the object's own entity.
    pub(super) fn adder_of(&self, object: Object, ty: ComponentType) -> Option<&AppliedRun> {
        self.of(object).iter().find(|run| run.added.contains(&ty))
    }

    /// As [`Self::adder_of`], but quicker, for a type of Kiln's own.
    pub(super) fn adds_built_in(&self, object: Object, ty: ComponentType) -> bool {
        self.affect_generated[object.index()] && self.adder_of(object, ty).is_some()
    }

    pub(super) fn additional(&self, object: Object) -> impl Iterator<Item = &Additional> {
        let runs = if self.affect_generated[object.index()] { self.of(object) } else { &[] };
        runs.iter().flat_map(|run| &run.extras.additional)
    }

    pub(super) fn additional_mut(&mut self, object: Object) -> impl Iterator<Item = &mut Additional> {
        let index = object.index();
        let runs = if self.affect_generated[index] { &mut self.by_object[index][..] } else { &mut [] };
        runs.iter_mut().filter_map(|run| run.extras.edited()).flat_map(|extras| &mut extras.additional)
    }

    /// The object whose baker made the additional entity with this guid.
    pub(super) fn maker_of(&self, guid: Guid) -> Option<Object> {
        self.makers.get(&guid).map(|&(object, _)| object)
    }

    pub(super) fn additional_with_guid(&self, guid: Guid) -> Option<(RunId, &Additional)> {
        let run = *self.makers.get(&guid)?;
        Some((run, self.get(run)?.extras.additional.iter().find(|additional| additional.guid == guid)?))
    }

    /// Notes that `run` has spawned the entity with this guid, or with `None` that it has been despawned.
    pub(super) fn set_maker(&mut self, guid: Guid, run: Option<RunId>) {
        match run {
            Some(run) => self.makers.insert(guid, run),
            None => self.makers.remove(&guid),
        };
    }

    pub(super) fn mark_placings_stale(&mut self, object: Object) {
        self.to_place.insert(object);
    }

    /// The prefab copies that bakers want under each object in `to_place`.
    pub(super) fn take_placings(&mut self) -> Vec<(Object, Vec<Placing>)> {
        let objects = std::mem::take(&mut self.to_place).into_iter();
        objects.map(|object| (object, self.placings(object).collect())).collect()
    }

    pub(super) fn placings(&self, object: Object) -> impl Iterator<Item = Placing> {
        self.of(object).iter().flat_map(|run| &run.extras.placed).copied()
    }

    pub(super) fn insert(&mut self, object: Object, run: AppliedRun) {
        if !run.extras.placed.is_empty() {
            self.mark_placings_stale(object);
        }
        let id = (object, run.baker);
        self.cost += run.extras.cost;
        self.readers.add(id, &run.extras.reads);
        let listed = &mut self.by_object[object.index()];
        self.affect_generated[object.index()] |= run.affects_generated();
        listed.reserve_exact(1);
        listed.insert(listed.partition_point(|other| other.baker < run.baker), run);
    }

    pub(super) fn remove(&mut self, id: RunId) -> Option<AppliedRun> {
        let (object, baker) = id;
        let listed = &mut self.by_object[object.index()];
        let run = listed.remove(listed.iter().position(|run| run.baker == baker)?);
        self.affect_generated[object.index()] = listed.iter().any(AppliedRun::affects_generated);
        self.cost -= run.extras.cost;
        self.readers.remove(id, &run.extras.reads);
        if !run.extras.placed.is_empty() {
            self.mark_placings_stale(object);
        }
        Some(run)
    }
}

/// An index from each dependency to the runs that have it. Reads of a run's own object are the common case and are
/// omitted, since an object's runs can be searched directly.
#[derive(Default)]
pub(super) struct Readers {
    listed: BTreeSet<(Dependency, RunId)>,
    /// How many reads look up each type in ancestors. At zero, an edit to that type need not visit descendants.
    upward: BTreeMap<AuthoringIndex, usize>,
}

impl Readers {
    pub(super) fn add(&mut self, run: RunId, reads: &[(Read, Answer)]) {
        for dependency in reads.iter().map(|(read, _)| read.dependency()) {
            if let Dependency::Object(_, Scope::Above(Some(of_type))) = dependency {
                *self.upward.entry(of_type).or_default() += 1;
            }
            if !matches!(dependency, Dependency::Object(object, _) if object == run.0) {
                self.listed.insert((dependency, run));
            }
        }
    }

    pub(super) fn remove(&mut self, run: RunId, reads: &[(Read, Answer)]) {
        for dependency in reads.iter().map(|(read, _)| read.dependency()) {
            if let Dependency::Object(_, Scope::Above(Some(of_type))) = dependency {
                self.upward.entry(of_type).and_modify(|count| *count -= 1);
            }
            self.listed.remove(&(dependency, run));
        }
    }

    pub(super) fn any_looks_up(&self, of_type: AuthoringIndex) -> bool {
        self.upward.get(&of_type).is_some_and(|&count| count > 0)
    }

    /// The runs in the index, starting at the dependency `first`, for as long as `is_wanted` accepts their
    /// dependencies.
    pub(super) fn of(
        &self,
        first: Dependency,
        is_wanted: impl Fn(Dependency) -> bool,
    ) -> impl Iterator<Item = RunId> {
        let from = self.listed.range((first, (Object::TOP, BakerIndex::FIRST))..);
        from.take_while(move |(dependency, _)| is_wanted(*dependency)).map(|&(_, run)| run)
    }
}
