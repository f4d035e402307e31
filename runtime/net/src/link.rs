//! Messages of any size, whole and in order, over `renet`'s reliable channels.
//!
//! A short message goes by the *fast* channel, which repeats it before its acknowledgement can be back, so that a loss
//! costs little time. For a long one that channel carries only the length. Its pieces go by the *bulk* channel, a window
//! at a time, and are repeated only when they seem lost.

use std::collections::VecDeque;
use std::time::Duration;

use octets::Octets;
use renet::{Bytes, ChannelConfig, ConnectionConfig, RenetClient, SendType};
use renetcode::NETCODE_MAX_PAYLOAD_BYTES;

const FAST: u8 = 0;
const BULK: u8 = 1;

/// The first byte of a message on the fast channel.
const SHORT: u8 = 0;
const LONG: u8 = 1;

/// It fits a packet, so `renet` never slices a message.
const PIECE: usize = 1180;
/// What may be on its way by each channel.
const WINDOWS: [usize; 2] = [16 << 10, 256 << 10];
/// A socket's usual buffer holds little more.
const MOST_BYTES_IN_A_FLUSH: u64 = 64 << 10;
/// More frames a second must not mean more packets.
const FLUSH_INTERVAL: Duration = Duration::from_millis(12);
/// A peer that leaves so many messages waiting has stopped reading.
const MOST_WAITING: usize = 1 << 16;

/// The other end has broken the protocol, or passed a limit.
#[derive(Debug)]
pub(crate) struct Broken;

pub(crate) struct Link {
    renet: RenetClient,
    /// What waits for room in each channel's window.
    waiting: [VecDeque<Bytes>; 2],
    /// The length of the long message that is arriving, and its bytes so far.
    arriving: Option<(usize, Vec<u8>)>,
    longest_message: usize,
    since_flush: Duration,
    is_broken: bool,
}

fn channels(memory: [usize; 2]) -> Vec<ChannelConfig> {
    let channel = |(channel_id, milliseconds): (u8, u64)| ChannelConfig {
        channel_id,
        max_memory_usage_bytes: memory[usize::from(channel_id)],
        send_type: SendType::ReliableOrdered { resend_time: Duration::from_millis(milliseconds) },
    };
    [(FAST, 45), (BULK, 350)].map(channel).into()
}

/// Whether a packet of `renet`'s is one that a link sends. A slice can make `renet` panic, and an empty message takes
/// memory that it does not count.
fn is_expected(packet: &[u8]) -> octets::Result<bool> {
    const MESSAGES: u8 = 0;
    const ACKNOWLEDGEMENT: u8 = 4;
    let packet = &mut Octets::with_slice(packet);
    let kind = packet.get_u8()?;
    if kind != MESSAGES {
        return Ok(kind == ACKNOWLEDGEMENT);
    }
    let (_sequence, _channel) = (packet.get_varint()?, packet.get_u8()?);
    (0..packet.get_u16()?).try_fold(true, |is_sound, _| {
        let (_number, message) = (packet.get_varint()?, packet.get_bytes_with_varint_length()?);
        Ok(is_sound && !message.is_empty())
    })
}

impl Link {
    /// A link that takes messages of up to `longest_message` bytes.
    pub(crate) fn new(longest_message: usize) -> Self {
        let mut renet = RenetClient::new(ConnectionConfig {
            available_bytes_per_tick: MOST_BYTES_IN_A_FLUSH,
            client_channels_config: channels(WINDOWS),
            server_channels_config: channels([
                (longest_message / 8).min(1 << 20),
                longest_message.min(32 << 20),
            ]),
        });
        renet.set_connected();
        let waiting = Default::default();
        Self {
            renet,
            waiting,
            arriving: None,
            longest_message,
            since_flush: FLUSH_INTERVAL,
            is_broken: false,
        }
    }

    pub(crate) fn send(&mut self, message: Vec<u8>) {
        let [fast, bulk] = &mut self.waiting;
        if message.len() < PIECE {
            fast.push_back([&[SHORT], &message[..]].concat().into());
        } else {
            fast.push_back([&[LONG], &(message.len() as u64).to_le_bytes()[..]].concat().into());
            bulk.push_back(message.into());
        }
        self.is_broken |= fast.len() > MOST_WAITING;
    }

    /// Takes a payload that the other end's [`flush`](Self::flush) gave.
    pub(crate) fn take_payload(&mut self, payload: &[u8]) {
        let payload = &mut Octets::with_slice(payload);
        while payload.cap() > 0 && !self.is_broken {
            match payload.get_bytes_with_varint_length() {
                Ok(packet) if is_expected(packet.buf()) == Ok(true) => {
                    self.renet.process_packet(packet.buf())
                }
                _ => self.is_broken = true,
            }
        }
    }

