use kiln_ecs::entity_scene::SavedWorld;
use kiln_ecs::{Component, World};

use crate::support::*;

#[derive(Component, Clone)]
#[component(cleanup)]
struct Grave(u8);

fn play(world: &mut World, turn: u8) {
    let spawned: Vec<_> = (0..300).map(|at| world.spawn((Lamp(turn), Side(at % 3)))).collect();
    world.add(spawned[7], Grave(turn)).unwrap();
    spawned.iter().step_by(7).for_each(|&entity| _ = world.despawn(entity));
    world.set_enabled::<Lamp>(spawned[299], false).unwrap();
    world.instantiate(world.get::<Sees>(named(world, "scout")).unwrap().0).unwrap();
    world.resource_mut::<Score>().unwrap().0 += 1;
}

#[test]
fn a_resumed_game_has_the_same_hash_and_goes_on_the_same() {
    let (mut game, mut resumed) = (camp(), World::new());
    play(&mut game, 1);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("game.save");
    SavedWorld::from_world(&game).unwrap().write(&path).unwrap();
    resumed.spawn((Side(2), Lamp(9)));
    SavedWorld::read(&path).unwrap().resume(&mut resumed).unwrap();
    for turn in 2..5 {
        assert_eq!(resumed.state_hash(), game.state_hash());
        assert!(game.entities().all(|entity| resumed.get::<Lamp>(entity) == game.get(entity)));
        play(&mut game, turn);
        play(&mut resumed, turn);
    }
}

#[test]
fn an_opaque_component_cannot_be_saved() {
    #[derive(Component)]
    #[component(opaque)]
    struct Socket;

    let mut game = World::new();
    game.spawn(Socket);
    assert!(SavedWorld::from_world(&game).unwrap_err().to_string().contains("`Socket` is opaque"));
}

mod with_systems {
    use std::time::Duration;

    use kiln_ecs::prelude::*;

    use crate::support::*;

    #[derive(Event, Clone)]
    struct Bell(u64);

    #[system(update_before = ring)]
    fn count(mut bells: EventReader<Bell>, lit: Query<&Lamp, Changed<Lamp>>, score: ResMut<Score>) {
        score.0 += bells.read().iter().map(|bell| bell.0).sum::<u64>() + lit.count() as u64;
    }

    #[system]
    fn ring(mut strokes: Local<u64>, mut bells: EventWriter<Bell>, commands: &mut Commands) {
        *strokes += 100;
        bells.send(Bell(*strokes));
        commands.spawn((Lamp(0), Side(*strokes as i64)));
    }

    fn app() -> App {
        let selection = Selection::none().with_module(module_path!()).with_module("files::support");
        App::with_selection(selection).unwrap()
    }

    #[test]
    fn local_state_unread_events_and_change_filters_resume() {
        let (mut game, mut resumed, frame) = (app(), app(), Duration::from_millis(20));
        game.world_mut().insert_resource(Score(0));
        (0..3).for_each(|_| game.update_by(frame).unwrap());
        resumed.resume(&SavedWorld::from_bytes(game.save().unwrap().into_bytes()).unwrap()).unwrap();
        for _ in 0..3 {
            assert_eq!(resumed.world().state_hash(), game.world().state_hash());
            game.update_by(frame).unwrap();
            resumed.update_by(frame).unwrap();
        }
        assert_eq!(resumed.world().resource(), Some(&Score(1505)));
    }

    #[test]
    fn an_app_loads_a_file() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("camp.entities");
        scene_of(&camp()).write(&file).unwrap();
        let mut game = app();
        game.open(&file).unwrap();
        assert_is_camp(game.world());
    }
}
