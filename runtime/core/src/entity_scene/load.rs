//! Loading and unloading sections.
//!
//! A load decodes all its values first, with references to the handles that the entities are about to get, so one
//! that fails changes nothing. Then it spawns whole columns, and notes the sections in the world.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::vec::IntoIter;

use foldhash::HashMap;
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_base::entity::Entity;
use kiln_ecs_macros::Resource;

use super::{Baseline, EntityScene, OpenScene, OpenScenes, SceneId, SceneOrigin, SceneSection, Sections};
use crate::component::{ComponentType, EntityGuid, PartOf, Prefab};
use crate::packing::{BakedRecord, BakedTables, Key, PackedTable, Unpacker};
use crate::storage::{ComponentRef, Table, shared_hash};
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
    /// Loads every section, as a new copy of the scene.
    ///
    /// # Errors
    /// If a type is unknown or has changed too much, or a value is damaged. The world is then untouched.
    pub fn load(&self, world: &mut World) -> Result<SceneId> {
        self.load_as(world, None, self.origin(), Sections::ALL)
    }

    /// Loads `sections` as a new copy, under `id` or else a new one.
    #[doc(hidden)]
    pub fn load_as(
        &self,
        world: &mut World,
        id: Option<SceneId>,
        origin: SceneOrigin,
        sections: Sections,
    ) -> Result<SceneId> {
        self.spawn(world, None, &sections, |world| {
            let id = id.unwrap_or_else(|| world.new_scene_id(&origin));
            world.enter_scene(id, OpenScene::new(origin, sections.clone(), Baseline::File(self.clone())));
            self.list_sections(world, id);
            id
        })
    }

    /// Loads one section into the copy `scene`, unless it is there. Start a copy with [`SceneId::new`].
    ///
    /// # Errors
    /// As for [`load`](Self::load); also if there is no such section, or if section 0 is not loaded first.
    pub fn load_section(&self, world: &mut World, scene: SceneId, section: SceneSection) -> Result<()> {
        let scene = scene.current(world);
        section.check_in(self)?;
        let state = match scene.state(world) {
            Some(state) => Cow::Borrowed(state),
            None => {
                let loaded = Sections::Only(scene.sections_from_files(world).into_iter().collect());
                Cow::Owned(OpenScene::new(self.origin(), loaded, Baseline::File(self.clone())))
            }
        };
        section.check_turn(&state.sections)?;
        if state.sections.contains(section) {
            return Ok(());
        }
        let baseline = self.baseline_with_section(world, &state, section)?;
        let new_state = match state {
            Cow::Owned(state) => Some(state),
            Cow::Borrowed(_) => None,
        };
        self.spawn(world, Some(scene), &Sections::Only([section].into()), |world| {
            if let Some(state) = new_state {
                world.enter_scene(scene, state);
            }
            let state = scene.state_mut(world).expect("the scene is open");
            state.baseline = baseline;
            state.sections.set(section, true);
            world.resource_or_default::<LoadedSections>().0.insert((scene, section));
            scene
        })?;
        scene.despawn_ownerless(world, section);
        Ok(())
    }

    /// The baseline that the scene will have once `section` is loaded from this file.
    fn baseline_with_section(
        &self,
        world: &World,
        state: &OpenScene,
        section: SceneSection,
    ) -> Result<Baseline> {
        let own = Baseline::File(self.clone());
        if state.sections == Sections::NONE {
            return Ok(own);
        }
        if state.baseline.is(&own) {
            return Ok(state.baseline.clone());
        }
        // The loaded sections came from another version of the file, and keep their baseline.
        let mut tables = BakedTables::default();
        tables.append(state.baseline.tables(&state.sections, world.registry())?);
        tables.append(self.baked_tables(&Sections::Only([section].into()), world.registry())?);
        Ok(Baseline::Resumed(Arc::new(tables)))
    }

    /// Spawns `sections`. Their references may lead into section 0 of the open scene `beside`. `register` records the
    /// scene and returns its id; it is called once nothing can fail, and before any observer runs.
    fn spawn(
        &self,
        world: &mut World,
        beside: Option<SceneId>,
        sections: &Sections,
        register: impl FnOnce(&mut World) -> SceneId,
    ) -> Result<SceneId> {
        let (tables, blobs) = self.packed_tables(sections, world.registry())?;
        // Many scenes hold no references, and those are spared the map.
        let mut handles = None;
        let mut tokens = Unpacker::new(&blobs, |token| {
            let handles = handles.get_or_insert_with(|| handles_by_key(world, beside, &tables));
            Ok(handles.get(&Key(token)).copied().unwrap_or(Entity::NULL))
        });
        let decode = |table: &PackedTable| Ok((table.decode(&mut tokens)?, table.rows));
        let decoded: Vec<_> = self.sealed().parse(|_| tables.iter().map(decode).collect())?;
        drop(tokens);
        let scene = register(world);
        world.scene_batch(|world| {
            decoded.into_iter().try_for_each(|(mut columns, rows)| {
                columns.push(scene.column());
                world.spawn_rows(columns, rows)
            })
        })?;
        Ok(scene)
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

/// The handles that `tables` are about to get, and those of the loaded section 0.
fn handles_by_key(world: &World, scene: Option<SceneId>, tables: &[PackedTable]) -> HashMap<Key, Entity> {
    let mut handles = scene.map(|scene| scene.main_handles(world)).unwrap_or_default();
    handles.reserve(tables.iter().map(|table| table.rows).sum());
    handles
        .extend(tables.iter().flat_map(PackedTable::guids).map(Key::of).zip(world.store.upcoming_entities()));
    handles
}

impl SceneSection {
    fn check_in(self, file: &EntityScene) -> Result<()> {
        if file.has_section(self) { Ok(()) } else { self.check_known(file.sections()) }
    }

    fn check_known(self, known: impl Iterator<Item = Self>) -> Result<()> {
        let known: BTreeSet<_> = known.collect();
        if known.contains(&self) {
            return Ok(());
        }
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
    /// Fails unless `section` is loaded or can be loaded from the baseline. For a scene baked from source, this
    /// visits every entity.
    pub fn check_loadable(&self, section: SceneSection) -> Result<()> {
        match &self.baseline {
            Baseline::File(file) => section.check_in(file)?,
            Baseline::Baked(records) => {
                section.check_known(records.iter().map(BakedRecord::section).chain([MAIN]))?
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
    pub(super) fn sections_from_files(self, world: &World) -> Vec<SceneSection> {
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
        let scene_hash = shared_hash(ComponentRef::of(&self));
        let section_hash = section.map(|section| shared_hash(ComponentRef::of(&section)));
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

    /// Despawns the parts, in a section that has just been loaded, whose owner in section 0 the game had despawned.
    pub(crate) fn despawn_ownerless(self, world: &mut World, section: SceneSection) {
        let tables = self.tables(world, Some(section)).filter(|_| section != MAIN);
        let parts =
            tables.flat_map(|table| table.slice::<PartOf>().unwrap_or_default().iter().zip(table.entities()));
        let lost: Vec<_> = parts.filter(|(owner, _)| owner.0.is_null()).map(|(_, &part)| part).collect();
        world.scene_batch(|world| world.despawn_each(&lost));
    }

    /// The entities of section 0, which other sections may refer to.
    fn main_handles(self, world: &World) -> HashMap<Key, Entity> {
        let mut handles = HashMap::default();
        for table in self.tables(world, Some(MAIN)) {
            let is_template = table.column::<Prefab>().is_some();
            for (guid, &entity) in table.slice::<EntityGuid>().unwrap_or(&[]).iter().zip(table.entities()) {
                // Instances share their template's guid, and a reference leads to the template.
                let known = handles.entry(Key::of(guid.0)).or_insert(entity);
                if is_template {
                    *known = entity;
                }
            }
        }
        handles
    }

    /// Notes that a section has come from the scene's baseline.
    #[doc(hidden)]
    pub fn note_loaded(self, world: &mut World, section: SceneSection) {
        let Some(state) = self.state_mut(world) else { return };
        state.sections.set(section, true);
        if matches!(state.baseline, Baseline::File(_)) {
            world.resource_or_default::<LoadedSections>().0.insert((self, section));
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
