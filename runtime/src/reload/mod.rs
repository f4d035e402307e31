//! Reloading Rust code while the game goes on.
//!
//! When a source file is saved, Cargo builds the program in the background. Then, between two frames, the game is saved,
//! and the process becomes the new program, which resumes it at its first frame.
//!
//! ```no_run
//! use kiln_ecs::prelude::*;
//!
//! let mut app = App::new()?;
//! kiln_ecs::reload_code!(app)?;
//! loop {
//!     app.update()?;
//! }
//! # Ok::<(), kiln_ecs::Error>(())
//! ```

mod builder;
mod cargo;
mod handover;
mod sources;

use std::fmt::Display;
use std::io::Write;
use std::time::{Duration, Instant, SystemTime};

use builder::{Builder, Progress};
#[doc(hidden)]
pub use cargo::Origin as __Origin;
use cargo::Recipe;
use handover::Handover;
use kiln_ecs_macros::Event;

use crate::app::{App, Frame, ResumeOptions, Tool};
use crate::diagnostic::{Error, ErrorKind, Result};
use crate::diff::Precedence;

/// A program that lasts so long has taken the state over. Until then the saved game is kept, in case it crashes.
const PROBATION: Duration = Duration::from_secs(1);
/// A game that cannot be saved is tried again for so many frames, since commands may be waiting for the next.
const TRIES_TO_SAVE: u32 = 30;

/// What has come of saving a source file. An app that [reloads its code](crate::reload_code) sends it at the start of
/// a frame, and says the same on standard error.
#[derive(Event, Clone, Debug, PartialEq, Eq)]
#[event(opaque, clone)]
#[non_exhaustive]
pub enum CodeReload {
    /// Cargo has begun.
    Building,
    /// The program did not compile, or could not take the game over; the text says why. The old one goes on.
    Failed(String),
    /// Cargo found nothing to do.
    Unchanged,
    /// This is the new program's first frame.
    Restarted,
}

impl App {
    #[doc(hidden)]
    pub fn __reload_code(&mut self, origin: __Origin) -> Result<()> {
        if !cfg!(unix) {
            let error = Error::new(
                ErrorKind::Setup,
                "code can be reloaded only on Linux, macOS and other Unix systems",
            );
            return Err(error.with_help("save the game before rebuilding, and resume it afterwards"));
        }
        let handover = Handover::open()?;
        let recipe = Recipe::new(origin, handover.program())?;
        let builder = Builder::start(recipe, handover.built_at())?;
        self.add_tool(Reloader { handover, builder, stage: Stage::Starting });
        Ok(())
    }
}

struct Reloader {
    handover: Handover,
    builder: Builder,
    stage: Stage,
}

#[derive(Clone, Copy)]
enum Stage {
    Starting,
    OnProbation(Instant),
    Running,
    /// A new program is ready.
    Leaving {
        built_at: SystemTime,
        tries_left: u32,
    },
}

fn tell(message: impl Display) {
    writeln!(std::io::stderr(), "kiln: {message}").ok();
}

fn fail(app: &mut App, reason: String) {
    tell(format_args!("the old code goes on\n{reason}"));
    app.world_mut().send(CodeReload::Failed(reason));
}

impl Reloader {
    /// Takes over the game that an earlier program has left, if there is one.
    fn take_over(&mut self, app: &mut App) -> Result<()> {
        let Some(game) = self.handover.waiting_game() else { return Ok(()) };
        let options = ResumeOptions::new().precedence(Precedence::Scene).match_by_order(true);
        let report = match game.and_then(|game| app.resume_with(&game, &options).cloned()) {
            Ok(report) => report,
            Err(error) => return Err(self.handover.give_back(error)),
        };
        match self.handover.refusal() {
            Some(reason) => fail(app, reason),
            None => {
                tell(format_args!("the game goes on with the new code\n{report}").to_string().trim_end());
                app.world_mut().send(CodeReload::Restarted);
            }
        }
        Ok(())
    }

    /// It returns only if it could not.
    fn leave(&mut self, app: &mut App, built_at: SystemTime, tries_left: u32) {
        self.stage = Stage::Running;
        match app.save() {
            Ok(game) => {
                let error = self.handover.restart(app, &game, built_at);
                fail(app, error.to_string());
            }
            Err(_) if tries_left > 0 => self.stage = Stage::Leaving { built_at, tries_left: tries_left - 1 },
            Err(error) => fail(app, error.to_string()),
        }
    }
}

impl Tool for Reloader {
    fn before_frame(&mut self, app: &mut App) -> Result<Frame> {
        match self.stage {
            Stage::Starting => {
                self.take_over(app)?;
                self.handover.keep_program();
                self.stage = Stage::OnProbation(Instant::now());
                return Ok(Frame::Runs);
            }
            Stage::OnProbation(start) if start.elapsed() >= PROBATION => {
                self.handover.forget_game();
                self.stage = Stage::Running;
            }
            _ => {}
        }
        for progress in self.builder.progress() {
            match progress {
                Progress::Began => {
                    tell("building");
                    app.world_mut().send(CodeReload::Building);
                }
                Progress::Failed(errors) => fail(app, errors),
                Progress::Unchanged => app.world_mut().send(CodeReload::Unchanged),
                Progress::Built(built_at) => {
                    self.stage = Stage::Leaving { built_at, tries_left: TRIES_TO_SAVE }
                }
            }
        }
        if let Stage::Leaving { built_at, tries_left } = self.stage {
            self.leave(app, built_at, tries_left);
        }
        Ok(Frame::Runs)
    }
}
