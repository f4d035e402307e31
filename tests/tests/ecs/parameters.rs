use kiln_ecs::observer::{Add, Observer, On};
use kiln_ecs::prelude::*;
use kiln_ecs::{Not, Or, ParamSet, QueryFilter, Single, SystemParam, Workers};

use crate::support::*;

#[derive(Event, Clone, Debug, PartialEq)]
struct Echo(u32);

#[derive(SystemParam)]
pub struct Counter<'w, T: Component> {
    holders: Query<'w, &'w T>,
    runs: Local<'w, u32>,
}

#[derive(SystemParam)]
struct Reporter<'w>(
    Counter<'w, A>,
    ResMut<'w, Log>,
    Query<'w, Entity, Changed<A>>,
    EventWriter<'w, Echo>,
    EventReader<'w, Echo>,
);

#[test]
fn a_struct_of_parameters_works_as_its_fields_do() {
    fn report(Reporter(mut counter, log, modified, mut writer, mut reader): Reporter) {
        *counter.runs += 1;
        let heard = reader.read();
        writer.send(Echo(*counter.runs));
        log.say(format!("{} {} {heard:?}", counter.holders.count(), modified.count()));
    }
    let mut app = app_with([System::new(report)]);
    app.world_mut().spawn(A(1));
    assert_eq!([(); 3].map(|()| frame(&mut app)), ["1 1 []", "1 0 [Echo(1)]", "1 0 [Echo(2)]"]);
    assert!(
        World::new()
            .run_system(|_: Counter<A>, _: Query<&mut A>| {})
            .unwrap_err()
            .to_string()
            .contains("can meet")
    );
}

#[test]
fn a_set_lends_conflicting_parameters_one_at_a_time() {
    let mut world = World::new();
    world.spawn_batch([A(1), A(2)]);
    let add_total = |mut set: ParamSet<(Query<&A>, Query<&mut A>)>| {
        let total: u32 = set.get::<0>().iter().map(|a| a.0).sum();
        set.get::<1>().for_each(|a| a.0 += total);
    };
    world.run_system(add_total).unwrap();
    assert_eq!(matching::<()>(&world), [4, 5]);
    assert!(world.run_system(|_: ParamSet<(Query<&A>, Query<&mut A>)>, _: Query<&A>| {}).is_err());
    assert!(world.run_system(|_: ParamSet<(Query<&mut A>,)>, _: ParamSet<((), Query<&A>)>| {}).is_err());
    assert!(world.run_system(|_: ParamSet<((Query<&A>, Query<&mut A>), ())>| {}).is_err());
    assert!(world.run_system(|_: ParamSet<(Query<&A>, &mut World)>| {}).is_err());
    assert!(world.run_system(|_: ParamSet<(Query<&A>, Res<Log>)>| {}).is_err());
}

#[test]
fn or_and_not_combine_any_filters() {
    fn check<F: QueryFilter>(world: &World, passes: fn(u32) -> bool) {
        assert_eq!(matching::<F>(world), (0..16).filter(|&bits| passes(bits)).collect::<Vec<_>>());
    }
    let mut world = World::new();
    for bits in 0..16 {
        let entity = world.spawn((A(bits), Switch(0), Flag));
        world.set_enabled::<Switch>(entity, bits & 1 != 0).unwrap();
        world.set_enabled::<Flag>(entity, bits & 2 != 0).unwrap();
        world.add(entity, Team(bits & 8)).unwrap();
        if bits & 4 != 0 {
            world.add(entity, Tag).unwrap();
        }
    }
    world.spawn((A(99), Prefab));
    check::<Or<(With<Switch>, With<Tag>)>>(&world, |bits| bits & 5 != 0);
    check::<Not<With<(Switch, Flag)>>>(&world, |bits| bits & 3 != 3);
    check::<Or<((With<Switch>, Without<Tag>), Not<AnyOf<(Switch, Flag)>>)>>(&world, |bits| {
        bits & 5 == 1 || bits & 3 == 0
    });
    check::<(Not<Not<WithDisabled<Flag>>>, Not<With<Prefab>>)>(&world, |bits| bits & 2 == 0);
    check::<Or<()>>(&world, |_| false);
}

#[test]
fn or_and_not_take_change_filters_and_prove_no_disjointness() {
    fn list<F: QueryFilter>(mut passing: Query<&A, F>, log: ResMut<Log>) {
        let mut visited = String::new();
        passing.for_each(|a| visited += &a.0.to_string());
        assert_eq!(visited.len(), passing.count());
        log.say(format!("[{visited}]"));
    }
    let mut app = app_with([
        System::new(list::<Or<(Changed<B>, Changed<A>)>>).order_first(),
        System::new(list::<Not<Changed<A>>>),
        System::new(list::<Or<(ChunkChanged<B>, With<Tag>)>>).order_last(),
    ]);
    let world = app.world_mut();
    let entities = [world.spawn(A(1)), world.spawn((A(2), B(0))), world.spawn((A(3), Tag))];
    assert_eq!([frame(&mut app), frame(&mut app)], ["[123] [] [23]", "[] [123] [3]"]);
    app.world_mut().add(entities[0], A(4)).unwrap();
    app.world_mut().add(entities[1], B(1)).unwrap();
    assert_eq!(frame(&mut app), "[42] [23] [23]");
    let overlapping = |_: Query<&mut A, Or<(With<Tag>, With<B>)>>, _: Query<&A, Without<Tag>>| {};
    assert!(app.world_mut().run_system(overlapping).is_err());
}

