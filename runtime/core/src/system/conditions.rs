//! What decides whether a system runs: requirements and `run_if` conditions.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::workers::Workers;

use super::function::{ErasedFunction, Failure, FunctionFactory};
use super::param::{Context, ParamStorage, Setup, SystemParam};
use crate::component::{Component, Resource};
use crate::query::{Plan, QueryFilter, Term, With};
use crate::storage::ComponentValue;

/// Something that a system can wait for: a resource, a component, or a query filter. A component or filter is met
/// while some entity has the right components. Enabled states and changes are for `run_if` to judge.
///
/// `Kind` is inferred. The trait cannot be implemented outside Kiln.
#[diagnostic::on_unimplemented(
    message = "a system cannot wait for `{Self}`",
    label = "not a component, resource or filter",
    note = "name a component, a resource, or a filter such as `(With<A>, Without<B>)`"
)]
pub trait Requirement<Kind> {
    #[doc(hidden)]
    fn condition() -> RequirementCondition;
}

/// The condition that tests a [`Requirement`].
pub struct RequirementCondition(pub(super) FunctionFactory);

/// The `Kind` of a component.
pub enum IsComponent {}
/// The `Kind` of a resource.
pub enum IsResource {}
/// The `Kind` of a query filter.
pub enum IsFilter {}

#[diagnostic::do_not_recommend]
impl<T: Component> Requirement<IsComponent> for T {
    fn condition() -> RequirementCondition {
        <With<T> as Requirement<IsFilter>>::condition()
    }
}

#[diagnostic::do_not_recommend]
impl<T: Resource> Requirement<IsResource> for T {
    fn condition() -> RequirementCondition {
        RequirementCondition(FunctionFactory::of_condition(|resource: Exists<T>| resource.0))
    }
}

#[diagnostic::do_not_recommend]
impl<F: QueryFilter + 'static> Requirement<IsFilter> for F {
    fn condition() -> RequirementCondition {
        RequirementCondition(FunctionFactory::of_condition(|entity: CouldMatch<F>| entity.0))
    }
}

/// Whether the world has the resource `T`. Unlike `Option<Res<T>>`, this does not conflict with writers of `T`.
struct Exists<T>(bool, PhantomData<T>);

// SAFETY: it lends nothing, and its term keeps out `&mut World`, which alone can insert or remove a resource.
unsafe impl<T: Resource> SystemParam for Exists<T> {
    type State = ();
    type Item<'r> = Self;
    const TERM: Term = <&Workers>::TERM;

    fn prepare(_: &mut Setup) {}

    unsafe fn fetch<'r>((): &'r mut (), context: Context<'r>) -> Result<Self::Item<'r>> {
        // SAFETY: the caller gives the access of the term, and the resource's value is not read.
        Ok(Self(unsafe { context.world() }.resource::<T>().is_some(), PhantomData))
    }
}

/// Whether some entity has the components that `F` asks for. It conflicts with no query.
struct CouldMatch<F>(bool, PhantomData<F>);

// SAFETY: it lends nothing, and its term keeps out `&mut World`, which alone can change the world's structure.
unsafe impl<F: QueryFilter + 'static> SystemParam for CouldMatch<F> {
    type State = Plan;
    type Item<'r> = Self;
    const TERM: Term = <&Workers>::TERM;

    fn prepare(_: &mut Setup) -> Plan {
        Plan::new(&F::TERM)
    }

    unsafe fn fetch<'r>(plan: &'r mut Plan, context: Context<'r>) -> Result<Self::Item<'r>> {
        // SAFETY: the caller gives the access of the term, and only the world's structure is read.
        Ok(Self(plan.has_candidates(unsafe { context.world() }), PhantomData))
    }
}

struct PreparedCondition {
    function: Box<dyn ErasedFunction>,
    /// The answer that lets the system run.
    wanted: bool,
    /// The index just past the condition's watchers.
    watchers_end: usize,
}

/// The conditions of one system, in the order they are asked.
///
/// Asking a condition advances its change filters and event cursors. If the system then does not run, they are put
/// back to a [`Checkpoint`], so that the condition sees the same changes in the next turn.
pub(super) struct Conditions {
    list: Box<[PreparedCondition]>,
    /// The index of the first watcher, and of the first local, that belongs to a condition.
    first_watcher: usize,
    first_local: usize,
}

/// What a system's conditions had seen before a turn.
pub(super) struct Checkpoint {
    memories: Vec<Option<ComponentValue>>,
    cursors: Vec<u64>,
}

/// A condition has said no, or has failed.
pub(super) struct Refusal {
    /// How many conditions held before this one.
    pub(super) held: usize,
    pub(super) failure: Option<Failure>,
}

impl Conditions {
    /// Each condition comes with the answer that lets the system run.
    pub(super) fn new(conditions: &[(&FunctionFactory, bool)], setup: &mut Setup) -> Self {
        let (first_watcher, first_local) = (setup.storage.watchers.len(), setup.storage.locals.len());
        let mut list = Vec::new();
        for &(condition, wanted) in conditions {
            setup.storage.locals.stop_sharing();
            let function = (condition.prepare)(setup);
            list.push(PreparedCondition { function, wanted, watchers_end: setup.storage.watchers.len() });
        }
        Self { list: list.into(), first_watcher, first_local }
    }

    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.list.len()
    }

    /// The indexes of the watchers of the first `count` conditions.
    pub(super) fn watchers(&self, count: usize) -> std::ops::Range<usize> {
        self.first_watcher..self.list[..count].last().map_or(self.first_watcher, |last| last.watchers_end)
    }

    /// Whether asking the conditions can use up changes or events.
    pub(super) fn consume_changes(&self, storage: &ParamStorage) -> bool {
        !self.watchers(self.len()).is_empty() || !storage.locals.cursors_from(self.first_local).is_empty()
    }

    /// Asks the conditions in order, until one refuses.
    ///
    /// # Safety
    /// As for [`ErasedFunction::run`] of each condition.
    #[inline(always)]
    pub(super) unsafe fn ask(&mut self, context: Context<'_>) -> Result<(), Refusal> {
        for (held, condition) in self.list.iter_mut().enumerate() {
            // SAFETY: the caller's promise is passed on.
            match unsafe { condition.function.run(context) } {
                Ok(answer) if answer == condition.wanted => {}
                refused => return Err(Refusal { held, failure: refused.err() }),
            }
        }
        Ok(())
    }

    pub(super) fn checkpoint(&self, storage: &ParamStorage) -> Checkpoint {
        let watchers = storage.watchers.get(self.watchers(self.len()));
        Checkpoint {
            memories: watchers.iter().map(|watcher| watcher.watching.memory()).collect(),
            cursors: storage.locals.cursors_from(self.first_local),
        }
    }

    /// Puts back the event cursors, and the watchers of the `held` conditions. A condition that said no has judged its
    /// changes, and does not see them again.
    pub(super) fn rewind(&self, checkpoint: Checkpoint, held: usize, storage: &mut ParamStorage) {
        for (watcher, memory) in
            storage.watchers.get_mut(self.watchers(held)).iter_mut().zip(checkpoint.memories)
        {
            if let Some(memory) = memory {
                watcher.watching.recall(memory.as_ref());
            }
        }
        storage.locals.set_cursors_from(self.first_local, &checkpoint.cursors);
    }
}
