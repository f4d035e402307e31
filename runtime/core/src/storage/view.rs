//! The tables of [`Transient`](crate::Transient) entities, and hiding them.
//!
//! A hidden table keeps its values but has a length of zero, and its entities' slots lead nowhere. So no query or
//! look-up needs to know of hiding, and no plan has to change.

use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};

use super::{Store, Table, TableId};

#[derive(Default)]
pub(super) struct ViewTables {
    pub(super) all: Vec<TableId>,
    /// The length of each table, while they are hidden.
    hidden: Option<Vec<usize>>,
}

impl Store {
    #[inline]
    pub(crate) fn is_view_hidden(&self) -> bool {
        self.view.hidden.is_some()
    }

    /// Whether the store has ever had a `Transient` entity.
    #[inline]
    pub(crate) fn has_view_tables(&self) -> bool {
        !self.view.all.is_empty()
    }

    /// The tables of `Transient` entities that have rows.
    pub(crate) fn view_tables(&self) -> impl Iterator<Item = &Table> {
        self.view.all.iter().map(|&id| self.table(id)).filter(|table| table.len() > 0)
    }

    /// Makes every `Transient` entity pass for dead, until [`Store::show_view`].
    pub(crate) fn hide_view(&mut self) {
        let hide = |id: &TableId| {
            let entities = &mut self.tables[id.index()].entities;
            self.slots.forget_locations(entities);
            let len = entities.len();
            // SAFETY: handles need no dropping.
            unsafe { entities.set_len(0) };
            len
        };
        if self.view.hidden.is_none() {
            self.view.hidden = Some(self.view.all.iter().map(hide).collect());
        }
    }

    pub(crate) fn show_view(&mut self) {
        for (&id, len) in self.view.all.iter().zip(self.view.hidden.take().unwrap_or_default()) {
            let entities = &mut self.tables[id.index()].entities;
            // SAFETY: a hidden table is neither filled nor resized, so its handles and values are still there.
            unsafe { entities.set_len(len) };
            self.slots.relocate_all(entities, id, 0);
        }
    }

    /// Fails if no `Transient` entity can be spawned now.
    pub(super) fn check_view_is_shown(&self) -> Result<()> {
        if !self.is_view_hidden() {
            return Ok(());
        }
        let message =
            "a tick of a match cannot spawn a `Transient` entity, since the tick may be played again";
        Err(Error::new(ErrorKind::InvalidOperation, message)
            .with_help("send an event, and spawn the entity from a system in `PresentationGroup`"))
    }
}

/// The error for giving the tag to an entity of the state.
#[cold]
pub(super) fn tag_added_late() -> Error {
    Error::new(ErrorKind::InvalidOperation, "an entity can be `Transient` only from its spawning on")
        .with_help("put the tag in the bundle that spawns it, or use `instantiate_transient`")
}
