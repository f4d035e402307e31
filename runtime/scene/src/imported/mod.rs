//! What an editor's file holds beyond objects, and how it hangs from them.
//!
//! An importer *attaches* such data to an object, one value of each type, and adds a marker so that bakers run for it.
//!
//! # What is read from glTF
//!
//! | glTF | Becomes |
//! |---|---|
//! | The default scene, or else the first; without scenes, every root node | The objects. As a prefab, a file with several top-level nodes gets an unnamed root above them. |
//! | A node's name, children, and TRS or `matrix` | The object's name, children and pose. Mirrored matrices work. |
//! | `extras.id` | The object's `id`. Without one, identity goes by names, never by a node's index. |
//! | A key of `extras` that names an authoring type | A component, from a JSON value or from RON text |
//! | Blenvy's `bevy_components`; Skein's `skein` and `BEVY_skein` | Components, by the last part of each type's path |
//! | Any other key of `extras` | Nothing, with a warning if the key is close to a type's name |
//! | Such `extras` on a mesh or a material | Components of each node that uses it. The node's own components win, and then the mesh's. |
//! | Such `extras` on the scene | Components of a prefab's root, or of one more top-level object |
//! | `EXT_mesh_gpu_instancing` | A child for each instance, which takes over the node's name, mesh and components |
//! | Animations of translation, rotation and scale, by `KHR_animation_pointer` too | Step, linear and cubic tracks, which can be sampled |
//! | `KHR_lights_punctual` | A `Light`: its kind, colour, intensity and range |
//! | `KHR_node_visibility` | An `Appearance` on the hidden node. Its descendants are hidden with it, but get no `Appearance` for that. |
//!
//! Buffers may be in the `.glb`, in a data URI, or in a local file, which is watched too. Any other URI is an error.
//! Accessors may be sparse, strided or normalised.
//!
//! A primitive's `geometry()` has positions, normals, tangents, two sets of texture coordinates, colours and triangles.
//! Its `material()` has a name, an index, the factors, the alpha mode, whether it is unlit, and each extension as JSON.
//! Each texture, also those in `extension_textures`, has its index, its wrapping and filter, and the path of its image
//! or the `embedded()` bytes.
//!
//! Texture coordinates include `KHR_texture_transform`. If two textures transform one set differently, the second has
//! the difference in its `transform`. A specular-glossiness material without a fallback is given as a non-metal with
//! its diffuse colour. A faulty material, light or camera is left out, with a warning.
//!
//! Everything else of glTF 2.0 and its ratified extensions is read, with these exceptions:
//!
//! | Treatment | Of |
//! |---|---|
//! | Ignored, having no bearing on a game | The other scenes, `asset`, `KHR_xmp_json_ld`, the bounds of accessors, buffer targets, minifying filters, tangents without normals |
//! | Read at rest, with one warning | Skins and morph targets. The vertices are where the joints and the default weights put them. The weights change colours and texture coordinates too. |
//! | Ignored, with one warning | Points and lines; further sets of colours or coordinates; custom attributes of vertices or instances; shear in a `matrix`; `KHR_materials_variants` and any other extension that is not a material's, even a required one; other animated properties; compressed keyframes or instances |
//! | An error for a baker that asks | A mesh compressed with Draco or meshopt, unless the file has all the plain data too |
//! | An error | A `minVersion` above 2.0 |
//!
//! # What is read from Tiled and LDtk
//!
//! | | Tiled, up to 1.12 | LDtk, 0.8 to 1.5 |
//! |---|---|---|
//! | Files | XML (`.tmx`, `.xml`, `.tsx`, `.tx`) and JSON (`.tmj`, `.json`, `.tsj`, `.tj`), in any mix; `.tiled-project`, with its object types file | `.ldtk` or `.json`, and `.ldtkl` |
//! | Layout | Orthogonal, isometric, staggered, hexagonal and oblique; finite or infinite | Free, GridVania and linear; one world or several |
//! | Tile data | XML, CSV or base64; plain, zlib, gzip or zstd | Tiles, int grids, and the tiles that rules made |
//!
//! | In the editor | Object | `id` |
//! |---|---|---|
//! | A Tiled layer or group | A parent, at its offset | `"layer 3"` |
//! | A Tiled object | Under its layer, with its name and rotation | `"7"` |
//! | An LDtk world, level or layer | A parent, named by its identifier. Layers go from back to front. | Its `iid` |
//! | An LDtk entity | Under its layer, named by its identifier, at its pivot | Its `iid` |
//! | The Tiled map, or the LDtk project | A prefab's root. In a scene, one more top-level object if it has a class, properties or a background colour. | `"map"`, `"project"` |
//!
//! On an isometric map, an object stands at its projected point. The levels of a linear LDtk layout lie end to end, and
//! a layer with parallax scaling has that scale. Where objects repeat an id, a reference means the first, and the later
//! objects become `"7#2"` and so on.
//!
//! ## Properties
//!
//! Each property or field is the first of these that it can be:
//!
//! 1. A field of the authoring type that the object's class or identifier names.
//! 2. Another component, if the property has an authoring type's name, or is a Tiled class property of such a type.
//! 3. A field whose name differs only in case.
//! 4. `prefab`: the object starts as a copy of that prefab.
//! 5. Text in the object's `Properties`, with a warning if its name looks like a misspelt field or type. A property
//!    named `id` goes there too, since the editor's own id is used.
//!
//! | Value in the editor | Field |
//! |---|---|
//! | Number, tick box | A number, `bool` |
//! | Enum | An enum. An enum that Tiled stores as a number also fills an integer. |
//! | Text | A `String` as it is; any other type from RON, as in `(1, 2)`. A list or a vector needs no brackets. |
//! | File | `PrefabRef`, `FileRef`, `Asset<T>` |
//! | Object or entity reference | `ObjectRef`, across levels too. If its target was deleted, an `Option` is `None` and a list leaves it out, with a warning. |
//! | Colour | `Vec3` or `Vec4` of sRGB from 0 to 1; `[u8; 3]` or `[u8; 4]`; an integer as `0xRRGGBB`; `String` |
//! | LDtk point | `IVec2` for the cell; `Vec2` or `Vec3` for its middle, in the world, wherever a prefab is placed |
//! | Tiled class; LDtk tile | A struct; a struct with `tilesetUid`, `x`, `y`, `w` and `h` |
//! | Array, list, or a Tiled enum of several values | `Vec<T>`. An empty entry is left out, unless `T` is an `Option`. |
//! | Null; an empty reference, file or colour; blank text for a field that is neither text nor a list | The field's default |
//!
//! A Tiled object takes each property, whole, from the first of these that has it: the object, its template, its tile,
//! and the defaults of its class. Those defaults, and the names of enums, are in the nearest `.tiled-project` in the
//! map's folder or above it. A project that is created later is found at the map's next save. Without a project, the
//! defaults of the Rust fields apply. A path inside RON text is relative to the map, even in a template; a file
//! property is relative to its own file.
//!
//! ## Exceptions
//!
//! Every attribute is read, except for these:
//!
//! | Of | Ignored, having no bearing on a game | Ignored, with one warning |
//! |---|---|---|
//! | A Tiled map | Versions, next ids, compression level, editor settings | Any attribute or element that Tiled 1.12 does not write, wherever it is |
//! | A tileset | Wang sets, terrains, probabilities, allowed transformations, background colour | An embedded image. An image whose size is neither written nor in its header. |
//! | A layer | `locked`, the colour of its outlines | A tile that its tileset lacks |
//! | A Tiled project | Folders, commands, extensions, automapping, its own properties; a class's colour and `useAs` | |
//! | An LDtk project | Editor and export settings, the table of contents; the definitions of rules, fields and enums, whose results are in the levels | |
//! | An LDtk definition | Colours, icons, documentation, limits, and how the editor outlines an entity | |
//! | An LDtk instance | Seeds, optional rules, `realEditorValues`, and copies such as `__grid` and `__worldX` | |
//!
//! An image is opened only for its size, where the map does not give that. LDtk's built-in icons are not files, so
//! their sprites have no path.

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
