//! Loading a whole entity scene, and keeping track of which sections are loaded.
//!
//! A load decodes all its values first, with references to the handles that the entities are about to get, so one
//! that fails changes nothing. Then it spawns whole columns.

use std::collections::BTreeSet;
use std::vec::IntoIter;

use foldhash::HashMap;
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::sorting::StableSort;
use kiln_ecs_macros::Resource;

use super::{Baseline, EntityScene, OpenScene, OpenScenes, SceneId, SceneOrigin, SceneSection, Sections};
use crate::component::ComponentType;
use crate::packing::{Key, PackedTable, Unpacker};
use crate::storage::{ComponentRef, SharedDigest, Table};
use crate::world::World;

const MAIN: SceneSection = SceneSection::MAIN;

/// The sections that came from entity scenes. Unlike [`OpenScenes`], it is hashed, and version 1 saves have it.
#[derive(Resource, Clone, Default)]
struct LoadedSections(BTreeSet<(SceneId, SceneSection)>);

impl LoadedSections {
    /// Removes one section, or every section if `None`.
    fn remove(&mut self, scene: SceneId, section: Option<SceneSection>) {
        let first = section.unwrap_or(SceneSection(i32::MIN));
        let last = section.unwrap_or(SceneSection(i32::MAX));
        self.0.extract_if((scene, first)..=(scene, last), |_| true).for_each(drop);
    }
}

impl EntityScene {
    /// Spawns every section, as a new copy under `id` or else a new one.
    pub(crate) fn spawn_all(
        &self,
        world: &mut World,
        id: Option<SceneId>,
        origin: SceneOrigin,
    ) -> Result<SceneId> {
        let (tables, blobs) = self.packed_tables(&Sections::ALL, world.registry())?;
        // Many scenes hold no references, and those are spared the map.
        let mut handles = None;
        let mut tokens = Unpacker::new(&blobs, |token| {
            let handles = handles.get_or_insert_with(|| handles_by_key(world, &tables));
            Ok(handles.get(&Key(token)).copied().unwrap_or(Entity::NULL))
        });
        let decode = |table: &PackedTable| Ok((table.decode(&mut tokens)?, table.rows));
        let decoded: Vec<_> = self.sealed().parse(|_| tables.iter().map(decode).collect())?;
        drop(tokens);
        // Nothing can fail from here on. Observers find the scene open.
        let id = id.unwrap_or_else(|| world.new_scene_id(&origin));
        world.enter_scene(id, OpenScene::new(origin, Sections::ALL, Baseline::File(self.clone())));
        world.note_unseen(id, Sections::ALL);
        self.list_sections(world, id);
        world.scene_batch(|world| {
            decoded.into_iter().try_for_each(|(mut columns, rows)| {
                columns.push(id.column());
                world.spawn_rows(columns, rows)
            })
        })?;
        Ok(id)
    }

    /// Rewrites the scene's entry in [`LoadedSections`]: the sections of this file that it has loaded.
    pub(crate) fn list_sections(&self, world: &mut World, scene: SceneId) {
        let loaded: Vec<_> =
            self.sections().filter(|&section| scene.is_section_loaded(world, section)).collect();
        let listed = world.resource_or_default::<LoadedSections>();
        listed.remove(scene, None);
        listed.0.extend(loaded.into_iter().map(|section| (scene, section)));
    }
}

/// The handles that `tables` are about to get.
fn handles_by_key(world: &World, tables: &[PackedTable]) -> HashMap<Key, Entity> {
    let mut handles = HashMap::default();
    handles.reserve(tables.iter().map(|table| table.rows).sum());
    handles
        .extend(tables.iter().flat_map(PackedTable::guids).map(Key::of).zip(world.store.upcoming_entities()));
    handles
}

impl SceneSection {
    pub(crate) fn check_in(self, file: &EntityScene) -> Result<()> {
        if file.has_section(self) { Ok(()) } else { self.check_known(file.sections()) }
    }

    fn check_known(self, known: impl Iterator<Item = Self>) -> Result<()> {
        let mut known: Vec<_> = known.collect();
        if known.contains(&self) {
            return Ok(());
        }
        known.stable_sort();
        known.dedup();
        let known: Vec<_> = known.iter().map(|section| section.0.to_string()).collect();
        let error = Error::new(ErrorKind::InvalidOperation, format!("the scene has no section {}", self.0));
        Err(error.with_help(format!("it has {}", known.join(", "))))
    }

    /// Fails if this is not section 0 and section 0 is not loaded.
    #[doc(hidden)]
    pub fn check_turn(self, loaded: &Sections) -> Result<()> {
        if self != MAIN && !loaded.contains(MAIN) {
            let message = format!("section {} may refer to section 0, which is not loaded", self.0);
            return Err(Error::new(ErrorKind::InvalidOperation, message).with_help("load section 0 first"));
        }
        Ok(())
    }
}

