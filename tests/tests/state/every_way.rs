//! An update leaves the same progress, whether it finds the level saved or running, and loaded, unloaded or put away.

use kiln_ecs::Prefab;
use kiln_ecs::prelude::*;

use crate::kit::{Breeds, Chest, Climate};
use crate::support::*;

const CAVE: SceneSection = SceneSection(1);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Update {
    Resumed,
    Live,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Level {
    Loaded,
    Unloaded,
    PutAway,
}

const WAYS: [(Update, Level); 5] = [
    (Update::Resumed, Level::Loaded),
    (Update::Resumed, Level::Unloaded),
    (Update::Resumed, Level::PutAway),
    (Update::Live, Level::Loaded),
    (Update::Live, Level::Unloaded),
];

type Files<'a> = &'a [(&'a str, String)];

/// Plays `level.ron` as it is `before`, and gives the game once it has taken in the files `after`.
fn updated((update, level): (Update, Level), before: Files, play: &dyn Fn(&mut App), after: Files) -> App {
    let levels = Levels::new();
    before.iter().for_each(|(name, text)| levels.write_bytes(name, text));
    let mut app = levels.app();
    let scene =
        if update == Update::Live { app.open_live("level.ron") } else { app.open("level.ron") }.unwrap();
    frame(&mut app);
    play(&mut app);
    frame(&mut app);
    match level {
        Level::Loaded => {}
        Level::Unloaded => scene.unload_section(app.world_mut(), CAVE).unwrap(),
        Level::PutAway => app.put_away(scene).unwrap(),
    }
    let saved = save(&app);
    after.iter().for_each(|(name, text)| levels.write_bytes(name, text));
    match update {
        Update::Live => until(&mut app, |app| !app.reloads().is_empty()),
        Update::Resumed => {
            app = levels.app();
            app.resume(&saved).unwrap();
        }
    }
    match level {
        Level::PutAway => _ = app.open("level.ron").unwrap(),
        _ => requests(&mut app).load_section(scene, CAVE, Pace::Blocking),
    }
    let answers = serve(&mut app);
    assert!(!answers.iter().any(|answer| matches!(answer, SceneEvent::Failed { .. })), "{answers:?}");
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
    for way in WAYS {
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
    for way in WAYS {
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
        for way in WAYS {
            let app = updated(way, &[imp(&before), nest()], &summon, &[imp(&after)]);
            assert_eq!(chests(&app), expected, "{way:?} {after:?}");
        }
    }
}

#[test]
fn a_saved_game_keeps_the_instances_of_a_dropped_template() {
    for way in WAYS.into_iter().filter(|way| way.0 == Update::Resumed) {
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
    for way in WAYS {
        let app = updated(way, &level(1), &play, &level(2));
        assert_eq!(app.world().resource::<Climate>().copied(), expected, "{way:?}");
    }
}

#[test]
fn a_resource_is_edited_that_the_game_has_changed() {
    let blow = |app: &mut App| app.world_mut().resource_mut::<Climate>().unwrap().wind = 7;
    assert_climate(blow, Some(Climate { rain: 2, wind: 7 }));
}

#[test]
fn a_resource_is_edited_that_the_game_has_removed() {
    assert_climate(|app| _ = app.world_mut().remove_resource::<Climate>(), None);
}
