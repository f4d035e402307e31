//! The thread that reads and bakes, so that frames never wait for either.
//!
//! Each step waits for a save or an edit, lets a burst of writes end, reads the files that were saved, runs a pass,
//! and watches the files that the scene now names.

use std::collections::BTreeSet;
use std::ops::ControlFlow::{self, Break, Continue};
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use web_time::Instant;

use super::watch::{Notice, Watch};
use crate::baking::{Bake, Pass};
use crate::diagnostic::{Diagnostic, Result};
use crate::packing::Records;

/// A save is several writes, and is taken to be over after this long without one.
const QUIET: Duration = Duration::from_millis(25);
/// Writes that never stop are looked at this often.
const LONGEST_BURST: Duration = Duration::from_millis(500);
/// A broken file may only be half written, so its error is held back this long in case more comes.
const GRACE: Duration = Duration::from_millis(150);

pub(super) enum Message {
    Notice(Notice),
    /// The scene was edited in memory.
    Edited,
    Stop,
}

pub(super) struct Baked {
    /// The pass, and what it and those before it add up to.
    pub(super) outcome: Result<(Pass, Records)>,
    /// When the reading for it began.
    pub(super) started: Instant,
}

#[derive(Clone)]
pub(super) struct SharedBake(Arc<Mutex<Bake>>);

impl SharedBake {
    pub(super) fn new(bake: Bake) -> Self {
        Self(Arc::new(Mutex::new(bake)))
    }

    /// A panic in a user's closure falls between two edits, so the bake is still whole.
    pub(super) fn lock(&self) -> MutexGuard<'_, Bake> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) struct Worker {
    bake: SharedBake,
    watch: Watch,
    inbox: Receiver<Message>,
    results: Sender<Baked>,
    saved: BTreeSet<PathBuf>,
    /// Whether a pass is owed even if no file turns out to differ.
    owes_pass: bool,
}

impl Worker {
    pub(super) fn new(
        bake: SharedBake,
        watch: Watch,
        inbox: Receiver<Message>,
        results: Sender<Baked>,
    ) -> Result<Self> {
        let mut worker = Self { bake, watch, inbox, results, saved: BTreeSet::new(), owes_pass: false };
        worker.follow_files().map(|()| worker)
    }

    pub(super) fn run(mut self) {
        while self.step().is_continue() {}
    }

    fn step(&mut self) -> ControlFlow<()> {
        if self.saved.is_empty() && !self.owes_pass {
            self.wait(None)?;
        }
        let burst = Instant::now();
        while !self.saved.is_empty() && burst.elapsed() < LONGEST_BURST && self.wait(Some(QUIET))? {}

        let started = Instant::now();
        let saved = std::mem::take(&mut self.saved);
        let outcome = {
            let mut bake = self.bake.lock();
            let differs = bake.scene_mut().reload_where(|file| saved.contains(file));
            (std::mem::take(&mut self.owes_pass) || differs).then(|| Ok((bake.pass()?, bake.records())))
        };
        let watching = self.follow_files();
        match outcome {
            None => Continue(()),
            Some(Err(_)) if !saved.is_empty() && self.wait(Some(GRACE))? => {
                self.owes_pass = true;
                Continue(())
            }
            Some(mut outcome) => {
                if let (Ok((pass, _)), Err(error)) = (&mut outcome, watching) {
                    pass.warnings.extend(
                        error.diagnostics().iter().map(|problem| Diagnostic::warning(problem.message())),
                    );
                }
                self.results.send(Baked { outcome, started }).map_or(Break(()), Continue)
            }
        }
    }

    /// A file can change between being read and being watched, so each is checked once more when it is first
    /// watched.
    fn follow_files(&mut self) -> Result<()> {
        let files = self.bake.lock().scene().files();
        let (unseen, outcome) = self.watch.follow(files);
        if !unseen.is_empty() {
            let bake = self.bake.lock();
            self.saved.extend(unseen.into_iter().filter(|file| bake.scene().may_differ_from_disk(file)));
        }
        outcome
    }

    /// Waits for a save or an edit, and says whether one came in time.
    fn wait(&mut self, patience: Option<Duration>) -> ControlFlow<(), bool> {
        let deadline = patience.map(|patience| Instant::now() + patience);
        loop {
            let message = match deadline {
                Some(deadline) => self.inbox.recv_timeout(deadline.saturating_duration_since(Instant::now())),
                None => self.inbox.recv().map_err(Into::into),
            };
            match message {
                Ok(Message::Notice(notice)) => {
                    let saved = self.watch.saved(notice);
                    if !saved.is_empty() {
                        self.saved.extend(saved);
                        return Continue(true);
                    }
                }
                Ok(Message::Edited) => {
                    self.owes_pass = true;
                    return Continue(true);
                }
                Err(RecvTimeoutError::Timeout) => return Continue(false),
                Ok(Message::Stop) | Err(RecvTimeoutError::Disconnected) => return Break(()),
            }
        }
    }
}
