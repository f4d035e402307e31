//! Entities, queries, commands, systems and transforms. The size is a number of entities, or of tables.

use std::time::Duration;

use kiln_ecs::prelude::*;
use kiln_ecs::{PreparedQuery, inspect};

use crate::{FEW, Row, fixed, linear, scattered, time, time_each};

#[derive(Component, Clone, Copy, Default)]
pub struct Value(pub u32);

#[derive(Component, Clone, Copy, Default)]
struct Tag;

#[derive(Component, Clone, Copy)]
#[component(enableable)]
struct Switch;

#[derive(Component, Clone, Copy)]
#[component(shared)]
struct Team(u32);

#[derive(Component, Clone, Copy)]
#[component(buffer)]
struct Item(u32);

#[derive(Component, Clone, Copy)]
#[component(cleanup)]
struct Handle;

#[derive(Component)]
#[component(transient)]
struct Texture;

#[derive(Component, Clone, Copy)]
struct Bit<const N: usize>;

#[derive(Event, Clone)]
struct Ping;

#[derive(Resource, Clone, Default)]
#[resource(default)]
struct Score(u32);

type Filled = (World, Vec<Entity>);

fn filled<B: Bundle>(size: usize, bundle: impl Fn(u32) -> B) -> Filled {
    let mut world = World::with_selection(Selection::none());
    let entities = (0..size as u32).map(|at| world.spawn(bundle(at))).collect();
    (world, entities)
}

/// One table.
fn plain(size: usize) -> Filled {
    filled(size, |at| (Value(at), Switch))
}

/// A table for each entity, in one archetype.
fn teams(size: usize) -> Filled {
    filled(size, |at| (Value(at), Team(at)))
}

/// Gives the entity a tag for each set bit of `number`.
fn add_bits(world: &mut World, entity: Entity, number: usize) {
    macro_rules! bits {
        ($($bit:literal)*) => {$(
            if number >> $bit & 1 == 1 {
                world.add(entity, Bit::<$bit>).unwrap();
            }
        )*};
    }
    bits!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19);
}

/// An archetype for each four entities.
fn archetypes(size: usize) -> Filled {
    let (mut world, entities) = plain(size);
    entities.iter().enumerate().for_each(|(at, &entity)| add_bits(&mut world, entity, at / 4));
    (world, entities)
}

/// All in the linked group of the first.
fn group(size: usize) -> Filled {
    let (mut world, entities) = plain(size);
    world.add(entities[0], entities.iter().copied().map(Linked).collect::<Buffer<_>>()).unwrap();
    (world, entities)
}

fn each<R>((mut world, entities): Filled, mut work: impl FnMut(&mut World, Entity) -> R) -> Duration {
    time_each(entities, |entity| work(&mut world, entity))
}

fn few<R>((mut world, entities): Filled, mut work: impl FnMut(&mut World, Entity) -> R) -> Duration {
    time_each(scattered(entities.len()), |at| work(&mut world, entities[at]))
}

fn once<R>((mut world, entities): Filled, work: impl FnOnce(&mut World, Entity) -> R) -> Duration {
    time(|| work(&mut world, entities[0]))
}

fn commanded<R>((mut world, entities): Filled, record: impl Fn(&mut Commands, Entity) -> R) -> Duration {
    let mut commands = Commands::new();
    time(|| {
        entities.iter().for_each(|&entity| drop(record(&mut commands, entity)));
        commands.play(&mut world).unwrap();
    })
}

fn restored((mut world, _): Filled) -> Duration {
    let snapshot = world.snapshot().unwrap();
    time(|| world.restore(&snapshot))
}

fn frame(app: &mut App) {
    app.update_by(Duration::from_millis(16)).unwrap();
}

fn started(world: World) -> App {
    let mut app = App::with_world(world).unwrap();
    frame(&mut app);
    frame(&mut app);
    app
}

/// Entity `at` is a child of entity `parent_of(at)`, unless that is itself.
fn tree(size: usize, parent_of: fn(usize) -> usize) -> Filled {
    let (mut world, entities) = filled(size, |_| LocalTransform::IDENTITY);
    for (at, &entity) in entities.iter().enumerate().filter(|&(at, _)| parent_of(at) != at) {
        world.add(entity, Parent(entities[parent_of(at)])).unwrap();
    }
    (world, entities)
}

