//! Typed values: how the types in scene files are decoded, compared, written and described.

mod containers;
mod decoder;
#[cfg(feature = "serde")]
mod foreign;
mod references;
mod registry;
mod scalars;

use std::any::Any;
use std::fmt::Write;

pub(crate) use decoder::{DecodeErased, Links};
pub use decoder::{Decoder, Layers, Variant};
#[cfg(feature = "serde")]
pub use foreign::BySerde;
use glam::IVec2;
use kiln_ecs_base::data::{Schema, ShapeId};
pub use references::{Asset, FileRef, ObjectRef, PrefabRef};
pub use registry::{AnyAuthoring, AuthoringIndex, AuthoringType, AuthoringTypes};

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
///
/// # How values are written
///
/// | Field type | RON | JSON |
/// |---|---|---|
/// | Numbers, `bool`, `char`, `String` | `1.5`, `true`, `'x'`, `"text"` | the same, with `"x"` |
/// | Tuples, arrays | `(1, 2, 3)` | `[1, 2, 3]` |
/// | Vectors, `Quat` | `(1, 2)`, `(x: 1, y: 2)`, `Vec2(x: 1, y: 2)` | `[1, 2]`, `{ "x": 1, "y": 2 }` |
/// | `Vec<T>` | `[a, b]` | the same |
/// | `BTreeMap<K, T>`, by text, number or enum | `{ "key": a }`, `{ 3: a }`, `{ Fire: a }` | the same, with the key in quotes |
/// | `Duration` | Seconds: `1.5`; or `(secs: 1, nanos: 500)` | the same |
/// | `Option<T>` | `a`, `Some(a)`, `None` | `a`, `null` |
/// | A unit struct | `()` | `{}` or `null` |
/// | A struct; a struct with one unnamed field | `(range: 12)`; `12` | `{ "range": 12 }`; `12` |
/// | An enum | `Single`, `Volley(shots: 3)` | `"Single"`, `{ "Volley": { "shots": 3 } }` |
///
/// A generic type can be a field. To make it a component, wrap it: `struct Ages(Range<u32>)`. Two types may share a
/// name until a file uses that name. An override replaces an `#[authoring(serde)]` field whole, and the JSON Schema
/// takes any value for such a field.
///
/// # Spellings
///
/// These make no difference: a byte-order mark, UTF-16 that has one, CRLF, comments, trailing commas, `1` for a float,
/// `3.0` for an integer, and `\\` for `/` in paths. Any key of an object may be `None`, `null` or inside `Some(…)`.
///
/// What the `ron` and `serde_json` crates write reads back equal, with two exceptions: a raw carriage return in a
/// string is a line end, and a variant named `null` is `None` wherever `None` could stand.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be written in a scene file",
    label = "not an authoring type",
    note = "add `#[derive(Authoring)]` to it; refer to objects with `ObjectRef` and to files with `FileRef`"
)]
pub trait Authoring: Sized + Send + Sync + 'static {
    /// Reads a value from its layers. Returns `None` only after telling `decoder` what is wrong.
    #[doc(hidden)]
    fn decode(layers: Layers<'_>, decoder: &mut Decoder<'_>) -> Option<Self>;

    /// The value as a scene file would hold it.
    #[doc(hidden)]
    fn encode(&self) -> Value<'static>;

    /// Whether a baker could not tell the two apart.
    #[doc(hidden)]
    fn same(&self, other: &Self) -> bool;

    /// Adds the type's shape to `schema`.
    #[doc(hidden)]
    fn describe(schema: &mut Schema) -> ShapeId;

    /// The value of a field of this type that is left out and has no default of its own.
    #[doc(hidden)]
    fn when_absent() -> Option<Self> {
        None
    }
}

/// `value` as one line of RON.
pub fn as_ron<T: Authoring>(value: &T) -> String {
    to_ron(&value.encode())
}

/// A field's encoded default, in the form that its description holds.
pub fn boxed_default(value: Value<'static>) -> Box<dyn Any> {
    Box::new(value)
}

/// Encodes unnamed fields.
pub fn encode_tuple(fields: Vec<Value<'static>>) -> Value<'static> {
    Kind::Tuple(fields).into()
}

/// Encodes an enum's variant.
pub fn encode_variant(name: &'static str, payload: Option<Value<'static>>) -> Value<'static> {
    Kind::Named(name, payload.map(Box::new)).into()
}

/// What a baker tells its additional entities and placed prefabs apart by. A key is hashed as its RON text, which is
/// the same on every platform and in every build.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a key",
    note = "a key is text, a number, a vector, an authoring type, or a tuple of those"
)]
pub trait Key {
    /// The key as RON.
    fn into_text(self) -> String;
}

impl<T: Authoring> Key for T {
    fn into_text(self) -> String {
        // A layer has a key for each tile, and building a tree for each would be most of its baker's time.
        let key: &dyn Any = &self;
        let (cell, stack) = match (key.downcast_ref::<IVec2>(), key.downcast_ref::<(IVec2, u32)>()) {
            (Some(cell), _) => (cell, None),
            (_, Some((cell, stack))) => (cell, Some(stack)),
            _ => return as_ron(&self),
        };
        let mut text = String::with_capacity(24);
        match stack {
            None => write!(text, "({}, {})", cell.x, cell.y).ok(),
            Some(stack) => write!(text, "(({}, {}), {stack})", cell.x, cell.y).ok(),
        };
        text
    }
}

impl Key for &str {
    fn into_text(self) -> String {
        as_ron(&self.to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::{IVec2, Key, as_ron};

    #[test]
    fn the_key_of_a_cell_is_its_ron() {
        let cell = IVec2::new(i32::MIN, 7);
        assert_eq!([cell.into_text(), (cell, 2_u32).into_text()], [as_ron(&cell), as_ron(&(cell, 2_u32))]);
    }
}
