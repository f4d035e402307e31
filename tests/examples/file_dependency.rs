//! A baker that reads a file runs again when the file is saved, and no other does.

use std::fs;

use kiln_ecs::authoring::Scene;
use kiln_ecs::baking::{Bake, BakeOptions};
use kiln_ecs::prelude::*;

#[derive(Authoring)]
struct Maze {
    plan: FileRef,
}

#[derive(Component, Clone)]
struct Walls(usize);

#[baker]
fn bake_maze(maze: &Maze, baker: &mut Baker) -> BakeResult {
    let walls = baker.read_text(&maze.plan)?.matches('#').count();
    baker.add(baker.entity(TransformUsage::NONE), Walls(walls));
    Ok(())
}

const LEVEL: &str = r#"(objects: [
    (name: "Garden", components: { "Maze": (plan: "garden.txt") }),
    (name: "Cellar", components: { "Maze": (plan: "cellar.txt") }),
])"#;

fn main() -> kiln_ecs::Result<()> {
    let folder = tempfile::tempdir()?;
    let path = |name| folder.path().join(name);
    for (name, text) in [("level.ron", LEVEL), ("garden.txt", "# #"), ("cellar.txt", "###")] {
        fs::write(path(name), text)?;
    }
    let mut bake = Bake::new(Scene::open(path("level.ron"), &Selection::all()), BakeOptions::new())?;
    bake.pass()?;

    fs::write(path("garden.txt"), "## ##")?;
    // An app that opens the scene live does this by itself.
    bake.scene_mut().reload();
    let pass = bake.pass()?;

    let ran: Vec<_> = pass.bakers_run.iter().map(|run| (run.baker, run.object_name.as_deref())).collect();
    println!("{ran:?}\n{}", pass.changes);
    assert_eq!(ran, [("bake_maze", Some("Garden"))]);
    assert_eq!(bake.output()?.read::<&Walls, ()>().iter().map(|walls| walls.0).sum::<usize>(), 4 + 3);
    Ok(())
}
