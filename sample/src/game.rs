//! An app with a scene in it, set up as the command line says.

use std::fmt::Display;
use std::io::Write;
use std::time::Duration;
#[cfg(not(target_family = "wasm"))]
use std::time::Instant;

use kiln_ecs::baking::{Bake, BakeOptions};
use kiln_ecs::prelude::*;
use kiln_ecs::simd::SimdLevel;
use kiln_ecs::{ResumeOptions, ResumeReport, Workers};
use sample::boid::{Position, launch};
use sample::flock::Boid;
use sample::reef;
use sample::school::{Spawning, match_schools};

#[cfg(target_family = "wasm")]
use crate::browser::Instant;
use crate::options::{Options, Simd};

/// A frame of 1/60 s.
pub const FRAME: Duration = Duration::from_nanos(16_666_667);

pub struct Game {
    pub app: App,
    #[cfg_attr(not(feature = "window"), expect(dead_code, reason = "only the window looks into the scene"))]
    pub scene: SceneId,
}

impl Game {
    pub fn start(options: &Options) -> Result<Self> {
        let saved = options.resume.as_ref().map(SavedWorld::read).transpose()?;
        let mut world = World::new();
        world.insert_resource(Spawning { seed: options.seed, total: options.boids });
        if let Some(threads) = options.threads {
            world.set_workers(Workers::new(threads.into()));
        }
        if options.simd == Simd::Off {
            world.set_simd(SimdLevel::baseline());
        }
        let workers = world.workers().clone();
        let mut app = App::with_world(world)?;
        let is_live = options.watches() || !options.headless;
        let scene = match &options.scene {
            Some(path) if is_live => app.open_live(path)?,
            Some(path) => app.open(path)?,
            None => {
                let reef = Bake::new(reef::open(&Selection::all()), BakeOptions::new().workers(workers))?;
                if is_live { app.open_bake_live(reef)? } else { app.open_bake(reef)? }
            }
        };
        app.scene_warnings(scene).iter().for_each(tell);
        let mut game = Self { app, scene };
        if let Some(saved) = &saved {
            tell(game.resume(saved)?);
            let spawning = game.app.world_mut().resource_or_default::<Spawning>();
            spawning.total = options.boids.or(spawning.total);
        } else {
            // The first frame would do this too; done here, a run of no frames shows where the boids start.
            match_schools(game.app.world_mut())?;
            game.app.world_mut().run_system(launch)?;
        }
        (0..options.skip).try_for_each(|_| game.app.update_by(FRAME))?;
        Ok(game)
    }

    /// The saved scene is taken to be this game's, whatever its path was.
    pub fn resume(&mut self, saved: &SavedWorld) -> Result<&ResumeReport> {
        self.app.resume_with(saved, &ResumeOptions::new().match_by_order(true))
    }

    /// Runs a frame, and says how long that took.
    pub fn step(&mut self, delta: Duration) -> Result<Duration> {
        let started = Instant::now();
        self.app.update_by(delta)?;
        let time = started.elapsed();
        for reload in self.app.reloads() {
            match &reload.outcome {
                Ok(report) => report.pass.warnings.iter().chain(&report.patch.warnings).for_each(tell),
                Err(error) => tell(error),
            }
        }
        Ok(time)
    }

    pub fn boids(&self) -> usize {
        self.app.world().read::<&Position, With<Boid>>().count()
    }
}

/// Writes to standard error. If that is closed, there is nobody to tell.
pub fn tell(message: impl Display) {
    writeln!(std::io::stderr(), "{message}").ok();
}

pub fn milliseconds(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1000.0
}
