//! What a [tracker](super::tracker) has seen, and how snapshots and saves hold that.

use std::sync::Arc;

use kiln_ecs_base::data::{Data, Decoder, Encoder, EntityMap, Malformed, Schema, ShapeId};
use kiln_ecs_base::entity::Entity;
use kiln_ecs_macros::Resource;

use crate::component::ComponentType;
use crate::storage::{ComponentSlice, ComponentVec, Shadow};

/// A bit for each row of a table, set where the row does not count. Those past the end read as clear.
#[derive(Clone, Default)]
pub(in crate::query) struct ExcludedRows(Option<Arc<Vec<u64>>>);

impl ExcludedRows {
    #[inline]
    fn word(&self, index: usize) -> u64 {
        self.0.as_ref().and_then(|words| words.get(index)).copied().unwrap_or(0)
    }

    #[inline]
    pub(in crate::query) fn has(&self, row: usize) -> bool {
        self.word(row / 64) >> (row % 64) & 1 != 0
    }

    /// Whether no row was ever excluded.
    pub(in crate::query) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Returns the old word.
    pub(in crate::query) fn replace_word(&mut self, index: usize, word: u64) -> u64 {
        let old = self.word(index);
        if old != word {
            let words = Arc::make_mut(self.0.get_or_insert_default());
            words.resize(words.len().max(index + 1), 0);
            words[index] = word;
        }
        old
    }

    pub(in crate::query) fn truncate(&mut self, rows: usize) {
        if let Some(words) = self.0.as_mut().filter(|words| words.len() > rows.div_ceil(64)) {
            Arc::make_mut(words).truncate(rows.div_ceil(64));
        }
    }
}

/// One table as a tracker last saw it.
#[derive(Clone)]
pub(in crate::query) struct SeenTable<V> {
    pub(in crate::query) entities: Shadow,
    pub(in crate::query) excluded: ExcludedRows,
    pub(in crate::query) values: SeenValues<V>,
}

#[derive(Clone)]
pub(in crate::query) enum SeenValues<V> {
    Each(Shadow),
    /// One for all rows.
    Same(V),
}

impl<V> SeenValues<V> {
    pub(in crate::query) fn shadow(&mut self) -> &mut Shadow {
        let Self::Each(shadow) = self else { unreachable!("a type is shared in every table, or in none") };
        shadow
    }
}

impl<V> Default for SeenTable<V> {
    fn default() -> Self {
        Self {
            entities: Shadow::default(),
            excluded: ExcludedRows::default(),
            values: SeenValues::Each(Shadow::default()),
        }
    }
}

impl<V: Data> SeenTable<V> {
    pub(in crate::query) fn is_empty(&self) -> bool {
        self.entities.len() == 0
    }

    #[inline]
    pub(in crate::query) fn value(&self, row: usize) -> &V {
        match &self.values {
            SeenValues::Each(shadow) => shadow.get(row),
            SeenValues::Same(value) => value,
        }
    }

    /// The values of a chunk, or the one that all rows have.
    pub(in crate::query) fn chunk(&self, chunk: usize) -> &[V] {
        match &self.values {
            SeenValues::Each(shadow) => {
                shadow.chunk(chunk).downcast().expect("a shadow has the type of its column")
            }
            SeenValues::Same(value) => std::slice::from_ref(value),
        }
    }

    pub(in crate::query) fn exclude(&mut self, row: usize) {
        self.excluded.replace_word(row / 64, self.excluded.word(row / 64) | 1 << (row % 64));
    }

    /// Each row's entity, or null if it is excluded, with its value.
    pub(in crate::query) fn rows(&self) -> impl Iterator<Item = (Entity, &V)> {
        // After a panic in a comparison, the values may lag behind the entities.
        let len = if let SeenValues::Each(shadow) = &self.values { shadow.len() } else { usize::MAX };
        let entities = self.entities.entities().take(len).enumerate();
        entities.map(|(row, entity)| {
            (if self.excluded.has(row) { Entity::NULL } else { entity }, self.value(row))
        })
    }
}

mod stored {
    use super::Entity;

    /// One table as a save holds it.
    #[derive(kiln_ecs_macros::Data, Clone)]
    pub(in crate::query) struct Shadow<V> {
        /// Null for a row that is excluded.
        pub(in crate::query) entities: Vec<Entity>,
        /// As many as there are entities.
        pub(in crate::query) values: Vec<V>,
    }
}

/// A tracker's memory, by table id. Saves tell the memories of a system apart by this name.
#[derive(Resource, Clone)]
pub(in crate::query) struct Seen<V>(Vec<Remembered<V>>);

#[derive(Clone)]
enum Remembered<V> {
    Shared(SeenTable<V>),
    /// From a file. Only the tracker knows which column type that makes.
    Read(stored::Shadow<V>),
}

impl<V: Data> Seen<V> {
    pub(in crate::query) fn of(tables: &[SeenTable<V>]) -> Self {
        Self(tables.iter().cloned().map(Remembered::Shared).collect())
    }

    /// `column_type` is `None` if all rows of a table have one value.
    pub(in crate::query) fn to_tables(&self, column_type: Option<ComponentType>) -> Vec<SeenTable<V>> {
        let table = |remembered: &Remembered<V>| match remembered {
            Remembered::Shared(table) => table.clone(),
            Remembered::Read(stored) => Self::read_table(stored, column_type).unwrap_or_default(),
        };
        self.0.iter().map(table).collect()
    }

    /// `None` if it is empty or does not add up: a saved game can hold anything.
    fn read_table(stored: &stored::Shadow<V>, column_type: Option<ComponentType>) -> Option<SeenTable<V>> {
        let first = stored.values.first().filter(|_| stored.entities.len() == stored.values.len())?;
        let values = match column_type {
            None => SeenValues::Same(first.clone()),
            Some(ty) => {
                let mut column = ComponentVec::new(ty);
                stored.values.iter().for_each(|value| column.push(value.clone()));
                SeenValues::Each(Shadow::of(column.as_slice()).ok()?)
            }
        };
        let entities = Shadow::of(ComponentSlice::of_entities(&stored.entities)).ok()?;
        Some(SeenTable { entities, excluded: ExcludedRows::default(), values })
    }
}

impl<V: Data> Remembered<V> {
    fn stored(&self) -> stored::Shadow<V> {
        match self {
            Self::Read(stored) => stored.clone(),
            Self::Shared(table) => {
                let mut stored = stored::Shadow { entities: Vec::new(), values: Vec::new() };
                for (entity, value) in table.rows() {
                    stored.entities.push(if entity.is_transient() { Entity::NULL } else { entity });
                    stored.values.push(value.clone());
                }
                stored
            }
        }
    }
}

impl<V: Data> Data for Remembered<V> {
    fn describe(schema: &mut Schema) -> ShapeId {
        stored::Shadow::<V>::describe(schema)
    }

    fn same(&self, other: &Self) -> bool {
        self.stored().same(&other.stored())
    }

    fn map_entities(&mut self, map: &mut EntityMap<'_>) {
        let mut stored = self.stored();
        stored.map_entities(map);
        *self = Self::Read(stored);
    }

    fn encode(&self, encoder: &mut Encoder<'_>) {
        self.stored().encode(encoder);
    }

    fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Malformed> {
        stored::Shadow::decode(decoder).map(Self::Read)
    }
}
