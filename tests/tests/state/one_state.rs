//! A world holds the state of its systems, and what it saves can be resumed.

use std::time::Duration;

use kiln_ecs::prelude::*;

use crate::support::*;

#[derive(Resource, Clone, Default)]
struct Heard(usize);

#[derive(Event, Clone)]
struct Knock;

fn listen(mut runs: Local<u32>, mut knocks: EventReader<Knock>, heard: ResMut<Heard>) {
    *runs += 1;
    heard.0 += knocks.read().len();
}

fn app_with(system: System) -> App {
    let mut app = App::with_selection(Selection::none().with_system(system)).unwrap();
    app.world_mut().insert_resource(Heard(0));
    app
}

fn heard(app: &App) -> usize {
    app.world().resource::<Heard>().unwrap().0
}

fn knowing<T: Component>() -> App {
    let mut app = App::with_selection(Selection::none()).unwrap();
    app.world_mut().register_component::<T>();
    app
}

fn saved_with<T: Component>(value: T) -> (SavedWorld, Entity) {
    let mut game = knowing::<T>();
    let entity = game.world_mut().spawn(value);
    (save(&game), entity)
}

#[test]
fn a_world_and_its_app_have_one_snapshot_and_one_save() {
    let mut game = app_with(System::new(listen));
    game.world_mut().send(Knock);
    frame(&mut game);
    let (snapshot, hash) = (game.world().snapshot().unwrap(), game.world().state_hash());
    let saved = SavedWorld::from_world(game.world()).unwrap();
    assert_eq!(saved.as_bytes(), game.save().unwrap().as_bytes());
    let [mut restored, mut resumed] = [(); 2].map(|()| app_with(System::new(listen)));
    restored.world_mut().restore(&snapshot);
    saved.resume(resumed.world_mut()).unwrap();
    for mut app in [restored, resumed] {
        assert_eq!(app.world().state_hash(), hash);
        frame(&mut app);
        assert_eq!(heard(&app), 1);
    }
    let mut bare = World::new();
    assert_says(&saved.resume_with(&mut bare, &Default::default()).unwrap()[0], &["listen", "dropped"]);
}

#[test]
fn the_hash_covers_locals_and_switches() {
    let hash = |step: u32| {
        let mut app = app_with(System::new(move |mut sum: Local<u32>| *sum += step));
        frame(&mut app);
        app.world().state_hash()
    };
    assert_eq!(hash(1), hash(1));
    assert_ne!(hash(1), hash(2));
    let mut app = app_with(System::new(listen));
    let before = app.world().state_hash();
    app.schedule_mut().set_enabled(listen, false).unwrap();
    assert_ne!(app.world().state_hash(), before);
}

#[test]
fn running_systems_cannot_be_copied_or_replaced() {
    #[derive(Resource)]
    #[resource(transient)]
    struct Past(kiln_ecs::Snapshot, SavedWorld);

    let mut app = app_with(System::new(|world: &mut World| {
        let Past(snapshot, saved) = world.remove_resource().unwrap();
        assert_says(world.snapshot().unwrap_err(), &["between two frames"]);
        assert_says(SavedWorld::from_world(world).unwrap_err(), &["between two frames"]);
        assert_says(saved.resume(world).unwrap_err(), &["between two frames"]);
        world.insert_resource(Heard(1));
        world.restore(&snapshot);
    }));
    let past = Past(app.snapshot().unwrap(), save(&app));
    app.world_mut().insert_resource(past);
    assert_says(app.update().unwrap_err(), &["between two frames"]);
    assert_eq!(heard(&app), 1);
    app.snapshot().unwrap();
}

#[test]
fn opaque_events_are_read_once_after_a_resume_and_unread_ones_are_not_dropped() {
    #[derive(Event)]
    #[event(opaque)]
    struct Packet;

    fn receive(mut packets: EventReader<Packet>, heard: ResMut<Heard>) {
        heard.0 += packets.read().len();
    }

    let send_ten = |app: &mut App| (0..10).for_each(|_| app.world_mut().send(Packet));
    let mut game = app_with(System::new(receive));
    send_ten(&mut game);
    assert_says(game.save().unwrap_err(), &["unread event `Packet`", "transient"]);
    assert_says(game.snapshot().unwrap_err(), &["unread event `Packet`", "clone"]);
    frame(&mut game);
    let saved = save(&game);
    for mut app in [app_with(System::new(receive)), game] {
        app.resume(&saved).unwrap();
        send_ten(&mut app);
        frame(&mut app);
        assert_eq!(heard(&app), 20);
    }
}

#[test]
fn a_field_that_goes_as_another_comes_needs_an_alias_or_retiring() {
    #[derive(Component, Clone)]
    struct Purse {
        gold: u32,
    }
    #[derive(Component, Clone)]
    #[component(name = "Purse")]
    struct Renamed {
        #[data(default)]
        coins: u32,
    }
    #[derive(Component, Clone)]
    #[component(name = "Purse")]
    #[data(retired = "gold")]
    struct Meant {
        #[data(default)]
        coins: u32,
    }
    #[derive(Component)]
    #[component(retired, name = "Purse")]
    struct Gone;

    let (saved, _) = saved_with(Purse { gold: 500 });
    let error = knowing::<Renamed>().resume(&saved).unwrap_err();
    assert_says(error, &["`Purse.gold`", "`coins`", "alias = \"gold\"", "retired = \"gold\""]);
    for (mut app, dropped) in
        [(knowing::<Meant>(), "`Purse.gold` is gone"), (knowing::<Gone>(), "`Purse` is retired")]
    {
        app.resume(&saved).unwrap();
        assert_says(app.resume_report(), &[dropped]);
    }
}

