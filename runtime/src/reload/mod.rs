//! Reloading Rust code while the game keeps running.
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
//!
//! # The build
//!
//! Cargo repeats the build that made the program: from the same folder, with the same packages, features, `--config`,
//! target and profile. Whatever that build read is watched: the sources of path dependencies, manifests, the files that
//! `include_str!` names, and the files that build scripts watch. The files of live scenes are left out, since they are
//! patched in without a build.
//!
//! Cargo gets the game's environment. If you start the game without `cargo run`, set variables such as `RUSTFLAGS` for
//! the game too. A save during a build causes another build. If the game ends during a build, by Ctrl-C or otherwise,
//! Cargo ends with it.
//!
//! # The handover
//!
//! Once the game is saved, the destroy hooks run and the world is dropped. The process becomes the new program, with
//! the arguments and the working directory that it started with. The new program sets itself up as always. In its first
//! `update` it resumes the game, and catches up with what its scenes bake to now. Where the game and a scene have both
//! changed a field, the scene wins, as in a live patch.
//!
//! If the game cannot be saved, as while commands wait for a later frame, Kiln says why, and the new code takes over
//! once it can be saved.

mod builder;
mod cargo;
mod crash_guard;
mod handover;
mod sources;

use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use builder::{Builder, Progress};
use cargo::BuildCommand;
#[doc(hidden)]
pub use cargo::OriginalBuild as __OriginalBuild;
use crash_guard::CrashGuard;
use handover::{Handover, tell};
use kiln_ecs_base::data::type_default::allow_type_defaults;
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_core::diff::Precedence;
use kiln_ecs_macros::Event;

use crate::app::{App, Frame, ResumeOptions, Tool};

/// Saving fails while commands wait for the next frame, so it is retried in this many frames before that is reported.
const QUICK_TRIES: u32 = 30;
const BETWEEN_LATER_TRIES: Duration = Duration::from_secs(1);

/// The progress of a code reload. An app that [reloads its code](crate::reload_code) sends this event at the start of a
/// frame, and prints the same on standard error.
#[derive(Event, Clone, Debug, PartialEq, Eq)]
#[event(opaque, clone)]
#[non_exhaustive]
pub enum CodeReload {
    /// Cargo has started to build.
    Building,
    /// The new program did not compile, or could not resume the game. The old program keeps running.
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
    /// What `reload_code!` expands to.
    #[doc(hidden)]
    pub fn __reload_code(&mut self, original: __OriginalBuild) -> Result<()> {
        if !cfg!(unix) {
            let error = Error::new(
                ErrorKind::Setup,
                "code can be reloaded only on Linux, macOS and other Unix systems",
            );
            return Err(error.with_help("save the game before rebuilding, and resume it afterwards"));
        }
        let handover = Handover::open()?;
        let command = BuildCommand::new(original, handover.program())?;
        let live_files = LiveFiles::default();
        live_files.update(self);
        let shared = live_files.clone();
        let builder = Builder::start(command, handover.built_at(), move |file| shared.contains(file))?;
        self.add_tool(Reloader {
            handover,
            builder,
            live_files,
            has_started: false,
            crash_guard: None,
            restart: None,
        });
        Ok(())
    }
}

struct Reloader {
    handover: Handover,
    builder: Builder,
    live_files: LiveFiles,
    has_started: bool,
    crash_guard: Option<CrashGuard>,
    restart: Option<PendingRestart>,
}

/// A new program has been built, and is waiting for the game to be saved.
struct PendingRestart {
    built_at: SystemTime,
    failed_tries: u32,
    next_try: Instant,
}

fn fail(app: &mut App, reason: String) {
    tell(format_args!("the old code goes on\n{reason}"));
    app.world_mut().send(CodeReload::Failed { error: reason });
}

