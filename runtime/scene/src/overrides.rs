//! Resolving the target of each override, and finding the mistakes in an instance.
//!
//! [`resolve_overrides`] looks up the overrides of one instance in its prefab's outline. An [`OutlineBuilder`] does
//! that for every instance in a prefab file, and so builds the outline of that file in turn.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use kiln_ecs_base::diagnostic::Diagnostic;

use super::document::{Document, NodeId};
use super::handles::FileId;
use super::limits::{MAX_DEPTH, MAX_REPORTED};
use super::outline::{Address, Outline, OutlineChildren, OutlineNode, Step};
use super::syntax::shortened;

/// An override, and the address of its target below the instance.
pub(crate) struct ResolvedOverride {
    pub(crate) address: Address,
    pub(crate) node: NodeId,
}

/// Problems, each with the node that caused it. They have no line yet, since an edit elsewhere can move the node.
pub(crate) type Problems = Vec<(NodeId, Diagnostic)>;

/// Resolves the overrides of `instance`, and returns them in order of address. `prefab` is `None` if the instance
/// names no prefab.
pub(crate) fn resolve_overrides(
    document: &Document,
    instance: NodeId,
    prefab: Option<&Outline>,
    problems: &mut Problems,
) -> Vec<ResolvedOverride> {
    let overrides = document.node(instance).overrides();
    let Some(prefab) = prefab else {
        let problem = |&node| {
            let error = Diagnostic::error("`overrides` needs a `prefab` beside it");
            (node, error.with_help("to change one of the object's own children, edit that child"))
        };
        problems.extend(overrides.first().map(problem));
        return Vec::new();
    };
    let mut targets = BTreeMap::new();
    for &node in overrides {
        let written = document.node(node).definition.target();
        match prefab.find(written) {
            Err(problem) => problems.push((node, *problem)),
            Ok(target) => {
                if let Some((other, _)) = targets.insert(target.address, (node, target.children)) {
                    let other = shortened(document.node(other).definition.target());
                    let message = format!("\"{other}\" and \"{}\" are the same object", shortened(written));
                    problems.push((node, Diagnostic::error(message).with_help("merge the two overrides")));
                }
            }
        }
        if problems.len() > MAX_REPORTED {
            break;
        }
    }
    let removed = targets.iter().filter(|(_, (node, _))| document.node(*node).definition.is_removed());
    let removed: HashSet<_> = removed.map(|(address, _)| &**address).collect();
    let mut warn_of_duplicate_names = |parent: NodeId, address: &[Step], inherited: &OutlineChildren| {
        for &child in document.node(parent).children() {
            let Some(name) = &document.node(child).definition.name else { continue };
            if inherited.named(name).any(|part| !removed.contains(&*[address, &[part.step]].concat())) {
                problems.push((child, duplicate_name_warning(name)));
            }
        }
    };
    warn_of_duplicate_names(instance, &[], &prefab.root.children);
    for (address, (node, inherited)) in &targets {
        warn_of_duplicate_names(*node, address, inherited);
    }
    targets.into_iter().map(|(address, (node, _))| ResolvedOverride { address, node }).collect()
}

fn duplicate_name_warning(name: &str) -> Diagnostic {
    let name = shortened(name);
    Diagnostic::warning(format!("the prefab has a child called \"{name}\" already, and this adds a second"))
        .with_help(
            "to change the prefab's, name it under `overrides`; to add another, give this one its own name",
        )
}

/// Builds the outline of one prefab file, from the outlines of the prefabs inside it.
pub(crate) struct OutlineBuilder<'d> {
    file: FileId,
    document: &'d Document,
    outline_of: &'d dyn Fn(FileId) -> Arc<Outline>,
    /// The resolved overrides of each instance that has any.
    pub(crate) resolved: HashMap<NodeId, Vec<ResolvedOverride>>,
    pub(crate) problems: Problems,
    /// Whether children that overrides add pass the limit on levels. The outline is then cut short.
    pub(crate) is_too_deep: bool,
    no_children: Arc<OutlineChildren>,
}

impl<'d> OutlineBuilder<'d> {
    pub(crate) fn new(
        file: FileId,
        document: &'d Document,
        outline_of: &'d dyn Fn(FileId) -> Arc<Outline>,
    ) -> Self {
        Self {
            file,
            document,
            outline_of,
            resolved: HashMap::default(),
            problems: Vec::new(),
            is_too_deep: false,
            no_children: Arc::default(),
        }
    }

    pub(crate) fn outline(&mut self, root: NodeId) -> Outline {
        let mut files = vec![self.file];
        if let Some(base) = self.document.node(root).definition.prefab_file() {
            files.extend(&(self.outline_of)(base).files);
        }
        Outline::new(self.part(root), files)
    }

    fn part(&mut self, node: NodeId) -> OutlineNode {
        let definition = &self.document.node(node).definition;
        let prefab = definition.prefab_file().map(self.outline_of);
        let resolved = resolve_overrides(self.document, node, prefab.as_deref(), &mut self.problems);
        let mut children = prefab.as_ref().map_or(&self.no_children, |prefab| &prefab.root.children).clone();
        if !resolved.is_empty() {
            let added =
                resolved.iter().map(|entry| (entry, self.own_children(entry.node))).collect::<Vec<_>>();
            children = self.overridden(&children, &added, 0);
            self.resolved.insert(node, resolved);
        }
        children = appended(children, &self.own_children(node));
        if children.levels >= MAX_DEPTH {
            self.is_too_deep = true;
            children = self.no_children.clone();
        }
        let name = definition.name.clone().or_else(|| prefab?.root.name.clone());
        OutlineNode { step: (self.file, node), name, id: definition.extra.id.clone(), children }
    }

    fn own_children(&mut self, node: NodeId) -> Vec<OutlineNode> {
        self.document.node(node).children().iter().map(|&child| self.part(child)).collect()
    }

    /// Applies overrides, with the children that each adds, to the objects that lie `depth` steps below the instance.
    fn overridden(
        &self,
        parts: &OutlineChildren,
        resolved: &[(&ResolvedOverride, Vec<OutlineNode>)],
        depth: usize,
    ) -> Arc<OutlineChildren> {
        let mut list = Vec::new();
        for part in &parts.list {
            let mut part = part.clone();
            let start = resolved.partition_point(|(entry, _)| entry.address[depth] < part.step);
            let end = resolved.partition_point(|(entry, _)| entry.address[depth] <= part.step);
            let mut below = &resolved[start..end];
            let own = below.first().filter(|(entry, _)| entry.address.len() == depth + 1);
            if own.is_some() {
                below = &below[1..];
            }
            if !below.is_empty() {
                part.children = self.overridden(&part.children, below, depth + 1);
            }
            if let Some((entry, added)) = own {
                let definition = &self.document.node(entry.node).definition;
                if definition.is_removed() {
                    continue;
                }
                part.name = definition.name.clone().or(part.name);
                part.children = appended(part.children, added);
            }
            list.push(part);
        }
        OutlineChildren::new(list)
    }
}

fn appended(parts: Arc<OutlineChildren>, more: &[OutlineNode]) -> Arc<OutlineChildren> {
    if more.is_empty() { parts } else { OutlineChildren::new([&parts.list[..], more].concat()) }
}
