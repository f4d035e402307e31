//! Reading, baking and reloading large scenes. Arguments choose among the rows `memory`, `edit`, `scale` and `bevy`.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::time::Instant;

use kiln_ecs::authoring::Scene;
use kiln_ecs::baking::{Bake, BakeOptions};
use kiln_ecs::diff::Patcher;
use kiln_ecs::prelude::*;

const OBJECTS: usize = 100_000;
const ROUNDS: usize = 7;

#[derive(Authoring)]
struct Spinner {
    degrees_per_second: f32,
}

#[derive(Component, Clone)]
struct Spin {
    radians_per_second: f32,
    turned: f32,
}

#[baker]
fn bake_spinner(spinner: &Spinner, baker: &mut Baker) {
    let spin = Spin { radians_per_second: spinner.degrees_per_second.to_radians(), turned: 0.0 };
    baker.add(baker.entity(TransformUsage::DYNAMIC), spin);
}

#[derive(Authoring, Component, Clone)]
struct Health {
    current: u32,
    most: u32,
}

#[baker]
fn bake_health(health: &Health, baker: &mut Baker) {
    baker.add(baker.entity(TransformUsage::NONE), health.clone());
}

/// A flat scene in a file.
struct Level {
    path: PathBuf,
    /// The speed of each object.
    speeds: Vec<usize>,
    name: fn(usize) -> String,
}

fn numbered(index: usize) -> String {
    format!("Crate {index}")
}

fn position(index: usize) -> [f32; 3] {
    [(index % 1000) as f32 * 1.5, 0.25, (index / 1000) as f32 * 1.5]
}

impl Level {
    fn new(folder: &Path, objects: usize, name: fn(usize) -> String) -> Self {
        let level = Self {
            path: folder.join("level.ron"),
            speeds: (0..objects).map(|index| index % 360).collect(),
            name,
        };
        level.save();
        level
    }

    fn save(&self) {
        let mut text = "(objects: [\n".to_owned();
        for (index, speed) in self.speeds.iter().enumerate() {
            let (name, [x, y, z], turn) = ((self.name)(index), position(index), index % 360);
            let components = format!(
                r#""Spinner": (degrees_per_second: {speed}), "Health": (current: {}, most: 100)"#,
                index % 100
            );
            writeln!(text, r#"  (name: "{name}", position: ({x}, {y}, {z}), rotation: (0, {turn}, 0), components: {{ {components} }}),"#).unwrap();
        }
        std::fs::write(&self.path, text + "])\n").unwrap();
    }

    /// Gives a scattered object a speed that it has not had, and says which.
    fn change_one(&mut self, round: usize) -> usize {
        let index = (round + 1) * 7919 * 31 % self.speeds.len();
        self.speeds[index] = 1000 + round;
        index
    }

    fn assert_is_in(&self, world: &World) {
        let baked = world
            .read::<&Spin, ()>()
            .iter()
            .map(|spin| u64::from(spin.radians_per_second.to_bits()))
            .sum::<u64>();
        assert_eq!(
            baked,
            self.speeds.iter().map(|&speed| u64::from((speed as f32).to_radians().to_bits())).sum::<u64>()
        );
    }

    fn read(&self) -> Scene {
        Scene::open(&self.path, &Selection::all())
    }
}

struct Game {
    bake: Bake,
    patcher: Patcher,
    world: World,
}

impl Game {
    fn new(scene: Scene) -> Self {
        let mut world = World::new();
        let patcher = Patcher::for_scene(SceneId::new(&mut world));
        let mut game = Self { bake: Bake::new(scene, BakeOptions::new()).unwrap(), patcher, world };
        game.catch_up();
        game
    }

    /// Bakes, diffs and patches, and says how many entities that touched.
    fn catch_up(&mut self) -> usize {
        self.patcher.apply(&self.bake.pass().unwrap().changes, &mut self.world).unwrap().entities()
    }

    fn reload(&mut self) -> usize {
        self.bake.scene_mut().reload();
        self.catch_up()
    }

    /// The median milliseconds of an edit in memory.
    fn time_edits(&mut self, level: &mut Level, turn: usize) -> f64 {
        let objects: Vec<_> = self.bake.scene().children(None).collect();
        median((1000 * (turn + 1)..).take(1000).map(|round| {
            let index = level.change_one(round);
            let spinner = Spinner { degrees_per_second: level.speeds[index] as f32 };
            let (patched, ms) = timed(|| {
                self.bake.scene_mut().set_component(objects[index], &spinner).unwrap();
                self.catch_up()
            });
            assert_eq!(patched, 1);
            ms
        }))
    }
}

/// The result is dropped after the clock has stopped.
fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    // The allocator sorts what was freed at the next large request, which nobody should pay for their forerunner.
    std::hint::black_box(Vec::<u8>::with_capacity(4096));
    let start = Instant::now();
    (work(), start.elapsed().as_secs_f64() * 1e3)
}

