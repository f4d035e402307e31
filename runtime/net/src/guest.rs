//! A machine that follows a host's log.

use std::collections::VecDeque;
use std::time::Duration;

use kiln_ecs::matches::{
    Driver, KeyFrame, LocalInputs, LogEntry, LogReader, Session, TickInputs, TickRecord,
};
use kiln_ecs::{Error, ErrorKind, Player, Result, Tick};

use crate::desync::{Desync, MOST_DESYNCS_KEPT};
use crate::key::Key;
use crate::link::{Broken, Link};
use crate::message::{self, Program, ToGuest, ToHost, tame};
use crate::network_error;
use crate::options::Options;
use crate::status::{NetStatus, Peer, Phase};
use crate::timeline::{HASH_INTERVAL, Timeline};
use crate::transport::{Address, Transport};
use crate::wire::Dialer;

/// A guest that is far behind plays so many ticks in a frame.
const MOST_TICKS_IN_A_FRAME: u64 = 64;
/// Entries are taken from the link until there are so many, or they have so many bytes.
const MOST_ENTRIES_WAITING: usize = 1 << 14;
const MOST_BYTES_WAITING: usize = 1 << 20;
/// A spectator stays so many ticks behind the log, so that it need not wait for a late packet.
const SPECTATOR_LAG: f64 = 6.0;
/// A clock that is behind by more ticks than this is set forward. Otherwise it only runs faster or slower.
const FAR_BEHIND: f64 = 10.0;

pub(crate) struct Guest {
    dialer: Dialer,
    link: Link,
    options: Options,
    log: LogReader,
    /// Entries wait as bytes, because a short one can stand for a large scene.
    entries: VecDeque<Vec<u8>>,
    records: VecDeque<TickRecord>,
    /// The log has arrived up to this tick.
    known: Tick,
    /// How many players are missing. `None` until the host has said so, or has sent a tick.
    missing_players: Option<u8>,
    timeline: Timeline,
    /// By how many ticks the clock has lately been behind.
    drift: f64,
    /// Whether it has yet to come near the end of the log for the first time. Presentation hears no events until then.
    is_joining: bool,
    /// Those of the last final tick.
    last_inputs: TickInputs,
    /// The first tick whose hash differed, until the host's state has come.
    desynced: Option<Tick>,
    pub(crate) status: NetStatus,
}

impl From<Broken> for Error {
    fn from(_: Broken) -> Self {
        network_error("the host has broken the protocol, or has sent more than this machine takes")
            .with_help("for a very large game, raise `most_state_bytes`")
    }
}

impl Guest {
    pub(crate) fn new(
        session: &mut Session,
        transport: impl Transport,
        host: Address,
        key: &Key,
        options: Options,
    ) -> Self {
        session.set_hash_interval(HASH_INTERVAL);
        session.keep_history();
        let mut guest = Self {
            dialer: Dialer::new(transport, host, key, options.timeout),
            link: Link::new(options.most_state_bytes),
            options,
            log: LogReader::default(),
            entries: VecDeque::new(),
            records: VecDeque::new(),
            known: Tick(0),
            missing_players: None,
            timeline: Timeline::default(),
            drift: 0.0,
            is_joining: true,
            last_inputs: TickInputs::default(),
            desynced: None,
            status: NetStatus::default(),
        };
        guest
            .tell(&ToHost::Hello { role: guest.options.role, program: Program::of(session, &guest.options) });
        guest
    }

    fn tell(&mut self, message: &ToHost) {
        self.link.send(message::write(message, &[]));
    }

    /// Takes the host's messages. Returns how far the host's clock was past the log, if it has said.
    fn listen(&mut self, delta: Duration) -> Result<Option<u8>> {
        self.link.update(delta);
        self.dialer.poll(delta, |payload| self.link.take_payload(payload));
        let mut waiting: usize = self.entries.iter().map(Vec::len).sum();
        let mut host_lead = None;
        while self.entries.len() < MOST_ENTRIES_WAITING && waiting < MOST_BYTES_WAITING {
            let Some(mut bytes) = self.link.receive()? else { break };
            match message::read(&mut bytes)? {
                ToGuest::Refused(reason) => {
                    return Err(network_error(format!("the host refuses this machine: {}", tame(&reason))));
                }
                ToGuest::Welcome { player } => self.status.player = player.map(Player),
                ToGuest::Waiting(players) => self.missing_players = Some(players),
                // The clock never goes back, so the game would be asked for the inputs of all the ticks between.
                ToGuest::State(tick) if Tick(tick) < self.known => return Err(Broken.into()),
                ToGuest::State(tick) => self.known = Tick(tick),
                ToGuest::Ticks { count, lead } => {
                    (self.known, self.missing_players, host_lead) =
                        (self.known.after(count.into()), Some(0), Some(lead));
                }
            }
            waiting += bytes.len();
            self.entries.extend(Some(bytes).filter(|entry| !entry.is_empty()));
        }
        Ok(host_lead)
    }

