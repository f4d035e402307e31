//! Finding which system changed a value, by playing a replay again.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_core::system::{Tick, Trace};
use kiln_ecs_core::world::World;

use super::replay::Replay;
use crate::app::App;

/// A value that something took, from [`Replay::blame`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Blame<T> {
    /// The tick in which it happened.
    pub tick: Tick,
    /// The system that did it, by itself, by its commands or by the observers that those set off. `None` for the first value,
    /// and for what a scene or an intervention brought.
    pub system: Option<String>,
    /// The value from then on.
    pub value: T,
}

/// Collects each value that a function gives, while an app runs.
pub(crate) struct Inquiry<T>(Arc<Mutex<Findings<T>>>);

struct Findings<T> {
    read: Box<dyn FnMut(&World) -> T + Send>,
    tick: Tick,
    found: Vec<Blame<T>>,
}

impl<T: PartialEq + Send + 'static> Inquiry<T> {
    pub(crate) fn new(tick: Tick, read: impl FnMut(&World) -> T + Send + 'static) -> Self {
        Self(Arc::new(Mutex::new(Findings { read: Box::new(read), tick, found: Vec::new() })))
    }

    fn lock(&self) -> MutexGuard<'_, Findings<T>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn look(&self, world: &World, system: Option<&str>) {
        let Findings { read, tick, found } = &mut *self.lock();
        let value = read(world);
        // A value that holds a NaN is unequal to itself, and would count as changed by every system.
        #[allow(clippy::eq_op)]
        let is_as_before =
            |last: &Blame<T>| last.value == value || (last.value != last.value && value != value);
        if !found.last().is_some_and(is_as_before) {
            found.push(Blame { tick: *tick, system: system.map(str::to_owned), value });
        }
    }

    /// Looks at `app` around each of its systems, and dates what it finds with `tick`.
    pub(crate) fn watch(&self, app: &mut App, tick: Tick) {
        self.lock().tick = tick;
        let inquiry = Self(self.0.clone());
        app.schedule_mut()
            .begin_trace(Trace::probing(Box::new(move |world, system| inquiry.look(world, system))));
    }

    pub(crate) fn finish(self, app: &mut App) -> Vec<Blame<T>> {
        app.schedule_mut().end_trace();
        std::mem::take(&mut self.lock().found)
    }
}

impl Replay {
    /// Plays it as [`check`](Self::check) does, and lists each value that `read` gives, with the tick and the system that
    /// brought it about. `read` is called around every system. To learn who spawned and despawned an entity, let it say
    /// whether the entity exists.
    ///
    /// ```no_run
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Component, Clone)]
    /// # struct Health(u32);
    /// let replay = kiln_ecs::Replay::read("bug.replay")?;
    /// let health = |world: &World| Some(world.get::<Health>(world.find_by_name("Knight")?)?.0);
    /// for blame in replay.blame(App::new()?, health)? {
    ///     println!("tick {}: {:?} by {:?}", blame.tick, blame.value, blame.system);
    /// }
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for `check`.
    pub fn blame<T>(&self, app: App, read: impl FnMut(&World) -> T + Send + 'static) -> Result<Vec<Blame<T>>>
    where
        T: PartialEq + Send + 'static,
    {
        let inquiry = Inquiry::new(self.ticks().start, read);
        let mut app = self.play_through(app, &mut |session| {
            let tick = session.tick();
            inquiry.look(session.app().world(), None);
            inquiry.watch(session.app_mut(), tick);
        })?;
        Ok(inquiry.finish(&mut app))
    }
}
