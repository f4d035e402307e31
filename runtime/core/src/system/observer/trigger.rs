//! Aiming events at entities.

use std::any::{Any, TypeId};
use std::cell::Cell;
use std::ptr::NonNull;

use kiln_ecs_base::data::Data;
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;

use super::set::deliver;
use crate::commands::Commands;
use crate::storage::dead_entity;
use crate::system::events::Event;
use crate::system::param::Delivery;
use crate::world::World;

/// How far an event goes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    Entity,
    Ancestors,
}

impl World {
    /// Runs the observers of `event` for one entity, plays their commands, and returns the event with their changes.
    /// The event does not reach an [`EventReader`](crate::EventReader).
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Event, Clone)] struct Hit(u32);
    /// # let mut app = App::with_selection(Selection::none().with_module(module_path!()))?;
    /// #[observer]
    /// fn halve(mut on: On<Hit>) {
    ///     on.event_mut().0 /= 2;
    /// }
    ///
    /// let knight = app.world_mut().spawn(());
    /// assert_eq!(app.world_mut().trigger(knight, Hit(10))?.0, 5);
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the entity was despawned, or an observer fails. The other observers still run.
    pub fn trigger<E: Event>(&mut self, entity: Entity, event: E) -> Result<E> {
        self.aim(entity, event, Reach::Entity)
    }

    /// As [`trigger`](Self::trigger), and then for each ancestor in turn, until an observer
    /// [stops](super::On::stop) it.
    ///
    /// ```
    /// use kiln_ecs::prelude::*;
    ///
    /// #[derive(Event, Clone)]
    /// struct Hit(u32);
    ///
    /// #[derive(Component, Clone)]
    /// struct Armour(u32);
    ///
    /// #[kiln_ecs::observer]
    /// fn absorb(mut on: On<Hit, Armour>) {
    ///     on.event_mut().0 -= on.value().0;
    /// }
    ///
    /// # let mut app = App::with_selection(Selection::none().with_module(module_path!()))?;
    /// let knight = app.world_mut().spawn(Armour(2));
    /// let helmet = app.world_mut().spawn((Armour(3), Parent(knight)));
    /// assert_eq!(app.world_mut().bubble(helmet, Hit(10))?.0, 5);
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for `trigger`.
    pub fn bubble<E: Event>(&mut self, entity: Entity, event: E) -> Result<E> {
        self.aim(entity, event, Reach::Ancestors)
    }

    fn aim<E: Event>(&mut self, entity: Entity, mut event: E, reach: Reach) -> Result<E> {
        let mut outcome = self.deliver_event(entity, &mut event, reach);
        self.collect_observer_errors(&mut outcome);
        outcome.map(|()| event)
    }

    #[inline]
    fn deliver_event<E: Event>(&mut self, origin: Entity, event: &mut E, reach: Reach) -> Result<()> {
        self.deliver_any(origin, TypeId::of::<E>(), event, reach)
    }

    fn deliver_any(&mut self, origin: Entity, kind: TypeId, event: &mut dyn Any, reach: Reach) -> Result<()> {
        self.relink_borrowed();
        if !self.is_alive(origin) {
            return Err(dead_entity(origin));
        }
        self.run_event_observers(origin, kind, event, reach);
        Ok(())
    }

    fn run_event_observers(&mut self, origin: Entity, kind: TypeId, event: &mut dyn Any, reach: Reach) {
        let is_stopped = Cell::new(reach == Reach::Entity);
        let delivery =
            Delivery { event: NonNull::from(event), origin, is_stopped: NonNull::from(&is_stopped) };
        self.batch(|world| {
            let mut next = Some(origin);
            while let Some(entity) = next {
                deliver(world, kind, entity, delivery);
                next = if is_stopped.get() {
                    None
                } else {
                    world.parent_of(entity).filter(|&parent| world.is_alive(parent))
                };
            }
        });
    }
}

impl Commands {
    /// As [`World::trigger`]. Nothing happens if the entity is gone by then. But an observer of a despawn can aim an
    /// event at the dying entity, which hears it before it goes.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Event, Clone)] struct Hit(u32);
    /// fn strike(victim: Entity, commands: &mut Commands) {
    ///     commands.trigger(victim, Hit(3));
    /// }
    /// ```
    pub fn trigger<E: Event + Data>(&mut self, entity: Entity, event: E) {
        if self.dying == Some(entity) {
            return self.aim_at_dying(entity, Box::new(event), Reach::Entity);
        }
        self.edit_if_alive(entity, event, |world, entity, mut event| {
            world.deliver_event(entity, &mut event, Reach::Entity)
        });
    }

    /// As [`World::bubble`], with the same rules as [`trigger`](Self::trigger) for an entity that goes.
    pub fn bubble<E: Event + Data>(&mut self, entity: Entity, event: E) {
        if self.dying == Some(entity) {
            return self.aim_at_dying(entity, Box::new(event), Reach::Ancestors);
        }
        self.edit_if_alive(entity, event, |world, entity, mut event| {
            world.deliver_event(entity, &mut event, Reach::Ancestors)
        });
    }

    fn aim_at_dying(&mut self, entity: Entity, mut event: Box<dyn Any + Send + Sync>, reach: Reach) {
        self.last_events.push(Box::new(move |world| {
            let event: &mut dyn Any = &mut *event;
            world.run_event_observers(entity, (*event).type_id(), event, reach);
        }));
    }
}
