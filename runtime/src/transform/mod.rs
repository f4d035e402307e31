//! Poses, and the hierarchy that turns them into world matrices.

mod components;
mod hierarchy;
mod patching;
mod propagate;

pub use components::{Child, LocalToWorld, LocalTransform, Parent, PostTransformMatrix, Static};

use crate::query::{IncludeDisabled, IncludePrefabs};

/// Templates and disabled entities are kept up to date too, so that they are right when they come into play.
type Everywhere = (IncludePrefabs, IncludeDisabled);
