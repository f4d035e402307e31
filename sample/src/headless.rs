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
use sample::shark::Helm;
use serde_json::{Value, json};

#[cfg(target_family = "wasm")]
use crate::browser::is_joining;
use crate::game::Game;
#[cfg(not(target_family = "wasm"))]
use crate::network::is_joining;
use crate::options::Options;
use crate::report::{FRAME, milliseconds};

const USUAL_FRAMES: u64 = 600;

/// While the host's state is arriving, short frames keep the socket's buffer from filling.
const FRAME_WHILE_JOINING: Duration = Duration::from_millis(4);

pub fn run(app: App, options: &Options) -> Result<()> {
    let has_own_end = options.watches() || options.replay.is_some();
    let wanted = options.frames.or((!has_own_end).then_some(USUAL_FRAMES));
    let cannot_dump = |path: &Path, error| format!("cannot write `{}`: {error}", path.display());
    // Opened first, so that a bad path does not cost a long run.
    let dump = options
        .dump
        .as_deref()
        .map(|path| File::create(path).map(|file| (path, file)).map_err(|error| cannot_dump(path, error)));
    let dump = dump.transpose()?;
    let mut game = Game::start(app, options, wanted)?;
    let mut times = FrameTimes::default();
    let played = play(&mut game, options, wanted, &mut times);
    // A guest whose host has gone can still save.
    if let Some(path) =
        options.save.as_ref().filter(|_| played.is_ok() || game.boids() > 0 && options.join.is_some())
    {
        game.save()?.write(path)?;
    }
    let ControlFlow::Continue(frames) = played? else { return game.finish() };

    let world = game.app().world();
    if let Some((path, file)) = dump {
        write_boids(world, BufWriter::new(file)).map_err(|error| cannot_dump(path, error))?;
    }
    let mut summary = vec![
        ("boids", json!(game.boids())),
        ("frames", json!(game.as_match().map_or(frames, |game| game.tick().0))),
        ("threads", json!(world.workers().threads())),
        ("simd", json!(world.simd().name())),
        ("ms_per_frame", json!(times.median_milliseconds())),
        ("hash", json!(world.state_hash().to_string())),
    ];
    if let Some(game) = game.as_match() {
        summary.extend([("ticks", json!(game.tick().0)), ("rollbacks", json!(game.rollbacks()))]);
    }
    game.finish()?;
    print(&object(&summary)).map(drop)
}

/// Gives the number of frames, unless the reader of the output has gone.
fn play(
    game: &mut Game,
    options: &Options,
    wanted: Option<u64>,
    times: &mut FrameTimes,
) -> Result<ControlFlow<(), u64>> {
    let (mut frame, mut due, mut last) = (0, Instant::now(), Instant::now());
    while !game.is_over(frame, wanted) {
        let began = std::mem::replace(&mut last, Instant::now());
        let delta = if options.is_networked() {
            last - began
        } else {
            game.as_match().map_or(FRAME, Match::tick_length)
        };
        times.record(game.step(delta, Helm::default())?);
        if options.watches() {
            let ready = (frame == 0).then(|| json!({ "ready": true }).to_string());
            for line in
                ready.into_iter().chain(game.app().reloads().iter().map(|reload| reload_line(reload, frame)))
            {
                if print(&line)?.is_break() {
                    return Ok(ControlFlow::Break(()));
                }
            }
        }
        if options.watches() || options.is_networked() {
            due = Instant::now()
                .max(due + if is_joining(game.app().world()) { FRAME_WHILE_JOINING } else { FRAME });
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
        }
        frame += 1;
    }
    Ok(ControlFlow::Continue(frame))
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
