//! The objects of one file, and a log of what happened to them.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use kiln_ecs_base::diagnostic::{Diagnostic, LineIndex, Place};
use kiln_ecs_base::multimap::{Id, MultiMap};
use xxhash_rust::xxh3::xxh3_64;

use super::definition::{ComponentText, Definition, Offset, path_of_names};
use crate::budget::Footprint;
use crate::handles::FileId;
use crate::lazy_box::{LazyBox, StaticDefault};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct NodeId(u32);

impl NodeId {
    /// Holds the file's top-level objects.
    pub(crate) const TOP: Self = Self(0);

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

impl Id for NodeId {
    fn to_bits(self) -> u64 {
        self.0.into()
    }

    fn from_bits(bits: u64) -> Self {
        Self(bits as u32)
    }
}

/// The nodes of a document that start as a copy of each prefab.
#[derive(Clone, Debug, Default)]
pub(crate) struct Instances {
    nodes: MultiMap<FileId, NodeId>,
    prefabs: BTreeSet<FileId>,
    counts: HashMap<FileId, u64>,
    /// Goes up with every change.
    pub(crate) version: u64,
}

impl Instances {
    /// The prefabs that have an instance, in order.
    pub(crate) fn prefabs(&self) -> &BTreeSet<FileId> {
        &self.prefabs
    }

    /// The instances of `prefab`, in order.
    pub(crate) fn of(&self, prefab: FileId) -> impl Iterator<Item = NodeId> {
        self.nodes.get(prefab)
    }

    pub(crate) fn count(&self, prefab: FileId) -> u64 {
        self.counts.get(&prefab).copied().unwrap_or(0)
    }

    fn change_prefab(&mut self, node: NodeId, old: Option<FileId>, new: Option<FileId>) {
        if old == new {
            return;
        }
        self.version += 1;
        if let Some(file) = old {
            self.nodes.remove(file, node);
            let count = self.counts.entry(file).or_default();
            *count -= 1;
            if *count == 0 {
                self.counts.remove(&file);
                self.prefabs.remove(&file);
            }
        }
        if let Some(file) = new {
            self.nodes.insert(file, node);
            *self.counts.entry(file).or_default() += 1;
            self.prefabs.insert(file);
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub(crate) definition: Definition,
    pub(crate) parent: NodeId,
    below: LazyBox<NodeLists>,
    /// Goes up when the node is removed, so that old handles become invalid.
    pub(crate) generation: u32,
    pub(crate) alive: bool,
}

/// A node's children and overrides. They are boxed, since most nodes are leaves.
#[derive(Clone, Debug, Default)]
struct NodeLists {
    children: Vec<NodeId>,
    overrides: Vec<NodeId>,
}

impl StaticDefault for NodeLists {
    fn static_default() -> &'static Self {
        const { &Self { children: Vec::new(), overrides: Vec::new() } }
    }
}

impl Node {
    pub(crate) fn children(&self) -> &[NodeId] {
        &self.below.children
    }

