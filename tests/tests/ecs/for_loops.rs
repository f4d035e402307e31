//! `for` loops in systems mean what they say. An optimised build rewrites them, so `tests/sanitized` runs these too.

use kiln_ecs::CHUNK_ROWS;
use kiln_ecs::prelude::*;

use crate::support::*;

/// Four tables of 300, numbered in the order of a query.
fn logged_by<T: 'static>(system: T) -> (App, String) {
    let mut app = App::with_selection(selecting([]).with_item(system)).unwrap();
    let world = app.world_mut();
    for (number, team) in (0..1200).zip((0..4).flat_map(|team| [team; 300])) {
        let entity = world.spawn((A(number), Team(team), Flag));
        world.set_enabled::<Flag>(entity, number % 100 == 0).unwrap();
    }
    let log = frame(&mut app);
    (app, log)
}

#[system]
fn leaves_early(mut all: Query<&mut A>, log: ResMut<Log>) {
    macro_rules! stop_if {
        ($condition:expr) => {
            if $condition {
                break;
            }
        };
    }
    let mut visited = 0;
    for a in &mut all {
        if a.0 % 2 == 1 {
            continue;
        }
        stop_if!(a.0 == 400);
        visited += 1;
    }
    log.say(visited);

    let owned = String::from("moved");
    for a in all.iter_mut() {
        if a.0 == 700 {
            log.0.push(owned);
            return;
        }
    }
    log.say("unreachable");
}

#[test]
fn break_continue_and_return_work_across_tables_and_inside_macros() {
    assert_eq!(logged_by(leaves_early).1, "200 moved");
}

#[system]
fn nests(outer: Query<&A, With<Flag>>, inner: Query<&A>, log: ResMut<Log>) -> kiln_ecs::Result<()> {
    let mut last = None;
    'outer: for left in &outer {
        for right in inner.iter() {
            if left.0 == 500 {
                break 'outer;
            } else if right.0 == left.0 + 1 {
                last = Some(right);
                continue 'outer;
            }
        }
        log.say("unreachable");
    }
    for A(number) in outer {
        log.say(
            inner.iter().nth(*number as usize).ok_or_else(|| kiln_ecs::Error::other("it is there"))?.0 / 100,
        );
    }
    log.say(last.map_or(0, |a| a.0));
    Ok(())
}

#[test]
fn labels_errors_and_items_that_outlive_the_loop_work() {
    assert_eq!(logged_by(nests).1, "0 1 2 3 4 5 6 7 8 9 10 11 401");
}

type Everyone<'w> = Query<'w, &'static A>;
type Notes<'w> = Res<'w, Numbers>;

#[derive(Resource, Clone, Default)]
#[resource(default)]
struct Numbers(Vec<u32>);

impl Numbers {
    fn iter(&self) -> impl Iterator<Item = u32> {
        self.0.iter().copied().chain(0..3)
    }
}

#[system]
fn loops_over_others(everyone: Everyone, notes: Notes, shadowed: Query<&A>, log: ResMut<Log>) {
    let mut count = 0;
    for _ in everyone {
        count += 1;
    }
    for number in notes.iter() {
        log.say(number);
    }
    let shadowed = [count, shadowed.count()];
    for count in shadowed {
        log.say(count);
    }
}

#[test]
fn what_only_looks_like_a_query_is_looped_over_as_ever() {
    let mut app =
        App::with_selection(selecting([]).with_type::<Numbers>().with_item(loops_over_others)).unwrap();
    app.world_mut().spawn_batch([A(1), A(2)]);
    assert_eq!(frame(&mut app), "0 1 2 2 2");
}

#[test]
fn loops_give_the_enabled_rows_in_any_pattern() {
    let mut random = fastrand::Rng::with_seed(9);
    for len in [1, 63, 64, 65, 4095, 4096, 4097, 9000] {
        for (run, percent) in [(1, 1), (1, 50), (1, 100), (64, 50), (100, 80), (3000, 60)] {
            let mut world = world_on(1);
            let mut enabled = world.spawn_batch((0..len).map(|row| (A(row), Flag, Switch(0)))).to_vec();
            let runs: Vec<_> = (0..=len / run).map(|_| random.u8(..100) < percent).collect();
            enabled.retain(|&entity| {
                let is_on = runs[(world.get::<A>(entity).unwrap().0 / run) as usize];
                world.set_enabled::<Flag>(entity, is_on).unwrap();
                is_on
            });
            let mut visited: Vec<_> = world.read::<Entity, With<Flag>>().iter().collect();
            world.read::<Entity, With<Flag>>().for_each(|entity| visited.push(entity));
            visited.extend(world.read::<Entity, With<(Flag, Switch)>>());
            world.read::<Entity, With<(Flag, Switch)>>().for_each(|entity| visited.push(entity));
            assert!(visited == enabled.repeat(4), "{len} rows, in runs of {run}");
        }
    }
}

#[test]
fn a_loop_that_stops_has_stamped_only_the_chunks_that_it_reached() {
    #[system]
    fn first_only(all: Query<&mut A>) {
        for a in all {
            if a.0 == 3 {
                break;
            }
        }
    }
    let (mut app, _) = logged_by(first_only);
    let before = app.world().checkpoint();
    frame(&mut app);
    assert_eq!(app.world().read::<(), ChunkChanged<A>>().changed_since(before).count(), CHUNK_ROWS);
}

#[test]
fn the_split_loop_gives_nothing_after_its_last_span() {
    let mut world = World::new();
    world.spawn_batch((0..1024).map(Switch));
    let lone = world.spawn((Switch(0), Tag));
    world.set_enabled::<Switch>(lone, false).unwrap();
    let mut items = kiln_ecs::__private::ForLoop::new(world.query::<&mut Switch, ()>());
    let mut count = 0;
    while items.next_span() {
        count += usize::from(items.next_in_span().is_some());
    }
    assert!(count == 1024 && items.next_in_span().is_none());
}

#[test]
fn the_split_loop_goes_on_with_an_iterator_that_has_begun() {
    let mut world = World::new();
    world.spawn_batch((0..1000).map(A));
    world.spawn_batch((0..10).map(|at| (A(at), Tag)));
    let mut begun = world.read::<&A, ()>().into_iter();
    begun.next();
    let mut items = kiln_ecs::__private::ForLoop::new(begun);
    let mut count = 0;
    while items.next_span() {
        count += std::iter::from_fn(|| items.next_in_span()).count();
    }
    assert_eq!(count, 1009);
}
