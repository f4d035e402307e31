//! Catching up with what happened to the files.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use kiln_ecs_base::diagnostic::{Diagnostic, Place};

use super::expand::Regroup;
use super::links::Link;
use super::{Objects, hash_of};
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
    /// Links whose holders have to be decoded again.
    pub(super) links: BTreeSet<Link>,
    /// Instances whose prefab does not fit under the limit on levels.
    pub(super) too_deep: Vec<NodeId>,
    stale_prefabs: BTreeSet<FileId>,
    /// The prefabs that fields lead to, those that cannot be expanded too.
    named_prefabs: BTreeSet<FileId>,
    census: Option<PrefabCensus>,
    /// Whether the templates have to be counted even if none has changed.
    must_count: bool,
}

/// What an update found out about the prefabs in use. While it holds, an edit need not visit them all.
#[derive(Default)]
struct PrefabCensus {
    /// It holds until this changes.
    instances_version: u64,
    /// How many objects the scene's instances have below their roots, and that for each prefab.
    placed_objects: u64,
    placed_by_prefab: BTreeMap<FileId, u64>,
    /// What is wrong with the prefabs, if it has been looked for since a file or the templates last changed and no more
    /// than warnings were found. An error points into the scene's text, which any edit can move.
    warnings: Option<Report>,
}

impl Objects {
    /// Makes the objects what the sources say, and reports all that is wrong with them.
    pub(crate) fn update(
        &mut self,
        sources: &mut Sources,
        changed_files: BTreeSet<FileId>,
        report: &mut Report,
    ) {
        self.free.append(&mut self.freed);
        self.assets.invalidate(&changed_files);
        self.pending.stale_prefabs.extend(sources.prefabs.invalidate(&changed_files));
        self.pending
            .links
            .extend(changed_files.iter().flat_map(|&file| [Link::DataFile(file), Link::Prefab(file)]));
        let mut census = self.take_census(sources);
        if !changed_files.is_empty() {
            census.warnings = None;
        }
        self.changes.files.extend(changed_files);
        let in_scene = sources.scene.document.object_count() + census.placed_objects;
        if let Err(excess) = sources.object_limit.admit(self.living, in_scene) {
            self.pending.census = Some(PrefabCensus { warnings: None, ..census });
            return report.add(Diagnostic::error(excess).at(Place::whole_file(sources.files.scene_path())));
        }
        let stale = take(&mut self.pending.stale_prefabs);
        self.update_scene(sources, &stale);
        self.pending.to_decode.extend(take(&mut self.faults).into_keys());
        if census.warnings.is_some() {
            self.decode_pending(sources);
        }
        let prefab_report = match census.warnings.take().filter(|_| !self.links.prefabs.has_changed()) {
            Some(warnings) => warnings,
            None => self.review_prefabs(sources, stale, in_scene),
        };
        report.include(&prefab_report);
        census.warnings = (!prefab_report.has_errors()).then_some(prefab_report);
        self.pending.census = Some(census);

        let document = &sources.scene.document;
        let path = sources.files.scene_path();
        for &node in &self.pending.too_deep {
            report.add_error(|| document.blame(Diagnostic::error(too_deep()), path, node, Some(0)));
        }
        for (node, problem) in self.instance_problems.values().flatten() {
            report.add_located(problem, |problem| document.blame(problem, path, *node, Some(0)));
        }
        self.report_faults(sources, report);
    }

    pub(crate) fn report_faults(&self, sources: &Sources, report: &mut Report) {
        for (&object, faults) in &self.faults {
            for (of_type, fault) in faults {
                report.add_error(|| self.located(sources, object, *of_type, fault));
            }
        }
    }

    /// Has the next update hold the templates to the limit on objects.
    pub(crate) fn count_again(&mut self) {
        self.pending.must_count = true;
        if let Some(census) = &mut self.pending.census {
            census.warnings = None;
        }
    }

