//! A whole world as bytes.
//!
//! Resuming reads the structure of the whole file, then decodes every value, and only then replaces the world, so
//! a damaged file changes nothing. Last, the baselines of its scenes are completed from the new entities.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

use kiln_ecs_base::data::{
    AnyBlob, BlobKind, Data, DecodeTokens, Decoder, Encoder, Malformed, SceneBits, Unreadable,
};
use kiln_ecs_base::diagnostic::{Diagnostic, Result};
use kiln_ecs_base::entity::Entity;

use super::saved_scenes::SavedScenes;
use crate::component::{ComponentType, Registry};
use crate::packing::{
    Blobs, FileKind, PackedColumn, PackedResource, PackedTable, Packer, ResolvedTypes, Sealed, StoredType,
    TypeList, Unpacker, check_readable,
};
use crate::storage::{Column, Rows, SlotState, Table, Version, Versions, chunks_of};
use crate::world::{
    ClockSettings, GainedRequirement, LooseState, Snapshot, SystemState, World, each_reference,
};

/// A running game as bytes: every entity with its handle and place, the handles to come, the resources, the
/// state of the systems, and the scenes that are open.
///
/// `Transient` entities and transient components are not saved. Nor are transient and thread-bound resources, which resuming leaves alone.
///
/// ```
/// use kiln_ecs::prelude::*;
///
/// let mut game = World::new();
/// let hero = game.spawn(Name::new("Hero"));
/// let bytes = SavedWorld::from_world(&game)?.into_bytes();
///
/// let mut later = World::new();
/// SavedWorld::from_bytes(bytes)?.resume(&mut later)?;
/// assert_eq!(later.get(hero), Some(&Name::new("Hero")));
/// # Ok::<(), kiln_ecs::Error>(())
/// ```
#[derive(Clone)]
pub struct SavedWorld(Sealed);

/// The program that resumes a save.
pub(super) struct Resuming<'a> {
    pub(super) systems: Vec<SystemState>,
    /// Maps the path that a system was saved under to its current path.
    pub(super) renamed_systems: &'a BTreeMap<String, String>,
    /// Whether a likely mistake in a changed type is an error. For a save of version 1 or 2 it is a warning.
    pub(super) is_strict: bool,
}

impl SavedWorld {
    /// Saves `world`, with the state of its systems.
    ///
    /// # Errors
    /// If the same program could not resume it: a component, resource or unread event is opaque, a type is not
    /// registered, the world holds two types of one name, a migration could never run, a value is beyond what a reader
    /// takes, commands are waiting for a later frame, or the world's systems are running.
    pub fn from_world(world: &World) -> Result<Self> {
        let systems = &world.resources.systems;
        let (states, starting) = (systems.states()?, systems.starting_resources());
        world.check_no_transient_handles()?;
        Self::write_world(world, &states, &starting, &unreferenced_shells(world))
    }

    /// Saves a snapshot of `world`, exactly.
    #[doc(hidden)]
    pub fn from_snapshot(snapshot: &Snapshot, world: &World) -> Result<Self> {
        Self::write_world(
            &world.as_of(snapshot)?,
            &snapshot.systems,
            &world.resources.systems.starting_resources(),
            &[],
        )
    }

