//! A game that uses every kind of state, driven by the number of its tick.

use std::fs;
use std::time::Duration;

use kiln_ecs::prelude::*;
use tempfile::TempDir;

use crate::support::*;

#[derive(Authoring, Component, Clone, Copy, Debug, PartialEq)]
#[authoring(bake = TransformUsage::DYNAMIC)]
pub struct Life(pub u32);

#[derive(Authoring, Clone)]
pub struct Nest(PrefabRef);

#[derive(Component, Clone, Copy)]
pub struct Breeds(pub Entity);

#[baker]
fn bake_nest(nest: &Nest, baker: &mut Baker) {
    let template = baker.template(&nest.0);
    baker.add(baker.entity(TransformUsage::NONE), Breeds(template));
}

#[derive(State, Clone, Copy, Debug, Default, PartialEq)]
pub enum Hour {
    #[default]
    Day,
    Night,
}

#[derive(Component, Clone, Default)]
#[component(sparse)]
struct Stunned(u32);

#[derive(Component, Clone)]
#[component(relation)]
struct Hunts(Entity);

#[derive(Event, Clone)]
struct Howl(u32);

/// Whatever the systems notice goes into `digest`, in order.
#[derive(Resource, Clone, Default)]
#[resource(default)]
pub struct Saga {
    tick: u32,
    cave: Option<SceneId>,
    digest: u64,
}

impl Saga {
    fn note(&mut self, number: u32) {
        self.digest = self.digest.wrapping_mul(31).wrapping_add(u64::from(number) + 1);
    }
}

pub const CELLAR: SceneSection = SceneSection(1);

/// The tick by which the plot has ended.
pub const LAST_TICK: u64 = 110;

#[system(startup)]
fn begin(commands: &mut Commands) {
    commands.spawn((Life(7), LocalTransform::IDENTITY));
}

#[system(order_first)]
fn plot(saga: ResMut<Saga>, scenes: ResMut<SceneRequests>, time: ResMut<Time>, commands: &mut Commands) {
    saga.tick += 1;
    match (saga.tick, saga.cave) {
        (2, _) => saga.cave = Some(scenes.open("den.ron", Pace::Streamed)),
        (72, _) => saga.cave = Some(scenes.open("den.ron", Pace::Blocking)),
        (10, _) => time.set_scale(0.3),
        (20, _) => time.set_scale(2.5),
        (26 | 44, _) => time.set_paused(true),
        (30 | 47, _) => time.set_paused(false),
        (15 | 55, _) => commands.set_state(Hour::Night),
        (38, _) => commands.set_state(Hour::Day),
        (40 | 60, Some(cave)) => scenes.unload_section(cave, CELLAR, Pace::Streamed),
        (50 | 80, Some(cave)) => scenes.load_section(cave, CELLAR, Pace::Streamed),
        (66, Some(cave)) => scenes.put_away(cave, Pace::Streamed),
        (100, Some(cave)) => scenes.close(cave, Pace::Streamed),
        _ => {}
    }
}

#[system(update_in_group = FixedStepGroup)]
fn wander(all: Query<(Entity, &mut Life)>, saga: Res<Saga>, mut howls: EventWriter<Howl>) {
    for (entity, life) in all.into_iter().filter(|(_, life)| life.0 % 5 == saga.tick % 23) {
        life.0 += 1;
        howls.send(Howl(entity.index()));
    }
}

#[system(every = Duration::from_millis(120))]
fn breed(nests: Query<&Breeds>, prey: Query<Entity, With<Life>>, commands: &mut Commands) {
    for (nest, prey) in nests.iter().zip(&prey) {
        let cub = commands.instantiate(nest.0);
        commands.add(cub, (Hunts(prey), Stunned(1)));
        commands.spawn((Life(3), During(Hour::Night), Parent(prey), LocalTransform::IDENTITY));
    }
}

#[system(every = Duration::from_millis(70))]
fn hear(mut howls: EventReader<Howl>, saga: ResMut<Saga>) {
    howls.read().iter().for_each(|howl| saga.note(howl.0));
}

#[system]
fn trust(mut howls: EventReader<Howl>, saga: ResMut<Saga>) {
    howls.confirmed().iter().for_each(|howl| saga.note(howl.0));
}

#[system(every = Duration::from_millis(50))]
fn notice(
    changed: Query<Entity, Changed<Life>>,
    added: Query<Entity, Added<Life>>,
    touched: Query<Entity, ChunkChanged<Life>>,
    saga: ResMut<Saga>,
) {
    changed.iter().chain(&added).chain(&touched).for_each(|entity| saga.note(entity.index()));
}

#[system]
fn recover(stunned: Query<(Entity, &Stunned)>, commands: &mut Commands) {
    stunned
        .iter()
        .filter(|(_, stunned)| stunned.0 > 0)
        .for_each(|(entity, _)| commands.remove::<Stunned>(entity));
}

#[system]
fn count_wolves(world: &mut World) {
    let wolves = world.find(&Life(3)).into_iter().chain(world.find_by_name("Wolf"));
    let wolves: Vec<_> = wolves.collect();
    wolves.into_iter().for_each(|wolf| world.resource_or_default::<Saga>().note(wolf.index()));
}

/// A folder with `den.ron`, which has a cellar and a nest.
pub fn den() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let bats = (0..12).map(|life| {
        format!(
            r#"(name: "Bat {life}", components: {{ "Life": {life}, "Section": (index: {}) }}),"#,
            life % 2
        )
    });
    let den = format!(
        r#"(objects: [(name: "Nest", components: {{ "Nest": "wolf.ron" }}), {}])"#,
        String::from_iter(bats)
    );
    fs::write(folder.path().join("den.ron"), den).unwrap();
    write_wolf(&folder, r#"(name: "Tail", components: { "Life": 1 })"#);
    folder
}

pub fn write_wolf(folder: &TempDir, children: &str) {
    let wolf = format!(r#"(objects: [(name: "Wolf", components: {{ "Life": 3 }}, children: [{children}])])"#);
    fs::write(folder.path().join("wolf.ron"), wolf).unwrap();
}

pub fn realm(folder: Option<&TempDir>, more: impl IntoIterator<Item = System>) -> App {
    let mut app = app_of(Selection::none().with_module("matches::realm"), more);
    folder.into_iter().for_each(|folder| app.set_scene_folder(SceneFolder::new(folder.path())));
    app
}