    /// The last census with the stale prefabs counted again, if it still holds; or else a new one.
    fn take_census(&mut self, sources: &mut Sources) -> PrefabCensus {
        let Sources { files, registry, scene, prefabs, .. } = sources;
        let instances = scene.document.instances();
        let instances_version = scene.document.instances_version();
        if let Some(outdated) =
            self.pending.census.take_if(|last| last.instances_version != instances_version)
        {
            files.doubt(outdated.placed_by_prefab.into_keys().filter(|file| !instances.contains_key(file)));
        }
        let last = self.pending.census.take();
        let to_count: Vec<_> = match last {
            Some(_) => {
                self.pending.stale_prefabs.iter().filter_map(|file| instances.get_key_value(file)).collect()
            }
            None => instances.iter().collect(),
        };
        let mut census = last.unwrap_or(PrefabCensus { instances_version, ..PrefabCensus::default() });
        for (&file, nodes) in to_count {
            let below_root = prefabs.survey(file, files, registry).map_or(0, |extent| extent.objects - 1);
            let placed = below_root * nodes.len() as u64;
            census.placed_objects -= census.placed_by_prefab.insert(file, placed).unwrap_or(0);
            census.placed_objects += placed;
        }
        census
    }

    /// Brings the templates up to date, beside the objects `in_scene`, and says what is wrong with any prefab in use.
    fn review_prefabs(&mut self, sources: &mut Sources, stale: BTreeSet<FileId>, in_scene: u64) -> Report {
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

    /// Reads the `templates`, and counts their objects.
    fn survey(sources: &mut Sources, templates: &BTreeSet<FileId>) -> u64 {
        let Sources { files, registry, prefabs, .. } = sources;
        templates
            .iter()
            .map(|&file| prefabs.survey(file, files, registry).map_or(1, |extent| extent.objects))
            .sum()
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
            return self.refresh(sources, Object::TOP, false, Regroup::All, &[]);
        }
        // Parents come first, since an object's guid follows from its parent's.
        let mut work = BTreeMap::<(usize, NodeId), (bool, Vec<NameKey>)>::new();
        let in_order = |node| (document.lineage(node).count(), node);
        let is_alive = |node| document.get(node).is_some();
        let instances = stale.iter().filter_map(|file| document.instances().get(file)).flatten().copied();
        for node in log
            .redefined
            .into_iter()
            .chain(instances)
            .chain(take(&mut self.pending.too_deep))
            .filter(|&node| is_alive(node))
        {
            // What is written in an override takes effect when its instance is expanded.
            let node = document.overriding_instance(node).unwrap_or(node);
            work.entry(in_order(node)).or_default().0 = true;
        }
        for (node, key) in log.regrouped.into_iter().filter(|&(node, _)| is_alive(node)) {
            match document.overriding_instance(node) {
                Some(instance) => work.entry(in_order(instance)).or_default().0 = true,
                None => work.entry(in_order(node)).or_default().1.push(key),
            }
        }
        for ((_, node), (is_redefined, mut keys)) in work {
            keys.sort_unstable();
            if let Some(object) = self.of_node(node, document.node(node).generation) {
                self.refresh(sources, object, is_redefined, Regroup::Named(&keys), &[]);
            }
        }
    }

    /// Decodes, and expands the prefabs that decoded fields name, until neither leads to more.
    fn update_templates(
        &mut self,
        sources: &mut Sources,
        stale: BTreeSet<FileId>,
        in_scene: u64,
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
                let in_templates = Self::survey(sources, &wanted);
                admission = sources.object_limit.admit(self.living, in_scene + in_templates);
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
        objects.extend(take(&mut self.pending.links).into_iter().flat_map(|link| self.links.holders(link)));
        objects.retain(|&object| self.is_alive(object));
        objects.sort_unstable();
        objects.dedup();
        self.decode(sources, &objects);
    }
}
