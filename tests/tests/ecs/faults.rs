//! Faults that this library or others have had.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};

use kiln_ecs::prelude::*;
use kiln_ecs::{ErrorKind, PreparedQuery, Schedule};

use crate::support::*;

thread_local! {
    static LIVING: RefCell<HashSet<u32>> = RefCell::default();
    static NEXT: Cell<u32> = const { Cell::new(0) };
    /// So many clones and drops succeed before one panics.
    static FUSE: Cell<Option<u32>> = const { Cell::new(None) };
}

/// Knows whether it is dropped twice or read after that.
#[derive(Data)]
pub struct Witness(Box<u32>);

impl Witness {
    pub fn new() -> Self {
        let id = NEXT.replace(NEXT.get() + 1);
        LIVING.with_borrow_mut(|living| living.insert(id));
        Self(Box::new(id))
    }

    pub fn living() -> usize {
        LIVING.with_borrow(HashSet::len)
    }

    fn is_living(&self) -> bool {
        LIVING.with_borrow(|living| living.contains(&self.0))
    }
}

fn burn() {
    let left = FUSE.get();
    FUSE.set(left.and_then(|left| left.checked_sub(1)));
    if left == Some(0) {
        // Without the message that a panic prints.
        std::panic::resume_unwind(Box::new("the fuse burnt down"));
    }
}

impl Clone for Witness {
    fn clone(&self) -> Self {
        burn();
        Self::new()
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        if !LIVING.with_borrow_mut(|living| living.remove(&self.0)) {
            std::process::abort();
        }
        burn();
    }
}

#[derive(Component, Clone)]
struct First(Witness);

#[derive(Component, Clone)]
struct Second(Witness);

#[derive(Component, Clone)]
#[component(shared)]
struct Common(Witness);

fn pair() -> (First, Second) {
    (First(Witness::new()), Second(Witness::new()))
}

fn assert_usable(world: &mut World) {
    assert_eq!(world.entities().count(), world.len());
    for entity in world.entities() {
        assert!(world.contains(entity));
        assert!(world.get::<First>(entity).is_none_or(|value| value.0.is_living()));
        assert!(world.get::<Second>(entity).is_none_or(|value| value.0.is_living()));
        assert!(world.get::<Common>(entity).is_none_or(|value| value.0.is_living()));
    }
    world.spawn(pair());
    world.bulk::<()>().add(Flag).unwrap();
    world.clear();
}

#[test]
fn a_panic_in_drop_or_clone_leaves_the_world_usable_and_drops_each_value_once() {
    let operations: [fn(&mut World, &[Entity]); 16] = [
        |world, all| all.iter().for_each(|&entity| _ = world.despawn(entity)),
        |world, all| all.iter().for_each(|&entity| world.add(entity, (pair(), Tag)).unwrap()),
        |world, all| all.iter().for_each(|&entity| world.add(entity, Common(Witness::new())).unwrap()),
        |world, all| all.iter().for_each(|&entity| world.remove::<(First, Second, Common)>(entity)),
        |world, all| {
            all.iter().for_each(|&entity| _ = (world.take::<First>(entity), world.take::<Common>(entity)))
        },
        |world, _| world.clear(),
        |world, _| drop(std::mem::take(world)),
        |world, all| _ = world.instantiate_batch(all[0], 3),
        |world, _| _ = world.spawn_batch((0..3).map(|_| (pair(), Common(Witness::new())))),
        |world, _| _ = world.bulk::<()>().add((pair(), Common(Witness::new()))),
        |world, _| world.bulk::<()>().remove::<(First, Common)>(),
        |world, _| _ = world.bulk::<()>().despawn(),
        |world, _| _ = world.snapshot(),
        |world, _| world.restore(&world.snapshot().unwrap()),
        |world, all| {
            let mut commands = Commands::new();
            all.iter().for_each(|&entity| commands.add(entity, pair()));
            all.iter().for_each(|&entity| commands.despawn(entity));
            commands.play(world).unwrap();
        },
        |world, _| {
            let mut commands = Commands::new();
            commands.spawn_batch((0..9).map(|_| (pair(), Common(Witness::new()))));
            commands.play(world).unwrap();
        },
    ];
    for (at, operation) in operations.into_iter().enumerate() {
        for fuse in 0.. {
            let mut world = World::new();
            let mut all = world.spawn_batch((0..3).map(|_| pair())).to_vec();
            all.push(world.spawn((pair(), Common(Witness::new()))));
            all.push(world.spawn((pair(), Common(Witness::new()), Handle(0))));
            link(&mut world, &[all[0], all[3]]);
            FUSE.set(Some(fuse));
            let panicked = catch_unwind(AssertUnwindSafe(|| operation(&mut world, &all))).is_err();
            FUSE.set(None);
            assert_usable(&mut world);
            drop(world);
            assert_eq!(Witness::living(), 0, "operation {at} leaked with a fuse of {fuse}");
            if !panicked {
                assert!(fuse > 0, "operation {at} neither clones nor drops");
                break;
            }
        }
    }
}

