//! The machine that writes the log.

use std::time::Duration;

use kiln_ecs::matches::{Driver, LocalInputs, LogEntry, Session, TickInputs, TickRecord};
use kiln_ecs::{Player, Result, Tick};

use crate::desync::{Desync, MOST_DESYNCS_KEPT};
use crate::key::Key;
use crate::link::Broken;
use crate::member::{Member, Need, Stage};
use crate::message::{self, Program, Role, ToGuest, ToHost, tame};
use crate::network_error;
use crate::options::Options;
use crate::status::{NetStatus, Peer, Phase};
use crate::timeline::{HASH_INTERVAL, Timeline};
use crate::transport::Transport;
use crate::wire::{Arrival, Listener};

/// The match waits this long for a player's input. Then it plays on with the default, until they have caught up.
const PATIENCE: Duration = Duration::from_secs(1);
/// A guest can ask for the state no more often.
const MENDING_INTERVAL: Duration = Duration::from_secs(1);
/// Connections beyond the players and spectators, so that one too many can be told why.
const SPARE_CONNECTIONS: usize = 4;
const MOST_MESSAGES_IN_A_FRAME: usize = 256;
const MOST_TICKS_IN_A_MESSAGE: usize = 1024;

pub(crate) struct Host {
    listener: Listener,
    members: Vec<Member>,
    options: Options,
    program: Program,
    timeline: Timeline,
    /// Those of the last final tick.
    last_inputs: TickInputs,
    /// How long the next tick has been held up.
    waited: Duration,
    interventions: u64,
    pub(crate) status: NetStatus,
}

impl Host {
    pub(crate) fn new(
        session: &mut Session,
        transport: impl Transport,
        key: &Key,
        options: Options,
    ) -> Result<Self> {
        let player = match options.role {
            Role::AnyPlayer => Some(Player(0)),
            Role::Player(number) => Some(Player(number)),
            Role::Spectator => None,
        };
        let seats = options.most_players;
        if options.players > seats || player.is_some_and(|player| player.0 >= seats) {
            return Err(network_error(format!("the match has room for only {seats} players"))
                .with_help("raise `most_players`"));
        }
        session.set_hash_interval(HASH_INTERVAL);
        session.keep_history();
        // A game that no guest could get should fail here.
        session.key_frame()?;
        let connections = usize::from(seats) + usize::from(options.most_spectators) + SPARE_CONNECTIONS;
        Ok(Self {
            listener: Listener::new(transport, key, connections),
            members: Vec::new(),
            program: Program::of(session, &options),
            status: NetStatus {
                player,
                phase: Phase::Waiting { players: options.players },
                ..NetStatus::default()
            },
            options,
            timeline: Timeline::default(),
            last_inputs: TickInputs::default(),
            waited: Duration::ZERO,
            interventions: session.interventions(),
        })
    }

    fn listen(&mut self, session: &Session, delta: Duration) {
        let members = &mut self.members;
        for member in members.iter_mut() {
            member.link.update(delta);
            member.since_state = member.since_state.saturating_add(delta);
        }
        self.listener.poll(delta, |id, arrival| match arrival {
            Arrival::Connected => members.push(Member::new(id)),
            Arrival::Payload(payload) => {
                members
                    .iter_mut()
                    .filter(|member| member.id == id)
                    .for_each(|member| member.link.take_payload(payload));
            }
            Arrival::Gone => members.retain(|member| member.id != id),
        });
        let mut at = 0;
        while at < self.members.len() {
            let is_sound = self.hear(at, session).is_ok();
            let member = &self.members[at];
            let is_overdue = !member.is_admitted() && member.since_state > self.options.timeout;
            if !is_sound || is_overdue || member.stage == Stage::Refused && member.link.is_idle() {
                self.listener.disconnect(self.members.remove(at).id);
            } else {
                at += 1;
            }
        }
    }

