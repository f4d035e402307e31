//! From the nodes of files to objects, and how each gets its guid.

use foldhash::{HashMap, HashSet};
use glam::{Quat, Vec3};
use kiln_ecs_base::guid::Guid;

use super::descent::{self, Descending};
use super::{Changed, ExpandedObject, Objects, hash_of};
use crate::document::{Definition, Document, NameKey, NodeId};
use crate::handles::{FileId, Object};
use crate::imported::Imported;
use crate::limits::MAX_DEPTH;
use crate::pose::{Pose, Rotation};
use crate::sources::{Origin, Scope, Sources};

// A guid is derived from a name and an ordinal. No sibling can have these ordinals, so these guids never collide with
// a name's.
const BY_ID: u64 = u64::MAX;
const BY_LAYER: u64 = u64::MAX - 1;
const BY_OVERRIDE: u64 = u64::MAX - 2;

/// Which of a node's children may have changed.
#[derive(Clone, Copy)]
pub(super) enum ChangedChildren<'k> {
    All,
    /// The children with these names, which are sorted.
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

    /// The object with this guid, which is created if there is none.
    pub(super) fn get_or_create(&mut self, guid: Guid) -> Object {
        if let Some(object) = self.with_guid_even_if_removed(guid) {
            return object;
        }
        let object = self.free.pop().unwrap_or(Object::from_index(self.records.len()));
        match self.records.get_mut(object.index()) {
            Some(record) => *record = ExpandedObject::new(guid),
            None => self.records.push(ExpandedObject::new(guid)),
        }
        self.by_guid
            .insert_unique(hash_of(guid), object, |listed| hash_of(self.records[listed.index()].guid));
        self.mark_changed(object, Changed::NEW);
        object
    }

    /// Expands the template of a prefab that has a root.
    pub(super) fn expand_template(&mut self, sources: &Sources, file: FileId, node: NodeId) {
        let root = self.get_or_create(Guid::of_template(&sources.files.relative_path(file)));
        self.templates.insert(file, root);
        self.expand(sources, root, Object::TOP, Origin { file, node, scope: Scope { root, layer: 0 } }, &[]);
        self.expand_copies(sources, file);
    }

    /// Rebuilds `object` and its descendants from `origin`, applying the `overrides` that target them.
    pub(super) fn expand(
        &mut self,
        sources: &Sources,
        object: Object,
        parent: Object,
        origin: Origin,
        overrides: &[Descending<'_>],
    ) {
        let is_root = origin.scope.root == object;
        let is_template_root = is_root && parent == Object::TOP;
        let is_placed = self[parent].is_placed || is_root && !is_template_root;
        let root_file = if is_template_root { origin.file } else { self[parent].root_file };
        let depth = self[parent].depth + 1;
        if self[object].depth != depth {
            // Baking places the copies again, at their new depth.
            self.set_placed(object, Vec::new());
        }
        self.alive_count += u64::from(!self[object].alive);
        let record = &mut self.records[object.index()];
        let mut changed = Changed::empty();
        changed.set(Changed::EXISTENCE, !record.alive);
        changed.set(Changed::PARENT, record.parent != parent);
        record.alive = true;
        record.root_file = root_file;
        record.parent = parent;
        record.is_placed = is_placed;
        record.is_on_override_path = !overrides.is_empty();
        record.depth = depth;
        record.origin = origin;
        let old_overrides =
            record.extra.replace_list(|extra| &mut extra.overrides, descent::arrived(overrides).collect());
        if !old_overrides.is_empty() || !record.extra.overrides.is_empty() {
            self.names.forget_children(parent);
        }
        if !changed.is_empty() {
            self.mark_changed(object, changed);
            self.invalidate_names(object);
            self.invalidate_points(object);
        }
        for layer in descent::arrived(overrides).chain([origin]).filter(|layer| layer.file == FileId::SCENE) {
            self.of_node[layer.node.index()] =
                Some((sources.scene.document.node(layer.node).generation, object));
        }
        self.refresh(sources, object, true, ChangedChildren::All, overrides);
    }

    /// Brings an object that keeps its guid and its parent up to date.
    pub(super) fn refresh(
        &mut self,
        sources: &Sources,
        object: Object,
        is_redefined: bool,
        changed_children: ChangedChildren<'_>,
        from_above: &[Descending<'_>],
    ) {
        let origin = self[object].origin;
        let in_scene = self.resolve_instance(sources, object);
        let overrides = &self.overrides_below(sources, object, from_above, &in_scene);
        let old_inherited = self[object].inherited as usize;
        let mut children = Vec::new();
        if is_redefined {
            self.merge_keys(sources, object);
            self.pending.to_decode.push(object);
            self.inherit_children(sources, object, overrides, &mut children);
        } else {
            children.extend_from_slice(&self[object].children[..old_inherited]);
        }
        self.records[object.index()].inherited = children.len() as u32;
        if !matches!(changed_children, ChangedChildren::Named([])) {
            self.expand_children(sources, object, origin, changed_children, overrides, &mut children);
            for layer in self[object].extra.overrides.clone().into_iter().rev() {
                self.expand_children(sources, object, layer, ChangedChildren::All, overrides, &mut children);
            }
        } else if children == self[object].children[..old_inherited] {
            return;
        } else {
            children.extend_from_slice(&self[object].children[old_inherited..]);
        }
        self.set_children(object, children);
    }

    /// Expands the children that `object` inherits from its prefabs, starting with the innermost prefab.
    fn inherit_children(
        &mut self,
        sources: &Sources,
        object: Object,
        overrides: &[Descending<'_>],
        children: &mut Vec<Object>,
    ) {
        let origin = self[object].origin;
        let Some(size) = sources.definition(origin).prefab_file().and_then(|file| sources.prefabs.size(file))
        else {
            return;
        };
        if origin.file == FileId::SCENE && u32::from(self[object].depth) + size.levels - 1 > MAX_DEPTH {
            self.pending.too_deep.push(origin.node);
            return;
        }
        for layer in sources.layers(object, origin).skip(1).collect::<Vec<_>>().into_iter().rev() {
            self.expand_children(sources, object, layer, ChangedChildren::All, overrides, children);
        }
    }

    fn expand_children(
        &mut self,
        sources: &Sources,
        parent: Object,
        layer: Origin,
        changed_children: ChangedChildren<'_>,
        overrides: &[Descending<'_>],
        children: &mut Vec<Object>,
    ) {
        let document = sources.document(layer.file);
        let nodes = document.node(layer.node).children();
        if nodes.is_empty() {
            return;
        }
        // An object can be deeper than its file or its prefab's size shows only below an override.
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
        let repeated =
            matches!(changed_children, ChangedChildren::All).then(|| repeated_keys(document, nodes));
        let is_settled = layer.file != FileId::SCENE && !self.pending.stale_prefabs.contains(&layer.file);
        children.reserve(nodes.len());
        for &node in nodes {
            if let ChangedChildren::Named(keys) = changed_children
                && keys.binary_search(&document.name_key(node)).is_err()
                && let Some((_, object)) = self.of_node[node.index()]
            {
                children.push(object);
                continue;
            }
            let definition = &document.node(node).definition;
            let guid =
                definition.extra.id.as_ref().map(|id| scope.derive(&**id, BY_ID)).unwrap_or_else(|| {
                    if repeated
                        .as_ref()
                        .is_some_and(|keys| keys.binary_search(&document.name_key(node)).is_err())
                    {
                        return above.derive(definition.own_name(), 0);
                    }
                    let next = ordinals.entry(definition.own_name()).or_default();
                    above.derive(definition.own_name(), std::mem::replace(next, *next + 1))
                });
            // A removed object still takes its ordinal, so that siblings with its name keep their identity.
            let overrides = descent::through(overrides, (layer.file, node));
            if descent::arrived(&overrides).any(|layer| sources.definition(layer).is_removed()) {
                continue;
            }
            let unmoved = matches!(changed_children, ChangedChildren::Named(_))
                .then(|| self.of_node(node, document.node(node).generation))
                .flatten()
                .filter(|&object| self[object].guid == guid && self[object].parent == parent);
            children.push(unmoved.unwrap_or_else(|| {
                let object = self.get_or_create(guid);
                let origin = Origin { node, ..layer };
                if !is_settled || !overrides.is_empty() || !self.is_plain_copy(object, parent, origin) {
                    self.expand(sources, object, parent, origin, &overrides);
                }
                object
            }));
        }
    }

    /// Whether `object` and all below it have been expanded from `origin`, in this place and with no override. So an
    /// edit to an instance visits only the targets of its overrides.
    fn is_plain_copy(&self, object: Object, parent: Object, origin: Origin) -> bool {
        let record = &self[object];
        record.alive
            && !record.is_on_override_path
            && (record.parent, record.depth, record.origin) == (parent, self[parent].depth + 1, origin)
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
        if own[0].extra.prefab.is_some() || !self[object].extra.overrides.is_empty() {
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
        let imported = Imported::merged(layers.iter().filter_map(|layer| layer.extra.imported.as_ref()));

        let mut changed = Changed::empty();
        if self[object].name.as_ref() != name || self[object].extra.id != own[0].extra.id {
            changed |= Changed::NAME;
            self.invalidate_names(object);
            let record = &mut self.records[object.index()];
            record.name = name.cloned();
            if record.extra.id != own[0].extra.id {
                record.extra.edit().id = own[0].extra.id.clone();
            }
            self.invalidate_names(object);
        }
        // Equal data is replaced too, so that no older version of its file stays in memory.
        let old = self.records[object.index()].extra.edited().and_then(|extra| extra.imported.take());
        let is_same = old.as_ref().map(|(old, _)| old) == imported.as_ref();
        changed.set(Changed::IMPORTED, !is_same);
        let revision = old.filter(|_| is_same).map(|(_, revision)| revision);
        if let Some(imported) = imported {
            let revision = revision.unwrap_or_else(|| self.next_revision());
            self.records[object.index()].extra.edit().imported = Some((imported, revision));
        }
        let record = &mut self.records[object.index()];
        let is_in_place = record.pose.same(&pose) && (record.active, record.is_static) == (active, is_static);
        changed.set(Changed::PLACEMENT, !is_in_place);
        record.pose = pose;
        record.active = active;
        record.is_static = is_static;
        if !is_in_place {
            self.invalidate_points(object);
        }
        self.mark_changed(object, changed);
    }

    /// Replaces the list of children. Former children are removed later, unless they turn up under another parent.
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
            self.mark_changed(parent, Changed::CHILDREN);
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
        self.alive_count -= 1;
        self.set_placed(object, Vec::new());
        self.set_links(object, Box::default());
        self.faults.remove(&object);
        self.instance_problems.remove(&object);
        self.names.forget_children(object);
        self.invalidate_names(object);
        // The object may return without its children before the changes are taken, and nothing else would report
        // their loss.
        self.mark_changed(object, Changed::EXISTENCE | Changed::CHILDREN);
    }
}
