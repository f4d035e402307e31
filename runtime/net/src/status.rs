//! What a game can show of its network.

use std::fmt;
use std::time::Duration;

use kiln_ecs::matches::Session;
use kiln_ecs::{Player, Resource};

use crate::desync::Desync;
use crate::wire::Wire;

/// The state of the connection at this machine, as a transient resource. It differs between machines, so only
/// presentation systems may read it. A local match has none.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// #[system(update_in_group = PresentationGroup)]
/// fn show_network(status: Option<Res<kiln_net::NetStatus>>) {
///     if let Some(status) = status {
///         println!("I am {:?}; {}; ping {:?}", status.player, status.phase, status.ping());
///     }
/// }
/// ```
#[derive(Resource, Clone, Debug, Default)]
#[resource(transient)]
#[non_exhaustive]
pub struct NetStatus {
    /// What the match is doing.
    pub phase: Phase,
    /// Who plays at this machine. `None` for a spectator, and until the host has answered.
    pub player: Option<Player>,
    /// The host's guests, or a guest's host.
    pub peers: Vec<Peer>,
    /// How often predicted ticks were taken back.
    pub rollbacks: u64,
    /// How many of the ticks that were played are not final yet.
    pub predicted_ticks: u64,
    /// The bytes of all packets so far, without the transport's own headers.
    pub bytes_sent: u64,
    /// Likewise.
    pub bytes_received: u64,
    /// The first few desyncs.
    pub desyncs: Vec<Desync>,
}

/// What a networked match is doing. As text, it is a line for the player.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// assert_eq!(kiln_net::Phase::Connecting.to_string(), "connecting");
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Phase {
    /// The host has not answered yet.
    #[default]
    Connecting,
    /// The host's state is arriving.
    Receiving {
        /// How many bytes are here.
        done: usize,
        /// How many it has.
        total: usize,
    },
    /// The match starts when more players have come.
    Waiting {
        /// How many more.
        players: u8,
    },
    /// It is playing what happened while the state was on its way.
    CatchingUp {
        /// How many ticks are left of that.
        ticks: u64,
    },
    /// It is in step with the others.
    Playing,
    /// The match has reached its end, or the connection has.
    Over,
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Connecting => f.write_str("connecting"),
            Self::Receiving { done, total } => {
                write!(f, "receiving the game, {}%", done as u128 * 100 / total.max(1) as u128)
            }
            Self::Waiting { players: 1 } => f.write_str("waiting for 1 more player"),
            Self::Waiting { players } => write!(f, "waiting for {players} more players"),
            Self::CatchingUp { .. } => f.write_str("catching up"),
            Self::Playing => f.write_str("playing"),
            Self::Over => f.write_str("over"),
        }
    }
}

/// A machine that this one is connected to.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Peer {
    /// Who plays there, if it is a guest who does.
    pub player: Option<Player>,
    /// The time of a round trip.
    pub ping: Duration,
    /// The share of recent packets that were lost, from 0 to 1.
    pub loss: f32,
}

impl NetStatus {
    /// The longest round trip to a peer.
    pub fn ping(&self) -> Duration {
        self.peers.iter().map(|peer| peer.ping).max().unwrap_or_default()
    }

    /// Brings the counts up to date, and gives presentation a copy.
    pub(crate) fn publish(&mut self, session: &mut Session, wire: &Wire) -> kiln_ecs::Result<()> {
        self.rollbacks = session.rollbacks();
        self.predicted_ticks = session.tick().since(session.confirmed_tick());
        (self.bytes_sent, self.bytes_received) = (wire.bytes_sent, wire.bytes_received);
        session.view(|world| drop(world.insert_resource(self.clone())))
    }
}
