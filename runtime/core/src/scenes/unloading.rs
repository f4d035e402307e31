//! Taking a section or a whole scene out of the world, with or without a memory of it.
//!
//! The entities vanish at once, as their tables are put to sleep. Their values go to a memory that is worked out later,
//! on any thread, and their handles are freed later too.

use foldhash::{HashMap, HashSet};
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::sorting::StableSort;

use super::remembering::Departed;
use super::streaming::{Background, Deadline, release_handles};
use super::waiting_links::end_waiting_links;
use crate::component::{ComponentType, Prefab, WhenTargetGoes};
use crate::entity_scene::{
    Baseline, Ending, Memories, OpenScene, SceneId, SceneSection, ScenesPutAway, StoredMemory, UnseenSections,
};
use crate::packing::Key;
use crate::storage::{ColumnRows, SleepingRows, TableId};
use crate::world::{Absence, Returns, World, each_reference, rows_changed};

impl SceneId {
    /// Closes the scene, and forgets what the game did to it, even if it was put away.
    ///
    /// That despawns every entity of the scene: disabled ones, templates and their instances too, and what the game has
    /// attached to them. Those that hang under another scene's entity are spared. Another scene's entities are detached
    /// where they stand.
    ///
    /// | An entity that is | Then |
    /// |---|---|
    /// | spawned by the game, and attached to an entity of the scene | It is despawned too. |
    /// | of this scene, but now under another scene's entity | It lives on with its tree, and leaves the scene. |
    /// | of another scene or section, and attached to an entity of this scene | It is detached where it stands. |
    ///
    /// `Remove` observers run for everything that goes, and `Despawn` observers do not. Putting a scene away and
    /// unloading a section follow the same rules.
    pub fn unload(self, world: &mut World) {
        let id = self.current(world);
        let attached = id.untie(world, None, Ending::Close);
        world.scene_batch(|world| {
            world.despawn_each(&attached);
            let entities: Vec<_> =
                id.tables(world, None).flat_map(|table| table.entities()).copied().collect();
            world.despawn_each(&entities);
        });
        id.forget(world);
    }

    /// Takes the scene's entities away as [`unload`](Self::unload) does, but remembers what the game did to them. The
    /// next time that the same file is opened in this world, it is as it was left.
    ///
    /// ```no_run
    /// # use kiln_ecs::prelude::*;
    /// # let mut app = App::with_selection(Selection::none())?;
    /// let cave = app.open("cave.ron")?;
    /// cave.put_away(app.world_mut())?;
    /// assert!(cave.is_put_away(app.world()));
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # What is remembered
    ///
    /// | The game had | When the scene or section is loaded again |
    /// |---|---|
    /// | changed, added, removed or disabled a component | The component is as it was left. Transient components are not remembered. |
    /// | moved a baked entity to another section, by its `SceneSection` | The entity comes and goes with that section, and still takes in updates. |
    /// | despawned an entity, or taken it out with `leave_scene` | The entity is not made again. |
    /// | spawned something there: attached it, given it the section's `SceneId` and `SceneSection`, or tied it by a relation that despawns | It comes back. |
    ///
    /// Entities come back with new handles, and their set-up does not run twice. An `Added` filter passes them only in
    /// presentation and in mirror systems. An `Add` observer runs for them only if it changes no entity and a `Remove`
    /// observer watches the same type, as in a pair of observers that keeps a count.
    ///
    /// An entity that was detached because its parent was unloaded is attached again when the parent comes back, unless
    /// the game has meanwhile moved it or given it another parent. A child whose own section comes back goes after its
    /// siblings from other sections.
    ///
    /// # Errors
    /// If an entity has an opaque component that can be neither cloned nor left out.
    pub fn put_away(self, world: &mut World) -> Result<()> {
        self.remember_at_once(world, None)
    }

    /// As [`put_away`](Self::put_away), for one section. Loading it again brings it back as it was left.
    ///
    /// # Errors
    /// As for `put_away`, and if it is section 0 and others are still loaded.
    pub fn unload_section(self, world: &mut World, section: SceneSection) -> Result<()> {
        self.remember_at_once(world, Some(section))
    }

    fn remember_at_once(self, world: &mut World, section: Option<SceneSection>) -> Result<()> {
        let background = &mut Background::inline();
        remember(world, self.current(world), section, background)?;
        release_handles(world, background, Deadline::Never);
        Ok(())
    }

    /// Drops all that the world knows of the scene.
    fn forget(self, world: &mut World) {
        self.note_unloaded(world, None);
        self.end_returns(world, None);
        if let Some(unseen) = world.resource_mut::<UnseenSections>() {
            unseen.0.remove(&self);
        }
        if let Some(put_away) = world.resource_mut::<ScenesPutAway>() {
            put_away.0.remove(&self);
        }
        self.end_absences(world, &HashMap::default());
        end_waiting_links(world);
    }

