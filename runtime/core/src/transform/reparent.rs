//! Giving an entity another parent without moving it.
//!
//! The arithmetic is in `f64`, which glam does one number at a time, and so alike on every platform.

use glam::{DAffine3, DMat3, DQuat, DVec3};
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_base::entity::Entity;

use super::present::{KnownMatrices, widened};
use super::{LocalToWorld, LocalTransform, PostTransformMatrix};
use crate::commands::Commands;
use crate::component::{Buffer, Child};
use crate::world::World;

/// Stretch or shear below this share of an entity's size is taken for rounding.
const TOLERANCE: f64 = 1e-5;

impl World {
    /// As [`set_parent`](Self::set_parent), but the entity stays where it is in the world.
    ///
    /// It gets a [`PostTransformMatrix`] if a [`LocalTransform`] alone cannot hold its new pose.
    ///
    /// ```
    /// use kiln_ecs::prelude::*;
    ///
    /// let at = |x| LocalTransform::from_position(Vec3::X * x);
    /// let mut world = World::new();
    /// let hand = world.spawn(at(10.0));
    /// let sword = world.spawn(at(11.0));
    /// world.reparent(sword, Some(hand))?;
    /// assert_eq!(world.get::<LocalTransform>(sword).unwrap().position.x, 1.0);
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for `set_parent`, and if the new parent has no size along some axis. Nothing changes then.
    pub fn reparent(&mut self, child: Entity, parent: Option<Entity>) -> Result<()> {
        self.check_parent(child, parent)?;
        let has_pose = self.has::<LocalTransform>(child) || self.has::<LocalToWorld>(child);
        let mut known = self.take_known_matrices();
        let pose = if has_pose { Some(self.pose_under(child, parent, &mut known)?) } else { None };
        let moves_no_parent =
            has_pose && !self.has::<Buffer<Child>>(child) && self.is_reparenting_unobserved();
        self.batch(|world| {
            if let Some((local, post)) = pose {
                world.add(child, local)?;
                match post {
                    Some(post) => world.add(child, post)?,
                    None => world.remove::<PostTransformMatrix>(child),
                }
            }
            world.set_parent(child, parent)
        })?;
        if moves_no_parent {
            self.keep_known_matrices(known);
        }
        Ok(())
    }

    /// Takes an entity from its parent, and leaves it where it is: [`reparent`](Self::reparent) with `None`.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut world = World::new();
    /// let ship = world.spawn(LocalTransform::from_position(Vec3::X));
    /// let boat = world.spawn((LocalTransform::IDENTITY, Parent(ship)));
    /// world.detach(boat)?;
    /// assert_eq!(world.get::<LocalTransform>(boat).unwrap().position, Vec3::X);
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// If it was despawned.
    pub fn detach(&mut self, child: Entity) -> Result<()> {
        self.reparent(child, None)
    }

    fn pose_under(
        &self,
        child: Entity,
        parent: Option<Entity>,
        known: &mut KnownMatrices,
    ) -> Result<(LocalTransform, Option<PostTransformMatrix>)> {
        let from_world =
            parent.map_or(DAffine3::IDENTITY, |parent| self.present_matrix(parent, known).inverse());
        if !from_world.is_finite() {
            let message = format!(
                "entity {child} cannot keep its pose under a parent that has no size along some axis"
            );
            return Err(
                Error::new(ErrorKind::InvalidOperation, message).with_help("use `set_parent` instead")
            );
        }
        Ok(self.pose_for(child, from_world * self.present_matrix(child, known)))
    }

    /// The components that give `child` the local matrix `whole`.
    pub(super) fn pose_for(
        &self,
        child: Entity,
        whole: DAffine3,
    ) -> (LocalTransform, Option<PostTransformMatrix>) {
        let old_post = self.get::<PostTransformMatrix>(child).copied();
        let without_post = old_post.map_or(whole, |post| whole * widened(post.0).inverse());
        if let Some(local) = as_similarity(without_post) {
            return (local, old_post);
        }
        let rotation = rotation_of(whole.matrix3);
        let rest = DAffine3::from_mat3(DMat3::from_quat(rotation).transpose() * whole.matrix3);
        let local = LocalTransform {
            position: whole.translation.as_vec3(),
            scale: 1.0,
            rotation: rotation.as_quat(),
        };
        (local, Some(PostTransformMatrix(glam::DMat4::from(rest).as_mat4())))
    }
}

/// The transform that `matrix` is, if it only moves, turns and scales alike along every axis.
fn as_similarity(matrix: DAffine3) -> Option<LocalTransform> {
    let scale = libm::cbrt(matrix.matrix3.determinant());
    let rotation = rotation_of(matrix.matrix3 * scale.signum());
    let is_close = matrix.is_finite()
        && matrix.matrix3.abs_diff_eq(DMat3::from_quat(rotation) * scale, TOLERANCE * scale.abs());
    is_close.then(|| LocalTransform {
        position: matrix.translation.as_vec3(),
        scale: scale as f32,
        rotation: rotation.as_quat(),
    })
}

/// The rotation that faces where the matrix does, with its y as nearly up as can be.
fn rotation_of(matrix: DMat3) -> DQuat {
    let forward = matrix.z_axis.normalize_or(DVec3::Z);
    let side = matrix.y_axis.cross(forward).normalize_or(forward.any_orthonormal_vector());
    DQuat::from_mat3(&DMat3::from_cols(side, forward.cross(side), forward)).normalize()
}

impl Commands {
    /// Gives an entity another parent, and keeps its place in the world. See [`World::reparent`]. If either entity is
    /// gone by then, nothing happens.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// fn board(passenger: Entity, raft: Entity, commands: &mut Commands) {
    ///     commands.reparent(passenger, Some(raft));
    /// }
    /// ```
    pub fn reparent(&mut self, child: Entity, parent: Option<Entity>) {
        self.edit_if_alive(child, parent, |world, child, parent| {
            if parent.is_none_or(|parent| world.is_alive(parent)) {
                world.reparent(child, parent)
            } else {
                Ok(())
            }
        });
    }

    /// As [`World::detach`]. A child that is gone by then is passed over.
    pub fn detach(&mut self, child: Entity) {
        self.reparent(child, None);
    }
}
