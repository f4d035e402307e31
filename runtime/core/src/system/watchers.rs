//! The watchers of a system, its hooks and its conditions: what remembers the world for exact change detection.
#![allow(unsafe_code)]

use std::ops::Range;

use kiln_ecs_base::diagnostic::Result;

use crate::query::{Access, CheckedUses, Identities, Subject, Term, Watcher};
use crate::storage::{ComponentValue, Strangers, Version};
use crate::world::SharedWorld;

/// Whether the system can write what a watcher reads, and what the watcher does about that.
#[derive(Clone, Copy, PartialEq, Eq)]
enum OwnWrites {
    None,
    /// The system's queries or resources can. The watcher takes such writes in after the run, without reporting them.
    Absorbed,
    /// The system takes `&mut World`, and its writes are reported like any others.
    Reported,
}

#[derive(Default)]
pub(super) struct Watchers {
    watchers: Vec<Watcher>,
    own_writes: Vec<OwnWrites>,
    /// The indexes of the watchers of `Single` parameters, which decide whether the system runs at all. They catch up
    /// first, so that a skipped run does not use up the other watchers' changes.
    deciding: Vec<usize>,
    /// Whether the deciding watchers have caught up in this run.
    pub(super) have_decided: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Deciding,
    Other,
}

impl Watchers {
    pub(super) fn len(&self) -> usize {
        self.watchers.len()
    }

    /// Adds the watchers that `term` names, and returns their indexes.
    pub(super) fn add(&mut self, term: &Term) -> Range<usize> {
        let first = self.len();
        self.watchers.extend(term.watchers());
        first..self.len()
    }

    pub(super) fn note_deciding(&mut self, indexes: Range<usize>) {
        self.deciding.extend(indexes);
    }

    pub(super) fn has_deciding(&self) -> bool {
        !self.deciding.is_empty()
    }

    #[inline(always)]
    pub(super) fn get(&self, indexes: Range<usize>) -> &[Watcher] {
        &self.watchers[indexes]
    }

    pub(super) fn get_mut(&mut self, indexes: Range<usize>) -> &mut [Watcher] {
        &mut self.watchers[indexes]
    }

    /// Returns the watchers' accesses, and notes which of them the system's `functions` can write.
    pub(super) fn check(
        &mut self,
        functions: &[CheckedUses],
        identities: &mut Identities,
    ) -> Result<Vec<CheckedUses>> {
        let mut uses = functions.iter().flat_map(CheckedUses::iter);
        let takes_world =
            uses.any(|used| matches!((used.subject, used.access), (Subject::World, Access::Write)));
        let read = self.watchers.iter().map(|watcher| identities.check(&watcher.watching.term()));
        let read = read.collect::<Result<Vec<_>>>()?;
        let own_writes = |read: &CheckedUses| {
            if takes_world {
                OwnWrites::Reported
            } else if functions.iter().any(|own| own.conflicts_with(read).next().is_some()) {
                OwnWrites::Absorbed
            } else {
                OwnWrites::None
            }
        };
        self.own_writes = read.iter().map(own_writes).collect();
        Ok(read)
    }

    /// # Safety
    /// Nothing writes what the watchers read meanwhile.
    pub(super) unsafe fn catch_up(
        &mut self,
        indexes: Range<usize>,
        role: Role,
        world: SharedWorld<'_>,
        now: Version,
    ) {
        for at in indexes.filter(|at| self.deciding.contains(at) == (role == Role::Deciding)) {
            // The system's own writes are stamped `now`, so then those chunks need another look.
            let seen = if self.own_writes[at] == OwnWrites::None { now } else { now.previous() };
            // SAFETY: the caller's promise is passed on.
            unsafe { self.watchers[at].catch_up(world, seen) };
        }
    }

    /// # Safety
    /// As for [`Watchers::catch_up`].
    pub(super) unsafe fn absorb(&mut self, indexes: Range<usize>, world: SharedWorld<'_>) {
        for at in indexes.filter(|&at| self.own_writes[at] == OwnWrites::Absorbed) {
            // SAFETY: the caller's promise is passed on.
            unsafe { self.watchers[at].watching.absorb(world) };
        }
    }

    pub(super) fn estrange(&mut self, strangers: &Strangers) {
        if !strangers.is_empty() {
            self.watchers.iter_mut().for_each(|watcher| watcher.watching.estrange(strangers));
        }
    }

    pub(super) fn skip_returns(&mut self) {
        self.watchers.iter_mut().for_each(|watcher| watcher.watching.skip_returns());
    }

    pub(super) fn memories(&self) -> impl Iterator<Item = ComponentValue> {
        self.watchers.iter().filter_map(|watcher| watcher.watching.memory())
    }

    /// Gives each watcher the first unused memory of its type. A filter that finds none counts changes from `last_run`.
    pub(super) fn recall(&mut self, memories: &[ComponentValue], last_run: Version) {
        let mut unused: Vec<_> = memories.iter().collect();
        for watcher in &mut self.watchers {
            watcher.watching.set_last_run(last_run);
            if let Some(at) = unused.iter().position(|memory| watcher.watching.recall(memory.as_ref())) {
                unused.remove(at);
            } else {
                watcher.watching.assume_seen(last_run);
            }
        }
    }
}
