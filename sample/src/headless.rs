//! Running without a window.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::ops::ControlFlow;
use std::path::Path;
use std::time::{Duration, Instant};

use kiln_ecs::prelude::*;
use sample::boid::{Heading, Position};
use sample::flock::Boid;
use serde_json::{Value, json};

use crate::game::{FRAME, Game, milliseconds};
use crate::options::Options;

const USUAL_FRAMES: u64 = 600;

pub fn run(mut game: Game, options: &Options) -> Result<()> {
    let frames = options.frames.unwrap_or(if options.watches() { u64::MAX } else { USUAL_FRAMES });
    let cannot_dump = |path: &Path, error| format!("cannot write `{}`: {error}", path.display());
    // Opened first, so that a bad path does not cost a long run.
    let dump = options
        .dump
        .as_deref()
        .map(|path| File::create(path).map(|file| (path, file)).map_err(|error| cannot_dump(path, error)));
    let dump = dump.transpose()?;
    let mut times = FrameTimes::default();
    let mut due = Instant::now();
    for frame in 0..frames {
        times.record(game.step(FRAME)?);
        if options.watches() {
            let ready = (frame == 0).then(|| json!({ "ready": true }).to_string());
            for line in
                ready.into_iter().chain(game.app.reloads().iter().map(|reload| reload_line(reload, frame)))
            {
                if print(&line)?.is_break() {
                    return Ok(());
                }
            }
            due = Instant::now().max(due + FRAME);
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
        }
    }
    let world = game.app.world();
    if let Some((path, file)) = dump {
        write_boids(world, BufWriter::new(file)).map_err(|error| cannot_dump(path, error))?;
    }
    if let Some(path) = &options.save {
        game.app.save()?.write(path)?;
    }
    let summary = object(&[
        ("boids", json!(game.boids())),
        ("frames", json!(frames)),
        ("threads", json!(world.workers().threads())),
        ("simd", json!(world.simd().name())),
        ("ms_per_frame", json!(times.median_milliseconds())),
        ("hash", json!(world.state_hash().to_string())),
    ]);
    print(&summary).map(drop)
}

fn reload_line(reload: &Reload, frame: u64) -> String {
    match &reload.outcome {
        Ok(report) => object(&[
            ("reload", json!("ok")),
            ("frame", json!(frame)),
            ("bakers_run", json!(report.pass.bakers_run.len())),
            ("ms", json!(milliseconds(report.duration))),
            ("entities_patched", json!(report.patch.entities())),
        ]),
        Err(error) => object(&[("reload", json!("failed")), ("error", json!(error.to_string()))]),
    }
}

/// A JSON object with its keys in the given order.
fn object(fields: &[(&str, Value)]) -> String {
    let fields: Vec<_> = fields.iter().map(|(key, value)| format!("\"{key}\":{value}")).collect();
    format!("{{{}}}", fields.join(","))
}

/// Says to stop if the reader has gone.
fn print(line: &str) -> Result<ControlFlow<()>> {
    match writeln!(io::stdout(), "{line}") {
        Ok(()) => Ok(ControlFlow::Continue(())),
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(ControlFlow::Break(())),
        Err(error) => Err(format!("cannot write the result: {error}").into()),
    }
}

fn write_boids(world: &World, mut out: impl Write) -> io::Result<()> {
    let mut boids = world.read::<(Entity, &Position, &Heading), With<Boid>>();
    writeln!(out, "entity,flock,px,py,pz,hx,hy,hz")?;
    for (flock, boid) in boids.shared_values::<Boid>().iter().enumerate() {
        for (entity, &Position(p), &Heading(h)) in boids.with_shared(boid).iter() {
            writeln!(out, "{},{flock},{},{},{},{},{},{}", entity.to_bits(), p.x, p.y, p.z, h.x, h.y, h.z)?;
        }
    }
    out.flush()
}

/// How many frames took each time. Times keep four digits, so that a run without end needs bounded memory.
#[derive(Default)]
struct FrameTimes(BTreeMap<u64, u64>);

impl FrameTimes {
    fn record(&mut self, time: Duration) {
        let nanoseconds = time.as_nanos() as u64;
        let unit = 10_u64.pow(nanoseconds.max(1).ilog10().saturating_sub(3));
        *self.0.entry(nanoseconds / unit * unit).or_default() += 1;
    }

    fn median_milliseconds(&self) -> f64 {
        let half = self.0.values().sum::<u64>() / 2;
        let mut seen = 0;
        let median = self.0.iter().find(|&(_, count)| {
            seen += count;
            seen > half
        });
        median.map_or(0.0, |(&nanoseconds, _)| nanoseconds as f64 / 1e6)
    }
}
