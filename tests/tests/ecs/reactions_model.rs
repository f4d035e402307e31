//! Random changes by every route, after which all that was told and indexed equals a plain scan of the world.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use kiln_ecs::diff::{Differ, OutputFilter, Patcher};
use kiln_ecs::guid::Guid;
use kiln_ecs::observer::{Add, Despawn, On, Remove, Replace};
use kiln_ecs::prelude::*;
use kiln_ecs::{
    Added, Change, Changes, EntityGuid, Index, QueryFilter, Related, Relation, Snapshot, StateHash, Workers,
    observer,
};

use crate::relations::{HeldBy, Hunts, Likes, related};
use crate::support::*;

type Values = BTreeMap<Entity, u32>;

/// It is in the world, so it goes back with it.
#[derive(Resource, Clone, Default)]
#[resource(default)]
struct Told {
    by_observers: Values,
    by_changes: Values,
    /// Every `Switch` as of the last frame, by a plain scan.
    last_seen: Values,
}

/// It stands for something outside the world, which does not go back.
#[derive(Resource, Default)]
#[resource(default, transient)]
struct Outside(Values);

/// Entities that the next frame's parallel loop should change.
#[derive(Resource, Clone, Default)]
#[resource(default)]
struct Chosen(BTreeSet<Entity>);

#[derive(Component, Clone)]
#[component(requires = Flag)]
struct Needy;

#[observer]
fn added(on: On<Add, A>, told: ResMut<Told>) {
    assert_eq!(told.by_observers.insert(on.entity(), on.value().0), None);
}

#[observer]
fn replaced(on: On<Replace, A>, told: ResMut<Told>) {
    assert_eq!(told.by_observers.insert(on.entity(), on.value().0), Some(on.previous().0));
}

#[observer]
fn removed(on: On<Remove, A>, told: ResMut<Told>) {
    assert_eq!(told.by_observers.remove(&on.entity()), Some(on.value().0));
}

#[observer]
fn leave_a_grave(on: On<Despawn, Tag>, commands: &mut Commands) {
    commands.spawn((A(on.entity().index()), Needy));
}

fn follow(values: &mut Values, changes: &Changes<Switch, Without<Tag>>) {
    for change in changes.read() {
        match change {
            Change::Entered(entity, now) => assert_eq!(values.insert(entity, now.0), None),
            Change::Modified(entity, before, now) => {
                assert!(before != now && values.insert(entity, now.0) == Some(before.0));
            }
            Change::Left(entity, last) => assert_eq!(values.remove(&entity), Some(last.0)),
        }
    }
}

fn switches<F: QueryFilter>(query: Query<(Entity, &Switch), F>) -> Values {
    query.iter().map(|(entity, switch)| (entity, switch.0)).collect()
}

#[system]
fn read_changes(
    changes: Changes<Switch, Without<Tag>>,
    all: Query<(Entity, &Switch), Without<Tag>>,
    told: ResMut<Told>,
) {
    follow(&mut told.by_changes, &changes);
    assert_eq!(told.by_changes, switches(all));
}

#[system(mirror)]
fn mirror(
    changes: Changes<Switch, Without<Tag>>,
    all: Query<(Entity, &Switch), Without<Tag>>,
    outside: ResMut<Outside>,
) {
    follow(&mut outside.0, &changes);
    assert_eq!(outside.0, switches(all));
}

#[system]
fn read_filters(
    modified: Query<(Entity, &Switch), Changed<Switch>>,
    added: Query<(Entity, &Switch), Added<Switch>>,
    visible: Query<(Entity, &Switch)>,
    all: Query<(Entity, &Switch), (Present<Switch>, IncludeDisabled, IncludePrefabs)>,
    index: Index<Switch>,
    told: ResMut<Told>,
) {
    let mut expected = switches(visible);
    for value in 0..4 {
        assert!(
            index
                .get(&Switch(value))
                .eq(expected.iter().filter(|entry| *entry.1 == value).map(|entry| *entry.0))
        );
    }
    expected.retain(|entity, value| told.last_seen.get(entity) != Some(value));
    assert_eq!(switches(modified), expected);
    expected.retain(|entity, _| !told.last_seen.contains_key(entity));
    assert_eq!(switches(added), expected);
    told.last_seen = switches(all);
}