fn median(times: impl IntoIterator<Item = f64>) -> f64 {
    let mut times: Vec<_> = times.into_iter().collect();
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

fn resident_megabytes() -> f64 {
    memory_stats::memory_stats().map_or(f64::NAN, |stats| stats.physical_mem as f64 / 1e6)
}

/// Each save changes a value, and makes one object another by a name that was never used.
fn memory(folder: &Path) {
    let mut level = Level::new(folder, 1000, numbered);
    let mut game = Game::new(level.read());
    print!("Resident memory over reloads of 1,000 objects:");
    for round in 1..=10_000 {
        let index = level.change_one(round);
        level.save();
        let renamed = std::fs::read_to_string(&level.path)
            .unwrap()
            .replace(&format!("{:?}", numbered(index)), &format!("\"New {round}\""));
        if round % 10 == 5 {
            game.bake.scene_mut().set_text(&renamed[..renamed.len() / 2]);
            assert!(game.bake.pass().is_err());
        }
        game.bake.scene_mut().set_text(renamed);
        assert!(game.catch_up() >= 2);
        if [100, 1000, 5000, 10_000].contains(&round) {
            print!("  {:.1} MB after {round}", resident_megabytes());
        }
    }
    println!();
    level.assert_is_in(&game.world);
}

fn edit(folder: &Path) {
    let mut level = Level::new(folder, OBJECTS, numbered);
    let whole = median((0..ROUNDS).map(|_| timed(|| Game::new(level.read())).1));
    let bake_only = median((0..ROUNDS).map(|_| {
        let mut scene = level.read();
        scene.check().unwrap();
        timed(|| Game::new(scene)).1
    }));
    let mut game = Game::new(level.read());
    let saved = median((0..41).map(|round| {
        level.change_one(round);
        level.save();
        let (patched, ms) = timed(|| game.reload());
        assert_eq!(patched, 1);
        ms
    }));
    let edited = game.time_edits(&mut level, 0);
    level.assert_is_in(&game.world);
    let objects: Vec<_> = game.bake.scene().children(None).collect();
    let removed = median(objects.into_iter().step_by(997).map(|object| {
        timed(|| game.bake.scene_mut().remove_object(object).map(|()| assert_eq!(game.catch_up(), 1))).1
    }));
    println!("100,000 objects, {:.1} MB of RON", level.path.metadata().unwrap().len() as f64 / 1e6);
    println!(
        "  bake, diff and patch: all {bake_only:.1} ms, one edit {edited:.4} ms: {:.0}×",
        bake_only / edited
    );
    println!("  with reading the file: all {whole:.1} ms, one edit {saved:.2} ms: {:.0}×", whole / saved);
    println!("  removing one of 100,000 siblings: {removed:.3} ms");
    let mut sizes = [OBJECTS, 10 * OBJECTS].map(|objects| {
        let level = Level::new(folder, objects, numbered);
        (Game::new(level.read()), level)
    });
    let growth = median((0..ROUNDS).map(|turn| {
        let [small, large] = sizes.each_mut().map(|(game, level)| game.time_edits(level, turn));
        large / small
    }));
    println!("  one edit among 1,000,000 objects costs {growth:.2}× as much");
}

/// Each size runs in a process of its own, so that memory that an earlier one freed does not hide its use.
fn scale(folder: &Path) {
    for (shape, name) in
        [("distinct names", numbered as fn(usize) -> String), ("one name", |_| "Crate".to_owned())]
    {
        let [small, large] = [OBJECTS, 10 * OBJECTS].map(|objects| {
            let level = Level::new(folder, objects, name);
            let runs = [(); 3].map(|()| {
                let output = std::process::Command::new(std::env::current_exe().unwrap())
                    .arg("--open")
                    .arg(&level.path)
                    .output();
                String::from_utf8(output.unwrap().stdout)
                    .unwrap()
                    .split_whitespace()
                    .map(|figure| figure.parse().unwrap())
                    .collect::<Vec<f64>>()
            });
            [0, 1].map(|figure| median(runs.iter().map(|run| run[figure])))
        });
        println!(
            "Siblings with {shape}, 100,000 to 1,000,000: {:.0} to {:.0} ms ({:.1}×), {:.0} to {:.0} MB ({:.1}×)",
            small[0],
            large[0],
            large[0] / small[0],
            small[1],
            large[1],
            large[1] / small[1],
        );
    }
}

#[cfg(feature = "bevy-scene")]
mod bevy {
    use std::any::TypeId;
    use std::path::Path;

    use bevy_asset::{AssetPath, LoadFromPath, UntypedHandle};
    use bevy_ecs::prelude::*;
    use bevy_reflect::{Reflect, TypeRegistry};
    use bevy_transform::components::Transform;
    use bevy_world_serialization::DynamicWorld;
    use bevy_world_serialization::serde::{DynamicWorldSerializer, WorldDeserializer};
    use serde::de::DeserializeSeed;

    use super::{Bake, BakeOptions, Game, Level, OBJECTS, ROUNDS, median, numbered, position, timed};

    #[derive(Component, Reflect)]
    #[reflect(Component)]
    struct Spin {
        radians_per_second: f32,
        turned: f32,
    }

    #[derive(Component, Reflect)]
    #[reflect(Component)]
    struct Health {
        current: u32,
        most: u32,
    }

    struct NoAssets;

    impl LoadFromPath for NoAssets {
        fn load_from_path_erased(&mut self, _: TypeId, path: AssetPath<'static>) -> UntypedHandle {
            unreachable!("the scene names no asset, and not {path}")
        }
    }

    /// The same entities in bevy's own format, without the indentation that it would have to skip.
    fn save(level: &Level, path: &Path, registry: &TypeRegistry) {
        let mut world = World::new();
        for (index, &speed) in level.speeds.iter().enumerate() {
            let mut transform = Transform::from_translation(position(index).into());
            transform.rotate_y(((index % 360) as f32).to_radians());
            let spin = Spin { radians_per_second: (speed as f32).to_radians(), turned: 0.0 };
            world.spawn((
                Name::new(numbered(index)),
                transform,
                spin,
                Health { current: index as u32 % 100, most: 100 },
            ));
        }
        let scene = DynamicWorld::from_world_with(&world, registry);
        std::fs::write(path, ron::to_string(&DynamicWorldSerializer::new(&scene, registry)).unwrap())
            .unwrap();
    }

    /// What bevy's asset loader and spawner do, without the app around them.
    fn load(path: &Path, type_registry: &TypeRegistry) -> (World, DynamicWorld) {
        let bytes = std::fs::read(path).unwrap();
        let mut ron = ron::Deserializer::from_bytes(&bytes).unwrap();
        let scene =
            WorldDeserializer { type_registry, load_from_path: &mut NoAssets }.deserialize(&mut ron).unwrap();
        let mut world = World::new();
        scene.write_to_world_with(&mut world, &mut Default::default(), type_registry).unwrap();
        (world, scene)
    }

    pub fn compare(folder: &Path) {
        let (level, path, mut registry) =
            (Level::new(folder, OBJECTS, numbered), folder.join("level.scn.ron"), TypeRegistry::new());
        registry.register::<Name>();
        registry.register::<Transform>();
        registry.register::<Spin>();
        registry.register::<Health>();
        save(&level, &path, &registry);
        let rounds = (0..ROUNDS).map(|_| {
            let ((mut world, scene), bevy) = timed(|| load(&path, &registry));
            assert_eq!(world.query::<(&Name, &Transform, &Spin, &Health)>().iter(&world).count(), OBJECTS);
            drop((world, scene));
            let (bake, baked) = timed(|| {
                let mut bake = Bake::new(level.read(), BakeOptions::new()).unwrap();
                bake.build().map(|_| bake).unwrap()
            });
            level.assert_is_in(bake.conversion_world());
            drop(bake);
            let (game, patched) = timed(|| Game::new(level.read()));
            level.assert_is_in(&game.world);
            [bevy, baked, patched]
        });
        let rounds: Vec<_> = rounds.collect();
        let [bevy, baked, patched] = [0, 1, 2].map(|figure| median(rounds.iter().map(|round| round[figure])));
        println!("100,000 objects from RON: bevy loads them in {bevy:.0} ms");
        println!("  read and bake: {baked:.0} ms, {:.1}×", bevy / baked);
        println!("  and diff and patch into the main world: {patched:.0} ms, {:.1}×", bevy / patched);
    }
}

#[cfg(not(feature = "bevy-scene"))]
mod bevy {
    pub fn compare(_: &std::path::Path) {
        println!("The comparison with bevy needs `--features bevy-scene`.");
    }
}

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    if let [flag, path] = &arguments[..]
        && flag == "--open"
    {
        let (_game, ms) = timed(|| Game::new(Scene::open(path, &Selection::all())));
        return println!("{ms} {}", resident_megabytes());
    }
    let folder = tempfile::tempdir().unwrap();
    for (name, row) in
        [("memory", memory as fn(&Path)), ("bevy", bevy::compare), ("edit", edit), ("scale", scale)]
    {
        if arguments.is_empty() || arguments.iter().any(|argument| argument == name) {
            row(folder.path());
        }
    }
}
