//! Keeping the indexes of relations in step with their components.
//!
//! Structural changes are noted as they happen. A target can also be overwritten through a plain `&mut`, so each such
//! borrow is noted, and the borrowed values are looked at again at the end of the system, or of the next batch.

use std::mem;

use foldhash::{HashMap, HashSet};
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::sorting::StableSort;
use smallvec::SmallVec;

use super::lists::ShiftBudget;
use super::{RelationIndex, Relations};
use crate::component::{Buffer, Child, ComponentType, Parent, WhenTargetGoes};
use crate::storage::{TableId, Version, ascending, rows_of};
use crate::world::journal::Task;
use crate::world::view::held_by_state;
use crate::world::{Lifecycle, Notice, World};

pub(super) type TargetList = SmallVec<[Entity; 4]>;

/// Which values of one relation were borrowed for writing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Borrowed {
    One(Entity),
    /// The values in chunks that were stamped after this version.
    Since(Version),
}

/// An entity whose relation pointed at a target that has been despawned.
pub(in crate::world) struct Orphan {
    pub(super) source: Entity,
    pub(super) ty: ComponentType,
    pub(super) target: Entity,
}

/// Why a source's targets may have changed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::world) enum Cause {
    /// It was spawned, loaded or patched, so its place in its tree is as it should be.
    Creation,
    /// The game changed it. With a new parent, it leaves its old linked groups.
    Edit,
}

/// Deferred work on links.
#[derive(Default)]
pub(in crate::world) struct Unsettled {
    pub(super) borrowed: Vec<(ComponentType, Borrowed)>,
    /// Sources with a link that cannot be made yet: its target is still to be spawned, or it would close a cycle.
    pub(super) blocked: Vec<(ComponentType, Entity)>,
    /// Buffers that still name despawned targets, and how many.
    pub(super) dead_links: HashMap<(Entity, ComponentType), usize>,
    pub(super) shift_budget: ShiftBudget,
    /// Whether an entity can be the target of a relation without having any component that shows it.
    pub(in crate::world) has_hidden_targets: bool,
}

impl Unsettled {
    #[inline]
    pub(in crate::world) fn has_borrowed(&self) -> bool {
        !self.borrowed.is_empty()
    }
}

impl World {
    #[inline]
    pub(in crate::world) fn index_of(&self, ty: ComponentType) -> Option<&RelationIndex> {
        self.resource::<Relations>()?.of(ty)
    }

    #[inline]
    pub(crate) fn parent_index(&self) -> Option<&RelationIndex> {
        self.index_of(ComponentType::of::<Parent>())
    }

    /// The parent according to the index, ignoring `Parent` values written in place since. Following it never loops.
    #[inline]
    pub(crate) fn parent_of(&self, child: Entity) -> Option<Entity> {
        self.index_for(child, ComponentType::of::<Parent>())?.target_of(child)
    }

    /// The entity's parent, then that one's, and so on.
    pub(crate) fn parents_above(&self, entity: Entity) -> impl Iterator<Item = Entity> {
        let parent = |child: Entity| match self.journal.is_off {
            true => self.get::<Parent>(child).map(|parent| parent.0).filter(|&parent| self.is_alive(parent)),
            false => self.parent_of(child),
        };
        // Without an index, nothing has refused a cycle.
        std::iter::successors(parent(entity), move |&child| parent(child)).take(self.len())
    }

    /// The children according to the index, ignoring `Parent` values written in place since.
    #[inline]
    pub(in crate::world) fn linked_children(&self, parent: Entity) -> impl Iterator<Item = Entity> {
        let children = self.get::<Buffer<Child>>(parent).map_or(&[][..], |children| children);
        children.iter().map(|child| child.0).filter(|child| !child.is_null())
    }

    /// Whether a `Transient` entity, or a relation other than `Parent`, points at the entity.
    #[inline]
    pub(in crate::world) fn is_hidden_target(&self, entity: Entity) -> bool {
        let of_state = || self.resource::<Relations>().into_iter().flat_map(Relations::indexes);
        self.journal.links.has_hidden_targets
            && of_state().chain(self.view_indexes()).any(|index| index.by_target.get(entity).is_some())
    }

    /// Notes that queries are about to borrow these relations for writing.
    #[inline]
    pub(crate) fn note_borrowed_relations(&mut self, types: &[ComponentType]) {
        if !types.is_empty() && !self.journal.is_off {
            let since = self.store.checkpoint();
            self.journal.links.borrowed.extend(types.iter().map(|&ty| (ty, Borrowed::Since(since))));
        }
    }

