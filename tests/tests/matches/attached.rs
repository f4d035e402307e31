//! Transient components, which lie beside their tables.

use std::collections::BTreeMap;
use std::sync::Arc;

use kiln_ecs::prelude::*;
use kiln_ecs::{inspect, reflect};

use crate::support::*;

#[derive(Component, Clone, Copy)]
struct Health(u32);

#[derive(Component, Clone, Copy)]
struct Tagged;

#[derive(Component, Clone, Copy, PartialEq)]
#[component(shared)]
struct Team(u8);

#[derive(Component, Clone, Copy)]
#[component(cleanup)]
struct Body;

#[derive(Component, Clone)]
#[component(transient, clone, enableable)]
struct Skin(Arc<u32>);

#[derive(Component, Clone)]
#[component(transient, clone)]
struct Glow;

fn living(world: &World) -> Vec<Entity> {
    world.read::<Entity, (With<Health>, Without<Transient>)>().iter().collect()
}

#[test]
fn any_mix_of_changes_keeps_each_value_on_its_entity_and_drops_it_once() {
    for seed in 0..kiln_tests::cases(8) {
        let mut random = fastrand::Rng::with_seed(seed);
        let [mut plain, mut drawn] = [World::new(), World::new()];
        let mut past = [&plain, &drawn].map(|world| world.snapshot().unwrap());
        let mut model = BTreeMap::<Entity, (u32, bool)>::new();
        let mut skins = Vec::new();
        for step in 0..70 {
            let all = living(&plain);
            let some: Vec<_> = all.iter().copied().filter(|_| random.u8(..3) == 0).collect();
            let (count, team) = (random.choice([1, 9, 300]).unwrap(), Team(random.u8(..3)));
            let mut both =
                |change: &dyn Fn(&mut World)| [&mut plain, &mut drawn].into_iter().for_each(change);
            let each = |record: fn(&mut Commands, Entity)| {
                let some = &some;
                move |world: &mut World| {
                    let mut commands = Commands::default();
                    some.iter().for_each(|&entity| record(&mut commands, entity));
                    commands.play(world).unwrap();
                }
            };
            skins.push(Arc::new(step));
            let skin = Skin(Arc::clone(&skins[step as usize]));
            match random.u8(..18) {
                0 | 1 => both(&|world| _ = world.spawn_batch((0..count).map(|_| Health(step)))),
                2 => both(&each(|commands, entity| commands.add(entity, Tagged))),
                3 => both(&each(|commands, entity| commands.remove::<Tagged>(entity))),
                4 => both(&each(|commands, entity| commands.despawn(entity))),
                5 => both(&each(|commands, entity| commands.add(entity, Body))),
                6 => both(&|world| world.bulk::<With<Tagged>>().add(team).unwrap()),
                7 => both(&|world| world.bulk::<With<Team>>().remove::<(Tagged, Body)>()),
                8 => both(&|world| world.bulk::<()>().with_shared(team).despawn().unwrap()),
                9 => past = [&plain, &drawn].map(|world| world.snapshot().unwrap()),
                10 => [&mut plain, &mut drawn]
                    .into_iter()
                    .zip(&past)
                    .for_each(|(world, past)| world.restore(past)),
                11 | 12 => {
                    for &entity in &some {
                        drawn.add(entity, (skin.clone(), Glow)).unwrap();
                        model.entry(entity).or_insert((step, true)).0 = step;
                    }
                }
                13 => {
                    drawn.bulk::<With<Tagged>>().add(skin.clone()).unwrap();
                    for entity in drawn.read::<Entity, With<Tagged>>() {
                        model.entry(entity).or_insert((step, true)).0 = step;
                    }
                }
                14 => {
                    drawn.bulk::<With<Team>>().remove::<Skin>();
                    model.retain(|&entity, _| !drawn.has::<Team>(entity));
                }
                15 => {
                    for entity in
                        some.iter().filter(|entity| model.contains_key(entity)).copied().collect::<Vec<_>>()
                    {
                        drawn.set_enabled::<Skin>(entity, false).unwrap();
                        model.insert(entity, (model[&entity].0, false));
                    }
                }
                16 => {
                    for &entity in &some {
                        assert_eq!(
                            drawn.take::<Skin>(entity).map(|skin| *skin.0),
                            model.remove(&entity).map(|own| own.0)
                        );
                    }
                }
                _ => {
                    if let Some(&original) = some.first() {
                        plain.instantiate_batch(original, count).unwrap();
                        let copies = drawn.instantiate_batch(original, count).unwrap();
                        let own = model.get(&original).copied();
                        model.extend(copies.into_iter().filter_map(|copy| Some((copy, own?))));
                    }
                }
            }
            drop(skin);
            model.retain(|&entity, _| drawn.is_alive(entity));
            let worn = drawn.read::<(Entity, &Skin), Present<Skin>>();
            let worn =
                worn.iter().map(|(entity, skin)| (entity, (*skin.0, drawn.is_enabled::<Skin>(entity))));
            assert!(worn.collect::<BTreeMap<_, _>>() == model, "seed {seed}, step {step}");
            assert_eq!(skins.iter().map(|skin| Arc::strong_count(skin) - 1).sum::<usize>(), model.len());
            assert_eq!(drawn.state_hash(), plain.state_hash(), "seed {seed}, step {step}");
        }
        drop(drawn);
        assert!(skins.iter().all(|skin| Arc::strong_count(skin) == 1));
    }
}

