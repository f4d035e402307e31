//! Telling whether a guest has the host's program and levels.

use std::collections::HashMap;

use kiln_ecs::matches::Session;

use crate::message::{Part, Program, tame};
use crate::options::Options;

const MOST_NAMED: usize = 4;

impl Program {
    pub(crate) fn of(session: &Session, options: &Options) -> Self {
        let mut rules = vec![(format!("the version `{}`", options.version), 0)];
        rules.extend(session.rule_digests());
        Self { rules, types: session.type_digests(), scenes: session.scene_digests() }
    }

    /// What differs in the guest's program, in words. `scenes` are the host's present editions; the guest may also have
    /// those that the match began with, since live edits reach no guest's files.
    pub(crate) fn objection(&self, guest: &Self, scenes: &[Part]) -> Option<String> {
        let by_name = |parts: &[Part]| parts.iter().cloned().collect::<HashMap<_, _>>();
        let (own_rules, their_rules, their_types) =
            (by_name(&self.rules), by_name(&guest.rules), by_name(&guest.types));
        let lacking = |parts: &[Part], others: &HashMap<_, _>, who: &str| {
            let lacking = parts.iter().filter(|(name, _)| !others.contains_key(name));
            lacking.map(|(name, _)| format!("only the {who} has {name}")).collect::<Vec<_>>()
        };
        let differing = |parts: &[Part], others: &HashMap<_, u64>| {
            let differing =
                parts.iter().filter(|(name, own)| others.get(name).is_some_and(|theirs| theirs != own));
            differing.map(|(name, _)| format!("{name} differs")).collect::<Vec<_>>()
        };
        let known = || self.scenes.iter().chain(scenes);
        let other_scenes =
            guest.scenes.iter().filter(|(_, digest)| known().all(|(_, own)| own != digest)).map(
                |(name, _)| {
                    if known().any(|(own, _)| own == name) {
                        format!("the scene `{name}` differs")
                    } else {
                        format!("only the guest has the scene `{name}`")
                    }
                },
            );
        // A type that only one side has may be one of its presentation. If the state has it, the guest cannot resume that.
        let mut faults = [
            lacking(&self.rules, &their_rules, "host"),
            lacking(&guest.rules, &own_rules, "guest"),
            differing(&self.types, &their_types),
            differing(&self.rules, &their_rules),
            other_scenes.collect(),
        ]
        .concat();
        if let Some(more) = faults.len().checked_sub(MOST_NAMED).filter(|&more| more > 0) {
            faults.splice(MOST_NAMED.., [format!("and {more} more")]);
        }
        (!faults.is_empty()).then(|| tame(&faults.join("; ")))
    }
}
