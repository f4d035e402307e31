//! The thread that watches the sources and runs Cargo.

use std::path::Path;
use std::sync::mpsc::{Receiver, SendError, Sender, TryIter, channel};
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::thread;
use std::time::SystemTime;

use kiln_ecs_base::diagnostic::Result;

use super::cargo::BuildCommand;
use super::sources::{Sources, modified};

pub(super) enum Progress {
    Began,
    Failed(String),
    Unchanged,
    /// The new program holds the sources as they were at this time.
    Built(SystemTime),
}

/// Dropping the builder ends its thread, once any running build has ended.
pub(super) struct Builder {
    progress: Receiver<Progress>,
    /// Locked during each build.
    build_lock: Arc<Mutex<()>>,
}

impl Builder {
    /// The running program holds the sources as they were at `built_at`. `is_live` tells the files of live scenes.
    pub(super) fn start(
        command: BuildCommand,
        built_at: SystemTime,
        is_live: impl Fn(&Path) -> bool + Send + 'static,
    ) -> Result<Self> {
        let (sender, progress) = channel();
        let build_lock = Arc::default();
        let weak_lock = Arc::downgrade(&build_lock);
        let work = move || build_on_each_save(&command, built_at, &is_live, &sender, &weak_lock);
        thread::Builder::new().name("kiln code reload".to_owned()).spawn(work)?;
        Ok(Self { progress, build_lock })
    }

    pub(super) fn progress(&self) -> TryIter<'_, Progress> {
        self.progress.try_iter()
    }

    /// Keeps builds from starting while the guard lives. `None` if a build is running.
    pub(super) fn pause(&self) -> Option<MutexGuard<'_, ()>> {
        self.build_lock.try_lock().ok()
    }
}

fn build_on_each_save(
    command: &BuildCommand,
    mut built_at: SystemTime,
    is_live: &dyn Fn(&Path) -> bool,
    progress: &Sender<Progress>,
    build_lock: &Weak<Mutex<()>>,
) -> Result<(), SendError<Progress>> {
    let mut program_time = modified(&command.program);
    let mut files_with_errors = Vec::new();
    loop {
        let sources = Sources::of(&command.program, &command.target_folder, &files_with_errors);
        let was_saved = match sources.wait_for_save(built_at, is_live, || build_lock.strong_count() == 0) {
            Ok(was_saved) => was_saved,
            Err(error) => {
                return progress.send(Progress::Failed(format!("cannot watch the sources: {error}")));
            }
        };
        let Some(build_lock) = build_lock.upgrade() else { return Ok(()) };
        if !was_saved {
            continue;
        }
        let _building = build_lock.lock();
        progress.send(Progress::Began)?;
        built_at = SystemTime::now();
        progress.send(match command.run() {
            Err(failure) => {
                files_with_errors = failure.files;
                Progress::Failed(failure.text)
            }
            Ok(()) if std::mem::replace(&mut program_time, modified(&command.program)) == program_time => {
                Progress::Unchanged
            }
            Ok(()) => Progress::Built(built_at),
        })?;
    }
}
