//! How a guest gets its connect token, which holds the two keys of its connection.
//!
//! The host issues it in a Noise handshake. The match's key lets the guest in, and a fresh Diffie-Hellman exchange hides
//! the token from the other players, who have that key too. Nothing but that key names the host, so a player who sees a
//! request and forges the first answer can give the guest a token whose keys it knows.

use std::net::SocketAddr;
use std::time::Duration;

use renetcode::{ConnectToken, NETCODE_KEY_BYTES, ServerAuthentication, ServerConfig};
use snow::HandshakeState;

use crate::key::Key;
use crate::transport::Address;

const PROTOCOL: u64 = u64::from_le_bytes(*b"kiln-net");
const PATTERN: &str = "Noise_NNpsk0_25519_ChaChaPoly_BLAKE2s";
/// The first byte of a request and of its answer. Netcode has no packet of this type.
const MARK: u8 = 0x0f;
/// A request is padded to the size of its answer, so that a forged sender gains no bytes.
const PAYLOAD_BYTES: usize = 1184;
/// The mark, an ephemeral key, the payload and its tag.
const PACKET_BYTES: usize = 1 + 32 + PAYLOAD_BYTES + 16;
/// Tokens name this as their server. The real address differs behind a router or a relay.
const SERVER: SocketAddr = Address::from_id(0).0;

type Packet = [u8; PACKET_BYTES];
type Payload = [u8; PAYLOAD_BYTES];

pub(crate) fn is_for_token(packet: &[u8]) -> bool {
    packet.len() == PACKET_BYTES && packet[0] == MARK
}

fn handshake(key: &Key, is_initiator: bool) -> HandshakeState {
    let (secret, prologue) = (key.to_cipher_key(), PROTOCOL.to_le_bytes());
    let build = || {
        let builder = snow::Builder::new(PATTERN.parse()?).psk(0, &secret)?.prologue(&prologue)?;
        if is_initiator { builder.build_initiator() } else { builder.build_responder() }
    };
    build().expect("the pattern and the key's length are fixed")
}

fn seal(handshake: &mut HandshakeState, payload: &Payload) -> Option<Packet> {
    let mut packet = [MARK; PACKET_BYTES];
    handshake.write_message(payload, &mut packet[1..]).ok().map(|_| packet)
}

fn open(handshake: &mut HandshakeState, packet: &[u8]) -> Option<Payload> {
    let mut payload = [0; PAYLOAD_BYTES];
    handshake.read_message(packet.get(1..)?, &mut payload).ok().map(|_| payload)
}

/// The host's side. It keeps nothing of a request.
pub(crate) struct Issuer {
    key: Key,
    /// Seals the tokens. No guest knows it.
    private_key: [u8; NETCODE_KEY_BYTES],
}

impl Issuer {
    pub(crate) fn new(key: &Key) -> Self {
        Self { key: key.clone(), private_key: renetcode::generate_random_bytes() }
    }

    /// Of a server that takes these tokens.
    pub(crate) fn server_config(&self, max_clients: usize) -> ServerConfig {
        ServerConfig {
            current_time: Duration::ZERO,
            max_clients,
            protocol_id: PROTOCOL,
            public_addresses: vec![SERVER],
            authentication: ServerAuthentication::Secure { private_key: self.private_key },
        }
    }

    /// `None` if the request was not made with the key. `now` is the server's time.
    pub(crate) fn answer(&self, request: &[u8], now: Duration) -> Option<Packet> {
        let mut handshake = handshake(&self.key, false);
        let mut payload = open(&mut handshake, request)?;
        let timeout_seconds = u16::from_le_bytes([payload[0], payload[1]]).max(1);
        // A half-made connection holds its address until the token expires. The server rounds its time down.
        let token = ConnectToken::generate(
            now,
            PROTOCOL,
            u64::from(timeout_seconds) + 1,
            u64::from_le_bytes(renetcode::generate_random_bytes()),
            timeout_seconds.into(),
            vec![SERVER],
            None,
            &self.private_key,
        );
        token.ok()?.write(&mut payload.as_mut_slice()).ok()?;
        seal(&mut handshake, &payload)
    }
}

/// The guest's side.
pub(crate) struct Request {
    handshake: HandshakeState,
    /// It is sent again until an answer comes.
    pub(crate) packet: Packet,
    timeout_seconds: u16,
}

