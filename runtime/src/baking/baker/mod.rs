//! What a baker is given: its only way to the scene, and to its output.

mod reading;
mod writing;

use std::any::Any;
use std::cell::RefCell;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use smallvec::SmallVec;

use super::reads::{Answer, Read};
use super::registry::BakerType;
use super::usage::TransformUsage;
use crate::authoring::{AnyAuthoring, Object, Scene};
use crate::diagnostic::{Diagnostic, Result, Severity};
use crate::entity::{Entity, PlaceholderKind};
use crate::storage::ComponentValue;

/// What a baker returns. An error fails the pass, and is reported with the file, line and object.
pub type BakeResult = Result<()>;

/// One run of one baker on one object.
///
/// Everything that is read through it is recorded, and the baker runs again when any of that changes. Everything
/// that is written through it is withdrawn before then. So a baker must keep no state, and read nothing elsewhere.
pub struct Baker<'s> {
    scene: &'s Scene,
    object: Object,
    /// The entity of each object, or null for one that has none yet.
    entities: &'s dyn Fn(Object) -> Entity,
    // Asking takes `&self`, so that it can be done in the arguments of `add`.
    reads: RefCell<Vec<Read>>,
    output: RefCell<Output>,
}

/// What a run has made.
#[derive(Default)]
pub(super) struct Output {
    pub(super) components: AddedList,
    pub(super) own_usage: Option<TransformUsage>,
    /// The other objects' entities that it asked for.
    pub(super) requests: Vec<(Object, TransformUsage)>,
    pub(super) additional: Vec<(TransformUsage, AddedList)>,
    pub(super) reads: Box<[(Read, Answer)]>,
    pub(super) problems: Vec<Diagnostic>,
}

/// Most bakers add one or two, which are then spared an allocation.
pub(super) type AddedList = SmallVec<[Added; 2]>;

pub(super) struct Added {
    pub(super) value: ComponentValue,
    pub(super) is_enabled: bool,
}

/// What a handle stands for until the output is applied.
#[derive(Clone, Copy)]
pub(super) enum Placeholder {
    Additional(usize),
    /// The entity of an object of a template that is not baked yet.
    Template(Object),
}

impl Placeholder {
    fn to_entity(self) -> Entity {
        match self {
            Self::Additional(index) => PlaceholderKind::Additional.handle(index as u32),
            Self::Template(object) => PlaceholderKind::Template.handle(object.index() as u32),
        }
    }

    pub(super) fn of(entity: Entity) -> Option<Self> {
        let index = entity.index() as usize;
        match PlaceholderKind::of(entity)? {
            PlaceholderKind::Additional => Some(Self::Additional(index)),
            PlaceholderKind::Template => Some(Self::Template(Object::from_index(index))),
            PlaceholderKind::Command(_) | PlaceholderKind::Patched => None,
        }
    }
}

impl Output {
    pub(super) fn has_failed(&self) -> bool {
        self.problems.iter().any(|problem| problem.severity() == Severity::Error)
    }
}

impl<'s> Baker<'s> {
    pub(super) fn run(
        baker: &BakerType,
        value: &dyn AnyAuthoring,
        scene: &'s Scene,
        object: Object,
        entities: &'s dyn Fn(Object) -> Entity,
    ) -> Output {
        let mut run = Self { scene, object, entities, reads: RefCell::default(), output: RefCell::default() };
        let outcome = catch_unwind(AssertUnwindSafe(|| (baker.bake)(value, &mut run)));
        let (mut output, mut reads) = (run.output.into_inner(), run.reads.into_inner());
        match outcome {
            Ok(Ok(())) => {}
            Ok(Err(error)) => {
                output.problems.extend_from_slice(error.diagnostics());
                if !output.has_failed() {
                    output.problems.push(Diagnostic::error(format!("`{}` failed", baker.name)));
                }
            }
            Err(panic) => output.problems.push(Diagnostic::error(format!(
                "`{}` panicked: {}",
                baker.name,
                panic_message(&*panic)
            ))),
        }
        reads.sort_unstable();
        reads.dedup();
        output.reads = reads.into_iter().map(|read| (read, read.answer(scene.objects()))).collect();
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

pub(super) fn panic_message(panic: &(dyn Any + Send)) -> &str {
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
