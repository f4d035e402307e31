//! The components that say where an entity came from.

use kiln_ecs_macros::{Component, Resource};

use crate::storage::{ColumnRows, ComponentValue, Table};
use crate::world::World;

/// One opening or loading of a scene. Its entities all carry it, and their instances inherit it.
///
/// Guids are unique only within one of these, so a scene can be in a world several times over.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[component(shared)]
pub struct SceneId(u64);

/// The part of an entity scene that an entity is loaded and unloaded with. Without one, it is in section 0.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[component(shared)]
pub struct SceneSection(pub i32);

/// Kept in the world, so that ids stay unique in a game that was saved and resumed.
#[derive(Resource, Clone, Copy)]
struct ScenesOpened(u64);

impl SceneId {
    /// An id that no scene of `world` has had.
    pub fn new(world: &mut World) -> Self {
        let id = world.resource::<ScenesOpened>().map_or(0, |opened| opened.0);
        world.insert_resource(ScenesOpened(id.wrapping_add(1)));
        Self(id)
    }

    pub(crate) fn of_table(table: &Table) -> Option<Self> {
        table.slice::<Self>()?.first().copied()
    }

    pub(crate) fn column(self) -> ColumnRows {
        ColumnRows::of_value(ComponentValue::new(self))
    }
}
