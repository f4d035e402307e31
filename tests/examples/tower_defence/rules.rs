//! The game: creeps walk a road in waves, and towers shoot at them.

use std::time::Duration;

use kiln_ecs::prelude::*;

use crate::flow::Screen;
use crate::level::HealthBar;

#[derive(Component, Clone)]
pub struct Route(pub Blob<Vec<Vec3>>);

#[derive(Component, Clone)]
pub struct Spawner {
    pub road: Entity,
    pub creep: Entity,
    pub at_seconds: f32,
    pub gap_seconds: f32,
    pub count: u32,
    pub sent: u32,
}

#[derive(Component, Clone)]
pub struct Creep {
    pub health: u32,
    pub wounds: u32,
    pub speed: f32,
    pub bounty: u32,
    pub walked: f32,
}

#[derive(Component, Clone)]
pub struct OnRoad(Entity);

/// Stands for a sound that plays while its creep lives, and has to be stopped afterwards.
#[derive(Component, Clone)]
#[component(cleanup)]
struct Growl;

#[derive(Component, Clone)]
pub struct Gun {
    pub range: f32,
    pub reload_seconds: f32,
    pub damage: u32,
    pub muzzle: Entity,
    pub shot: Entity,
    pub ready_in: f32,
    pub shots_fired: u32,
}

#[derive(Component, Clone)]
pub struct Shot {
    pub speed: f32,
}

#[derive(Component, Clone)]
pub struct Homing {
    pub target: Entity,
    pub damage: u32,
}

#[derive(Event, Clone)]
pub enum Fate {
    Slain { bounty: u32 },
    Escaped,
}

#[derive(Resource, Clone, Debug, Default, PartialEq)]
#[resource(default)]
pub struct Score {
    pub gold: u32,
    pub escaped: u32,
    pub growling: u32,
}

/// How long the level has been played.
#[derive(Resource, Clone, Default)]
pub struct LevelClock(pub Duration);

#[system(update_in_group = FixedStepGroup, in_state = Screen::Playing)]
fn send_waves(
    mut spawners: Query<&mut Spawner>,
    clock: ResMut<LevelClock>,
    time: Res<Time>,
    score: ResMut<Score>,
    commands: &mut Commands,
) {
    for wave in &mut spawners {
        let due = wave.at_seconds + wave.gap_seconds * wave.sent as f32;
        if wave.sent < wave.count && clock.0.as_secs_f32() >= due {
            let creep = commands.instantiate(wave.creep);
            commands.add(creep, (OnRoad(wave.road), Growl));
            wave.sent += 1;
            score.growling += 1;
        }
    }
    clock.0 += time.delta_duration();
}

impl Route {
    /// `None` beyond the end.
    fn point_at(&self, mut distance: f32) -> Option<Vec3> {
        self.0.windows(2).find_map(|leg| {
            let (along, length) = (distance, leg[0].distance(leg[1]));
            distance -= length;
            (along < length).then(|| leg[0].lerp(leg[1], along / length))
        })
    }
}

#[system(update_in_group = FixedStepGroup, update_after = [send_waves, fly])]
pub fn walk(
    mut creeps: Query<(Entity, &mut Creep, &mut LocalTransform, &OnRoad)>,
    routes: Query<&Route>,
    time: Res<Time>,
    mut fates: EventWriter<Fate>,
    commands: &mut Commands,
) {
    for (entity, creep, transform, road) in &mut creeps {
        creep.walked += creep.speed * time.delta();
        match routes.get(road.0).and_then(|route| route.point_at(creep.walked)) {
            _ if creep.wounds >= creep.health => fates.send(Fate::Slain { bounty: creep.bounty }),
            None => fates.send(Fate::Escaped),
            Some(point) => {
                transform.position = point;
                continue;
            }
        }
        commands.despawn(entity);
    }
}

#[derive(SystemParam)]
pub struct Creeps<'w> {
    near: Near<'w, LocalTransform, With<Creep>>,
    creeps: Query<'w, &'w Creep>,
}

impl Creeps<'_> {
    pub fn foremost_within(&self, range: f32, of: Vec3) -> Option<Entity> {
        let in_range = self
            .near
            .within(of, range)
            .into_iter()
            .filter_map(|found| Some((found.entity, self.creeps.get(found.entity)?)));
        in_range.max_by(|(_, a), (_, b)| a.walked.total_cmp(&b.walked)).map(|(entity, _)| entity)
    }
}

#[system(update_in_group = FixedStepGroup, update_after = walk)]
pub fn shoot(
    mut guns: Query<(&mut Gun, &LocalToWorld)>,
    places: Query<&LocalToWorld>,
    creeps: Creeps,
    time: Res<Time>,
    commands: &mut Commands,
) {
    guns.par_for_each_with(commands, |commands, (gun, place)| {
        gun.ready_in -= time.delta();
        if gun.ready_in <= 0.0
            && let Some(target) = creeps.foremost_within(gun.range, place.position())
            && let Some(muzzle) = places.get(gun.muzzle)
        {
            let shot = commands.instantiate(gun.shot);
            commands.add(
                shot,
                (LocalTransform::from_position(muzzle.position()), Homing { target, damage: gun.damage }),
            );
            gun.ready_in = gun.reload_seconds;
            gun.shots_fired += 1;
        }
    });
}

#[system(update_in_group = FixedStepGroup)]
fn fly(
    mut shots: Query<(Entity, &Shot, &Homing, &mut LocalTransform), Without<Creep>>,
    mut creeps: Query<(&mut Creep, &LocalTransform)>,
    time: Res<Time>,
    commands: &mut Commands,
) {
    for (entity, shot, homing, transform) in &mut shots {
        if let Some((creep, goal)) = creeps.get_mut(homing.target) {
            transform.position = transform.position.move_towards(goal.position, shot.speed * time.delta());
            if transform.position != goal.position {
                continue;
            }
            creep.wounds += homing.damage;
        }
        commands.despawn(entity);
    }
}

#[system]
fn keep_score(mut fates: EventReader<Fate>, score: ResMut<Score>) {
    for fate in fates.read() {
        match fate {
            Fate::Slain { bounty } => score.gold += bounty,
            Fate::Escaped => score.escaped += 1,
        }
    }
}

#[system(update_after = keep_score)]
fn silence(
    remnants: Query<Entity, (With<Growl>, Without<Creep>)>,
    score: ResMut<Score>,
    commands: &mut Commands,
) {
    for remnant in &remnants {
        score.growling -= 1;
        commands.remove::<Growl>(remnant);
    }
}

#[system]
pub fn shrink_bars(mut bars: Query<(&Parent, &mut LocalTransform), With<HealthBar>>, creeps: Query<&Creep>) {
    bars.for_each(|(parent, bar)| {
        if let Some(creep) = creeps.get(parent.0) {
            bar.scale = creep.health.saturating_sub(creep.wounds) as f32 / creep.health as f32;
        }
    });
}
