//! Scenes as people write them: RON, JSON and glTF files, the types in them, and edits to them.
//!
//! A [`Scene`] is what [baking](crate::baking) starts from. Derive [`Authoring`](trait@Authoring) for each type
//! that its objects may hold.

mod assets;
mod document;
mod files;
mod handles;
mod imported;
mod limits;
mod objects;
mod pose;
mod prefabs;
mod reach;
mod report;
mod scene;
mod sources;
mod syntax;
mod value;

pub(crate) use handles::FileId;
pub use handles::Object;
pub use imported::{Animated, Animation, Interpolation, Mesh, Track};
pub use kiln_ecs_macros::Authoring;
pub(crate) use objects::{Changed, Changes, Objects, Record};
pub use pose::Pose;
pub(crate) use pose::compose;
pub(crate) use reach::Reach;
pub(crate) use report::Report;
pub use scene::{Scene, SceneObject, json_schema};
pub(crate) use syntax::into_text;
pub(crate) use value::TypeIndex;
pub use value::{Asset, Authoring, FileRef, ObjectRef, PrefabRef};

pub(crate) mod prelude {
    pub use super::{Asset, Authoring, FileRef, ObjectRef, PrefabRef};
}

/// What `#[derive(Authoring)]` expands to. Not public API.
#[doc(hidden)]
pub mod __private {
    pub use super::syntax::Value;
    pub use super::value::{
        AuthoringType, Decoder, FieldSchema, Layers, Schemas, Variant, encode_record, encode_tuple,
        encode_variant,
    };
}
