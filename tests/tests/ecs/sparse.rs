//! A sparse component behaves as any other, except that its entity stays where it is.

use std::collections::BTreeMap;

use kiln_ecs::diff::{Differ, OutputFilter, Patcher};
use kiln_ecs::entity_scene::{EntityScene, SavedWorld};
use kiln_ecs::guid::Guid;
use kiln_ecs::observer::{Add, Observer, On, Remove, Replace};
use kiln_ecs::prelude::*;
use kiln_ecs::{Absent, Added, Change, Changes, EntityGuid, Has, Present, QueryFilter};

use crate::support::*;

#[derive(Component, Clone, Debug, Default, PartialEq)]
#[component(sparse, requires = B)]
struct Sparse(String);

#[derive(Component, Clone, Debug, Default, PartialEq)]
#[component(sparse)]
struct Unwatched(u32);

#[derive(Component, Clone, Debug, Default, PartialEq)]
#[component(requires = B)]
struct Plain(String);

/// Plays one seed with a sparse or a plain type, and gives all that could be seen. Entities go by their `A`.
macro_rules! history {
    ($name:ident, $ty:ident) => {
        fn $name(seed: u64) -> Vec<String> {
            fn watch(
                changes: Changes<$ty>,
                added: Query<&A, Added<$ty>>,
                modified: Query<&A, Changed<$ty>>,
                log: ResMut<Log>,
            ) {
                log.0.extend(changes.read().map(|change| match change {
                    Change::Entered(_, now) => format!("entered:{}", now.0),
                    Change::Modified(_, before, now) => format!("modified:{}:{}", before.0, now.0),
                    Change::Left(_, last) => format!("left:{}", last.0),
                }));
                log.say(format_args!("new:{}:{}", added.count(), modified.count()));
            }
            let observers = [
                Observer::new(|on: On<Add, $ty>, log: ResMut<Log>| {
                    log.say(format_args!("add:{}", on.value().0))
                }),
                Observer::new(|on: On<Replace, $ty>, log: ResMut<Log>| {
                    log.say(format_args!("set:{}", on.value().0))
                }),
                Observer::new(|on: On<Remove, $ty>, log: ResMut<Log>| {
                    log.say(format_args!("remove:{}", on.value().0))
                }),
            ];
            fn gated(log: ResMut<Log>) {
                log.say("gate");
            }
            let systems = selecting([System::new(watch), System::new(gated).require_for_update::<$ty, _>()]);
            let systems = systems.with_type::<$ty>().with_type::<A>().with_type::<B>().with_type::<Tag>();
            let observers = observers.into_iter().filter(|_| seed % 2 == 0);
            let mut app = App::with_selection(observers.fold(systems, Selection::with_observer)).unwrap();
            let mut random = fastrand::Rng::with_seed(seed);
            let mut seen = Vec::new();
            for step in 0..120 {
                let world = app.world_mut();
                let by_number: BTreeMap<_, _> =
                    world.read::<(&A, Entity), ()>().iter().map(|(a, entity)| (a.0, entity)).collect();
                let entity =
                    random.choice(by_number.values().copied().collect::<Vec<_>>()).unwrap_or_default();
                let value = $ty(step.to_string());
                match random.u8(..15) {
                    0 => _ = world.spawn(A(step)),
                    1 => _ = world.spawn((A(step), value)),
                    2 | 3 => _ = world.add(entity, value),
                    4 => _ = world.add(entity, (value, Tag)),
                    5 | 6 => world.remove::<$ty>(entity),
                    7 => world.remove::<(Tag, B)>(entity),
                    8 => seen.push(format!("{:?}", world.take::<$ty>(entity).map(|taken| taken.0))),
                    9 => _ = world.instantiate(entity).map(|copy| world.add(copy, A(step))),
                    10 => _ = world.despawn(entity),
                    11 => world.bulk::<With<Tag>>().add(value).unwrap(),
                    12 => world.bulk::<Without<Tag>>().remove::<$ty>(),
                    13 => app.restore(&app.snapshot().unwrap()),
                    _ => app.resume(&app.save().unwrap()).unwrap(),
                }
                let mut log: Vec<_> = frame(&mut app).split(' ').map(String::from).collect();
                log.sort();
                let world = app.world();
                let mut rows: Vec<_> = (world.read::<(Entity, &A, Option<&$ty>, Has<$ty>), ()>().iter())
                    .map(|(entity, a, value, has)| {
                        assert_eq!((world.get::<$ty>(entity), world.has::<$ty>(entity)), (value, has));
                        assert_eq!(world.read::<&$ty, ()>().get(entity), value);
                        (a.0, value.map(|value| &value.0), world.components(entity).count())
                    })
                    .collect();
                rows.sort();
                seen.push(format!("{log:?} {rows:?} {:?}", filtered::<$ty>(world)));
            }
            seen
        }
    };
}

