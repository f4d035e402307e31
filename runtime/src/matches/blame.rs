//! Finding which system changed a value, by playing a replay again.

use std::sync::{Arc, Mutex, PoisonError};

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

struct Inquiry<T, R> {
    read: R,
    tick: Tick,
    found: Vec<Blame<T>>,
}

impl<T: PartialEq, R: FnMut(&World) -> T> Inquiry<T, R> {
    fn look(&mut self, world: &World, system: Option<&str>) {
        let value = (self.read)(world);
        // A value that holds a NaN is unequal to itself, and would count as changed by every system.
        #[allow(clippy::eq_op)]
        let is_as_before =
            |last: &Blame<T>| last.value == value || (last.value != last.value && value != value);
        if !self.found.last().is_some_and(is_as_before) {
            self.found.push(Blame { tick: self.tick, system: system.map(str::to_owned), value });
        }
    }
}

impl Replay {
    /// Plays it as [`check`](Self::check) does, and lists each value that `read` gives, with the tick and the system that
    /// brought it about. `read` is called around every system.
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
        let inquiry = Arc::new(Mutex::new(Inquiry { read, tick: self.ticks().start, found: Vec::new() }));
        let lock = || inquiry.lock().unwrap_or_else(PoisonError::into_inner);
        self.play_through(app, &mut |session| {
            lock().look(session.app().world(), None);
            lock().tick = session.tick();
            let inquiry = inquiry.clone();
            session.app_mut().schedule_mut().begin_trace(Trace::probing(Box::new(move |world, system| {
                inquiry.lock().unwrap_or_else(PoisonError::into_inner).look(world, system);
            })));
        })?
        .schedule_mut()
        .end_trace();
        Ok(std::mem::take(&mut lock().found))
    }
}
