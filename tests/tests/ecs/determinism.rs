//! A small game that spawns and despawns from parallel loops.

use kiln_ecs::prelude::*;
use kiln_ecs::simd::SimdLevel;
use kiln_ecs::{StateHash, Workers};

use crate::support::*;

#[derive(Component, Clone)]
struct Cell {
    velocity: Vec3,
    energy: f32,
}

#[derive(Event, Clone)]
struct Died(Vec3);

#[derive(Resource, Clone, Default)]
#[resource(default)]
struct Centre(Vec3);

#[system(update_in_group = FixedStepGroup)]
fn drift(mut cells: Query<(&mut LocalTransform, &mut Cell)>, centre: Res<Centre>, time: Res<Time>) {
    cells.par_for_each(|(transform, cell)| {
        cell.velocity = (cell.velocity + (centre.0 - transform.position) * 0.01).normalize_or_zero();
        transform.position += cell.velocity * time.delta();
        cell.energy += cell.velocity.x * 0.2;
    });
}

#[system]
fn live(
    mut cells: Query<(Entity, &LocalTransform, &mut Cell, Toggle<Flag>)>,
    commands: &mut Commands,
    mut deaths: EventWriter<Died>,
) {
    cells.par_for_each_with(
        (commands, &mut deaths),
        |(commands, deaths), (entity, transform, cell, flag)| {
            flag.set(cell.energy > 0.0);
            if cell.energy < -1.0 {
                commands.despawn(entity);
                deaths.push(Died(transform.position));
            } else if cell.energy > 1.0 {
                cell.energy = 0.0;
                let young =
                    commands.spawn((*transform, Flag, Cell { velocity: -cell.velocity, energy: 0.0 }));
                commands.add(young, (Target(entity), Team(entity.index() % 3)));
            }
        },
    );
}

#[system(update_before = live)]
fn mourn(mut deaths: EventReader<Died>, mut count: Local<u32>, commands: &mut Commands) {
    for death in deaths.read() {
        *count += 1;
        let later = commands.at(Playback::BeginInitialization);
        later.spawn((A(*count), LocalTransform::from_position(death.0), LocalToWorld::default()));
    }
}

#[system(update_after = live)]
fn recentre(
    mut cells: Query<&LocalTransform, With<Flag>>,
    new: Query<(), ChunkChanged<A>>,
    centre: ResMut<Centre>,
) {
    let sum = cells.par_fold(
        || Vec3::ZERO,
        |sum, transform| *sum += transform.position,
        |sum, later| *sum += later,
    );
    centre.0 = sum / (cells.count() + new.count() + 1) as f32;
}

pub fn game(threads: usize, simd: SimdLevel) -> App {
    let mut app = app_of(module_path!());
    app.world_mut().set_workers(Workers::new(threads));
    app.world_mut().set_simd(simd);
    let mut random = fastrand::Rng::with_seed(1);
    let mut vector = || Vec3::from_array([(); 3].map(|()| random.usize(..2001) as f32 / 1000.0 - 1.0));
    let cells = (0..3000).map(|_| {
        (LocalTransform::from_position(vector()), Flag, Cell { velocity: vector(), energy: vector().x })
    });
    app.world_mut().spawn_batch(cells);
    app
}

pub fn play(app: &mut App, frames: usize) -> StateHash {
    (0..frames).for_each(|_| _ = frame(app));
    app.world().state_hash()
}

#[test]
fn the_hash_is_the_same_on_1_2_and_7_threads_and_with_every_instruction_set() {
    let mut plain = game(1, SimdLevel::baseline());
    let expected = play(&mut plain, 30);
    assert!(
        plain.world().read::<&Target, ()>().count() > 100 && plain.world().read::<&A, ()>().count() > 100
    );
    for (threads, simd) in [2, 7, 1].into_iter().zip(SimdLevel::available().into_iter().rev().cycle()) {
        assert_eq!(play(&mut game(threads, simd), 30), expected, "{threads} threads, {simd:?}");
    }
    assert_ne!(play(&mut plain, 1), expected);
}