    fn end_returns(self, world: &mut World, section: Option<SceneSection>) {
        if let Some(returns) = world.resource_mut::<Returns>() {
            returns
                .list
                .retain(|own| own.scene != self.0 || section.is_some_and(|section| section.0 != own.section));
        }
    }
}

/// Closes a scene, and leaves the slow part to `background`. `scene` is its [current](SceneId::current) id.
pub fn close(world: &mut World, scene: SceneId, background: &mut Background) -> Result<()> {
    let attached = scene.untie(world, None, Ending::Close);
    let values = world.scene_batch(|world| {
        world.despawn_each(&attached);
        let view = scene.tables(world, None).filter(|table| table.is_view());
        world.despawn_each(&view.flat_map(|table| table.entities()).copied().collect::<Vec<_>>());
        let tables: Vec<_> = scene.tables(world, None).map(|table| table.id()).collect();
        world.put_tables_to_sleep(&tables)
    })?;
    world.drop_stale_view_links();
    // The copy keeps the baseline from being freed here.
    let state = scene.state(world).cloned();
    scene.forget(world);
    background.discard((values, state));
    Ok(())
}

/// Unloads one section, or with `None` puts the whole scene away. `scene` is its [current](SceneId::current) id.
pub fn remember(
    world: &mut World,
    scene: SceneId,
    section: Option<SceneSection>,
    background: &mut Background,
) -> Result<()> {
    // The view is not remembered. What hangs under the scene's entities follows them when it is shown again.
    let view = scene.tables(world, section).filter(|table| table.is_view());
    let view: Vec<_> = view.flat_map(|table| table.entities()).copied().collect();
    world.without_view(|world| remember_state(world, scene, section, background))?;
    if !view.is_empty() {
        world.scene_batch(|world| world.despawn_each(&view));
    }
    Ok(())
}

fn remember_state(
    world: &mut World,
    scene: SceneId,
    section: Option<SceneSection>,
    background: &mut Background,
) -> Result<()> {
    let Some(state) = scene.state(world) else { return Ok(()) };
    let baseline = state.baseline.clone();
    if let Some(section) = section {
        scene.check_unloadable(world, section)?;
        if !state.sections.contains(section) {
            return Ok(());
        }
    }
    for table in scene.tables(world, section) {
        table.columns().iter().try_for_each(|column| check_rememberable(column.ty()))?;
    }
    world.store_scene_resources();
    let mut attached = scene.untie(world, section, Ending::PutAway);
    let mut leaving = Leaving {
        scene,
        baseline: baseline.clone(),
        sections: Vec::new(),
        tables: HashMap::default(),
        attached: HashMap::default(),
    };
    let tables: Vec<_> = scene.tables(world, section).map(|table| table.id()).collect();
    leaving.list(world, section, &tables);
    leaving.attach(world, &attached, None)?;
    attached.extend(leaving.attach_dependants(world)?);
    let crossing = world.crossing_links(&tables.iter().copied().collect());
    let outward = leaving.find_references(world, &crossing);
    leaving.take_values(world, &tables, &attached, &crossing)?;

    let mut memories = Memories::default();
    for (mut departed, outward) in leaving.sections.into_iter().zip(outward) {
        departed.ending = section.is_none().then_some(Ending::PutAway);
        let section = departed.section;
        memories.edit().insert(section, StoredMemory::pending(Box::new(|| departed.into_memory()), outward));
    }
    scene.end_returns(world, section);
    if let (Some(_), Some(state)) = (section, scene.state_mut(world)) {
        state.memories.edit().extend(memories.0.iter().map(|(&section, memory)| (section, memory.clone())));
    } else if let Some(state) = scene.state(world).cloned() {
        for (&section, earlier) in state.memories.0.iter() {
            let (earlier, baseline, registry) = (earlier.clone(), baseline.clone(), world.registry().clone());
            let outward = earlier.outward.clone();
            let apart = move || {
                let mut memory = earlier.get()?.clone();
                memory.notes.known = memory.known_without(&baseline, section, &registry)?;
                Ok(memory)
            };
            memories.edit().insert(section, StoredMemory::pending(Box::new(apart), outward));
        }
        let put_away = OpenScene { baseline: Baseline::none(), memories: memories.clone(), ..state };
        world.resource_or_default::<ScenesPutAway>().0.insert(scene, put_away);
    }
    scene.note_unloaded(world, section);
    background.run(Box::new(move || memories.finish()));
    Ok(())
}

fn check_rememberable(ty: ComponentType) -> Result<()> {
    if ty.is_remembered() && ty.clone_ops().is_err() {
        let message = format!("`{ty}` is opaque and cannot be cloned, so its entities cannot be remembered");
        let help = "declare it `transient` if a system makes it again, or else `(opaque, clone)`";
        return Err(Error::new(ErrorKind::InvalidOperation, message).with_help(help));
    }
    Ok(())
}

