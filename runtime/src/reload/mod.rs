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
mod probation;
mod sources;

use std::fmt::Display;
use std::io::Write;
use std::time::{Duration, Instant, SystemTime};

use builder::{Builder, Progress};
#[doc(hidden)]
pub use cargo::Origin as __Origin;
use cargo::Recipe;
use handover::Handover;
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_core::diff::Precedence;
use kiln_ecs_macros::Event;
use probation::Probation;

use crate::app::{App, Frame, ResumeOptions, Tool};

/// Commands may be waiting for the next frame, so a game that cannot be saved is tried again at once, so many times.
const QUICK_TRIES: u32 = 30;
const BETWEEN_LATER_TRIES: Duration = Duration::from_secs(1);

/// What has come of saving a source file. An app that [reloads its code](crate::reload_code) sends it at the start of
/// a frame, and says the same on standard error.
#[derive(Event, Clone, Debug, PartialEq, Eq)]
#[event(opaque, clone)]
#[non_exhaustive]
pub enum CodeReload {
    /// Cargo has begun.
    Building,
    /// The program did not compile, or could not take the game over. The old one goes on.
    #[non_exhaustive]
    Failed {
        /// What is wrong.
        error: String,
    },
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
        self.add_tool(Reloader { handover, builder, has_started: false, probation: None, departure: None });
        Ok(())
    }
}

struct Reloader {
    handover: Handover,
    builder: Builder,
    has_started: bool,
    probation: Option<Probation>,
    departure: Option<Departure>,
}

/// A new program is ready.
struct Departure {
    built_at: SystemTime,
    failed_tries: u32,
    next_try: Instant,
}

fn tell(message: impl Display) {
    writeln!(std::io::stderr(), "kiln: {message}").ok();
}

fn fail(app: &mut App, reason: String) {
    tell(format_args!("the old code goes on\n{reason}"));
    app.world_mut().send(CodeReload::Failed { error: reason });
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

    /// Becomes the new program, if there is one. It returns only if it could not.
    fn leave(&mut self, app: &mut App) {
        let Some(departure) = self.departure.as_mut().filter(|own| own.next_try <= Instant::now()) else {
            return;
        };
        // A Cargo that ran on would replace the program under the new one, which could not wait for it either.
        let Some(_no_build) = self.builder.hold() else { return };
        match app.save() {
            Ok(game) => {
                let error = self.handover.restart(app, &game, departure.built_at);
                self.departure = None;
                fail(app, error.to_string());
            }
            Err(error) => {
                departure.failed_tries += 1;
                if departure.failed_tries == QUICK_TRIES {
                    fail(app, format!("{error}\nThe new code takes over as soon as the game can be saved."));
                }
                if departure.failed_tries >= QUICK_TRIES {
                    departure.next_try = Instant::now() + BETWEEN_LATER_TRIES;
                }
            }
        }
    }
}

impl Tool for Reloader {
    fn before_frame(&mut self, app: &mut App) -> Result<Frame> {
        if !self.has_started {
            self.take_over(app)?;
            self.handover.keep_program();
            self.has_started = true;
            self.probation = Some(Probation::begin(app));
            return Ok(Frame::Runs);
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
                    self.departure = Some(Departure { built_at, failed_tries: 0, next_try: Instant::now() });
                }
            }
        }
        self.leave(app);
        Ok(Frame::Runs)
    }

    fn after_frame(&mut self, app: &mut App, outcome: &Result<()>) {
        let Some(probation) = &mut self.probation else { return };
        probation.note_frame(app, outcome);
        if probation.is_over() {
            self.probation = None;
            self.handover.forget_game();
        }
    }
}

impl Drop for Reloader {
    /// A game that is quit is not resumed by the next start.
    fn drop(&mut self) {
        if self.probation.as_ref().is_some_and(Probation::is_going_well) && !std::thread::panicking() {
            self.handover.forget_game();
        }
    }
}
