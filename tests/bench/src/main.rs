//! Runs each workload on Kiln, its peers and plain Rust, in interleaved rounds, and prints a table.

mod boids;
mod chart;
mod components;
mod contenders;
mod everyday;
mod games;
mod measure;
mod places;
mod reactions;
mod rollback;
mod rows;
mod spellings;
mod table;

use std::path::PathBuf;

use clap::Parser;

/// Every contender gets this many threads, the caller included.
pub const THREADS: usize = 2;

#[derive(Parser)]
#[command(about)]
struct Options {
    /// Runs only the rows whose titles contain one of these.
    filters: Vec<String>,
    /// How often each contender takes its turn.
    #[arg(long, default_value_t = 15, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    /// Also draws the ratios, as SVG.
    #[arg(long)]
    chart: Option<PathBuf>,
    /// Leaves out the peers, to profile Kiln.
    #[arg(long)]
    alone: bool,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let options = Options::parse();
    rayon::ThreadPoolBuilder::new().num_threads(THREADS).use_current_thread().build_global()?;
    let entries = contenders::entries();
    let is_chosen = |title: &str| {
        options.filters.is_empty()
            || options.filters.iter().any(|filter| title.to_lowercase().contains(&filter.to_lowercase()))
    };
    let mut results = Vec::new();
    for &row in rows::Row::ALL.iter().filter(|row| is_chosen(row.spec().title)) {
        let entries = entries
            .iter()
            .filter(|entry| entry.row == row && (!options.alone || entry.who == rows::Who::Kiln));
        let result = measure::compare(row, entries.collect(), options.rounds.into())?;
        eprint!("{}", table::details(&result));
        results.push(result);
    }
    print!("{}", table::markdown(&results));
    if let Some(path) = options.chart {
        std::fs::write(path, chart::svg(&results))?;
    }
    Ok(())
}
