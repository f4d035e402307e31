//! How a request's thread runs code on the game's thread.

use std::sync::mpsc::{Sender, sync_channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};

use super::journal::Journal;
use super::session::Session;
use super::timeline::Headless;
use crate::app::App;

/// The time that one frame gives to the explorer's jobs. The remaining jobs wait for the next frame.
pub(super) const FRAME_BUDGET: Duration = Duration::from_micros(250);
const TIMEOUT: Duration = Duration::from_secs(5);

/// Work for the game's thread. The `Instant` is when this frame's budget runs out.
pub(super) type Job = Box<dyn FnOnce(&mut App, &mut Session, Instant) + Send>;

/// The game or a viewer, with what the requests for it share.
pub(super) struct Game {
    jobs: Sender<Job>,
    /// The app that plays recorded frames again. It is made when it is first needed.
    pub(super) headless: Mutex<Option<Headless>>,
    pub(super) journal: Journal,
    pub(super) viewer: Mutex<Option<Arc<Game>>>,
}

/// Locks what stays consistent through a panic.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Game {
    pub(super) fn new(jobs: Sender<Job>) -> Self {
        Self { jobs, headless: Mutex::default(), journal: Journal::default(), viewer: Mutex::default() }
    }

    /// Runs `job` between two frames, and waits for its result.
    pub(super) fn ask<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut App, &mut Session) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.ask_within_turn(|app, session, _| job(app, session))
    }

    /// As [`Self::ask`], for work that can stop at the deadline that it is given.
    pub(super) fn ask_within_turn<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut App, &mut Session, Instant) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (sender, answer) = sync_channel(1);
        let waiting = Arc::new(());
        let asker: Weak<()> = Arc::downgrade(&waiting);
        // Once the request has timed out and reported a failure, its edit must not happen after all.
        let job: Job = Box::new(move |app, session, deadline| {
            if asker.strong_count() > 0 {
                sender.send(job(app, session, deadline)).ok();
            }
        });
        self.jobs.send(job).ok();
        answer.recv_timeout(TIMEOUT).unwrap_or_else(|_| {
            Err(Error::new(ErrorKind::Io, "the game is not running frames")
                .with_help("it answers in `App::update`"))
        })
    }
}
