//! Connections that are authenticated and encrypted, by the netcode protocol.
//!
//! `renetcode` 2.0 counts challenges from zero, as it does a connection's packets, under the same key. So whoever sees both
//! packets of one number could forge that one packet of the host's. The protocol asks for challenges to count from 2^63.

use std::collections::HashSet;
use std::net::SocketAddr;
use std::time::Duration;

use renetcode::{
    ClientAuthentication, DisconnectReason, NETCODE_MAX_PACKET_BYTES, NetcodeClient, NetcodeServer,
    ServerResult,
};

use crate::key::Key;
use crate::network_error;
use crate::tokens::{Issuer, Request, is_for_token};
use crate::transport::{Address, Transport};

const MOST_CONNECTIONS_EVER: usize = 1 << 16;
const MOST_PACKETS_IN_A_FRAME: usize = 4096;
/// Each costs a Diffie-Hellman exchange, and a recorded request can be sent again by anyone.
const MOST_TOKENS_IN_A_FRAME: usize = 4;
const REQUEST_INTERVAL: Duration = Duration::from_millis(250);
/// Nothing repeats a farewell that was lost.
const FAREWELLS: usize = 4;

/// One connection to a host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ConnectionId(u64);

/// A transport that counts its bytes.
pub(crate) struct Wire {
    transport: Box<dyn Transport>,
    pub(crate) bytes_sent: u64,
    pub(crate) bytes_received: u64,
}

/// `renetcode` panics on a sequence number that is too long, or that leaves no room for the packet's tag.
fn has_sound_prefix(packet: &[u8]) -> bool {
    const TAG_BYTES: usize = 16;
    packet
        .first()
        .map(|prefix| usize::from(prefix >> 4))
        .is_some_and(|sequence| sequence < 8 && packet.len() > sequence + TAG_BYTES)
}

/// The low bits of the first byte are the packet's type, and netcode's first four types make a connection.
fn is_handshake(packet: &[u8]) -> bool {
    packet.first().is_some_and(|prefix| prefix & 0xf < 4)
}

/// The one type of packet that is not sealed with the keys of a connection.
fn is_connection_request(packet: &[u8]) -> bool {
    packet.first().is_some_and(|prefix| prefix & 0xf == 0)
}

impl Wire {
    fn new(transport: impl Transport) -> Self {
        Self { transport: Box::new(transport), bytes_sent: 0, bytes_received: 0 }
    }

    fn send(&mut self, to: SocketAddr, packet: &[u8]) {
        self.bytes_sent += packet.len() as u64;
        self.transport.send(to.into(), packet);
    }

    fn receive_all(&mut self, mut take: impl FnMut(&mut Self, SocketAddr, &mut [u8])) {
        let mut buffer = [0; NETCODE_MAX_PACKET_BYTES];
        for _ in 0..MOST_PACKETS_IN_A_FRAME {
            let Some((len, from)) = self.transport.receive(&mut buffer) else { break };
            self.bytes_received += len as u64;
            if let Some(packet) = buffer.get_mut(..len).filter(|packet| has_sound_prefix(packet)) {
                take(self, from.0, packet);
            }
        }
    }
}

/// What has happened to a host's connection.
pub(crate) enum Arrival<'a> {
    Connected,
    Payload(&'a [u8]),
    Gone,
}

/// The host's end of all connections.
pub(crate) struct Listener {
    pub(crate) wire: Wire,
    issuer: Issuer,
    server: NetcodeServer,
    /// Keeps a recorded connection from being played to the host again.
    used: HashSet<u64>,
}

impl Listener {
    pub(crate) fn new(transport: impl Transport, key: &Key, most_connections: usize) -> Self {
        let issuer = Issuer::new(key);
        let server = NetcodeServer::new(issuer.server_config(most_connections));
        Self { wire: Wire::new(transport), issuer, server, used: HashSet::new() }
    }

