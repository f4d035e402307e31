//! A long road is shipped as one file. A system keeps the stretches near the traveller loaded, and no others.

use std::time::Duration;

use kiln_ecs::authoring::Scene;
use kiln_ecs::baking::{Bake, BakeOptions};
use kiln_ecs::prelude::*;

/// The gap between the two keeps a traveller who paces at the edge from loading and unloading in turn.
const LOAD_WITHIN: f32 = 120.0;
const UNLOAD_BEYOND: f32 = 160.0;

/// It lies in section 0, and says where another section is.
#[derive(Authoring, Component, Clone)]
struct Signpost {
    section: i32,
}

#[derive(Authoring, Component, Clone)]
struct Inn;

#[derive(Component, Clone)]
struct Traveller;

#[baker]
fn bake_signpost(signpost: &Signpost, baker: &mut Baker) {
    baker.add(baker.entity(TransformUsage::RENDERABLE), signpost.clone());
}

#[baker]
fn bake_inn(_: &Inn, baker: &mut Baker) {
    baker.add(baker.entity(TransformUsage::RENDERABLE), Inn);
}

/// On a signpost whose section has been asked for.
#[derive(Component, Clone)]
struct Wanted;

#[system]
fn stream_by_distance(
    signposts: Query<(Entity, &Signpost, &LocalToWorld, &SceneId, Has<Wanted>)>,
    travellers: Query<&LocalTransform, With<Traveller>>,
    scenes: ResMut<SceneRequests>,
    commands: &mut Commands,
) -> Result<()> {
    let traveller = travellers.single()?.position;
    for (entity, signpost, place, &scene, is_wanted) in &signposts {
        let distance = place.position().distance(traveller);
        let section = SceneSection(signpost.section);
        if !is_wanted && distance < LOAD_WITHIN {
            scenes.load_section(scene, section, Pace::Streamed);
            commands.add(entity, Wanted);
        } else if is_wanted && distance > UNLOAD_BEYOND {
            scenes.unload_section(scene, section, Pace::Streamed);
            commands.remove::<Wanted>(entity);
        }
    }
    Ok(())
}

#[system]
fn report_failures(mut answers: EventReader<SceneEvent>) -> Result<()> {
    for answer in answers.read() {
        if let SceneEvent::Failed { error, .. } = answer {
            return Err(error.clone().into());
        }
    }
    Ok(())
}

/// An inn every 100 metres, each in a section of its own.
fn road() -> Result<EntityScene> {
    let stretches = (1..=6).map(|section| {
        let inn =
            format!(r#"(name: "Inn {section}", components: {{ "Section": (index: {section}), "Inn": () }})"#);
        let signpost = format!(r#"components: {{ "Signpost": (section: {section}) }}"#);
        format!("(position: ({}, 0, 0), {signpost}, children: [{inn}]),", section * 100)
    });
    let text = format!("(objects: [{}])", stretches.collect::<String>());
    let mut bake = Bake::new(Scene::from_text("road.ron", text, &Selection::all()), BakeOptions::new())?;
    bake.pass()?;
    bake.entity_scene()
}

/// A game would go on drawing frames meanwhile, and never wait.
fn run_until_served(app: &mut App) -> Result<()> {
    loop {
        app.update()?;
        if app.world_mut().resource_or_default::<SceneRequests>().waiting() == 0 {
            return Ok(());
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    road()?.write(folder.path().join("road.entities"))?;

    let mut app = App::new()?;
    app.set_scene_folder(SceneFolder::new(folder.path()));
    let traveller = app.world_mut().spawn((Traveller, LocalTransform::IDENTITY));
    app.world_mut().resource_or_default::<SceneRequests>().open_main_section("road.entities", Pace::Blocking);

    let mut story = Vec::new();
    for x in [0.0, 250.0, 290.0, 600.0] {
        app.world_mut().add(traveller, LocalTransform::from_position(Vec3::X * x))?;
        run_until_served(&mut app)?;
        let mut inns: Vec<_> = app.world().read::<&Name, With<Inn>>().iter().map(Name::as_str).collect();
        inns.sort_unstable();
        story.push(format!("at {x}: {}", inns.join(", ")));
    }

    println!("{story:#?}");
    assert_eq!(
        story,
        ["at 0: Inn 1", "at 250: Inn 1, Inn 2, Inn 3", "at 290: Inn 2, Inn 3, Inn 4", "at 600: Inn 5, Inn 6"]
    );
    Ok(())
}
