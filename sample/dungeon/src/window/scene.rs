//! The camera, the lights, the map and those who are in it.

use dungeon::combat::{Condition, Fighter, Targets};
use dungeon::flow::{Screen, Tuning};

use dungeon::items::{HeldBy, Item};
use dungeon::looks::{Light, Picture};
use dungeon::physics::Motion;
use dungeon::tiles::{TILE, Tiles};
use kiln_ecs::prelude::*;
use macroquad::prelude as mq;

use super::Own;
use super::canvas::{Canvas, GOLD, INK, Lamp, PAPER, Stamp, draw_bar, index_of};
use super::effects::Effects;

/// The camera jumps to a hero who is further away than this.
const LEASH: f32 = 64.0;
const SWING_SECONDS: f32 = 0.16;

fn seconds(time: &Time) -> f32 {
    time.real_elapsed().as_secs_f32()
}

fn drawn_at(pose: &Interpolated) -> Vec2 {
    pose.position().truncate()
}

#[system(update_in_group = PresentationGroup, update_before = light_up)]
fn follow_hero(
    hero: Single<&Interpolated, With<Own>>,
    effects: Res<Effects>,
    canvas: ResMut<Canvas>,
    time: Res<Time>,
) {
    let goal = drawn_at(&hero);
    let pull = if goal.distance(canvas.camera) > LEASH { 1.0 } else { 7.0 * time.real_delta() };
    canvas.camera =
        canvas.camera.lerp(goal, pull.min(1.0)) + Vec2::from_angle(seconds(time) * 70.0) * effects.shake;
}

#[system(update_in_group = PresentationGroup, update_before = light_up, in_state = Screen::Title)]
fn drift(canvas: ResMut<Canvas>, time: Res<Time>) {
    canvas.camera = Vec2::new(250.0, -130.0) + Vec2::from_angle(seconds(time) * 0.12) * Vec2::new(60.0, 16.0);
}

#[system(update_in_group = PresentationGroup, main_thread)]
fn light_up(
    lights: Query<(&Light, &LocalToWorld), Without<HeldBy>>,
    tuning: Option<Single<&Tuning>>,
    canvas: ResMut<Canvas>,
    time: Res<Time>,
) {
    if let Some(tuning) = tuning {
        canvas.ambient = tuning.ambient;
    }
    canvas.lamps.clear();
    for (number, (light, place)) in lights.iter().enumerate() {
        let at = place.position().truncate();
        let phase = seconds(time) * 9.0 + number as f32 * 2.4;
        let wobble = 1.0 + light.flicker * 0.08 * (phase.sin() + (phase * 1.7).sin());
        if canvas.is_near_view(at, light.radius + TILE) {
            canvas.lamps.push(Lamp { at, colour: light.colour * wobble, radius: light.radius * wobble });
        }
    }
}

#[system(update_in_group = PresentationGroup, update_after = light_up, main_thread)]
fn draw_map(layers: Query<&Tiles>, canvas: Res<Canvas>) {
    mq::clear_background(INK);
    let mut layers: Vec<_> = layers.iter().collect();
    layers.sort_by_key(|layer| layer.depth);
    for tile in layers.iter().flat_map(|layer| layer.painted.iter()) {
        if canvas.is_near_view(tile.centre, TILE) {
            canvas.draw_lit(tile.picture, Stamp::at(tile.centre));
        }
    }
}

#[derive(QueryData)]
struct Figure<'a> {
    entity: Entity,
    picture: &'a Picture,
    pose: &'a Interpolated,
    motion: Option<&'a Motion>,
    fighter: Option<(&'a Fighter, &'a Condition)>,
    #[has(Item)]
    is_item: bool,
}

