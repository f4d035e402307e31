use kiln_ecs::ErrorKind;
use kiln_ecs::prelude::*;

use crate::support::*;

#[test]
fn a_placeholder_works_as_a_target_and_inside_values() {
    let (mut world, mut commands) = (World::new(), Commands::new());
    let template = world.spawn((Prefab, B(1)));
    let (first, copy) = (commands.spawn(A(1)), commands.instantiate(template));
    commands.add(copy, (Target(first), Buffer::<Linked>::new()));
    commands.append(copy, Linked(copy));
    assert!(first.is_placeholder() && world.len() == 1);
    commands.play(&mut world).unwrap();
    let (copy, target, group) = world.read::<(Entity, &Target, &Buffer<Linked>), With<B>>().single().unwrap();
    assert_eq!((world.get::<A>(target.0), group[0].0), (Some(&A(1)), copy));
}

#[test]
fn a_long_run_of_spawns_resolves_references_among_them() {
    let (mut world, mut commands) = (World::new(), Commands::new());
    let plain: Vec<_> = (0..20).map(|value| commands.spawn(B(value))).collect();
    (0..20).fold(plain[19], |previous, value| commands.spawn((A(value), Target(previous))));
    commands.play(&mut world).unwrap();
    for (a, target) in world.read::<(&A, &Target), ()>() {
        assert_eq!(world.get::<A>(target.0).map(|a| a.0), a.0.checked_sub(1));
        assert_eq!(world.get::<B>(target.0), (a.0 == 0).then_some(&B(19)));
    }
}

#[test]
fn a_placeholder_is_an_error_on_the_world_in_other_commands_and_after_playback() {
    let (mut world, mut commands, mut other) = (World::new(), Commands::new(), Commands::new());
    let placeholder = commands.spawn(A(1));
    assert!(world.add(placeholder, B(1)).unwrap_err().to_string().contains("not an entity yet"));
    other.spawn(A(2));
    other.spawn(Target(placeholder));
    assert_eq!(other.play(&mut world).unwrap_err().kind(), ErrorKind::DeadEntity);
    commands.play(&mut world).unwrap();
    commands.spawn(A(3));
    commands.despawn(placeholder);
    assert_eq!(commands.play(&mut world).unwrap_err().kind(), ErrorKind::DeadEntity);
    assert_eq!((matching::<()>(&world), world.len()), (vec![1, 2, 3], 3));
}

#[test]
fn a_failing_command_stops_no_other_and_none_is_played_twice() {
    let (mut world, mut commands) = (World::new(), Commands::new());
    let entity = world.spawn(A(0));
    commands.append(entity, Item(1));
    commands.despawn(entity);
    commands.despawn(entity);
    commands.add(entity, B(1));
    commands.spawn((B(1), B(2)));
    commands.spawn(A(1));
    assert_eq!(commands.play(&mut world).unwrap_err().diagnostics().len(), 2);
    assert!(commands.is_empty());
    commands.play(&mut world).unwrap();
    assert_eq!(matching::<()>(&world), [1]);
}

#[test]
fn deferred_values_replace_what_is_there() {
    let (mut world, mut commands) = (World::new(), Commands::new());
    let entity = world.spawn((A(0), Flag, Tag, Buffer::from([Item(1)])));
    commands.add(entity, (A(1), Buffer::from([Item(2)])));
    commands.append(entity, Item(3));
    commands.set_enabled::<Flag>(entity, false);
    commands.remove::<Tag>(entity);
    commands.insert_resource(Log(vec!["set".into()]));
    commands.play(&mut world).unwrap();
    assert_eq!(matching::<Without<(Flag, Tag)>>(&world), [1]);
    assert_eq!(world.get::<Buffer<Item>>(entity).unwrap()[..], [Item(2), Item(3)]);
    assert_eq!(world.resource::<Log>().unwrap().0, ["set"]);
}

#[test]
fn bulk_commands_match_at_playback() {
    let (mut world, mut commands) = (World::new(), Commands::new());
    commands.spawn_batch((0..4).map(|value| (A(value), Team(value % 2))));
    commands.bulk::<With<A>>().add(Flag);
    commands.bulk::<()>().with_shared(Team(1)).set_enabled::<Flag>(false);
    commands.bulk::<With<Flag>>().despawn();
    commands.bulk::<()>().remove::<Team>();
    commands.play(&mut world).unwrap();
    assert_eq!(matching::<Absent<Team>>(&world), [1, 3]);
}

#[test]
fn each_playback_point_comes_at_its_place_in_the_frame() {
    fn say(commands: &mut Commands, text: impl ToString + Send + 'static) {
        commands.run(|world| {
            world.resource_or_default::<Log>().say(text);
            Ok(())
        });
    }
    fn send(commands: &mut Commands, mut sent: Local<bool>) {
        use Playback::*;
        let points = [EndPresentation, BeginPresentation, EndSimulation, EndFixedStep, BeginFixedStep];
        if !std::mem::replace(&mut *sent, true) {
            for point in points.into_iter().chain([BeginSimulation, EndInitialization, BeginInitialization]) {
                say(commands.at(point), format!("{point:?}"));
            }
        }
    }

    let mut app = app_with([
        System::new(send).update_in_group(InitializationGroup),
        System::new(|log: ResMut<Log>| log.say("fixed")).update_in_group(FixedStepGroup),
        System::new(|commands: &mut Commands| say(commands, "default")),
        System::new(|commands: &mut Commands| say(commands, "immediate")).immediate_commands(),
        System::new(|log: ResMut<Log>| log.say("late")).update_in_group(LateSimulationGroup),
        System::new(|log: ResMut<Log>| log.say("draw")).update_in_group(PresentationGroup),
    ]);
    app.update_by(std::time::Duration::ZERO).unwrap();
    assert_eq!(
        take_log(&mut app),
        "EndInitialization BeginSimulation BeginFixedStep fixed EndFixedStep immediate late EndSimulation default \
         BeginPresentation draw EndPresentation"
    );
    assert!(frame(&mut app).starts_with("BeginInitialization fixed"));
}

#[test]
fn a_failed_command_names_its_system() {
    fn careless(commands: &mut Commands) {
        commands.instantiate(Entity::NULL);
    }

    let error = app_with([System::new(careless)]).update().unwrap_err().to_string();
    assert!(error.contains("careless") && error.contains("null"), "{error}");
}