impl OpenScene {
    /// Fails unless `section` is loaded or can be loaded from the baseline.
    pub fn check_loadable(&self, section: SceneSection) -> Result<()> {
        match &self.baseline {
            // An update may have emptied it, but for what the game spawned there.
            Baseline::File(_) | Baseline::Baked(_) if self.memories.0.contains_key(&section) => {}
            Baseline::File(file) => section.check_in(file)?,
            Baseline::Baked(records) => {
                section.check_known(records.sections().map(|keys| keys[0].0).chain([MAIN]))?
            }
            Baseline::Resumed(_) if self.sections.contains(section) => {}
            Baseline::Resumed(_) => {
                let message =
                    format!("section {} cannot be loaded, since the scene's file is not open", section.0);
                let help = "the saved game could not reopen it; `App::resume_report` says why";
                return Err(Error::new(ErrorKind::InvalidOperation, message).with_help(help));
            }
        }
        section.check_turn(&self.sections)
    }
}

impl SceneId {
    /// The sections that were loaded from an [`EntityScene`] and are still there, in order.
    pub(crate) fn sections_from_files(self, world: &World) -> Vec<SceneSection> {
        let id = self.current(world);
        let loaded = world.resource::<LoadedSections>().map(|loaded| loaded.0.range((id, MAIN)..));
        loaded.into_iter().flatten().take_while(|entry| entry.0 == id).map(|entry| entry.1).collect()
    }

    /// Fails for section 0 while other sections are loaded.
    #[doc(hidden)]
    pub fn check_unloadable(self, world: &World, section: SceneSection) -> Result<()> {
        let is_in_other_section = |table| SceneSection::of_table(table) != MAIN;
        if section == MAIN
            && (self.sections_from_files(world).len() > 1
                || self.tables(world, None).any(is_in_other_section))
        {
            let error = Error::new(
                ErrorKind::InvalidOperation,
                "section 0 cannot be unloaded while other sections are loaded",
            );
            return Err(error.with_help("unload those first, or the whole scene"));
        }
        Ok(())
    }

    /// The scene's tables in one section, or in every section if `None`.
    pub(crate) fn tables(self, world: &World, section: Option<SceneSection>) -> IntoIter<&Table> {
        let scene_hash = SharedDigest::of(ComponentRef::of(&self)).hash();
        let section_hash = section.map(|section| SharedDigest::of(ComponentRef::of(&section)).hash());
        // A scene can have many sections, and a section many copies, so the shorter list is walked.
        let mut tables = world.store.tables_picked(&|archetype| {
            let of_scene = archetype.tables_with_hash(scene_hash);
            let of_section = section_hash
                .filter(|_| archetype.has(ComponentType::of::<SceneSection>()))
                .map(|hash| archetype.tables_with_hash(hash));
            match of_section {
                Some(of_section) if of_section.len() < of_scene.len() => of_section,
                None if section.is_some_and(|section| section != MAIN) => &[],
                _ => of_scene,
            }
        });
        tables.retain(|table| {
            Self::of_table(table) == Some(self)
                && section.is_none_or(|section| SceneSection::of_table(table) == section)
        });
        tables.into_iter()
    }

    /// Notes that sections have come from the scene's baseline and their memories.
    pub(crate) fn note_loaded(self, world: &mut World, sections: &Sections) {
        let Some(state) = self.state_mut(world) else { return };
        match sections {
            Sections::Only(listed) => listed.iter().for_each(|&section| state.sections.set(section, true)),
            Sections::AllBut(_) => state.sections = sections.clone(),
        }
        for section in state.memories.of(sections).0.keys() {
            state.memories.edit().remove(section);
        }
        match (state.baseline.clone(), sections) {
            (Baseline::Baked(_), _) => {}
            (Baseline::File(file), Sections::AllBut(_)) => file.list_sections(world, self),
            (_, Sections::AllBut(_)) => {}
            (baseline, Sections::Only(listed)) => {
                let is_in_file = |section: &&SceneSection| match &baseline {
                    Baseline::File(file) => file.has_section(**section),
                    _ => true,
                };
                for &section in listed.iter().filter(is_in_file) {
                    world.resource_or_default::<LoadedSections>().0.insert((self, section));
                }
            }
        }
    }

    /// Notes that one section is gone, or with `None` the whole scene.
    pub(crate) fn note_unloaded(self, world: &mut World, section: Option<SceneSection>) {
        if let Some(loaded) = world.resource_mut::<LoadedSections>() {
            loaded.remove(self, section);
        }
        let Some(OpenScenes(open)) = world.resource_mut() else { return };
        match (section, open.get_mut(&self)) {
            (Some(section), Some(scene)) => scene.sections.set(section, false),
            _ => drop(open.remove(&self)),
        }
    }
}
