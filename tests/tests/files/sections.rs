use kiln_ecs::entity_scene::{EntityScene, SceneId, SceneSection};
use kiln_ecs::{Component, Disabled, Entity, World};

use crate::support::*;

#[test]
fn a_file_that_was_read_on_another_thread_loads_every_kind_of_component() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("camp.entities");
    scene_of(&World::new()).write(&path).unwrap();
    scene_of(&camp()).write(&path).unwrap();
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    let scene = std::thread::spawn(move || EntityScene::read(path)).join().unwrap().unwrap();
    let mut game = World::new();
    game.spawn(Lamp(0));
    scene.load(&mut game).unwrap();
    assert_is_camp(&game);
}

#[test]
fn the_bytes_do_not_depend_on_the_order_of_entities_or_on_what_is_not_output() {
    #[derive(Component, Clone)]
    #[baking_type]
    struct Scaffold;

    let (mut forward, mut backward) = (World::new(), World::new());
    (0..9).for_each(|at| _ = bake(&mut forward, &at.to_string(), (Lamp(at), Side(i64::from(at % 3)))));
    backward.spawn(Lamp(0));
    (0..9).rev().for_each(|at| {
        _ = bake(&mut backward, &at.to_string(), (Lamp(at), Side(i64::from(at % 3)), Scaffold))
    });
    assert_eq!(scene_of(&forward).as_bytes(), scene_of(&backward).as_bytes());
}

#[test]
fn cleanup_components_are_not_written() {
    #[derive(Component, Clone)]
    #[component(cleanup)]
    struct Lease(u8);

    let (mut with, mut without) = (World::new(), World::new());
    bake(&mut with, "hut", (Lamp(1), Lease(2)));
    bake(&mut without, "hut", Lamp(1));
    assert_eq!(scene_of(&with).as_bytes(), scene_of(&without).as_bytes());
}

#[test]
fn section_zero_always_exists_and_negative_ones_are_dropped_with_a_warning() {
    let mut baked = World::new();
    bake(&mut baked, "far", SceneSection(7));
    bake(&mut baked, "draft", SceneSection(-1));
    let scene = scene_of(&baked);
    assert!(scene.sections().eq([0, 7].map(SceneSection)));
    assert_eq!(scene.warnings()[0].message(), "`draft` is in section -1, so it is left out");
}

#[test]
fn a_reference_that_the_file_cannot_keep_is_null_with_a_warning() {
    let mut baked = World::new();
    let (cave, stranger) = (bake(&mut baked, "cave", SceneSection(1)), baked.spawn(Lamp(0)));
    bake(&mut baked, "bat", (SceneSection(1), Sees(cave)));
    bake(&mut baked, "owl", (SceneSection(2), Sees(cave)));
    bake(&mut baked, "fox", Sees(stranger));
    let (scene, mut game) = (scene_of(&baked), World::new());
    let [warning] = scene.warnings() else { panic!("{:?}", scene.warnings()) };
    assert!(warning.message().starts_with("`fox` refers to entity"), "{warning}");
    scene.load(&mut game).unwrap();
    let seen = ["bat", "owl", "fox"].map(|name| game.get::<Sees>(named(&game, name)).unwrap().0);
    assert_eq!(seen, [named(&game, "cave"), named(&game, "cave"), Entity::NULL]);
}

#[test]
fn section_zero_loads_first_and_unloads_last() {
    let (scene, mut game) = (scene_of(&camp()), World::new());
    let id = SceneId::new(&mut game);
    assert!(
        scene
            .load_section(&mut game, id, SceneSection(4))
            .unwrap_err()
            .to_string()
            .contains("load section 0 first")
    );
    assert!(
        scene.load_section(&mut game, id, SceneSection(3)).unwrap_err().to_string().contains("it has 0, 4")
    );
    for section in [0, 4, 4] {
        scene.load_section(&mut game, id, SceneSection(section)).unwrap();
    }
    assert_eq!(game.get(named(&game, "scout")), Some(&Sees(named(&game, "tower"))));
    assert!(id.unload_section(&mut game, SceneSection(0)).is_err());
    id.unload_section(&mut game, SceneSection(4)).unwrap();
    assert_eq!((loaded(id, &game), game.len()), (vec![0], 3));
    id.unload_section(&mut game, SceneSection(0)).unwrap();
    assert!(game.is_empty());
}

#[test]
fn unloading_takes_templates_instances_and_disabled_entities_and_nothing_else() {
    let mut game = World::new();
    let (own, id) = (game.spawn(Lamp(0)), scene_of(&camp()).load(&mut game).unwrap());
    game.instantiate(named(&game, "archer")).unwrap();
    game.add(named(&game, "tower"), Disabled).unwrap();
    id.unload(&mut game);
    assert!(game.entities().eq([own]) && loaded(id, &game).is_empty());
}

#[test]
fn the_references_of_a_copy_stay_inside_it() {
    let (scene, mut game) = (scene_of(&camp()), World::new());
    let ids = [(); 2].map(|()| scene.load(&mut game).unwrap());
    ids[0].unload_section(&mut game, SceneSection(4)).unwrap();
    scene.load_section(&mut game, ids[0], SceneSection(4)).unwrap();
    let scouts = all_named(&game, "scout");
    assert_eq!(scouts.len(), 2);
    for scout in scouts {
        assert_eq!(game.get::<SceneId>(game.get::<Sees>(scout).unwrap().0), game.get(scout));
    }
}

fn loaded(scene: SceneId, world: &World) -> Vec<i32> {
    (0..10).filter(|&index| scene.is_section_loaded(world, SceneSection(index))).collect()
}
