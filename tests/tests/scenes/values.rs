//! What `#[derive(Authoring)]` makes of each shape of type.

use std::collections::BTreeMap;

use kiln_ecs::authoring::Scene;
use kiln_ecs::prelude::*;

use crate::rig::{assert_says, file, selection};

/// How an object gets about.
#[derive(Authoring, Debug, PartialEq)]
pub enum Gait {
    /// Not at all.
    Still,
    Walk(f32),
    Hop(u8, bool),
    #[authoring(name = "Fly")]
    Wings {
        #[authoring(default = 2)]
        count: u8,
    },
}

#[derive(Authoring, Debug, PartialEq)]
pub struct Range<T> {
    from: T,
    to: T,
}

#[derive(Authoring, Debug, PartialEq)]
pub struct Tree {
    #[authoring(default)]
    branches: Vec<Tree>,
}

#[derive(Authoring, Debug, PartialEq)]
#[authoring(name = "Creature", alias = "Beast")]
pub struct Everything {
    /// What it is called.
    r#type: String,
    #[authoring(name = "gaits", default)]
    ways: Vec<Gait>,
    #[authoring(default = Range { from: 0, to: u64::MAX })]
    ages: Range<u64>,
    home: Option<Option<Vec3>>,
    #[authoring(default)]
    marks: BTreeMap<String, (char, [i8; 2])>,
    tree: Option<Box<Tree>>,
}

fn scene_with(component: &str) -> Scene {
    Scene::from_text(
        "level.ron",
        file(&format!(r#"(name: "A", components: {{ {component} }})"#)),
        &selection(module_path!()),
    )
}

#[track_caller]
fn assert_decodes(component: &str, expected: &Everything) {
    let mut scene = scene_with(component);
    scene.check().unwrap();
    assert_eq!(scene.component(scene.find("A").unwrap()), Some(expected));
}

fn creature() -> Everything {
    Everything {
        r#type: "a \"bat\"\n".into(),
        ways: vec![Gait::Still, Gait::Walk(0.1), Gait::Hop(1, true), Gait::Wings { count: 2 }],
        ages: Range { from: 1, to: u64::MAX - 1 },
        home: Some(Some(Vec3::X)),
        marks: [("left ear".into(), ('x', [-1, 1]))].into(),
        tree: Some(Box::new(Tree { branches: vec![Tree { branches: Vec::new() }] })),
    }
}

#[test]
fn ron_and_json_spell_every_shape() {
    let ron = r#""Creature": (type: "a \"bat\"\n", gaits: [Still, Walk(0.1), Hop(1, true), Fly()], ages: (from: 1, to: 18446744073709551614),
        home: (1, 0, 0), marks: { "left ear": ('x', (-1, 1)) }, tree: (branches: [()]))"#;
    assert_decodes(ron, &creature());
    let json = r#""Beast": { "type": "a \"bat\"\n", "gaits": ["Still", { "Walk": 0.1 }, { "Hop": [1, true] }, { "Fly": {} }],
        "ages": { "from": 1, "to": 18446744073709551614.0 }, "home": [1, 0, 0], "marks": { "left ear": ["x", [-1, 1]] }, "tree": { "branches": [{}] } }"#;
    assert_decodes(json, &creature());
}

#[test]
fn what_is_left_out_takes_its_default() {
    let ages = Range { from: 0, to: u64::MAX };
    let bare = Everything {
        r#type: String::new(),
        ways: Vec::new(),
        ages,
        home: None,
        marks: BTreeMap::new(),
        tree: None,
    };
    assert_decodes(r#""Creature": (type: "")"#, &bare);
    assert_says(
        &scene_with(r#""Creature": ()"#).check().unwrap_err(),
        &["`Creature` needs the field `type`"],
    );
}

#[test]
fn a_value_that_is_set_reads_back_the_same() {
    for value in [creature(), Everything { home: Some(None), ..creature() }] {
        let mut scene = scene_with("");
        scene.set_component(scene.find("A").unwrap(), &value).unwrap();
        let (name, text) = scene.components(scene.find("A").unwrap()).next().unwrap();
        assert_decodes(&format!("{name:?}: {text}"), &value);
    }
}

mod namesakes {
    use super::*;

    #[derive(Authoring)]
    struct Tree;

    #[derive(Authoring, Debug, PartialEq)]
    struct Section(String);

    #[test]
    fn types_may_share_a_name_until_a_file_uses_it() {
        assert_says(
            &scene_with(r#""Tree": ()"#).check().unwrap_err(),
            &["scenes::values`", "values::namesakes`", "#[authoring(name"],
        );
    }

    #[test]
    fn a_user_s_type_takes_the_short_name_of_a_built_in_one() {
        let mut scene = scene_with(r#""Section": "mine", "kiln.Section": (index: 2)"#);
        scene.check().unwrap();
        let object = scene.find("A").unwrap();
        assert_eq!(scene.component(object), Some(&Section("mine".into())));
        assert_eq!(scene.component(object), Some(&kiln_ecs::baking::Section::new(2)));
    }
}
