//! The matrices of `Transient` entities. They are worked out apart from those of the state, in every frame.

use glam::Mat4;
use kiln_ecs_base::entity::Entity;

use super::Everywhere;
use super::components::{LocalToWorld, LocalTransform, PostTransformMatrix};
use super::walk::local_matrix;
use crate::component::{Buffer, Child, Parent, Transient};
use crate::query::{Absent, With, WriteGroups};
use crate::world::World;

pub(super) fn place_transient_entities(world: &mut World) {
    type Posed = (&'static LocalTransform, Option<&'static PostTransformMatrix>, &'static mut LocalToWorld);

    if !world.store.has_view_tables() || world.store.is_view_hidden() {
        return;
    }
    let mut unattached = world.query::<Posed, (With<Transient>, Absent<Parent>, WriteGroups, Everywhere)>();
    unattached.par_for_each(|(local, post, matrix)| matrix.0 = local_matrix(Some(local), post));

    let roots = world.read::<Entity, (With<(Transient, Buffer<Child>)>, Absent<Parent>, Everywhere)>();
    let mut pending: Vec<_> = roots.iter().map(|root| (root, Mat4::IDENTITY)).collect();
    for (child, &Parent(parent)) in world.read::<(Entity, &Parent), (With<Transient>, Everywhere)>() {
        if !parent.is_transient() {
            let placed =
                std::iter::once(parent).chain(world.parents_above(parent)).find_map(|above| world.get(above));
            pending.push((child, placed.map_or(Mat4::IDENTITY, |&LocalToWorld(matrix)| matrix)));
        }
    }
    while let Some((entity, above)) = pending.pop() {
        let matrix = world
            .own_matrix(entity)
            .unwrap_or_else(|| above * local_matrix(world.get(entity), world.get(entity)));
        if let Some(own) = world.get_mut::<LocalToWorld>(entity) {
            own.0 = matrix;
        }
        let children = world.get::<Buffer<Child>>(entity).into_iter().flatten();
        pending.extend(children.filter(|child| !child.0.is_null()).map(|child| (child.0, matrix)));
    }
}