/// A copy of the components of one entity.
pub(super) fn row_of(world: &World, entity: Entity) -> Result<SleepingRows> {
    let mut columns = Vec::new();
    for value in
        world.components(entity).filter(|value| !value.ty().is_transient() && !value.ty().is_cleanup())
    {
        check_rememberable(value.ty())?;
        let is_disabled = !world.is_type_enabled(entity, value.ty());
        columns.push(
            ColumnRows::of_value(value.to_value()?)
                .with_disabled(is_disabled.then_some(1).into_iter().collect()),
        );
    }
    Ok(SleepingRows { entities: vec![entity].into(), columns })
}

/// The entities that are about to leave, by section.
struct Leaving {
    scene: SceneId,
    baseline: Baseline,
    sections: Vec<Departed>,
    /// For each table of the scene that leaves, and each entity that is attached to one: its index in `sections`.
    tables: HashMap<TableId, usize>,
    attached: HashMap<Entity, usize>,
}

impl Leaving {
    fn list(&mut self, world: &World, only: Option<SceneSection>, tables: &[TableId]) {
        // A section of which the game has left nothing needs a memory too.
        let mut sections: Vec<_> = only.into_iter().collect();
        if only.is_none() {
            sections.push(SceneSection::MAIN);
            sections.extend(
                self.baseline.sections().into_iter().filter(|&own| self.scene.is_section_loaded(world, own)),
            );
        }
        sections.extend(tables.iter().map(|&table| SceneSection::of_table(world.store.table(table))));
        sections.stable_sort();
        sections.dedup();
        let place_of = |section| sections.binary_search(&section).unwrap_or(0);
        for &section in &sections {
            let unseen = world.resource::<UnseenSections>().and_then(|unseen| unseen.0.get(&self.scene));
            self.sections.push(Departed {
                section,
                tables: Vec::new(),
                referred_to: Vec::new(),
                outward_keys: HashMap::default(),
                sceneless: Vec::new(),
                was_seen: !unseen.is_some_and(|unseen| unseen.contains(section)),
                ending: None,
                baseline: self.baseline.clone(),
                registry: world.registry().clone(),
            });
        }
        for &table in tables {
            self.tables.insert(table, place_of(SceneSection::of_table(world.store.table(table))));
        }
    }

    /// Lets entities without a scene leave with the entity above them, or else with the section at `place`. Each comes
    /// after the entity above it.
    fn attach(&mut self, world: &World, entities: &[Entity], place: Option<usize>) -> Result<()> {
        for &entity in entities {
            let above = world.entity_above(entity).and_then(|above| self.place_of(world, above));
            let place = above.or(place).unwrap_or(0);
            self.attached.insert(entity, place);
            self.sections[place].sceneless.push(entity);
            self.sections[place].tables.push(row_of(world, entity)?);
        }
        Ok(())
    }

    /// Attaches the entities without a scene that a relation would despawn with a leaving one, and returns them.
    fn attach_dependants(&mut self, world: &mut World) -> Result<Vec<Entity>> {
        let mut all = Vec::new();
        loop {
            let mut found = Vec::new();
            for (_, table) in world.store.all_tables().filter(|(_, table)| SceneId::of_table(table).is_none())
            {
                let despawns = |ty: &ComponentType| {
                    !ty.is_tree_link()
                        && ty
                            .relation()
                            .is_some_and(|own| matches!(own.when_target_goes, WhenTargetGoes::Despawn))
                };
                for ty in table.columns().iter().map(|column| column.ty()).filter(despawns) {
                    for &source in table.entities() {
                        let Some(value) =
                            world.get_value(source, ty).filter(|_| !self.attached.contains_key(&source))
                        else {
                            continue;
                        };
                        each_reference(value.as_slice(), &mut |target| {
                            found.extend(self.place_of(world, target).map(|place| (source, place)));
                        });
                    }
                }
            }
            found.retain(|&(source, _)| world.is_alive(source) && !world.has::<Prefab>(source));
            if found.is_empty() {
                return Ok(all);
            }
            found.stable_sort();
            for (source, place) in found {
                let seen = self.attached.contains_key(&source).then_some(source).into_iter().collect();
                let mut tree = self.scene.detach_guests(
                    world,
                    vec![source],
                    seen,
                    &|world, entity| world.has::<SceneId>(entity),
                    Ending::PutAway,
                );
                tree.retain(|member| !self.attached.contains_key(member));
                self.attach(world, &tree, Some(place))?;
                all.append(&mut tree);
            }
        }
    }

