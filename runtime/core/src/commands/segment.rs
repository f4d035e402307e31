//! Consecutive commands that one thread recorded.

use std::any::{Any, TypeId};
use std::collections::VecDeque;

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;

use super::handles::Placeholders;
use crate::world::World;

pub(super) struct Player<'a> {
    pub(super) world: &'a mut World,
    pub(super) placeholders: &'a mut Placeholders,
    pub(super) outcome: &'a mut Result<()>,
}

pub(super) trait Command: Send + Sync + Sized + 'static {
    fn play(self, world: &mut World, placeholders: &mut Placeholders) -> Result<()>;

    fn try_clone(&self) -> Result<Self>;

    /// The handles of the entities that it spawns.
    fn handles(&self) -> &[Entity] {
        &[]
    }

    /// Plays as many of the first `most` commands as can go in one batch. Removes them from the queue, and returns
    /// their number, which may be zero.
    #[inline(always)]
    fn play_batch(_queue: &mut VecDeque<Self>, _most: usize, _player: &mut Player<'_>) -> usize {
        0
    }
}

/// Fewer commands than this are quicker one by one.
const SHORTEST_BATCH: usize = 8;

/// The commands of one type, stored unboxed.
trait Queue: Any + Send + Sync {
    fn play(&mut self, count: usize, player: &mut Player<'_>);
    fn try_clone(&self) -> Result<Box<dyn Queue>>;
    /// Drops at most `count` commands from the end, and adds their handles to `abandoned`.
    fn drop_last(&mut self, count: usize, abandoned: &mut Vec<Entity>);
}

impl<C: Command> Queue for VecDeque<C> {
    fn play(&mut self, mut count: usize, player: &mut Player<'_>) {
        while count > 0 {
            let batched = if count >= SHORTEST_BATCH { C::play_batch(self, count, player) } else { 0 };
            count -= batched;
            if batched >= SHORTEST_BATCH {
                continue;
            }
            // A command that could not be batched is seldom alone, so a few more are played singly before the next try.
            for _ in 0..count.min(4 * SHORTEST_BATCH) {
                let command = self.pop_front().expect("a streak counts commands that are there");
                count -= 1;
                if let Err(error) = command.play(player.world, player.placeholders) {
                    error.add_to(player.outcome);
                }
            }
        }
    }

    fn try_clone(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(self.iter().map(C::try_clone).collect::<Result<Self>>()?))
    }

    fn drop_last(&mut self, count: usize, abandoned: &mut Vec<Entity>) {
        let kept = self.len().saturating_sub(count);
        abandoned.extend(self.range(kept..).flat_map(C::handles));
        self.truncate(kept);
    }
}

/// A run of consecutive commands from one queue.
#[derive(Clone, Copy)]
struct Streak {
    queue: usize,
    count: usize,
}

/// A position in a segment: a number of streaks, and the number of commands in the last.
#[derive(Clone, Copy, Default)]
pub(super) struct Length {
    streaks: usize,
    last_count: usize,
}

#[derive(Default)]
pub(super) struct Segment {
    streaks: Vec<Streak>,
    /// How many streaks [`Segment::play_first`] has finished.
    finished: usize,
    /// Each with the type of its commands.
    queues: Vec<(TypeId, Box<dyn Queue>)>,
    /// The most commands that it has ever held, which is its capacity.
    room: usize,
    /// The most commands that it has held since it was last trimmed.
    recent_peak: usize,
}

impl Segment {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.streaks.is_empty()
    }

    #[inline]
    pub(super) fn push<C: Command>(&mut self, command: C) {
        let queue = match self.streaks.last_mut() {
            Some(streak) if self.queues[streak.queue].0 == TypeId::of::<C>() => {
                streak.count += 1;
                streak.queue
            }
            _ => self.start_streak::<C>(),
        };
        let commands = (&mut *self.queues[queue].1 as &mut dyn Any).downcast_mut::<VecDeque<C>>();
        commands.expect("the queue was found by its type").push_back(command);
    }

    #[inline]
    pub(super) fn length(&self) -> Length {
        Length {
            streaks: self.streaks.len(),
            last_count: self.streaks.last().map_or(0, |streak| streak.count),
        }
    }

    /// Drops the commands that were recorded after it had `length`, and adds their handles to `abandoned`.
    pub(super) fn truncate(&mut self, length: Length, abandoned: &mut Vec<Entity>) {
        for streak in self.streaks.drain(length.streaks.min(self.streaks.len())..) {
            self.queues[streak.queue].1.drop_last(streak.count, abandoned);
        }
        if let Some(streak) = self.streaks.last_mut().filter(|streak| streak.count > length.last_count) {
            self.queues[streak.queue].1.drop_last(streak.count - length.last_count, abandoned);
            streak.count = length.last_count;
        }
    }

    /// Drops the commands that have not been played, and adds their handles to `abandoned`.
    pub(super) fn abandon(mut self, abandoned: &mut Vec<Entity>) {
        self.queues.iter_mut().for_each(|(_, queue)| queue.drop_last(usize::MAX, abandoned));
    }

    /// Starts a streak, and returns its queue.
    fn start_streak<C: Command>(&mut self) -> usize {
        let found = self.queues.iter().position(|(ty, _)| *ty == TypeId::of::<C>());
        let queue = found.unwrap_or_else(|| {
            self.queues.push((TypeId::of::<C>(), Box::new(VecDeque::<C>::new())));
            self.queues.len() - 1
        });
        self.streaks.push(Streak { queue, count: 1 });
        queue
    }

    /// Leaves the segment empty, with its memory. After a panic it must be [abandoned](Self::abandon).
    pub(super) fn play(&mut self, player: &mut Player<'_>) {
        let mut count = 0;
        for streak in self.streaks.drain(..) {
            count += streak.count;
            self.queues[streak.queue].1.play(streak.count, player);
        }
        self.recent_peak = self.recent_peak.max(count);
        self.room = self.room.max(count);
    }

    /// Plays the next command of a segment that is not empty. A panic is held until the world's batch ends.
    pub(super) fn play_first(&mut self, Player { world, placeholders, outcome }: &mut Player<'_>) {
        /// Nothing trims the lists of observers, so one that has played more than this gives its memory back.
        const MOST_KEPT: usize = 4096;

        let streak = &mut self.streaks[self.finished];
        streak.count -= 1;
        self.finished += usize::from(streak.count == 0);
        let queue = &mut self.queues[streak.queue].1;
        world.holding_panic(|world| queue.play(1, &mut Player { world, placeholders, outcome }));
        self.recent_peak += 1;
        if self.finished == self.streaks.len() {
            self.streaks.clear();
            self.finished = 0;
            if std::mem::take(&mut self.recent_peak) > MOST_KEPT {
                *self = Self::default();
            }
        }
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
        let queues =
            self.queues.iter().map(|(ty, queue)| Ok((*ty, queue.try_clone()?))).collect::<Result<_>>()?;
        Ok(Self { streaks: self.streaks.clone(), queues, ..Self::default() })
    }
}
