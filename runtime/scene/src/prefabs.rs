//! The prefab files that a scene uses, and whether each can be expanded.
//!
//! A *survey* reads a prefab and those inside it, and works out its [`Extent`] without expanding anything. So a cycle,
//! or a few lines that would become millions of objects, is refused at once. A survey lasts until a file in it changes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use kiln_ecs_base::diagnostic::{Diagnostic, Place};

use super::document::{Document, FileContext, NodeId, SceneFile};
use super::files::Files;
use super::handles::FileId;
use super::limits::{MAX_DEPTH, MAX_OBJECTS, too_deep, too_many};
use super::outline::Outline;
use super::overrides::{Aim, Drafter};
use super::report::Report;
use super::value::AuthoringTypes;

/// How large a prefab is with its own prefabs expanded.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extent {
    pub(crate) objects: u64,
    pub(crate) levels: u32,
}

#[derive(Default)]
struct PrefabFile {
    file: SceneFile,
    /// Why the file cannot be read at all, which is reported where it is named.
    unreadable: Option<String>,
    is_read: bool,
    survey: Option<Survey>,
}

struct Survey {
    /// `None` if the prefab cannot be expanded.
    contents: Option<Surveyed>,
    /// Levels of prefabs inside prefabs.
    nesting: u32,
    report: Report,
}

struct Surveyed {
    extent: Extent,
    outline: Arc<Outline>,
    /// Those of each instance in the file that has overrides.
    aims: BTreeMap<NodeId, Vec<Aim>>,
}

/// Pairs of a file and a prefab that uses it.
#[derive(Default)]
struct Users(BTreeSet<(FileId, FileId)>);

impl Users {
    fn of(&self, file: FileId) -> impl Iterator<Item = FileId> {
        let from = self.0.range((file, FileId::SCENE)..);
        from.take_while(move |&&(used, _)| used == file).map(|&(_, user)| user)
    }

    fn add(&mut self, user: FileId, used: impl IntoIterator<Item = FileId>) {
        self.0.extend(used.into_iter().map(|file| (file, user)));
    }

    fn remove(&mut self, user: FileId, used: impl IntoIterator<Item = FileId>) {
        for file in used {
            self.0.remove(&(file, user));
        }
    }
}

#[derive(Default)]
pub(crate) struct Prefabs {
    prefabs: BTreeMap<FileId, PrefabFile>,
    /// Each file that a prefab was read from, with that prefab: those that its importer opened.
    companions: Users,
    /// Each prefab, with those that have an instance of it.
    nested: Users,
    /// The surveyed prefabs that have a problem or cannot be expanded.
    troubled: BTreeSet<FileId>,
}

impl Prefabs {
    /// The document of a prefab that has been surveyed.
    pub(crate) fn document(&self, file: FileId) -> &Document {
        &self.prefabs[&file].file.document
    }

    /// The root of a prefab that can be expanded.
    pub(crate) fn root(&self, file: FileId) -> Option<NodeId> {
        self.extent(file).map(|_| self.document(file).node(NodeId::TOP).children()[0])
    }

    pub(crate) fn extent(&self, file: FileId) -> Option<Extent> {
        self.surveyed(file).map(|surveyed| surveyed.extent)
    }

    pub(crate) fn outline(&self, file: FileId) -> Option<&Outline> {
        self.surveyed(file).map(|surveyed| &*surveyed.outline)
    }

    pub(crate) fn aims(&self, file: FileId, instance: NodeId) -> &[Aim] {
        self.surveyed(file).and_then(|surveyed| surveyed.aims.get(&instance)).map_or(&[], Vec::as_slice)
    }

    fn surveyed(&self, file: FileId) -> Option<&Surveyed> {
        self.prefabs.get(&file)?.survey.as_ref()?.contents.as_ref()
    }

    /// Whether a prefab has an instance of `file`, or was read from it.
    pub(crate) fn uses(&self, file: FileId) -> bool {
        self.nested.of(file).chain(self.companions.of(file)).next().is_some()
    }

    /// Forgets a prefab that nothing uses.
    pub(crate) fn release(&mut self, file: FileId, files: &Files) {
        let Some(prefab) = self.prefabs.remove(&file) else { return };
        files.doubt(prefab.inner_prefabs().chain(prefab.file.companions.iter().copied()));
        self.companions.remove(file, prefab.file.companions.iter().copied());
        self.nested.remove(file, prefab.inner_prefabs());
        self.troubled.remove(&file);
    }

