//! What diffs and patches need to know of poses.

use kiln_ecs_base::data::{Data, Decoder, Encoder};

use super::{LocalToWorld, LocalTransform, PostTransformMatrix};
use crate::component::ComponentType;
use crate::diff::{Differ, OutputFilter, Patcher};
use crate::entity_scene::SceneId;

/// The components that say where an entity is, from the most local to the most global.
pub(crate) fn pose_types() -> [ComponentType; 3] {
    [
        ComponentType::of::<LocalTransform>(),
        ComponentType::of::<PostTransformMatrix>(),
        ComponentType::of::<LocalToWorld>(),
    ]
}

impl Differ {
    /// A differ for baked objects, whose change sets keep the entity of an object that is renamed or moved.
    #[doc(hidden)]
    pub fn for_objects(filter: OutputFilter) -> Self {
        Self::with_filter(filter).pairing_by(&pose_types())
    }
}

impl Patcher {
    /// A patcher for the entities of one scene. Those that it creates join the scene.
    ///
    /// The transform components are its [poses](Self::with_pose), so each instance of a template stays where the game
    /// has put it. It does get the template's new size.
    pub fn for_scene(scene: SceneId) -> Self {
        Self::within(scene)
            .with_sized_pose::<LocalTransform>(only_scale)
            .with_sized_pose::<PostTransformMatrix>(|_, after| Some(after.to_vec()))
            .with_pose::<LocalToWorld>()
    }
}

/// The encoded transform `before`, with the scale of `after`.
fn only_scale(before: &[u8], after: &[u8]) -> Option<Vec<u8>> {
    let [before, after] =
        [before, after].map(|bytes| LocalTransform::decode(&mut Decoder::plain(bytes)).ok());
    let mut bytes = Vec::new();
    LocalTransform { scale: after?.scale, ..before? }.encode(&mut Encoder::plain(&mut bytes));
    Some(bytes)
}
