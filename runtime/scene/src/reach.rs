//! Which templates are in use, when they may refer to one another in cycles.

use std::collections::{BTreeMap, BTreeSet};

use super::handles::FileId;

/// Counted references from the scene to prefabs, and between prefabs.
#[derive(Debug, Default)]
pub struct Reach {
    references: BTreeMap<(FileId, FileId), usize>,
    changed: bool,
}

impl Reach {
    pub fn add(&mut self, from: FileId, to: FileId) {
        let count = self.references.entry((from, to)).or_default();
        self.changed |= *count == 0;
        *count += 1;
    }

    pub fn remove(&mut self, from: FileId, to: FileId) {
        let Some(count) = self.references.get_mut(&(from, to)) else { return };
        *count -= 1;
        if *count == 0 {
            self.references.remove(&(from, to));
            self.changed = true;
        }
    }

    pub(crate) fn has_changed(&self) -> bool {
        self.changed
    }

    /// The prefabs that the scene leads to, if that may have changed since the last call.
    pub fn take_reachable(&mut self) -> Option<BTreeSet<FileId>> {
        if !std::mem::take(&mut self.changed) {
            return None;
        }
        let mut reached = BTreeSet::new();
        let mut waiting = vec![FileId::SCENE];
        while let Some(from) = waiting.pop() {
            let leaving =
                self.references.range((from, FileId::SCENE)..).take_while(|((file, _), _)| *file == from);
            waiting.extend(leaving.map(|(&(_, to), _)| to).filter(|&to| reached.insert(to)));
        }
        Some(reached)
    }
}
