//! Adding sources to their targets' lists, and taking them out.
//!
//! Removing a source would shift those behind it, so in a long list a null is left in its place. These *gaps* are closed when they are
//! half of a list. Games can see a `Buffer<Child>`, so it is shifted at once, until a budget for long lists is spent.
//! Its gaps are closed before any system runs.

use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::sorting::StableSort;

use super::index::{BySource, Place, RelationIndex};
use super::{Orphan, Relations};
use crate::component::{Buffer, Child, ComponentType, Parent, SiblingRank};
use crate::world::World;
use crate::world::journal::{Journal, Task};
use crate::world::structure::GuardedStore;

const SHORT_LIST: usize = 64;

pub(super) const GAP: Child = Child(Entity::NULL);

/// How many entries of long lists have been shifted since a system last ran.
#[derive(Default)]
pub(super) struct ShiftBudget(usize);

impl ShiftBudget {
    /// Shifting this many entries costs less than deferring it.
    const ALWAYS_AFFORDED: usize = 1024;
    /// Well under a millisecond.
    const TOTAL: usize = 1 << 20;

    /// Whether to shift `entries` now. If so, they count against the budget.
    #[inline]
    pub(super) fn spend(&mut self, entries: usize) -> bool {
        if entries <= Self::ALWAYS_AFFORDED {
            return true;
        }
        let is_affordable = self.0 < Self::TOTAL;
        self.0 = self.0.saturating_add(entries);
        is_affordable
    }

    #[inline]
    pub(super) fn is_untouched(&self) -> bool {
        self.0 == 0
    }
}

/// The source lists of one relation, whether they are in the index or on the targets. It is used within a batch.
pub(super) struct Lists<'w> {
    index: &'w mut RelationIndex,
    /// Present if the targets hold the lists.
    store: Option<&'w mut GuardedStore>,
    /// Whether it is an index of the view, whose lists only `Transient` targets hold.
    is_view: bool,
    journal: &'w mut Journal,
}

impl World {
    #[inline]
    pub(super) fn lists(&mut self, ty: ComponentType) -> Lists<'_> {
        if self.resources.get::<Relations>().is_none() {
            self.insert_resource(Relations::default());
        }
        let index = self.resources.get_mut::<Relations>().expect("it was just inserted").of_mut(ty);
        let store = ty.lists_sources_on_target().then_some(&mut self.store);
        self.journal.links.has_hidden_targets |= store.is_none();
        Lists { index, store, is_view: false, journal: &mut self.journal }
    }

    pub(super) fn view_lists(&mut self, ty: ComponentType) -> Lists<'_> {
        let store = ty.lists_sources_on_target().then_some(&mut self.store);
        self.journal.links.has_hidden_targets = true;
        Lists { index: self.view_links.indexes.of_mut(ty), store, is_view: true, journal: &mut self.journal }
    }

    /// The lists that have the links of `source`.
    #[inline]
    pub(super) fn lists_for(&mut self, source: Entity, ty: ComponentType) -> Lists<'_> {
        if source.is_transient() { self.view_lists(ty) } else { self.lists(ty) }
    }
}

/// Records each remaining source's index in `list`.
fn renumber(by_source: &mut BySource, target: Entity, list: &[Child]) {
    for (place, &Child(source)) in list.iter().enumerate() {
        if by_source.has(source, target) {
            by_source.set(source, target, place as Place);
        }
    }
}

