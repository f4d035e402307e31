//! A stretch of commands that one thread recorded.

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
    fn play_run(run: Drain<'_, Self>, player: &mut Player<'_>) {
        play_each(run, player);
    }
}

pub(super) fn play_each(run: impl Iterator<Item: Command>, player: &mut Player<'_>) {
    for command in run {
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
        C::play_run(self.drain(..count), player);
    }

    fn try_clone(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(self.iter().map(C::try_clone).collect::<Result<Self>>()?))
    }
}

/// So many commands in a row from one queue.
#[derive(Clone, Copy)]
struct Run {
    queue: usize,
    count: usize,
}

#[derive(Default)]
pub(super) struct Segment {
    runs: Vec<Run>,
    queues: Vec<Box<dyn Queue>>,
    pub(super) issuer: Issuer,
}

impl Segment {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    #[inline]
    pub(super) fn push<C: Command>(&mut self, command: C) {
        if let Some(run) = self.runs.last_mut()
            && let Some(queue) = (&mut *self.queues[run.queue] as &mut dyn Any).downcast_mut::<VecDeque<C>>()
        {
            queue.push_back(command);
            run.count += 1;
        } else {
            self.start_run(command);
        }
    }

    fn start_run<C: Command>(&mut self, command: C) {
        let found = self.queues.iter().position(|queue| (&**queue as &dyn Any).is::<VecDeque<C>>());
        let queue = found.unwrap_or_else(|| {
            self.queues.push(Box::new(VecDeque::<C>::new()));
            self.queues.len() - 1
        });
        let commands = (&mut *self.queues[queue] as &mut dyn Any).downcast_mut::<VecDeque<C>>();
        commands.expect("the queue was found by its type").push_back(command);
        self.runs.push(Run { queue, count: 1 });
    }

    /// Leaves the segment empty, with its memory. After a panic it must be dropped.
    pub(super) fn play(&mut self, player: &mut Player<'_>) {
        player.placeholders.begin_segment(std::mem::take(&mut self.issuer));
        for run in self.runs.drain(..) {
            self.queues[run.queue].play(run.count, player);
        }
    }

    pub(super) fn try_clone(&self) -> Result<Self> {
        let queues = self.queues.iter().map(|queue| queue.try_clone()).collect::<Result<_>>()?;
        Ok(Self { runs: self.runs.clone(), queues, issuer: self.issuer })
    }
}