    fn write_world(
        world: &World,
        systems: &[SystemState],
        starting: &[ComponentType],
        shells: &[Entity],
    ) -> Result<Self> {
        let remedy = "remove `opaque`, and mark the fields that are not `Data` with `#[data(serde)]` or `#[data(skip)]`; \
                      `clone` is enough only for snapshots";
        world.check_none_left_out(ComponentType::is_opaque, "saved", remedy)?;
        let mut tables = world.store.state_tables();
        tables.retain(|table| !table.columns().is_empty() || table.len() > shells.len());
        let unsettled_links = world.unsettled_links();
        let resources = world.resources().filter(|value| !value.ty().is_opaque());
        let resources: Vec<_> =
            resources.chain(unsettled_links.as_ref().map(|links| links.as_ref())).collect();
        let components = tables.iter().flat_map(|table| saved_columns(table)).map(|column| column.ty());
        let types = TypeList::new(components.chain(resources.iter().map(|value| value.ty())).collect())?;
        types.check_known(world.registry())?;
        types.check_migrations()?;
        for table in &tables {
            for ty in table.columns().iter().map(|column| column.ty()) {
                check_readable(ty, table.values(ty).expect("it is a column here"))?;
            }
        }
        resources.iter().try_for_each(|value| check_readable(value.ty(), value.as_slice()))?;

        // The blobs come before the values in the file, but are known only after them.
        let mut values = Vec::new();
        let mut blobs = Blobs::default();
        let out = &mut Encoder::plain(&mut values);
        let packer = &mut Packer { entity: Entity::to_bits, blobs: &mut blobs };
        let SlotState { mut generations, mut free } = world.store.slot_state();
        for shell in shells {
            generations[shell.index() as usize] = shell.generation().saturating_add(1);
            free.push(shell.index());
        }
        (world.store.now().0, generations, free).encode(out);
        out.put_count(tables.len());
        for table in tables {
            let entities = table.entities().iter().filter(|entity| shells.binary_search(entity).is_err());
            let entities: Vec<_> = entities.map(|entity| entity.to_bits()).collect();
            entities.encode(out);
            PackedTable { rows: entities.len(), ..pack(table, packer) }.write(&types, out);
            for versions in
                std::iter::once(&table.order).chain(saved_columns(table).map(|column| &column.sides.versions))
            {
                versions.of_rows(entities.len()).for_each(|version| version.0.encode(out));
            }
        }
        out.put_count(resources.len());
        resources.into_iter().for_each(|resource| PackedResource::write(resource, &types, out, packer));
        out.put_count(systems.len());
        systems.iter().try_for_each(|system| system.write(out, packer))?;
        world.clock_settings().encode(out);
        AbsentResources::write(world, starting, out);
        SavedScenes::write(world, &mut blobs, out)?;
        Ok(Self(Sealed::new(FileKind::SavedWorld, |out| {
            types.write_for_save(out);
            blobs.write(out);
            out.put(&values);
        })))
    }

    /// Replaces the state of `world` and its systems by the saved one. A system that is not in the save keeps its state,
    /// and sees everything as changed.
    ///
    /// Its scenes stay as they were saved, until they [catch up](super::EntityScene::catch_up).
    ///
    /// # Errors
    /// If a type is unknown or has changed too much, a value is damaged, or the world's systems are running. The
    /// world is then untouched.
    pub fn resume(&self, world: &mut World) -> Result<()> {
        self.resume_with(world, &BTreeMap::new()).map(drop)
    }

    /// As [`resume`](Self::resume), and returns a warning for each saved value that was dropped. `renamed_systems` maps
    /// the path that a system was saved under to its present path.
    ///
    /// # Errors
    /// As for `resume`.
    pub fn resume_with(
        &self,
        world: &mut World,
        renamed_systems: &BTreeMap<String, String>,
    ) -> Result<Vec<Diagnostic>> {
        self.resume_as(world, renamed_systems, true)
    }

    /// As [`resume`](Self::resume), but the saved clock stays as it is, whatever this program has set.
    #[doc(hidden)]
    pub fn resume_exactly(&self, world: &mut World) -> Result<()> {
        self.resume_as(world, &BTreeMap::new(), false).map(drop)
    }

    fn resume_as(
        &self,
        world: &mut World,
        renamed_systems: &BTreeMap<String, String>,
        updates_clock: bool,
    ) -> Result<Vec<Diagnostic>> {
        let systems = world.resources.systems.states()?;
        let program = &Resuming { systems, renamed_systems, is_strict: self.0.version() >= 3 };
        let starting_resources = world.resources.systems.starting_resources();
        for ty in world.resources().map(|resource| resource.ty()).collect::<Vec<_>>() {
            world.register(ty);
        }
        self.0.parse(|body| {
            let game = DecodedGame::new(&mut Decoder::plain(body), self.0.version(), world, program)?;
            let newer = game.absent.newer_in(world, &starting_resources);
            world.become_state(game.state, &game.gained, |ty| ty.is_opaque() || newer.contains(&ty))?;
            if updates_clock {
                world.update_clock(game.clock);
            }
            game.scenes.enter(world);
            Ok(game.warnings)
        })
    }

