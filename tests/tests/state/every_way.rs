//! An update leaves the same progress, whether it finds the level saved, running or restored; loaded, unloaded or put
//! away; and at either pace.

use kiln_ecs::prelude::*;
use kiln_ecs::{Prefab, SceneFolder};

use crate::kit::{Breeds, Chest, Climate, Watches};
use crate::support::*;

const CAVE: SceneSection = SceneSection(1);
const TOWER: SceneSection = SceneSection(2);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Update {
    Resumed,
    /// Resumed, with the level as an `.entities` file.
    Shipped,
    Live,
    /// Live, and then back to a snapshot from before the update.
    Restored,
}

impl Update {
    fn is_live(self) -> bool {
        matches!(self, Self::Live | Self::Restored)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Level {
    Loaded,
    Unloaded(Pace),
    PutAway(Pace),
}

fn ways() -> impl Iterator<Item = (Update, Level)> {
    let away = [Pace::Blocking, Pace::Streamed].map(|pace| [Level::Unloaded(pace), Level::PutAway(pace)]);
    let updates = [Update::Resumed, Update::Shipped, Update::Live, Update::Restored];
    let levels = [Level::Loaded].into_iter().chain(away.into_iter().flatten());
    levels.flat_map(move |level| updates.map(|update| (update, level)))
}

type Files<'a> = &'a [(&'a str, String)];

#[track_caller]
fn serve_all(app: &mut App) {
    let answers = serve(app);
    assert!(!answers.iter().any(|answer| matches!(answer, SceneEvent::Failed { .. })), "{answers:?}");
}

/// Plays `level.ron` as it is `before`, and gives the game once it has taken in the files `after`.
fn updated((update, level): (Update, Level), before: Files, play: &dyn Fn(&mut App), after: Files) -> App {
    let levels = Levels::new();
    let path = if update == Update::Shipped { "level.entities" } else { "level.ron" };
    let write = |files: Files| {
        files.iter().for_each(|(name, text)| levels.write_bytes(name, text));
        if update == Update::Shipped {
            let text = std::fs::read_to_string(levels.path("level.ron")).unwrap();
            levels.write_bytes(path, levels.bake_text(text).as_bytes());
        }
    };
    write(before);
    let mut app = new_app();
    app.set_scene_folder(SceneFolder::new(levels.folder()).live(update.is_live()));
    let scene = requests(&mut app).open(path, Pace::Blocking);
    serve_all(&mut app);
    play(&mut app);
    frame(&mut app);
    match level {
        Level::Loaded => {}
        Level::Unloaded(pace) => requests(&mut app).unload_section(scene, CAVE, pace),
        Level::PutAway(pace) => requests(&mut app).put_away(scene, pace),
    }
    serve_all(&mut app);
    let (saved, snapshot) = (save(&app), app.snapshot().unwrap());
    write(after);
    if !update.is_live() {
        app = levels.app();
        app.resume(&saved).unwrap();
    } else if !matches!(level, Level::PutAway(_)) {
        until(&mut app, |app| !app.reloads().is_empty());
    }
    if update == Update::Restored {
        app.restore(&snapshot);
    } else if update == Update::Shipped {
        // The memories now hold an update, which a save has to keep.
        app.resume(&save(&app)).unwrap();
    }
    match level {
        Level::Loaded => {}
        Level::Unloaded(pace) => requests(&mut app).load_section(scene, CAVE, pace),
        Level::PutAway(pace) => _ = requests(&mut app).open(path, pace),
    }
    serve_all(&mut app);
    frame(&mut app);
    levels.app().resume(&save(&app)).unwrap();
    app
}

/// Each chest's place, with `*` if it is empty.
fn chests(app: &App) -> String {
    let all = app.world().read::<(&Chest, &LocalToWorld), ()>();
    let mut all: Vec<_> = all.iter().map(|(chest, at)| (at.position().x as u32, chest.coins == 0)).collect();
    all.sort();
    all.iter()
        .map(|&(x, is_empty)| format!("{x}{}", if is_empty { "*" } else { "" }))
        .collect::<Vec<_>>()
        .join(" ")
}

#[track_caller]
fn assert_chests(before: &[String], play: impl Fn(&mut App), after: &[String], expected: &str) {
    for way in ways() {
        let app = updated(way, &[("level.ron", file(before))], &play, &[("level.ron", file(after))]);
        assert_eq!(chests(&app), expected, "{way:?}");
    }
}

/// An object in the cave that holds coins.
fn holder(name: &str, x: u32, capacity: u32, children: &[String]) -> String {
    let components = format!(r#""Chest": (capacity: {capacity}, coins: 5), "Section": (index: 1)"#);
    let children = children.join(",");
    format!(
        r#"(name: "{name}", position: ({x}, 0, 0), children: [{children}], components: {{ {components} }})"#
    )
}

fn chest_at(x: u32, capacity: u32) -> String {
    holder("Chest", x, capacity, &[])
}

/// An object of a prefab, which has no section.
fn part(name: &str, x: u32, children: &[String]) -> String {
    holder(name, x, 1, children).replace(r#", "Section": (index: 1)"#, "")
}

fn entity_at(app: &App, x: u32) -> Entity {
    let all = app.world().read::<(Entity, &LocalToWorld), (With<Chest>, Without<Prefab>)>();
    all.iter().find(|(_, at)| at.position().x as u32 == x).unwrap().0
}

fn looting(x: u32) -> impl Fn(&mut App) {
    move |app| {
        let chest = entity_at(app, x);
        app.world_mut().get_mut::<Chest>(chest).unwrap().coins = 0;
    }
}

fn despawning(x: u32) -> impl Fn(&mut App) {
    move |app| {
        let entity = entity_at(app, x);
        app.world_mut().despawn(entity);
    }
}

#[test]
fn namesakes_are_all_edited_and_one_is_inserted() {
    let after = [chest_at(7, 20), chest_at(1, 20), chest_at(2, 20)];
    assert_chests(&[chest_at(1, 9), chest_at(2, 9)], looting(1), &after, "1* 2 7");
}

#[test]
fn namesakes_are_all_moved_and_reordered() {
    let after = [chest_at(102, 2), chest_at(101, 1)];
    assert_chests(&[chest_at(1, 1), chest_at(2, 2)], looting(1), &after, "101* 102");
}

#[test]
fn namesakes_trade_their_values() {
    assert_chests(&[chest_at(1, 1), chest_at(2, 2)], looting(1), &[chest_at(1, 2), chest_at(2, 1)], "1* 2");
}

#[test]
fn namesakes_trade_their_places() {
    assert_chests(&[chest_at(1, 1), chest_at(2, 2)], looting(1), &[chest_at(2, 1), chest_at(1, 2)], "1 2*");
}

#[test]
fn an_object_is_deleted_and_its_namesake_is_edited() {
    assert_chests(&[chest_at(1, 9), chest_at(2, 9)], looting(1), &[chest_at(2, 20)], "2");
}

#[test]
fn a_group_is_inserted_that_differs_only_in_its_children() {
    let room = |chest: String| {
        format!(
            r#"(name: "Room", children: [{chest}], components: {{ "Section": (index: 1), "Stands": () }})"#
        )
    };
    let (old, new) = (room(chest_at(1, 9)), room(chest_at(7, 3)));
    assert_chests(std::slice::from_ref(&old), looting(1), &[new, old.clone()], "1* 7");
}

#[test]
fn a_namesake_of_a_grandparent_is_inserted() {
    let house = |x| holder("House", x, 1, &[holder("Room", 1, 2, &[chest_at(1, 9)])]);
    assert_chests(&[house(10)], looting(12), &[house(20), house(10)], "10 11 12* 20 21 22");
}

#[test]
fn a_namesake_of_the_parent_of_a_despawned_object_is_inserted() {
    let cart = |x| holder("Cart", x, 1, &[chest_at(1, 9)]);
    assert_chests(&[cart(10)], despawning(11), &[cart(20), cart(10)], "10 20 21");
}

#[test]
fn a_grandparent_is_renamed() {
    let house = |name, x| holder(name, x, 1, &[holder("Room", 1, 2, &[chest_at(1, 9)])]);
    let [before, after] = ["Hose", "House"].map(|name| [house(name, 10), house("Inn", 20)]);
    assert_chests(&before, looting(12), &after, "10 11 12* 20 21 22");
}

#[test]
fn a_parent_is_deleted_and_its_child_is_kept() {
    assert_chests(&[holder("Cart", 10, 1, &[chest_at(1, 9)])], looting(11), &[chest_at(11, 9)], "11*");
}

#[test]
fn an_object_gets_a_new_parent() {
    assert_chests(&[chest_at(11, 9)], looting(11), &[holder("Cart", 10, 1, &[chest_at(1, 9)])], "10 11*");
}

#[test]
fn another_copy_of_a_prefab_is_placed_first() {
    let hut = |x: u32| {
        format!(
            r#"(name: "Hut", prefab: "hut.ron", position: ({x}, 0, 0), components: {{ "Section": (index: 1) }})"#
        )
    };
    let before =
        [("hut.ron", file(&[part("Hut", 0, &[part("Coin", 1, &[])])])), ("level.ron", file(&[hut(10)]))];
    for way in ways() {
        let app = updated(way, &before, &despawning(11), &[("level.ron", file(&[hut(20), hut(10)]))]);
        assert_eq!(chests(&app), "10 20 21", "{way:?}");
    }
}

fn imp(children: &[String]) -> (&'static str, String) {
    ("imp.ron", file(&[part("Imp", 100, children)]))
}

fn nest() -> (&'static str, String) {
    ("level.ron", file(&[object("Nest", r#""Nest": "imp.ron""#), chest_at(1, 9)]))
}

/// Puts an imp in the cave, and empties its bag.
fn summon(app: &mut App) {
    let template = app.world().get::<Breeds>(named(app, "Nest")).unwrap().0;
    let world = app.world_mut();
    let imp = world.instantiate(template).unwrap();
    let members: Vec<_> = world.children(imp).chain([imp]).collect();
    members.into_iter().for_each(|member| world.add(member, CAVE).unwrap());
    frame(app);
    looting(101)(app);
}

#[test]
fn a_prefab_with_an_instance_is_edited() {
    let (bag, hat) = (part("Bag", 1, &[]), part("Hat", 2, &[]));
    for (before, after, expected) in [
        (vec![bag.clone()], vec![bag.clone(), hat.clone()], "1 100 101* 102"),
        (vec![bag.clone(), hat], vec![bag.clone()], "1 100 101*"),
        (vec![bag.clone()], vec![part("Sack", 1, &[])], "1 100 101*"),
        (vec![bag.clone()], vec![part("Bag", 2, &[]), bag], "1 100 101* 102"),
    ] {
        for way in ways() {
            let app = updated(way, &[imp(&before), nest()], &summon, &[imp(&after)]);
            assert_eq!(chests(&app), expected, "{way:?} {after:?}");
        }
    }
}

#[test]
fn a_saved_game_keeps_the_instances_of_a_dropped_template() {
    for way in ways().filter(|way| !way.0.is_live()) {
        let before = [imp(&[part("Bag", 1, &[])]), nest()];
        let app = updated(way, &before, &summon, &[("level.ron", file(&[chest_at(1, 9)]))]);
        assert_eq!(chests(&app), "1 100 101*", "{way:?}");
    }
}

#[track_caller]
fn assert_climate(play: impl Fn(&mut App), expected: Option<Climate>) {
    let level = |rain: u32| {
        let resources = format!(r#""Climate": (rain: {rain}, wind: 1)"#);
        [("level.ron", format!("(resources: {{ {resources} }}, objects: [{}])", chest_at(1, 9)))]
    };
    for way in ways() {
        let app = updated(way, &level(1), &play, &level(2));
        assert_eq!(app.world().resource::<Climate>().copied(), expected, "{way:?}");
    }
}

#[test]
fn a_resource_is_edited_that_the_game_has_changed() {
    assert_climate(blow, Some(Climate { rain: 2, wind: 7 }));
}

#[test]
fn a_resource_is_edited_that_the_game_has_removed() {
    assert_climate(|app| _ = app.world_mut().remove_resource::<Climate>(), None);
}

fn with_climate(object: &str, rain: u32) -> String {
    object.replacen("components: {", &format!(r#"components: {{ "Climate": (rain: {rain}, wind: 1),"#), 1)
}

fn blow(app: &mut App) {
    app.world_mut().resource_mut::<Climate>().unwrap().wind = 7;
}

#[test]
fn a_resource_moves_to_another_object() {
    let (sky, sea, sun) = (holder("Sky", 1, 1, &[]), holder("Sea", 2, 2, &[]), part("Sun", 3, &[]));
    let before = [("level.ron", file(&[with_climate(&sky, 1), sea.clone(), sun.clone()]))];
    let at_the_top =
        |objects| format!(r#"(resources: {{ "Climate": (rain: 2, wind: 1) }}, objects: [{objects}])"#);
    for after in [
        file(&[sky.clone(), with_climate(&sea, 2), sun.clone()]),
        file(&[sea.clone(), with_climate(&sun, 2)]),
        at_the_top([&*sky, &sea, &sun].join(",")),
    ] {
        let after = [("level.ron", after)];
        for way in ways() {
            let app = updated(way, &before, &blow, &after);
            assert_eq!(app.world().resource(), Some(&Climate { rain: 2, wind: 7 }), "{way:?} {after:?}");
        }
    }
    let after = [("level.ron", file(&[sky, with_climate(&sea, 2), sun]))];
    for way in ways() {
        let app = updated(way, &before, &|app| _ = app.world_mut().remove_resource::<Climate>(), &after);
        assert_eq!(app.world().resource::<Climate>(), None, "{way:?}");
    }
}

#[test]
fn a_resource_that_moves_does_not_displace_a_later_scenes() {
    let (sky, sea) = (part("Sky", 1, &[]), part("Sea", 2, &[]));
    let moon = ("moon.ron", file(&[with_climate(&part("Moon", 9, &[]), 9)]));
    let before = [moon, ("level.ron", file(&[with_climate(&sky, 1), sea.clone()]))];
    let after = [("level.ron", file(&[sky, with_climate(&sea, 2)]))];
    let play = |app: &mut App| {
        blow(app);
        app.open("moon.ron").unwrap();
    };
    for way in ways().filter(|way| way.1 == Level::Loaded) {
        let mut app = updated(way, &before, &play, &after);
        assert_eq!(app.world().resource(), Some(&Climate { rain: 9, wind: 1 }), "{way:?}");
        app.close(*app.world().get(named(&app, "Moon")).unwrap());
        assert_eq!(app.world().resource(), Some(&Climate { rain: 2, wind: 7 }), "{way:?}");
    }
}

#[test]
fn a_resource_that_moves_into_an_unloaded_section_waits_there() {
    let (sun, sea) = (part("Sun", 1, &[]), holder("Sea", 2, 2, &[]));
    let before = [("level.ron", file(&[with_climate(&sun, 1), sea.clone()]))];
    let after = [("level.ron", file(&[sun, with_climate(&sea, 2)]))];
    for way in ways() {
        let app = updated(way, &before, &blow, &after);
        assert_eq!(app.world().resource(), Some(&Climate { rain: 2, wind: 7 }), "{way:?}");
        assert_eq!(app.world().len(), 2, "{way:?}");
        let app = updated(way, &before, &|app| _ = app.world_mut().remove_resource::<Climate>(), &after);
        assert_eq!(app.world().resource::<Climate>(), None, "{way:?}");
    }
}

#[test]
fn a_resource_that_has_moved_out_of_an_unloaded_section_keeps_later_changes() {
    let (sun, sea) = (part("Sun", 1, &[]), holder("Sea", 2, 2, &[]));
    let levels = Levels::new();
    levels.write("level.ron", &[sun.clone(), with_climate(&sea, 1)]);
    let mut app = levels.app();
    let scene = app.open("level.ron").unwrap();
    blow(&mut app);
    scene.unload_section(app.world_mut(), CAVE).unwrap();
    levels.write("level.ron", &[with_climate(&sun, 2), sea]);
    let mut later = levels.app();
    later.resume(&save(&app)).unwrap();
    later.world_mut().resource_mut::<Climate>().unwrap().wind = 8;
    requests(&mut later).load_section(scene, CAVE, Pace::Blocking);
    serve_all(&mut later);
    assert_eq!(later.world().resource(), Some(&Climate { rain: 2, wind: 8 }));
}

#[test]
fn an_object_from_another_level_is_not_taken_for_its_namesake() {
    let sword = |x, capacity| holder("Sword", x, capacity, &[]);
    let before = [("other.ron", file(&[sword(50, 3)])), ("level.ron", file(&[sword(1, 9), chest_at(2, 9)]))];
    let guid = std::cell::Cell::default();
    for is_namesake_despawned in [false, true] {
        let play = |app: &mut App| {
            let here: SceneId = *app.world().get(entity_at(app, 1)).unwrap();
            if is_namesake_despawned {
                despawning(1)(app);
            }
            let other = app.open("other.ron").unwrap();
            frame(app);
            looting(50)(app);
            let sword = entity_at(app, 50);
            guid.set(app.world().get::<EntityGuid>(sword).unwrap().0);
            app.world_mut().leave_scene(sword).unwrap();
            app.put_away(other).unwrap();
            app.world_mut().add(sword, (here, CAVE)).unwrap();
        };
        let renamed = holder("Sabre", 1, 9, &[]);
        let with_namesake = if is_namesake_despawned { "2 50*" } else { "1 2 50*" };
        for (after, expected) in [
            (vec![chest_at(2, 9)], "2 50*"),
            (vec![sword(1, 20), chest_at(2, 9)], with_namesake),
            (vec![renamed, chest_at(2, 9)], with_namesake),
        ] {
            for way in ways() {
                let app = updated(way, &before, &play, &[("level.ron", file(&after))]);
                assert_eq!(chests(&app), expected, "{way:?} {after:?}");
                let (world, carried) = (app.world(), entity_at(&app, 50));
                assert_eq!(world.get(carried), Some(&Chest { capacity: 3, coins: 0 }), "{way:?}");
                assert_eq!(world.get(carried), Some(&EntityGuid(guid.get())), "{way:?}");
                assert_ne!(world.get::<SceneId>(carried).unwrap().find(world, guid.get()), Some(carried));
            }
        }
    }
}

/// Attaches the object at `x` to the one at `to`, and empties it.
fn loading(x: u32, to: u32) -> impl Fn(&mut App) {
    move |app| {
        looting(x)(app);
        let (load, cart) = (entity_at(app, x), entity_at(app, to));
        app.world_mut().reparent(load, Some(cart)).unwrap();
    }
}

#[test]
fn an_object_outlasts_the_deleted_one_that_the_game_attached_it_to() {
    let in_main = |name, x| part(name, x, &[]);
    let in_cave = |name, x| holder(name, x, 1, &[]);
    for gem in [in_main("Gem", 1), in_cave("Gem", 1)] {
        for cart in [in_main("Cart", 10), in_cave("Cart", 10)] {
            let (before, after) = ([gem.clone(), cart], [gem.clone()]);
            assert_chests(&before, loading(1, 10), &after, "1*");
            let on_a_shelf = |app: &mut App| {
                looting(10)(app);
                let (at, cart) = (LocalTransform::from_position(Vec3::X * 5.0), entity_at(app, 10));
                app.world_mut().spawn((Chest { capacity: 1, coins: 1 }, at, Parent(cart)));
                frame(app);
                loading(1, 15)(app);
            };
            assert_chests(&before, on_a_shelf, &after, "1*");
        }
    }
}

#[test]
fn an_object_that_is_attached_in_another_section_is_attached_again() {
    let level = |capacity| {
        [("level.ron", file(&[part("Gem", 1, &[]), holder("Cart", 10, capacity, &[chest_at(1, 9)])]))]
    };
    let play = |app: &mut App| {
        loading(1, 10)(app);
        let gem = named(app, "Gem");
        app.world_mut().set_child_index(gem, 0).unwrap();
    };
    for way in ways() {
        let app = updated(way, &level(1), &play, &level(2));
        let [cart, gem, chest] = ["Cart", "Gem", "Chest"].map(|name| named(&app, name));
        assert_eq!(app.world().get(gem), Some(&Parent(cart)), "{way:?}");
        // A child that leaves with a section of its own comes back last.
        if !matches!(way.1, Level::PutAway(_)) {
            assert!(app.world().children(cart).eq([gem, chest]), "{way:?}");
        }
        assert_eq!(chests(&app), "1* 10 11", "{way:?}");
    }
}

#[test]
fn a_guest_that_has_moved_on_stays_detached() {
    let levels = Levels::new();
    levels.write("level.ron", &[part("Gem", 1, &[]), part("Hero", 2, &[]), chest_at(10, 9)]);
    let mut app = levels.app();
    let scene = app.open("level.ron").unwrap();
    [1, 2].into_iter().for_each(|x| loading(x, 10)(&mut app));
    scene.unload_section(app.world_mut(), CAVE).unwrap();
    frame(&mut app);
    assert_eq!(chests(&app), "1* 2*");
    let [gem, hero] = ["Gem", "Hero"].map(|name| named(&app, name));
    app.world_mut().get_mut::<LocalTransform>(gem).unwrap().scale = 2.0;
    app.world_mut().get_mut::<LocalTransform>(hero).unwrap().position.x = 30.0;
    requests(&mut app).load_section(scene, CAVE, Pace::Blocking);
    serve_all(&mut app);
    assert_eq!(chests(&app), "1* 10 30*");
    assert!(app.world().children(named(&app, "Chest")).eq([gem]));
    assert_eq!(app.world().get::<LocalTransform>(gem).unwrap().scale, 2.0);
}

#[test]
fn an_object_that_the_game_has_moved_to_another_section_takes_in_updates() {
    let gem = |section: SceneSection, capacity| {
        holder("Gem", 1, capacity, &[]).replace("index: 1", &format!("index: {}", section.0))
    };
    for (from, to) in [(CAVE, TOWER), (TOWER, CAVE), (CAVE, SceneSection(0))] {
        let before = [("level.ron", file(&[gem(from, 1), chest_at(2, 9)]))];
        let play = |app: &mut App| {
            looting(1)(app);
            let gem = named(app, "Gem");
            app.world_mut().add(gem, to).unwrap();
        };
        for way in ways() {
            let app = updated(way, &before, &play, &[("level.ron", file(&[gem(from, 20), chest_at(2, 9)]))]);
            assert_eq!(chest_of(&app, "Gem"), (20, 0), "{way:?} {from:?} {to:?}");
            let app = updated(way, &before, &play, &[("level.ron", file(&[chest_at(2, 9)]))]);
            assert_eq!(chests(&app), "2", "{way:?} {from:?} {to:?}");
        }
    }
}

#[test]
fn a_reference_follows_an_object_that_the_game_has_moved_to_another_section() {
    let guard = object("Guard", r#""Watch": "Gem", "Section": (index: 1)"#);
    let level =
        |capacity| [("level.ron", file(&[guard.clone(), part("Gem", 1, &[]), chest_at(2, capacity)]))];
    let play = |app: &mut App| {
        let gem = named(app, "Gem");
        app.world_mut().add(gem, TOWER).unwrap();
    };
    for way in ways() {
        let app = updated(way, &level(1), &play, &level(2));
        assert_eq!(app.world().get(named(&app, "Guard")), Some(&Watches(named(&app, "Gem"))), "{way:?}");
    }
}

#[test]
fn an_object_that_is_moved_into_a_despawned_one_stays_where_it_stands() {
    let gem = |x| holder("Gem", x, 9, &[chest_at(1, 9)]).replacen("(name", r#"(id: "gem", name"#, 1);
    let before = [holder("Cart", 10, 1, &[]), gem(12)];
    for load in [gem(2), holder("Shelf", 1, 2, &[gem(1)])] {
        let after = [holder("Cart", 10, 1, &[load])];
        for (looted, expected) in [(12, "12* 13"), (13, "12 13*")] {
            let play = |app: &mut App| {
                despawning(10)(app);
                looting(looted)(app);
            };
            assert_chests(&before, play, &after, expected);
        }
    }
}
