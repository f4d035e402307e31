//! Loops in the order of a key, and over pairs.

use kiln_ecs::prelude::*;

use crate::{Past, app_with, frame};

#[derive(Component, Clone, Copy, PartialEq, PartialOrd)]
struct Depth(f32);

impl kiln_ecs::Located for Depth {
    fn location(&self) -> Vec3 {
        Vec3::X * self.0
    }
}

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

#[test]
fn searches_follow_templates_inactive_entities_and_bulk_changes() {
    #[derive(Component, Clone, Copy, PartialEq, PartialOrd)]
    #[component(shared)]
    struct Layer(u8);

    fn compare(
        (depths, layers, near): (Sorted<Depth>, Sorted<Layer>, Near<Depth>),
        (deep, layered): (Query<(&Depth, Entity)>, Query<(&Layer, Entity)>),
    ) {
        fn sorted<K: PartialOrd>(all: impl Iterator<Item = (K, Entity)>) -> Vec<Entity> {
            let mut all: Vec<_> = all.collect();
            all.sort_by(|a, b| a.partial_cmp(b).unwrap());
            all.into_iter().map(|entry| entry.1).collect()
        }
        assert!(depths.iter().map(|entry| entry.0).eq(sorted(deep.iter())));
        assert!(layers.iter().map(|entry| entry.0).eq(sorted(layered.iter())));
        assert!(
            near.nearest_few(Vec3::ZERO, usize::MAX).iter().map(|found| found.entity).eq(sorted(deep.iter()))
        );
    }

    for seed in 0..kiln_tests::cases(8) {
        let (mut random, mut past) = (fastrand::Rng::with_seed(seed), Past::default());
        let mut app = app_with([System::new(compare)]);
        let template = app.world_mut().spawn((Prefab, Depth(3.0), Layer(0)));
        for _ in 0..40 {
            let world = app.world_mut();
            for _ in 0..random.usize(..4) {
                let (depth, layer) = (Depth(random.u8(..9).into()), Layer(random.u8(..3)));
                let one = random
                    .choice(world.entities().skip(1).collect::<Vec<_>>())
                    .filter(|&one| one != template);
                match (random.u8(..10), one) {
                    (0, _) => _ = world.instantiate_batch(template, random.usize(..200)).unwrap(),
                    (1, Some(one)) => world.set_active(one, random.bool()).unwrap(),
                    (2, Some(one)) => world.add(one, layer).unwrap(),
                    (3, _) => _ = world.bulk::<With<Layer>>().with_shared(layer).despawn(),
                    (4, _) => world.bulk::<With<Layer>>().with_shared(layer).remove::<Depth>(),
                    (5, _) => _ = world.bulk::<With<Depth>>().add(layer),
                    (6, _) => _ = world.bulk::<With<Layer>>().with_shared(layer).add(depth),
                    (7, Some(one)) => {
                        _ = world.query::<&mut Depth, ()>().get_mut(one).map(|own| *own = depth)
                    }
                    (8, _) => _ = world.spawn((Transient, depth, layer)),
                    _ => _ = world.spawn((depth, layer)),
                }
            }
            frame(&mut app);
            past.sometimes_visit(&mut app, &mut random);
        }
    }
}
