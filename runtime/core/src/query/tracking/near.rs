//! Finding entities by where they are.

use std::collections::BinaryHeap;
use std::fmt;
use std::marker::PhantomData;

use glam::{Vec2, Vec3};
use kiln_ecs_base::entity::Entity;

use super::following::{Follower, Following};
use super::point_tree::{Bounds, Point, PointTree};
use super::tracker::Tracker;
use super::watcher::Watcher;
use crate::component::DataComponent;
use crate::query::filter::QueryFilter;

/// A component that says where its entity is, so that [`Near`] can find it. `LocalToWorld` and `LocalTransform` are such.
///
/// ```
/// use kiln_ecs::Located;
/// use kiln_ecs::prelude::*;
///
/// #[derive(Component, Clone)]
/// struct Position(Vec2);
///
/// impl Located for Position {
///     fn location(&self) -> Vec3 {
///         self.0.extend(0.0)
///     }
/// }
/// ```
pub trait Located: DataComponent {
    /// Where the entity is. It may depend only on the fields that are saved.
    fn location(&self) -> Vec3;
}

/// `Vec3`, or `Vec2` for a search that ignores z.
pub trait Space: Copy + Send + Sync + 'static {
    #[doc(hidden)]
    fn to_3d(self) -> Vec3;
    #[doc(hidden)]
    fn from_3d(point: Vec3) -> Self;
}

impl Space for Vec3 {
    #[inline]
    fn to_3d(self) -> Vec3 {
        self
    }

    #[inline]
    fn from_3d(point: Vec3) -> Self {
        point
    }
}

impl Space for Vec2 {
    #[inline]
    fn to_3d(self) -> Vec3 {
        self.extend(0.0)
    }

    #[inline]
    fn from_3d(point: Vec3) -> Self {
        point.truncate()
    }
}

/// An entity that [`Near`] has found.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Neighbour<P = Vec3> {
    /// The entity.
    pub entity: Entity,
    /// Where it was when the system's run began.
    pub position: P,
    /// How far that is from the point that was asked about, or from the middle of the box.
    pub distance: f32,
}

impl<P: Space> Neighbour<P> {
    #[inline]
    fn new(distance_squared: f32, (position, entity): Point) -> Self {
        Self { entity, position: P::from_3d(position), distance: distance_squared.sqrt() }
    }
}

/// A system parameter that finds entities by where their `T` says that they are, among those that pass `F`.
///
/// It is brought up to date before each run, at a cost that follows the changes. It holds copies, so it conflicts with no other
/// parameter, and parallel loops can share it. Of two that are equally near, the lower handle comes first. An entity whose
/// position is NaN or infinite is never found, and a search from NaN finds nothing.
///
/// ```
/// use kiln_ecs::prelude::*;
///
/// #[derive(Component, Clone)]
/// struct Enemy;
///
/// #[derive(Component, Clone)]
/// struct Tower { range: f32, target: Option<Entity> }
///
/// #[system]
/// fn aim(towers: Query<(&mut Tower, &LocalToWorld)>, enemies: Near<LocalToWorld, With<Enemy>>) {
///     for (tower, place) in towers {
///         let nearest = enemies.nearest(place.position()).filter(|enemy| enemy.distance <= tower.range);
///         tower.target = nearest.map(|enemy| enemy.entity);
///     }
/// }
/// ```
pub struct Near<'r, T, F = (), P = Vec3> {
    tree: &'r PointTree,
    marker: PhantomData<fn() -> (T, F, P)>,
}

/// A [`Near`] in the plane of x and y.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// # #[derive(Component, Clone)] struct Enemy;
/// #[system]
/// fn aim(towers: Query<&LocalTransform, Without<Enemy>>, enemies: Near2d<LocalTransform, With<Enemy>>) {
///     for tower in &towers {
///         println!("{:?}", enemies.nearest(tower.position.xy()).map(|found| found.entity));
///     }
/// }
/// ```
pub type Near2d<'r, T, F = ()> = Near<'r, T, F, Vec2>;

struct Places<P>(PointTree, PhantomData<P>);

impl<P> Default for Places<P> {
    fn default() -> Self {
        Self(PointTree::default(), PhantomData)
    }
}

impl<T: Located, P: Space> Follower<T> for Places<P> {
    const NEEDS_OLD_VALUES: bool = false;

    fn follow(&mut self, tracker: &Tracker<T>) {
        let tree = &mut self.0;
        tree.expect(tracker.left().len() + tracker.differences().len());
        tracker.left().iter().for_each(|&(entity, _)| tree.remove(entity));
        tracker
            .with_values()
            .for_each(|(difference, now)| tree.place(difference.entity, P::from_3d(now.location()).to_3d()));
        tree.settle();
    }
}

/// It comes after every living entity at that distance, and has nothing before it if the radius is negative or NaN.
fn limit_of(radius: f32) -> (f32, Entity) {
    (if radius >= 0.0 { radius * radius } else { -1.0 }, Entity::NULL)
}

impl<'r, T: Located, F: QueryFilter, P: Space> Near<'r, T, F, P> {
    pub(crate) fn watcher() -> Watcher {
        Watcher::new(Following::<T, Places<P>>::new::<F>())
    }

