//! Reaching single entities through a query.
#![allow(unsafe_code)]

use std::any::type_name;
use std::hint::cold_path;
use std::mem::MaybeUninit;

use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_base::entity::Entity;

use super::fetch::Fetch;
use super::iteration::loops::Keys;
use super::rows::view::View;
use super::{Query, QueryData, QueryFilter, ReadOnlyData, Sorted};
use crate::component::short_type_name;
use crate::storage::{Location, RawTable, TableId, dead_entity};

pub(super) const STAMPS_BETWEEN_REVIEWS: usize = 32;

impl<'w, D: QueryData, F: QueryFilter> Query<'w, D, F> {
    #[inline(always)]
    fn keys(&self) -> Keys<D> {
        // SAFETY: the plan is that of a query with data `D`.
        unsafe { D::Fetch::keys(&mut { self.locator.keys }) }
    }

    /// # Safety
    /// The row matches.
    #[inline(always)]
    unsafe fn fetch_at(&self, keys: Keys<D>, location: Location) -> D::Fetch {
        // SAFETY: a table that matches fits.
        unsafe { D::Fetch::find(keys, (location.table, self.locator.table_at(location))) }
    }

    /// # Safety
    /// `fetch` is that of the row, which matches and is stamped. During `'q` the caller has the query's access to it.
    #[inline(always)]
    unsafe fn lend<'q>(&self, fetch: D::Fetch, location: Location) -> D::Item<'q> {
        // SAFETY: the caller's promise is passed on.
        D::item(unsafe {
            let (table, row) = (self.locator.table_at(location), location.row());
            fetch.item(row, if D::Fetch::COUNTS { self.view.index_of(table, row) } else { 0 })
        })
    }

    /// # Safety
    /// The row matches, and during `'q` the caller has the query's access to it.
    #[inline(always)]
    unsafe fn item_at<'q>(&self, location: Location) -> D::Item<'q> {
        // SAFETY: the caller's promise is passed on.
        unsafe {
            let fetch = self.fetch_at(self.keys(), location);
            fetch.stamp_looked_up(location.row(), self.view.now);
            self.lend(fetch, location)
        }
    }

    #[inline(always)]
    fn locate(&self, entity: Entity) -> Option<Location> {
        let is_decided_by_table = const { Self::TERM.is_optimised() && Self::TERM.is_decided_by_table() };
        self.locator.locate(&self.view, entity, is_decided_by_table)
    }

    /// How many look-ups to stamp before the next review; none if every chunk is stamped, which a loop over many contacts
    /// soon brings about. The reviews cost in proportion to the look-ups.
    #[cold]
    #[inline(never)]
    fn review_stamps(view: View<'w>) -> usize {
        let Some(tables) = view.plan.whole_tables() else { return usize::MAX };
        let mut chunks_seen = 0;
        let is_all_stamped = tables.iter().all(|&id| {
            let table = view.world.store().table(id);
            chunks_seen += 1;
            // SAFETY: the plan is current and is that of a query with data `D`, so its tables fit.
            table.len() == 0
                || unsafe {
                    let fetch = D::Fetch::find(D::Fetch::keys(&mut view.plan.keys()), (id, table));
                    fetch.is_stamped(table.len(), view.now, &mut chunks_seen)
                }
        });
        if is_all_stamped { 0 } else { STAMPS_BETWEEN_REVIEWS + chunks_seen }
    }

    /// Whether the entity matches.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut world = World::new();
    /// let wall = world.spawn(Static);
    /// assert!(world.read::<(), With<Static>>().contains(wall));
    /// ```
    #[inline]
    pub fn contains(&self, entity: Entity) -> bool {
        self.locate(entity).is_some()
    }

    /// The entity's data, if it matches. Use [`get_mut`](Self::get_mut) if the query writes.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// #[system]
    /// fn name_parents(children: Query<&Parent>, names: Query<&Name>) {
    ///     for parent in &children {
    ///         println!("{:?}", names.get(parent.0));
    ///     }
    /// }
    /// ```
    #[inline(always)]
    pub fn get(&self, entity: Entity) -> Option<D::Item<'w>>
    where
        D: ReadOnlyData,
    {
        // SAFETY: the row matches, and reading can be shared.
        Some(unsafe { self.item_at(self.locate(entity)?) })
    }

