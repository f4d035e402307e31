//! The [`Baker`] context, through which a baker function reads the scene and makes its output.
//!
//! A `Baker` changes nothing outside itself, so bakers can run in parallel. `reading` records each look-up, and
//! `writing` collects a `RunOutput`. Entities that do not exist yet are handed out as placeholders, which are replaced
//! when the output is applied.

mod output;
mod reading;
mod spending;
mod writing;

use std::any::Any;
use std::cell::RefCell;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use kiln_ecs_base::diagnostic::{Diagnostic, Result};
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::sorting::StableSort;
use kiln_ecs_scene::{Object, Scene};
pub(super) use output::{Added, AddedList, AdditionalOutput, Identity, Placeholder, RunOutput};
pub use writing::BakedBundle;

use super::reads::{Answers, Read};

/// What a baker returns. An error fails the pass, and is reported with the file, line and object.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// #[derive(Authoring)]
/// struct Wheel { radius: f32 }
///
/// #[baker]
/// fn check_wheel(wheel: &Wheel, _: &mut Baker) -> BakeResult {
///     if wheel.radius <= 0.0 {
///         return Err("a wheel needs a positive radius".into());
///     }
///     Ok(())
/// }
/// ```
pub type BakeResult = Result<()>;

/// One run of one baker on one object.
///
/// Everything read through the `Baker` is recorded, and the baker function runs again when any of it changes.
/// Everything written through the `Baker` is withdrawn before that rerun. So a baker function must keep no state, and
/// read nothing from elsewhere.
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
///
/// # When a baker runs again
///
/// | The baker called | It runs again when |
/// |---|---|
/// | `component`, `component_in_ancestors`, `component_in_descendants`, and the plurals | What the call found is edited, or the call would find other components, or find them in another order. Finding nothing counts. |
/// | `parent`, `children`, `child_count`, `descendants` | The structure gives another answer. The data of those objects does not matter. |
/// | `name`, `pose`, `is_disabled` | That value changes. |
/// | `is_active`, `is_static`, `world_matrix` | The value changes, through the object or any ancestor. |
/// | `imported`, `mesh`, `animations` | Any data that an importer attached to the object changes. |
/// | `read`, `read_text` | The file is saved, removed or created. |
/// | `entity_of`, `template`, `prefab_root` | Never: these give a handle, not data. |
///
/// Look-ups start with the object itself, and include inactive objects and disabled components. Baking one object again
/// does not make other objects bake again.
pub struct Baker<'s> {
    scene: &'s Scene,
    object: Object,
    /// Maps an object to its entity, or to null if it has no entity yet.
    entities: &'s dyn Fn(Object) -> Entity,
    // Look-ups take `&self`, so that they can appear in the arguments of `add`.
    reads: RefCell<Vec<Read>>,
    output: RefCell<RunOutput>,
    /// What the last run of this baker on this object was charged.
    earlier_cost: u64,
}

impl<'s> Baker<'s> {
    /// Calls the baker function `bake` on `object`. An error or a panic is recorded in the output's `problems`.
    pub(super) fn run(
        name: &str,
        bake: impl FnOnce(&mut Baker<'_>) -> BakeResult,
        scene: &'s Scene,
        object: Object,
        entities: &'s dyn Fn(Object) -> Entity,
        answers: &Answers<'_>,
        earlier_cost: u64,
    ) -> RunOutput {
        let mut baker = Self {
            scene,
            object,
            entities,
            reads: RefCell::default(),
            output: RefCell::default(),
            earlier_cost,
        };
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
            Err(panic) if panic.is::<output::OverBudget>() => return output,
            Err(panic) => output
                .problems
                .push(Diagnostic::error(format!("`{name}` panicked: {}", panic_message(&*panic)))),
        }
        output.check_keys();
        reads.stable_sort();
        reads.dedup();
        output.reads = reads.into_iter().map(|read| (read, answers.to(read))).collect();
        output
    }

    /// The object that is being baked.
    pub fn object(&self) -> Object {
        self.object
    }

    /// Reports something that does not stop the bake, with the file, line and object.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Authoring)] struct Tower;
    /// #[baker]
    /// fn check_tower(_: &Tower, baker: &mut Baker) {
    ///     if baker.name(baker.object()).is_none() {
    ///         baker.warn("this tower has no name");
    ///     }
    /// }
    /// ```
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

#[cfg(feature = "live")]
pub(crate) fn baking_panicked(panic: &(dyn Any + Send)) -> kiln_ecs_base::diagnostic::Error {
    use kiln_ecs_base::diagnostic::{Error, ErrorKind};
    Error::new(ErrorKind::Scene, format!("baking panicked: {}", panic_message(panic)))
}
