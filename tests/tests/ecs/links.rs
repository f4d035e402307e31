//! Links hold through panics, snapshots, saves and large sizes; and so do the components that come along.

use std::panic::{AssertUnwindSafe, catch_unwind};

use kiln_ecs::observer::Observer;
use kiln_ecs::prelude::*;

use crate::support::*;

#[derive(Component, Clone, Copy)]
#[component(relation, when_target_goes = despawn)]
struct CarriedBy(Entity);

#[derive(Component, Clone, Copy)]
#[component(buffer, relation)]
struct Greets(Entity);

fn at(x: f32) -> LocalTransform {
    LocalTransform::from_position(Vec3::X * x)
}

#[test]
fn a_cascade_ends_although_an_observer_or_a_destructor_panics() {
    #[derive(Component)]
    #[component(transient)]
    struct Fragile;

    impl Drop for Fragile {
        fn drop(&mut self) {
            panic!("it broke");
        }
    }
    fn mourn(on: On<Despawn, A>) {
        assert_ne!(on.value().0, 0);
    }
    let mut app = app_observing([Observer::new(mourn)]);
    let world = app.world_mut();
    let holder = world.spawn(());
    let items = [0, 1, 2, 3].map(|value| world.spawn((A(value), CarriedBy(holder))));
    world.spawn((Fragile, Parent(items[1])));
    world.spawn((A(4), Parent(items[1])));
    assert!(catch_unwind(AssertUnwindSafe(|| world.despawn(holder))).is_err());
    assert!(world.is_empty());
}

#[test]
fn a_target_that_was_just_overwritten_goes_on_alike_after_a_snapshot_or_a_save() {
    fn overwritten<R: Component + kiln_ecs::MutableComponent>(link: fn(Entity) -> R, is_dead: bool) -> World {
        let mut world = World::new();
        let [old, new] = [1, 2].map(|value| world.spawn(A(value)));
        let sources = [3, 4].map(|value| world.spawn((A(value), link(old))));
        world.spawn((A(5), link(new)));
        if is_dead {
            world.despawn(new);
        }
        *world.get_mut(sources[0]).unwrap() = link(new);
        world
    }
    for is_dead in [false, true] {
        for mut straight in [overwritten(CarriedBy, is_dead), overwritten(Parent, is_dead)] {
            let [mut restored, mut resumed] = [World::new(), World::new()];
            restored.restore(&straight.snapshot().unwrap());
            SavedWorld::from_world(&straight).unwrap().resume(&mut resumed).unwrap();
            for _ in 0..2 {
                assert_eq!([restored.state_hash(), resumed.state_hash()], [straight.state_hash(); 2]);
                for world in [&mut straight, &mut restored, &mut resumed] {
                    world.run_system(|| {}).unwrap();
                    assert_eq!(matching::<()>(world), if is_dead { &[1, 4][..] } else { &[1, 2, 3, 4, 5] });
                }
            }
        }
    }
}

#[test]
fn a_long_buffer_of_links_is_right_whenever_a_system_sees_it() {
    let mut world = World::new();
    let host = world.spawn(Buffer::<Greets>::new());
    let guests = world.spawn_batch((0..6000).map(A)).to_vec();
    let mut commands = Commands::new();
    guests[..3000].iter().for_each(|&guest| commands.append(host, Greets(guest)));
    commands.play(&mut world).unwrap();
    guests[3000..]
        .iter()
        .for_each(|&guest| world.get_mut::<Buffer<Greets>>(host).unwrap().push(Greets(guest)));
    assert!(world.sources::<Greets>(guests[5999]).eq([host]));
    guests.iter().step_by(3).for_each(|&guest| commands.despawn(guest));
    commands.play(&mut world).unwrap();
    let left = guests.iter().copied().filter(|&guest| world.is_alive(guest));
    assert!(world.get::<Buffer<Greets>>(host).unwrap().iter().map(|link| link.0).eq(left));
    assert_eq!(world.ancestors::<Greets>(host).count(), 4000);
}

#[test]
fn a_deep_chain_that_is_built_by_reparent_keeps_every_place() {
    let mut app = app_with([]);
    let world = app.world_mut();
    let links: Vec<_> = (0..200).map(|x| world.spawn(at(x as f32))).collect();
    for (turn, pair) in links.windows(2).enumerate() {
        if turn == 100 {
            // It moves the first half, whose matrices must not be taken from before.
            world.get_mut::<LocalTransform>(links[0]).unwrap().position.x = 1000.0;
        }
        world.reparent(pair[1], Some(pair[0])).unwrap();
    }
    frame(&mut app);
    let x_of = |entity| app.world().get::<LocalToWorld>(entity).unwrap().position().x;
    assert!(
        links.iter().map(|&link| x_of(link)).eq((0..200).map(|x| if x <= 100 { x + 1000 } else { x } as f32))
    );
}

#[test]
fn a_pose_brings_its_matrix_however_it_comes() {
    fn spawn_many(commands: &mut Commands) {
        (0..20).for_each(|_| _ = commands.spawn(at(5.0)));
    }
    let mut app = app_with([System::new(spawn_many)]);
    let world = app.world_mut();
    world.spawn(at(5.0));
    world.spawn_batch([at(5.0); 30]);
    let bare = world.spawn(Tag);
    world.add(bare, at(5.0)).unwrap();
    frame(&mut app);
    assert_eq!(
        app.world().read::<&LocalToWorld, ()>().iter().filter(|matrix| matrix.position().x == 5.0).count(),
        52
    );
}

#[test]
fn a_copy_does_not_get_a_required_component_that_its_original_has_lost() {
    let mut world = World::new();
    let original = world.spawn(at(1.0));
    world.remove::<LocalToWorld>(original);
    let copy = world.instantiate(original).unwrap();
    assert!(!world.has::<LocalToWorld>(copy));
}

#[test]
fn an_observer_finds_a_new_entity_where_it_stands() {
    fn report(on: On<Add, Tag>, matrices: Query<&LocalToWorld>, log: ResMut<Log>) {
        log.say(matrices.get(on.entity()).unwrap().position().x);
    }
    let mut app = app_observing([Observer::new(report)]);
    let parent = app.world_mut().spawn((at(50.0), Tag));
    app.world_mut().spawn((at(1.0), Tag, Parent(parent)));
    assert_eq!(take_log(&mut app), "50 51");
}

#[test]
fn matrices_are_right_in_every_tick_and_in_presentation() {
    fn push(parents: Query<&mut LocalTransform, Without<Parent>>) {
        parents.into_iter().for_each(|pose| pose.position.x += 1.0);
    }
    fn look<const N: usize>(child: Single<&LocalToWorld, With<Parent>>, log: ResMut<Log>) {
        log.say(child.position().x);
    }
    let mut app = app_with([
        System::new(look::<0>).update_in_group(FixedStepGroup).update_before(push),
        System::new(push).update_in_group(FixedStepGroup),
        System::new(|pose: Single<&mut LocalTransform, Without<Parent>>| {
            pose.into_inner().position.x += 10.0
        })
        .order_last(),
        System::new(look::<1>).update_in_group(PresentationGroup),
    ]);
    let parent = app.world_mut().spawn(at(100.0));
    app.world_mut().spawn((at(1.0), Parent(parent)));
    app.update_by(FRAME * 3).unwrap();
    assert_eq!(take_log(&mut app), "101 102 103 104 115");
}
