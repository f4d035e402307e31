//! What an editor's file holds beyond objects, and how it hangs from them.
//!
//! An importer *attaches* such data to an object, one value of each type, and adds a marker so that bakers run for it.

mod animation;
mod attachments;
mod markers;
mod model;
mod shapes;
mod tiles;
mod viewing;

pub(crate) use animation::unit_quaternion;
pub use animation::{Animation, Interpolation, Track};
pub(crate) use attachments::Imported;
pub use markers::{Animated, HasCamera, HasLight, HasMesh, HasShape, HasSprite, HasTiles};
#[cfg(feature = "gltf")]
pub(crate) use model::Lazy;
pub use model::{AlphaMode, Geometry, Material, Mesh, Model, Primitive, Texture};
pub use shapes::{Appearance, Flip, Shape, Sprite};
pub use tiles::{IntCell, Orientation, Tile, TileInfo, TileLayer, Tileset};
pub use viewing::{Camera, Light, LightKind, Projection};
