//! The thread that reads and bakes, so that frames never wait for either.
//!
//! Each step waits for a save or an edit, lets a burst of writes end, reads the saved files, runs a pass, and starts to
//! watch any new files that the scene names. A panic counts as a failed pass, after which baking starts from scratch.
//!
//! When edits pause, a scene whose baking systems could have left stale work behind is compared with a fresh bake.
//!
//! A browser has neither threads nor files. There the `LiveScene` holds the worker, and calls it between frames.

use std::collections::BTreeSet;
use std::ops::ControlFlow::{self, Break, Continue};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use kiln_ecs_base::clock::Instant;
use kiln_ecs_base::diagnostic::{Diagnostic, Error, Result};
use kiln_ecs_core::packing::Records;
use kiln_ecs_scene::FileId;

use super::poll::Poll;
use super::watch::{Watch, WatchEvent};
use crate::baking::{Bake, Pass, baking_panicked};

const IS_IN_BROWSER: bool = cfg!(all(target_family = "wasm", target_os = "unknown"));

/// A save can be several writes. It counts as finished after this long without a write.
const QUIET: Duration = Duration::from_millis(25);
/// Files that are written without a pause are read this often.
const MAX_BURST: Duration = Duration::from_millis(500);
/// A broken file may only be half written, so its error is held back this long in case more comes.
const ERROR_DELAY: Duration = Duration::from_millis(150);
/// However busy the files are, an error is shown once it is this old.
const MAX_ERROR_DELAY: Duration = Duration::from_millis(500);
/// After this long without an edit, the output is compared with a fresh bake.
const PAUSE: Duration = Duration::from_secs(1);

pub(super) enum Message {
    FileEvent(WatchEvent),
    /// The scene was edited in memory.
    Edited,
    Stop,
}

pub(super) struct Baked {
    /// The pass, and the complete output after it.
    pub(super) outcome: Result<(Pass, Records)>,
    /// When the worker began to read the files.
    pub(super) started: Instant,
    /// Whether the pass's changes are relative to the last output that was sent. After a panic they start from nothing.
    pub(super) is_incremental: bool,
}

#[derive(Clone)]
pub(crate) struct SharedBake(Arc<Mutex<Bake>>);

impl SharedBake {
    pub(super) fn new(bake: Bake) -> Self {
        Self(Arc::new(Mutex::new(bake)))
    }

    /// Ignores poisoning: a panic in a user's closure happens between two edits, so the bake is still consistent.
    pub(crate) fn lock(&self) -> MutexGuard<'_, Bake> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// How the worker learns of saves.
enum FileWatcher {
    Native(Box<Watch>),
    Polling(Box<Poll>),
    /// A browser has no files.
    None,
}

impl FileWatcher {
    fn follow(&mut self, file: FileId, path: Option<&Path>) -> Result<()> {
        match self {
            Self::Native(watch) => watch.follow(file, path),
            Self::Polling(poll) => poll.follow(file, path),
            Self::None => Ok(()),
        }
    }

    fn saved(&mut self, event: WatchEvent) -> Vec<FileId> {
        match self {
            Self::Native(watch) => watch.saved(event),
            Self::Polling(poll) => poll.saved(event),
            Self::None => Vec::new(),
        }
    }
}

pub(super) struct Worker {
    bake: SharedBake,
    watcher: FileWatcher,
    inbox: Receiver<Message>,
    results: Sender<Baked>,
    saved: BTreeSet<FileId>,
    /// Whether a pass must run even if no file turns out to differ.
    needs_pass: bool,
    /// When the save happened whose error is being held back.
    failing_since: Option<Instant>,
    is_incremental: bool,
    /// Why some file could not be watched. The next good pass reports this as a warning.
    cannot_watch: Option<Error>,
    /// Whether the output is to be compared with a fresh bake when edits pause.
    may_be_stale: bool,
    /// What that comparison found. The pass that corrects it reports this.
    stale_work: Vec<Diagnostic>,
}

impl Worker {
    /// `messages` is the sending end of `inbox`.
    pub(super) fn new(
        bake: SharedBake,
        messages: Sender<Message>,
        inbox: Receiver<Message>,
        results: Sender<Baked>,
    ) -> Result<Self> {
        let poll_interval = bake.lock().poll_interval();
        let on_event = move |event| drop(messages.send(Message::FileEvent(event)));
        let watcher = match poll_interval {
            _ if IS_IN_BROWSER => FileWatcher::None,
            // A burst of writes ends only if there is a quiet spell between two polls.
            Some(interval) => FileWatcher::Polling(Box::new(Poll::new(interval.max(2 * QUIET), on_event)?)),
            None => FileWatcher::Native(Box::new(Watch::new(on_event)?)),
        };
        let mut worker = Self {
            bake,
            watcher,
            inbox,
            results,
            saved: BTreeSet::new(),
            needs_pass: false,
            failing_since: None,
            is_incremental: true,
            cannot_watch: None,
            may_be_stale: false,
            stale_work: Vec::new(),
        };
        worker.follow_new_files();
        worker.cannot_watch.take().map_or(Ok(worker), Err)
    }

    /// Moves the worker to its own thread. In a browser, returns the worker instead.
    pub(super) fn start(mut self) -> Result<Option<Box<Self>>> {
        if IS_IN_BROWSER {
            return Ok(Some(Box::new(self)));
        }
        let thread = std::thread::Builder::new().name("kiln baking".to_owned()).stack_size(8 << 20);
        thread.spawn(move || while self.step().is_continue() {})?;
        Ok(None)
    }

