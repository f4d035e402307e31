//! Drawing never changes the game.

use std::time::Duration;

use kiln_ecs::prelude::*;

use crate::arena::Pad;
use crate::support::*;

#[derive(Component, Clone, Copy, Debug, PartialEq)]
struct Health(u32);

#[derive(Component, Clone)]
struct Follows(Entity);

#[derive(Resource, Clone, Default)]
struct Seen(Vec<f32>);

fn order(world: &World) -> Vec<(Entity, Health)> {
    world
        .read::<(Entity, &Health), Without<Transient>>()
        .iter()
        .map(|(entity, health)| (entity, *health))
        .collect()
}

#[test]
fn no_mix_of_textures_particles_and_rollbacks_changes_the_order_the_handles_or_the_hash() {
    for seed in 0..kiln_tests::cases(60) {
        let mut random = fastrand::Rng::with_seed(seed);
        let [mut plain, mut drawn] = [World::new(), World::new()];
        let mut snapshots = vec![[&plain, &drawn].map(|world| world.snapshot().unwrap())];
        for step in 0..120 {
            let some = random.choice(order(&plain)).map(|(entity, _)| entity);
            let other = random.choice(order(&plain)).map(|(entity, _)| entity);
            let both = [&mut plain, &mut drawn];
            match (random.u8(..13), some) {
                (0..3, _) | (_, None) => both
                    .into_iter()
                    .for_each(|world| _ = world.spawn((Health(step), LocalTransform::IDENTITY))),
                (3, Some(some)) => both.into_iter().for_each(|world| _ = world.despawn(some)),
                (4, Some(some)) => {
                    both.into_iter().for_each(|world| world.add(some, Name::new("Named")).unwrap())
                }
                (5, Some(some)) => both.into_iter().for_each(|world| _ = world.set_parent(some, other)),
                (6, _) => snapshots.push(both.map(|world| world.snapshot().unwrap())),
                (7, _) => both
                    .into_iter()
                    .zip(random.choice(&snapshots).unwrap())
                    .for_each(|(world, past)| world.restore(past)),
                (8, Some(some)) => drawn.add(some, (Texture(some), Interpolated::default())).unwrap(),
                (9, Some(some)) => drawn.remove::<Texture>(some),
                (10, Some(some)) => {
                    _ = drawn.spawn((Transient, Health(0), LocalTransform::IDENTITY, Parent(some)))
                }
                (11, _) => _ = drawn.spawn((Transient, Health(0))),
                _ => {
                    _ = drawn
                        .read::<Entity, With<Transient>>()
                        .iter()
                        .next()
                        .map(|spark| drawn.despawn(spark))
                }
            }
            assert_eq!(
                (order(&drawn), drawn.state_hash()),
                (order(&plain), plain.state_hash()),
                "seed {seed}, step {step}"
            );
            assert!(
                drawn.read::<(Entity, &Texture), ()>().iter().all(|(entity, texture)| texture.0 == entity)
            );
            assert!(drawn.read::<&Parent, With<Transient>>().iter().all(|parent| drawn.is_alive(parent.0)));
        }
        let [plain, drawn] = [plain, drawn].map(|world| {
            let mut resumed = World::new();
            resumed.register_component::<Health>();
            SavedWorld::from_world(&world).unwrap().resume(&mut resumed).unwrap();
            (resumed.len(), resumed.state_hash())
        });
        assert_eq!(plain, drawn, "seed {seed}");
    }
}

#[test]
fn a_match_has_the_same_hash_at_every_tick_whatever_is_drawn_and_however_often() {
    let mut plain = Match::local(app_of(arena(), [])).unwrap();
    let mut drawn = Match::local(drawn_arena([])).unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    let mut most_sparks = 0;
    while drawn.tick().0 < 300 {
        drawn
            .update_with(Duration::from_millis(random.u64(..40)), |_, tick| [pad(0, tick), pad(1, tick)])
            .unwrap();
        let behind = drawn.tick().since(plain.tick());
        play(&mut plain, behind);
        assert_eq!(drawn.world().state_hash(), plain.world().state_hash(), "tick {}", drawn.tick());
        most_sparks = most_sparks.max(drawn.world().read::<Entity, With<Transient>>().count());
    }
    assert!(most_sparks > 20, "{most_sparks}");
}

