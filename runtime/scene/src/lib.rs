//! Scenes as people write them: RON, JSON, glTF, Tiled and LDtk files, the types in them, and edits to them.
//!
//! A [`Scene`] is what baking starts from. Derive [`Authoring`](trait@Authoring) for each type
//! that its objects may hold.

// # From text to objects
//
// 1. `files` reads each file once, and keeps it until it is saved again.
// 2. `syntax` parses RON and JSON. `document` holds one file's objects as they are written, and takes edits.
//    Any other format has an importer: `import` is their interface, `formats` has Kiln's own, and `imported` the data
//    that they attach to objects.
// 3. `prefabs` keeps a document for each prefab in use, and checks it for cycles and size. `assets` decodes data files.
//    `overrides` finds the target of each override in the prefab's `outline`.
// 4. `objects` expands the documents into the objects that bakers see, with components that `value` decodes.
// 5. `scene` is the public face of all that.
//
// Each stage logs what changed, and the next stage works through that log, so an edit costs what it touches. A
// problem goes into a `report` and the work goes on, so that all problems are reported together. An edited scene
// always gives the same objects as a fresh read. Every stage charges what it makes to one `budget`.

// The macros name these paths.
extern crate self as kiln_ecs;
use kiln_ecs_base::{__private, Data};

use crate as authoring;

mod assets;
mod budget;
mod document;
mod files;
#[cfg(any(feature = "gltf", feature = "tiled", feature = "ldtk"))]
mod formats;
mod handles;
pub mod import;
pub mod imported;
#[cfg(feature = "json")]
mod json_schema;
mod lazy_box;
mod limits;
mod objects;
mod outline;
mod overrides;
mod pose;
mod prefabs;
mod report;
mod scene;
mod sources;
mod syntax;
mod value;

pub use handles::Object;
#[cfg(feature = "json")]
pub use json_schema::json_schema;
pub use kiln_ecs_macros::Authoring;
pub use pose::Pose;
#[cfg(feature = "explorer")]
#[doc(hidden)]
pub use scene::{Edit, FileChange, NewObject, Rewritten, revision_of};
pub use scene::{Scene, SceneObject};
pub use value::{Asset, Authoring, FileRef, ObjectRef, PrefabRef};

#[doc(hidden)]
pub use crate::{
    budget::{Account, Budget, cost},
    document::RESOURCES_ID,
    files::{Stamp, stamp},
    handles::FileId,
    lazy_box::{LazyBox, StaticDefault},
    objects::{Changed, Changes, ExpandedObject, Objects, Placing, PrefabGraph},
    report::Report,
    syntax::into_text,
    value::Key,
    value::{AuthoringIndex, as_ron},
};

#[doc(hidden)]
pub mod prelude {
    pub use super::{Asset, Authoring, FileRef, ObjectRef, Pose, PrefabRef};
}

/// What `#[derive(Authoring)]` expands to. Not public API.
#[doc(hidden)]
pub mod __derive {
    pub use super::import::ImporterType;
    pub use super::syntax::Value;
    #[cfg(feature = "serde")]
    pub use super::value::BySerde;
    pub use super::value::{
        AuthoringType, Decoder, Layers, Variant, boxed_default, encode_tuple, encode_variant,
    };
}
