//! From what changed in the scene to the bakers that have to run again.

use std::mem::discriminant;

use foldhash::HashSet;

use super::{Conversion, RunId};
use crate::authoring::{Changed, Changes, Object, Objects, Scene};
use crate::baking::reads::{Subject, Topic};

/// A topic, or every topic of its kind whatever the type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum News {
    Only(Topic),
    AllOfKind(Topic),
}

/// Gathers the runs that an edit may concern.
struct Rumour<'c> {
    conversion: &'c Conversion,
    objects: &'c Objects,
    /// Spares a walk that an earlier edit in the same pass has made.
    told: HashSet<(Object, News)>,
    suspects: Vec<RunId>,
}

impl Rumour<'_> {
    /// Says whether it was news.
    fn tell(&mut self, object: Object, news: News) -> bool {
        if !self.told.insert((object, news)) {
            return false;
        }
        let (News::Only(first) | News::AllOfKind(first)) = news;
        let concerns = |subject| match (subject, news) {
            (Subject::Object(about, topic), News::Only(_)) => about == object && topic == first,
            (Subject::Object(about, topic), News::AllOfKind(_)) => {
                about == object && discriminant(&topic) == discriminant(&first)
            }
            (Subject::File(_), _) => false,
        };
        self.suspects.extend(self.conversion.watchers.of(Subject::Object(object, first), concerns));
        let own = self
            .conversion
            .slot(object)
            .runs
            .iter()
            .filter(|run| run.reads.iter().any(|(read, _)| concerns(read.subject())));
        self.suspects.extend(own.map(|run| (object, run.baker)));
        true
    }

    fn tell_ancestors(&mut self, object: Object, news: News) {
        self.objects.lineage(object).all(|object| self.tell(object, news));
    }

    fn tell_descendants(&mut self, object: Object, news: News) {
        if self.tell(object, news) {
            self.objects[object].children.iter().for_each(|&child| self.tell_descendants(child, news));
        }
    }

    fn spread(&mut self, changes: &Changes) {
        let objects = self.objects;
        let is_old =
            |object: Object, changed: Changed| objects.is_alive(object) && !changed.contains(Changed::NEW);
        for &(object, changed) in changes.objects.iter().filter(|&&(object, changed)| is_old(object, changed))
        {
            self.tell(object, News::Only(Topic::Itself(None)));
            if changed.contains(Changed::CHILDREN) {
                self.tell_ancestors(object, News::AllOfKind(Topic::Below(None)));
            }
            if changed.contains(Changed::PARENT) {
                self.tell_descendants(object, News::AllOfKind(Topic::Above(None)));
            } else if changed.contains(Changed::PLACEMENT) {
                self.tell_descendants(object, News::Only(Topic::Above(None)));
            }
        }
        for &(object, of_type) in changes.components.iter().filter(|&&(object, _)| objects.is_alive(object)) {
            self.tell(object, News::Only(Topic::Itself(Some(of_type))));
            self.tell_ancestors(object, News::Only(Topic::Below(Some(of_type))));
            if self.conversion.watchers.any_looks_up(of_type) {
                self.tell_descendants(object, News::Only(Topic::Above(Some(of_type))));
            }
        }
    }
}

impl Conversion {
    pub(super) fn invalidate(&mut self, scene: &Scene, changes: Changes) {
        let objects = scene.objects();
        let mut rumour = Rumour { conversion: self, objects, told: HashSet::default(), suspects: Vec::new() };
        rumour.spread(&changes);
        let mut suspects = rumour.suspects;
        suspects.sort_unstable();
        suspects.dedup();
        suspects.retain(|&(object, baker)| {
            let mut reads =
                self.slot(object).runs.iter().filter(|run| run.baker == baker).flat_map(|run| &run.reads);
            reads.any(|&(read, answer)| read.answer(objects) != answer)
        });
        self.due.append(&mut suspects);
        for file in changes.files.into_iter().map(Subject::File) {
            self.due.extend(self.watchers.of(file, |subject| subject == file));
        }
        for (object, of_type) in changes.components {
            self.due.extend(self.bakers.of_type(of_type).map(|baker| (object, baker)));
            self.unsettle(object);
        }

        let mut arrivals = Vec::new();
        for (object, changed) in changes.objects {
            match (self.is_baking(object), objects.is_alive(object)) {
                (true, false) => self.stop_baking(scene, object),
                (false, true) if self.is_realm_baked(objects[object].realm) => arrivals.push(object),
                (false, _) => {}
                (true, true) => {
                    if changed.contains(Changed::PARENT) {
                        self.stop_pulling(object);
                    }
                    self.unsettle(object);
                }
            }
        }
        self.start_baking(scene, arrivals);
    }
}
