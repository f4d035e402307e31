//! The recorded past of a game: key frames, and what came into each frame between them.
//!
//! Frames are numbered in the order that they were played, and frame *n* is the state after *n* of them. Any frame can be
//! had again by playing on from the key frame before it. That is done by a `replayer`, an app of its own, so the game is
//! not disturbed. In a match, a frame here is a tick.

mod replayer;
mod replays;

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use kiln_ecs_base::data::{Encoder, Identity};
use kiln_ecs_core::storage::{ComponentRef, ComponentValue};
use kiln_ecs_core::world::{StateHash, World};
pub(super) use replayer::{Blueprint, Change, Headless, Replayer};

use crate::app::{Checkpoint, MatchRules, TickRecord};

/// An estimate, since key frames share what has not changed. Past it they are thinned out, and then the oldest go.
const MAX_BYTES: usize = 512 << 20;
const BYTES_OF_ENTITY: usize = 128;
const BYTES_OF_STEP: usize = 256;
const MAX_KEY_FRAMES: usize = 600;
/// Bounds the time that going to a frame takes.
const MAX_STEPS_IN_STRETCH: usize = 3600;

/// Key frames are a frame further apart for this many entities, or for this much time that copying takes.
const ENTITIES_FOR_EACH_FRAME: usize = 256;
const COPYING_FOR_EACH_FRAME: Duration = Duration::from_micros(500);
const MAX_SPACING: usize = 600;

#[derive(Clone)]
pub(super) enum Cause {
    /// A frame of this length.
    Frame(Duration),
    Tick(TickRecord),
}

#[derive(Clone)]
struct Step {
    cause: Cause,
    /// The resources that the program wrote after the frame, such as its input.
    written: Vec<Arc<ComponentValue>>,
}

/// A key frame, and the frames that followed it.
#[derive(Clone)]
struct Stretch {
    first: u64,
    key: Checkpoint,
    key_bytes: usize,
    /// Whether the key frame is anything but the outcome of the stretch before.
    is_jump: bool,
    steps: Vec<Step>,
    step_bytes: usize,
    /// What playing the steps has to lead to, if that is known.
    end_hash: Option<StateHash>,
    /// Whether it does, once that has been tried.
    is_exact: OnceLock<bool>,
}

impl Stretch {
    fn last(&self) -> u64 {
        self.first + self.steps.len() as u64
    }
}

#[derive(Clone, Default)]
pub(super) struct Timeline {
    stretches: VecDeque<Arc<Stretch>>,
    /// The frame that the game is at.
    pub(super) now: u64,
    pub(super) rules: Option<MatchRules>,
    /// Whether the game's state is no longer what the recording gives for `now`.
    pub(super) has_strayed: bool,
    /// Goes up whenever a recorded frame changes.
    pub(super) revision: u64,
    spacing: usize,
}

fn bytes_of(value: ComponentRef<'_>) -> usize {
    let mut bytes = Vec::new();
    if !value.ty().is_opaque() {
        value.encode(&mut Encoder::new(&mut bytes, &mut Identity::default()));
    }
    bytes.len()
}

impl Timeline {
    /// The first and the last recorded frame.
    pub(super) fn range(&self) -> Option<RangeInclusive<u64>> {
        Some(self.stretches.front()?.first..=self.stretches.back()?.last())
    }

    pub(super) fn key_frames(&self) -> impl Iterator<Item = u64> {
        self.stretches.iter().map(|stretch| stretch.first)
    }

    pub(super) fn is_rewound(&self) -> bool {
        self.stretches.back().is_some_and(|last| self.now < last.last())
    }

    /// Whether the recording leads up to the game's state.
    pub(super) fn is_current(&self) -> bool {
        !self.has_strayed && self.stretches.back().is_some_and(|last| last.last() == self.now)
    }

    /// Whether the game's state is the last key frame.
    pub(super) fn is_at_key_frame(&self) -> bool {
        self.is_current() && self.stretches.back().is_some_and(|last| last.steps.is_empty())
    }

    pub(super) fn wants_key_frame(&self) -> bool {
        !self.is_current() || self.stretches.back().is_some_and(|last| last.steps.len() >= self.spacing)
    }

    /// Takes the game's own count of frames, unless that would renumber recorded ones.
    pub(super) fn align(&mut self, frame: u64) {
        if self.stretches.is_empty() {
            self.now = frame;
        }
    }

    /// Drops the frames after the present one, and returns them.
    pub(super) fn branch(&mut self) -> Option<RangeInclusive<u64>> {
        let dropped = self.now + 1..=*self.range().filter(|_| self.is_rewound())?.end();
        self.stretches.retain(|stretch| stretch.first <= self.now);
        if let Some(last) = self.stretches.back_mut().filter(|last| last.last() > self.now).map(Arc::make_mut)
        {
            last.steps.truncate((self.now - last.first) as usize);
            // The game has been rewound into this stretch, so `is_exact` is known, and holds for what is left.
            last.end_hash = None;
        }
        self.has_strayed = true;
        self.revision += 1;
        Some(dropped)
    }

