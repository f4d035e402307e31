//! What a world knows of each scene that is open in it.
//!
//! [`OpenScenes`] is an opaque resource that can be cloned. So a snapshot includes it and shares the baselines; the
//! state hash, which must not depend on paths, leaves it out; and a saved game writes it in a special form.
//!
//! A scene's *baseline* is the baked output that its entities were last brought up to. Whatever differs between
//! the two is the game's doing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_macros::{Data, Resource};
use xxhash_rust::xxh3::xxh3_64;

use super::{EntityScene, SceneId, SceneSection};
use crate::component::Registry;
use crate::packing::{BakedTables, Blobs, PackedTable, Records};
use crate::world::World;

/// The scenes that are open in a world.
#[derive(Resource, Clone, Default)]
#[resource(opaque, clone)]
pub struct OpenScenes(pub BTreeMap<SceneId, OpenScene>);

/// One open scene.
#[derive(Clone)]
pub struct OpenScene {
    /// Where the scene came from.
    pub origin: SceneOrigin,
    /// Which sections are loaded.
    pub sections: Sections,
    /// The baked output of at least the loaded sections.
    pub baseline: Baseline,
    /// Other ids that the program holds for this scene, from before a restore or resume brought back its older id.
    pub aliases: Vec<SceneId>,
}

/// Where a scene came from.
#[derive(Data, Clone, Debug, PartialEq, Eq)]
pub enum SceneOrigin {
    /// Bytes, with their checksum.
    Bytes(u64),
    /// A path as the program gave it.
    Path(String),
    /// A path below the app's scene folder, with `/` between its parts.
    InFolder(String),
}

impl SceneOrigin {
    /// The origin for a path as the program gave it.
    pub fn of_path(path: &Path) -> Self {
        Self::Path(path.to_string_lossy().into_owned())
    }

    /// The scene's file, unless it came from bytes.
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Bytes(_) => None,
            Self::Path(path) | Self::InFolder(path) => Some(Path::new(path)),
        }
    }

    /// A hash of the origin, which becomes part of the scene's id.
    pub(crate) fn tag(&self) -> u32 {
        match self {
            Self::Bytes(checksum) => *checksum as u32,
            Self::Path(path) | Self::InFolder(path) => xxh3_64(path.as_bytes()) as u32,
        }
    }
}

/// Which sections are loaded. `AllBut` also covers sections that a later version of the scene adds.
#[derive(Data, Clone, Debug, PartialEq, Eq)]
pub enum Sections {
    AllBut(BTreeSet<SceneSection>),
    Only(BTreeSet<SceneSection>),
}

impl Sections {
    /// Every section.
    pub const ALL: Self = Self::AllBut(BTreeSet::new());
    pub(crate) const NONE: Self = Self::Only(BTreeSet::new());

    /// Whether `section` is loaded.
    pub fn contains(&self, section: SceneSection) -> bool {
        match self {
            Self::AllBut(unloaded) => !unloaded.contains(&section),
            Self::Only(loaded) => loaded.contains(&section),
        }
    }

    pub(crate) fn set(&mut self, section: SceneSection, is_loaded: bool) {
        match (self, is_loaded) {
            (Self::Only(listed), true) | (Self::AllBut(listed), false) => listed.insert(section),
            (Self::Only(listed), false) | (Self::AllBut(listed), true) => listed.remove(&section),
        };
    }
}

