//! What each command does when it is played.

use std::collections::VecDeque;
use std::iter;
use std::marker::PhantomData;
use std::sync::Mutex;

use kiln_ecs_base::data::Data;
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_base::entity::Entity;
use smallvec::SmallVec;

use super::handles::Placeholders;
use super::segment::{Command, Player};
use crate::component::{Buffer, BufferElement, ComponentType};
use crate::query::{Bulk, QueryFilter};
use crate::storage::{Addition, ComponentValue, Parts, Version, missing_component};
use crate::world::World;

/// Whether the command's entity exists. A command that is played before the entity's own spawn is an error.
#[inline(always)]
fn is_present(world: &mut World, entity: Entity) -> Result<bool> {
    if world.is_alive(entity) { Ok(true) } else { check_not_reserved(world, entity).map(|()| false) }
}

#[cold]
fn check_not_reserved(world: &mut World, entity: Entity) -> Result<()> {
    if !world.store.is_reserved(entity) {
        return Ok(());
    }
    let message =
        format!("entity {entity} is not spawned yet, since its command plays back later than this one");
    Err(Error::new(ErrorKind::DeadEntity, message).with_help("play both back at the same point"))
}

pub(super) struct Spawn<P> {
    /// The handle that `spawn` returned: reserved, or a placeholder. Null for `spawn_batch`, which returns none.
    pub(super) handle: Entity,
    pub(super) parts: P,
}

impl<P: Parts> Command for Spawn<P> {
    #[inline]
    fn play(self, world: &mut World, placeholders: &mut Placeholders) -> Result<()> {
        let parts = placeholders.resolve_in(self.parts);
        let unreserved = world.store.unreserve(iter::once(self.handle));
        let spawned = parts.and_then(|parts| world.spawn_parts(parts));
        placeholders.note(self.handle, *spawned.as_ref().unwrap_or(&Entity::NULL));
        spawned.map(drop).inspect_err(|_| world.store.waste_handles(unreserved))
    }

    fn try_clone(&self) -> Result<Self> {
        Ok(Self { handle: self.handle, parts: self.parts.try_clone()? })
    }

    fn handles(&self) -> &[Entity] {
        std::slice::from_ref(&self.handle)
    }

    fn play_batch(queue: &mut VecDeque<Self>, most: usize, player: &mut Player<'_>) -> usize {
        // How commands are split into streaks depends on the threads, so batching must not change the result.
        if !player.world.can_spawn_together::<P>() {
            return 0;
        }
        let are_null = queue[0].handle.is_null();
        let has_references = has_references::<P>();
        let fits = |spawn: &mut Self| {
            spawn.handle.is_null() == are_null
                && !spawn.handle.is_placeholder()
                && !(has_references && has_placeholders(&mut spawn.parts))
        };
        let count = queue.iter_mut().take(most).position(|spawn| !fits(spawn)).unwrap_or(most);
        if count == 0 {
            return 0;
        }
        let unreserved = player.world.store.unreserve(queue.range(..count).map(|spawn| spawn.handle));
        if let Err(error) = player.world.spawn_each(queue.drain(..count).map(|spawn| spawn.parts)) {
            player.world.store.waste_handles(unreserved);
            error.add_to(player.outcome);
        }
        count
    }
}

fn has_references<P: Parts>() -> bool {
    let mut has_references = false;
    P::each_type(&mut |ty| has_references |= ty.has_entities());
    has_references
}

fn has_placeholders(parts: &mut impl Parts) -> bool {
    let mut has_placeholders = false;
    parts.map_entities(&mut |entity| {
        has_placeholders |= entity.is_placeholder();
        entity
    });
    has_placeholders
}

#[derive(Clone)]
pub(super) struct Instantiate {
    pub(super) original: Entity,
    /// One for each copy.
    pub(super) handles: SmallVec<[Entity; 1]>,
    pub(super) are_transient: bool,
}

impl Command for Instantiate {
    fn handles(&self) -> &[Entity] {
        &self.handles
    }

    fn play(self, world: &mut World, placeholders: &mut Placeholders) -> Result<()> {
        let original = placeholders.resolve(self.original);
        let entity = *original.as_ref().unwrap_or(&Entity::NULL);
        let is_gone = !entity.is_null() && is_present(world, entity).is_ok_and(|is_present| !is_present);
        let copies = world.make_copies(entity, self.handles.len(), &self.handles, self.are_transient);
        for (at, &handle) in self.handles.iter().enumerate() {
            placeholders.note(handle, copies.as_ref().map_or(Entity::NULL, |copies| copies[at]));
        }
        if is_gone { Ok(()) } else { original.and(copies).map(drop) }
    }

    fn try_clone(&self) -> Result<Self> {
        Ok(self.clone())
    }
}

impl<P: Parts> Command for Addition<P> {
    #[inline]
    fn play(self, world: &mut World, placeholders: &mut Placeholders) -> Result<()> {
        let entity = placeholders.resolve(self.entity)?;
        if is_present(world, entity)? {
            world.add_parts(entity, placeholders.resolve_in(self.parts)?)?;
        }
        Ok(())
    }

    fn try_clone(&self) -> Result<Self> {
        Ok(Self { entity: self.entity, parts: self.parts.try_clone()? })
    }

    fn play_batch(queue: &mut VecDeque<Self>, most: usize, player: &mut Player<'_>) -> usize {
        if has_references::<P>() { 0 } else { player.world.add_run(queue, most) }
    }
}

