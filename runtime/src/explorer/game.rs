//! The game, as a request's thread can reach it.

use std::sync::mpsc::{Sender, sync_channel};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};

use super::session::Session;
use crate::app::App;

/// Once a frame has given so much time to questions, the rest wait for the next.
pub(super) const TURN: Duration = Duration::from_micros(250);
const PATIENCE: Duration = Duration::from_secs(5);

/// It is told when the turn ends.
pub(super) type Question = Box<dyn FnOnce(&mut App, &mut Session, Instant) + Send>;

#[derive(Clone)]
pub(super) struct Game(Sender<Question>);

impl Game {
    pub(super) fn new(questions: Sender<Question>) -> Self {
        Self(questions)
    }

    pub(super) fn ask<T: Send + 'static>(
        &self,
        question: impl FnOnce(&mut App, &mut Session) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.ask_within_turn(|app, session, _| question(app, session))
    }

    /// For a question that can stop early.
    pub(super) fn ask_within_turn<T: Send + 'static>(
        &self,
        question: impl FnOnce(&mut App, &mut Session, Instant) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (sender, answer) = sync_channel(1);
        let waiting = Arc::new(());
        let asker: Weak<()> = Arc::downgrade(&waiting);
        // An edit whose asker was told that it failed must not happen later.
        let question: Question = Box::new(move |app, session, deadline| {
            if asker.strong_count() > 0 {
                sender.send(question(app, session, deadline)).ok();
            }
        });
        self.0.send(question).ok();
        answer.recv_timeout(PATIENCE).unwrap_or_else(|_| {
            Err(Error::new(ErrorKind::Io, "the game is not running frames")
                .with_help("it answers in `App::update`"))
        })
    }
}