#[system(update_in_group = PresentationGroup, update_after = draw_map, main_thread)]
fn draw_figures(
    figures: Query<Figure, Without<HeldBy>>,
    canvas: Res<Canvas>,
    effects: Res<Effects>,
    time: Res<Time>,
) {
    let mut figures: Vec<_> = figures.iter().collect();
    // Fixtures lie under all that moves, and the rest goes from the back to the front.
    figures.sort_by_key(|figure| (figure.motion.is_some(), -drawn_at(figure.pose).y as i32));
    for figure in figures {
        let size = figure.pose.matrix().x_axis.length();
        let mut stamp = Stamp { scale: Vec2::splat(size), ..Stamp::at(drawn_at(figure.pose)) };
        if figure.is_item || figure.motion.is_some() {
            let feet = canvas.to_screen(stamp.centre - Vec2::Y * 6.5 * size);
            let radius = canvas.zoom() * size * if figure.is_item { 3.5 } else { 6.0 };
            mq::draw_ellipse(feet.x, feet.y, radius, radius * 0.35, 0.0, INK.with_alpha(0.45));
        }
        let beat = seconds(time) + figure.entity.index() as f32;
        if figure.is_item {
            stamp.centre.y += (beat * 4.0).sin();
        }
        if let Some((_, condition)) = figure.fighter {
            let is_walking = figure.motion.is_some_and(|motion| motion.wish != Vec2::ZERO);
            let bounce = if is_walking { (beat * 18.0).sin() * 0.08 } else { (beat * 4.0).sin() * 0.03 };
            stamp.scale *= Vec2::new((1.0 - bounce).copysign(condition.facing.x), 1.0 + bounce);
            stamp.centre.y += bounce * size * TILE / 2.0;
        }
        canvas.draw_lit(index_of(*figure.picture), stamp);
        if let Some(&flash) = effects.flashes.get(&figure.entity) {
            canvas.draw_silhouette(index_of(*figure.picture), stamp, PAPER.with_alpha(flash));
        }
        if let Some((fighter, condition)) = figure.fighter
            && condition.wounds > 0
        {
            let corner = canvas.to_screen(drawn_at(figure.pose) + Vec2::new(-6.0, 10.0) * size);
            let area = mq::Rect::new(corner.x, corner.y, 12.0 * size * canvas.zoom(), canvas.zoom());
            draw_bar(area, fighter.health_left(condition) as f32 / fighter.health as f32);
        }
    }
}

#[system(update_in_group = PresentationGroup, update_after = draw_figures, main_thread)]
fn draw_swords(knights: Query<(&Interpolated, &Fighter, &Condition), With<Player>>, canvas: Res<Canvas>) {
    knights.iter().for_each(|(pose, fighter, condition)| draw_sword(pose, fighter, condition, canvas));
}

fn draw_sword(pose: &Interpolated, fighter: &Fighter, condition: &Condition, canvas: &Canvas) {
    let progress = (fighter.recovery - condition.cooldown) / SWING_SECONDS;
    if condition.cooldown == 0.0 || progress > 1.0 {
        return;
    }
    let blade = |progress: f32| {
        let angle = condition.facing.to_angle() + 1.2 - 2.4 * progress.max(0.0);
        Stamp { angle, ..Stamp::at(drawn_at(pose) + Vec2::from_angle(angle) * 15.0) }
    };
    for step in 1..10 {
        let trail = PAPER.with_alpha(0.3 - 0.03 * step as f32);
        canvas.draw_silhouette(index_of(Picture::Sword), blade(progress - 0.05 * step as f32), trail);
    }
    canvas.draw_lit(index_of(Picture::Sword), blade(progress));
}

#[system(update_in_group = PresentationGroup, update_after = draw_map, update_before = draw_figures, main_thread)]
fn mark_target(targets: Single<&Targets, With<Own>>, poses: Query<&Interpolated>, canvas: Res<Canvas>) {
    let Some(pose) = poses.get(targets.0) else { return };
    let size = pose.matrix().x_axis.length();
    let feet = canvas.to_screen(drawn_at(pose) - Vec2::Y * 6.0 * size);
    let radius = 9.0 * size * canvas.zoom();
    mq::draw_ellipse_lines(feet.x, feet.y, radius, radius * 0.42, 0.0, 2.0, GOLD.with_alpha(0.8));
}

/// What is drawn over the scene follows this.
#[system_group(update_in_group = PresentationGroup, order_last)]
pub struct Overlay;