    /// Notes that one entity's relation is about to be borrowed for writing.
    #[inline(never)]
    pub(in crate::world) fn note_borrowed_relation(&mut self, entity: Entity, ty: ComponentType) {
        /// Up to this many long buffers may wait, so that a loop that appends to them does not re-read each one every
        /// time.
        const MOST_WAITING: usize = 16;
        const LONG: usize = 64;

        if self.journal.is_off {
            return;
        }
        let is_long = |&(ty, borrowed): &(ComponentType, Borrowed)| matches!(borrowed, Borrowed::One(source) if self.link_count(source, ty) > LONG);
        let borrowed = &self.journal.links.borrowed;
        if borrowed.len() > MOST_WAITING || !borrowed.iter().all(is_long) {
            self.relink_borrowed();
        }
        let entry = (ty, Borrowed::One(entity));
        if !self.journal.links.borrowed.contains(&entry) {
            self.journal.links.borrowed.push(entry);
        }
    }

    /// Brings the indexes up to date with the relations that were written in place.
    #[inline]
    pub(crate) fn relink_borrowed(&mut self) {
        if self.journal.links.has_borrowed() {
            self.batch(|_| {});
        }
    }

    /// Does all deferred work on links. It is called before a system runs.
    #[inline]
    pub(crate) fn settle_links(&mut self) {
        let links = &self.journal.links;
        if links.has_borrowed() || !links.blocked.is_empty() || !links.shift_budget.is_untouched() {
            self.settle_links_now();
        }
    }

    #[inline(never)]
    fn settle_links_now(&mut self) {
        self.batch(|world| {
            let mut blocked = mem::take(&mut world.journal.links.blocked);
            // A buffer is listed for each link that waits, and each try lists them all again.
            let mut seen = HashSet::default();
            blocked.retain(|&entry| seen.insert(entry));
            world
                .journal
                .tasks
                .extend(blocked.into_iter().map(|(ty, source)| Task::Relink(source, ty, Cause::Edit)));
        });
        if !self.journal.links.shift_budget.is_untouched() {
            self.batch(|world| {
                world.close_all_gaps();
                world.drop_dead_links(|_, _| true);
                world.journal.links.shift_budget = ShiftBudget::default();
            });
        }
    }

    /// Turns the borrows into tasks of the journal.
    #[inline]
    pub(in crate::world) fn queue_borrowed(&mut self) {
        for at in 0..self.journal.links.borrowed.len() {
            let (ty, borrowed) = self.journal.links.borrowed[at];
            let sources = self.borrowed_sources(ty, borrowed);
            self.journal
                .tasks
                .extend(sources.into_iter().map(|source| Task::Relink(source, ty, Cause::Edit)));
        }
        if self.journal.links.has_borrowed() {
            self.journal.links.borrowed.clear();
            self.forget_unindexed_links();
        }
    }

    pub(super) fn borrowed_sources(&self, ty: ComponentType, borrowed: Borrowed) -> TargetList {
        let since = match borrowed {
            Borrowed::One(source) => return TargetList::from_elem(source, 1),
            Borrowed::Since(since) => since,
        };
        let mut sources = TargetList::new();
        for table in self.store.tables_in_order_with(ty) {
            let versions = &table.column_of(ty).expect("the table has it").sides.versions;
            if since == Version::START {
                sources.extend_from_slice(table.entities());
            } else if let Some(rows) =
                versions.rows_changed(table.len(), since).filter(|_| table.order.latest() <= since)
            {
                sources.extend(ascending(rows).into_iter().map(|row| table.entities()[row as usize]));
            } else {
                for chunk in versions.changed(table.chunk_count(), since) {
                    sources.extend_from_slice(&table.entities()[rows_of(chunk, table.len())]);
                }
            }
        }
        sources
    }

    pub(super) fn link_count(&self, source: Entity, ty: ComponentType) -> usize {
        self.store
            .value(source, ty)
            .zip(ty.relation())
            .map_or(0, |(value, relation)| (relation.len)(value.as_any()))
    }

    /// What the entity's component of relation `ty` names, living or not, from link `first` on. A remnant names nothing.
    #[inline]
    pub(super) fn named_targets(&self, source: Entity, ty: ComponentType, first: usize) -> TargetList {
        let mut targets = TargetList::new();
        if let (Some(value), Some(relation)) = (self.store.value(source, ty), ty.relation())
            && self.is_alive(source)
        {
            (relation.each_target)(value.as_any(), first, &mut |target| targets.push(target));
        }
        targets
    }

