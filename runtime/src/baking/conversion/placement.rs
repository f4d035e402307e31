//! An object's *placement*: what it gets from the hierarchy. It has nothing to do with placing a prefab.
//!
//! An entity *follows* its parent if it gets a `Parent` component. That takes a parent that *carries* its children,
//! which is one that can move at run time. A parent that is followed must be kept and placed, even if no baker asked
//! for it, and may then follow its own.
//!
//! So [`Placements::update`] makes two sweeps over the dirty objects, a level of the tree at a time:
//!
//! 1. Down: the world pose and the [`Inherited`] flags. Where they change, the children become dirty.
//! 2. Up: whether each follows its parent. Where that changes, the parent becomes dirty.

use std::any::TypeId;
use std::ops::Index;

use kiln_ecs_base::diagnostic::Diagnostic;
use kiln_ecs_scene::{
    Authoring, AuthoringIndex, ExpandedObject, FileId, Object, Objects, Rare, Report, Scene,
};

use super::entities::ObjectEntities;
use super::runs::Runs;
use crate::baking::markers::{BakingOnly, LinkedGroup, Section};
use crate::baking::usage::{Requests, TransformUsage};
use crate::baking::world_pose::WorldPose;

#[derive(Default)]
pub(super) struct Placement {
    /// Kept only while it has children. That of a leaf is one product away.
    pose: Option<Box<WorldPose>>,
    pub(super) inherited: Inherited,
    /// `None` if nothing asks for the entity.
    pub(super) usage: Option<TransformUsage>,
    pub(super) is_group_root: bool,
    pub(super) followed_parent: Option<Object>,
    /// Whether a child or an additional entity follows it.
    pub(super) is_followed: bool,
    /// Its place among its siblings, if its parent carries them.
    pub(super) rank: u32,
    following_children: u32,
    /// Whether its parent carries its children.
    is_carried: bool,
    /// What the runs of other objects ask of its entity. Its own runs are at hand.
    requests: Rare<Requests>,
    /// Whether its children may have other ranks.
    has_new_children: bool,
    is_dirty: bool,
}

/// What children get from an object, beside its pose.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Inherited {
    /// How many of it and its ancestors are inactive.
    pub(super) inactive_levels: u16,
    pub(super) is_static: bool,
    pub(super) is_template: bool,
    pub(super) is_baking_only: bool,
    /// Whether it is under a `LinkedGroup`, or has one.
    pub(super) is_linked: bool,
    /// Whether it can move at run time, so that its children have to follow it.
    pub(super) carries_children: bool,
    pub(super) section: i32,
}

impl Inherited {
    /// A static entity never moves, but the instances of a static template are put somewhere.
    pub(super) fn is_frozen(self) -> bool {
        self.is_static && !self.is_template
    }

    /// Whether an entity that needs a place is linked to its parent.
    fn follows_parent(self, usage: TransformUsage, is_carried: bool) -> bool {
        is_carried && !self.is_frozen() && !usage.contains(TransformUsage::WORLD_SPACE)
    }

    /// Whether an object with this inheritance is followed by an additional entity with this `usage`.
    pub(super) fn is_followed_by_additional(self, usage: TransformUsage) -> bool {
        usage != TransformUsage::NONE && self.follows_parent(usage.effective(), self.carries_children)
    }
}

/// The built-in authoring types, unless the scene's selection leaves them out.
struct Markers {
    baking_only: Option<AuthoringIndex>,
    linked_group: Option<AuthoringIndex>,
    section: Option<AuthoringIndex>,
}

fn marker<T: Authoring>(record: &ExpandedObject, of_type: Option<AuthoringIndex>) -> Option<&T> {
    record.component(of_type?).filter(|component| component.is_enabled)?.downcast()
}

pub(super) struct Placements {
    by_object: Vec<Placement>,
    /// The dirty objects, but for those that an update has sorted into levels.
    dirty: Vec<Object>,
    markers: Markers,
    keeps_all_objects: bool,
}

impl Index<Object> for Placements {
    type Output = Placement;

