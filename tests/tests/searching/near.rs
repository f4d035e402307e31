//! `Near` gives what a look at every entity would.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use kiln_ecs::prelude::*;
use kiln_ecs::{Located, Neighbour};

use crate::{Past, app_with, frame};

#[derive(Component, Clone, Copy)]
struct At(Vec3);

impl Located for At {
    fn location(&self) -> Vec3 {
        self.0
    }
}

#[derive(Component, Clone)]
#[component(enableable)]
struct Foe;

fn somewhere(random: &mut fastrand::Rng) -> Vec3 {
    let spread = Vec3::new(random.f32(), random.f32(), random.f32()) * 20.0;
    match random.u8(..40) {
        0 => spread.with_y(f32::NAN),
        1 => spread.with_z(f32::INFINITY),
        2 => spread * 1e30,
        3..12 => Vec3::splat(5.0),
        12..22 => (spread / 5.0).floor() * 5.0,
        _ => spread,
    }
}

fn entities<P>(found: impl IntoIterator<Item = Neighbour<P>>) -> Vec<Entity> {
    found.into_iter().map(|found| found.entity).collect()
}

fn compare(
    near: Near<At, With<Foe>>,
    flat: Near2d<At, With<Foe>>,
    foes: Query<(Entity, &At), With<Foe>>,
    time: Res<Time>,
) {
    let mut random = fastrand::Rng::with_seed(time.frame());
    for _ in 0..6 {
        let (from, radius, count) = (
            somewhere(&mut random),
            random.choice([0.0, 5.0, 7.3, -1.0, f32::NAN]).unwrap(),
            random.usize(..20),
        );
        let by_distance = |flatten: fn(Vec3) -> Vec3| {
            let gaps = foes.iter().map(|(foe, at)| (foe, flatten(at.0))).filter(|(_, at)| at.is_finite());
            let squared = |gap: Vec3| gap.x * gap.x + gap.y * gap.y + gap.z * gap.z;
            let mut all: Vec<_> = gaps
                .map(|(foe, at)| (squared(at - flatten(from)), foe))
                .filter(|(gap, _)| !gap.is_nan())
                .collect();
            all.sort_by(|a, b| a.partial_cmp(b).unwrap());
            all
        };
        let (all, all_flat) = (by_distance(|at| at), by_distance(|at| at.with_z(0.0)));
        let handles =
            |all: &[(f32, Entity)], count| all.iter().take(count).map(|found| found.1).collect::<Vec<_>>();
        assert_eq!(
            near.nearest(from).map(|found| (found.distance, found.entity)),
            all.first().map(|&(gap, foe)| (gap.sqrt(), foe))
        );
        assert_eq!(entities(near.nearest_few(from, count)), handles(&all, count));
        assert_eq!(entities(flat.nearest_few(from.truncate(), count)), handles(&all_flat, count));

        let mut inside =
            handles(&all, all.partition_point(|found| radius >= 0.0 && found.0 <= radius * radius));
        let is_odd = |foe: Entity| foe.index() % 2 == 1;
        let odd = near.nearest_where(from, radius, |found| is_odd(found.entity));
        assert_eq!(odd.map(|found| found.entity), inside.iter().copied().find(|&foe| is_odd(foe)));
        inside.sort();
        assert_eq!(entities(near.within(from, radius)), inside);

        let opposite = Vec3::splat(5.0);
        let is_boxed = |at: Vec3| {
            !from.is_nan() && at.is_finite() && at == at.clamp(from.min(opposite), from.max(opposite))
        };
        let mut boxed: Vec<_> = foes.iter().filter(|(_, at)| is_boxed(at.0)).map(|(foe, _)| foe).collect();
        boxed.sort();
        assert_eq!(entities(near.in_box(from, opposite)), boxed);
    }
}

