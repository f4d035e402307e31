//! One expanded object.

use std::any::Any;
use std::sync::{Arc, LazyLock};

use kiln_ecs_base::guid::Guid;
use smallvec::SmallVec;

use super::links::Link;
use crate::handles::{FileId, Object};
use crate::imported::Imported;
use crate::pose::Pose;
use crate::rare::{Rare, Usual};
use crate::sources::Origin;
use crate::value::{AnyAuthoring, Authoring, AuthoringIndex};

bitflags::bitflags! {
    /// What changed about an object, other than its components.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Changed: u8 {
        /// Nobody has seen it yet.
        const NEW = 1;
        /// It was removed, or came back.
        const EXISTENCE = 1 << 1;
        const NAME = 1 << 2;
        /// Its pose, or whether it is active or static.
        const PLACEMENT = 1 << 3;
        const PARENT = 1 << 4;
        const CHILDREN = 1 << 5;
        const IMPORTED = 1 << 6;
    }
}

pub struct ExpandedObject {
    pub guid: Guid,
    pub(crate) alive: bool,
    /// The prefab whose template it belongs to, or else the scene.
    pub root_file: FileId,
    pub parent: Object,
    /// Whether it is part of a prefab that a baker placed.
    pub(super) is_placed: bool,
    /// 1 for an object without a parent.
    pub depth: u16,
    pub children: Rare<Vec<Object>>,
    /// How many of the first children come from its prefab.
    pub(super) inherited: u32,
    pub name: Option<Arc<str>>,
    pub pose: Pose,
    pub active: bool,
    pub is_static: bool,
    /// In order of type.
    pub components: Components,
    pub(super) origin: Origin,
    pub(super) changed: Changed,
    pub rare: Rare<RareParts>,
}

/// The part of an [`ExpandedObject`] that a plain object goes without.
#[derive(Default)]
pub struct RareParts {
    pub id: Option<Arc<str>>,
    /// With the revision at which it last changed.
    pub imported: Option<(Arc<Imported>, u64)>,
    /// The overrides that are aimed at it, outermost first.
    pub(super) overrides: Vec<Origin>,
    pub(super) links: Box<[Link]>,
}

impl Usual for RareParts {
    fn usual() -> &'static Self {
        static NONE: LazyLock<RareParts> = LazyLock::new(RareParts::default);
        &NONE
    }
}

/// Most objects have one or two, which are then spared an allocation.
pub(crate) type Components = SmallVec<[DecodedComponent; 2]>;

/// An authoring component.
pub struct DecodedComponent {
    pub of_type: AuthoringIndex,
    pub is_enabled: bool,
    /// Changes with the value, and is never zero.
    pub revision: u64,
    pub value: Box<dyn AnyAuthoring>,
}

impl ExpandedObject {
    pub(super) fn new(guid: Guid) -> Self {
        Self {
            guid,
            alive: false,
            root_file: FileId::SCENE,
            parent: Object::TOP,
            is_placed: false,
            depth: 0,
            children: Rare::default(),
            inherited: 0,
            name: None,
            pose: Pose::IDENTITY,
            active: true,
            is_static: false,
            components: Components::new(),
            origin: Origin::TOP,
            rare: Rare::default(),
            changed: Changed::empty(),
        }
    }

    pub(super) fn top() -> Self {
        Self { alive: true, ..Self::new(Guid::default().derive("scene", 0)) }
    }

    pub fn component(&self, of_type: AuthoringIndex) -> Option<&DecodedComponent> {
        self.components.iter().find(|component| component.of_type == of_type)
    }
}

impl DecodedComponent {
    pub fn downcast<T: Authoring>(&self) -> Option<&T> {
        (&*self.value as &dyn Any).downcast_ref()
    }
}
