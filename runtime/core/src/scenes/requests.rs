//! Asking for scenes and sections from inside a frame, and hearing how that went.
//!
//! A request waits in a resource until it has been served, so a snapshot or a save that is taken meanwhile has it.

use std::collections::VecDeque;

use kiln_ecs_base::data::SceneBits;
use kiln_ecs_base::diagnostic::Error;
use kiln_ecs_macros::{Data, Event, Resource};

use crate::entity_scene::{SceneId, SceneOrigin, SceneSection, Sections};
use crate::world::World;

/// The resource through which systems open and close scenes and sections.
///
/// An `App` serves the requests between frames, and answers each with a [`SceneEvent`]. Those for one
/// section, or for a whole scene, are served in order. Paths are relative to its scene folder, and cannot
/// leave it.
///
/// ```
/// use kiln_ecs::prelude::*;
/// use kiln_ecs::scenes::{Pace, SceneRequests};
///
/// #[derive(Component, Clone)]
/// struct Door { is_entered: bool, leads_to: String }
///
/// #[system]
/// fn go_through(doors: Query<(&Door, &SceneId)>, scenes: ResMut<SceneRequests>) {
///     for (door, &level) in doors.iter().filter(|(door, _)| door.is_entered) {
///         scenes.close(level, Pace::Blocking);
///         scenes.open(&door.leads_to, Pace::Blocking);
///     }
/// }
/// ```
#[derive(Resource, Clone, Debug, Default)]
#[resource(default)]
pub struct SceneRequests {
    #[doc(hidden)]
    pub waiting: VecDeque<Request>,
    /// How many scenes have been asked for.
    opened: u32,
}

/// Whether a scene request is served at once, or spread over frames.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// fn enter_cave(scenes: &mut SceneRequests) -> SceneId {
///     scenes.open("cave.entities", Pace::Streamed)
/// }
/// ```
///
/// # What streaming spreads over frames
///
/// A streamed load reads, bakes and decodes on a thread of its own. The whole file is read, checked and kept, but only
/// the requested sections are decoded. The entities get their handles a few thousand at a time, and appear all at once.
/// In a streamed unload they vanish all at once, and their values are dropped on that thread.
///
/// This work is done within one frame:
///
/// - Work for each table. A section with thousands of distinct shared values has as many tables.
/// - Whatever your systems do about the new entities. Matrices and child lists are computed in the background, except
///   for links to other sections, and for the matrices of a section that has a component in their write group.
/// - Searching for references into a section that is unloaded or comes back. The search reads every component that
///   holds entities, except in chunks that have not been written since they were streamed in.
/// - Observers, required components, and relations other than `Parent` and `PartOf`, for each entity that they concern.
/// - Searching for links between two sections that were opened together and both have trees, when one is unloaded. Load
///   large trees with `load_section` to avoid this.
/// - Linking and unlinking each entity whose parent or owner is in another section. Give a large section one root that
///   has an entity.
/// - Turning entities with cleanup components into remnants, and remembering what the game attached to a section.
///
/// A blocking request first finishes the earlier streamed requests of the same scene.
#[derive(Data, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Pace {
    /// Before the next frame, however long that takes. The same input gives the same world.
    Blocking,
    /// On another thread and over several frames, each of which gives it about a millisecond. The entities still
    /// appear or vanish all at once, but the frame in which they do depends on the machine.
    ///
    /// In a match it does not: a scene is read on another thread and appears 30 ticks later, and every other request is served
    /// before the next tick.
    Streamed,
}

#[derive(Data, Clone, Debug, PartialEq)]
pub struct Request {
    pub scene: SceneId,
    pub work: Work,
    pub pace: Pace,
    /// How many ticks of a match it has been held back for.
    #[data(default)]
    pub waited: u32,
}

impl Request {
    pub fn new(scene: SceneId, work: Work, pace: Pace) -> Self {
        Self { scene, work, pace, waited: 0 }
    }
}

#[derive(Data, Clone, Debug, PartialEq)]
pub enum Work {
    Open {
        path: String,
        sections: Sections,
    },
    Close,
    Load(SceneSection),
    Unload(SceneSection),
    PutAway,
    /// It concerns no scene of its own.
    CloseAllPutAway,
}

impl Work {
    pub fn section(&self) -> Option<SceneSection> {
        match *self {
            Self::Load(section) | Self::Unload(section) => Some(section),
            Self::Open { .. } | Self::Close | Self::PutAway | Self::CloseAllPutAway => None,
        }
    }
}

impl SceneRequests {
    /// Opens a scene with all its sections, and gives the id that it will have.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// #[system(startup)]
    /// fn open_town(scenes: ResMut<SceneRequests>) {
    ///     scenes.open("town.ron", Pace::Blocking);
    /// }
    /// ```
    pub fn open(&mut self, path: &str, pace: Pace) -> SceneId {
        self.open_with(path, Sections::ALL, pace)
    }