    pub(crate) fn overrides(&self) -> &[NodeId] {
        &self.below.overrides
    }
}

/// Where an object's text lies. `start` counts from the parent's start, so an edit moves only later siblings.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct TextSpan {
    pub(crate) start: u32,
    /// Zero for an object that has no text.
    pub(crate) length: u32,
}

/// A short hash of a name. Siblings whose keys differ cannot affect each other's identity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct NameKey(pub(crate) u32);

impl NameKey {
    pub(crate) fn of(name: &str) -> Self {
        Self(xxh3_64(name.as_bytes()) as u32)
    }
}

/// What changed since the objects were last expanded.
#[derive(Clone, Debug, Default)]
pub(crate) struct Log {
    pub(crate) redefined: Vec<NodeId>,
    /// A parent, and a name under which one of its children came, went or moved.
    pub(crate) regrouped: Vec<(NodeId, NameKey)>,
    /// Removed nodes, whose ids are reused only after the log has been taken.
    removed: Vec<NodeId>,
}

#[derive(Clone, Debug)]
pub(crate) struct Document {
    nodes: Vec<Node>,
    // Kept apart from the nodes, so that a pass over many siblings touches little memory.
    pub(super) spans: Vec<TextSpan>,
    name_keys: Vec<NameKey>,
    free: Vec<NodeId>,
    ids: HashMap<Arc<str>, NodeId>,
    instances: Instances,
    /// The sum of [`Definition::cost_of_contents`] over the nodes.
    cost_of_contents: u64,
    /// Every node, by its parent and name key. It is built at the first look-up among many siblings.
    by_name: OnceLock<MultiMap<(u32, u32), NodeId>>,
    log: Log,
    /// The file's text, which the spans and components point into.
    text: String,
    /// Built when the first place in `text` is asked for.
    lines: OnceLock<LineIndex>,
    /// Whether the nodes are exactly what `text` says, so that equal text means equal nodes.
    pub(super) matches_text: bool,
}

impl Default for Document {
    fn default() -> Self {
        let mut document = Self {
            nodes: Vec::new(),
            spans: Vec::new(),
            name_keys: Vec::new(),
            free: Vec::new(),
            ids: HashMap::default(),
            instances: Instances::default(),
            cost_of_contents: 0,
            by_name: OnceLock::new(),
            log: Log::default(),
            text: String::new(),
            lines: OnceLock::new(),
            matches_text: false,
        };
        document.create(NodeId::TOP, Definition::default());
        document
    }
}

impl Document {
    pub(crate) fn node(&self, node: NodeId) -> &Node {
        &self.nodes[node.index()]
    }

    pub(crate) fn get(&self, node: NodeId) -> Option<&Node> {
        self.nodes.get(node.index()).filter(|node| node.alive)
    }

    pub(crate) fn name_key(&self, node: NodeId) -> NameKey {
        self.name_keys[node.index()]
    }

    /// One more than the highest index of a node.
    pub(crate) fn capacity(&self) -> usize {
        self.nodes.len()
    }

    /// Its own objects, without those of its prefabs.
    pub(crate) fn footprint(&self) -> Footprint {
        let objects = self.nodes.len() - 1 - self.free.len() - self.log.removed.len();
        Footprint::EMPTY_OBJECT.times(objects as u64) + Footprint { objects: 0, bytes: self.cost_of_contents }
    }

    pub(crate) fn with_id(&self, id: &str) -> Option<NodeId> {
        self.ids.get(id).copied()
    }

    /// An imported file may hold several copies of one tree, whose ids are prefixed with the path of their copy.
    /// Returns the full id that `written` means inside the copy that holds `node`.
    pub(crate) fn id_in_copy(&self, node: NodeId, written: &str) -> Option<String> {
        self.node(node).definition.extra.spots.as_ref()?;
        let mut names: Vec<_> =
            self.lineage(node).map(|node| self.node(node).definition.own_name()).collect();
        names.reverse();
        // The root that a prefab is given has no name, and is no part of the path.
        let skipped = names.iter().take_while(|name| name.is_empty()).count();
        for end in (skipped + 1..=names.len()).rev() {
            let whole = format!("{}/{written}", names[skipped..end].join("/"));
            if self.ids.contains_key(whole.as_str()) {
                return Some(whole);
            }
        }
        None
    }

    pub(crate) fn ids(&self) -> impl ExactSizeIterator<Item = &str> {
        self.ids.keys().map(|id| &**id)
    }

