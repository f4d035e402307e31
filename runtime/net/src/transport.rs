//! What carries the packets.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs, UdpSocket};

use kiln_ecs::Result;

use crate::network_error;

/// A machine, as a [`Transport`] knows it.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// let friend = kiln_net::Address::from_id(42);
/// assert_eq!(friend.id(), Some(42));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address(pub(crate) SocketAddr);

impl Address {
    /// The address of a transport that numbers its peers, as Steam does.
    pub const fn from_id(id: u64) -> Self {
        // The prefix 100::/64 is set aside for addresses that lead nowhere.
        Self(SocketAddr::new(std::net::IpAddr::V6(Ipv6Addr::from_bits(0x100 << 112 | id as u128)), 0))
    }

    /// The number that [`from_id`](Self::from_id) was given.
    pub fn id(self) -> Option<u64> {
        let SocketAddr::V6(address) = self.0 else { return None };
        Some(address.ip().to_bits() as u64).filter(|&id| Self::from_id(id) == self)
    }
}

impl From<SocketAddr> for Address {
    fn from(address: SocketAddr) -> Self {
        Self(address)
    }
}

/// Carries packets of up to 1,400 bytes. It may lose, repeat and reorder them, and need not keep them secret. It must not
/// block.
///
/// ```
/// use std::sync::mpsc::{Receiver, Sender};
/// use kiln_net::{Address, Transport};
///
/// /// Passes packets to and from a thread that talks to a relay service.
/// struct Relay { outgoing: Sender<(u64, Vec<u8>)>, incoming: Receiver<(u64, Vec<u8>)> }
///
/// impl Transport for Relay {
///     fn send(&mut self, to: Address, packet: &[u8]) {
///         if let Some(user) = to.id() {
///             _ = self.outgoing.send((user, packet.to_vec()));
///         }
///     }
///
///     fn receive(&mut self, buffer: &mut [u8]) -> Option<(usize, Address)> {
///         let (user, packet) = self.incoming.try_recv().ok()?;
///         buffer.get_mut(..packet.len())?.copy_from_slice(&packet);
///         Some((packet.len(), Address::from_id(user)))
///     }
/// }
/// ```
pub trait Transport: Send + 'static {
    /// Sends a packet, or loses it.
    fn send(&mut self, to: Address, packet: &[u8]);

    /// Copies the next packet that has arrived into `buffer`, and gives its length and its sender.
    fn receive(&mut self, buffer: &mut [u8]) -> Option<(usize, Address)>;
}

/// A UDP socket.
///
/// ```no_run
/// # use kiln_ecs::prelude::*;
/// # #[derive(Input, Clone, Default)] struct Pad { jump: bool }
/// use kiln_net::{Key, Networked, Options, Udp};
///
/// # let key = Key::generate();
/// let (socket, host) = Udp::connect("192.0.2.1:7777")?;
/// let game = Match::<Pad>::join_with(App::new()?, socket, host, &key, Options::new().input_delay(4))?;
/// # Ok::<(), kiln_ecs::Error>(())
/// ```
#[derive(Debug)]
pub struct Udp {
    socket: UdpSocket,
    address: SocketAddr,
}

impl Udp {
    /// A socket for a host, which listens on this address alone. Port 0 takes a free port.
    ///
    /// # Errors
    /// If that is no address of this machine, or its port is taken.
    pub fn listen(address: impl ToSocketAddrs) -> Result<Self> {
        UdpSocket::bind(address).and_then(Self::new).map_err(|error| {
            network_error(format!("cannot listen on that address: {error}"))
                .with_help("give an address of this machine and a free port, such as `0.0.0.0:7777`")
        })
    }

    /// A socket for a guest, which hears only `host`. It also gives the host's address.
    ///
    /// # Errors
    /// If the name is unknown, or no route leads there.
    pub fn connect(host: impl ToSocketAddrs) -> Result<(Self, Address)> {
        let connect = || {
            let host = host.to_socket_addrs()?.next().ok_or(io::ErrorKind::NotFound)?;
            let socket = match host {
                SocketAddr::V4(_) => UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))?,
                SocketAddr::V6(_) => UdpSocket::bind((Ipv6Addr::UNSPECIFIED, 0))?,
            };
            socket.connect(host)?;
            let host = socket.peer_addr()?;
            io::Result::Ok((Self::new(socket)?, host.into()))
        };
        connect().map_err(|error| {
            network_error(format!("cannot reach the host: {error}"))
                .with_help("give its address and port, such as `192.0.2.1:7777`")
        })
    }

    fn new(socket: UdpSocket) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        Ok(Self { address: socket.local_addr()?, socket })
    }

    /// The socket's own address and port.
    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

impl Transport for Udp {
    fn send(&mut self, to: Address, packet: &[u8]) {
        // The BSDs refuse an address for a connected socket. Any error is one more way to lose a packet.
        _ = if self.socket.peer_addr().is_ok() {
            self.socket.send(packet)
        } else {
            self.socket.send_to(packet, to.0)
        };
    }

    fn receive(&mut self, buffer: &mut [u8]) -> Option<(usize, Address)> {
        match self.socket.recv_from(buffer) {
            Ok((len, from)) => Some((len, from.into())),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => None,
            // An earlier packet has bounced, and others may be waiting behind the news.
            Err(_) => Some((0, self.address.into())),
        }
    }
}