fn push(parents: Query<&mut LocalTransform, (With<Health>, Without<Parent>)>) {
    parents.into_iter().for_each(|place| place.position.x += 1.0);
}

fn look(children: Query<&LocalToWorld, With<Parent>>, seen: ResMut<Seen>) {
    seen.0.extend(children.iter().map(|place| place.position().x));
}

fn at(x: f32) -> LocalTransform {
    LocalTransform { position: Vec3::X * x, ..LocalTransform::IDENTITY }
}

#[test]
fn outside_a_match_fixed_ticks_do_not_depend_on_the_frame_rate() {
    let outcomes = [(1, 12), (3, 4), (4, 3)].map(|(ticks, frames)| {
        let mut app = bare_app([
            System::new(look).update_in_group(FixedStepGroup),
            System::new(push).update_in_group(FixedStepGroup),
        ]);
        let world = app.world_mut();
        world.insert_resource(Seen::default());
        let parent = world.spawn((Health(1), at(0.0)));
        world.spawn((at(100.0), Parent(parent)));
        (0..frames).for_each(|_| app.update_by(TICK * ticks).unwrap());
        (app.world().resource::<Seen>().unwrap().0.clone(), app.world().state_hash())
    });
    assert_eq!(outcomes[0].0[..4], [100.0, 101.0, 102.0, 103.0]);
    assert!(outcomes.iter().all(|outcome| *outcome == outcomes[0]), "{outcomes:?}");
}

#[test]
fn ticks_see_the_same_with_presentation_switched_off() {
    fn hatch(mut has_hatched: Local<bool>, commands: &mut Commands) {
        if !std::mem::replace(&mut *has_hatched, true) {
            let parent = commands.spawn(at(20.0));
            commands.spawn((at(30.0), Parent(parent)));
        }
    }
    let outcomes = [true, false].map(|is_drawn| {
        let mut app = bare_app([
            System::new(look).update_in_group(FixedStepGroup),
            System::new(hatch).update_in_group(LateSimulationGroup),
        ]);
        app.world_mut().insert_resource(Seen::default());
        app.schedule_mut().set_enabled(PresentationGroup, is_drawn).unwrap();
        (0..3).for_each(|_| app.update_by(TICK).unwrap());
        (app.world().resource::<Seen>().unwrap().0.clone(), app.world().state_hash())
    });
    assert_eq!(outcomes[0].0, [50.0, 50.0]);
    assert_eq!(outcomes[0], outcomes[1]);
}

#[test]
fn a_local_is_hashed_unless_it_is_presentations() {
    fn remember(seen: Res<Seen>, mut most: Local<u64>) {
        *most = most.max(seen.0.len() as u64);
    }
    let hashes = |system: fn() -> System| {
        [0, 1].map(|len| {
            let mut app = bare_app([system()]);
            app.world_mut().insert_resource(Seen(vec![0.0; len]));
            app.update_by(TICK).unwrap();
            app.world_mut().insert_resource(Seen::default());
            app.world().state_hash()
        })
    };
    let [ruled, drawn] = [
        hashes(|| System::new(remember)),
        hashes(|| System::new(remember).update_in_group(PresentationGroup)),
    ];
    assert!(ruled[0] != ruled[1] && drawn[0] == drawn[1]);
}

#[test]
fn a_restored_entity_does_not_wear_the_texture_of_one_that_had_its_handle() {
    let mut world = World::new();
    let empty = world.snapshot().unwrap();
    let knight = world.spawn(Health(1));
    let with_knight = world.snapshot().unwrap();
    world.restore(&empty);
    let slime = world.spawn((Health(2), Texture(Entity::default())));
    let spark = world.spawn((Transient, Parent(slime)));
    assert_eq!(slime, knight);
    world.restore(&with_knight);
    assert_eq!((world.get(knight), world.get::<Texture>(knight)), (Some(&Health(1)), None));
    assert!(!world.is_alive(spark));
}