    fn is_running(&self, session: &Session) -> bool {
        session.has_started() && self.missing_players == Some(0)
    }

    /// Moves the clock on, and keeps it with the host's.
    fn keep_time(&mut self, session: &Session, delta: Duration, host_lead: Option<u8>) {
        let plays = self.status.player.is_some();
        let limit = if plays { self.known.after(self.options.most_predicted + 1) } else { self.known };
        self.timeline.pacer.add(delta.mul_f64(1.0 + (0.03 * self.drift).clamp(-0.2, 0.2)));
        while self.timeline.step(session, limit) {}
        if let Some(lead) = host_lead {
            let on_its_way = self.link.ping().div_duration_f64(session.tick_length()) / 2.0;
            let goal =
                self.known.0 as f64 + if plays { f64::from(lead) + on_its_way } else { -SPECTATOR_LAG };
            let behind = goal - self.timeline.now.0 as f64;
            self.drift += 0.1 * (behind.min(FAR_BEHIND) - self.drift);
            if behind > FAR_BEHIND {
                (self.timeline.now, self.drift) = (Tick(goal as u64).min(limit), 0.0);
            }
        }
    }

    /// Plays the log up to the clock, as far as one frame may.
    fn follow(&mut self, session: &mut Session, until: Tick) -> Result<()> {
        let mut played = 0;
        while played < MOST_TICKS_IN_A_FRAME && !session.has_reached_end() {
            self.is_joining &=
                !session.has_started() || self.known.since(session.confirmed_tick()) > MOST_TICKS_IN_A_FRAME;
            session.set_silent(self.is_joining);
            if let Some(record) = self.records.pop_front_if(|_| session.confirmed_tick() < until) {
                self.read_tick(session, record)?;
                played += 1;
                continue;
            }
            let Some(entry) = self.entries.pop_front_if(|_| self.records.is_empty()) else { break };
            match self.log.read(&entry)? {
                LogEntry::Ticks(records) if !records.is_empty() => self.records.extend(records),
                LogEntry::Jump(frame) => return self.jump(session, &frame),
                _ => return Err(Broken.into()),
            }
        }
        Ok(())
    }

    fn read_tick(&mut self, session: &mut Session, record: TickRecord) -> Result<()> {
        let tick = session.confirmed_tick();
        match session.read_tick(&record) {
            Err(error) if error.kind() != ErrorKind::Desync => return Err(error),
            Err(_) if self.desynced.is_none() => {
                self.desynced = Some(tick);
                self.tell(&ToHost::Desynced(tick.0));
            }
            _ => {}
        }
        self.last_inputs = record.inputs;
        Ok(())
    }

    fn jump(&mut self, session: &mut Session, frame: &KeyFrame) -> Result<()> {
        let desynced = self.desynced.take().filter(|_| self.status.desyncs.len() < MOST_DESYNCS_KEPT);
        let desync = desynced.map(|tick| {
            Desync::keep(session, &self.options.desync_folder, "guest", self.status.player, tick)
        });
        let is_first = !session.has_started();
        let difference = session
            .jump(frame)
            .map_err(|error| error.with_help("the host's state does not fit this program"))?;
        if is_first {
            self.tell(&ToHost::Ready);
        }
        if let Some(mut desync) = desync {
            let text = difference.map_or_else(
                || "The states were the same again".to_owned(),
                |difference| tame(&difference.to_string()),
            );
            self.tell(&ToHost::Differed(text.clone()));
            desync.announce(text);
            self.status.desyncs.push(desync);
        }
        Ok(())
    }

    fn send_inputs(&mut self, session: &Session, inputs: &mut LocalInputs<'_>) -> Result<()> {
        if self.timeline.own.end() < self.known {
            self.timeline.own.skip_to(self.known);
            self.tell(&ToHost::SkipTo(self.known.0));
        }
        let first = self.timeline.own.end();
        let sampled = self.timeline.sample(session, inputs, self.options.input_delay);
        let own = &self.timeline.own;
        let new: Vec<_> = (first.0..own.end().0)
            .filter_map(|tick| Some(own.get(Tick(tick))?.as_bytes().to_vec()))
            .collect();
        if !new.is_empty() {
            self.tell(&ToHost::Inputs(new));
        }
        sampled
    }

