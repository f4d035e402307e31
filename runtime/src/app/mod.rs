//! A world, its systems and its scenes, together.
//!
//! A frame begins with the work that must happen between frames: systems' scene requests are served, and saved edits to
//! live scenes are patched in. Then the schedule runs.
//!
//! The world records which scenes are open. The app holds only what can be rebuilt: a `SceneSource` for each scene, and
//! a `Stream` for each request in progress. When a restore or resume replaces the world, the app drops the streams, and
//! `reconnect` pairs the sources with the new world's scenes.
//!
//! In a match the app runs by `ticking`, and takes its scenes from a `library` in place of sources and streams.

mod folder;
mod library;
mod reconnect;
mod record;
mod requests;
mod saving;
mod scenes;
mod source;
mod stream;
mod ticking;
mod tool;

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

pub use folder::SceneFolder;
use kiln_ecs_base::clock::Instant;
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::selection::Selection;
use kiln_ecs_core::scenes::{Pace, SceneRequests};
use kiln_ecs_core::system::{Schedule, Time};
use kiln_ecs_core::world::{Snapshot, World};
pub(crate) use library::{Content, Edition};
pub(crate) use record::{Checkpoint, LogNews, MatchRules};
pub use record::{EncodedInput, KeyFrame, TickInputs, TickRecord};
pub use saving::{ResumeOptions, ResumeReport};
#[cfg(feature = "reload")]
pub(crate) use tool::RELOAD_PROCESS;
#[cfg(any(feature = "explorer", feature = "reload"))]
pub(crate) use tool::inherited_state;
pub(crate) use tool::{Frame, Tool};

/// A world with its systems and scenes.
///
/// ```standalone_crate
/// use kiln_ecs::prelude::*;
///
/// #[derive(Resource, Clone, Default)]
/// #[resource(default)]
/// struct Frames(u32);
///
/// #[system]
/// fn count(frames: ResMut<Frames>) {
///     frames.0 += 1;
/// }
///
/// let mut app = App::new()?;
/// app.update()?;
/// assert_eq!(app.world().resource::<Frames>().unwrap().0, 1);
/// # Ok::<(), kiln_ecs::Error>(())
/// ```
pub struct App {
    world: World,
    schedule: Schedule,
    scenes: scenes::Scenes,
    streams: requests::Streams,
    last_update: Option<Instant>,
    tools: Vec<Box<dyn Tool>>,
    /// Present while a match drives the app.
    pub(crate) match_rules: Option<MatchRules>,
    /// Environment variables through which tools pass their state to the new program in a code reload.
    #[cfg_attr(not(any(feature = "explorer", feature = "reload")), expect(dead_code))]
    pub(crate) reload_state: BTreeMap<&'static str, String>,
}

