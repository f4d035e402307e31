//! Going back to a [copy](super::copy) of the same store, by rewriting only the chunks that differ.
//!
//! A chunk is right already if the copy shares it with the base, and it has not been touched since. The others are
//! cloned first, then room is made, and then they are put in place. What they replace is dropped last.
//!
//! A chunk that is right has the right number of rows too, and one whose entities differ is rewritten in every column.

use std::sync::Arc;

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;

use super::copy::{Chunks, CopiedValues, History, StoreCopy, TableCopy, rows_of};
use super::{
    CHUNK_ROWS, ComponentVec, SharedValue, Store, Table, TableId, Version, Versions, chunks_of,
    lasting_columns,
};
use crate::component::ComponentType;

/// What has to be done to one table.
struct TableRewind<'c> {
    id: TableId,
    /// `None` if the table is to be emptied.
    wanted: Option<&'c TableCopy>,
    /// The chunks whose entities may differ. Those past the wanted length are not among them.
    reordered: Vec<usize>,
    /// Each with the place of its column, and its chunk.
    values: Vec<(usize, usize, ComponentVec)>,
}

impl TableRewind<'_> {
    fn len(&self) -> usize {
        self.wanted.map_or(0, |wanted| wanted.len)
    }

    fn moves_entities(&self, table: &Table) -> bool {
        !self.reordered.is_empty() || self.len() != table.len()
    }
}

/// What a store that has been rewound leaves to its caller.
pub(crate) struct Rewound {
    /// Those of the columns in which a value or an entity was replaced. Some come twice.
    pub(crate) rewritten: Vec<ComponentType>,
    /// These two are only to be dropped.
    replaced: Vec<ComponentVec>,
    released: Vec<SharedValue>,
}

/// The chunks of `wanted` that the table may not hold.
fn differing<T: ?Sized>(wanted: &Chunks<T>, base: Option<&Chunks<T>>, history: History<'_>) -> Vec<usize> {
    if base.is_some_and(|base| Arc::ptr_eq(base, wanted)) && history.is_untouched() {
        return Vec::new();
    }
    let is_right = |chunk: usize| {
        let in_base = base.and_then(|base| base.get(chunk));
        in_base.is_some_and(|old| Arc::ptr_eq(old, &wanted[chunk])) && history.is_chunk_untouched(chunk)
    };
    (0..wanted.len()).filter(|&chunk| !is_right(chunk)).collect()
}

impl Store {
    /// Becomes a copy that was made of this very store, as [`Store::replace_all`] would with its transient components
    /// kept. Gives `None`, and changes nothing, where that takes more than rewriting chunks.
    pub(crate) fn rewind(
        &mut self,
        wanted: &Arc<StoreCopy>,
        keeps_versions: bool,
    ) -> Result<Option<Rewound>> {
        let Some((base, since)) = self.base.get() else { return Ok(None) };
        if !wanted.slots.is_exact || !self.dormant.is_empty() || !self.has_tables_of(wanted) {
            return Ok(None);
        }
        let occupied = self.occupied.iter().flat_map(|archetype| self.archetype(archetype).tables());
        let emptied = occupied.filter(|&&id| self.table(id).len() > 0 && wanted.table(id).is_none());
        let emptied = emptied
            .map(|&id| Ok(TableRewind { id, wanted: None, reordered: Vec::new(), values: Vec::new() }));
        let kept = wanted.tables.iter().map(|table| self.plan_rewind(table, base.table(table.id), since));
        let plans: Vec<_> = emptied.chain(kept).collect::<Result<_>>()?;
        let strands_transients = |plan: &TableRewind<'_>| {
            let table = self.table(plan.id);
            plan.moves_entities(table) && lasting_columns(table).count() < table.columns().len()
        };
        if plans.iter().any(strands_transients) {
            return Ok(None);
        }
        for plan in &plans {
            self.reserve(plan.id, plan.len().saturating_sub(self.table(plan.id).len()));
        }