    /// Runs a pass on this thread if the scene has been edited. It never waits.
    pub(super) fn bake_edits(&mut self) {
        self.needs_pass = self.inbox.try_iter().count() > 0;
        if self.needs_pass {
            // With no saves to wait for, a step goes straight to its pass.
            self.saved.clear();
            let _ = self.step();
        }
    }

    fn step(&mut self) -> ControlFlow<()> {
        if self.saved.is_empty() && !self.needs_pass && self.may_be_stale && !self.wait(Some(PAUSE))? {
            self.verify();
        }
        if self.saved.is_empty() && !self.needs_pass {
            self.wait(None)?;
        }
        let burst = self.failing_since.take().unwrap_or_else(Instant::now);
        while !self.saved.is_empty() && burst.elapsed() < MAX_BURST && self.wait(Some(QUIET))? {}

        let started = Instant::now();
        let saved = std::mem::take(&mut self.saved);
        self.follow(&saved);
        let outcome = self.bake_saved(&saved);
        self.follow_new_files();
        let Some(mut outcome) = outcome else { return Continue(()) };
        if outcome.is_err()
            && !saved.is_empty()
            && burst.elapsed() < MAX_ERROR_DELAY
            && self.wait(Some(ERROR_DELAY))?
        {
            self.needs_pass = true;
            self.failing_since = Some(burst);
            return Continue(());
        }
        let is_incremental = self.is_incremental;
        self.may_be_stale = outcome.is_ok() && self.stale_work.is_empty() && self.bake.lock().can_go_stale();
        if let Ok((pass, _)) = &mut outcome {
            pass.warnings.append(&mut self.stale_work);
            self.is_incremental = true;
            if let Some(error) = self.cannot_watch.take() {
                pass.warnings
                    .extend(error.diagnostics().iter().map(|problem| Diagnostic::warning(problem.message())));
            }
        }
        self.results.send(Baked { outcome, started, is_incremental }).map_or(Break(()), Continue)
    }

    /// Compares the output with a fresh bake, and asks for a pass if they differ.
    fn verify(&mut self) {
        self.may_be_stale = false;
        let mut bake = self.bake.lock();
        let found = catch_unwind(AssertUnwindSafe(|| bake.find_stale_work()));
        // After a panic, the pass meets it again and reports it.
        self.needs_pass = !found.as_ref().is_ok_and(Vec::is_empty);
        self.stale_work = found.unwrap_or_default();
    }

    /// Reads the `saved` files, and runs a pass if there is a reason to.
    fn bake_saved(&mut self, saved: &BTreeSet<FileId>) -> Option<Result<(Pass, Records)>> {
        let mut bake = self.bake.lock();
        let needs_pass = std::mem::take(&mut self.needs_pass);
        let attempt = AssertUnwindSafe(|| {
            let differs = bake.scene_mut().reload_saved(saved);
            (needs_pass || differs).then(|| Ok((bake.pass()?, bake.records())))
        });
        catch_unwind(attempt).unwrap_or_else(|panic| {
            self.is_incremental = false;
            // If this panics too, so does the next pass, which is caught here again.
            catch_unwind(AssertUnwindSafe(|| bake.start_over())).ok();
            Some(Err(baking_panicked(&*panic)))
        })
    }

    /// Watches `files` at their current paths, and stops watching those that the scene no longer uses.
    fn follow(&mut self, files: &BTreeSet<FileId>) {
        let bake = self.bake.lock();
        for &file in files {
            if let Err(error) = self.watcher.follow(file, bake.scene().path_on_disk(file).as_deref()) {
                self.cannot_watch = Some(error);
            }
        }
    }

    /// A file can change between being read and being watched, so each is checked once more when it is first
    /// watched.
    fn follow_new_files(&mut self) {
        let files = self.bake.lock().scene_mut().take_files_to_follow();
        self.follow(&files);
        let bake = self.bake.lock();
        // Where files are polled, an unchanged modification time proves nothing.
        let is_polling = matches!(self.watcher, FileWatcher::Polling(_));
        self.saved
            .extend(files.into_iter().filter(|&file| is_polling || bake.scene().may_differ_from_disk(file)));
    }

    /// Waits for a save or an edit, and returns whether one came before the timeout.
    fn wait(&mut self, timeout: Option<Duration>) -> ControlFlow<(), bool> {
        let start = Instant::now();
        loop {
            let message = match timeout {
                Some(timeout) => self.inbox.recv_timeout(timeout.saturating_sub(start.elapsed())),
                None => self.inbox.recv().map_err(Into::into),
            };
            let saved = match message {
                Ok(Message::Stop) | Err(RecvTimeoutError::Disconnected) => return Break(()),
                Ok(Message::Edited) => {
                    self.needs_pass = true;
                    return Continue(true);
                }
                Ok(Message::FileEvent(event)) => self.watcher.saved(event),
                Err(RecvTimeoutError::Timeout) => Vec::new(),
            };
            if !saved.is_empty() {
                self.saved.extend(saved);
                return Continue(true);
            }
            if timeout.is_some_and(|timeout| start.elapsed() >= timeout) {
                return Continue(false);
            }
        }
    }
}
