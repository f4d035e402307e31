use kiln_ecs::diff::ChangeSet;
use kiln_ecs::{ErrorKind, Name, Selection, World};

use crate::support::*;

/// A link, and changes of every kind that have yet to be applied to it.
fn mixed_changes() -> (Link, ChangeSet) {
    let mut link = Link::default();
    let (chest, doomed) = (link.bake(1, (Chest::default(), Glow(1), Hidden)), link.bake(2, Hidden));
    link.patch();
    link.source.despawn(doomed);
    let guard = link.bake(3, (Follows(chest), Team::default()));
    link.edit::<Chest>(chest).lock.strength = 4;
    link.source.set_enabled::<Glow>(chest, false).unwrap();
    link.source.remove::<Hidden>(chest);
    link.source.add(chest, group(&[chest, guard])).unwrap();
    let changes = link.diff();
    (link, changes)
}

#[test]
fn a_change_set_prints_readably() {
    let expected = r#"1 created, 1 destroyed, 1 edited
- "object 2"
+ "object 3"
    Follows: Entity("object 1")
    Team: (colour: 0, morale: 0)
~ "object 1"
  - Hidden
    Chest.lock.strength: 0 -> 4
    Glow: enabled -> disabled
    Linked: +"object 1", +"object 3""#;
    assert_eq!(mixed_changes().1.to_string(), expected);
}

#[test]
fn names_cannot_drive_a_terminal() {
    let mut link = Link::default();
    let baked = link.bake(1, Hidden);
    link.source.add(baked, Name::new("\u{1b}[2J\n")).unwrap();
    assert!(link.diff().to_string().contains(r#"+ "\u001b[2J\u000a""#));
}

#[test]
fn a_change_set_applies_the_same_after_travelling_as_bytes() {
    let ((mut near, changes), (mut far, _)) = (mixed_changes(), mixed_changes());
    let received = ChangeSet::from_bytes(&changes.to_bytes().unwrap(), &far.game).unwrap();
    assert_eq!(received.to_string(), changes.to_string());
    near.patcher.apply(&changes, &mut near.game).unwrap();
    far.patcher.apply(&received, &mut far.game).unwrap();
    assert_eq!(near.game.state_hash(), far.game.state_hash());
}

#[test]
fn a_receiver_that_lacks_a_type_names_it() {
    let stranger = World::with_selection(Selection::none());
    let error = ChangeSet::from_bytes(&mixed_changes().1.to_bytes().unwrap(), &stranger).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Format);
    assert!(error.to_string().contains("unknown component `Chest`"), "{error}");
}
