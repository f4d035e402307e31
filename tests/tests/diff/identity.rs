use kiln_ecs::diff::{Differ, OutputFilter, Patcher};
use kiln_ecs::entity_scene::SceneId;
use kiln_ecs::{Component, Disabled, EntityGuid, Prefab, World};

use crate::support::*;

#[test]
fn entities_are_matched_by_guid_and_those_without_one_are_invisible() {
    let mut link = Link::default();
    link.bake(1, Prefab);
    link.bake(2, Disabled);
    link.source.spawn(Glow(1));
    assert_eq!(link.patch().created, 2);
    assert!(link.game.has::<Prefab>(link.find(1)) && link.game.has::<Disabled>(link.find(2)));
    assert_eq!(link.game.len(), 2);
}

#[test]
fn a_repeated_guid_is_an_error_and_the_next_diff_catches_up() {
    let mut link = Link::default();
    let first = link.bake(1, Glow(1));
    link.patch();
    link.edit::<Glow>(first).0 = 2;
    let twin = link.bake(1, Hidden);
    let error = link.differ.diff(&link.source).unwrap_err().to_string();
    assert!(error.contains("`object 1` and `object 1` have the same guid"), "{error}");
    link.source.despawn(twin);
    link.patch();
    assert_eq!(link.value::<Glow>(link.find(1)), Glow(2));
}

#[test]
fn an_entity_remade_with_equal_values_sends_nothing() {
    let mut link = Link::default();
    let target = link.bake(1, Mesh(vec![1, 2].into()));
    let follower = link.bake(2, Follows(target));
    link.patch();
    link.source.despawn(target);
    link.edit::<Follows>(follower).0 = link.bake(1, Mesh(vec![1, 2].into()));
    assert!(link.diff().is_empty());
}

#[test]
fn a_new_source_world_is_compared_with_the_last_output() {
    let mut link = Link::default();
    (1..=3).for_each(|id| _ = link.bake(id, Glow(id)));
    link.patch();
    link.source = World::new();
    for (id, glow) in [(4, 4), (2, 2), (1, 9)] {
        link.bake(id, Glow(glow));
    }
    let changes = link.diff();
    assert!(
        changes.created().eq([guid(4)])
            && changes.destroyed().eq([guid(3)])
            && changes.edited().eq([guid(1)])
    );
}

#[test]
fn what_the_game_despawned_returns_only_after_leaving_the_output() {
    let mut link = Link::default();
    let baked = link.bake(1, Glow(1));
    link.patch();
    link.game.despawn(link.find(1));
    link.edit::<Glow>(baked).0 = 2;
    assert!(link.patch().warnings.is_empty() && link.game.is_empty());
    link.source.despawn(baked);
    link.patch();
    link.bake(1, Glow(3));
    link.patch();
    assert_eq!(link.value::<Glow>(link.find(1)), Glow(3));
}

#[test]
fn scenes_in_one_world_keep_their_guids_apart() {
    let mut link = Link::default();
    let baked = link.bake(1, Glow(1));
    let scenes = [(); 2].map(|()| SceneId::new(&mut link.game));
    let (mut patchers, first) = (scenes.map(Patcher::for_scene), link.diff());
    patchers.iter_mut().for_each(|patcher| _ = patcher.apply(&first, &mut link.game).unwrap());
    link.edit::<Glow>(baked).0 = 2;
    patchers[1].apply(&link.diff(), &mut link.game).unwrap();
    let glows: Vec<_> =
        link.holders(1).into_iter().map(|entity| (link.value(entity), link.value(entity))).collect();
    assert_eq!(glows, [(scenes[0], Glow(1)), (scenes[1], Glow(2))]);
}

#[test]
fn baking_cleanup_and_filtered_types_never_travel() {
    #[derive(Component, Clone)]
    #[baking_type]
    struct Bounds;
    #[derive(Component, Clone)]
    #[temporary_baking_type]
    struct Fresh;
    #[derive(Component, Clone)]
    #[component(cleanup)]
    struct Handle;

    let filter = OutputFilter::new().hide_entities_with::<Hidden>().hide_component::<Glow>();
    let mut link = Link { differ: Differ::with_filter(filter), ..Link::default() };
    link.bake(1, (Bounds, Fresh, Handle, Glow(1)));
    link.bake(2, Hidden);
    assert_eq!(link.patch().created, 1);
    let types: Vec<_> = link.game.components(link.find(1)).map(|value| value.ty().short_name()).collect();
    assert_eq!(types, ["EntityGuid", "Name"]);
}

#[test]
fn an_opaque_component_is_refused_by_name() {
    #[derive(Component)]
    #[component(opaque)]
    struct Socket;

    let mut source = World::new();
    source.spawn((EntityGuid(guid(1)), Socket));
    assert!(Differ::new().diff(&source).unwrap_err().to_string().contains("`Socket` is opaque"));
}

#[test]
fn one_edit_among_many_entities_touches_one() {
    let mut link = Link::default();
    let baked: Vec<_> = (0..3000).map(|id| link.bake(id, Glow(id))).collect();
    link.patch();
    link.edit::<Glow>(baked[1234]).0 = 0;
    assert_eq!(link.patch().entities(), 1);
    assert_eq!(link.value::<Glow>(link.find(1234)), Glow(0));
}

#[test]
fn both_worlds_may_go_back_to_a_snapshot() {
    let mut link = Link::default();
    let baked = [1, 2].map(|id| link.bake(id, Glow(id)));
    link.patch();
    let (source, game) = (link.source.snapshot().unwrap(), link.game.snapshot().unwrap());
    link.source.add(baked[0], (Glow(7), Hidden)).unwrap();
    link.patch();
    link.source.restore(&source);
    assert!(link.diff().edited().eq([guid(1)]));
    link.game.restore(&game);
    link.edit::<Glow>(baked[0]).0 = 8;
    link.patch();
    assert_eq!([1, 2].map(|id| link.value::<Glow>(link.find(id))), [Glow(8), Glow(2)]);
}