    /// Reads a file.
    ///
    /// ```no_run
    /// # use kiln_ecs::prelude::*;
    /// # let mut app = App::with_selection(Selection::none())?;
    /// app.resume(&SavedWorld::read("slot1.save")?)?;
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// If it cannot be read, is damaged, or has another format version.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Sealed::read(FileKind::SavedWorld, path.as_ref()).map(Self)
    }

    /// Takes the content of a file.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut app = App::with_selection(Selection::none())?;
    /// let bytes = app.save()?.into_bytes(); // for a browser's storage, or a cloud save
    /// app.resume(&SavedWorld::from_bytes(bytes)?)?;
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// If it is damaged, or has another format version.
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Result<Self> {
        Sealed::open(FileKind::SavedWorld, bytes.into()).map(Self)
    }

    /// Writes a file, so that a reader or a crash finds either its old content or all of the new.
    ///
    /// ```no_run
    /// # use kiln_ecs::prelude::*;
    /// # let mut app = App::with_selection(Selection::none())?;
    /// app.save()?.write("slot1.save")?;
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// If it cannot be written.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        self.0.write(path.as_ref())
    }

    /// The content of the file.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut app = App::with_selection(Selection::none())?;
    /// // For a browser's storage, or a cloud save:
    /// let bytes = app.save()?.as_bytes().to_vec();
    /// app.resume(&SavedWorld::from_bytes(bytes)?)?;
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    pub fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }

    /// The content of the file.
    pub fn into_bytes(self) -> Vec<u8> {
        self.0.into_bytes()
    }
}

/// The table's own columns, and those attached ones that are not transient and hold a value.
fn saved_columns(table: &Table) -> impl Iterator<Item = &Column> {
    let is_saved = |column: &&Column| !column.ty().is_transient() && column.holds_any(table.len());
    table.columns().iter().chain(table.attached_columns().filter(is_saved))
}

/// The entities that have only transient components, and to which nothing refers, sorted. Each process makes its own, so
/// saving them would pile up empty entities.
fn unreferenced_shells(world: &World) -> Vec<Entity> {
    let tables = world.store.state_tables();
    let bare = tables.iter().filter(|table| table.columns().is_empty()).flat_map(|table| table.entities());
    let is_shell = |entity: &&Entity| {
        let mut types = world.components(**entity).map(|value| value.ty()).peekable();
        types.peek().is_some()
            && types.all(ComponentType::is_transient)
            && entity.generation().get() < Entity::LAST_GENERATION
    };
    let mut shells: BTreeSet<_> = bare.filter(is_shell).copied().collect();
    if !shells.is_empty() {
        let columns = tables
            .iter()
            .flat_map(|table| table.columns().iter().filter_map(|column| table.values(column.ty())));
        let systems = world.resources.systems.states().unwrap_or_default();
        let locals = systems.iter().flat_map(|system| &system.kept).map(|value| value.as_ref());
        for values in columns.chain(world.resources().chain(locals).map(|value| value.as_slice())) {
            each_reference(values, &mut |target| _ = shells.remove(&target));
        }
    }
    shells.into_iter().collect()
}

fn pack(table: &Table, packer: &mut Packer<impl FnMut(Entity) -> u64>) -> PackedTable<'static> {
    let columns = saved_columns(table).map(|column| {
        let mut packed = PackedColumn::new(column.ty());
        if column.is_attached() {
            // It has no stored fields.
            packed.disabled.extend(column.vacant_rows(table.len()));
            return packed;
        }
        let values = table.values(column.ty()).expect("it is a column here");
        values.encode(&mut Encoder::new(packed.values.to_mut(), packer));
        if column.ty().has_row_bits() {
            packed.disabled.extend((0..table.len()).filter(|&row| column.sides.disabled.get(row)));
        }
        packed
    });
    PackedTable { rows: table.len(), columns: columns.collect() }
}

