//! A format that a user's crate adds.

use kiln_ecs::Result;
use kiln_ecs::authoring::Scene;
use kiln_ecs::authoring::import::{Import, ImportedObject, importer};
use kiln_ecs::prelude::*;

use crate::kit::Amount;
use crate::map_kit::open_with;
use crate::rig::{Rig, assert_says, bakers_run, file, selection};

#[derive(Debug, PartialEq)]
struct Story(String);

#[derive(Authoring)]
struct HasStory;

#[derive(Component, Clone)]
struct Told(String);

#[baker]
fn story(_: &HasStory, baker: &mut Baker) {
    let story = baker.imported::<Story>(baker.object()).unwrap();
    baker.add(baker.entity(TransformUsage::NONE), Told(story.0.clone()));
}

/// One object a line: `id Component value`, or `id < file`.
#[importer("list", "lst")]
fn import_list(import: &mut Import) -> Result<ImportedObject> {
    let source = import.source();
    let mut root = ImportedObject::new(source.whole());
    let mut offset = 0;
    for line in source.text()?.split_inclusive('\n') {
        let spot = source.at(offset);
        let mut object = ImportedObject::new(spot.clone());
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["panic"] => panic!("as it was told to"),
            [_] => import.report(spot.warning("it is bare")),
            [_, "<", path] => {
                object.attach(Story(import.open(path, &spot)?.text()?.to_owned()));
                object.add_component(&HasStory);
            }
            [id, name, value] => object.add_component_text(name, value, source.at(offset + id.len() + 1)),
            _ => return Err(spot.error("expected three words")),
        }
        object.id = line.split_whitespace().next().map(str::to_owned);
        object.name = object.id.clone();
        root.children.push(object);
        offset += line.len();
    }
    Ok(root)
}

mod rival {
    use super::*;

    #[importer("lst", "tmx")]
    fn import_rival(import: &mut Import) -> Result<ImportedObject> {
        Err(import.source().whole().error("the rival was here"))
    }
}

fn open(path: &str, text: &str, files: &[(&str, &str)]) -> Rig {
    open_with(module_path!(), path, text, files)
}

#[test]
fn an_id_keeps_its_entity_and_an_opened_file_is_followed() {
    let mut rig = open("a.LIST", "a Value 1\nb < tale.txt\n", &[]);
    assert_says(&rig.pass().unwrap_err(), &["a.LIST:2:1", "tale.txt"]);
    assert!(rig.scene().files().iter().any(|path| path.ends_with("tale.txt")));
    assert_eq!(rig.save_file("tale.txt", "once"), ["story@b", "value@a"]);
    assert_eq!(rig.save_file("tale.txt", "twice"), ["story@b"]);
    let entity = rig.entity("a");
    rig.scene().set_text("c\nb < tale.txt\na Value 2\n");
    let pass = rig.pass().unwrap();
    assert_eq!(
        (bakers_run(&pass), pass.warnings[0].place().unwrap().line()),
        (vec!["value@a".to_owned()], Some(1))
    );
    assert_eq!((rig.entity("a"), rig.get::<Amount>("a").0, &*rig.get::<Told>("b").0), (entity, 2, "twice"));
}

#[test]
fn an_imported_file_is_a_prefab_and_a_template() {
    let scene = file(r#"(name: "Copy", prefab: "in/b.list"), (components: { "Spawner": "in/b.list" })"#);
    let mut rig = open("a.ron", &scene, &[("in/b.list", "b < tale.txt"), ("in/tale.txt", "once")]);
    rig.pass().unwrap();
    assert_eq!(rig.save_file("in/tale.txt", "twice"), ["story@Copy", "story@b"]);
}

#[test]
fn every_stage_s_errors_point_into_the_imported_file() {
    let cases = [
        ("a\nb c", "a.list:2:1", "three words"),
        ("a\nb Valeu 1", "a.list:2:3", "did you mean `Value`?"),
        ("a\nb Value x", "a.list:2:3", "whole number"),
        ("a\nb Value -1", "a.list:2:3", "-1 is negative"),
        ("a\na", "a.list:2:1", "used twice"),
        ("panic", "a.list", "`import_list` panicked: as it was told to"),
    ];
    for (text, place, phrase) in cases {
        assert_says(&open("a.list", text, &[]).pass().unwrap_err(), &[place, phrase]);
    }
}

#[test]
fn the_selection_says_which_importer_reads_a_file() {
    assert_says(
        &open("a.lst", "a", &[]).pass().unwrap_err(),
        &["import_list", "import_rival", "`Selection`"],
    );
    assert_says(&open("a.tmx", "", &[]).pass().unwrap_err(), &["the rival was here"]);
    let without_rival = selection(module_path!()).without_module("scenes::importers::rival");
    assert!(Scene::from_text("a.lst", "a Value 1", &without_rival).check().is_ok());
}
