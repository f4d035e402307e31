//! What a baker is given: its only way to the scene, and to its output.
//!
//! A [`Baker`] changes nothing outside itself. `reading` notes each question that it is asked, and `writing` collects
//! an `output`. An entity that does not exist yet is handed out as a placeholder, and replaced when that is applied.

mod output;
mod reading;
mod writing;

use std::any::Any;
use std::cell::RefCell;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use kiln_ecs_base::diagnostic::{Diagnostic, Result};
use kiln_ecs_base::entity::Entity;
use kiln_ecs_scene::{Object, Scene};
pub(super) use output::{Added, AddedList, Identity, Placeholder, RunOutput};

use super::reads::{Answers, Read};

/// What a baker returns. An error fails the pass, and is reported with the file, line and object.
pub type BakeResult = Result<()>;

/// One run of one baker on one object.
///
/// Everything that is read through it is recorded, and the baker runs again when any of that changes. Everything
/// that is written through it is withdrawn before then. So a baker must keep no state, and read nothing elsewhere.
///
/// ```
/// use kiln_ecs::prelude::*;
///
/// #[derive(Authoring)]
/// struct Patrol;
///
/// #[derive(Component, Clone)]
/// #[component(buffer)]
/// struct Stop(Vec3);
///
/// // It runs again when a child is added, removed or moved.
/// #[baker]
/// fn bake_patrol(_: &Patrol, baker: &mut Baker) {
///     let children = baker.children(baker.object());
///     let stops = children.iter().map(|&child| Stop(baker.pose(child).position));
///     baker.add(baker.entity(TransformUsage::DYNAMIC), stops.collect::<Buffer<_>>());
/// }
/// ```
pub struct Baker<'s> {
    scene: &'s Scene,
    object: Object,
    /// The entity of each object, or null for one that has none yet.
    entities: &'s dyn Fn(Object) -> Entity,
    // Asking takes `&self`, so that it can be done in the arguments of `add`.
    reads: RefCell<Vec<Read>>,
    output: RefCell<RunOutput>,
}

impl<'s> Baker<'s> {
    /// Calls `bake`, the baker with this `name`, on `object`. An error or a panic becomes a problem of the output.
    pub(super) fn run(
        name: &str,
        bake: impl FnOnce(&mut Baker<'_>) -> BakeResult,
        scene: &'s Scene,
        object: Object,
        entities: &'s dyn Fn(Object) -> Entity,
        answers: &Answers<'_>,
    ) -> RunOutput {
        let mut baker =
            Self { scene, object, entities, reads: RefCell::default(), output: RefCell::default() };
        let outcome = catch_unwind(AssertUnwindSafe(|| bake(&mut baker)));
        let mut output = baker.output.into_inner();
        let mut reads = baker.reads.into_inner();
        match outcome {
            Ok(Ok(())) => {}
            Ok(Err(error)) => {
                output.problems.extend_from_slice(error.diagnostics());
                if !output.has_failed() {
                    output.problems.push(Diagnostic::error(format!("`{name}` failed")));
                }
            }
            Err(panic) => output
                .problems
                .push(Diagnostic::error(format!("`{name}` panicked: {}", panic_message(&*panic)))),
        }
        output.check_keys();
        reads.sort_unstable();
        reads.dedup();
        output.reads = reads.into_iter().map(|read| (read, answers.to(read))).collect();
        output
    }

    /// The object that is being baked.
    pub fn object(&self) -> Object {
        self.object
    }

    /// Reports something that does not stop the bake, with the file, line and object.
    pub fn warn(&self, message: impl fmt::Display) {
        let warning = Diagnostic::warning(message.to_string());
        self.output.borrow_mut().problems.push(warning);
    }
}

pub(crate) fn panic_message(panic: &(dyn Any + Send)) -> &str {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message")
}

impl fmt::Debug for Baker<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Baker")
            .field("object", &self.scene.objects().path(self.object))
            .finish_non_exhaustive()
    }
}
