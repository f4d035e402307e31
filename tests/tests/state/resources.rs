//! Resources that scenes give: baked, patched, saved and caught up like components.

use kiln_ecs::authoring::Scene;
use kiln_ecs::baking::{Bake, BakeOptions};
use kiln_ecs::prelude::*;

use crate::support::*;

#[derive(Authoring, Resource, Clone, Copy, Debug, PartialEq)]
#[authoring(bake)]
struct Weather {
    gravity: u32,
    wind: u32,
}

#[derive(Authoring)]
struct Exit(ObjectRef);

#[derive(Resource, Clone)]
struct WayOut(Entity);

#[baker]
fn bake_exit(exit: &Exit, baker: &mut Baker) {
    baker.insert_resource(WayOut(baker.entity_of(&exit.0, TransformUsage::NONE)));
}

fn selection() -> Selection {
    kit().with_module(module_path!())
}

fn app_in(levels: &Levels) -> App {
    let mut app = App::with_selection(selection()).unwrap();
    app.set_scene_folder(SceneFolder::new(levels.folder()));
    app
}

fn text(gravity: u32, wind: u32) -> String {
    let door = chest("Door", 1, 1);
    format!(
        r#"(resources: {{ "Weather": (gravity: {gravity}, wind: {wind}), "Exit": "Door" }}, objects: [{door}])"#
    )
}

fn bake(text: &str) -> Result<Bake> {
    let mut bake = Bake::new(Scene::from_text("level.ron", text, &selection()), BakeOptions::new())?;
    bake.pass()?;
    Ok(bake)
}

fn write(levels: &Levels, name: &str, text: &str) {
    match name.ends_with(".entities") {
        true => levels.write_bytes(name, bake(text).unwrap().entity_scene().unwrap().as_bytes()),
        false => levels.write_bytes(name, text),
    }
}

fn weather(app: &App) -> Option<(u32, u32)> {
    app.world().resource::<Weather>().map(|weather| (weather.gravity, weather.wind))
}

fn set_wind(app: &mut App, wind: u32) {
    app.world_mut().resource_mut::<Weather>().unwrap().wind = wind;
}

#[test]
fn a_resource_is_there_while_its_scene_is_and_keeps_what_the_game_did() {
    for (name, pace) in [
        ("level.ron", Pace::Blocking),
        ("level.entities", Pace::Blocking),
        ("level.entities", Pace::Streamed),
    ] {
        let levels = Levels::new();
        write(&levels, name, &text(10, 1));
        let mut app = app_in(&levels);
        let scene = requests(&mut app).open(name, pace);
        serve(&mut app);
        assert_eq!(weather(&app), Some((10, 1)));
        set_wind(&mut app, 7);

        write(&levels, name, &text(20, 2));
        let mut later = app_in(&levels);
        later.resume(&save(&app)).unwrap();
        assert_eq!(weather(&later), Some((20, 7)));
        assert_says(later.resume_report(), &["Weather", "stays 7"]);

        requests(&mut later).put_away(scene, pace);
        serve(&mut later);
        assert_eq!(weather(&later), None);
        let scene = requests(&mut later).open(name, pace);
        serve(&mut later);
        assert_eq!(weather(&later), Some((20, 7)));
        assert_eq!(later.world().resource::<WayOut>().unwrap().0, named(&later, "Door"));
        later.close(scene);
        assert!(weather(&later).is_none() && later.world().is_empty());
    }
}

#[test]
fn a_save_of_a_live_scene_writes_only_the_field_that_changed() {
    let levels = Levels::new();
    write(&levels, "level.ron", &text(10, 1));
    let mut app = app_in(&levels);
    app.open_live("level.ron").unwrap();
    set_wind(&mut app, 7);
    let snapshot = app.snapshot().unwrap();
    write(&levels, "level.ron", &text(20, 1));
    until(&mut app, |app| weather(app) == Some((20, 7)));
    set_wind(&mut app, 8);
    app.restore(&snapshot);
    assert_eq!(weather(&app), Some((20, 7)));
    write(&levels, "level.ron", &file(&[chest("Door", 1, 1)]));
    until(&mut app, |app| weather(app).is_none());
}

#[test]
fn the_latest_scene_counts_and_the_earlier_values_come_back() {
    let levels = Levels::new();
    write(&levels, "town.ron", &text(10, 1));
    write(&levels, "moon.ron", &text(2, 0));
    let mut app = app_in(&levels);
    app.world_mut().insert_resource(Weather { gravity: 5, wind: 5 });
    let town = app.open("town.ron").unwrap();
    set_wind(&mut app, 7);
    let moon = app.open("moon.ron").unwrap();
    assert_eq!(weather(&app), Some((2, 0)));
    app.close(moon);
    assert_eq!(weather(&app), Some((10, 7)));
    app.close(town);
    assert_eq!((weather(&app), app.world().len()), (Some((5, 5)), 0));
}

#[test]
fn a_map_gives_resources_by_its_own_properties() {
    let levels = Levels::new();
    levels.write_bytes(
        "moon.tmx",
        r#"<map version="1.10" orientation="orthogonal" width="1" height="1" tilewidth="16" tileheight="16">
            <properties><property name="Weather" value="(gravity: 2, wind: 0)"/></properties></map>"#,
    );
    let mut app = app_in(&levels);
    app.open("moon.tmx").unwrap();
    assert_eq!(weather(&app), Some((2, 0)));
}

#[test]
fn a_resource_is_given_once_and_is_written_back_as_it_was_read() {
    let sky = object("Sky", r#""Weather": (gravity: 1, wind: 1)"#);
    let twice = format!(r#"(objects: [{sky}], resources: {{ "Weather": (gravity: 2, wind: 2) }})"#);
    assert_says(bake(&twice).unwrap_err(), &["`Sky` and `resources` both give the resource `Weather`"]);
    assert_says(bake(r#"(resources: { "Wether": () })"#).unwrap_err(), &["did you mean `Weather`"]);

    let first = bake(&text(10, 1)).unwrap();
    let again = bake(&first.scene().to_ron()).unwrap();
    assert_eq!(again.entity_scene().unwrap().as_bytes(), first.entity_scene().unwrap().as_bytes());
}