    pub(crate) fn poll(&mut self, delta: Duration, mut tell: impl FnMut(ConnectionId, Arrival<'_>)) {
        let Self { wire, issuer, server, used } = self;
        server.update(delta);
        let mut issued = 0;
        wire.receive_all(|wire, from, packet| {
            if is_for_token(packet) {
                if issued < MOST_TOKENS_IN_A_FRAME
                    && let Some(answer) = issuer.answer(packet, server.current_time())
                {
                    issued += 1;
                    wire.send(from, &answer);
                }
                return;
            }
            let is_connected = server.clients_id_iter().any(|id| server.client_addr(id) == Some(from));
            // `renetcode` logs an error for each packet of a guest that has gone, such as the copies of its farewell.
            if !is_connected && !is_handshake(packet) {
                return;
            }
            // It would take anyone's request as a sign of life from the guest at that address.
            if is_connected && is_connection_request(packet) {
                return;
            }
            match server.process_packet(from, packet) {
                ServerResult::ClientConnected { client_id, .. }
                    if used.len() >= MOST_CONNECTIONS_EVER || !used.insert(client_id) =>
                {
                    server.disconnect(client_id);
                }
                result => Self::act(wire, result, &mut tell),
            }
        });
        for id in server.clients_id() {
            Self::act(wire, server.update_client(id), &mut tell);
        }
    }

    fn act(wire: &mut Wire, result: ServerResult<'_, '_>, tell: &mut impl FnMut(ConnectionId, Arrival<'_>)) {
        match result {
            ServerResult::None => {}
            ServerResult::PacketToSend { addr, payload } => wire.send(addr, payload),
            ServerResult::Payload { client_id, payload } => {
                tell(ConnectionId(client_id), Arrival::Payload(payload))
            }
            ServerResult::ClientConnected { client_id, addr, payload, .. } => {
                wire.send(addr, payload);
                tell(ConnectionId(client_id), Arrival::Connected);
            }
            ServerResult::ClientDisconnected { client_id, addr, payload } => {
                payload.into_iter().for_each(|payload| (0..FAREWELLS).for_each(|_| wire.send(addr, payload)));
                tell(ConnectionId(client_id), Arrival::Gone);
            }
        }
    }

    pub(crate) fn send(&mut self, to: ConnectionId, payload: &[u8]) {
        if let Ok((address, packet)) = self.server.generate_payload_packet(to.0, payload) {
            self.wire.send(address, packet);
        }
    }

    pub(crate) fn disconnect(&mut self, connection: ConnectionId) {
        Self::act(&mut self.wire, self.server.disconnect(connection.0), &mut |_, _| {});
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.server.clients_id().into_iter().for_each(|id| self.disconnect(ConnectionId(id)));
    }
}

/// A guest's end of its connection.
pub(crate) struct Dialer {
    pub(crate) wire: Wire,
    request: Request,
    /// How long it has asked for a token, and when it asks again.
    asked_for: Duration,
    next_request: Duration,
    /// `None` until the token has come.
    client: Option<NetcodeClient>,
    host: SocketAddr,
    timeout: Duration,
}

impl Dialer {
    pub(crate) fn new(transport: impl Transport, host: Address, key: &Key, timeout: Duration) -> Self {
        Self {
            wire: Wire::new(transport),
            request: Request::new(key, timeout),
            asked_for: Duration::ZERO,
            next_request: Duration::ZERO,
            client: None,
            host: host.0,
            timeout,
        }
    }

    pub(crate) fn poll(&mut self, delta: Duration, mut take: impl FnMut(&[u8])) {
        if self.disconnect_reason().is_some() {
            return;
        }
        let Self { wire, request, client, host, .. } = self;
        wire.receive_all(|_, from, packet| match (from == *host, is_for_token(packet), &mut *client) {
            (true, true, None) => {
                *client = request.token_in(packet).and_then(|connect_token| {
                    NetcodeClient::new(Duration::ZERO, ClientAuthentication::Secure { connect_token }).ok()
                })
            }
            // `renetcode` logs an error for each copy of a farewell, and for each update after it.
            (true, false, Some(client)) if !client.is_disconnected() => {
                client.process_packet(packet).into_iter().for_each(&mut take)
            }
            _ => {}
        });
        match client {
            Some(client) if client.is_disconnected() => {}
            Some(client) => client.update(delta).into_iter().for_each(|(packet, _)| wire.send(*host, packet)),
            None => self.ask_for_token(delta),
        }
    }

    fn ask_for_token(&mut self, delta: Duration) {
        // The time before the first request is no silence of the host's.
        if !self.next_request.is_zero() {
            self.asked_for += delta;
        }
        if self.asked_for >= self.next_request {
            self.next_request = self.asked_for + REQUEST_INTERVAL;
            self.wire.send(self.host, &self.request.packet);
        }
    }

    pub(crate) fn is_connected(&self) -> bool {
        self.client.as_ref().is_some_and(NetcodeClient::is_connected)
    }

    fn disconnect_reason(&self) -> Option<DisconnectReason> {
        match &self.client {
            Some(client) => client.disconnect_reason(),
            None => (self.asked_for > self.timeout).then_some(DisconnectReason::ConnectionRequestTimedOut),
        }
    }

    /// Why the connection has ended, if it has.
    pub(crate) fn failure(&self) -> Option<kiln_ecs::Error> {
        let seconds = self.timeout.as_secs();
        self.disconnect_reason().map(|reason| match reason {
            DisconnectReason::ConnectionDenied => {
                network_error("the host has no room for another connection")
            }
            DisconnectReason::ConnectionTimedOut => {
                network_error(format!("the host has been silent for {seconds} s"))
            }
            DisconnectReason::DisconnectedByServer | DisconnectReason::DisconnectedByClient => {
                network_error("the host has ended the connection")
            }
            _ => network_error(format!("the host did not answer in {seconds} s"))
                .with_help("check the address and the key; a host does not answer to a wrong key"),
        })
    }

    pub(crate) fn send(&mut self, payload: &[u8]) {
        if let Some(client) = &mut self.client
            && let Ok((_, packet)) = client.generate_payload_packet(payload)
        {
            self.wire.send(self.host, packet);
        }
    }

    pub(crate) fn disconnect(&mut self) {
        if let Some(client) = self.client.as_mut().filter(|client| client.is_connected())
            && let Ok((_, packet)) = client.disconnect()
        {
            (0..FAREWELLS).for_each(|_| self.wire.send(self.host, packet));
        }
    }
}

impl Drop for Dialer {
    fn drop(&mut self) {
        self.disconnect();
    }
}