impl Lists<'_> {
    #[inline]
    fn is_on_target(&self, target: Entity) -> bool {
        self.store.is_some() && self.is_view == target.is_transient()
    }

    /// Borrows a target's list, together with the sources' indices and the journal.
    #[inline]
    fn open(&mut self, target: Entity) -> Option<(&mut Vec<Child>, &mut BySource, &mut Journal)> {
        let is_on_target = self.is_on_target(target);
        let list = match self.store.as_mut().filter(|_| is_on_target) {
            Some(store) => &mut **store.get_mut::<Buffer<Child>>(target)?,
            None => &mut self.index.by_target.get_mut(target)?.list,
        };
        Some((list, &mut self.index.by_source, self.journal))
    }

    /// Appends `source` to `target`'s list, which does not have it yet. The target may move to another table.
    #[inline]
    pub(super) fn link(&mut self, source: Entity, target: Entity) {
        let is_on_target = self.is_on_target(target);
        let Some(store) = self.store.as_mut().filter(|_| is_on_target) else {
            return self.index.push(source, target);
        };
        let place = match store.get_mut::<Buffer<Child>>(target) {
            Some(children) => {
                children.push(Child(source));
                children.len() - 1
            }
            None => {
                store.add_child_list(target, source);
                0
            }
        };
        self.index.by_source.set(source, target, place as Place);
    }

    /// Takes `source` out of `target`'s list. No entity moves.
    pub(super) fn unlink(&mut self, source: Entity, target: Entity) {
        let Some(place) = self.index.by_source.take(source, target) else { return };
        let gaps = self.index.by_target.get(target).map_or(0, |sources| sources.gaps);
        let is_on_target = self.is_on_target(target);
        let Some((list, by_source, journal)) = self.open(target) else { return };
        let (front, back) = list.split_at(list.len().min(place as usize + 1));
        let found = front.iter().rposition(|listed| listed.0 == source);
        let found = found.or_else(|| Some(front.len() + back.iter().position(|listed| listed.0 == source)?));
        let Some(found) = found else { return };

        let len = list.len();
        if gaps == 0 && !is_on_target && (2..=SHORT_LIST).contains(&len) {
            list.remove(found);
            return;
        } else if gaps == 0 && is_on_target {
            if journal.links.shift_budget.spend(found.abs_diff(place as usize).max(len - found)) {
                list.remove(found);
                if len / 2 < list.capacity() / 8 {
                    list.shrink_to(2 * len);
                }
                journal.tasks.extend((len == 1).then_some(Task::DropEmptyChildList(target)));
                return;
            }
            // Gaps move nothing, so from here on every source is found at its place.
            renumber(by_source, target, list);
        }
        list[found] = GAP;
        if (gaps + 1) * 2 >= len {
            self.close_gaps(target);
        } else {
            self.index.by_target.get_or_default(target).gaps = gaps + 1;
        }
    }

    pub(super) fn close_gaps(&mut self, target: Entity) {
        let is_on_target = self.is_on_target(target);
        let mut is_empty = true;
        if let Some((list, by_source, journal)) = self.open(target) {
            list.retain(|source| *source != GAP);
            list.shrink_to(4 * list.len());
            renumber(by_source, target, list);
            is_empty = list.is_empty();
            journal.tasks.extend((is_empty && is_on_target).then_some(Task::DropEmptyChildList(target)));
        }
        if is_empty || is_on_target {
            self.index.by_target.remove(target);
        } else if let Some(sources) = self.index.by_target.get_mut(target) {
            sources.gaps = 0;
        }
    }

    /// Drops all links from and to entities that are being despawned. Their other sources become orphans.
    pub(super) fn unlink_despawned(&mut self, entities: &[Entity]) {
        // Targets come first, so that no time is spent removing entries from a list that is about to be dropped.
        for &target in entities {
            let own = self.index.by_target.remove(target);
            let list = match (self.store.as_ref().filter(|_| self.is_view == target.is_transient()), &own) {
                (Some(store), _) => store.get::<Buffer<Child>>(target).map_or(&[][..], |children| children),
                (None, own) => own.as_ref().map_or(&[][..], |sources| &sources.list),
            };
            for &Child(source) in list {
                // A small tree that goes as a whole leaves no orphans.
                let goes_too = entities.len() <= SHORT_LIST / 4 && entities.contains(&source);
                if self.index.by_source.take(source, target).is_some() && !goes_too {
                    self.journal.orphans.push_back(Orphan { source, ty: self.index.ty, target });
                }
            }
        }
        for &source in entities {
            while let Some(target) = { self.index.by_source.targets_of(source).next() } {
                self.unlink(source, target);
            }
        }
    }

    /// Notes a link that is in its target's list already.
    #[inline]
    pub(super) fn note_listed(&mut self, source: Entity, target: Entity, place: usize) {
        self.index.by_source.set(source, target, place as Place);
    }

    pub(super) fn note_gaps(&mut self, target: Entity, gaps: usize) {
        self.index.by_target.get_or_default(target).gaps = gaps;
    }
}

