//! The handles of files and objects.

use kiln_ecs_base::multimap::Id;

/// One of a scene's files: its own, or a file that it refers to, such as a prefab.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(pub(crate) u32);

impl FileId {
    /// The scene's own file.
    pub const SCENE: Self = Self(0);
}

/// An object as a baker sees it, with prefabs expanded. The handle is valid for one run of that baker.
///
/// The order and the hash of handles change as the scene is edited, so baked output must not depend on them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Object(u32);

impl Object {
    /// The parent of the top-level objects and of the roots of templates.
    #[doc(hidden)]
    pub const TOP: Self = Self(0);

    /// The handle with this index.
    #[doc(hidden)]
    pub fn from_index(index: usize) -> Self {
        Self(index as u32)
    }

    /// The index, for tables that hold something for each object.
    #[doc(hidden)]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Id for FileId {
    fn to_bits(self) -> u64 {
        self.0.into()
    }

    fn from_bits(bits: u64) -> Self {
        Self(bits as u32)
    }
}

impl Id for Object {
    fn to_bits(self) -> u64 {
        self.0.into()
    }

    fn from_bits(bits: u64) -> Self {
        Self(bits as u32)
    }
}
