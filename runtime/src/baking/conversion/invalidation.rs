//! From what changed in the scene to the runs that have to be repeated.
//!
//! Each edit is propagated to the objects whose look-ups it could affect: the edited object, its ancestors (which can
//! look down) and its descendants (which can look up). The runs that made such a look-up are candidates. A candidate is
//! stale only if one of its answers now differs.

use std::mem::discriminant;

use foldhash::HashSet;
use kiln_ecs_scene::{Changed, Changes, Object, Objects};

use super::runs::{AppliedRun, RunId, Runs};
use crate::baking::reads::{Answers, Dependency, Scope};
use crate::baking::registry::Bakers;

/// The runs whose authoring component, file or answers have changed. The list may hold duplicates.
pub(super) fn stale_runs(
    objects: &Objects,
    changes: &Changes,
    bakers: &Bakers,
    runs: &Runs,
    answers: &Answers<'_>,
) -> Vec<RunId> {
    let mut candidates = Candidates { runs, objects, visited: HashSet::default(), found: Vec::new() };
    candidates.visit_changes(changes);
    let mut stale = candidates.found;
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

/// The scopes that an edit affects at one object.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Scopes {
    Only(Scope),
    /// Every scope in one direction, whatever its type. Holds the scope with no type, which sorts first.
    AnyType(Scope),
}

struct Candidates<'p> {
    runs: &'p Runs,
    objects: &'p Objects,
    /// Avoids repeating a walk that an earlier edit in this pass has made.
    visited: HashSet<(Object, Scopes)>,
    found: Vec<RunId>,
}

impl Candidates<'_> {
    fn visit_changes(&mut self, changes: &Changes) {
        for &(object, changed) in &changes.objects {
            if !self.objects.is_alive(object) || changed.contains(Changed::NEW) {
                continue;
            }
            self.visit(object, Scopes::Only(Scope::Itself(None)));
            if changed.contains(Changed::CHILDREN) {
                self.visit_ancestors(object, Scopes::AnyType(Scope::Below(None)));
            }
            if changed.contains(Changed::PARENT) {
                self.visit_descendants(object, Scopes::AnyType(Scope::Above(None)));
            } else if changed.contains(Changed::PLACEMENT) {
                self.visit_descendants(object, Scopes::Only(Scope::Above(None)));
            }
        }
        for &(object, of_type) in &changes.components {
            if !self.objects.is_alive(object) {
                continue;
            }
            self.visit(object, Scopes::Only(Scope::Itself(Some(of_type))));
            self.visit_ancestors(object, Scopes::Only(Scope::Below(Some(of_type))));
            if self.runs.readers().any_looks_up(of_type) {
                self.visit_descendants(object, Scopes::Only(Scope::Above(Some(of_type))));
            }
        }
    }

    /// Collects the runs that depend on `scopes` at `object`. Returns `false` if that was already done.
    fn visit(&mut self, object: Object, scopes: Scopes) -> bool {
        if !self.visited.insert((object, scopes)) {
            return false;
        }
        let (Scopes::Only(first) | Scopes::AnyType(first)) = scopes;
        let is_touched = |dependency| match (dependency, scopes) {
            (Dependency::Object(about, scope), Scopes::Only(_)) => about == object && scope == first,
            (Dependency::Object(about, scope), Scopes::AnyType(_)) => {
                about == object && discriminant(&scope) == discriminant(&first)
            }
            (Dependency::File(_), _) => false,
        };
        self.found.extend(self.runs.readers().of(Dependency::Object(object, first), is_touched));
        // The index of readers omits what a run reads of its own object.
        for run in self.runs.of(object) {
            if run.extras.reads.iter().any(|(read, _)| is_touched(read.dependency())) {
                self.found.push((object, run.baker));
            }
        }
        true
    }

    fn visit_ancestors(&mut self, object: Object, scopes: Scopes) {
        for object in self.objects.lineage(object) {
            if !self.visit(object, scopes) {
                break;
            }
        }
    }

    fn visit_descendants(&mut self, object: Object, scopes: Scopes) {
        if self.visit(object, scopes) {
            for child in self.objects.all_children(object) {
                self.visit_descendants(child, scopes);
            }
        }
    }
}