    /// How many ticks of the log are due, and have not been played.
    fn backlog(&self, session: &Session) -> u64 {
        self.known.min(self.timeline.now).since(session.confirmed_tick())
    }

    /// Its errors end the match.
    fn receive(&mut self, session: &mut Session, delta: Duration) -> Result<()> {
        let host_lead = self.listen(delta)?;
        if self.is_running(session) {
            self.keep_time(session, delta, host_lead);
        }
        // What a host has sent before it went is played to its end.
        let failure = self.dialer.failure();
        let followed =
            self.follow(session, if failure.is_some() { Tick(u64::MAX) } else { self.timeline.now });
        session.set_silent(false);
        let is_final = self.entries.is_empty() && self.records.is_empty() && !session.has_reached_end();
        followed.and(failure.filter(|_| is_final).map_or(Ok(()), Err))
    }

    fn play(&mut self, session: &mut Session, inputs: &mut LocalInputs<'_>) -> Result<()> {
        let Some(player) =
            self.status.player.filter(|_| self.is_running(session) && self.backlog(session) == 0)
        else {
            return Ok(());
        };
        self.send_inputs(session, inputs)?;
        session.predict(
            self.timeline.now.min(session.confirmed_tick().after(self.options.most_predicted)),
            &mut |tick| {
                let own = self.timeline.own.guess(tick).map(|input| (player, input));
                self.last_inputs.iter().chain(own).map(|(player, input)| (player, input.clone())).collect()
            },
        )
    }

    fn phase(&self, session: &Session) -> Phase {
        match (self.link.progress(), self.missing_players, self.backlog(session)) {
            _ if session.has_reached_end() => Phase::Over,
            (Some((done, total)), ..) => Phase::Receiving { done, total },
            (_, None, _) => Phase::Connecting,
            _ if !session.has_started() => Phase::Connecting,
            (_, Some(players @ 1..), _) => Phase::Waiting { players },
            (.., ticks @ 1..) => Phase::CatchingUp { ticks },
            _ => Phase::Playing,
        }
    }
}

impl Driver for Guest {
    fn advance(
        &mut self,
        session: &mut Session,
        inputs: &mut LocalInputs<'_>,
        delta: Duration,
    ) -> Result<Duration> {
        if self.status.phase == Phase::Over {
            return Ok(Duration::ZERO);
        }
        let received = self.receive(session, delta);
        let played = if received.is_ok() { self.play(session, inputs) } else { Ok(()) };
        self.status.phase = if received.is_ok() { self.phase(session) } else { Phase::Over };
        if self.status.phase == Phase::Over {
            self.dialer.disconnect();
        }
        self.status.peers.clear();
        if self.dialer.is_connected() {
            self.link.flush().iter().for_each(|payload| self.dialer.send(payload));
            self.status.peers.push(Peer { player: None, ping: self.link.ping(), loss: self.link.loss() });
        }
        self.status.publish(session, &self.dialer.wire)?;
        received.and(played).map(|()| self.timeline.pacer.settle(session.tick_length()))
    }

    fn is_over(&self, _: &Session) -> bool {
        self.status.phase == Phase::Over
    }
}

#[cfg(test)]
mod tests {
    use kiln_ecs::{App, Input};

    use super::*;
    use crate::{Conditions, SimulatedNetwork};

    #[derive(Input, Clone, Default)]
    struct Pad(bool);

    #[test]
    fn a_log_that_goes_back_is_refused() {
        let mut session = Session::follow::<Pad>(App::new().unwrap()).unwrap();
        let transport = SimulatedNetwork::new(0, Conditions::default()).machine(1);
        let mut guest =
            Guest::new(&mut session, transport, Address::from_id(0), &Key::generate(), Options::new());
        let mut host = Link::new(1 << 20);
        let are_taken = [1 << 40, 1 << 40, 0].map(|tick| {
            host.send(message::write(&ToGuest::State(tick), &[]));
            host.update(Duration::from_millis(20));
            host.flush().iter().for_each(|payload| guest.link.take_payload(payload));
            guest.listen(Duration::ZERO).is_ok()
        });
        assert_eq!(are_taken, [true, true, false]);
    }
}
