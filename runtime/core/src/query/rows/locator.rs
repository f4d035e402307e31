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
    pub(in crate::query) keys: KeyList<'w>,
}

impl<'w> Locator<'w> {
    #[inline(always)]
    pub(in crate::query) fn new(view: &View<'w>) -> Self {
        let store = view.world.store();
        let table_decides = view.shared.is_none() && !store.has_dormant_entities();
        let matches = if table_decides { view.plan.by_table() } else { &[] };
        Self { slots: store.slots(), tables: store.tables_by_id(), matches, keys: view.plan.keys() }
    }

    /// As [`View::locate`], of the view that it was made from.
    #[inline(always)]
    #[allow(unsafe_code)]
    pub(in crate::query) fn locate(&self, view: &View<'w>, entity: Entity) -> Option<(&'w RawTable, usize)> {
        let mut location = self.slots.location_or_nowhere(entity)?;
        let verdict = self.matches.get(location.table.index());
        if verdict != Some(&TableMatch::Always) {
            if verdict == Some(&TableMatch::Never) {
                return None;
            }
            // The call returns the location again, so that the fast path need not keep it alive across a call.
            location = location_in(*view, entity)?;
        }
        // SAFETY: the plan knows this table of the store, or the view has found the entity in it.
        let table = unsafe { self.tables.get_unchecked(location.table) };
        // SAFETY: a table lies at its id. Knowing that, the optimiser finds the columns without reading the table.
        unsafe { std::hint::assert_unchecked(table.id() == location.table) };
        Some((table, location.row()))
    }
}

#[cold]
#[inline(never)]
fn location_in(view: View<'_>, entity: Entity) -> Option<Location> {
    view.locate(entity)?;
    view.world.store().slots().location_or_nowhere(entity)
}
