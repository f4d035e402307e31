//! Going back to a [copy](super::copy) of the same store, by rewriting only the chunks that differ.
//!
//! A chunk is right already if the copy shares it with the column's latest shadow, and it has not been written since.
//! Such a chunk has the right number of rows too. The others are cloned first, then room is made, and then they are put
//! in place. The values that they replace are dropped last.

use foldhash::HashSet;
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;

use super::copy::{CopiedValues, StoreCopy, TableCopy};
use crate::storage::structural::attaching::Salvage;
use crate::storage::{
    CHUNK_ROWS, ComponentVec, SharedValue, Store, Strangers, Survival, Table, TableId, Version, Versions,
    chunks_of, rows_of,
};

/// What has to be done to one table.
struct TableRewind<'c> {
    id: TableId,
    /// `None` if the table is to be emptied.
    wanted: Option<&'c TableCopy>,
    /// The chunks whose entities may differ, not counting chunks past the wanted length.
    reordered: Vec<usize>,
    /// The values to put in, each with the index of its column and of its chunk.
    values: Vec<(usize, usize, ComponentVec)>,
}

impl TableRewind<'_> {
    fn len(&self) -> usize {
        self.wanted.map_or(0, TableCopy::len)
    }

    fn entities_in(&self, chunk: usize) -> &[Entity] {
        let wanted = self.wanted.expect("an emptied table has no chunks");
        wanted.entities.chunk(chunk).downcast().expect("it is a shadow of entities")
    }
}

/// What a rewind has taken out of the store, for the caller to drop when the world is whole again.
#[derive(Default)]
pub(crate) struct Rewound {
    replaced: Vec<ComponentVec>,
    released: Vec<SharedValue>,
    salvaged: Vec<Salvage>,
}

impl Store {
    /// Restores a copy that was made of this same store, as [`Store::replace_all`] would.
    /// Returns `None`, and changes nothing, if that takes more than rewriting chunks.
    pub(crate) fn rewind(
        &mut self,
        wanted: &StoreCopy,
        keeps_versions: bool,
        survival: Survival,
    ) -> Result<Option<(Rewound, Strangers)>> {
        assert!(self.is_view_hidden());
        if survival != Survival::All && self.attachments > 0
            || !self.dormant.is_empty()
            || !self.has_tables_of(wanted)
        {
            return Ok(None);
        }
        let occupied = self.occupied.iter().flat_map(|archetype| self.archetype(archetype).tables());
        let emptied = occupied.filter(|&&id| self.table(id).len() > 0 && wanted.table(id).is_none());
        let emptied = emptied
            .map(|&id| Ok(TableRewind { id, wanted: None, reordered: Vec::new(), values: Vec::new() }));
        let kept = wanted.tables.iter().map(|table| self.plan_rewind(table));
        let plans: Vec<_> = emptied.chain(kept).collect::<Result<_>>()?;
        let arriving =
            plans.iter().flat_map(|plan| plan.reordered.iter().flat_map(|&chunk| plan.entities_in(chunk)));
        let mut strangers: HashSet<_> =
            arriving.copied().filter(|&entity| self.locate(entity).is_none()).collect();
        for plan in &plans {
            self.reserve(plan.id, plan.len().saturating_sub(self.table(plan.id).len()));
        }

        // No user code runs from here on.
        let mut rewound = Rewound::default();
        plans.iter().for_each(|plan| self.unseat(plan, &mut rewound.salvaged));
        self.slots.rewind(&wanted.handles, wanted.len());
        self.reserve_as_in(wanted);
        self.note_replaced();
        for plan in plans {
            self.rewind_table(plan, keeps_versions, &mut rewound);
        }
        rewound.salvaged.iter_mut().for_each(|salvage| self.give_back(salvage, survival, &mut strangers));
        self.release_spare_memory();
        self.publish_shadows(wanted);
        Ok(Some((rewound, Strangers::These(strangers))))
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
        self.table(copy.id).columns().iter().zip(&copy.columns).all(|(column, copied)| match &copied.values {
            CopiedValues::Shared(wanted) => column.shared().is_some_and(|value| value.same(wanted)),
            CopiedValues::Each(_) => true,
        })
    }

    fn plan_rewind<'c>(&self, wanted: &'c TableCopy) -> Result<TableRewind<'c>> {
        let table = self.table(wanted.id);
        let mut values = Vec::new();
        for ((place, column), copied) in table.columns().iter().enumerate().zip(&wanted.columns) {
            let Some((live, shadow)) = table.live_column(column.ty()).zip(copied.shadow()) else { continue };
            assert!(copied.ty == column.ty() && shadow.len() == wanted.len());
            for chunk in live.chunks_unlike(shadow) {
                values.push((place, chunk, shadow.chunk(chunk).to_vec()?));
            }
        }
        let reordered = table.live_entities().chunks_unlike(&wanted.entities);
        Ok(TableRewind { id: wanted.id, wanted: Some(wanted), reordered, values })
    }

    /// Makes the shadows of a copy, which the store now equals, the latest of their columns.
    fn publish_shadows(&self, copy: &StoreCopy) {
        let now = self.checkpoint();
        for copied in &copy.tables {
            let table = self.table(copied.id);
            table.live_entities().publish(&copied.entities, now);
            for column in &copied.columns {
                if let Some((live, shadow)) = table.live_column(column.ty).zip(column.shadow()) {
                    live.publish(shadow, now);
                }
            }
        }
    }

    /// Clears the slots of the entities that may have to leave, and takes their attached values out.
    fn unseat(&mut self, plan: &TableRewind<'_>, salvaged: &mut Vec<Salvage>) {
        let now = self.now();
        let table = &mut self.tables[plan.id.index()];
        let chunks = chunks_of(0..table.len()).end;
        let past_the_end = chunks_of(0..plan.len()).end..chunks;
        for chunk in plan.reordered.iter().copied().filter(|&chunk| chunk < chunks).chain(past_the_end) {
            let rows = rows_of(chunk, table.len());
            let entities = table.entities()[rows.clone()].to_vec();
            self.slots.forget_locations(&entities);
            salvaged.push(Salvage { entities, values: table.detach(rows, now) });
        }
    }

    fn rewind_table(&mut self, mut plan: TableRewind<'_>, keeps_versions: bool, rewound: &mut Rewound) {
        let now = self.now();
        let len = plan.len();
        let table = &mut self.tables[plan.id.index()];
        let old_len = table.len();

        let past_the_end = old_len.min(chunks_of(0..len).end * CHUNK_ROWS)..old_len;
        for column in table.columns.iter() {
            // SAFETY: these rows are initialised, and are about to lie past the table's length.
            rewound.replaced.extend(unsafe { column.move_out(past_the_end.clone()) });
        }
        for (place, chunk, values) in std::mem::take(&mut plan.values) {
            let column = &table.columns[place];
            // SAFETY: the chunk's old rows are initialised, and there is room for its new ones, which have this type.
            unsafe {
                rewound.replaced.extend(column.move_out(rows_of(chunk, old_len)));
                column.move_in(rows_of(chunk, len).start, values);
            }
        }
        table.entities.resize(len, Entity::NULL);
        for &chunk in &plan.reordered {
            let entities = plan.entities_in(chunk);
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
        for (column, copied) in self.0.columns.iter_mut().zip(&wanted.columns) {
            column.sides.versions.append(
                0,
                len,
                if keeps_versions { &copied.sides.versions } else { &fresh },
                now,
            );
            column.sides.disabled.copy_from(&copied.sides.disabled);
        }
        self.order.append(0, len, if keeps_versions { &wanted.order } else { &fresh }, now);
    }
}
