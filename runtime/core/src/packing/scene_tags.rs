//! The components that say where an entity came from.

use kiln_ecs_base::data::SceneBits;
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::guid::Guid;
use kiln_ecs_macros::{Component, Resource};

use crate::component::EntityGuid;
use crate::storage::{ColumnRows, ComponentValue, Table};
use crate::world::World;

/// One opening or loading of a scene. Its entities all carry it, and their instances inherit it.
///
/// Guids are unique only within one `SceneId`, so a scene can be in a world several times over. The id of a scene
/// that was opened from a file never comes to mean another file's, not even after a restore or a resume.
///
/// ```
/// use kiln_ecs::diff::OutputFilter;
/// use kiln_ecs::guid::Guid;
/// use kiln_ecs::prelude::*;
///
/// let mut baked = World::new();
/// baked.spawn(kiln_ecs::EntityGuid(Guid::from_bits(1)));
/// let file = EntityScene::from_world(&baked, &OutputFilter::new())?;
///
/// let mut game = World::new();
/// let first = file.load(&mut game)?;
/// let second = file.load(&mut game)?;
/// first.unload(&mut game);
/// assert!(game.entities().all(|entity| game.get(entity) == Some(&second)));
/// # Ok::<(), kiln_ecs::Error>(())
/// ```
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[component(shared)]
pub struct SceneId(pub SceneBits);

/// The part of an entity scene that an entity is loaded and unloaded with. Without one, it is in section 0.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// fn load_cellar(house: SceneId, scenes: &mut SceneRequests) {
///     scenes.load_section(house, SceneSection(1), Pace::Streamed);
/// }
/// ```
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[component(shared)]
pub struct SceneSection(pub i32);

/// On a baked entity that has left its scene. The game can still read its guid, but no scene knows it by that guid,
/// whichever one it joins.
#[derive(Component, Clone, Copy)]
pub(crate) struct CarriedOut;

/// How many scenes have been opened. It is a resource, so that a replay gives its scenes the same ids.
#[derive(Resource, Clone, Copy)]
struct ScenesOpened(u64);

impl SceneId {
    /// Serials from this one up go to scenes that systems request, since a system cannot reach the world's count.
    pub(crate) const FIRST_REQUESTED: u32 = 1 << 31;

    /// An id that no scene of `world` has had.
    pub fn new(world: &mut World) -> Self {
        Self::tagged(world, 0)
    }

    pub(crate) fn tagged(world: &mut World, tag: u32) -> Self {
        let opened = Self::count_opened(world);
        world.insert_resource(ScenesOpened(opened.wrapping_add(1)));
        Self(SceneBits { serial: opened as u32 % Self::FIRST_REQUESTED, tag })
    }

    pub(crate) fn count_opened(world: &World) -> u64 {
        world.resource::<ScenesOpened>().map_or(0, |opened| opened.0)
    }

    pub(crate) fn of_table(table: &Table) -> Option<Self> {
        table.slice::<Self>()?.first().copied()
    }

    /// The guids by which this scene knows the table's entities, if it does. It knows no `Transient` ones.
    pub(crate) fn guids_in(self, table: &Table) -> Option<&[EntityGuid]> {
        table.slice().filter(|_| {
            Self::of_table(table) == Some(self) && !table.is_view() && table.column::<CarriedOut>().is_none()
        })
    }

    /// The guid by which this scene knows the entity, if it does.
    pub(crate) fn guid_of(self, world: &World, entity: Entity) -> Option<Guid> {
        let (table, row) = world.store.row_of(entity)?;
        Some(self.guids_in(table)?[row].0)
    }

    pub(crate) fn column(self) -> ColumnRows {
        ColumnRows::of_value(ComponentValue::new(self))
    }
}

impl SceneSection {
    /// Section 0, which is loaded first and unloaded last.
    #[doc(hidden)]
    pub const MAIN: Self = Self(0);

    pub(crate) fn of_table(table: &Table) -> Self {
        table.slice().and_then(<[_]>::first).copied().unwrap_or(Self::MAIN)
    }
}
