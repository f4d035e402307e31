//! Fields that refer to objects, prefabs and files.

use std::any::TypeId;
use std::ops::Deref;
use std::sync::Arc;

use kiln_ecs_base::data::{self, Data, Encoder, Malformed, Schema, Shape, ShapeId};

use super::{Authoring, DecodeErased, Decoder, Layers, Links};
use crate::handles::{FileId, Object};
use crate::syntax::{Fault, Mark, Value};

/// Decodes the text of a reference and finds what it means.
fn resolve_reference<T>(
    value: &Value<'_>,
    decoder: &mut Decoder<'_>,
    expected: &str,
    find: impl FnOnce(&mut dyn Links, Mark, &str) -> Result<T, Fault>,
) -> Option<(Arc<str>, T)> {
    let Some(written) = value.as_text() else { return decoder.mismatch(expected, value) };
    let Some(links) = decoder.links.as_deref_mut() else { return decoder.mismatch(expected, value) };
    match find(links, value.mark, written) {
        Ok(target) => Some((written.into(), target)),
        Err(fault) => decoder.fail(fault),
    }
}

macro_rules! references {
    ($($(#[$doc:meta])* $name:ident($target:ty), $expected:literal, $find:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug)]
        pub struct $name {
            written: Arc<str>,
            /// What the reference was resolved to.
            #[doc(hidden)]
            pub target: Option<$target>,
        }

        impl $name {
            /// A reference as it would be written in the scene's file, for
            /// [`Scene::set_component`](crate::Scene::set_component). It leads
            /// nowhere until the scene holds it.
            pub fn new(written: &str) -> Self {
                Self { written: written.into(), target: None }
            }

            /// The reference as it was written.
            pub fn as_str(&self) -> &str {
                &self.written
            }
        }

        impl Authoring for $name {
            fn decode(layers: Layers<'_>, decoder: &mut Decoder<'_>) -> Option<Self> {
                let (written, target) = resolve_reference(layers[0], decoder, $expected, $find)?;
                Some(Self { written, target: Some(target) })
            }

            fn encode(&self) -> Value<'static> {
                Value::text(self.written.to_string())
            }

            fn same(&self, other: &Self) -> bool {
                self.target == other.target && self.written == other.written
            }

            fn describe(schema: &mut Schema) -> ShapeId {
                let shape = schema.define::<Self>(|_| Shape::Text);
                schema.document(shape, $expected)
            }
        }
    )*};
}
references! {
    /// A field that refers to an object in the same file, by its `id` or by its path of names.
    ///
    /// Use `Option<ObjectRef>` for one that may be left out.
    ///
    /// ```
    /// use kiln_ecs::prelude::*;
    ///
    /// #[derive(Authoring)]
    /// struct Lever { opens: ObjectRef } // "Lever": (opens: "Cellar/Door")
    ///
    /// #[derive(Component, Clone)]
    /// struct Opens(Entity);
    ///
    /// #[baker]
    /// fn bake_lever(lever: &Lever, baker: &mut Baker) {
    ///     let door = baker.entity_of(&lever.opens, TransformUsage::DYNAMIC);
    ///     baker.add(baker.entity(TransformUsage::NONE), Opens(door));
    /// }
    /// ```
    ObjectRef(Object), "an object's id or path of names", |links, mark, written| links.object(mark, written);
    /// A field that names a prefab file, for a baker to make a template of.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// #[derive(Authoring)]
    /// struct Cannon { shell: PrefabRef } // "Cannon": (shell: "shell.ron")
    /// ```
    PrefabRef(FileId), "the path of a prefab", |links, mark, written| links.prefab(mark, written);
    /// A field that names any file, for a baker to read. The file need not exist.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// #[derive(Authoring)]
    /// struct Sign { text: FileRef } // "Sign": (text: "welcome.txt")
    /// ```
    FileRef(FileId), "the path of a file", |links, mark, written| Ok(links.file(mark, written));
}

