//! Scenes that last as long as a state's value.

use kiln_ecs::prelude::*;

use crate::support::*;

#[derive(State, Clone, Copy, Debug, Default, PartialEq)]
enum Place {
    #[default]
    Cave,
    Town,
}

#[test]
fn a_scene_that_is_tied_to_a_value_that_has_ended_closes_in_the_next_frame() {
    let mut baked = World::new();
    baked.spawn(EntityGuid(kiln_ecs::guid::Guid::from_bits(1)));
    let file = EntityScene::from_world(&baked, &kiln_ecs::diff::OutputFilter::new()).unwrap();
    let mut app = app_with([]);
    for place in [Place::Cave, Place::Town] {
        app.world_mut().set_state(place);
        frame(&mut app);
    }
    let scene = file.load(app.world_mut()).unwrap();
    app.world_mut().close_scene_after(scene, Place::Cave);
    frame(&mut app);
    assert!(app.world().is_empty());
}
