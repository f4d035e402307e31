//! Working out, while baking, what the camera should look at.

use kiln_ecs::EntityGuid;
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

/// A sphere round all that happens in the scene. One entity of the scene carries it.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct Stage {
    /// The middle.
    pub centre: Vec3,
    /// Half the diagonal of the scene's box.
    pub radius: f32,
}

/// Bakers add nothing that this writes, so it takes the [`Stage`] away again from an entity that should not have it.
#[system(baking)]
fn frame_scene(
    things: Query<(&LocalToWorld, Option<&Bounds>, Option<&School>), AnyOf<(Bounds, School, Waypoint)>>,
    carriers: Query<(&EntityGuid, Entity), (AnyOf<(Bounds, School)>, Without<BakingOnly>)>,
    staged: Query<Entity, (With<Stage>, IncludeDisabled, IncludePrefabs)>,
    commands: &mut Commands,
) {
    let carrier = carriers.iter().min().map(|(_, entity)| entity);
    staged
        .iter()
        .filter(|&entity| Some(entity) != carrier)
        .for_each(|entity| commands.remove::<Stage>(entity));
    let mut least = Vec3::INFINITY;
    let mut most = Vec3::NEG_INFINITY;
    for (place, bounds, school) in things.iter() {
        let reach = bounds
            .map_or(0.0, |bounds| bounds.radius)
            .max(school.map_or(0.0, |school| school.initial_radius));
        least = least.min(place.position() - reach);
        most = most.max(place.position() + reach);
    }
    if let Some(carrier) = carrier {
        // Adding zero turns -0 into 0. Which of the two is least depends on the order of rows.
        commands
            .add(carrier, Stage { centre: least.midpoint(most) + 0.0, radius: least.distance(most) / 2.0 });
    }
}