    /// Forgets what was known from the `changed` files. Returns every prefab that depends on them.
    pub(crate) fn invalidate(&mut self, changed: &BTreeSet<FileId>) -> BTreeSet<FileId> {
        let mut stale = BTreeSet::new();
        if changed.is_empty() {
            return stale;
        }
        for file in changed.iter().flat_map(|&file| self.companions.of(file).chain([file])) {
            if let Some(prefab) = self.prefabs.get_mut(&file) {
                prefab.is_read = false;
                stale.insert(file);
            }
        }
        let mut waiting: Vec<_> = stale.iter().copied().collect();
        while let Some(inner) = waiting.pop() {
            waiting.extend(self.nested.of(inner).filter(|&outer| stale.insert(outer)));
        }
        // A cycle is blamed on one of its files, so failures are all surveyed anew.
        stale.extend(self.troubled.iter().copied().filter(|&file| self.extent(file).is_none()));
        for file in &stale {
            self.troubled.remove(file);
            self.prefabs.entry(*file).and_modify(|prefab| prefab.survey = None);
        }
        stale
    }

    /// Reads `file` and the prefabs inside it, unless that has been done.
    pub(crate) fn survey(
        &mut self,
        file: FileId,
        files: &Files,
        registry: &AuthoringTypes,
    ) -> Option<Extent> {
        // Depth first, on a stack of its own: a chain is followed to its end however long it is, so that what is
        // found out about a file does not depend on the way to it.
        let mut chain = Vec::new();
        let mut in_chain = BTreeSet::new();
        let mut unvisited = vec![vec![file]];
        while let Some(level) = unvisited.last_mut() {
            let Some(next) = level.pop() else {
                unvisited.pop();
                if let Some(&done) = chain.last() {
                    self.conclude(done, files, &chain);
                    in_chain.remove(&done);
                    chain.pop();
                }
                continue;
            };
            if self.prefabs.entry(next).or_default().survey.is_none() && in_chain.insert(next) {
                chain.push(next);
                unvisited.push(self.read(next, files, registry));
            }
        }
        self.extent(file)
    }

    /// Reads `file` unless that has been done. Gives the prefabs inside it, last first.
    fn read(&mut self, file: FileId, files: &Files, registry: &AuthoringTypes) -> Vec<FileId> {
        let prefab = self.prefabs.entry(file).or_default();
        if !std::mem::replace(&mut prefab.is_read, true) {
            files.doubt(prefab.inner_prefabs().chain(prefab.file.companions.iter().copied()));
            self.companions.remove(file, prefab.file.companions.iter().copied());
            self.nested.remove(file, prefab.inner_prefabs());
            prefab.read(FileContext { file, path: &files.path(file), files, registry, workers: None });
            self.companions.add(file, prefab.file.companions.iter().copied());
            self.nested.add(file, prefab.inner_prefabs());
        }
        prefab.inner_prefabs().rev().collect()
    }

    /// Ends the survey of `file`, the last of `chain`, once the prefabs inside it have been surveyed.
    fn conclude(&mut self, file: FileId, files: &Files, chain: &[FileId]) {
        let mut report = Report::default();
        let inner =
            self.prefabs[&file].inner_prefabs().filter_map(|inner| self.prefabs[&inner].survey.as_ref());
        let nesting = inner.map(|survey| survey.nesting).max().unwrap_or(0) + 1;
        if nesting == MAX_DEPTH + 1 {
            report.add(Diagnostic::error(too_nested()).at(Place::whole_file(files.path(file))));
        }
        let extent = self.measure(file, files, chain, &mut report).filter(|_| nesting <= MAX_DEPTH);
        let contents = extent.and_then(|extent| self.draft(file, files, extent, &mut report));
        let prefab = self.prefabs.entry(file).or_default();
        let has_problems =
            prefab.unreadable.is_some() || !prefab.file.report.is_empty() || !report.is_empty();
        if contents.is_none() || has_problems {
            self.troubled.insert(file);
        }
        prefab.survey = Some(Survey { contents, nesting, report });
    }