#[test]
fn through_moves_crowds_outliers_nans_rollbacks_and_resumes() {
    for seed in 0..kiln_tests::cases(12) {
        let (mut random, mut past) = (fastrand::Rng::with_seed(seed), Past::default());
        let mut app = app_with([System::new(compare)]);
        for _ in 0..40 {
            let world = app.world_mut();
            let (share, deed) = (random.choice([0.01, 0.1, 1.0]).unwrap(), random.u8(..8));
            let chosen: Vec<_> =
                world.read::<Entity, With<At>>().iter().filter(|_| random.f32() < share).collect();
            for entity in chosen {
                match deed {
                    0 if share < 1.0 || random.bool() => _ = world.despawn(entity),
                    1 => world.set_enabled::<Foe>(entity, random.bool()).unwrap(),
                    2 => world.add(entity, At(somewhere(&mut random))).unwrap(),
                    3 => world.add(entity, Name::new("Moved")).unwrap(),
                    _ => world.get_mut::<At>(entity).unwrap().0 += Vec3::new(random.f32() - 0.3, 0.5, 0.0),
                }
            }
            for _ in 0..random.choice([0, 0, 3, 80]).unwrap() {
                world.spawn((At(somewhere(&mut random)), Foe));
            }
            if random.u8(..4) == 0 {
                world.spawn((Transient, At(somewhere(&mut random)), Foe));
            }
            frame(&mut app);
            past.sometimes_visit(&mut app, &mut random);
        }
    }
}

#[test]
fn a_crowd_on_one_spot_is_not_walked_by_each_of_its_members() {
    static ASKED: AtomicUsize = AtomicUsize::new(0);
    fn huddle(mut crowd: Query<(Entity, &mut At)>, near: Near<At>) {
        crowd.par_for_each(|(own, at)| {
            let other = near
                .nearest_where(at.0, 1.0, |found| (ASKED.fetch_add(1, Relaxed), found.entity != own).1)
                .unwrap();
            assert_eq!((other.entity.index(), other.position), (u32::from(own.index() == 0), at.0));
            at.0.x += 3.0;
        });
    }
    let mut app = app_with([System::new(huddle)]);
    app.world_mut().spawn_batch(vec![At(Vec3::ONE); 5000]);
    (0..3).for_each(|_| frame(&mut app));
    assert!(ASKED.load(Relaxed) < 3 * 5000 * 16);
}

#[test]
fn a_trail_that_grows_at_one_end_is_still_searched() {
    fn lay(near: Near<At>, mut laid: Local<f32>, commands: &mut Commands) {
        assert_eq!(near.nearest(Vec3::X * 1e4).map_or(0.0, |last| last.position.x), *laid);
        *laid += 1.0;
        commands.spawn(At(Vec3::X * *laid));
    }
    let mut app = app_with([System::new(lay)]);
    (0..1500).for_each(|_| frame(&mut app));
}

#[test]
fn trails_and_crowds_that_grow_at_one_end_are_searched_rightly() {
    for (seed, step) in [Vec3::X, Vec3::ZERO, Vec3::new(-1.0, 0.5, 0.0)].into_iter().enumerate() {
        let (mut random, mut laid) = (fastrand::Rng::with_seed(seed as u64), Vec::new());
        let mut app =
            app_with([System::new(compare).run_if(|time: Res<Time>| time.frame().is_multiple_of(40)), {
                System::new(|near: Near<At>, all: Query<(Entity, &At)>, time: Res<Time>| {
                    if time.frame().is_multiple_of(20) {
                        let mut wanted: Vec<_> = all.iter().map(|(entity, at)| (entity, at.0)).collect();
                        wanted.sort_by_key(|point| point.0);
                        let found = near.within(Vec3::ZERO, 1e5);
                        assert!(found.iter().map(|found| (found.entity, found.position)).eq(wanted));
                        assert!(
                            all.iter().step_by(7).all(|(_, at)| near.nearest(at.0).unwrap().distance == 0.0)
                        );
                    }
                })
            }]);
        for _ in 0..240 {
            let world = app.world_mut();
            (0..12).for_each(|_| laid.push(world.spawn((At(step * laid.len() as f32), Foe))));
            world.despawn(laid[random.usize(..laid.len())]);
            if let Some(at) = world.get_mut::<At>(laid[random.usize(..laid.len())]) {
                at.0 += step * random.f32() * 40.0;
            }
            frame(&mut app);
        }
    }
}

#[test]
fn a_search_from_far_away_does_not_walk_every_entity() {
    let mut world = World::new();
    world.spawn_batch((0..5000).map(|index| At(Vec3::NEG_X * index as f32)));
    let search = |near: Near<At>| {
        let asked = AtomicUsize::new(0);
        let found =
            near.nearest_where(Vec3::Y * 1e12, f32::INFINITY, |_| asked.fetch_add(1, Relaxed) < usize::MAX);
        assert_eq!(found.unwrap().entity.index(), 0);
        assert!(asked.into_inner() < 40);
    };
    world.run_system(search).unwrap();
}
