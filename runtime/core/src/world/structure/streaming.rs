//! Bringing whole tables in and taking them out, as streaming does.

use foldhash::HashSet;
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;

use crate::component::{Buffer, Child, ComponentType, Parent, SiblingRank};
use crate::storage::{ColumnRows, Rows, TableId, Version};
use crate::world::World;
use crate::world::journal::Arrival;

/// Children of dormant tables, which are listed under their parents a few at a time.
#[derive(Default)]
pub(crate) struct Listings {
    /// Each child, its parent and its place in the list.
    links: Vec<(Entity, Entity, u32)>,
    /// The children whose parents are not among the tables, and that the lists therefore lack.
    strays: Vec<Entity>,
    /// How many links have been noted, and how often the world had forgotten its listings by then.
    noted: (usize, u64),
}

impl Listings {
    /// Adds the children in the lists of `parents`.
    pub(crate) fn add(&mut self, parents: &[Entity], lists: &[Buffer<Child>]) {
        for (&parent, children) in parents.iter().zip(lists) {
            self.links.extend(children.iter().zip(0..).map(|(child, place)| (child.0, parent, place)));
        }
    }

    pub(crate) fn add_stray(&mut self, child: Entity) {
        self.strays.push(child);
    }
}

/// Tables that have just been woken. All that was written to them since is later than `version`.
pub(crate) struct Woken {
    pub(crate) version: Version,
    /// For each, its id, unless its rows have joined those of another.
    pub(crate) tables: Vec<Option<TableId>>,
}

impl World {
    /// Notes at most `most` more of the listings, and says whether that was all.
    pub(crate) fn note_listings(&mut self, listings: &mut Listings, most: usize) -> bool {
        let lists = &mut self.reactions.child_lists;
        if listings.links.is_empty() {
            return true;
        }
        lists.expect_slots(self.store.slot_count());
        if !lists.grow_towards(self.store.slot_count(), most.saturating_mul(4)) {
            return false;
        }
        let first = if listings.noted.1 == lists.resets { listings.noted.0 } else { 0 };
        let end = listings.links.len().min(first.saturating_add(most));
        listings.links[first..end]
            .iter()
            .for_each(|&(child, parent, place)| lists.note(child, parent, place as usize));
        listings.noted = (end, lists.resets);
        end == listings.links.len()
    }

    /// See [`Store::expect_entities`].
    pub(crate) fn expect_entities(&mut self, count: usize) {
        self.store.0.expect_entities(count);
    }

    /// See [`Store::open_dormant_table`]. Nothing shows until the table is woken.
    pub(crate) fn open_dormant_table(
        &mut self,
        types: Vec<ComponentType>,
        rows: usize,
    ) -> Result<(TableId, Option<Rows>)> {
        self.store.0.open_dormant_table(types, rows)
    }

    pub(crate) fn reserve_dormant_rows(&mut self, table: TableId, count: usize) -> &[Entity] {
        self.store.0.reserve_dormant_rows(table, count)
    }

    /// Spawns the entities of dormant tables from whole columns, all before anything can look at one. They bring their
    /// child lists, in order.
    pub(crate) fn wake_tables(
        &mut self,
        tables: impl Iterator<Item = (TableId, Vec<ColumnRows>)>,
        listings: &mut Listings,
    ) -> Woken {
        while !self.note_listings(listings, u32::MAX as usize / 8) {}
        self.baked_batch(|world| {
            let mut woken = Vec::new();
            for (table, columns) in tables {
                let is_followed = |&ty: &ComponentType| match ty.is::<Parent>() || ty.is::<SiblingRank>() {
                    true => world.reactions.observed.watches(ty),
                    false => world.reactions.follow_arrivals(ty),
                };
                for ty in columns.iter().map(ColumnRows::ty).filter(is_followed).collect::<Vec<_>>() {
                    let entities = world.store.arriving_entities(table);
                    entities
                        .iter()
                        .for_each(|&entity| world.reactions.note_arrival(entity, ty, Arrival::New));
                }
                world.store.0.wake_table(table, columns);
                woken.push((world.store.table(table).len() > 0).then_some(table));
            }
            let version = world.store.checkpoint();
            if !listings.links.is_empty() && woken.iter().all(Option::is_some) {
                // One without links could only keep the others from leaving cheaply without it.
                let has_links = |&table: &TableId| {
                    let table = world.store.table(table);
                    table.column::<Parent>().is_some() || table.column::<Buffer<Child>>().is_some()
                };
                let linked = woken.iter().flatten().copied().filter(has_links);
                world.reactions.child_lists.born_linked.extend(linked.map(|table| (table, version)));
            }
            for &stray in &listings.strays {
                // Its link counts as a later one.
                world.store.get_mut::<Parent>(stray);
                world.reactions.note_arrival(stray, ComponentType::of::<Parent>(), Arrival::Replacing(None));
            }
            Woken { version, tables: woken }
        })
    }

    pub(crate) fn abandon_dormant_table(&mut self, table: TableId) {
        self.store.0.abandon_dormant_table(table);
    }

    /// As [`despawn_table`](Self::despawn_table) for each, but gives the values to drop, and leaves the handles to
    /// be released. Each table has rows and shared values.
    pub(crate) fn put_tables_to_sleep(&mut self, tables: &[TableId]) -> Result<Vec<ColumnRows>> {
        self.catch_up_lent();
        let leaves_remnants = |&table: &TableId| {
            let mut types = self.store.table(table).columns().iter().map(|column| column.ty());
            types.any(|ty| ty.is_cleanup() && !ty.is::<Buffer<Child>>())
        };
        let (lingering, mut vanishing): (Vec<_>, Vec<_>) = tables.iter().copied().partition(leaves_remnants);
        self.batch(|world| {
            // Links among the vanishing go with them. Their listings are forgotten as their handles are released.
            world.despawn_each(&world.crossing_ends(&vanishing.iter().copied().collect()));
            vanishing.iter().for_each(|table| _ = world.reactions.child_lists.born_linked.remove(table));
            vanishing.retain(|&table| world.store.table(table).len() > 0);
            // Of a table without relations or observers of its own, only the targets of relations matter.
            let mut without_links = HashSet::default();
            for &id in &vanishing {
                let table = world.store.table(id);
                let is_followed = |ty: ComponentType| {
                    world.reactions.observed.watches(ty) || ty.is_relation() && !ty.is::<Parent>()
                };
                if table.columns().iter().any(|column| is_followed(column.ty())) {
                    let entities = table.entities().to_vec();
                    world.prepare_despawns(&entities);
                } else {
                    without_links.insert(id);
                }
            }
            let targets = world.possible_targets_in(&without_links);
            world.unlink_despawned(&targets);
            lingering.into_iter().try_for_each(|table| world.despawn_table(table))?;
            Ok(world.store.0.put_tables_to_sleep(&vanishing))
        })
    }

    pub(crate) fn release_dormant_handles(&mut self, most: usize) -> Option<Vec<Entity>> {
        self.reactions.child_lists.forget(self.store.next_to_release(most));
        self.store.0.release_dormant_handles(most)
    }
}