#[test]
fn a_batch_may_panic_or_lie_about_its_length() {
    struct Liar(std::ops::Range<u32>, usize);

    impl Iterator for Liar {
        type Item = (A, (First, Second));

        fn next(&mut self) -> Option<Self::Item> {
            burn();
            self.0.next().map(|value| (A(value), pair()))
        }

        fn size_hint(&self) -> (usize, Option<usize>) {
            (self.1, Some(self.1))
        }
    }

    let mut world = World::new();
    for claimed in [0, 1, 1000, usize::MAX] {
        assert_eq!(world.spawn_batch(Liar(0..300, claimed)).len(), 300);
    }
    FUSE.set(Some(10));
    assert!(catch_unwind(AssertUnwindSafe(|| _ = world.spawn_batch(Liar(0..300, 300)))).is_err());
    assert_eq!(world.len(), 1210);
    assert_usable(&mut world);
    assert_eq!(Witness::living(), 0);
}

#[test]
fn components_of_any_alignment_and_size_are_aligned() {
    #[derive(Component, Clone)]
    #[repr(align(4096))]
    struct Empty;

    #[derive(Component, Clone)]
    #[repr(align(128))]
    struct Wide(u8);

    #[derive(Component)]
    #[component(opaque)]
    struct Huge([u8; 1 << 20]);

    let work = || {
        let mut world = World::new();
        let entities = world.spawn_batch((0..40).map(|value| (Empty, Wide(value)))).to_vec();
        for &entity in &entities[..3] {
            world.add(entity, Huge([7; 1 << 20])).unwrap();
        }
        world.despawn(entities[0]);
        world.query::<(&Empty, &mut Wide), ()>().for_each(|(empty, wide)| {
            assert!(std::ptr::from_ref(empty).is_aligned() && std::ptr::from_ref(wide).is_aligned());
        });
        assert_eq!(world.get::<Huge>(entities[2]).unwrap().0[(1 << 20) - 1], 7);
        assert_eq!(world.get::<Wide>(entities[39]).unwrap().0, 39);
        assert!(world.spawn_batch(std::iter::empty::<(Wide, Tag)>()).is_empty());
    };
    std::thread::Builder::new().stack_size(64 << 20).spawn(work).unwrap().join().unwrap();
}

#[test]
fn one_type_twice_in_a_bundle_is_an_error() {
    let mut world = World::new();
    assert_eq!(world.try_spawn((A(1), (B(1), A(2)))).unwrap_err().kind(), ErrorKind::InvalidOperation);
    let entity = world.spawn(A(0));
    assert!(world.add(entity, (A(1), A(2))).is_err());
    assert_eq!(matching::<()>(&world), [0]);
}

#[test]
fn the_row_that_fills_a_gap_keeps_its_place_state_and_version() {
    let mut world = World::new();
    let all = world.spawn_batch((0..300).map(|value| (A(value), Flag))).to_vec();
    world.set_enabled::<Flag>(all[299], false).unwrap();
    let since = world.checkpoint();
    world.get_mut::<A>(all[299]);
    world.despawn(all[0]);
    assert_eq!(matching::<Without<Flag>>(&world), [299]);
    assert_eq!(world.read::<&A, ChunkChanged<A>>().changed_since(since).get(all[299]), Some(&A(299)));
}

#[test]
fn a_query_or_handle_of_another_world_never_reaches_another_type() {
    let (mut first, mut second) = (World::new(), World::new());
    let (handle, mut query) = (first.spawn(A(1)), PreparedQuery::<&mut A>::new());
    second.spawn(Name::new("same slot, same archetype number"));
    assert!(query.on(&mut first).get_mut(handle).is_some());
    assert!(query.on(&mut second).get_mut(handle).is_none() && second.get::<A>(handle).is_none());
}

