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

pub(crate) fn place(mirror: &mut EntityWorldMut, matrix: kiln_ecs::math::Mat4) {
    let matrix = Mat4::from_cols_array(&matrix.to_cols_array());
    if let Some(mut transform) = mirror.get_mut::<Transform>() {
        *transform = Transform::from_matrix(matrix);
        // What is scaled to nothing has no rotation to find.
        transform.rotation =
            Vec4::from(transform.rotation).try_normalize().map_or(Quat::IDENTITY, Quat::from_vec4);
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
    shear.in_set(TransformSystems::Propagate).after(propagate_parent_transforms).after(sync_simple_transforms)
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