/// Times a change to a running tree, and the frame that follows it.
fn reshaped((world, entities): Filled, change: impl Fn(&mut World, &[Entity])) -> Duration {
    let mut app = started(world);
    time(|| {
        change(app.world_mut(), &entities);
        frame(&mut app);
    })
}

/// Each system needs a type of its own, so there are at most 256.
fn with_systems(count: usize) -> Selection {
    fn score<const A: u32, const B: u32>(score: ResMut<Score>) {
        score.0 = A + B;
    }
    macro_rules! systems {
        ($($a:literal)*) => { [$(systems!(@ $a: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)),*] };
        (@ $a:literal: $($b:literal)*) => { [$(System::new(score::<$a, $b>)),*] };
    }
    let all = systems!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15).into_iter().flatten();
    all.take(count).fold(Selection::none().with_type::<Score>(), Selection::with_system)
}

pub fn rows() -> Vec<Row> {
    [entities(), queries(), commands(), systems(), transforms()].into_iter().flatten().collect()
}

fn entities() -> Vec<Row> {
    vec![
        linear("world: spawn", |size| time(|| plain(size))),
        linear("world: spawn, each with its own shared value", |size| time(|| teams(size))),
        linear("world: spawn in many archetypes", |size| time(|| archetypes(size))),
        linear("world: spawn_batch", |size| {
            once(plain(1), |world, _| world.spawn_batch(vec![Value(0); size]).len())
        }),
        linear("world: despawn", |size| each(plain(size), World::despawn)),
        linear("world: despawn, closing a table each", |size| each(teams(size), World::despawn)),
        linear("world: despawn from many archetypes", |size| each(archetypes(size), World::despawn)),
        linear("world: despawn to a remnant, and end it", |size| {
            each(filled(size, |_| (Tag, Handle)), |world, entity| {
                (world.despawn(entity), world.remove::<Handle>(entity))
            })
        }),
        linear("world: get, has, is_alive, components", |size| {
            each(teams(size), |world, entity| {
                let value = world.get::<Value>(entity).copied();
                (value, world.has::<Tag>(entity), world.is_alive(entity), world.components(entity).count())
            })
        }),
        linear("world: get_mut", |size| {
            each(plain(size), |world, entity| world.get_mut::<Value>(entity).unwrap().0 += 1)
        }),
        linear("world: add and take", |size| {
            each(plain(size), |world, entity| (world.add_default::<Tag>(entity), world.take::<Value>(entity)))
        }),
        linear("world: add to many tables", |size| each(teams(size), |world, entity| world.add(entity, Tag))),
        linear("world: add to many archetypes", |size| {
            each(archetypes(size), |world, entity| world.add(entity, Tag))
        }),
        linear("world: change a shared value", |size| {
            each(teams(size), |world, entity| world.add(entity, Team(0)))
        }),
        linear("world: set_enabled", |size| {
            each(plain(size), |world, entity| world.set_enabled::<Switch>(entity, false))
        }),
        linear("world: instantiate", |size| each(teams(size), World::instantiate)),
        linear("world: instantiate_batch", |size| {
            once(group(4), |world, root| world.instantiate_batch(root, size))
        }),
        linear("world: instantiate a large group", |size| once(group(size), World::instantiate)),
        linear("world: deactivate a large group", |size| {
            once(group(size), |world, root| world.set_active(root, false))
        }),
        linear("world: despawn a large group", |size| once(group(size), World::despawn)),
        linear("world: entities", |size| once(teams(size), |world, _| world.entities().count())),
        linear("world: clear many tables", |size| once(teams(size), |world, _| world.clear())),
        linear("world: state_hash", |size| once(teams(size), |world, _| world.state_hash())),
        linear("world: snapshot", |size| once(archetypes(size), |world, _| world.snapshot())),
        linear("world: restore many tables", |size| restored(teams(size))),
        linear("world: restore many archetypes", |size| restored(archetypes(size))),
        linear("world: restore with transient components", |size| {
            restored(filled(size, |at| (Team(at / 4), Texture)))
        }),
        fixed("world: len and resources", |size| {
            few(teams(size), |world, _| (world.len(), world.insert_resource(Score(1)).map(|score| score.0)))
        }),
        linear("inspect: archetypes", |size| once(archetypes(size), |world, _| inspect::archetypes(world))),
        linear("inspect: components", |size| {
            each(teams(size), |world, entity| inspect::components(world, entity))
        }),
        linear("inspect: write_text", |size| {
            once(group(size), |world, _| inspect::write_text(world, world.entities(), std::io::sink()))
        }),
        linear("inspect: write_json", |size| {
            once(group(size), |world, _| inspect::write_json(world, world.entities(), std::io::sink()))
        }),
    ]
}

