//! Updating the objects after their files have changed.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use foldhash::HashMap;
use kiln_ecs_base::diagnostic::{Diagnostic, Place};

use super::expand::ChangedChildren;
use super::links::Link;
use super::{Objects, hash_of};
use crate::budget::Footprint;
use crate::document::{NameKey, NodeId};
use crate::handles::{FileId, Object};
use crate::limits::too_deep;
use crate::report::Report;
use crate::sources::Sources;

/// Work that has been found and not yet done.
#[derive(Default)]
pub(super) struct Pending {
    pub(super) to_decode: Vec<Object>,
    /// Children that left the list of a parent.
    pub(super) dropped: Vec<(Object, Object)>,
    /// Links whose users have to be decoded again.
    pub(super) links: Vec<Link>,
    /// Instances whose prefab does not fit under the limit on levels.
    pub(super) too_deep: Vec<NodeId>,
    /// The prefabs whose instances have to be expanded whole.
    pub(super) stale_prefabs: BTreeSet<FileId>,
    /// The prefabs that fields refer to, directly or not, including any that cannot be expanded.
    named_prefabs: BTreeSet<FileId>,
    totals: Option<PrefabTotals>,
    /// Whether the templates have to be counted even if none has changed.
    must_count: bool,
    /// The memory of the templates, when they were last counted.
    template_bytes: u64,
}

/// Cached facts about the prefabs in use, which spare an edit from visiting them all.
#[derive(Default)]
struct PrefabTotals {
    /// The version of the scene's instances that these totals are for.
    instances_version: u64,
    /// What the scene's instances get from their prefabs, in all and for each prefab.
    inherited: Footprint,
    inherited_by_prefab: HashMap<FileId, Footprint>,
    /// The prefabs' warnings, if they were checked since a file or template last changed and had no errors. Errors
    /// are not cached, since they point into the scene's text, which any edit can move.
    warnings: Option<Report>,
}

/// Sorts the keys of a hash map, so that problems are reported in the same order in every run.
fn in_order<'o>(objects: impl Iterator<Item = &'o Object>) -> Vec<Object> {
    let mut objects: Vec<_> = objects.copied().collect();
    objects.sort_unstable();
    objects
}

impl Objects {
    /// Makes the objects what the sources say, and reports all that is wrong with them.
    pub(crate) fn update(
        &mut self,
        sources: &mut Sources,
        changed_files: BTreeSet<FileId>,
        report: &mut Report,
    ) {
        self.free.append(&mut self.free_later);
        self.assets.invalidate(&changed_files);
        self.pending.stale_prefabs.extend(sources.prefabs.invalidate(&changed_files));
        self.pending
            .links
            .extend(changed_files.iter().flat_map(|&file| [Link::DataFile(file), Link::Prefab(file)]));
        let mut totals = self.take_totals(sources);
        if !changed_files.is_empty() {
            totals.warnings = None;
        }
        self.changes.files.extend(changed_files);
        let in_scene = sources.scene.document.footprint() + totals.inherited;
        if let Err(excess) =
            sources.admit(in_scene + Footprint { objects: 0, bytes: self.pending.template_bytes })
        {
            // A prefab that was refused says where the memory went.
            if sources.files.budget.is_exhausted() {
                sources.prefabs.report(&sources.scene.document, &BTreeSet::new(), &sources.files, report);
            }
            self.pending.totals = Some(PrefabTotals { warnings: None, ..totals });
            return report.add(Diagnostic::error(excess).at(Place::whole_file(sources.files.scene_path())));
        }
        let stale = self.pending.stale_prefabs.clone();
        self.update_scene(sources, &stale);
        self.pending.to_decode.extend(take(&mut self.faults).into_keys());
        if totals.warnings.is_some() {
            self.decode_pending(sources);
        }
        let prefab_report = match totals.warnings.take().filter(|_| !self.links.prefabs.has_changed()) {
            Some(warnings) => warnings,
            None => self.check_prefabs(sources, stale, in_scene),
        };
        self.pending.stale_prefabs.clear();
        report.include(&prefab_report);
        totals.warnings = (!prefab_report.has_errors()).then_some(prefab_report);
        self.pending.totals = Some(totals);

        let document = &sources.scene.document;
        let path = sources.files.scene_path();
        for &node in &self.pending.too_deep {
            report.add_error(|| document.blame(Diagnostic::error(too_deep()), path, node, Some(0)));
        }
        for (node, problem) in
            in_order(self.instance_problems.keys()).iter().flat_map(|object| &self.instance_problems[object])
        {
            report.add_located(problem, |problem| document.blame(problem, path, *node, Some(0)));
        }
        self.report_faults(sources, report);
    }