impl App {
    /// An app with every system, baker and type that is linked into the program.
    ///
    /// ```no_run
    /// # use kiln_ecs::prelude::*;
    /// let mut app = App::new()?;
    /// loop {
    ///     app.update()?;
    /// }
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`Schedule::new`].
    pub fn new() -> Result<Self> {
        Self::with_world(World::new())
    }

    /// An app with only the selected systems, bakers and types.
    ///
    /// ```no_run
    /// # use kiln_ecs::prelude::*;
    /// let mut server = App::with_selection(Selection::all().without_item(PresentationGroup))?;
    /// server.update()?;
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`Schedule::new`].
    pub fn with_selection(selection: Selection) -> Result<Self> {
        Self::with_world(World::with_selection(selection))
    }

    /// An app around a world that is already set up. The app uses that world's selection.
    ///
    /// # Errors
    /// As [`Schedule::new`].
    pub fn with_world(mut world: World) -> Result<Self> {
        let mut schedule = Schedule::new(&mut world)?;
        schedule.set_tick_barrier(SceneRequests::blocks);
        Ok(Self {
            schedule,
            world,
            scenes: Default::default(),
            streams: Default::default(),
            last_update: None,
            tools: Vec::new(),
            match_rules: None,
            reload_state: BTreeMap::new(),
        })
    }

    /// The game's world, to read.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut app = App::with_selection(Selection::none())?;
    /// app.update()?;
    /// println!("{} entities", app.world().len());
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    pub fn world(&self) -> &World {
        &self.world
    }

    /// The game's world, to change between frames.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut app = App::with_selection(Selection::none())?;
    /// app.world_mut().spawn(Name::new("Hero"));
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    pub fn world_mut(&mut self) -> &mut World {
        &mut self.world
    }

    /// The app's systems, in order.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut app = App::with_selection(Selection::none())?;
    /// println!("{}", app.schedule());
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    pub fn schedule(&self) -> &Schedule {
        &self.schedule
    }

    /// The app's systems, to switch on and off.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut app = App::with_selection(Selection::none())?;
    /// app.schedule_mut().set_enabled(PresentationGroup, false)?;
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    pub fn schedule_mut(&mut self) -> &mut Schedule {
        &mut self.schedule
    }

    /// Runs one frame, which lasts the time since the last call, up to [`Time::max_delta`].
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut app = App::with_selection(Selection::none())?;
    /// // In the window's loop:
    /// if let Err(error) = app.update() {
    ///     eprintln!("{error}"); // the other systems have still run
    /// }
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`Schedule::update`], and each [scene request](SceneRequests) that fails while no system reads the answers.
    pub fn update(&mut self) -> Result<()> {
        let now = Instant::now();
        let delta = self.last_update.replace(now).map_or(Duration::ZERO, |last| now - last);
        let longest = self.world.resource_or_default::<Time>().max_delta();
        self.update_by(delta.min(longest))
    }

    /// Runs one frame, which lasts `delta`. The same calls give the same world, bit for bit.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # use std::time::Duration;
    /// # let mut app = App::with_selection(Selection::none())?;
    /// app.update_by(Duration::from_secs(2))?;
    /// assert_eq!(app.world().resource::<Time>().unwrap().elapsed().as_secs(), 2);
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`update`](Self::update).
    pub fn update_by(&mut self, delta: Duration) -> Result<()> {
        if self.tools.is_empty() {
            return self.run_frame(delta);
        }
        self.gather_for_tools();
        let outcome = if self.before_frame()? != Frame::Paused {
            self.run_frame(delta)
        } else {
            self.reconnect_if_replaced();
            #[cfg(feature = "live")]
            self.patch_live_scenes();
            Ok(())
        };
        self.after_frame(&outcome);
        outcome
    }

    fn run_frame(&mut self, delta: Duration) -> Result<()> {
        self.reconnect_if_replaced();
        let earlier_requests = self.world.resource::<SceneRequests>().map_or(0, SceneRequests::waiting);
        let frame = self.schedule.begin_frame(&mut self.world, delta);
        self.end_scenes(&frame.ended_scenes, earlier_requests);
        self.serve_requests(Pace::Streamed);
        #[cfg(feature = "live")]
        self.patch_live_scenes();
        self.finish_frame(frame)
    }

    /// Copies the world and the state of the systems; see [`World::snapshot`].
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut app = App::with_selection(Selection::none())?;
    /// let checkpoint = app.snapshot()?;
    /// app.world_mut().spawn(Name::new("Mistake"));
    /// app.restore(&checkpoint);
    /// assert!(app.world().is_empty());
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// If an opaque value or a waiting command cannot be copied.
    pub fn snapshot(&self) -> Result<Snapshot> {
        self.world.snapshot()
    }

    /// Goes back to a snapshot, so that the same input gives the same frames again.
    ///
    /// Exactly the scenes that were open at the snapshot are open again. A scene whose files have been saved since then
    /// catches up with them; [`resume_report`](Self::resume_report) says what changed.
    pub fn restore(&mut self, snapshot: &Snapshot) {
        self.schedule.adopt(&mut self.world);
        self.world.restore(snapshot);
        self.reconnect_scenes(reconnect::Reason::Restore);
    }

    /// Stops the systems and runs their destroy hooks. Dropping an app does the same, but cannot report errors.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut app = App::with_selection(Selection::none())?;
    /// app.update()?;
    /// app.exit()?;
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// The errors that the hooks return.
    pub fn exit(mut self) -> Result<()> {
        self.schedule.destroy(&mut self.world)
    }
}

impl Drop for App {
    fn drop(&mut self) {
        // A second panic, from a hook, would abort the process.
        if !std::thread::panicking() {
            let _ = self.schedule.destroy(&mut self.world);
        }
    }
}

impl fmt::Debug for App {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("App").field("world", &self.world).finish_non_exhaustive()
    }
}
