//! A match, as a game sees it.

use std::any::Any;
use std::fmt;
use std::io::Write;
use std::marker::PhantomData;
use std::path::Path;
use std::time::Duration;

use kiln_ecs_base::clock::Instant;
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_core::entity_scene::SavedWorld;
use kiln_ecs_core::packing::{cannot, create_anew};
use kiln_ecs_core::system::{Input, InputType, Tick, Time};
use kiln_ecs_core::world::World;

use super::driver::{Driver, Local, LocalInputs};
use super::latch::Latch;
use super::replay::{Playback, Replay};
use super::session::Session;
use crate::app::EncodedInput;
use crate::app::{App, Frame};

/// An app that is driven by inputs of type `I`, and by nothing else. That lets it be recorded, replayed, tested for
/// determinism, and with `kiln-net` played over a network.
///
/// Each *tick* runs the app's initialisation and simulation once, for one [fixed step](Time::fixed_step). Presentation runs
/// once a frame, and may change only the view.
///
/// ```
/// use std::time::Duration;
///
/// use kiln_ecs::prelude::*;
///
/// #[derive(Input, Clone, Default)]
/// struct Pad { right: bool }
///
/// #[system]
/// fn walk(pads: Inputs<Pad>, heroes: Query<(&Player, &mut LocalTransform)>) {
///     for (&player, place) in heroes {
///         place.position.x += f32::from(pads.get(player).right);
///     }
/// }
///
/// # let mut app = App::with_selection(Selection::none().with_module(module_path!()))?;
/// let hero = app.world_mut().spawn((Player(0), LocalTransform::IDENTITY));
/// let mut game = Match::local(app)?;
/// game.update_by(Duration::from_secs(1), &[Pad { right: true }])?;
/// assert_eq!(game.world().get::<LocalTransform>(hero).unwrap().position.x, 60.0);
/// # Ok::<(), kiln_ecs::Error>(())
/// ```
pub struct Match<I> {
    session: Session,
    driver: Box<dyn Driver>,
    latch: Latch,
    last_update: Option<Instant>,
    input: PhantomData<fn(I)>,
}

impl<I: Input> Match<I> {
    /// A match of players who are all at this machine. It starts from the app's present state.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Input, Clone, Default)] struct Pad { jump: bool }
    /// # let mut app = App::with_selection(Selection::none())?;
    /// let mut game = Match::local(app)?;
    /// game.update(Pad { jump: true })?;
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a presentation system takes a resource of the state for writing, or sends an event that ticks read.
    pub fn local(app: App) -> Result<Self> {
        Ok(Self::with_driver(Session::lead::<I>(app)?, Local::default()))
    }

    /// A match that plays `replay`, and ignores the inputs that it is given. The app needs no scenes.
    ///
    /// ```no_run
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Input, Clone, Default)] struct Pad { jump: bool }
    /// let mut game = Match::replay(App::new()?, &kiln_ecs::Replay::read("last.replay")?)?;
    /// while !game.is_over() {
    ///     game.update(Pad::default())?;
    /// }
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`local`](Self::local), and if the replay's first state or its input does not fit this program.
    pub fn replay(app: App, replay: &Replay) -> Result<Self> {
        replay
            .start(app, InputType::of::<I>())
            .map(|(session, playback)| Self::with_driver(session, playback))
    }

    /// A match whose ticks `driver` plays. The session must have been made for the input type `I`.
    pub fn with_driver(session: Session, driver: impl Driver) -> Self {
        let latch = Latch::new(InputType::of::<I>(), session.default_input());
        Self { session, driver: Box::new(driver), latch, last_update: None, input: PhantomData }
    }

    /// Runs one frame for one player: the ticks that have fallen due since the last call, and then presentation. A tap that
    /// begins and ends between two ticks reaches the next.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Input, Clone, Default)] struct Pad { jump: bool }
    /// # let mut app = App::with_selection(Selection::none())?;
    /// # let mut game = Match::<Pad>::local(app)?;
    /// // Once a frame, in the window's loop:
    /// game.update(Pad { jump: true })?;
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`update_by`](Self::update_by).
    pub fn update(&mut self, input: I) -> Result<()> {
        self.update_all(&[input])
    }

    /// As [`update`](Self::update), for several players at this machine. In a local match they are `Player(0)`, `Player(1)`
    /// and so on.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Input, Clone, Default)] struct Pad { jump: bool }
    /// # let mut app = App::with_selection(Selection::none())?;
    /// # let mut game = Match::<Pad>::local(app)?;
    /// game.update_all(&[Pad { jump: true }, Pad { jump: false }])?; // two players on one couch
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`update_by`](Self::update_by).
    pub fn update_all(&mut self, inputs: &[I]) -> Result<()> {
        let now = Instant::now();
        let delta = self.last_update.replace(now).map_or(Duration::ZERO, |last| now - last);
        let longest = self.world().resource::<Time>().copied().unwrap_or_default().max_delta();
        self.update_by(delta.min(longest.max(self.tick_length())), inputs)
    }

    /// As [`update_all`](Self::update_all), for a frame that lasts `delta`.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # use std::time::Duration;
    /// # #[derive(Input, Clone, Default)] struct Pad { jump: bool }
    /// # let mut app = App::with_selection(Selection::none())?;
    /// # let mut game = Match::<Pad>::local(app)?;
    /// game.update_by(Duration::from_secs(1), &[Pad::default()])?;
    /// assert_eq!(game.tick().0, 60);
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of the systems, after which the match goes on. Also whatever ends it, such as a replay that does not fit or a
    /// host that has gone; it [is over](Self::is_over) then.
    pub fn update_by(&mut self, delta: Duration, inputs: &[I]) -> Result<()> {
        self.latch.sample(inputs.iter().map(EncodedInput::of).collect::<Result<_>>()?);
        run_frame(&mut self.session, &mut *self.driver, delta, &mut |_, _| Ok(self.latch.take()))
    }

    /// As [`update_by`](Self::update_by), but asks `script` for the inputs of each tick. That suits a test or a bot, whose
    /// game then does not depend on the frames.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # use std::time::Duration;
    /// # #[derive(Input, Clone, Default)] struct Pad { jump: bool }
    /// # let mut app = App::with_selection(Selection::none())?;
    /// # let mut game = Match::<Pad>::local(app)?;
    /// game.update_with(Duration::from_secs(1), |_world, tick| [Pad { jump: tick.0 % 30 == 0 }])?;
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for `update_by`.
    pub fn update_with<P: IntoIterator<Item = I>>(
        &mut self,
        delta: Duration,
        mut script: impl FnMut(&World, Tick) -> P,
    ) -> Result<()> {
        let inputs = &mut |world: &World, tick| {
            script(world, tick).into_iter().map(|input| EncodedInput::of(&input)).collect()
        };
        run_frame(&mut self.session, &mut *self.driver, delta, inputs)
    }
}