    pub(crate) fn new(watcher: &'r Watcher) -> Self {
        Self { tree: &Following::<T, Places<P>>::follower_of(watcher).0, marker: PhantomData }
    }

    /// The nearest entity.
    pub fn nearest(&self, to: P) -> Option<Neighbour<P>> {
        self.nearest_where(to, f32::INFINITY, |_| true)
    }

    /// The nearest entity within `radius` for which `is_wanted` is true. Use it to skip the entity that is searching,
    /// or those out of sight. Which other entities `is_wanted` is called for is not fixed.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// #[system]
    /// fn find_company(enemies: Query<(Entity, &LocalTransform)>, near: Near<LocalTransform>) {
    ///     for (me, place) in &enemies {
    ///         let friend = near.nearest_where(place.position, 10.0, |other| other.entity != me);
    ///     }
    /// }
    /// ```
    pub fn nearest_where(
        &self,
        to: P,
        radius: f32,
        is_wanted: impl Fn(Neighbour<P>) -> bool,
    ) -> Option<Neighbour<P>> {
        let mut nearest = None;
        self.tree.search_nearest(to.to_3d(), limit_of(radius), &mut |distance_squared, point| {
            nearest = Some(Some(Neighbour::new(distance_squared, point)).filter(|&found| is_wanted(found))?);
            Some((distance_squared, point.1))
        });
        nearest
    }

    /// The nearest `count` entities, nearest first.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Component, Clone)] struct Enemy;
    /// #[system]
    /// fn chain_lightning(enemies: Near<LocalToWorld, With<Enemy>>) {
    ///     for found in enemies.nearest_few(Vec3::ZERO, 3) {
    ///         println!("{} is {} away", found.entity, found.distance);
    ///     }
    /// }
    /// ```
    pub fn nearest_few(&self, to: P, count: usize) -> Vec<Neighbour<P>> {
        // The bits of floats that are not negative sort as the floats do.
        let mut found = BinaryHeap::with_capacity(count.min(self.tree.len()) + 1);
        let limit = limit_of(if count == 0 { -1.0 } else { f32::INFINITY });
        self.tree.search_nearest(to.to_3d(), limit, &mut |distance_squared, (position, entity)| {
            found.push((distance_squared.to_bits(), entity, position.to_array().map(f32::to_bits)));
            if found.len() > count {
                found.pop();
            }
            found
                .peek()
                .filter(|_| found.len() == count)
                .map(|&(furthest, entity, _)| (f32::from_bits(furthest), entity))
        });
        let neighbour = |(distance_squared, entity, position): (u32, Entity, [u32; 3])| {
            Neighbour::new(f32::from_bits(distance_squared), (position.map(f32::from_bits).into(), entity))
        };
        found.into_sorted_vec().into_iter().map(neighbour).collect()
    }

    /// All entities within `radius`, or on its edge, sorted by handle. It compares squared distances, so an entity whose
    /// rounded [`distance`](Neighbour::distance) equals `radius` may lie just outside.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Component, Clone)] struct Enemy;
    /// #[system]
    /// fn explode(enemies: Near<LocalTransform, With<Enemy>>, commands: &mut Commands) {
    ///     for found in enemies.within(Vec3::ZERO, 5.0) {
    ///         commands.despawn(found.entity);
    ///     }
    /// }
    /// ```
    pub fn within(&self, centre: P, radius: f32) -> Vec<Neighbour<P>> {
        self.collect(None, centre.to_3d(), limit_of(radius).0)
    }

    /// All entities in the box between two opposite corners, or on its faces, sorted by handle.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Component, Clone)] struct Unit;
    /// #[system]
    /// fn select(units: Near2d<LocalToWorld, With<Unit>>) {
    ///     println!("{} units selected", units.in_box(Vec2::ZERO, Vec2::new(64.0, 48.0)).len());
    /// }
    /// ```
    pub fn in_box(&self, corner: P, opposite: P) -> Vec<Neighbour<P>> {
        let [corner, opposite] = [corner, opposite].map(P::to_3d);
        let area = Bounds { min: corner.min(opposite).into(), max: corner.max(opposite).into() };
        // An endless box has a middle too.
        let middle = [corner, opposite].map(|corner| corner.map(|axis| axis.clamp(f32::MIN, f32::MAX)) / 2.0);
        self.collect(Some(area), middle[0] + middle[1], f32::INFINITY)
    }

    fn collect(&self, area: Option<Bounds>, centre: Vec3, most: f32) -> Vec<Neighbour<P>> {
        const USUAL_LEN: usize = 32;
        let mut found = Vec::with_capacity(USUAL_LEN);
        self.tree.search_within(area, centre, most, |distance_squared, point| {
            found.push(Neighbour::new(distance_squared, point))
        });
        found.sort_unstable_by_key(|neighbour| neighbour.entity.index());
        found
    }
}

impl<T, F, P> fmt::Debug for Near<'_, T, F, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Near").field("entities", &self.tree.len()).finish()
    }
}
