//! Whatever is written can be read; what could not be is refused.

use std::fmt::Debug;

use kiln_ecs::diff::{Differ, OutputFilter};
use kiln_ecs::entity_scene::{EntityScene, SavedWorld};
use kiln_ecs::{App, Blob, Component, Data, ErrorKind, Local, Resource, Selection, World, system};

use crate::support::*;

#[derive(Component, Clone, Debug, Default, PartialEq)]
struct Boxes(Option<Box<Boxes>>);

#[derive(Component, Clone, Debug, PartialEq)]
struct Blobs(Option<Blob<Blobs>>);

#[derive(Data, Clone, Copy, Debug, PartialEq)]
struct Nothing;

#[derive(Component, Clone, Debug, PartialEq)]
struct Nothings(Vec<Vec<Nothing>>);

fn boxes(depth: usize) -> Boxes {
    (0..depth).fold(Boxes(None), |inner, _| Boxes(Some(Box::new(inner))))
}

fn blobs(depth: usize) -> Blobs {
    (0..depth).fold(Blobs(None), |inner, _| Blobs(Some(inner.into())))
}

#[track_caller]
fn assert_is_kept<T: Component + Clone + Debug + PartialEq>(value: T) {
    assert!(reread::<T>(value.clone()).unwrap() == value);
}

#[track_caller]
fn assert_is_refused(value: impl Component, problem: &str) {
    let mut world = World::new();
    bake(&mut world, "it", value);
    for error in [
        SavedWorld::from_world(&world).unwrap_err(),
        EntityScene::from_world(&world, &OutputFilter::new()).unwrap_err(),
        Differ::new().diff(&world).and_then(|changes| changes.to_bytes()).unwrap_err(),
    ] {
        assert_eq!(error.kind(), ErrorKind::InvalidOperation);
        assert!(message(&error).contains(problem), "{error}");
    }
}

#[test]
fn values_up_to_the_limits_are_kept() {
    assert_is_kept(boxes(256));
    assert_is_kept(blobs(16));
    assert_is_kept(Nothings(vec![vec![Nothing; 100]; 20_000]));
}

#[test]
fn values_beyond_the_limits_are_not_written() {
    assert_is_refused(boxes(257), "`Boxes` is nested too deeply");
    assert_is_refused(blobs(17), "`Blobs` is nested too deeply");
    assert_is_refused(Nothings(vec![vec![Nothing; 1 << 21]]), "`Nothings` has too many list elements");
}

#[test]
fn resources_and_the_state_of_systems_are_held_to_the_same_limits() {
    #[derive(Resource, Clone)]
    struct History(Boxes);
    let mut world = World::new();
    world.insert_resource(History(boxes(257)));
    assert!(message(&SavedWorld::from_world(&world).unwrap_err()).contains("`History` is nested too deeply"));

    #[system]
    fn remember(mut memory: Local<Boxes>) {
        *memory = boxes(257);
    }
    let mut app = App::with_selection(Selection::none().with_module(module_path!())).unwrap();
    app.update().unwrap();
    let error = app.save().unwrap_err().to_string();
    assert!(error.contains("nested too deeply") && error.contains("remember"), "{error}");
}
