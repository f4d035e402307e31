//! Files that were written when a type looked different. Each version of the type is stored as `Door`.

use kiln_ecs::entity_scene::SavedWorld;
use kiln_ecs::{Blob, Component, Data, Result, World};

use crate::support::*;

#[derive(Data, Clone)]
enum OldState {
    Shut,
    Ajar(f32),
}

#[derive(Data, Clone)]
struct OldCreak {
    pitch: u8,
}

#[derive(Component, Clone)]
#[component(name = "Door")]
struct OldDoor {
    width: f32,
    paint: String,
    states: Vec<OldState>,
    creak: Blob<OldCreak>,
}

fn old_world() -> World {
    let mut world = World::new();
    let states = vec![OldState::Shut, OldState::Ajar(0.5)];
    bake(
        &mut world,
        "door",
        OldDoor { width: 2.0, paint: "red".into(), states, creak: OldCreak { pitch: 3 }.into() },
    );
    world
}

fn load_as<T: Component + Clone>() -> Result<T> {
    let mut game = knowing::<T>();
    let before = game.state_hash();
    let loaded = scene_of(&old_world()).load(&mut game);
    assert!(loaded.is_ok() || game.state_hash() == before, "a failed load changes nothing");
    loaded.map(|_| game.get::<T>(named(&game, "door")).unwrap().clone())
}

#[test]
fn added_removed_renamed_and_reordered_fields_and_variants_load() {
    #[derive(Data, Clone, Debug, PartialEq)]
    enum State {
        Broken,
        #[data(alias = "Ajar")]
        Open(f32),
        Shut,
    }
    #[derive(Data, Clone, Debug, PartialEq)]
    struct Creak {
        #[data(default = 9)]
        volume: u8,
        pitch: u8,
    }
    #[derive(Component, Clone, Debug, PartialEq)]
    #[component(alias = "Door")]
    #[data(retired = "paint")]
    struct Gate {
        creak: Blob<Creak>,
        states: Vec<State>,
        #[data(default)]
        hinges: u32,
        #[data(alias = "width")]
        span: f32,
    }

    let creak = Creak { volume: 9, pitch: 3 }.into();
    let expected = Gate { creak, states: vec![State::Shut, State::Open(0.5)], hinges: 0, span: 2.0 };
    assert_eq!(load_as::<Gate>().unwrap(), expected);
    let mut game = knowing::<Gate>();
    SavedWorld::from_world(&old_world()).unwrap().resume(&mut game).unwrap();
    assert_eq!(game.get(named(&game, "door")), Some(&expected));
}

#[test]
fn any_other_mismatch_names_the_type_and_the_field() {
    #[derive(Component, Clone, Debug)]
    #[component(name = "Door")]
    struct Retyped {
        width: u32,
    }
    #[derive(Component, Clone, Debug)]
    #[component(name = "Door")]
    struct Grown {
        height: f32,
    }
    #[derive(Data, Clone, Debug)]
    enum Fewer {
        Shut,
    }
    #[derive(Component, Clone, Debug)]
    #[component(name = "Door")]
    struct Shrunk {
        states: Vec<Fewer>,
    }

    for (error, expected) in [
        (load_as::<Retyped>().unwrap_err(), "`Door.width` was stored as `f32`, but is now `u32`"),
        (load_as::<Grown>().unwrap_err(), "`Door.height` was not stored and has no default"),
        (load_as::<Shrunk>().unwrap_err(), "`Door.states` no longer has the variant `Ajar`"),
        (load_as::<Lamp>().unwrap_err(), "unknown component `Door`"),
    ] {
        assert_eq!(error.diagnostics()[0].message(), expected);
    }
}

#[test]
fn two_types_of_one_name_cannot_be_written() {
    #[derive(Component, Clone)]
    struct Door;

    let mut world = old_world();
    bake(&mut world, "other", Door);
    assert!(SavedWorld::from_world(&world).unwrap_err().to_string().contains("are both stored as `Door`"));
}
