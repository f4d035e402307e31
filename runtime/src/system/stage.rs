//! Running neighbouring systems, at once where that pays.
#![allow(unsafe_code)]

use std::ops::Range;

use super::lent::Lent;
use super::node::Node;
use crate::diagnostic::Result;
use crate::storage::Version;
use crate::world::World;

/// Consecutive members of one group, of which none runs alone.
///
/// Each has its version from its place in the list, and those that conflict keep their order, so the result is that
/// of running them one by one.
pub(super) struct Stage {
    pub(super) nodes: Range<usize>,
    has_heavy_systems: bool,
    /// For each node, a number above those of all earlier ones that it must follow. Worked out when first needed.
    waves: Vec<usize>,
}

impl Stage {
    pub(super) fn new(nodes: Range<usize>) -> Self {
        Self { nodes, has_heavy_systems: false, waves: Vec::new() }
    }

    #[inline]
    pub(super) fn run(&mut self, all_nodes: &mut [Node], world: &mut World, outcome: &mut Result<()>) {
        let nodes = &mut all_nodes[self.nodes.clone()];
        let first = world.store.now();
        world.store.advance_to(first.after(nodes.len() as u64));
        let mut was_timed = self.has_heavy_systems;
        if self.has_heavy_systems {
            self.run_in_waves(nodes, world, first, outcome);
        } else {
            let lent = Lent::new(world);
            for (node, place) in nodes.iter_mut().zip(0..) {
                // SAFETY: nothing else uses the world.
                was_timed |= unsafe { node.update(lent, first.after(place), outcome) };
            }
        }
        if was_timed {
            self.has_heavy_systems =
                world.workers().threads() > 1 && nodes.iter().filter(|node| node.is_heavy()).count() > 1;
        }
    }

    fn plan_waves(&mut self, nodes: &[Node]) {
        for (late, node) in nodes.iter().enumerate().skip(self.waves.len()) {
            let must_follow = |earlier: &Node| {
                earlier.place.band != node.place.band
                    || earlier.place.followers.contains(&(self.nodes.start + late))
                    || earlier.conflicts_with(node).next().is_some()
            };
            let followed = nodes.iter().zip(&self.waves).filter(|(earlier, _)| must_follow(earlier));
            self.waves.push(followed.map(|(_, wave)| wave + 1).max().unwrap_or(0));
        }
    }

    #[inline(never)]
    fn run_in_waves(
        &mut self,
        nodes: &mut [Node],
        world: &mut World,
        first: Version,
        outcome: &mut Result<()>,
    ) {
        self.plan_waves(nodes);
        assert!(
            nodes.iter().all(|node| !node.runs_alone),
            "a stage holds only systems that can share the world"
        );
        let workers = world.workers().clone();
        let lent = Lent::new(world);
        let mut turns: Vec<_> =
            nodes.iter_mut().zip(0..).map(|(node, place)| (place, node, Ok(()))).collect();
        let key = |(place, node, _): &(usize, &mut Node, _)| (self.waves[*place], node.is_heavy());
        turns.sort_by_key(key);
        for batch in turns.chunk_by_mut(|a, b| key(a) == key(b)) {
            let run = |(place, node, outcome): &mut (usize, &mut Node, Result<()>)| {
                // SAFETY: the nodes of one wave do not conflict, and none of them runs alone.
                unsafe { node.update(lent, first.after(*place as u64), outcome) };
            };
            if batch[0].1.is_heavy() {
                workers.for_each(batch, |_, turn| run(turn))
            } else {
                batch.iter_mut().for_each(run)
            }
        }
        turns.sort_unstable_by_key(|(place, ..)| *place);
        turns.into_iter().filter_map(|(.., result)| result.err()).for_each(|error| error.add_to(outcome));
    }
}
