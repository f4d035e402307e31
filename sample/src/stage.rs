//! Working out, while baking, what the camera should look at.

use kiln_ecs::prelude::*;

use crate::school::School;
use crate::swim::Waypoint;

/// How far a thing reaches from its position. The game has no use for it, so it stays in the conversion world.
#[derive(Component, Clone, Copy, Debug)]
#[baking_type]
pub struct Bounds {
    /// The reach.
    pub radius: f32,
}

/// Marks [`Bounds`] that scale with their entity, and count only in a scene where nothing swims.
#[derive(Component, Clone, Copy, Debug)]
#[baking_type]
pub struct Backdrop;

/// A sphere round all that happens in the scene. One entity of the scene carries it.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct Stage {
    /// The middle.
    pub centre: Vec3,
    /// Half the diagonal of the scene's box.
    pub radius: f32,
}

/// Only one entity is given the [`Stage`], and Kiln takes it away from the one that had it before.
#[system(baking)]
fn frame_scene(
    things: Query<
        (&LocalToWorld, Option<&Bounds>, Option<&School>, Has<Backdrop>),
        AnyOf<(Bounds, School, Waypoint)>,
    >,
    carriers: Query<(&EntityGuid, Entity), (AnyOf<(Bounds, School)>, Without<BakingOnly>)>,
    mut derived: Derived,
) {
    let Some((_, carrier)) = carriers.iter().min() else { return };
    let mut least = Vec3::INFINITY;
    let mut most = Vec3::NEG_INFINITY;
    let is_still = things.iter().all(|(.., is_backdrop)| is_backdrop);
    for (place, bounds, school, _) in things.iter().filter(|&(.., is_backdrop)| is_backdrop == is_still) {
        let axes = [place.0.x_axis, place.0.y_axis, place.0.z_axis].map(Vec4::truncate);
        let scale = if is_still { axes.map(Vec3::length).into_iter().fold(0.0, f32::max) } else { 1.0 };
        let reach = bounds
            .map_or(0.0, |bounds| bounds.radius * scale)
            .max(school.map_or(0.0, |school| school.initial_radius));
        least = least.min(place.position() - reach);
        most = most.max(place.position() + reach);
    }
    // Adding zero turns -0 into 0. Which of the two is least depends on the order of rows.
    derived.add(carrier, Stage { centre: least.midpoint(most) + 0.0, radius: least.distance(most) / 2.0 });
}