#[test]
fn only_presentation_sees_resumed_entities_as_added() {
    fn dress(new: Query<Entity, Added<Health>>, commands: &mut Commands) {
        new.iter().for_each(|entity| commands.add(entity, Texture(entity)));
    }
    fn welcome(new: Query<Entity, Added<Health>>, seen: ResMut<Seen>) {
        seen.0.extend(new.iter().map(|_| 1.0));
    }
    let new_app = || {
        let mut app = bare_app([System::new(dress).update_in_group(PresentationGroup), System::new(welcome)]);
        app.world_mut().register_component::<Health>();
        app.world_mut().insert_resource(Seen::default());
        app
    };
    let mut first = new_app();
    let knight = first.world_mut().spawn(Health(1));
    first.update_by(TICK).unwrap();
    let saved = first.save().unwrap();
    for mut app in [first, new_app()] {
        app.resume(&saved).unwrap();
        app.update_by(TICK).unwrap();
        assert_eq!(app.world().get(knight), Some(&Texture(knight)));
        assert_eq!(app.world().resource::<Seen>().unwrap().0.len(), 1);
    }
}

#[test]
fn saves_leave_no_shell_of_an_entity_that_had_only_transient_components() {
    let mut app = bare_app([]);
    for _ in 0..10 {
        app.world_mut().spawn(Texture(Entity::default()));
        let saved = app.save().unwrap();
        app.resume(&saved).unwrap();
    }
    assert!(app.world().is_empty());
}

#[test]
fn the_handle_of_a_transient_entity_in_the_state_is_an_error() {
    let mut world = World::new();
    let spark = world.spawn(Transient);
    world.spawn(Follows(spark));
    for error in [world.snapshot().unwrap_err(), SavedWorld::from_world(&world).unwrap_err()] {
        assert_says(error, &["Follows", "`Transient` entity"]);
    }
}

#[test]
fn a_matchs_ticks_never_see_a_transient_entity() {
    fn count(all: Query<&Health>, seen: ResMut<Seen>) {
        seen.0.push(all.iter().count() as f32);
    }
    let mut app = bare_app([System::new(count)]);
    app.world_mut().insert_resource(Seen::default());
    let knight = app.world_mut().spawn((Health(1), at(5.0)));
    let mut game = Match::<Pad>::local(app).unwrap();
    let label = game.view(|world| world.spawn((Transient, Health(2), at(1.0), Parent(knight)))).unwrap();
    play(&mut game, 2);
    assert_eq!(game.world().resource::<Seen>().unwrap().0, [1.0, 1.0]);
    assert_eq!(game.world().get::<LocalToWorld>(label).unwrap().position().x, 6.0);
}

#[test]
fn presentation_that_writes_the_state_is_named() {
    fn heal(all: Query<&mut Health>) {
        all.into_iter().for_each(|health| health.0 += 1);
    }
    fn summon(commands: &mut Commands) {
        commands.spawn(Health(1));
    }
    fn forget(world: &mut World) {
        world.insert_resource(Seen::default());
    }
    fn note(seen: ResMut<Seen>) {
        seen.0.clear();
    }
    let first_frame = |system: System| {
        let mut app = bare_app([system.update_in_group(PresentationGroup)]);
        app.world_mut().spawn(Health(1));
        Match::local(app)?.update_by(TICK, &[Pad::default()])
    };
    for (system, name, deed) in [
        (System::new(heal), "heal", "Health"),
        (System::new(summon), "summon", "spawned"),
        (System::new(forget), "forget", "Seen"),
        (System::new(note), "note", "Seen"),
    ] {
        assert_says(first_frame(system).unwrap_err(), &[name, deed, "only the view"]);
    }

    fn fade(sparks: Query<&mut Health, With<Transient>>, commands: &mut Commands) {
        sparks.into_iter().for_each(|health| health.0 += 1);
        commands.spawn((Transient, Health(0)));
    }
    first_frame(System::new(fade)).unwrap();
}