fn queries() -> Vec<Row> {
    vec![
        linear("query: iter over many tables", |size| {
            once(teams(size), |world, _| world.read::<&Value, ()>().iter().map(|value| value.0).max())
        }),
        linear("query: for_each over many archetypes", |size| {
            once(archetypes(size), |world, _| world.query::<&mut Value, ()>().for_each(|value| value.0 += 1))
        }),
        linear("query: par_for_each over many tables", |size| {
            once(teams(size), |world, _| world.query::<&mut Value, ()>().par_for_each(|value| value.0 += 1))
        }),
        linear("query: par_collect with IndexInQuery", |size| {
            once(teams(size), |world, _| world.query::<IndexInQuery, ()>().par_collect(Some))
        }),
        linear("query: count", |size| once(teams(size), |world, _| world.read::<&Value, ()>().count())),
        linear("query: shared_values", |size| {
            once(teams(size), |world, _| world.read::<&Value, ()>().shared_values::<Team>())
        }),
        linear("query: with_shared, for each value", |size| {
            let (world, _) = teams(size);
            let mut query = world.read::<&Value, ()>();
            time_each(0..size as u32, |at| query.with_shared(&Team(at)).count())
        }),
        linear("query: get", |size| {
            let (world, entities) = archetypes(size);
            let query = world.read::<&Value, ()>();
            time_each(entities, |entity| query.get(entity).copied())
        }),
        fixed("query: is_empty, among many tables", |size| {
            few(teams(size), |world, _| world.read::<&Value, ()>().is_empty())
        }),
        fixed("query: a new one for one entity, among many archetypes", |size| {
            let (mut world, entities) = archetypes(size);
            world.spawn(Tag);
            few((world, entities), |world, _| world.read::<&Tag, ()>().single().is_ok())
        }),
        fixed("query: prepared, after many archetypes have emptied", |size| {
            let (mut world, entities) = archetypes(size);
            entities[1..].iter().for_each(|&entity| assert!(world.despawn(entity)));
            let mut query = PreparedQuery::<&Value>::new();
            query.on(&mut world).count();
            time_each(0..FEW, |_| query.on(&mut world).count())
        }),
        linear("query: prepared, refreshed after each new archetype", |size| {
            let (mut world, entities) = plain(size / 4);
            let mut query = PreparedQuery::<&Value>::new();
            time_each(entities.into_iter().enumerate(), |(at, entity)| {
                add_bits(&mut world, entity, at);
                query.on(&mut world).contains(entity)
            })
        }),
        linear("bulk: add and remove in many tables", |size| {
            once(teams(size), |world, _| {
                (world.bulk::<With<Value>>().add(Tag), world.bulk::<()>().remove::<Tag>())
            })
        }),
        linear("bulk: merge many tables", |size| {
            once(teams(size), |world, _| world.bulk::<()>().add(Team(0)))
        }),
        linear("bulk: set_enabled", |size| {
            once(archetypes(size), |world, _| world.bulk::<()>().set_enabled::<Switch>(false))
        }),
        linear("bulk: despawn", |size| once(teams(size), |world, _| world.bulk::<()>().despawn())),
    ]
}

