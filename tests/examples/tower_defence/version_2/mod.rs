//! What version 2 of the game does otherwise: guns have critical hits, and creeps no longer have health bars.
//!
//! A real game would edit its code. Here both versions are in one program, and each selects its own items.

use kiln_ecs::prelude::*;

use crate::rules::Homing;
use crate::{level, rules};

/// The files that differ.
pub const SCENES: [(&str, &str); 4] = [
    ("level.ron", include_str!("scenes/level.ron")),
    ("ogre.ron", include_str!("scenes/ogre.ron")),
    ("rat.ron", include_str!("scenes/rat.ron")),
    ("tower.ron", include_str!("scenes/tower.ron")),
];

pub fn selection() -> Selection {
    let without_guns = Selection::all()
        .without_type::<level::Tower>()
        .without_item(level::bake_tower)
        .without_type::<rules::Gun>()
        .without_item(rules::shoot);
    without_guns
        .without_type::<level::HealthBar>()
        .without_item(level::bake_health_bar)
        .without_item(rules::shrink_bars)
}

#[derive(Component)]
#[component(retired)]
struct HealthBar;

#[derive(Component, Clone)]
pub struct Gun {
    pub range: f32,
    reload_seconds: f32,
    /// It was a number.
    pub damage: Damage,
    muzzle: Entity,
    shot: Entity,
    #[data(alias = "ready_in")]
    cooldown: f32,
    /// It was a `u32`.
    pub shots_fired: u64,
}

#[derive(Data, Clone, Copy, Debug, PartialEq)]
#[data(from = u32)]
pub struct Damage {
    pub usual: u32,
    /// That of every third shot.
    pub critical: u32,
}

impl From<u32> for Damage {
    fn from(damage: u32) -> Self {
        Self { usual: damage, critical: damage }
    }
}

/// No save of version 1 has it.
#[derive(Resource, Clone, Default)]
#[resource(default)]
pub struct CriticalShots(pub u32);

#[derive(Authoring)]
struct Tower {
    range: f32,
    reload_seconds: f32,
    damage: u32,
    critical_damage: u32,
    muzzle: ObjectRef,
    shot: PrefabRef,
}

#[baker]
fn bake_tower(tower: &Tower, baker: &mut Baker) {
    let gun = Gun {
        range: tower.range,
        reload_seconds: tower.reload_seconds,
        damage: Damage { usual: tower.damage, critical: tower.critical_damage },
        muzzle: baker.entity_of(&tower.muzzle, TransformUsage::RENDERABLE),
        shot: baker.template(&tower.shot),
        cooldown: 0.0,
        shots_fired: 0,
    };
    baker.add(baker.entity(TransformUsage::RENDERABLE), gun);
}

#[system(update_in_group = FixedStepGroup, update_after = rules::walk)]
fn shoot(
    mut guns: Query<(&mut Gun, &LocalToWorld)>,
    places: Query<&LocalToWorld>,
    creeps: rules::Creeps,
    time: Res<Time>,
    critical_shots: ResMut<CriticalShots>,
    commands: &mut Commands,
) {
    for (gun, place) in &mut guns {
        gun.cooldown -= time.delta();
        if gun.cooldown <= 0.0
            && let Some(target) = creeps.foremost_within(gun.range, place.position())
            && let Some(muzzle) = places.get(gun.muzzle)
        {
            gun.cooldown = gun.reload_seconds;
            gun.shots_fired += 1;
            let is_critical = gun.shots_fired.is_multiple_of(3);
            critical_shots.0 += u32::from(is_critical);
            let damage = if is_critical { gun.damage.critical } else { gun.damage.usual };
            let shot = commands.instantiate(gun.shot);
            commands.add(shot, (LocalTransform::from_position(muzzle.position()), Homing { target, damage }));
        }
    }
}
