//! Every macro, used through a crate that re-exports Kiln, on items of which `cfg` removes parts.
#![cfg(test)]
#![forbid(unsafe_code)]
#![deny(warnings)]

use engine::prelude::*;
use kiln_ecs::authoring::Scene;
use kiln_ecs::baking::{Bake, BakeOptions};

#[derive(Authoring, Data, Clone, Debug, PartialEq)]
enum Mood {
    #[cfg(false)]
    Haunted(Missing),
    Calm(#[cfg(false)] Missing, u8),
}

#[derive(Authoring, Component, Clone)]
struct Sheep {
    #[cfg(false)]
    ghost: Missing,
    #[cfg(true)]
    mood: Mood,
}

#[derive(Bundle)]
struct Lamb(#[cfg(false)] Missing, Sheep);

#[derive(QueryData)]
struct Grazing<'a> {
    #[cfg(false)]
    ghost: &'a Missing,
    sheep: &'a Sheep,
}

#[derive(Resource, Clone, Default)]
#[resource(default)]
struct Moods(#[cfg(false)] Missing, Vec<Mood>);

#[derive(Event, Clone)]
struct Counted(#[cfg(false)] Missing, Mood);

#[system_group]
struct Herding;

#[baker]
fn bake_sheep(#[cfg(false)] ghost: &Missing, #[cfg(true)] sheep: &Sheep, baker: &mut Baker) {
    baker.add(baker.entity(TransformUsage::NONE), sheep.clone());
}

#[system(update_in_group = Herding)]
fn count<#[cfg(false)] T>(
    #[cfg(any())] debug: Res<Missing>,
    #[cfg_attr(true, cfg(false))] also_debug: Res<Missing>,
    #[cfg_attr(false, cfg(false))] flock: Query<Grazing>,
    #[cfg(all(true, not(false)))] mut counted: EventWriter<Counted>,
) {
    for grazing in flock.iter() {
        counted.send(Counted(grazing.sheep.mood.clone()));
    }
}

// Only the parameters that are there can conflict.
#[system(update_after = Herding)]
fn note(mut counted: EventReader<Counted>, #[cfg(false)] moods: Res<Moods>, #[cfg(true)] moods: &mut Moods) {
    moods.0.extend(counted.read().iter().map(|counted| counted.0.clone()));
}

#[test]
fn the_macros_work_through_an_engine_and_honour_cfg() {
    let text = r#"(objects: [(components: { "Sheep": (mood: Calm(1)) })])"#;
    let scene = Scene::from_text("field.ron", text, &Selection::all());
    let mut app = App::new().unwrap();
    app.open_bake(Bake::new(scene, BakeOptions::new()).unwrap()).unwrap();
    app.world_mut().spawn(Lamb(Sheep { mood: Mood::Calm(1) }));
    app.update().unwrap();
    assert_eq!(app.world().resource::<Moods>().unwrap().0, [Mood::Calm(1), Mood::Calm(1)]);
}
