//! The games' rows on hecs, with a `Vec` for events.

use ::hecs::{CommandBuffer, Entity, World};

use super::*;
use crate::components::*;
use crate::everyday::hecs::{all_actors, spawn_actors};
use crate::everyday::{Health, SECONDS};
use crate::measure::{Trial, entries, trial};

entries! { Hecs;
    Aiming "" => siege(aim, 100, 1000),
    Touching "" => siege(touch, 5000, 8),
    Shots "" => shots(),
}

fn aim(world: &mut World) {
    let mut enemies = world.query::<&Position>().with::<&Health>();
    for (tower, nearest) in &mut world.query::<(&Position, &mut Nearest)>() {
        let distances = enemies.iter().map(|enemy| enemy.0.distance_squared(tower.0));
        nearest.0 =
            distances.filter(|&distance| distance < RANGE_SQUARED).min_by(f32::total_cmp).unwrap_or(0.0);
    }
}

fn touch(world: &mut World) {
    let mut enemies = world.query::<(&Position, &Health)>();
    for (tower, nearest) in &mut world.query::<(&Position, &mut Nearest)>() {
        for (enemy, health) in &mut enemies {
            if enemy.0.distance_squared(tower.0) < RANGE_SQUARED {
                nearest.0 = nearest.0.max(health.0);
            }
        }
    }
}

fn siege(run: fn(&mut World), tower_count: usize, enemies: usize) -> Box<dyn Trial> {
    let mut world = World::new();
    spawn_actors(&mut world, enemies, 4);
    world.spawn_batch(towers(tower_count));
    trial(world, run, |world| sum(world.query_mut::<&Nearest>().into_iter().map(|nearest| nearest.0)))
}

#[derive(Clone, Copy)]
struct Target(Entity);

fn shots() -> Box<dyn Trial> {
    let mut world = World::new();
    let enemies = spawn_actors(&mut world, 5000, 4);
    for ((tower, position, nearest), enemy) in towers(1000).zip(shuffled(&enemies, 1000)) {
        world.spawn((tower, position, nearest, Target(enemy)));
    }
    let mut commands = CommandBuffer::new();
    let mut impacts = Vec::new();
    let mut run = move |world: &mut World| {
        for (&position, &target) in world.query_mut::<(&Position, &Target)>().with::<&Tower>() {
            commands.spawn((position, Velocity(Vec3::X), Age(0), target));
        }
        for (shot, position, velocity, age, target) in
            world.query_mut::<(Entity, &mut Position, &Velocity, &mut Age, &Target)>()
        {
            position.0 += velocity.0 * SECONDS;
            age.0 += 1;
            if age.0 == FLIGHT {
                impacts.push(target.0);
                commands.despawn(shot);
            }
        }
        let mut victims = world.view_mut::<&mut Health>();
        for victim in impacts.drain(..) {
            if let Some(health) = victims.get_mut(victim) {
                health.0 -= DAMAGE;
            }
        }
        commands.run_on(world);
    };
    (0..FLIGHT).for_each(|_| run(&mut world));
    trial(world, run, all_actors)
}
