//! The prefab files that a scene uses, and whether each can be expanded.
//!
//! *Analysing* a prefab reads it and the prefabs inside it, and works out its [`ExpandedSize`] without expanding
//! anything. So a cycle, or a few lines that would become millions of objects, is refused at once. The analysis is
//! kept until one of its files changes.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashMap;
use kiln_ecs_base::diagnostic::{Diagnostic, Place};
use kiln_ecs_base::multimap::MultiMap;

use super::budget::{Account, Footprint};
use super::document::{Document, FileContext, NodeId, SceneFile};
use super::files::Files;
use super::handles::FileId;
use super::limits::{MAX_DEPTH, MAX_OBJECTS, too_deep, too_many};
use super::outline::Outline;
use super::overrides::{OutlineBuilder, ResolvedOverride};
use super::report::Report;
use super::value::AuthoringTypes;

/// How large a prefab is with its own prefabs expanded.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ExpandedSize {
    pub(crate) footprint: Footprint,
    pub(crate) levels: u32,
}

impl ExpandedSize {
    /// What `instances` of it add to the objects that name it.
    pub(crate) fn inherited_by(self, instances: u64) -> Footprint {
        (self.footprint - Footprint::EMPTY_OBJECT).times(instances)
    }
}

#[derive(Default)]
struct PrefabFile {
    file: SceneFile,
    /// Why the file cannot be read at all, which is reported where it is named.
    unreadable: Option<String>,
    is_read: bool,
    /// Tells a cycle through links, in which every step has a new name.
    identity: PathBuf,
    analysis: Option<Analysis>,
}

struct Analysis {
    /// `None` if the prefab cannot be expanded.
    contents: Option<Expandable>,
    /// Levels of prefabs inside prefabs.
    nesting: u32,
    report: Report,
}

struct Expandable {
    size: ExpandedSize,
    outline: Arc<Outline>,
    /// The resolved overrides of each instance in the file that has any.
    resolved: HashMap<NodeId, Vec<ResolvedOverride>>,
}

#[derive(Default)]
pub(crate) struct Prefabs {
    prefabs: HashMap<FileId, PrefabFile>,
    /// For each file that an importer opened, the prefabs that were imported from it.
    companions: MultiMap<FileId, FileId>,
    /// For each prefab, the prefabs that have an instance of it.
    nested: MultiMap<FileId, FileId>,
    /// The analysed prefabs that have a problem or cannot be expanded.
    with_problems: BTreeSet<FileId>,
}

impl Prefabs {
    /// The document of a prefab that has been analysed.
    pub(crate) fn document(&self, file: FileId) -> &Document {
        &self.prefabs[&file].file.document
    }

    /// The root of a prefab that can be expanded.
    pub(crate) fn root(&self, file: FileId) -> Option<NodeId> {
        self.size(file).map(|_| self.document(file).node(NodeId::TOP).children()[0])
    }

    pub(crate) fn size(&self, file: FileId) -> Option<ExpandedSize> {
        self.expandable(file).map(|expandable| expandable.size)
    }

    pub(crate) fn outline(&self, file: FileId) -> Option<&Outline> {
        self.expandable(file).map(|expandable| &*expandable.outline)
    }

    pub(crate) fn overrides_of(&self, file: FileId, instance: NodeId) -> &[ResolvedOverride] {
        self.expandable(file)
            .and_then(|expandable| expandable.resolved.get(&instance))
            .map_or(&[], Vec::as_slice)
    }

    fn expandable(&self, file: FileId) -> Option<&Expandable> {
        self.prefabs.get(&file)?.analysis.as_ref()?.contents.as_ref()
    }

    /// Whether a prefab has an instance of `file`, or was read from it.
    pub(crate) fn uses(&self, file: FileId) -> bool {
        self.nested.contains_key(file) || self.companions.contains_key(file)
    }

    /// Forgets a prefab that nothing uses.
    pub(crate) fn release(&mut self, file: FileId, files: &Files) {
        let Some(prefab) = self.prefabs.remove(&file) else { return };
        prefab.unlink(file, files, &mut self.companions, &mut self.nested);
        files.budget.refund(Account::Prefabs, prefab.file.cost);
        self.with_problems.remove(&file);
    }

    /// Forgets what was known from the `changed` files. Returns every prefab that depends on them.
    pub(crate) fn invalidate(&mut self, changed: &BTreeSet<FileId>) -> BTreeSet<FileId> {
        let mut stale = BTreeSet::new();
        if changed.is_empty() {
            return stale;
        }
        for file in changed.iter().flat_map(|&file| self.companions.get(file).chain([file])) {
            if let Some(prefab) = self.prefabs.get_mut(&file) {
                prefab.is_read = false;
                stale.insert(file);
            }
        }
        let mut waiting: Vec<_> = stale.iter().copied().collect();
        while let Some(inner) = waiting.pop() {
            waiting.extend(self.nested.get(inner).filter(|&outer| stale.insert(outer)));
        }
        // A cycle is reported at only one of its files, so every failed prefab is analysed again.
        stale.extend(self.with_problems.iter().copied().filter(|&file| self.size(file).is_none()));
        for file in &stale {
            self.with_problems.remove(file);
            self.prefabs.entry(*file).and_modify(|prefab| prefab.analysis = None);
        }
        stale
    }