#[test]
#[should_panic(expected = "twice, and at least once mutably")]
fn a_generic_component_that_is_borrowed_twice_is_refused_at_run_time() {
    #[derive(Component, Clone)]
    struct Wrapped<T>(T);

    _ = World::new().query::<(&mut Wrapped<u8>, &Wrapped<u8>), ()>();
}

#[test]
fn a_thread_bound_resource_is_neither_used_nor_dropped_on_another_thread() {
    /// It has no size, so that the leak check has nothing to report.
    struct Bound(PhantomData<Rc<()>>);
    static IS_DROPPED: AtomicBool = AtomicBool::new(false);
    impl Drop for Bound {
        fn drop(&mut self) {
            IS_DROPPED.store(true, Ordering::SeqCst);
        }
    }

    let mut app = app_with([System::new(|_: NonSend<Bound>| {})]);
    app.world_mut().insert_non_send(Bound(PhantomData));
    let elsewhere = move || {
        assert!(app.world().non_send::<Bound>().is_none());
        assert!(app.update().unwrap_err().to_string().contains("belongs to another thread"));
    };
    std::thread::spawn(elsewhere).join().unwrap();
    assert!(!IS_DROPPED.load(Ordering::SeqCst));
}

#[test]
fn unplayed_commands_drop_their_values_once_and_a_leaked_query_does_no_harm() {
    let (mut world, mut commands) = (World::new(), Commands::new());
    commands.spawn(pair());
    commands.at(Playback::EndSimulation).add(Entity::NULL, pair());
    drop(commands);
    assert_eq!(Witness::living(), 0);
    world.spawn(pair());
    let _leaked = std::mem::ManuallyDrop::new(world.query::<&mut First, ()>().into_iter());
    assert_usable(&mut world);
}

#[test]
fn a_panic_in_a_parallel_loop_propagates_and_the_app_goes_on() {
    fn explode(mut all: Query<&mut A>, time: Res<Time>) {
        all.par_for_each(|a| {
            if time.frame() == 1 && a.0 == 4000 {
                std::panic::resume_unwind(Box::new("boom"));
            }
        });
    }

    let mut app =
        app_with([System::new(explode), System::new(|log: ResMut<Log>| log.say("after")).order_last()]);
    app.world_mut().set_workers(kiln_ecs::Workers::new(3));
    app.world_mut().spawn_batch((0..5000).map(A));
    let payload = catch_unwind(AssertUnwindSafe(|| app.update())).unwrap_err();
    assert_eq!(payload.downcast_ref(), Some(&"boom"));
    assert_eq!(frame(&mut app), "after");
}

#[test]
fn toggling_a_member_of_a_write_group_conflicts_with_a_query_that_yields_to_it() {
    #[derive(Component, Clone)]
    #[component(enableable, write_group = A)]
    struct Pinned;

    fn pins(_: Query<Toggle<Pinned>, With<Tag>>) {}
    fn yields(_: Query<&mut A, WriteGroups>) {}
    fn yields_elsewhere(_: Query<&mut A, (WriteGroups, Without<Tag>)>) {}
    fn overrides(_: Query<&mut A>, _: Query<&mut B, WriteGroups>) {}
    // Ties go by name, so this one comes after `yields`.
    fn zones(_: Query<Toggle<Pinned>>) {}

    let conflicts = |first: System, second: System| {
        let app = app_with([first, second]);
        let pairs = app.schedule().ambiguities();
        pairs.iter().map(ToString::to_string).any(|pair| pair.ends_with("both use Pinned"))
    };
    assert!(conflicts(System::new(pins), System::new(yields)));
    assert!(conflicts(System::new(yields), System::new(zones)));
    assert!(!conflicts(System::new(pins), System::new(yields_elsewhere)));
    assert!(!conflicts(System::new(pins), System::new(overrides)));
}

#[test]
fn commands_and_schedules_inside_a_system_count_changes_apart_from_it() {
    fn nests(world: &mut World) {
        let mut commands = Commands::new();
        world.bulk::<()>().remove::<Tag>();
        commands.bulk::<ChunkChanged<A>>().add(Tag);
        commands.play(world).unwrap();
        Schedule::new(world).unwrap().run_group(PresentationGroup, world).unwrap();
        let (tagged, changed) = (matching::<With<Tag>>(world), matching::<ChunkChanged<A>>(world));
        world.resource_or_default::<Log>().say(format!("{tagged:?} {changed:?}"));
    }

    let mut app = app_with([System::new(nests)]);
    app.world_mut().spawn(A(1));
    assert_eq!(frame(&mut app), "[1] [1]");
    assert_eq!(frame(&mut app), "[1] []");
}
