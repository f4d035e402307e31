//! Showing entities between their poses of the last two ticks.

use std::time::Duration;

use glam::{Mat4, Vec3};
use kiln_ecs_base::entity::Entity;
use kiln_ecs_macros::Component;

use super::components::{LocalToWorld, LocalTransform, PostTransformMatrix};
use super::rotation::blended;
use crate::query::With;
use crate::system::Time;
use crate::world::World;

/// Gives an entity that moves in the fixed-step group a matrix that moves smoothly, for drawing.
///
/// Before presentation, [`matrix`](Self::matrix) is set between the entity's poses before and after the last tick, by
/// [`Time::tick_fraction`]. So it is shown up to one tick late. A child that should stay with it needs one of these too.
/// Nothing in it is saved or hashed, and Kiln feeds none of it back into the simulation.
///
/// ```
/// use kiln_ecs::Interpolated;
/// use kiln_ecs::prelude::*;
///
/// #[system(update_in_group = PresentationGroup)]
/// fn draw(shapes: Query<&Interpolated>) {
///     for shape in &shapes {
///         println!("at {}", shape.position());
///     }
/// }
/// ```
#[derive(Component, Clone, Copy, Debug, Default)]
#[component(requires = [LocalTransform, LocalToWorld])]
pub struct Interpolated {
    #[data(skip)]
    start: Option<TickStart>,
    #[data(skip)]
    matrix: Mat4,
}

#[derive(Clone, Copy, Debug)]
struct TickStart {
    /// A copy of the entity has not been anywhere yet.
    entity: Entity,
    tick: Option<Duration>,
    pose: LocalTransform,
}

impl Interpolated {
    /// Where to draw the entity in this frame.
    #[inline]
    pub fn matrix(&self) -> Mat4 {
        self.matrix
    }

    /// The position in [`matrix`](Self::matrix).
    #[inline]
    pub fn position(&self) -> Vec3 {
        self.matrix.w_axis.truncate()
    }

    /// Shows the entity where it is, with no glide, until the next tick. Call it when the entity is teleported.
    pub fn snap(&mut self) {
        self.start = None;
    }
}

#[inline]
fn is_in_use(world: &World) -> bool {
    !world.store.columns_of::<Interpolated>().is_empty()
}

pub(super) fn note_poses(world: &mut World) {
    if is_in_use(world) {
        let tick = world.resource_or_default::<Time>().last_tick();
        let mut all = world.query::<(Entity, &LocalTransform, &mut Interpolated), ()>();
        all.for_each(|(entity, &pose, shown)| shown.start = Some(TickStart { entity, tick, pose }));
    }
}

pub(super) fn interpolate(world: &mut World) {
    if is_in_use(world) {
        let time = *world.resource_or_default::<Time>();
        let matrices = world
            .read::<Entity, With<Interpolated>>()
            .par_collect(|entity| Some(shown_matrix(world, entity, &time)));
        for (shown, matrix) in world.query::<&mut Interpolated, ()>().into_iter().zip(matrices) {
            shown.matrix = matrix;
        }
    }
}

fn shown_matrix(world: &World, entity: Entity, time: &Time) -> Mat4 {
    let mut below = Mat4::IDENTITY;
    for above in std::iter::successors(Some(entity), |&child| world.parent_of(child)) {
        if let Some(matrix) = world.own_matrix(above) {
            return matrix * below;
        }
        let local = world
            .get::<LocalTransform>(above)
            .map_or(Mat4::IDENTITY, |now| shown_pose(world, above, now, time).to_matrix());
        below = world.get::<PostTransformMatrix>(above).map_or(local, |post| local * post.0) * below;
    }
    below
}

fn shown_pose(world: &World, entity: Entity, now: &LocalTransform, time: &Time) -> LocalTransform {
    let start = world.get::<Interpolated>(entity).and_then(|shown| shown.start);
    let Some(TickStart { pose, .. }) =
        start.filter(|start| start.entity == entity && start.tick == time.last_tick())
    else {
        return *now;
    };
    let fraction = time.tick_fraction();
    LocalTransform {
        position: pose.position + (now.position - pose.position) * fraction,
        scale: pose.scale + (now.scale - pose.scale) * fraction,
        rotation: blended(pose.rotation, now.rotation, fraction),
    }
}