fn commands() -> Vec<Row> {
    vec![
        linear("commands: spawn, and add to the new entity", |size| {
            commanded(plain(size), |commands, _| {
                let new = commands.spawn(Value(0));
                commands.add(new, Tag);
            })
        }),
        linear("commands: despawn", |size| commanded(teams(size), Commands::despawn)),
        linear("commands: add and remove", |size| {
            commanded(plain(size), |commands, entity| {
                (commands.add(entity, Tag), commands.remove::<Value>(entity))
            })
        }),
        linear("commands: set_enabled and set_active", |size| {
            commanded(plain(size), |commands, entity| {
                commands.set_enabled::<Switch>(entity, false);
                commands.set_active(entity, false);
            })
        }),
        linear("commands: instantiate", |size| commanded(plain(size), Commands::instantiate)),
        linear("commands: append to one buffer", |size| {
            let (mut world, entities) = plain(size);
            let bag = world.spawn(Buffer::<Item>::new());
            commanded((world, entities), |commands, entity| commands.append(bag, Item(entity.index())))
        }),
        linear("commands: from a parallel loop", |size| {
            let despawn_all = |mut all: Query<Entity>, commands: &mut Commands| {
                all.par_for_each_with(commands, |commands, entity| commands.despawn(entity));
            };
            once(plain(size), |world, _| world.run_system(despawn_all))
        }),
    ]
}

fn systems() -> Vec<Row> {
    vec![
        linear("systems: start an app of a hundredth as many", |size| {
            let selection = with_systems(size / 100);
            time(|| App::with_selection(selection))
        }),
        linear("systems: a frame of a hundredth as many", |size| {
            let mut app = started(World::with_selection(with_systems(size / 100)));
            time_each(0..FEW, |_| frame(&mut app))
        }),
        linear("systems: snapshot, restore, save and resume a hundredth as many", |size| {
            let mut app = started(World::with_selection(with_systems(size / 100)));
            time(|| {
                app.restore(&app.snapshot().unwrap());
                app.resume(&app.save().unwrap()).unwrap();
            })
        }),
        fixed("systems: an idle frame, among many tables", |size| {
            let mut app = started(teams(size).0);
            time_each(0..FEW, |_| frame(&mut app))
        }),
        linear("events: send and read", |size| {
            once(plain(1), |world, _| {
                (0..size).for_each(|_| world.send(Ping));
                world.run_system(move |mut pings: EventReader<Ping>| assert_eq!(pings.read().len(), size))
            })
        }),
    ]
}

fn transforms() -> Vec<Row> {
    vec![
        linear("transforms: first frames, of one parent", |size| {
            let (world, _) = tree(size, |_| 0);
            time(|| started(world))
        }),
        linear("transforms: first frames, of one chain", |size| {
            let (world, _) = tree(size, |at| at.saturating_sub(1));
            time(|| started(world))
        }),
        linear("transforms: set_parent, to one parent", |size| {
            reshaped(tree(size, |at| at), |world, all| {
                all[1..].iter().for_each(|&child| world.set_parent(child, Some(all[0])).unwrap());
            })
        }),
        linear("transforms: set_parent, growing a chain", |size| {
            reshaped(tree(size, |at| at), |world, all| {
                all.windows(2).for_each(|pair| world.set_parent(pair[1], Some(pair[0])).unwrap());
            })
        }),
        linear("transforms: detach each child of one parent", |size| {
            reshaped(tree(size, |_| 0), |world, all| {
                all[1..].iter().for_each(|&child| world.set_parent(child, None).unwrap());
            })
        }),
        linear("transforms: despawn each child of one parent", |size| {
            reshaped(tree(size, |_| 0), |world, all| {
                all[1..].iter().for_each(|&child| assert!(world.despawn(child)))
            })
        }),
        linear("transforms: children of each", |size| {
            let (world, entities) = tree(size, |at| at / 4);
            let app = started(world);
            time_each(entities, |parent| app.world().children(parent).count())
        }),
        fixed("transforms: move one of many small trees", |size| {
            let (world, entities) = tree(size, |at| at / 4 * 4);
            let mut app = started(world);
            time_each(scattered(size), |at| {
                app.world_mut().get_mut::<LocalTransform>(entities[at]).unwrap().position.x += 1.0;
                frame(&mut app);
            })
        }),
        fixed("transforms: reparent one of many small trees", |size| {
            let (world, entities) = tree(size, |at| at / 4 * 4);
            let mut app = started(world);
            time_each(scattered(size), |at| {
                app.world_mut().set_parent(entities[at | 1], None).unwrap();
                frame(&mut app);
            })
        }),
    ]
}
