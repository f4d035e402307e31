//! Making an entity scene from a world.

use std::collections::BTreeMap;

use kiln_ecs_base::data::{Data, Encoder};
use kiln_ecs_base::diagnostic::{Diagnostic, Result};
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::guid::Guid;

use super::{Baseline, EntityScene, SceneSection, Sections};
use crate::component::Registry;
use crate::packing::{
    BakedRecord, BakedTables, Blobs, FileKind, Key, NULL_TOKEN, Output, OutputFilter, PackedTable, Packer,
    Recorder, Sealed, TypeList, describe, duplicate_guid,
};
use crate::world::World;

impl EntityScene {
    /// The entities of `world` that `filter` lets through. Equal entities give equal bytes, in whatever order they
    /// were made.
    ///
    /// A reference to an entity that is left out becomes null, with a [warning](Self::warnings).
    ///
    /// # Errors
    /// If two entities have one guid, two types have one name, or a component cannot be output.
    pub fn from_world(world: &World, filter: &OutputFilter) -> Result<Self> {
        let mut output = Output::new(world, filter);
        let mut recorder = Recorder::default();
        let mut blobs = Blobs::default();
        let mut warnings = Vec::new();
        let mut sections = BTreeMap::from([(SceneSection(0), Vec::new())]);
        for (guid, entity) in in_order_of_guid(world, filter)? {
            let section = section_of(world, entity);
            let place = world.store.row_of(entity).expect("it was just listed");
            if section.0 < 0 {
                let message =
                    format!("{} is in section {}, so it is left out", describe(world, entity), section.0);
                warnings.push(Diagnostic::warning(message).with_help("sections are numbered from 0"));
                continue;
            }
            let token = |target| match filter.guid_of(world, target) {
                Some(guid) if section_of(world, target).0 >= 0 => Key::of(guid).0,
                _ => {
                    warnings.extend(world.is_alive(target).then(|| lost_reference(world, entity, target)));
                    NULL_TOKEN
                }
            };
            let packer = &mut Packer { entity: token, blobs: &mut blobs };
            sections.entry(section).or_default().push(recorder.record(
                guid,
                output.types_of(entity, place.0)?,
                place,
                packer,
            ));
        }
        warnings.dedup();

        let sections: Vec<_> = sections
            .into_iter()
            .map(|(section, records)| (section, BakedRecord::into_tables(records.iter().collect())))
            .collect();
        Self::from_sections(&sections, &blobs, warnings)
    }

    /// All that `baseline` has, as a file. A file gives itself.
    #[doc(hidden)]
    pub fn from_baseline(baseline: &Baseline, registry: &Registry) -> Result<Self> {
        if let Baseline::File(file) = baseline {
            return Ok(file.clone());
        }
        let BakedTables { tables, blobs } = baseline.tables(&Sections::ALL, registry)?;
        let mut sections = BTreeMap::from([(SceneSection(0), Vec::new())]);
        for table in tables.into_iter().filter(|table| table.section().0 >= 0) {
            sections.entry(table.section()).or_default().push(table);
        }
        Self::from_sections(&sections.into_iter().collect::<Vec<_>>(), &blobs, Vec::new())
    }

    fn from_sections(
        sections: &[(SceneSection, Vec<PackedTable<'_>>)],
        blobs: &Blobs,
        warnings: Vec<Diagnostic>,
    ) -> Result<Self> {
        sections.iter().flat_map(|(_, tables)| tables).try_for_each(|table| table.check_readable(blobs))?;
        let types = TypeList::new(
            sections.iter().flat_map(|(_, tables)| tables).flat_map(PackedTable::types).collect(),
        )?;
        let sealed = Sealed::new(FileKind::EntityScene, |out| {
            types.write(out);
            blobs.write(out);
            out.put_count(sections.len());
            for (section, tables) in sections {
                let mut bytes = Vec::new();
                let content = &mut Encoder::plain(&mut bytes);
                content.put_count(tables.len());
                tables.iter().for_each(|table| table.write(&types, content));
                section.encode(out);
                out.put_counted(&bytes);
            }
        });
        Self::index(sealed, warnings)
    }
}

fn in_order_of_guid(world: &World, filter: &OutputFilter) -> Result<Vec<(Guid, Entity)>> {
    let mut entities: Vec<_> =
        world.entities().filter_map(|entity| Some((filter.guid_of(world, entity)?, entity))).collect();
    entities.sort_unstable();
    match entities.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        Some(pair) => Err(duplicate_guid(world, pair[0].0, [pair[0].1, pair[1].1])),
        None => Ok(entities),
    }
}

fn section_of(world: &World, entity: Entity) -> SceneSection {
    world.get(entity).copied().unwrap_or_default()
}

fn lost_reference(world: &World, referrer: Entity, target: Entity) -> Diagnostic {
    let [referrer, target] = [referrer, target].map(|entity| describe(world, entity));
    Diagnostic::warning(format!(
        "{referrer} refers to {target}, which is not part of the output, so the reference is null in the file"
    ))
    .with_help("refer to an entity that is not baking-only")
}
