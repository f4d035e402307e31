//! The games' rows on bevy_ecs, on the serial executor.

use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleBuildSettings;
use bevy_ecs::system::ScheduleSystem;

use super::*;
use crate::components::*;
use crate::everyday::bevy::{all_actors, frame, game, spawn_actors};
use crate::everyday::{Health, Patience, SECONDS};
use crate::measure::{Trial, entries, trial};

entries! { Bevy;
    Aiming "" => siege(aim, 100, 1000),
    Touching "" => siege(touch, 5000, 8),
    Shots "" => shots(),
    Squads "" => squads(),
}

fn aim(towers: Query<(&Position, &mut Nearest)>, enemies: Query<&Position, With<Health>>) {
    for (tower, mut nearest) in towers {
        let distances = enemies.iter().map(|enemy| enemy.0.distance_squared(tower.0));
        nearest.0 =
            distances.filter(|&distance| distance < RANGE_SQUARED).min_by(f32::total_cmp).unwrap_or(0.0);
    }
}

fn touch(towers: Query<(&Position, &mut Nearest)>, enemies: Query<(&Position, &Health)>) {
    for (tower, mut nearest) in towers {
        for (enemy, health) in &enemies {
            if enemy.0.distance_squared(tower.0) < RANGE_SQUARED {
                nearest.0 = nearest.0.max(health.0);
            }
        }
    }
}

fn siege<M>(
    system: impl IntoScheduleConfigs<ScheduleSystem, M>,
    tower_count: usize,
    enemies: usize,
) -> Box<dyn Trial> {
    let mut world = World::new();
    spawn_actors(&mut world, enemies, 4);
    world.spawn_batch(towers(tower_count));
    trial(game(world, system), frame, |(world, _)| {
        sum(world.query::<&Nearest>().iter(world).map(|nearest| nearest.0))
    })
}

#[derive(Component, Clone, Copy)]
struct Target(Entity);

#[derive(Message)]
struct Impact(Entity);

fn fire(towers: Query<(&Position, &Target), With<Tower>>, mut commands: Commands) {
    for (&position, &target) in towers {
        commands.spawn((position, Velocity(Vec3::X), Age(0), target));
    }
}

fn fly(
    shots: Query<(Entity, &mut Position, &Velocity, &mut Age, &Target)>,
    mut commands: Commands,
    mut impacts: MessageWriter<Impact>,
) {
    for (shot, mut position, velocity, mut age, target) in shots {
        position.0 += velocity.0 * SECONDS;
        age.0 += 1;
        if age.0 == FLIGHT {
            impacts.write(Impact(target.0));
            commands.entity(shot).despawn();
        }
    }
}

fn hurt(mut impacts: MessageReader<Impact>, mut victims: Query<&mut Health>) {
    for impact in impacts.read() {
        if let Ok(mut health) = victims.get_mut(impact.0) {
            health.0 -= DAMAGE;
        }
    }
}

fn expire(mut impacts: ResMut<Messages<Impact>>) {
    impacts.update();
}

fn shots() -> Box<dyn Trial> {
    let mut world = World::new();
    world.init_resource::<Messages<Impact>>();
    let enemies = spawn_actors(&mut world, 5000, 4);
    world.spawn_batch(towers(1000).zip(shuffled(&enemies, 1000).into_iter().map(Target)));
    let mut game = game(world, (fire, fly, hurt, expire));
    // Commands then play once, at the end of the frame, as the others' do.
    game.1.set_build_settings(ScheduleBuildSettings {
        auto_insert_apply_deferred: false,
        ..Default::default()
    });
    (0..FLIGHT).for_each(|_| frame(&mut game));
    trial(game, frame, all_actors)
}

fn muster(leaders: Query<(&Children, &mut Patience)>, members: Query<&Health>) {
    for (squad, mut patience) in leaders {
        patience.0 = squad.iter().filter_map(|member| members.get(member).ok()).map(|health| health.0).sum();
    }
}

fn squads() -> Box<dyn Trial> {
    let mut world = World::new();
    for squad in spawn_actors(&mut world, 10_000, 4).chunks(SQUAD) {
        world.entity_mut(squad[0]).add_children(&squad[1..]);
    }
    trial(game(world, muster), frame, all_actors)
}
