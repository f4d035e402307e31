//! What most programs need: `use kiln_ecs::prelude::*;`.

pub use crate::entity_scene::{EntityScene, SavedWorld, SceneId, SceneSection};
#[cfg(feature = "live")]
pub use crate::live::prelude::*;
pub use crate::math::{IVec2, IVec3, Mat4, Quat, UVec2, Vec2, Vec3, Vec3Swizzles, Vec4};
pub use crate::observer::{Add, Despawn, On, Remove, Replace};
pub use crate::scenes::{Pace, SceneEvent, SceneRequests};
pub use crate::{
    Absent, Added, AnyOf, App, BakingGroup, Blob, Buffer, Bundle, Change, Changed, Changes, Child,
    ChunkChanged, Commands, Component, Current, Data, Dice, Disabled, During, Entity, EntityGuid, Event,
    EventReader, EventWriter, FixedStepGroup, Has, IncludeDisabled, IncludePrefabs, Index, IndexInQuery,
    InitializationGroup, Input, Inputs, Interpolated, LateSimulationGroup, Linked, Local, LocalToWorld,
    LocalTransform, Match, Name, Near, Near2d, NonSend, NonSendMut, Not, Or, OrderChanged, ParamSet, Parent,
    PartOf, Playback, Player, PlayerEvent, PostBakingGroup, PostTransformMatrix, PreBakingGroup, Prefab,
    Present, PresentationGroup, Query, QueryData, Related, Res, ResMut, Resource, ResourceChange, Result,
    SceneFolder, Scratch, Selection, SimulationGroup, Single, Snapshot, Sorted, State, StateHash, Static,
    System, SystemParam, Time, Timer, Toggle, TransformBakingGroup, TransformGroup, Transient, With,
    WithDisabled, Without, World, WriteGroups, observer, system, system_group,
};
#[cfg(feature = "baking")]
pub use crate::{authoring::prelude::*, baking::prelude::*};
