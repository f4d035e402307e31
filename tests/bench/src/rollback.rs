//! What a networked frame does: a restore, and then eight ticks, each with a snapshot and a hash.

use std::hint::black_box;
use std::time::Duration;

use kiln_ecs::Tick;
use kiln_ecs::matches::{Driver, EncodedInput, LocalInputs, Session, TickInputs};
use kiln_ecs::prelude::*;
use sample::shark::Helm;

use crate::components::shuffled;
use crate::contenders::kiln::{app_with, frame};
use crate::measure::{Trial, entries, trial};

entries! { Kiln;
    RollAll "" => together(2000, 2000),
    RollTenth "" => together(1000, 10_000),
    RollHundredth "" => together(1000, 100_000),
    RollScattered "" => scattered(Selection::none()),
    RollScattered "kiln with two exact readers" as Aside => scattered(Selection::none().with_item(first_reader).with_item(second_reader)),
    ReefMatch "a snapshot a tick, and a hash every 15" => reef_match(|app| Ok(Match::with_driver(Session::lead::<Helm>(app)?, Predicting))),
    ReefMatch "kiln in a local match" as Aside => reef_match(Match::local),
    ReefMatch "kiln recording" as Aside => reef_match(recording),
    ReefMatch "kiln without a match" as Aside => reef_alone(),
}

#[cfg(feature = "peers")]
pub mod ggrs {
    use super::*;

    entries! { Ggrs;
        RollAll "" => together(2000, 2000),
        RollTenth "" => together(1000, 10_000),
        RollHundredth "" => together(1000, 100_000),
    }

    fn together(movers: usize, all: usize) -> Box<dyn Trial> {
        trial(kiln_bench_ggrs::Game::new(movers, all), |game| game.frame(TICKS), |game| game.digest())
    }
}

const TICKS: i32 = 8;

#[derive(Component, Clone)]
struct Place(IVec2);

#[derive(Component, Clone)]
struct Speed(IVec2);

#[derive(Component, Clone)]
struct Life(i32);

#[derive(Component, Clone)]
struct Moves;

#[derive(Resource)]
#[resource(transient)]
struct Movers(Vec<Entity>);

const WALKER: (Place, Speed, Life) = (Place(IVec2::X), Speed(IVec2::new(1, 2)), Life(9));

#[system]
fn walk(movers: Query<(&mut Place, &Speed), With<Moves>>) {
    for (place, speed) in movers {
        place.0 += speed.0;
    }
}

#[system]
fn walk_chosen(movers: Res<Movers>, mut walkers: Query<(&mut Place, &Speed)>) {
    for &mover in &movers.0 {
        let (place, speed) = walkers.get_mut(mover).unwrap();
        place.0 += speed.0;
    }
}

#[system(update_after = walk_chosen)]
fn first_reader(moved: Query<&Place, Changed<Place>>) {
    black_box(moved.count());
}

#[system(update_after = first_reader)]
fn second_reader(moved: Query<&Place, Changed<Place>>) {
    black_box(moved.count());
}

fn together(movers: usize, all: usize) -> Box<dyn Trial> {
    let mut app = app_with(Selection::none().with_item(walk));
    app.world_mut().spawn_batch(vec![(WALKER, Moves); movers]);
    app.world_mut().spawn_batch(vec![WALKER; all - movers]);
    rolling(app)
}

fn scattered(readers: Selection) -> Box<dyn Trial> {
    let mut app = app_with(readers.with_item(walk_chosen));
    let movers = Movers(shuffled(app.world_mut().spawn_batch(vec![WALKER; 100_000]), 1000));
    app.world_mut().insert_resource(movers);
    rolling(app)
}

fn rolling(app: App) -> Box<dyn Trial> {
    let mut snapshots = vec![app.snapshot().unwrap()];
    let run = move |app: &mut App| {
        app.restore(&snapshots[0]);
        let tick = |_| {
            frame(app);
            let snapshot = app.snapshot().unwrap();
            black_box(app.world().state_hash());
            snapshot
        };
        snapshots = (0..TICKS).map(tick).collect();
    };
    trial(app, run, |app| {
        app.world().read::<&Place, ()>().iter().map(|place| f64::from(place.0.element_sum())).sum()
    })
}

/// Plays as a host does whose predictions all come true.
struct Predicting;

impl Driver for Predicting {
    fn advance(&mut self, session: &mut Session, _: &mut LocalInputs<'_>, _: Duration) -> Result<Duration> {
        let inputs = TickInputs::from_iter([(Player(0), EncodedInput::of(&Helm::default())?)]);
        session.set_hash_interval(15);
        session.keep_history();
        session.predict(session.tick().after(1), &mut |_: Tick| inputs.clone())?;
        if session.tick().since(session.confirmed_tick()) > 4 {
            session.write_tick(inputs)?;
        }
        Ok(Duration::ZERO)
    }
}

fn reef() -> App {
    let mut app = app_with(Selection::none().with_module("sample"));
    let scene = sample::reef::embedded(app.world().selection());
    app.open_bake(kiln_ecs::baking::Bake::new(scene, Default::default()).unwrap()).unwrap();
    (0..crate::boids::FIRST_FRAME).for_each(|_| frame(&mut app));
    app
}

fn places(world: &World) -> f64 {
    world.read::<&LocalToWorld, ()>().iter().map(|place| f64::from(place.position().length())).sum()
}

fn recording(app: App) -> Result<Match<Helm>> {
    let mut game = Match::local(app)?;
    game.record_to(std::io::sink()).map(|()| game)
}

fn reef_match(start: fn(App) -> Result<Match<Helm>>) -> Box<dyn Trial> {
    trial(
        start(reef()).unwrap(),
        |game| game.update_by(game.tick_length(), &[Helm::default()]).unwrap(),
        |game| places(game.world()),
    )
}

fn reef_alone() -> Box<dyn Trial> {
    let run = |app: &mut App| {
        app.world_mut().set_inputs([(Player(0), Helm::default())]);
        app.update_by(Time::default().fixed_step()).unwrap();
    };
    trial(reef(), run, |app| places(app.world()))
}
