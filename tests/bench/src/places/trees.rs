//! Searching by place on kiddo and rstar, over plain arrays.

use kiddo::{ImmutableKdTree, MutableKdTree, SquaredEuclidean};
use rstar::RTree;
use rstar::primitives::GeomWithData;

use super::*;
use crate::measure::{Trial, entries, trial};

entries! { Kiddo;
    NearFew "updated" => kiddo_updated(ENTITIES / 100),
    NearFew "rebuilt" => kiddo_rebuilt(ENTITIES / 100),
    NearFew "updated" as Rstar => rstar(ENTITIES / 100, false),
    NearAll "updated" => kiddo_updated(ENTITIES),
    NearAll "rebuilt" => kiddo_rebuilt(ENTITIES),
    NearAll "rebuilt" as Rstar => rstar(ENTITIES, true),
}

/// `frame` gets the positions before and after the move, and the seekers.
fn searching(
    movers: usize,
    mut frame: impl FnMut(&[[f32; 3]], &[[f32; 3]], &[[f32; 3]]) -> f64 + 'static,
) -> Box<dyn Trial> {
    let (mut positions, steps): (Vec<_>, Vec<_>) =
        drifters().map(|(position, step)| (position.to_array(), step)).unzip();
    let seekers: Vec<_> = seekers().iter().map(Vec3::to_array).collect();
    let run = move |found: &mut f64| {
        let before = positions[..movers].to_vec();
        for (position, &step) in positions.iter_mut().zip(&steps[..movers]) {
            *position = (Vec3::from(*position) + step).to_array();
        }
        *found = frame(&before, &positions, &seekers);
    };
    trial(0.0, run, |found| *found)
}

macro_rules! ask_kiddo {
    ($tree:ident, $seekers:ident) => {{
        let found = |from: &[f32; 3]| {
            let nearest = $tree.query(from).nearest_one::<SquaredEuclidean<f32>>().execute().distance;
            let within =
                $tree.query(from).within::<SquaredEuclidean<f32>>(RADIUS * RADIUS).unsorted().execute();
            f64::from(nearest.sqrt()) + within.len() as f64
        };
        $seekers.iter().map(found).sum()
    }};
}

fn kiddo_rebuilt(movers: usize) -> Box<dyn Trial> {
    searching(movers, |_, positions, seekers| {
        let tree = ImmutableKdTree::<f32, 3>::new_from_slice(positions).unwrap();
        ask_kiddo!(tree, seekers)
    })
}

fn kiddo_updated(movers: usize) -> Box<dyn Trial> {
    let mut tree = MutableKdTree::<f32, 3>::default();
    drifters().zip(0..).for_each(|((position, _), item)| tree.add(&position.to_array(), item).unwrap());
    searching(movers, move |before, positions, seekers| {
        for ((before, now), item) in before.iter().zip(positions).zip(0..) {
            tree.remove(before, item);
            tree.add(now, item).unwrap();
        }
        ask_kiddo!(tree, seekers)
    })
}

fn rstar(movers: usize, rebuilds: bool) -> Box<dyn Trial> {
    let load = |positions: &[[f32; 3]]| {
        RTree::bulk_load(
            positions.iter().zip(0_u32..).map(|(&at, item)| GeomWithData::new(at, item)).collect(),
        )
    };
    let mut tree = load(&drifters().map(|(position, _)| position.to_array()).collect::<Vec<_>>());
    searching(movers, move |before, positions, seekers| {
        if rebuilds {
            tree = load(positions);
        } else {
            for ((&before, &now), item) in before.iter().zip(positions).zip(0..) {
                tree.remove(&GeomWithData::new(before, item));
                tree.insert(GeomWithData::new(now, item));
            }
        }
        let found = |&from: &[f32; 3]| {
            let nearest = Vec3::from(*tree.nearest_neighbor(from).unwrap().geom()).distance(from.into());
            f64::from(nearest) + tree.locate_within_distance(from, RADIUS * RADIUS).count() as f64
        };
        seekers.iter().map(found).sum()
    })
}
