//! Columns that a table gains on demand, for the components of the view.
//!
//! An *attached* component is no part of its entity's archetype, so adding one moves no entity and changes no order. Its
//! column has a bit for each row, and only the rows whose bit is set are initialised.

use std::ops::Range;
use std::{mem, ptr};

use crate::component::ComponentType;
use crate::storage::memory::allocation::Allocation;
use crate::storage::{
    Bits, Column, ColumnRows, ColumnValues, ComponentValue, ComponentVec, RawTable, Version, low_bits,
    set_bits,
};

/// Which rows of a column hold a value.
#[derive(Default)]
pub(in crate::storage) struct Presence {
    /// Clear past the last row.
    held: Bits,
    /// When each value was given to its entity. See [`Lineage`](crate::storage::Lineage).
    since: Vec<Version>,
}

impl Presence {
    pub(super) fn resize(&mut self, rows: usize) {
        self.held.resize(rows);
        self.since.resize(rows, Version::START);
        self.since.shrink_to_fit();
    }

    fn rows(&self) -> impl Iterator<Item = usize> {
        let words = self.held.of_rows(self.since.len()).enumerate();
        words.flat_map(|(index, word)| set_bits(word).map(move |bit| index * 64 + bit))
    }
}

/// Rows that were taken out of an attached column. Values that are not attached again are dropped with it.
pub(crate) struct Detached {
    values: Allocation,
    presence: Presence,
    pub(in crate::storage) disabled: Bits,
}

impl Detached {
    /// The values of a loose column. Unless the type is enableable, its disabled rows are the vacant ones.
    pub(in crate::storage) fn from_column(column: ColumnRows, now: Version) -> Self {
        let ColumnValues::Each(values) = column.values else { unreachable!("no attached type is shared") };
        let (len, ty) = (values.len(), values.ty());
        let mut presence = Presence { held: Bits::default(), since: vec![now; len] };
        presence.held.resize(len);
        presence.held.fill(len, true);
        let mut disabled = column.sides.disabled;
        if !ty.is_enableable() {
            // Only `Interpolated` is stored with vacancies, and forgetting one leaks nothing.
            let vacant = mem::take(&mut disabled);
            (0..len).filter(|&row| vacant.get(row)).for_each(|row| presence.held.set(row, false));
        }
        Self { values: values.into_raw(), presence, disabled }
    }

    /// The inverse of [`Detached::from_column`] for the first `len` rows. It gives `self` back if the type is transient.
    pub(in crate::storage) fn into_column(mut self, len: usize) -> Result<ColumnRows, Self> {
        let ty = self.ty();
        let Some(write_default) = ty.vacancy_writer().filter(|_| !ty.is_transient()) else {
            return Err(self);
        };
        let Presence { held, since } = mem::take(&mut self.presence);
        assert!(len <= since.len());
        let vacant: Bits = held.of_rows(len).map(|word| !word).collect();
        let values = mem::replace(&mut self.values, Allocation::new(ty));
        // SAFETY: there is room for `len` rows, and those that hold no value get one first.
        let values = unsafe {
            (0..len).filter(|&row| vacant.get(row)).for_each(|row| write_default(values.at(row)));
            ComponentVec::from_raw(values, len)
        };
        Ok(ColumnRows::new(ColumnValues::Each(values)).with_disabled(vacant.of_rows(len).collect()))
    }

    pub(in crate::storage) fn ty(&self) -> ComponentType {
        self.values.ty()
    }

    /// The rows that hold a value, each with the version at which it was attached.
    pub(in crate::storage) fn rows(&self) -> Vec<(usize, Version)> {
        self.presence.rows().map(|row| (row, self.presence.since[row])).collect()
    }

    /// The value of the first row, if it holds one.
    pub(in crate::storage) fn into_value(mut self) -> Option<ComponentValue> {
        self.presence.held.get(0).then_some(())?;
        self.presence.held.set(0, false);
        let empty = Allocation::new(self.ty());
        // SAFETY: the first row is initialised, and is no longer counted here.
        let values = unsafe { ComponentVec::from_raw(mem::replace(&mut self.values, empty), 1) };
        self.presence = Presence::default();
        Some(ComponentValue::only(values))
    }
}