impl<I> Match<I> {
    /// The app's world, as of the last tick that was played.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Input, Clone, Default)] struct Pad { jump: bool }
    /// # let mut app = App::with_selection(Selection::none())?;
    /// # let mut game = Match::<Pad>::local(app)?;
    /// game.update(Pad::default())?;
    /// for place in &game.world().read::<&LocalToWorld, With<Player>>() {
    ///     println!("draw a hero at {}", place.position());
    /// }
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    pub fn world(&self) -> &World {
        self.app().world()
    }

    /// The app.
    pub fn app(&self) -> &App {
        self.session.app()
    }

    /// How many ticks have been played, which is also the number of the next.
    pub fn tick(&self) -> Tick {
        self.session.tick()
    }

    /// How many ticks are final. Over a network, the later ticks are only predicted.
    pub fn confirmed_tick(&self) -> Tick {
        self.session.confirmed_tick()
    }

    /// The game time of one tick.
    pub fn tick_length(&self) -> Duration {
        self.session.tick_length()
    }

    /// How many times the match has rolled back.
    pub fn rollbacks(&self) -> u64 {
        self.session.rollbacks()
    }

    /// Whether it is a [local](Self::local) match or a [replay](Self::replay), so that no other machine waits for its ticks.
    pub fn is_local(&self) -> bool {
        self.driver::<Local>().is_some() || self.driver::<Playback>().is_some()
    }

    /// Ends the match before the tick `end`.
    pub fn end_at(&mut self, end: Tick) {
        self.session.set_end(end);
    }

    /// Whether no tick will follow: the match has reached its [end](Self::end_at), its replay has, or its host has gone.
    pub fn is_over(&self) -> bool {
        self.driver.is_over(&self.session)
    }