    fn index(&self, object: Object) -> &Placement {
        &self.by_object[object.index()]
    }
}

impl Placements {
    pub(super) fn new(scene: &Scene, keeps_all_objects: bool) -> Self {
        let index_of = |id| scene.registry().index_of(id);
        let markers = Markers {
            baking_only: index_of(TypeId::of::<BakingOnly>()),
            linked_group: index_of(TypeId::of::<LinkedGroup>()),
            section: index_of(TypeId::of::<Section>()),
        };
        Self { by_object: Vec::new(), dirty: Vec::new(), markers, keeps_all_objects }
    }

    pub(super) fn keeps_all_objects(&self) -> bool {
        self.keeps_all_objects
    }

    pub(super) fn make_room(&mut self, objects: &Objects) {
        self.by_object.resize_with(objects.capacity(), Placement::default);
    }

    pub(super) fn world_pose(&self, objects: &Objects, object: Object) -> WorldPose {
        self[object].pose.as_deref().copied().unwrap_or_else(|| self.pose_from_parent(objects, object))
    }

    fn pose_from_parent(&self, objects: &Objects, object: Object) -> WorldPose {
        let parent = objects.parent(object).map(|parent| self.world_pose(objects, parent));
        WorldPose::new(parent.as_ref(), &objects[object].pose)
    }

    /// Says whether the object has children, and they have yet to hear of its pose.
    fn keep_pose(&mut self, objects: &Objects, object: Object) -> bool {
        if objects.all_children(object).next().is_none() {
            self.get_mut(object).pose = None;
            return false;
        }
        let pose = self.pose_from_parent(objects, object);
        let kept = &mut self.get_mut(object).pose;
        let is_new = kept.as_ref().is_none_or(|kept| !kept.same(&pose));
        **kept.get_or_insert_default() = pose;
        is_new
    }

    fn get_mut(&mut self, object: Object) -> &mut Placement {
        &mut self.by_object[object.index()]
    }

    pub(super) fn mark_dirty(&mut self, object: Object) {
        if !self[object].is_dirty {
            self.get_mut(object).is_dirty = true;
            self.dirty.push(object);
        }
    }

    pub(super) fn note_new_children(&mut self, object: Object) {
        self.get_mut(object).has_new_children = true;
        self.mark_dirty(object);
    }

    /// Notes that a run of another object asks for the object's entity.
    pub(super) fn request(&mut self, object: Object, usage: TransformUsage) {
        self.get_mut(object).requests.edit().add(usage);
        self.mark_dirty(object);
    }

    pub(super) fn withdraw_request(&mut self, object: Object, usage: TransformUsage) {
        self.get_mut(object).requests.edit().withdraw(usage);
        self.mark_dirty(object);
    }

    /// Makes `object` stop following the parent that it had.
    pub(super) fn release_parent(&mut self, object: Object) {
        if let Some(parent) = self.get_mut(object).followed_parent.take() {
            self.get_mut(parent).following_children -= 1;
            self.mark_dirty(parent);
        }
    }

    /// Works out the placements of the dirty objects, and of those that depend on them. Gives them, deepest first.
    pub(super) fn update(
        &mut self,
        scene: &Scene,
        entities: &ObjectEntities,
        runs: &Runs,
        report: &mut Report,
    ) -> Vec<Object> {
        let objects = scene.objects();
        let mut levels = Vec::new();
        self.sort_dirty_into(&mut levels, objects, entities);
        let mut depth = 0;
        while let Some(level) = levels.get(depth) {
            for &object in level {
                self.inherit(scene, object, runs, report);
            }
            self.sort_dirty_into(&mut levels, objects, entities);
            depth += 1;
        }
        let mut updated = Vec::new();
        while let Some(level) = levels.pop() {
            for &object in &level {
                self.link_to_parent(objects, object, runs);
                self.get_mut(object).is_dirty = false;
            }
            updated.extend(level);
            self.sort_dirty_into(&mut levels, objects, entities);
        }
        updated
    }

