//! Loops over rows of which some are disabled.

use kiln_ecs::prelude::*;
use kiln_ecs::{CHUNK_ROWS, QueryFilter, Workers};

#[derive(Component, Clone)]
struct Row(usize);

#[derive(Component, Clone)]
#[component(enableable)]
struct Left;

#[derive(Component, Clone)]
#[component(enableable)]
struct Right;

/// Stretches of up to three chunks, in which none, a few, half, most or all are set.
fn pattern(rng: &mut fastrand::Rng, len: usize) -> Vec<bool> {
    let mut bits = Vec::new();
    while bits.len() < len {
        let percent = [0, 1, 50, 99, 100][rng.usize(..5)];
        bits.extend((0..rng.usize(..3 * CHUNK_ROWS)).map(|_| rng.u8(..100) < percent));
    }
    bits
}

fn assert_visits<F: QueryFilter>(world: &mut World, passes: impl Fn(usize) -> bool) {
    let expected: Vec<_> = (0..world.len()).filter(|&row| passes(row)).enumerate().collect();
    let (before, mut serial) = (world.checkpoint(), Vec::new());
    let mut query = world.query::<(IndexInQuery, &mut Row), F>();
    query.for_each(|(index, row)| serial.push((index, row.0)));
    assert_eq!(serial, expected);
    let parallel = query.par_fold(Vec::new, |seen, (index, row)| seen.push((index, row.0)), Extend::extend);
    assert_eq!(parallel, expected);

    let mut chunks: Vec<_> = expected.iter().map(|(_, row)| row / CHUNK_ROWS).collect();
    chunks.dedup();
    let changed = world.read::<&Row, ChunkChanged<Row>>().changed_since(before);
    let firsts = changed.iter().filter(|row| row.0 % CHUNK_ROWS == 0);
    assert_eq!(firsts.map(|row| row.0 / CHUNK_ROWS).collect::<Vec<_>>(), chunks);
}

#[test]
fn a_loop_visits_and_marks_exactly_the_rows_that_pass() {
    for (seed, len) in (0..).zip([1, 63, 64, 65, 255, 256, 257, 4096, 4097, 9000].repeat(4)) {
        let (mut rng, mut world) = (fastrand::Rng::with_seed(seed), World::new());
        let (left, right) = (pattern(&mut rng, len), pattern(&mut rng, len));
        world.set_workers(Workers::new(2));
        world.spawn_batch((0..len).map(|row| (Row(row), Left, Right)));
        world.query::<(&Row, Toggle<Left>, Toggle<Right>), ()>().for_each(|(row, on_left, on_right)| {
            on_left.set(left[row.0]);
            on_right.set(right[row.0]);
        });
        assert_visits::<With<Left>>(&mut world, |row| left[row]);
        assert_visits::<WithDisabled<Left>>(&mut world, |row| !left[row]);
        assert_visits::<AnyOf<(Left, Right)>>(&mut world, |row| left[row] || right[row]);
        assert_visits::<(With<Left>, Without<Right>)>(&mut world, |row| left[row] && !right[row]);
    }
}
