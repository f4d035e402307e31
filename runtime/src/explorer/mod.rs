//! A page in the browser that shows and edits the running game.
//!
//! Each request has a thread of its own (`server`, `http`), on which one of the `methods` runs. That thread cannot
//! reach the app. It *asks* the `game`, which answers between two frames, for a bounded time. So the game copies out
//! raw values, a slice at a time, and all that is slow is done on the request's thread: turning them into JSON,
//! searching them, comparing frames, and rewriting files.
//!
//! What the explorer remembers between frames is its `session`.

mod fields;
mod game;
mod http;
mod methods;
mod page;
mod server;
mod session;

use std::sync::mpsc::{Receiver, channel};
use std::time::Instant;

use game::{Game, Question, TURN};
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use server::{Address, Server};
use session::Session;

use crate::app::{App, Frame, Tool, inherited_state};

// After a code reload, the page finds the game where it was, and as it was.
const ADDRESS: &str = "KILN_EXPLORER_ADDRESS";
const IS_PAUSED: &str = "KILN_EXPLORER_IS_PAUSED";

impl App {
    /// Serves the explorer, a page that shows and edits the running game, and gives its URL. It listens on loopback
    /// only, until the app is dropped. Whoever has the URL can change the game and its open scene files.
    ///
    /// ```standalone_crate
    /// let mut app = kiln_ecs::App::new()?;
    /// println!("{}", app.serve_explorer()?);
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// If it cannot listen, or the app has an explorer already.
    pub fn serve_explorer(&mut self) -> Result<String> {
        if self.reload_state.contains_key(ADDRESS) {
            return Err(
                Error::new(ErrorKind::Setup, "the app has an explorer already").with_help("keep its URL")
            );
        }
        let (sender, questions) = channel();
        let earlier = inherited_state(ADDRESS).and_then(|text| Address::parse(text.to_str()?));
        let server = Server::start(earlier, Game::new(sender))
            .map_err(|error| Error::new(ErrorKind::Io, format!("cannot serve the explorer: {error}")))?;
        let url = server.address().url();
        self.reload_state.insert(ADDRESS, server.address().to_string());
        let session = Session::new(inherited_state(IS_PAUSED).is_some_and(|is_paused| is_paused == "true"));
        self.add_tool(Explorer { questions, session, _server: server });
        Ok(url)
    }
}

struct Explorer {
    questions: Receiver<Question>,
    session: Session,
    _server: Server,
}

impl Tool for Explorer {
    fn before_frame(&mut self, app: &mut App) -> Result<Frame> {
        let mut deadline = None;
        while let Ok(question) = self.questions.try_recv() {
            let deadline = *deadline.get_or_insert_with(|| Instant::now() + TURN);
            self.session.note_client();
            question(app, &mut self.session, deadline);
            if Instant::now() >= deadline {
                break;
            }
        }
        if deadline.is_some() {
            app.reload_state.insert(IS_PAUSED, self.session.is_paused.to_string());
        }
        Ok(self.session.begin_frame())
    }

    fn after_frame(&mut self, app: &mut App, outcome: &Result<()>) {
        self.session.end_frame(app, outcome);
    }
}
