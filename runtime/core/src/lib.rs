//! Kiln's entity component system: storage, the world, queries, systems, transforms, diffs and stored files.
//!
//! Games depend on `kiln-ecs`, which re-exports the public part. The rest serves Kiln's other crates, and changes freely.

extern crate self as kiln_ecs;

pub mod commands;
pub mod component;
pub mod diff;
pub mod entity_scene;
pub mod inspect;
#[doc(hidden)]
pub mod packing;
pub mod query;
#[cfg(feature = "reflect")]
pub mod reflect;
pub mod scenes;
pub mod simd;
pub mod storage;
pub mod system;
pub mod transform;
pub mod world;

pub use commands::{BulkCommand, Commands, Playback};
pub use component::{
    BakingRole, Buffer, BufferElement, Child, Component, ComponentType, DataComponent, Disabled,
    EnableableComponent, EntityGuid, Linked, MutableComponent, Name, Parent, PartOf, Prefab, Relation,
    Resource, SharedComponent, Transient,
};
pub use kiln_ecs_base::data::{Blob, Data};
pub use kiln_ecs_base::diagnostic::{Diagnostic, Error, ErrorKind, Place, Result, Severity};
pub use kiln_ecs_base::entity::Entity;
pub use kiln_ecs_base::selection::Selection;
pub use kiln_ecs_base::workers::Workers;
pub use query::{
    Absent, Added, AnyOf, Bulk, Change, Changed, Changes, Chunk, ChunkChanged, ComparedSet, ComponentSet,
    Has, IncludeDisabled, IncludePrefabs, Index, IndexInQuery, Located, Mut, Near, Near2d, Neighbour, Not,
    Or, OrderChanged, ParallelOutput, PreparedQuery, Present, Query, QueryData, QueryFilter, QueryIter,
    ReadOnlyData, ResourceChange, Sorted, Space, Toggle, Toggles, With, WithDisabled, Without, WriteGroups,
};
pub use storage::{Bundle, CHUNK_ROWS, ComponentRef, Version};
pub use system::{
    Ambiguity, BakingGroup, Condition, Current, Dice, During, Event, EventReader, EventWriter,
    FixedStepGroup, InitializationGroup, Input, Inputs, Job, LateSimulationGroup, Local, NonSend, NonSendMut,
    ParamSet, Player, PlayerEvent, PlayerInputs, PostBakingGroup, PreBakingGroup, PresentationGroup, Random,
    RandomNumber, RandomRange, Requirement, Res, ResMut, Schedule, Scratch, Seed, SimulationGroup, Single,
    State, StatePattern, System, SystemFunction, SystemGroup, SystemInfo, SystemParam, Task, Tick, Time,
    Timer, TransformBakingGroup, TransformGroup,
};
pub use transform::{Interpolated, LocalToWorld, LocalTransform, PostTransformMatrix, Static};
pub use world::{Difference, Related, Snapshot, StateHash, World};

/// What the macros expand to. Not public API: it changes with the macros.
#[doc(hidden)]
pub mod __private {
    pub use kiln_ecs_base::__private::*;

    pub use crate::component::{
        ComponentCache, Derived, Description, EnableableElement, PerEntity, PerTable, ResourceCache, TypeKey,
        TypeRegistration, WhenTargetGoes,
    };
    pub use crate::query::{Fetched, ForLoop, Parameter, Term, Verdict};
    pub use crate::system::{
        Checked, Context, Declares, DeclaresObserver, EventQueue, InputType, ObserverRegistration, Passes,
        Setup, StateMachine, SystemOutput, SystemRegistration, Within, check_condition,
    };
}
