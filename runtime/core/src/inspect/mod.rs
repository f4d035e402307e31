//! Describing any world at run time, for tools and debug panels.
//!
//! ```
//! use kiln_ecs::{Component, Name, World, inspect};
//!
//! #[derive(Component, Clone)]
//! struct Health { now: u32, most: u32 }
//!
//! let mut world = World::new();
//! let hero = world.spawn((Name::new("Hero"), Health { now: 7, most: 10 }));
//! assert_eq!(inspect::components(&world, hero)[0].to_string(), "Health: (now: 7, most: 10)");
//! assert_eq!(inspect::archetypes(&world)[0].entities, 1);
//! ```

use std::fmt;

use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::sorting::StableSort;

use crate::component::ComponentType;
use crate::world::World;
#[cfg(feature = "reflect")]
mod json;
mod values;

#[cfg(feature = "reflect")]
pub use json::write_json;
pub use values::{ValueInfo, components, resources, write_text};

/// A set of component types, and the room that its entities take.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ArchetypeInfo {
    /// The types, by name.
    pub types: Vec<ComponentType>,
    /// The transient components and `Interpolated` that some of the entities have too, by name.
    pub view_types: Vec<ComponentType>,
    /// How many entities have exactly these types, whatever they have of the view.
    pub entities: usize,
    /// The number of tables: one for each combination of shared values in use.
    pub tables: usize,
    /// The number of chunks, each of at most [`CHUNK_ROWS`](crate::CHUNK_ROWS) rows.
    pub chunks: usize,
    /// How many entities the tables have room for.
    pub capacity: usize,
    /// The memory of the columns, without what their values hold on the heap.
    pub bytes: usize,
}

/// The archetypes that have entities, fullest first.
pub fn archetypes(world: &World) -> Vec<ArchetypeInfo> {
    let mut archetypes: Vec<ArchetypeInfo> = Vec::new();
    for (_, table) in world.store.tables_in_order() {
        let types = world.store.archetype(table.archetype()).types();
        let all_types = world.store.archetype(table.archetype()).all_types();
        let row_bytes: usize = all_types.iter().filter(|ty| !ty.is_shared()).map(|ty| ty.size()).sum();
        // The tables of an archetype come together.
        if archetypes.last().is_none_or(|last| last.types != types) {
            archetypes.push(ArchetypeInfo { types: types.to_vec(), ..Default::default() });
        }
        let info = archetypes.last_mut().expect("one was just added");
        for column in table.attached_columns().filter(|column| column.holds_any(table.len())) {
            if let Err(at) = info.view_types.binary_search(&column.ty()) {
                info.view_types.insert(at, column.ty());
            }
        }
        info.entities += table.len();
        info.tables += 1;
        info.chunks += table.chunk_count();
        info.capacity += table.capacity();
        info.bytes += table.capacity() * (row_bytes + size_of::<Entity>());
    }
    archetypes.stable_sort_by(|a, b| b.entities.cmp(&a.entities).then_with(|| a.types.cmp(&b.types)));
    archetypes
}

impl fmt::Display for ArchetypeInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let types: Vec<_> = self.types.iter().chain(&self.view_types).map(|ty| ty.short_name()).collect();
        write!(
            f,
            "{} of {} rows in {} chunks: {}",
            self.entities,
            self.capacity,
            self.chunks,
            types.join(", ")
        )
    }
}
