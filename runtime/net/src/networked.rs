//! The ways to start a networked match.

use std::net::ToSocketAddrs;

use kiln_ecs::matches::Session;
use kiln_ecs::{App, Input, Match, Result};

use crate::guest::Guest;
use crate::host::Host;
use crate::key::Key;
use crate::options::Options;
use crate::status::NetStatus;
use crate::transport::{Address, Transport, Udp};

/// Lets a [`Match`] be hosted and joined. Nothing here blocks: the match's frames do the connecting, and
/// [`status`](Self::status) says how far it has come.
///
/// ```no_run
/// # use kiln_ecs::prelude::*;
/// # #[derive(Input, Clone, Default)] struct Pad { jump: bool }
/// use kiln_net::{Key, Networked};
///
/// let mut game = match &std::env::args().collect::<Vec<_>>()[..] {
///     [_, host, key] => Match::<Pad>::join(App::new()?, host, &key.parse()?)?,
///     _ => {
///         let key = Key::generate();
///         println!("the key is {key}");
///         Match::host(App::new()?, "0.0.0.0:7777", &key)?
///     }
/// };
/// game.update(Pad::default())?;
/// # Ok::<(), kiln_ecs::Error>(())
/// ```
pub trait Networked: Sized {
    /// Hosts a match that starts from the app's present state, once a second player has come. It listens for UDP on
    /// `address` alone.
    ///
    /// # Errors
    /// As [`Udp::listen`] and [`host_with`](Self::host_with).
    fn host(app: App, address: impl ToSocketAddrs, key: &Key) -> Result<Self> {
        Self::host_with(app, Udp::listen(address)?, key, Options::new())
    }

    /// As [`host`](Self::host), with any transport and options.
    ///
    /// # Errors
    /// As [`Match::local`], and if the state cannot be saved, as it has to be for a guest.
    fn host_with(app: App, transport: impl Transport, key: &Key, options: Options) -> Result<Self>;

    /// Joins a match. The app gets the state and the scenes from the host, so it needs no files. If it has scenes open, they
    /// must be the host's.
    ///
    /// A frame returns an error, and the match is over, if the host refuses, does not answer, or goes.
    ///
    /// # Errors
    /// As [`Udp::connect`] and [`Match::local`].
    fn join(app: App, host: impl ToSocketAddrs, key: &Key) -> Result<Self> {
        let (transport, host) = Udp::connect(host)?;
        Self::join_with(app, transport, host, key, Options::new())
    }

    /// As [`join`](Self::join), with any transport and options.
    ///
    /// # Errors
    /// As [`Match::local`].
    fn join_with(
        app: App,
        transport: impl Transport,
        host: Address,
        key: &Key,
        options: Options,
    ) -> Result<Self>;

    /// How the match stands. `None` unless it is networked.
    fn status(&self) -> Option<&NetStatus>;
}

impl<I: Input> Networked for Match<I> {
    fn host_with(app: App, transport: impl Transport, key: &Key, options: Options) -> Result<Self> {
        let mut session = Session::lead::<I>(app)?;
        Host::new(&mut session, transport, key, options).map(|host| Self::with_driver(session, host))
    }

    fn join_with(
        app: App,
        transport: impl Transport,
        host: Address,
        key: &Key,
        options: Options,
    ) -> Result<Self> {
        let mut session = Session::follow::<I>(app)?;
        let guest = Guest::new(&mut session, transport, host, key, options);
        Ok(Self::with_driver(session, guest))
    }

    fn status(&self) -> Option<&NetStatus> {
        self.driver::<Host>().map(|host| &host.status).or_else(|| Some(&self.driver::<Guest>()?.status))
    }
}