    /// As [`open`](Self::open), with section 0 alone.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// fn enter_island(scenes: &mut SceneRequests) {
    ///     let island = scenes.open_main_section("island.entities", Pace::Blocking);
    ///     scenes.load_section(island, SceneSection(1), Pace::Streamed);
    /// }
    /// ```
    pub fn open_main_section(&mut self, path: &str, pace: Pace) -> SceneId {
        self.open_with(path, Sections::Only([SceneSection::MAIN].into()), pace)
    }

    fn open_with(&mut self, path: &str, sections: Sections, pace: Pace) -> SceneId {
        let tag = SceneOrigin::InFolder(path.to_owned()).tag();
        let scene = SceneId(SceneBits { serial: SceneId::FIRST_REQUESTED | self.opened, tag });
        self.opened = self.opened.wrapping_add(1);
        self.waiting.push_back(Request::new(scene, Work::Open { path: path.to_owned(), sections }, pace));
        scene
    }

    /// Takes a scene out of the world, and remembers what the game did to it. Opening the same path brings it back as it
    /// was left, with the sections that were loaded.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// fn go_through_door(from: SceneId, to: &str, scenes: &mut SceneRequests) -> SceneId {
    ///     scenes.put_away(from, Pace::Blocking);
    ///     scenes.open(to, Pace::Blocking)
    /// }
    /// ```
    pub fn put_away(&mut self, scene: SceneId, pace: Pace) {
        self.push(Request::new(scene, Work::PutAway, pace));
    }

    /// Closes a scene that is open or put away, and forgets what the game did to it.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// fn restart(level: SceneId, scenes: &mut SceneRequests) -> SceneId {
    ///     scenes.close(level, Pace::Blocking);
    ///     scenes.open("level.ron", Pace::Blocking)
    /// }
    /// ```
    pub fn close(&mut self, scene: SceneId, pace: Pace) {
        self.push(Request::new(scene, Work::Close, pace));
    }

    /// Closes every scene that is put away, as a new game needs. Each is answered by [`SceneEvent::Closed`].
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// fn new_game(scenes: &mut SceneRequests) -> SceneId {
    ///     scenes.close_all_put_away();
    ///     scenes.open("town.ron", Pace::Blocking)
    /// }
    /// ```
    pub fn close_all_put_away(&mut self) {
        let scene = SceneId(SceneBits { serial: u32::MAX, tag: 0 });
        self.waiting.push_back(Request::new(scene, Work::CloseAllPutAway, Pace::Blocking));
    }

    /// Loads a section, if it is not loaded.
    pub fn load_section(&mut self, scene: SceneId, section: SceneSection, pace: Pace) {
        self.push(Request::new(scene, Work::Load(section), pace));
    }

    /// Unloads a section, if it is loaded, and remembers what the game did to it.
    pub fn unload_section(&mut self, scene: SceneId, section: SceneSection, pace: Pace) {
        self.push(Request::new(scene, Work::Unload(section), pace));
    }

    /// How many requests have not been served yet. One that repeats the last for its section does not count, so a
    /// system may ask in every frame until it is answered.
    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }

    /// Whether a blocking request is waiting in `world`.
    #[doc(hidden)]
    pub fn blocks(world: &World) -> bool {
        world
            .resource::<Self>()
            .is_some_and(|requests| requests.waiting.iter().any(|request| request.pace == Pace::Blocking))
    }

    fn push(&mut self, request: Request) {
        let bears_on_it = |other: &&Request| {
            let sections = other.work.section().zip(request.work.section());
            other.scene == request.scene && sections.is_none_or(|(other, own)| other == own)
        };
        if self.waiting.iter().rfind(bears_on_it) != Some(&request) {
            self.waiting.push_back(request);
        }
    }
}

/// The answer to a request of [`SceneRequests`]. Systems can read it in the first frame that shows its result.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// #[system]
/// fn show_failures(mut answers: EventReader<SceneEvent>) {
///     for answer in answers.read() {
///         if let SceneEvent::Failed { error, .. } = answer {
///             eprintln!("{error}");
///         }
///     }
/// }
/// ```
#[derive(Event, Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SceneEvent {
    /// The scene is open.
    Opened(SceneId),
    /// The scene is closed.
    Closed(SceneId),
    /// The section is loaded.
    SectionLoaded(SceneId, SceneSection),
    /// The section is unloaded.
    SectionUnloaded(SceneId, SceneSection),
    /// The request could not be served, and changed nothing. If no system reads `SceneEvent`, the frame returns the error
    /// too.
    #[non_exhaustive]
    Failed {
        /// The scene of the request.
        scene: SceneId,
        /// Its section, if it was for one.
        section: Option<SceneSection>,
        /// What is wrong, and the remedy.
        error: String,
    },
    /// The scene is put away.
    PutAway(SceneId),
}

impl SceneEvent {
    #[doc(hidden)]
    pub fn failed(scene: SceneId, section: Option<SceneSection>, error: &Error) -> Self {
        Self::Failed { scene, section, error: error.to_string() }
    }
}