/// The decoded content of a save, not yet put in a world.
struct DecodedGame {
    state: LooseState,
    gained: Vec<GainedRequirement>,
    clock: ClockSettings,
    absent: AbsentResources,
    scenes: SavedScenes,
    warnings: Vec<Diagnostic>,
}

impl DecodedGame {
    fn new(bytes: &mut Decoder, format_version: u32, world: &World, program: &Resuming<'_>) -> Result<Self> {
        let stored = StoredType::read_all(bytes)?;
        let types = ResolvedTypes::new(&stored, world.registry())?;
        let mut blobs = Blobs::read(bytes)?;
        let (now, generations, free): (u64, _, _) = Data::decode(bytes)?;
        let slots = SlotState { generations, free };
        // A clock that is about to wrap was not reached by running.
        if now >= u64::MAX / 2 {
            return Err(Malformed::Value.into());
        }
        let now = Version(now);
        let tables = bytes.take_each(|bytes| SavedTable::read(bytes, &types, &mut blobs, now))?;
        let resources =
            bytes.take_each(|bytes| Ok::<_, Malformed>((bytes.take_count()?, bytes.take_counted()?)))?;
        let mut warnings = types.losses(&resources, program.is_strict, &mut blobs)?;
        let resources =
            resources.iter().map(|&(at, value)| PackedResource::of_type(at, value, &types, &mut blobs));
        let resources = resources.collect::<Result<Vec<_>>>()?;
        let systems = SystemState::read_all(bytes, program, &mut blobs, &mut warnings)?;
        let clock = match format_version {
            1 | 2 => ClockSettings::default(),
            _ => Data::decode(bytes)?,
        };
        let (absent, scenes) = match format_version {
            1 => (AbsentResources::UNKNOWN, SavedScenes::assumed_from(world)),
            _ => (
                AbsentResources::read(bytes)?,
                SavedScenes::read(
                    bytes,
                    format_version,
                    world.registry(),
                    &slots,
                    &mut blobs,
                    &mut |types, blobs| {
                        let mut losses = types.losses(&[], program.is_strict, blobs)?;
                        losses.retain(|loss| !warnings.contains(loss));
                        warnings.append(&mut losses);
                        Ok(())
                    },
                )?,
            ),
        };
        bytes.finish()?;

        let tokens = &mut SavedTokens { others: &mut Unpacker::new(&blobs, handle), scenes: &scenes };
        let systems: Vec<_> =
            systems.into_iter().map(|system| system.decode(now, tokens)).collect::<Result<_>>()?;
        let tables = tables.into_iter().map(|table| table.decode(tokens, !systems.is_empty()));
        let state = LooseState {
            slots,
            tables: tables.collect::<Result<_>>()?,
            resources: resources
                .iter()
                .flatten()
                .map(|resource| resource.decode(tokens))
                .collect::<Result<_>>()?,
            systems,
            now,
        };
        Ok(Self { state, gained: types.gained_requirements(), clock, absent, scenes, warnings })
    }
}

/// Reads the ids of scenes as [`SavedScenes::id_of`] says.
struct SavedTokens<'a> {
    others: &'a mut dyn DecodeTokens,
    scenes: &'a SavedScenes,
}

impl DecodeTokens for SavedTokens<'_> {
    fn entity(&mut self, token: u64) -> Result<Entity, Malformed> {
        self.others.entity(token)
    }

    fn blob(&mut self, token: u64, kind: BlobKind) -> Result<AnyBlob, Unreadable> {
        self.others.blob(token, kind)
    }

    fn scene(&mut self, stored: SceneBits) -> SceneBits {
        self.scenes.id_of(stored)
    }
}

