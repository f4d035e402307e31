//! What a world knows of each scene that is open in it.
//!
//! [`OpenScenes`] is an opaque resource that can be cloned. So a snapshot includes it and shares the baselines; the
//! state hash, which must not depend on paths, takes only the memories; and a saved game writes it in a special form.
//!
//! A scene's *baseline* is the baked output that its entities were last brought up to. Whatever differs between
//! the two is the game's doing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_macros::{Data, Resource};
use xxhash_rust::xxh3::xxh3_64;

use super::{EntityScene, Memories, SceneId, SceneSection};
use crate::component::{Description, Registry, Resource, ResourceCache, TypeKey};
use crate::packing::{BakedTables, Blobs, Key, PackedTable, Records};
use crate::world::World;

/// The scenes that are open in a world.
#[derive(Clone, Default)]
pub struct OpenScenes(pub BTreeMap<SceneId, OpenScene>);

/// The scenes that were put away, under the ids that they had. Each has the sections that were loaded then, a memory of
/// each of them, and no baseline.
#[derive(Clone, Default)]
pub(crate) struct ScenesPutAway(pub(crate) BTreeMap<SceneId, OpenScene>);

/// A hash of the scenes' memories, if they have any.
fn digest(scenes: &BTreeMap<SceneId, OpenScene>) -> Option<u64> {
    let memories = scenes.iter().flat_map(|(id, scene)| {
        scene.memories.0.iter().map(move |(section, memory)| (id, section, memory.digest()))
    });
    memories.filter(|&(.., digest)| digest != 0).fold(None, |all, (id, section, digest)| {
        Some(xxh3_64(
            [all.unwrap_or(0), id.0.serial.into(), section.0 as u64, digest]
                .map(u64::to_le_bytes)
                .as_flattened(),
        ))
    })
}

/// By hand, since the derive has no option for an opaque resource that hashes itself.
macro_rules! digested {
    ($($name:ident),*) => {$(
        impl Resource for $name {
            const KEY: TypeKey = TypeKey::new(stringify!($name), Some(stringify!($name)), false);

            fn description() -> Description<Self> {
                Description::opaque(module_path!(), stringify!($name))
                    .cloned()
                    .digested(|value| digest(&value.downcast_ref::<Self>()?.0))
            }

            #[inline(always)]
            fn cache() -> Option<&'static ResourceCache<Self>> {
                static CACHE: ResourceCache<$name> = ResourceCache::empty();
                Some(&CACHE)
            }
        }
    )*};
}

digested!(OpenScenes, ScenesPutAway);

/// The sections that were loaded for the first time since the last frame ended.
#[derive(Resource, Clone, Default)]
#[resource(opaque, clone)]
pub(crate) struct UnseenSections(pub(crate) HashMap<SceneId, Sections>);

/// How a scene leaves the world.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// It forgets what the game did.
    Close,
    /// It remembers, for when it is opened again.
    PutAway,
}

/// One open scene.
#[derive(Clone)]
pub struct OpenScene {
    /// Where the scene came from.
    pub origin: SceneOrigin,
    /// Which sections are loaded.
    pub sections: Sections,
    /// The baked output of at least the loaded sections.
    pub baseline: Baseline,
    /// What the game did to the sections that it has unloaded.
    pub memories: Memories,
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

