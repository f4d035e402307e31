//! Which runs have read what.

use std::collections::{BTreeMap, BTreeSet};

use super::RunId;
use crate::authoring::{Object, TypeIndex};
use crate::baking::reads::{Answer, Read, Subject, Topic};
use crate::baking::registry::BakerIndex;

/// Reads of a run's own object are the common case and are not listed: its runs are at hand.
#[derive(Default)]
pub(super) struct Watchers {
    listed: BTreeSet<(Subject, RunId)>,
    /// How many reads look up each type in ancestors. While none does, an edit need not visit its descendants.
    upward: BTreeMap<TypeIndex, usize>,
}

impl Watchers {
    pub(super) fn add(&mut self, run: RunId, reads: &[(Read, Answer)]) {
        for subject in reads.iter().map(|(read, _)| read.subject()) {
            if let Subject::Object(_, Topic::Above(Some(of_type))) = subject {
                *self.upward.entry(of_type).or_default() += 1;
            }
            if !matches!(subject, Subject::Object(object, _) if object == run.0) {
                self.listed.insert((subject, run));
            }
        }
    }

    pub(super) fn remove(&mut self, run: RunId, reads: &[(Read, Answer)]) {
        for subject in reads.iter().map(|(read, _)| read.subject()) {
            if let Subject::Object(_, Topic::Above(Some(of_type))) = subject {
                self.upward.entry(of_type).and_modify(|count| *count -= 1);
            }
            self.listed.remove(&(subject, run));
        }
    }

    pub(super) fn any_looks_up(&self, of_type: TypeIndex) -> bool {
        self.upward.get(&of_type).is_some_and(|&count| count > 0)
    }

    /// The listed runs whose subjects are `first` and those after it that `is_wanted` takes.
    pub(super) fn of(
        &self,
        first: Subject,
        is_wanted: impl Fn(Subject) -> bool,
    ) -> impl Iterator<Item = RunId> {
        let from = self.listed.range((first, (Object::TOP, BakerIndex::FIRST))..);
        from.take_while(move |(subject, _)| is_wanted(*subject)).map(|&(_, run)| run)
    }
}
