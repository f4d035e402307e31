//! After any edits, a world that was patched step by step equals one that was patched once.

use std::collections::BTreeMap;

use kiln_ecs::diff::{ChangeSet, Differ, OutputFilter, Patcher};
use kiln_ecs::entity_scene::EntityScene;
use kiln_ecs::{Buffer, Entity, World};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::support::*;

/// Enough idle entities that edits move rows across chunks.
const CROWD: u32 = 300;

fn apply_edit(link: &mut Link, baked: &mut BTreeMap<u32, Entity>, (kind, id, other): (u8, u32, u32)) {
    let target = baked.get(&other).copied().unwrap_or(Entity::NULL);
    let Some(&entity) = baked.get(&id).filter(|&&entity| link.source.is_alive(entity)) else {
        baked.insert(id, link.bake(id, Glow(other)));
        return;
    };
    let source = &mut link.source;
    match kind {
        0 => _ = source.despawn(entity),
        1 => source.add(entity, Glow(other)).unwrap(),
        2 => source.remove::<Glow>(entity),
        3 => _ = source.set_enabled::<Glow>(entity, other % 2 == 0),
        4 => source.add(entity, Team { colour: other % 2, morale: other % 3 }).unwrap(),
        5 => source.remove::<Team>(entity),
        6 => source.add(entity, Follows(target)).unwrap(),
        7 => source
            .add(entity, Buffer::from([entity, target].map(|place| Stop { place, wait: other })))
            .unwrap(),
        8 => source.add(entity, Mesh(vec![other % 3].into())).unwrap(),
        9 => source.add(entity, Hidden).unwrap(),
        10 => source.remove::<Hidden>(entity),
        _ => source.add(entity, Chest { coins: other, ..Chest::default() }).unwrap(),
    }
}

fn canonical(world: &World) -> Vec<u8> {
    EntityScene::from_world(world, &OutputFilter::new()).unwrap().into_bytes()
}

proptest! {
    #![proptest_config(Config { cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn patching_step_by_step_equals_patching_once(
        saves in prop::collection::vec(prop::collection::vec((0..12_u8, 0..8_u32, 0..8_u32), 0..8), 1..10),
    ) {
        let filter = OutputFilter::new().hide_entities_with::<Hidden>();
        let mut link = Link { differ: Differ::with_filter(filter.clone()), ..Link::default() };
        let mut baked: BTreeMap<_, _> = (0..CROWD).map(|id| (id, link.bake(id, Glow(0)))).collect();
        for edits in saves {
            edits.into_iter().for_each(|edit| apply_edit(&mut link, &mut baked, edit));
            let sent = ChangeSet::from_bytes(&link.diff().to_bytes()?, &link.game)?;
            prop_assert!(link.patcher.apply(&sent, &mut link.game)?.warnings.is_empty());
            let mut fresh = World::new();
            Patcher::new().apply(&Differ::with_filter(filter.clone()).diff(&link.source)?, &mut fresh)?;
            prop_assert!(canonical(&link.game) == canonical(&fresh));
            prop_assert!(canonical(&fresh) == EntityScene::from_world(&link.source, &filter)?.into_bytes());
            prop_assert!(link.diff().is_empty());
        }
    }
}
