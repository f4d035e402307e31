//! A fast path from a handle to its row, for look-ups in a loop.

use kiln_ecs_base::entity::Entity;

use super::view::View;
use crate::query::fetch::KeyList;
use crate::query::planning::plan::TableMatch;
use crate::storage::{Location, RawTable, SlotList, TablesById};

/// Copies of the fields of a [`View`] that a look-up reads. They can stay in registers while the loop writes elsewhere.
#[derive(Clone, Copy)]
pub(in crate::query) struct Locator<'w> {
    slots: SlotList<'w>,
    tables: TablesById<'w>,
    /// Whether each table matches. Empty if that also depends on the row.
    matches: &'w [TableMatch],
    /// The length of `matches` if every chunk that the query can write is stamped, and otherwise zero.
    stamped_tables: usize,
    pub(in crate::query) keys: KeyList<'w>,
}

impl<'w> Locator<'w> {
    #[inline(always)]
    pub(in crate::query) fn new(view: &View<'w>) -> Self {
        let store = view.world.store();
        let table_decides = view.shared.is_none() && !store.has_dormant_entities();
        let matches = if table_decides { view.plan.by_table() } else { &[] };
        Self {
            slots: store.slots(),
            tables: store.tables_by_id(),
            matches,
            stamped_tables: 0,
            keys: view.plan.keys(),
        }
    }

    /// Where a handle leads, and whether that table is known to match.
    #[inline(always)]
    fn guess(&self, entity: Entity) -> Option<(Location, TableMatch)> {
        let location = self.slots.location_or_nowhere(entity)?;
        if location.table.index() >= self.matches.len() {
            std::hint::cold_path();
            return Some((location, TableMatch::Sometimes));
        }
        Some((location, self.matches[location.table.index()]))
    }

    #[inline(always)]
    pub(in crate::query) fn set_all_stamped(&mut self, is_all_stamped: bool) {
        self.stamped_tables = if is_all_stamped { self.matches.len() } else { 0 };
    }

    /// `None` unless the entity is known to match, and to need no stamp.
    #[inline(always)]
    #[allow(unsafe_code)]
    pub(in crate::query) fn locate_stamped(&self, entity: Entity) -> Option<Location> {
        let location = self.slots.location_or_nowhere(entity)?;
        if location.table.index() >= self.stamped_tables {
            std::hint::cold_path();
            return None;
        }
        // SAFETY: `stamped_tables` is at most the length.
        if *unsafe { self.matches.get_unchecked(location.table.index()) } != TableMatch::Always {
            std::hint::cold_path();
            return None;
        }
        Some(location)
    }

    /// As [`View::locate`], of the view that it was made from.
    ///
    /// A call anywhere in the caller's loop, however seldom it is made, takes the registers that the loop needs. So there is
    /// none if `is_decided_by_table`.
    #[inline(always)]
    pub(in crate::query) fn locate(
        &self,
        view: &View<'w>,
        entity: Entity,
        is_decided_by_table: bool,
    ) -> Option<Location> {
        let (location, verdict) = self.guess(entity)?;
        if verdict == TableMatch::Always {
            return Some(location);
        }
        std::hint::cold_path();
        if verdict == TableMatch::Never {
            None
        } else if is_decided_by_table {
            let table = view.world.store().table_at(location.table.index())?;
            let is_matched = view.plan.by_table().get(location.table.index()) == Some(&TableMatch::Always);
            (is_matched && location.row() < table.len() && view.has_shared_values(table)).then_some(location)
        } else {
            // The call returns the location again, so that the fast path need not keep it alive across a call.
            Some(location_in(*view, entity)).filter(|location| location.table != Location::NOWHERE.table)
        }
    }

    /// # Safety
    /// The location is a row of the view's store.
    #[inline(always)]
    #[allow(unsafe_code)]
    pub(in crate::query) unsafe fn table_at(&self, location: Location) -> &'w RawTable {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.tables.get_unchecked(location.table) }
    }
}

/// Unlike an `Option`, the result comes back in registers.
#[inline(never)]
fn location_in(view: View<'_>, entity: Entity) -> Location {
    view.locate(entity).map_or(Location::NOWHERE, |(table, row)| Location::new(table.id(), row))
}