    /// The entity's data, if it matches.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Component, Clone)] struct Health(u32);
    /// # let mut world = World::new();
    /// let hero = world.spawn(Health(10));
    /// if let Some(health) = world.query::<&mut Health, ()>().get_mut(hero) {
    ///     health.0 -= 1;
    /// }
    /// ```
    #[inline(always)]
    pub fn get_mut(&mut self, entity: Entity) -> Option<D::Item<'_>> {
        // SAFETY: the row matches, and the query is exclusively borrowed.
        Some(unsafe { self.item_at(self.locate(entity)?) })
    }

    /// The data of several entities at once.
    ///
    /// # Errors
    /// If an entity does not match, or is given twice.
    ///
    /// ```
    /// use kiln_ecs::prelude::*;
    ///
    /// let mut world = World::new();
    /// let twins = ["Ann", "Bea"].map(|name| world.spawn(Name::new(name)));
    /// let mut names = world.query::<&mut Name, ()>();
    /// let [first, second] = names.get_many_mut(twins)?;
    /// std::mem::swap(first, second);
    /// assert_eq!(world.get::<Name>(twins[0]), Some(&Name::new("Bea")));
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    #[inline(always)]
    pub fn get_many_mut<const N: usize>(&mut self, entities: [Entity; N]) -> Result<[D::Item<'_>; N]> {
        // As `Location`s, they would be packed into words and unpacked again.
        let (mut tables, mut rows) = ([Location::NOWHERE.table; N], [0; N]);
        for at in 0..N {
            if !(0..at).any(|earlier| entities[earlier].to_bits() == entities[at].to_bits())
                && let Some(location) = self.locator.locate_stamped(entities[at])
            {
                (tables[at], rows[at]) = (location.table, location.row());
            } else {
                cold_path();
                let found = Self::locate_and_stamp(self.view, entities, self.stamps_until_review)?;
                (tables, rows, self.stamps_until_review) = found;
                self.locator.set_all_stamped(self.stamps_until_review == 0);
                break;
            }
        }
        // The closure of `array::map` would not be inlined.
        let (mut items, keys) = ([const { MaybeUninit::<D::Item<'_>>::uninit() }; N], self.keys());
        for at in 0..N {
            let place = Location::new(tables[at], rows[at]);
            // SAFETY: each row was found, they are distinct, and the query is exclusively borrowed.
            items[at].write(unsafe { self.lend(self.fetch_at(keys, place), place) });
        }
        // SAFETY: each item was written, and is read only here.
        Ok(unsafe { items.as_ptr().cast::<[D::Item<'_>; N]>().read() })
    }

    /// Iterates in the order of a key, over the entities that both match and are in `order`.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// #[derive(Component, Clone, PartialEq, PartialOrd)]
    /// struct Depth(f32);
    ///
    /// #[system(update_in_group = PresentationGroup)]
    /// fn draw_back_to_front(mut sprites: Query<&Name>, depths: Sorted<Depth>) {
    ///     sprites.in_order(&depths).rev().for_each(|name| println!("{name}"));
    /// }
    /// ```
    #[inline]
    pub fn in_order<'q, K, G>(
        &'q mut self,
        order: &'q Sorted<'_, K, G>,
    ) -> impl DoubleEndedIterator<Item = D::Item<'q>> + use<'q, 'w, D, F, K, G> {
        let query = self.reborrow();
        // SAFETY: the row matches, no entity comes twice, and the query is exclusively borrowed.
        order
            .entries
            .iter()
            .filter_map(move |&(_, entity)| Some(unsafe { query.item_at(query.locate(entity)?) }))
    }

    /// Calls `body` once for each two entities, with the earlier in the query's order first.
    ///
    /// ```
    /// use kiln_ecs::prelude::*;
    ///
    /// #[derive(Component, Clone)]
    /// struct Handshakes(u32);
    ///
    /// let mut world = World::new();
    /// let guest = world.spawn_batch(vec![Handshakes(0); 5])[0];
    /// world.query::<&mut Handshakes, ()>().for_each_pair(|a, b| (a.0, b.0) = (a.0 + 1, b.0 + 1));
    /// assert_eq!(world.get::<Handshakes>(guest).unwrap().0, 4);
    /// ```
    pub fn for_each_pair(&mut self, mut body: impl FnMut(D::Item<'_>, D::Item<'_>)) {
        let borrow = |(table, row): (&RawTable, usize)| {
            // SAFETY: the row matches.
            unsafe {
                let fetch = D::Fetch::find(self.keys(), (table.id(), table));
                fetch.stamp(row..row + 1, self.view.now);
                (fetch, row)
            }
        };
        let rows: Vec<_> = self.view.rows().map(borrow).collect();
        for (first, &(fetch, row)) in rows.iter().enumerate() {
            for (second, &(other_fetch, other_row)) in rows.iter().enumerate().skip(first + 1) {
                // SAFETY: the rows are distinct, the query is exclusively borrowed, and no item outlives its call.
                unsafe {
                    body(D::item(fetch.item(row, first)), D::item(other_fetch.item(other_row, second)))
                };
            }
        }
    }

    /// The data of the only matching entity. For queries that only read.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut world = World::new();
    /// world.spawn(Name::new("Hero"));
    /// assert_eq!(world.read::<&Name, ()>().single()?.as_str(), "Hero");
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// If none or several match.
    pub fn single(&self) -> Result<D::Item<'w>>
    where
        D: ReadOnlyData,
    {
        // SAFETY: the row matches, and reading can be shared.
        Ok(unsafe { self.item_at(self.only_row()?) })
    }

    /// The data of the only matching entity.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Component, Clone)] struct Health(u32);
    /// # let mut world = World::new();
    /// world.spawn(Health(10));
    /// world.query::<&mut Health, ()>().single_mut()?.0 -= 1;
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// If none or several match.
    pub fn single_mut(&mut self) -> Result<D::Item<'_>> {
        // SAFETY: the row matches, and the query is exclusively borrowed.
        Ok(unsafe { self.item_at(self.only_row()?) })
    }

    /// Takes the query, and gives the only matching entity's data, or `None` if none matches.
    pub(crate) fn into_single(self) -> Result<Option<D::Item<'w>>> {
        if self.is_empty() {
            return Ok(None);
        }
        // SAFETY: the row matches, and the query is used up.
        Ok(Some(unsafe { self.item_at(self.only_row()?) }))
    }

    fn only_row(&self) -> Result<Location> {
        let mut rows = self.view.rows();
        if let (Some((table, row)), None) = (rows.next(), rows.next()) {
            return Ok(Location::new(table.id(), row));
        }
        let message = format!("`{}` should match one entity, but matches {}", Self::name(), self.count());
        Err(Error::new(ErrorKind::NotSingle, message)
            .with_help("wait for it with `#[system(require_for_update = …)]`, or iterate instead"))
    }

    /// Also counts down to the next [review](Self::review_stamps). It takes copies, so that the caller's query can stay in
    /// registers.
    #[inline(never)]
    fn locate_and_stamp<const N: usize>(
        view: View<'w>,
        entities: [Entity; N],
        until_review: usize,
    ) -> Result<([TableId; N], [usize; N], usize)> {
        let query = Self::of(view);
        let mut places = [Location::NOWHERE; N];
        for (at, &entity) in entities.iter().enumerate() {
            let found = query.locate(entity).filter(|_| !entities[..at].contains(&entity));
            places[at] = found.ok_or_else(|| Self::refusal(view, entity))?;
        }
        for place in places {
            // SAFETY: the row matches, and the caller's query, which has the access, is exclusively borrowed.
            unsafe { query.fetch_at(query.keys(), place).stamp_looked_up(place.row(), view.now) };
        }
        let until_review =
            if until_review == 1 { Self::review_stamps(view) } else { until_review.saturating_sub(1) };
        Ok((places.map(|place| place.table), places.map(Location::row), until_review))
    }

    #[cold]
    fn refusal(view: View<'_>, entity: Entity) -> Error {
        if view.locate(entity).is_some() {
            let message = format!("entity {entity} is asked for twice, but can be borrowed only once");
            return Error::new(ErrorKind::InvalidOperation, message);
        }
        if view.world.store().row_of(entity).is_none() {
            return dead_entity(entity);
        }
        Error::new(ErrorKind::MissingComponent, format!("entity {entity} does not match `{}`", Self::name()))
    }

    pub(super) fn name() -> String {
        short_type_name(type_name::<Self>()).replace("'_, ", "")
    }
}

impl<'w> View<'w> {
    pub(super) fn rows(&self) -> impl Iterator<Item = (&'w RawTable, usize)> + use<'w> {
        self.scan_all().spans().flat_map(|span| span.matching_rows().map(move |row| (span.table, row)))
    }

    fn index_of(&self, table: &RawTable, row: usize) -> usize {
        let mut index = 0;
        for span in self.scan_all().spans() {
            if std::ptr::eq(span.table, table) && span.rows.contains(&row) {
                return index
                    + span.mask.map_or(row - span.rows.start, |mask| mask.filter(|&at| at < row).count());
            }
            index += span.len();
        }
        index
    }
}
