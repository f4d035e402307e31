//! What the log of a match holds.

use std::sync::Arc;
use std::time::Duration;

use kiln_ecs_base::data::{Encoder, Identity};
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_core::entity_scene::{Baseline, EntityScene, OpenScenes, SavedWorld, SceneId, SceneOrigin};
use kiln_ecs_core::system::{Input, InputType, Player, Tick};
use kiln_ecs_core::world::{Snapshot, StateHash, World};

use super::library::Edition;

/// One player's input for one tick, as bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EncodedInput(Arc<[u8]>);

impl EncodedInput {
    /// The most that an input may take.
    pub const MOST_BYTES: usize = 512;

    /// Encodes an input.
    ///
    /// # Errors
    /// If it is too large, or holds a blob.
    pub fn of<I: Input>(input: &I) -> Result<Self> {
        let mut bytes = Vec::new();
        input.encode(&mut Encoder::new(&mut bytes, &mut Identity::default()));
        let is_readable = (InputType::of::<I>().check)(&bytes).is_ok();
        Self::from_bytes(&bytes).filter(|_| is_readable).ok_or_else(|| {
            let name = std::any::type_name::<I>();
            let message = format!(
                "an input may take {} bytes and hold no blob, but this `{name}` takes {}",
                Self::MOST_BYTES,
                bytes.len()
            );
            Error::new(ErrorKind::InvalidOperation, message)
                .with_help("spread a long text or list over several ticks")
        })
    }

    /// Takes bytes that may come from anywhere. `None` if they are too many. If they are no input of the match's type,
    /// they count as its default.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        (bytes.len() <= Self::MOST_BYTES).then(|| Self(bytes.into()))
    }

    /// The encoding.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}

/// Who is playing in one tick, and their inputs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TickInputs(Vec<(Player, EncodedInput)>);

impl TickInputs {
    /// The player's input, if they are playing.
    pub fn get(&self, player: Player) -> Option<&EncodedInput> {
        self.0.iter().find(|(own, _)| *own == player).map(|(_, input)| input)
    }

    /// Gives a player an input, or with `None` takes the player out.
    pub fn set(&mut self, player: Player, input: Option<EncodedInput>) {
        match (self.0.binary_search_by_key(&player, |(own, _)| *own), input) {
            (Ok(at), Some(input)) => self.0[at].1 = input,
            (Ok(at), None) => drop(self.0.remove(at)),
            (Err(at), Some(input)) => self.0.insert(at, (player, input)),
            (Err(_), None) => {}
        }
    }

    /// The players in order, with their inputs.
    pub fn iter(&self) -> impl Iterator<Item = (Player, &EncodedInput)> {
        self.0.iter().map(|(player, input)| (*player, input))
    }
}

impl FromIterator<(Player, EncodedInput)> for TickInputs {
    fn from_iter<I: IntoIterator<Item = (Player, EncodedInput)>>(inputs: I) -> Self {
        let mut all = Self::default();
        inputs.into_iter().for_each(|(player, input)| all.set(player, Some(input)));
        all
    }
}

/// All that came into one tick from outside.
#[derive(Clone, Debug)]
pub struct TickRecord {
    /// The players and their inputs.
    pub inputs: TickInputs,
    /// The hash of the state after the tick, if that was taken.
    pub hash: Option<StateHash>,
    /// The scenes that were read or edited.
    pub(crate) editions: Vec<Edition>,
}

/// The whole state of a match before one tick, with its scenes.
#[derive(Clone, Debug)]
pub struct KeyFrame {
    pub(crate) tick: Tick,
    pub(crate) tick_length: Duration,
    /// `None` if it comes from a release that hashes differently.
    pub(crate) hash: Option<StateHash>,
    pub(crate) saved: SavedWorld,
    pub(crate) editions: Vec<Edition>,
    /// What each open scene was last brought up to.
    pub(crate) baselines: Vec<(SceneId, SceneOrigin, EntityScene)>,
}

/// A moment of a match from which a key frame can be made.
#[derive(Clone)]
pub(crate) struct Checkpoint {
    pub(crate) tick: Tick,
    pub(crate) state: Arc<Snapshot>,
    pub(crate) hash: Option<StateHash>,
    pub(crate) editions: Vec<Edition>,
}

/// What it takes to play a match's records.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "explorer"), expect(dead_code))]
pub(crate) struct MatchRules {
    pub(crate) input: InputType,
    pub(crate) tick_length: Duration,
}

/// What has happened to the confirmed state of a match.
#[cfg_attr(not(feature = "explorer"), expect(dead_code))]
pub(crate) enum LogNews<'a> {
    /// A tick was played, and this is the next.
    Tick(&'a TickRecord, Tick),
    /// The state before this tick was replaced, or changed from outside.
    Jump(Tick),
    /// A copy of the state, since a tool has asked for one.
    Checkpoint(&'a Result<Checkpoint>),
}

impl KeyFrame {
    /// `checkpoint` is of `world`.
    pub(crate) fn new(checkpoint: &Checkpoint, tick_length: Duration, world: &World) -> Result<Self> {
        let Checkpoint { tick, ref state, hash, ref editions } = *checkpoint;
        let open = state.resource::<OpenScenes>().into_iter().flat_map(|open| &open.0);
        let baselines = open.filter_map(|(&id, scene)| match &scene.baseline {
            Baseline::File(file) => Some((id, scene.origin.clone(), file.clone())),
            _ => None,
        });
        let saved = SavedWorld::from_snapshot(state, world)?;
        Ok(Self {
            tick,
            tick_length,
            hash,
            saved,
            editions: editions.clone(),
            baselines: baselines.collect(),
        })
    }

    /// The tick that comes next.
    pub fn tick(&self) -> Tick {
        self.tick
    }
}
