//! What one run has made, before it is applied to the conversion world.

use smallvec::SmallVec;

use crate::authoring::Object;
use crate::baking::reads::{Answer, Read};
use crate::baking::usage::TransformUsage;
use crate::diagnostic::{Diagnostic, Severity};
use crate::entity::{Entity, PlaceholderKind};
use crate::storage::ComponentValue;

/// What a run has made.
#[derive(Default)]
pub(in crate::baking) struct RunOutput {
    pub(in crate::baking) components: AddedList,
    pub(in crate::baking) own_usage: Option<TransformUsage>,
    /// The other objects' entities that it asked for.
    pub(in crate::baking) requests: Vec<(Object, TransformUsage)>,
    pub(in crate::baking) additional: Vec<(TransformUsage, AddedList)>,
    pub(in crate::baking) reads: Box<[(Read, Answer)]>,
    pub(in crate::baking) problems: Vec<Diagnostic>,
}

/// Most bakers add one or two, which are then spared an allocation.
pub(in crate::baking) type AddedList = SmallVec<[Added; 2]>;

pub(in crate::baking) struct Added {
    pub(in crate::baking) value: ComponentValue,
    pub(in crate::baking) is_enabled: bool,
}

/// What a handle stands for until the output is applied.
#[derive(Clone, Copy)]
pub(in crate::baking) enum Placeholder {
    Additional(usize),
    /// The entity of an object of a template that is not baked yet.
    Template(Object),
}

impl Placeholder {
    pub(super) fn to_entity(self) -> Entity {
        match self {
            Self::Additional(index) => PlaceholderKind::Additional.handle(index as u32),
            Self::Template(object) => PlaceholderKind::Template.handle(object.index() as u32),
        }
    }

    pub(in crate::baking) fn of(entity: Entity) -> Option<Self> {
        let index = entity.index() as usize;
        match PlaceholderKind::of(entity)? {
            PlaceholderKind::Additional => Some(Self::Additional(index)),
            PlaceholderKind::Template => Some(Self::Template(Object::from_index(index))),
            PlaceholderKind::Command(_) | PlaceholderKind::Patched => None,
        }
    }
}

impl RunOutput {
    pub(in crate::baking) fn has_failed(&self) -> bool {
        self.problems.iter().any(|problem| problem.severity() == Severity::Error)
    }
}
