//! Keeping each parent's `Buffer<Child>` in step with the `Parent` components.
//!
//! A child is *listed* under the parent whose buffer has it. Listings never form a cycle: a link that would close one,
//! or that leads to no living entity, is *set aside*, and the transform group removes it.
//!
//! Taking a child out of a list shifts those behind it. Once much has been shifted in long lists, a null is left in the
//! child's place instead. These *gaps* are closed when they are half of a list, and before any system runs.

use std::collections::BTreeSet;
use std::mem;

use foldhash::{HashMap, HashSet};
use kiln_ecs_base::entity::Entity;

use super::World;
use super::journal::Duty;
use crate::component::{Buffer, Child, ListedUnder, Parent, SiblingRank};
use crate::storage::{Store, TableId, Version};

const GAP: Child = Child(Entity::NULL);
/// Shifting so many children costs less than keeping track of a gap.
const SHORT_SHIFT: usize = 1024;
/// Longer shifts may add up to this before gaps are left: about a millisecond.
const SHIFT_BUDGET: usize = 1 << 22;

#[derive(Clone, Copy)]
pub(super) struct Listing {
    /// Null if the child is not listed.
    parent: Entity,
    /// Where the child was put. Removals may have moved it forward since.
    place: u32,
}

impl Listing {
    const NONE: Self = Self { parent: Entity::NULL, place: 0 };
}

#[derive(Default)]
pub(super) struct ChildLists {
    /// By the slot of a living child.
    listings: Vec<Listing>,
    set_aside: BTreeSet<Entity>,
    /// How many gaps each list has, if any.
    gaps: HashMap<Entity, usize>,
    shifted: usize,
    /// The tables that were streamed in with their lists, and when. See [`super::crossing`].
    pub(super) born_linked: HashMap<TableId, Version>,
    /// How often all listings were forgotten.
    pub(super) resets: u64,
    /// Whether a despawned parent lingers until the transform group has detached its children.
    pub(super) has_transform_group: bool,
}

impl ChildLists {
    pub(super) fn reset(&mut self) {
        *self = Self {
            has_transform_group: self.has_transform_group,
            resets: self.resets + 1,
            ..Self::default()
        };
    }

    pub(super) fn is_settled(&self) -> bool {
        self.set_aside.is_empty() && !self.has_gaps_to_close()
    }

    /// The child exists.
    #[inline]
    pub(super) fn parent_of(&self, child: Entity) -> Option<Entity> {
        Some(self.listings.get(child.index() as usize)?.parent).filter(|parent| !parent.is_null())
    }

    #[inline]
    pub(super) fn take_listing(&mut self, child: Entity, store: &Store) -> Option<Listing> {
        let listing = self.listings.get_mut(child.index() as usize)?;
        let is_listed = !listing.parent.is_null() && store.locate(child).is_some();
        is_listed.then(|| mem::replace(listing, Listing::NONE))
    }

    /// For entities that are gone.
    pub(super) fn forget(&mut self, children: &[Entity]) {
        for child in children {
            if let Some(listing) = self.listings.get_mut(child.index() as usize) {
                *listing = Listing::NONE;
            }
        }
    }

    /// Makes room for the listings of so many slots, so that they need not be copied as they are noted.
    pub(super) fn expect_slots(&mut self, slots: usize) {
        if slots > self.listings.capacity() {
            // Room that is not used is only address space. If there is not that much, the list grows as it is filled.
            self.listings.try_reserve_exact(slots.saturating_mul(4) - self.listings.len()).ok();
        }
    }

    /// Takes at most `most` more slots into use, and says whether it then has `slots`.
    pub(super) fn grow_towards(&mut self, slots: usize, most: usize) -> bool {
        let len = self.listings.len();
        self.listings.resize(slots.clamp(len, len + most), Listing::NONE);
        self.listings.len() >= slots
    }

    #[inline]
    pub(super) fn note(&mut self, child: Entity, parent: Entity, place: usize) {
        let slot = child.index() as usize;
        if self.listings.len() <= slot {
            self.listings.resize(slot + 1, Listing::NONE);
        }
        self.listings[slot] = Listing { parent, place: place as u32 };
    }

    /// Renews the places of a list's children, but for those that were despawned and wait to be taken out.
    fn note_places(&mut self, parent: Entity, children: &[Child]) {
        for (place, child) in children.iter().enumerate() {
            if self.parent_of(child.0) == Some(parent) {
                self.note(child.0, parent, place);
            }
        }
    }

    #[inline]
    pub(super) fn has_gaps_to_close(&self) -> bool {
        self.shifted > 0 || !self.gaps.is_empty()
    }
}

impl World {
    /// The children that are listed, whatever has been written in place since.
    #[inline]
    pub(super) fn listed_children(&self, parent: Entity) -> impl DoubleEndedIterator<Item = Entity> {
        let children = self.get::<Buffer<Child>>(parent).map_or(&[][..], |children| children);
        children.iter().map(|child| child.0).filter(|child| !child.is_null())
    }

