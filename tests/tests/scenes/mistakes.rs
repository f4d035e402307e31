//! Each mistake is an error with its place, its object and a remedy.

use kiln_ecs::Error;
use kiln_ecs::authoring::Scene;

use crate::rig::{Rig, assert_says, file, selection};

#[track_caller]
fn error_of(text: impl AsRef<[u8]>) -> Error {
    Scene::from_text("level.ron", text, &selection("")).check().unwrap_err()
}

/// `marked` is an object's keys, with `^` before what is guilty.
#[track_caller]
fn assert_blames(marked: &str, phrases: &[&str]) {
    let text = file(&format!("(name: \"Top\", children: [(name: \"É\",\n{marked})])"));
    let error = error_of(text.replace('^', ""));
    assert_says(&error, phrases);
    let [only] = error.diagnostics() else { panic!("one mistake gave several errors:\n{error}") };
    let column = marked.chars().position(|c| c == '^').unwrap() + 1;
    assert_eq!(
        (only.place().unwrap().to_string(), only.object()),
        (format!("level.ron:2:{column}"), Some("Top/É"))
    );
}

#[test]
fn an_unknown_name_is_answered_with_the_nearest() {
    assert_blames("^postion: (0, 0, 0)", &["unknown key `postion`", "did you mean `position`?"]);
    assert_blames(r#"components: { ^"Stat": () }"#, &["unknown component `Stat`", "did you mean `Stats`?"]);
    assert_blames(r#"components: { "Extras": (^cuont: 1) }"#, &["did you mean `count`?"]);
    assert_blames(r#"components: { "Use": [^Dinamic] }"#, &["did you mean `Dynamic`?"]);
    assert_blames(r#"without: [^"Valeu"]"#, &["did you mean `Value`?"]);
    assert_blames(
        r#"components: { "Aim": (at: ^"Tops") }"#,
        &["no object \"Tops\"", "did you mean \"Top\"?"],
    );
    assert_blames(r#"components: { ^"Xylophone": () }"#, &["use that_crate as _;"]);
}

#[test]
fn a_bad_value_says_what_was_expected() {
    assert_blames("position: ^(1, 2)", &["expected a list of 3, found a list of 2"]);
    assert_blames("active: ^1", &["`true` or `false`"]);
    assert_blames(
        r#"components: { "Stats": (tags: ["é"], speed: ^-1) }"#,
        &["a whole number from 0 to 4294967295"],
    );
    assert_blames(r#"components: { "Value": ^1.5 }"#, &["a whole number"]);
    for number in ["1e39", "inf", "-inf", "NaN"] {
        assert_blames(&format!("scale: (1, ^{number}, 1)"), &["is not a finite `f32`"]);
    }
}

#[test]
fn nothing_may_be_given_twice() {
    assert_blames(r#"^name: "Again""#, &["`name` is given twice"]);
    assert_blames(r#"components: { "Value": 1, ^"Value": 2 }"#, &["`Value` is given twice"]);
    assert_blames(r#"components: { "Stats": (speed: 1, ^speed: 2) }"#, &["`speed` is given twice"]);
    assert_says(
        &error_of("(objects: [\n(id: \"x\"),\n(id: \"x\")])"),
        &["\"x\" is used twice", "level.ron:3:1", "the other is on line 2"],
    );
}

#[test]
fn bad_syntax_shows_the_line_with_a_caret() {
    assert_blames(
        r#"id: "x" ^static: true"#,
        &["expected `,` or `)`", "level.ron:2:9\n  |\n2 | id: \"x\" static: true)])])\n  |         ^"],
    );
    assert_blames(r#"prefab: "fish^\gold.ron""#, &["not a valid escape"]);
    assert_blames("id: ^“x”", &["straight quotes"]);
    assert_says(&error_of(""), &["expected a scene"]);
    assert_says(&error_of(b"(objects: [(name: \"\xe9\")])"), &["neither UTF-8 nor UTF-16", "level.ron:1:20"]);
    assert_says(&error_of(b"\xff\xfe(\0\x00\xd8)\0"), &["neither UTF-8 nor UTF-16", "level.ron:1:2"]);
}

#[test]
fn a_long_line_is_shown_in_part_and_keeps_its_column() {
    let error = error_of(format!("(objects: [(name: \"{}\" static: true)])", "é".repeat(5000)));
    assert_says(&error, &["level.ron:1:5022", "éé\" static: true)])"]);
    let text = error.to_string();
    let column_of = |mark: &str| text.lines().find_map(|line| Some(line[..line.find(mark)?].chars().count()));
    assert_eq!(column_of("^"), column_of("static"));
    assert!(text.len() < 1000);
}

#[test]
fn a_newer_version_is_refused_before_its_keys_are_judged() {
    let error = error_of("(version: 2, objects: [(shiny: true)])");
    assert_says(&error, &["version 2"]);
    assert_eq!(error.diagnostics().len(), 1);
}

#[test]
fn an_ambiguous_path_asks_for_an_id() {
    for objects in [
        r#"(name: "A", children: [(name: "B")]), (name: "A/B")"#,
        r#"(name: "A", children: [(name: "B"), (name: "B")])"#,
    ] {
        let error = error_of(file(&format!(r#"{objects}, (components: {{ "Aim": (at: "A/B") }})"#)));
        assert_says(&error, &["could mean more than one object", "`id`"]);
    }
}

#[test]
fn the_mistakes_of_all_files_come_together_and_each_once() {
    let objects = r#"(prefab: "p.ron"), (prefab: "p.ron", scale: 2), (prefab: "gone.ron"), (components: { "Probe": (ask: Asset("a.ron")) })"#;
    let mut rig = Rig::unbaked("", objects);
    rig.scene().set_file("p.ron", file(r#"(components: { "Value": "one" })"#));
    rig.scene().set_file("a.ron", "(\nfront: -1,\nbak: 2)");
    let error = rig.pass().unwrap_err();
    let places: Vec<_> = error
        .diagnostics()
        .iter()
        .map(|problem| problem.place().unwrap().to_string().replace('\\', "/"))
        .collect();
    assert_eq!(
        places,
        ["a.ron:2:8", "a.ron:3:1", "level.ron:1:56", "level.ron:1:69", "p.ron:1:36"]
            .map(|place| format!("no/such/{place}"))
    );
}

#[test]
fn a_flood_of_errors_is_cut_short_and_counted() {
    let error = error_of(file(&"(components: { \"Value\": () }),\n".repeat(5000)));
    assert_eq!(error.diagnostics().len(), 101);
    assert_says(&error, &["4900 more errors"]);
}

#[test]
fn a_user_s_text_cannot_drive_the_terminal() {
    let shown = error_of("(objects: [(name: \"\u{1b}[2J\", \"\\u{7}\": 1)])").to_string();
    assert!(shown.contains("unknown key") && !shown.contains(['\u{1b}', '\u{7}']));
}

#[test]
fn no_cut_or_changed_byte_makes_the_reader_panic() {
    let good = file(
        r##"(name: "é\u{41}", id: r#"x"#, /* c */ rotation: (1, 2e1, 0x3), components: { "Aim": (at: "x", flags: [Dynamic]), "Stats": {"tags": ["\ud83d\udc1f"]} }, children: [()])"##,
    );
    let (mut scene, mut refused) = (Scene::from_text("level.ron", &good, &selection("")), 0);
    for at in 0..good.len() {
        scene.set_text(&good.as_bytes()[..at]);
        assert!(scene.check().is_err());
        for byte in *b"\"'\\()[]{},:/*#r0 \0\xff" {
            let mut changed = good.clone().into_bytes();
            changed[at] = byte;
            scene.set_text(changed);
            refused += usize::from(scene.check().is_err());
        }
        scene.set_text(&good);
        scene.check().unwrap();
    }
    assert!(refused > good.len() * 10);
}

#[test]
fn a_habit_from_another_engine_is_answered_with_what_to_write() {
    assert_blames("position: (^1.0f, 0, 0)", &["`1.0f` is not a number", "no suffix"]);
    assert_blames(r#"components: { "Value": ^3m }"#, &["`3m` is not a number"]);
    assert_blames("scale: ^1.5", &["`(1.5, 1.5, 1.5)`"]);
    for name in ["Transform", "LocalTransform"] {
        assert_blames(&format!(r#"components: {{ ^"{name}": () }}"#), &["write `position:`"]);
    }
    assert_blames(r#"components: { ^"Xylophone": () }"#, &["`#[authoring(bake)]`"]);
}

#[test]
fn nothing_in_a_message_is_doubled() {
    let error = error_of(format!("(objects: [(name: \"{}\" static: true)])", "a".repeat(100)));
    assert_eq!(error.to_string().lines().filter(|line| line.trim() == "|").count(), 1, "{error}");
    assert!(format!("Error: {error:?}").starts_with("Error: expected"));
}
