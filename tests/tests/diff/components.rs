use kiln_ecs::math::vec3;
use kiln_ecs::{Blob, Buffer, Component, Entity, Name};

use crate::support::*;

#[test]
fn only_the_fields_that_changed_are_written() {
    let mut link = Link::default();
    let baked = link.bake(1, Chest { coins: 10, ..Chest::default() });
    link.patch();
    let chest = link.find(1);
    let played = Chest {
        capacity: 0,
        coins: 0,
        lock: Lock { strength: 0, is_open: true },
        offset: vec3(0.0, 7.0, 0.0),
    };
    link.game.add(chest, (played, Glow(5))).unwrap();
    let edited = link.edit::<Chest>(baked);
    (edited.capacity, edited.lock.strength, edited.offset.x) = (20, 3, 1.0);
    link.patch();
    let lock = Lock { strength: 3, is_open: true };
    assert_eq!(
        link.value::<Chest>(chest),
        Chest { capacity: 20, coins: 0, lock, offset: vec3(1.0, 0.0, 0.0) }
    );
    assert_eq!(link.value::<Glow>(chest), Glow(5));
}

#[test]
fn a_type_can_ask_to_be_patched_whole() {
    #[derive(Component, Clone, Debug, PartialEq)]
    #[component(patch_whole)]
    struct Span(u32, u32);

    let mut link = Link::default();
    let baked = link.bake(1, Span(0, 1));
    link.patch();
    link.game.add(link.find(1), Span(8, 9)).unwrap();
    link.edit::<Span>(baked).1 = 2;
    link.patch();
    assert_eq!(link.value::<Span>(link.find(1)), Span(0, 2));
}

#[test]
fn a_buffer_is_replaced_whole_when_any_element_changes() {
    let stops =
        |waits: &[u32]| waits.iter().map(|&wait| Stop { place: Entity::NULL, wait }).collect::<Buffer<_>>();
    let mut link = Link::default();
    let baked = link.bake(1, stops(&[1, 2]));
    link.patch();
    link.game.add(link.find(1), stops(&[7, 8, 9])).unwrap();
    link.edit::<Buffer<Stop>>(baked)[1].wait = 3;
    link.patch();
    assert_eq!(link.value::<Buffer<Stop>>(link.find(1)), stops(&[1, 3]));
}

#[test]
fn the_enabled_state_is_written_only_when_it_flips() {
    let mut link = Link::default();
    let baked = link.bake(1, Glow(1));
    link.source.set_enabled::<Glow>(baked, false).unwrap();
    link.patch();
    let lamp = link.find(1);
    assert!(!link.game.is_enabled::<Glow>(lamp));
    link.source.set_enabled::<Glow>(baked, true).unwrap();
    link.patch();
    assert!(link.game.is_enabled::<Glow>(lamp));
    link.game.set_enabled::<Glow>(lamp, false).unwrap();
    link.edit::<Glow>(baked).0 = 2;
    link.patch();
    assert_eq!((link.value(lamp), link.game.is_enabled::<Glow>(lamp)), (Glow(2), false));
}

#[test]
fn shared_values_and_names_are_patched() {
    let mut link = Link::default();
    let baked = link.bake(1, Team::default());
    link.bake(2, Team::default());
    link.patch();
    link.source.add(baked, (Team { colour: 1, morale: 0 }, Name::new("renamed"))).unwrap();
    link.patch();
    assert_eq!([1, 2].map(|id| link.value::<Team>(link.find(id)).colour), [1, 0]);
    assert_eq!(link.value::<Name>(link.find(1)).as_str(), "renamed");
    link.source.add(baked, Team::default()).unwrap();
    link.patch();
    assert_eq!(link.value::<Team>(link.find(1)), Team::default());
}

#[test]
fn a_component_that_the_game_removed_stays_absent_with_a_warning() {
    let mut link = Link::default();
    let baked = link.bake(1, (Glow(1), Hidden));
    link.patch();
    link.game.remove::<(Glow, Hidden)>(link.find(1));
    link.edit::<Glow>(baked).0 = 2;
    link.source.remove::<Hidden>(baked);
    let warnings = link.patch().warnings;
    assert_eq!(warnings.len(), 2);
    assert_eq!(warnings[1].message(), "`Glow` of \"object 1\": the game has removed it, so it stays absent");
    assert!(!link.game.has::<Glow>(link.find(1)));
}

#[test]
fn a_component_that_the_game_added_first_takes_the_baked_value_with_a_warning() {
    let mut link = Link::default();
    let baked = link.bake(1, Hidden);
    link.patch();
    link.game.add(link.find(1), Glow(9)).unwrap();
    link.source.add(baked, Glow(1)).unwrap();
    assert_eq!(link.patch().warnings.len(), 1);
    assert_eq!(link.value::<Glow>(link.find(1)), Glow(1));
}

#[test]
fn equal_blobs_arrive_as_one() {
    let mut link = Link::default();
    let baked = [1, 2].map(|id| link.bake(id, Mesh(vec![id].into())));
    link.patch();
    baked.into_iter().for_each(|entity| link.edit::<Mesh>(entity).0 = vec![5, 6].into());
    link.patch();
    let [first, second] = [1, 2].map(|id| link.value::<Mesh>(link.find(id)).0);
    assert!(Blob::ptr_eq(&first, &second) && *first == [5, 6]);
}

#[test]
fn floats_compare_by_their_bits() {
    let mut link = Link::default();
    let baked = link.bake(1, Chest { offset: vec3(f32::NAN, 0.0, 0.0), ..Chest::default() });
    link.patch();
    link.edit::<Chest>(baked).offset.y = 0.0;
    assert!(link.diff().is_empty());
    link.edit::<Chest>(baked).offset.y = -0.0;
    assert_eq!(link.diff().len(), 1);
}