    /// The parent that an existing entity is listed under. Following this always ends.
    #[inline]
    pub(crate) fn listed_parent(&self, child: Entity) -> Option<Entity> {
        self.reactions.child_lists.parent_of(child)
    }

    pub(super) fn has_listed_children(&self, parent: Entity) -> bool {
        self.listed_children(parent).any(|child| self.listed_parent(child) == Some(parent))
    }

    /// Moves a child to the list that its link names. Says whether it could.
    pub(super) fn relist(&mut self, child: Entity) -> bool {
        let wanted = self.get::<Parent>(child).map(|parent| parent.0);
        if !self.is_alive(child) || wanted == self.listed_parent(child) {
            return true;
        }
        if let Some(listing) = self.reactions.child_lists.take_listing(child, &self.store) {
            self.unlist(child, listing);
        }
        let Some(parent) = wanted else { return true };
        if !self.is_alive(parent) || self.would_loop(child, parent) {
            return false;
        }
        let place = match self.store.get_mut::<Buffer<Child>>(parent) {
            Some(children) => {
                children.push(Child(child));
                children.len() - 1
            }
            None => {
                self.store.add_child_list(parent, child);
                0
            }
        };
        self.reactions.child_lists.note(child, parent, place);
        true
    }

    pub(super) fn relist_or_set_aside(&mut self, child: Entity) {
        if !self.relist(child) {
            self.reactions.child_lists.set_aside.insert(child);
        }
    }

    /// Whether `parent` is `child` or one of its descendants.
    pub(super) fn would_loop(&self, child: Entity, parent: Entity) -> bool {
        if !self.has::<Buffer<Child>>(child) {
            return child == parent;
        }
        // The way up can be no longer than the child's tree is large, so that is counted in step. The cost is then the
        // smaller of the two, and joining deep trees in any order stays quick.
        let mut uncounted = vec![self.listed_children(child)];
        for ancestor in std::iter::successors(Some(parent), |&entity| self.listed_parent(entity)) {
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
            uncounted.push(self.listed_children(next_descendant));
        }
        false
    }

    /// Takes a child, whose listing has been taken, out of its list.
    pub(super) fn unlist(&mut self, child: Entity, Listing { parent, place }: Listing) {
        let lists = &mut self.reactions.child_lists;
        let Some(children) = self.store.get_mut::<Buffer<Child>>(parent) else { return };
        let (front, back) = children.split_at(children.len().min(place as usize + 1));
        let found = front.iter().rposition(|listed| listed.0 == child);
        let found = found.or_else(|| Some(front.len() + back.iter().position(|listed| listed.0 == child)?));
        let Some(place) = found else { return };

        let shift = children.len() - 1 - place;
        let gaps = if lists.gaps.is_empty() { None } else { lists.gaps.get(&parent).copied() };
        if gaps.is_none() && (shift <= SHORT_SHIFT || lists.shifted < SHIFT_BUDGET) {
            lists.shifted += if shift > SHORT_SHIFT { shift } else { 0 };
            children.remove(place);
            if children.is_empty() {
                self.store.remove_child_list(parent);
            }
            return;
        }
        children[place] = GAP;
        let gaps = gaps.unwrap_or(0) + 1;
        lists.gaps.insert(parent, gaps);
        if gaps * 2 >= children.len() {
            self.close_gaps_of(parent);
        }
    }

    fn close_gaps_of(&mut self, parent: Entity) {
        self.reactions.child_lists.gaps.remove(&parent);
        let Some(children) = self.store.get_mut::<Buffer<Child>>(parent) else { return };
        children.retain(|child| *child != GAP);
        let room = 4 * children.len();
        children.shrink_to(room);
        self.reactions.child_lists.note_places(parent, children);
        if children.is_empty() {
            self.store.remove_child_list(parent);
        }
    }

    pub(super) fn close_gaps(&mut self) {
        self.reactions.child_lists.shifted = 0;
        let mut parents: Vec<_> = mem::take(&mut self.reactions.child_lists.gaps).into_keys().collect();
        parents.sort_unstable();
        parents.into_iter().for_each(|parent| self.close_gaps_of(parent));
    }

    /// Lists the children of a copy, which was born with its buffer.
    pub(super) fn adopt_children(&mut self, parent: Entity) {
        for (place, child) in self.store.get::<Buffer<Child>>(parent).into_iter().flatten().enumerate() {
            self.reactions.child_lists.note(child.0, parent, place);
        }
    }

