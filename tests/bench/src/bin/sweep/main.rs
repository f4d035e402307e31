//! Every public operation at two sizes, to find those whose cost grows faster than their job.
//!
//! Arguments choose rows by a part of their name, and `--size N` sets the smaller size. The larger is ten times that.

mod baking;
mod ecs;
mod links;
mod scenes;
mod stored;

use std::hint::black_box;
use std::time::{Duration, Instant};

use clap::Parser;

/// How often a row with a [`Job::Fixed`] repeats its operation.
const FEW: usize = 200;
const ROUNDS: usize = 3;
/// Cache misses alone can make each step this much dearer at ten times the size.
const TOLERANCE: f64 = 3.0;

/// How the work that a row asks for depends on its size.
#[derive(Clone, Copy)]
enum Job {
    /// It touches everything once.
    Linear,
    /// It touches as much at any size.
    Fixed,
}

struct Row {
    name: &'static str,
    job: Job,
    /// Sets up something of the given size, and times the operation on it.
    measure: fn(usize) -> Duration,
}

fn linear(name: &'static str, measure: fn(usize) -> Duration) -> Row {
    Row { name, job: Job::Linear, measure }
}

fn fixed(name: &'static str, measure: fn(usize) -> Duration) -> Row {
    Row { name, job: Job::Fixed, measure }
}

fn time<R>(work: impl FnOnce() -> R) -> Duration {
    let start = Instant::now();
    let result = black_box(work());
    let elapsed = start.elapsed();
    drop(result);
    elapsed
}

fn time_each<T, R>(items: impl IntoIterator<Item = T>, mut work: impl FnMut(T) -> R) -> Duration {
    time(|| items.into_iter().for_each(|item| drop(black_box(work(item)))))
}

/// [`FEW`] different places below `size`, spread evenly.
fn scattered(size: usize) -> impl Iterator<Item = usize> {
    (0..FEW).map(move |at| at * size / FEW)
}

#[derive(Parser)]
struct Options {
    #[arg(long, default_value_t = 2000, value_parser = clap::value_parser!(u32).range(FEW as i64..))]
    size: u32,
    rows: Vec<String>,
}

fn main() {
    let options = Options::parse();
    let size = options.size as usize;
    let is_chosen =
        |row: &Row| options.rows.is_empty() || options.rows.iter().any(|part| row.name.contains(part));
    let rows =
        [ecs::rows(), links::rows(), stored::rows(), scenes::rows(), baking::rows()].into_iter().flatten();
    println!(
        "| Operation | µs at {size} | µs at {} | Growth | Its job's |\n|---|--:|--:|--:|--:|",
        size * 10
    );
    let mut too_steep = 0;
    for row in rows.filter(is_chosen) {
        let best = |size| (0..ROUNDS).map(|_| (row.measure)(size)).min().unwrap().as_secs_f64() * 1e6;
        let small = best(size);
        let large = best(size * 10);
        let expected = match row.job {
            Job::Linear => 10.0,
            Job::Fixed => 1.0,
        };
        let growth = large / small;
        let is_steep = growth > expected * TOLERANCE;
        too_steep += usize::from(is_steep);
        let mark = if is_steep { " **too steep**" } else { "" };
        println!("| {} | {small:.1} | {large:.1} | {growth:.1}×{mark} | {expected}× |", row.name);
    }
    println!("\n{too_steep} grew more than {TOLERANCE} times as fast as their job.");
}
