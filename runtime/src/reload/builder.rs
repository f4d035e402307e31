//! The thread that watches the sources and runs Cargo.

use std::sync::mpsc::{Receiver, SendError, Sender, TryIter, channel};
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::thread;
use std::time::{Duration, SystemTime};

use kiln_ecs_base::diagnostic::Result;

use super::cargo::Recipe;
use super::sources::{Sources, Stamps, files_blamed, stamp_of};

const BETWEEN_LOOKS: Duration = Duration::from_millis(50);
/// An editor that saves several files, or formats after saving, has finished when nothing has changed for so long.
const QUIET: Duration = Duration::from_millis(20);

pub(super) enum Progress {
    Began,
    Failed(String),
    Unchanged,
    /// From the sources as they were at this time.
    Built(SystemTime),
}

/// Dropping it ends the thread, once any build has ended.
pub(super) struct Builder {
    progress: Receiver<Progress>,
    /// Locked during each build.
    turn: Arc<Mutex<()>>,
}

impl Builder {
    /// The running program was built from the sources as they were at `built_at`.
    pub(super) fn start(recipe: Recipe, built_at: SystemTime) -> Result<Self> {
        let (sender, progress) = channel();
        let turn = Arc::default();
        let threads_turn = Arc::downgrade(&turn);
        let work = move || watch(&recipe, built_at, &sender, &threads_turn);
        thread::Builder::new().name("kiln code reload".to_owned()).spawn(work)?;
        Ok(Self { progress, turn })
    }

    pub(super) fn progress(&self) -> TryIter<'_, Progress> {
        self.progress.try_iter()
    }

    /// Keeps builds from starting, unless one is under way.
    pub(super) fn hold(&self) -> Option<MutexGuard<'_, ()>> {
        self.turn.try_lock().ok()
    }
}

fn watch(
    recipe: &Recipe,
    mut built_at: SystemTime,
    progress: &Sender<Progress>,
    turn: &Weak<Mutex<()>>,
) -> Result<(), SendError<Progress>> {
    let mut program = stamp_of(&recipe.program);
    let mut blamed = Vec::new();
    loop {
        let look = || Sources::of(&recipe.program, &recipe.target_folder, &blamed).stamps();
        let built_from = look();
        // A file that was saved during the last build may not be in it.
        if !built_from.has_any_after(built_at) {
            while look() == built_from && turn.strong_count() > 0 {
                thread::sleep(BETWEEN_LOOKS);
            }
        }
        wait_for_quiet(look, built_from);
        let Some(turn) = turn.upgrade() else { return Ok(()) };
        let _building = turn.lock();
        progress.send(Progress::Began)?;
        built_at = SystemTime::now();
        progress.send(match recipe.build() {
            Err(errors) => {
                blamed = files_blamed(&errors, &recipe.folder);
                Progress::Failed(errors)
            }
            Ok(()) if std::mem::replace(&mut program, stamp_of(&recipe.program)) == program => {
                Progress::Unchanged
            }
            Ok(()) => Progress::Built(built_at),
        })?;
    }
}

fn wait_for_quiet(look: impl Fn() -> Stamps, mut last: Stamps) {
    while std::mem::replace(&mut last, look()) != last {
        thread::sleep(QUIET);
    }
}