    pub(crate) fn instances(&self) -> &Instances {
        &self.instances
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    /// Where `node` begins in the text, if that is what it was read from.
    #[cfg(feature = "explorer")]
    pub(crate) fn start_of(&self, node: NodeId) -> Option<usize> {
        let spans = self.lineage(node).map(|node| self.spans[node.index()]);
        let start: Option<usize> = spans.map(|span| (span.length > 0).then_some(span.start as usize)).sum();
        start.filter(|_| node != NodeId::TOP && self.written_text().is_some())
    }

    /// The text, unless the document was imported, or has been edited in memory.
    #[cfg(feature = "explorer")]
    pub(crate) fn written_text(&self) -> Option<&str> {
        Some(&*self.text).filter(|text| self.matches_text && !text.is_empty())
    }

    /// The text of one of the components of `node`.
    pub(crate) fn text_of<'d>(&'d self, node: NodeId, written: &'d ComponentText) -> &'d str {
        match written {
            ComponentText::Owned(owned) => &owned.text,
            ComponentText::InFile { offset, length, .. } => {
                let object_start: u32 = self.lineage(node).map(|node| self.spans[node.index()].start).sum();
                &self.text[(object_start + offset) as usize..][..*length as usize]
            }
        }
    }

    pub(super) fn replace_text(&mut self, text: String) -> String {
        self.lines.take();
        std::mem::replace(&mut self.text, text)
    }

    /// The first child of `parent` that has this `name`.
    pub(crate) fn child_named(&self, parent: NodeId, name: &str) -> Option<NodeId> {
        const FEW_SIBLINGS: usize = 64;
        let key = NameKey::of(name);
        let is_named = |&child: &NodeId| {
            let definition = &self.node(child).definition;
            self.name_key(child) == key
                && definition.name.as_deref() == Some(name)
                && !definition.is_override()
        };
        let children = self.node(parent).children();
        if children.len() > FEW_SIBLINGS {
            let nodes = (1..self.nodes.len() as u32).map(NodeId).filter(|&node| self.node(node).alive);
            let by_name = self.by_name.get_or_init(|| {
                let mut by_name = MultiMap::default();
                by_name.extend(nodes.map(|node| (self.name_entry(node), node)));
                by_name
            });
            let mut matches = by_name.get((parent.0, key.0));
            // If several children match, only the list of children says which is first.
            if matches.clone().nth(1).is_none() {
                return matches.find(is_named);
            }
        }
        children.iter().copied().find(is_named)
    }

    /// The key of `node` in `by_name`.
    fn name_entry(&self, node: NodeId) -> (u32, u32) {
        (self.node(node).parent.0, self.name_key(node).0)
    }

    fn index_name(&mut self, node: NodeId) {
        let entry = self.name_entry(node);
        if let Some(by_name) = self.by_name.get_mut() {
            by_name.insert(entry, node);
        }
    }

    fn unindex_name(&mut self, node: NodeId) {
        let entry = self.name_entry(node);
        if let Some(by_name) = self.by_name.get_mut() {
            by_name.remove(entry, node);
        }
    }

    /// `node` and its ancestors, innermost first.
    pub(crate) fn lineage(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(Some(node), |&node| Some(self.node(node).parent))
            .take_while(|&node| node != NodeId::TOP)
    }

    /// The levels of objects below `node`.
    pub(crate) fn height(&self, node: NodeId) -> u32 {
        let below = self.node(node).children().iter().chain(self.node(node).overrides());
        below.map(|&child| self.height(child) + 1).max().unwrap_or(0)
    }

    /// The outermost instance in whose `overrides` the node is written.
    pub(crate) fn overriding_instance(&self, node: NodeId) -> Option<NodeId> {
        let entry = self.lineage(node).filter(|&above| self.node(above).definition.is_override()).last()?;
        Some(self.node(entry).parent)
    }

    /// The place `offset` bytes into the text of `node`.
    pub(crate) fn place(&self, file: &Path, node: NodeId, offset: Offset) -> Place {
        if let (Some(spots), Some(offset)) = (&self.node(node).definition.extra.spots, offset) {
            return spots.at(offset).place();
        }
        let mut spans = self.lineage(node).map(|node| self.spans[node.index()]);
        let add_start = |sum, span: TextSpan| (span.length > 0).then_some(sum + span.start);
        let Some(offset) = offset.and_then(|offset| spans.try_fold(offset, add_start)) else {
            return Place::whole_file(file);
        };
        self.lines.get_or_init(|| LineIndex::new(&self.text)).place(file, &self.text, offset as usize)
    }

    /// Points `diagnostic` at `node`.
    pub(crate) fn blame(
        &self,
        diagnostic: Diagnostic,
        file: &Path,
        node: NodeId,
        offset: Offset,
    ) -> Diagnostic {
        let names = self.lineage(node).map(|node| self.node(node).definition.label());
        diagnostic.at(self.place(file, node, offset)).in_object(path_of_names(names))
    }

    pub(crate) fn take_log(&mut self) -> Log {
        self.free.append(&mut self.log.removed);
        std::mem::take(&mut self.log)
    }

    pub(super) fn reserve(&mut self, nodes: usize) {
        let more = nodes.saturating_sub(self.nodes.len());
        self.nodes.reserve(more);
        self.spans.reserve(more);
        self.name_keys.reserve(more);
    }

    /// A node that is not yet in its parent's list, and whose id is not yet claimed.
    pub(super) fn create(&mut self, parent: NodeId, definition: Definition) -> NodeId {
        let key = NameKey::of(definition.own_name());
        let prefab = definition.prefab_file();
        self.cost_of_contents += definition.cost_of_contents();
        let fresh = Node { definition, parent, below: LazyBox::default(), generation: 0, alive: true };
        let node = self.free.pop().unwrap_or(NodeId(self.nodes.len() as u32));
        if let Some(slot) = self.nodes.get_mut(node.index()) {
            *slot = Node { generation: slot.generation, ..fresh };
            self.spans[node.index()] = TextSpan::default();
            self.name_keys[node.index()] = key;
        } else {
            self.nodes.push(fresh);
            self.spans.push(TextSpan::default());
            self.name_keys.push(key);
        }
        self.index_name(node);
        self.instances.change_prefab(node, None, prefab);
        node
    }

    /// Replaces the definition. Its id is not yet claimed.
    pub(super) fn redefine(&mut self, node: NodeId, definition: Definition) {
        let old = self.take_definition(node);
        if old.own_name() != definition.own_name() || old.extra.id != definition.extra.id {
            self.log_regrouped(node);
            self.unindex_name(node);
            self.name_keys[node.index()] = NameKey::of(definition.own_name());
            self.index_name(node);
            self.log_regrouped(node);
        }
        self.instances.change_prefab(node, old.prefab_file(), definition.prefab_file());
        self.cost_of_contents += definition.cost_of_contents();
        self.nodes[node.index()].definition = definition;
        self.log.redefined.push(node);
    }

    fn take_definition(&mut self, node: NodeId) -> Definition {
        let definition = std::mem::take(&mut self.nodes[node.index()].definition);
        self.cost_of_contents -= definition.cost_of_contents();
        if let Some(id) = definition.extra.id.as_ref().filter(|id| self.with_id(id) == Some(node)) {
            self.ids.remove(id);
        }
        definition
    }

    /// Registers the id of `node`. If another node has it, takes it off `node` and returns it.
    pub(super) fn claim_id(&mut self, node: NodeId) -> Result<(), Arc<str>> {
        let Some(id) = self.node(node).definition.extra.id.clone() else { return Ok(()) };
        if *self.ids.entry(id.clone()).or_insert(node) == node {
            return Ok(());
        }
        self.nodes[node.index()].definition.extra.edit().id = None;
        self.cost_of_contents -= id.len() as u64;
        self.log_regrouped(node);
        Err(id)
    }

    /// Removes `node` and its descendants, but leaves its parent's list to the caller.
    pub(super) fn discard(&mut self, node: NodeId) {
        let old = self.take_definition(node);
        self.instances.change_prefab(node, old.prefab_file(), None);
        self.unindex_name(node);
        let slot = &mut self.nodes[node.index()];
        slot.alive = false;
        slot.generation = slot.generation.wrapping_add(1);
        let below = std::mem::take(&mut slot.below);
        below.children.iter().chain(&below.overrides).for_each(|&child| self.discard(child));
        self.log.removed.push(node);
    }

    pub(super) fn log_regrouped(&mut self, child: NodeId) {
        self.log.regrouped.push((self.node(child).parent, self.name_key(child)));
    }

    /// Replaces the overrides, and returns the old list.
    pub(super) fn replace_overrides(&mut self, instance: NodeId, overrides: Vec<NodeId>) -> Vec<NodeId> {
        self.nodes[instance.index()].below.replace_list(|below| &mut below.overrides, overrides)
    }

    /// Replaces the children, and returns the old list.
    pub(super) fn replace_children(&mut self, parent: NodeId, children: Vec<NodeId>) -> Vec<NodeId> {
        self.nodes[parent.index()].below.replace_list(|below| &mut below.children, children)
    }

    fn children_mut(&mut self, parent: NodeId) -> &mut Vec<NodeId> {
        &mut self.nodes[parent.index()].below.edit().children
    }
}

/// Edits in memory. The caller has checked ids and depth.
impl Document {
    pub(crate) fn append(&mut self, parent: NodeId, definition: Definition) -> NodeId {
        let node = self.create(parent, definition);
        self.attach(node, parent, usize::MAX);
        node
    }

