//! Change sets, entity scenes and saves. The size is a number of entities, blobs or sections.

use std::collections::HashMap;
use std::time::Duration;

use kiln_ecs::diff::{ChangeSet, Differ, OutputFilter, Patcher, Precedence};
use kiln_ecs::guid::Guid;
use kiln_ecs::inspect;
use kiln_ecs::prelude::*;

use crate::ecs::Value;
use crate::{Row, fixed, linear, scattered, time, time_each};

#[derive(Component, Clone)]
struct Follows(Entity);

#[derive(Component, Clone)]
struct Meshes(Vec<Blob<u32>>);

#[derive(Component, Clone)]
#[component(shared)]
struct Side(u32);

#[derive(Component, Clone)]
struct Ledger(HashMap<u32, Entity>);

#[derive(Component, Clone)]
#[component(alias = "Value")]
#[data(from = Value)]
struct Converted(String);

impl From<Value> for Converted {
    fn from(old: Value) -> Self {
        Self(old.0.to_string())
    }
}

fn guid(at: u32) -> EntityGuid {
    EntityGuid(Guid::default().derive("entity", at.into()))
}

fn baked<B: Bundle>(size: usize, bundle: impl Fn(u32) -> B) -> (World, Vec<Entity>) {
    let mut world = World::new();
    let mut entities = Vec::new();
    for at in 0..size as u32 {
        let follows = Follows(entities.first().copied().unwrap_or_default());
        entities.push(world.spawn((guid(at), Name::new(at.to_string()), follows, bundle(at))));
    }
    (world, entities)
}

/// With a blob for each entity, and a table for each four.
fn level(size: usize) -> (World, Vec<Entity>) {
    baked(size, |at| (Value(at), Meshes(vec![at.into()]), Side(at / 4)))
}

fn file_of(world: &World) -> EntityScene {
    EntityScene::from_world(world, &OutputFilter::new()).unwrap()
}

fn loaded(file: &EntityScene) -> (World, SceneId) {
    let mut game = World::new();
    let scene = file.load(&mut game).unwrap();
    (game, scene)
}

/// A source world, and a game that has been patched up to it.
struct Link {
    source: World,
    entities: Vec<Entity>,
    game: World,
    differ: Differ,
    patcher: Patcher,
}

impl Link {
    fn new((source, entities): (World, Vec<Entity>)) -> Self {
        let mut link =
            Self { source, entities, game: World::new(), differ: Differ::new(), patcher: Patcher::new() };
        link.patch();
        link
    }

    fn patch(&mut self) -> ChangeSet {
        let changes = self.differ.diff(&self.source).unwrap();
        self.patcher.apply(&changes, &mut self.game).unwrap();
        changes
    }

    fn edit(&mut self, at: usize) {
        self.source.get_mut::<Value>(self.entities[at]).unwrap().0 += 1;
    }

    fn all_edited(size: usize) -> Self {
        let mut link = Self::new(level(size));
        (0..size).for_each(|at| link.edit(at));
        link
    }

    fn time_single_edits(mut self) -> Duration {
        self.edit(0);
        self.patch();
        time_each(scattered(self.entities.len()), |at| {
            self.edit(at);
            self.patch()
        })
    }
}

fn resumed(save: &SavedWorld, selection: Selection) -> Duration {
    let mut game = World::with_selection(selection);
    time(|| save.resume(&mut game).unwrap())
}

/// A file with a section for each ten entities, and those sections.
fn sectioned(size: usize) -> (EntityScene, Vec<SceneSection>) {
    let file = file_of(&baked(size, |at| SceneSection(at as i32 / 10)).0);
    let sections = file.sections().collect();
    (file, sections)
}