    /// Acts on the messages of the member at `at`.
    fn hear(&mut self, at: usize, session: &Session) -> Result<(), Broken> {
        for _ in 0..MOST_MESSAGES_IN_A_FRAME {
            let member = &mut self.members[at];
            let Some(mut bytes) = member.link.receive()? else { break };
            match (member.stage, message::read(&mut bytes)) {
                (Stage::Refused, _) => {}
                (Stage::Greeting, Ok(ToHost::Hello { role, program })) => {
                    self.greet(at, role, &program, session)
                }
                (Stage::Greeting, _) => member.refuse("the version of Kiln differs".to_owned()),
                (Stage::Loading, Ok(ToHost::Ready)) => member.stage = Stage::Ready,
                (Stage::Ready, Ok(ToHost::Inputs(inputs))) if member.player.is_some() => {
                    member.take_inputs(&inputs, session.confirmed_tick())?;
                }
                (Stage::Ready, Ok(ToHost::SkipTo(tick))) => member.inputs.skip_to(Tick(tick)),
                (Stage::Ready, Ok(ToHost::Desynced(tick))) => {
                    _ = member.need.get_or_insert(Need::Mending(Tick(tick)))
                }
                (Stage::Ready, Ok(ToHost::Differed(difference))) => {
                    member
                        .open_desync
                        .take()
                        .into_iter()
                        .for_each(|kept| self.status.desyncs[kept].announce(tame(&difference)));
                }
                _ => return Err(Broken),
            }
        }
        Ok(())
    }

    fn greet(&mut self, at: usize, role: Role, program: &Program, session: &Session) {
        let seat = self
            .program
            .objection(program, &session.scene_digests())
            .map_or_else(|| self.seat_for(role), Err);
        let member = &mut self.members[at];
        match seat {
            Ok(player) => {
                (member.stage, member.player, member.need) = (Stage::Loading, player, Some(Need::Start));
                member.tell(&ToGuest::Welcome { player: player.map(|player| player.0) });
                if let Phase::Waiting { players } = self.status.phase {
                    member.tell(&ToGuest::Waiting(players));
                }
            }
            Err(reason) => member.refuse(reason),
        }
    }

    fn seat_for(&self, role: Role) -> Result<Option<Player>, String> {
        // A seat stays empty for a tick, so that systems see one player leave and the next join.
        let is_free = |&player: &Player| {
            let mut seated = self.members.iter().map(|member| member.player).chain([self.status.player]);
            seated.all(|other| other != Some(player)) && self.last_inputs.get(player).is_none()
        };
        let mut free = (0..self.options.most_players).map(Player).filter(is_free);
        let spectators = self.members.iter().filter(|member| member.is_admitted() && member.player.is_none());
        match role {
            Role::Spectator if spectators.count() < self.options.most_spectators.into() => Ok(None),
            Role::Spectator => Err("the match has no room for another spectator".to_owned()),
            Role::AnyPlayer => {
                free.next().map(Some).ok_or_else(|| "the match has no room for another player".to_owned())
            }
            Role::Player(number) => free
                .find(|player| player.0 == number)
                .map(Some)
                .ok_or_else(|| format!("the seat of player {number} is not free")),
        }
    }

    fn send_states(&mut self, session: &mut Session) {
        if std::mem::replace(&mut self.interventions, session.interventions()) != self.interventions {
            self.members
                .iter_mut()
                .filter(|member| member.is_admitted())
                .for_each(|member| member.need = Some(Need::Start));
        }
        let mut frame = None;
        for member in &mut self.members {
            let may_be_mended = member.since_state >= MENDING_INTERVAL && !member.link.is_sending_bulk();
            let Some(need) = member.need.take_if(|need| *need == Need::Start || may_be_mended) else {
                continue;
            };
            let desyncs = &mut self.status.desyncs;
            if let (Need::Mending(tick), ..MOST_DESYNCS_KEPT) = (need, desyncs.len()) {
                member.open_desync = Some(desyncs.len());
                desyncs.push(Desync::keep(session, &self.options.desync_folder, "host", member.player, tick));
            }
            member.since_state = Duration::ZERO;
            match frame.get_or_insert_with(|| session.key_frame().map(LogEntry::Jump)) {
                Ok(frame) => member.send_entry(&ToGuest::State(session.confirmed_tick().0), frame),
                Err(error) => member.refuse(format!("the host's game cannot be saved: {error}")),
            }
        }
    }

    /// Starts the match if enough players are ready. Returns whether it has started.
    fn start(&mut self) -> bool {
        let Phase::Waiting { players: were_missing } = self.status.phase else { return true };
        let is_playing = |member: &Member| member.stage == Stage::Ready && member.player.is_some();
        let present =
            self.members.iter().filter(|member| is_playing(member)).count() + self.status.player.iter().len();
        let players = usize::from(self.options.players).saturating_sub(present) as u8;
        for member in self.members.iter_mut().filter(|member| member.is_admitted()) {
            if players != were_missing {
                member.tell(&ToGuest::Waiting(players));
            }
            member.is_awaited = players == 0 && is_playing(member);
        }
        self.status.phase = if players == 0 { Phase::Playing } else { Phase::Waiting { players } };
        players == 0
    }

