//! Telling whether a handle means the same entity before and after a restore.
//!
//! A restore gives handles out again. So a snapshot from a branch of history that has been abandoned can have another
//! entity under a handle that lives now, and that entity must not get the present one's texture.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use foldhash::HashSet;
use kiln_ecs_base::entity::Entity;

use crate::storage::Version;

/// Older branches are merged, which only makes a restore to them keep less.
const MOST_BRANCHES: usize = 64;

/// The stretches of a world's clock that restores have undone, oldest first.
#[derive(Default)]
pub(crate) struct Lineage {
    abandoned: VecDeque<RangeInclusive<Version>>,
    /// The moment that was last restored, which is in the present's past whatever the list says.
    restored: Option<Version>,
}

/// Which attached values stay with the handles that live both before and after a restore.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Survival {
    All,
    /// Those that were attached up to this version, since their entities are older than the fork.
    Until(Version),
    None,
}

impl Survival {
    pub(crate) fn keeps(self, attached: Version) -> bool {
        match self {
            Self::All => true,
            Self::Until(last) => attached <= last,
            Self::None => false,
        }
    }
}

/// The entities that the view has to treat as new after a restore or a resume: those that went or came back.
pub(crate) enum Strangers {
    These(HashSet<Entity>),
    /// Every entity of the state.
    All,
}

impl Strangers {
    pub(crate) fn has(&self, entity: Entity) -> bool {
        match self {
            Self::These(entities) => entities.contains(&entity),
            Self::All => !entity.is_transient(),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        matches!(self, Self::These(entities) if entities.is_empty())
    }
}

impl Lineage {
    /// Notes that the world goes from `now` to its own snapshot of `then`.
    pub(crate) fn go_to(&mut self, then: Version, now: Version) -> Survival {
        let branch = self.abandoned.iter().find(|branch| branch.contains(&then)).cloned();
        let first = branch.as_ref().map_or(then.after(1), |branch| *branch.start());
        while self.abandoned.pop_back_if(|later| *later.start() >= first).is_some() {}
        self.abandoned.push_back(first..=now);
        if self.abandoned.len() > MOST_BRANCHES
            && let Some(oldest) = self.abandoned.pop_front()
        {
            self.abandoned[0] = *oldest.start()..=*self.abandoned[0].end();
        }
        let is_repeated = self.restored.replace(then) == Some(then);
        branch.filter(|_| !is_repeated).map_or(Survival::All, |branch| Survival::Until(*branch.end()))
    }

    /// Notes that the world has taken a state from elsewhere at `now`, so that nothing of its past leads to the present.
    pub(crate) fn cut(&mut self, now: Version) {
        *self = Self { abandoned: [Version::START..=now].into(), restored: None };
    }
}