    pub(crate) fn report_faults(&self, sources: &Sources, report: &mut Report) {
        for object in in_order(self.faults.keys()) {
            for (of_type, fault) in &self.faults[&object] {
                report.add_error(|| self.located(sources, object, *of_type, fault));
            }
        }
    }

    /// Makes the next update check the templates against the object limit.
    pub(crate) fn count_again(&mut self) {
        self.pending.must_count = true;
        if let Some(totals) = &mut self.pending.totals {
            totals.warnings = None;
        }
    }

    /// The cached totals with the stale prefabs counted again, or new totals if the instances have changed.
    fn take_totals(&mut self, sources: &mut Sources) -> PrefabTotals {
        let Sources { files, registry, scene, prefabs, .. } = sources;
        let instances = scene.document.instances();
        let instances_version = instances.version;
        if let Some(outdated) =
            self.pending.totals.take_if(|last| last.instances_version != instances_version)
        {
            files.mark_maybe_unused(
                outdated.inherited_by_prefab.into_keys().filter(|file| instances.count(*file) == 0),
            );
        }
        let last = self.pending.totals.take();
        let to_count = match last {
            Some(_) => &self.pending.stale_prefabs,
            None => instances.prefabs(),
        };
        let mut totals = last.unwrap_or(PrefabTotals { instances_version, ..PrefabTotals::default() });
        for &file in to_count.iter().filter(|&&file| instances.count(file) > 0) {
            let size = prefabs.analyse(file, files, registry);
            let inherited = size.map(|size| size.inherited_by(instances.count(file))).unwrap_or_default();
            let old = totals.inherited_by_prefab.insert(file, inherited).unwrap_or_default();
            totals.inherited = totals.inherited - old + inherited;
        }
        totals
    }

    /// Updates the templates, given that the scene itself takes `in_scene`, and reports the problems of every
    /// prefab in use.
    fn check_prefabs(
        &mut self,
        sources: &mut Sources,
        stale: BTreeSet<FileId>,
        in_scene: Footprint,
    ) -> Report {
        let mut report = Report::default();
        self.update_templates(sources, stale, in_scene, &mut report);
        sources.prefabs.report(
            &sources.scene.document,
            &self.pending.named_prefabs,
            &sources.files,
            &mut report,
        );
        report
    }

    /// Reads the `templates`, and checks that they fit beside the scene. So must the placed copies of those that are
    /// `due`, which grow with them before any baker runs.
    fn admit_templates(
        &mut self,
        sources: &mut Sources,
        templates: &BTreeSet<FileId>,
        due: &BTreeSet<FileId>,
        in_scene: Footprint,
    ) -> Result<(), String> {
        let Sources { files, registry, prefabs, .. } = sources;
        let mut footprint = |file| {
            prefabs.analyse(file, files, registry).map_or(Footprint::EMPTY_OBJECT, |size| size.footprint)
        };
        let in_templates = templates.iter().fold(Footprint::default(), |sum, &file| sum + footprint(file));
        let in_copies = due
            .iter()
            .fold(Footprint::default(), |sum, &file| sum + footprint(file).times(self.copies_of(file)));
        sources.admit(in_scene + in_templates)?;
        self.pending.template_bytes = in_templates.bytes;
        sources.files.budget.admit(in_copies.bytes)
    }

