use kiln_ecs::prelude::*;
use kiln_ecs::{Related, Relation};

use crate::support::*;

#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(relation, when_target_goes = despawn)]
pub struct HeldBy(pub Entity);

#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(relation)]
pub struct Hunts(pub Entity);

#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(relation, when_target_goes = keep)]
struct Remembers(Entity);

#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(buffer, relation)]
pub struct Likes {
    pub amount: u32,
    pub whom: Entity,
}

pub fn related<R: Relation>(world: &World, target: Entity) -> Vec<Entity> {
    world.sources::<R>(target).collect()
}

fn liking(whom: &[Entity]) -> Buffer<Likes> {
    whom.iter().map(|&whom| Likes { amount: 1, whom }).collect()
}

#[test]
fn sources_are_listed_in_order_of_arrival() {
    let mut world = World::new();
    let [prey, other, a, b, c] = [(); 5].map(|()| world.spawn(()));
    [c, a, b].into_iter().for_each(|hunter| world.add(hunter, Hunts(prey)).unwrap());
    world.add(c, Hunts(prey)).unwrap();
    assert_eq!(related::<Hunts>(&world, prey), [c, a, b]);
    world.add(c, Hunts(other)).unwrap();
    world.add(c, Hunts(prey)).unwrap();
    world.despawn(a);
    assert_eq!(related::<Hunts>(&world, prey), [b, c]);
    world.add(b, Hunts(Entity::NULL)).unwrap();
    world.remove::<Hunts>(c);
    assert!(related::<Hunts>(&world, prey).is_empty() && world.has::<Hunts>(b));
}

#[test]
fn a_target_that_is_written_in_place_is_followed() {
    fn retarget(hunters: Query<&mut Hunts>, prey: Query<Entity, With<Tag>>) {
        hunters.into_iter().for_each(|hunts| hunts.0 = prey.single().unwrap());
    }
    fn count(hunters: Related<Hunts>, prey: Query<Entity, With<Tag>>, log: ResMut<Log>) {
        log.say(hunters.sources(prey.single().unwrap()).count());
    }
    let mut app = app_with([System::new(retarget), System::new(count).update_after(retarget)]);
    let world = app.world_mut();
    let [first, second] = [(); 2].map(|()| world.spawn(()));
    let hunters = [(); 2].map(|()| world.spawn(Hunts(first)));
    world.get_mut::<Hunts>(hunters[1]).unwrap().0 = second;
    assert_eq!([first, second].map(|prey| related::<Hunts>(world, prey)), hunters.map(|hunter| [hunter]));
    world.query::<&mut Hunts, ()>().for_each(|hunts| hunts.0 = second);
    assert_eq!(related::<Hunts>(world, second), [hunters[1], hunters[0]]);
    world.despawn(first);
    assert_eq!(related::<Hunts>(world, second), [hunters[1], hunters[0]]);
    world.spawn(Tag);
    assert_eq!(frame(&mut app), "2");
}

#[test]
fn each_relation_says_what_happens_when_its_target_goes() {
    let mut world = World::new();
    let [bag, friend] = [(); 2].map(|()| world.spawn(()));
    let purse = world.spawn(HeldBy(bag));
    let coin = world.spawn(HeldBy(purse));
    let glint = world.spawn(Parent(coin));
    let thief = world.spawn((Hunts(bag), Remembers(bag), liking(&[bag, friend, bag])));
    world.despawn(bag);
    assert!([purse, coin, glint].iter().all(|&entity| !world.contains(entity)));
    assert_eq!((world.get::<Hunts>(thief), world.get(thief)), (None, Some(&Remembers(bag))));
    assert_eq!(world.get(thief), Some(&liking(&[friend])));
    assert!(related::<Remembers>(&world, bag).is_empty());

    // A link to what is gone already ends in the same way.
    let late = world.spawn(HeldBy(bag));
    assert!(!world.contains(late));
}

