//! The trees of baked objects in a running game: from source and shipped, opened and closed at either pace.

use kiln_ecs::diff::{OutputFilter, Precedence};
use kiln_ecs::prelude::*;

use crate::kit::{Breeds, Chest};
use crate::support::*;

mod loot {
    use kiln_ecs::prelude::*;

    use crate::kit::Chest;

    #[derive(Authoring, Component, Clone)]
    #[authoring(bake)]
    #[component(requires = Awake)]
    pub struct Monster(pub u32);

    #[derive(Component, Clone, Default)]
    pub struct Awake;

    #[observer]
    fn drop_loot(_: On<Despawn, Chest>, commands: &mut Commands) {
        commands.spawn(Name::new("Loot"));
    }
}

/// An object that is in the output, and never moves.
fn fixed(name: &str, children: &[String]) -> String {
    with(name, r#""Lamp": 1"#, children)
}

fn moving(name: &str, children: &[String]) -> String {
    with(name, r#""Chest": (capacity: 1, coins: 1)"#, children)
}

fn in_section(index: i32, name: &str, children: &[String]) -> String {
    with(name, &format!(r#""Lamp": 1, "Section": (index: {index})"#), children)
}

fn with(name: &str, components: &str, children: &[String]) -> String {
    let children = children.join(", ");
    format!(
        r#"(name: "{name}", id: "{name}", position: (1, 0, 0), components: {{ {components} }}, children: [{children}])"#
    )
}

/// Runs `check` for each form of file and each pace.
fn each_way(check: impl Fn(&Levels, &str, Pace)) {
    for name in ["level.ron", "level.entities"] {
        for pace in [Pace::Blocking, Pace::Streamed] {
            let levels = Levels::new();
            levels.write("hut.ron", &[fixed("Hut", &[with("Empty", "", &[fixed("Stove", &[])])])]);
            check(&levels, name, pace);
        }
    }
}

fn opened(mut app: App, name: &str, pace: Pace) -> (App, SceneId) {
    let scene = requests(&mut app).open(name, pace);
    serve(&mut app);
    (app, scene)
}

fn close(app: &mut App, scene: SceneId, pace: Pace) {
    requests(app).close(scene, pace);
    serve(app);
}

fn despawn(app: &mut App, name: &str) {
    let entity = named(app, name);
    app.world_mut().despawn(entity);
}

fn x_of(app: &App, name: &str) -> f32 {
    app.world().get::<LocalToWorld>(named(app, name)).unwrap().position().x
}

fn hut() -> String {
    r#"(prefab: "hut.ron")"#.to_owned()
}

fn nest() -> String {
    object("Nest", r#""Nest": "hut.ron""#)
}

fn instantiate(app: &mut App) -> Entity {
    let template = app.world().get::<Breeds>(named(app, "Nest")).unwrap().0;
    app.world_mut().instantiate(template).unwrap()
}

/// The names of the entities that a query sees, sorted.
fn active(app: &App) -> Vec<String> {
    let mut names: Vec<_> = app.world().read::<&Name, ()>().iter().map(Name::to_string).collect();
    names.sort();
    names
}

#[test]
fn a_placed_prefab_is_switched_off_copied_and_despawned_whole() {
    each_way(|levels, name, pace| {
        levels.write(name, &[hut(), fixed("Well", &[])]);
        let (mut app, scene) = opened(levels.app(), name, pace);
        let hut = named(&app, "Hut");
        app.world_mut().set_active(hut, false).unwrap();
        assert_eq!(active(&app), ["Well"]);
        app.world_mut().set_active(hut, true).unwrap();

        let copy = app.world_mut().instantiate(hut).unwrap();
        assert_eq!(active(&app), ["Hut", "Hut", "Stove", "Stove", "Well"]);
        app.world_mut().despawn(hut);
        assert_eq!(app.world().get(named(&app, "Stove")), Some(&PartOf(copy)));
        close(&mut app, scene, pace);
        assert!(app.world().is_empty());
    });
}

#[test]
fn a_part_that_is_taken_out_outlives_its_owner() {
    each_way(|levels, name, pace| {
        levels.write(name, &[nest(), fixed("Well", &[fixed("Bucket", &[])])]);
        let (mut app, _) = opened(levels.app(), name, pace);
        let instance = instantiate(&mut app);
        let stove = app.world().sources::<PartOf>(instance).next().unwrap();
        for part in [stove, named(&app, "Bucket")] {
            app.world_mut().set_parent(part, None).unwrap();
        }
        app.world_mut().despawn(instance);
        despawn(&mut app, "Well");
        assert_eq!(active(&app), ["Bucket", "Nest", "Stove"]);
    });
}

#[test]
fn closing_takes_what_was_attached_and_spares_what_has_left() {
    each_way(|levels, name, pace| {
        levels.write(
            name,
            &[hut(), moving("Cart", &[moving("Crate", &[])]), fixed("Well", &[fixed("Bucket", &[])])],
        );
        let (mut app, scene) = opened(levels.app(), name, pace);
        let [bucket, hut, cargo] = ["Bucket", "Hut", "Crate"].map(|name| named(&app, name));
        app.world_mut().spawn((Name::new("Arrow"), Parent(bucket)));
        app.world_mut().leave_scene(hut).unwrap();
        app.world_mut().leave_scene(cargo).unwrap();
        close(&mut app, scene, pace);
        assert_eq!(names(&app), ["Crate", "Hut", "Stove"]);
        assert_eq!(x_of(&app, "Crate"), 2.0);
        despawn(&mut app, "Hut");
        assert_eq!(names(&app), ["Crate"]);
    });
}

#[test]
fn what_another_scenes_player_carries_outlives_its_scene() {
    each_way(|levels, name, pace| {
        levels.write(name, &[nest(), fixed("Well", &[fixed("Bucket", &[])]), moving("Raft", &[])]);
        levels.write("players.ron", &[moving("Hero", &[]), moving("Sailor", &[])]);
        let (mut app, scene) = opened(levels.app(), name, pace);
        app.open("players.ron").unwrap();
        let [hero, sailor, raft, well] = ["Hero", "Sailor", "Raft", "Well"].map(|name| named(&app, name));
        let instance = instantiate(&mut app);
        for (child, parent) in [(instance, hero), (well, hero), (sailor, raft)] {
            app.world_mut().set_parent(child, Some(parent)).unwrap();
        }
        close(&mut app, scene, pace);
        assert_eq!(names(&app), ["Bucket", "Hero", "Hut", "Sailor", "Stove", "Well"]);
        assert_eq!(x_of(&app, "Sailor"), 2.0);
        despawn(&mut app, "Hero");
        assert_eq!(names(&app), ["Sailor"]);
    });
}

fn app_with_loot(levels: &Levels) -> App {
    let mut app = App::with_selection(kit().with_module("state::scene_trees::loot")).unwrap();
    app.set_scene_folder(SceneFolder::new(levels.folder()));
    app
}

#[test]
fn closing_drops_no_loot() {
    each_way(|levels, name, pace| {
        levels.write(name, &[fixed("Den", &[moving("Orc", &[])]), fixed("Pit", &[moving("Imp", &[])])]);
        let (mut app, scene) = opened(app_with_loot(levels), name, pace);
        despawn(&mut app, "Den");
        let imp = named(&app, "Imp");
        app.world_mut().spawn((Chest { capacity: 1, coins: 1 }, Parent(imp)));
        close(&mut app, scene, pace);
        assert_eq!(names(&app), ["Loot"]);
    });
}

#[test]
fn parts_come_and_go_with_their_sections() {
    each_way(|levels, name, pace| {
        let wing = in_section(1, "Wing", &[fixed("Bed", &[]), in_section(2, "Attic", &[])]);
        levels.write(name, &[fixed("House", &[wing])]);
        let (mut app, scene) = opened(levels.app(), name, pace);
        assert!(app.scene_warnings(scene).is_empty());
        requests(&mut app).unload_section(scene, SceneSection(0), pace);
        assert!(matches!(serve(&mut app)[..], [SceneEvent::Failed { .. }]));
        let reload = |app: &mut App, meanwhile: &dyn Fn(&mut App)| {
            requests(app).unload_section(scene, SceneSection(1), pace);
            serve(app);
            assert_eq!(names(app), ["Attic", "House"]);
            meanwhile(app);
            requests(app).load_section(scene, SceneSection(1), pace);
            serve(app);
        };
        reload(&mut app, &|_| {});
        let house = named(&app, "House");
        app.world_mut().set_active(house, false).unwrap();
        assert_eq!((names(&app).len(), active(&app).len()), (4, 0));
        reload(&mut app, &|app| despawn(app, "House"));
        assert!(app.world().is_empty());
    });
}

/// Brings the app's one scene up to `objects`.
fn update(
    app: &mut App,
    levels: &Levels,
    objects: &[String],
    precedence: Precedence,
) -> kiln_ecs::scenes::CatchUpReport {
    let scene = app.world().scenes().next().unwrap();
    levels.bake(objects).catch_up(app.world_mut(), scene, precedence).unwrap()
}

#[test]
fn an_object_that_is_moved_out_of_a_removed_owner_lives_with_its_guests() {
    for (kind, precedence) in
        [(fixed as fn(&str, &[String]) -> String, Precedence::Game), (moving, Precedence::Scene)]
    {
        each_way(|levels, name, pace| {
            levels.write(name, &[kind("Old", &[kind("Shelf", &[kind("Jar", &[])])]), fixed("New", &[])]);
            levels.write("players.ron", &[moving("Fly", &[])]);
            let (mut app, scene) = opened(levels.app(), name, pace);
            app.open("players.ron").unwrap();
            let [jar, fly] = ["Jar", "Fly"].map(|name| named(&app, name));
            app.world_mut().set_parent(fly, Some(jar)).unwrap();
            levels
                .bake(&[fixed("New", &[kind("Jar", &[])])])
                .catch_up(app.world_mut(), scene, precedence)
                .unwrap();
            assert_eq!(names(&app), ["Fly", "Jar", "New"]);
            assert_eq!(app.world().get(fly), Some(&Parent(jar)));
            despawn(&mut app, "New");
            assert!(app.world().is_empty());
        });
    }
}

#[test]
fn what_is_added_inside_a_despawned_object_does_not_appear() {
    for kind in [fixed, moving] {
        each_way(|levels, name, pace| {
            levels.write(name, &[kind("Shed", &[]), fixed("Rake", &[]), nest()]);
            let (mut app, _) = opened(levels.app(), name, pace);
            despawn(&mut app, "Shed");
            let instance = instantiate(&mut app);
            let stove = app.world().sources::<PartOf>(instance).next().unwrap();
            app.world_mut().despawn(stove);

            levels.write(
                "hut.ron",
                &[fixed("Hut", &[with("Empty", "", &[fixed("Stove", &[fixed("Pan", &[])])])])],
            );
            let shed = kind("Shed", &[kind("Shelf", &[kind("Jar", &[])]), fixed("Rake", &[])]);
            update(&mut app, levels, &[shed, nest()], Precedence::Scene);
            assert_eq!(active(&app), ["Hut", "Nest", "Rake"]);
            assert!(!app.world().has::<PartOf>(named(&app, "Rake")));
            instantiate(&mut app);
            assert_eq!(active(&app), ["Hut", "Hut", "Nest", "Pan", "Rake", "Stove"]);
        });
    }
}

#[test]
fn a_patch_does_not_bring_back_a_required_component() {
    let levels = Levels::new();
    levels.write("den.ron", &[object("Orc", r#""Monster": 1"#)]);
    let mut app = app_with_loot(&levels);
    app.open_live("den.ron").unwrap();
    let orc = named(&app, "Orc");
    assert!(app.world().has::<loot::Awake>(orc));
    app.world_mut().remove::<loot::Awake>(orc);
    levels.write("den.ron", &[object("Orc", r#""Monster": 2, "Lamp": 1"#)]);
    until(&mut app, |app| app.world().get::<loot::Monster>(orc).unwrap().0 == 2);
    assert!(!app.world().has::<loot::Awake>(orc));
}

#[test]
fn a_save_from_before_owners_gains_them_without_a_word() {
    let levels = Levels::new();
    let objects = [
        fixed("House", &[fixed("Bed", &[]), fixed("Cup", &[])]),
        fixed("Shed", &[fixed("Rake", &[])]),
        moving("Hero", &[]),
    ];
    let mut baked = World::with_selection(kit());
    levels.bake(&objects).load(&mut baked).unwrap();
    let old = EntityScene::from_world(&baked, &OutputFilter::new().hide_component::<PartOf>()).unwrap();
    levels.write_bytes("town.entities", old.as_bytes());
    let (mut game, _) = opened(levels.app(), "town.entities", Pace::Blocking);
    despawn(&mut game, "Shed");
    let [cup, hero] = ["Cup", "Hero"].map(|name| named(&game, name));
    game.world_mut().set_parent(cup, Some(hero)).unwrap();

    levels.write("town.entities", &objects);
    let mut later = levels.app();
    later.resume(&save(&game)).unwrap();
    assert_eq!(later.resume_report().to_string(), "`town.entities` is unchanged");
    despawn(&mut later, "House");
    assert_eq!(names(&later), ["Cup", "Hero", "Rake"]);
}

#[test]
fn every_way_to_open_a_scene_takes_the_same_path() {
    let levels = Levels::new();
    levels.write("caves/pit.ron", &[fixed("Pit", &[])]);
    let mut app = new_app();
    let embedded = levels.bake(&[fixed("Menu", &[])]);
    app.set_scene_folder(SceneFolder::new(levels.folder()).live(true).embed("menu.ron", embedded));
    for (path, is_live) in [("caves/pit.ron", true), ("menu.ron", false)] {
        let scenes = [
            app.open(path).unwrap(),
            app.open_live(path).unwrap(),
            requests(&mut app).open(path, Pace::Blocking),
        ];
        serve(&mut app);
        for scene in scenes {
            assert_eq!(scene.path(app.world()), Some(path.as_ref()));
            assert_eq!(app.live_scene(scene).is_some(), is_live);
        }
    }
    assert_eq!(names(&app), ["Menu", "Menu", "Menu", "Pit", "Pit", "Pit"]);
}
