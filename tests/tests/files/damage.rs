//! Damaged bytes are an error, and the world stays as it was.

use kiln_ecs::diff::{ChangeSet, Differ, Patcher};
use kiln_ecs::entity_scene::{EntityScene, SavedWorld};
use kiln_ecs::{Buffer, ErrorKind, Linked, Result, World};

use crate::golden::{CHANGES, SAVE, SCENE};
use crate::support::*;

type Reader = fn(&[u8], &mut World) -> Result<()>;

/// A change set that edits a [`camp`] in every way.
fn edits() -> Vec<u8> {
    let (mut source, mut differ) = (camp(), Differ::new());
    differ.diff(&source).unwrap();
    let [tower, archer, bow, scout] = ["tower", "archer", "bow", "scout"].map(|name| named(&source, name));
    source.add(archer, (Buffer::from([Linked(archer), Linked(scout)]), Sees(scout))).unwrap();
    source.add(tower, (Lamp(4), Side(5))).unwrap();
    source.set_enabled::<Lamp>(tower, true).unwrap();
    source.get_mut::<Unit>(scout).unwrap().mesh = Vec::new().into();
    source.remove::<Sees>(scout);
    source.despawn(bow);
    differ.diff(&source).unwrap().to_bytes().unwrap()
}

fn forms() -> [(Vec<u8>, Reader); 4] {
    let patch: Reader = |bytes, world| {
        let changes = ChangeSet::from_bytes(bytes, world)?;
        assert!(!changes.to_string().is_empty());
        Patcher::new().apply(&changes, world).map(drop)
    };
    [
        (SCENE.into(), |bytes, world| EntityScene::from_bytes(bytes)?.load(world).map(drop)),
        (SAVE.into(), |bytes, world| SavedWorld::from_bytes(bytes)?.resume(world)),
        (CHANGES.into(), patch),
        (edits(), patch),
    ]
}

fn resealed(mut bytes: Vec<u8>) -> Vec<u8> {
    reseal(&mut bytes);
    bytes
}

#[test]
fn every_truncation_and_every_altered_byte_is_refused() {
    let mut world = World::new();
    for (good, read) in forms() {
        for at in 0..good.len() {
            let mut altered = good.clone();
            altered[at] ^= 1;
            for bytes in [&good[..at], &altered] {
                assert_eq!(read(bytes, &mut world).unwrap_err().kind(), ErrorKind::Format);
            }
        }
    }
    assert!(world.is_empty());
}

#[test]
fn damage_behind_a_right_checksum_is_harmless() {
    const HUGE_COUNT: [u8; 8] = [0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f];
    let (mut world, pristine) = (World::new(), camp().snapshot().unwrap());
    for (good, read) in forms() {
        for at in HEADER_LEN..good.len() {
            assert!(read(&resealed(good[..at].into()), &mut world).is_err());
            for patch in
                [&[0][..], &[good[at].wrapping_add(1)], &[good[at].wrapping_sub(1)], &[0xff], &HUGE_COUNT]
            {
                world.restore(&pristine);
                let before = world.state_hash();
                let outcome = read(&resealed([&good[..at], patch, &good[at + 1..]].concat()), &mut world);
                assert!(outcome.is_ok() || world.state_hash() == before, "byte {at}: {outcome:?}");
            }
        }
    }
}

#[test]
fn errors_say_what_the_file_is_and_name_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("level.entities");
    assert_eq!(EntityScene::read(&path).unwrap_err().kind(), ErrorKind::Io);
    let with = |at: usize, patch: &[u8]| [&SCENE[..at], patch, &SCENE[at + patch.len()..]].concat();
    for (bytes, expected) in [
        (b"(objects: [])".to_vec(), "this is not an entity scene"),
        (SAVE.to_vec(), "this is a saved world, not an entity scene"),
        (with(8, &[2]), "the format is version 2, and this program reads version 1"),
        (with(12, &[0xff; 8]), "18446744073709551615 bytes should follow its header"),
    ] {
        std::fs::write(&path, bytes).unwrap();
        let error = EntityScene::read(&path).unwrap_err().to_string();
        assert!(error.contains(expected) && error.contains("level.entities"), "{error}");
    }
}
