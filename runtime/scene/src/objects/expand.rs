//! From the nodes of files to objects, and how each gets its guid.

use foldhash::{HashMap, HashSet};
use glam::{Quat, Vec3};
use kiln_ecs_base::guid::Guid;

use super::aims::{self, Descending};
use super::{Changed, ExpandedObject, Objects, hash_of};
use crate::document::{Definition, Document, NameKey, NodeId};
use crate::handles::{FileId, Object};
use crate::imported::Imported;
use crate::limits::MAX_DEPTH;
use crate::pose::{Pose, Rotation};
use crate::sources::{Origin, Scope, Sources};

// Ordinals that no sibling can have keep these kinds of identity apart from names.
const BY_ID: u64 = u64::MAX;
const BY_LAYER: u64 = u64::MAX - 1;
const BY_OVERRIDE: u64 = u64::MAX - 2;

/// Which of a node's children may have changed.
#[derive(Clone, Copy)]
pub(super) enum Regroup<'k> {
    All,
    /// Those with these names, in order.
    Named(&'k [NameKey]),
}

/// The name keys that more than one of `nodes` has, in order.
fn repeated_keys(document: &Document, nodes: &[NodeId]) -> Vec<NameKey> {
    let mut keys: Vec<_> = nodes.iter().map(|&node| document.name_key(node)).collect();
    keys.sort_unstable();
    keys.chunk_by(|left, right| left == right).filter_map(|alike| alike.get(1).copied()).collect()
}

impl Objects {
    fn scope_guid(&self, scope: Scope) -> Guid {
        self[scope.root].guid.derive(scope.layer.to_le_bytes(), BY_LAYER)
    }

    pub(super) fn with_id(&self, scope: Scope, id: &str) -> Option<Object> {
        self.with_guid(self.scope_guid(scope).derive(id, BY_ID))
    }

    /// The object with this guid, made if there is none.
    pub(super) fn claim(&mut self, guid: Guid) -> Object {
        if let Some(object) = self.ever_with_guid(guid) {
            return object;
        }
        let object = self.free.pop().unwrap_or(Object::from_index(self.records.len()));
        match self.records.get_mut(object.index()) {
            Some(record) => *record = ExpandedObject::new(guid),
            None => self.records.push(ExpandedObject::new(guid)),
        }
        self.by_guid
            .insert_unique(hash_of(guid), object, |listed| hash_of(self.records[listed.index()].guid));
        self.note(object, Changed::NEW);
        object
    }

    /// Expands the template of a prefab that has a root.
    pub(super) fn expand_template(&mut self, sources: &Sources, file: FileId, node: NodeId) {
        let root = self.claim(Guid::of_template(&sources.files.relative_path(file)));
        self.templates.insert(file, root);
        self.expand(sources, root, Object::TOP, Origin { file, node, scope: Scope { root, layer: 0 } }, &[]);
        self.expand_copies(sources, file);
    }

