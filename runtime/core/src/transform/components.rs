//! Where entities are.

use glam::{Mat4, Quat, Vec3};
use kiln_ecs_macros::Component;

use super::rotation::{compose, facing, normalised, turned};

/// An entity's pose, relative to its [`Parent`](crate::Parent) if it has one. Right-handed: y is up and forward is +z.
///
/// It brings a [`LocalToWorld`] along.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// let mut place = LocalTransform::from_position(Vec3::Y);
/// place.look_along(Vec3::X);
/// place.position += place.forward() * 2.0;
/// assert!(place.position.abs_diff_eq(Vec3::new(2.0, 1.0, 0.0), 1e-5));
/// ```
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(requires = LocalToWorld)]
pub struct LocalTransform {
    /// Where it is.
    pub position: Vec3,
    /// Its size, the same along every axis; for other shapes see [`PostTransformMatrix`].
    pub scale: f32,
    /// Which way it faces.
    pub rotation: Quat,
}

impl Default for LocalTransform {
    fn default() -> Self {
        Self::IDENTITY
    }
}

impl LocalTransform {
    /// At the origin, unturned and of size one.
    pub const IDENTITY: Self = Self { position: Vec3::ZERO, scale: 1.0, rotation: Quat::IDENTITY };

    /// A transform at `position`, with no rotation and a scale of 1.
    #[inline]
    pub const fn from_position(position: Vec3) -> Self {
        Self { position, ..Self::IDENTITY }
    }

    /// The matrix that scales, turns and then moves.
    #[inline]
    pub fn to_matrix(&self) -> Mat4 {
        Mat4::from_scale_rotation_translation(Vec3::splat(self.scale), self.rotation, self.position)
    }

    /// The direction that it faces.
    #[inline]
    pub fn forward(&self) -> Vec3 {
        turned(self.rotation, Vec3::Z)
    }

    /// Turns it about one of its own directions, of length one. The result is the same on every platform.
    #[inline]
    pub fn rotate(&mut self, axis: Vec3, radians: f32) {
        let (sine, cosine) = libm::sincosf(radians / 2.0);
        self.rotation = normalised(compose(self.rotation, Quat::from_vec4((axis * sine).extend(cosine))));
    }

    /// Turns it about its own x axis.
    #[inline]
    pub fn rotate_x(&mut self, radians: f32) {
        self.rotate(Vec3::X, radians);
    }

    /// Turns it about its own y axis.
    #[inline]
    pub fn rotate_y(&mut self, radians: f32) {
        self.rotate(Vec3::Y, radians);
    }

    /// Turns it about its own z axis.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// let mut sprite = LocalTransform::IDENTITY;
    /// sprite.rotate_z(90_f32.to_radians());
    /// assert!((sprite.rotation * Vec3::X).abs_diff_eq(Vec3::Y, 1e-6));
    /// ```
    #[inline]
    pub fn rotate_z(&mut self, radians: f32) {
        self.rotate(Vec3::Z, radians);
    }

    /// Rotates the transform so that its forward direction is `direction`, with y as nearly up as possible. A zero
    /// direction changes nothing.
    pub fn look_along(&mut self, direction: Vec3) {
        self.rotation = facing(direction).unwrap_or(self.rotation);
    }
}

/// An entity's pose in the world. It is right whenever a tick or presentation begins, and after the
/// [`TransformGroup`](crate::TransformGroup).
///
/// To write it yourself, give the entity a component with `#[component(write_group = LocalToWorld)]`.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// # let mut app = App::with_selection(Selection::none())?;
/// let ship = app.world_mut().spawn(LocalTransform::from_position(Vec3::X));
/// let mast = app.world_mut().spawn((LocalTransform::from_position(Vec3::Y), Parent(ship)));
/// app.update()?;
/// assert_eq!(app.world().get::<LocalToWorld>(mast).unwrap().position(), Vec3::new(1.0, 1.0, 0.0));
/// assert_eq!(LocalToWorld(Mat4::from_scale(Vec3::new(-2.0, 3.0, 0.0))).scale(), Vec3::new(2.0, 3.0, 0.0));
/// # Ok::<(), kiln_ecs::Error>(())
/// ```
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[repr(transparent)]
pub struct LocalToWorld(pub Mat4);

impl LocalToWorld {
    /// Where the entity is.
    #[inline]
    pub fn position(&self) -> Vec3 {
        self.0.w_axis.truncate()
    }

    /// The direction that it faces, times its scale.
    #[inline]
    pub fn forward(&self) -> Vec3 {
        self.0.z_axis.truncate()
    }

    /// The lengths of its three axes. They are never negative, even if the entity is mirrored.
    #[inline]
    pub fn scale(&self) -> Vec3 {
        Vec3::from([self.0.x_axis, self.0.y_axis, self.0.z_axis].map(|axis| axis.truncate().length()))
    }
}

/// Stretches or shears an entity and its children, before its [`LocalTransform`] applies.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// # let mut world = World::new();
/// let stretch = PostTransformMatrix(Mat4::from_scale(Vec3::new(1.0, 4.0, 1.0)));
/// world.spawn((Name::new("Pillar"), LocalTransform::IDENTITY, stretch));
/// ```
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
pub struct PostTransformMatrix(pub Mat4);

/// Marks an entity that was baked as never moving.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// #[system]
/// fn count_scenery(scenery: Query<&LocalToWorld, With<Static>>) {
///     println!("{} things never move", scenery.count());
/// }
/// ```
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Static;
