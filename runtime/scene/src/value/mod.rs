//! Typed values: how the types in scene files are decoded, compared, written and described.

mod containers;
mod decoder;
mod duration;
#[cfg(feature = "serde")]
mod foreign;
mod key;
mod maps;
mod references;
mod registry;
mod scalars;
mod schema;

pub(crate) use decoder::{DecodeErased, Links};
pub use decoder::{Decoder, Layers, Variant};
#[cfg(feature = "serde")]
pub use foreign::BySerde;
pub use key::Key;
pub use references::{Asset, FileRef, ObjectRef, PrefabRef};
pub use registry::{AnyAuthoring, AuthoringIndex, AuthoringType, AuthoringTypes};
pub use schema::{FieldSchema, Schemas};

use super::syntax::{Kind, Value, to_ron};

/// A type that can be written in a scene file, as a component or inside one.
///
/// Derive it; it cannot be implemented by hand. Numbers, `bool`, `char`, `String`, glam's vectors,
/// `Quat`, `Option`, `Box`, `Vec`, arrays, tuples, `BTreeMap`, `Duration`, [`ObjectRef`],
/// [`PrefabRef`], [`FileRef`] and [`Asset`] have it.
///
/// ```
/// use kiln_ecs::authoring::{Authoring, PrefabRef};
///
/// /// Spawns a prefab again and again.
/// #[derive(Authoring)]
/// struct Spawner {
///     prefab: PrefabRef,
///     /// Seconds between two spawns.
///     #[authoring(default = 2.0)]
///     interval: f32,
///     limit: Option<u32>,
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be written in a scene file",
    label = "not an authoring type",
    note = "add `#[derive(Authoring)]` to it; refer to objects with `ObjectRef` and to files with `FileRef`"
)]
pub trait Authoring: Sized + Send + Sync + 'static {
    /// Returns `None` only after telling `decoder` what is wrong.
    #[doc(hidden)]
    fn decode(layers: Layers<'_>, decoder: &mut Decoder<'_>) -> Option<Self>;

    #[doc(hidden)]
    fn encode(&self) -> Value<'static>;

    /// Whether a baker could not tell the two apart.
    #[doc(hidden)]
    fn same(&self, other: &Self) -> bool;

    #[doc(hidden)]
    fn schema(schemas: &mut Schemas) -> Value<'static>;

    /// The value of a field of this type that is left out and has no default of its own.
    #[doc(hidden)]
    fn when_absent() -> Option<Self> {
        None
    }
}

pub fn as_ron<T: Authoring>(value: &T) -> String {
    to_ron(&value.encode())
}

/// Encodes named fields.
pub fn encode_record(fields: Vec<(&'static str, Value<'static>)>) -> Value<'static> {
    Value::record(fields)
}

/// Encodes unnamed fields.
pub fn encode_tuple(fields: Vec<Value<'static>>) -> Value<'static> {
    Kind::Tuple(fields).into()
}

/// Encodes an enum's variant.
pub fn encode_variant(name: &'static str, payload: Option<Value<'static>>) -> Value<'static> {
    Kind::Named(name, payload.map(Box::new)).into()
}
