//! A network in memory, for tests.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::transport::{Address, Transport};

/// How a [`SimulatedNetwork`] treats packets. The default is a perfect network.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// # use std::time::Duration;
/// let poor = kiln_net::Conditions { round_trip: Duration::from_millis(200), loss: 0.1, ..Default::default() };
/// let network = kiln_net::SimulatedNetwork::new(7, poor);
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Conditions {
    /// The usual time of a round trip.
    pub round_trip: Duration,
    /// Each packet takes up to this much longer, which reorders them.
    pub jitter: Duration,
    /// The share of packets that are lost, from 0 to 1.
    pub loss: f32,
    /// The share that arrive twice.
    pub repeats: f32,
}

/// A network in memory, with a clock of its own. It lets one test play all the machines of a match, as fast as it can, and
/// the same seed gives the same losses.
///
/// ```standalone_crate
/// use std::time::Duration;
///
/// use kiln_ecs::prelude::*;
/// use kiln_net::{Address, Conditions, Key, Networked, Options, SimulatedNetwork};
///
/// #[derive(Input, Clone, Default)]
/// struct Pad { jump: bool }
///
/// let round_trip = Duration::from_millis(150);
/// let network = SimulatedNetwork::new(7, Conditions { round_trip, loss: 0.05, ..Conditions::default() });
/// let key = Key::generate();
/// let mut games = [
///     Match::<Pad>::host_with(App::new()?, network.machine(0), &key, Options::new())?,
///     Match::<Pad>::join_with(App::new()?, network.machine(1), Address::from_id(0), &key, Options::new())?,
/// ];
/// games.iter_mut().for_each(|game| game.end_at(kiln_ecs::Tick(100)));
/// while !games.iter().all(Match::is_over) {
///     let frame = Duration::from_millis(16);
///     network.advance(frame);
///     games.iter_mut().try_for_each(|game| game.update_by(frame, &[Pad { jump: true }]))?;
/// }
/// assert_eq!(games[0].world().state_hash(), games[1].world().state_hash());
/// # Ok::<(), kiln_ecs::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct SimulatedNetwork(Arc<Mutex<Air>>);

#[derive(Debug)]
struct Air {
    conditions: Conditions,
    random: fastrand::Rng,
    now: Duration,
    sent: u64,
    /// By receiver, time of arrival and number; each with its sender.
    packets: BTreeMap<(u64, Duration, u64), (u64, Vec<u8>)>,
}

struct Machine(SimulatedNetwork, u64);

impl SimulatedNetwork {
    /// A network without packets.
    pub fn new(seed: u64, conditions: Conditions) -> Self {
        let random = fastrand::Rng::with_seed(seed);
        Self(Arc::new(Mutex::new(Air {
            conditions,
            random,
            now: Duration::ZERO,
            sent: 0,
            packets: BTreeMap::new(),
        })))
    }

    fn air(&self) -> MutexGuard<'_, Air> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The transport of the machine at [`Address::from_id(id)`](Address::from_id).
    pub fn machine(&self, id: u64) -> impl Transport + use<> {
        Machine(self.clone(), id)
    }

    /// Lets time pass, so that packets arrive.
    pub fn advance(&self, delta: Duration) {
        self.air().now += delta;
    }

    /// Changes how packets are treated from now on.
    pub fn set_conditions(&self, conditions: Conditions) {
        self.air().conditions = conditions;
    }
}

impl Transport for Machine {
    fn send(&mut self, to: Address, packet: &[u8]) {
        let Air { conditions, random, now, sent, packets } = &mut *self.0.air();
        let Some(to) = to.id().filter(|_| random.f32() >= conditions.loss) else { return };
        for _ in 0..=u8::from(random.f32() < conditions.repeats) {
            *sent += 1;
            let arrival = *now + conditions.round_trip / 2 + conditions.jitter.mul_f32(random.f32());
            packets.insert((to, arrival, *sent), (self.1, packet.to_vec()));
        }
    }

    fn receive(&mut self, buffer: &mut [u8]) -> Option<(usize, Address)> {
        let Air { now, packets, .. } = &mut *self.0.air();
        let (&first, _) = packets.range((self.1, Duration::ZERO, 0)..=(self.1, *now, u64::MAX)).next()?;
        let (from, packet) = packets.remove(&first)?;
        let len = packet.len().min(buffer.len());
        buffer[..len].copy_from_slice(&packet[..len]);
        Some((len, Address::from_id(from)))
    }
}
