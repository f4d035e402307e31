//! Boids as entities: the systems that feed the [`flock`](crate::flock) kernel.

use kiln_ecs::prelude::*;
use kiln_ecs::simd::SimdLevel;

use crate::flock::{Boid, Grid, Holds, Step};

/// Something that boids swim towards.
#[derive(Authoring, Component, Clone, Copy, Debug)]
pub struct BoidTarget;

/// Something that boids keep away from.
#[derive(Authoring, Component, Clone, Copy, Debug)]
pub struct BoidObstacle;

/// Where a boid is.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct Position(pub Vec3);

/// The way a boid faces, of unit length.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct Heading(pub Vec3);

macro_rules! holds {
    ($($component:ty: $value:ty),*) => {$(
        impl Holds<$value> for $component {
            #[inline(always)]
            fn value(&self) -> &$value {
                &self.0
            }

            #[inline(always)]
            fn value_mut(&mut self) -> &mut $value {
                &mut self.0
            }
        }
    )*};
}
holds!(Position: Vec3, Heading: Vec3, LocalToWorld: Mat4);

#[baker]
fn bake_boid(boid: &Boid, baker: &mut Baker) -> BakeResult {
    crate::positive("cell_radius", boid.cell_radius)?;
    // Steering writes the matrix, so a boid has no use for a `LocalTransform`.
    let entity = baker.entity(TransformUsage::MANUAL);
    let matrix = baker.world_matrix(baker.object());
    baker.add(entity, (*boid, LocalToWorld(matrix)));
    Ok(())
}

#[baker]
fn bake_target(target: &BoidTarget, baker: &mut Baker) {
    baker.add(baker.entity(TransformUsage::RENDERABLE), *target);
}

#[baker]
fn bake_obstacle(obstacle: &BoidObstacle, baker: &mut Baker) {
    baker.add(baker.entity(TransformUsage::RENDERABLE), *obstacle);
}

/// Sets off the boids that were placed in the scene one by one. Their state is not baked, so no edit resets it.
#[system(update_in_group = InitializationGroup)]
pub fn launch(
    placed: Query<(Entity, &LocalToWorld), (With<Boid>, Without<Position>)>,
    commands: &mut Commands,
) {
    for (entity, matrix) in placed.iter() {
        commands.add(entity, (Position(matrix.position()), Heading(matrix.forward().normalize_or(Vec3::Z))));
    }
}

/// Where the targets and obstacles were when the frame began.
#[derive(Resource, Clone, Debug, Default)]
#[resource(default)]
pub struct Landmarks {
    /// The positions of the targets.
    pub targets: Vec<Vec3>,
    /// The positions of the obstacles.
    pub obstacles: Vec<Vec3>,
}

/// A system of its own, because a landmark may be a boid too, whose matrix steering writes.
#[system(update_before = steer)]
fn find_landmarks(
    targets: Query<&LocalToWorld, With<BoidTarget>>,
    obstacles: Query<&LocalToWorld, With<BoidObstacle>>,
    landmarks: ResMut<Landmarks>,
) {
    landmarks.targets.clear();
    landmarks.targets.extend(targets.iter().map(LocalToWorld::position));
    landmarks.obstacles.clear();
    landmarks.obstacles.extend(obstacles.iter().map(LocalToWorld::position));
}

/// Takes each flock one step by the boids rule.
#[system(require_for_update = Boid)]
pub fn steer(
    mut boids: Query<(&mut Position, &mut Heading, &mut LocalToWorld), With<Boid>>,
    landmarks: Res<Landmarks>,
    time: Res<Time>,
    simd: SimdLevel,
    mut grid: Scratch<Grid>,
) {
    let Landmarks { targets, obstacles } = landmarks;
    for boid in boids.shared_values::<Boid>() {
        let step = Step { boid, seconds: time.delta(), targets, obstacles, simd };
        let mut flock = boids.with_shared(&boid);
        let parts = grid.split(flock.count());
        flock.par_fold_chunks_into(parts, |part, (positions, headings, _)| {
            part.add(&step, positions, headings)
        });
        let (guides, parts) = grid.merge(&step);
        flock.par_fold_chunks_into(parts, |part, (positions, headings, matrices)| {
            part.steer(&step, guides, positions, headings, matrices);
        });
    }
}
