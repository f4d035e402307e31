//! The timeline, who changed a value, and replays.

use std::sync::atomic::{AtomicU32, Ordering};

use kiln_ecs::Replay;

use super::*;
use crate::support::Levels;

#[test]
fn a_game_can_be_stepped_compared_and_taken_back() {
    let mut app = new_app();
    let elder = &app.world_mut().spawn(Age(0)).to_string();
    explore(&mut app, |client| {
        let start = client.call("pause", json!({}))["frame"].as_u64().unwrap();
        let age = client.value(elder, "Age").as_u64().unwrap();
        assert_eq!(client.call("step", json!({}))["frame"], start + 1);
        client.call("add", json!({ "entity": elder, "type": "Name", "value": "Elder" }));
        client.call("step", json!({}));
        let difference = client.call("diff", json!({ "from": start, "to": start + 2 }));
        let expected = json!([
            { "type": "Age", "change": "changed", "fields": [{ "path": "", "before": age, "after": age + 2 }] },
            { "type": "kiln.Name", "change": "added", "value": "Elder" },
        ]);
        assert_eq!(difference["entities"][0]["components"], expected);

        client.call("despawn", json!({ "entity": elder }));
        client.call("rewind", json!({ "frame": start }));
        assert_eq!(client.value(elder, "Age"), age);
        client.call("step", json!({}));
        assert_eq!(client.call("status", json!({}))["timeline"], json!([start, start + 1]));
    });
}

#[test]
fn an_edit_after_a_rewind_drops_the_frames_that_followed() {
    let mut app = new_app();
    let elder = &app.world_mut().spawn(Age(0)).to_string();
    explore(&mut app, |client| {
        let start = client.call("pause", json!({}))["frame"].clone();
        client.call("step", json!({}));
        client.call("rewind", json!({ "frame": start }));
        client.try_call("remove", json!({ "entity": "999v1", "type": "Age" })).unwrap_err();
        assert_ne!(client.call("status", json!({}))["timeline"][1], start, "a refused edit drops nothing");
        client.call("set", json!({ "entity": elder, "type": "Age", "value": 900 }));
        assert_eq!(client.call("status", json!({}))["timeline"], json!([start, start]));
    });
}

#[test]
fn a_change_far_down_a_list_is_shown() {
    let mut app = new_app();
    let cannon = Cannon { damage: 1, range: 1.0, ammo: Ammo::Shot, arcs: vec![Vec2::ZERO; 200] };
    let cannon = &app.world_mut().spawn(cannon).to_string();
    explore(&mut app, |client| {
        let start = client.call("pause", json!({}))["frame"].as_u64().unwrap();
        client.call("step", json!({}));
        for path in ["/arcs/150", "/arcs/-"] {
            client.call("set", json!({ "entity": cannon, "type": "Cannon", "path": path, "value": [1, 2] }));
        }
        let difference = client.call("diff", json!({ "from": start, "to": start + 1 }));
        let expected = json!([
            { "path": "/arcs/150", "before": [0.0, 0.0], "after": [1.0, 2.0] },
            { "path": "/arcs/200", "before": null, "after": [1.0, 2.0] },
        ]);
        assert_eq!(difference["entities"][0]["components"][0]["fields"], expected);
    });
}

#[derive(Component, Clone)]
struct Health(i32);

#[derive(Resource, Clone)]
struct Poison(i32);

#[derive(Input, Clone, Default)]
struct Pad(u8);

fn bite(mut prey: Query<(&Age, &mut Health)>) {
    prey.iter_mut().filter(|(age, _)| age.0 % 10 == 0).for_each(|(_, health)| health.0 -= 2);
}

fn sicken(mut prey: Query<&mut Health>, poison: Option<Res<Poison>>) {
    prey.for_each(|health| health.0 -= poison.map_or(0, |poison| poison.0));
}

fn bury(prey: Query<(Entity, &Health)>, commands: &mut Commands) {
    prey.iter().filter(|(_, health)| health.0 <= 0).for_each(|(entity, _)| commands.despawn(entity));
}

