//! Monsters chase their target, and bite it or shoot at it.

use kiln_ecs::prelude::*;

use crate::combat::{Condition, Fighter, Hit, Targets};
use crate::flow::{Decide, Effect, Resolve};
use crate::hero::Hero;
use crate::physics::{Motion, Shapes};
use crate::spot;

const BOLT_REACH: f32 = 6.0;
const BOLT_SECONDS: f32 = 4.0;

/// Attacks from afar.
#[derive(Authoring)]
struct Shoots {
    bolt: PrefabRef,
    speed: f32,
}

#[derive(Component, Clone)]
struct Shooter {
    template: Entity,
    speed: f32,
}

#[derive(Component, Clone)]
struct Bolt {
    velocity: Vec2,
    damage: u32,
    seconds_left: f32,
}

#[baker]
fn bake_shooter(shoots: &Shoots, baker: &mut Baker) {
    let shooter = Shooter { template: baker.template(&shoots.bolt), speed: shoots.speed };
    baker.add(baker.entity(TransformUsage::DYNAMIC), shooter);
}

#[derive(QueryData)]
struct Monster<'a> {
    fighter: &'a Fighter,
    place: &'a LocalTransform,
    targets: Option<&'a Targets>,
    shooter: Option<&'a Shooter>,
    motion: &'a mut Motion,
    condition: &'a mut Condition,
}

#[system(update_in_group = Decide)]
fn hunt(monsters: Query<Monster, Without<Hero>>, places: Query<&LocalTransform>, commands: &mut Commands) {
    for Monster { fighter, place, targets, shooter, motion, condition } in monsters {
        motion.wish = Vec2::ZERO;
        let Some(&Targets(prey)) = targets else { continue };
        let Some(there) = places.get(prey) else { continue };
        let (direction, distance) = (spot(there) - spot(place)).normalize_and_length();
        condition.facing = direction;
        if distance > fighter.reach {
            motion.wish = direction * fighter.speed;
            continue;
        }
        if condition.cooldown > 0.0 {
            continue;
        }
        condition.cooldown = fighter.recovery;
        let damage = fighter.damage;
        match shooter {
            Some(shooter) => {
                let bolt = commands.instantiate(shooter.template);
                let flight = Bolt { velocity: direction * shooter.speed, damage, seconds_left: BOLT_SECONDS };
                commands.add(bolt, (*place, flight));
            }
            None => commands.trigger(prey, Hit { damage, direction }),
        }
    }
}

#[system(update_in_group = Resolve)]
fn fly(
    bolts: Query<(Entity, &mut Bolt, &mut LocalTransform), Without<Hero>>,
    heroes: Query<(Entity, &LocalTransform), With<Hero>>,
    shapes: Res<Shapes>,
    time: Res<Time>,
    mut effects: EventWriter<Effect>,
    commands: &mut Commands,
) {
    for (entity, bolt, place) in bolts {
        let from = spot(place);
        let to = from + bolt.velocity * time.delta();
        place.position = to.extend(0.0);
        bolt.seconds_left -= time.delta();
        if let Some((hero, _)) = heroes.iter().find(|(_, hero)| to.distance(spot(hero)) < BOLT_REACH) {
            commands.trigger(hero, Hit { damage: bolt.damage, direction: bolt.velocity.normalize_or_zero() });
            commands.despawn(entity);
        } else if bolt.seconds_left <= 0.0 || !shapes.is_clear(from, to) {
            effects.send(Effect::Sparkle { at: from });
            commands.despawn(entity);
        }
    }
}
