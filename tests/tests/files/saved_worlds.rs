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
