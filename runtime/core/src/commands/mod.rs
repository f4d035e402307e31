//! Structural changes that are recorded now and played back later.

mod handles;
mod kinds;
mod record;
mod segment;

use std::panic::{self, AssertUnwindSafe};
use std::{fmt, iter, mem};

use handles::{HandleSource, Placeholders};
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;
pub use record::BulkCommand;
use segment::{Length, Player, Segment};

use crate::query::ParallelOutput;
use crate::storage::HandlePool;
use crate::world::World;

/// Enough for two parallel loops.
const MOST_SPARE_SEGMENTS: usize = 256;

/// A moment in the frame at which commands are played back, listed in order.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// #[system]
/// fn spawn_before_the_next_tick(commands: &mut Commands) {
///     commands.at(Playback::BeginFixedStep).spawn(Name::new("Bullet"));
/// }
/// ```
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
/// They are played in the order of systems, and then in the order of recording. In a parallel loop, that is the query's
/// order.
///
/// A command for an entity that has gone by then does nothing. A command that fails does not stop the rest; its error is
/// returned from the frame. If the system panics, the commands of that run are dropped.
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
    handles: HandleSource,
    /// What it held when the running system began: so many earlier segments, and so much of the next.
    run_start: (usize, Length),
    /// In the observers' list, the entity whose despawn they are being told of.
    pub(crate) dying: Option<Entity>,
    /// Each delivers an event that was aimed at `dying`, and so cannot wait for playback.
    pub(crate) last_events: Vec<Box<dyn FnOnce(&mut World) + Send + Sync>>,
}

impl Commands {
    /// An empty list outside any system. Having no world yet, it gives placeholders for the entities that it spawns.
    /// Those can be used only in its own later commands, as their targets or inside their values.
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

    /// Gives the commands that are played back when the frame next reaches `point`.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Component, Clone)] struct Enemy;
    /// #[system]
    /// fn clear_next_frame(commands: &mut Commands) {
    ///     commands.at(Playback::BeginSimulation).bulk::<With<Enemy>>().despawn();
    /// }
    /// ```
    pub fn at(&mut self, point: Playback) -> &mut Self {
        let found = self.elsewhere.iter().position(|(other, _)| *other == point);
        let at = found.unwrap_or_else(|| {
            self.elsewhere.push((point, Self::new()));
            self.elsewhere.len() - 1
        });
        self.handles.share_with(&mut self.elsewhere[at].1.handles);
        &mut self.elsewhere[at].1
    }

    /// Plays everything back in order, then what was sent to other points, and leaves the list empty.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut world = World::new();
    /// let mut commands = Commands::new();
    /// commands.spawn(Name::new("Torch"));
    /// commands.play(&mut world)?;
    /// assert_eq!(world.len(), 1);
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of the commands that failed, after all have been played.
    pub fn play(&mut self, world: &mut World) -> Result<()> {
        let mut outcome = Ok(());
        self.play_chosen(world, &|_| true, &mut outcome);
        world.settle_links();
        world.collect_observer_errors(&mut outcome);
        outcome
    }

    /// Plays the lists whose point `is_chosen`. `None` stands for this list itself.
    pub(crate) fn play_chosen(
        &mut self,
        world: &mut World,
        is_chosen: &dyn Fn(Option<Playback>) -> bool,
        outcome: &mut Result<()>,
    ) {
        self.play_lists(
            None,
            is_chosen,
            &mut Player { world, placeholders: &mut Placeholders::default(), outcome },
        );
    }

    /// Plays only the command that [`Commands::play`] would play first. Nothing may be recorded until all are played.
    pub(crate) fn play_first(&mut self, world: &mut World, outcome: &mut Result<()>) {
        let segment = self.earlier.first_mut().unwrap_or(&mut self.current);
        if !segment.is_empty() {
            segment.play_first(&mut Player { world, placeholders: &mut Placeholders::default(), outcome });
            if self.earlier.first().is_some_and(Segment::is_empty) {
                self.earlier.remove(0);
            }
        } else if let Some((_, other)) = self.elsewhere.iter_mut().find(|(_, other)| !other.is_empty()) {
            other.play_first(world, outcome);
        }
    }

    fn play_lists(
        &mut self,
        own: Option<Playback>,
        is_chosen: &dyn Fn(Option<Playback>) -> bool,
        player: &mut Player<'_>,
    ) {
        if is_chosen(own) && !(self.current.is_empty() && self.earlier.is_empty()) {
            self.close_segment();
            let mut segments = self.earlier.drain(..);
            while let Some(mut segment) = segments.next() {
                if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(|| segment.play(player))) {
                    let mut abandoned = Vec::new();
                    iter::once(segment).chain(segments).for_each(|rest| rest.abandon(&mut abandoned));
                    let unreserved = player.world.store.unreserve(abandoned.into_iter());
                    player.world.store.waste_handles(unreserved);
                    panic::resume_unwind(payload);
                }
                self.spare.push(segment);
            }
            self.spare.truncate(MOST_SPARE_SEGMENTS);
        }
        for (point, other) in &mut self.elsewhere {
            other.play_lists(Some(*point), is_chosen, player);
        }
    }

    /// Gets ready for a system to record, with handles from `pool`.
    #[inline]
    pub(crate) fn begin_run(&mut self, pool: &std::sync::Arc<HandlePool>) {
        self.handles.connect(pool);
        self.note_run_start();
    }

    #[inline]
    fn note_run_start(&mut self) {
        self.run_start = (self.earlier.len(), self.current.length());
        self.elsewhere.iter_mut().for_each(|(_, other)| other.note_run_start());
    }

    /// Ends what [`Commands::begin_run`] began. A run that did not finish loses its commands.
    #[inline]
    pub(crate) fn end_run(&mut self, has_finished: bool) {
        self.handles.give_back();
        if !has_finished {
            let mut abandoned = Vec::new();
            self.drop_run(&mut abandoned);
            self.handles.abandon(abandoned);
        }
    }

    #[cold]
    fn drop_run(&mut self, abandoned: &mut Vec<Entity>) {
        let (earlier, length) = self.run_start;
        if self.earlier.len() > earlier {
            self.earlier.drain(earlier + 1..).for_each(|later| later.abandon(abandoned));
            mem::replace(&mut self.current, self.earlier.pop().unwrap_or_default()).abandon(abandoned);
        }
        self.current.truncate(length, abandoned);
        self.elsewhere.iter_mut().for_each(|(_, other)| other.drop_run(abandoned));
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
        let mut part = Commands { current: self.spare.pop().unwrap_or_default(), ..Commands::default() };
        self.handles.share_with_part(&mut part.handles);
        part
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
