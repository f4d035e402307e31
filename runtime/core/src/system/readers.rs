//! Running neighbouring systems that take `&World`, at once where that pays.
#![allow(unsafe_code)]

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::workers::Workers;

use super::lent::{Lent, lend_alone};
use super::node::Node;
use crate::storage::Version;
use crate::world::World;

/// None of them changes the world, so they share one version, whether or not they run at once.
pub(super) fn run(nodes: &mut [Node], world: &mut World, outcome: &mut Result<()>) {
    assert!(nodes.iter().all(|node| node.only_reads_world));
    let since = nodes[0].last_run;
    // The world's own queries count changes from one version, and thread-bound resources are out of other threads' reach.
    let can_share = nodes.iter().all(|node| node.last_run == since) && !world.resources.has_non_send();
    let is_worthwhile =
        nodes.iter().filter(|node| node.is_heavy()).count() > 1 && world.workers().threads() > 1;
    let workers = (can_share && is_worthwhile).then(|| world.workers().clone());
    let start = world.store.now();
    let end = lend_alone(world, since, |lent, now| match workers {
        Some(workers) => run_at_once(nodes, lent, now, &workers, outcome),
        None => {
            for node in nodes.iter_mut() {
                // SAFETY: nothing else uses the world.
                unsafe {
                    lent.count_changes_from(node.last_run);
                    node.update(lent, now, outcome);
                }
            }
        }
    });
    // One of them may have moved the clock.
    nodes.iter_mut().filter(|node| node.last_run >= start).for_each(|node| node.last_run = end);
}

fn run_at_once(
    nodes: &mut [Node],
    lent: Lent<'_>,
    now: Version,
    workers: &Workers,
    outcome: &mut Result<()>,
) {
    let mut turns: Vec<_> = nodes.iter_mut().map(|node| (node, Ok(()))).collect();
    // SAFETY: they only read the world, and nothing else uses it.
    workers.for_each(&mut turns, |_, (node, result)| _ = unsafe { node.update(lent, now, result) });
    turns.into_iter().filter_map(|(_, result)| result.err()).for_each(|error| error.add_to(outcome));
}
