//! Removing the links that lead nowhere or in a circle.

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;
use kiln_ecs_macros::system;

use super::Everywhere;
use super::propagate::update_world_matrices;
use crate::component::{Buffer, Child, Parent, Remnant};
use crate::query::{AnyOf, With};
use crate::system::{System, TransformGroup};
use crate::world::{World, cycle};

#[system(
    update_in_group = TransformGroup,
    update_before = update_world_matrices,
    require_for_update = (AnyOf<(Parent, Buffer<Child>)>, Everywhere),
    internal = System::follow_commands,
)]
fn update_child_lists(world: &mut World) -> Result<()> {
    let mut outcome = Ok(());
    let gone: Vec<_> = world.read::<Entity, (With<(Remnant, Buffer<Child>)>, Everywhere)>().iter().collect();
    world.batch(|world| {
        gone.into_iter().for_each(|parent| world.release_children(parent));
        for child in world.take_bad_links() {
            if let Some(Parent(parent)) = world.take(child).filter(|parent: &Parent| world.is_alive(parent.0))
            {
                cycle(child, parent).add_to(&mut outcome);
            }
        }
    });
    outcome
}
