use std::time::Duration;

use kiln_ecs::prelude::*;

use crate::relations::related;
use crate::support::*;

fn children(world: &World, parent: Entity) -> Vec<Entity> {
    let listed: Vec<_> =
        world.get::<Buffer<Child>>(parent).into_iter().flatten().map(|child| child.0).collect();
    assert_eq!(related::<Parent>(world, parent), listed);
    listed
}

fn at(x: f32) -> (LocalTransform, LocalToWorld) {
    (LocalTransform::from_position(Vec3::X * x), LocalToWorld::default())
}

#[test]
fn child_lists_are_right_at_once_and_can_be_reordered() {
    let mut world = World::new();
    let [root, other] = [(); 2].map(|()| world.spawn(()));
    let [a, b, c, d] = [(); 4].map(|()| world.spawn(Parent(root)));
    world.despawn(a);
    world.add(b, Parent(other)).unwrap();
    world.add(b, Parent(root)).unwrap();
    assert_eq!((children(&world, root), children(&world, other)), (vec![c, d, b], vec![]));
    world.set_child_index(b, 0).unwrap();
    world.set_child_index(c, 99).unwrap();
    assert_eq!(children(&world, root), [b, d, c]);
    world.remove::<Parent>(d);
    assert_eq!(children(&world, root), [b, c]);
    assert!(world.set_child_index(d, 0).unwrap_err().to_string().contains("no parent"));
    world.get_mut::<Parent>(b).unwrap().0 = other;
    assert!(world.children(other).eq([b]) && world.children(root).eq([c]));
}

#[test]
fn an_instance_is_born_with_its_children_in_the_template_s_order() {
    let mut world = World::new();
    let holder = world.spawn(());
    let root = world.spawn((A(0), Parent(holder)));
    let [first, second, _unlinked] = [1, 2, 3].map(|value| world.spawn((A(value), Parent(root))));
    link(&mut world, &[root, first, second]);
    world.set_child_index(second, 0).unwrap();
    let copies = world.instantiate_batch(root, 2).unwrap();
    assert_eq!(children(&world, holder), [root, copies[0], copies[1]]);
    for copy in copies {
        let values: Vec<_> =
            children(&world, copy).iter().map(|&child| world.get::<A>(child).unwrap().0).collect();
        assert_eq!(values, [2, 1, 3]);
        world.despawn(copy);
        assert!(!world.contains(copy));
    }
}

#[test]
fn very_many_children_can_leave_one_by_one_in_any_order() {
    let mut app = app_with([]);
    let world = app.world_mut();
    let root = world.spawn(());
    let mut expected = world.spawn_batch((0..30_000).map(|_| Parent(root))).to_vec();
    let leaving: Vec<_> = expected.extract_if(.., |child| child.index() % 3 == 0).collect();
    leaving.into_iter().for_each(|child| world.set_parent(child, None).unwrap());
    assert!(world.children(root).eq(expected.iter().copied()));
    let hash = world.state_hash();
    world.restore(&world.snapshot().unwrap());
    assert_eq!(world.state_hash(), hash);
    frame(&mut app);
    assert_eq!(children(app.world(), root), expected);
    fastrand::Rng::with_seed(1).shuffle(&mut expected);
    expected.into_iter().for_each(|child| _ = app.world_mut().despawn(child));
    assert!(!app.world().has::<Buffer<Child>>(root));
}

#[test]
fn a_tree_takes_in_children_and_linked_groups_at_any_depth() {
    let mut app = app_with([]);
    let world = app.world_mut();
    let ship = world.spawn(A(1));
    let turret = world.spawn((A(2), Parent(ship)));
    let sound = world.spawn(A(3));
    link(world, &[turret, sound]);
    world.spawn((A(4), Parent(sound)));
    world.spawn(A(5));
    world.set_active(ship, false).unwrap();
    assert_eq!(matching::<()>(world), [5]);
    world.set_active(ship, true).unwrap();
    assert_eq!(matching::<()>(world), [1, 2, 3, 4, 5]);
    assert!(world.despawn(ship) && !world.despawn(ship));
    assert_eq!(world.len(), 1);
}

