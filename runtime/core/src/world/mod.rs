//! A world: entities with their components, and resources.
//!
//! Every structural change passes through `structure`, which notes in the `journal` what has to follow from it:
//! required components, the indexes of relations (`links`), and observers.

mod absent;
mod components;
mod difference;
mod entities;
mod groups;
mod hash;
mod journal;
mod links;
mod observed;
mod resources;
mod scene_resources;
mod shared;
mod snapshot;
mod structure;
mod systems;
mod trees;
mod view;

use std::any::{Any, TypeId};
use std::fmt;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock};

pub(crate) use absent::{Absence, AbsentEntities, Return, Returns, each_reference, rows_changed};
pub use difference::Difference;
use foldhash::HashMap;
pub use hash::StateHash;
use journal::Journal;
use kiln_ecs_base::selection::Selection;
use kiln_ecs_base::workers::Workers;
pub use links::{Related, Relations};
pub use observed::Lifecycle;
pub(crate) use observed::{Notice, Observers};
pub(crate) use resources::{Resources, missing_resource};
pub use shared::SharedWorld;
pub use snapshot::Snapshot;
pub(crate) use snapshot::{GainedRequirement, LooseState, outlasts_restore};
use structure::GuardedStore;
pub(crate) use structure::{ArrivingLinks, Woken};
pub(crate) use systems::{ClockSettings, SharedSystems, SystemSet, SystemState, WorldSystems, in_mid_frame};
pub(crate) use trees::cycle;
pub use view::StateMark;

use crate::component::{Component, ComponentType, Registry, Resource};
use crate::simd::SimdLevel;
use crate::storage::{Lineage, Store, Version};

/// Tells worlds apart, so that what was prepared for one is not used on another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct WorldId(u64);

/// Entities with their components, and resources.
///
/// ```
/// use kiln_ecs::prelude::*;
///
/// #[derive(Component, Clone)]
/// struct Health(u32);
///
/// let mut world = World::new();
/// let hero = world.spawn((Name::new("Hero"), Health(10)));
/// world.get_mut::<Health>(hero).unwrap().0 -= 3;
/// assert_eq!(world.get::<Health>(hero).unwrap().0, 7);
/// ```
pub struct World {
    pub(crate) store: GuardedStore,
    pub(crate) resources: Resources,
    id: WorldId,
    workers: Workers,
    simd: SimdLevel,
    selection: Selection,
    registry: OnceLock<Registry>,
    /// What change filters on the world's own queries compare with: the last run of the system that has it.
    pub(crate) changes_since: Version,
    /// The plans of [`World::query`] and [`World::read`].
    pub(crate) query_cache: OnceLock<Box<dyn Any + Send + Sync>>,
    /// Data that higher floors derive from the state, by type, such as the indexes of [`World::find`].
    pub(crate) caches: Mutex<HashMap<TypeId, Box<dyn Any + Send + Sync>>>,
    journal: Journal,
    view_links: links::ViewLinks,
    lineage: Lineage,
    /// No value of the state that was written up to this version holds a transient handle.
    handles_checked: AtomicU64,
    pub(crate) is_in_match: bool,
    /// While a match runs presentation, which may change only the view: the event queues that presentation has of its own.
    pub(crate) presented_queues: Option<Vec<ComponentType>>,
    /// `None` until the first frame, restore or resume.
    pub(crate) clock_settings: Option<ClockSettings>,
    /// Whether its state was last replaced by a save, rather than by a snapshot.
    #[doc(hidden)]
    pub was_resumed: bool,
}

impl World {
    /// An empty world that uses every core and the widest instructions.
    pub fn new() -> Self {
        Self::with_selection(Selection::all())
    }

    /// An empty world that loads only the selected types from files, and whose schedule runs only the selected systems.
    pub fn with_selection(selection: Selection) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self {
            store: GuardedStore::new(),
            resources: Resources::default(),
            id: WorldId(NEXT_ID.fetch_add(1, Relaxed)),
            workers: Workers::default(),
            simd: SimdLevel::detect(),
            selection,
            registry: OnceLock::new(),
            changes_since: Version::START,
            query_cache: OnceLock::new(),
            caches: Mutex::default(),
            journal: Journal::default(),
            view_links: Default::default(),
            lineage: Lineage::default(),
            handles_checked: AtomicU64::new(0),
            is_in_match: false,
            presented_queues: None,
            clock_settings: None,
            was_resumed: false,
        }
    }

    /// The tables, to read. The field is not public, since plans point into the store that they were made for.
    #[doc(hidden)]
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Lets old events expire, as the end of a frame does.
    #[doc(hidden)]
    pub fn expire_events(&mut self) {
        self.resources.end_frame(|_| u64::MAX);
    }

    /// The threads that parallel loops and systems run on.
    #[inline]
    pub fn workers(&self) -> &Workers {
        &self.workers
    }

    /// Chooses the threads. Results do not depend on them.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut world = World::new();
    /// world.set_workers(kiln_ecs::Workers::new(1)); // everything runs on the calling thread
    /// ```
    pub fn set_workers(&mut self, workers: Workers) {
        self.workers = workers;
    }

    /// The instruction set that query loops run with.
    #[inline]
    pub fn simd(&self) -> SimdLevel {
        self.simd
    }

    /// Chooses the instruction set. Results do not depend on it.
    pub fn set_simd(&mut self, level: SimdLevel) {
        self.simd = level;
    }

    /// The present moment in the world's history of changes. Pass it to
    /// [`Query::changed_since`](crate::Query::changed_since) to find what has changed after it.
    pub fn checkpoint(&self) -> Version {
        self.store.checkpoint()
    }

    /// Makes a generic component known, so that it can be saved and loaded. Other components register themselves, and
    /// so do generic components that a system queries.
    pub fn register_component<T: Component>(&mut self) {
        self.register(ComponentType::of::<T>());
    }

    /// Makes a generic resource known, so that it can be saved and loaded. Other resources register themselves, and so
    /// do generic resources that a system takes.
    pub fn register_resource<T: Resource>(&mut self) {
        self.register(ComponentType::of_resource::<T>());
    }

    #[doc(hidden)]
    pub fn register(&mut self, ty: ComponentType) {
        self.registry();
        self.registry.get_mut().expect("it was just made").add(ty);
    }

    #[doc(hidden)]
    pub fn registry(&self) -> &Registry {
        self.registry.get_or_init(|| Registry::new(&self.selection))
    }

    #[doc(hidden)]
    pub fn selection(&self) -> &Selection {
        &self.selection
    }

    pub(crate) fn caches_mut(&mut self) -> &mut HashMap<TypeId, Box<dyn Any + Send + Sync>> {
        self.caches.get_mut().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    pub(crate) fn take_cache<T: Any>(&mut self) -> Option<T> {
        self.caches_mut().remove(&TypeId::of::<T>())?.downcast().ok().map(|cache| *cache)
    }

    #[inline]
    pub(crate) fn id(&self) -> WorldId {
        self.id
    }
}

impl Default for World {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("World").field("entities", &self.len()).finish_non_exhaustive()
    }
}
