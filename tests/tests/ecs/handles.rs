//! The handle that `commands.spawn` gives is the entity's, wherever it is put and however many threads there are.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use kiln_ecs::Workers;
use kiln_ecs::prelude::*;

use crate::support::*;

#[derive(Event, Clone)]
struct Born(Entity);

#[derive(Resource, Clone, Default)]
#[resource(default)]
struct Register(Vec<Entity>);

fn register(mut births: EventReader<Born>, register: ResMut<Register>) {
    register.0.extend(births.read().iter().map(|born| born.0));
}

fn registered_values(app: &App) -> Vec<u32> {
    let world = app.world();
    world.resource::<Register>().unwrap().0.iter().map(|&entity| world.get::<B>(entity).unwrap().0).collect()
}

fn app_registering(spawner: System) -> App {
    let register = System::new(register).order_last();
    App::with_selection(selecting([spawner, register]).with_type::<Register>()).unwrap()
}

#[test]
fn a_later_system_can_keep_the_handle_from_an_event() {
    fn breed(commands: &mut Commands, mut births: EventWriter<Born>, templates: Query<Entity, With<Prefab>>) {
        births.send(Born(commands.spawn(B(1))));
        births.send(Born(commands.at(Playback::EndPresentation).spawn(B(2))));
        births.extend(commands.instantiate_batch(templates.single().unwrap(), 2).map(Born));
    }
    let mut app = app_registering(System::new(breed));
    let template = app.world_mut().spawn((Prefab, B(3)));
    app.world_mut().spawn((Prefab, Parent(template), Disabled));
    frame(&mut app);
    assert_eq!(registered_values(&app), [1, 2, 3, 3]);
}

#[test]
fn a_parallel_loop_gives_the_handles_that_one_thread_would() {
    fn breed(mut parents: Query<(Entity, &A)>, commands: &mut Commands, mut births: EventWriter<Born>) {
        commands.spawn(Tag);
        parents.par_for_each_with((&mut *commands, &mut births), |(commands, births), (entity, a)| {
            if a.0.is_multiple_of(500) {
                std::thread::sleep(Duration::from_micros(200));
                births.push(Born(commands.spawn(B(a.0))));
            }
            if a.0.is_multiple_of(7) && !a.0.is_multiple_of(500) {
                commands.despawn(entity);
            }
        });
        commands.spawn(Tag);
    }
    let [alone, shared] = [1, 4].map(|threads| {
        let mut app = app_registering(System::new(breed));
        app.world_mut().set_workers(Workers::new(threads));
        app.world_mut().spawn_batch((0..5000).map(A));
        (0..6).for_each(|_| _ = frame(&mut app));
        assert_eq!(registered_values(&app).iter().sum::<u32>(), 6 * 22_500);
        app.world().state_hash()
    });
    assert_eq!(alone, shared);
}

#[test]
fn systems_that_run_at_once_take_handles_in_their_listed_order() {
    fn slow<const N: u32>(commands: &mut Commands) {
        std::thread::sleep(Duration::from_micros(u64::from(4 - N) * 700));
        commands.spawn(B(N));
    }
    let mut app = app_with([System::new(slow::<1>), System::new(slow::<2>), System::new(slow::<3>)]);
    app.world_mut().set_workers(Workers::new(3));
    (0..5).for_each(|_| _ = frame(&mut app));
    assert!(app.world().read::<(Entity, &B), ()>().iter().all(|(entity, b)| entity.index() % 3 + 1 == b.0));
}

#[test]
fn a_system_with_the_world_and_commands_shares_one_free_list() {
    fn both(world: &mut World, commands: &mut Commands) {
        let deferred = commands.spawn(A(1));
        let direct = world.spawn((A(2), Parent(deferred)));
        let passing = world.spawn(Tag);
        world.despawn(passing);
        commands.spawn((A(3), Parent(direct)));
    }
    let mut app = app_with([System::new(both)]);
    (0..3).for_each(|_| _ = frame(&mut app));
    let world = app.world();
    assert_eq!(world.entities().map(Entity::index).max(), Some(8));
    for root in world.read::<Entity, (With<A>, Without<Parent>)>() {
        assert!(world.descendants::<Parent>(root).map(|below| world.get::<A>(below).unwrap().0).eq([2, 3]));
    }
}

