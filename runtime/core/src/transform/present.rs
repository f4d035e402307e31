//! One entity's world matrix as of now, without waiting for the transform system.
//!
//! The arithmetic is in `f64`, which glam does one number at a time, and so alike on every platform.

use std::any::TypeId;

use foldhash::HashMap;
use glam::{DAffine3, DMat4, Mat4};
use kiln_ecs_base::entity::Entity;
use smallvec::SmallVec;

use super::walk::local_matrix;
use super::{Interpolated, LocalToWorld, LocalTransform, PostTransformMatrix};
use crate::component::{Buffer, Child, ComponentType, Parent, PartOf};
use crate::storage::Version;
use crate::world::World;

/// Up to this many ancestors are quicker to walk than to look up.
const SHALLOW: usize = 32;

/// A cache of the matrices of parents in deep trees, so that building or taking apart a chain takes linear time.
#[derive(Default)]
pub(super) struct KnownMatrices {
    by_entity: HashMap<Entity, DAffine3>,
    /// They hold while no entity that has children is written or moved after this version.
    version: Version,
}

pub(super) fn widened(matrix: Mat4) -> DAffine3 {
    DAffine3::from_mat4(matrix.as_dmat4())
}

impl World {
    /// The matrix that an entity keeps whatever its parent does, if it is static or a write group owns it.
    pub(super) fn own_matrix(&self, entity: Entity) -> Option<Mat4> {
        let matrix = self.get::<LocalToWorld>(entity)?.0;
        (!self.has::<LocalTransform>(entity) || self.is_matrix_taken_over(entity)).then_some(matrix)
    }

    /// Whether the entity has an enabled component in the write group of `LocalToWorld`.
    pub(super) fn is_matrix_taken_over(&self, entity: Entity) -> bool {
        let owns = |ty: ComponentType| {
            ty.is_in_write_group_of(ComponentType::of::<LocalToWorld>()) && self.is_type_enabled(entity, ty)
        };
        self.components(entity).any(|value| owns(value.ty()))
    }

    /// Takes the known matrices out of the world, without those that may be out of date.
    pub(super) fn take_known_matrices(&mut self) -> KnownMatrices {
        let Some(mut known) = self.take_cache::<KnownMatrices>() else { return KnownMatrices::default() };
        let version = self.store.comparable(known.version);
        let is_unchanged =
            self.store.tables_in_order_with(ComponentType::of::<Buffer<Child>>()).all(|table| {
                let columns = table.columns().iter().filter(|column| !column.ty().is::<Buffer<Child>>());
                columns
                    .map(|column| &column.sides.versions)
                    .chain([&table.order])
                    .all(|versions| versions.latest() <= version)
            });
        if !is_unchanged {
            known.by_entity.clear();
        }
        known
    }

    /// Puts the cache back. The caller guarantees that no change since it was taken has moved one of its entities.
    pub(super) fn keep_known_matrices(&mut self, mut known: KnownMatrices) {
        if !known.by_entity.is_empty() {
            known.version = self.checkpoint();
            self.caches_mut().insert(TypeId::of::<KnownMatrices>(), Box::new(known));
        }
    }

    /// Whether nothing else can happen when an entity gets another parent and pose.
    pub(super) fn is_reparenting_unobserved(&self) -> bool {
        let types = [
            ComponentType::of::<Parent>(),
            ComponentType::of::<PartOf>(),
            ComponentType::of::<LocalTransform>(),
            ComponentType::of::<LocalToWorld>(),
            ComponentType::of::<PostTransformMatrix>(),
        ];
        !types.into_iter().any(|ty| self.is_observed(ty))
    }

    /// What the transform system would make the entity's matrix now. `known` changes the time this takes, not the bits.
    pub(super) fn present_matrix(&self, entity: Entity, known: &mut KnownMatrices) -> DAffine3 {
        if !self.has::<Buffer<Child>>(entity) {
            known.by_entity.remove(&entity);
        }
        let mut path = SmallVec::<[Entity; SHALLOW]>::new();
        let mut matrix = DAffine3::IDENTITY;
        for above in std::iter::once(entity).chain(self.parents_above(entity)) {
            if let Some(fixed) =
                known.by_entity.get(&above).copied().or_else(|| self.own_matrix(above).map(widened))
            {
                matrix = fixed;
                break;
            }
            path.push(above);
        }
        let is_deep = path.len() > SHALLOW || !known.by_entity.is_empty();
        for &below in path.iter().rev() {
            let local = self.get::<LocalTransform>(below).map_or(Mat4::IDENTITY, LocalTransform::to_matrix);
            let post = self.get::<PostTransformMatrix>(below).map_or(Mat4::IDENTITY, |post| post.0);
            matrix = matrix * widened(local) * widened(post);
            if is_deep && below != entity {
                known.by_entity.insert(below, matrix);
            }
        }
        matrix
    }
}

/// Makes an entity's matrices right, and those below it, for the observers that are about to learn of the entity.
pub(super) fn place_entity(world: &mut World, entity: Entity) {
    let mut pending = Vec::new();
    let mut next = Some(entity);
    while let Some(entity) = next {
        if place_alone(world, entity) {
            pending.extend(world.children(entity));
        }
        if let Some(&LocalToWorld(matrix)) = world.get(entity).filter(|_| world.has::<Interpolated>(entity)) {
            world.get_mut::<Interpolated>(entity).into_iter().for_each(|shown| shown.show_if_unmoved(matrix));
        }
        next = pending.pop();
    }
}

/// Returns whether the entity's `LocalToWorld` has changed.
fn place_alone(world: &mut World, entity: Entity) -> bool {
    let Some((local, &old)) = world.get::<LocalTransform>(entity).zip(world.get::<LocalToWorld>(entity))
    else {
        return false;
    };
    if world.own_matrix(entity).is_some() {
        return false;
    }
    let matrix = if world.parent_of(entity).is_none() {
        local_matrix(Some(local), world.get(entity))
    } else {
        let mut known = world.take_known_matrices();
        let matrix = DMat4::from(world.present_matrix(entity, &mut known)).as_mat4();
        world.keep_known_matrices(known);
        matrix
    };
    if let Some(own) = world.get_mut::<LocalToWorld>(entity).filter(|_| old.0 != matrix) {
        own.0 = matrix;
    }
    old.0 != matrix
}