#[test]
fn a_change_filter_notices_a_bulk_removal() {
    #[derive(Resource, Default)]
    #[resource(transient)]
    struct Dimmed(usize);

    fn watch(glows: Changes<Health, With<Glow>>, dimmed: ResMut<Dimmed>) {
        dimmed.0 += glows.read().filter(|change| matches!(change, Change::Left(..))).count();
    }
    let mut app = bare_app([System::new(watch)]);
    app.world_mut().insert_resource(Dimmed::default());
    app.world_mut().spawn_batch((0..3).map(|health| (Health(health), Glow)));
    app.update_by(TICK).unwrap();
    app.world_mut().bulk::<With<Health>>().remove::<Glow>();
    app.update_by(TICK).unwrap();
    assert_eq!(app.world().resource::<Dimmed>().unwrap().0, 3);
}

#[test]
fn a_particle_stays_only_with_a_parent_that_is_older_than_the_fork() {
    let mut world = World::new();
    let torch = world.spawn(Health(0));
    let flame = world.spawn((Transient, Parent(torch)));
    let fork = world.snapshot().unwrap();
    let knight = world.spawn(Health(1));
    let with_knight = world.snapshot().unwrap();
    world.restore(&fork);
    let slime = world.spawn(Health(2));
    let bubble = world.spawn((Transient, Parent(slime)));
    world.restore(&with_knight);
    assert_eq!((slime, world.is_alive(flame), world.is_alive(bubble)), (knight, true, false));
}

#[test]
fn tools_show_them() {
    let mut world = World::new();
    world.spawn(Health(0));
    world.spawn((Health(1), Glow));
    assert_says(&inspect::archetypes(&world)[0], &["2 of", "Health", "Glow"]);
    let glow = kiln_ecs::ComponentType::of::<Glow>();
    assert_eq!(reflect::find_component(&world, glow.name()).unwrap(), glow);
}

#[test]
fn parallel_commands_give_each_of_many_entities_its_own_view() {
    fn dress(mut bare: Query<Entity, (With<Health>, Without<Texture>)>, commands: &mut Commands) {
        bare.par_for_each_with(commands, |commands, entity| {
            let spark = commands.spawn((Transient, Parent(entity)));
            commands.add(spark, Texture(entity));
            commands.add(entity, Texture(entity));
        });
    }
    let mut app = bare_app([System::new(dress).update_in_group(PresentationGroup)]);
    app.world_mut().spawn_batch((0..5000).map(Health));
    let mut game = Match::<crate::arena::Pad>::local(app).unwrap();
    let before = game.world().state_hash();
    game.update_by(std::time::Duration::ZERO, &[]).unwrap();
    let worn = game.world().read::<(Entity, Option<&Parent>, &Texture), ()>();
    let right = worn
        .iter()
        .filter(|(entity, parent, texture)| texture.0 == parent.map_or(*entity, |parent| parent.0));
    assert_eq!((right.count(), game.world().state_hash()), (10_000, before));
}
