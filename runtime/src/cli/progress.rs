//! A sign of life during long work.

use std::io::{IsTerminal, Write, stderr};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::thread;
use std::time::Duration;

/// Runs `work`. On a terminal, a line counts the seconds once it has taken one.
pub(super) fn with_progress<R>(activity: &str, work: impl FnOnce() -> R) -> R {
    if !stderr().is_terminal() {
        return work();
    }
    thread::scope(|scope| {
        let (_working, finished) = channel::<()>();
        let count = move || {
            let mut line = String::new();
            let mut seconds = 0;
            while finished.recv_timeout(Duration::from_secs(1)) == Err(RecvTimeoutError::Timeout) {
                seconds += 1;
                line = format!("{activity}... {seconds} s");
                write!(stderr(), "\r{line}").ok();
            }
            if !line.is_empty() {
                write!(stderr(), "\r{:1$}\r", "", line.len()).ok();
            }
        };
        // The work goes on without the line if no thread can be had.
        thread::Builder::new().spawn_scoped(scope, count).ok();
        work()
    })
}
