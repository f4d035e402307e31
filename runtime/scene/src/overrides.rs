//! Which object each override is aimed at, and what is wrong with an instance.
//!
//! [`review`] looks up the overrides of one instance in its prefab's outline. A [`Drafter`] does that for every instance
//! in a prefab file, and so works out the outline of that file in turn.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashSet;
use kiln_ecs_base::diagnostic::Diagnostic;

use super::document::{Document, NodeId};
use super::handles::FileId;
use super::limits::{MAX_DEPTH, MAX_REPORTED};
use super::outline::{Address, Outline, Part, Parts, Step};
use super::syntax::shortened;

/// An override, and the address of its target below the instance.
pub(crate) struct Aim {
    pub(crate) address: Address,
    pub(crate) node: NodeId,
}

/// Each with the node to blame. They have no place yet, since an edit elsewhere can move that.
pub(crate) type Problems = Vec<(NodeId, Diagnostic)>;

/// The aims of the overrides of `instance`, in order of address. `prefab` is `None` if it names no prefab.
pub(crate) fn review(
    document: &Document,
    instance: NodeId,
    prefab: Option<&Outline>,
    problems: &mut Problems,
) -> Vec<Aim> {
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
    let mut warn_of_namesakes = |parent: NodeId, address: &[Step], inherited: &Parts| {
        for &child in document.node(parent).children() {
            let Some(name) = &document.node(child).definition.name else { continue };
            if inherited.named(name).any(|part| !removed.contains(&*[address, &[part.step]].concat())) {
                problems.push((child, namesake(name)));
            }
        }
    };
    warn_of_namesakes(instance, &[], &prefab.root.children);
    for (address, (node, inherited)) in &targets {
        warn_of_namesakes(*node, address, inherited);
    }
    targets.into_iter().map(|(address, (node, _))| Aim { address, node }).collect()
}

fn namesake(name: &str) -> Diagnostic {
    let name = shortened(name);
    Diagnostic::warning(format!("the prefab has a child called \"{name}\" already, and this adds a second"))
        .with_help(
            "to change the prefab's, name it under `overrides`; to add another, give this one its own name",
        )
}

/// Works out the outline of one prefab file, from those of the prefabs inside it.
pub(crate) struct Drafter<'d> {
    file: FileId,
    document: &'d Document,
    outline_of: &'d dyn Fn(FileId) -> Arc<Outline>,
    /// Those of each instance that has overrides.
    pub(crate) aims: BTreeMap<NodeId, Vec<Aim>>,
    pub(crate) problems: Problems,
    /// Whether children that overrides add pass the limit on levels. The outline is then cut short.
    pub(crate) is_too_deep: bool,
    no_children: Arc<Parts>,
}

impl<'d> Drafter<'d> {
    pub(crate) fn new(
        file: FileId,
        document: &'d Document,
        outline_of: &'d dyn Fn(FileId) -> Arc<Outline>,
    ) -> Self {
        Self {
            file,
            document,
            outline_of,
            aims: BTreeMap::new(),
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

    fn part(&mut self, node: NodeId) -> Part {
        let definition = &self.document.node(node).definition;
        let prefab = definition.prefab_file().map(self.outline_of);
        let aims = review(self.document, node, prefab.as_deref(), &mut self.problems);
        let mut children = prefab.as_ref().map_or(&self.no_children, |prefab| &prefab.root.children).clone();
        if !aims.is_empty() {
            let added = aims.iter().map(|aim| (aim, self.own_children(aim.node))).collect::<Vec<_>>();
            children = self.overridden(&children, &added, 0);
            self.aims.insert(node, aims);
        }
        children = appended(children, &self.own_children(node));
        if children.levels >= MAX_DEPTH {
            self.is_too_deep = true;
            children = self.no_children.clone();
        }
        let name = definition.name.clone().or_else(|| prefab?.root.name.clone());
        Part { step: (self.file, node), name, id: definition.rare.id.clone(), children }
    }

    fn own_children(&mut self, node: NodeId) -> Vec<Part> {
        self.document.node(node).children().iter().map(|&child| self.part(child)).collect()
    }

    /// `parts`, which lie `depth` steps down, with each aim carried out and the children that it adds.
    fn overridden(&self, parts: &Parts, aims: &[(&Aim, Vec<Part>)], depth: usize) -> Arc<Parts> {
        let mut list = Vec::new();
        for part in &parts.list {
            let mut part = part.clone();
            let start = aims.partition_point(|(aim, _)| aim.address[depth] < part.step);
            let end = aims.partition_point(|(aim, _)| aim.address[depth] <= part.step);
            let mut below = &aims[start..end];
            let own = below.first().filter(|(aim, _)| aim.address.len() == depth + 1);
            if own.is_some() {
                below = &below[1..];
            }
            if !below.is_empty() {
                part.children = self.overridden(&part.children, below, depth + 1);
            }
            if let Some((aim, added)) = own {
                let definition = &self.document.node(aim.node).definition;
                if definition.is_removed() {
                    continue;
                }
                part.name = definition.name.clone().or(part.name);
                part.children = appended(part.children, added);
            }
            list.push(part);
        }
        Parts::new(list)
    }
}

fn appended(parts: Arc<Parts>, more: &[Part]) -> Arc<Parts> {
    if more.is_empty() { parts } else { Parts::new([&parts.list[..], more].concat()) }
}
