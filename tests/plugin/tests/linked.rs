//! What another crate registered is found, though nothing here names its baker or systems.

use kiln_test_plugin::{Firings, Glaze, Pot, Shelf, Stack};
use oven::authoring::Scene;
use oven::baking::{Bake, BakeOptions};
use oven::prelude::*;

#[test]
fn components_bakers_and_systems_of_a_second_crate_are_found() {
    let text = r#"(objects: [(components: { "Clay": (glaze: Mixed(ash: 0.5)) })])"#;
    let scene = Scene::from_text("pots.ron", text, &Selection::all());
    let mut app = App::new().unwrap();
    app.open_bake(Bake::new(scene, BakeOptions::new()).unwrap()).unwrap();
    assert_eq!(app.world().read::<&Pot, ()>().single().unwrap(), &Pot::Raw(Glaze::Mixed { ash: 0.5 }));

    app.world_mut().spawn(Shelf(Pot::Raw(Glaze::Bare), Stack([1, 2])));
    app.update().unwrap();
    assert_eq!(app.world().read::<&Pot, ()>().iter().collect::<Vec<_>>(), [&Pot::Fired; 2]);
    assert_eq!(app.world().resource::<Firings>().unwrap().0, 10);
}

#[test]
fn a_crate_can_be_left_out_by_name() {
    let app = App::with_selection(Selection::all().without_module("kiln-test-plugin")).unwrap();
    assert!(app.schedule().systems().all(|system| system.name().starts_with("kiln_ecs::")));
    assert!(app.world().resource::<Firings>().is_none());
}
