//! What the players' buttons do.

use kiln_ecs::prelude::*;

use crate::combat::{Condition, Fighter, Hit, Targets};
use crate::flow::{Decide, Order};
use crate::physics::{Motion, Shapes};
use crate::spot;

/// The cosine of half the angle that the sword sweeps.
const SWEEP: f32 = 0.3;

#[derive(Authoring, Component, Clone)]
#[authoring(bake)]
pub struct Hero;

/// What one player holds down in one tick.
#[derive(Input, Clone, Copy, Debug, Default, PartialEq)]
pub struct Buttons {
    /// -1 for left, 1 for right.
    pub x: i8,
    /// -1 for down, 1 for up.
    pub y: i8,
    pub strike: bool,
    pub drink: bool,
    /// What they have chosen in a menu.
    pub order: Option<Order>,
}

#[system(update_in_group = Decide)]
fn walk(
    buttons: Inputs<Buttons>,
    heroes: Query<(&Player, &Fighter, &LocalTransform, Option<&Targets>, &mut Motion, &mut Condition)>,
    places: Query<&LocalTransform>,
) {
    for (&player, fighter, place, targets, motion, condition) in heroes {
        let &Buttons { x, y, .. } = buttons.get(player);
        let direction = Vec2::new(x.into(), y.into()).normalize_or_zero();
        motion.wish = direction * fighter.speed;
        let target = targets.and_then(|targets| places.get(targets.0));
        let ahead = target.map_or(direction, |target| spot(target) - spot(place));
        condition.facing = ahead.normalize_or(condition.facing);
    }
}

#[system(update_in_group = Decide, update_after = walk)]
fn strike(
    buttons: Inputs<Buttons>,
    heroes: Query<(&Player, &Fighter, &LocalTransform, &mut Condition)>,
    monsters: Query<(Entity, &LocalTransform), (With<Fighter>, Without<Hero>)>,
    shapes: Res<Shapes>,
    commands: &mut Commands,
) {
    for (&player, fighter, place, condition) in heroes {
        if !buttons.get(player).strike || condition.cooldown > 0.0 {
            continue;
        }
        condition.cooldown = fighter.recovery;
        for (monster, there) in &monsters {
            let (direction, distance) = (spot(there) - spot(place)).normalize_and_length();
            let is_swept = distance < fighter.reach && direction.dot(condition.facing) > SWEEP;
            if is_swept && shapes.is_clear(spot(place), spot(there)) {
                commands.trigger(monster, Hit { damage: fighter.damage, direction });
            }
        }
    }
}
