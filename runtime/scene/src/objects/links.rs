//! The names and files that each object's components depend on, so that the components are decoded again when one of
//! them changes.

use std::collections::BTreeSet;

use foldhash::HashMap;
use kiln_ecs_base::multimap::{Id, MultiMap};

use super::Objects;
use crate::document::NameKey;
use crate::handles::{FileId, Object};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Link {
    /// An id or a name that a reference may mean.
    Name(NameKey),
    DataFile(FileId),
    Prefab(FileId),
    /// An object whose pose a relative point has gone through.
    Pose(Object),
}

#[derive(Default)]
pub(super) struct LinkIndex {
    /// The objects that depend on each link.
    pub(super) users: MultiMap<Link, Object>,
    pub(super) prefabs: PrefabGraph,
    /// The files that an object has stopped using.
    dropped: BTreeSet<FileId>,
}

impl Id for Link {
    fn to_bits(self) -> u64 {
        match self {
            Self::Name(name) => (0, name.0),
            Self::DataFile(file) => (1, file.0),
            Self::Prefab(file) => (2, file.0),
            Self::Pose(object) => (3, object.index() as u32),
        }
        .to_bits()
    }

    fn from_bits(bits: u64) -> Self {
        match Id::from_bits(bits) {
            (0, name) => Self::Name(NameKey(name)),
            (1, file) => Self::DataFile(FileId(file)),
            (2, file) => Self::Prefab(FileId(file)),
            (_, object) => Self::Pose(Object::from_index(object as usize)),
        }
    }
}

impl Objects {
    pub(crate) fn take_dropped_files(&mut self) -> BTreeSet<FileId> {
        std::mem::take(&mut self.links.dropped)
    }

    /// Whether a field names `file` as a prefab or a data file.
    pub(crate) fn uses(&self, file: FileId) -> bool {
        self.links.users.contains_key(Link::DataFile(file))
            || self.links.users.contains_key(Link::Prefab(file))
    }

    /// Forgets what was decoded from files that nothing uses.
    pub(crate) fn release(&mut self, files: &BTreeSet<FileId>) {
        self.assets.invalidate(files);
    }

    pub(super) fn set_links(&mut self, object: Object, links: Box<[Link]>) {
        let record = &mut self.records[object.index()];
        if record.extra.links == links {
            return;
        }
        for link in std::mem::replace(&mut record.extra.edit().links, links) {
            self.links.users.remove(link, object);
            if let Link::DataFile(file) | Link::Prefab(file) = link {
                self.links.dropped.insert(file);
            }
            if let (Link::Prefab(file), false) = (link, record.is_placed) {
                self.links.prefabs.remove(record.root_file, file);
            }
        }
        for &link in &record.extra.links {
            self.links.users.insert(link, object);
            // A placed copy must not keep a template in use. The copy's own template names the same prefabs.
            if let (Link::Prefab(file), false) = (link, record.is_placed) {
                self.links.prefabs.add(record.root_file, file);
            }
        }
    }

    /// Notes that `object` has moved, and with it the relative points below it.
    pub(super) fn invalidate_points(&mut self, object: Object) {
        if self.links.users.contains_key(Link::Pose(object)) {
            self.pending.links.push(Link::Pose(object));
        }
    }

    /// Notes that references by the name or id of `object` may now mean something else.
    pub(super) fn invalidate_names(&mut self, object: Object) {
        let record = &self.records[object.index()];
        self.names.forget_children(record.parent);
        if !self.links.users.is_empty() {
            let names = [&record.name, &record.extra.id].into_iter().flatten();
            self.pending.links.extend(names.map(|name| Link::Name(NameKey::of(name))));
        }
    }
}

/// Which prefabs the scene refers to, and which other prefabs those refer to. The references may form cycles.
#[derive(Debug, Default)]
pub struct PrefabGraph {
    edges: MultiMap<FileId, FileId>,
    /// How many references each edge stands for.
    counts: HashMap<(FileId, FileId), usize>,
    changed: bool,
}

impl PrefabGraph {
    /// Counts one more reference.
    pub fn add(&mut self, from: FileId, to: FileId) {
        let count = self.counts.entry((from, to)).or_default();
        *count += 1;
        if *count == 1 {
            self.edges.insert(from, to);
            self.changed = true;
        }
    }

    /// Counts one reference less.
    pub fn remove(&mut self, from: FileId, to: FileId) {
        let Some(count) = self.counts.get_mut(&(from, to)) else { return };
        *count -= 1;
        if *count == 0 {
            self.counts.remove(&(from, to));
            self.edges.remove(from, to);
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
            waiting.extend(self.edges.get(from).filter(|&to| reached.insert(to)));
        }
        Some(reached)
    }
}