        // No user code runs from here on.
        plans.iter().for_each(|plan| self.forget_locations(plan));
        self.rewind_slots(&wanted.slots, wanted.len(), &base.slots, since);
        self.note_replaced();
        let mut rewound = Rewound { rewritten: Vec::new(), replaced: Vec::new(), released: Vec::new() };
        for plan in plans {
            self.rewind_table(plan, keeps_versions, &mut rewound);
        }
        self.release_spare_memory();
        self.note_equal_to(wanted);
        Ok(Some(rewound))
    }

    /// Whether each table of the copy that has shared values is still open for them, in the same order.
    fn has_tables_of(&self, copy: &StoreCopy) -> bool {
        let archetype_of = |table: &TableCopy| self.table(table.id).archetype();
        copy.tables.chunk_by(|left, right| archetype_of(left) == archetype_of(right)).all(|tables| {
            let mut open = self.archetype(archetype_of(&tables[0])).tables().iter();
            tables.iter().all(|table| open.any(|&id| id == table.id) && self.has_shared_values_of(table))
        })
    }

    fn has_shared_values_of(&self, copy: &TableCopy) -> bool {
        lasting_columns(self.table(copy.id)).zip(&copy.columns).all(|(column, copied)| match &copied.values {
            CopiedValues::Shared(wanted) => column.shared().is_some_and(|value| value.same(wanted)),
            CopiedValues::Each(_) => true,
        })
    }

    fn plan_rewind<'c>(
        &self,
        wanted: &'c TableCopy,
        base: Option<&TableCopy>,
        since: Version,
    ) -> Result<TableRewind<'c>> {
        let table = self.table(wanted.id);
        let old_len = base.map_or(0, |base| base.len);
        let mut values = Vec::new();
        let lasting = table.columns().iter().enumerate().filter(|(_, column)| !column.ty().is_transient());
        for (copied, (place, column)) in lasting.enumerate() {
            let Some(chunks) = wanted.columns[copied].chunks() else { continue };
            let in_base = base.and_then(|base| base.columns[copied].chunks());
            for chunk in differing(chunks, in_base, History { table, column: Some(column), since, old_len }) {
                assert!(
                    chunks[chunk].ty() == column.ty()
                        && chunks[chunk].len() == rows_of(chunk, wanted.len).len()
                );
                values.push((place, chunk, chunks[chunk].as_slice().to_vec()?));
            }
        }
        let reordered = differing(
            &wanted.entities,
            base.map(|base| &base.entities),
            History { table, column: None, since, old_len },
        );
        Ok(TableRewind { id: wanted.id, wanted: Some(wanted), reordered, values })
    }

    /// Makes the slots of the entities that may have to leave lead nowhere.
    fn forget_locations(&mut self, plan: &TableRewind<'_>) {
        let entities = self.tables[plan.id.index()].entities();
        let past_the_end = chunks_of(0..plan.len()).end..chunks_of(0..entities.len()).end;
        for chunk in plan.reordered.iter().copied().chain(past_the_end) {
            self.slots.forget_locations(entities.get(rows_of(chunk, entities.len())).unwrap_or_default());
        }
    }

    fn rewind_table(&mut self, plan: TableRewind<'_>, keeps_versions: bool, rewound: &mut Rewound) {
        let now = self.now();
        let len = plan.len();
        let table = &mut self.tables[plan.id.index()];
        let old_len = table.len();
        if plan.moves_entities(table) {
            rewound.rewritten.extend(table.columns().iter().map(|column| column.ty()));
        }

        let past_the_end = old_len.min(chunks_of(0..len).end * CHUNK_ROWS)..old_len;
        for column in table.columns.iter() {
            // SAFETY: these rows are initialised, and are about to lie past the table's length.
            rewound.replaced.extend(unsafe { column.move_out(past_the_end.clone()) });
        }
        for (place, chunk, values) in plan.values {
            let column = &table.columns[place];
            rewound.rewritten.push(column.ty());
            // SAFETY: the chunk's old rows are initialised, and there is room for its new ones, which have this type.
            unsafe {
                rewound.replaced.extend(column.move_out(rows_of(chunk, old_len)));
                column.move_in(rows_of(chunk, len).start, values);
            }
        }
        table.entities.resize(len, Entity::NULL);
        for &chunk in &plan.reordered {
            let entities = &plan.wanted.expect("an emptied table has no chunks").entities[chunk];
            table.entities[rows_of(chunk, len)].copy_from_slice(entities);
            self.slots.relocate_all(entities, plan.id, rows_of(chunk, len).start);
        }
        table.rewind_sides(plan.wanted, keeps_versions, now);

        if old_len == 0 {
            self.note_occupied(plan.id);
        }
        if len < old_len {
            rewound.released.extend(self.note_departure(plan.id).into_iter().flatten());
        }
    }
}

impl Table {
    fn rewind_sides(&mut self, wanted: Option<&TableCopy>, keeps_versions: bool, now: Version) {
        let len = self.len();
        let Some(wanted) = wanted else {
            return self.columns.iter().for_each(|column| column.sides.disabled.fill(0, false));
        };
        let fresh = Versions::default();
        let mut copies = wanted.columns.iter();
        for column in self.0.columns.iter_mut() {
            let copied = if column.ty().is_transient() { None } else { copies.next() };
            let versions = copied.filter(|_| keeps_versions).map_or(&fresh, |copied| &copied.sides.versions);
            column.sides.versions.append(0, len, versions, now);
            if let Some(copied) = copied {
                column.sides.disabled.copy_from(&copied.sides.disabled);
            }
        }
        self.order.append(0, len, if keeps_versions { &wanted.order } else { &fresh }, now);
    }
}
