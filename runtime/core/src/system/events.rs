//! Messages between systems.

use std::any::Any;
use std::fmt;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use kiln_ecs_macros::Data;

use crate::component::{Description, EventOps, Resource, ResourceCache, TypeKey};
use crate::query::ParallelOutput;
use crate::storage::ComponentValue;
use crate::world::World;

/// A message that systems send and read. Derive it; it cannot be implemented by hand.
///
/// Every running system reads each event once, whatever the order of systems. An event lasts through the frame after the
/// one that sent it, and longer for a reader that is waiting for a tick or for its `every` interval. A system does not
/// get the events that it missed while it was idle.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// # let mut world = World::new();
/// #[derive(Event, Clone)]
/// struct Hit(u32);
///
/// world.send(Hit(3));
/// assert_eq!(world.events::<Hit>().len(), 1);
/// ```
///
/// | A reader that | Gets |
/// |---|---|
/// | runs in every frame, in `FixedStepGroup`, or with `every` | Every event |
/// | is idle because of a condition, a requirement or its group | None of the events that were waiting in a frame when it was idle |
/// | is outside its `in_state`, or switched off, as a frame ends | None of the events of that frame |
///
/// So the key that pauses a game is not read again by the system that unpauses it, but an event from an `on_enter`
/// system does reach the new state's systems.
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
    /// Present in the queue that presentation has in a match.
    #[data(skip)]
    verdicts: Option<Box<Verdicts<E>>>,
}

/// What has become of the events that a match's ticks sent.
#[derive(Clone)]
struct Verdicts<E> {
    /// Tells them from those of an earlier match, whose events had the same numbers.
    id: u64,
    confirmed: EventQueue<E>,
    retracted: EventQueue<E>,
}

/// How far a reader has come in the [`Verdicts`] with this id. It is no part of the state.
#[derive(Default)]
pub struct VerdictCursors {
    id: u64,
    confirmed: u64,
    retracted: u64,
}

/// What presentation is told of an event.
#[derive(Clone, Copy)]
pub(super) enum News {
    Sent,
    Confirmed,
    Retracted,
}

impl<E> Default for EventQueue<E> {
    fn default() -> Self {
        Self { events: Vec::new(), expired: 0, old: 0, verdicts: None }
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
        // While a reader is waiting for its turn, it may be waiting for these too.
        if let Some(verdicts) = self.verdicts.as_mut().filter(|_| kept_from == u64::MAX) {
            verdicts.confirmed.end_frame(kept_from);
            verdicts.retracted.end_frame(kept_from);
        }
    }

    fn place_of(&self, number: u64) -> usize {
        number.saturating_sub(self.expired).min(self.events.len() as u64) as usize
    }

    fn read_from(&self, cursor: &mut u64) -> &[E] {
        &self.events[self.place_of(std::mem::replace(cursor, self.sent()))..]
    }
}

const OWN_TYPE: &str = "the operations are for this type";

/// Takes the events from number `first` on out of a queue, each in a queue of its own.
pub(super) fn split<E: Event>(queue: &mut ComponentValue, first: u64) -> Vec<ComponentValue> {
    let queue: &mut EventQueue<E> = queue.as_any_mut().downcast_mut().expect(OWN_TYPE);
    let mut singles = Vec::new();
    for event in queue.events.split_off(queue.place_of(first)) {
        singles.push(ComponentValue::resource(EventQueue { events: vec![event], ..EventQueue::default() }));
    }
    singles
}

/// Moves the events of `single` to the queue that presentation has in a match.
pub(super) fn tell<E: Event>(queue: &mut ComponentValue, single: Option<&mut ComponentValue>, news: News) {
    let [queue, single] =
        [Some(queue), single].map(|queue| queue?.as_any_mut().downcast_mut::<EventQueue<E>>());
    let EventQueue { events, verdicts, .. } = queue.expect(OWN_TYPE);
    let verdicts = verdicts.get_or_insert_with(|| {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        Box::new(Verdicts {
            id: COUNT.fetch_add(1, Relaxed),
            confirmed: EventQueue::default(),
            retracted: EventQueue::default(),
        })
    });
    let events = match news {
        News::Sent => events,
        News::Confirmed => &mut verdicts.confirmed.events,
        News::Retracted => &mut verdicts.retracted.events,
    };
    if let Some(single) = single {
        events.append(&mut single.events);
    }
}

impl<E: Event> Resource for EventQueue<E> {
    const KEY: TypeKey = E::KEY;

