//! Loops in the order of a key, and over pairs.

use kiln_ecs::prelude::*;

use crate::{Past, app_with, frame};

#[derive(Component, Clone, Copy, PartialEq, PartialOrd)]
struct Depth(f32);

#[derive(Component, Clone, Debug, PartialEq)]
struct Rank(usize);

fn rank(mut ranked: Query<&mut Rank>, order: Sorted<Depth>) {
    ranked.in_order(&order).enumerate().for_each(|(at, rank)| rank.0 = at);
}

#[test]
fn the_order_follows_changes_rollbacks_and_resumes_with_ties_by_handle_and_nans_last() {
    for seed in 0..kiln_tests::cases(20) {
        let (mut random, mut past) = (fastrand::Rng::with_seed(seed), Past::default());
        let mut app = app_with([System::new(rank)]);
        for _ in 0..30 {
            let world = app.world_mut();
            for _ in 0..random.usize(..15) {
                let depth = Depth(random.choice([f32::NAN, -0.0, 0.0, 1.0, random.clone().f32()]).unwrap());
                match (random.u8(..6), random.choice(world.entities().collect::<Vec<_>>())) {
                    (0, Some(entity)) => _ = world.despawn(entity),
                    (1, Some(entity)) => world.add(entity, Rank(0)).unwrap(),
                    (2 | 3, Some(entity)) => world.add(entity, depth).unwrap(),
                    (4, _) => _ = world.spawn(depth),
                    _ => _ = world.spawn((depth, Rank(0))),
                }
            }
            frame(&mut app);
            let mut all: Vec<_> = app.world().read::<(&Depth, Entity, &Rank), ()>().iter().collect();
            all.sort_by(|a, b| (a.0.0 + 0.0).abs().total_cmp(&(b.0.0 + 0.0).abs()).then(a.1.cmp(&b.1)));
            assert!(all.iter().map(|entity| entity.2.0).eq(0..all.len()), "seed {seed}");
            past.sometimes_visit(&mut app, &mut random);
        }
    }
}

#[test]
fn each_pair_comes_once_across_tables() {
    let mut world = World::new();
    world.spawn_batch([Rank(1), Rank(2)]);
    world.spawn((Rank(4), Depth(0.0)));
    let before = world.checkpoint();
    let mut sums = Vec::new();
    world.query::<&mut Rank, ()>().for_each_pair(|a, b| sums.push(a.0 + b.0));
    sums.sort_unstable();
    assert_eq!(sums, [3, 5, 6]);
    assert_eq!(world.read::<Entity, ChunkChanged<Rank>>().changed_since(before).count(), 3);
}
