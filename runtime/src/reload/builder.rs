//! The thread that watches the sources and runs Cargo.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, SendError, Sender, TryIter, channel};
use std::thread;
use std::time::{Duration, SystemTime};

use super::cargo::Recipe;
use super::sources::{Sources, Stamps, stamp_of};
use crate::diagnostic::Result;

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
    _interest: Arc<()>,
}

impl Builder {
    /// The running program was built from the sources as they were at `built_at`.
    pub(super) fn start(recipe: Recipe, built_at: SystemTime) -> Result<Self> {
        let (sender, progress) = channel();
        let interest = Arc::new(());
        let watched = Arc::downgrade(&interest);
        let work = move || watch(&recipe, built_at, &sender, || watched.strong_count() > 0);
        thread::Builder::new().name("kiln code reload".to_owned()).spawn(work)?;
        Ok(Self { progress, _interest: interest })
    }

    pub(super) fn progress(&self) -> TryIter<'_, Progress> {
        self.progress.try_iter()
    }
}

fn watch(
    recipe: &Recipe,
    mut built_at: SystemTime,
    progress: &Sender<Progress>,
    is_wanted: impl Fn() -> bool,
) -> Result<(), SendError<Progress>> {
    let mut program = stamp_of(&recipe.program);
    while is_wanted() {
        let sources = Sources::of(&recipe.program, &recipe.target_folder);
        let built_from = sources.stamps();
        // A file that was saved during the last build may not be in it.
        if !built_from.has_any_after(built_at) {
            while sources.stamps() == built_from && is_wanted() {
                thread::sleep(BETWEEN_LOOKS);
            }
        }
        wait_for_quiet(&sources, built_from);
        progress.send(Progress::Began)?;
        built_at = SystemTime::now();
        progress.send(match recipe.build() {
            Err(errors) => Progress::Failed(errors),
            Ok(()) if std::mem::replace(&mut program, stamp_of(&recipe.program)) == program => {
                Progress::Unchanged
            }
            Ok(()) => Progress::Built(built_at),
        })?;
    }
    Ok(())
}

fn wait_for_quiet(sources: &Sources, mut last: Stamps) {
    while std::mem::replace(&mut last, sources.stamps()) != last {
        thread::sleep(QUIET);
    }
}
