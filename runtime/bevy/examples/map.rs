//! Shows a Tiled map or an LDtk project, and follows its saves. The arrow keys move the camera.

mod common;

use std::path::PathBuf;

use bevy::prelude::*;
use clap::Parser;
use kiln_bevy::KilnPlugin;

/// The window's pixels for each of the map's.
const ZOOM: f32 = 3.0;

#[derive(Parser)]
struct Options {
    /// A `.tmx` or `.ldtk` file. By default it is a garden.
    map: Option<PathBuf>,
    #[command(flatten)]
    capture: common::Capture,
}

fn main() -> AppExit {
    let Options { map, capture } = Options::parse();
    let map = common::scene_path(map, "examples/assets/garden.tmx");
    common::app(&map, capture)
        .add_plugins(KilnPlugin::new(|mut app| app.open(map).map(|_| app)))
        .add_systems(Startup, set_up)
        .add_systems(Update, pan)
        .run()
}

fn set_up(mut commands: Commands) {
    let view = Transform::from_xyz(160.0, -96.0, 0.0).with_scale(Vec2::splat(1.0 / ZOOM).extend(1.0));
    // Multisampling would show seams between the tiles.
    commands.spawn((Camera2d, view, Msaa::Off));
}

fn pan(keys: Res<ButtonInput<KeyCode>>, time: Res<Time>, mut camera: Single<&mut Transform, With<Camera>>) {
    let axis = |less, more| f32::from(keys.pressed(more)) - f32::from(keys.pressed(less));
    let stick =
        Vec2::new(axis(KeyCode::ArrowLeft, KeyCode::ArrowRight), axis(KeyCode::ArrowDown, KeyCode::ArrowUp));
    camera.translation += stick.extend(0.0) * 200.0 * time.delta_secs();
}
