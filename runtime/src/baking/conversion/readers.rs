//! Which runs have read what.

use std::collections::{BTreeMap, BTreeSet};

use kiln_ecs_scene::{AuthoringIndex, Object};

use crate::baking::reads::{Answer, Dependency, Read, Topic};
use crate::baking::registry::BakerIndex;

/// One baker on one object.
pub(in crate::baking) type RunId = (Object, BakerIndex);

/// Reads of a run's own object are the common case and are not listed: its runs are at hand.
#[derive(Default)]
pub(super) struct Readers {
    listed: BTreeSet<(Dependency, RunId)>,
    /// How many reads look up each type in ancestors. While none does, an edit need not visit its descendants.
    upward: BTreeMap<AuthoringIndex, usize>,
}

impl Readers {
    pub(super) fn add(&mut self, run: RunId, reads: &[(Read, Answer)]) {
        for dependency in reads.iter().map(|(read, _)| read.dependency()) {
            if let Dependency::Object(_, Topic::Above(Some(of_type))) = dependency {
                *self.upward.entry(of_type).or_default() += 1;
            }
            if !matches!(dependency, Dependency::Object(object, _) if object == run.0) {
                self.listed.insert((dependency, run));
            }
        }
    }

    pub(super) fn remove(&mut self, run: RunId, reads: &[(Read, Answer)]) {
        for dependency in reads.iter().map(|(read, _)| read.dependency()) {
            if let Dependency::Object(_, Topic::Above(Some(of_type))) = dependency {
                self.upward.entry(of_type).and_modify(|count| *count -= 1);
            }
            self.listed.remove(&(dependency, run));
        }
    }

    pub(super) fn any_looks_up(&self, of_type: AuthoringIndex) -> bool {
        self.upward.get(&of_type).is_some_and(|&count| count > 0)
    }

    /// The listed runs whose dependencies are `first` and those after it that `is_wanted` takes.
    pub(super) fn of(
        &self,
        first: Dependency,
        is_wanted: impl Fn(Dependency) -> bool,
    ) -> impl Iterator<Item = RunId> {
        let from = self.listed.range((first, (Object::TOP, BakerIndex::FIRST))..);
        from.take_while(move |(dependency, _)| is_wanted(*dependency)).map(|&(_, run)| run)
    }
}