    /// Whether a link is indexed. A template's links to the game are not: they exist only to be copied.
    pub(super) fn can_link(&self, source: Entity, ty: ComponentType, target: Entity) -> bool {
        (source.is_transient() || !target.is_transient())
            && self.is_alive(target)
            && (ty.is_tree_link() || !self.is_template(source) || self.is_template(target))
    }

    fn is_template(&self, entity: Entity) -> bool {
        self.store.archetype_of_entity(entity).is_some_and(|archetype| archetype.is_template)
    }

    /// Makes the index agree with one entity's component. A link that stays keeps its place.
    pub(in crate::world) fn relink(&mut self, source: Entity, ty: ComponentType, cause: Cause) {
        if source.is_transient() && self.store.is_view_hidden() {
            return;
        }
        let mut named = self.named_targets(source, ty, 0);
        named.stable_sort();
        let mut stale: TargetList = self
            .index_for(source, ty)
            .into_iter()
            .flat_map(|index| index.by_source.targets_of(source))
            .collect();
        stale.retain(|&mut target| {
            named.binary_search(&target).is_err() || !self.can_link(source, ty, target)
        });
        let mut has_changed = !stale.is_empty();
        stale.into_iter().for_each(|target| self.lists_for(source, ty).unlink(source, target));
        for target in named {
            has_changed |= self.try_link(source, ty, target);
        }
        if has_changed && cause == Cause::Edit && ty.is::<Parent>() {
            self.leave_old_tree(source);
        }
    }

    /// Links the element that has just been appended to a buffer, without reading the others.
    pub(in crate::world) fn link_appended(&mut self, source: Entity, ty: ComponentType) {
        for target in self.named_targets(source, ty, self.link_count(source, ty).saturating_sub(1)) {
            self.try_link(source, ty, target);
        }
    }

    /// Returns whether it made a new link.
    fn try_link(&mut self, source: Entity, ty: ComponentType, target: Entity) -> bool {
        if target.is_null()
            || self.index_for(source, ty).is_some_and(|index| index.by_source.has(source, target))
        {
            return false;
        }
        if self.can_link(source, ty, target) {
            if ty.lists_sources_on_target() && self.would_loop(source, target) {
                self.journal.links.blocked.push((ty, source));
                return false;
            }
            self.lists_for(source, ty).link(source, target);
            return true;
        }
        if target.is_transient() && !source.is_transient() {
            self.journal.observed.report(held_by_state(&format!("entity {source}"), ty, target));
        } else if self.store.is_reserved(target) {
            self.journal.links.blocked.push((ty, source));
        } else if !self.is_alive(target) && !target.is_placeholder() {
            self.journal.orphans.push_back(Orphan { source, ty, target });
        }
        false
    }

    /// Whether `parent` is `child` or one of its descendants.
    pub(in crate::world) fn would_loop(&self, child: Entity, parent: Entity) -> bool {
        let Some(index) =
            self.index_for(child, ComponentType::of::<Parent>()).filter(|_| self.has::<Buffer<Child>>(child))
        else {
            return child == parent;
        };
        // The path up from `parent` cannot be longer than the child's tree is large, so both are walked in step. The
        // cost is the smaller of the two, and joining deep trees in any order stays fast.
        let mut uncounted = vec![self.linked_children(child)];
        for ancestor in std::iter::successors(Some(parent), |&entity| index.target_of(entity)) {
            if ancestor == child {
                return true;
            }
            let next_descendant = loop {
                let Some(siblings) = uncounted.last_mut() else { return false };
                match siblings.next() {
                    Some(descendant) => break descendant,
                    None => drop(uncounted.pop()),
                }
            };
            uncounted.push(self.linked_children(next_descendant));
        }
        false
    }

    /// Tries the blocked links once more, and gives the children whose `Parent` still would close a cycle.
    pub(crate) fn children_in_cycles(&mut self) -> Vec<Entity> {
        self.settle_links();
        let children =
            self.journal.links.blocked.iter().filter(|(ty, _)| ty.is::<Parent>()).map(|&(_, child)| child);
        children
            .filter(|&child| self.get::<Parent>(child).is_some_and(|parent| self.is_alive(parent.0)))
            .collect()
    }

