//! Three ways to keep something out of the game: a baking type, a temporary baking type, and a baking-only entity.

use kiln_ecs::authoring::Scene;
use kiln_ecs::baking::{Bake, BakeOptions};
use kiln_ecs::prelude::*;

#[derive(Authoring)]
struct Rock {
    radius: f32,
}

/// Reaches the game.
#[derive(Component, Clone)]
struct Solid;

/// Stays in the conversion world, for baking systems to read in any pass.
#[derive(Component, Clone)]
#[baking_type]
struct Bounds(f32);

/// Is gone when the pass ends.
#[derive(Component, Clone)]
#[temporary_baking_type]
struct JustBaked;

#[baker]
fn bake_rock(rock: &Rock, baker: &mut Baker) {
    let entity = baker.entity(TransformUsage::NONE);
    baker.add(entity, (Solid, Bounds(rock.radius), JustBaked));
}

const LEVEL: &str = r#"(objects: [
    (name: "Boulder", components: { "Rock": (radius: 2) }),
    (name: "Stand-in", components: { "Rock": (radius: 1), "BakingOnly": () }),
])"#;

fn describe(world: &World) -> Vec<String> {
    let rocks = world.read::<(&Name, Option<&Bounds>, Has<JustBaked>), With<Solid>>();
    let line = |(name, bounds, is_fresh): (&Name, Option<&Bounds>, bool)| {
        format!("{name}: bounds {:?}, just baked {is_fresh}", bounds.map(|bounds| bounds.0))
    };
    let mut lines: Vec<_> = rocks.iter().map(line).collect();
    lines.sort();
    lines
}

fn main() -> kiln_ecs::Result<()> {
    let mut bake = Bake::new(Scene::from_text("level.ron", LEVEL, &Selection::all()), BakeOptions::new())?;
    bake.pass()?;
    let (conversion, main) = (describe(bake.conversion_world()), describe(&bake.output()?));
    println!("conversion world: {conversion:#?}\nmain world: {main:#?}");

    assert_eq!(
        conversion,
        ["Boulder: bounds Some(2.0), just baked false", "Stand-in: bounds Some(1.0), just baked false"]
    );
    assert_eq!(main, ["Boulder: bounds None, just baked false"]);
    Ok(())
}
