//! The other spellings on hecs.

use ::hecs::World;

use super::*;
use crate::components::*;
use crate::everyday::hecs::{all_actors, spawn_actors};
use crate::everyday::*;
use crate::measure::{Trial, entries, trial};

entries! { Hecs;
    SpawnSingly "" => spawn_singly(),
    Collect "" => list_the_weak(),
    Sum "" => with_outcome(|world| world.query_mut::<&Mood>().into_iter().map(|mood| mood.0).sum::<u32>().into()),
    Contacts "view" => touching(),
}

fn with_outcome(mut run: impl FnMut(&mut World) -> f64 + 'static) -> Box<dyn Trial> {
    let mut world = World::new();
    spawn_actors(&mut world, 20_000, 4);
    trial(0.0, move |outcome| *outcome = run(&mut world), |outcome| *outcome)
}

fn spawn_singly() -> Box<dyn Trial> {
    let (actors, mut spawned): (Vec<_>, _) = (actors(10_000).collect(), Vec::new());
    let run = move |(world, most): &mut (World, u32)| {
        spawned.extend(actors.iter().map(|&actor| world.spawn(actor)));
        *most = world.len();
        spawned.drain(..).for_each(|entity| world.despawn(entity).unwrap());
    };
    trial((World::new(), 0), run, |(world, most)| (*most + world.len()).into())
}

fn list_the_weak() -> Box<dyn Trial> {
    let mut list = Vec::new();
    with_outcome(move |world| {
        list.clear();
        let actors = world.query_mut::<(&Health, &Position)>().into_iter();
        list.extend(
            actors.filter(|(health, _)| health.0 < WEAK).map(|(health, position)| (health.0, position.0.x)),
        );
        list.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        f64::from(list[0].0) + list.len() as f64
    })
}

fn touching() -> Box<dyn Trial> {
    let mut world = World::new();
    let pairs = contacts(&spawn_actors(&mut world, 20_000, 4));
    let run = move |world: &mut World| {
        let mut bodies = world.view_mut::<&mut Velocity>();
        for &pair in &pairs {
            if let [Some(a), Some(b)] = bodies.get_disjoint_mut(pair) {
                (a.0, b.0) = (b.0, -a.0);
            }
        }
    };
    trial(world, run, all_actors)
}
