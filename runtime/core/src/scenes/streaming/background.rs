//! One thread that does an app's slow work, job after job.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SendError, Sender, TryRecvError, channel};
use std::task::Poll;
use std::thread::{self, JoinHandle};

use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};

use super::Deadline;

type Job = Box<dyn FnOnce() + Send>;

/// The thread starts with the first job. Where none can be had, each job runs at once.
#[derive(Default)]
pub struct Background {
    thread: Option<(Sender<Job>, JoinHandle<()>)>,
    is_inline: bool,
}

/// The result of a job, to come. Dropping it calls the job off, unless that has begun.
pub struct Task<T> {
    result: Receiver<Result<T>>,
    _interest: Arc<()>,
}

impl Background {
    /// Baking recurses as deep as a scene's hierarchy.
    const STACK_BYTES: usize = 8 << 20;

    /// Runs each job at once, on the calling thread.
    pub(in crate::scenes) fn inline() -> Self {
        Self { thread: None, is_inline: true }
    }

    pub fn start<T: Send + 'static>(&mut self, work: impl FnOnce() -> Result<T> + Send + 'static) -> Task<T> {
        let (sender, result) = channel();
        let interest = Arc::new(());
        let watched = Arc::downgrade(&interest);
        self.run(Box::new(move || {
            if watched.strong_count() > 0 {
                sender.send(work()).ok();
            }
        }));
        Task { result, _interest: interest }
    }

    /// Drops a value there. Even one without a destructor can take milliseconds to give its pages back.
    pub fn discard(&mut self, garbage: impl Send + 'static) {
        self.run(Box::new(move || drop(garbage)));
    }

    pub(in crate::scenes) fn run(&mut self, job: Job) {
        if self.is_inline {
            return job();
        }
        if self.thread.is_none() {
            let (jobs, inbox) = channel();
            let builder =
                thread::Builder::new().name("kiln streaming".to_owned()).stack_size(Self::STACK_BYTES);
            self.thread =
                builder.spawn(|| inbox.into_iter().for_each(run_job)).ok().map(|thread| (jobs, thread));
        }
        match &self.thread {
            Some((jobs, _)) => jobs.send(job).unwrap_or_else(|SendError(job)| run_job(job)),
            None => run_job(job),
        }
    }
}

/// A panic has been printed by its hook, and its task learns of it by getting no result.
fn run_job(job: Job) {
    panic::catch_unwind(AssertUnwindSafe(job)).ok();
}

impl Drop for Background {
    /// Waits, so that no component's destructor runs after its app has gone.
    fn drop(&mut self) {
        if let Some((jobs, thread)) = self.thread.take() {
            drop(jobs);
            thread.join().ok();
        }
    }
}

impl<T> Task<T> {
    /// It waits only if there is no deadline.
    pub fn poll(&self, deadline: Deadline) -> Poll<Result<T>> {
        let received = match deadline {
            Deadline::At(_) => self.result.try_recv(),
            Deadline::Never => self.result.recv().map_err(TryRecvError::from),
        };
        match received {
            Ok(result) => Poll::Ready(result),
            Err(TryRecvError::Empty) => Poll::Pending,
            Err(TryRecvError::Disconnected) => {
                let error = Error::new(ErrorKind::InvalidOperation, "reading the scene panicked");
                Poll::Ready(Err(error.with_help("the panic's message is on standard error")))
            }
        }
    }
}
