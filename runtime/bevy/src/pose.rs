//! Putting a mirror where Kiln's world matrix says.

use bevy::ecs::schedule::ScheduleConfigs;
use bevy::ecs::system::ScheduleSystem;
use bevy::prelude::*;
use bevy::transform::systems::{propagate_parent_transforms, sync_simple_transforms};

/// Axes whose cosine is less than this count as square to one another.
const MOST_COSINE: f32 = 1e-3;

/// The matrix of an entity that is turned under a stretched parent, which no `Transform` can hold.
#[derive(Component)]
struct Sheared(GlobalTransform);

/// The `Transform` that the host last gave a mirror. There is none if the Kiln entity has no place.
#[derive(Component, Default)]
pub(crate) struct Placed(Option<Transform>);

pub(crate) fn place(mirror: &mut EntityWorldMut, matrix: kiln_ecs::math::Mat4) {
    let matrix = Mat4::from_cols_array(&matrix.to_cols_array());
    let mut pose = Transform::from_matrix(matrix);
    // What is scaled to nothing has no rotation to find.
    pose.rotation = Vec4::from(pose.rotation).try_normalize().map_or(Quat::IDENTITY, Quat::from_vec4);
    if let Ok((mut transform, mut placed)) = mirror.get_components_mut::<(&mut Transform, &mut Placed)>() {
        (*transform, placed.0) = (pose, Some(pose));
    }
    let is_slanted = |a: Vec4, b: Vec4| a.dot(b).powi(2) > MOST_COSINE.powi(2) * a.dot(a) * b.dot(b);
    let (x, y, z) = (matrix.x_axis, matrix.y_axis, matrix.z_axis);
    if is_slanted(x, y) || is_slanted(y, z) || is_slanted(z, x) {
        mirror.insert(Sheared(matrix.into()));
    } else if mirror.contains::<Sheared>() {
        mirror.remove::<Sheared>();
    }
}

pub(crate) fn systems() -> ScheduleConfigs<ScheduleSystem> {
    let shear = shear
        .in_set(TransformSystems::Propagate)
        .after(propagate_parent_transforms)
        .after(sync_simple_transforms);
    (undo_writes.before(TransformSystems::Propagate), shear).into_configs()
}

/// Otherwise a write would last until the Kiln entity next moves, which may be never.
fn undo_writes(mirrors: Query<(&mut Transform, &Placed), Changed<Transform>>) {
    for (mut transform, placed) in mirrors {
        if placed.0.is_some_and(|pose| pose.is_finite() && transform.set_if_neq(pose)) {
            warn_once!(
                "a write to the `Transform` of a Kiln entity's mirror was undone; move the entity in Kiln, or put an offset or a scale on a child"
            );
        }
    }
}

/// Corrects what Bevy has worked out from the `Transform` of a sheared mirror.
fn shear(
    sheared: Query<(Entity, &Sheared)>,
    children: Query<&Children>,
    locals: Query<&Transform>,
    mut globals: Query<&mut GlobalTransform>,
) {
    let mut unvisited = Vec::from_iter(sheared.iter().map(|(mirror, matrix)| (mirror, matrix.0)));
    while let Some((entity, matrix)) = unvisited.pop() {
        if let Ok(mut global) = globals.get_mut(entity) {
            global.set_if_neq(matrix);
        }
        let below = children.relationship_sources(entity);
        unvisited.extend(below.filter_map(|child| Some((child, matrix * *locals.get(child).ok()?))));
    }
}
