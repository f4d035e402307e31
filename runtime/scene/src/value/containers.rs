//! `Authoring` for options, lists, maps and tuples.

use std::collections::BTreeMap;

use kiln_ecs_base::data::{Schema, Shape, ShapeId};

use super::{Authoring, Decoder, Layers, encode_tuple};
use crate::syntax::{Entry, Fault, Kind, Value, parse, to_ron};

impl<T: Authoring> Authoring for Option<T> {
    fn decode(layers: Layers<'_>, decoder: &mut Decoder<'_>) -> Option<Self> {
        match &layers[0].kind {
            Kind::Null => Some(None),
            Kind::Named("Some", Some(_)) => decoder.newtype(T::decode, &layers[..1], "Some").map(Some),
            _ => decoder.value(layers[0]).map(Some),
        }
    }

    fn encode(&self) -> Value<'static> {
        let Some(value) = self.as_ref().map(T::encode) else { return Kind::Null.into() };
        // `Some(…)` is needed only around a value that could be mistaken for this option's own `None` or `Some`.
        match value.kind {
            Kind::Null | Kind::Named("Some" | "None", _) => {
                super::encode_variant("Some", Some(encode_tuple(vec![value])))
            }
            _ => value,
        }
    }

    fn same(&self, other: &Self) -> bool {
        same_items(self.as_slice(), other.as_slice())
    }

    fn describe(schema: &mut Schema) -> ShapeId {
        schema.define::<Self>(|schema| Shape::Option(T::describe(schema)))
    }

    fn when_absent() -> Option<Self> {
        Some(None)
    }
}

impl<T: Authoring> Authoring for Box<T> {
    fn decode(layers: Layers<'_>, decoder: &mut Decoder<'_>) -> Option<Self> {
        T::decode(layers, decoder).map(Box::new)
    }

    fn encode(&self) -> Value<'static> {
        T::encode(self)
    }

    fn same(&self, other: &Self) -> bool {
        T::same(self, other)
    }

    fn describe(schema: &mut Schema) -> ShapeId {
        T::describe(schema)
    }
}

fn same_items<T: Authoring>(left: &[T], right: &[T]) -> bool {
    left.len() == right.len() && left.iter().zip(right).all(|(left, right)| left.same(right))
}

/// Goes on after a bad item, so that all are reported.
fn decode_items<T: Authoring>(items: &[Value<'_>], decoder: &mut Decoder<'_>) -> Option<Vec<T>> {
    let mut decoded = Vec::with_capacity(items.len());
    decoded.extend(items.iter().filter_map(|item| decoder.value(item)));
    (decoded.len() == items.len()).then_some(decoded)
}

impl<T: Authoring> Authoring for Vec<T> {
    fn decode(layers: Layers<'_>, decoder: &mut Decoder<'_>) -> Option<Self> {
        decode_items(layers[0].items().or_else(|| decoder.mismatch("a list", layers[0]))?, decoder)
    }

    fn encode(&self) -> Value<'static> {
        Value::list(self.iter().map(T::encode))
    }

    fn same(&self, other: &Self) -> bool {
        same_items(self, other)
    }

    fn describe(schema: &mut Schema) -> ShapeId {
        schema.define::<Self>(|schema| Shape::List(T::describe(schema)))
    }
}

impl<T: Authoring, const N: usize> Authoring for [T; N] {
    fn decode(layers: Layers<'_>, decoder: &mut Decoder<'_>) -> Option<Self> {
        decode_items(decoder.items(layers[0], "", N)?, decoder)?.try_into().ok()
    }

    fn encode(&self) -> Value<'static> {
        encode_tuple(self.iter().map(T::encode).collect())
    }

    fn same(&self, other: &Self) -> bool {
        same_items(self, other)
    }

    fn describe(schema: &mut Schema) -> ShapeId {
        schema.define::<Self>(|schema| Shape::Array(T::describe(schema), N))
    }
}

macro_rules! tuples {
    ($($length:literal: $($item:ident $index:tt)*;)*) => {$(
        impl<$($item: Authoring),*> Authoring for ($($item,)*) {
            fn decode(layers: Layers<'_>, decoder: &mut Decoder<'_>) -> Option<Self> {
                let items = decoder.items(layers[0], "", $length)?;
                let decoded = ($(decoder.value::<$item>(&items[$index]),)*);
                Some(($(decoded.$index?,)*))
            }

            fn encode(&self) -> Value<'static> {
                encode_tuple(vec![$(self.$index.encode()),*])
            }

            fn same(&self, other: &Self) -> bool {
                $(self.$index.same(&other.$index))&&*
            }

            fn describe(schema: &mut Schema) -> ShapeId {
                schema.define::<Self>(|schema| Shape::Tuple(vec![$($item::describe(schema)),*]))
            }
        }
    )*};
}
tuples! {
    2: A 0 B 1;
    3: A 0 B 1 C 2;
    4: A 0 B 1 C 2 D 3;
    5: A 0 B 1 C 2 D 3 E 4;
    6: A 0 B 1 C 2 D 3 E 4 F 5;
}

/// A key is always text to the parser, as in JSON. If `K` is not text, the key is parsed again.
fn decode_key<K: Authoring>(entry: &Entry<'_>, decoder: &mut Decoder<'_>) -> Option<K> {
    let first_fault = decoder.faults.len();
    let as_text = decoder.value(&Value { mark: entry.mark, kind: Kind::Text((&*entry.key).into()) });
    if as_text.is_some() {
        return as_text;
    }
    let Ok(parsed) = parse(&entry.key, entry.mark.layer) else { return None };
    decoder.faults.truncate(first_fault);
    let key = decoder.value(&parsed);
    for fault in &mut decoder.faults[first_fault..] {
        fault.mark = entry.mark;
    }
    key
}

pub(super) fn key_text(key: &Value<'_>) -> String {
    match &key.kind {
        Kind::Text(text) => text.to_string(),
        Kind::Tuple(wrapped) if wrapped.len() == 1 => key_text(&wrapped[0]),
        _ => to_ron(key),
    }
}

impl<K: Authoring + Ord, T: Authoring> Authoring for BTreeMap<K, T> {
    fn decode(layers: Layers<'_>, decoder: &mut Decoder<'_>) -> Option<Self> {
        let entries = layers[0].entries().or_else(|| decoder.mismatch("a map", layers[0]))?;
        let mut map = Self::new();
        for entry in entries {
            let key = decode_key(entry, decoder);
            let Some((key, value)) = key.zip(decoder.value(&entry.value)) else { continue };
            if map.insert(key, value).is_some() {
                decoder.faults.push(Fault::repeated(entry.mark, &entry.key));
            }
        }
        (map.len() == entries.len()).then_some(map)
    }

    fn encode(&self) -> Value<'static> {
        Value::map(self.iter().map(|(key, value)| (key_text(&key.encode()), value.encode())))
    }

    fn same(&self, other: &Self) -> bool {
        self.len() == other.len()
            && self.iter().zip(other).all(|(left, right)| left.0.same(right.0) && left.1.same(right.1))
    }

    fn describe(schema: &mut Schema) -> ShapeId {
        schema.define::<Self>(|schema| Shape::Map(K::describe(schema), T::describe(schema)))
    }
}
