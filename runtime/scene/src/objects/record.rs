//! One expanded object.

use std::any::Any;
use std::sync::{Arc, LazyLock};

use kiln_ecs_base::guid::Guid;
use smallvec::SmallVec;

use super::links::Link;
use crate::handles::{FileId, Object};
use crate::imported::Imported;
use crate::lazy_box::{LazyBox, StaticDefault};
use crate::pose::Pose;
use crate::sources::Origin;
use crate::value::{AnyAuthoring, Authoring, AuthoringIndex};

bitflags::bitflags! {
    /// What changed about an object, other than its components.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Changed: u8 {
        /// The object was created since the changes were last taken.
        const NEW = 1;
        /// The object was removed, or came back.
        const EXISTENCE = 1 << 1;
        /// Its name or id.
        const NAME = 1 << 2;
        /// Its pose, or whether it is active or static.
        const PLACEMENT = 1 << 3;
        /// Its parent.
        const PARENT = 1 << 4;
        /// Its children, or the copies placed under it.
        const CHILDREN = 1 << 5;
        /// The data that an importer attached.
        const IMPORTED = 1 << 6;
    }
}

/// An object with its layers merged and its components decoded.
pub struct ExpandedObject {
    /// The object's identity.
    pub guid: Guid,
    pub(crate) alive: bool,
    /// The prefab whose template the object belongs to, or else the scene.
    pub root_file: FileId,
    /// The parent, or [`Object::TOP`].
    pub parent: Object,
    /// Whether it is part of a prefab that a baker placed.
    pub(crate) is_placed: bool,
    /// Whether an override from above was on its way to this object, or to one below, when it was expanded.
    pub(super) is_on_override_path: bool,
    /// 1 for an object without a parent.
    pub depth: u16,
    /// The inherited children, then the object's own.
    pub children: LazyBox<Vec<Object>>,
    /// How many of the first children come from its prefab.
    pub(super) inherited: u32,
    /// The `name` key.
    pub name: Option<Arc<str>>,
    /// The pose, relative to the parent.
    pub pose: Pose,
    /// The `active` key, not yet combined with the ancestors'.
    pub active: bool,
    /// The `static` key, not yet combined with the ancestors'.
    pub is_static: bool,
    /// The components, in order of type.
    pub components: Components,
    pub(crate) origin: Origin,
    pub(super) changed: Changed,
    /// The fields that most objects leave empty.
    pub extra: LazyBox<ExtraFields>,
}

/// The fields of an [`ExpandedObject`] that most objects leave empty.
#[derive(Default)]
pub struct ExtraFields {
    /// The `id` key.
    pub id: Option<Arc<str>>,
    /// The data that an importer attached, and the revision at which it last changed.
    pub imported: Option<(Arc<Imported>, u64)>,
    /// The overrides that target the object, outermost first.
    pub(super) overrides: Vec<Origin>,
    pub(super) links: Box<[Link]>,
}

impl StaticDefault for ExtraFields {
    fn static_default() -> &'static Self {
        static NONE: LazyLock<ExtraFields> = LazyLock::new(ExtraFields::default);
        &NONE
    }
}

/// Most objects have one or two components, which then need no allocation.
pub(crate) type Components = SmallVec<[DecodedComponent; 2]>;

/// An authoring component.
pub struct DecodedComponent {
    /// The component's type.
    pub of_type: AuthoringIndex,
    /// False if the object lists the component under `disabled`.
    pub is_enabled: bool,
    /// Changes with the value, and is never zero.
    pub revision: u64,
    /// The decoded value.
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
            is_on_override_path: false,
            depth: 0,
            children: LazyBox::default(),
            inherited: 0,
            name: None,
            pose: Pose::IDENTITY,
            active: true,
            is_static: false,
            components: Components::new(),
            origin: Origin::TOP,
            extra: LazyBox::default(),
            changed: Changed::empty(),
        }
    }

    pub(super) fn top() -> Self {
        Self { alive: true, ..Self::new(Guid::default().derive("scene", 0)) }
    }

    /// The object's component of this type, if it has one.
    pub fn component(&self, of_type: AuthoringIndex) -> Option<&DecodedComponent> {
        self.components.iter().find(|component| component.of_type == of_type)
    }
}

impl DecodedComponent {
    /// The value, if it is a `T`.
    pub fn downcast<T: Authoring>(&self) -> Option<&T> {
        (&*self.value as &dyn Any).downcast_ref()
    }
}
