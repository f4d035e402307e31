//! A system's saved state: its `Local`s and its event cursors.
#![allow(unsafe_code)]

use std::any::TypeId;

use kiln_ecs_base::data::Data;
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;
use kiln_ecs_macros::{Data, Resource};

use super::events::News;
use crate::component::ComponentType;
use crate::storage::{ComponentRef, ComponentValue};
use crate::world::SharedWorld;

/// Wraps any `Data`, so that it can be cloned and stored like a resource. Saves contain this type's name.
#[derive(Resource, Clone)]
pub(super) struct Kept<T>(pub(super) T);

/// A cursor is saved as a plain `u64`. This list names the event type of each `u64` of a system, or has `None` for a
/// `Local`, so that a later program can add or remove readers. Saves of version 1 lack the list, and match by order.
#[derive(Data, Clone)]
struct ReaderNames(Vec<Option<String>>);

/// An index into a system's [`Locals`].
pub struct LocalIndex(usize);

/// The event queue that a cursor points into.
#[derive(Clone, Copy)]
pub(super) struct Queue {
    pub(super) ty: ComponentType,
    /// How many events were ever sent. Nothing may write the queue during the call.
    pub(super) sent: unsafe fn(SharedWorld<'_>) -> u64,
    /// See [`split`](super::events::split).
    pub(super) split: fn(&mut ComponentValue, u64) -> Vec<ComponentValue>,
    /// See [`tell`](super::events::tell).
    pub(super) tell: fn(&mut ComponentValue, Option<&mut ComponentValue>, News),
}

struct Slot {
    /// A `Kept<T>`, whose type never changes.
    value: ComponentValue,
    /// The value that it began with.
    default: ComponentValue,
    /// The type of the parameter. A system and its hooks share a slot for each parameter type.
    purpose: TypeId,
    /// `None` for a `Local`.
    queue: Option<Queue>,
}

#[derive(Default)]
pub(super) struct Locals {
    slots: Vec<Slot>,
    /// Parameters that are prepared from now on share only the slots from this index on.
    first_shared: usize,
}

impl Locals {
    /// Finds or adds the slot for parameters of type `Purpose`.
    pub(super) fn keep<Purpose: 'static, T: Data + Default>(&mut self, queue: Option<Queue>) -> LocalIndex {
        let purpose = TypeId::of::<Purpose>();
        let shared = (self.first_shared..self.slots.len()).find(|&at| self.slots[at].purpose == purpose);
        LocalIndex(shared.unwrap_or_else(|| {
            let value = ComponentValue::resource(Kept(T::default()));
            let default = value.as_ref().to_value().expect("data can be cloned");
            self.slots.push(Slot { value, default, purpose, queue });
            self.slots.len() - 1
        }))
    }

    /// Gives the next function that is prepared separate slots.
    pub(super) fn stop_sharing(&mut self) {
        self.first_shared = self.slots.len();
    }

