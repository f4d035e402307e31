//! What each command does when it is played.

use std::collections::VecDeque;
use std::iter;
use std::marker::PhantomData;
use std::sync::Mutex;

use kiln_ecs_base::data::Data;
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_base::entity::Entity;

use super::placeholders::Placeholders;
use super::segment::{Command, Player};
use crate::component::{Buffer, BufferElement, ComponentType};
use crate::query::{Bulk, QueryFilter};
use crate::storage::{Addition, ComponentValue, Parts, Version, missing_component};
use crate::world::World;

pub(super) struct Spawn<P>(pub(super) P);

impl<P: Parts> Command for Spawn<P> {
    #[inline]
    fn play(self, world: &mut World, placeholders: &mut Placeholders) -> Result<()> {
        let spawned = placeholders.resolve_in(self.0).and_then(|parts| world.spawn_parts(parts));
        placeholders.spawned.push(*spawned.as_ref().unwrap_or(&Entity::NULL));
        spawned.map(drop)
    }

    fn try_clone(&self) -> Result<Self> {
        self.0.try_clone().map(Self)
    }

    fn play_batch(queue: &mut VecDeque<Self>, most: usize, player: &mut Player<'_>) -> usize {
        // What follows from a batch comes in another order, and the length of a streak depends on the threads.
        if player.world.watches::<P>() {
            return 0;
        }
        // A reference may be to an entity earlier in the streak, which a batch has yet to spawn.
        let count = match has_references::<P>() {
            true => queue
                .iter_mut()
                .take(most)
                .position(|spawn| !player.placeholders.resolve_known(&mut spawn.0))
                .unwrap_or(most),
            false => most,
        };
        if count == 0 {
            return 0;
        }
        let spawned = &mut player.placeholders.spawned;
        match player.world.spawn_each(queue.drain(..count).map(|spawn| spawn.0)) {
            Ok(entities) => spawned.extend(entities),
            Err(error) => {
                spawned.extend(iter::repeat_n(Entity::NULL, count));
                error.add_to(player.outcome);
            }
        }
        count
    }
}

fn has_references<P: Parts>() -> bool {
    let mut has_references = false;
    P::each_type(&mut |ty| has_references |= ty.has_entities());
    has_references
}

#[derive(Clone)]
pub(super) struct Instantiate {
    pub(super) original: Entity,
    pub(super) count: usize,
}

impl Command for Instantiate {
    fn play(self, world: &mut World, placeholders: &mut Placeholders) -> Result<()> {
        let end = placeholders.spawned.len() + self.count;
        let copies =
            placeholders.resolve(self.original).and_then(|original| world.make_copies(original, self.count));
        let outcome = copies.map(|copies| placeholders.spawned.extend(copies));
        placeholders.spawned.resize(end, Entity::NULL);
        outcome
    }

    fn try_clone(&self) -> Result<Self> {
        Ok(self.clone())
    }
}

/// What an addition does if its entity is gone.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum IfGone {
    Fail,
    PassOver,
}

impl<P: Parts> Command for Addition<P, IfGone> {
    #[inline]
    fn play(self, world: &mut World, placeholders: &mut Placeholders) -> Result<()> {
        let entity = placeholders.resolve(self.entity)?;
        if self.note == IfGone::Fail || world.is_alive(entity) {
            world.add_parts(entity, placeholders.resolve_in(self.parts)?)?;
        }
        Ok(())
    }

    fn try_clone(&self) -> Result<Self> {
        Ok(Self { parts: self.parts.try_clone()?, ..*self })
    }

    fn play_batch(queue: &mut VecDeque<Self>, most: usize, player: &mut Player<'_>) -> usize {
        if has_references::<P>() { 0 } else { player.world.add_run(queue, most) }
    }
}

pub(super) struct Remove<P>(pub(super) Entity, pub(super) PhantomData<P>);

impl<P: Parts> Command for Remove<P> {
    #[inline]
    fn play(self, world: &mut World, placeholders: &mut Placeholders) -> Result<()> {
        world.remove_parts::<P>(placeholders.resolve(self.0)?);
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
        world.despawn(placeholders.resolve(self.0)?);
        Ok(())
    }

    fn try_clone(&self) -> Result<Self> {
        Ok(self.clone())
    }
}

/// A change to an entity that carries no value.
#[derive(Clone)]
pub(super) struct Edit(pub(super) Entity, pub(super) fn(&mut World, Entity) -> Result<()>);

impl Command for Edit {
    fn play(self, world: &mut World, placeholders: &mut Placeholders) -> Result<()> {
        self.1(world, placeholders.resolve(self.0)?)
    }

    fn try_clone(&self) -> Result<Self> {
        Ok(self.clone())
    }
}

/// A change to an entity with a value, whose references are resolved. One that is gone by then is passed over.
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
        if world.is_alive(entity) { (self.edit)(world, entity, self.value) } else { Ok(()) }
    }

    fn try_clone(&self) -> Result<Self> {
        Ok(self.clone())
    }
}

/// A change to the world with a value, whose references are resolved.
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
        let is_gone = !world.is_alive(entity);
        match world.get_mut::<Buffer<T>>(entity) {
            Some(buffer) => buffer.push(self.1),
            None if is_gone => {}
            None => return Err(missing_component(&world.store, entity, ComponentType::of::<Buffer<T>>())),
        }
        world.catch_up_lent();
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