#[system]
fn change_in_parallel(
    mut all: Query<(Entity, Option<&mut Switch>)>,
    chosen: ResMut<Chosen>,
    commands: &mut Commands,
) {
    all.par_for_each_with(commands, |commands, (entity, switch)| {
        let Some(other) = chosen.0.first().copied().filter(|_| chosen.0.contains(&entity)) else { return };
        match (entity.index() % 4, switch) {
            (0, Some(switch)) => switch.0 = (switch.0 + 1) % 4,
            (1, _) => commands.despawn(entity),
            (2, _) => _ = commands.spawn((A(2), Switch(2), HeldBy(entity))),
            _ => commands.add(entity, (A(3), Hunts(other))),
        }
    });
}

#[system(update_after = retarget)]
fn check_lookups(
    hunters: Related<Hunts>,
    all: Query<(Entity, &Hunts)>,
    everything: Query<Entity, IncludeDisabled>,
) {
    for (hunter, hunts) in all.iter().filter(|(_, hunts)| everything.contains(hunts.0)) {
        assert!(hunters.sources(hunts.0).any(|source| source == hunter));
    }
}

#[system]
fn retarget(hunters: Query<(Entity, &mut Hunts)>, chosen: Res<Chosen>) {
    for (_, hunts) in hunters.into_iter().filter(|(hunter, _)| chosen.0.contains(hunter)) {
        hunts.0 = *chosen.0.last().unwrap();
    }
}

/// The sources of each target.
type Lists = BTreeMap<Entity, Vec<Entity>>;

/// Checks that the lists have just the `links`, and gives them.
fn lists<R: Relation>(world: &World, links: impl Iterator<Item = (Entity, Entity)>) -> Lists {
    let counts = |&(source, target): &(Entity, Entity)| {
        let is_template_link = world.has::<Prefab>(source) && !world.has::<Prefab>(target);
        world.is_alive(target) && !is_template_link
    };
    let expected: BTreeSet<_> = links.filter(counts).collect();
    let living = world.entities().filter(|&entity| world.is_alive(entity));
    let lists: Lists = living.map(|target| (target, related::<R>(world, target))).collect();
    let mut found: Vec<_> =
        lists.iter().flat_map(|(&target, list)| list.iter().map(move |&source| (source, target))).collect();
    found.sort_unstable();
    assert_eq!(found, Vec::from_iter(expected), "{}", std::any::type_name::<R>());
    lists
}

struct Game {
    app: App,
    random: Rng,
    source: World,
    differ: Differ,
    patcher: Patcher,
    template: Entity,
    snapshot: Snapshot,
    save: SavedWorld,
}

impl Game {
    fn new(seed: u64, threads: usize) -> Self {
        let mut app = App::with_selection(
            Selection::none()
                .with_module(module_path!())
                .with_module("ecs::support")
                .with_module("ecs::relations"),
        )
        .unwrap();
        let world = app.world_mut();
        world.set_workers(Workers::new(threads));
        // Enough for several chunks, and so for several threads.
        world.spawn_batch(
            (0..if seed.is_multiple_of(8) { 700 } else { 10 }).map(|value| (A(value), Switch(value % 4))),
        );
        let template = world.spawn((Prefab, A(1), Switch(1)));
        let part = world.spawn((Prefab, A(2), Parent(template), HeldBy(template)));
        link(world, &[template, part]);
        let snapshot = app.snapshot().unwrap();
        let save = app.save().unwrap();
        let random = Rng::with_seed(seed);
        Self {
            app,
            random,
            source: World::new(),
            differ: Differ::new(),
            patcher: Patcher::new(),
            template,
            snapshot,
            save,
        }
    }