    #[inline]
    pub(super) fn reads<Q: 'static>(&self) -> bool {
        self.slots.iter().any(|slot| slot.queue.is_some_and(|queue| queue.ty.is::<Q>()))
    }

    /// The values of the cursors into `queue`.
    pub(super) fn cursors_in(&self, queue: ComponentType) -> impl Iterator<Item = u64> {
        let readers = self.slots.iter().filter(move |slot| slot.queue.is_some_and(|own| own.ty == queue));
        readers.filter_map(|slot| slot.value.as_ref().downcast().map(|Kept::<u64>(read)| *read))
    }

    /// The address of a `Kept<T>`, which lies outside `self`.
    #[inline(always)]
    pub(super) fn address(&self, index: &LocalIndex) -> *mut u8 {
        self.slots[index.0].value.as_ptr()
    }

    pub(super) fn len(&self) -> usize {
        self.slots.len()
    }

    pub(super) fn queues(&self) -> impl Iterator<Item = Queue> {
        self.slots.iter().filter_map(|slot| slot.queue)
    }

    pub(super) fn has_cursors(&self) -> bool {
        self.slots.iter().any(|slot| slot.queue.is_some())
    }

    /// The cursors from slot `first` on, each with its queue.
    fn cursors_mut(&mut self, first: usize) -> impl Iterator<Item = (Queue, &mut u64)> {
        let slots = self.slots[first..].iter_mut();
        slots.filter_map(|slot| {
            Some((slot.queue?, &mut slot.value.as_any_mut().downcast_mut::<Kept<u64>>()?.0))
        })
    }

    /// The values of the cursors from slot `first` on.
    pub(super) fn cursors_from(&self, first: usize) -> Vec<u64> {
        let readers = self.slots[first..].iter().filter(|slot| slot.queue.is_some());
        readers.filter_map(|slot| slot.value.as_ref().downcast().map(|Kept::<u64>(read)| *read)).collect()
    }

    /// Puts back what [`Self::cursors_from`] gave.
    pub(super) fn set_cursors_from(&mut self, first: usize, values: &[u64]) {
        self.cursors_mut(first).zip(values).for_each(|((_, read), value)| *read = *value);
    }

    /// Moves back each cursor that lies past the `limit` of its queue.
    pub(super) fn rewind_readers(&mut self, limit: impl Fn(ComponentType) -> u64) {
        self.cursors_mut(0).for_each(|(queue, read)| *read = limit(queue.ty).min(*read));
    }

    /// Moves each cursor past all the events that have been sent.
    ///
    /// # Safety
    /// Nothing writes the queues meanwhile.
    pub(super) unsafe fn skip_events(&mut self, world: SharedWorld<'_>) {
        // SAFETY: the caller's promise is passed on.
        self.cursors_mut(0).for_each(|(queue, read)| *read = unsafe { (queue.sent)(world) });
    }

    /// The `Local`s that differ from their defaults.
    pub(super) fn changed(&self) -> impl Iterator<Item = ComponentRef<'_>> {
        let is_changed =
            |slot: &&Slot| slot.queue.is_none() && !slot.value.as_ref().same(slot.default.as_ref());
        self.slots.iter().filter(is_changed).map(|slot| slot.value.as_ref())
    }

    pub(super) fn map_references(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
        for slot in self.slots.iter_mut().filter(|slot| slot.value.ty().has_entities()) {
            slot.value.map_entities(map);
        }
    }

    pub(super) fn copies(&self) -> Result<Vec<ComponentValue>> {
        let mut copies =
            self.slots.iter().map(|slot| slot.value.as_ref().to_value()).collect::<Result<Vec<_>>>()?;
        if self.has_cursors() {
            let counts = self.slots.iter().filter(|slot| slot.value.ty().is::<Kept<u64>>());
            let names = counts.map(|slot| slot.queue.map(|queue| queue.ty.name().to_owned()));
            copies.push(ComponentValue::resource(Kept(ReaderNames(names.collect()))));
        }
        Ok(copies)
    }

    /// Restores each slot from the first unused value of its type. A cursor's value must also be for the same event type.
    /// A cursor into a queue that `is_kept` stays where it is.
    pub(super) fn restore(
        &mut self,
        values: &[ComponentValue],
        is_kept: fn(ComponentType) -> bool,
    ) -> Result<()> {
        let names = values.iter().find_map(|value| value.as_ref().downcast::<Kept<ReaderNames>>());
        let mut names_left = names.map_or(&[][..], |names| &names.0.0).iter();
        let mut unused = Vec::new();
        for value in values {
            let name = if value.ty().is::<Kept<u64>>() { names_left.next() } else { None };
            unused.push((value, name));
        }
        for slot in &mut self.slots {
            let fits = |(value, name): &(&ComponentValue, Option<&Option<String>>)| {
                value.ty() == slot.value.ty() && name.is_none_or(|name| slot.counts(name.as_deref()))
            };
            if let Some(at) = unused.iter().position(fits) {
                let (value, _) = unused.remove(at);
                if !slot.queue.is_some_and(|queue| is_kept(queue.ty)) {
                    slot.value = value.as_ref().to_value()?;
                }
            }
        }
        Ok(())
    }
}

impl Slot {
    /// Whether the slot is a cursor into the events with this stored name, or for `None`, whether it is a `Local`.
    fn counts(&self, name: Option<&str>) -> bool {
        match (self.queue, name) {
            (Some(queue), Some(name)) => queue.ty.name() == name || queue.ty.aliases().contains(&name),
            (queue, name) => queue.is_none() && name.is_none(),
        }
    }
}