#[test]
fn a_snapshot_holds_the_handles_of_commands_that_wait() {
    fn breed(commands: &mut Commands, register: ResMut<Register>) {
        register.0.push(commands.at(Playback::BeginInitialization).spawn(B(7)));
    }
    let mut app = app_registering(System::new(breed));
    frame(&mut app);
    let snapshot = app.snapshot().unwrap();
    let hashes = [(); 2].map(|()| {
        app.restore(&snapshot);
        (0..2).for_each(|_| _ = frame(&mut app));
        let handles = &app.world().resource::<Register>().unwrap().0;
        assert!(handles.iter().map(|&entity| app.world().is_alive(entity)).eq([true, true, false]));
        app.world().state_hash()
    });
    assert_eq!(hashes[0], hashes[1]);
}

#[test]
fn the_handle_of_a_spawn_that_fails_goes_to_nobody_else() {
    fn breed(commands: &mut Commands, register: ResMut<Register>) {
        register.0.push(commands.spawn((A(1), A(2))));
    }
    let mut app = app_registering(System::new(breed));
    assert!(app.update().is_err());
    let other = app.world_mut().spawn(Tag);
    assert_ne!(other, app.world().resource::<Register>().unwrap().0[0]);
}

#[test]
fn every_command_for_an_entity_that_has_gone_does_nothing() {
    let mut world = World::new();
    let [gone, other] = [1, 2].map(|value| world.spawn(A(value)));
    let mut commands = Commands::new();
    commands.despawn(gone);
    commands.add(gone, B(1));
    commands.remove::<A>(gone);
    commands.append(gone, Item(1));
    commands.set_enabled::<Flag>(gone, true);
    commands.set_active(gone, false);
    commands.set_parent(gone, Some(other));
    commands.reparent(other, Some(gone));
    let copy = commands.instantiate(gone);
    commands.add(copy, Tag);
    commands.leave_scene(gone);
    commands.play(&mut world).unwrap();
    assert!(world.entities().eq([other]) && world.components(other).count() == 1);
}

#[test]
fn a_command_that_plays_before_its_entity_s_spawn_is_an_error() {
    fn hasty(commands: &mut Commands) {
        let late = commands.at(Playback::EndPresentation).spawn(A(1));
        commands.add(late, Tag);
    }
    assert!(app_with([System::new(hasty)]).update().unwrap_err().to_string().contains("not spawned yet"));
}

#[test]
fn a_system_that_panics_loses_the_commands_of_that_run() {
    #[derive(State, Clone, Default)]
    enum Mode {
        #[default]
        Playing,
    }
    fn enter(commands: &mut Commands) {
        commands.spawn(A(1));
        commands.at(Playback::EndSimulation).spawn(A(2));
        panic!("not today");
    }
    let mut app = app_with([System::new(enter).on_enter(Mode::Playing)]);
    assert!(catch_unwind(AssertUnwindSafe(|| app.update())).is_err());
    app.save().unwrap();
    frame(&mut app);
    assert!(app.world().is_empty());
}

#[test]
fn threads_can_share_a_system_s_commands_behind_a_lock() {
    let mut world = world_on(2);
    let system = |commands: &mut Commands, workers: &kiln_ecs::Workers| {
        let commands = std::sync::Mutex::new(commands);
        let is_locked = std::sync::Barrier::new(2);
        // The later item has the lock first, so it must not wait for the earlier one.
        workers.for_each(&mut [(); 2], |place, ()| {
            let early = (place == 1).then(|| commands.lock().unwrap());
            is_locked.wait();
            early.unwrap_or_else(|| commands.lock().unwrap()).spawn(Tag);
        });
    };
    world.run_system(system).unwrap();
    assert_eq!(world.len(), 2);
}

#[test]
fn the_handles_of_commands_that_a_panic_drops_count_as_despawned() {
    for panics_in_playback in [false, true] {
        let mut world = World::new();
        world.insert_resource(Register::default());
        let system = move |commands: &mut Commands, register: ResMut<Register>| {
            commands.run(|_| panic!("not in playback"));
            register.0.push(commands.spawn(A(1)));
            assert!(panics_in_playback);
        };
        assert!(catch_unwind(AssertUnwindSafe(|| world.run_system(system))).is_err());
        let lost = world.resource::<Register>().unwrap().0[0];
        let mut commands = Commands::new();
        commands.add(lost, Tag);
        commands.play(&mut world).unwrap();
        let next = world.spawn(());
        assert!(next != lost && next.index() == lost.index());
    }
}
