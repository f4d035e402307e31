//! What patches need to know of poses.

use foldhash::HashMap;
use kiln_ecs_base::data::{Data, Decoder, Encoder};
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;

use super::present::widened;
use super::{LocalToWorld, LocalTransform, PostTransformMatrix};
use crate::component::Parent;
use crate::diff::Patcher;
use crate::entity_scene::SceneId;
use crate::storage::ComponentValue;
use crate::world::World;

impl Patcher {
    /// A patcher for the entities of one scene. Those that it creates join the scene.
    ///
    /// The transform components are its [poses](Self::with_pose), so each instance of a template stays where the game
    /// has put it. It does get the template's new size.
    pub fn for_scene(scene: SceneId) -> Self {
        Self::within(scene, poses_in_world)
            .with_sized_pose::<LocalTransform>(only_scale)
            .with_sized_pose::<PostTransformMatrix>(|_, after| Some(after.to_vec()))
            .with_pose::<LocalToWorld>()
    }
}

/// Leaves out an entity whose parent is null, since where that stands is not known.
fn poses_in_world(world: &mut World, entities: &[Entity]) -> HashMap<Entity, Vec<ComponentValue>> {
    let mut poses = HashMap::default();
    let mut known = Default::default();
    for &entity in entities.iter().filter(|&&entity| world.get(entity) != Some(&Parent(Entity::NULL))) {
        let values = poses.entry(entity).or_insert_with(Vec::new);
        if world.has::<LocalTransform>(entity) || world.has::<LocalToWorld>(entity) {
            let (local, post) = world.pose_for(entity, world.present_matrix(entity, &mut known));
            values.push(ComponentValue::new(local));
            values.extend(post.map(ComponentValue::new));
        }
    }
    poses
}

impl World {
    /// Gives an entity the pose that puts it at `matrix` while it has no parent.
    pub(crate) fn stand_at(&mut self, entity: Entity, matrix: LocalToWorld) -> Result<()> {
        let (local, post) = self.pose_for(entity, widened(matrix.0));
        self.add(entity, local)?;
        post.map_or(Ok(()), |post| self.add(entity, post))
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
