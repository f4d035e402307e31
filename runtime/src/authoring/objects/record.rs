//! One expanded object.

use std::any::Any;
use std::sync::{Arc, LazyLock};

use smallvec::SmallVec;

use super::links::Link;
use crate::authoring::handles::{FileId, Object};
use crate::authoring::imported::Imported;
use crate::authoring::pose::Pose;
use crate::authoring::rare::{Rare, Usual};
use crate::authoring::sources::Origin;
use crate::authoring::value::{AnyAuthoring, Authoring, AuthoringIndex};
use crate::guid::Guid;

bitflags::bitflags! {
    /// What changed about an object, other than its components.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Changed: u8 {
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

pub(crate) struct ExpandedObject {
    pub(crate) guid: Guid,
    pub(crate) alive: bool,
    /// The prefab whose template it belongs to, or else the scene.
    pub(crate) root_file: FileId,
    pub(crate) parent: Object,
    /// Whether it is part of a prefab that a baker placed.
    pub(super) is_placed: bool,
    /// 1 for an object without a parent.
    pub(crate) depth: u16,
    pub(crate) children: Rare<Vec<Object>>,
    /// How many of the first children come from its prefab.
    pub(super) inherited: u32,
    pub(crate) name: Option<Arc<str>>,
    pub(crate) pose: Pose,
    pub(crate) active: bool,
    pub(crate) is_static: bool,
    /// In order of type.
    pub(crate) components: Components,
    pub(super) origin: Origin,
    pub(super) changed: Changed,
    pub(crate) rare: Rare<RareParts>,
}

/// The part of an [`ExpandedObject`] that a plain object goes without.
#[derive(Default)]
pub(crate) struct RareParts {
    pub(crate) id: Option<Arc<str>>,
    /// With the revision at which it last changed.
    pub(crate) imported: Option<(Arc<Imported>, u64)>,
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
pub(crate) struct DecodedComponent {
    pub(crate) of_type: AuthoringIndex,
    pub(crate) is_enabled: bool,
    /// Changes with the value, and is never zero.
    pub(crate) revision: u64,
    pub(crate) value: Box<dyn AnyAuthoring>,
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

    pub(crate) fn component(&self, of_type: AuthoringIndex) -> Option<&DecodedComponent> {
        self.components.iter().find(|component| component.of_type == of_type)
    }
}

impl DecodedComponent {
    pub(crate) fn downcast<T: Authoring>(&self) -> Option<&T> {
        (&*self.value as &dyn Any).downcast_ref()
    }
}
