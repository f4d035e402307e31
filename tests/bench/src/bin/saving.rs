//! Saved games and streaming. Arguments choose among the rows `resume` and `stream`.

use std::fmt::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use kiln_ecs::authoring::Scene;
use kiln_ecs::baking::{Bake, BakeOptions};
use kiln_ecs::diff::OutputFilter;
use kiln_ecs::guid::Guid;
use kiln_ecs::prelude::*;

const OBJECTS: usize = 100_000;
const STREAMED: usize = 1_000_000;
const ROUNDS: usize = 5;

#[derive(Authoring, Component, Clone)]
struct Spin {
    speed: f32,
    turned: f32,
}

#[derive(Authoring, Component, Clone)]
struct Health {
    current: u32,
    most: u32,
}

#[derive(Component, Clone)]
struct Follows(Entity);

#[derive(Component, Clone)]
#[component(relation, when_target_goes = remove)]
struct HeldBy(Entity);

#[baker]
fn bake_spin(spin: &Spin, baker: &mut Baker) {
    baker.add(baker.entity(TransformUsage::DYNAMIC), spin.clone());
}

#[baker]
fn bake_health(health: &Health, baker: &mut Baker) {
    baker.add(baker.entity(TransformUsage::NONE), health.clone());
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let started = Instant::now();
    let result = work();
    (result, started.elapsed().as_secs_f64() * 1000.0)
}

fn median(times: &mut [f64]) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

fn app_in(folder: &Path) -> App {
    let mut app = App::new().unwrap();
    app.set_scene_folder(SceneFolder::new(folder));
    app
}