fn handle(bits: u64) -> Result<Entity, Malformed> {
    Entity::from_bits(bits).ok_or(Malformed::Reference)
}

struct SavedTable<'a> {
    entities: Vec<Entity>,
    values: PackedTable<'a>,
    /// The change versions of the row order, then of each column.
    versions: Vec<Versions>,
}

impl<'a> SavedTable<'a> {
    fn read(bytes: &mut Decoder<'a>, types: &ResolvedTypes, blobs: &mut Blobs, now: Version) -> Result<Self> {
        let entities = bytes.take_each(|bytes| handle(u64::decode(bytes)?))?;
        let (values, is_kept) = PackedTable::read(bytes, types, blobs, entities.len())?;
        if values.rows != entities.len() {
            return Err(Malformed::Count.into());
        }
        let mut version = || u64::decode(bytes).map(|version| Version(version).min(now));
        let of_chunks = |_| chunks_of(0..values.rows).map(|_| version()).collect();
        let mut versions = (0..=is_kept.len()).map(of_chunks).collect::<Result<Vec<_>, _>>()?;
        let mut is_kept = std::iter::once(true).chain(is_kept);
        versions.retain(|_| is_kept.next() == Some(true));
        Ok(Self { entities, values, versions })
    }

    fn decode(self, tokens: &mut dyn DecodeTokens, keeps_versions: bool) -> Result<Rows> {
        let mut versions = self.versions.into_iter();
        let order = versions.next().unwrap_or_default();
        let mut rows = Rows { order, ..Rows::new(self.entities, self.values.decode(tokens)?) };
        rows.columns.iter_mut().zip(versions).for_each(|(column, saved)| column.sides.versions = saved);
        if !keeps_versions {
            rows.forget_versions();
        }
        Ok(rows)
    }
}

impl fmt::Debug for SavedWorld {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SavedWorld").field("bytes", &self.as_bytes().len()).finish_non_exhaustive()
    }
}

/// The resource types that the saving program knew and its world lacked. Resuming removes exactly these, so a later
/// program keeps the resources that were added to it since.
///
/// Each stored name maps to whether the program started with the resource, in which case the game removed it.
/// Version 1 files have no such list.
struct AbsentResources(Option<BTreeMap<String, bool>>);

impl AbsentResources {
    pub(super) const UNKNOWN: Self = Self(None);

    /// `starting` are the resources that the program had before its first frame.
    pub(super) fn write(world: &World, starting: &[ComponentType], out: &mut Encoder) {
        let present: Vec<_> = world.resources().map(|value| value.ty()).collect();
        let registry = Registry::new(world.selection());
        let known = registry.types().iter().chain(starting).filter(|ty| ty.is_resource() && !ty.is_opaque());
        let absent = known.filter(|ty| present.binary_search(ty).is_err());
        let was_there = |ty: &ComponentType| starting.contains(ty) || ty.default_writer().is_some();
        absent.map(|ty| (ty.name().to_owned(), was_there(ty))).collect::<BTreeMap<_, _>>().encode(out);
    }

    pub(super) fn read(bytes: &mut Decoder) -> Result<Self> {
        Ok(Self(Some(Data::decode(bytes)?)))
    }

    /// The world's resources that stay if the save has no value for them.
    pub(super) fn newer_in(&self, world: &World, starting: &[ComponentType]) -> Vec<ComponentType> {
        let Some(absent) = &self.0 else { return starting.to_vec() };
        // A generic resource is known to no program beforehand, so the list says nothing of it.
        let registry = Registry::new(world.selection());
        let is_newer = |ty: &ComponentType| {
            let mut names = std::iter::once(ty.name()).chain(ty.aliases().iter().copied());
            match names.find_map(|name| absent.get(name)) {
                Some(was_removed) => !was_removed && starting.contains(ty),
                None => starting.contains(ty) || registry.types().contains(ty),
            }
        };
        world.resources().map(|value| value.ty()).filter(is_newer).collect()
    }
}
