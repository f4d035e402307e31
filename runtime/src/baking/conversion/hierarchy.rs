//! What each object gets from the hierarchy: its world pose, its inherited flags, and whether it has a `Parent`.
//!
//! An entity *follows* its parent if it gets a `Parent` component. That happens only if the parent *carries* its
//! children, which means that the parent can move at run time. A followed parent needs an entity and a transform even
//! if no baker asked for them, and may in turn follow its own parent.
//!
//! So [`Hierarchy::update`] makes two sweeps over the dirty objects, a level of the tree at a time:
//!
//! 1. Down: computes the world pose and the [`Inherited`] flags. Where they change, the children become dirty.
//! 2. Up: decides whether each object follows its parent. Where that changes, the parent becomes dirty.

use std::any::TypeId;
use std::ops::Index;

use kiln_ecs_base::diagnostic::Diagnostic;
use kiln_ecs_scene::{
    Authoring, AuthoringIndex, ExpandedObject, FileId, LazyBox, Object, Objects, Report, Scene,
};

use super::entities::ObjectEntities;
use super::runs::Runs;
use crate::baking::markers::{BakingOnly, LinkedGroup, Section};
use crate::baking::usage::{Requests, TransformUsage};
use crate::baking::world_pose::WorldPose;

#[derive(Default)]
pub(super) struct Node {
    /// Cached only for objects with children. A leaf's pose is one multiplication away.
    pose: Option<Box<WorldPose>>,
    pub(super) inherited: Inherited,
    /// `None` if nothing asks for the entity.
    pub(super) usage: Option<TransformUsage>,
    pub(super) is_group_root: bool,
    pub(super) followed_parent: Option<Object>,
    /// Whether a child or an additional entity follows this object.
    pub(super) is_followed: bool,
    /// The index among its siblings. Kept up to date only if the parent carries its children.
    pub(super) rank: u32,
    following_children: u32,
    /// Whether its parent carries its children.
    is_carried: bool,
    /// What the runs of other objects ask of this entity. The object's own requests are read from its runs.
    requests: LazyBox<Requests>,
    /// Whether the children's ranks have to be computed again.
    has_new_children: bool,
    is_dirty: bool,
}

/// What children get from an object, beside its pose.
#[derive(Clone, Copy, Default, PartialEq, Hash)]
pub(super) struct Inherited {
    /// How many of the object and its ancestors are inactive.
    pub(super) inactive_levels: u16,
    pub(super) is_static: bool,
    pub(super) is_template: bool,
    pub(super) is_baking_only: bool,
    /// Whether the object or an ancestor has a `LinkedGroup`.
    pub(super) is_linked: bool,
    /// Whether the object can move at run time, so that its children have to follow it.
    pub(super) carries_children: bool,
    pub(super) section: i32,
}

impl Inherited {
    /// Whether the entity never moves. A static template is not frozen, since its instances are positioned at run time.
    pub(super) fn is_frozen(self) -> bool {
        self.is_static && !self.is_template
    }

    /// Whether an entity that needs a transform gets a `Parent`.
    fn follows_parent(self, usage: TransformUsage, is_carried: bool) -> bool {
        is_carried && !self.is_frozen() && !usage.contains(TransformUsage::WORLD_SPACE)
    }

    /// Whether an additional entity with this `usage` follows its object.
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

pub(super) struct Hierarchy {
    by_object: Vec<Node>,
    /// The dirty objects that `update` has not yet sorted by depth.
    dirty: Vec<Object>,
    markers: Markers,
    keeps_all_objects: bool,
}

impl Index<Object> for Hierarchy {
    type Output = Node;

    fn index(&self, object: Object) -> &Node {
        &self.by_object[object.index()]
    }
}

impl Hierarchy {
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

    pub(super) fn grow_to_fit(&mut self, objects: &Objects) {
        self.by_object.resize_with(objects.capacity(), Node::default);
    }

    pub(super) fn world_pose(&self, objects: &Objects, object: Object) -> WorldPose {
        self[object].pose.as_deref().copied().unwrap_or_else(|| self.pose_from_parent(objects, object))
    }

    fn pose_from_parent(&self, objects: &Objects, object: Object) -> WorldPose {
        let parent = objects.parent(object).map(|parent| self.world_pose(objects, parent));
        WorldPose::new(parent.as_ref(), &objects[object].pose)
    }

    /// Caches the object's world pose. Returns whether the object has children and the pose has changed.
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

    fn get_mut(&mut self, object: Object) -> &mut Node {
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

    /// Updates the dirty objects, and the objects that depend on them. Returns all of them, deepest first.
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

    /// Moves each newly dirty object to the list for its depth. Objects that are not being baked are skipped.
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
            self[object].requests.union(),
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

        let node = self.get_mut(object);
        let concerns_children = node.inherited != inherited || has_moved;
        node.inherited = inherited;
        node.usage = usage;
        node.is_carried = above.carries_children;
        node.is_group_root = has_group || is_template_root;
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
        let node = self.get_mut(object);
        let inherited = node.inherited;
        node.is_followed = node.following_children > 0
            || runs
                .additional(object)
                .any(|additional| inherited.is_followed_by_additional(additional.usage));
        let usage = node.usage.unwrap_or_default();
        let needs_transform = usage != TransformUsage::NONE || node.is_followed;
        let follows = needs_transform && inherited.follows_parent(usage, node.is_carried);
        let parent = if follows { objects.parent(object) } else { None };
        if parent == node.followed_parent {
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
