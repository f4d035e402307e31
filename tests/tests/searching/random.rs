//! Random numbers are state, and never change.

use kiln_ecs::prelude::*;
use kiln_ecs::{Random, Seed, Workers};
use rand::RngExt;

use crate::{app_with, frame};

/// Saved games and replays rely on these.
#[test]
fn the_numbers_are_frozen() {
    let mut random = Random::new(1);
    let mut cards = [1, 2, 3, 4, 5];
    random.shuffle(&mut cards);
    let drawn = (
        random.bits(),
        random.range(-9..9),
        random.range(0..1000_usize),
        random.range(1.0..=2.0_f32),
        random.fraction(),
    );
    assert_eq!(
        format!("{cards:?} {drawn:?} {}", random.split(2).bits()),
        "[1, 3, 2, 4, 5] (10430697170029781508, -9, 350, 1.6194655, 0.7610878) 6367890413779983619"
    );
    assert_eq!(rolls(&mut game([], 1), 1)[..3], [1573, 853, 1408]);
}

#[test]
fn ranges_are_even_and_keep_to_their_ends() {
    let mut random = Random::new(2);
    let mut counts = [0; 6];
    (0..60_000).for_each(|_| counts[random.range(0..6)] += 1);
    assert!(counts.iter().all(|count| (9600..10_400).contains(count)), "{counts:?}");
    assert!((2300..2700).contains(&(0..10_000).filter(|_| random.chance(0.25)).count()));
    for _ in 0..1000 {
        assert_eq!(
            (random.range(3..3), random.range(i8::MAX..=i8::MAX), random.range(1.0..1.0_f32.next_up())),
            (3, i8::MAX, 1.0)
        );
        assert!(random.range(f64::MIN..f64::MAX).is_finite() && random.range(i64::MIN..0) < 0);
        assert!(random.range(f32::NEG_INFINITY..f32::INFINITY).is_finite());
        assert!(!random.chance(0.0) && random.chance(1.0) && (1..=6).contains(&random.random_range(1..=6)));
    }
    assert_ne!(random.range(0..=u64::MAX), random.range(0..=u64::MAX));
    assert_eq!((random.choose::<u8>(&[]), random.choose(&[7])), (None, Some(&7)));
}

#[derive(Component, Clone)]
struct Roll(u16);

fn roll(mut rolls: Query<(Entity, &mut Roll)>, mut dice: Dice) {
    let bonus = dice.range(0..1000);
    rolls.par_for_each(|(entity, roll)| roll.0 = bonus + dice.of(entity).range(0..1000));
}

fn game(more: impl IntoIterator<Item = System>, threads: usize) -> App {
    let mut app = app_with(more.into_iter().chain([System::new(roll)]));
    app.world_mut().set_workers(Workers::new(threads));
    app.world_mut().spawn_batch(vec![Roll(0); 2000]);
    app
}

fn rolls(app: &mut App, frames: usize) -> Vec<u16> {
    (0..frames).for_each(|_| frame(app));
    app.world().read::<&Roll, ()>().iter().map(|roll| roll.0).collect()
}

#[test]
fn dice_depend_on_the_seed_and_the_run_but_not_on_threads_or_other_systems() {
    let third = rolls(&mut game([], 1), 3);
    let gambler = System::new(|mut dice: Dice| _ = dice.bits()).update_before(roll);
    assert_eq!(rolls(&mut game([gambler], 3), 3), third);

    let mut app = game([], 1);
    assert_ne!(rolls(&mut app, 2), third);
    let (snapshot, saved) = (app.snapshot().unwrap(), app.save().unwrap());
    app.world_mut().insert_resource(Seed(5));
    assert_ne!(rolls(&mut app, 1), third);
    app.restore(&snapshot);
    assert_eq!(rolls(&mut app, 1), third);
    let mut later = game([], 1);
    later.resume(&saved).unwrap();
    assert_eq!(rolls(&mut later, 1), third);
}

#[test]
fn closures_of_one_function_and_conditions_have_streams_of_their_own() {
    static DRAWN: std::sync::Mutex<Vec<u64>> = std::sync::Mutex::new(Vec::new());
    fn draw(mut dice: Dice) -> bool {
        DRAWN.lock().unwrap().push(dice.bits());
        true
    }
    let first = System::new(|dice: Dice| _ = draw(dice));
    let second = System::new(|dice: Dice| _ = draw(dice)).run_if(draw);
    let mut app = app_with([first, second]);
    (0..2).for_each(|_| frame(&mut app));
    assert_eq!(DRAWN.lock().unwrap().iter().collect::<std::collections::BTreeSet<_>>().len(), 6);
}
