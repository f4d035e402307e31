use kiln_ecs::Workers;
use kiln_ecs::prelude::*;

use crate::support::*;

fn at(app: &mut App, x: f32) -> Entity {
    app.world_mut().spawn((LocalTransform::from_position(Vec3::X * x), LocalToWorld::default()))
}

fn under(app: &mut App, parent: Entity, x: f32) -> Entity {
    let child = at(app, x);
    app.world_mut().add(child, Parent(parent)).unwrap();
    child
}

fn x_of(app: &App, entity: Entity) -> f32 {
    app.world().get::<LocalToWorld>(entity).unwrap().position().x
}

fn shift(app: &mut App, entity: Entity, by: f32) {
    app.world_mut().get_mut::<LocalTransform>(entity).unwrap().position.x += by;
}

fn children(app: &App, parent: Entity) -> Vec<Entity> {
    app.world().children(parent).collect()
}

#[test]
fn a_world_matrix_is_parent_times_local_times_post() {
    let mut app = app_with([]);
    let mut local = LocalTransform { scale: 2.0, ..LocalTransform::from_position(Vec3::Y) };
    local.rotate_y(1.0);
    let post = Mat4::from_scale(Vec3::new(1.0, 2.0, 3.0));
    let parent = app.world_mut().spawn((local, PostTransformMatrix(post), LocalToWorld::default()));
    let child = under(&mut app, parent, 5.0);
    assert_eq!(x_of(&app, child), 0.0);
    frame(&mut app);
    let expected = Mat4::from_translation(Vec3::Y)
        * Mat4::from_rotation_y(1.0)
        * Mat4::from_scale(Vec3::splat(2.0))
        * post;
    let matrix = |entity| app.world().get::<LocalToWorld>(entity).unwrap().0;
    assert!(matrix(parent).abs_diff_eq(expected, 1e-5));
    assert!(matrix(child).abs_diff_eq(expected * Mat4::from_translation(Vec3::X * 5.0), 1e-4));
}

#[test]
fn what_did_not_move_is_not_rewritten() {
    let mut app = app_with([]);
    let root = at(&mut app, 1.0);
    let leaves: Vec<_> = (0..600).map(|_| under(&mut app, root, 1.0)).collect();
    let rewritten = |app: &mut App| {
        let since = app.world().checkpoint();
        frame(app);
        app.world().read::<(), ChunkChanged<LocalToWorld>>().changed_since(since).count()
    };
    assert_eq!([rewritten(&mut app), rewritten(&mut app)], [601, 0]);
    shift(&mut app, leaves[0], 1.0);
    assert_eq!((rewritten(&mut app), x_of(&app, leaves[0])), (256, 3.0));
    shift(&mut app, root, 1.0);
    assert_eq!((rewritten(&mut app), x_of(&app, leaves[599])), (601, 3.0));
}

#[test]
fn children_follow_the_few_or_many_roots_that_look_ups_move() {
    let mut app = app_with([]);
    let roots: Vec<_> = (0..1000).map(|_| at(&mut app, 0.0)).collect();
    let leaves: Vec<_> = roots.iter().map(|&root| under(&mut app, root, 0.5)).collect();
    let mut expected = vec![0.5; roots.len()];
    for step in [100, 333, 100, 2, 999] {
        let mut poses = app.world_mut().query::<&mut LocalTransform, ()>();
        for tree in (0..roots.len()).step_by(step) {
            poses.get_mut(roots[tree]).unwrap().position.x += 1.0;
            expected[tree] += 1.0;
        }
        frame(&mut app);
        assert!(leaves.iter().map(|&leaf| x_of(&app, leaf)).eq(expected.iter().copied()));
    }
}

#[test]
fn a_matrix_that_is_rewritten_beside_a_looked_up_one_counts_as_modified() {
    fn nudge(leaves: Query<Entity, With<Parent>>, commands: &mut Commands) {
        let [looked_up, moved] = [0, 1].map(|row| leaves.iter().nth(row).unwrap());
        commands.at(Playback::BeginPresentation).run(move |world| {
            world.query::<&mut LocalToWorld, ()>().get_mut(looked_up).unwrap();
            world.get_mut::<LocalTransform>(moved).unwrap().position.x += 1.0;
            Ok(())
        });
    }
    let mut app = app_with([System::new(nudge)]);
    let root = at(&mut app, 0.0);
    let leaves: Vec<_> = (0..300).map(|_| under(&mut app, root, 0.5)).collect();
    let mut modified = kiln_ecs::PreparedQuery::<Entity, kiln_ecs::Changed<LocalToWorld>>::new();
    for round in 0..5 {
        frame(&mut app);
        assert!(modified.on(app.world_mut()).iter().eq([leaves[1]]) || round == 0);
    }
}

