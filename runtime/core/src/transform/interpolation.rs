//! Showing entities between their poses of the last two ticks.

use std::time::Duration;

use glam::{Mat4, Vec3};
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::registration::Entry;
use kiln_ecs_macros::Data;

use super::components::{LocalToWorld, LocalTransform, PostTransformMatrix};
use super::rotation::{blended, compose};
use crate::component::{
    Buffer, Child, Component, ComponentCache, ComponentType, DataComponent, Derived, Description,
    MutableComponent, Parent, PerEntity, Transient, TypeKey, TypeRegistration,
};
use crate::query::{With, Without};
use crate::system::Time;
use crate::world::World;

/// Gives an entity that moves in the fixed-step group a matrix that moves smoothly, for drawing.
///
/// After a frame's ticks, and again before presentation, [`matrix`](Self::matrix) is set between the entity's poses before
/// and after the last tick, by [`Time::tick_fraction`]. So what ticks do is shown up to one tick late, and what other
/// systems do is shown at once. The entity's descendants are given this component too, so that they stay with it.
///
/// It belongs to the view: it changes neither the order of entities nor the state hash, and presentation may add it. Saves
/// and snapshots keep which entities have it.
///
/// ```
/// use kiln_ecs::prelude::*;
///
/// #[system(update_in_group = PresentationGroup)]
/// fn draw(shapes: Query<&Interpolated>) {
///     for shape in &shapes {
///         println!("at {}", shape.position());
///     }
/// }
/// ```
///
/// An entity that gets another parent is drawn at its present pose under that parent until the next tick. The matrix is
/// set as soon as the frame's ticks are over, so a camera system in `SimulationGroup` can follow it without lag.
/// `LocalTransform` and `LocalToWorld` are left alone.
#[derive(Data, Clone, Copy, Debug, Default)]
pub struct Interpolated {
    #[data(skip)]
    motion: Option<TickMotion>,
    #[data(skip)]
    matrix: Mat4,
}

// By hand, since the derive has no option for a type that is attached and yet stored.
impl Component for Interpolated {
    type Storage = PerEntity;
    const KEY: TypeKey =
        TypeKey::new("Interpolated", Some("kiln.Interpolated"), false).attached().requiring();

    fn description() -> Description<Self> {
        Description::opaque(module_path!(), "Interpolated")
            .data()
            .sparse()
            .requires::<LocalTransform>()
            .requires::<LocalToWorld>()
    }

    #[inline(always)]
    fn cache() -> Option<&'static ComponentCache<Self>> {
        static CACHE: ComponentCache<Interpolated> = ComponentCache::empty();
        Some(&CACHE)
    }
}

impl MutableComponent for Interpolated {
    const ONLY_BY_DERIVE: Derived = Derived;
}

impl DataComponent for Interpolated {
    const ONLY_BY_DERIVE: Derived = Derived;
}

kiln_ecs_base::__private::submit!(Entry(
    &TypeRegistration(ComponentType::of::<Interpolated>),
    module_path!()
));

/// How an entity moved in one tick, relative to its parent.
#[derive(Clone, Copy, Debug)]
struct TickMotion {
    /// A copy of the entity has not made this motion.
    entity: Entity,
    /// The poses mean nothing under another parent.
    parent: Option<Entity>,
    tick: Option<Duration>,
    start: LocalTransform,
    end: LocalTransform,
}

impl Interpolated {
    /// Where to draw the entity in this frame.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// #[system(update_in_group = PresentationGroup)]
    /// fn draw(models: Query<&Interpolated>) {
    ///     for model in models {
    ///         println!("draw with {:?}", model.matrix().to_cols_array());
    ///     }
    /// }
    /// ```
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
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// #[system(update_in_group = FixedStepGroup)]
    /// fn wrap_around(ships: Query<(&mut LocalTransform, &mut Interpolated)>) {
    ///     for (place, drawn) in ships {
    ///         if place.position.x > 100.0 {
    ///             place.position.x = 0.0;
    ///             drawn.snap();
    ///         }
    ///     }
    /// }
    /// ```
    pub fn snap(&mut self) {
        self.motion = None;
    }

    /// Shows an entity that is not gliding at `matrix`.
    pub(super) fn show_if_unmoved(&mut self, matrix: Mat4) {
        if self.motion.is_none() {
            self.matrix = matrix;
        }
    }
}

#[inline]
fn is_in_use(world: &World) -> bool {
    !world.store.columns_of::<Interpolated>().is_empty()
}

/// Gives an `Interpolated` to every descendant of an interpolated entity that has a pose.
fn spread_to_descendants(world: &mut World) {
    let mut lacking = Vec::new();
    let mut unvisited = Vec::new();
    for children in world.read::<&Buffer<Child>, With<Interpolated>>() {
        unvisited.extend(children.iter().map(|child| child.0));
    }
    let followers = world.read::<(Entity, &Parent), (With<Transient>, Without<Interpolated>)>().into_iter();
    unvisited
        .extend(followers.filter(|(_, parent)| world.has::<Interpolated>(parent.0)).map(|(child, _)| child));
    while let Some(entity) = unvisited.pop() {
        if !world.has::<Interpolated>(entity) {
            lacking.extend(
                (world.has::<LocalTransform>(entity) && world.has::<LocalToWorld>(entity)).then_some(entity),
            );
            unvisited.extend(world.children(entity));
        }
    }
    for entity in lacking {
        // This fails only if an observer has despawned the entity meanwhile.
        _ = world.add(entity, Interpolated::default());
    }
}

pub(super) fn begin_tick(world: &mut World) {
    if is_in_use(world) {
        spread_to_descendants(world);
        let tick = world.resource_or_default::<Time>().last_tick();
        let mut all = world.query::<(Entity, &LocalTransform, Option<&Parent>, &mut Interpolated), ()>();
        all.for_each(|(entity, &pose, parent, shown)| {
            let parent = parent.map(|parent| parent.0);
            shown.motion = Some(TickMotion { entity, parent, tick, start: pose, end: pose });
        });
    }
}

pub(super) fn end_tick(world: &mut World) {
    if is_in_use(world) {
        for (&pose, shown) in world.query::<(&LocalTransform, &mut Interpolated), ()>() {
            if let Some(motion) = &mut shown.motion {
                motion.end = pose;
            }
        }
    }
}

pub(super) fn interpolate(world: &mut World) {
    super::view::place_transient_entities(world);
    if is_in_use(world) {
        spread_to_descendants(world);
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

/// The pose part of the way through the last tick, plus whatever has been done to the entity since that tick.
fn shown_pose(world: &World, entity: Entity, now: &LocalTransform, time: &Time) -> LocalTransform {
    let applies = |motion: &TickMotion| {
        motion.entity == entity && motion.tick == time.last_tick() && motion.parent == world.parent_of(entity)
    };
    let motion = world.get::<Interpolated>(entity).and_then(|shown| shown.motion);
    let Some(TickMotion { start, end, .. }) = motion.filter(applies) else { return *now };
    let fraction = time.tick_fraction();
    let mut rotation = blended(start.rotation, end.rotation, fraction);
    if now.rotation != end.rotation {
        rotation = compose(compose(now.rotation, end.rotation.conjugate()), rotation);
    }
    LocalTransform {
        position: start.position + (end.position - start.position) * fraction + (now.position - end.position),
        scale: start.scale + (end.scale - start.scale) * fraction + (now.scale - end.scale),
        rotation,
    }
}