    /// Reads and analyses `file` and the prefabs inside it, unless that has been done. Returns `None` if the prefab
    /// cannot be expanded.
    pub(crate) fn analyse(
        &mut self,
        file: FileId,
        files: &Files,
        registry: &AuthoringTypes,
    ) -> Option<ExpandedSize> {
        // Depth first, with an explicit stack. A chain is followed to its end however long it is, so that the result
        // for a file does not depend on how the file was reached.
        let mut chain = Vec::new();
        let mut in_chain = BTreeSet::new();
        let mut unvisited = vec![vec![file]];
        while let Some(level) = unvisited.last_mut() {
            let Some(next) = level.pop() else {
                unvisited.pop();
                if let Some(&done) = chain.last() {
                    self.finish_analysis(done, files, &chain);
                    in_chain.remove(&self.prefabs[&done].identity);
                    chain.pop();
                }
                continue;
            };
            let prefab = self.prefabs.entry(next).or_default();
            if prefab.analysis.is_some() {
                continue;
            }
            prefab.identity = files.identity(next);
            if in_chain.insert(prefab.identity.clone()) {
                chain.push(next);
                unvisited.push(self.read(next, files, registry));
            }
        }
        self.size(file)
    }

    /// Reads `file` unless that has been done. Returns the prefabs inside it, last first.
    fn read(&mut self, file: FileId, files: &Files, registry: &AuthoringTypes) -> Vec<FileId> {
        let prefab = self.prefabs.entry(file).or_default();
        if !std::mem::replace(&mut prefab.is_read, true) {
            prefab.unlink(file, files, &mut self.companions, &mut self.nested);
            prefab.read(FileContext { file, path: &files.path(file), files, registry, workers: None });
            prefab.file.companions.iter().for_each(|&companion| self.companions.insert(companion, file));
            prefab.inner_prefabs().for_each(|inner| self.nested.insert(inner, file));
        }
        prefab.inner_prefabs().rev().collect()
    }

    /// Finishes the analysis of `file`, the last of `chain`, once the prefabs inside it have been analysed.
    fn finish_analysis(&mut self, file: FileId, files: &Files, chain: &[FileId]) {
        let mut report = Report::default();
        let inner =
            self.prefabs[&file].inner_prefabs().filter_map(|inner| self.prefabs[&inner].analysis.as_ref());
        let nesting = inner.map(|analysis| analysis.nesting).max().unwrap_or(0) + 1;
        if nesting == MAX_DEPTH + 1 {
            report.add(Diagnostic::error(too_nested()).at(Place::whole_file(files.path(file))));
        }
        let size = self.measure(file, files, chain, &mut report).filter(|_| nesting <= MAX_DEPTH);
        let contents = size.and_then(|size| self.build_outline(file, files, size, &mut report));
        let prefab = self.prefabs.entry(file).or_default();
        let has_problems =
            prefab.unreadable.is_some() || !prefab.file.report.is_empty() || !report.is_empty();
        if contents.is_none() || has_problems {
            self.with_problems.insert(file);
        }
        prefab.analysis = Some(Analysis { contents, nesting, report });
    }

    /// Builds the outline of a prefab whose size is within the limits.
    fn build_outline(
        &self,
        file: FileId,
        files: &Files,
        size: ExpandedSize,
        report: &mut Report,
    ) -> Option<Expandable> {
        let document = self.document(file);
        let outline_of =
            |inner| self.expandable(inner).expect("an inner prefab was analysed first").outline.clone();
        let mut builder = OutlineBuilder::new(file, document, &outline_of);
        let outline = builder.outline(document.node(NodeId::TOP).children()[0]);
        for (node, problem) in &builder.problems {
            report.add_located(problem, |problem| document.blame(problem, &files.path(file), *node, Some(0)));
        }
        if builder.is_too_deep {
            report.add(Diagnostic::error(too_deep()).at(Place::whole_file(files.path(file))));
            return None;
        }
        let levels = size.levels.max(outline.root.children.levels + 1);
        Some(Expandable {
            size: ExpandedSize { levels, ..size },
            outline: Arc::new(outline),
            resolved: builder.resolved,
        })
    }