#[test]
fn child_lists_and_matrices_follow_the_links() {
    let mut app = app_with([]);
    let [first, second] = [10.0, 20.0].map(|x| at(&mut app, x));
    let child = under(&mut app, first, 1.0);
    frame(&mut app);
    assert_eq!((children(&app, first), x_of(&app, child)), (vec![child], 11.0));
    app.world_mut().get_mut::<Parent>(child).unwrap().0 = second;
    frame(&mut app);
    assert!(!app.world().has::<Buffer<Child>>(first));
    assert_eq!((children(&app, second), x_of(&app, child)), (vec![child], 21.0));
    app.world_mut().remove::<Parent>(child);
    frame(&mut app);
    assert_eq!((children(&app, second), x_of(&app, child)), (vec![], 1.0));
    app.world_mut().despawn(first);
    app.world_mut().add(child, Parent(first)).unwrap();
    frame(&mut app);
    assert!(!app.world().has::<Parent>(child));
}

#[test]
fn a_despawned_parent_takes_its_children_at_once() {
    let mut app = app_with([]);
    let root = at(&mut app, 100.0);
    let parent = under(&mut app, root, 10.0);
    let child = under(&mut app, parent, 1.0);
    frame(&mut app);
    app.world_mut().despawn(parent);
    assert!(!app.world().contains(parent) && !app.world().contains(child));
    assert_eq!(children(&app, root), []);
}

#[test]
fn a_matrix_that_a_write_group_owns_is_left_alone_and_followed() {
    #[derive(Component, Clone)]
    #[component(write_group = LocalToWorld)]
    struct Driven;

    let mut app = app_with([]);
    let root = at(&mut app, 100.0);
    let driven = under(&mut app, root, 10.0);
    let child = under(&mut app, driven, 1.0);
    app.world_mut().add(driven, Driven).unwrap();
    for x in [5.0, 6.0] {
        app.world_mut().get_mut::<LocalToWorld>(driven).unwrap().0 = Mat4::from_translation(Vec3::X * x);
        frame(&mut app);
        assert_eq!((x_of(&app, driven), x_of(&app, child)), (x, x + 1.0));
    }
    app.world_mut().remove::<Driven>(driven);
    frame(&mut app);
    assert_eq!(x_of(&app, child), 111.0);
}

#[test]
fn an_instance_of_a_tree_gets_child_lists_of_its_own() {
    let mut app = app_with([]);
    let root = at(&mut app, 10.0);
    let child = under(&mut app, root, 1.0);
    link(app.world_mut(), &[root, child]);
    frame(&mut app);
    let copy = app.world_mut().instantiate(root).unwrap();
    shift(&mut app, copy, 10.0);
    frame(&mut app);
    assert_eq!((x_of(&app, child), x_of(&app, children(&app, copy)[0])), (11.0, 21.0));
}

#[test]
fn a_link_that_makes_a_cycle_is_an_error() {
    let mut app = app_with([]);
    let root = at(&mut app, 10.0);
    let child = under(&mut app, root, 1.0);
    for parent in [root, child] {
        assert!(app.world_mut().set_parent(root, Some(parent)).unwrap_err().to_string().contains("cycle"));
    }
    frame(&mut app);
    for parent in [root, child] {
        app.world_mut().add(root, Parent(parent)).unwrap();
        assert!(app.update().unwrap_err().to_string().contains("cycle"));
        assert!(!app.world().has::<Parent>(root));
        assert_eq!((children(&app, root), x_of(&app, child)), (vec![child], 11.0));
    }
    frame(&mut app);
}

#[test]
fn a_hierarchy_may_be_100_000_deep() {
    let mut app = app_with([]);
    let root = at(&mut app, 1.0);
    let leaf = (1..100_000).fold(root, |parent, depth| {
        let child = under(&mut app, parent, 1.0);
        if depth < 50_000 {
            app.world_mut().set_parent(child, Some(parent)).unwrap();
        }
        child
    });
    frame(&mut app);
    assert_eq!(x_of(&app, leaf), 100_000.0);
    assert!(app.world_mut().set_parent(root, Some(leaf)).is_err());
}

