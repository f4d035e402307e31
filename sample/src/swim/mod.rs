//! Swimming round a closed curve through waypoints.
//!
//! Waypoints are baking-only entities. A baking type carries their positions to a baking system, which samples
//! the curve into a blob. Only that blob reaches the game.

mod route;

use kiln_ecs::prelude::*;
pub(crate) use route::facing;
pub use route::{Route, Sample};

/// Swims laps of a closed curve through the object's `Waypoint` children.
#[derive(Authoring)]
pub struct Swim {
    /// How long a lap takes.
    #[authoring(default = 20.0)]
    seconds: f32,
}

/// A point that the parent's `Swim` passes through.
#[derive(Authoring, Component, Clone, Copy, Debug)]
#[baking_type]
pub struct Waypoint;

/// A baked [`Swim`].
#[derive(Component, Clone, Debug)]
pub struct Swimmer {
    /// The curve.
    pub route: Blob<Route>,
    /// How long a lap takes.
    pub seconds: f32,
    /// The fraction of this lap that is behind it. It is always baked as zero, so no edit touches it.
    pub progress: f64,
}

/// What a [`Swimmer`] is derived from.
#[derive(Component, Clone)]
#[baking_type]
struct Course {
    points: Vec<Vec3>,
    seconds: f32,
}

#[baker]
fn bake_waypoint(waypoint: &Waypoint, baker: &mut Baker) {
    let entity = baker.entity(TransformUsage::RENDERABLE);
    baker.add(entity, (*waypoint, BakingOnly));
}

#[baker]
fn bake_swim(swim: &Swim, baker: &mut Baker) -> BakeResult {
    let seconds = crate::positive("seconds", swim.seconds)?;
    let children = baker.children(baker.object()).iter().copied();
    let waypoints =
        children.filter(|&child| baker.component::<Waypoint>(child).is_some() && baker.is_active(child));
    let points: Vec<_> = waypoints.map(|waypoint| baker.world_matrix(waypoint).w_axis.truncate()).collect();
    // The route is in the scene's space, so a swimmer that has one does not follow its parent.
    let space = if points.is_empty() { TransformUsage::NONE } else { TransformUsage::WORLD_SPACE };
    let entity = baker.entity(TransformUsage::DYNAMIC | space);
    baker.add(entity, Course { points, seconds });
    Ok(())
}

#[system(baking)]
fn sample_routes(mut courses: DerivedFrom<Course>) {
    courses.for_each(|entity, course, derived| {
        let route = Route::through(&course.points).into();
        derived.add(entity, Swimmer { route, seconds: course.seconds, progress: 0.0 });
    });
}

/// Moves each swimmer along its route.
#[system]
pub fn swim(mut swimmers: Query<(&mut Swimmer, &mut LocalTransform)>, time: Res<Time>) {
    swimmers.par_for_each(|(swimmer, transform)| {
        let progress = crate::laps::advance(&mut swimmer.progress, time.delta(), swimmer.seconds);
        if let Some(Sample { position, rotation }) = swimmer.route.at(progress) {
            (transform.position, transform.rotation) = (position, rotation.unwrap_or(transform.rotation));
        }
    });
}
