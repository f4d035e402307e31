//! Maps. A key is always text to the parser, as in JSON, and is read again if its type wants something else.

use std::collections::BTreeMap;

use super::schema::of_type;
use super::{Authoring, Decoder, Layers, Schemas};
use crate::syntax::{Entry, Fault, Kind, Value, parse, to_ron};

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

    fn schema(schemas: &mut Schemas) -> Value<'static> {
        of_type("object", [("additionalProperties", T::schema(schemas))])
    }
}