#[test]
fn a_migration_that_could_never_run_is_refused() {
    #[derive(Component, Clone)]
    struct Fuse(u32);
    #[derive(Component, Clone)]
    #[component(name = "Fuse")]
    #[data(from = Fuse)]
    struct Millis(u32);
    impl From<Fuse> for Millis {
        fn from(old: Fuse) -> Self {
            Self(old.0 * 1000)
        }
    }

    let mut later = knowing::<Millis>();
    assert_says(later.resume(&saved_with(Fuse(3)).0).unwrap_err(), &["can never run", "rename the field"]);
    later.world_mut().spawn(Millis(1));
    assert_says(later.save().unwrap_err(), &["can never run"]);
}

#[test]
fn a_new_requirement_is_met_and_an_old_one_is_not_met_again() {
    #[derive(Component, Clone, Default)]
    struct Shield;
    #[derive(Component, Clone)]
    struct Knight;
    #[derive(Component, Clone)]
    #[component(name = "Knight", requires = Shield)]
    struct Armed;

    let (saved, knight) = saved_with(Knight);
    let mut later = knowing::<Armed>();
    later.resume(&saved).unwrap();
    assert!(later.world().has::<Shield>(knight));
    later.world_mut().remove::<Shield>(knight);
    later.resume(&save(&later)).unwrap();
    assert!(!later.world().has::<Shield>(knight));
}

mod old_modes {
    #[derive(kiln_ecs::State, Clone, Default)]
    pub enum Mode {
        #[default]
        Intro,
        Play,
    }
}

mod new_modes {
    #[derive(kiln_ecs::State, Clone, Default)]
    pub enum Mode {
        #[default]
        Play,
    }
}

#[test]
fn a_variant_that_the_state_has_left_can_be_deleted() {
    let app_of = |module| {
        App::with_selection(Selection::none().with_module(&format!("{}::{module}", module_path!()))).unwrap()
    };
    let (mut game, mut later) = (app_of("old_modes"), app_of("new_modes"));
    frame(&mut game);
    assert_says(later.resume(&save(&game)).unwrap_err(), &["no longer has the variant `Intro`"]);
    game.world_mut().set_state(old_modes::Mode::Play);
    frame(&mut game);
    later.resume(&save(&game)).unwrap();
    assert!(later.world().state::<new_modes::Mode>().is_some());
    assert_says(later.resume_report(), &["previous value of `Mode`"]);
}

#[test]
fn the_fixed_step_is_the_programs_unless_only_the_game_has_changed_it() {
    let set_step = |app: &mut App, millis| {
        app.world_mut().resource_or_default::<Time>().set_fixed_step(Duration::from_millis(millis))
    };
    let mut game = app_with(System::new(listen));
    set_step(&mut game, 20);
    frame(&mut game);
    set_step(&mut game, 5);
    for (programs, expected) in [(20, 5), (40, 40)] {
        let mut later = app_with(System::new(listen));
        set_step(&mut later, programs);
        for _ in 0..2 {
            later.resume(&save(&game)).unwrap();
            assert_eq!(later.world().resource::<Time>().unwrap().fixed_step().as_millis(), expected);
        }
    }
}

#[test]
fn namesakes_and_generic_components_resume() {
    #[derive(Component, Clone)]
    struct Health(u32);
    #[derive(Component, Clone)]
    #[component(name = "Health")]
    struct Vigour(u32);
    #[derive(Component, Clone)]
    struct Boxed<T>(T);

    let new = || app_with(System::new(|_: Query<(&Health, &Vigour, &Boxed<u8>)>| {}));
    let (mut game, mut later) = (new(), new());
    let hero = game.world_mut().spawn((Vigour(3), Boxed(4_u8)));
    later.resume(&save(&game)).unwrap();
    assert!(later.world().has::<Vigour>(hero) && later.world().has::<Boxed<u8>>(hero));
    game.world_mut().spawn(Boxed(true));
    assert_says(game.save().unwrap_err(), &["register_component::<Boxed<bool>>"]);
}

#[test]
fn a_reference_in_a_local_survives_the_unloading_of_its_section() {
    let mut baked = World::new();
    let section = SceneSection(1);
    baked.spawn((kiln_ecs::EntityGuid(kiln_ecs::guid::Guid::from_bits(1)), Name::new("Well"), section));
    let file = EntityScene::from_world(&baked, &Default::default()).unwrap();
    let mut app = app_with(System::new(
        |mut well: Local<Option<Entity>>, named: Query<Entity, With<Name>>, heard: ResMut<Heard>| {
            *well = well.or(named.iter().next());
            heard.0 += usize::from(*well == named.iter().next());
        },
    ));
    let scene = file.load(app.world_mut()).unwrap();
    frame(&mut app);
    scene.unload_section(app.world_mut(), section).unwrap();
    file.load_section(app.world_mut(), scene, section).unwrap();
    frame(&mut app);
    assert_eq!(heard(&app), 2);
}
