//! The games' rows on Kiln.

use kiln_ecs::prelude::*;

use super::*;
use crate::components::*;
use crate::contenders::kiln::{app_with, frame};
use crate::everyday::kiln::{all_actors, spawn_actors};
use crate::everyday::{Health, Patience, SECONDS};
use crate::measure::{Trial, entries, trial};

entries! { Kiln;
    Aiming "" => siege(Selection::none().with_item(aim), 100, 1000),
    Touching "" => siege(Selection::none().with_item(touch), 5000, 8),
    Shots "" => shots(),
    Squads "" => squads(),
}

#[system]
fn aim(towers: Query<(&Position, &mut Nearest)>, enemies: Query<&Position, With<Health>>) {
    for (tower, nearest) in towers {
        let distances = enemies.iter().map(|enemy| enemy.0.distance_squared(tower.0));
        nearest.0 =
            distances.filter(|&distance| distance < RANGE_SQUARED).min_by(f32::total_cmp).unwrap_or(0.0);
    }
}

#[system]
fn touch(towers: Query<(&Position, &mut Nearest)>, enemies: Query<(&Position, &Health)>) {
    for (tower, nearest) in towers {
        for (enemy, health) in &enemies {
            if enemy.0.distance_squared(tower.0) < RANGE_SQUARED {
                nearest.0 = nearest.0.max(health.0);
            }
        }
    }
}

fn siege(systems: Selection, tower_count: usize, enemies: usize) -> Box<dyn Trial> {
    let mut app = app_with(systems);
    spawn_actors(app.world_mut(), enemies, 4);
    app.world_mut().spawn_batch(towers(tower_count));
    trial(app, frame, |app| sum(app.world().read::<&Nearest, ()>().iter().map(|nearest| nearest.0)))
}

#[derive(Component, Clone, Copy)]
struct Target(Entity);

#[derive(Event, Clone)]
struct Impact(Entity);

#[system]
fn fire(towers: Query<(&Position, &Target), With<Tower>>, commands: &mut Commands) {
    for (&position, &target) in towers {
        commands.spawn((position, Velocity(Vec3::X), Age(0), target));
    }
}

#[system(update_after = fire)]
fn fly(
    shots: Query<(Entity, &mut Position, &Velocity, &mut Age, &Target)>,
    commands: &mut Commands,
    mut impacts: EventWriter<Impact>,
) {
    for (shot, position, velocity, age, target) in shots {
        position.0 += velocity.0 * SECONDS;
        age.0 += 1;
        if age.0 == FLIGHT {
            impacts.send(Impact(target.0));
            commands.despawn(shot);
        }
    }
}

#[system(update_after = fly)]
fn hurt(mut impacts: EventReader<Impact>, mut victims: Query<&mut Health>) {
    for impact in impacts.read() {
        if let Some(health) = victims.get_mut(impact.0) {
            health.0 -= DAMAGE;
        }
    }
}

fn shots() -> Box<dyn Trial> {
    let mut app = app_with(Selection::none().with_item(fire).with_item(fly).with_item(hurt));
    let enemies = spawn_actors(app.world_mut(), 5000, 4);
    app.world_mut().spawn_batch(towers(1000).zip(shuffled(&enemies, 1000).into_iter().map(Target)));
    (0..FLIGHT).for_each(|_| frame(&mut app));
    trial(app, frame, all_actors)
}

#[system]
fn muster(leaders: Query<(&Buffer<Child>, &mut Patience)>, members: Query<&Health>) {
    for (squad, patience) in leaders {
        patience.0 = squad.iter().filter_map(|member| members.get(member.0)).map(|health| health.0).sum();
    }
}

fn squads() -> Box<dyn Trial> {
    let mut app = app_with(Selection::none().with_item(muster).without_item(TransformGroup));
    for squad in spawn_actors(app.world_mut(), 10_000, 4).chunks(SQUAD) {
        squad[1..].iter().for_each(|&member| app.world_mut().add(member, Parent(squad[0])).unwrap());
    }
    trial(app, frame, all_actors)
}
