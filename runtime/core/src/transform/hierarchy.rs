//! Removing `Parent` links that would form a cycle.

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_macros::system;

use super::Everywhere;
use super::propagate::update_world_matrices;
use crate::component::Parent;
use crate::query::With;
use crate::system::TransformGroup;
use crate::world::{World, cycle};

/// Such a link is left pending until now, since a later change in the same frame may break the cycle.
#[system(
    update_in_group = TransformGroup,
    update_before = update_world_matrices,
    require_for_update = (With<Parent>, Everywhere),
)]
fn update_child_lists(world: &mut World) -> Result<()> {
    let mut outcome = Ok(());
    for child in world.children_in_cycles() {
        if let Some(Parent(parent)) = world.take(child) {
            cycle(child, parent).add_to(&mut outcome);
        }
    }
    outcome
}