impl ObjectRef {
    /// The object, unless this was made by [`ObjectRef::new`].
    pub fn object(&self) -> Option<Object> {
        self.target
    }
}

/// A field that names a RON or JSON file holding one `T`.
///
/// The file is decoded once, however many objects name it, and saving it re-bakes them all.
///
/// ```
/// use kiln_ecs::authoring::Scene;
/// use kiln_ecs::prelude::*;
///
/// #[derive(Authoring)]
/// struct Stats { health: u32 }
///
/// #[derive(Authoring)]
/// struct Monster { stats: Asset<Stats> }
///
/// let text = r#"(objects: [(name: "Orc", components: { "Monster": (stats: "orc.ron") })])"#;
/// let mut scene = Scene::from_text("level.ron", text, &Selection::all());
/// scene.set_file("orc.ron", "(health: 30)");
/// scene.check()?;
/// assert_eq!(scene.component::<Monster>(scene.find("Orc").unwrap()).unwrap().stats.health, 30);
/// # Ok::<(), kiln_ecs::Error>(())
/// ```
#[derive(Debug)]
pub struct Asset<T> {
    written: Arc<str>,
    value: Arc<T>,
}

impl<T> Asset<T> {
    /// The path as it was written. This is not a method, so that it cannot hide a method of `T`.
    pub fn path(asset: &Self) -> &str {
        &asset.written
    }
}

impl<T> Clone for Asset<T> {
    fn clone(&self) -> Self {
        Self { written: self.written.clone(), value: self.value.clone() }
    }
}

impl<T> Deref for Asset<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: Authoring> Authoring for Asset<T> {
    fn decode(layers: Layers<'_>, decoder: &mut Decoder<'_>) -> Option<Self> {
        let decode: DecodeErased = |value, decoder| Some(Arc::new(decoder.value::<T>(value)?));
        let (written, value) =
            resolve_reference(layers[0], decoder, "the path of a data file", |links, mark, written| {
                links.asset(mark, written, TypeId::of::<T>(), decode)
            })?;
        Some(Self { written, value: value.downcast().ok()? })
    }

    fn encode(&self) -> Value<'static> {
        Value::text(self.written.to_string())
    }

    fn same(&self, other: &Self) -> bool {
        self.written == other.written && (Arc::ptr_eq(&self.value, &other.value) || T::same(self, other))
    }

    fn describe(schema: &mut Schema) -> ShapeId {
        let shape = schema.define::<Self>(|_| Shape::Text);
        schema.document(shape, "the path of a data file")
    }
}

/// Nothing implements this. References are `Data` only on its condition, so that the compiler gives its message for a
/// component that holds one.
#[diagnostic::on_unimplemented(
    message = "`{Reference}` means something only in a scene file, so a component cannot hold it",
    label = "it cannot be baked as it is",
    note = "split the type into an `Authoring` type and a component, and write a `#[baker]` from one to the other",
    note = "store `baker.template(&prefab)` or `baker.entity_of(&object, usage)`, which give an `Entity`; what `baker.read(&file)` \
            gives; or a copy of an `Asset`'s value"
)]
pub trait NeedsBaker<'any, Reference> {}

macro_rules! never_data {
    ($([$($parameter:tt)*] $reference:ty),*) => {$(
        #[doc(hidden)]
        impl<$($parameter)*> Data for $reference
        where
            (): for<'any> NeedsBaker<'any, Self>,
        {
            fn describe(_: &mut Schema) -> ShapeId {
                unreachable!()
            }

            fn same(&self, _: &Self) -> bool {
                unreachable!()
            }

            fn encode(&self, _: &mut Encoder<'_>) {
                unreachable!()
            }

            fn decode(_: &mut data::Decoder<'_>) -> Result<Self, Malformed> {
                unreachable!()
            }
        }
    )*};
}
never_data!([] ObjectRef, [] PrefabRef, [] FileRef, [T: Send + Sync + 'static] Asset<T>);