pub fn rows() -> Vec<Row> {
    vec![
        linear("diff: create all, and patch", |size| {
            let level = level(size);
            time(|| Link::new(level))
        }),
        linear("diff: edit all, and patch", |size| {
            let mut link = Link::all_edited(size);
            time(|| link.patch())
        }),
        linear("diff: destroy all, and patch", |size| {
            let mut link = Link::new(level(size));
            link.source.clear();
            time(|| link.patch())
        }),
        fixed("diff: edit one in one table, and patch", |size| {
            Link::new(baked(size, Value)).time_single_edits()
        }),
        fixed("diff: edit one among many tables, and patch", |size| {
            Link::new(level(size)).time_single_edits()
        }),
        linear("diff: patch every instance of a template", |size| {
            let mut link = Link::new(baked(1, |at| (Value(at), Prefab)));
            let template = link.game.entities().next().unwrap();
            link.game.instantiate_batch(template, size).unwrap();
            link.edit(0);
            time(|| link.patch())
        }),
        linear("diff: a change set to bytes and back", |size| {
            let mut link = Link::all_edited(size);
            let changes = link.patch();
            time(|| ChangeSet::from_bytes(&changes.to_bytes().unwrap(), &link.game).unwrap())
        }),
        linear("diff: describe a change set", |size| {
            let changes = Link::all_edited(size).patch();
            time(|| {
                (
                    changes.to_string(),
                    changes.edited().map(|guid| changes.edited_components(guid).len()).max(),
                )
            })
        }),
        linear("entity scene: from_world", |size| {
            let (world, _) = level(size);
            time(|| file_of(&world))
        }),
        linear("entity scene: from_bytes and load", |size| {
            let bytes = file_of(&level(size).0).into_bytes();
            time(|| loaded(&EntityScene::from_bytes(bytes).unwrap()))
        }),
        linear("entity scene: unload", |size| {
            let (mut game, scene) = loaded(&file_of(&level(size).0));
            time(|| scene.unload(&mut game))
        }),
        linear("entity scene: load and unload a tenth as many copies", |size| {
            let file = file_of(&level(4).0);
            let mut game = World::new();
            time(|| {
                let scenes: Vec<_> = (0..size / 10).map(|_| file.load(&mut game).unwrap()).collect();
                scenes.into_iter().for_each(|scene| scene.unload(&mut game));
            })
        }),
        linear("entity scene: load each section", |size| {
            let (file, sections) = sectioned(size);
            let mut game = World::new();
            let scene = SceneId::new(&mut game);
            time_each(sections, |section| file.load_section(&mut game, scene, section).unwrap())
        }),
        linear("entity scene: unload each section", |size| {
            let (file, sections) = sectioned(size);
            let (mut game, scene) = loaded(&file);
            time_each(sections.into_iter().rev(), |section| scene.unload_section(&mut game, section).unwrap())
        }),
        linear("entity scene: catch up with an edit to all", |size| {
            let (mut game, scene) = loaded(&file_of(&level(size).0));
            let update = file_of(&Link::all_edited(size).source);
            time(|| update.catch_up(&mut game, scene, Precedence::Game).unwrap())
        }),
        linear("entity scene: leave_scene", |size| {
            let (mut game, _) = loaded(&file_of(&level(size).0));
            let entities: Vec<_> = game.entities().collect();
            time_each(entities, |entity| game.leave_scene(entity).unwrap())
        }),
        linear("save: from_world, with its scene", |size| {
            let (game, _) = loaded(&file_of(&level(size).0));
            time(|| SavedWorld::from_world(&game).unwrap())
        }),
        linear("save: resume, with its scene", |size| {
            let (game, _) = loaded(&file_of(&level(size).0));
            resumed(&SavedWorld::from_world(&game).unwrap(), Selection::all())
        }),
        linear("save: resume through a migration", |size| {
            resumed(
                &SavedWorld::from_world(&level(size).0).unwrap(),
                Selection::all().without_type::<Value>(),
            )
        }),
        linear("save: one large hash map, and resume", |size| {
            let mut world = World::new();
            world.spawn(Ledger((0..size as u32).map(|at| (at, Entity::NULL)).collect()));
            time(|| SavedWorld::from_world(&world).unwrap().resume(&mut world))
        }),
        linear("inspect: one value with many blobs", |size| {
            let mut world = World::new();
            let entity = world.spawn(Meshes((0..size as u32).map(Blob::new).collect()));
            time(|| inspect::components(&world, entity))
        }),
    ]
}
