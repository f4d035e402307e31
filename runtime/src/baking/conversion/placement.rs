//! What an object gets from the hierarchy: down from its ancestors, and up from children that need it.

use std::any::TypeId;

use super::Conversion;
use crate::authoring::{Authoring, FileId, Object, Record, Report, Scene, TypeIndex};
use crate::baking::markers::{BakingOnly, LinkedGroup, Section};
use crate::baking::usage::TransformUsage;
use crate::baking::world_pose::WorldPose;
use crate::diagnostic::Diagnostic;

#[derive(Clone, Copy)]
pub(super) struct Placement {
    pub(super) pose: WorldPose,
    pub(super) inherited: Inherited,
    /// `None` if nothing asks for the entity.
    pub(super) usage: Option<TransformUsage>,
    /// Whether its parent carries its children.
    pub(super) is_carried: bool,
    pub(super) is_group_root: bool,
    /// The parent that has to be kept, with a transform, because this object follows it.
    pulling: Option<Object>,
    pulled_by: u32,
}

/// What children get from an object, beside its pose.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Inherited {
    pub(super) is_inactive: bool,
    pub(super) is_static: bool,
    pub(super) is_template: bool,
    pub(super) is_baking_only: bool,
    /// Whether it is under a `LinkedGroup`, or has one.
    pub(super) is_linked: bool,
    /// Whether it can move at run time, so that its children have to follow it.
    pub(super) carries_children: bool,
    pub(super) section: i32,
}

impl Default for Placement {
    fn default() -> Self {
        let (pose, inherited) = (WorldPose::IDENTITY, Inherited::default());
        Self {
            pose,
            inherited,
            usage: None,
            is_carried: false,
            is_group_root: false,
            pulling: None,
            pulled_by: 0,
        }
    }
}

impl Inherited {
    /// A static entity never moves, but the instances of a static template are put somewhere.
    pub(super) fn is_frozen(self) -> bool {
        self.is_static && !self.is_template
    }

    /// Whether an entity that needs a place is linked to its parent.
    pub(super) fn follows_parent(self, usage: TransformUsage, is_carried: bool) -> bool {
        is_carried && !self.is_frozen() && !usage.contains(TransformUsage::WORLD_SPACE)
    }

    /// As [`Self::follows_parent`], for an additional entity of an object with this inheritance.
    pub(super) fn holds(self, usage: TransformUsage) -> bool {
        usage != TransformUsage::NONE && self.follows_parent(usage.effective(), self.carries_children)
    }
}

/// The built-in authoring types, unless the scene's selection leaves them out.
struct Markers {
    baking_only: Option<TypeIndex>,
    linked_group: Option<TypeIndex>,
    section: Option<TypeIndex>,
}

fn marker<T: Authoring>(record: &Record, of_type: Option<TypeIndex>) -> Option<&T> {
    record.component(of_type?).filter(|component| component.is_enabled)?.downcast()
}

impl Conversion {
    /// Brings the generated components of the unsettled objects up to date. Gives those that have to do with
    /// linked groups.
    pub(super) fn settle(&mut self, scene: &Scene, report: &mut Report) -> Vec<Object> {
        let index_of = |id| scene.registry().index_of(id);
        let markers = Markers {
            baking_only: index_of(TypeId::of::<BakingOnly>()),
            linked_group: index_of(TypeId::of::<LinkedGroup>()),
            section: index_of(TypeId::of::<Section>()),
        };
        let mut levels = Vec::new();
        self.sort_unsettled(scene, &mut levels);
        let mut depth = 0;
        while let Some(level) = levels.get(depth) {
            level.iter().for_each(|&object| self.inherit(scene, object, &markers, report));
            self.sort_unsettled(scene, &mut levels);
            depth += 1;
        }
        let mut grouped = Vec::new();
        while let Some(level) = levels.pop() {
            for &object in &level {
                let (follows_parent, is_pulled) = self.pull_parent(scene, object);
                self.generate(scene, object, follows_parent, is_pulled);
                self.slot_mut(object).is_unsettled = false;
                grouped.extend(self.concerns_groups(object).then_some(object));
            }
            self.sort_unsettled(scene, &mut levels);
        }
        grouped
    }

