//! The settings of a networked match.

use std::path::PathBuf;
use std::time::Duration;

use kiln_ecs::Player;

use crate::message::Role;

/// The settings of one machine in a networked match. The defaults suit two players at 60 ticks a second.
///
/// ```
/// let options = kiln_net::Options::new().players(4).version(env!("CARGO_PKG_VERSION"));
/// let duel = options.players(2).most_players(2).most_spectators(0).desync_folder("desyncs");
/// let over_a_slow_line = duel.input_delay(4).most_predicted(30).timeout_seconds(30);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    pub(crate) players: u8,
    pub(crate) most_players: u8,
    pub(crate) most_spectators: u8,
    pub(crate) role: Role,
    pub(crate) input_delay: u64,
    pub(crate) most_predicted: u64,
    pub(crate) timeout: Duration,
    pub(crate) version: String,
    pub(crate) most_state_bytes: usize,
    pub(crate) desync_folder: PathBuf,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            players: 2,
            most_players: 8,
            most_spectators: 8,
            role: Role::AnyPlayer,
            input_delay: 2,
            most_predicted: 20,
            timeout: Duration::from_secs(10),
            version: String::new(),
            most_state_bytes: 256 << 20,
            desync_folder: std::env::temp_dir(),
        }
    }
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The host starts the match when this many players are there, itself included: 2 by default. Others may join
    /// later.
    ///
    /// ```no_run
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Input, Clone, Default)] struct Pad { jump: bool }
    /// use kiln_net::{Key, Networked, Options, Udp};
    ///
    /// // The host starts alone, and friends drop in.
    /// let socket = Udp::listen("0.0.0.0:7777")?;
    /// let game = Match::<Pad>::host_with(App::new()?, socket, &Key::generate(), Options::new().players(1))?;
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    pub fn players(self, players: u8) -> Self {
        Self { players, ..self }
    }

    /// A host refuses more players than this: 8 by default.
    pub fn most_players(self, most_players: u8) -> Self {
        Self { most_players, ..self }
    }

    /// A host refuses more spectators than this: 8 by default.
    pub fn most_spectators(self, most_spectators: u8) -> Self {
        Self { most_spectators, ..self }
    }

    /// Makes this machine only watch. A host that only watches is a dedicated server.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// let dedicated_server = kiln_net::Options::new().spectate().players(4);
    /// ```
    pub fn spectate(self) -> Self {
        Self { role: Role::Spectator, ..self }
    }

    /// Asks to be this player, as after a lost connection. By default a machine gets the lowest number that is free.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// let rejoin = kiln_net::Options::new().as_player(Player(1));
    /// ```
    pub fn as_player(self, player: Player) -> Self {
        Self { role: Role::Player(player.0), ..self }
    }

    /// This machine's inputs take effect so many ticks late: 2 by default. More delay means shorter rollbacks.
    pub fn input_delay(self, ticks: u8) -> Self {
        Self { input_delay: ticks.into(), ..self }
    }

    /// This machine plays at most so many ticks ahead of the log, and then waits: 20 by default. With 0 it never rolls back.
    pub fn most_predicted(self, ticks: u8) -> Self {
        Self { most_predicted: ticks.into(), ..self }
    }

    /// A guest's connection ends at both sides after so many seconds of silence: 10 by default, and at least 1.
    pub fn timeout_seconds(self, seconds: u16) -> Self {
        Self { timeout: Duration::from_secs(seconds.max(1).into()), ..self }
    }

    /// Names this build. A guest with another name is refused. Kiln itself compares types and the names and order of
    /// systems, but cannot see into a system's code.
    pub fn version(self, version: impl Into<String>) -> Self {
        Self { version: version.into(), ..self }
    }

    /// A guest refuses a state of more bytes than this: 256 MiB by default, and at least 1 MiB.
    pub fn most_state_bytes(self, bytes: usize) -> Self {
        Self { most_state_bytes: bytes.max(1 << 20), ..self }
    }

    /// The replays of [desyncs](crate::Desync) go to this folder: by default, the one for temporary files.
    pub fn desync_folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { desync_folder: folder.into(), ..self }
    }
}