    /// The expanded size of `file`, or `None` if it is malformed, too large or part of a cycle.
    fn measure(
        &self,
        file: FileId,
        files: &Files,
        chain: &[FileId],
        report: &mut Report,
    ) -> Option<ExpandedSize> {
        let prefab = &self.prefabs[&file];
        let path = files.path(file);
        let document = &prefab.file.document;
        let roots = document.node(NodeId::TOP).children();
        if roots.len() != 1 {
            if !prefab.file.is_outdated {
                let message = format!("a prefab has one root object, and this file has {}", roots.len());
                let place = roots
                    .get(1)
                    .map_or(Place::whole_file(&path), |&second| document.place(&path, second, Some(0)));
                report
                    .add(Diagnostic::error(message).with_help("put the objects under one parent").at(place));
            }
            return None;
        }
        let mut size = ExpandedSize { footprint: document.footprint(), levels: document.height(NodeId::TOP) };
        let mut is_whole = true;
        for &inner in document.instances().prefabs() {
            let mut nodes = document.instances().of(inner);
            if let Some(inside) = self.size(inner) {
                let above = nodes.map(|node| document.lineage(node).count() as u32 - 1).max().unwrap_or(0);
                size.footprint = size.footprint + inside.inherited_by(document.instances().count(inner));
                size.levels = size.levels.max(above + inside.levels);
                continue;
            }
            is_whole = false;
            let is_inner = |outer| self.prefabs[outer].identity == self.prefabs[&inner].identity;
            let Some(start) = chain.iter().position(is_inner) else { continue };
            let cycle: Vec<_> =
                chain[start..].iter().chain([&inner]).map(|&file| files.relative_path(file)).collect();
            let problem = format!("prefab cycle: {}", cycle.join(" → "));
            report.add(blame_instance(Diagnostic::error(problem), document, file, files, nodes.next()?));
        }
        let excess = (size.footprint.objects > MAX_OBJECTS).then(too_many);
        let excess = excess.or((size.levels > MAX_DEPTH).then(too_deep));
        if let Some(excess) = excess {
            report.add(Diagnostic::error(excess).at(Place::whole_file(path)));
            return None;
        }
        is_whole.then_some(size)
    }

    /// Reports on the prefabs that the scene's `document` and `templates` lead to.
    pub(crate) fn report(
        &self,
        document: &Document,
        templates: &BTreeSet<FileId>,
        files: &Files,
        report: &mut Report,
    ) {
        if self.with_problems.is_empty() {
            return;
        }
        let mut seen = templates.clone();
        let mut waiting: Vec<_> = templates.iter().copied().chain([FileId::SCENE]).collect();
        while let Some(file) = waiting.pop() {
            let prefab = self.prefabs.get(&file);
            if let Some(prefab) = prefab {
                report.include(&prefab.file.report);
                prefab.analysis.iter().for_each(|analysis| report.include(&analysis.report));
            }
            let document = prefab.map_or(document, |prefab| &prefab.file.document);
            for inner in document.instances().prefabs() {
                let Some(prefab) = self.prefabs.get(inner) else { continue };
                if let (Some(reason), Some(node)) =
                    (&prefab.unreadable, document.instances().of(*inner).next())
                {
                    report
                        .add_error(|| blame_instance(Diagnostic::error(reason), document, file, files, node));
                }
                waiting.extend(seen.insert(*inner).then_some(*inner));
            }
        }
    }
}

impl PrefabFile {
    fn inner_prefabs(&self) -> impl DoubleEndedIterator<Item = FileId> {
        self.file.document.instances().prefabs().iter().copied()
    }

    /// Removes this prefab, `file`, from the users of other files.
    fn unlink(
        &self,
        file: FileId,
        files: &Files,
        companions: &mut MultiMap<FileId, FileId>,
        nested: &mut MultiMap<FileId, FileId>,
    ) {
        files.mark_maybe_unused(self.inner_prefabs().chain(self.file.companions.iter().copied()));
        self.file.companions.iter().for_each(|&companion| companions.remove(companion, file));
        self.inner_prefabs().for_each(|inner| nested.remove(inner, file));
    }

    fn read(&mut self, context: FileContext<'_>) {
        self.unreadable = None;
        match context.files.read(context.file) {
            Ok(bytes) => drop(self.file.read(bytes.to_vec(), context)),
            Err(reason) => {
                self.unreadable = Some(reason.to_string());
                self.file.fail(Report::default());
            }
        }
        // Instances of a changed prefab are expanded whole, so they need no log.
        self.file.document.take_log();
    }
}

fn too_nested() -> String {
    format!("prefabs are nested deeper than the limit of {MAX_DEPTH} levels")
}

fn blame_instance(
    diagnostic: Diagnostic,
    document: &Document,
    file: FileId,
    files: &Files,
    node: NodeId,
) -> Diagnostic {
    let offset = document.node(node).definition.extra.prefab.and_then(|(_, offset)| offset);
    document.blame(diagnostic, &files.path(file), node, offset)
}
