//! Messages between systems.

use std::any::Any;
use std::fmt;

use kiln_ecs_macros::Data;

use crate::component::{Description, EventOps, Resource, ResourceCache, TypeKey};
use crate::query::ParallelOutput;
use crate::world::World;

/// A message that systems send and read. Derive it; it cannot be implemented by hand.
///
/// Every running system reads each event once, whatever the order of systems. An event lasts through the frame after the
/// one that sent it, and longer for a reader that is waiting for a tick or for its `every` interval. A system does not
/// get the events that it missed while it was idle.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an event",
    label = "not an event",
    note = "add `#[derive(Event, Clone)]`"
)]
pub trait Event: Sized + Send + Sync + 'static {
    #[doc(hidden)]
    const KEY: TypeKey;

    #[doc(hidden)]
    fn description() -> Description<EventQueue<Self>>;

    #[doc(hidden)]
    fn cache() -> Option<&'static ResourceCache<EventQueue<Self>>>;
}

/// The resource that holds the events of one type.
#[derive(Data, Clone)]
pub struct EventQueue<E> {
    pub(super) events: Vec<E>,
    /// How many events have expired, which is also the number of the first of `events`.
    expired: u64,
    /// How many of `events` were sent before this frame.
    old: u64,
}

impl<E> Default for EventQueue<E> {
    fn default() -> Self {
        Self { events: Vec::new(), expired: 0, old: 0 }
    }
}

impl<E> EventQueue<E> {
    /// The queue never shrinks below this capacity.
    const MIN_CAPACITY: usize = 1024;

    pub(super) fn sent(&self) -> u64 {
        self.expired.saturating_add(self.events.len() as u64)
    }

    /// Drops the events of earlier frames, except those numbered `kept_from` or higher.
    fn end_frame(&mut self, kept_from: u64) {
        if self.events.len().max(Self::MIN_CAPACITY) < self.events.capacity() / 4 {
            self.events.shrink_to(self.events.capacity() / 2);
        }
        let old = self.events.len().min(self.old.min(kept_from.saturating_sub(self.expired)) as usize);
        self.expired = self.expired.saturating_add(old as u64);
        self.old = (self.events.len() - old) as u64;
        self.events.drain(..old);
    }
}

impl<E: Event> Resource for EventQueue<E> {
    const KEY: TypeKey = E::KEY;

    fn description() -> Description<Self> {
        fn queue<E: Event>(value: &mut dyn Any) -> &mut EventQueue<E> {
            value.downcast_mut().expect("the operations are for this type")
        }
        E::description().defaulted().event_queue(EventOps {
            end_frame: |value, kept_from| queue::<E>(value).end_frame(kept_from),
            held: |value| {
                let queue: &Self = value.downcast_ref().expect("the operations are for this type");
                queue.expired..queue.sent()
            },
        })
    }

    #[inline(always)]
    fn cache() -> Option<&'static ResourceCache<Self>> {
        E::cache()
    }
}

/// A system parameter that gives each event of type `E` once.
///
/// ```
/// use kiln_ecs::prelude::*;
///
/// #[derive(Event, Clone)]
/// struct Scored(u32);
///
/// fn shoot(mut goals: EventWriter<Scored>) {
///     goals.send(Scored(2));
/// }
///
/// let mut world = World::new();
/// world.run_system(shoot)?;
/// world.run_system(|mut goals: EventReader<Scored>| assert_eq!(goals.read()[0].0, 2))?;
/// # Ok::<(), kiln_ecs::Error>(())
/// ```
pub struct EventReader<'r, E> {
    pub(super) queue: &'r EventQueue<E>,
    pub(super) read: &'r mut u64,
}

impl<'r, E> EventReader<'r, E> {
    /// The unread events, oldest first, without marking them as read.
    pub fn peek(&self) -> &'r [E] {
        let seen = usize::try_from(self.read.saturating_sub(self.queue.expired)).unwrap_or(usize::MAX);
        self.queue.events.get(seen..).unwrap_or_default()
    }

    /// The unread events, oldest first. They now count as read.
    pub fn read(&mut self) -> &'r [E] {
        let unread = self.peek();
        *self.read = self.queue.sent();
        unread
    }
}

impl<E> fmt::Debug for EventReader<'_, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EventReader").field("unread", &self.peek().len()).finish()
    }
}

/// A system parameter that sends events of type `E`. In a parallel loop, each part pushes to a `Vec`.
///
/// The same system can also have a reader of `E`, which gets these events on the system's next run.
pub struct EventWriter<'r, E>(pub(super) &'r mut Vec<E>);

impl<E> EventWriter<'_, E> {
    /// Sends an event.
    #[inline]
    pub fn send(&mut self, event: E) {
        self.0.push(event);
    }
}

impl<E> Extend<E> for EventWriter<'_, E> {
    fn extend<I: IntoIterator<Item = E>>(&mut self, events: I) {
        self.0.extend(events);
    }
}

impl<E: Event> ParallelOutput for &mut EventWriter<'_, E> {
    type Part = Vec<E>;

    fn fork(&mut self) -> Vec<E> {
        Vec::new()
    }

    fn join(&mut self, part: Vec<E>) {
        self.extend(part);
    }
}

impl<E> fmt::Debug for EventWriter<'_, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EventWriter").finish_non_exhaustive()
    }
}

impl World {
    /// Sends an event.
    pub fn send<E: Event>(&mut self, event: E) {
        self.resource_or_default::<EventQueue<E>>().events.push(event);
    }

    /// The events that have not expired, oldest first.
    pub fn events<E: Event>(&self) -> &[E] {
        self.resource::<EventQueue<E>>().map_or(&[], |queue| &queue.events)
    }
}
