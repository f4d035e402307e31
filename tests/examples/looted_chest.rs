//! A reload writes only the fields whose baked value changed, so a looted chest stays empty.

use std::fs;
use std::time::Duration;

use kiln_ecs::authoring::Scene;
use kiln_ecs::baking::{Bake, BakeOptions};
use kiln_ecs::live::LiveScene;
use kiln_ecs::prelude::*;

#[derive(Authoring, Component, Clone)]
struct Chest {
    capacity: u32,
    coins: u32,
}

#[baker]
fn bake_chest(chest: &Chest, baker: &mut Baker) {
    baker.add(baker.entity(TransformUsage::DYNAMIC), chest.clone());
}

fn level(x: f32, capacity: u32) -> String {
    format!(
        r#"(objects: [(position: ({x}, 0, 0), components: {{ "Chest": (capacity: {capacity}, coins: 50) }})])"#
    )
}

fn describe(world: &World) -> kiln_ecs::Result<String> {
    let (chest, transform) = world.read::<(&Chest, &LocalTransform), ()>().single()?;
    Ok(format!("at {}, {} of {} coins", transform.position.x, chest.coins, chest.capacity))
}

fn main() -> kiln_ecs::Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("level.ron");
    fs::write(&path, level(1.0, 100))?;
    let mut world = World::new();
    let (mut scene, _) =
        LiveScene::open(Bake::new(Scene::open(&path, &Selection::all()), BakeOptions::new())?, &mut world)?;
    let mut story = vec![describe(&world)?];

    world.query::<&mut Chest, ()>().single_mut()?.coins = 0;
    story.push(describe(&world)?);

    for text in [level(8.0, 100), level(8.0, 250)] {
        fs::write(&path, text)?;
        // A game would not wait: it polls between frames, as `App::update` does.
        while !scene
            .wait(&mut world, Duration::from_secs(60))
            .ok_or("no reload came")?
            .outcome
            .is_ok_and(|reload| reload.patch.edited > 0)
        {}
        story.push(describe(&world)?);
    }

    println!("{story:#?}");
    assert_eq!(
        story,
        ["at 1, 50 of 100 coins", "at 1, 0 of 100 coins", "at 8, 0 of 100 coins", "at 8, 0 of 250 coins"]
    );
    Ok(())
}