impl Reloader {
    /// Resumes the game that an earlier program saved, if there is one.
    fn resume_saved_game(&mut self, app: &mut App) -> Result<()> {
        let Some(game) = self.handover.waiting_game() else { return Ok(()) };
        allow_type_defaults();
        let options = ResumeOptions::new().precedence(Precedence::Scene).match_by_order(true);
        let report = match game.and_then(|game| app.resume_with(&game, &options).cloned()) {
            Ok(report) => report,
            Err(error) => return Err(self.handover.give_back(app, error)),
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

    /// Becomes the new program, if one has been built and the game can be saved.
    fn restart_if_built(&mut self, app: &mut App) -> Result<()> {
        let Some(restart) = self.restart.as_mut().filter(|pending| pending.next_try <= Instant::now()) else {
            return Ok(());
        };
        // A running Cargo would overwrite the new program, which could not wait for that process either.
        let Some(_no_build) = self.builder.pause() else { return Ok(()) };
        match app.save() {
            Ok(game) => {
                let built_at = restart.built_at;
                self.restart = None;
                match self.handover.keep_game(&game) {
                    Ok(()) => {
                        // If no program starts, the saved game must outlive this process.
                        self.crash_guard = None;
                        return Err(self.handover.restart(app, built_at));
                    }
                    Err(error) => fail(app, error.to_string()),
                }
            }
            Err(error) => {
                restart.failed_tries += 1;
                if restart.failed_tries == QUICK_TRIES {
                    fail(app, format!("{error}\nThe new code takes over as soon as the game can be saved."));
                }
                if restart.failed_tries >= QUICK_TRIES {
                    restart.next_try = Instant::now() + BETWEEN_LATER_TRIES;
                }
            }
        }
        Ok(())
    }
}

impl Tool for Reloader {
    fn before_frame(&mut self, app: &mut App) -> Result<Frame> {
        self.live_files.update(app);
        if !self.has_started {
            self.resume_saved_game(app)?;
            self.handover.keep_program();
            self.has_started = true;
            self.crash_guard = Some(CrashGuard::begin(app));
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
                    self.restart =
                        Some(PendingRestart { built_at, failed_tries: 0, next_try: Instant::now() });
                }
            }
        }
        self.restart_if_built(app)?;
        Ok(Frame::Runs)
    }

    fn after_frame(&mut self, app: &mut App, outcome: &Result<()>) {
        let Some(crash_guard) = &mut self.crash_guard else { return };
        crash_guard.note_frame(app, outcome);
        if crash_guard.is_over() {
            self.crash_guard = None;
            self.handover.forget_game();
        }
    }
}

impl Drop for Reloader {
    /// Deletes the saved game on a normal exit, so that the next start does not resume it.
    fn drop(&mut self) {
        if self.crash_guard.as_ref().is_some_and(CrashGuard::is_going_well) && !std::thread::panicking() {
            self.handover.forget_game();
        }
    }
}

/// The app's live scenes, shared with the builder's thread so that it can ignore their files.
#[derive(Clone, Default)]
struct LiveFiles {
    #[cfg(feature = "live")]
    bakes: std::sync::Arc<std::sync::Mutex<Vec<crate::live::SharedBake>>>,
}

#[cfg(feature = "live")]
impl LiveFiles {
    fn update(&self, app: &App) {
        let bakes = app.world().scenes().filter_map(|scene| Some(app.live_scene(scene)?.shared_bake()));
        if let Ok(mut known) = self.bakes.lock() {
            *known = bakes.collect();
        }
    }

    fn contains(&self, file: &Path) -> bool {
        let Ok(file) = file.canonicalize() else { return false };
        // Copied, since a bake stays locked for a whole pass and frames must not wait for that.
        let bakes = self.bakes.lock().map(|known| known.clone()).unwrap_or_default();
        bakes.iter().any(|bake| {
            let bake = bake.lock();
            let scene = bake.scene();
            scene.files().iter().any(|own| scene.resolve(own).canonicalize().is_ok_and(|own| own == file))
        })
    }
}

#[cfg(not(feature = "live"))]
impl LiveFiles {
    fn update(&self, _: &App) {}

    fn contains(&self, _: &Path) -> bool {
        false
    }
}
