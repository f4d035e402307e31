//! Passing the events of a match's ticks on to presentation, each once, however often its tick is played.
//!
//! Presentation has queues of its own, which take the place of the state's while it runs. After a rollback the events
//! that it was told of are *doubted*. If a tick that is played again sends an equal event, that is taken for the same
//! one, even if the tick is another. Those that do not come again are retracted.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::events::News;
use super::input::Tick;
use super::locals::Queue;
use crate::component::ComponentType;
use crate::storage::{ChunkHasher, ComponentValue};
use crate::world::World;

/// An event that presentation has been told of, and whose tick is not final.
struct Told {
    tick: Tick,
    /// Zero for all events of an opaque type.
    digest: u64,
    /// A queue of this one event. `None` if the type cannot be cloned.
    event: Option<ComponentValue>,
}

/// The events of one type.
pub(super) struct Channel {
    pub(super) ty: ComponentType,
    /// `None` if presentation only sends them.
    reader: Option<Queue>,
    /// Presentation's queue, or while presentation runs the state's.
    spare: Option<ComponentValue>,
    /// The number of the first event of the present tick.
    first: u64,
    told: VecDeque<Told>,
    /// By digest, oldest first.
    doubted: HashMap<u64, VecDeque<Told>>,
}

impl Channel {
    pub(super) fn new(ty: ComponentType, reader: Option<Queue>) -> Self {
        let spare = ComponentValue::default_of(ty);
        let mut channel =
            Self { ty, reader, spare, first: 0, told: VecDeque::new(), doubted: HashMap::default() };
        channel.tell(None, News::Sent);
        channel
    }

    /// Takes the events that are still awaiting their verdicts from another channel of this type.
    pub(super) fn take_over(&mut self, earlier: Self) {
        (self.told, self.doubted) = (earlier.told, earlier.doubted);
    }

    fn tell(&mut self, mut event: Option<ComponentValue>, news: News) {
        if let Some((reader, queue)) = self.reader.zip(self.spare.as_mut()) {
            (reader.tell)(queue, event.as_mut(), news);
        }
    }

    fn sent(&self, world: &mut World) -> u64 {
        let queue = world.resources.slot(self.ty).as_mut().zip(self.ty.event_ops());
        queue.map_or(0, |(queue, ops)| (ops.held)(queue.as_any_mut()).end)
    }

    pub(super) fn begin_tick(&mut self, world: &mut World) {
        self.first = self.sent(world);
    }

    /// Tells presentation what `tick` has sent.
    pub(super) fn end_tick(&mut self, world: &mut World, tick: Tick) {
        let Some(reader) = self.reader.filter(|_| self.sent(world) > self.first) else { return };
        let Some(queue) = world.resources.slot(self.ty) else { return };
        let events = match queue.as_ref().to_value() {
            Ok(mut copy) => (reader.split)(&mut copy, self.first),
            // No tick reads such events, so they can be moved.
            Err(_) => (reader.split)(queue, self.first),
        };
        let mut hasher = ChunkHasher::default();
        for event in events {
            let digest = if self.ty.is_opaque() { 0 } else { hasher.hash(event.as_ref().as_slice()) };
            let told = self.doubted.get_mut(&digest).and_then(VecDeque::pop_front);
            let told = told.unwrap_or_else(|| {
                let copy = event.as_ref().to_value().ok();
                self.tell(Some(event), News::Sent);
                Told { tick, digest, event: copy }
            });
            self.told.push_back(Told { tick, ..told });
        }
    }

    /// Notes that the ticks from `first` on are about to be played again.
    pub(super) fn doubt(&mut self, first: Tick) {
        while let Some(told) = self.told.pop_back_if(|told| told.tick >= first) {
            self.doubted.entry(told.digest).or_default().push_front(told);
        }
    }

    /// Gives the verdicts that are due, when the ticks before `played` have been played and those before `confirmed` are
    /// final.
    pub(super) fn judge(&mut self, played: Tick, confirmed: Tick) {
        while let Some(told) = self.told.pop_front_if(|told| told.tick < confirmed) {
            self.tell(told.event, News::Confirmed);
        }
        let mut retracted = Vec::new();
        self.doubted.retain(|_, equals| {
            retracted.extend(std::iter::from_fn(|| equals.pop_front_if(|told| told.tick < played)));
            !equals.is_empty()
        });
        retracted.sort_by_key(|told| (told.tick, told.digest));
        retracted.into_iter().for_each(|told| self.tell(told.event, News::Retracted));
    }

    /// Swaps the queue that the world has for the other.
    pub(super) fn swap(&mut self, world: &mut World) {
        std::mem::swap(world.resources.slot(self.ty), &mut self.spare);
    }
}
