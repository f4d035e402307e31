//! Runs of like commands give what they would one by one.

use kiln_ecs::observer::{Add, Observer, On};
use kiln_ecs::prelude::*;

use crate::support::*;

#[derive(Component, Clone)]
struct Wide([u64; 9], String);

fn populated() -> (World, Vec<Entity>) {
    let mut world = World::new();
    let mut entities = world
        .spawn_batch((0..700).map(|number| (A(number), Switch(number), Wide([7; 9], number.to_string()))))
        .to_vec();
    entities
        .extend(world.spawn_batch((0..300).map(|number| (A(number), Team(number / 150), Handle(number)))));
    entities.iter().step_by(3).for_each(|&entity| _ = world.set_enabled::<Switch>(entity, false));
    (world, entities)
}

#[test]
fn runs_of_additions_and_removals_equal_single_changes() {
    for seed in 0..kiln_tests::cases(12) {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut played, entities) = populated();
        let (mut direct, _) = populated();
        for _ in 0..12 {
            let before = [&played, &direct].map(World::checkpoint);
            let mut commands = Commands::new();
            let range = [0..700, 700..1000, 0..1000, 0..40][random.usize(..4)].clone();
            let kind = random.u8(..7);
            for number in 0..random.u32(..400) {
                let entity = entities[random.usize(range.clone())];
                macro_rules! both {
                    (add $bundle:expr) => {{
                        commands.add(entity, $bundle);
                        if direct.is_alive(entity) {
                            direct.add(entity, $bundle).unwrap();
                        }
                    }};
                    (remove $bundle:ty) => {{
                        commands.remove::<$bundle>(entity);
                        direct.remove::<$bundle>(entity);
                    }};
                }
                match kind {
                    0 => both!(add B(number)),
                    1 => both!(add(Flag, Name::new(number.to_string()))),
                    2 => both!(remove B),
                    3 => both!(remove(Flag, Name)),
                    4 => both!(remove Switch),
                    5 => both!(remove Handle),
                    _ if number % 8 == 0 => {
                        commands.despawn(entity);
                        direct.despawn(entity);
                    }
                    _ => {}
                }
            }
            commands.play(&mut played).unwrap();
            assert_eq!(played.state_hash(), direct.state_hash(), "seed {seed}");
            let changed = |world: &World, since| -> Vec<_> {
                world.read::<Entity, (ChunkChanged<B>, OrderChanged)>().changed_since(since).iter().collect()
            };
            assert_eq!(changed(&played, before[0]), changed(&direct, before[1]), "seed {seed}");
        }
    }
}

#[test]
fn runs_of_spawns_with_references_or_observers_equal_single_ones() {
    fn echo(on: On<Add, B>, commands: &mut Commands) {
        commands.spawn(A(on.value().0));
    }
    let [mut played, mut direct] = [(); 2].map(|()| app_observing([Observer::new(echo)]));
    let mut commands = Commands::new();
    let mut handles = [played.world_mut().spawn(Tag), direct.world_mut().spawn(Tag)];
    let mut targets = handles;
    for number in 0..300 {
        if [40, 41, 45, 200].contains(&number) {
            targets = handles;
        }
        handles = [commands.spawn(Target(targets[0])), direct.world_mut().spawn(Target(targets[1]))];
    }
    for number in 0..50 {
        commands.spawn(B(number));
        direct.world_mut().spawn(B(number));
    }
    commands.play(played.world_mut()).unwrap();
    assert_eq!(played.world().len(), 401);
    assert_eq!(played.world().state_hash(), direct.world().state_hash());
}

#[test]
fn a_large_group_is_copied_with_its_references_and_children() {
    let mut world = World::new();
    let mut members = vec![world.spawn((Prefab, A(0)))];
    for number in 1..60 {
        let parent = members[(number as usize - 1) / 3];
        members.push(world.spawn((Prefab, A(number), Team(number % 20), Parent(parent), Target(members[0]))));
    }
    link(&mut world, &members);
    for root in world.instantiate_batch(members[0], 5).unwrap() {
        let numbers = |root| -> Vec<_> {
            world.descendants::<Parent>(root).map(|member| world.get::<A>(member).unwrap().0).collect()
        };
        assert_eq!(numbers(root), numbers(members[0]));
        assert!(
            world
                .descendants::<Parent>(root)
                .all(|member| world.get::<Target>(member) == Some(&Target(root)))
        );
    }
    assert_eq!(world.len(), 6 * 60);
}
