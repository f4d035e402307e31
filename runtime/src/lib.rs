//! A declarative entity component system. Scenes are baked into entities, and on every save only the difference is
//! patched into the running game, which keeps its state.
//!
//! ```standalone_crate
//! use kiln_ecs::prelude::*;
//!
//! #[derive(Component, Clone)]
//! struct Velocity(Vec3);
//!
//! #[system(update_before = TransformGroup)]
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
//! | react to changes | [`Modified`], [`Changes`], [`#[observer]`](macro@observer), [`Relation`], [`Index`] |
//! | read and bake scenes | the modules `authoring`, `baking` and `live` (default features) |
//! | ship scenes and save games | [`entity_scene`] |
//! | open and stream scenes from systems, and update saved games | [`scenes`], [`App::resume`] |
//!
//! The manual is the `docs` folder of the repository.
#![deny(missing_docs)]

extern crate self as kiln_ecs;

mod app;
mod clock;
mod commands;
mod component;
mod data;
mod diagnostic;
mod entity;
pub mod guid;
mod packing;
mod query;
mod registration;
mod selection;
pub mod simd;
mod storage;
mod system;
mod transform;
mod tuples;
mod workers;
mod world;

pub mod diff;
pub mod entity_scene;
pub mod inspect;

/// Functions that run when something happens to an entity. See [`#[observer]`](macro@observer).
pub mod observer {
    pub use crate::system::{Add, Despawn, Observer, On, Remove, Replace, Trigger};
}
pub mod scenes;

#[cfg(feature = "baking")]
pub mod authoring;
#[cfg(feature = "baking")]
pub mod baking;
#[cfg(feature = "cli")]
pub mod cli;
#[cfg(feature = "explorer")]
mod explorer;
#[cfg(feature = "live")]
pub mod live;
#[cfg(feature = "reflect")]
pub mod reflect;
#[cfg(feature = "reload")]
pub mod reload;

pub use app::{App, ResumeOptions, ResumeReport, SceneFolder};
#[cfg(feature = "baking")]
pub use authoring::Authoring;
pub use commands::{BulkCommand, Commands, Playback};
pub use component::{
    BakingRole, Buffer, BufferElement, Child, Component, ComponentType, DataComponent, Disabled,
    EnableableComponent, EntityGuid, Linked, MutableComponent, Name, Parent, Prefab, Relation, Resource,
    SharedComponent,
};
pub use data::{Blob, Data};
pub use diagnostic::{Diagnostic, Error, ErrorKind, Place, Result, Severity};
pub use entity::Entity;
pub use glam as math;
#[cfg(feature = "reload")]
pub use kiln_ecs_macros::reload_code;
pub use kiln_ecs_macros::{
    Bundle, Component, Data, Event, QueryData, Resource, State, SystemParam, observer, system, system_group,
};
pub use query::{
    Absent, Added, AnyOf, Bulk, Change, Changed, Changes, Chunk, ComponentSet, Has, IncludeDisabled,
    IncludePrefabs, Index, IndexInQuery, Modified, Not, Or, OrderChanged, ParallelOutput, PreparedQuery,
    Present, Query, QueryData, QueryFilter, QueryIter, ReadOnlyData, ResourceChange, Toggle, Toggles, With,
    WithDisabled, Without, WriteGroups,
};
pub use selection::Selection;
pub use storage::{Bundle, CHUNK_ROWS, ComponentRef, Version};
pub use system::{
    Ambiguity, BakingGroup, Condition, Current, During, Event, EventReader, EventWriter, FixedStepGroup,
    InitializationGroup, LateSimulationGroup, Local, NonSend, NonSendMut, ParamSet, PostBakingGroup,
    PreBakingGroup, PresentationGroup, Requirement, Res, ResMut, Schedule, Scratch, SimulationGroup, Single,
    State, StatePattern, System, SystemFunction, SystemGroup, SystemInfo, SystemParam, Time, Timer,
    TransformBakingGroup, TransformGroup,
};
pub use transform::{Interpolated, LocalToWorld, LocalTransform, PostTransformMatrix, Static};
pub use workers::Workers;
pub use world::{Related, Snapshot, StateHash, World};

pub mod prelude;

/// What the macros expand to. Not public API: it changes with the macros.
#[doc(hidden)]
pub mod __private {

    pub use crate::component::{
        ComponentCache, Derived, Description, EnableableElement, PerEntity, PerTable, ResourceCache, TypeKey,
        TypeRegistration, WhenTargetGoes,
    };
    #[cfg(feature = "serde")]
    pub use crate::data::Foreign;
    pub use crate::data::{Decoder, Encoder, EntityMap, Field, Malformed, Schema, ShapeId, Skipped, Variant};
    pub use crate::query::{Fetched, ForLoop, Parameter, Term, Verdict};
    pub use crate::registration::Entry;
    pub use crate::system::{
        Checked, Context, Declares, DeclaresObserver, EventQueue, ObserverRegistration, Passes, Setup,
        StateMachine, SystemOutput, SystemRegistration, Within, check_condition,
    };
}
