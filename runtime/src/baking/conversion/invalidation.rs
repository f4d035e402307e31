//! From what changed in the scene to the runs that have to be repeated.
//!
//! Each edit is announced to the objects whose answers it could change: the object itself, its ancestors for what
//! they see below them, and its descendants for what they see above. Runs that read something there become
//! *suspects*. A suspect is stale only if one of its answers now differs.

use std::mem::discriminant;

use foldhash::HashSet;
use kiln_ecs_scene::{Changed, Changes, Object, Objects};

use super::readers::RunId;
use super::runs::{AppliedRun, Runs};
use crate::baking::reads::{Answers, Dependency, Topic};
use crate::baking::registry::Bakers;

/// The runs whose own component, file or answer has changed, with repeats.
pub(super) fn stale_runs(
    objects: &Objects,
    changes: &Changes,
    bakers: &Bakers,
    runs: &Runs,
    answers: &Answers<'_>,
) -> Vec<RunId> {
    let mut suspects = SuspectRuns { runs, objects, announced: HashSet::default(), found: Vec::new() };
    suspects.announce_all(changes);
    let mut stale = suspects.found;
    stale.sort_unstable();
    stale.dedup();
    let has_new_answer =
        |run: &AppliedRun| run.extras.reads.iter().any(|&(read, answer)| answers.to(read) != answer);
    stale.retain(|&id| runs.get(id).is_some_and(has_new_answer));

    for file in changes.files.iter().copied().map(Dependency::File) {
        stale.extend(runs.readers().of(file, |dependency| dependency == file));
    }
    for &(object, of_type) in &changes.components {
        stale.extend(bakers.of_type(of_type).map(|baker| (object, baker)));
    }
    stale
}

/// The topics that an edit touches at one object.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Topics {
    Only(Topic),
    /// Every topic in the same direction, whatever the type. It is given the first of them, which has no type.
    AnyType(Topic),
}

struct SuspectRuns<'p> {
    runs: &'p Runs,
    objects: &'p Objects,
    /// Spares a walk that an earlier edit in the same pass has made.
    announced: HashSet<(Object, Topics)>,
    found: Vec<RunId>,
}

impl SuspectRuns<'_> {
    fn announce_all(&mut self, changes: &Changes) {
        for &(object, changed) in &changes.objects {
            if !self.objects.is_alive(object) || changed.contains(Changed::NEW) {
                continue;
            }
            self.announce(object, Topics::Only(Topic::Itself(None)));
            if changed.contains(Changed::CHILDREN) {
                self.announce_upward(object, Topics::AnyType(Topic::Below(None)));
            }
            if changed.contains(Changed::PARENT) {
                self.announce_downward(object, Topics::AnyType(Topic::Above(None)));
            } else if changed.contains(Changed::PLACEMENT) {
                self.announce_downward(object, Topics::Only(Topic::Above(None)));
            }
        }
        for &(object, of_type) in &changes.components {
            if !self.objects.is_alive(object) {
                continue;
            }
            self.announce(object, Topics::Only(Topic::Itself(Some(of_type))));
            self.announce_upward(object, Topics::Only(Topic::Below(Some(of_type))));
            if self.runs.readers().any_looks_up(of_type) {
                self.announce_downward(object, Topics::Only(Topic::Above(Some(of_type))));
            }
        }
    }

    /// Says whether this was the first time.
    fn announce(&mut self, object: Object, topics: Topics) -> bool {
        if !self.announced.insert((object, topics)) {
            return false;
        }
        let (Topics::Only(first) | Topics::AnyType(first)) = topics;
        let is_touched = |dependency| match (dependency, topics) {
            (Dependency::Object(about, topic), Topics::Only(_)) => about == object && topic == first,
            (Dependency::Object(about, topic), Topics::AnyType(_)) => {
                about == object && discriminant(&topic) == discriminant(&first)
            }
            (Dependency::File(_), _) => false,
        };
        self.found.extend(self.runs.readers().of(Dependency::Object(object, first), is_touched));
        // The readers do not list what a run reads of its own object.
        for run in self.runs.of(object) {
            if run.extras.reads.iter().any(|(read, _)| is_touched(read.dependency())) {
                self.found.push((object, run.baker));
            }
        }
        true
    }

    fn announce_upward(&mut self, object: Object, topics: Topics) {
        for object in self.objects.lineage(object) {
            if !self.announce(object, topics) {
                break;
            }
        }
    }

    fn announce_downward(&mut self, object: Object, topics: Topics) {
        if self.announce(object, topics) {
            for child in self.objects.all_children(object) {
                self.announce_downward(child, topics);
            }
        }
    }
}
