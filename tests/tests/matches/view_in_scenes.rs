//! The view of entities that are unloaded, patched and copied.

use kiln_ecs::prelude::*;

use crate::realm::{Breeds, CELLAR, Life, den, realm, write_wolf};
use crate::support::*;

#[test]
fn interpolation_comes_back_with_a_section_and_changes_neither_its_hash_nor_its_order() {
    let folder = den();
    let [plain, drawn] = [false, true].map(|is_drawn| {
        let mut app = realm(Some(&folder), []);
        let scene = app.open("den.ron").unwrap();
        let world = app.world_mut();
        let named = ["Bat 1", "Bat 3", "Bat 5", "Bat 7"].map(|name| world.find_by_name(name).unwrap());
        named[..3].iter().for_each(|&bat| world.get_mut::<Life>(bat).unwrap().0 += 100);
        for &bat in [named[1], named[3]].iter().filter(|_| is_drawn) {
            world.add(bat, Interpolated::default()).unwrap();
        }
        scene.unload_section(world, CELLAR).unwrap();
        let unloaded = world.state_hash();
        let mut resumed = realm(Some(&folder), []);
        resumed.resume(&app.save().unwrap()).unwrap();
        [app, resumed].map(|mut app| {
            app.world_mut().resource_or_default::<SceneRequests>().load_section(
                scene,
                CELLAR,
                Pace::Blocking,
            );
            app.finish_scene_requests();
            let smooth = app.world().read::<&Life, With<Interpolated>>();
            let mut smooth: Vec<_> = smooth.iter().map(|life| life.0).collect();
            smooth.sort_unstable();
            assert_eq!(smooth, if is_drawn { vec![7, 103] } else { vec![] });
            [unloaded, app.world().state_hash()]
        })
    });
    assert_eq!(plain, drawn);
}

#[test]
fn an_edited_template_gives_the_state_nothing_for_a_transient_instance() {
    let [plain, drawn] = [false, true].map(|is_drawn| {
        let folder = den();
        let baked = || {
            let mut app = realm(Some(&folder), []);
            let scene = app.open("den.ron").unwrap();
            let baseline = &scene.state(app.world()).unwrap().baseline;
            EntityScene::from_baseline(baseline, app.world().registry()).unwrap()
        };
        let mut app = realm(None, []);
        let world = app.world_mut();
        let scene = baked().load(world).unwrap();
        let template = world.read::<&Breeds, ()>().single().unwrap().0;
        if is_drawn {
            world.instantiate_transient(template).unwrap();
        }
        write_wolf(
            &folder,
            r#"(name: "Tail", components: { "Life": 1 }), (name: "Ear", components: { "Life": 1 })"#,
        );
        baked().catch_up(world, scene, kiln_ecs::diff::Precedence::Scene).unwrap();
        world.state_hash()
    });
    assert_eq!(plain, drawn);
}

#[test]
fn a_copy_has_the_transient_component_that_it_requires() {
    #[derive(Component, Default)]
    #[component(transient)]
    struct Voice;

    #[derive(Component, Clone)]
    #[component(requires = Voice)]
    struct Singer;

    let mut world = World::new();
    let template = world.spawn((Prefab, Singer, Texture(Entity::default())));
    let copy = world.instantiate(template).unwrap();
    assert!(world.has::<Voice>(copy) && !world.has::<Texture>(copy));
}