    /// Adds the state of the present frame, which is that of `world` and took `copying` to copy.
    pub(super) fn add_key_frame(&mut self, key: Checkpoint, world: &World, copying: Duration) {
        let by_time = copying.div_duration_f32(COPYING_FOR_EACH_FRAME) as usize;
        self.spacing = (world.len() / ENTITIES_FOR_EACH_FRAME).max(by_time).clamp(1, MAX_SPACING);
        let mut is_jump = !self.is_current();
        if let Some(replaced) = self.stretches.pop_back_if(|last| last.first == self.now) {
            is_jump |= replaced.is_jump;
        } else if let Some(last) = self.stretches.back_mut().filter(|_| !is_jump).map(Arc::make_mut) {
            (last.end_hash, last.is_exact) = (key.hash, OnceLock::new());
        }
        let resources = world.resources().filter(|value| !value.ty().is_transient());
        self.stretches.push_back(Arc::new(Stretch {
            first: self.now,
            key,
            key_bytes: world.len() * BYTES_OF_ENTITY + resources.map(bytes_of).sum::<usize>(),
            is_jump,
            steps: Vec::new(),
            step_bytes: 0,
            end_hash: None,
            is_exact: OnceLock::new(),
        }));
        self.has_strayed = false;
        self.keep_to_budget();
    }

    /// Goes on by one frame, which is recorded if it has a `cause` and the frame before it is.
    pub(super) fn advance(&mut self, cause: Option<Cause>) {
        if let Some(cause) = cause.filter(|_| self.is_current()) {
            let last = Arc::make_mut(self.stretches.back_mut().expect("it is current"));
            last.end_hash = if let Cause::Tick(record) = &cause { record.hash } else { None };
            last.is_exact = OnceLock::new();
            last.step_bytes += BYTES_OF_STEP;
            last.steps.push(Step { cause, written: Vec::new() });
        }
        self.now += 1;
    }

    /// Whether the state is so small that each frame is a key frame.
    pub(super) fn is_dense(&self) -> bool {
        self.spacing == 1
    }

    /// Notes the hash of the present frame, by which the frames before can be checked if no key frame follows from them.
    pub(super) fn add_hash(&mut self, world: &World) {
        if self.is_current() && !self.is_at_key_frame() {
            let last = Arc::make_mut(self.stretches.back_mut().expect("it is current"));
            last.end_hash.get_or_insert_with(|| world.state_hash());
        }
    }

    /// Notes resources that the program has written between two frames.
    pub(super) fn add_writes(&mut self, values: Vec<ComponentValue>) {
        if values.is_empty() || self.is_rewound() {
            return;
        } else if !self.is_current() || self.is_at_key_frame() {
            self.has_strayed = true;
            return;
        }
        let last = Arc::make_mut(self.stretches.back_mut().expect("it is current"));
        (last.end_hash, last.is_exact) = Default::default();
        last.step_bytes += values.iter().map(|value| bytes_of(value.as_ref())).sum::<usize>();
        last.steps
            .last_mut()
            .expect("it is past its key frame")
            .written
            .extend(values.into_iter().map(Arc::new));
    }

    fn keep_to_budget(&mut self) {
        let bytes = |stretches: &VecDeque<Arc<Stretch>>| {
            stretches.iter().map(|own| own.key_bytes + own.step_bytes).sum::<usize>()
        };
        while self.stretches.len() > MAX_KEY_FRAMES
            || self.stretches.len() > 2 && bytes(&self.stretches) > MAX_BYTES
        {
            // The older a key frame is, the longer the stretch may be that it leaves.
            let gap = |at: usize| self.stretches[at - 1].steps.len() + self.stretches[at].steps.len();
            let cost = |at: usize| ((gap(at) as u64) << 24) / (self.now - self.stretches[at].first + 1);
            let needless = (1..self.stretches.len() - 1)
                .filter(|&at| !self.stretches[at].is_jump && gap(at) <= MAX_STEPS_IN_STRETCH);
            let at = needless.min_by_key(|&at| cost(at)).unwrap_or(0);
            let gone = self.stretches.remove(at).expect("it is listed");
            if let Some(earlier) = at.checked_sub(1).map(|before| Arc::make_mut(&mut self.stretches[before]))
            {
                earlier.steps.extend_from_slice(&gone.steps);
                earlier.step_bytes += gone.step_bytes;
                (earlier.end_hash, earlier.is_exact) = (gone.end_hash, OnceLock::new());
            }
        }
    }

    /// The index of the last stretch that begins by `frame`, or else of the first.
    fn stretch_at(&self, frame: u64) -> usize {
        self.stretches.partition_point(|stretch| stretch.first <= frame).saturating_sub(1)
    }
}
