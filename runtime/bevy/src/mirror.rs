//! Keeping a Bevy entity for each Kiln entity that has a mirrored component.
//!
//! Mirrors have no hierarchy: each gets its world matrix, so Kiln's trees need no second copy.

use std::any::TypeId;

use bevy::ecs::component::Components;
use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use kiln_ecs::prelude::{self as kiln, Change, Changes, Interpolated, LocalToWorld};
use kiln_ecs::{DataComponent, Scratch};

use crate::outbox::Outbox;
use crate::pose::{Placed, place};

/// A copy of a Kiln component, on the Bevy entity that mirrors its holder. See
/// [`KilnPlugin::mirror`](crate::KilnPlugin::mirror).
///
/// It is inserted again whenever the value differs, so `Changed` and `On<Insert>` see just the real changes.
///
/// ```
/// use bevy::prelude::*;
/// use kiln_bevy::Mirrored;
///
/// #[derive(kiln_ecs::Component, Clone)]
/// struct Health(f32);
///
/// fn fade(hurt: Query<(&Mirrored<Health>, &mut Sprite), Changed<Mirrored<Health>>>) {
///     for (Mirrored(health), mut sprite) in hurt {
///         sprite.color.set_alpha(health.0);
///     }
/// }
/// ```
#[derive(Component, Clone, Debug, Deref)]
#[component(immutable)]
#[require(HasCopy)]
pub struct Mirrored<T: DataComponent>(pub T);

/// Tells each `Mirrored<T>` from Bevy's other component types.
#[derive(Component, Default)]
struct HasCopy;

/// Bevy knows a `Mirrored<T>` once a system that names it has been set up.
pub(crate) fn warn_of_unwatched(components: &Components, watched: &[TypeId]) {
    let Some(marker) = components.component_id::<HasCopy>() else { return };
    for info in components.iter_registered() {
        let is_copy = info.required_components().iter_ids().any(|id| id == marker);
        if is_copy && info.type_id().is_some_and(|id| !watched.contains(&id)) {
            warn!(
                "a system asks for a `Mirrored<T>` that no entity will have ({}); call `KilnPlugin::mirror::<T>()`",
                info.name()
            );
        }
    }
}

/// The Kiln entity that a Bevy entity mirrors. The host sets the mirror's `Transform` and undoes other writes to it, so
/// put an offset or a scale on a child.
///
/// ```
/// use bevy::prelude::*;
/// use kiln_bevy::{Kiln, KilnEntity};
///
/// fn list_names(mirrors: Query<&KilnEntity>, kiln: NonSend<Kiln>) {
///     for &KilnEntity(entity) in mirrors {
///         info!("{:?}", kiln.world().get::<kiln_ecs::Name>(entity));
///     }
/// }
/// ```
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Deref)]
#[component(immutable)]
#[require(Transform, Visibility, Placed)]
pub struct KilnEntity(pub kiln::Entity);

/// Finds the Bevy entity that mirrors a Kiln entity, such as one that an event names.
///
/// ```
/// use bevy::prelude::*;
/// use kiln_bevy::{Mirrors, Sent};
///
/// #[derive(kiln_ecs::Event, Clone)]
/// struct Lit(kiln_ecs::Entity);
///
/// fn light(mut torches: MessageReader<Sent<Lit>>, mirrors: Res<Mirrors>, mut commands: Commands) {
///     for torch in torches.read().filter_map(|Sent(lit)| mirrors.get(lit.0)) {
///         commands.entity(torch).with_child(PointLight::default());
///     }
/// }
/// ```
#[derive(Resource, Default)]
pub struct Mirrors(HashMap<kiln::Entity, Mirror>);

struct Mirror {
    entity: Entity,
    /// How many mirrored components it has. It goes with the last.
    components: usize,
}

impl Mirrors {
    /// The mirror of `entity`, if that is active and has a mirrored component.
    pub fn get(&self, entity: kiln::Entity) -> Option<Entity> {
        self.0.get(&entity).map(|mirror| mirror.entity)
    }
}