    /// Lists each newly dirty object under its depth. One that is not being baked needs no placement.
    fn sort_dirty_into(
        &mut self,
        levels: &mut Vec<Vec<Object>>,
        objects: &Objects,
        entities: &ObjectEntities,
    ) {
        for object in self.dirty.drain(..) {
            if entities.is_baking(object) {
                let depth = usize::from(objects[object].depth);
                levels.resize_with(levels.len().max(depth + 1), Vec::new);
                levels[depth].push(object);
            } else {
                self.by_object[object.index()].is_dirty = false;
            }
        }
    }

    fn inherit(&mut self, scene: &Scene, object: Object, runs: &Runs, report: &mut Report) {
        let markers = &self.markers;
        let record = &scene.objects()[object];
        let parent = scene.objects().parent(object).map(|parent| &self[parent]);
        let above = parent.map_or(Inherited::default(), |parent| parent.inherited);
        let is_template = record.root_file != FileId::SCENE;
        let is_template_root = is_template && parent.is_none();
        let has_group = marker::<LinkedGroup>(record, markers.linked_group).is_some();
        let section = marker::<Section>(record, markers.section).map(|section| section.index);
        if let Some(index) = section.filter(|&index| index < 0) {
            let warning =
                Diagnostic::warning(format!("section {index} is negative, so its entities are left out"));
            report.add_warning(|| scene.blame(warning, object, markers.section));
        }
        let usages = [
            self[object].requests.united(),
            (has_group || above.is_linked).then_some(TransformUsage::NONE),
            is_template_root.then_some(TransformUsage::DYNAMIC),
            self.keeps_all_objects.then_some(TransformUsage::RENDERABLE),
        ];
        let own_usages = runs.of(object).iter().map(|run| run.own_usage);
        let usage = usages
            .into_iter()
            .chain(own_usages)
            .flatten()
            .reduce(|left, right| left | right)
            .map(TransformUsage::effective);
        let inherited = Inherited {
            inactive_levels: above.inactive_levels + u16::from(!record.active),
            is_static: above.is_static || record.is_static,
            is_template,
            is_baking_only: above.is_baking_only
                || marker::<BakingOnly>(record, markers.baking_only).is_some(),
            is_linked: above.is_linked || has_group,
            carries_children: usage.unwrap_or_default().carries_children(above.carries_children),
            section: section.unwrap_or(above.section),
        };
        let has_moved = self.keep_pose(scene.objects(), object);

        let placement = self.get_mut(object);
        let concerns_children = placement.inherited != inherited || has_moved;
        placement.inherited = inherited;
        placement.usage = usage;
        placement.is_carried = above.carries_children;
        placement.is_group_root = has_group || is_template_root;
        if concerns_children {
            for child in scene.objects().all_children(object) {
                self.mark_dirty(child);
            }
        }
        if inherited.carries_children
            && (concerns_children || std::mem::take(&mut self.get_mut(object).has_new_children))
        {
            for (child, rank) in scene.objects().all_children(object).zip(0..) {
                if std::mem::replace(&mut self.get_mut(child).rank, rank) != rank {
                    self.mark_dirty(child);
                }
            }
        }
    }

    fn link_to_parent(&mut self, objects: &Objects, object: Object, runs: &Runs) {
        let placement = self.get_mut(object);
        let inherited = placement.inherited;
        placement.is_followed = placement.following_children > 0
            || runs
                .additional(object)
                .any(|additional| inherited.is_followed_by_additional(additional.usage));
        let usage = placement.usage.unwrap_or_default();
        let needs_a_place = usage != TransformUsage::NONE || placement.is_followed;
        let follows = needs_a_place && inherited.follows_parent(usage, placement.is_carried);
        let parent = if follows { objects.parent(object) } else { None };
        if parent == placement.followed_parent {
            return;
        }
        self.release_parent(object);
        if let Some(parent) = parent {
            self.get_mut(object).followed_parent = Some(parent);
            self.get_mut(parent).following_children += 1;
            self.mark_dirty(parent);
        }
    }
}
