//! Random operations on a world and on a plain map, which must agree.

use std::collections::BTreeMap;

use fastrand::Rng;
use kiln_ecs::prelude::*;

use crate::faults::Witness;
use crate::support::*;

#[derive(Component, Clone)]
#[component(opaque, clone)]
struct Counted(#[expect(dead_code, reason = "it is there to be dropped")] Witness);

#[derive(Clone, Debug, Default, PartialEq)]
struct Row {
    a: Option<u32>,
    tag: bool,
    switch: Option<(u32, bool)>,
    team: Option<u32>,
    items: Option<Vec<Item>>,
    handle: Option<u32>,
    counted: bool,
    is_remnant: bool,
}

impl Row {
    fn of(world: &World, entity: Entity) -> Self {
        Self {
            a: world.get::<A>(entity).map(|a| a.0),
            tag: world.has::<Tag>(entity),
            switch: world.get::<Switch>(entity).map(|switch| (switch.0, world.is_enabled::<Switch>(entity))),
            team: world.get::<Team>(entity).map(|team| team.0),
            items: world.get::<Buffer<Item>>(entity).map(|items| items.to_vec()),
            handle: world.get::<Handle>(entity).map(|handle| handle.0),
            counted: world.has::<Counted>(entity),
            is_remnant: world.is_remnant(entity),
        }
    }

    fn is_on(&self) -> bool {
        matches!(self.switch, Some((_, true)))
    }

    fn despawn(&mut self) {
        *self = Self { handle: self.handle, is_remnant: true, ..Self::default() };
    }

    fn set_switch(&mut self, value: u32) {
        self.switch = Some((value, self.switch.is_none_or(|(_, on)| on)));
    }
}

#[derive(Default)]
struct Pair {
    world: World,
    model: BTreeMap<Entity, Row>,
    handles: Vec<Entity>,
}

impl Pair {
    fn spawned(&mut self, entities: Vec<Entity>, row: &Row) {
        for entity in entities {
            assert!(self.model.insert(entity, row.clone()).is_none());
            self.handles.push(entity);
        }
    }

    /// Adds at once or through commands.
    fn add(&mut self, entity: Entity, defers: bool, bundle: impl Bundle, edit: impl FnOnce(&mut Row)) {
        if self.world.is_remnant(entity) {
            return;
        }
        let outcome = if defers {
            let mut commands = Commands::new();
            commands.add(entity, bundle);
            commands.play(&mut self.world)
        } else {
            self.world.add(entity, bundle)
        };
        assert_eq!(outcome.is_ok(), self.model.get_mut(&entity).map(edit).is_some() || defers);
    }

    fn edit(&mut self, entity: Entity, edit: impl FnOnce(&mut Row)) {
        self.model.get_mut(&entity).map(edit);
    }

    fn edit_all(&mut self, matches: impl Fn(&Row) -> bool, edit: impl FnMut(&mut Row)) {
        self.model.values_mut().filter(|row| !row.is_remnant && matches(row)).for_each(edit);
    }

    fn step(&mut self, random: &mut Rng) {
        let entity = self.handles.get(random.usize(..self.handles.len() + 1)).copied().unwrap_or_default();
        let (value, defers) = (random.usize(..1000) as u32, random.usize(..2) == 0);
        let (team, count) = (value % 3, [1, 2, 70, 300][random.usize(..4)]);
        match random.usize(..22) {
            0 => {
                let bundles = (0..count).map(|_| (A(value), Switch(value), Counted(Witness::new())));
                let entities = self.world.spawn_batch(bundles).to_vec();
                self.spawned(
                    entities,
                    &Row { a: Some(value), switch: Some((value, true)), counted: true, ..Row::default() },
                );
            }
            1 => {
                let copies = self.world.instantiate_batch(entity, count);
                let row = self.model.get(&entity).filter(|row| !row.is_remnant).cloned();
                assert_eq!(copies.is_ok(), row.is_some());
                self.spawned(copies.unwrap_or_default(), &Row { handle: None, ..row.unwrap_or_default() });
            }
            2 | 3 => {
                self.world.despawn(entity);
                self.edit(entity, Row::despawn);
            }
            4 => self.add(entity, defers, (A(value), Tag), |row| (row.a, row.tag) = (Some(value), true)),
            5 => self.add(entity, defers, Switch(value), |row| row.set_switch(value)),
            6 => self.add(entity, defers, Team(team), |row| row.team = Some(team)),
            7 => self
                .add(entity, defers, Buffer::from([Item(value)]), |row| row.items = Some(vec![Item(value)])),
            8 => self.add(entity, defers, (Handle(value), Counted(Witness::new())), |row| {
                (row.handle, row.counted) = (Some(value), true);
            }),
            9 => {
                self.world.remove::<(Counted, Team)>(entity);
                self.edit(entity, |row| (row.counted, row.team) = (false, None));
            }
            10 => {
                let expected = self.model.get_mut(&entity).and_then(|row| row.handle.take());
                assert_eq!(self.world.take::<Handle>(entity).map(|handle| handle.0), expected);
            }
            11 => {
                let toggled = self
                    .model
                    .get_mut(&entity)
                    .and_then(|row| row.switch.as_mut())
                    .map(|switch| switch.1 = defers);
                assert_eq!(self.world.set_enabled::<Switch>(entity, defers).is_ok(), toggled.is_some());
            }
            12 => {
                let is_on = |entity: Entity| !(entity.index() + value).is_multiple_of(value % 90 + 2);
                self.world
                    .query::<(Entity, Toggle<Switch>), ()>()
                    .par_for_each(|(entity, on)| on.set(is_on(entity)));
                for (&entity, row) in &mut self.model {
                    row.switch.iter_mut().for_each(|switch| switch.1 = is_on(entity));
                }
            }
            13 => {
                self.world
                    .query::<(Entity, &mut A), With<Switch>>()
                    .par_for_each(|(entity, a)| a.0 += entity.index());
                for (entity, row) in self.model.iter_mut().filter(|(_, row)| row.is_on()) {
                    row.a.iter_mut().for_each(|a| *a += entity.index());
                }
            }
            14 => {
                self.world.bulk::<With<Switch>>().add((Tag, Team(team))).unwrap();
                self.edit_all(Row::is_on, |row| (row.tag, row.team) = (true, Some(team)));
            }
            15 => {
                self.world.bulk::<Without<Tag>>().add((Switch(value), Counted(Witness::new()))).unwrap();
                self.edit_all(|row| !row.tag, |row| (_, row.counted) = (row.set_switch(value), true));
            }
            16 => {
                self.world.bulk::<()>().with_shared(Team(team)).remove::<(Tag, Counted, Team)>();
                self.edit_all(
                    |row| row.team == Some(team),
                    |row| (row.tag, row.counted, row.team) = (false, false, None),
                );
            }
            17 => {
                self.world.bulk::<With<Switch>>().with_shared(Team(team)).despawn().unwrap();
                self.edit_all(|row| row.is_on() && row.team == Some(team), Row::despawn);
            }
            18 => {
                self.world.bulk::<WithDisabled<Switch>>().remove::<Switch>();
                self.edit_all(|row| !row.is_on(), |row| row.switch = None);
            }
            19 => {
                self.world.bulk::<With<Tag>>().set_enabled::<Switch>(defers);
                self.edit_all(
                    |row| row.tag,
                    |row| row.switch.iter_mut().for_each(|switch| switch.1 = defers),
                );
            }
            20 => {
                self.world.bulk::<With<Tag>>().add(Handle(value)).unwrap();
                self.edit_all(|row| row.tag, |row| row.handle = Some(value));
            }
            _ => {
                let snapshot = self.world.snapshot().unwrap();
                self.world.bulk::<With<Tag>>().despawn().unwrap();
                self.world.restore(&snapshot);
            }
        }
        self.model.retain(|_, row| !row.is_remnant || row.handle.is_some());
    }

    fn check(&self) {
        assert_eq!(self.world.len(), self.model.len());
        for &entity in &self.handles {
            assert_eq!(
                self.world.contains(entity).then(|| Row::of(&self.world, entity)).as_ref(),
                self.model.get(&entity)
            );
        }
        assert_eq!(Witness::living(), self.model.values().filter(|row| row.counted).count());
        let mut found: Vec<_> =
            self.world.read::<Entity, (AnyOf<(Switch, Team)>, Without<Tag>)>().iter().collect();
        found.sort_unstable();
        let expected = self.model.iter().filter(|(_, row)| (row.is_on() || row.team.is_some()) && !row.tag);
        assert!(found.iter().eq(expected.map(|(entity, _)| entity)));
    }
}

#[test]
fn a_world_agrees_with_a_plain_map() {
    for seed in 0..kiln_tests::cases(12) {
        let (mut pair, mut random) = (Pair::default(), Rng::with_seed(seed));
        for step in 0..120 {
            pair.step(&mut random);
            if step % 3 == 2 {
                pair.check();
            }
        }
        drop(pair);
        assert_eq!(Witness::living(), 0, "seed {seed}");
    }
}
