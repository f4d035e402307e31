//! Loading and unloading sections.

use std::collections::BTreeSet;

use foldhash::HashMap;
use kiln_ecs_macros::Resource;

use super::{EntityScene, SceneId, SceneSection};
use crate::component::{EntityGuid, Prefab};
use crate::data::Decoder;
use crate::diagnostic::{Error, ErrorKind, Result};
use crate::entity::Entity;
use crate::packing::{FittedTypes, Key, PackedTable, Unpacker};
use crate::storage::Table;
use crate::world::World;

const MAIN: SceneSection = SceneSection(0);

/// Kept in the world, so that it is saved and rolled back with the entities that it speaks of.
#[derive(Resource, Clone, Default)]
struct LoadedSections(BTreeSet<(SceneId, SceneSection)>);

impl EntityScene {
    /// Loads every section, as a new copy of the scene.
    ///
    /// # Errors
    /// If a type is unknown or has changed too much, or a value is damaged. The world is then untouched.
    pub fn load(&self, world: &mut World) -> Result<SceneId> {
        self.load_sections(world, None, &self.sections().collect::<Vec<_>>())
    }

    /// Loads one section into the copy `scene`, unless it is there. Start a copy with [`SceneId::new`].
    ///
    /// # Errors
    /// As for [`load`](Self::load); also if there is no such section, or if section 0 is not loaded first.
    pub fn load_section(&self, world: &mut World, scene: SceneId, section: SceneSection) -> Result<()> {
        let loaded = scene.loaded_sections(world);
        if !self.sections.contains_key(&section) {
            let known: Vec<_> = self.sections().map(|section| section.0.to_string()).collect();
            let error =
                Error::new(ErrorKind::InvalidOperation, format!("the scene has no section {}", section.0));
            return Err(error.with_help(format!("it has {}", known.join(", "))));
        }
        if section != MAIN && !loaded.contains(&MAIN) {
            let message = format!("section {} may refer to section 0, which is not loaded", section.0);
            return Err(Error::new(ErrorKind::InvalidOperation, message).with_help("load section 0 first"));
        }
        if !loaded.contains(&section) {
            self.load_sections(world, Some(scene), &[section])?;
        }
        Ok(())
    }

    fn load_sections(
        &self,
        world: &mut World,
        scene: Option<SceneId>,
        sections: &[SceneSection],
    ) -> Result<SceneId> {
        let decoded = self.sealed.parse(|body| {
            let (types, mut blobs) = (FittedTypes::new(&self.types, world.registry())?, self.blobs.clone());
            let mut tables = Vec::new();
            for section in sections {
                let mut bytes = Decoder::plain(&body[self.sections[section].clone()]);
                tables.extend(bytes.take_each(|bytes| PackedTable::read_baked(bytes, &types, &mut blobs))?);
                bytes.finish()?;
            }
            // Many scenes hold no references, and those are spared the map.
            let mut handles = None;
            let mut tokens = Unpacker::new(&blobs, |token| {
                let handles = handles.get_or_insert_with(|| handles_by_key(world, scene, &tables));
                Ok(handles.get(&Key(token)).copied().unwrap_or(Entity::NULL))
            });
            tables
                .iter()
                .map(|table| Ok((table.decode(&mut tokens)?, table.rows)))
                .collect::<Result<Vec<_>>>()
        })?;
        let scene = scene.unwrap_or_else(|| SceneId::new(world));
        for (mut columns, rows) in decoded {
            columns.push(scene.column());
            world.spawn_rows(columns, rows)?;
        }
        world
            .resource_or_default::<LoadedSections>()
            .0
            .extend(sections.iter().map(|&section| (scene, section)));
        Ok(scene)
    }
}

/// The handles that `tables` are about to get, and those of the loaded section 0.
fn handles_by_key(world: &World, scene: Option<SceneId>, tables: &[PackedTable]) -> HashMap<Key, Entity> {
    let mut handles = HashMap::default();
    handles.reserve(tables.iter().map(|table| table.rows).sum());
    for table in scene.iter().flat_map(|scene| scene.tables(world)).filter(|table| section_of(table) == MAIN)
    {
        let is_template = table.column::<Prefab>().is_some();
        for (guid, &entity) in table.slice::<EntityGuid>().unwrap_or(&[]).iter().zip(table.entities()) {
            // Instances share a guid with their template, which is the one that is meant.
            let known = handles.entry(Key::of(guid.0)).or_insert(entity);
            if is_template {
                *known = entity;
            }
        }
    }
    handles
        .extend(tables.iter().flat_map(PackedTable::guids).map(Key::of).zip(world.store.upcoming_entities()));
    handles
}

fn section_of(table: &Table) -> SceneSection {
    table.slice().and_then(<[_]>::first).copied().unwrap_or(MAIN)
}

impl SceneId {
    /// The sections that were loaded from an [`EntityScene`] and are still there, in order.
    pub fn loaded_sections(self, world: &World) -> Vec<SceneSection> {
        let loaded = world.resource::<LoadedSections>().map(|loaded| loaded.0.range((self, MAIN)..));
        loaded.into_iter().flatten().take_while(|entry| entry.0 == self).map(|entry| entry.1).collect()
    }

    /// Despawns every entity of the scene: disabled ones, templates and their instances too.
    pub fn unload(self, world: &mut World) {
        self.despawn(world, |_| true);
    }

    /// Despawns every entity of one section.
    ///
    /// # Errors
    /// If it is section 0 and others, which may refer to it, are still loaded.
    pub fn unload_section(self, world: &mut World, section: SceneSection) -> Result<()> {
        if section == MAIN && self.loaded_sections(world).len() > 1 {
            let error = Error::new(
                ErrorKind::InvalidOperation,
                "section 0 cannot be unloaded while other sections are loaded",
            );
            return Err(error.with_help("unload those first, or the whole scene"));
        }
        self.despawn(world, |other| other == section);
        Ok(())
    }

    fn tables(self, world: &World) -> impl Iterator<Item = &Table> {
        world
            .store
            .tables_in_order()
            .map(|(_, table)| table)
            .filter(move |table| Self::of_table(table) == Some(self))
    }

    fn despawn(self, world: &mut World, is_chosen: impl Fn(SceneSection) -> bool) {
        let chosen = self.tables(world).filter(|table| is_chosen(section_of(table)));
        let entities: Vec<_> = chosen.flat_map(Table::entities).copied().collect();
        // From the back, no row has to move.
        entities.into_iter().rev().for_each(|entity| world.despawn_alone(entity));
        if let Some(loaded) = world.resource_mut::<LoadedSections>() {
            loaded.0.retain(|&(scene, section)| scene != self || !is_chosen(section));
        }
    }
}
