//! The sample's reef: its own systems move the fish, and Bevy draws them. Save the scene file to change it as it runs.

mod common;

use std::f32::consts::FRAC_PI_2;
use std::path::PathBuf;

use bevy::prelude::*;
use clap::Parser;
use kiln_bevy::{KilnPlugin, Mirrored};
use sample::look::{Look, Shape};
use sample::school::Spawning;
use sample::stage::Stage;

const WATER: Color = Color::srgb(0.03, 0.19, 0.3);

#[derive(Parser)]
struct Options {
    /// A scene of the sample's types. By default it is the reef.
    scene: Option<PathBuf>,
    /// How many fish there are in all.
    #[arg(long)]
    boids: Option<u32>,
    #[command(flatten)]
    capture: common::Capture,
}

fn main() -> AppExit {
    let Options { scene, boids, capture } = Options::parse();
    let scene = common::scene_path(scene, "../../sample/scenes/reef.ron");
    let mut app = common::app(&scene, capture);
    let kiln = KilnPlugin::new(move |mut app| {
        app.world_mut().insert_resource(Spawning { total: boids, ..default() });
        app.open(scene)?;
        Ok(app)
    });
    app.add_plugins(kiln.mirror::<Look>().mirror::<Stage>())
        .insert_resource(ClearColor(WATER))
        .add_systems(Startup, set_up)
        .add_systems(Update, (dress, frame_stage))
        .run()
}

fn set_up(mut commands: Commands) {
    let fog = DistanceFog { color: WATER, falloff: FogFalloff::Exponential { density: 0.002 }, ..default() };
    commands.spawn((Camera3d::default(), fog, Msaa::Off));
    let sun = DirectionalLight { illuminance: 6000.0, ..default() };
    commands.spawn((sun, Transform::default().looking_to(Vec3::new(-0.6, -1.0, -0.3), Vec3::Y)));
}

fn frame_stage(
    stage: Single<&Mirrored<Stage>, Changed<Mirrored<Stage>>>,
    mut camera: Single<&mut Transform, With<Camera>>,
) {
    let centre = Vec3::from(stage.centre.to_array());
    let eye = centre + Vec3::new(1.5, 0.4, 0.5) * stage.radius.max(1.0);
    **camera = Transform::from_translation(eye).looking_at(centre, Vec3::Y);
}

/// Fish that look alike share a mesh and a material, so Bevy draws them together.
fn dress(
    changed: Query<(Entity, &Mirrored<Look>), Changed<Mirrored<Look>>>,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<StandardMaterial>>,
    mut known: Local<Vec<(Look, (Mesh3d, MeshMaterial3d<StandardMaterial>))>>,
    mut commands: Commands,
) {
    for (fish, &Mirrored(look)) in changed {
        let place = known.iter().position(|(known, _)| *known == look).unwrap_or_else(|| {
            let material = materials.add(Color::srgb_from_array(look.color.into()));
            known.push((look, (Mesh3d(meshes.add(body(look))), MeshMaterial3d(material))));
            known.len() - 1
        });
        commands.entity(fish).insert(known[place].1.clone());
    }
}

/// Cones that point along +z: a head, a trunk and a tail, and for a shark a fin.
fn body(look: Look) -> Mesh {
    let cone = |radius, height, z, turn: f32| {
        let cone = Cone { radius, height }.mesh().resolution(4).build();
        cone.rotated_by(Quat::from_rotation_x(turn)).translated_by(Vec3::Z * z)
    };
    let mut body = cone(0.14, 0.3, 0.35, FRAC_PI_2);
    let fin = (look.shape == Shape::Shark).then(|| cone(0.1, 0.25, 0.05, -0.4).translated_by(Vec3::Y * 0.18));
    for part in [cone(0.14, 0.6, -0.1, -FRAC_PI_2), cone(0.13, 0.2, -0.4, FRAC_PI_2)].into_iter().chain(fin) {
        body.merge(&part).expect("all cones have the same attributes");
    }
    body.scaled_by(Vec3::new(0.6, 1.0, 1.0) * look.size.abs().max(0.001))
}