/// Baked output, in whichever form it came. A clone shares it.
#[derive(Clone)]
pub enum Baseline {
    /// From a bake; it has every section.
    Baked(Records),
    /// From a file, which is not decoded until something is compared with it.
    File(EntityScene),
    /// From a saved game; it has only the sections that were loaded.
    Resumed(Arc<BakedTables<'static>>),
}

impl Baseline {
    /// Whether both are known to be equal, without comparing them.
    pub fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Baked(own), Self::Baked(other)) => own.ptr_eq(other),
            (Self::File(own), Self::File(other)) => own.is(other),
            (Self::Resumed(own), Self::Resumed(other)) => Arc::ptr_eq(own, other),
            _ => false,
        }
    }

    pub(crate) fn tables(&self, sections: &Sections, registry: &Registry) -> Result<BakedTables<'_>> {
        match self {
            Self::Baked(records) => Ok(BakedTables::from_records(
                records.iter().filter(|record| sections.contains(record.section())),
            )),
            Self::File(file) => file.baked_tables(sections, registry),
            Self::Resumed(tables) => Ok(tables.view(|table| sections.contains(table.section()))),
        }
    }

    /// Lends the tables of `sections` to `decode`, whose errors then name the file.
    pub(crate) fn with_tables<T>(
        &self,
        sections: &Sections,
        registry: &Registry,
        decode: impl FnOnce(&[PackedTable], &Blobs) -> Result<T>,
    ) -> Result<T> {
        if let Self::File(file) = self {
            let (tables, blobs) = file.packed_tables(sections, registry)?;
            return file.sealed().parse(|_| decode(&tables, &blobs));
        }
        let baked = self.tables(sections, registry)?;
        decode(&baked.tables, &baked.blobs)
    }

    /// The records of `self` and of `new`. They include at least the entities in `sections` that differ.
    pub(crate) fn records_against(
        &self,
        new: &Self,
        sections: &Sections,
        world: &World,
    ) -> Result<[Records; 2]> {
        let records = |baseline: &Self| match baseline {
            Self::Baked(records) => Ok(records.clone()),
            _ => baseline.tables(sections, world.registry())?.to_records(),
        };
        match (self, new) {
            (Self::Baked(_), _) | (_, Self::Baked(_)) => Ok([records(self)?, records(new)?]),
            _ => self
                .tables(sections, world.registry())?
                .unequal_rows(&new.tables(sections, world.registry())?),
        }
    }
}

impl OpenScene {
    /// A scene that has no aliases.
    pub fn new(origin: SceneOrigin, sections: Sections, baseline: Baseline) -> Self {
        Self { origin, sections, baseline, aliases: Vec::new() }
    }
}

impl World {
    /// The scenes that are open, in the order of their ids.
    pub fn scenes(&self) -> impl Iterator<Item = SceneId> {
        self.resource::<OpenScenes>().into_iter().flat_map(|open| open.0.keys().copied())
    }

    /// Records `scene` as open under `id`.
    #[doc(hidden)]
    pub fn enter_scene(&mut self, id: SceneId, scene: OpenScene) {
        self.resource_or_default::<OpenScenes>().0.insert(id, scene);
    }

    /// An id for a scene from `origin`.
    #[doc(hidden)]
    pub fn new_scene_id(&mut self, origin: &SceneOrigin) -> SceneId {
        let mut id = SceneId::tagged(self, origin.tag());
        // The count goes back with the world, but the program may still hold an id from before that.
        while id.state(self).is_some() {
            id.0.tag = id.0.tag.wrapping_add(1);
        }
        id
    }
}

impl SceneId {
    /// The id that this scene's entities carry in `world`.
    ///
    /// That is `self`, unless the scene was opened anew, and then an `App` went back to a snapshot or
    /// a saved game that has it under an earlier id. Kiln's functions accept either.
    #[must_use]
    pub fn current(self, world: &World) -> Self {
        let Some(OpenScenes(open)) =
            world.resource().filter(|open: &&OpenScenes| !open.0.contains_key(&self))
        else {
            return self;
        };
        open.iter().find(|(_, scene)| scene.aliases.contains(&self)).map_or(self, |(&id, _)| id)
    }

    /// Whether the scene is open in `world`.
    pub fn is_open(self, world: &World) -> bool {
        self.state(world).is_some()
    }

    /// Whether the scene is open, with this section, whether it came from a source or a baked file.
    pub fn is_section_loaded(self, world: &World, section: SceneSection) -> bool {
        self.state(world).is_some_and(|scene| scene.sections.contains(section))
    }

    /// The file that the scene was opened from: relative to the app's scene folder if it lies there, and otherwise
    /// as it was given.
    pub fn path(self, world: &World) -> Option<&Path> {
        self.state(world)?.origin.path()
    }

    /// What `world` knows of the scene, if it is open.
    #[doc(hidden)]
    pub fn state(self, world: &World) -> Option<&OpenScene> {
        world.resource::<OpenScenes>()?.0.get(&self.current(world))
    }

    /// As [`state`](Self::state), for writing.
    #[doc(hidden)]
    pub fn state_mut(self, world: &mut World) -> Option<&mut OpenScene> {
        let id = self.current(world);
        world.resource_mut::<OpenScenes>()?.0.get_mut(&id)
    }

    /// As [`state`](Self::state), with an error if the scene is not open.
    #[doc(hidden)]
    pub fn require_state(self, world: &World) -> Result<&OpenScene> {
        self.state(world).ok_or_else(|| {
            Error::new(ErrorKind::InvalidOperation, "the scene is not open in this world")
                .with_help("it was closed, or the world went back to a time without it; open it again")
        })
    }
}