    /// Works out the outline of a prefab that has an extent.
    fn draft(&self, file: FileId, files: &Files, extent: Extent, report: &mut Report) -> Option<Surveyed> {
        let document = self.document(file);
        let outline_of = |inner| self.surveyed(inner).expect("it has an extent").outline.clone();
        let mut drafter = Drafter::new(file, document, &outline_of);
        let outline = drafter.outline(document.node(NodeId::TOP).children()[0]);
        for (node, problem) in &drafter.problems {
            report.add_located(problem, |problem| document.blame(problem, &files.path(file), *node, Some(0)));
        }
        if drafter.is_too_deep {
            report.add(Diagnostic::error(too_deep()).at(Place::whole_file(files.path(file))));
            return None;
        }
        let levels = extent.levels.max(outline.root.children.levels + 1);
        Some(Surveyed { extent: Extent { levels, ..extent }, outline: Arc::new(outline), aims: drafter.aims })
    }

    fn measure(&self, file: FileId, files: &Files, chain: &[FileId], report: &mut Report) -> Option<Extent> {
        let prefab = &self.prefabs[&file];
        let path = files.path(file);
        let document = &prefab.file.document;
        let roots = document.node(NodeId::TOP).children();
        if roots.len() != 1 {
            if !prefab.file.is_behind {
                let message = format!("a prefab has one root object, and this file has {}", roots.len());
                let place = roots
                    .get(1)
                    .map_or(Place::whole_file(&path), |&second| document.place(&path, second, Some(0)));
                report
                    .add(Diagnostic::error(message).with_help("put the objects under one parent").at(place));
            }
            return None;
        }
        let mut extent = Extent { objects: document.object_count(), levels: document.height(NodeId::TOP) };
        let mut is_whole = true;
        for (&inner, nodes) in document.instances() {
            if let Some(inside) = self.extent(inner) {
                let above =
                    nodes.iter().map(|&node| document.lineage(node).count() as u32 - 1).max().unwrap_or(0);
                extent.objects += (inside.objects - 1) * nodes.len() as u64;
                extent.levels = extent.levels.max(above + inside.levels);
                continue;
            }
            is_whole = false;
            let Some(start) = chain.iter().position(|&outer| outer == inner) else { continue };
            let cycle: Vec<_> =
                chain[start..].iter().chain([&inner]).map(|&file| files.relative_path(file)).collect();
            let problem = format!("prefab cycle: {}", cycle.join(" → "));
            report.add(blame_instance(Diagnostic::error(problem), document, file, files, *nodes.first()?));
        }
        let excess = (extent.objects > MAX_OBJECTS).then(too_many);
        let excess = excess.or((extent.levels > MAX_DEPTH).then(too_deep));
        if let Some(excess) = excess {
            report.add(Diagnostic::error(excess).at(Place::whole_file(path)));
            return None;
        }
        is_whole.then_some(extent)
    }

    /// Reports on the prefabs that the scene's `document` and `templates` lead to.
    pub(crate) fn report(
        &self,
        document: &Document,
        templates: &BTreeSet<FileId>,
        files: &Files,
        report: &mut Report,
    ) {
        if self.troubled.is_empty() {
            return;
        }
        let mut seen = templates.clone();
        let mut waiting: Vec<_> = templates.iter().copied().chain([FileId::SCENE]).collect();
        while let Some(file) = waiting.pop() {
            let prefab = self.prefabs.get(&file);
            if let Some(prefab) = prefab {
                report.include(&prefab.file.report);
                prefab.survey.iter().for_each(|survey| report.include(&survey.report));
            }
            let document = prefab.map_or(document, |prefab| &prefab.file.document);
            for (inner, nodes) in document.instances() {
                let Some(prefab) = self.prefabs.get(inner) else { continue };
                if let (Some(reason), Some(&node)) = (&prefab.unreadable, nodes.first()) {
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
        self.file.document.instances().keys().copied()
    }

    fn read(&mut self, source: FileContext<'_>) {
        self.unreadable = None;
        match source.files.read(source.file) {
            Ok(bytes) => drop(self.file.read(bytes.to_vec(), source)),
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
    let offset = document.node(node).definition.rare.prefab.and_then(|(_, offset)| offset);
    document.blame(diagnostic, &files.path(file), node, offset)
}