#[test]
fn a_single_waits_for_its_entity_and_refuses_several() {
    let mut app = app_with([
        System::new(|only: Single<&A, Changed<A>>, log: ResMut<Log>| log.say(only.0)),
        System::new(|only: Option<Single<&B>>, log: ResMut<Log>| log.say(only.is_some())).order_last(),
    ]);
    assert_eq!(frame(&mut app), "false");
    let entity = app.world_mut().spawn((A(1), B(0)));
    assert_eq!([frame(&mut app), frame(&mut app)], ["1 true", "true"]);
    app.world_mut().add(entity, A(2)).unwrap();
    assert_eq!(frame(&mut app), "2 true");
    app.world_mut().spawn(B(0));
    assert!(app.update().unwrap_err().to_string().contains("matches 2"));
}

#[derive(Resource, Clone, Default)]
struct Latest(Vec<Entity>);

#[derive(Event, Clone)]
struct Born(Entity);

#[test]
fn a_spawned_handle_works_wherever_its_system_stored_it() {
    fn spawn(
        mut owners: Query<(&A, &mut Target, &mut Parent)>,
        latest: ResMut<Latest>,
        mut born: EventWriter<Born>,
        mut last: Local<Entity>,
        commands: &mut Commands,
    ) {
        owners.par_for_each_with(&mut *commands, |commands, (a, target, parent)| {
            target.0 = commands.spawn(B(a.0));
            parent.0 = target.0;
        });
        commands.despawn(*last);
        *last = commands.spawn(Tag);
        latest.0 = vec![*last];
        born.send(Born(*last));
    }
    fn welcome(mut born: EventReader<Born>, commands: &mut Commands) {
        born.read().iter().for_each(|born| commands.add(born.0, Flag));
    }
    let hashes = [1, 7].map(|threads| {
        let mut app = app_with([
            System::new(spawn).update_before(TransformGroup),
            System::new(welcome).update_after(spawn),
        ]);
        let world = app.world_mut();
        world.set_workers(Workers::new(threads));
        world.insert_resource(Latest::default());
        let root = world.spawn(());
        world.spawn_batch((0..1000).map(|value| (A(value), Target(root), Parent(root))));
        (0..3).for_each(|_| _ = frame(&mut app));
        let world = app.world();
        for (owner, a, target) in world.read::<(Entity, &A, &Target), ()>() {
            assert!(world.get(target.0) == Some(&B(a.0)) && world.children(target.0).eq([owner]));
        }
        let newest = world.read::<Entity, With<(Tag, Flag)>>().single().unwrap();
        assert_eq!([world.resource::<Latest>().unwrap().0[0], world.events::<Born>()[0].0], [newest; 2]);
        world.state_hash()
    });
    assert_eq!(hashes[0], hashes[1]);
}

#[test]
fn so_does_one_that_an_observer_stored_or_that_waited_for_a_later_frame() {
    fn escort(on: On<Add, Target>, mut targets: Query<&mut Target>, commands: &mut Commands) {
        targets.get_mut(on.entity()).unwrap().0 = commands.spawn(Tag);
    }
    let mut app = app_observing([Observer::new(escort)]);
    let entity = app.world_mut().spawn(Target(Entity::NULL));
    assert!(app.world().has::<Tag>(app.world().get::<Target>(entity).unwrap().0));

    let mut app = app_with([System::new(|latest: ResMut<Latest>, commands: &mut Commands| {
        latest.0.push(commands.at(Playback::BeginInitialization).spawn(Tag));
    })]);
    app.world_mut().insert_resource(Latest::default());
    frame(&mut app);
    app.restore(&app.snapshot().unwrap());
    frame(&mut app);
    assert!(app.world().has::<Tag>(app.world().resource::<Latest>().unwrap().0[0]));
}

#[test]
fn commands_for_an_entity_that_has_just_gone_do_nothing() {
    let mut world = World::new();
    let [gone, remnant, child] = [(); 3].map(|()| world.spawn((Flag, Buffer::<Item>::new())));
    world.add(remnant, Handle(0)).unwrap();
    let mut commands = Commands::new();
    for entity in [gone, remnant] {
        commands.despawn(entity);
        commands.set_enabled::<Flag>(entity, false);
        commands.append(entity, Item(1));
        commands.set_active(entity, false);
        commands.set_parent(child, Some(entity));
        commands.reparent(child, Some(entity));
    }
    commands.play(&mut world).unwrap();
    assert!(!world.has::<Parent>(child));
    commands.set_enabled::<Switch>(child, false);
    assert!(commands.play(&mut world).is_err());
}

#[test]
fn a_narrowed_query_can_be_kept() {
    let mut world = World::new();
    world.spawn_batch((0..4).map(|value| (A(value), Team(value % 2))));
    let mut all = world.query::<&mut A, ()>();
    let mut odd = all.with_shared(&Team(1));
    odd.for_each(|a| a.0 *= 10);
    assert_eq!(matching::<()>(&world), [0, 2, 10, 30]);
}

#[test]
fn the_error_for_a_missing_default_resource_does_not_advise_a_default() {
    let error = World::new().run_system(|_: Res<Log>| {}).unwrap_err().to_string();
    assert!(error.contains("with_type::<Log>()") && !error.contains("declare it"), "{error}");
}

#[test]
fn a_run_that_a_single_passes_over_leaves_other_changes_waiting() {
    fn report(_hurt: Single<&A, kiln_ecs::Changed<A>>, doors: kiln_ecs::Changes<B>, log: ResMut<Log>) {
        log.say(doors.read().count());
    }
    let mut app = app_with([System::new(report)]);
    let player = app.world_mut().spawn(A(0));
    assert_eq!(frame(&mut app), "0");
    app.world_mut().spawn(B(0));
    assert_eq!(frame(&mut app), "");
    app.world_mut().add(player, A(1)).unwrap();
    assert_eq!(frame(&mut app), "1");
}