pub(super) struct Remove<P>(pub(super) Entity, pub(super) PhantomData<P>);

impl<P: Parts> Command for Remove<P> {
    #[inline]
    fn play(self, world: &mut World, placeholders: &mut Placeholders) -> Result<()> {
        let entity = placeholders.resolve(self.0)?;
        if world.contains(entity) || is_present(world, entity)? {
            world.remove_parts::<P>(entity);
        }
        Ok(())
    }

    fn try_clone(&self) -> Result<Self> {
        Ok(Self(self.0, PhantomData))
    }

    fn play_batch(queue: &mut VecDeque<Self>, most: usize, player: &mut Player<'_>) -> usize {
        let count = player.world.remove_run::<P>(queue.iter().take(most).map(|removal| removal.0));
        queue.drain(..count);
        count
    }
}

#[derive(Clone)]
pub(super) struct Despawn(pub(super) Entity);

impl Command for Despawn {
    #[inline]
    fn play(self, world: &mut World, placeholders: &mut Placeholders) -> Result<()> {
        let entity = placeholders.resolve(self.0)?;
        if world.despawn(entity) { Ok(()) } else { is_present(world, entity).map(drop) }
    }

    fn try_clone(&self) -> Result<Self> {
        Ok(self.clone())
    }
}

/// A change to an entity, with a value whose placeholders are resolved first. It is skipped if the entity is gone.
#[derive(Clone)]
pub(super) struct EditIfAlive<V> {
    pub(super) entity: Entity,
    pub(super) value: V,
    pub(super) edit: fn(&mut World, Entity, V) -> Result<()>,
}

impl<V: Data> Command for EditIfAlive<V> {
    fn play(mut self, world: &mut World, placeholders: &mut Placeholders) -> Result<()> {
        let entity = placeholders.resolve(self.entity)?;
        placeholders.resolve_all(|map| self.value.map_entities(map))?;
        if is_present(world, entity)? { (self.edit)(world, entity, self.value) } else { Ok(()) }
    }

    fn try_clone(&self) -> Result<Self> {
        Ok(self.clone())
    }
}

/// A change to the world, with a value whose placeholders are resolved first.
#[derive(Clone)]
pub(super) struct EditWorld<V>(pub(super) V, pub(super) fn(&mut World, V));

impl<V: Data> Command for EditWorld<V> {
    fn play(mut self, world: &mut World, placeholders: &mut Placeholders) -> Result<()> {
        placeholders.resolve_all(|map| self.0.map_entities(map))?;
        self.1(world, self.0);
        Ok(())
    }

    fn try_clone(&self) -> Result<Self> {
        Ok(self.clone())
    }
}

#[derive(Clone)]
pub(super) struct Append<T>(pub(super) Entity, pub(super) T);

impl<T: BufferElement> Command for Append<T> {
    fn play(mut self, world: &mut World, placeholders: &mut Placeholders) -> Result<()> {
        let entity = placeholders.resolve(self.0)?;
        placeholders.resolve_all(|map| self.1.map_entities(map))?;
        if is_present(world, entity)? && !world.append(entity, self.1) {
            return Err(missing_component(&world.store, entity, ComponentType::of::<Buffer<T>>()));
        }
        Ok(())
    }

    fn try_clone(&self) -> Result<Self> {
        Ok(self.clone())
    }
}

pub(super) struct InsertResource(pub(super) ComponentValue);

impl Command for InsertResource {
    fn play(mut self, world: &mut World, placeholders: &mut Placeholders) -> Result<()> {
        placeholders.resolve_all(|map| self.0.map_entities(map))?;
        world.resources.insert(self.0);
        Ok(())
    }

    fn try_clone(&self) -> Result<Self> {
        self.0.as_ref().to_value().map(Self)
    }
}

/// A change to all that `F` matches, with the `parts` that it needs.
pub(super) struct InBulk<F, P> {
    pub(super) shared: Vec<ComponentValue>,
    pub(super) parts: P,
    pub(super) change: fn(Bulk<'_, F>, P) -> Result<()>,
    pub(super) filter: PhantomData<fn() -> F>,
}

impl<F: QueryFilter, P: Parts> Command for InBulk<F, P> {
    fn play(self, world: &mut World, placeholders: &mut Placeholders) -> Result<()> {
        let parts = placeholders.resolve_in(self.parts)?;
        let all = world.bulk().changed_since(Version::START);
        (self.change)(self.shared.into_iter().fold(all, Bulk::with_shared_value), parts)
    }

    fn try_clone(&self) -> Result<Self> {
        let shared = self.shared.iter().map(|value| value.as_ref().to_value()).collect::<Result<_>>()?;
        Ok(Self { shared, parts: self.parts.try_clone()?, ..*self })
    }
}

/// The mutex only makes the closure `Sync`.
pub(super) struct Custom<W>(pub(super) Mutex<W>);

impl<W: FnOnce(&mut World) -> Result<()> + Send + 'static> Command for Custom<W> {
    fn play(self, world: &mut World, _: &mut Placeholders) -> Result<()> {
        self.0.into_inner().expect("it is never locked")(world)
    }

    fn try_clone(&self) -> Result<Self> {
        Err(Error::new(
            ErrorKind::InvalidOperation,
            "a closure given to `commands.run` is waiting, and cannot be copied",
        )
        .with_help("play it back within the frame"))
    }
}
