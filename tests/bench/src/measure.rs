//! Timing contenders side by side.

use std::hint::black_box;
use std::time::{Duration, Instant};

use crate::rows::{Row, Who};

/// Runs before the results are compared.
const CHECKED_RUNS: u32 = 3;
/// Sums in another order differ in their last digits.
const TOLERANCE: f64 = 1e-5;

pub trait Trial {
    fn run(&mut self, runs: u32) -> Duration;
    /// A number that depends on all the work so far.
    fn digest(&mut self) -> f64;
}

struct Closures<S, R, D>(S, R, D);

impl<S, R: FnMut(&mut S, u32) -> Duration, D: FnMut(&mut S) -> f64> Trial for Closures<S, R, D> {
    fn run(&mut self, runs: u32) -> Duration {
        self.1(&mut self.0, runs)
    }

    fn digest(&mut self) -> f64 {
        self.2(&mut self.0)
    }
}

pub fn trial<S: 'static>(
    state: S,
    mut run: impl FnMut(&mut S) + 'static,
    digest: impl FnMut(&mut S) -> f64 + 'static,
) -> Box<dyn Trial> {
    let timed = move |state: &mut S, runs| time(|| (0..runs).for_each(|_| run(black_box(state))));
    Box::new(Closures(state, timed, digest))
}

/// The slowest of the frames that fill a new world.
pub fn worst_frame<S: 'static>(
    start: fn() -> S,
    frame: fn(&mut S),
    digest: fn(&mut S) -> f64,
) -> Box<dyn Trial> {
    let fill = move |state: &mut S| {
        *state = start();
        (0..100).map(|_| time(|| frame(state))).max().unwrap_or_default()
    };
    Box::new(Closures(start(), move |state: &mut S, runs| (0..runs).map(|_| fill(state)).sum(), digest))
}

fn time(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

pub struct Entry {
    pub row: Row,
    pub who: Who,
    /// A contender may enter with several; its fastest counts.
    pub idiom: &'static str,
    pub set_up: fn() -> Box<dyn Trial>,
}

/// Lists one contender's entries.
macro_rules! entries {
    ($who:ident; $($row:ident $idiom:literal $(as $other:ident)? => $set_up:expr,)*) => {
        pub fn entries() -> Vec<$crate::measure::Entry> {
            vec![$($crate::measure::Entry {
                row: $crate::rows::Row::$row,
                who: [$($crate::rows::Who::$other,)? $crate::rows::Who::$who][0],
                idiom: $idiom,
                set_up: || $set_up,
            }),*]
        }
    };
}

pub(crate) use entries;

#[derive(Clone, Copy)]
pub struct Timing {
    pub who: Who,
    pub idiom: &'static str,
    /// The median, in microseconds.
    pub median: f64,
    /// Half the range between the quartiles, as a share of the median.
    pub spread: f64,
}

pub struct Comparison {
    pub row: Row,
    pub timings: Vec<Timing>,
}

impl Comparison {
    pub fn fastest(&self, is_counted: impl Fn(Who) -> bool) -> Option<Timing> {
        self.timings
            .iter()
            .copied()
            .filter(|timing| is_counted(timing.who))
            .min_by(|a, b| a.median.total_cmp(&b.median))
    }

    /// The best peer, and how many times faster Kiln is.
    pub fn ratio(&self) -> Option<(Who, f64)> {
        let rival = self.fastest(Who::is_peer)?;
        Some((rival.who, rival.median / self.fastest(|who| who == Who::Kiln)?.median))
    }
}

pub fn compare(row: Row, entries: Vec<&Entry>, rounds: usize) -> Result<Comparison, String> {
    let mut trials: Vec<_> = entries.iter().map(|entry| (entry.set_up)()).collect();
    let digests =
        trials.iter_mut().map(|trial| (trial.run(CHECKED_RUNS), trial.digest()).1).collect::<Vec<_>>();
    for (entry, &digest) in entries.iter().zip(&digests) {
        if !digest.is_normal() || (digest / digests[0] - 1.0).abs() > TOLERANCE {
            return Err(format!(
                "{row:?}: {} ({}) gives {digest}, but Kiln gives {}",
                entry.who, entry.idiom, digests[0]
            ));
        }
    }
    let (runs, mut times) = (row.spec().runs, vec![Vec::new(); trials.len()]);
    for round in 0..rounds {
        // Each starts first in turn, and warms the caches before it is timed.
        for at in (0..trials.len()).map(|at| (at + round) % entries.len()) {
            trials[at].run(runs.div_ceil(4));
            times[at].push(trials[at].run(runs).as_secs_f64() * 1e6 / f64::from(runs));
        }
    }
    let timings = entries.iter().zip(&mut times).map(|(entry, times)| {
        times.sort_by(f64::total_cmp);
        let [low, median, high] = [1, 2, 3].map(|quarters| times[rounds * quarters / 4]);
        Timing { who: entry.who, idiom: entry.idiom, median, spread: (high - low) / 2.0 / median }
    });
    Ok(Comparison { row, timings: timings.collect() })
}
