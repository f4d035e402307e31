//! Poses, and the hierarchy that turns them into world matrices.

mod arriving;
mod components;
mod hierarchy;
mod interpolation;
mod located;
mod marks;
mod moved;
mod patching;
mod placing;
mod present;
mod propagate;
mod reparent;
mod rotation;
mod view;
mod walk;

pub(crate) use arriving::{ArrivingTable, LooseRow, write_matrices};
pub use components::{LocalToWorld, LocalTransform, PostTransformMatrix, Static};
pub use interpolation::Interpolated;
pub use rotation::compose;

use crate::query::{IncludeDisabled, IncludePrefabs};

/// Templates and disabled entities are kept up to date too, so that they are right when they come into play.
type Everywhere = (IncludePrefabs, IncludeDisabled);
