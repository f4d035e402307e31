//! Structural changes that are recorded now and played back later.

mod kinds;
mod placeholders;
mod record;
mod segment;

use std::{fmt, mem};

use kiln_ecs_base::diagnostic::Result;
pub(crate) use placeholders::Placeholders;
pub use record::BulkCommand;
use segment::{Player, Segment};

use crate::query::ParallelOutput;
use crate::world::World;

/// Enough for two parallel loops.
const MOST_SPARE_SEGMENTS: usize = 256;

/// A moment in the frame at which commands are played back, listed in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Playback {
    /// Before the initialization group's members.
    BeginInitialization,
    /// After the initialization group's members.
    EndInitialization,
    /// Before the simulation group's members.
    BeginSimulation,
    /// Before each tick of the fixed-step group.
    BeginFixedStep,
    /// After each tick of the fixed-step group.
    EndFixedStep,
    /// After the simulation group's members.
    EndSimulation,
    /// Before the presentation group's members.
    BeginPresentation,
    /// After the presentation group's members.
    EndPresentation,
}

/// A list of changes to a world. A system takes one as `&mut Commands`.
///
/// A system's commands are played back at the end of its top-level group, or of the tick in the fixed-step group.
/// One that fails does not stop the rest; its error is returned from the frame.
///
/// ```
/// use kiln_ecs::prelude::*;
///
/// #[derive(Component, Clone)]
/// struct Health(f32);
///
/// #[system]
/// fn bury(mut living: Query<(Entity, &Health)>, commands: &mut Commands) {
///     living.par_for_each_with(commands, |commands, (entity, health)| {
///         if health.0 <= 0.0 {
///             commands.despawn(entity);
///         }
///     });
/// }
/// ```
#[derive(Default)]
pub struct Commands {
    /// Those before `current`, from either side of parallel loops.
    earlier: Vec<Segment>,
    current: Segment,
    /// Empty ones, kept for their memory.
    spare: Vec<Segment>,
    elsewhere: Vec<(Playback, Commands)>,
}

impl Commands {
    /// An empty list.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether nothing is waiting.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.current.is_empty()
            && self.earlier.is_empty()
            && self.elsewhere.iter().all(|(_, other)| other.is_empty())
    }

    /// The list that is played back when the frame next reaches `point`.
    pub fn at(&mut self, point: Playback) -> &mut Self {
        let found = self.elsewhere.iter().position(|(other, _)| *other == point);
        let at = found.unwrap_or_else(|| {
            self.elsewhere.push((point, Self::new()));
            self.elsewhere.len() - 1
        });
        &mut self.elsewhere[at].1
    }

    /// Plays everything back in order, then what was sent to other points, and leaves the list empty.
    ///
    /// # Errors
    /// Those of the commands that failed, after all have been played.
    pub fn play(&mut self, world: &mut World) -> Result<()> {
        let mut outcome = Ok(());
        self.play_chosen(world, None, &|_| true, &mut Placeholders::default(), &mut outcome);
        world.catch_up_links();
        world.collect_observer_errors(&mut outcome);
        outcome
    }

    /// Plays the lists whose point `is_chosen`. This one's is `own`, and `None` stands for the default.
    pub(crate) fn play_chosen(
        &mut self,
        world: &mut World,
        own: Option<Playback>,
        is_chosen: &dyn Fn(Option<Playback>) -> bool,
        placeholders: &mut Placeholders,
        outcome: &mut Result<()>,
    ) {
        if is_chosen(own) && !(self.current.is_empty() && self.earlier.is_empty()) {
            self.close_segment();
            let mut player = Player { world, placeholders, outcome };
            // A panic drops the rest with the drain.
            for mut segment in self.earlier.drain(..) {
                segment.play(&mut player);
                self.spare.push(segment);
            }
            self.spare.truncate(MOST_SPARE_SEGMENTS);
        }
        for (point, other) in &mut self.elsewhere {
            other.play_chosen(world, Some(*point), is_chosen, placeholders, outcome);
        }
    }

    /// Gives back the memory that has not been needed since the last call.
    pub(crate) fn trim(&mut self) {
        self.current.trim();
        self.spare.iter_mut().for_each(Segment::trim);
        self.elsewhere.iter_mut().for_each(|(_, other)| other.trim());
    }

    fn close_segment(&mut self) {
        if !self.current.is_empty() {
            self.earlier.push(mem::replace(&mut self.current, self.spare.pop().unwrap_or_default()));
        }
    }

    fn append_list(&mut self, mut other: Self) {
        if !(other.current.is_empty() && other.earlier.is_empty()) {
            self.close_segment();
            self.earlier.append(&mut other.earlier);
        }
        if other.current.is_empty() { &mut self.spare } else { &mut self.earlier }.push(other.current);
        for (point, list) in other.elsewhere {
            self.at(point).append_list(list);
        }
        self.spare.truncate(MOST_SPARE_SEGMENTS);
    }

    /// Fails if a waiting value cannot be cloned.
    pub(crate) fn try_clone(&self) -> Result<Self> {
        let elsewhere = self.elsewhere.iter().map(|(point, other)| Ok((*point, other.try_clone()?)));
        Ok(Self {
            earlier: self.earlier.iter().map(Segment::try_clone).collect::<Result<_>>()?,
            current: self.current.try_clone()?,
            elsewhere: elsewhere.collect::<Result<_>>()?,
            ..Self::default()
        })
    }
}

impl ParallelOutput for &mut Commands {
    type Part = Commands;

    fn fork(&mut self) -> Commands {
        Commands { current: self.spare.pop().unwrap_or_default(), ..Commands::default() }
    }

    fn join(&mut self, part: Commands) {
        self.append_list(part);
    }
}

impl fmt::Debug for Commands {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Commands").field("is_empty", &self.is_empty()).finish()
    }
}