impl Drop for Detached {
    fn drop(&mut self) {
        if let Some(drop) = self.ty().basic_ops().drop {
            // SAFETY: these rows are initialised, and nothing uses them again.
            self.presence.rows().for_each(|row| unsafe { drop(self.values.at(row), 1) });
        }
    }
}

const ATTACHED: &str = "it is an attached column";

impl Column {
    /// An attached column, with room for `capacity` rows that are all vacant.
    pub(in crate::storage) fn attached(ty: ComponentType, capacity: usize) -> Self {
        let mut column = Self::new(ty);
        column.presence = Some(Box::default());
        column.resize(capacity);
        column
    }

    #[inline(always)]
    pub(crate) fn is_attached(&self) -> bool {
        self.presence.is_some()
    }

    /// Whether the row is initialised, given that it is a row of the table.
    #[inline(always)]
    pub(crate) fn holds(&self, row: usize) -> bool {
        self.presence.as_ref().is_none_or(|presence| presence.held.get(row))
    }

    /// A bit for each row that holds a value. Panics unless the column is attached.
    #[inline(always)]
    pub(crate) fn held(&self) -> &Bits {
        &self.presence.as_ref().expect(ATTACHED).held
    }

    /// Whether one of the first `len` rows holds a value. Panics unless the column is attached.
    pub(crate) fn holds_any(&self, len: usize) -> bool {
        self.held().of_rows(len).any(|word| word != 0)
    }

    /// Those of the first `len` rows that hold no value. Panics unless the column is attached.
    pub(crate) fn vacant_rows(&self, len: usize) -> impl Iterator<Item = usize> {
        self.held().of_rows(len).enumerate().flat_map(move |(index, word)| {
            set_bits(!word & low_bits(len - index * 64)).map(move |bit| index * 64 + bit)
        })
    }

    /// Counts `rows` as initialised, if the column is attached.
    ///
    /// # Safety
    /// Before anything can panic, they are.
    pub(in crate::storage) unsafe fn hold(&mut self, rows: Range<usize>, now: Version) {
        let Some(presence) = self.presence.as_mut().filter(|_| !rows.is_empty()) else { return };
        for row in rows.clone() {
            presence.held.set(row, true);
            presence.since[row] = now;
        }
        self.sides.versions.stamp(rows, now);
    }

    /// Leaves a row vacant without dropping its value. Returns when that was attached, and whether it was disabled.
    fn release(&mut self, row: usize) -> (Version, bool) {
        let presence = self.presence.as_mut().expect(ATTACHED);
        presence.held.set(row, false);
        let was_disabled = self.sides.disabled.get(row);
        if was_disabled {
            self.sides.disabled.set(row, false);
        }
        (presence.since[row], was_disabled)
    }

    /// Moves a value into a vacant row.
    ///
    /// # Safety
    /// `value` is of this type, lies outside the row, and is given up by its owner.
    unsafe fn fill(
        &mut self,
        row: usize,
        value: *const u8,
        (since, is_disabled): (Version, bool),
        now: Version,
    ) {
        let presence = self.presence.as_mut().expect(ATTACHED);
        assert!(row < presence.since.len() && !presence.held.get(row));
        presence.held.set(row, true);
        presence.since[row] = since;
        if is_disabled {
            self.sides.disabled.set(row, true);
        }
        self.sides.versions.stamp_row(row, now);
        // SAFETY: there is room for the row, which holds nothing, and the caller vouches for the value.
        unsafe { ptr::copy_nonoverlapping(value, self.at(row), self.stride()) };
    }

    /// Moves the value of `row`, if it has one, to the vacant `to_row` of another attached column.
    pub(in crate::storage) fn hand_over(&mut self, row: usize, to: &mut Self, to_row: usize, now: Version) {
        assert!(self.ty() == to.ty());
        if self.held().get(row) {
            let facts = self.release(row);
            // SAFETY: the row was initialised with this type, and has just been released.
            unsafe { to.fill(to_row, self.at(row), facts, now) };
        }
    }

