//! A baking system that does costly work only for the objects whose baker ran in this pass.

use kiln_ecs::authoring::Scene;
use kiln_ecs::baking::{Bake, BakeOptions};
use kiln_ecs::prelude::*;

#[derive(Authoring)]
struct Road(Vec<Vec3>);

/// Carries the points to the system, and is gone when the pass ends.
#[derive(Component, Clone)]
#[temporary_baking_type]
struct Unmeasured(Vec<Vec3>);

#[derive(Component, Clone)]
struct Length(f32);

#[baker]
fn bake_road(road: &Road, baker: &mut Baker) {
    let entity = baker.entity(TransformUsage::NONE);
    baker.add(entity, Unmeasured(road.0.clone()));
    // The baker adds what the system fills in, so it is withdrawn with the road and the system has nothing to undo.
    baker.add(entity, Length(0.0));
}

#[derive(Resource, Clone, Default)]
#[resource(default)]
struct Runs(Vec<String>);

#[system(baking, require_for_update = Unmeasured)]
fn measure(mut roads: Query<(&Name, &Unmeasured, &mut Length)>, runs: ResMut<Runs>) {
    let mut measured = Vec::new();
    for (name, points, length) in roads.iter_mut() {
        length.0 = points.0.windows(2).map(|ends| ends[0].distance(ends[1])).sum();
        measured.push(format!("{name} is {} long", length.0));
    }
    runs.0.push(measured.join(", "));
}

const LEVEL: &str = r#"(objects: [
    (name: "High Street", components: { "Road": [(0, 0, 0), (3, 0, 4)] }),
    (name: "Back Lane", components: { "Road": [(0, 0, 0), (2, 0, 0)] }),
])"#;

fn main() -> kiln_ecs::Result<()> {
    let mut bake =
        Bake::new(Scene::from_text("level.ron", LEVEL, &Selection::all()), BakeOptions::new().verify(true))?;
    bake.pass()?;
    // Nothing has changed, so the system does not run.
    bake.pass()?;
    bake.scene_mut().set_text(LEVEL.replace("(2, 0, 0)", "(7, 0, 0)"));
    bake.pass()?;

    let runs = &bake.conversion_world().resource::<Runs>().unwrap().0;
    println!("{runs:#?}");
    assert_eq!(runs, &["High Street is 5 long, Back Lane is 2 long", "Back Lane is 7 long"]);
    Ok(())
}
