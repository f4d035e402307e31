//! Transforms as places to search by.

use glam::Vec3;

use super::{LocalToWorld, LocalTransform};
use crate::query::Located;

impl Located for LocalToWorld {
    #[inline]
    fn location(&self) -> Vec3 {
        self.position()
    }
}

/// That is within its parent, so it suits entities that have none, and is never a tick late.
impl Located for LocalTransform {
    #[inline]
    fn location(&self) -> Vec3 {
        self.position
    }
}
