//! What most programs need: `use kiln_ecs::prelude::*;`.

pub use crate::entity_scene::{EntityScene, SavedWorld, SceneId, SceneSection};
#[cfg(feature = "live")]
pub use crate::live::prelude::*;
pub use crate::math::{Mat4, Quat, Vec2, Vec3, Vec4};
pub use crate::{
    Absent, AnyOf, App, BakingGroup, Blob, Buffer, Bundle, Changed, Child, Commands, Component, Data,
    Disabled, Entity, Event, EventReader, EventWriter, FixedStepGroup, Has, IncludeDisabled, IncludePrefabs,
    IndexInQuery, InitializationGroup, LateSimulationGroup, Linked, Local, LocalToWorld, LocalTransform,
    Name, NonSend, NonSendMut, OrderChanged, Parent, Playback, PostBakingGroup, PostTransformMatrix,
    PreBakingGroup, Prefab, Present, PresentationGroup, Query, QueryData, Res, ResMut, Resource, Scratch,
    Selection, SimulationGroup, Static, System, Time, Toggle, TransformBakingGroup, TransformGroup, With,
    WithDisabled, Without, World, WriteGroups, system, system_group,
};
#[cfg(feature = "baking")]
pub use crate::{authoring::prelude::*, baking::prelude::*};