/// The update gives every hundredth object more health.
fn level_text(is_updated: bool) -> String {
    let mut text = "(objects: [\n".to_owned();
    for index in 0..OBJECTS {
        let position = format!("({}, 0.25, {})", (index % 1000) as f32 * 1.5, (index / 1000) as f32 * 1.5);
        let turn = index % 360;
        let most = if is_updated && index % 100 == 0 { 150 } else { 100 };
        let components =
            format!(r#""Spin": (speed: {turn}, turned: 0), "Health": (current: 100, most: {most})"#);
        let keys = format!(r#"name: "Crate {index}", position: {position}, rotation: (0, {turn}, 0)"#);
        writeln!(text, "  ({keys}, components: {{ {components} }}),").unwrap();
    }
    text + "])\n"
}

fn read_and_bake(path: &Path) -> Bake {
    let mut bake = Bake::new(Scene::open(path, &Selection::all()), BakeOptions::new()).unwrap();
    bake.pass().unwrap();
    bake
}

/// The game has written one component of every object, and another of every tenth.
fn resume(folder: &Path) {
    let source = folder.join("level.ron");
    let [first, updated] = [false, true].map(|is_updated| {
        std::fs::write(&source, level_text(is_updated)).unwrap();
        read_and_bake(&source).entity_scene().unwrap()
    });
    let shipped = folder.join("level.entities");
    first.write(&shipped).unwrap();
    let mut game = app_in(folder);
    game.open(&shipped).unwrap();
    game.world_mut().query::<&mut Spin, ()>().for_each(|spin| spin.turned += 1.0);
    game.world_mut().query::<&mut Health, ()>().iter_mut().step_by(10).for_each(|health| health.current = 5);

    println!("| {OBJECTS} objects | Save | Resume and catch up | Read and bake | Lead | The save |");
    println!("|---|--:|--:|--:|--:|--:|");
    for (row, level, raised) in
        [("The level is unchanged", &first, 0), ("1% of it was updated", &updated, OBJECTS / 100)]
    {
        level.write(&shipped).unwrap();
        let [mut saving, mut resuming, mut baking] = [const { Vec::new() }; 3];
        let mut size = 0;
        for _ in 0..ROUNDS {
            let (bytes, time) = timed(|| game.save().unwrap().into_bytes());
            saving.push(time);
            size = bytes.len();
            let mut later = app_in(folder);
            resuming.push(timed(|| later.resume(&SavedWorld::from_bytes(bytes).unwrap()).unwrap()).1);
            let healths = later.world().read::<&Health, ()>();
            assert_eq!(healths.iter().filter(|health| health.most == 150).count(), raised);
            assert_eq!(healths.iter().filter(|health| health.current == 5).count(), OBJECTS / 10);
            baking.push(timed(|| read_and_bake(&source)).1);
        }
        let [save, resume, bake] = [saving, resuming, baking].map(|mut times| median(&mut times));
        let lead = bake / (save + resume);
        let megabytes = size as f64 / 1e6;
        println!("| {row} | {save:.1} ms | {resume:.1} ms | {bake:.0} ms | {lead:.1}× | {megabytes:.1} MB |");
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Trees {
    Static,
    /// Each refers to the one before it, or to an entity of section 0.
    Referring,
    /// The transform system has work to do for each.
    Movable,
    /// Movable, in families of a parent and nine children.
    Parented,
}

/// Section 0 has 1,000 entities, and section 1 the streamed ones.
fn wood(trees: Trees) -> EntityScene {
    let mut baked = World::new();
    let guid = |index: usize| EntityGuid(Guid::default().derive("wood", index as u64));
    let main = baked.spawn_batch((STREAMED..STREAMED + 1000).map(guid)).to_vec();
    let mut last = main[0];
    for index in 0..STREAMED {
        let place = LocalToWorld(Mat4::from_translation(Vec3::X * index as f32));
        let name = Name::new(format!("Tree {index}"));
        let tree = baked.spawn((guid(index), SceneSection(1), name, place, Health { current: 1, most: 1 }));
        let target = if index % 2 == 0 { main[index % 1000] } else { last };
        match trees {
            Trees::Static => baked.add(tree, Static).unwrap(),
            Trees::Referring => baked.add(tree, (Static, Follows(target))).unwrap(),
            Trees::Movable | Trees::Parented => {
                baked.add(tree, LocalTransform::from_position(place.position())).unwrap()
            }
        }
        if trees == Trees::Parented && index % 10 != 0 {
            baked.add(tree, Parent(last)).unwrap();
        } else {
            last = tree;
        }
    }
    EntityScene::from_world(&baked, &OutputFilter::new()).unwrap()
}

/// Runs frames of 1/60 s until the request is answered, and a few more for what is cleared away afterwards. Gives
/// the frames until the answer, and the milliseconds of the longest.
fn serve(app: &mut App, ask: impl FnOnce(&mut SceneRequests)) -> (usize, f64) {
    const FRAME: Duration = Duration::from_micros(16_667);
    ask(app.world_mut().resource_or_default());
    let frame = |app: &mut App| {
        let ((), time) = timed(|| app.update_by(FRAME).unwrap());
        std::thread::sleep(FRAME.saturating_sub(Duration::from_secs_f64(time / 1000.0)));
        time
    };
    let mut times = Vec::new();
    while app.world().resource::<SceneRequests>().unwrap().waiting() > 0 {
        times.push(frame(app));
    }
    let frames = times.len();
    times.extend((0..12).map(|_| frame(app)));
    (frames, times.into_iter().fold(0.0, f64::max))
}

fn stream(folder: &Path) {
    println!("| {STREAMED} entities | Frames | Longest frame: median, worst of {ROUNDS} | Blocking |");
    println!("|---|--:|--:|--:|");
    let kinds = [
        (Trees::Static, "Static"),
        (Trees::Referring, "With a reference each"),
        (Trees::Movable, "Movable"),
        (Trees::Parented, "In families"),
    ];
    for (trees, kind) in kinds {
        wood(trees).write(folder.join("wood.entities")).unwrap();
        let round = |pace| {
            let mut app = app_in(folder);
            let app = &mut app;
            // With one relation in the world, any entity that goes may be its target.
            let hero = app.world_mut().spawn(());
            app.world_mut().spawn(HeldBy(hero));
            let section = SceneSection(1);
            let mut scene = None;
            let opened = serve(app, |requests| scene = Some(requests.open("wood.entities", pace)));
            let scene = scene.unwrap();
            let unloaded = serve(app, |requests| requests.unload_section(scene, section, pace));
            assert_eq!(app.world().len(), 1002);
            let loaded = serve(app, |requests| requests.load_section(scene, section, pace));
            let beside = serve(app, |requests| _ = requests.open("wood.entities", pace));
            assert_eq!(app.world().read::<&Health, ()>().count(), 2 * STREAMED);
            assert!(app.world().read::<&Follows, ()>().iter().all(|follows| app.world().is_alive(follows.0)));
            let closed = serve(app, |requests| requests.close(scene, pace));
            [opened, unloaded, loaded, beside, closed]
        };
        let blocking = round(Pace::Blocking);
        let rounds: Vec<_> = (0..ROUNDS).map(|_| round(Pace::Streamed)).collect();
        for (at, work) in
            ["open", "unload the section", "load it again", "open beside as many", "close"].iter().enumerate()
        {
            let mut longest: Vec<_> = rounds.iter().map(|round| round[at].1).collect();
            let usual = median(&mut longest);
            let worst = longest[ROUNDS - 1];
            let frames = rounds[ROUNDS / 2][at].0;
            println!(
                "| {kind}: {work} | {frames} | {usual:.2} ms, {worst:.2} ms | {:.0} ms |",
                blocking[at].1
            );
        }
    }
}

fn main() {
    let chosen: Vec<_> = std::env::args().skip(1).collect();
    let folder = tempfile::tempdir().unwrap();
    for (name, row) in [("resume", resume as fn(&Path)), ("stream", stream)] {
        if chosen.is_empty() || chosen.iter().any(|choice| choice == name) {
            row(folder.path());
        }
    }
}
