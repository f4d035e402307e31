//! The sync test names faults that were planted.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use kiln_ecs::ErrorKind;
use kiln_ecs::prelude::*;

use crate::arena::{Annals, Ship};
use crate::support::*;

fn first_error(system: System) -> String {
    let mut game = Match::local(drawn_arena([system])).unwrap();
    game.set_sync_test(true);
    let error = (0..20)
        .find_map(|_| game.update_with(TICK, |_, tick| [pad(0, tick)]).err())
        .expect("it is not noticed");
    assert_eq!(error.kind(), ErrorKind::Desync);
    error.to_string()
}

#[test]
fn a_static_counter() {
    fn count(ships: Query<&mut Ship>, annals: Res<Annals>) {
        static COUNTER: AtomicU32 = AtomicU32::new(100);
        ships
            .into_iter()
            .filter(|_| annals.ticks > 5)
            .for_each(|ship| ship.hits = COUNTER.fetch_add(1, Relaxed));
    }
    assert_says(
        first_error(System::new(count)),
        &["tick 5 ", "::count", "Ship.hits` of entity 0v1", "100 against 101"],
    );
}

#[test]
fn a_loop_over_a_hash_map() {
    fn pick(ships: Query<&mut Ship>) {
        let prizes: HashMap<u32, ()> = (0..1000).map(|prize| (prize, ())).collect();
        ships
            .into_iter()
            .for_each(|ship| ship.hits = prizes.keys().fold(0, |sum, prize| sum.wrapping_mul(31) ^ prize));
    }
    assert_says(first_error(System::new(pick)), &["::pick", "Ship.hits` of entity 0v1", " against "]);
}

#[test]
fn a_scratch_that_is_relied_on() {
    fn tally(ships: Query<&mut LocalTransform, With<Ship>>, mut total: Scratch<f32>) {
        *total += 1.0;
        ships.into_iter().for_each(|place| place.scale = *total);
    }
    assert_says(
        first_error(System::new(tally)),
        &["tick 1 ", "::tally", "LocalTransform.scale", "2.0 against 1.0"],
    );
}

#[test]
fn a_spawn_or_a_local_that_differs() {
    fn summon(commands: &mut Commands) {
        static CALLS: AtomicU32 = AtomicU32::new(0);
        if CALLS.fetch_add(1, Relaxed) == 6 {
            commands.spawn(Name::new("Ghost"));
        }
    }
    fn note(mut last: Local<u32>) {
        static CALLS: AtomicU32 = AtomicU32::new(0);
        *last = CALLS.fetch_add(1, Relaxed);
    }
    assert_says(
        first_error(System::new(summon)),
        &["tick 3 ", "::summon", "Ghost", "present against missing"],
    );
    assert_says(first_error(System::new(note)), &["tick 0 ", "::note", "Local", "0 against 1"]);
}