    fn description() -> Description<Self> {
        fn queue<E: Event>(value: &mut dyn Any) -> &mut EventQueue<E> {
            value.downcast_mut().expect(OWN_TYPE)
        }
        E::description().defaulted().event_queue(EventOps {
            end_frame: |value, kept_from| queue::<E>(value).end_frame(kept_from),
            forget_before: |value, first| {
                let queue = queue::<E>(value);
                queue.events.drain(..queue.place_of(first));
                (queue.expired, queue.old) = (first, 0);
            },
            held: |value| {
                let queue: &Self = value.downcast_ref().expect(OWN_TYPE);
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
    queue: &'r EventQueue<E>,
    /// The system's cursor. Where every event is final at once, `read` and `confirmed` both go on from it, and move it.
    cursor: &'r mut u64,
    /// The number of the next event for `read`.
    unread: u64,
    verdicts_read: &'r mut VerdictCursors,
}

impl<'r, E> EventReader<'r, E> {
    #[inline]
    pub(super) fn new(
        queue: &'r EventQueue<E>,
        cursor: &'r mut u64,
        verdicts_read: &'r mut VerdictCursors,
    ) -> Self {
        match &queue.verdicts {
            Some(verdicts) if verdicts.id == verdicts_read.id => {}
            Some(verdicts) => *verdicts_read = VerdictCursors { id: verdicts.id, confirmed: 0, retracted: 0 },
            None => *verdicts_read = VerdictCursors { id: u64::MAX, confirmed: *cursor, retracted: 0 },
        }
        Self { queue, unread: *cursor, cursor, verdicts_read }
    }

    /// The unread events, oldest first, without marking them as read.
    pub fn peek(&self) -> &'r [E] {
        let seen = usize::try_from(self.unread.saturating_sub(self.queue.expired)).unwrap_or(usize::MAX);
        self.queue.events.get(seen..).unwrap_or_default()
    }

    /// The unread events, oldest first. They now count as read.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Event, Clone)] struct Hit(u32);
    /// #[system]
    /// fn total_damage(mut hits: EventReader<Hit>) {
    ///     println!("{}", hits.read().iter().map(|hit| hit.0).sum::<u32>());
    /// }
    /// ```
    pub fn read(&mut self) -> &'r [E] {
        let unread = self.peek();
        self.unread = self.queue.sent();
        *self.cursor = self.unread;
        unread
    }

    /// The events whose ticks have become final since the last call. Presentation uses this in place of `read` for what
    /// cannot be taken back, such as a victory screen. Outside a networked match, every event is final at once.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// #[derive(Event, Clone)]
    /// struct Won(Player);
    ///
    /// #[system(update_in_group = PresentationGroup)]
    /// fn show_victory(mut wins: EventReader<Won>) {
    ///     wins.confirmed().iter().for_each(|won| println!("{:?} wins", won.0));
    /// }
    /// ```
    pub fn confirmed(&mut self) -> &'r [E] {
        let Some(verdicts) = &self.queue.verdicts else {
            *self.cursor = self.queue.sent();
            return self.queue.read_from(&mut self.verdicts_read.confirmed);
        };
        verdicts.confirmed.read_from(&mut self.verdicts_read.confirmed)
    }

    /// The events that `read` gave presentation for a predicted tick, and that a rollback has taken back since the last
    /// call. Outside a networked match there are none.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Event, Clone)] struct Hit(u32);
    /// #[system(update_in_group = PresentationGroup)]
    /// fn play_sounds(mut hits: EventReader<Hit>) {
    ///     hits.read().iter().for_each(|hit| println!("start the sound of {} damage", hit.0));
    ///     hits.retracted().iter().for_each(|hit| println!("stop the sound of {} damage", hit.0));
    /// }
    /// ```
    ///
    /// If a rollback only moves an event to another tick, it counts as the same event.
    pub fn retracted(&mut self) -> &'r [E] {
        self.queue
            .verdicts
            .as_ref()
            .map_or(&[], |verdicts| verdicts.retracted.read_from(&mut self.verdicts_read.retracted))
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
///
/// ```
/// # use kiln_ecs::prelude::*;
/// # #[derive(Event, Clone)] struct Hit(u32);
/// #[system]
/// fn attack(mut hits: EventWriter<Hit>) {
///     hits.send(Hit(3));
/// }
/// ```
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
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Event, Clone)] struct Hit(u32);
    /// # let mut world = World::new();
    /// world.send(Hit(3)); // from outside a system, such as the window's loop
    /// assert_eq!(world.events::<Hit>()[0].0, 3);
    /// ```
    pub fn send<E: Event>(&mut self, event: E) {
        self.resource_or_default::<EventQueue<E>>().events.push(event);
    }

    /// The events that have not expired, oldest first.
    pub fn events<E: Event>(&self) -> &[E] {
        self.resource::<EventQueue<E>>().map_or(&[], |queue| &queue.events)
    }
}
