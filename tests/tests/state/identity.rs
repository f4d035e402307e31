//! Progress follows an object that has no `id` through renames, moves and new namesakes, and never goes to another.

use kiln_ecs::authoring::Scene;
use kiln_ecs::baking::{Bake, BakeOptions};
use kiln_ecs::diff::{ChangeSet, PatchReport, Patcher};
use kiln_ecs::prelude::*;

use crate::kit::{Breeds, Chest, Watches};
use crate::support::*;

fn chest_at(name: &str, x: u32, capacity: u32) -> String {
    with(&format!(r#"name: "{name}""#), x, capacity, &[])
}

fn with(keys: &str, x: u32, capacity: u32, children: &[String]) -> String {
    format!(
        r#"({keys}, position: ({x}, 0, 0), children: [{}],
            components: {{ "Chest": (capacity: {capacity}, coins: 5), "Section": (index: 1) }})"#,
        children.join(", ")
    )
}

/// Where the empty chests are in the world, and how many chests there are.
fn looted(app: &App) -> (Vec<u32>, usize) {
    let chests = app.world().read::<(&Chest, &LocalToWorld), ()>();
    let empty = chests.iter().filter(|(chest, _)| chest.coins == 0);
    let mut places: Vec<_> = empty.map(|(_, matrix)| matrix.position().x as u32).collect();
    places.sort();
    (places, chests.count())
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    Resumed,
    Live,
    ResumedUnloaded,
    LiveUnloaded,
    PutAway,
}

/// Loots the chest at `x` in `before`, updates the level to `after` in each way, and calls `check`.
fn after_update(before: &[String], x: u32, after: &[String], check: impl Fn(&App, Option<&PatchReport>)) {
    let shipped = [Way::Resumed, Way::ResumedUnloaded, Way::PutAway].map(|way| ("level.entities", way));
    let source = [Way::Resumed, Way::Live, Way::ResumedUnloaded, Way::LiveUnloaded, Way::PutAway];
    for (name, way) in shipped.into_iter().chain(source.map(|way| ("level.ron", way))) {
        println!("{name}, {way:?}");
        let levels = Levels::new();
        levels.write(name, before);
        let mut app = levels.app();
        let is_live = matches!(way, Way::Live | Way::LiveUnloaded);
        let scene = if is_live { app.open_live(name) } else { app.open(name) }.unwrap();
        frame(&mut app);
        for (chest, matrix) in app.world_mut().query::<(&mut Chest, &LocalToWorld), ()>() {
            chest.coins *= u32::from(matrix.position().x != x as f32);
        }
        assert_eq!(looted(&app).0, [x]);
        match way {
            Way::PutAway => app.put_away(scene).unwrap(),
            Way::ResumedUnloaded | Way::LiveUnloaded => {
                scene.unload_section(app.world_mut(), SceneSection(1)).unwrap()
            }
            Way::Resumed | Way::Live => {}
        }
        let saved = save(&app);
        levels.write(name, after);
        let report = if is_live {
            until(&mut app, |app| !app.reloads().is_empty());
            Some(app.reloads()[0].outcome.as_ref().unwrap().patch.clone())
        } else {
            app = levels.app();
            app.resume(&saved).unwrap();
            app.resume_report().scenes.first().map(|scene| scene.outcome.as_ref().unwrap().patch.clone())
        };
        match way {
            Way::PutAway => drop(app.open(name).unwrap()),
            _ => requests(&mut app).load_section(scene, SceneSection(1), Pace::Blocking),
        }
        serve(&mut app);
        check(&app, report.as_ref());
    }
}

#[track_caller]
fn assert_loot_goes(before: &[String], from: u32, after: &[String], to: (&[u32], usize)) {
    after_update(before, from, after, |app, report| {
        assert_eq!(looted(app), (to.0.to_vec(), to.1));
        assert!(report.is_none_or(|report| report.unplaced.is_empty() != to.0.is_empty()), "{report:?}");
    });
}

#[test]
fn a_renamed_chest_stays_looted_and_the_report_says_so() {
    let [before, after] = ["Chset", "Chest"].map(|name| [chest_at(name, 1, 9), chest_at("Other", 2, 9)]);
    after_update(&before, 1, &after, |app, report| {
        assert_eq!((chest_of(app, "Chest"), chest_of(app, "Other")), ((9, 0), (9, 5)));
        let pairs = report.map(|report| report.pairs.iter().map(ToString::to_string).collect::<Vec<_>>());
        assert!(pairs.as_ref().is_none_or(|pairs| *pairs == [r#""Chset" is now "Chest""#]), "{pairs:?}");
    });
}

#[test]
fn namesakes_can_be_inserted_removed_and_reordered() {
    let row = |places: &[u32]| places.iter().map(|&x| chest_at("Chest", x, 9)).collect::<Vec<_>>();
    assert_loot_goes(&row(&[1, 2]), 1, &row(&[7, 1, 2]), (&[1], 3));
    assert_loot_goes(&row(&[1, 2]), 2, &row(&[7, 8, 1, 2]), (&[2], 4));
    assert_loot_goes(&row(&[1, 2, 3]), 3, &row(&[2, 3]), (&[3], 2));
    assert_loot_goes(&row(&[1, 2, 3]), 1, &row(&[3, 2, 1]), (&[1], 3));
    assert_loot_goes(&row(&[1, 2]), 1, &row(&[4, 2]), (&[4], 2));
    assert_loot_goes(
        &row(&[1, 2]),
        1,
        &[chest_at("Chest", 7, 9), chest_at("Chest", 1, 20), chest_at("Chest", 2, 9)],
        (&[1], 3),
    );
}

#[test]
fn progress_without_one_clear_heir_is_reported_and_goes_to_nobody() {
    let row = |places: &[u32]| places.iter().map(|&x| chest_at("Chest", x, 9)).collect::<Vec<_>>();
    assert_loot_goes(&row(&[1, 2]), 1, &row(&[2]), (&[], 1));
    assert_loot_goes(&row(&[1, 2]), 1, &row(&[2, 3]), (&[], 2));
    assert_loot_goes(&row(&[1]), 1, &row(&[5, 6]), (&[], 2));
    assert_loot_goes(&row(&[1]), 1, &[chest_at("Barrel", 3, 9)], (&[], 1));
    let [first, second] = ["a", "b"].map(|id| [with(&format!(r#"name: "Chest", id: "{id}""#), 1, 9, &[])]);
    assert_loot_goes(&first, 1, &second, (&[], 1));
    assert_loot_goes(&row(&[1]), 1, &first, (&[1], 1));
}

#[test]
fn children_follow_their_parent_and_can_change_it() {
    let cart = |name: &str, x, load: &[String]| with(&format!(r#"name: "{name}""#), x, 1, load);
    let load = [chest_at("Chest", 1, 9), chest_at("Chest", 2, 9)];
    assert_loot_goes(&[cart("Crat", 10, &load)], 12, &[cart("Cart", 10, &load)], (&[12], 3));
    let carts = |places: &[u32]| places.iter().map(|&x| cart("Cart", x, &load)).collect::<Vec<_>>();
    assert_loot_goes(&carts(&[10]), 11, &carts(&[20, 10]), (&[11], 6));
    let before = [cart("Cart", 10, &load[..1]), cart("Boat", 20, &[])];
    assert_loot_goes(&before, 11, &[cart("Cart", 10, &[]), cart("Boat", 20, &load[..1])], (&[21], 3));
}

#[test]
fn a_reference_follows_a_renamed_object() {
    let level = |name: &str| [chest_at(name, 1, 9), object("Guard", &format!(r#""Watch": "{name}""#))];
    after_update(&level("Chset"), 1, &level("Chest"), |app, _| {
        assert_eq!(app.world().get(named(app, "Guard")), Some(&Watches(named(app, "Chest"))));
    });
}

#[test]
fn what_was_despawned_stays_gone_under_a_new_name() {
    let levels = Levels::new();
    levels.write("level.ron", &[chest_at("Chset", 1, 9)]);
    let mut app = levels.app();
    app.open("level.ron").unwrap();
    let chest = named(&app, "Chset");
    app.world_mut().despawn(chest);
    levels.write("level.ron", &[chest_at("Chest", 1, 9)]);
    let mut later = levels.app();
    later.resume(&save(&app)).unwrap();
    assert!(later.world().is_empty());
    assert_says(later.resume_report(), &["has changed", r#""Chset" is now "Chest""#]);
}

/// Gives the change set of the scene with these objects, through its bytes.
fn changes_to(bake: &mut Bake, objects: &[String], world: &World) -> ChangeSet {
    bake.scene_mut().set_text(file(objects));
    ChangeSet::from_bytes(&bake.pass().unwrap().changes.to_bytes().unwrap(), world).unwrap()
}

#[test]
fn a_bare_patcher_keeps_renamed_objects_and_the_instances_of_a_moved_prefab() {
    let levels = Levels::new();
    let mut app = new_app();
    let mut bake =
        Bake::new(Scene::from_text(levels.path("level.ron"), file(&[]), &kit()), BakeOptions::new()).unwrap();
    let mut apply = |app: &mut App, chest_name, prefab: &str| {
        levels.write(prefab, &[chest("Imp", 1, 1)]);
        let objects = [chest_at(chest_name, 1, 9), object("Nest", &format!(r#""Nest": "{prefab}""#))];
        Patcher::new().apply(&changes_to(&mut bake, &objects, app.world()), app.world_mut()).unwrap();
    };
    apply(&mut app, "Chset", "imp.ron");
    loot(&mut app, "Chset");
    let template = app.world().get::<Breeds>(named(&app, "Nest")).unwrap().0;
    let imp = app.world_mut().instantiate(template).unwrap();
    apply(&mut app, "Chest", "monsters/imp.ron");
    assert_eq!(chest_of(&app, "Chest"), (9, 0));
    assert!(app.world().is_alive(imp));
    assert_eq!(app.world().get(named(&app, "Nest")), Some(&Breeds(template)));
}

#[test]
fn a_change_set_is_refused_if_the_one_before_it_was_skipped() {
    let mut app = new_app();
    let mut bake = Bake::new(Scene::from_text("level.ron", file(&[]), &kit()), BakeOptions::new()).unwrap();
    let sets =
        [1, 2, 2, 3].map(|capacity| changes_to(&mut bake, &[chest_at("Chest", 1, capacity)], app.world()));
    let mut apply = |at: usize| Patcher::new().apply(&sets[at], app.world_mut());
    apply(0).unwrap();
    assert_says(apply(3).unwrap_err(), &["does not follow the last one"]);
    // The one in between is empty.
    apply(1).and_then(|_| apply(3)).unwrap();
    assert_eq!(chest_of(&app, "Chest"), (3, 5));
}