    /// Moves a listed child to `index` among its siblings, or to the end if there are fewer.
    pub(super) fn move_in_list(&mut self, child: Entity, parent: Entity, index: usize) {
        self.close_gaps_of(parent);
        let Some(children) = self.store.get_mut::<Buffer<Child>>(parent) else { return };
        children.retain(|listed| listed.0 != child);
        let index = index.min(children.len());
        children.insert(index, Child(child));
        self.reactions.child_lists.note_places(parent, children);
    }

    /// Puts the baked children of their parents in the order of the file. Others keep their places.
    pub(super) fn sort_siblings_of(&mut self, children: &[Entity]) {
        let living = children.iter().filter(|&&child| self.is_alive(child));
        let parents: HashSet<_> = living.filter_map(|&child| self.listed_parent(child)).collect();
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
                ranked.sort_by_key(|(rank, _)| *rank);
                let list = self.store.get_mut::<Buffer<Child>>(parent).expect("it has children");
                places.iter().zip(&ranked).for_each(|(&place, &(_, child))| list[place] = child);
                self.reactions.child_lists.note_places(parent, list);
            }
            ranked.clear();
            places.clear();
        }
    }

    pub(super) fn note_despawned_parent(&mut self, parent: Entity) {
        if !self.reactions.child_lists.has_transform_group {
            self.reactions.duties.push_back(Duty::ReleaseChildren(parent));
        }
    }

    pub(crate) fn has_transform_group(&self) -> bool {
        self.reactions.child_lists.has_transform_group
    }

    /// Says that a system will see to [`World::release_children`] and [`World::take_bad_links`].
    pub(crate) fn expect_transform_group(&mut self) {
        self.reactions.child_lists.has_transform_group = true;
    }

    /// Sets the links of a despawned parent's children aside, and lets the parent go.
    pub(crate) fn release_children(&mut self, parent: Entity) {
        let lists = &mut self.reactions.child_lists;
        for &Child(child) in self.store.get::<Buffer<Child>>(parent).into_iter().flatten() {
            if lists.parent_of(child) == Some(parent) && lists.take_listing(child, &self.store).is_some() {
                lists.set_aside.insert(child);
            }
        }
        lists.gaps.remove(&parent);
        self.store.remove_child_list(parent);
    }

    /// Tries the links that were set aside once more, and gives the children whose links still cannot be listed.
    pub(crate) fn take_bad_links(&mut self) -> Vec<Entity> {
        let set_aside = mem::take(&mut self.reactions.child_lists.set_aside);
        let mut bad: Vec<_> = set_aside.into_iter().filter(|&child| !self.relist(child)).collect();
        // A command has yet to spawn such a parent.
        bad.retain(|&child| self.get::<Parent>(child).is_some_and(|parent| !parent.0.is_placeholder()));
        bad
    }

    /// Works the listings out from the buffers of a world that was restored, or read from a file that may hold anything.
    pub(super) fn rebuild_child_lists(&mut self) {
        for table in self.tables_with::<ListedUnder>() {
            self.reshape_table(table, Vec::new(), |ty| ty.is::<ListedUnder>())
                .expect("removing repeats no type");
        }
        let parents = self.holders_of::<Buffer<Child>>();
        let mut with_strays = Vec::new();
        for &parent in &parents {
            let children = self.store.get::<Buffer<Child>>(parent).expect("it is a holder");
            for (place, &Child(child)) in children.iter().enumerate() {
                if self.store.get(child) == Some(&Parent(parent)) && self.listed_parent(child).is_none() {
                    self.reactions.child_lists.note(child, parent, place);
                } else {
                    *self.reactions.child_lists.gaps.entry(parent).or_default() += 1;
                    with_strays.extend((!child.is_null()).then_some((parent, place)));
                }
            }
        }
        for &(parent, place) in &with_strays {
            self.store.get_mut::<Buffer<Child>>(parent).expect("it is a holder")[place] = GAP;
        }
        if !with_strays.is_empty() {
            self.close_gaps();
        }
        self.cut_cycles(&parents);
        for child in self.holders_of::<Parent>() {
            if self.listed_parent(child).is_none() {
                self.relist_or_set_aside(child);
            }
        }
    }

    fn cut_cycles(&mut self, parents: &[Entity]) {
        /// For each slot, the walk that first came to it, counted from one.
        const UNSEEN: u32 = 0;

        let mut walks = vec![UNSEEN; if parents.is_empty() { 0 } else { self.store.slot_count() }];
        for (&start, walk) in parents.iter().zip(1..) {
            let mut above = Some(start);
            while let Some(entity) = above.filter(|entity| walks[entity.index() as usize] == UNSEEN) {
                walks[entity.index() as usize] = walk;
                above = self.listed_parent(entity);
            }
            if let Some(again) = above.filter(|entity| walks[entity.index() as usize] == walk)
                && let Some(listing) = self.reactions.child_lists.take_listing(again, &self.store)
            {
                self.unlist(again, listing);
            }
        }
    }
}
