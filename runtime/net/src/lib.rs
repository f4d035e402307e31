//! Plays any Kiln game over a network, with rollback, late joining and live tuning.
//!
//! A game that runs as a local [`Match`](kiln_ecs::Match) needs only another first line:
//!
//! ```no_run
//! use kiln_ecs::prelude::*;
//! use kiln_net::{Key, Networked};
//!
//! #[derive(Input, Clone, Default)]
//! struct Pad { jump: bool }
//!
//! // On one machine:
//! let key = Key::generate();
//! println!("the key is {key}");
//! let mut game = Match::<Pad>::host(App::new()?, "0.0.0.0:7777", &key)?;
//!
//! // On the others:
//! let mut game = Match::<Pad>::join(App::new()?, "192.0.2.1:7777", &key)?;
//!
//! while !game.is_over() {
//!     game.update(Pad { jump: true })?;
//! }
//! # Ok::<(), kiln_ecs::Error>(())
//! ```
//!
//! The *host* writes the match's log: it makes a tick final once it has every player's input for it, and tells the
//! *guests*. All of them predict ahead of the log, and roll back where it turns out otherwise.

#![deny(missing_docs)]

mod admission;
mod desync;
mod guest;
mod host;
mod key;
mod link;
mod member;
mod message;
mod networked;
mod options;
mod simulated;
mod status;
mod timeline;
mod tokens;
mod transport;
mod wire;

pub use desync::Desync;
pub use key::Key;
pub use networked::Networked;
pub use options::Options;
pub use simulated::{Conditions, SimulatedNetwork};
pub use status::{NetStatus, Peer, Phase};
pub use transport::{Address, Transport, Udp};

fn network_error(message: impl Into<String>) -> kiln_ecs::Error {
    kiln_ecs::Error::new(kiln_ecs::ErrorKind::Network, message)
}
