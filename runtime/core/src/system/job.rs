//! Slow work on another thread, whose result arrives at the same game time on every machine.

use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use kiln_ecs_base::data::{Data, Decoder, Encoder, EntityMap, Malformed, Schema, ShapeId};
use kiln_ecs_base::workers::Workers;

use super::time::Time;

/// All that a [`Job`] needs to know, and how its result follows from that.
pub trait Task: Data {
    /// The result.
    type Output: Send + Sync + 'static;

    /// Works the result out. It may depend on nothing but `self`.
    fn run(&self) -> Self::Output;
}

/// A [`Task`] that runs in the background. Keep it in a component, a resource or a `Local`.
///
/// Its result is due after a fixed span of game time. If the work is not done by then, the game waits for it; if it is
/// done sooner, the result is held back. Saves and the state hash have only the task, so a resumed game works it out again.
///
/// ```
/// use std::time::Duration;
///
/// use kiln_ecs::prelude::*;
/// use kiln_ecs::{Job, Task, Workers};
///
/// #[derive(Data, Clone)]
/// struct FindPath { from: IVec2, to: IVec2 }
///
/// impl Task for FindPath {
///     type Output = Vec<IVec2>;
///
///     fn run(&self) -> Vec<IVec2> {
///         vec![self.from, self.to]
///     }
/// }
///
/// #[derive(Component, Clone)]
/// struct Walker { goal: IVec2, search: Option<Job<FindPath>>, path: Vec<IVec2> }
///
/// #[system(update_in_group = FixedStepGroup)]
/// fn plan(walkers: Query<&mut Walker>, time: Res<Time>, workers: &Workers) {
///     for walker in walkers {
///         let task = FindPath { from: IVec2::ZERO, to: walker.goal };
///         let search = walker.search.get_or_insert_with(|| Job::start(task, Duration::from_millis(200), time, workers));
///         if let Some(path) = search.result(time) {
///             walker.path = path.clone();
///             walker.search = None;
///         }
///     }
/// }
/// ```
pub struct Job<T: Task> {
    due: Duration,
    /// Clones share the work, so a rollback does not repeat it.
    work: Arc<Work<T>>,
}

struct Work<T: Task> {
    task: T,
    result: OnceLock<T::Output>,
}

impl<T: Task> Job<T> {
    fn new(task: T, due: Duration) -> Self {
        Self { due, work: Arc::new(Work { task, result: OnceLock::new() }) }
    }

    /// Starts `task`, whose result will be due when `delay` of game time has passed. Dropping the job calls the work off,
    /// unless that has begun.
    pub fn start(task: T, delay: Duration, time: &Time, workers: &Workers) -> Self {
        let job = Self::new(task, time.elapsed().saturating_add(delay));
        let work = Arc::downgrade(&job.work);
        workers.in_background(move || {
            if let Some(work) = work.upgrade() {
                work.result.get_or_init(|| work.task.run());
            }
        });
        job
    }

    /// The task.
    pub fn task(&self) -> &T {
        &self.work.task
    }

    /// The result, once it is due.
    pub fn result(&self, time: &Time) -> Option<&T::Output> {
        (time.elapsed() >= self.due).then(|| self.work.result.get_or_init(|| self.work.task.run()))
    }
}

impl<T: Task> Clone for Job<T> {
    fn clone(&self) -> Self {
        Self { due: self.due, work: Arc::clone(&self.work) }
    }
}

impl<T: Task> fmt::Debug for Job<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job").field("due", &self.due).finish_non_exhaustive()
    }
}

impl<T: Task> Data for Job<T> {
    fn describe(schema: &mut Schema) -> ShapeId {
        <(Duration, T)>::describe(schema)
    }

    fn same(&self, other: &Self) -> bool {
        self.due == other.due && (Arc::ptr_eq(&self.work, &other.work) || self.task().same(other.task()))
    }

    fn map_entities(&mut self, map: &mut EntityMap<'_>) {
        let mut task = self.task().clone();
        task.map_entities(map);
        if !task.same(self.task()) {
            *self = Self::new(task, self.due);
        }
    }

    fn encode(&self, encoder: &mut Encoder<'_>) {
        self.due.encode(encoder);
        self.task().encode(encoder);
    }

    fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Malformed> {
        Data::decode(decoder).map(|(due, task)| Self::new(task, due))
    }
}