    /// One section.
    pub fn only(section: SceneSection) -> Self {
        let mut one = Self::NONE;
        one.set(section, true);
        one
    }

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
            Self::Baked(records) => {
                let mut chosen = Vec::new();
                self.each_key(sections, registry, &mut |key, _| chosen.extend(records.get(key)))?;
                Ok(BakedTables::from_records(chosen))
            }
            Self::File(file) => file.baked_tables(sections, registry),
            Self::Resumed(tables) => Ok(tables.view(|table| sections.contains(table.section()))),
        }
    }

    /// The baseline of a scene that has no entities.
    pub(crate) fn none() -> Self {
        Self::Resumed(Arc::default())
    }

    /// The sections that have entities.
    pub(crate) fn sections(&self) -> Vec<SceneSection> {
        match self {
            Self::Baked(records) => records.sections().map(|keys| keys[0].0).collect(),
            Self::File(file) => file.sections().collect(),
            Self::Resumed(tables) => tables.tables.iter().map(PackedTable::section).collect(),
        }
    }

    /// Visits the key of each entity in `sections`, with its section.
    pub(crate) fn each_key(
        &self,
        sections: &Sections,
        registry: &Registry,
        visit: &mut dyn FnMut(Key, SceneSection),
    ) -> Result<()> {
        if let Self::Baked(records) = self {
            for keys in records.sections().filter(|keys| sections.contains(keys[0].0)) {
                keys.iter().for_each(|&(section, key)| visit(key, section));
            }
            return Ok(());
        }
        self.with_tables(sections, registry, &mut |tables, _| {
            for table in tables {
                let section = table.section();
                table.guids().for_each(|guid| visit(Key::of(guid), section));
            }
            Ok(())
        })
    }

    /// The section of each of `keys` that the baseline has.
    pub(crate) fn sections_of(
        &self,
        keys: &[Key],
        registry: &Registry,
    ) -> Result<HashMap<Key, SceneSection>> {
        if let Self::Baked(records) = self {
            return Ok(keys.iter().filter_map(|&key| Some((key, records.get(key)?.section()))).collect());
        }
        let mut found = HashMap::default();
        let mut wanted: foldhash::HashSet<_> = keys.iter().copied().collect();
        // Most references lead into section 0, and then the rest of the file is not read.
        let mut others = Sections::ALL;
        others.set(SceneSection::MAIN, false);
        for sections in [Sections::only(SceneSection::MAIN), others] {
            if !wanted.is_empty() {
                self.each_key(&sections, registry, &mut |key, section| {
                    found.extend(wanted.take(&key).map(|key| (key, section)));
                })?;
            }
        }
        Ok(found)
    }

    /// The records of at least `sections`.
    pub(crate) fn records(&self, sections: &Sections, registry: &Registry) -> Result<Records> {
        match self {
            Self::Baked(records) => Ok(records.clone()),
            _ => self.tables(sections, registry)?.to_records(),
        }
    }

    /// Lends the tables of `sections` to `decode`, whose errors then name the file.
    pub(crate) fn with_tables(
        &self,
        sections: &Sections,
        registry: &Registry,
        decode: &mut dyn FnMut(&[PackedTable], &Blobs) -> Result<()>,
    ) -> Result<()> {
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
        registry: &Registry,
    ) -> Result<[Records; 2]> {
        let records = |baseline: &Self| baseline.records(sections, registry);
        match (self, new) {
            (Self::Baked(_), _) | (_, Self::Baked(_)) => Ok([records(self)?, records(new)?]),
            _ => self.tables(sections, registry)?.unequal_rows(&new.tables(sections, registry)?),
        }
    }
}

impl OpenScene {
    /// A scene that has no memories and no aliases.
    pub fn new(origin: SceneOrigin, sections: Sections, baseline: Baseline) -> Self {
        Self { origin, sections, baseline, memories: Memories::default(), aliases: Vec::new() }
    }
}

impl World {
    /// The scenes that are open, in the order of their ids.
    pub fn scenes(&self) -> impl Iterator<Item = SceneId> {
        self.resource::<OpenScenes>().into_iter().flat_map(|open| open.0.keys().copied())
    }

    /// The scenes that are [put away](SceneId::put_away), in the order of their ids.
    pub fn scenes_put_away(&self) -> impl Iterator<Item = SceneId> {
        self.resource::<ScenesPutAway>().into_iter().flat_map(|put_away| put_away.0.keys().copied())
    }

    /// Records `scene` as open under `id`.
    #[doc(hidden)]
    pub fn enter_scene(&mut self, id: SceneId, scene: OpenScene) {
        self.resource_or_default::<OpenScenes>().0.insert(id, scene);
    }

    /// Notes that no system has seen the entities of these sections yet.
    pub(crate) fn note_unseen(&mut self, id: SceneId, sections: Sections) {
        let unseen = self.resource_or_default::<UnseenSections>().0.entry(id).or_insert(Sections::NONE);
        match sections {
            Sections::Only(listed) => listed.into_iter().for_each(|section| unseen.set(section, true)),
            // Only opening a scene loads all sections.
            Sections::AllBut(_) => *unseen = sections,
        }
    }

    /// An id for a scene from `origin`.
    #[doc(hidden)]
    pub fn new_scene_id(&mut self, origin: &SceneOrigin) -> SceneId {
        let mut id = SceneId::tagged(self, origin.tag());
        // The count goes back with the world, but the program may still hold an id from before that.
        while id.is_open(self) || id.is_put_away(self) {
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

    /// Whether the scene was [put away](Self::put_away), and has not been opened again or closed since.
    pub fn is_put_away(self, world: &World) -> bool {
        world.resource::<ScenesPutAway>().is_some_and(|scenes| scenes.0.contains_key(&self))
    }

    /// Whether the scene is open, with this section, whether it came from a source or a baked file.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// fn can_cross_bridge(world: &World, island: SceneId) -> bool {
    ///     island.is_open(world) && island.is_section_loaded(world, SceneSection(2))
    /// }
    /// ```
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