#[test]
fn random_edits_to_a_forest_give_the_matrices_of_a_plain_walk() {
    for threads in [1, 7] {
        let mut random = fastrand::Rng::with_seed(threads as u64);
        let mut app = app_with([]);
        app.world_mut().set_workers(Workers::new(threads));
        let mut nodes = vec![at(&mut app, 1.0)];
        for edits in [3000].into_iter().chain([3; 40]) {
            for _ in 0..edits {
                let [a, b] = [(); 2].map(|()| nodes[random.usize(..nodes.len())]);
                match random.usize(..10) {
                    _ if !app.world().is_alive(a) => nodes.push(at(&mut app, 2.0)),
                    0 => _ = app.world_mut().despawn(a),
                    1 => app.world_mut().remove::<Parent>(a),
                    2 | 3 if b < a => app.world_mut().add(a, Parent(b)).unwrap(),
                    4 | 5 => shift(&mut app, a, 1.0),
                    _ => nodes.push(under(&mut app, a, 1.0)),
                }
            }
            // Slots are used again, so a link can close a cycle, which the update reports and cuts.
            let _ = app.update();
            let world = app.world();
            for (entity, matrix) in world.read::<(Entity, &LocalToWorld), ()>() {
                let line = std::iter::successors(Some(entity), |&at| Some(world.get::<Parent>(at)?.0));
                let expected: f32 = line.map(|at| world.get::<LocalTransform>(at).unwrap().position.x).sum();
                assert_eq!(matrix.position().x, expected);
            }
        }
    }
}

/// A log at 10, as baking leaves what is `RENDERABLE`. It has a knot at 11, and under a part with no place a bug at 13.
fn still_log(app: &mut App) -> [Entity; 3] {
    let world = app.world_mut();
    let at = |x| LocalToWorld(Mat4::from_translation(Vec3::X * x));
    let log = world.spawn(at(10.0));
    let knot = world.spawn((at(11.0), kiln_ecs::PartOf(log)));
    let hollow = world.spawn(kiln_ecs::PartOf(knot));
    [log, knot, world.spawn((at(13.0), kiln_ecs::PartOf(hollow)))]
}

#[test]
fn what_stood_still_follows_its_new_parent_with_its_parts() {
    for (attach, expected) in [
        (World::set_parent as fn(&mut World, _, _) -> _, [115.0, 116.0, 118.0]),
        (World::reparent, [110.0, 111.0, 113.0]),
    ] {
        let mut app = app_with([]);
        let (hero, tree) = (at(&mut app, 5.0), still_log(&mut app));
        attach(app.world_mut(), tree[0], Some(hero)).unwrap();
        shift(&mut app, hero, 100.0);
        frame(&mut app);
        assert_eq!(tree.map(|entity| x_of(&app, entity)), expected);
        app.world_mut().despawn(hero);
        assert!(app.world().is_empty());
    }
}

#[test]
fn a_copy_at_a_place_keeps_its_scale_and_unless_told_its_rotation() {
    let mut app = app_with([]);
    let pose = LocalTransform { position: Vec3::Y, scale: 3.0, rotation: Quat::from_rotation_y(1.0) };
    let giant = app.world_mut().spawn((Prefab, pose));
    let copy = app.world_mut().instantiate_at(giant, Vec3::X, None).unwrap();
    assert_eq!(app.world().get(copy), Some(&LocalTransform { position: Vec3::X, ..pose }));
    app.world_mut().despawn(copy);
    let spawn =
        move |commands: &mut Commands| _ = commands.instantiate_at(giant, Vec3::Z, Some(Quat::IDENTITY));
    app.world_mut().run_system(spawn).unwrap();
    let copy = *app.world().read::<&LocalTransform, ()>().single().unwrap();
    assert_eq!(copy, LocalTransform { scale: 3.0, ..LocalTransform::from_position(Vec3::Z) });

    let [log, ..] = still_log(&mut app);
    let spawn = move |commands: &mut Commands| {
        let copy = commands.instantiate_at(log, Vec3::ZERO, None);
        commands.add(copy, Tag);
    };
    app.world_mut().run_system(spawn).unwrap();
    frame(&mut app);
    let copy = app.world().read::<Entity, With<Tag>>().single().unwrap();
    assert_eq!(x_of(&app, children(&app, copy)[0]), 1.0);
}