impl World {
    /// Closes the gaps in every `Buffer<Child>`. It is called within a batch.
    pub(super) fn close_all_gaps(&mut self) {
        let ty = ComponentType::of::<Parent>();
        let of_state = self.parent_index().into_iter().flat_map(|index| index.by_target.iter());
        let of_view = self.view_index_of(ty).into_iter().flat_map(|index| index.by_target.iter());
        let parents = of_state.chain(of_view.filter(|(parent, _)| parent.is_transient()));
        for parent in parents.map(|(parent, _)| parent).collect::<Vec<_>>() {
            self.lists_for(parent, ty).close_gaps(parent);
        }
    }

    /// Notes the links of copies, which were made with their lists of children.
    pub(in crate::world) fn note_copied_children(&mut self, parents: &[Entity]) {
        let Lists { index, store: Some(store), .. } =
            self.lists_for(parents[0], ComponentType::of::<Parent>())
        else {
            return;
        };
        for &parent in parents {
            let mut gaps = 0;
            for (place, &Child(child)) in store.get::<Buffer<Child>>(parent).into_iter().flatten().enumerate()
            {
                gaps += usize::from(child.is_null());
                if store.get(child) == Some(&Parent(parent)) {
                    index.by_source.set(child, parent, place as Place);
                }
            }
            if gaps > 0 {
                index.by_target.get_or_default(parent).gaps = gaps;
            }
        }
    }

    /// Notes links among entities that are being streamed in: each source, target and place. Children are in their
    /// parents' lists already.
    pub(in crate::world) fn note_arriving_links(
        &mut self,
        ty: ComponentType,
        links: &[(Entity, Entity, u32)],
    ) {
        let mut lists = self.lists(ty);
        for &(source, target, place) in links {
            match lists.store {
                Some(_) => lists.note_listed(source, target, place as usize),
                None => lists.link(source, target),
            }
        }
    }

    /// Moves a linked child to `place` among its siblings, or to the end if there are fewer.
    pub(in crate::world) fn move_among_siblings(&mut self, child: Entity, parent: Entity, place: usize) {
        let mut lists = self.lists_for(child, ComponentType::of::<Parent>());
        if lists.is_on_target(parent) {
            lists.index.by_target.remove(parent);
        } else {
            lists.close_gaps(parent);
        }
        let Some((children, by_source, _)) = lists.open(parent) else { return };
        children.retain(|listed| listed.0 != child && *listed != GAP);
        children.insert(place.min(children.len()), Child(child));
        renumber(by_source, parent, children);
    }

    /// Sorts the baked siblings of these children into the order of their file. Other siblings keep their places.
    pub(in crate::world) fn sort_siblings_of(&mut self, children: &[Entity]) {
        let parents: foldhash::HashSet<_> =
            children.iter().filter_map(|&child| self.parent_of(child)).collect();
        let mut ranked = Vec::new();
        let mut places = Vec::new();
        for parent in parents {
            for (place, &child) in self.get::<Buffer<Child>>(parent).into_iter().flatten().enumerate() {
                if let Some(&rank) = self.get::<SiblingRank>(child.0) {
                    ranked.push((rank, child));
                    places.push(place);
                }
            }
            if !ranked.is_sorted_by_key(|(rank, _)| *rank) {
                ranked.stable_sort_by_key(|(rank, _)| *rank);
                let mut lists = self.lists_for(parent, ComponentType::of::<Parent>());
                let (list, by_source, _) = lists.open(parent).expect("it has children");
                places.iter().zip(&ranked).for_each(|(&place, &(_, child))| list[place] = child);
                renumber(by_source, parent, list);
            }
            ranked.clear();
            places.clear();
        }
    }
}
