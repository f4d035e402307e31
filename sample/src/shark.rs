//! The sharks that players steer in a match.

use std::f32::consts::{PI, TAU};

use kiln_ecs::Tick;
use kiln_ecs::guid::Guid;
use kiln_ecs::prelude::*;

use crate::boid::BoidObstacle;
use crate::look::{Look, Shape};
use crate::stage::Stage;
use crate::swim::facing;

const SPEED: f32 = 24.0;
const DASH_SPEED: f32 = 55.0;
/// In radians a second.
const TURN_RATE: f32 = 1.6;
const STEEPEST: f32 = 0.6;
/// A shark stays this near the middle of the stage, unless that is larger.
const LEAST_RANGE: f32 = 60.0;
const COLORS: [Vec3; 4] = [
    Vec3::new(1.0, 0.55, 0.1),
    Vec3::new(0.75, 0.3, 0.95),
    Vec3::new(0.35, 0.95, 0.3),
    Vec3::new(1.0, 0.45, 0.7),
];

/// What a player does with their shark.
#[derive(Input, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Helm {
    /// 1 for left, -1 for right.
    pub turn: i8,
    /// 1 for up, -1 for down.
    pub climb: i8,
    /// Whether it swims fast.
    pub dash: bool,
}

impl Helm {
    /// What the script with this seed does in a tick. It changes six times a second.
    pub fn scripted(seed: u64, tick: Tick) -> Self {
        let bits = Guid::from_bits(seed.into()).derive("helm", tick.0 / 10).to_bits();
        Self {
            turn: (bits % 3) as i8 - 1,
            climb: (bits / 3 % 3) as i8 - 1,
            dash: (bits / 9).is_multiple_of(3),
        }
    }
}

/// A player's shark.
#[derive(Component, Clone, Copy, Debug)]
pub struct Shark {
    yaw: f32,
    pitch: f32,
}

/// Gives each player a shark for as long as they play.
#[system(update_in_group = InitializationGroup)]
fn seat_players(
    helms: Inputs<Helm>,
    sharks: Query<(Entity, &Player), With<Shark>>,
    stages: Query<&Stage>,
    commands: &mut Commands,
) {
    for (shark, _) in sharks.iter().filter(|&(_, owner)| helms.iter().all(|(player, _)| player != *owner)) {
        commands.despawn(shark);
    }
    for (player, _) in helms.iter().filter(|(player, _)| sharks.iter().all(|(_, owner)| owner != player)) {
        let look =
            Look { shape: Shape::Shark, color: COLORS[usize::from(player.0) % COLORS.len()], size: 14.0 };
        let position = stages.iter().next().map_or(Vec3::ZERO, |stage| stage.centre)
            + Vec3::X * 20.0 * f32::from(player.0);
        let name = Name::new(format!("Shark of player {}", player.0));
        let place = LocalTransform { position, ..LocalTransform::IDENTITY };
        commands.spawn((name, player, Shark { yaw: 0.0, pitch: 0.0 }, BoidObstacle, look, place));
    }
}

#[system(update_after = crate::swim::swim)]
fn steer_sharks(
    helms: Inputs<Helm>,
    sharks: Query<(&Player, &mut Shark, &mut LocalTransform)>,
    stages: Query<&Stage>,
    time: Res<Time>,
) {
    let (centre, range) =
        stages.iter().next().map_or((Vec3::ZERO, 0.0), |stage| (stage.centre, stage.radius));
    for (&player, shark, place) in sharks {
        // Another machine can send any number.
        let [turn, climb] =
            [helms.get(player).turn, helms.get(player).climb].map(|axis| f32::from(axis.signum()));
        shark.yaw = (shark.yaw + turn * TURN_RATE * time.delta() + 3.0 * PI) % TAU - PI;
        shark.pitch += (climb * STEEPEST - shark.pitch) * (3.0 * time.delta()).min(1.0);
        // The standard library's sine differs between platforms.
        let [(east, north), (up, level)] = [shark.yaw, shark.pitch].map(libm::sincosf);
        let forward = Vec3::new(east * level, up, north * level);
        let step = forward * time.delta() * if helms.get(player).dash { DASH_SPEED } else { SPEED };
        place.position = centre + (place.position + step - centre).clamp_length_max(range.max(LEAST_RANGE));
        place.rotation = facing(forward);
    }
}
