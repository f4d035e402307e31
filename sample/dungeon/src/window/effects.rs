//! Sparks, flashes and numbers. None of it is game state, so it may be random and need not be saved.

use std::collections::HashMap;
use std::f32::consts::TAU;

use dungeon::flow::Effect;

use dungeon::looks::Picture;
use kiln_ecs::prelude::*;
use macroquad::prelude as mq;
use macroquad::rand::gen_range;
use mq::Color;

use super::Own;
use super::canvas::{BLOOD, Canvas, GOLD, MIST, PAPER, write_centred};
use super::scene::Overlay;

#[derive(Resource, Default)]
#[resource(transient, default)]
pub struct Effects {
    /// How white each victim still is.
    pub flashes: HashMap<Entity, f32>,
    /// How far the camera shakes.
    pub shake: f32,
}

/// Each is a `Transient` entity.
#[derive(Component)]
#[component(transient)]
struct Particle {
    at: Vec2,
    velocity: Vec2,
    colour: Color,
    seconds_left: f32,
    /// It is drawn as this number, or else as a spark.
    number: Option<u32>,
}

fn burst(commands: &mut Commands, at: Vec2, count: usize, colour: Color) {
    for _ in 0..count {
        let velocity = Vec2::from_angle(gen_range(0.0, TAU)) * gen_range(20.0, 90.0);
        commands.spawn((
            Transient,
            Particle { at, velocity, colour, seconds_left: gen_range(0.25, 0.6), number: None },
        ));
    }
}

#[system(update_in_group = PresentationGroup, order_first)]
fn start_effects(
    mut happened: EventReader<Effect>,
    heroes: Query<Entity, With<Own>>,
    effects: ResMut<Effects>,
    commands: &mut Commands,
) {
    for effect in happened.read() {
        match *effect {
            Effect::Hurt { victim, at, damage } => {
                let is_hero = heroes.contains(victim);
                let colour = if is_hero { BLOOD } else { PAPER };
                effects.shake = if is_hero { 1.6 } else { 0.5 };
                effects.flashes.insert(victim, 1.0);
                burst(commands, at, 7, colour);
                let at = at + Vec2::Y * 10.0;
                let velocity = Vec2::Y * 60.0;
                commands.spawn((
                    Transient,
                    Particle { at, velocity, colour, seconds_left: 0.7, number: Some(damage) },
                ));
            }
            Effect::Died { at } => burst(commands, at, 28, MIST),
            Effect::Sparkle { at } => burst(commands, at, 12, GOLD),
            Effect::Notice(_) => {}
        }
    }
}

#[system(update_in_group = PresentationGroup, order_first)]
fn shed_embers(pictures: Query<(&Picture, &LocalToWorld)>, time: Res<Time>, commands: &mut Commands) {
    for (picture, place) in &pictures {
        if *picture == Picture::Torch && gen_range(0.0, 0.15) < time.real_delta() {
            let at = place.position().truncate() + Vec2::new(gen_range(-2.0, 2.0), 4.0);
            let velocity = Vec2::new(gen_range(-12.0, 12.0), gen_range(25.0, 55.0));
            commands
                .spawn((Transient, Particle { at, velocity, colour: GOLD, seconds_left: 0.6, number: None }));
        }
    }
}

#[system(update_in_group = Overlay, order_first, main_thread)]
fn draw_effects(
    particles: Query<(Entity, &mut Particle)>,
    effects: ResMut<Effects>,
    canvas: Res<Canvas>,
    time: Res<Time>,
    commands: &mut Commands,
) {
    let delta = time.real_delta();
    effects.shake = (effects.shake - 8.0 * delta).max(0.0);
    effects.flashes.retain(|_, flash| {
        *flash -= 5.0 * delta;
        *flash > 0.0
    });
    for (entity, particle) in particles {
        particle.seconds_left -= delta;
        if particle.seconds_left <= 0.0 {
            commands.despawn(entity);
        }
        particle.velocity *= (-4.0 * delta).exp();
        particle.at += particle.velocity * delta;
        let pixel = canvas.to_screen(particle.at);
        let colour = particle.colour.with_alpha((particle.seconds_left * 4.0).clamp(0.0, 1.0));
        match particle.number {
            Some(number) => write_centred(&number.to_string(), pixel.x, pixel.y, 32, colour),
            None => mq::draw_rectangle(pixel.x, pixel.y, canvas.zoom(), canvas.zoom(), colour),
        }
    }
}
