//! Keeping a template's pose off its instances.

use super::{LocalToWorld, LocalTransform, PostTransformMatrix};
use crate::diff::Patcher;
use crate::entity_scene::SceneId;

impl Patcher {
    /// A patcher for the entities of one scene. Those that it creates join the scene.
    ///
    /// The transform components are its [poses](Self::with_pose), so each instance of a template stays where the game
    /// has put it.
    pub fn for_scene(scene: SceneId) -> Self {
        Self::within(scene)
            .with_pose::<LocalTransform>()
            .with_pose::<PostTransformMatrix>()
            .with_pose::<LocalToWorld>()
    }
}