    /// Makes `object` and all below it what `origin` says, and the overrides that are aimed at or below it.
    pub(super) fn expand(
        &mut self,
        sources: &Sources,
        object: Object,
        parent: Object,
        origin: Origin,
        aims: &[Descending<'_>],
    ) {
        let is_root = origin.scope.root == object;
        let is_template_root = is_root && parent == Object::TOP;
        let is_placed = self[parent].is_placed || is_root && !is_template_root;
        let root_file = if is_template_root { origin.file } else { self[parent].root_file };
        let depth = self[parent].depth + 1;
        if self[object].depth != depth {
            // Baking puts it back, at its new depth.
            self.set_placed(object, Vec::new());
        }
        self.living += u64::from(!self[object].alive);
        let record = &mut self.records[object.index()];
        let mut changed = Changed::empty();
        changed.set(Changed::EXISTENCE, !record.alive);
        changed.set(Changed::PARENT, record.parent != parent);
        record.alive = true;
        record.root_file = root_file;
        record.parent = parent;
        record.is_placed = is_placed;
        record.depth = depth;
        record.origin = origin;
        let old_overrides =
            record.rare.replace_list(|rare| &mut rare.overrides, aims::arrived(aims).collect());
        if !old_overrides.is_empty() || !record.rare.overrides.is_empty() {
            self.names.forget_children(parent);
        }
        if !changed.is_empty() {
            self.note(object, changed);
            self.touch_names(object);
        }
        for layer in aims::arrived(aims).chain([origin]).filter(|layer| layer.file == FileId::SCENE) {
            self.of_node[layer.node.index()] =
                Some((sources.scene.document.node(layer.node).generation, object));
        }
        self.refresh(sources, object, true, Regroup::All, aims);
    }

    /// Brings an object that keeps its guid and its parent up to date.
    pub(super) fn refresh(
        &mut self,
        sources: &Sources,
        object: Object,
        is_redefined: bool,
        regroup: Regroup<'_>,
        from_above: &[Descending<'_>],
    ) {
        let origin = self[object].origin;
        let in_scene = self.review_instance(sources, object);
        let aims = &self.aims_below(sources, object, from_above, &in_scene);
        let old_inherited = self[object].inherited as usize;
        let mut children = Vec::new();
        if is_redefined {
            self.merge_keys(sources, object);
            self.pending.to_decode.push(object);
            self.inherit_children(sources, object, aims, &mut children);
        } else {
            children.extend_from_slice(&self[object].children[..old_inherited]);
        }
        self.records[object.index()].inherited = children.len() as u32;
        if !matches!(regroup, Regroup::Named([])) {
            self.expand_children(sources, object, origin, regroup, aims, &mut children);
            for layer in self[object].rare.overrides.clone().into_iter().rev() {
                self.expand_children(sources, object, layer, Regroup::All, aims, &mut children);
            }
        } else if children == self[object].children[..old_inherited] {
            return;
        } else {
            children.extend_from_slice(&self[object].children[old_inherited..]);
        }
        self.set_children(object, children);
    }

    /// Expands the children that the prefabs of `object` give it, those of the innermost prefab first.
    fn inherit_children(
        &mut self,
        sources: &Sources,
        object: Object,
        aims: &[Descending<'_>],
        children: &mut Vec<Object>,
    ) {
        let origin = self[object].origin;
        let Some(extent) =
            sources.definition(origin).prefab_file().and_then(|file| sources.prefabs.extent(file))
        else {
            return;
        };
        if origin.file == FileId::SCENE && u32::from(self[object].depth) + extent.levels - 1 > MAX_DEPTH {
            self.pending.too_deep.push(origin.node);
            return;
        }
        for layer in sources.layers(object, origin).skip(1).collect::<Vec<_>>().into_iter().rev() {
            self.expand_children(sources, object, layer, Regroup::All, aims, children);
        }
    }

    fn expand_children(
        &mut self,
        sources: &Sources,
        parent: Object,
        layer: Origin,
        regroup: Regroup<'_>,
        aims: &[Descending<'_>],
        children: &mut Vec<Object>,
    ) {
        let document = sources.document(layer.file);
        let nodes = document.node(layer.node).children();
        if nodes.is_empty() {
            return;
        }
        // Only below an override can an object be deeper than its file or its prefab's survey shows.
        if layer.file == FileId::SCENE && u32::from(self[parent].depth) >= MAX_DEPTH {
            return self.pending.too_deep.push(layer.node);
        }
        let scope = self.scope_guid(layer.scope);
        let above = if document.node(layer.node).definition.is_override() {
            self[parent].guid.derive(scope.to_bits().to_le_bytes(), BY_OVERRIDE)
        } else if layer.scope.root == parent {
            scope
        } else {
            self[parent].guid
        };
        let mut ordinals = HashMap::<&str, u64>::default();
        // Most names are unique, and sorting their keys shows that faster than counting them all does.
        let repeated = matches!(regroup, Regroup::All).then(|| repeated_keys(document, nodes));
        children.reserve(nodes.len());
        for &node in nodes {
            if let Regroup::Named(keys) = regroup
                && keys.binary_search(&document.name_key(node)).is_err()
                && let Some((_, object)) = self.of_node[node.index()]
            {
                children.push(object);
                continue;
            }
            let definition = &document.node(node).definition;
            let guid =
                definition.rare.id.as_ref().map(|id| scope.derive(&**id, BY_ID)).unwrap_or_else(|| {
                    if repeated
                        .as_ref()
                        .is_some_and(|keys| keys.binary_search(&document.name_key(node)).is_err())
                    {
                        return above.derive(definition.own_name(), 0);
                    }
                    let next = ordinals.entry(definition.own_name()).or_default();
                    above.derive(definition.own_name(), std::mem::replace(next, *next + 1))
                });
            // A removed object has been counted, so that its namesakes keep their identity.
            let aims = aims::through(aims, (layer.file, node));
            if aims::arrived(&aims).any(|layer| sources.definition(layer).is_removed()) {
                continue;
            }
            let unmoved = matches!(regroup, Regroup::Named(_))
                .then(|| self.of_node(node, document.node(node).generation))
                .flatten()
                .filter(|&object| self[object].guid == guid && self[object].parent == parent);
            children.push(unmoved.unwrap_or_else(|| {
                let object = self.claim(guid);
                self.expand(sources, object, parent, Origin { node, ..layer }, &aims);
                object
            }));
        }
    }

    /// Takes each key from the first layer that has it.
    #[inline(never)] // Keeps the frames of the recursion small.
    fn merge_keys(&mut self, sources: &Sources, object: Object) {
        fn first<'d, T>(layers: &[&'d Definition], key: impl Fn(&'d Definition) -> Option<T>) -> Option<T> {
            layers.iter().find_map(|&layer| key(layer))
        }
        let origin = self[object].origin;
        let own = [sources.definition(origin)];
        let all = &mut Vec::new();
        if own[0].rare.prefab.is_some() || !self[object].rare.overrides.is_empty() {
            all.extend(self.layers(sources, object).map(|layer| sources.definition(layer)));
        }
        let layers = if all.is_empty() { &own[..] } else { &all[..] };
        let written_pose = Pose {
            position: first(layers, |layer| layer.position).unwrap_or(Vec3::ZERO),
            rotation: first(layers, |layer| layer.rotation).map_or(Quat::IDENTITY, Rotation::to_quat),
            scale: first(layers, |layer| layer.scale).unwrap_or(Vec3::ONE),
        };
        let pose = if self.is_placed_root(object) { self[object].pose } else { written_pose };
        let active = first(layers, |layer| layer.active).unwrap_or(true);
        let is_static = first(layers, |layer| layer.is_static).unwrap_or(false);
        let name = first(layers, |layer| layer.name.as_ref());
        let imported = Imported::merged(layers.iter().filter_map(|layer| layer.rare.imported.as_ref()));

        let mut changed = Changed::empty();
        if self[object].name.as_ref() != name || self[object].rare.id != own[0].rare.id {
            changed |= Changed::NAME;
            self.touch_names(object);
            let record = &mut self.records[object.index()];
            record.name = name.cloned();
            if record.rare.id != own[0].rare.id {
                record.rare.edit().id = own[0].rare.id.clone();
            }
            self.touch_names(object);
        }
        // Equal data is replaced too, so that no older version of its file stays in memory.
        let old = self.records[object.index()].rare.edited().and_then(|rare| rare.imported.take());
        let is_same = old.as_ref().map(|(old, _)| old) == imported.as_ref();
        changed.set(Changed::IMPORTED, !is_same);
        let revision = old.filter(|_| is_same).map(|(_, revision)| revision);
        if let Some(imported) = imported {
            let revision = revision.unwrap_or_else(|| self.next_revision());
            self.records[object.index()].rare.edit().imported = Some((imported, revision));
        }
        let record = &mut self.records[object.index()];
        let is_in_place = record.pose.same(&pose) && (record.active, record.is_static) == (active, is_static);
        changed.set(Changed::PLACEMENT, !is_in_place);
        record.pose = pose;
        record.active = active;
        record.is_static = is_static;
        self.note(object, changed);
    }

    /// Replaces the list of children. Those that left it are removed later, unless they turn up elsewhere.
    fn set_children(&mut self, parent: Object, children: Vec<Object>) {
        let old = self.records[parent.index()].children.replace_list(|list| list, children);
        let new = &*self.records[parent.index()].children;
        let same_start = old.iter().zip(new).take_while(|(old, new)| old == new).count();
        let old = &old[same_start..];
        let new = &new[same_start..];
        let same_end = old.iter().rev().zip(new.iter().rev()).take_while(|(old, new)| old == new).count();
        let old = &old[..old.len() - same_end];
        let new = &new[..new.len() - same_end];
        if !old.is_empty() {
            let staying: HashSet<_> = new.iter().collect();
            self.pending
                .dropped
                .extend(old.iter().filter(|child| !staying.contains(child)).map(|&child| (child, parent)));
        }
        if !old.is_empty() || !new.is_empty() {
            self.names.forget_children(parent);
            self.note(parent, Changed::CHILDREN);
        }
    }

    /// Removes `object` with its descendants, unless it has found another parent.
    pub(super) fn remove_from(&mut self, object: Object, parent: Object) {
        let record = &mut self.records[object.index()];
        if record.parent != parent || !std::mem::replace(&mut record.alive, false) {
            return;
        }
        record.inherited = 0;
        std::mem::take(&mut record.children).iter().for_each(|&child| self.remove_from(child, object));
        self.living -= 1;
        self.set_placed(object, Vec::new());
        self.set_links(object, Box::default());
        self.faults.remove(&object);
        self.instance_problems.remove(&object);
        self.names.forget_children(object);
        self.touch_names(object);
        // It may return without children before anybody has seen it go, and nothing else would tell of their loss.
        self.note(object, Changed::EXISTENCE | Changed::CHILDREN);
    }
}
