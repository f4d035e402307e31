//! The authoring types that baking itself gives a meaning to.

use kiln_ecs_macros::{Authoring, Component};

/// Keeps an object and its descendants out of the output. Their entities are still there for baking systems.
///
/// It is also a tag: a baker or baking system that adds it to an entity hides only that entity.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// # #[derive(Authoring)] struct Tower;
/// #[baker]
/// fn bake_tower(_: &Tower, baker: &mut Baker) {
///     baker.add(baker.entity(TransformUsage::NONE), BakingOnly); // in a scene file: "BakingOnly": ()
/// }
/// ```
///
/// References to a hidden entity become null. The marker in a scene file does not hide the additional entities of its
/// objects.
#[derive(Authoring, Component, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[authoring(name = "kiln.BakingOnly")]
#[baking_type]
pub struct BakingOnly;

/// Makes an object the root of a linked group that holds all its descendants.
#[derive(Authoring, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[authoring(name = "kiln.LinkedGroup")]
pub struct LinkedGroup;

/// Puts an object and its descendants in a section of the entity scene.
#[derive(Authoring, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[authoring(name = "kiln.Section")]
#[non_exhaustive]
pub struct Section {
    /// Section 0 is loaded first. Objects in a negative section are left out of the output.
    pub index: i32,
}

impl Section {
    /// The marker of section `index`.
    pub const fn new(index: i32) -> Self {
        Self { index }
    }
}

/// Hides an entity that nothing asked for.
#[derive(Component, Clone, Copy)]
#[baking_type]
pub(super) struct Unused;