    /// Writes a [`Replay`] of the match from now on. A crash loses at most its last half second.
    ///
    /// The file is replaced. An earlier recording to the same path, even by another program, no longer reaches it.
    ///
    /// ```no_run
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Input, Clone, Default)] struct Pad { jump: bool }
    /// # let mut app = App::with_selection(Selection::none())?;
    /// # let mut game = Match::<Pad>::local(app)?;
    /// game.record("last.replay")?;
    /// game.update(Pad::default())?;
    /// game.finish()?;
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the file cannot be written, or the state cannot be [saved](App::save).
    pub fn record(&mut self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        // A game that cannot be recorded must not cost an earlier replay.
        if self.session.has_started() {
            self.session.save()?;
        }
        self.record_to(create_anew(path).map_err(|error| cannot("write", path, &error))?)
    }

    /// As [`record`](Self::record), to any writer.
    ///
    /// # Errors
    /// As for `record`.
    pub fn record_to(&mut self, out: impl Write + Send + 'static) -> Result<()> {
        self.session.record(Box::new(out))
    }

    /// Plays every tick twice, by a rollback, and with every [`Scratch`](crate::Scratch) emptied in between. Where the two
    /// runs differ, the frame returns an error that names the tick, the system, the entity and the field.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # use std::time::Duration;
    /// # #[derive(Input, Clone, Default)] struct Pad { jump: bool }
    /// # let mut app = App::with_selection(Selection::none())?;
    /// # let mut game = Match::<Pad>::local(app)?;
    /// game.set_sync_test(true);
    /// game.update_by(Duration::from_millis(100), &[Pad { jump: true }])?;
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    pub fn set_sync_test(&mut self, is_on: bool) {
        self.session.set_sync_test(is_on);
    }

    /// Takes a replay to the state before `tick`, from the nearest key frame. Presentation gets no events from the
    /// ticks between.
    ///
    /// ```no_run
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Input, Clone, Default)] struct Pad { jump: bool }
    /// let mut game = Match::<Pad>::replay(App::new()?, &kiln_ecs::Replay::read("last.replay")?)?;
    /// game.seek(kiln_ecs::Tick(600))?; // ten seconds in
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the match is no replay, or that does not fit this program.
    pub fn seek(&mut self, tick: Tick) -> Result<()> {
        let playback = (&mut *self.driver as &mut dyn Any).downcast_mut::<Playback>();
        playback
            .ok_or_else(|| Error::new(ErrorKind::InvalidOperation, "only a replay can seek"))?
            .seek(tick, &mut self.session)
    }

    /// Lets `change` add to the view between two frames: transient resources and components, and `Transient` entities.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Input, Clone, Default)] struct Pad { jump: bool }
    /// # let mut app = App::with_selection(Selection::none().with_module(module_path!()))?;
    /// # let mut game = Match::<Pad>::local(app)?;
    /// #[derive(Resource)]
    /// #[resource(transient)]
    /// struct Zoom(f32);
    ///
    /// game.view(|world| world.insert_resource(Zoom(2.0)))?;
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// If it has changed the state, as only ticks may.
    pub fn view<R>(&mut self, change: impl FnOnce(&mut World) -> R) -> Result<R> {
        self.session.view(change)
    }

    /// Lets `change` do anything to the app, such as resuming a saved game. A replay and the other players then get the whole
    /// state again, so this is no way to pass on a key press.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Input, Clone, Default)] struct Pad { jump: bool }
    /// # let mut app = App::with_selection(Selection::none())?;
    /// # let mut game = Match::<Pad>::local(app)?;
    /// let saved = game.save()?;
    /// game.intervene(|app| app.resume(&saved))??; // a quick-load
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// Unless the match is local, or this is its host.
    pub fn intervene<R>(&mut self, change: impl FnOnce(&mut App) -> R) -> Result<R> {
        self.session.intervene(change)
    }

    /// Saves the game as of its last final tick. Any [`App`] can resume it.
    ///
    /// ```no_run
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Input, Clone, Default)] struct Pad { jump: bool }
    /// # let mut app = App::with_selection(Selection::none())?;
    /// # let mut game = Match::<Pad>::local(app)?;
    /// game.save()?.write("slot1.save")?;
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`App::save`].
    pub fn save(&mut self) -> Result<SavedWorld> {
        self.session.save()
    }

    /// The match's driver, if it is a `D`.
    pub fn driver<D: Driver>(&self) -> Option<&D> {
        (&*self.driver as &dyn Any).downcast_ref()
    }

    /// Ends the match and its recording, and gives the app back as of the last final tick. Dropping a match ends it too, but
    /// cannot report errors.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Input, Clone, Default)] struct Pad { jump: bool }
    /// # let mut app = App::with_selection(Selection::none())?;
    /// # let mut game = Match::<Pad>::local(app)?;
    /// game.update(Pad::default())?;
    /// let app = game.finish()?;
    /// # drop(app);
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the end of the replay cannot be written.
    pub fn finish(mut self) -> Result<App> {
        self.session.stop_recording().map(|()| self.session.into_app())
    }
}

fn run_frame(
    session: &mut Session,
    driver: &mut dyn Driver,
    delta: Duration,
    inputs: &mut LocalInputs<'_>,
) -> Result<()> {
    session.app_mut().begin_match_frame();
    session.prepare_for_tools();
    let frame = with_tools(session, App::before_frame).transpose()?;
    let passed = match frame {
        Some(Frame::Paused) => Duration::ZERO,
        Some(Frame::Steps) => session.tick_length(),
        Some(Frame::Runs) | None => delta,
    };
    let since_tick = driver.advance(session, inputs, passed).unwrap_or_else(|error| {
        session.report(error);
        Duration::ZERO
    });
    session.present(delta, since_tick);
    let outcome = session.take_outcome();
    with_tools(session, |app| app.after_frame(&outcome));
    outcome
}

/// Runs a hook of the app's tools, if it has any. The explorer can change the state.
fn with_tools<R>(session: &mut Session, hook: impl FnOnce(&mut App) -> R) -> Option<R> {
    let app = Some(session.app_mut()).filter(|app| app.has_tools())?;
    let mark = app.world_mut().mark_state();
    let result = hook(app);
    if app.world_mut().state_written_since(&mark, &|_| false).is_some() {
        session.note_tampering();
    }
    Some(result)
}

impl<I> fmt::Debug for Match<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Match").field("session", &self.session).finish_non_exhaustive()
    }
}
