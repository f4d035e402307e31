//! Consecutive commands that one thread recorded.

use std::any::Any;
use std::collections::VecDeque;
use std::collections::vec_deque::Drain;

use super::placeholders::{Issuer, Placeholders};
use crate::diagnostic::Result;
use crate::world::World;

pub(super) struct Player<'a> {
    pub(super) world: &'a mut World,
    pub(super) placeholders: &'a mut Placeholders,
    pub(super) outcome: &'a mut Result<()>,
}

pub(super) trait Command: Send + Sync + Sized + 'static {
    fn play(self, world: &mut World, placeholders: &mut Placeholders) -> Result<()>;

    fn try_clone(&self) -> Result<Self>;

    /// Plays commands of this type that were recorded one after another.
    fn play_streak(streak: Drain<'_, Self>, player: &mut Player<'_>) {
        play_each(streak, player);
    }
}

pub(super) fn play_each(streak: impl Iterator<Item: Command>, player: &mut Player<'_>) {
    for command in streak {
        if let Err(error) = command.play(player.world, player.placeholders) {
            error.add_to(player.outcome);
        }
    }
}

/// The commands of one type, which need no box each.
trait Queue: Any + Send + Sync {
    fn play(&mut self, count: usize, player: &mut Player<'_>);
    fn try_clone(&self) -> Result<Box<dyn Queue>>;
}

impl<C: Command> Queue for VecDeque<C> {
    fn play(&mut self, count: usize, player: &mut Player<'_>) {
        C::play_streak(self.drain(..count), player);
    }

    fn try_clone(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(self.iter().map(C::try_clone).collect::<Result<Self>>()?))
    }
}

/// So many commands in a row from one queue.
#[derive(Clone, Copy)]
struct Streak {
    queue: usize,
    count: usize,
}

#[derive(Default)]
pub(super) struct Segment {
    streaks: Vec<Streak>,
    queues: Vec<Box<dyn Queue>>,
    pub(super) issuer: Issuer,
    /// The most commands that it has held, which it still has room for.
    room: usize,
    /// The most since it was last trimmed.
    recent_peak: usize,
}

impl Segment {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.streaks.is_empty()
    }

    #[inline]
    pub(super) fn push<C: Command>(&mut self, command: C) {
        if let Some(streak) = self.streaks.last_mut()
            && let Some(queue) =
                (&mut *self.queues[streak.queue] as &mut dyn Any).downcast_mut::<VecDeque<C>>()
        {
            queue.push_back(command);
            streak.count += 1;
        } else {
            self.start_streak(command);
        }
    }

    fn start_streak<C: Command>(&mut self, command: C) {
        let found = self.queues.iter().position(|queue| (&**queue as &dyn Any).is::<VecDeque<C>>());
        let queue = found.unwrap_or_else(|| {
            self.queues.push(Box::new(VecDeque::<C>::new()));
            self.queues.len() - 1
        });
        let commands = (&mut *self.queues[queue] as &mut dyn Any).downcast_mut::<VecDeque<C>>();
        commands.expect("the queue was found by its type").push_back(command);
        self.streaks.push(Streak { queue, count: 1 });
    }

    /// Leaves the segment empty, with its memory. After a panic it must be dropped.
    pub(super) fn play(&mut self, player: &mut Player<'_>) {
        player.placeholders.begin_segment(std::mem::take(&mut self.issuer));
        let mut count = 0;
        for streak in self.streaks.drain(..) {
            count += streak.count;
            self.queues[streak.queue].play(streak.count, player);
        }
        self.recent_peak = self.recent_peak.max(count);
        self.room = self.room.max(count);
    }

    /// Gives its memory back if little of it has been used since the last call.
    pub(super) fn trim(&mut self) {
        const ALWAYS_KEPT: usize = 64;
        if self.is_empty() && self.recent_peak.max(ALWAYS_KEPT) < self.room / 4 {
            *self = Self::default();
        }
        self.recent_peak = 0;
    }

    pub(super) fn try_clone(&self) -> Result<Self> {
        let queues = self.queues.iter().map(|queue| queue.try_clone()).collect::<Result<_>>()?;
        Ok(Self { streaks: self.streaks.clone(), queues, issuer: self.issuer, ..Self::default() })
    }
}