    fn pick(&mut self) -> Entity {
        let world = self.app.world();
        let living: Vec<_> = world
            .entities()
            .filter(|&entity| world.is_alive(entity) && !world.has::<Prefab>(entity))
            .collect();
        self.random.choice(living).unwrap_or_else(|| self.app.world_mut().spawn(()))
    }

    fn change_directly(&mut self) {
        let [entity, other] = [self.pick(), self.pick()];
        let value = self.random.u32(..4);
        let world = self.app.world_mut();
        match self.random.usize(..20) {
            0 => _ = world.spawn((A(value), Switch(value), Parent(other), Team(value))),
            1 => _ = world.spawn((Needy, Hunts(other), Handle(0))),
            2 => world.add(entity, (A(value), Switch(value))).unwrap(),
            3 => world.add(entity, (Tag, Team(value))).unwrap(),
            4 => world.remove::<(A, Tag, Hunts)>(entity),
            5 => world.remove::<(Switch, HeldBy)>(entity),
            6 => _ = world.despawn(entity),
            7 => _ = world.despawn(entity),
            8 => _ = world.set_enabled::<Switch>(entity, value > 1),
            9 => world.set_active(entity, value > 1).unwrap(),
            10 | 11 => _ = world.set_parent(entity, (value > 0).then_some(other)),
            12 => world.add(entity, HeldBy(other)).unwrap(),
            13 => world.add(entity, Hunts(other)).unwrap(),
            14 => world.get_mut::<Hunts>(entity).into_iter().for_each(|hunts| hunts.0 = other),
            15 => world.get_mut::<Switch>(entity).into_iter().for_each(|switch| switch.0 = value),
            16 => world
                .add(entity, Buffer::from([other, entity].map(|whom| Likes { amount: value, whom })))
                .unwrap(),
            17 => _ = world.instantiate_batch(self.template, value as usize).unwrap(),
            18 => _ = world.instantiate(entity).unwrap(),
            _ => _ = world.reparent(entity, Some(other)),
        }
    }

    fn change_many(&mut self) {
        let [entity, other] = [self.pick(), self.pick()];
        let team = Team(self.random.u32(..4));
        let world = self.app.world_mut();
        match self.random.usize(..7) {
            0 => {
                world.bulk::<With<Switch>>().with_shared(team).add((A(team.0), Hunts(other), Needy)).unwrap()
            }
            1 => world.bulk::<With<Tag>>().remove::<(A, Parent, Hunts)>(),
            2 => _ = world.bulk::<With<Switch>>().with_shared(team).despawn(),
            3 => world.bulk::<With<Handle>>().remove::<Handle>(),
            4 => world.bulk::<With<Tag>>().set_enabled::<Switch>(team.0 > 1),
            5 => _ = world.spawn_batch((0..9).map(|value| (A(value), team, Parent(entity)))),
            _ => {
                let mut commands = Commands::new();
                let copy = commands.instantiate(self.template);
                commands.add(copy, (Hunts(other), Tag));
                commands.set_parent(copy, Some(other));
                commands.despawn(entity);
                commands.play(world).unwrap();
            }
        }
    }

    fn change_the_scene(&mut self) {
        let objects: Vec<_> = self.source.entities().collect();
        let value = self.random.u32(..4);
        match (self.random.usize(..6), self.random.choice(&objects), self.random.choice(&objects)) {
            (0, Some(&object), _) => _ = self.source.despawn(object),
            (1, Some(&object), _) => self.source.remove::<(A, Hunts)>(object),
            (2, Some(&object), Some(&other)) => {
                self.source.add(object, (A(value), Switch(value), Hunts(other))).unwrap()
            }
            (_, parent, _) => {
                let guid = EntityGuid(Guid::from_bits(self.random.u128(..)));
                let object = self.source.spawn((guid, A(value), Switch(value), Needy));
                self.source.set_parent(object, parent.copied()).unwrap();
            }
        }
        if value == 0 {
            let scene = EntityScene::from_world(&self.source, &OutputFilter::new()).unwrap();
            scene.load(self.app.world_mut()).unwrap();
        } else if value == 1 {
            let scene = self.app.world().read::<&SceneId, ()>().iter().next().copied();
            scene.into_iter().for_each(|scene| scene.unload(self.app.world_mut()));
        } else {
            self.patcher.apply(&self.differ.diff(&self.source).unwrap(), self.app.world_mut()).unwrap();
        }
    }

