//! What an editor's file holds beyond objects, and how it hangs from them.
//!
//! An importer *attaches* such data to an object, one value of each type, and adds a marker so that bakers run for it.

use kiln_ecs_macros::Authoring;
mod animation;
mod attachments;
mod levels;
mod model;
mod properties;
mod shapes;
mod sprites;
mod tiles;
mod viewing;

pub(crate) use animation::unit_quaternion;
pub use animation::{Animation, Interpolation, Track};
pub(crate) use attachments::Imported;
pub use levels::{Appearance, BlendMode, Layer, Level, Neighbour};
#[cfg(feature = "gltf")]
pub(crate) use model::Lazy;
pub use model::{AlphaMode, Geometry, Material, Mesh, Model, Primitive, Texture, Wrap};
pub use properties::Properties;
#[cfg(any(feature = "tiled", feature = "ldtk"))]
pub(crate) use properties::PropertyTexts;
pub use shapes::{Shape, TextStyle};
pub use sprites::{Fill, Flip, Frame, Sprite};
pub use tiles::{IntCell, Orientation, ShapeInfo, Tile, TileInfo, TileLayer, TileObject, Tileset, Tilesets};
pub use viewing::{Camera, Light, LightKind, Projection};

/// Marks each glTF node that has keyframes, so that a baker of this type runs for all of them.
#[derive(Authoring, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[authoring(name = "kiln.Animated")]
#[non_exhaustive]
pub struct Animated;

/// Marks each object that has a [`Model`], so that a baker of this type runs for all of them.
#[derive(Authoring, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[authoring(name = "kiln.HasMesh")]
#[non_exhaustive]
pub struct HasMesh;

/// Marks each object that has a [`Light`], so that a baker of this type runs for all of them.
#[derive(Authoring, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[authoring(name = "kiln.HasLight")]
#[non_exhaustive]
pub struct HasLight;

/// Marks each object that has a [`Camera`], so that a baker of this type runs for all of them.
#[derive(Authoring, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[authoring(name = "kiln.HasCamera")]
#[non_exhaustive]
pub struct HasCamera;

/// Marks each object that has a [`TileLayer`], so that a baker of this type runs for all of them.
#[derive(Authoring, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[authoring(name = "kiln.HasTiles")]
#[non_exhaustive]
pub struct HasTiles;

/// Marks each object that has a [`Shape`], so that a baker of this type runs for all of them.
#[derive(Authoring, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[authoring(name = "kiln.HasShape")]
#[non_exhaustive]
pub struct HasShape;

/// Marks each object that has a [`Sprite`], so that a baker of this type runs for all of them.
#[derive(Authoring, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[authoring(name = "kiln.HasSprite")]
#[non_exhaustive]
pub struct HasSprite;

/// Marks each object that has a [`Level`], so that a baker of this type runs for all of them.
#[derive(Authoring, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[authoring(name = "kiln.HasLevel")]
#[non_exhaustive]
pub struct HasLevel;

/// Marks each object that has [`Properties`], so that a baker of this type runs for all of them.
#[derive(Authoring, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[authoring(name = "kiln.HasProperties")]
#[non_exhaustive]
pub struct HasProperties;