    fn sort_unsettled(&mut self, scene: &Scene, levels: &mut Vec<Vec<Object>>) {
        for object in self.unsettled.drain(..) {
            let slot = &mut self.slots[object.index()];
            slot.is_unsettled = !slot.entity.is_null();
            if slot.is_unsettled {
                let depth = usize::from(scene.objects()[object].depth);
                levels.resize_with(levels.len().max(depth + 1), Vec::new);
                levels[depth].push(object);
            }
        }
    }

    fn inherit(&mut self, scene: &Scene, object: Object, markers: &Markers, report: &mut Report) {
        let record = &scene.objects()[object];
        let parent = scene.objects().parent(object).map(|parent| &self.slot(parent).placement);
        let above = parent.map_or(Inherited::default(), |parent| parent.inherited);
        let is_template_root = parent.is_none() && record.realm != FileId::SCENE;
        let has_group = marker::<LinkedGroup>(record, markers.linked_group).is_some();
        let section = marker::<Section>(record, markers.section).map(|section| section.index);
        if let Some(index) = section.filter(|&index| index < 0) {
            let warning =
                Diagnostic::warning(format!("section {index} is negative, so its entities are left out"));
            report.add_warning(|| scene.blame(warning, object, markers.section));
        }
        let implied = [
            (has_group || above.is_linked).then_some(TransformUsage::NONE),
            is_template_root.then_some(TransformUsage::DYNAMIC),
            self.keeps_all_objects.then_some(TransformUsage::RENDERABLE),
        ];
        let usages = implied.into_iter().flatten().chain(self.slot(object).requests.united());
        let usage = usages.reduce(|left, right| left | right).map(TransformUsage::effective);
        let inherited = Inherited {
            is_inactive: above.is_inactive || !record.active,
            is_static: above.is_static || record.is_static,
            is_template: record.realm != FileId::SCENE,
            is_baking_only: above.is_baking_only
                || marker::<BakingOnly>(record, markers.baking_only).is_some(),
            is_linked: above.is_linked || has_group,
            carries_children: usage.unwrap_or_default().carries_children(above.carries_children),
            section: section.unwrap_or(above.section),
        };
        let pose = WorldPose::new(parent.map(|parent| &parent.pose), &record.pose);

        let placement = &mut self.slot_mut(object).placement;
        let concerns_children = placement.inherited != inherited || !placement.pose.same(&pose);
        let (is_carried, is_group_root) = (above.carries_children, has_group || is_template_root);
        *placement = Placement { pose, inherited, usage, is_carried, is_group_root, ..*placement };
        if concerns_children {
            record.children.iter().for_each(|&child| self.unsettle(child));
        }
    }

    /// Says whether `object` follows its parent, and whether anything follows it.
    fn pull_parent(&mut self, scene: &Scene, object: Object) -> (bool, bool) {
        let slot = self.slot(object);
        let Placement { inherited, usage, is_carried, pulling, pulled_by, .. } = slot.placement;
        let mut additional =
            slot.runs.iter().filter(|_| !slot.has_plain_runs).flat_map(|run| &run.additional);
        let is_pulled = pulled_by > 0 || additional.any(|additional| inherited.holds(additional.usage));
        let usage = usage.unwrap_or_default();
        let follows =
            (usage != TransformUsage::NONE || is_pulled) && inherited.follows_parent(usage, is_carried);
        let parent = scene.objects().parent(object).filter(|_| follows);
        if parent != pulling {
            self.stop_pulling(object);
            if let Some(parent) = parent {
                self.slot_mut(object).placement.pulling = Some(parent);
                self.slot_mut(parent).placement.pulled_by += 1;
                self.unsettle(parent);
            }
        }
        (follows, is_pulled)
    }

    pub(super) fn stop_pulling(&mut self, object: Object) {
        if let Some(parent) = self.slot_mut(object).placement.pulling.take() {
            self.slot_mut(parent).placement.pulled_by -= 1;
            self.unsettle(parent);
        }
    }
}
