//! Who fights whom, and what a blow does.

use kiln_ecs::Neighbour;
use kiln_ecs::prelude::*;

use crate::flow::{Decide, Effect, Mode, Tuning};
use crate::hero::Hero;
use crate::physics::{Motion, Shapes};
use crate::spot;

/// What the hero or a monster can do. What happens to it is in its [`Condition`].
#[derive(Authoring, Component, Clone)]
#[authoring(bake = TransformUsage::DYNAMIC)]
#[component(requires = Condition)]
pub struct Fighter {
    pub health: u32,
    pub speed: f32,
    pub damage: u32,
    /// How far it strikes, from centre to centre.
    pub reach: f32,
    /// Seconds from one attack to the next.
    pub recovery: f32,
}

/// It counts wounds, so that tuning a fighter's health neither heals nor resets it.
#[derive(Component, Clone, Default)]
pub struct Condition {
    pub wounds: u32,
    /// Seconds until it can attack.
    pub cooldown: f32,
    /// The direction of its attacks.
    pub facing: Vec2,
}

impl Fighter {
    pub fn health_left(&self, condition: &Condition) -> u32 {
        self.health.saturating_sub(condition.wounds)
    }
}

/// The nearest foe in sight. Kiln removes it when that foe goes, and knows who targets whom.
#[derive(Component, Clone)]
#[component(relation)]
pub struct Targets(pub Entity);

/// Aim this at a fighter.
#[derive(Event, Clone)]
pub struct Hit {
    pub damage: u32,
    pub direction: Vec2,
}

#[system(update_in_group = Decide, order_first, immediate_commands)]
fn choose_targets(
    fighters: Query<(Entity, &LocalTransform, Has<Hero>, Option<&Targets>), With<Fighter>>,
    heroes: Near2d<LocalTransform, With<Hero>>,
    monsters: Near2d<LocalTransform, (With<Fighter>, Without<Hero>)>,
    shapes: Res<Shapes>,
    tuning: Single<&Tuning>,
    commands: &mut Commands,
) {
    for (fighter, place, is_hero, targets) in &fighters {
        let here = spot(place);
        let is_in_sight = |foe: Neighbour<Vec2>| shapes.is_clear(here, foe.position);
        let nearest = match is_hero {
            true => monsters.nearest_where(here, tuning.sight, is_in_sight),
            false => heroes.nearest_where(here, tuning.sight, is_in_sight),
        };
        let nearest = nearest.map(|foe| foe.entity);
        if nearest == targets.map(|targets| targets.0) {
            continue;
        }
        match nearest {
            Some(foe) => commands.add(fighter, Targets(foe)),
            None => commands.remove::<Targets>(fighter),
        }
    }
}

#[system(update_in_group = Decide, order_first)]
fn recover(fighters: Query<&mut Condition>, time: Res<Time>) {
    for condition in fighters {
        condition.cooldown = (condition.cooldown - time.delta()).max(0.0);
    }
}

#[observer]
fn take_hit(
    on: On<Hit, Fighter>,
    mut victims: Query<(&mut Condition, &mut Motion, &LocalTransform, Has<Hero>)>,
    tuning: Single<&Tuning>,
    mut effects: EventWriter<Effect>,
    commands: &mut Commands,
) {
    let victim = on.entity();
    let hit = on.event();
    let Some((condition, motion, place, is_hero)) = victims.get_mut(victim) else { return };
    condition.wounds += hit.damage;
    motion.velocity += hit.direction * tuning.knockback / motion.mass;
    effects.send(Effect::Hurt { victim, at: spot(place), damage: hit.damage });
    if on.value().health_left(condition) > 0 {
        return;
    }
    effects.send(Effect::Died { at: spot(place) });
    if is_hero {
        commands.set_state(Mode::Dead);
    } else {
        commands.despawn(victim);
    }
}
