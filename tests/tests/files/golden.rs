//! Files of each format version. Every later release must load them, so they are never written again.

use kiln_ecs::World;
use kiln_ecs::diff::{ChangeSet, Differ, Patcher};
use kiln_ecs::entity_scene::{EntityScene, SavedWorld};

use crate::support::*;

pub const SCENE: &[u8] = include_bytes!("golden/camp.entities");
pub const SAVE: &[u8] = include_bytes!("golden/camp.save");
pub const CHANGES: &[u8] = include_bytes!("golden/camp.changes");

#[test]
fn an_entity_scene_of_version_1_loads_and_is_still_what_is_written() {
    let mut game = World::new();
    EntityScene::from_bytes(SCENE).unwrap().load(&mut game).unwrap();
    assert_is_camp(&game);
    assert_eq!(scene_of(&camp()).as_bytes(), SCENE);
}

#[test]
fn a_saved_world_of_version_1_resumes() {
    let mut game = World::new();
    SavedWorld::from_bytes(SAVE).unwrap().resume(&mut game).unwrap();
    assert_is_camp(&game);
    assert_eq!(game.state_hash(), camp().state_hash());
}

#[test]
fn a_change_set_of_version_1_applies() {
    assert_makes_camp(CHANGES);
}

#[test]
fn a_change_set_of_version_2_applies_and_is_still_what_is_written() {
    let stored = include_bytes!("golden/camp-2.changes");
    assert_makes_camp(stored);
    assert_eq!(Differ::new().diff(&camp()).unwrap().to_bytes().unwrap(), stored);
}

fn assert_makes_camp(changes: &[u8]) {
    let mut game = World::new();
    Patcher::new().apply(&ChangeSet::from_bytes(changes, &game).unwrap(), &mut game).unwrap();
    assert_is_camp(&game);
}