    /// Entities of `tables`, sorted by handle, that include every target there of a relation outside the entity tree.
    /// It goes through the targets or through the tables, whichever are fewer.
    pub(in crate::world) fn possible_targets_in(&self, tables: &HashSet<TableId>) -> Vec<Entity> {
        let indexes = || {
            self.resource::<Relations>()
                .into_iter()
                .flat_map(Relations::indexes)
                .filter(|index| !index.ty.is_tree_link())
        };
        let target_count: usize = indexes().map(|index| index.by_target.len()).sum();
        let rows = tables.iter().map(|&table| self.store.table(table).entities());
        let mut found: Vec<_> = if target_count < rows.clone().map(<[_]>::len).sum() {
            let is_inside =
                |target: &Entity| self.store.locate(*target).is_some_and(|at| tables.contains(&at.table));
            indexes()
                .flat_map(|index| index.by_target.iter())
                .map(|(target, _)| target)
                .filter(is_inside)
                .collect()
        } else {
            rows.flatten().copied().collect()
        };
        found.stable_sort();
        found
    }

    /// Takes entities that are being despawned out of the relations that `is_chosen`.
    pub(in crate::world) fn unlink_despawned(
        &mut self,
        entities: &[Entity],
        is_chosen: fn(ComponentType) -> bool,
    ) {
        let indexes = self.resource::<Relations>().into_iter().flat_map(Relations::indexes);
        let types: SmallVec<[_; 8]> = indexes.map(|index| index.ty).filter(|&ty| is_chosen(ty)).collect();
        types.into_iter().for_each(|ty| self.lists(ty).unlink_despawned(entities));
        let types: SmallVec<[_; 8]> =
            self.view_indexes().map(|index| index.ty).filter(|&ty| is_chosen(ty)).collect();
        types.into_iter().for_each(|ty| self.view_lists(ty).unlink_despawned(entities));
    }

    /// Applies the relation's `when_target_goes` to an orphan, unless it has found another target meanwhile.
    pub(in crate::world) fn resolve_orphan(&mut self, Orphan { source, ty, target }: Orphan) {
        let Some(relation) = ty.relation() else { return };
        if !self.is_alive(source) || self.is_template(source) && !ty.is_tree_link() {
            return;
        }
        match relation.when_target_goes {
            _ if !source.is_transient() && self.absence(target).is_some() => {}
            WhenTargetGoes::Keep => {}
            WhenTargetGoes::Remove if ty.is_buffer() => {
                *self.journal.links.dead_links.entry((source, ty)).or_default() += 1
            }
            _ if !self.named_targets(source, ty, 0).contains(&target) => {}
            WhenTargetGoes::Despawn => _ = self.despawn(source),
            WhenTargetGoes::Remove => {
                self.notify(Notice { kind: Lifecycle::Remove, entity: source, ty, previous: None });
                self.store.remove_unlinked(source, ty);
            }
        }
    }

    /// Removes dead links from buffers. Once the shift budget is spent, long buffers with few dead links wait.
    #[inline]
    pub(in crate::world) fn drop_affordable_dead_links(&mut self) {
        if !self.journal.links.dead_links.is_empty() {
            let mut budget = mem::take(&mut self.journal.links.shift_budget);
            self.drop_dead_links(|dead, len| budget.spend(len) || dead * 2 >= len);
            self.journal.links.shift_budget = budget;
        }
    }

    /// Removes dead links from the buffers that `is_due` picks, given their number of dead links and their length.
    fn drop_dead_links(&mut self, mut is_due: impl FnMut(usize, usize) -> bool) {
        let mut buffers: Vec<_> = mem::take(&mut self.journal.links.dead_links).into_iter().collect();
        buffers.stable_sort_by_key(|&(buffer, _)| buffer);
        for ((source, ty), dead) in buffers {
            let len = self.link_count(source, ty);
            if !is_due(dead, len) {
                self.journal.links.dead_links.insert((source, ty), dead);
                continue;
            }
            let mut gone = self.named_targets(source, ty, 0);
            gone.retain(|&mut target| {
                !(target.is_null()
                    || target.is_placeholder()
                    || self.is_alive(target)
                    || self.store.is_reserved(target))
            });
            let Some((relation, links)) =
                ty.relation().zip(self.store.value(source, ty)).filter(|_| !gone.is_empty())
            else {
                continue;
            };
            gone.sort_unstable();
            let mut links = links.to_value().expect("a relation is `Data`");
            (relation.drop_links)(links.as_any_mut(), &gone);
            self.add_value(source, links).expect("the source lives");
        }
    }
}
