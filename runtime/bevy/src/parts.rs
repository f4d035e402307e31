//! The children that draw a mirrored component.

use std::marker::PhantomData;

use bevy::ecs::lifecycle::HookContext;
use bevy::ecs::world::DeferredWorld;
use bevy::prelude::*;
use kiln_ecs::DataComponent;

use crate::mirror::Mirrored;

/// The children that draw a mirror's `T`. Replacing or removing it despawns them, and spares those that the game added.
#[derive(Component)]
#[component(on_discard = despawn::<T>)]
pub(crate) struct Parts<T: DataComponent>(pub(crate) Vec<Entity>, PhantomData<T>);

fn despawn<T: DataComponent>(mut world: DeferredWorld, context: HookContext) {
    let parts = world.get_mut::<Parts<T>>(context.entity).map(|mut parts| std::mem::take(&mut parts.0));
    for part in parts.into_iter().flatten() {
        world.commands().queue(move |world: &mut World| _ = world.try_despawn(part));
    }
}

/// Draws the `T` of `mirror` with a child for each of the `bundles`, in place of those that it had.
pub(crate) fn replace<T: DataComponent>(
    commands: &mut Commands,
    mirror: Entity,
    bundles: impl IntoIterator<Item = impl Bundle>,
) -> Vec<Entity> {
    let parts = Vec::from_iter(bundles.into_iter().map(|part| commands.spawn((part, ChildOf(mirror))).id()));
    commands.entity(mirror).insert(Parts::<T>(parts.clone(), PhantomData));
    parts
}

pub(crate) fn remove<T: DataComponent>(removal: On<Remove, Mirrored<T>>, mut commands: Commands) {
    commands.entity(removal.entity).try_remove::<Parts<T>>();
}