#[test]
fn off_and_on_gives_back_what_was_there() {
    for switch in [World::set_active, World::set_active] {
        let mut world = World::new();
        let root = world.spawn(A(1));
        let hidden = world.spawn((A(2), Parent(root), Disabled));
        let shown = world.spawn((A(3), Parent(root)));
        link(&mut world, &[root, hidden, shown]);
        for times in 1..3 {
            (0..times).for_each(|_| switch(&mut world, root, false).unwrap());
            assert!(matching::<()>(&world).is_empty());
            switch(&mut world, root, true).unwrap();
            assert_eq!(matching::<()>(&world), [1, 3]);
        }
        switch(&mut world, root, false).unwrap();
        switch(&mut world, shown, false).unwrap();
        switch(&mut world, root, true).unwrap();
        switch(&mut world, hidden, true).unwrap();
        assert_eq!(matching::<()>(&world), [1, 2]);
    }
}

#[test]
fn reparenting_keeps_the_world_matrix_through_turns_mirrors_and_shear() {
    let mut random = fastrand::Rng::with_seed(5);
    let mut app = app_with([]);
    let nodes = [0, 1, 2, 3, 4, 5].map(|kind| {
        let mut local = LocalTransform::from_position(Vec3::new(random.f32(), 2.0, random.f32()));
        local.rotate(Vec3::new(1.0, 2.0, 2.0) / 3.0, random.f32() * 6.0);
        local.scale = [1.0, 2.0, -0.5][kind % 3];
        let node = app.world_mut().spawn((local, LocalToWorld::default()));
        if kind > 3 {
            app.world_mut()
                .add(node, PostTransformMatrix(Mat4::from_scale(Vec3::new(1.0, 2.0, 0.5))))
                .unwrap();
        }
        node
    });
    frame(&mut app);
    let matrices = |app: &App| nodes.map(|node| app.world().get::<LocalToWorld>(node).unwrap().0);
    let expected = matrices(&app);
    app.world_mut().reparent(nodes[0], Some(nodes[2])).unwrap();
    assert!(!app.world().has::<PostTransformMatrix>(nodes[0]));
    for step in 0..60 {
        let parent = random.choice(nodes).filter(|_| step % 5 != 0);
        if let Err(error) = app.world_mut().reparent(random.choice(nodes).unwrap(), parent) {
            assert!(error.to_string().contains("cycle"));
        }
        if step % 3 == 0 {
            frame(&mut app);
            assert!(
                matrices(&app).iter().zip(expected).all(|(now, before)| now.abs_diff_eq(before, 1e-3)),
                "{step}"
            );
        }
    }
    let flat = app.world_mut().spawn(LocalTransform { scale: 0.0, ..LocalTransform::IDENTITY });
    assert!(app.world_mut().reparent(nodes[0], Some(flat)).unwrap_err().to_string().contains("no size"));
}

#[test]
fn a_detached_wing_outlives_its_ship_where_it_was() {
    for is_linked in [false, true] {
        let mut app = app_with([]);
        let ship = app.world_mut().spawn(at(10.0));
        let wing = app.world_mut().spawn((at(1.0), Parent(ship)));
        let lamp = app.world_mut().spawn((at(1.0), Parent(wing)));
        frame(&mut app);
        let mut commands = Commands::new();
        if is_linked {
            link(app.world_mut(), &[ship, wing, lamp]);
        }
        commands.detach(wing);
        commands.despawn(ship);
        commands.play(app.world_mut()).unwrap();
        frame(&mut app);
        assert_eq!(app.world().len(), 2);
        assert_eq!(app.world().get::<LocalToWorld>(lamp).unwrap().position().x, 12.0);
    }
}

