//! Taking an entity out of its linked groups when it gets a new parent.

use kiln_ecs_base::entity::Entity;
use smallvec::SmallVec;

use super::World;
use super::links::SlotMap;
use crate::component::{Buffer, ComponentType, Linked, PartOf};
use crate::storage::{Version, rows_of};

/// An element of the `Buffer<Linked>` of a group's root.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Membership {
    root: Entity,
    place: u32,
}

/// The groups that list each entity. It is only a cache, filled when an entity changes parent, so that groups cost
/// nothing to spawn. Entries may be out of date, and are checked before they are used.
#[derive(Default)]
pub(super) struct Memberships {
    by_member: SlotMap<SmallVec<[Membership; 1]>>,
    /// Every group that was written up to this version is in the cache.
    seen: Version,
}

impl Memberships {
    fn note(&mut self, member: Entity, membership: Membership) {
        if !self.by_member.get(member).is_some_and(|known| known.contains(&membership)) {
            self.by_member.get_or_default(member).push(membership);
        }
    }
}

impl World {
    /// Takes an entity whose parent has changed, and all below it, out of what it belonged to before. It stays in a
    /// group that also holds its new parent.
    pub(super) fn leave_old_tree(&mut self, entity: Entity) {
        let parent = self.parent_of(entity);
        self.leave_groups(entity, parent);
    }

    /// Detaches an entity from its owner, and takes its tree out of every linked group that does not also hold
    /// `companion`.
    pub(crate) fn leave_groups(&mut self, entity: Entity, companion: Option<Entity>) {
        if self.has::<PartOf>(entity) {
            self.remove::<PartOf>(entity);
        }
        if self.store.columns_of::<Buffer<Linked>>().is_empty() {
            return;
        }
        self.note_written_groups();
        let holds_companion = |root| {
            companion.is_some_and(|companion| {
                companion == root || self.memberships(companion).any(|own| own.root == root)
            })
        };
        let mut roots: Vec<_> = self
            .memberships(entity)
            .map(|own| own.root)
            .filter(|&root| root != entity && !holds_companion(root))
            .collect();
        roots.sort_unstable();
        roots.dedup();
        if !roots.is_empty() {
            let tree = self.settled_tree_of(entity);
            for root in roots {
                tree.iter()
                    .filter(|&&member| member != root)
                    .for_each(|&member| self.strike_off(member, root));
            }
            self.journal.memberships.seen = self.checkpoint();
        }
    }

    /// The group elements that list the entity now.
    fn memberships(&self, member: Entity) -> impl Iterator<Item = Membership> {
        let known = self.journal.memberships.by_member.get(member).into_iter().flatten().copied();
        known.filter(move |own| {
            self.get::<Buffer<Linked>>(own.root).and_then(|group| group.get(own.place as usize))
                == Some(&Linked(member))
        })
    }

    /// Removes a member by swap-remove, so that emptying a large group takes linear time.
    fn strike_off(&mut self, member: Entity, root: Entity) {
        while let Some(place) =
            { self.memberships(member).filter(|own| own.root == root).map(|own| own.place).max() }
        {
            let group = self.store.get_mut::<Buffer<Linked>>(root).expect("it lists the member");
            group.swap_remove(place as usize);
            if let Some(&Linked(moved)) = group.get(place as usize)
                && self.contains(moved)
            {
                let still_right = self.memberships(moved).chain([Membership { root, place }]).collect();
                self.journal.memberships.by_member.insert(moved, still_right);
            }
        }
    }

    fn note_written_groups(&mut self) {
        let memberships = &mut self.journal.memberships;
        if memberships.by_member.len() > 2 * self.store.len() {
            *memberships = Memberships::default();
        }
        let since = std::mem::replace(&mut memberships.seen, self.store.checkpoint());
        for table in self.store.tables_in_order_with(ComponentType::of::<Buffer<Linked>>()) {
            let groups = table.slice::<Buffer<Linked>>().expect("the table has them");
            let versions = &table.column::<Buffer<Linked>>().expect("the table has them").sides.versions;
            let is_changed = |&chunk: &usize| since == Version::START || versions.get(chunk) > since;
            let chunks = if since == Version::START || versions.latest() > since {
                0..table.chunk_count()
            } else {
                0..0
            };
            for row in chunks.filter(is_changed).flat_map(|chunk| rows_of(chunk, table.len())) {
                for (&Linked(member), place) in groups[row].iter().zip(0..) {
                    if self.store.locate(member).is_some() {
                        memberships.note(member, Membership { root: table.entities()[row], place });
                    }
                }
            }
        }
    }
}
