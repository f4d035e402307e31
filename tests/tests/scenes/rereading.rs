//! Reading a saved file skips what is as it was. Whatever the edit to the text, that must not show.

use fastrand::Rng;
use kiln_ecs::authoring::Scene;

use crate::rig::selection;

fn object(rng: &mut Rng, depth: u8) -> String {
    let children: String = (0..rng.u8(..4).min(depth * 3)).map(|_| object(rng, depth - 1)).collect();
    let (name, value) =
        (rng.char('a'..='c'), rng.choice(["1", "2", "30", "40", "5", "6", "7", "8", "9", "x"]).unwrap());
    let keys = format!(r#"name: "{name}", components: {{ "Value": {value} }}"#);
    if children.is_empty() {
        format!("({keys}),\n")
    } else {
        format!("({keys}, children: [\n{children}]),\n")
    }
}

/// Inserts, removes, copies, swaps, comments out and mangles lines.
fn edit(rng: &mut Rng, lines: &mut Vec<String>) {
    let (at, other) = (rng.usize(1..lines.len()), rng.usize(1..lines.len()));
    let is_inside = at.max(other) + 1 < lines.len();
    match rng.u8(..8) {
        0 if is_inside => drop(lines.remove(at)),
        1 if is_inside => lines.swap(at, other),
        2 => lines.insert(at, lines[other].clone()),
        3 => lines[at].insert_str(0, rng.choice(["  ", "// ", "/* */"]).unwrap()),
        4 => lines[at] = lines[at].replace(char::is_numeric, "11"),
        5 => lines[at] = lines[at].replace("\"a\"", "\"b\""),
        _ => drop(lines.splice(at..at, object(rng, 1).lines().map(str::to_owned))),
    }
}

#[test]
fn a_file_that_is_read_again_is_what_a_first_reading_gives_down_to_the_places_of_errors() {
    let (selection, mut readable) = (selection(""), 0);
    for seed in 0..150 {
        let rng = &mut Rng::with_seed(seed);
        let text = format!("(objects: [\n{}])", (0..4).map(|_| object(rng, 2)).collect::<String>());
        let (mut scene, mut lines) = (
            Scene::from_text("level.ron", &text, &selection),
            text.lines().map(str::to_owned).collect::<Vec<_>>(),
        );
        for _ in 0..12 {
            let mut edited = lines.clone();
            (0..rng.u8(1..3)).for_each(|_| edit(rng, &mut edited));
            let text = edited.join("\n");
            scene.set_text(&text);
            let mut fresh = Scene::from_text("level.ron", &text, &selection);
            assert_eq!(scene.check(), fresh.check(), "seed {seed}:\n{text}");
            if fresh.children(None).len() > 0 {
                assert_eq!(scene.to_ron(), fresh.to_ron(), "seed {seed}");
                (lines, readable) = (edited, readable + 1);
            }
        }
    }
    assert!(readable > 900);
}

/// A first reading cuts a long file where lines look like top-level objects. A later one does not.
#[test]
fn a_long_file_reads_the_same_in_pieces_whatever_its_lines_look_like() {
    let objects = |count: usize| {
        (0..count).map(|n| format!("(name: \"{n}\", position: ({n}, 0, 0)),\n")).collect::<String>()
    };
    let (some, many) = (objects(5000), objects(9000));
    let middles = [
        String::new(),
        format!("(children: [\n{many}]),\n"),
        format!("/*\n{many}*/"),
        format!("(name: r#\"\n{many}\"#),\n"),
        "(nmae: 1),\n".to_owned(),
        "(name: \"no comma\")\n".to_owned(),
    ];
    for middle in middles {
        let text = format!("(objects: [\n{some}{middle}{many}(components: {{ \"Value\": x }})])");
        let [mut first, mut later] =
            [&text, "(objects: [()])"].map(|text| Scene::from_text("level.ron", text, &selection("")));
        later.set_text(&text);
        assert_eq!(first.check().unwrap_err(), later.check().unwrap_err());
        assert!(middle.contains("no comma") || first.to_ron() == later.to_ron());
    }
}
