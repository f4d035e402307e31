//! A streamed section brings its child lists and matrices along, and takes them away. A blocking request, which works
//! them out in the world, is the model.

use std::collections::BTreeMap;

use kiln_ecs::diff::OutputFilter;
use kiln_ecs::guid::Guid;
use kiln_ecs::prelude::*;
use kiln_ecs::scenes::Pace;
use kiln_ecs::{Child, EntityGuid, PostTransformMatrix};

use crate::kit::{Lamp, Team};
use crate::support::*;

const MAIN: u32 = 20;
const STREAMED: u32 = 900;

/// Sections 1 and 2 have trees of their own, some of which hang from section 0. No matrix is right.
fn wood(random: &mut fastrand::Rng) -> EntityScene {
    let mut baked = World::new();
    let mut nodes = Vec::new();
    for number in 0..MAIN + 2 * STREAMED {
        let section = number.checked_sub(MAIN).map_or(0, |rest| 1 + rest / STREAMED);
        let node = baked.spawn((EntityGuid(Guid::from_bits(number.into())), SceneSection(section as i32)));
        let pose = LocalTransform { scale: 1.5, ..LocalTransform::from_position(Vec3::X * random.f32()) };
        match random.u8(..10) {
            0 => baked.add(node, pose),
            1 => baked.add(node, LocalToWorld(Mat4::from_translation(Vec3::Y))),
            2 => baked.add(
                node,
                (pose, LocalToWorld::default(), PostTransformMatrix(Mat4::from_scale(Vec3::ONE * 2.0))),
            ),
            _ => baked.add(node, (pose, LocalToWorld::default())),
        }
        .unwrap();
        let first = section.checked_sub(1).map_or(0, |before| MAIN + before * STREAMED);
        match random.u8(..40) {
            0 if section > 0 => baked.add(node, Parent(nodes[random.usize(..MAIN as usize)])).unwrap(),
            1..30 if number > first => {
                baked.add(node, Parent(nodes[random.u32(first..number) as usize])).unwrap()
            }
            _ => {}
        }
        nodes.push(node);
    }
    EntityScene::from_world(&baked, &OutputFilter::new()).unwrap()
}

fn by_guid(world: &World) -> BTreeMap<Guid, Entity> {
    world.read::<(&EntityGuid, Entity), ()>().iter().map(|(guid, entity)| (guid.0, entity)).collect()
}

/// Siblings without a rank are in no fixed order.
fn seen(world: &World) -> Vec<String> {
    let guid = |entity| world.get::<EntityGuid>(entity).map(|guid| guid.0);
    let each = by_guid(world).into_iter().map(|(own, entity)| {
        let listed = world.get::<Buffer<Child>>(entity).into_iter().flatten();
        let mut children: Vec<_> = listed.map(|child| guid(child.0)).collect();
        children.sort();
        let parent = world.get::<Parent>(entity).map(|parent| guid(parent.0));
        let ancestors = world.ancestors::<Parent>(entity).count();
        format!("{own} {parent:?} {ancestors} {children:?} {:?}", world.get::<LocalToWorld>(entity))
    });
    each.chain([world.len().to_string()]).collect()
}

fn history(seed: u64, pace: Pace) -> Vec<Vec<String>> {
    let mut random = fastrand::Rng::with_seed(seed);
    let levels = Levels::new();
    levels.write_bytes("wood.entities", wood(&mut random).as_bytes());
    let mut app = levels.app();
    let scene = requests(&mut app).open_main_section("wood.entities", Pace::Blocking);
    let mut is_loaded = [false; 2];
    let mut history = Vec::new();
    for _ in 0..8 {
        let at = random.usize(..2);
        is_loaded[at] ^= true;
        match is_loaded[at] {
            true => requests(&mut app).load_section(scene, SceneSection(1 + at as i32), pace),
            false => requests(&mut app).unload_section(scene, SceneSection(1 + at as i32), pace),
        };
        serve(&mut app);
        history.push(seen(app.world()));

        let world = app.world_mut();
        let entities: Vec<_> = by_guid(world).into_values().collect();
        for _ in 0..random.u8(..6) {
            let [entity, other] = [(); 2].map(|()| entities[random.usize(..entities.len())]);
            match random.u8(..5) {
                0 | 1 => _ = world.set_parent(entity, Some(other)),
                2 => _ = world.add(entity, (Lamp(1), Team { colour: 1, morale: 1 })),
                3 => _ = world.add(entity, SceneSection(0)),
                _ => _ = world.get_mut::<LocalTransform>(entity).map(|pose| pose.position.y += 1.0),
            }
        }
    }
    history
}

#[test]
fn trees_come_and_go_alike_at_either_pace() {
    for seed in 0..kiln_tests::cases(4) {
        for (step, (streamed, blocking)) in
            history(seed, Pace::Streamed).iter().zip(history(seed, Pace::Blocking)).enumerate()
        {
            streamed
                .iter()
                .zip(&blocking)
                .for_each(|(streamed, blocking)| assert_eq!(streamed, blocking, "seed {seed}, step {step}"));
            assert_eq!(streamed.len(), blocking.len());
        }
    }
}
