use kiln_ecs::prelude::*;

use crate::support::*;

fn members(world: &World, root: Entity) -> Vec<Entity> {
    world.get::<Buffer<Linked>>(root).unwrap().iter().map(|link| link.0).collect()
}

#[test]
fn a_group_is_copied_switched_and_despawned_with_its_root() {
    let mut world = World::new();
    let group = [1, 2, 3].map(|value| world.spawn(A(value)));
    link(&mut world, &group);
    let copy = world.instantiate(group[0]).unwrap();
    assert_eq!(matching::<()>(&world), [1, 1, 2, 2, 3, 3]);
    world.set_active(copy, false).unwrap();
    assert_eq!(matching::<With<Disabled>>(&world), [1, 2, 3]);
    world.despawn(group[0]);
    assert!(matching::<()>(&world).is_empty());
    world.set_active(copy, true).unwrap();
    assert_eq!(matching::<()>(&world), [1, 2, 3]);
}

#[test]
fn inner_groups_and_children_are_one_tree() {
    let mut world = World::new();
    let [root, member, inner, child] = [1, 2, 3, 4].map(|value| world.spawn(A(value)));
    link(&mut world, &[root, member]);
    link(&mut world, &[member, inner]);
    world.set_parent(child, Some(root)).unwrap();
    assert_eq!(members(&world, root), [root, member]);
    world.despawn(root);
    assert!(world.is_empty());
}

#[test]
fn references_into_the_copied_set_stay_within_each_instance() {
    #[derive(Component, Clone)]
    #[component(buffer)]
    struct Aim {
        at: Option<Entity>,
    }

    let mut world = World::new();
    let [root, member, outside] = [(); 3].map(|()| world.spawn(()));
    link(&mut world, &[root, member]);
    world.add(member, Target(root)).unwrap();
    world.add(root, Buffer::from([member, outside, Entity::NULL].map(|at| Aim { at: Some(at) }))).unwrap();
    for copy in world.instantiate_batch(root, 300).unwrap() {
        let group = members(&world, copy);
        assert!(group[0] == copy && group[1] != member);
        assert_eq!(world.get::<Target>(group[1]), Some(&Target(copy)));
        let aims: Vec<_> = world.get::<Buffer<Aim>>(copy).unwrap().iter().flat_map(|aim| aim.at).collect();
        assert_eq!(aims, [group[1], outside, Entity::NULL]);
    }
}

#[test]
fn the_copy_of_a_lone_entity_that_refers_to_itself_refers_to_the_copy() {
    let mut world = World::new();
    let entity = world.spawn(());
    world.add(entity, Target(entity)).unwrap();
    let copy = world.instantiate(entity).unwrap();
    assert_eq!(world.get::<Target>(copy), Some(&Target(copy)));
}

#[test]
fn despawning_a_root_in_bulk_takes_its_members() {
    let mut world = World::new();
    let [root, member, dead] = [1, 2, 3].map(|value| world.spawn(A(value)));
    let remnant = world.spawn(Handle(0));
    link(&mut world, &[root, member, dead, remnant]);
    world.add(root, Tag).unwrap();
    world.despawn(dead);
    world.despawn(remnant);
    world.bulk::<With<Tag>>().despawn().unwrap();
    assert!(matching::<()>(&world).is_empty());
}

#[test]
fn an_empty_group_simply_goes_and_a_despawned_member_stays_listed() {
    let mut world = World::new();
    let empty = world.spawn(Buffer::<Linked>::new());
    assert!(world.despawn(empty) && world.is_empty());
    let group = [(); 2].map(|()| world.spawn(()));
    link(&mut world, &group);
    world.despawn(group[1]);
    assert_eq!(members(&world, group[0]), group);
}
