//! A player for tests and `--headless`. It reads the world, and only presses buttons.

use std::collections::{HashMap, HashSet, VecDeque};
use std::fmt;

use kiln_ecs::Tick;
use kiln_ecs::prelude::*;

use crate::combat::{Condition, Fighter, Targets};
use crate::flow::{Ending, Mode, Order};
use crate::hero::{Buttons, Hero};
use crate::items::{HeldBy, Item};
use crate::physics::Body;
use crate::spot;
use crate::tiles::TILE;

/// The objects to walk to, by name. Each is done with once it is gone, or in a knight's pocket.
const ROUTE: [&str; 11] = [
    "Doorkeeper",
    "Hall potion",
    "To the crypt",
    "Crypt potion",
    "Warlock",
    "Key",
    "Back to the hall",
    "Gate",
    "To the throne",
    "Slime king",
    "Crown",
];

/// A goal outside the walls has no end of room round it.
const MOST_CELLS_SEARCHED: usize = 10_000;

/// How far along its route the player is.
#[derive(Default)]
pub struct Script {
    done: usize,
}

impl Script {
    /// What `player` should press next.
    pub fn buttons(&mut self, world: &World, player: Player) -> Buttons {
        if world.state::<Mode>().is_none() {
            return Buttons { order: Some(Order::NewGame), ..Buttons::default() };
        }
        let heroes = world.read::<(Entity, &Player, &LocalTransform, &Fighter, &Condition), ()>();
        let Some((hero, _, place, fighter, condition)) = heroes.iter().find(|hero| *hero.1 == player) else {
            return Buttons::default();
        };
        let Some(goal) = self.goal(world) else { return Buttons::default() };
        let here = spot(place);
        let spot_of = |entity| world.get::<LocalTransform>(entity).map_or(here, spot);

        let foe = world.get::<Targets>(hero).map(|targets| spot_of(targets.0));
        let strike = foe.is_some_and(|foe| foe.distance(here) < fighter.reach);
        // Two knights who head for one doorway would wedge each other.
        let is_crowding = |other: &Vec2| other.distance(here) < TILE;
        let leader = heroes.iter().filter(|hero| *hero.1 < player).map(|hero| spot(hero.2)).find(is_crowding);
        let way = match leader {
            _ if strike => Vec2::ZERO,
            Some(leader) => here - leader,
            None => next_stop(world, here, spot_of(goal)) - here,
        };
        let press = |distance: f32| i8::from(distance > 2.0) - i8::from(distance < -2.0);
        let drink = fighter.health_left(condition) < fighter.health / 2;
        Buttons { x: press(way.x), y: press(way.y), strike, drink, order: None }
    }

    fn goal(&mut self, world: &World) -> Option<Entity> {
        loop {
            let goal = world.find_by_name(ROUTE.get(self.done)?);
            if goal.is_some_and(|goal| {
                !world.get::<HeldBy>(goal).is_some_and(|held_by| world.has::<Hero>(held_by.0))
            }) {
                return goal;
            }
            self.done += 1;
        }
    }
}

/// The next point on a shortest way round the walls, by a breadth-first search from the goal.
fn next_stop(world: &World, from: Vec2, goal: Vec2) -> Vec2 {
    let cell = |point: Vec2| (point / TILE).floor().as_ivec2();
    let mut walls = HashSet::new();
    for body in &world.read::<&Body, ()>() {
        if let Body::Walls(centres) = body {
            walls.extend(centres.iter().copied().map(cell));
        }
    }
    let mut stops = HashMap::from([(cell(goal), goal)]);
    let mut frontier = VecDeque::from([cell(goal)]);
    while !stops.contains_key(&cell(from))
        && stops.len() < MOST_CELLS_SEARCHED
        && let Some(reached) = frontier.pop_front()
    {
        for neighbour in [IVec2::X, IVec2::NEG_X, IVec2::Y, IVec2::NEG_Y].map(|step| reached + step) {
            if !walls.contains(&neighbour) && !stops.contains_key(&neighbour) {
                stops.insert(neighbour, (reached.as_vec2() + 0.5) * TILE);
                frontier.push_back(neighbour);
            }
        }
    }
    stops.get(&cell(from)).copied().unwrap_or(goal)
}

/// Where a scripted match stops: soon after it is won or lost, and after three minutes at the latest. Since that follows
/// from the state, all machines agree on it.
pub fn last_tick(world: &World) -> Tick {
    let seconds =
        world.resource::<Ending>().and_then(|ending| ending.0).map_or(180, |time| time.as_secs() + 2);
    Tick(seconds * 60)
}

/// How a game stands, with the health and inventory of all its knights together.
#[derive(Debug, PartialEq)]
pub struct Outcome {
    pub mode: Option<Mode>,
    pub health: u32,
    pub inventory: Vec<Item>,
    pub hash: StateHash,
}

impl Outcome {
    pub fn of(world: &World) -> Self {
        let mut outcome =
            Self { mode: world.state().copied(), health: 0, inventory: Vec::new(), hash: world.state_hash() };
        for (hero, fighter, condition) in &world.read::<(Entity, &Fighter, &Condition), With<Hero>>() {
            outcome.health += fighter.health_left(condition);
            outcome
                .inventory
                .extend(world.sources::<HeldBy>(hero).filter_map(|item| world.get::<Item>(item)));
        }
        outcome
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { mode, health, inventory, hash } = self;
        match mode {
            Some(mode) => write!(f, "{mode:?} with {health} health and {inventory:?}; state hash {hash}"),
            None => write!(f, "At the title screen; state hash {hash}"),
        }
    }
}
