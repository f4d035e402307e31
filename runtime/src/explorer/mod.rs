//! A page in the browser that shows and edits the running game.
//!
//! Each request gets a thread (`server`, `http`), which runs one of the `methods`. That thread cannot touch the app. It
//! sends closures to the `game`, which runs them between two frames, within a time budget. The closures only copy out
//! raw values, a slice at a time. All slow work stays on the request's thread: making JSON, searching, comparing frames
//! and rewriting files.
//!
//! What the explorer remembers between frames is its `session`, with the `timeline` of recorded frames. An opened replay is
//! shown by a `viewer`, a second game that answers the same methods. Edits to scene files go through the `journal`.

mod fields;
mod game;
mod http;
mod journal;
mod methods;
mod server;
mod session;
mod timeline;
mod viewer;

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, channel};
use std::time::Instant;

use game::{FRAME_BUDGET, Game, Job};
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use server::{Address, Server};
use session::Session;

use crate::app::{App, Frame, LogNews, Tool, inherited_state};

// Reload state, so that after a code reload the page finds the game at the same address, still paused or recording.
const ADDRESS: &str = "KILN_EXPLORER_ADDRESS";
const IS_PAUSED: &str = "KILN_EXPLORER_IS_PAUSED";
const IS_RECORDING: &str = "KILN_EXPLORER_IS_RECORDING";

impl App {
    /// Serves the explorer, a page that shows and edits the running game, and returns its URL. It listens on loopback
    /// only, until the app is dropped. Whoever has the URL can change the game and its open scene files.
    ///
    /// ```standalone_crate
    /// let mut app = kiln_ecs::App::new()?;
    /// println!("{}", app.serve_explorer()?);
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// If no port can be opened, or the app has an explorer already.
    pub fn serve_explorer(&mut self) -> Result<String> {
        self.serve_explorer_on(0)
    }

    /// As [`serve_explorer`](Self::serve_explorer), on the given port of loopback; 0 takes any that is free.
    ///
    /// # Errors
    /// If the port cannot be opened, or the app has an explorer already.
    pub fn serve_explorer_on(&mut self, port: u16) -> Result<String> {
        if self.reload_state.contains_key(ADDRESS) {
            return Err(
                Error::new(ErrorKind::Setup, "the app has an explorer already").with_help("keep its URL")
            );
        }
        let (sender, jobs) = channel();
        let earlier = inherited_state(ADDRESS).and_then(|text| Address::parse(text.to_str()?));
        let server = Server::start(port, earlier, Game::new(sender))
            .map_err(|error| Error::new(ErrorKind::Io, format!("cannot serve the explorer: {error}")))?;
        let url = server.address().url();
        self.reload_state.insert(ADDRESS, server.address().to_string());
        let is_set = |name| inherited_state(name).is_some_and(|value| value == "true");
        let mut session = Session::new(is_set(IS_PAUSED));
        session.recording.is_on = is_set(IS_RECORDING);
        self.add_tool(Explorer { jobs, gathered: VecDeque::new(), session, _server: server });
        Ok(url)
    }
}

struct Explorer {
    jobs: Receiver<Job>,
    gathered: VecDeque<Job>,
    session: Session,
    _server: Server,
}

impl Tool for Explorer {
    fn gather(&mut self) -> bool {
        self.gathered.extend(self.jobs.try_iter());
        !self.gathered.is_empty()
    }

    fn before_frame(&mut self, app: &mut App) -> Result<Frame> {
        self.session.note_outside_writes(app);
        let mut deadline = None;
        while let Some(job) = self.gathered.pop_front() {
            let deadline = *deadline.get_or_insert_with(|| Instant::now() + FRAME_BUDGET);
            self.session.note_client();
            job(app, &mut self.session, deadline);
            if Instant::now() >= deadline {
                break;
            }
        }
        if deadline.is_some() {
            app.reload_state.insert(IS_PAUSED, self.session.is_paused().to_string());
            app.reload_state.insert(IS_RECORDING, self.session.recording.is_on.to_string());
        }
        let frame = self.session.begin_frame();
        if frame != Frame::Paused {
            self.session.prepare_frame(app);
        }
        Ok(frame)
    }

    fn after_frame(&mut self, app: &mut App, outcome: &Result<()>) {
        self.session.end_frame(app, outcome);
    }

    fn wants_checkpoint(&self) -> bool {
        self.session.wants_checkpoint()
    }

    fn follow_log(&mut self, app: &App, news: &LogNews<'_>) {
        self.session.follow_log(app, news);
    }
}
