//! Memory follows what is alive. Each test counts what its own thread allocates.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System as SystemAllocator};
use std::cell::Cell;

use kiln_ecs::prelude::*;

use crate::support::*;

thread_local! {
    static HELD: Cell<isize> = const { Cell::new(0) };
    static ALLOCATED: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HELD.set(HELD.get() + layout.size() as isize);
        ALLOCATED.set(ALLOCATED.get() + layout.size());
        // SAFETY: the caller's promise is passed on.
        unsafe { SystemAllocator.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        HELD.set(HELD.get() - layout.size() as isize);
        // SAFETY: the caller's promise is passed on.
        unsafe { SystemAllocator.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

const MEGABYTE: isize = 1 << 20;

#[derive(Component, Clone, Default)]
struct Wide([u64; 16]);

/// Columns of a megabyte and more do not come from the allocator, so wide entities are made of several narrow ones.
#[derive(Component, Clone, Default)]
struct Quarter<const N: usize>([u64; 4]);

#[derive(Component, Clone)]
struct Numbered<const N: usize>;

macro_rules! for_each_number {
    ($function:ident) => {
        [
            $function::<0>,
            $function::<1>,
            $function::<2>,
            $function::<3>,
            $function::<4>,
            $function::<5>,
            $function::<6>,
            $function::<7>,
        ]
    };
}

#[test]
fn tables_that_entities_passed_through_give_their_memory_back() {
    fn pass_through<const N: usize>(world: &mut World, entities: &[Entity]) {
        entities.iter().for_each(|&entity| world.add(entity, Numbered::<N>).unwrap());
        entities.iter().for_each(|&entity| world.remove::<Numbered<N>>(entity));
    }

    let start = HELD.get();
    let mut world = World::new();
    let entities = world
        .spawn_batch((0..16_384).map(|_| {
            (
                Quarter::<0>::default(),
                Quarter::<1>::default(),
                Quarter::<2>::default(),
                Quarter::<3>::default(),
            )
        }))
        .to_vec();
    let at_rest = HELD.get() - start;
    for pass in for_each_number!(pass_through) {
        pass(&mut world, &entities);
    }
    assert!(HELD.get() - start < at_rest * 5 / 2, "{} after {at_rest}", HELD.get() - start);

    // Going to and fro between two tables costs nothing once both have room.
    let before = ALLOCATED.get();
    pass_through::<7>(&mut world, &entities);
    assert_eq!(ALLOCATED.get() - before, 0);

    world.clear();
    assert!(HELD.get() - start < 2 * MEGABYTE, "{}", HELD.get() - start);
}

#[test]
fn a_survivor_does_not_keep_the_memory_of_its_wave() {
    let start = HELD.get();
    let mut world = World::new();
    for wave in 0..20 {
        let entities = world.spawn_batch((0..4000).map(|_| (Wide::default(), Team(wave)))).to_vec();
        entities[1..].iter().for_each(|&entity| _ = world.despawn(entity));
    }
    assert!(HELD.get() - start < 2 * MEGABYTE, "{}", HELD.get() - start);
    assert_eq!(world.read::<&Wide, ()>().shared_values::<Team>(), (0..20).map(Team).collect::<Vec<_>>());
}

#[test]
fn a_burst_of_commands_and_events_is_not_held_for_ever() {
    #[derive(Event, Clone)]
    struct Noise(Wide);

    fn burst(time: Res<Time>, commands: &mut Commands, mut noise: EventWriter<Noise>) {
        for _ in 0..if time.frame() == 1 { 20_000 } else { 0 } {
            commands.add(Entity::NULL, Wide::default());
            noise.send(Noise(Wide::default()));
        }
    }
    let mut app = app_with([System::new(burst)]);
    let start = HELD.get();
    (0..200).for_each(|_| _ = frame(&mut app));
    assert!(HELD.get() - start < MEGABYTE, "{}", HELD.get() - start);
}

#[test]
fn archetypes_that_empty_and_fill_again_keep_their_place_in_a_query() {
    fn add<const N: usize>(world: &mut World, entity: Entity) {
        world.add(entity, Numbered::<N>).unwrap();
    }

    let mut random = fastrand::Rng::with_seed(3);
    let mut world = World::new();
    let mut prepared = kiln_ecs::PreparedQuery::<Entity, With<A>>::new();
    let mut living = Vec::new();
    for step in 0..1500 {
        if living.len() > [60, 2][step / 300 % 2] {
            world.despawn(living.swap_remove(random.usize(..living.len())));
        } else {
            let entity = world.spawn(A(0));
            for_each_number!(add)
                .into_iter()
                .filter(|_| random.bool())
                .for_each(|add| add(&mut world, entity));
            living.push(entity);
        }
        let expected: Vec<_> = world.entities().collect();
        assert_eq!(prepared.on(&mut world).iter().collect::<Vec<_>>(), expected);
        let mut visited = Vec::new();
        prepared.on(&mut world).for_each(|entity| visited.push(entity));
        assert_eq!(visited, expected);
    }
}

#[test]
fn shared_values_that_come_and_go_stay_in_order_of_arrival() {
    let mut random = fastrand::Rng::with_seed(4);
    let mut world = World::new();
    let mut holders: Vec<(Team, Entity)> = Vec::new();
    for _ in 0..2000 {
        let team = Team(random.u32(..40));
        match holders.iter().position(|holder| holder.0 == team) {
            Some(at) => _ = world.despawn(holders.remove(at).1),
            None => holders.push((team, world.spawn(team))),
        }
        let mut query = world.read::<(&Team, Entity), ()>();
        assert_eq!(query.iter().map(|(team, entity)| (*team, entity)).collect::<Vec<_>>(), holders);
        assert_eq!(
            query.with_shared(&team).count(),
            holders.iter().filter(|holder| holder.0 == team).count()
        );
    }
}

#[test]
fn a_large_column_keeps_its_values_as_it_grows_and_shrinks() {
    let mut world = World::new();
    let before = ALLOCATED.get();
    for first in (0..80_000).step_by(1000) {
        world.spawn_batch((first..first + 1000).map(|number| Wide([number; 16])));
    }
    if cfg!(target_os = "linux") {
        assert!(ALLOCATED.get() - before < 80_000 * size_of::<Wide>(), "the column was copied as it grew");
    }
    let mut copy = World::new();
    copy.restore(&world.snapshot().unwrap());
    for world in [&mut world, &mut copy] {
        assert!(world.read::<&Wide, ()>().iter().map(|wide| wide.0[15]).eq(0..80_000));
        let leaving: Vec<_> = world.entities().skip(10).collect();
        leaving.into_iter().for_each(|entity| _ = world.despawn(entity));
        assert!(world.read::<&Wide, ()>().iter().map(|wide| wide.0[0]).eq(0..10));
    }
}

/// The bytes that one more snapshot holds, when one of 100,000 entities changes in each frame.
fn snapshot_bytes(systems: impl IntoIterator<Item = System>) -> isize {
    let mut app = app_with(systems);
    app.world_mut().set_workers(kiln_ecs::Workers::new(1));
    let entities = app.world_mut().spawn_batch((0..100_000).map(|at| (A(at), B(at)))).to_vec();
    let mut snapshots = Vec::with_capacity(12);
    let mut held = Vec::with_capacity(12);
    for &entity in entities.iter().step_by(9000) {
        app.world_mut().get_mut::<A>(entity).unwrap().0 += 1;
        frame(&mut app);
        snapshots.push(app.snapshot().unwrap());
        held.push(HELD.get());
    }
    (held[11] - held[1]) / 10
}

#[test]
fn a_snapshot_with_exact_readers_costs_what_one_without_does() {
    fn filtered(changed: Query<&A, Changed<A>>, added: Query<(), Added<B>>) {
        assert!(changed.count() > 0 && added.count().is_multiple_of(100_000));
    }
    fn listed(changes: Changes<A>) {
        assert!(!changes.is_empty());
    }
    let without = snapshot_bytes([]);
    let with = snapshot_bytes([System::new(filtered), System::new(listed)]);
    assert!(without < 25_000 && with < without + without / 10, "{without} bytes, and {with} with readers");
}

#[test]
fn despawned_links_and_transforms_give_their_memory_back() {
    #[derive(Component, Clone)]
    #[component(relation)]
    struct Follows(Entity);

    let mut app = app_with([]);
    app.world_mut().set_workers(kiln_ecs::Workers::new(1));
    let keeper = app.world_mut().spawn(LocalTransform::IDENTITY);
    frame(&mut app);
    let before = HELD.get();
    let world = app.world_mut();
    let roots = world.spawn_batch((0..50_000).map(|_| (LocalTransform::IDENTITY, Tag))).to_vec();
    world.spawn_batch(roots.iter().map(|&root| (LocalTransform::IDENTITY, Parent(root), Follows(root), Tag)));
    drop(roots);
    frame(&mut app);
    assert!(HELD.get() - before > 10 * MEGABYTE);
    app.world_mut().bulk::<With<Tag>>().despawn().unwrap();
    (0..3).for_each(|_| _ = frame(&mut app));
    assert!(app.world().entities().eq([keeper]));
    assert!(HELD.get() - before < 2 * MEGABYTE, "{} bytes are held", HELD.get() - before);
}

#[test]
fn links_that_wait_for_a_spawn_do_not_multiply() {
    #[derive(Component, Clone)]
    #[component(buffer, relation)]
    struct Awaits(Entity);

    let mut world = World::new();
    let holder = world.spawn(Buffer::<Awaits>::new());
    let system = move |world: &mut World, commands: &mut Commands| {
        let targets = [(); 3].map(|()| Awaits(commands.spawn(())));
        world.get_mut::<Buffer<Awaits>>(holder).unwrap().extend(targets);
        let before = ALLOCATED.get();
        // Each playback tries the links again.
        (0..10).for_each(|_| Commands::new().play(world).unwrap());
        assert!(ALLOCATED.get() - before < 100_000);
    };
    world.run_system(system).unwrap();
    assert_eq!(world.ancestors::<Awaits>(holder).count(), 3);
}

#[test]
fn neither_a_batch_s_handles_nor_its_observers_commands_are_held_for_good() {
    use kiln_ecs::observer::{Add, Observer, On};

    let mut app = app_observing([Observer::new(|on: On<Add, A>, commands: &mut Commands| {
        commands.add(on.entity(), Wide::default());
        commands.remove::<Wide>(on.entity());
    })]);
    let before = HELD.get();
    app.world_mut().spawn_batch((0..50_000).map(A));
    app.world_mut().clear();
    app.world_mut().release_spare_memory();
    let held = HELD.get() - before;
    assert!(held < MEGABYTE / 2, "{held}");
}

#[test]
fn asking_for_children_after_a_query_has_written_every_parent_reads_them_once() {
    let mut world = World::new();
    let parents = world.spawn_batch((0..2000).map(A)).to_vec();
    let children = world.spawn_batch(parents.iter().map(|&parent| Parent(parent))).to_vec();
    for (parent, &other) in world.query::<&mut Parent, ()>().into_iter().zip(parents.iter().rev()) {
        parent.0 = other;
    }
    let before = ALLOCATED.get();
    for (&parent, &child) in parents.iter().rev().zip(&children) {
        assert!(world.children(parent).eq([child]));
    }
    assert!(ALLOCATED.get() - before < 4 << 20);
}
