//! Copying a group of entities straight into the tables of the copies.
//!
//! Room is made for all first. Then the values are cloned to the rows past each table's end, where they are *staged*:
//! a panic drops them, and leaves the tables as they were. Last, the staged rows become entities.

use std::any::TypeId;

use smallvec::SmallVec;

use super::edge::EdgeId;
use super::{Column, ColumnIndex, Location, OrderedSet, Store, TableId, dead_entity};
use crate::component::{Buffer, Child, ComponentType};
use crate::data::EntityMap;
use crate::diagnostic::Result;
use crate::entity::Entity;

/// Member by member: all copies of the first, then all copies of the second.
pub(crate) type Copies = SmallVec<[Entity; 16]>;

/// Where the copies of one member go.
#[derive(Clone, Copy)]
struct Route {
    from: Location,
    edge: EdgeId,
    to: TableId,
    first_row: usize,
}

/// Values past the ends of tables that need dropping: each run with its length and how.
#[derive(Default)]
struct Staged(SmallVec<[(*mut u8, usize, unsafe fn(*mut u8, usize)); 8]>);

impl Drop for Staged {
    fn drop(&mut self) {
        // SAFETY: these values were written, and no table counts them.
        self.0.drain(..).for_each(|(values, count, drop)| unsafe { drop(values, count) });
    }
}

/// What all copies of a group share.
struct Copying<'a, L> {
    group: &'a OrderedSet<Entity>,
    count: usize,
    copies: &'a [Entity],
    /// Whether a child is listed under a parent.
    is_listed: L,
}

impl<L: Fn(Entity, Entity) -> bool> Copying<'_, L> {
    #[inline]
    fn copy_of(&self, entity: Entity, instance: usize) -> Entity {
        self.group.place_of(entity).map_or(entity, |place| self.copies[place * self.count + instance])
    }

    /// The children of a member that are copied too.
    fn children(&self, store: &Store, parent: Entity) -> impl Iterator<Item = Entity> + Clone {
        let children = store.get::<Buffer<Child>>(parent).into_iter().flatten().map(|child| child.0);
        children.filter(move |&child| self.group.place_of(child).is_some() && (self.is_listed)(child, parent))
    }
}

fn is_left_behind(ty: ComponentType) -> bool {
    ty.is_cleanup() || ty.stays_with_template()
}

impl Store {
    /// Makes `count` copies of distinct entities, as [`World::instantiate`](crate::World::instantiate) describes. Each
    /// copy lists those of its original's children that are copied too, and that `is_listed` under it.
    pub(crate) fn spawn_copies(
        &mut self,
        group: &OrderedSet<Entity>,
        count: usize,
        is_listed: impl Fn(Entity, Entity) -> bool,
    ) -> Result<Copies> {
        let total = group.len().saturating_mul(count);
        self.slots.check_room(total);
        let mut copies = Copies::with_capacity(total);
        copies.extend(self.upcoming_entities().take(total));
        let copying = Copying { group, count, copies: &copies, is_listed };
        let routes = self.plan_copies(&copying)?;
        let mut staged = Staged::default();
        for (&member, &route) in group.iter().zip(&routes) {
            // SAFETY: the routes are as `plan_copies` left them.
            unsafe { self.stage_copies(&copying, member, route, &mut staged) };
        }
        staged.0.clear();
        for route in routes {
            // SAFETY: the staged rows of this route are the next of its table, and there are handles for all.
            unsafe { self.commit(route.to, count) };
            self.copy_row_bits(route, count);
        }
        Ok(copies)
    }

