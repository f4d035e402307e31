//! Saying in words what a system uses and matches, why it is where it is, and why it did not run.

use std::collections::BTreeSet;

use super::declaration::SystemId;
use super::groups::{Startup, TransformGroup, Transitions};
use super::node::Obstacle;
use super::order::Band;
use super::report::SystemInfo;
use crate::component::short_type_name;
use crate::query::{Access, CheckedUses, Plan, Subject, SystemPart, Term};
use crate::world::World;

/// The short names of the types that a system uses, with its conditions and hooks.
#[derive(Default)]
pub struct Accesses {
    pub reads: BTreeSet<String>,
    pub writes: BTreeSet<String>,
}

/// One query of a system.
pub struct QueryMatches {
    /// The components that it names. One that is optional or in a choice ends in `?`, and one that is shunned begins with `-`.
    pub components: Vec<String>,
    /// How many entities have the right ones, whatever their enabled states and changes.
    pub entities: usize,
}

#[doc(hidden)]
impl SystemInfo<'_> {
    pub fn accesses(self) -> Accesses {
        let mut accesses = Accesses::default();
        for used in self.schedule.systems.lock().nodes[self.at].uses.iter().flat_map(CheckedUses::iter) {
            let name = short_type_name(used.key.name);
            match (used.subject, used.access) {
                (Subject::Own(SystemPart::Commands), _) => accesses.writes.insert("Commands".to_owned()),
                (Subject::Own(_) | Subject::Watcher(_) | Subject::OrderChanged | Subject::WriteGroups, _)
                | (_, Access::Peek) => false,
                (_, Access::Read) => accesses.reads.insert(name),
                (_, Access::Write | Access::Toggle) => accesses.writes.insert(name),
            };
        }
        accesses.reads = &accesses.reads - &accesses.writes;
        accesses
    }

    pub fn matches(self, world: &World) -> Vec<QueryMatches> {
        let queries = self.schedule.systems.lock().nodes[self.at].queries.clone();
        let describe = |term: Term| QueryMatches {
            components: term.components_in_words(),
            entities: Plan::new(&term).candidates(world.shared()),
        };
        queries.into_iter().map(describe).collect()
    }

    /// What decides the system's place among its siblings.
    pub fn reasons_for_place(self) -> Vec<String> {
        let short = |info: Self| format!("`{}`", short_type_name(info.name()));
        let mut reasons =
            Vec::from_iter(self.group().map(|group| format!("It is a member of {}.", short(group))));
        reasons.extend(match self.node().place.band {
            Band::First => Some("It is `order_first`.".to_owned()),
            Band::Ordinary => None,
            Band::Last => Some("It is `order_last`.".to_owned()),
        });
        let leaders = self.schedule.systems().filter(|other| other.node().place.followers.contains(&self.at));
        reasons.extend(leaders.map(|leader| format!("A constraint puts it after {}.", short(leader))));
        reasons.extend(
            self.followers().map(|follower| format!("A constraint puts it before {}.", short(follower))),
        );
        reasons.push(match self.node().id == SystemId::of::<TransformGroup>() {
            true => "Where nothing else decides, it comes after its siblings.".to_owned(),
            false => "Where nothing else decides, siblings go by their full paths.".to_owned(),
        });
        reasons
    }

    /// Why the system did not run in its latest turn, if it did not.
    pub fn reason_for_idling(self) -> Option<String> {
        if let Some(group) = self.group() {
            match group.node().id {
                id if id == SystemId::of::<Startup>() => return Some("it runs only at start-up".to_owned()),
                id if id == SystemId::of::<Transitions>() => {
                    return Some("it runs only when its state changes".to_owned());
                }
                _ => {}
            }
            if let Some(reason) = group.reason_for_idling() {
                return Some(format!("`{}` did not run, because {reason}", short_type_name(group.name())));
            }
        }
        let node = &self.schedule.systems.lock().nodes[self.at];
        Some(match node.obstacle {
            _ if !node.is_enabled => "it is switched off".to_owned(),
            Some(Obstacle::Parameter(version))
                if node.is_running && node.is_due && version > node.last_run =>
            {
                "a parameter was missing: a resource, or the one entity of a `Single`".to_owned()
            }
            _ if node.is_running && node.is_due => return None,
            _ if node.is_running && node.interval.is_some() => {
                "it is waiting for its `every` interval".to_owned()
            }
            Some(Obstacle::NoQueryMatches) => "none of its queries can match an entity".to_owned(),
            Some(Obstacle::Condition(index)) => format!("{} does not hold", node.condition_labels[index]),
            _ => "it has not had a turn yet".to_owned(),
        })
    }
}