    /// The next message, if all of it is here.
    pub(crate) fn receive(&mut self) -> Result<Option<Vec<u8>>, Broken> {
        if self.is_broken || self.renet.is_disconnected() {
            return Err(Broken);
        }
        let (len, mut bytes) = match self.arriving.take() {
            Some(arriving) => arriving,
            None => match self.renet.receive_message(FAST).as_deref() {
                None => return Ok(None),
                Some([SHORT, message @ ..]) => return Ok(Some(message.to_vec())),
                Some([LONG, len @ ..]) => {
                    let len =
                        len.try_into().ok().and_then(|len| usize::try_from(u64::from_le_bytes(len)).ok());
                    (len.filter(|&len| len <= self.longest_message).ok_or(Broken)?, Vec::new())
                }
                Some(_) => return Err(Broken),
            },
        };
        while bytes.len() < len {
            let Some(piece) = self.renet.receive_message(BULK) else {
                self.arriving = Some((len, bytes));
                return Ok(None);
            };
            bytes.extend_from_slice(&piece);
        }
        if bytes.len() == len { Ok(Some(bytes)) } else { Err(Broken) }
    }

    /// Lets time pass. Call it before the frame's payloads are taken.
    pub(crate) fn update(&mut self, delta: Duration) {
        self.renet.update(delta);
        self.since_flush = self.since_flush.saturating_add(delta);
    }

    /// The payloads that are due. Packets share one where they fit, since each payload costs some fifty bytes more.
    pub(crate) fn flush(&mut self) -> Vec<Vec<u8>> {
        if self.since_flush < FLUSH_INTERVAL {
            return Vec::new();
        }
        self.since_flush = Duration::ZERO;
        for (channel, waiting) in [FAST, BULK].into_iter().zip(&mut self.waiting) {
            while let Some(message) =
                waiting.front_mut().filter(|_| self.renet.can_send_message(channel, PIECE))
            {
                self.renet.send_message(channel, message.split_to(message.len().min(PIECE)));
                waiting.pop_front_if(|message| message.is_empty());
            }
        }
        let mut payloads: Vec<Vec<u8>> = Vec::new();
        for packet in self.renet.get_packets_to_send() {
            // This is the form of a QUIC number that takes two bytes.
            let framed = [&(packet.len() as u16 | 0x4000).to_be_bytes(), &packet[..]].concat();
            match payloads.last_mut().filter(|last| last.len() + framed.len() <= NETCODE_MAX_PAYLOAD_BYTES) {
                Some(last) => last.extend(framed),
                None => payloads.push(framed),
            }
        }
        payloads
    }

    fn is_done_with(&self, channel: u8) -> bool {
        let at = usize::from(channel);
        self.waiting[at].is_empty() && self.renet.channel_available_memory(channel) == WINDOWS[at]
    }

    pub(crate) fn is_sending_bulk(&self) -> bool {
        !self.is_done_with(BULK)
    }

    /// Whether the other end has all that was sent.
    pub(crate) fn is_idle(&self) -> bool {
        self.is_done_with(FAST) && self.is_done_with(BULK)
    }

    /// How many bytes of a long message have arrived, and how many it has.
    pub(crate) fn progress(&self) -> Option<(usize, usize)> {
        self.arriving.as_ref().map(|(len, bytes)| (bytes.len(), *len))
    }

    pub(crate) fn ping(&self) -> Duration {
        Duration::try_from_secs_f64(self.renet.rtt()).unwrap_or_default()
    }

    pub(crate) fn loss(&self) -> f32 {
        self.renet.packet_loss() as f32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_of_every_size_arrive_in_order_over_a_lossy_path() {
        let mut random = fastrand::Rng::with_seed(1);
        let sizes = [0, 1, PIECE - 1, PIECE, 3, PIECE + 1, 700_000, 2 * PIECE, 5];
        let sent = sizes.map(|len| std::iter::repeat_with(|| random.u8(..)).take(len).collect::<Vec<_>>());
        let mut ends = [Link::new(1 << 20), Link::new(1 << 20)];
        sent.iter().for_each(|message| ends[0].send(message.clone()));
        let mut received = Vec::new();
        for from in [0, 1].repeat(400) {
            ends[from].update(FLUSH_INTERVAL);
            let mut payloads = ends[from].flush();
            random.shuffle(&mut payloads);
            payloads
                .iter()
                .filter(|_| random.f32() > 0.2)
                .for_each(|payload| ends[1 - from].take_payload(payload));
            received.extend(std::iter::from_fn(|| ends[1].receive().unwrap()));
        }
        assert!(received == sent && ends[0].is_idle());
    }

    #[test]
    fn altered_payloads_break_a_link_or_pass_but_never_panic() {
        let mut random = fastrand::Rng::with_seed(2);
        let mut broken = 0;
        for _ in 0..3000 {
            let mut ends = [Link::new(1 << 16), Link::new(1 << 16)];
            for from in [0, 1, 0, 1] {
                ends[from].send(vec![7; random.choice([0, 9, 1500]).unwrap()]);
                ends[from].update(FLUSH_INTERVAL);
                for mut payload in ends[from].flush() {
                    let at = random.usize(..payload.len().min(14));
                    payload[at] = if random.bool() { random.u8(..5) } else { random.u8(..) };
                    ends[1 - from].take_payload(&payload);
                }
            }
            broken += usize::from(ends[1].receive().is_err());
        }
        assert!((1..3000).contains(&broken), "{broken}");
    }

    #[test]
    fn a_message_past_the_limit_is_refused_at_its_first_packet() {
        let [mut from, mut to] = [Link::new(1 << 16), Link::new(1 << 16)];
        from.send(vec![0; (1 << 16) + 1]);
        to.take_payload(&from.flush()[0]);
        assert!(to.receive().is_err());
    }
}
