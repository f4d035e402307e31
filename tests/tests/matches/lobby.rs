//! The machines of one match on a simulated network.

use std::time::Duration;

use kiln_ecs::prelude::*;
use kiln_ecs::{Error, Tick};
use kiln_net::{Address, Conditions, Key, NetStatus, Networked, Options, Phase, SimulatedNetwork};

use crate::arena::Pad;
use crate::support::*;

pub const HOST: Address = Address::from_id(0);

pub const BAD: Conditions = Conditions {
    round_trip: Duration::from_millis(140),
    jitter: Duration::from_millis(20),
    loss: 0.05,
    repeats: 0.02,
};

pub struct Machine {
    pub game: Match<Pad>,
    /// It runs a frame once in so many of the lobby's steps, and none if this is zero.
    pub steps_in_a_frame: u32,
    /// How fast its clock runs.
    pub clock: f64,
    pub opens_cave: bool,
    pub error: Option<Error>,
}

impl Machine {
    pub fn status(&self) -> &NetStatus {
        self.game.status().unwrap()
    }
}

pub struct Lobby {
    pub network: SimulatedNetwork,
    pub key: Key,
    /// The host comes first.
    pub machines: Vec<Machine>,
    addresses: u64,
    steps: u32,
}

impl Lobby {
    pub fn new(seed: u64, conditions: Conditions, app: App, options: Options) -> Self {
        let (network, key) = (SimulatedNetwork::new(seed, conditions), Key::generate());
        let host = Match::host_with(app, network.machine(0), &key, options).unwrap();
        let mut lobby = Self { network, key, machines: Vec::new(), addresses: 0, steps: 0 };
        lobby.add(host);
        lobby
    }

    pub fn add(&mut self, game: Match<Pad>) -> &mut Machine {
        self.machines.push_mut(Machine {
            game,
            steps_in_a_frame: 2,
            clock: 1.0,
            opens_cave: false,
            error: None,
        })
    }

    pub fn join(&mut self, app: App, options: Options) -> &mut Machine {
        self.addresses += 1;
        self.add(
            Match::join_with(app, self.network.machine(self.addresses), HOST, &self.key, options).unwrap(),
        )
    }

    pub fn host(&self) -> &Match<Pad> {
        &self.machines[0].game
    }

    /// Half a tick.
    pub fn step(&mut self) {
        let step = TICK / 2;
        self.network.advance(step);
        self.steps += 1;
        for machine in
            self.machines.iter_mut().filter(|machine| self.steps.is_multiple_of(machine.steps_in_a_frame))
        {
            let seed = machine.status().player.map_or(0, |player| player.0.into());
            let delta = (step * machine.steps_in_a_frame).mul_f64(machine.clock);
            let script = |_: &World, tick| [Pad { opens_cave: machine.opens_cave, ..pad(seed, tick) }];
            if let Err(error) = machine.game.update_with(delta, script) {
                assert!(machine.game.is_over(), "{error}");
                machine.error = Some(error);
            }
        }
    }

    pub fn run(&mut self, seconds: u32) {
        (0..seconds * 120).for_each(|_| self.step());
    }

    /// Runs until `is_done`, and gives the simulated seconds that this took.
    #[track_caller]
    pub fn until(&mut self, is_done: impl Fn(&Self) -> bool) -> f32 {
        let steps = (0..120 * 60).position(|_| is_done(self) || (self.step(), false).1);
        steps.unwrap_or_else(|| {
            panic!(
                "{:#?}",
                self.machines.iter().map(|machine| (machine.status(), &machine.error)).collect::<Vec<_>>()
            )
        }) as f32
            / 120.0
    }

    #[track_caller]
    pub fn until_all_play(&mut self) {
        self.until(|lobby| lobby.machines.iter().all(|machine| machine.status().phase == Phase::Playing));
    }

    /// The last machine's error, once it has one. That machine goes.
    #[track_caller]
    pub fn refusal(&mut self) -> Error {
        self.until(|lobby| lobby.machines.last().unwrap().error.is_some());
        self.machines.pop().unwrap().error.unwrap()
    }

    /// Plays to `end`, and gives the hash that all machines have there.
    #[track_caller]
    pub fn finish_at(&mut self, end: Tick) -> StateHash {
        self.machines.iter_mut().for_each(|machine| machine.game.end_at(end));
        self.until(|lobby| lobby.machines.iter().all(|machine| machine.game.is_over()));
        let hash = self.host().world().state_hash();
        for machine in &self.machines {
            assert!(machine.error.is_none(), "{:?}", machine.error);
            assert_eq!((machine.game.tick(), machine.game.world().state_hash()), (end, hash));
        }
        hash
    }

    /// As `finish_at`, in a second.
    #[track_caller]
    pub fn finish(&mut self) -> StateHash {
        self.finish_at(self.host().tick().after(60))
    }

    #[track_caller]
    pub fn assert_no_desync(&self) {
        self.machines.iter().for_each(|machine| {
            assert!(machine.status().desyncs.is_empty(), "{:?}", machine.status().desyncs)
        });
    }

    /// The annals without their ticks.
    pub fn history(&self) -> String {
        let lines: Vec<_> = annals(self.host().world()).into_iter().map(|(_, line)| line).collect();
        lines.join(" ").replace("(Player(", "").replace("))", "")
    }
}
