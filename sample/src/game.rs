//! The running game: an app by itself, or a match of sharks.

use std::time::Duration;
#[cfg(not(target_family = "wasm"))]
use std::time::Instant;

use kiln_ecs::prelude::*;
use kiln_ecs::{Replay, Tick};
use sample::boid::Position;
use sample::flock::Boid;
use sample::shark::Helm;

#[cfg(target_family = "wasm")]
use crate::browser::Instant;
use crate::options::Options;
use crate::report::tell;

pub enum Game {
    Alone(Box<App>),
    /// With the seed of this player's script, unless the keys steer.
    Match(Box<Match<Helm>>, Option<u64>),
}

impl Game {
    /// A match ends after so many `ticks`.
    pub fn start(app: App, options: &Options, ticks: Option<u64>) -> Result<Self> {
        let mut game = match &options.replay {
            _ if !options.is_match() => return Ok(Self::Alone(Box::new(app))),
            #[cfg(not(target_family = "wasm"))]
            None if options.is_networked() => crate::network::start(app, options)?,
            None => Match::local(app)?,
            Some(path) => {
                let replay = Replay::read(path)?;
                if replay.is_cut_short() {
                    tell(format_args!(
                        "warning: the replay was cut short, and is whole up to tick {}",
                        replay.ticks().end
                    ));
                }
                Match::replay(app, &replay)?
            }
        };
        options.record.iter().try_for_each(|path| game.record(path))?;
        ticks.into_iter().for_each(|ticks| game.end_at(Tick(ticks)));
        Ok(Self::Match(Box::new(game), options.script.or(options.headless.then_some(0))))
    }

    pub fn app(&self) -> &App {
        match self {
            Self::Alone(app) => app,
            Self::Match(game, _) => game.app(),
        }
    }

    pub fn as_match(&self) -> Option<&Match<Helm>> {
        match self {
            Self::Alone(_) => None,
            Self::Match(game, _) => Some(game),
        }
    }

    /// Whether there is nothing left to do after so many frames, of the `wanted` number.
    pub fn is_over(&self, frames: u64, wanted: Option<u64>) -> bool {
        self.as_match().map_or(wanted.is_some_and(|wanted| frames >= wanted), Match::is_over)
    }

    /// Runs a frame, and says how long that took.
    pub fn step(&mut self, delta: Duration, keys: Helm) -> Result<Duration> {
        let started = Instant::now();
        match self {
            Self::Alone(app) => app.update_by(delta)?,
            Self::Match(game, Some(seed)) => {
                game.update_with(delta, |_, tick| [Helm::scripted(*seed, tick)])?
            }
            Self::Match(game, None) => game.update_by(delta, &[keys])?,
        }
        let time = started.elapsed();
        for reload in self.app().reloads() {
            match &reload.outcome {
                Ok(report) => report.pass.warnings.iter().chain(&report.patch.warnings).for_each(tell),
                Err(error) => tell(error),
            }
        }
        Ok(time)
    }

    pub fn save(&mut self) -> Result<SavedWorld> {
        match self {
            Self::Alone(app) => app.save(),
            Self::Match(game, _) => game.save(),
        }
    }

    /// Gives the report.
    #[cfg(feature = "window")]
    pub fn resume(&mut self, saved: &SavedWorld) -> Result<String> {
        match self {
            Self::Alone(app) => crate::setup::resume(app, saved),
            Self::Match(game, _) => game.intervene(|app| crate::setup::resume(app, saved))?,
        }
    }

    /// Writes the end of the replay, if one is being recorded.
    pub fn finish(self) -> Result<()> {
        match self {
            Self::Alone(_) => Ok(()),
            Self::Match(game, _) => game.finish().map(drop),
        }
    }

    pub fn boids(&self) -> usize {
        self.app().world().read::<&Position, With<Boid>>().count()
    }
}