    /// Makes the ticks final that are due and have their inputs.
    fn confirm(&mut self, session: &mut Session, records: &mut Vec<TickRecord>) -> Result<()> {
        while let Some(tick) = Some(session.confirmed_tick())
            .filter(|&tick| tick < self.timeline.now && !session.has_reached_end())
        {
            if self.members.iter().any(|member| member.holds_up(tick)) {
                break;
            }
            let own = self.status.player.zip(self.timeline.own.get(tick).cloned());
            let others = self.members.iter().filter_map(|member| {
                let idle = || self.last_inputs.get(member.player?).map(|_| session.default_input());
                member.player.zip(member.inputs.get(tick).cloned().or_else(idle))
            });
            self.last_inputs = others.chain(own).collect();
            records.push(session.write_tick(self.last_inputs.clone())?);
            self.waited = Duration::ZERO;
        }
        Ok(())
    }

    fn play(
        &mut self,
        session: &mut Session,
        inputs: &mut LocalInputs<'_>,
        delta: Duration,
        records: &mut Vec<TickRecord>,
    ) -> Result<()> {
        let (next, most_predicted) = (session.confirmed_tick(), self.options.most_predicted);
        self.waited =
            if next < self.timeline.now { self.waited.saturating_add(delta) } else { Duration::ZERO };
        if self.waited > PATIENCE {
            self.members
                .iter_mut()
                .filter(|member| member.holds_up(next))
                .for_each(|member| member.is_awaited = false);
        }
        self.timeline.pacer.add(delta);
        loop {
            if self.status.player.is_some() {
                self.timeline.sample(session, inputs, self.options.input_delay)?;
            }
            self.confirm(session, records)?;
            if !self.timeline.step(session, session.confirmed_tick().after(most_predicted + 1)) {
                break;
            }
        }
        session.predict(self.timeline.now.min(session.confirmed_tick().after(most_predicted)), &mut |tick| {
            let own = self.status.player.zip(self.timeline.own.guess(tick).cloned());
            let awaited = self.members.iter().filter(|member| member.is_awaited);
            let guesses = awaited.filter_map(|member| member.player.zip(member.inputs.guess(tick).cloned()));
            self.last_inputs
                .iter()
                .map(|(player, input)| (player, input.clone()))
                .chain(guesses)
                .chain(own)
                .collect()
        })
    }

    fn send_ticks(&mut self, records: &[TickRecord], confirmed: Tick) {
        let lead = self.timeline.now.since(confirmed).try_into().unwrap_or(u8::MAX);
        for records in records.chunks(MOST_TICKS_IN_A_MESSAGE) {
            let (message, entry) =
                (ToGuest::Ticks { count: records.len() as u16, lead }, LogEntry::Ticks(records.to_vec()));
            self.members
                .iter_mut()
                .filter(|member| member.is_admitted())
                .for_each(|member| member.send_entry(&message, &entry));
        }
    }
}

impl Driver for Host {
    fn advance(
        &mut self,
        session: &mut Session,
        inputs: &mut LocalInputs<'_>,
        delta: Duration,
    ) -> Result<Duration> {
        self.listen(session, delta);
        self.send_states(session);
        let mut records = Vec::new();
        let played = if self.start() { self.play(session, inputs, delta, &mut records) } else { Ok(()) };
        self.send_ticks(&records, session.confirmed_tick());
        for member in &mut self.members {
            member.link.flush().iter().for_each(|payload| self.listener.send(member.id, payload));
        }
        let peer = |member: &Member| Peer {
            player: member.player,
            ping: member.link.ping(),
            loss: member.link.loss(),
        };
        self.status.peers = self.members.iter().filter(|member| member.is_admitted()).map(peer).collect();
        if !matches!(self.status.phase, Phase::Waiting { .. }) {
            self.status.phase = if self.is_over(session) { Phase::Over } else { Phase::Playing };
        }
        self.status.publish(session, &self.listener.wire)?;
        played.map(|()| self.timeline.pacer.settle(session.tick_length()))
    }

    /// A host stays until its guests have the last tick, or have gone.
    fn is_over(&self, session: &Session) -> bool {
        let has_started = !matches!(self.status.phase, Phase::Waiting { .. });
        has_started && session.has_reached_end() && self.members.iter().all(|member| member.link.is_idle())
    }
}