    /// The index of the entity's section, if the entity leaves.
    fn place_of(&self, world: &World, entity: Entity) -> Option<usize> {
        let table = world.store.locate(entity)?.table;
        self.tables.get(&table).or_else(|| self.attached.get(&entity)).copied()
    }

    /// Lists the leaving entities that are referred to from outside their section as absent. Returns, for each section,
    /// the entities outside that it refers to. `tree_links` are those that lead into or out of the leaving tables.
    fn find_references(
        &mut self,
        world: &mut World,
        tree_links: &[(Entity, Entity)],
    ) -> Vec<Vec<(Key, Entity)>> {
        let mut held = Vec::new();
        let mut hold = |entity| {
            held.push(entity);
            entity
        };
        world.resources.map_references(&mut hold);
        world.map_remembered_references(&mut hold);
        // Each reference between two sections, as the index of its holder's and its target.
        let mut crossing = HashSet::default();
        let mut note = |holder: Option<usize>, target| {
            if self.place_of(world, target) != holder {
                crossing.insert((holder, target));
            }
        };
        held.into_iter().for_each(|target| note(None, target));
        tree_links.iter().for_each(|&(below, above)| note(self.place_of(world, below), above));
        for (id, table) in world.store.all_tables().filter(|(_, table)| table.len() > 0) {
            let holder = self.tables.get(&id).copied();
            let (known, since) = world.outward_references(id);
            known.iter().for_each(|&target| note(holder, target));
            let needs_tree_links =
                holder.is_some() && (self.sections.len() > 1 || !world.absences().is_empty());
            for ty in table.columns().iter().map(|column| column.ty()).filter(|ty| ty.holds_references()) {
                if needs_tree_links || !ty.is_tree_link() {
                    let values = table.values(ty).expect("it is a column here");
                    for rows in rows_changed(table, ty, since) {
                        let rows = if ty.is_shared() { 0..1 } else { rows };
                        each_reference(values.range(rows), &mut |target| note(holder, target));
                    }
                }
            }
        }
        for (&entity, &holder) in &self.attached {
            for value in world.components(entity).filter(|value| value.ty().holds_references()) {
                each_reference(value.as_slice(), &mut |target| note(Some(holder), target));
            }
        }

        let mut crossing: Vec<_> = crossing.into_iter().collect();
        crossing.stable_sort();
        let mut outward = vec![Vec::new(); self.sections.len()];
        let mut absences = Vec::new();
        for (holder, target) in crossing {
            let guid = self.scene.guid_of(world, target).map(Key::of);
            if let Some(holder) = holder {
                let absence = world.absence(target).filter(|absence| absence.scene == self.scene.0);
                let baked = match absence {
                    Some(absence) => absence.key.map(|key| (Key(key), SceneSection(absence.section))),
                    None => guid.map(|key| (key, world.get(target).copied().unwrap_or_default())),
                };
                self.sections[holder].outward_keys.extend(baked.map(|baked| (target, baked)));
                outward[holder].push((Key::of_handle(target), target));
            }
            if let Some(place) = self.place_of(world, target) {
                let section = &mut self.sections[place];
                section.referred_to.push(target);
                let key = guid.map(|key| key.0);
                absences.push(Absence {
                    handle: target.to_bits(),
                    scene: self.scene.0,
                    section: section.section.0,
                    key,
                });
            }
        }
        if !absences.is_empty() {
            world.edit_absences(&mut |all| all.append(&mut absences));
        }
        outward
    }

    /// Takes the entities out of the world. Those that cannot vanish with their tables are copied.
    fn take_values(
        &mut self,
        world: &mut World,
        tables: &[TableId],
        attached: &[Entity],
        tree_links: &[(Entity, Entity)],
    ) -> Result<()> {
        let mut single: Vec<_> = tree_links.iter().flat_map(|&(below, above)| [below, above]).collect();
        for table in tables.iter().map(|&table| world.store.table(table)) {
            if world.store.archetype(table.archetype()).has_cleanup {
                single.extend_from_slice(table.entities());
            }
        }
        single.retain(|&entity| {
            world.store.locate(entity).is_some_and(|at| self.tables.contains_key(&at.table))
        });
        single.sort_unstable();
        single.dedup();
        for &entity in &single {
            let place = self.place_of(world, entity).expect("it lies in a leaving table");
            self.sections[place].tables.push(row_of(world, entity)?);
        }
        world.scene_batch(|world| {
            world.despawn_each(attached);
            world.despawn_each(&single);
            let sleeping: Vec<_> =
                tables.iter().copied().filter(|&table| world.store.table(table).len() > 0).collect();
            for (table, rows) in sleeping.iter().zip(world.put_tables_to_sleep(&sleeping)?) {
                self.sections[self.tables[table]].tables.push(rows);
            }
            Ok(())
        })
    }
}