impl Request {
    /// For a connection that both ends give up after a silence of `timeout`.
    pub(crate) fn new(key: &Key, timeout: Duration) -> Self {
        let timeout_seconds = timeout.as_secs().try_into().unwrap_or(u16::MAX);
        let mut payload = [0; PAYLOAD_BYTES];
        payload[..2].copy_from_slice(&timeout_seconds.to_le_bytes());
        let mut handshake = handshake(key, true);
        let packet = seal(&mut handshake, &payload).expect("the packet has room for the payload");
        Self { handshake, packet, timeout_seconds }
    }

    /// `None` if this is no answer to this request.
    pub(crate) fn token_in(&mut self, answer: &[u8]) -> Option<ConnectToken> {
        let token = ConnectToken::read(&mut open(&mut self.handshake, answer)?.as_slice()).ok()?;
        // The host is not trusted either: `renetcode` panics on a token without an address, or that expires before it was made.
        Some(ConnectToken {
            server_addresses: std::array::from_fn(|at| (at == 0).then_some(SERVER)),
            create_timestamp: 0,
            timeout_seconds: self.timeout_seconds.into(),
            ..token
        })
    }
}

#[cfg(test)]
mod tests {
    use renetcode::{ClientAuthentication, NetcodeClient, NetcodeServer, ServerResult};

    use super::*;

    const TIMEOUT: Duration = Duration::from_secs(7);

    fn token_from(issuer: &Issuer, key: &Key) -> ConnectToken {
        let mut request = Request::new(key, TIMEOUT);
        request.token_in(&issuer.answer(&request.packet, Duration::ZERO).unwrap()).unwrap()
    }

    fn takes(issuer: &Issuer, connect_token: ConnectToken) -> bool {
        let mut client =
            NetcodeClient::new(Duration::ZERO, ClientAuthentication::Secure { connect_token }).unwrap();
        let (packet, _) = client.update(Duration::ZERO).unwrap();
        NetcodeServer::new(issuer.server_config(1)).process_packet(SERVER, packet) != ServerResult::None
    }

    #[test]
    fn another_player_can_open_neither_the_answer_nor_the_token_in_it() {
        let key = Key::generate();
        let host = Issuer::new(&key);
        let answer = host.answer(&Request::new(&key, TIMEOUT).packet, Duration::ZERO).unwrap();
        assert_eq!(Request::new(&key, TIMEOUT).token_in(&answer), None);

        let token = token_from(&host, &key);
        assert!(takes(&host, token.clone()) && !takes(&Issuer::new(&key), token));
    }

    #[test]
    fn only_the_key_gets_an_answer_and_a_damaged_answer_does_not_end_the_request() {
        let key = Key::generate();
        let host = Issuer::new(&key);
        assert_eq!(host.answer(&Request::new(&Key::generate(), TIMEOUT).packet, Duration::ZERO), None);

        let mut request = Request::new(&key, TIMEOUT);
        let answer = host.answer(&request.packet, Duration::ZERO).unwrap();
        for at in [1, 40, PACKET_BYTES - 1] {
            let mut damaged = answer;
            damaged[at] ^= 1;
            assert_eq!(request.token_in(&damaged), None);
        }
        assert!(takes(&host, request.token_in(&answer).unwrap()));
    }

    #[test]
    fn a_token_that_lacks_an_address_and_has_expired_ends_the_connection_without_a_panic() {
        let key = Key::generate();
        let sound = token_from(&Issuer::new(&key), &key);
        let token =
            ConnectToken { server_addresses: [None; 32], create_timestamp: 9, expire_timestamp: 0, ..sound };
        let (mut request, mut host) = (Request::new(&key, TIMEOUT), handshake(&key, false));
        let mut payload = open(&mut host, &request.packet).unwrap();
        token.write(&mut payload.as_mut_slice()).unwrap();

        let connect_token = request.token_in(&seal(&mut host, &payload).unwrap()).unwrap();
        let mut client =
            NetcodeClient::new(Duration::ZERO, ClientAuthentication::Secure { connect_token }).unwrap();
        assert!(client.update(Duration::ZERO).is_none() && client.is_disconnected());
    }
}