#[test]
fn a_target_that_was_written_in_place_and_then_goes_takes_its_sources() {
    let mut world = World::new();
    let bag = world.spawn(());
    let coin = world.spawn(HeldBy(Entity::NULL));
    world.get_mut::<HeldBy>(coin).unwrap().0 = bag;
    world.despawn(bag);
    assert!(world.is_empty());
}

#[test]
fn a_buffer_relates_many_to_many() {
    let mut world = World::new();
    let [a, b, c] = [(); 3].map(|()| world.spawn(liking(&[])));
    let mut commands = Commands::new();
    for (who, whom) in [(b, c), (a, c), (a, b), (a, c), (c, a)] {
        commands.append(who, Likes { amount: 2, whom });
    }
    commands.play(&mut world).unwrap();
    assert_eq!(related::<Likes>(&world, c), [b, a]);
    assert!(world.ancestors::<Likes>(a).eq([b, c]) && world.descendants::<Likes>(c).eq([b, a]));
    let walk = move |likes: Related<Likes>| {
        assert!(
            likes.targets(a).eq([b, c]) && likes.ancestors(a).eq([b, c]) && likes.descendants(c).eq([b, a])
        );
    };
    world.run_system(walk).unwrap();
    world.get_mut::<Buffer<Likes>>(b).unwrap().clear();
    assert_eq!(related::<Likes>(&world, c), [a]);
}

#[test]
fn a_long_ring_is_walked_and_despawned_without_recursion() {
    let mut world = World::new();
    let first = world.spawn(());
    let last = (1..50_000).fold(first, |previous, _| world.spawn(HeldBy(previous)));
    world.add(first, HeldBy(last)).unwrap();
    assert_eq!(world.ancestors::<HeldBy>(first).count(), 49_999);
    assert_eq!(world.descendants::<HeldBy>(first).last(), Some(last));
    world.despawn(first);
    assert!(world.is_empty());
}

#[test]
fn instances_are_related_among_themselves_and_a_template_is_related_to_nothing_outside() {
    let mut world = World::new();
    let hero = world.spawn(());
    let bag = world.spawn((Prefab, Hunts(hero)));
    let coin = world.spawn((Prefab, HeldBy(bag)));
    link(&mut world, &[bag, coin]);
    let copies = world.instantiate_batch(bag, 3).unwrap();
    assert_eq!(related::<Hunts>(&world, hero), copies);
    for &root in copies.iter().chain([&bag]) {
        assert_eq!(related::<HeldBy>(&world, root), [world.get::<Buffer<Linked>>(root).unwrap()[1].0]);
    }
    world.despawn(hero);
    assert!(world.has::<Hunts>(bag) && !world.has::<Hunts>(copies[0]));
}

#[test]
fn the_order_of_arrival_is_part_of_snapshots_saves_and_the_hash() {
    let build = |order: [usize; 3]| {
        let mut app = app_with([]);
        let world = app.world_mut();
        world.register_component::<Hunts>();
        let prey = world.spawn(());
        let hunters = [(); 3].map(|()| world.spawn(Hunts(Entity::NULL)));
        order.into_iter().for_each(|at| world.add(hunters[at], Hunts(prey)).unwrap());
        (app, prey, order.map(|at| hunters[at]))
    };
    let (app, prey, hunters) = build([2, 0, 1]);
    let go_back: [&dyn Fn(&mut App); 2] = [&|other| other.restore(&app.snapshot().unwrap()), &|other| {
        other.resume(&app.save().unwrap()).unwrap()
    }];
    for go_back in go_back {
        let (mut other, ..) = build([0, 1, 2]);
        assert_ne!(other.world().state_hash(), app.world().state_hash());
        go_back(&mut other);
        assert_eq!(other.world().state_hash(), app.world().state_hash());
        assert_eq!(related::<Hunts>(other.world(), prey), hunters);
        other.world_mut().despawn(prey);
        assert!(other.world().read::<&Hunts, ()>().is_empty());
    }
}