    fn run_a_frame(&mut self) {
        let chosen = (0..self.random.usize(..6)).map(|_| self.pick()).collect();
        self.app.world_mut().insert_resource(Chosen(chosen));
        self.app
            .update_by(FRAME)
            .unwrap_or_else(|error| assert!(error.to_string().contains("cycle"), "{error}"));
    }

    fn check(&self) -> [Lists; 3] {
        type Everywhere = (IncludeDisabled, IncludePrefabs);
        let world = self.app.world();
        let holders: Values =
            world.read::<(Entity, &A), IncludeDisabled>().iter().map(|(entity, a)| (entity, a.0)).collect();
        assert_eq!(world.resource::<Told>().unwrap().by_observers, holders);
        assert!(
            world
                .find(&A(2))
                .into_iter()
                .eq(holders.iter().filter(|entry| *entry.1 == 2).map(|entry| *entry.0))
        );
        assert!(world.read::<(), (With<Needy>, Absent<Flag>, Everywhere)>().is_empty());
        assert!(
            world.read::<&HeldBy, Everywhere>().iter().all(|held| held.0.is_null() || world.is_alive(held.0))
        );

        let likes = world.read::<(Entity, &Buffer<Likes>), Everywhere>().into_iter();
        lists::<Likes>(
            world,
            likes.flat_map(|(entity, likes)| likes.iter().map(move |like| (entity, like.whom))),
        );
        // A link that would close a cycle waits for the frame, unlisted.
        let is_listed = |&(child, parent): &(Entity, Entity)| {
            world.children(parent).any(|listed| listed == child)
                || !world.ancestors::<Parent>(parent).chain([parent]).any(|above| above == child)
        };
        let parents =
            world.read::<(Entity, &Parent), Everywhere>().iter().map(|(entity, link)| (entity, link.0));
        [
            lists::<Parent>(world, parents.filter(is_listed)),
            lists::<HeldBy>(
                world,
                world.read::<(Entity, &HeldBy), Everywhere>().iter().map(|(entity, link)| (entity, link.0)),
            ),
            lists::<Hunts>(
                world,
                world.read::<(Entity, &Hunts), Everywhere>().iter().map(|(entity, link)| (entity, link.0)),
            ),
        ]
    }

    fn play(mut self) -> StateHash {
        let mut before = self.check();
        for _ in 0..80 {
            let route = self.random.usize(..20);
            match route {
                0..9 => self.change_directly(),
                9..11 => self.change_many(),
                11..14 => self.change_the_scene(),
                14..17 => self.run_a_frame(),
                17 => {
                    self.snapshot = self.app.snapshot().unwrap();
                    self.save = self.app.save().unwrap();
                }
                18 => self.app.restore(&self.snapshot),
                _ => self.app.resume(&self.save).unwrap(),
            }
            let after = self.check();
            // Those that stay keep their order, ahead of those that come. A frame can take one out and put it back.
            for (before, after) in before.iter().zip(&after).filter(|_| route < 14) {
                for (target, list) in after {
                    let stayed: Vec<_> = before
                        .get(target)
                        .into_iter()
                        .flatten()
                        .filter(|source| list.contains(source))
                        .collect();
                    assert!(list.iter().take(stayed.len()).eq(stayed));
                }
            }
            before = after;
        }
        self.app.world().state_hash()
    }
}

#[test]
fn what_is_told_and_indexed_equals_a_scan_on_any_number_of_threads() {
    for seed in 0..kiln_tests::cases(16) {
        println!("seed {seed}");
        let hashes = [1, 2, 7].map(|threads| Game::new(seed, threads).play());
        assert_eq!(hashes, [hashes[0]; 3]);
    }
}
