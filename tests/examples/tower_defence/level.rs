//! What the scene files say, and how it becomes components.

use kiln_ecs::prelude::*;

use crate::rules::{Creep, Gun, Route, Shot, Spawner};

/// Creeps walk through its children in order.
#[derive(Authoring)]
struct Road {
    waves: Vec<Wave>,
}

#[derive(Authoring)]
struct Wave {
    at_seconds: f32,
    creep: PrefabRef,
    count: u32,
    #[authoring(default = 0.5)]
    gap_seconds: f32,
}

#[derive(Authoring)]
struct Monster {
    health: u32,
    speed: f32,
    bounty: u32,
}

#[derive(Authoring, Component, Clone)]
pub struct HealthBar;

#[derive(Authoring)]
pub struct Tower {
    range: f32,
    reload_seconds: f32,
    damage: u32,
    muzzle: ObjectRef,
    shot: PrefabRef,
}

#[derive(Authoring)]
struct Missile {
    speed: f32,
}

#[baker]
fn bake_road(road: &Road, baker: &mut Baker) -> BakeResult {
    let children = baker.children(baker.object());
    let corners: Vec<_> = children.iter().map(|&child| baker.world_matrix(child).w_axis.truncate()).collect();
    if corners.len() < 2 {
        return Err("a road needs two children or more, as its corners".into());
    }
    let entity = baker.entity(TransformUsage::NONE);
    baker.add(entity, Route(Blob::new(corners)));
    for &Wave { at_seconds, ref creep, count, gap_seconds } in &road.waves {
        let spawner =
            Spawner { road: entity, creep: baker.template(creep), at_seconds, gap_seconds, count, sent: 0 };
        let wave = baker.additional_entity(TransformUsage::NONE);
        baker.add(wave, spawner);
    }
    Ok(())
}

#[baker]
fn bake_monster(&Monster { health, speed, bounty }: &Monster, baker: &mut Baker) {
    baker.add(baker.entity(TransformUsage::DYNAMIC), Creep { health, wounds: 0, speed, bounty, walked: 0.0 });
}

#[baker]
pub fn bake_health_bar(_: &HealthBar, baker: &mut Baker) {
    baker.add(baker.entity(TransformUsage::DYNAMIC), HealthBar);
}

#[baker]
pub fn bake_tower(tower: &Tower, baker: &mut Baker) {
    let gun = Gun {
        range: tower.range,
        reload_seconds: tower.reload_seconds,
        damage: tower.damage,
        muzzle: baker.entity_of(&tower.muzzle, TransformUsage::RENDERABLE),
        shot: baker.template(&tower.shot),
        ready_in: 0.0,
        shots_fired: 0,
    };
    baker.add(baker.entity(TransformUsage::RENDERABLE), gun);
}

#[baker]
fn bake_missile(missile: &Missile, baker: &mut Baker) {
    baker.add(baker.entity(TransformUsage::DYNAMIC), Shot { speed: missile.speed });
}
