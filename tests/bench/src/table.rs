//! The results as text.

use crate::measure::{Comparison, Timing};
use crate::rows::Who;

fn cell(timing: Timing) -> String {
    let decimals = (2 - timing.median.log10().floor() as i32).max(0) as usize;
    format!("{:.decimals$} ±{:.0}%", timing.median, timing.spread * 100.0)
}

/// Every idiom of every contender.
pub fn details(result: &Comparison) -> String {
    let lines = result
        .timings
        .iter()
        .map(|&timing| format!("  {:>16} µs  {} {}\n", cell(timing), timing.who, timing.idiom));
    format!("{}\n{}", result.row.spec().title, lines.collect::<String>())
}

pub fn markdown(results: &[Comparison]) -> String {
    let mut table =
        "| Workload, µs | Kiln | bevy | hecs | Best other | Plain Rust | Kiln's lead |\n".to_owned();
    table += "|---|--:|--:|--:|--:|--:|--:|\n";
    for result in results {
        let spec = result.row.spec();
        let [kiln, bevy, hecs, limit] = [Who::Kiln, Who::Bevy, Who::Hecs, Who::Limit]
            .map(|wanted| result.fastest(|who| who == wanted).map(cell).unwrap_or_default());
        let other = result.fastest(|who| who.is_peer() && who != Who::Bevy && who != Who::Hecs);
        let other = other.map(|timing| format!("{} {}", timing.who, cell(timing))).unwrap_or_default();
        let lead = result.ratio().map(|(rival, ratio)| format!("{ratio:.2}× {rival}")).unwrap_or_default();
        table += &format!("| {} | {kiln} | {bevy} | {hecs} | {other} | {limit} | {lead} |\n", spec.title);
    }
    table
}