/// A presentation system of Kiln's. There, `Changes` reports a rollback or a resume as the changes that it made.
pub(crate) fn watch<T: DataComponent>(
    values: Changes<T>,
    matrices: Changes<LocalToWorld, (kiln::With<T>, kiln::Without<Interpolated>)>,
    gliding: kiln::Query<(kiln::Entity, &Interpolated), kiln::With<T>>,
    places: kiln::Query<(&LocalToWorld, Option<&Interpolated>)>,
    mut last_glide: Scratch<Vec<(kiln::Entity, kiln::Mat4)>>,
    outbox: kiln::Res<Outbox>,
) {
    let (mut left, mut entered, mut moved, mut written) = (vec![], vec![], vec![], vec![]);
    for change in values.read() {
        match change {
            Change::Left(entity, _) => left.push(entity),
            Change::Modified(entity, _, now) => written.push((entity, Mirrored(now.clone()))),
            Change::Entered(entity, now) => {
                entered.push(entity);
                written.push((entity, Mirrored(now.clone())));
                if let Some((place, glide)) = places.get(entity) {
                    moved.push((entity, glide.map_or(place.0, Interpolated::matrix)));
                }
            }
        }
    }
    for change in matrices.read() {
        if let Change::Entered(entity, now) | Change::Modified(entity, _, now) = change {
            moved.push((entity, now.0));
        }
    }
    // An interpolated matrix is no part of the state, so `Changes` does not see it.
    last_glide.resize(gliding.count(), (kiln::Entity::NULL, kiln::Mat4::ZERO));
    for ((entity, glide), last) in gliding.iter().zip(last_glide.iter_mut()) {
        if *last != (entity, glide.matrix()) {
            *last = (entity, glide.matrix());
            moved.push(*last);
        }
    }
    // A rollback can give a handle to another entity, which must not inherit the old mirror. So departures come first.
    outbox.send_first(|world| left.into_iter().for_each(|entity| leave::<T>(world, entity)));
    outbox.send(|world| {
        entered.into_iter().for_each(|entity| enter(world, entity));
        world.resource_scope(|world, mirrors: Mut<Mirrors>| {
            for (entity, matrix) in moved {
                if let Some(mut mirror) = mirrors.get(entity).and_then(|id| world.get_entity_mut(id).ok()) {
                    place(&mut mirror, matrix);
                }
            }
        });
        written.into_iter().for_each(|(entity, copy)| edit(world, entity, |mirror| _ = mirror.insert(copy)));
    });
}

fn enter(world: &mut World, entity: kiln::Entity) {
    let known = world.resource::<Mirrors>().get(entity);
    let mirror = known.unwrap_or_else(|| world.spawn(KilnEntity(entity)).id());
    let new = Mirror { entity: mirror, components: 0 };
    world.resource_mut::<Mirrors>().0.entry(entity).or_insert(new).components += 1;
}

fn leave<T: DataComponent>(world: &mut World, entity: kiln::Entity) {
    let mirrors = &mut world.resource_mut::<Mirrors>().into_inner().0;
    let Some(mirror) = mirrors.get_mut(&entity) else { return };
    mirror.components -= 1;
    if mirror.components > 0 {
        edit(world, entity, |mirror| _ = mirror.remove::<Mirrored<T>>());
    } else if let Some(mirror) = mirrors.remove(&entity) {
        _ = world.try_despawn(mirror.entity);
    }
}

/// The game may have despawned a mirror itself, which then stays gone.
fn edit(world: &mut World, entity: kiln::Entity, change: impl FnOnce(&mut EntityWorldMut)) {
    let mirror = world.resource::<Mirrors>().get(entity);
    if let Some(mut mirror) = mirror.and_then(|mirror| world.get_entity_mut(mirror).ok()) {
        change(&mut mirror);
    }
}

pub(crate) fn despawn_all(world: &mut World) {
    for mirror in std::mem::take(&mut world.resource_mut::<Mirrors>().0).into_values() {
        _ = world.try_despawn(mirror.entity);
    }
}
