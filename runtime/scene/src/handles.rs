//! The handles of files and objects.

/// A file that a scene has named.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(pub(super) u32);

impl FileId {
    /// The scene's own file.
    pub const SCENE: Self = Self(0);
}

/// An object as a baker sees it, with prefabs expanded. It is good for one run of that baker.
///
/// The order and the hash of handles depend on the edits so far, so no output may depend on them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Object(u32);

impl Object {
    /// Stands above the top-level objects and the roots of templates.
    #[doc(hidden)]
    pub const TOP: Self = Self(0);

    #[doc(hidden)]
    pub fn from_index(index: usize) -> Self {
        Self(index as u32)
    }

    #[doc(hidden)]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}
