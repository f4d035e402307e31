//! Types that a later program no longer has.

use kiln_ecs::diff::{ChangeSet, Differ, Patcher};
use kiln_ecs::entity_scene::SavedWorld;
use kiln_ecs::{App, ErrorKind, Name, Selection, World};

use crate::support::*;

mod first {
    use kiln_ecs::prelude::*;

    #[derive(Component, Clone)]
    #[component(enableable)]
    pub struct Poison(pub Entity);

    #[derive(Component, Clone)]
    #[component(cleanup)]
    pub struct Voice(pub u8);

    #[derive(Component, Clone)]
    #[component(shared)]
    pub struct Faction(pub u8);

    #[derive(Resource, Clone)]
    pub struct Weather(pub u8);

    #[derive(Event, Clone)]
    pub struct Sneezed(pub u8);

    #[derive(Event, Clone)]
    pub struct Spoke(pub u8);

    #[system]
    fn listen(_sneezes: EventReader<Sneezed>, _words: EventReader<Spoke>) {}
}

mod second {
    use kiln_ecs::prelude::*;

    #[derive(Component)]
    #[component(retired)]
    struct Poison;

    #[derive(Component)]
    #[component(retired, name = "Voice")]
    struct OldVoice;

    #[derive(Component)]
    #[component(transient)]
    pub struct Faction;

    #[derive(Resource)]
    #[resource(retired)]
    struct Weather;

    #[derive(Event, Clone, Debug, PartialEq)]
    pub struct Spoke(pub String);
}

mod third {
    #[derive(kiln_ecs::Event)]
    #[event(retired)]
    struct Sneezed;
}

fn only(modules: &[&str]) -> Selection {
    let add = |selection: Selection, module| selection.with_module(&format!("{}::{module}", module_path!()));
    modules.iter().fold(Selection::none(), add)
}

fn names(world: &World) -> Vec<&str> {
    let mut names: Vec<_> =
        world.entities().map(|entity| world.get::<Name>(entity).unwrap().as_str()).collect();
    names.sort_unstable();
    names
}

#[test]
fn a_retired_type_is_dropped_and_one_that_is_merely_missing_is_an_error() {
    let mut world = World::new();
    let well = bake(&mut world, "well", first::Faction(1));
    bake(&mut world, "ill", (first::Poison(well), first::Faction(2)));
    let gone = world.spawn(first::Voice(1));
    world.despawn(gone);
    world.insert_resource(first::Weather(3));
    let save = SavedWorld::from_world(&world).unwrap();

    let mut game = World::with_selection(only(&["second"]));
    save.resume(&mut game).unwrap();
    assert_eq!(names(&game), ["ill", "well"], "a remnant goes with its last cleanup type");
    assert!(!game.has::<second::Faction>(well) && game.resources().next().is_none());

    let mut game = World::with_selection(only(&["second"]));
    scene_of(&world).load(&mut game).unwrap();
    assert_eq!(names(&game), ["ill", "well"]);

    let error = save.resume(&mut World::with_selection(only(&[]))).unwrap_err();
    assert_eq!((error.kind(), error.diagnostics().len()), (ErrorKind::Format, 4));
    assert!(
        error.to_string().contains("#[component(retired)]")
            && error.to_string().contains("#[resource(retired)]")
    );
}

#[test]
fn a_change_set_passes_over_the_edits_of_a_retired_type() {
    let mut world = World::new();
    let mut differ = Differ::new();
    let mut game = World::with_selection(only(&["second"]));
    let mut patcher = Patcher::new();
    let entity = bake(&mut world, "0", ());
    let edits: [&dyn Fn(&mut World); 5] = [
        &|_| {},
        &|world| world.add(entity, first::Poison(entity)).unwrap(),
        &|world| world.add(entity, first::Poison(kiln_ecs::Entity::NULL)).unwrap(),
        &|world| world.set_enabled::<first::Poison>(entity, false).unwrap(),
        &|world| world.remove::<first::Poison>(entity),
    ];
    for (step, edit) in edits.into_iter().enumerate() {
        edit(&mut world);
        world.add(entity, Name::new(step.to_string())).unwrap();
        let bytes = differ.diff(&world).unwrap().to_bytes().unwrap();
        patcher.apply(&ChangeSet::from_bytes(&bytes, &game).unwrap(), &mut game).unwrap();
        assert_eq!(names(&game), [step.to_string()]);
    }
}

#[test]
fn an_event_type_may_go_or_change_while_none_is_waiting() {
    let mut game = App::with_selection(only(&["first"])).unwrap();
    game.update().unwrap();
    let mut later = App::with_selection(only(&["second"])).unwrap();
    later.resume(&game.save().unwrap()).unwrap();
    assert_eq!(later.world().events::<second::Spoke>(), []);

    game.world_mut().send(first::Sneezed(1));
    let error = later.resume(&game.save().unwrap()).unwrap_err();
    assert_eq!(message(&error), "unknown event `Sneezed`, of which some were waiting to be read");
    let mut latest = App::with_selection(only(&["second", "third"])).unwrap();
    latest.resume(&game.save().unwrap()).unwrap();

    game.world_mut().send(first::Spoke(1));
    let error = latest.resume(&game.save().unwrap()).unwrap_err();
    assert!(message(&error).ends_with("was stored as `u8`, but is now text"), "{error}");
}
