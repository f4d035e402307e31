//! What each object's components were decoded with, so that they are decoded again when it changes.

use std::collections::BTreeSet;

use super::Objects;
use crate::document::NameKey;
use crate::handles::{FileId, Object};
use crate::reach::Reach;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Link {
    /// An id or a name that a reference may mean.
    Name(NameKey),
    DataFile(FileId),
    Prefab(FileId),
}

#[derive(Default)]
pub(super) struct LinkIndex {
    holders: BTreeSet<(Link, Object)>,
    pub(super) prefabs: Reach,
    /// The files that have lost a holder.
    dropped: BTreeSet<FileId>,
}

impl LinkIndex {
    pub(super) fn holders(&self, link: Link) -> impl Iterator<Item = Object> {
        let from = self.holders.range((link, Object::TOP)..);
        from.take_while(move |(held, _)| *held == link).map(|&(_, object)| object)
    }
}

impl Objects {
    pub(crate) fn take_dropped_files(&mut self) -> BTreeSet<FileId> {
        std::mem::take(&mut self.links.dropped)
    }

    /// Whether a field names `file` as a prefab or a data file.
    pub(crate) fn uses(&self, file: FileId) -> bool {
        self.links
            .holders(Link::DataFile(file))
            .chain(self.links.holders(Link::Prefab(file)))
            .next()
            .is_some()
    }

    /// Forgets what was decoded from files that nothing uses.
    pub(crate) fn release(&mut self, files: &BTreeSet<FileId>) {
        self.assets.invalidate(files);
    }

    pub(super) fn set_links(&mut self, object: Object, links: Box<[Link]>) {
        let record = &mut self.records[object.index()];
        if record.rare.links == links {
            return;
        }
        for link in std::mem::replace(&mut record.rare.edit().links, links) {
            self.links.holders.remove(&(link, object));
            if let Link::DataFile(file) | Link::Prefab(file) = link {
                self.links.dropped.insert(file);
            }
            if let (Link::Prefab(file), false) = (link, record.is_placed) {
                self.links.prefabs.remove(record.root_file, file);
            }
        }
        for &link in &record.rare.links {
            self.links.holders.insert((link, object));
            // What is placed must not keep a template in use. Its own template names the same prefabs.
            if let (Link::Prefab(file), false) = (link, record.is_placed) {
                self.links.prefabs.add(record.root_file, file);
            }
        }
    }

    /// Notes that references by the name or id of `object` may now mean something else.
    pub(super) fn touch_names(&mut self, object: Object) {
        let record = &self.records[object.index()];
        self.names.forget_children(record.parent);
        if !self.links.holders.is_empty() {
            let names = [&record.name, &record.rare.id].into_iter().flatten();
            self.pending.links.extend(names.map(|name| Link::Name(NameKey::of(name))));
        }
    }
}
