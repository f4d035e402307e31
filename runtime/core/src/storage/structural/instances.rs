//! Instantiating: cloning a group of entities straight into the tables that the copies belong in.
//!
//! First every table reserves room. Then the values are cloned into the rows past each table's end, where they are
//! *staged*: a panic drops them, and leaves the tables as they were. Last, the staged rows become entities.

use kiln_ecs_base::data::EntityMap;
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;
use smallvec::SmallVec;

use super::recipe::RecipeId;
use crate::storage::{
    ColumnRows, ColumnValues, ComponentVec, Detached, Location, OrderedSet, Store, TableId, dead_entity,
};

/// The handles of the copies, grouped by original: all copies of the first member, then all copies of the second.
pub(crate) type Copies = SmallVec<[Entity; 16]>;

/// Where the copies of one member go.
#[derive(Clone, Copy)]
struct Route {
    from: Location,
    recipe: RecipeId,
    to: TableId,
    first_row: usize,
}

type Routes = SmallVec<[Route; 8]>;

/// Staged values that need dropping after a panic. Each run has its start, length and drop function.
#[derive(Default)]
struct Staged(SmallVec<[(*mut u8, usize, unsafe fn(*mut u8, usize)); 8]>);

impl Drop for Staged {
    fn drop(&mut self) {
        // SAFETY: these values were written, and no table counts them.
        self.0.drain(..).for_each(|(values, count, drop)| unsafe { drop(values, count) });
    }
}

/// What all copies of a group share.
struct Copying<'a> {
    group: &'a OrderedSet<Entity>,
    count: usize,
    copies: &'a [Entity],
    /// Whether the copies are `Transient`.
    is_for_view: bool,
}

impl Copying<'_> {
    #[inline]
    fn copy_of(&self, entity: Entity, instance: usize) -> Entity {
        self.group.place_of(entity).map_or(entity, |place| self.copies[place * self.count + instance])
    }
}

impl Store {
    /// Makes `count` copies of distinct entities, as [`World::instantiate`](crate::World::instantiate) describes. The
    /// copies are `Transient` if that is asked for, or if one of the entities is.
    pub(crate) fn spawn_copies(
        &mut self,
        group: &OrderedSet<Entity>,
        count: usize,
        are_transient: bool,
    ) -> Result<Copies> {
        let total = group.len().saturating_mul(count);
        let is_for_view = are_transient || group.iter().any(|member| member.is_transient());
        let copies = if is_for_view {
            self.check_view_is_shown()?;
            self.slots.make_room_in_view(total);
            self.slots.upcoming_in_view(total).into()
        } else {
            self.slots.check_room(total);
            let mut copies = Copies::from_elem(Entity::NULL, total);
            self.slots.foresee(&mut copies);
            copies
        };
        let copying = Copying { group, count, copies: &copies, is_for_view };
        let mut routes = Routes::new();
        self.plan_copies(&copying, &mut routes)?;
        let attached = if self.attachments == 0 { Vec::new() } else { self.clone_attached(&routes, count) };
        let mut staged = Staged::default();
        for &route in &routes {
            // SAFETY: the routes are as `plan_copies` left them.
            unsafe { self.stage_copies(&copying, route, &mut staged) };
        }
        staged.0.clear();
        for &route in &routes {
            // SAFETY: the staged rows of this route are the next of its table, and there are handles for all.
            unsafe { self.commit(route.to, count) };
            self.copy_row_bits(route, count);
        }
        attached.into_iter().for_each(|(route, values)| self.attach_rows(route.to, route.first_row, values));
        Ok(copies)
    }

    /// Finds the table of each member's copies, and makes room there. Without copies to make, it only checks.
    fn plan_copies(&mut self, copying: &Copying<'_>, routes: &mut Routes) -> Result<()> {
        for &member in copying.group.iter() {
            let (from, archetype) = self.origin(member).ok_or_else(|| dead_entity(member))?;
            let recipe = self.recipe(archetype, copying.is_for_view)?;
            routes.push(Route { from, recipe, to: from.table, first_row: 0 });
        }
        if copying.count == 0 {
            routes.clear();
        }
        let mut tables = OrderedSet::new();
        let mut staged_rows = SmallVec::<[usize; 16]>::new();
        for route in routes {
            let recipe = &self.recipes[route.recipe];
            let archetype = recipe.to;
            route.to = recipe.table.unwrap_or_else(|| self.table_for(archetype, &[], Some(route.from.table)));
            let place = tables.insert(route.to);
            if place == staged_rows.len() {
                staged_rows.push(0);
            }
            let staged = &mut staged_rows[place];
            route.first_row = self.table(route.to).len() + *staged;
            *staged += copying.count;
            self.reserve(route.to, *staged);
        }
        Ok(())
    }

    /// # Safety
    /// The rows of `route` lie past the end of their table, have room, and hold no value.
    unsafe fn stage_copies(&self, copying: &Copying<'_>, route: Route, staged: &mut Staged) {
        let count = copying.count;
        let recipe = &self.recipes[route.recipe];
        let [source, target] = [route.from.table, route.to].map(|id| self.table(id));
        for step in &recipe.cloned {
            let [from, to] = [&source.columns()[step.from.get()], &target.columns()[step.to.get()]];
            let values = to.at(route.first_row);
            // SAFETY: the original's row is initialised, and the route's rows are vacant and of its type.
            unsafe { (step.repeat)(from.at(route.from.row()), values, count) };
            if let Some(drop) = step.drop {
                staged.0.push((values, count, drop));
            }
            let Some(map_entities) = step.map_entities else { continue };
            for instance in 0..count {
                let map: &mut EntityMap<'_> = &mut |entity| copying.copy_of(entity, instance);
                // SAFETY: the value was just written, and nothing else knows of it.
                unsafe { map_entities(to.at(route.first_row + instance), 1, map) };
            }
        }
    }

    /// Clones the attached values that can be cloned. The others are left out, so that the view cannot make a copy fail.
    #[inline(never)]
    fn clone_attached(&self, routes: &[Route], count: usize) -> Vec<(Route, Detached)> {
        let mut clones = Vec::new();
        for &route in routes {
            let (table, row) = (self.table(route.from.table), route.from.row());
            for column in table.attached_columns() {
                if let Some(Ok(values)) =
                    table.value(column.ty(), row).map(|value| ComponentVec::repeat(value, count))
                {
                    let disabled = if column.sides.disabled.get(row) {
                        vec![u64::MAX; count.div_ceil(64)]
                    } else {
                        Vec::new()
                    };
                    let values = ColumnRows::new(ColumnValues::Each(values))
                        .with_disabled(disabled.into_iter().collect());
                    clones.push((route, Detached::from_column(values, self.now())));
                }
            }
        }
        clones
    }

    fn copy_row_bits(&self, route: Route, count: usize) {
        for &(from, to) in &self.recipes[route.recipe].with_row_bits {
            if self.table(route.from.table).column_at(from).sides.disabled.get(route.from.row()) {
                let bits = &self.table(route.to).column_at(to).sides.disabled;
                (route.first_row..route.first_row + count).for_each(|row| bits.set(row, true));
            }
        }
    }
}
