//! Walk through a lit courtyard with the arrow keys, and collect its coins. Save its glTF file or its texture meanwhile:
//! the picture follows, the hero stays where they are, and the coins stay collected.

#[path = "../common/mod.rs"]
mod common;
mod rules;

use std::path::PathBuf;

use bevy::light::CascadeShadowConfigBuilder;
use bevy::prelude::*;
use clap::Parser;
use kiln_bevy::{Kiln, KilnPlugin, Mirrored, Sent};
use kiln_ecs::Match;
use rules::{Collected, Hero, Pad, Purse};

#[derive(Parser)]
struct Options {
    /// A glTF file with a `Hero`. By default it is the courtyard.
    level: Option<PathBuf>,
    #[command(flatten)]
    capture: common::Capture,
}

/// A light that fades where a coin was.
#[derive(Component)]
struct Flash;

fn main() -> AppExit {
    let Options { level, capture } = Options::parse();
    let level = common::scene_path(level, "examples/assets/courtyard.gltf");
    let mut app = common::app(&level, capture);
    let kiln = KilnPlugin::new(|mut app| {
        app.open(level)?;
        Match::<Pad>::local(app)
    });
    app.add_plugins(kiln.input(read_keys).mirror::<Hero>().event::<Collected>())
        .insert_resource(GlobalAmbientLight { brightness: 250.0, ..default() })
        .add_systems(Startup, |mut commands: Commands| _ = commands.spawn(Camera3d::default()))
        .add_systems(Update, (follow_hero, show_purse, flash, fade))
        .add_observer(cast_shadows)
        .run()
}

fn read_keys(keys: Res<ButtonInput<KeyCode>>) -> Pad {
    let axis = |less, more| i32::from(keys.pressed(more)) - i32::from(keys.pressed(less));
    let stick = [axis(KeyCode::ArrowLeft, KeyCode::ArrowRight), axis(KeyCode::ArrowUp, KeyCode::ArrowDown)];
    Pad { stick: stick.into() }
}

/// glTF does not say which lights cast shadows.
fn cast_shadows(
    sun: On<Add, DirectionalLight>,
    mut suns: Query<&mut DirectionalLight>,
    mut commands: Commands,
) -> Result {
    suns.get_mut(sun.entity)?.shadow_maps_enabled = true;
    let reach = CascadeShadowConfigBuilder { num_cascades: 1, maximum_distance: 30.0, ..default() };
    commands.entity(sun.entity).insert(reach.build());
    Ok(())
}

fn follow_hero(
    hero: Single<&Transform, With<Mirrored<Hero>>>,
    mut camera: Single<&mut Transform, (With<Camera>, Without<Mirrored<Hero>>)>,
) {
    let target = hero.translation - Vec3::Z * 2.0;
    **camera = Transform::from_translation(target + Vec3::new(0.0, 9.0, 12.0)).looking_at(target, Vec3::Y);
}

fn show_purse(kiln: NonSend<Kiln>, window: Single<&mut Window>) {
    let coins = kiln.world().resource::<Purse>().map_or(0, |purse| purse.0);
    window.into_inner().map_unchanged(|window| &mut window.title).set_if_neq(format!("Coins: {coins}"));
}

fn flash(mut collected: MessageReader<Sent<Collected>>, mut commands: Commands) {
    for coin in collected.read() {
        let light = PointLight { color: Color::srgb(1.0, 0.8, 0.2), intensity: 200_000.0, ..default() };
        commands.spawn((Flash, light, Transform::from_translation(coin.at.to_array().into())));
    }
}

fn fade(flashes: Query<(Entity, &mut PointLight), With<Flash>>, time: Res<Time>, mut commands: Commands) {
    for (flash, mut light) in flashes {
        light.intensity -= 400_000.0 * time.delta_secs();
        if light.intensity <= 0.0 {
            commands.entity(flash).despawn();
        }
    }
}