    pub(crate) fn add_override(&mut self, instance: NodeId, target: &str) -> NodeId {
        let node = self.create(instance, Definition::overriding(target));
        self.edit_overrides(instance, |overrides| overrides.push(node));
        node
    }

    fn edit_overrides(&mut self, instance: NodeId, edit: impl FnOnce(&mut Vec<NodeId>)) {
        edit(&mut self.nodes[instance.index()].below.edit().overrides);
        self.log.redefined.push(instance);
        self.matches_text = false;
    }

    pub(crate) fn edit(&mut self, node: NodeId, edit: impl FnOnce(&mut Definition)) {
        let mut definition = self.node(node).definition.clone();
        edit(&mut definition);
        self.redefine(node, definition);
        let claimed = self.claim_id(node);
        debug_assert!(claimed.is_ok());
        self.matches_text = false;
    }

    pub(crate) fn remove(&mut self, node: NodeId) {
        if self.node(node).definition.is_override() {
            self.edit_overrides(self.node(node).parent, |overrides| overrides.retain(|&other| other != node));
        } else {
            self.detach(node);
        }
        self.discard(node);
    }

    pub(crate) fn relocate(&mut self, node: NodeId, parent: NodeId, index: usize) {
        self.detach(node);
        if self.node(node).parent != parent {
            self.copy_texts_out(node);
            self.spans[node.index()] = TextSpan::default();
        }
        self.attach(node, parent, index);
    }

