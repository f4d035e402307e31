//! A declarative entity component system. Scenes are baked into entities, and on every save only the difference is
//! patched into the running game, which keeps its state.
//!
//! ```standalone_crate
//! use kiln_ecs::prelude::*;
//!
//! #[derive(Component, Clone)]
//! struct Velocity(Vec3);
//!
//! #[system]
//! fn fly(mut flyers: Query<(&mut LocalTransform, &Velocity)>, time: Res<Time>) {
//!     flyers.par_for_each(|(transform, velocity)| transform.position += velocity.0 * time.delta());
//! }
//!
//! let mut app = App::new()?;
//! let bird = app.world_mut().spawn((LocalTransform::IDENTITY, Velocity(Vec3::X)));
//! app.update_by(std::time::Duration::from_secs(2))?;
//! assert_eq!(app.world().get::<LocalTransform>(bird).unwrap().position.x, 2.0);
//! # Ok::<(), kiln_ecs::Error>(())
//! ```
//!
//! | To | Start at |
//! |---|---|
//! | run a game | [`App`], [`#[system]`](macro@system), [`Query`], [`Commands`] |
//! | hold data | [`World`], [`derive(Component)`](macro@Component), [`derive(Resource)`](macro@Resource) |
//! | react to changes | [`Changed`], [`Changes`], [`#[observer]`](macro@observer), [`Relation`], [`Index`] |
//! | read and bake scenes | the modules `authoring`, `baking` and `live` (default features) |
//! | record, replay and play together | [`Match`], [`Replay`], and the crate `kiln-net` |
//! | ship scenes and save games | [`entity_scene`] |
//! | open and stream scenes from systems, and update saved games | [`scenes`], [`App::resume`] |
//!
//! The manual is the `docs` folder of the repository.
#![deny(missing_docs)]

extern crate self as kiln_ecs;

mod app;

/// Functions that run when something happens to an entity. See [`#[observer]`](macro@observer).
pub mod observer {
    pub use kiln_ecs_core::system::{Add, Despawn, Observer, On, Remove, Replace, Trigger};
}

#[cfg(feature = "baking")]
pub mod baking;
#[cfg(feature = "cli")]
pub mod cli;
#[cfg(feature = "explorer")]
mod explorer;
#[cfg(feature = "live")]
pub mod live;
pub mod matches;
#[cfg(feature = "reload")]
pub mod reload;

pub use app::{App, ResumeOptions, ResumeReport, SceneFolder};
#[cfg(feature = "baking")]
pub use authoring::Authoring;
pub use glam as math;
pub use kiln_ecs_base::data::{Blob, Data};
pub use kiln_ecs_base::diagnostic::{Diagnostic, Error, ErrorKind, Place, Result, Severity};
pub use kiln_ecs_base::entity::Entity;
#[doc(inline)]
pub use kiln_ecs_base::guid;
pub use kiln_ecs_base::selection::Selection;
pub use kiln_ecs_base::workers::Workers;
#[doc(hidden)]
pub use kiln_ecs_core::__private;
pub use kiln_ecs_core::commands::{BulkCommand, Commands, Playback};
pub use kiln_ecs_core::component::{
    BakingRole, Buffer, BufferElement, Child, Component, ComponentType, DataComponent, Disabled,
    EnableableComponent, EntityGuid, Linked, MutableComponent, Name, Parent, PartOf, Prefab, Relation,
    Resource, SharedComponent, Transient,
};
pub use kiln_ecs_core::entity_scene::SavedWorld;
pub use kiln_ecs_core::query::{
    Absent, Added, AnyOf, Bulk, Change, Changed, Changes, Chunk, ChunkChanged, ComparedSet, ComponentSet,
    Has, IncludeDisabled, IncludePrefabs, Index, IndexInQuery, Located, Mut, Near, Near2d, Neighbour, Not,
    Or, OrderChanged, ParallelOutput, PreparedQuery, Present, Query, QueryData, QueryFilter, QueryIter,
    ReadOnlyData, ResourceChange, Sorted, Space, Toggle, Toggles, With, WithDisabled, Without, WriteGroups,
};
#[cfg(feature = "reflect")]
#[doc(inline)]
pub use kiln_ecs_core::reflect;
pub use kiln_ecs_core::storage::{Bundle, CHUNK_ROWS, ComponentRef, Version};
pub use kiln_ecs_core::system::{
    Ambiguity, BakingGroup, Condition, Current, Dice, During, Event, EventReader, EventWriter,
    FixedStepGroup, InitializationGroup, Input, Inputs, Job, LateSimulationGroup, Local, NonSend, NonSendMut,
    ParamSet, Player, PlayerEvent, PlayerInputs, PostBakingGroup, PreBakingGroup, PresentationGroup, Random,
    RandomNumber, RandomRange, Requirement, Res, ResMut, Schedule, Scratch, Seed, SimulationGroup, Single,
    State, StatePattern, System, SystemFunction, SystemGroup, SystemInfo, SystemParam, Task, Tick, Time,
    Timer, TransformBakingGroup, TransformGroup,
};
pub use kiln_ecs_core::transform::{Interpolated, LocalToWorld, LocalTransform, PostTransformMatrix, Static};
pub use kiln_ecs_core::world::{Difference, Related, Snapshot, StateHash, World};
#[doc(inline)]
pub use kiln_ecs_core::{diff, entity_scene, inspect, scenes, simd};
#[cfg(feature = "reload")]
pub use kiln_ecs_macros::reload_code;
pub use kiln_ecs_macros::{
    Bundle, Component, Data, Event, Input, QueryData, Resource, State, SystemParam, observer, system,
    system_group,
};
#[cfg(feature = "baking")]
#[doc(inline)]
pub use kiln_ecs_scene as authoring;
pub use matches::{Match, Replay};
pub use rand_core;

pub mod prelude;
