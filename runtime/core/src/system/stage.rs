//! Running neighbouring systems, in parallel where that pays.
#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::Mutex;

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::sorting::StableSort;
use kiln_ecs_base::workers::{Turns, Workers};

use super::graph::Graph;
use super::node::Node;
use super::world_cell::{WorldCell, with_whole_world};
use crate::storage::Version;
use crate::world::World;

/// Consecutive members of one group, all of which can share the world.
///
/// Each system's version follows from its index, and conflicting systems keep their order, so the result is the same as
/// running them one by one.
pub(super) struct Stage {
    pub(super) nodes: Range<usize>,
    has_heavy_systems: bool,
    /// Whether any of the stage's systems takes commands.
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
            was_timed = run_in_sequence(nodes, world, first, outcome);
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
        let cell = WorldCell::new(world);
        let nodes = &Nodes(nodes.as_mut_ptr());
        let errors = Mutex::new(Vec::new());
        graph.run(&workers, &|place| {
            let mut result = Ok(());
            turns.run(place, &mut || {
                // SAFETY: the graph gives each index of the stage once, and never runs conflicting nodes together. No
                // node of a stage runs alone.
                unsafe { (*{ nodes }.0.add(place)).update(cell, first.after(place as u64), &mut result) };
            });
            if let Err(error) = result {
                errors.lock().expect("pushing does not panic").push((place, error));
            }
        });
        let mut errors = errors.into_inner().expect("pushing does not panic");
        errors.stable_sort_by_key(|(place, _)| *place);
        errors.into_iter().for_each(|(_, error)| error.add_to(outcome));
    }
}

/// Returns whether any system was timed. Out of line, so that the loop has the registers to itself.
#[inline(never)]
fn run_in_sequence(
    nodes: &mut [Node],
    world: &mut World,
    mut now: Version,
    outcome: &mut Result<()>,
) -> bool {
    let cell = WorldCell::new(world);
    let mut was_timed = false;
    for node in nodes {
        // SAFETY: nothing else uses the world.
        if unsafe { node.update(cell, now, outcome) } {
            was_timed = true;
        }
        now = now.after(1);
    }
    was_timed
}

/// Runs neighbouring systems that take `&World`, in parallel where that pays. They write nothing, so they share a version.
pub(super) fn run_readers(nodes: &mut [Node], world: &mut World, outcome: &mut Result<()>) {
    assert!(nodes.iter().all(|node| node.only_reads_world));
    let since = nodes[0].last_run;
    // The world's own queries count changes from one version, and thread-bound resources are out of other threads' reach.
    let can_share = nodes.iter().all(|node| node.last_run == since) && !world.resources.has_non_send();
    let is_worthwhile =
        nodes.iter().filter(|node| node.is_heavy()).count() > 1 && world.workers().threads() > 1;
    let workers = (can_share && is_worthwhile).then(|| world.workers().clone());
    let start = world.store.now();
    let end = with_whole_world(world, since, |cell, now| match workers {
        Some(workers) => run_readers_in_parallel(nodes, cell, now, &workers, outcome),
        None => {
            for node in nodes.iter_mut() {
                // SAFETY: nothing else uses the world.
                unsafe {
                    cell.count_changes_from(node.last_run);
                    node.update(cell, now, outcome);
                }
            }
        }
    });
    // A system may have advanced the version, for example by taking a snapshot.
    nodes.iter_mut().filter(|node| node.last_run >= start).for_each(|node| node.last_run = end);
}

fn run_readers_in_parallel(
    nodes: &mut [Node],
    cell: WorldCell<'_>,
    now: Version,
    workers: &Workers,
    outcome: &mut Result<()>,
) {
    let mut turns: Vec<_> = nodes.iter_mut().map(|node| (node, Ok(()))).collect();
    // SAFETY: the nodes only read the world, and nothing else uses it.
    workers.for_each(&mut turns, |_, (node, result)| _ = unsafe { node.update(cell, now, result) });
    turns.into_iter().filter_map(|(_, result)| result.err()).for_each(|error| error.add_to(outcome));
}