    fn update_scene(&mut self, sources: &mut Sources, stale: &BTreeSet<FileId>) {
        let log = sources.scene.document.take_log();
        let document = &sources.scene.document;
        let is_first = self.of_node.is_empty();
        self.of_node.resize(document.capacity(), None);
        if is_first {
            self.records.reserve(document.capacity());
            self.by_guid.reserve(document.capacity(), |listed| hash_of(self.records[listed.index()].guid));
            self.of_node[NodeId::TOP.index()] = Some((0, Object::TOP));
            return self.refresh(sources, Object::TOP, false, ChangedChildren::All, &[]);
        }
        // Parents come first, since an object's guid follows from its parent's.
        let mut work = BTreeMap::<(usize, NodeId), (bool, Vec<NameKey>)>::new();
        let by_depth = |node| (document.lineage(node).count(), node);
        let is_alive = |node| document.get(node).is_some();
        let instances = stale.iter().flat_map(|&file| document.instances().of(file));
        for node in log
            .redefined
            .into_iter()
            .chain(instances)
            .chain(take(&mut self.pending.too_deep))
            .filter(|&node| is_alive(node))
        {
            // What is written in an override takes effect when its instance is expanded.
            let node = document.overriding_instance(node).unwrap_or(node);
            work.entry(by_depth(node)).or_default().0 = true;
        }
        for (node, key) in log.regrouped.into_iter().filter(|&(node, _)| is_alive(node)) {
            match document.overriding_instance(node) {
                Some(instance) => work.entry(by_depth(instance)).or_default().0 = true,
                None => work.entry(by_depth(node)).or_default().1.push(key),
            }
        }
        for ((_, node), (is_redefined, mut keys)) in work {
            keys.sort_unstable();
            if let Some(object) = self.of_node(node, document.node(node).generation) {
                self.refresh(sources, object, is_redefined, ChangedChildren::Named(&keys), &[]);
            }
        }
    }

    /// Decodes, and expands the prefabs that decoded fields name, until neither leads to more.
    fn update_templates(
        &mut self,
        sources: &mut Sources,
        stale: BTreeSet<FileId>,
        in_scene: Footprint,
        report: &mut Report,
    ) {
        let mut wanted = take(&mut self.pending.named_prefabs);
        let mut due: BTreeSet<_> = wanted
            .iter()
            .copied()
            .filter(|file| stale.contains(file) || !self.templates.contains_key(file))
            .collect();
        loop {
            let mut admission = Ok(());
            if !due.is_empty() || take(&mut self.pending.must_count) {
                admission = self.admit_templates(sources, &wanted, &due, in_scene);
            }
            let fits = admission.is_ok();
            for file in due {
                match sources.prefabs.root(file).filter(|_| fits) {
                    Some(root) => self.expand_template(sources, file, root),
                    None => self.remove_template(file),
                }
            }
            self.decode_pending(sources);
            let named = self.links.prefabs.take_reachable().unwrap_or_else(|| wanted.clone());
            wanted.difference(&named).for_each(|&file| self.remove_template(file));
            // What did not fit is tried again if something else has made room.
            let has_more_room = !fits && !wanted.is_subset(&named);
            let is_due = |file: &FileId| {
                !self.templates.contains_key(file) && (has_more_room || !wanted.contains(file))
            };
            due = named.iter().copied().filter(is_due).collect();
            wanted = named;
            if let (Err(excess), false) = (admission, has_more_room) {
                self.pending.must_count = true;
                report.add(Diagnostic::error(excess).at(Place::whole_file(sources.files.scene_path())));
            }
            if due.is_empty() {
                break self.pending.named_prefabs = wanted;
            }
        }
    }

    fn remove_template(&mut self, file: FileId) {
        self.remove_copies(file);
        if let Some(root) = self.templates.remove(&file) {
            self.remove_from(root, Object::TOP);
        }
    }

    pub(crate) fn decode_pending(&mut self, sources: &Sources) {
        take(&mut self.pending.dropped)
            .into_iter()
            .for_each(|(child, parent)| self.remove_from(child, parent));
        let mut objects = take(&mut self.pending.to_decode);
        let mut links = take(&mut self.pending.links);
        links.sort_unstable();
        links.dedup();
        for link in links {
            objects.extend(self.links.users.get(link));
        }
        objects.retain(|&object| self.is_alive(object));
        objects.sort_unstable();
        objects.dedup();
        self.decode(sources, &objects);
    }
}