/// A knight, among enough others that key frames are far apart.
fn hunt(more: impl IntoIterator<Item = System>) -> (App, String) {
    let systems = [System::new(bite).update_after(grow_older), System::new(bury).update_after(bite)];
    let mut app =
        App::with_selection(systems.into_iter().chain(more).fold(rules(), Selection::with_system)).unwrap();
    app.world_mut().spawn_batch((0..4000).map(|_| Name::new("Extra")));
    let knight = app.world_mut().spawn((Age(0), Health(1_000_000)));
    (app, knight.to_string())
}

impl Client {
    fn steps(&self, count: usize) {
        (0..count).for_each(|_| _ = self.call("step", json!({})));
    }

    /// Each change as its system and value, newest first.
    fn blame(&self, mut question: Value) -> Vec<(Value, Value)> {
        let mut found = Vec::new();
        loop {
            let answer = self.call("blame", question.clone());
            found.extend(
                answer["changes"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|own| (own["system"].clone(), own["value"].clone())),
            );
            if answer["next"].is_null() {
                return found;
            }
            question["before"] = answer["next"].clone();
        }
    }

    /// Pauses, and leaves the knight 30 frames to live.
    fn begin_hunt(&self, knight: &str) -> u64 {
        self.call("pause", json!({}));
        self.call("set", json!({ "entity": knight, "type": "Age", "value": 0 }));
        self.call("set", json!({ "entity": knight, "type": "Health", "value": 6 }));
        self.call("pause", json!({}))["frame"].as_u64().unwrap()
    }
}

fn by(system: &str, value: impl Into<Value>) -> (Value, Value) {
    (format!("{}::{system}", module_path!()).into(), value.into())
}

#[test]
fn a_plain_game_says_which_system_wrote_a_value_and_despawned_an_entity() {
    let (mut app, knight) = hunt([]);
    explore(&mut app, |client| {
        let start = client.begin_hunt(&knight);
        client.call("record", json!({ "recording": true }));
        client.call("pause_when", json!({ "query": "Health<=2" }));
        client.call("resume", json!({}));
        until(|| client.call("status", json!({}))["paused"] == true);
        assert_eq!(client.call("status", json!({}))["frame"], start + 20);
        client.steps(12);

        let health = client.blame(json!({ "entity": knight, "type": "Health" }));
        assert_eq!(health[..4], [by("bury", ()), by("bite", 0), by("bite", 2), by("bite", 4)]);
        assert_eq!(client.blame(json!({ "entity": knight })), [by("bury", ())]);
        for (frame, health) in [(19, 4), (3, 6), (20, 2)] {
            assert_eq!(client.call("rewind", json!({ "frame": start + frame }))["frame"], start + frame);
            assert_eq!(client.value(&knight, "Health"), health);
        }
    });
}