    /// Moves the value of row `last`, if it has one, to the vacant `row`.
    pub(super) fn close_gap(&mut self, row: usize, last: usize, now: Version) {
        if row != last && self.held().get(last) {
            let facts = self.release(last);
            // SAFETY: the last row was initialised, has just been released, and is another row.
            unsafe { self.fill(row, self.at(last), facts, now) };
        }
    }

    /// Moves a value that `from` holds to the vacant `row`.
    pub(in crate::storage) fn attach(
        &mut self,
        row: usize,
        from: &mut Detached,
        from_row: usize,
        now: Version,
    ) {
        assert!(self.ty() == from.ty() && from.presence.held.get(from_row));
        from.presence.held.set(from_row, false);
        let facts = (from.presence.since[from_row], from.disabled.get(from_row));
        // SAFETY: the value is initialised and of this type, and `from` no longer counts it.
        unsafe { self.fill(row, from.values.at(from_row), facts, now) };
    }

    /// Takes the values out of `rows`, if any holds one.
    pub(in crate::storage) fn detach(&mut self, rows: Range<usize>, now: Version) -> Option<Detached> {
        let first = rows.clone().find(|&row| self.held().get(row))?;
        let mut detached = Detached {
            values: Allocation::new(self.ty()),
            presence: Presence::default(),
            disabled: Bits::default(),
        };
        detached.values.grow_to(rows.len());
        detached.presence.resize(rows.len());
        detached.disabled.resize(if self.ty().is_enableable() { rows.len() } else { 0 });
        for row in first..rows.end {
            if self.held().get(row) {
                let (at, (since, is_disabled)) = (row - rows.start, self.release(row));
                // SAFETY: the row was initialised, has just been released, and there is room for it.
                unsafe { ptr::copy_nonoverlapping(self.at(row), detached.values.at(at), self.stride()) };
                detached.presence.held.set(at, true);
                detached.presence.since[at] = since;
                if is_disabled {
                    detached.disabled.set(at, true);
                }
            }
        }
        self.sides.versions.stamp(rows, now);
        Some(detached)
    }

    /// Takes all values with their memory, which leaves no room.
    fn detach_all(&mut self) -> Option<Detached> {
        let old = mem::replace(self, Self::attached(self.ty(), 0));
        let detached = Detached {
            values: old.memory,
            presence: *old.presence.expect(ATTACHED),
            disabled: old.sides.disabled,
        };
        let holds_any = detached.presence.rows().next().is_some();
        holds_any.then_some(detached)
    }
}

impl RawTable {
    /// The attached columns, in the order that the archetype gained them.
    #[inline]
    #[doc(hidden)]
    pub fn attached_columns(&self) -> impl Iterator<Item = &Column> + Clone {
        self.attached.iter().map(|only| &only[0])
    }

    #[inline]
    pub(in crate::storage) fn attached_columns_mut(&mut self) -> impl Iterator<Item = &mut Column> {
        self.attached.iter_mut().map(|only| &mut only[0])
    }

    /// As [`RawTable::column_of`], which passes over attached columns.
    #[doc(hidden)]
    pub fn any_column_of(&self, ty: ComponentType) -> Option<&Column> {
        self.columns().iter().chain(self.attached_columns()).find(|column| column.ty() == ty)
    }

    /// Takes the attached values out of `rows`.
    #[inline]
    pub(in crate::storage) fn detach(&mut self, rows: Range<usize>, now: Version) -> Vec<Detached> {
        if self.attached.is_empty() {
            return Vec::new();
        }
        self.attached_columns_mut().filter_map(|column| column.detach(rows.clone(), now)).collect()
    }

    /// Takes all attached values, and leaves their columns no room.
    pub(super) fn detach_all(&mut self) -> Vec<Detached> {
        self.attached_columns_mut().filter_map(Column::detach_all).collect()
    }
}
