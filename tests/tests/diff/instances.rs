use kiln_ecs::diff::Patcher;
use kiln_ecs::{Component, Entity, LocalTransform, Prefab};

use crate::support::*;

/// A template of a root (1) and a turret (2), as baked, and the roots of two instances of it.
fn tanks(link: &mut Link) -> ([Entity; 2], Vec<Entity>) {
    let baked = [1, 2].map(|id| link.bake(id, (Prefab, Chest::default(), Team::default())));
    link.source.add(baked[0], group(&baked)).unwrap();
    link.patch();
    (baked, link.game.instantiate_batch(link.find(1), 2).unwrap())
}

#[test]
fn sets_adds_removes_and_destroys_reach_every_instance() {
    let mut link = Link::default();
    let ([root, turret], tanks) = tanks(&mut link);
    link.game.get_mut::<Chest>(tanks[0]).unwrap().coins = 7;
    link.edit::<Chest>(root).capacity = 5;
    link.source.add(root, Glow(1)).unwrap();
    link.source.remove::<Team>(root);
    link.source.despawn(turret);
    let report = link.patch();
    assert_eq!((report.edited, report.destroyed, link.game.len()), (3, 3, 3));
    for (tank, coins) in tanks.into_iter().zip([7, 0]) {
        assert_eq!(link.value::<Chest>(tank), Chest { capacity: 5, coins, ..Chest::default() });
        assert!(link.game.has::<Glow>(tank) && !link.game.has::<Team>(tank));
        assert_eq!(link.members(tank), [tank]);
    }
}

#[test]
fn the_holders_of_a_shared_value_move_together_and_keep_the_games_fields() {
    let mut link = Link::default();
    let baked = link.bake(1, (Prefab, Team::default()));
    link.patch();
    let soldiers = link.game.instantiate_batch(link.find(1), 600).unwrap();
    link.game.add(soldiers[599], Team { colour: 0, morale: 9 }).unwrap();
    link.source.add(baked, Team { colour: 4, morale: 0 }).unwrap();
    link.patch();
    assert!(
        soldiers[..599].iter().all(|&soldier| link.value::<Team>(soldier) == Team { colour: 4, morale: 0 })
    );
    assert_eq!(link.value::<Team>(soldiers[599]), Team { colour: 4, morale: 9 });
    assert_eq!(link.holders(1)[..599], soldiers[..599]);
}

#[test]
fn a_reference_stays_inside_its_instance_and_else_means_the_template() {
    let mut link = Link::default();
    let ([root, turret], tanks) = tanks(&mut link);
    link.source.add(root, Follows(turret)).unwrap();
    link.source.add(turret, Follows(root)).unwrap();
    link.bake(3, Follows(turret));
    assert!(link.patch().warnings.is_empty());
    for tank in tanks {
        let turret = link.members(tank)[1];
        assert_eq!([tank, turret].map(|part| link.value::<Follows>(part).0), [turret, tank]);
    }
    assert!(link.game.has::<Prefab>(link.value::<Follows>(link.find(3)).0));
}

#[test]
fn a_new_member_is_copied_into_each_instance() {
    let mut link = Link::default();
    let ([root, turret], tanks) = tanks(&mut link);
    let barrel = link.bake(3, (Prefab, Follows(turret)));
    link.source.add(root, (group(&[root, turret, barrel]), Follows(barrel))).unwrap();
    assert_eq!(link.patch().created, 3);
    for tank in tanks {
        let [_, turret, barrel] = link.members(tank)[..] else { panic!("a tank has three parts") };
        assert!(!link.game.has::<Prefab>(barrel));
        assert_eq!([tank, barrel].map(|part| link.value::<Follows>(part).0), [barrel, turret]);
    }
}

#[test]
fn groups_are_sets_and_leaving_one_destroys_nothing() {
    let mut link = Link::default();
    let ([root, turret], tanks) = tanks(&mut link);
    link.source.add(root, group(&[turret, root])).unwrap();
    assert!(link.diff().is_empty());
    link.source.add(root, group(&[root])).unwrap();
    link.patch();
    assert_eq!((link.members(tanks[0]), link.holders(2).len()), (vec![tanks[0]], 3));
}

#[test]
fn a_member_without_a_guid_is_an_error() {
    let mut link = Link::default();
    let (root, stranger) = (link.bake(1, Hidden), link.source.spawn(Hidden));
    link.source.add(root, group(&[root, stranger])).unwrap();
    assert!(link.differ.diff(&link.source).unwrap_err().to_string().contains("which has no guid"));
}

#[test]
fn destroying_a_root_does_not_cascade() {
    let mut link = Link::default();
    let ([root, _], _) = tanks(&mut link);
    link.source.add(root, group(&[root])).unwrap();
    link.source.despawn(root);
    link.patch();
    assert_eq!([1, 2].map(|id| link.holders(id).len()), [0, 3]);
}

#[test]
fn a_pose_reaches_neither_instance_roots_nor_what_its_write_group_owns() {
    #[derive(Component, Clone)]
    #[component(write_group = Chest)]
    struct Steered;

    let mut link = Link { patcher: Patcher::new().with_pose::<Chest>(), ..Link::default() };
    let (baked, tanks) = tanks(&mut link);
    let turrets = [0, 1].map(|tank| link.members(tanks[tank])[1]);
    link.game.add(turrets[1], Steered).unwrap();
    baked.into_iter().for_each(|part| link.edit::<Chest>(part).capacity = 1);
    link.patch();
    assert_eq!([tanks[0], turrets[0], turrets[1]].map(|part| link.value::<Chest>(part).capacity), [0, 1, 0]);
    let template = link.holders(1).into_iter().find(|&root| link.game.has::<Prefab>(root)).unwrap();
    assert_eq!(link.value::<Chest>(template).capacity, 1);
}

#[test]
fn a_scene_s_patcher_leaves_instances_where_they_stand() {
    let mut link = Link::default();
    link.patcher = Patcher::for_scene(kiln_ecs::entity_scene::SceneId::new(&mut link.game));
    let baked = link.bake(1, (Prefab, LocalTransform::IDENTITY));
    link.patch();
    let template = link.find(1);
    let instance = link.game.instantiate(template).unwrap();
    link.edit::<LocalTransform>(baked).position.x = 5.0;
    link.patch();
    assert_eq!(
        [template, instance].map(|entity| link.value::<LocalTransform>(entity).position.x),
        [5.0, 0.0]
    );
}