#[test]
fn what_the_program_writes_between_frames_is_played_again() {
    let (mut app, knight) = hunt([System::new(sicken)]);
    let poison = AtomicU32::new(0);
    let client = Client::of(&app.serve_explorer().unwrap());
    let frame = || {
        app.world_mut().insert_resource(Poison(poison.load(Ordering::Relaxed) as i32));
        app.update_by(Duration::from_millis(16)).unwrap();
    };
    client.run(frame, |client| {
        client.begin_hunt(&knight);
        for dose in [0, 1, 0, 3, 0] {
            poison.store(dose, Ordering::Relaxed);
            until(|| client.call("resources", json!({})).to_string().contains(&format!(r#""value":{dose}"#)));
            client.call("status", json!({}));
            client.steps(1);
        }
        assert_eq!(
            client.blame(json!({ "entity": knight, "type": "Health" }))[..2],
            [by("sicken", 2), by("sicken", 5)]
        );
    });
}

fn haunt(mut prey: Query<&mut Health>) {
    static CALLS: AtomicU32 = AtomicU32::new(100);
    prey.for_each(|health| health.0 = CALLS.fetch_add(1, Ordering::Relaxed) as i32);
}

#[test]
fn frames_that_depend_on_something_outside_the_state_are_never_made_up() {
    let (mut app, knight) = hunt([System::new(haunt)]);
    explore(&mut app, |client| {
        let start = client.begin_hunt(&knight);
        client.call("record", json!({ "recording": true }));
        client.call("pause_when", json!({ "query": "Age=8" }));
        client.call("resume", json!({}));
        until(|| client.call("status", json!({}))["paused"] == true);
        let last = client.value(&knight, "Health");
        let answer = client.call("blame", json!({ "entity": knight, "type": "Health" }));
        let change = &answer["changes"][0];
        assert_eq!(
            (&change["value"], &change["exact"], &change["system"]),
            (&last, &json!(false), &Value::Null)
        );
        assert_eq!(client.call("rewind", json!({ "frame": start + 4 }))["frame"], start);
        assert!(client.call("status", json!({}))["notice"]["text"].to_string().contains("nearest key frame"));
    });
}

/// Records 12 frames of the hunt, and gives the changes to the knight that have a system. After each frame the program
/// does `between`, which is given the knight's age.
fn exact_changes((mut app, knight): (App, String), between: impl Fn(&mut World, u32)) -> Vec<Value> {
    let client = Client::of(&app.serve_explorer().unwrap());
    let mut frame = || {
        app.update_by(Duration::from_millis(16)).unwrap();
        let age = app.world().read::<&Age, ()>().iter().next().map_or(0, |age| age.0);
        between(app.world_mut(), age);
    };
    let mut changes = Vec::new();
    client.run(&mut frame, |client| {
        let start = client.begin_hunt(&knight);
        client.call("record", json!({ "recording": true }));
        client.call("pause_when", json!({ "query": "Age=12" }));
        client.call("resume", json!({}));
        until(|| client.call("status", json!({}))["paused"] == true);
        let mut question = json!({ "entity": knight, "type": "Health", "before": start + 12 });
        while !question["before"].is_null() {
            let answer = client.call("blame", question.clone());
            changes.extend(answer["changes"].as_array().unwrap().clone());
            question["before"] = answer["next"].clone();
        }
    });
    changes.retain(|change| change["exact"] == true && !change["system"].is_null());
    changes
}

#[test]
fn frames_before_the_program_changes_an_entity_are_checked_too() {
    let spawn_once = |world: &mut World, age| {
        if age == 8 {
            world.spawn(Name::new("Latecomer"));
        }
    };
    assert_eq!(exact_changes(hunt([System::new(haunt)]), spawn_once), [(); 0].map(Value::from));
    let changes = exact_changes(hunt([]), |world, _| _ = world.spawn(Name::new("Latecomer")));
    assert_eq!((changes[0]["system"].clone(), changes[0]["value"].clone()), by("bite", 4));
}

#[test]
fn frames_before_a_scene_is_saved_can_be_played_again() {
    let levels = Levels::new();
    let level = r#"(objects: [(components: { "Cannon": (damage: 1) })])"#;
    levels.write_bytes("level.ron", level);
    let (mut app, knight) = hunt([]);
    app.open_live(levels.path("level.ron")).unwrap();
    let save = |_: &mut World, age| {
        if age == 11 {
            levels.write_bytes("level.ron", level.replace('1', "2"));
            // The next frame is to find it baked.
            thread::sleep(Duration::from_millis(500));
        }
    };
    let changes = exact_changes((app, knight), save);
    assert_eq!((changes[0]["system"].clone(), changes[0]["value"].clone()), by("bite", 4));
}

#[test]
fn blame_lists_nothing_after_the_frame_that_it_is_given() {
    explore_match([], |client, knight| {
        let start = client.begin_hunt(knight);
        client.call("record", json!({ "recording": true }));
        client.call("pause_when", json!({ "query": "Age=12" }));
        client.call("resume", json!({}));
        until(|| client.call("status", json!({}))["paused"] == true);
        let earlier = client.blame(json!({ "entity": knight, "type": "Health", "before": start + 9 }));
        assert!(!earlier.contains(&by("bite", 4)), "{earlier:?}");
    });
}

#[test]
fn a_game_that_a_search_has_paused_does_not_go_on_recording_its_input() {
    let (mut app, knight) = hunt([]);
    let client = Client::of(&app.serve_explorer().unwrap());
    let frame = || {
        app.world_mut().insert_resource(Poison(0));
        app.update_by(Duration::from_millis(16)).unwrap();
    };
    client.run(frame, |client| {
        client.begin_hunt(&knight);
        client.call("record", json!({ "recording": true }));
        client.call("pause_when", json!({ "query": "Age=5" }));
        client.call("resume", json!({}));
        until(|| client.call("status", json!({}))["paused"] == true);
        let status = client.call("status", json!({}));
        assert_eq!(status["recorded"].as_array().unwrap().last(), Some(&status["frame"]));
    });
}

/// Plays a match of the hunt while `script` runs.
fn explore_match(more: impl IntoIterator<Item = System>, script: impl FnOnce(&Client, &str) + Send) {
    let (mut app, knight) = hunt(more);
    let client = Client::of(&app.serve_explorer().unwrap());
    let mut game = Match::local(app).unwrap();
    client.run(
        || game.update_by(Duration::from_secs(1) / 60, &[Pad(1)]).unwrap(),
        |client| script(client, &knight),
    );
}

#[test]
fn a_match_is_saved_as_a_replay_that_answers_the_same_questions() {
    let levels = Levels::new();
    let path = levels.path("hunt.replay");
    explore_match([], |client, knight| {
        client.begin_hunt(knight);
        client.steps(33);
        let expected = [by("bury", ()), by("bite", 0), by("bite", 2), by("bite", 4)];
        assert_eq!(client.blame(json!({ "entity": knight, "type": "Health" }))[..4], expected);
        client.call("save_replay", json!({ "path": path }));
        assert!(client.try_call("save_replay", json!({ "path": path })).unwrap_err().contains("exists"));
        client.call("open_replay", json!({ "path": path }));
        assert_eq!(
            client.blame(json!({ "replay": true, "entity": knight, "type": "Health" }))[..4],
            expected
        );
        client.call("entity", json!({ "replay": true, "entity": knight }));
        client.try_call("entity", json!({ "entity": knight })).unwrap_err();
    });
    let replayed = Replay::read(&path).unwrap().check(hunt([]).0).unwrap();
    assert_eq!(replayed.world().read::<&Health, ()>().iter().count(), 0);
}

#[test]
fn the_two_sides_of_a_desync_are_compared_where_they_part() {
    fn heal(mut prey: Query<&mut Health>, pads: Inputs<Pad>) {
        prey.for_each(|health| health.0 += pads.iter().map(|(_, pad)| i32::from(pad.0)).sum::<i32>());
    }

    let levels = Levels::new();
    let [ours, theirs] = [("ours.replay", 99), ("theirs.replay", 17)].map(|(name, odd_tick)| {
        let mut game = Match::local(hunt([System::new(heal)]).0).unwrap();
        game.record(levels.path(name)).unwrap();
        (0..25).for_each(|_| {
            game.update_with(Duration::from_secs(1) / 60, |_, tick| [Pad((tick.0 == odd_tick).into())])
                .unwrap()
        });
        game.finish().unwrap();
        levels.path(name)
    });
    explore_match([System::new(heal)], |client, knight| {
        client.call("open_replay", json!({ "path": ours, "other": theirs }));
        assert_eq!(client.call("parting", json!({ "replay": true }))["parting"]["frame"], 18);
        let difference = client.call("diff", json!({ "replay": true, "sides": true, "from": 18, "to": 18 }));
        assert_eq!(
            difference["entities"][0]["components"][0]["fields"],
            json!([{ "path": "", "before": 999_998, "after": 999_999 }])
        );
        client.call("rewind", json!({ "replay": true, "frame": 18 }));
        client.call("swap_sides", json!({ "replay": true }));
        let shown = client.call("entity", json!({ "replay": true, "entity": knight })).to_string();
        assert!(shown.contains("999999"), "{shown}");
    });
}