    /// Finds the table of each member's copies, and makes room there. Without copies to make, it only checks.
    fn plan_copies(
        &mut self,
        copying: &Copying<'_, impl Fn(Entity, Entity) -> bool>,
    ) -> Result<SmallVec<[Route; 8]>> {
        /// These name the two edges from an original to its copies.
        struct WithChildren;
        struct WithoutChildren;

        let mut routes = SmallVec::<[Route; 8]>::new();
        for &member in copying.group.iter() {
            let (from, archetype) = self.origin(member).ok_or_else(|| dead_entity(member))?;
            let edge = if self.archetype(archetype).has_children
                && copying.children(self, member).next().is_some()
            {
                let is_removed = |ty: ComponentType| is_left_behind(ty) && !ty.is::<Buffer<Child>>();
                self.edge_without(archetype, TypeId::of::<WithChildren>(), is_removed)
            } else {
                self.edge_without(archetype, TypeId::of::<WithoutChildren>(), is_left_behind)
            };
            self.archetype(self.edges[edge].to).types().iter().try_for_each(|ty| ty.clone_ops().map(drop))?;
            routes.push(Route { from, edge, to: from.table, first_row: 0 });
        }
        if copying.count == 0 {
            return Ok(SmallVec::new());
        }
        let mut tables = OrderedSet::new();
        let mut staged_rows = SmallVec::<[usize; 16]>::new();
        for route in &mut routes {
            let edge = &self.edges[route.edge];
            let archetype = edge.to;
            route.to = edge.table.unwrap_or_else(|| self.table_for(archetype, &[], Some(route.from.table)));
            let place = tables.insert(route.to);
            staged_rows.resize(tables.len(), 0);
            route.first_row = self.table(route.to).len() + staged_rows[place];
            staged_rows[place] += copying.count;
            self.reserve(route.to, staged_rows[place]);
        }
        Ok(routes)
    }

    /// Each column of a route's original that is copied, with that of the copies.
    fn copied_columns(&self, route: Route) -> impl Iterator<Item = (&Column, &Column)> {
        let pairs = self.table(route.from.table).columns().iter().zip(&self.edges[route.edge].carried);
        let target = self.table(route.to);
        pairs.filter(|(_, to)| **to != ColumnIndex::NONE).map(|(from, &to)| (from, target.column_at(to)))
    }

    /// # Safety
    /// `route` is that of `member`. Its rows lie past the end of its table, have room, and hold no value.
    unsafe fn stage_copies(
        &self,
        copying: &Copying<'_, impl Fn(Entity, Entity) -> bool>,
        member: Entity,
        route: Route,
        staged: &mut Staged,
    ) {
        let count = copying.count;
        for (from, to) in self.copied_columns(route).filter(|(from, _)| !from.ty().is_shared()) {
            let ty = from.ty();
            let values = to.at(route.first_row);
            if ty.is_cleanup() {
                assert!(ty.is::<Buffer<Child>>(), "no other cleanup type is copied");
                let children = copying.children(self, member);
                for instance in 0..count {
                    let list: Buffer<_> =
                        children.clone().map(|child| Child(copying.copy_of(child, instance))).collect();
                    // SAFETY: this is one of the route's rows, in a column of such lists.
                    unsafe { values.cast::<Buffer<Child>>().add(instance).write(list) };
                }
            } else {
                let repeat = ty.clone_ops().expect("the plan has checked it").repeat;
                // SAFETY: the original's row is initialised, and the route's rows are vacant and of its type.
                unsafe { repeat(from.at(route.from.row()), values, count) };
            }
            staged.0.extend(ty.basic_ops().drop.map(|drop| (values, count, drop)));
            if let Some(data) = ty.try_data().filter(|data| data.has_entities && !ty.is_cleanup()) {
                for instance in 0..count {
                    let map: &mut EntityMap<'_> = &mut |entity| copying.copy_of(entity, instance);
                    // SAFETY: the value was just written, and nothing else knows of it.
                    unsafe { (data.raw.map_entities)(to.at(route.first_row + instance), 1, map) };
                }
            }
        }
    }

    fn copy_row_bits(&self, route: Route, count: usize) {
        for (_, to) in
            self.copied_columns(route).filter(|(from, _)| from.sides.disabled.get(route.from.row()))
        {
            (route.first_row..route.first_row + count).for_each(|row| to.sides.disabled.set(row, true));
        }
    }
}
