//! Finding the object that an id or a path of names means.

use std::sync::Arc;

use foldhash::HashMap;
use kiln_ecs_base::diagnostic::nearest;

use super::Objects;
use super::links::Link;
use crate::document::{NameKey, NodeId};
use crate::handles::Object;
use crate::limits::MAX_REPORTED;
use crate::sources::{Origin, Scope, Sources};
use crate::syntax::{Fault, Mark, shortened};

/// Keeps a hostile path from taking quadratic time.
const MAX_SLASHES_IN_NAME: usize = 256;
/// How many ids, and how many paths, a misspelt reference is compared with.
const MAX_CANDIDATES: usize = 1024;

/// The children of an object by name, for each object that a path has gone through.
#[derive(Default)]
pub(super) struct NameIndex(HashMap<Object, HashMap<Arc<str>, Vec<Object>>>);

impl NameIndex {
    pub(super) fn forget_children(&mut self, parent: Object) {
        if !self.0.is_empty() {
            self.0.remove(&parent);
        }
    }

    /// A child that overrides rename is listed under each name that it has had.
    fn children(
        &mut self,
        objects: &Objects,
        sources: &Sources,
        parent: Object,
    ) -> &HashMap<Arc<str>, Vec<Object>> {
        self.0.entry(parent).or_insert_with(|| {
            let mut by_name = HashMap::<_, Vec<_>>::default();
            for &child in objects[parent].children.iter() {
                let mut list_under = |name: &Arc<str>| {
                    let same_name = by_name.entry(name.clone()).or_default();
                    if same_name.last() != Some(&child) {
                        same_name.push(child);
                    }
                };
                objects[child].name.iter().for_each(&mut list_under);
                if !objects[child].extra.overrides.is_empty() {
                    let layers = objects.layers(sources, child);
                    layers.filter_map(|layer| sources.definition(layer).name.as_ref()).for_each(list_under);
                }
            }
            by_name
        })
    }
}

/// One look-up of a reference that is written in `layer`.
pub(super) struct Search<'s> {
    pub(super) objects: &'s Objects,
    pub(super) sources: &'s Sources,
    pub(super) index: &'s mut NameIndex,
    pub(super) layer: Origin,
    /// Collects every name whose appearance or removal could change the result.
    pub(super) links: &'s mut Vec<Link>,
}

impl Search<'_> {
    pub(super) fn find(&mut self, mark: Mark, written: &str) -> Result<Object, Fault> {
        let scope = self.layer.scope;
        let document = self.sources.document(self.layer.file);
        let in_copy = document.id_in_copy(self.layer.node, written);
        let written = in_copy.as_deref().unwrap_or(written);
        self.links.push(Link::Name(NameKey::of(written)));
        let by_id = document.with_id(written).and_then(|node| {
            let is_prefab_root = scope.root != Object::TOP && document.node(node).parent == NodeId::TOP;
            if is_prefab_root { Some(scope.root) } else { self.objects.with_id(scope, written) }
        });
        let mut found = Vec::from_iter(by_id);
        if found.is_empty() {
            self.follow_from_top(written, &mut found);
        }
        match found[..] {
            [only] => Ok(only),
            [] => {
                let help = match self.nearest(written) {
                    Some(known) => format!("did you mean \"{known}\"?"),
                    None if self.has_removals() => {
                        "if an override removes it, override this field too, or leave its component out"
                            .to_owned()
                    }
                    None => {
                        "write an object's `id`, or its path of names from the top of the file".to_owned()
                    }
                };
                Err(Fault::new(mark, format!("there is no object \"{}\" in this file", shortened(written)))
                    .with_help(help))
            }
            _ => {
                let fault =
                    Fault::new(mark, format!("\"{}\" could mean more than one object", shortened(written)));
                Err(fault.with_help("give the one that is meant an `id`, and write that"))
            }
        }
    }

    /// Whether an instance that this file is expanded under removes anything.
    fn has_removals(&self) -> bool {
        let lineage = self.objects.lineage(self.layer.scope.root);
        lineage.flat_map(|object| self.objects.layers(self.sources, object)).any(|layer| {
            let document = self.sources.document(layer.file);
            document
                .node(layer.node)
                .overrides()
                .iter()
                .any(|&entry| document.node(entry).definition.is_removed())
        })
    }

    /// The closest known id or path. The search is skipped in a large file, and for an error that will not be shown.
    fn nearest(&self, written: &str) -> Option<String> {
        let ids = self.sources.document(self.layer.file).ids();
        if self.objects.faults.len() >= MAX_REPORTED || ids.len() > MAX_CANDIDATES {
            return None;
        }
        let objects = self.objects.subtree(self.layer.scope.root).skip(1).take(MAX_CANDIDATES);
        let paths: Vec<_> = objects.map(|object| self.objects.path(object)).collect();
        nearest(written, ids.chain(paths.iter().map(String::as_str))).map(str::to_owned)
    }

    fn follow_from_top(&mut self, path: &str, found: &mut Vec<Object>) {
        let root = self.layer.scope.root;
        if root == Object::TOP {
            return self.follow(root, path, found);
        }
        // Inside a prefab its root goes by the name that it has there, whatever an instance calls it.
        let layers = self.sources.layers(root, self.objects[root].origin);
        let mut inner = layers.skip_while(|layer| layer.scope != self.layer.scope);
        let name = inner.find_map(|layer| self.sources.definition(layer).name.as_deref());
        match name.and_then(|name| path.strip_prefix(name)) {
            Some("") => found.push(root),
            Some(rest) if rest.starts_with('/') => self.follow(root, &rest[1..], found),
            _ => {}
        }
    }

    /// Finds the objects at `path`. A name may hold `/`, so every way to split the path is tried. Stops at two
    /// matches, which prove that the path is ambiguous.
    fn follow(&mut self, parent: Object, path: &str, found: &mut Vec<Object>) {
        let objects = self.objects;
        let sources = self.sources;
        // A file does not see the children that its instances add, nor the names that they give.
        let nesting = |scope: Scope| (objects[scope.root].depth, scope.layer);
        let own_nesting = nesting(self.layer.scope);
        let is_visible = |layer: &Origin| nesting(layer.scope) >= own_nesting;
        let is_named = |child: Object, name: &str| {
            let mut visible = objects.layers(sources, child).filter(is_visible);
            is_visible(&objects[child].origin)
                && visible.find_map(|layer| sources.definition(layer).name.as_deref()) == Some(name)
        };
        let ends =
            path.match_indices('/').map(|(slash, _)| slash).take(MAX_SLASHES_IN_NAME).chain([path.len()]);
        for end in ends {
            self.links.push(Link::Name(NameKey::of(&path[..end])));
            let named = self.index.children(objects, sources, parent).get(&path[..end]).into_iter().flatten();
            let wanted = if end == path.len() { 2 } else { usize::MAX };
            for child in
                named.copied().filter(|&child| is_named(child, &path[..end])).take(wanted).collect::<Vec<_>>()
            {
                match path.get(end + 1..) {
                    _ if found.len() > 1 => return,
                    Some(rest) => self.follow(child, rest, found),
                    None => found.push(child),
                }
            }
        }
    }
}
