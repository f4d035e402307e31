//! Entity scenes, saved worlds and change sets, as they are and behind a mended checksum.
//! Seed it with `tests/tests/files/golden`.
#![no_main]

#[allow(dead_code)]
#[path = "../../tests/files/support.rs"]
mod support;

use kiln_ecs::diff::{ChangeSet, Patcher};
use kiln_ecs::entity_scene::{EntityScene, SavedWorld};
use kiln_ecs::{Result, World, inspect};

fn read(bytes: &[u8], world: &mut World) -> Result<()> {
    match bytes.get(4..8) {
        Some(b"save") => SavedWorld::from_bytes(bytes)?.resume(world),
        Some(b"diff") => {
            let changes = ChangeSet::from_bytes(bytes, world)?;
            std::hint::black_box(changes.to_string());
            Patcher::new().apply(&changes, world).map(drop)
        }
        _ => EntityScene::from_bytes(bytes)?.load(world).map(drop),
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (mut world, mut bytes) = (support::camp(), bytes.to_vec());
    world.instantiate(support::named(&world, "archer")).unwrap();
    read(&bytes, &mut world).ok();
    support::reseal(&mut bytes);
    let before = world.state_hash();
    match read(&bytes, &mut world) {
        Ok(()) => inspect::write_json(&world, world.entities(), std::io::sink()).unwrap(),
        Err(_) => assert_eq!(world.state_hash(), before, "a failed read changes nothing"),
    }
});