fn filtered<T: Component>(world: &World) -> [Vec<u32>; 5]
where
    With<T>: QueryFilter,
{
    [
        matching::<With<T>>(world),
        matching::<Without<T>>(world),
        matching::<Present<T>>(world),
        matching::<Absent<T>>(world),
        matching::<WithDisabled<T>>(world),
    ]
}

history!(with_sparse, Sparse);
history!(with_plain, Plain);

#[test]
fn it_cannot_be_told_from_a_plain_component() {
    for seed in 0..kiln_tests::cases(10) {
        for (step, (sparse, plain)) in with_sparse(seed).iter().zip(&with_plain(seed)).enumerate() {
            assert_eq!(sparse, plain, "seed {seed}, line {step}");
        }
    }
}

#[test]
fn only_its_first_coming_moves_the_entity() {
    let mut world = World::new();
    let entities = world.spawn_batch((0..40).map(|number| (A(number), Unwatched(number)))).to_vec();
    let mut commands = Commands::new();
    entities[..30].iter().for_each(|&entity| commands.remove::<Unwatched>(entity));
    entities[..10].iter().for_each(|&entity| commands.add(entity, Unwatched(99)));
    commands.play(&mut world).unwrap();
    assert!(world.entities().eq(entities));
    assert!(
        world.read::<&Unwatched, ()>().iter().map(|value| value.0).eq([99; 10].into_iter().chain(30..40))
    );
}

#[test]
fn files_and_change_sets_hold_only_what_is_there() {
    let mut source = World::new();
    let mut game = World::new();
    let (mut differ, mut patcher) = (Differ::new(), Patcher::new());
    let entity = source.spawn((EntityGuid(Guid::from_bits(1)), Unwatched(1)));
    for value in [Some(1), None, Some(0), Some(2), None] {
        match value {
            Some(value) => source.add(entity, Unwatched(value)).unwrap(),
            None => source.remove::<Unwatched>(entity),
        }
        patcher.apply(&differ.diff(&source).unwrap(), &mut game).unwrap();
        let mut loaded = World::new();
        EntityScene::from_world(&source, &OutputFilter::new()).unwrap().load(&mut loaded).unwrap();
        for world in [&game, &loaded] {
            assert_eq!(
                world.read::<Option<&Unwatched>, With<EntityGuid>>().single().unwrap().map(|own| own.0),
                value
            );
        }
    }
}

#[test]
fn a_save_outlives_its_type_ceasing_to_be_sparse() {
    #[derive(Component, Clone)]
    #[component(name = "NoLongerSparse", alias = "Unwatched")]
    struct Later(u32);

    let mut world = World::new();
    let entities = world.spawn_batch((0..3).map(Unwatched)).to_vec();
    world.remove::<Unwatched>(entities[1]);
    let mut later = World::with_selection(Selection::none().with_type::<Later>());
    SavedWorld::from_world(&world).unwrap().resume(&mut later).unwrap();
    assert!(entities.iter().map(|&entity| later.get::<Later>(entity).map(|own| own.0)).eq([
        Some(0),
        None,
        Some(2)
    ]));
}