#[test]
fn presentation_sees_what_commands_have_done_to_trees() {
    fn shoot(
        templates: Query<Entity, (With<Prefab>, Without<Parent>)>,
        old: Query<Entity, With<Parent>>,
        commands: &mut Commands,
    ) {
        old.iter().for_each(|child| commands.despawn(child));
        let shot = commands.instantiate(templates.single().unwrap());
        commands.add(shot, LocalTransform::from_position(Vec3::X * 5.0));
    }
    fn draw(parents: Query<&Buffer<Child>>, places: Query<&LocalToWorld>, log: ResMut<Log>) {
        parents.iter().flatten().for_each(|child| log.say(places.get(child.0).unwrap().position().x));
    }
    let mut app =
        app_with([System::new(shoot), System::new(draw).update_in_group(PresentationGroup).order_first()]);
    let root = app.world_mut().spawn((at(0.0), Prefab));
    let child = app.world_mut().spawn((at(1.0), Parent(root), Prefab));
    link(app.world_mut(), &[root, child]);
    assert_eq!([frame(&mut app), frame(&mut app)], ["6", "6"]);
}

#[test]
fn only_matrices_that_really_move_are_rewritten() {
    let mut app = app_with([]);
    let world = app.world_mut();
    let roots = world.spawn_batch((0..512).map(|x| at(x as f32))).to_vec();
    roots.iter().for_each(|&root| _ = world.spawn((at(1.0), Parent(root))));
    frame(&mut app);
    let since = app.world().checkpoint();
    app.world_mut()
        .query::<&mut LocalTransform, ()>()
        .for_each(|local| local.position.y += f32::from(local.position.x == 300.0));
    frame(&mut app);
    // One chunk of roots, and one of children.
    assert_eq!(app.world().read::<(), ChunkChanged<LocalToWorld>>().changed_since(since).count(), 512);
}

#[test]
fn looking_along_any_direction_gives_a_unit_rotation() {
    let tiny = (0..150).map(|halvings| 0.5_f32.powi(halvings));
    for direction in
        tiny.flat_map(|x| [Vec3::new(x, -10.0, 0.0), Vec3::new(x, x, -x), Vec3::new(1e30, 1e30, x)])
    {
        let mut local = LocalTransform::IDENTITY;
        local.look_along(direction);
        assert!((local.rotation.length() - 1.0).abs() < 1e-6, "{direction}");
        assert!(
            direction == Vec3::ZERO
                || local.forward().abs_diff_eq(direction.as_dvec3().normalize().as_vec3(), 1e-5),
            "{direction}"
        );
    }
}

#[test]
fn turning_sums_in_one_fixed_order() {
    let mut local = LocalTransform::IDENTITY;
    local.rotate_x(0.3);
    for _ in 0..100 {
        let [x, y, z, w] = local.rotation.to_array();
        let mut step = LocalTransform::IDENTITY;
        step.rotate_y(0.5);
        let [_, sine, _, cosine] = step.rotation.to_array();
        let product =
            [x * cosine - z * sine, w * sine + y * cosine, x * sine + z * cosine, w * cosine - y * sine];
        let length = product.iter().fold(0.0, |sum, part| sum + part * part).sqrt();
        local.rotate_y(0.5);
        assert_eq!(local.rotation.to_array(), product.map(|part| part / length));
    }
}

#[test]
fn a_move_that_is_played_again_after_going_back_reaches_the_matrices_again() {
    for is_from_a_save in [false, true] {
        let mut app = App::with_selection(Selection::none()).unwrap();
        let root = app.world_mut().spawn(at(1.0));
        let child = app.world_mut().spawn((at(10.0), Parent(root)));
        app.update_by(Duration::ZERO).unwrap();
        let snapshot = app.snapshot().unwrap();
        let save = app.save().unwrap();
        for _ in 0..3 {
            app.world_mut().get_mut::<LocalTransform>(root).unwrap().position.x = 2.0;
            app.update_by(Duration::ZERO).unwrap();
            assert_eq!(app.world().get::<LocalToWorld>(child).unwrap().position().x, 12.0);
            if is_from_a_save { app.resume(&save).unwrap() } else { app.restore(&snapshot) }
        }
    }
}
