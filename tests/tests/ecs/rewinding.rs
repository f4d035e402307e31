//! Snapshots share what has not changed, and a restore rewrites only that.

use std::cell::Cell;

use kiln_ecs::prelude::*;
use kiln_ecs::{CHUNK_ROWS, Snapshot, StateHash};

use crate::support::*;

thread_local! {
    static CLONES: Cell<usize> = const { Cell::new(0) };
    static LIVING: Cell<isize> = const { Cell::new(0) };
}

struct Tally;

impl Default for Tally {
    fn default() -> Self {
        LIVING.set(LIVING.get() + 1);
        Self
    }
}

#[expect(clippy::default_constructed_unit_structs, reason = "its default counts")]
impl Clone for Tally {
    fn clone(&self) -> Self {
        CLONES.set(CLONES.get() + 1);
        Self::default()
    }
}

impl Drop for Tally {
    fn drop(&mut self) {
        LIVING.set(LIVING.get() - 1);
    }
}

#[derive(Component, Clone, Default)]
struct Counted {
    text: String,
    #[data(skip)]
    _tally: Tally,
}

#[derive(Component)]
#[component(transient)]
struct Texture;

#[derive(Component, Clone)]
#[component(relation)]
struct Likes(Entity);

fn clones_in(work: impl FnOnce()) -> usize {
    let before = CLONES.get();
    work();
    CLONES.get() - before
}

#[test]
fn the_cost_follows_the_change() {
    let mut world = World::new();
    let entities = world.spawn_batch((0..20 * CHUNK_ROWS).map(|_| Counted::default())).to_vec();
    let mut snapshots = vec![world.snapshot().unwrap()];
    world.get_mut::<Counted>(entities[700]).unwrap().text.push('!');
    assert_eq!(clones_in(|| snapshots.push(world.snapshot().unwrap())), CHUNK_ROWS);
    world.despawn(entities[0]);
    assert_eq!(clones_in(|| world.restore(&snapshots[1])), 2 * CHUNK_ROWS);
    assert_eq!(clones_in(|| world.restore(&snapshots[0])), CHUNK_ROWS);
    assert_eq!(clones_in(|| snapshots.push(world.snapshot().unwrap())), 0);
    assert!(world.entities().eq(entities));
}

/// The hash, and what it leaves to be worked out from the state.
fn seen(
    world: &World,
    handles: &[Entity],
) -> (StateHash, usize, Vec<(bool, Vec<Entity>, Vec<Entity>, Option<Entity>)>) {
    let each = handles.iter().map(|&entity| {
        assert_eq!(world.read::<&A, ()>().get(entity), world.get(entity));
        let parent = world.ancestors::<Parent>(entity).next();
        (
            world.contains(entity),
            world.children(entity).collect(),
            world.sources::<Likes>(entity).collect(),
            parent,
        )
    });
    (world.state_hash(), world.len(), each.collect())
}

#[test]
fn any_snapshot_comes_back_whole_whatever_came_between() {
    for seed in 0..kiln_tests::cases(12) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut world = World::new();
        let mut handles =
            world.spawn_batch((0..600).map(|number| (A(number), Flag, Counted::default()))).to_vec();
        let mut past: Vec<(Snapshot, StateHash)> = Vec::new();
        for step in 0..120 {
            let [entity, other] = [(); 2].map(|()| handles[random.usize(..handles.len())]);
            match random.u8(..20) {
                0 => {
                    handles.extend(world.spawn_batch(
                        (0..random.u32(..300)).map(|number| (A(number), Flag, Counted::default())),
                    ))
                }
                1 => handles.push(world.spawn((A(step), Team(step % 3)))),
                2 => handles.iter().rev().take(random.usize(..300)).for_each(|&last| _ = world.despawn(last)),
                3 => _ = world.despawn(entity),
                4 => _ = world.add(entity, B(step)),
                5 => world.remove::<B>(entity),
                6 => _ = world.set_enabled::<Flag>(entity, random.bool()),
                7 => _ = world.get_mut::<Counted>(entity).map(|counted| counted.text.push('x')),
                8 if seed % 2 == 0 => _ = world.set_parent(entity, Some(other)),
                9 if seed % 2 == 0 => _ = world.add(entity, Likes(other)),
                10 if seed % 4 == 1 => _ = world.add(entity, Texture),
                11 if step % 2 == 0 => world.bulk::<With<B>>().add(Tag).unwrap(),
                11 => world.bulk::<With<A>>().add(A(step)).unwrap(),
                12 if !past.is_empty() => drop(past.swap_remove(random.usize(..past.len()))),
                13..16 => past.push((world.snapshot().unwrap(), world.state_hash())),
                16.. if !past.is_empty() => {
                    let (snapshot, hash) = &past[random.usize(..past.len())];
                    world.restore(snapshot);
                    if seed % 4 != 1 {
                        let mut fresh = World::new();
                        fresh.restore(snapshot);
                        assert_eq!(world.state_hash(), *hash, "seed {seed}, step {step}");
                        assert!(seen(&world, &handles) == seen(&fresh, &handles), "seed {seed}, step {step}");
                    }
                    assert_eq!(
                        world.entities().filter(|&entity| world.contains(entity)).count(),
                        world.len()
                    );
                }
                _ => {}
            }
        }
    }
    assert_eq!(LIVING.get(), 0);
}

#[test]
fn a_table_that_lost_a_whole_chunk_and_was_relabelled_comes_back() {
    let mut world = World::new();
    let entities = world.spawn_batch((0..=CHUNK_ROWS).map(|at| (Name::new(at.to_string()), A(0)))).to_vec();
    let before = (world.snapshot().unwrap(), world.state_hash());
    let last = Name::new(CHUNK_ROWS.to_string());
    assert_eq!(world.find(&last).len(), 1);
    world.despawn(entities[CHUNK_ROWS]);
    world.bulk::<With<A>>().add(A(1)).unwrap();
    assert_eq!(world.find(&last).len(), 0);
    world.restore(&before.0);
    assert_eq!(world.state_hash(), before.1);
}
