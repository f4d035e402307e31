//! Giving an entity another parent, with or without moving it.
//!
//! The arithmetic is in `f64`, which glam does one number at a time, and so alike on every platform.

use glam::{DAffine3, DMat3, DQuat, DVec3};
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_base::entity::Entity;

use super::present::{KnownMatrices, widened};
use super::{LocalToWorld, LocalTransform, PostTransformMatrix};
use crate::commands::Commands;
use crate::component::{Buffer, Child, Parent, PartOf};
use crate::world::World;

/// Stretch or shear below this share of an entity's size is taken for rounding.
const TOLERANCE: f64 = 1e-5;

impl World {
    /// Attaches an entity to a parent, as its last child, or with `None` to no parent. The entity leaves its old tree,
    /// linked groups included.
    ///
    /// Its [`LocalTransform`] stays as it is; to keep its place in the world instead, use
    /// [`reparent`](Self::reparent).
    ///
    /// An entity that has only a [`LocalToWorld`], as one that is baked `RENDERABLE` does, is first made as if it were
    /// `DYNAMIC`: its pose goes into a `LocalTransform`, and its baked [parts](PartOf) become its children.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut world = World::new();
    /// let (hand, sword) = (world.spawn(()), world.spawn(()));
    /// world.set_parent(sword, Some(hand))?;
    /// assert!(world.children(hand).eq([sword]));
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// If either was despawned, or the link would make a cycle. Nothing changes then.
    pub fn set_parent(&mut self, child: Entity, parent: Option<Entity>) -> Result<()> {
        if self.stands_still(child) && parent.is_some_and(|parent| self.has::<LocalToWorld>(parent)) {
            self.check_parent(child, parent)?;
            self.make_movable(child, parent)?;
        }
        self.link_to_parent(child, parent)
    }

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
        let stands_still = self.stands_still(child);
        if stands_still {
            self.make_movable(child, parent)?;
        }
        let moves_no_parent = has_pose
            && !stands_still
            && !self.has::<Buffer<Child>>(child)
            && self.is_reparenting_unobserved();
        self.batch(|world| {
            pose.map_or(Ok(()), |pose| world.set_pose(child, pose))?;
            world.link_to_parent(child, parent)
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

    fn set_pose(
        &mut self,
        entity: Entity,
        (local, post): (LocalTransform, Option<PostTransformMatrix>),
    ) -> Result<()> {
        self.add(entity, local)?;
        match post {
            Some(post) => self.add(entity, post)?,
            None => self.remove::<PostTransformMatrix>(entity),
        }
        Ok(())
    }

    /// Whether the entity has a matrix that neither the transform system nor a write group keeps up.
    #[inline]
    pub(super) fn stands_still(&self, entity: Entity) -> bool {
        !self.has::<LocalTransform>(entity)
            && self.has::<LocalToWorld>(entity)
            && !self.is_matrix_taken_over(entity)
    }

    /// Gives an entity that stands still a `LocalTransform`, and turns its parts into children. Nothing moves. The parts
    /// that hold `new_parent` are left alone, since they would close a cycle.
    pub(super) fn make_movable(&mut self, root: Entity, new_parent: Option<Entity>) -> Result<()> {
        let holders: Vec<_> =
            std::iter::successors(new_parent, |&below| self.entity_above(below)).take(self.len()).collect();
        let mut known = KnownMatrices::default();
        let mut poses = vec![(root, None, self.pose_under(root, None, &mut known)?)];
        let mut owners = vec![(root, self.present_matrix(root, &mut known))];
        while let Some((owner, matrix)) = owners.pop() {
            let from_world = matrix.inverse();
            let follows = |&part: &Entity| {
                part != root
                    && self.get(part) == Some(&PartOf(owner))
                    && part.is_transient() == root.is_transient()
                    && !holders.contains(&part)
                    && from_world.is_finite()
            };
            for part in self.entities_below(owner).filter(follows) {
                let own = match self.has::<LocalToWorld>(part) {
                    true => self.present_matrix(part, &mut known),
                    // It has no place, and only passes the motion on to what is below it.
                    false if self.entities_below(part).next().is_some() => matrix,
                    false => continue,
                };
                poses.push((part, Some(owner), self.pose_for(part, from_world * own)));
                // The parts of what could move already were baked not to follow it.
                owners.extend((!self.has::<LocalTransform>(part)).then_some((part, own)));
            }
        }
        self.batch(|world| {
            poses.into_iter().try_for_each(|(entity, owner, pose)| {
                world.set_pose(entity, pose)?;
                owner.map_or(Ok(()), |owner| world.add(entity, Parent(owner)))
            })
        })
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
    /// Gives an entity another parent, and keeps its `LocalTransform`. See [`World::set_parent`]. If either entity is
    /// gone by then, nothing happens.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// fn wield(sword: Entity, hand: Entity, commands: &mut Commands) {
    ///     commands.set_parent(sword, Some(hand));
    ///     commands.add(sword, LocalTransform::IDENTITY);
    /// }
    /// ```
    pub fn set_parent(&mut self, child: Entity, parent: Option<Entity>) {
        self.edit_if_alive(child, parent, |world, child, parent| {
            if parent.is_none_or(|parent| world.is_alive(parent)) {
                world.set_parent(child, parent)
            } else {
                Ok(())
            }
        });
    }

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