    /// Gives the components of `node` and its descendants texts of their own, before their place in the file is lost.
    fn copy_texts_out(&mut self, node: NodeId) {
        let owned = |written: &ComponentText| {
            ComponentText::owned(written.of_type(), self.text_of(node, written), written.offset())
        };
        let components = self.node(node).definition.components.iter().map(owned).collect();
        self.nodes[node.index()].definition.components = components;
        for child in [self.node(node).children(), self.node(node).overrides()].concat() {
            self.copy_texts_out(child);
        }
    }

    fn attach(&mut self, node: NodeId, parent: NodeId, index: usize) {
        self.unindex_name(node);
        self.nodes[node.index()].parent = parent;
        self.index_name(node);
        let siblings = self.children_mut(parent);
        siblings.insert(index.min(siblings.len()), node);
        self.log_regrouped(node);
        self.matches_text = false;
    }

    fn detach(&mut self, node: NodeId) {
        let siblings = self.children_mut(self.node(node).parent);
        if let Some(index) = position_from_either_end(siblings, node) {
            siblings.remove(index);
        }
        self.log_regrouped(node);
        self.matches_text = false;
    }
}

/// Editors mostly take siblings from one end or the other. Whole blocks are searched, which is vectorised.
fn position_from_either_end(siblings: &[NodeId], node: NodeId) -> Option<usize> {
    const BLOCK: usize = 64;
    let holds =
        |block: &[NodeId]| block.iter().fold(false, |is_found, &sibling| is_found | (sibling == node));
    let blocks = siblings.chunks(BLOCK).enumerate();
    let mut alternating = blocks.clone().rev().zip(blocks).flat_map(|(back, front)| [back, front]);
    let (at, block) = alternating.find(|(_, block)| holds(block))?;
    Some(at * BLOCK + block.iter().position(|&sibling| sibling == node)?)
}
