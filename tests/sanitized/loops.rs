//! The tests of loops once more, in an optimised crate: only that rewrites `for` loops and uses wide instructions.

#[path = "../tests/ecs/changes.rs"]
mod changes;
#[path = "../tests/ecs/determinism.rs"]
mod determinism;
#[path = "../tests/ecs/for_loops.rs"]
mod for_loops;
#[path = "../tests/ecs/parallel.rs"]
mod parallel;
#[path = "../tests/ecs/queries.rs"]
mod queries;
#[allow(dead_code, unused_imports, reason = "it serves all of the core's tests")]
#[path = "../tests/ecs/support.rs"]
mod support;
