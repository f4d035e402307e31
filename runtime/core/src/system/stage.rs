//! Running neighbouring systems, at once where that pays.
#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::Mutex;

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::workers::Turns;

use super::graph::Graph;
use super::lent::Lent;
use super::node::Node;
use crate::storage::Version;
use crate::world::World;

/// Consecutive members of one group, of which none runs alone.
///
/// Each has its version from its place in the list, and those that conflict keep their order, so the result is that
/// of running them one by one.
pub(super) struct Stage {
    pub(super) nodes: Range<usize>,
    has_heavy_systems: bool,
    /// Whether one of its systems does.
    pub(super) takes_commands: bool,
    /// Worked out when first needed.
    graph: Option<Box<Graph>>,
}

impl Stage {
    pub(super) fn new(nodes: Range<usize>) -> Self {
        Self { nodes, has_heavy_systems: false, takes_commands: false, graph: None }
    }

    #[inline]
    pub(super) fn run(&mut self, all_nodes: &mut [Node], world: &mut World, outcome: &mut Result<()>) {
        let nodes = &mut all_nodes[self.nodes.clone()];
        if self.takes_commands {
            world.store.lend_handles();
        }
        let first = world.store.now();
        world.store.advance_to(first.after(nodes.len() as u64));
        let mut was_timed = self.has_heavy_systems;
        if self.has_heavy_systems {
            self.run_on_threads(nodes, world, first, outcome);
        } else {
            was_timed = run_in_turn(nodes, world, first, outcome);
        }
        if was_timed {
            self.has_heavy_systems =
                world.workers().threads() > 1 && nodes.iter().filter(|node| node.is_heavy()).count() > 1;
        }
    }

    #[inline(never)]
    fn run_on_threads(
        &mut self,
        nodes: &mut [Node],
        world: &mut World,
        first: Version,
        outcome: &mut Result<()>,
    ) {
        struct Nodes(*mut Node);
        // SAFETY: each node is reached by one thread, so it is sent rather than shared.
        unsafe impl Sync for Nodes {}

        assert!(
            nodes.iter().all(|node| !node.runs_alone),
            "a stage holds only systems that can share the world"
        );
        let graph = self.graph.get_or_insert_with(|| Box::new(Graph::new(nodes, self.nodes.start)));
        graph.begin(nodes);
        let workers = world.workers().clone();
        // A system's first spawn waits for the earlier ones that take commands.
        let turns = Turns::new(nodes.len());
        (0..nodes.len()).filter(|&place| !nodes[place].takes_commands).for_each(|place| turns.skip(place));
        let lent = Lent::new(world);
        let nodes = &Nodes(nodes.as_mut_ptr());
        let errors = Mutex::new(Vec::new());
        graph.run(&workers, &|place| {
            let mut result = Ok(());
            // SAFETY: the graph gives each place of the stage once, and never runs nodes together that conflict. None
            // of them runs alone.
            turns.run(place, &mut || {
                _ = unsafe { (*{ nodes }.0.add(place)).update(lent, first.after(place as u64), &mut result) }
            });
            if let Err(error) = result {
                errors.lock().expect("pushing does not panic").push((place, error));
            }
        });
        let mut errors = errors.into_inner().expect("pushing does not panic");
        errors.sort_unstable_by_key(|(place, _)| *place);
        errors.into_iter().for_each(|(_, error)| error.add_to(outcome));
    }
}

/// Says whether any was timed. Out of line, so that the loop has the registers to itself.
#[inline(never)]
fn run_in_turn(nodes: &mut [Node], world: &mut World, mut now: Version, outcome: &mut Result<()>) -> bool {
    let lent = Lent::new(world);
    let mut was_timed = false;
    for node in nodes {
        // SAFETY: nothing else uses the world.
        if unsafe { node.update(lent, now, outcome) } {
            was_timed = true;
        }
        now = now.after(1);
    }
    was_timed
}
