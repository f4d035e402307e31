//! `Data` for hash maps and sets. Their order differs from run to run, so it must show in no result.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, Hash};

use super::{Data, Decoder, Encoder, EntityMap, Malformed, Schema, Shape, ShapeId, sort_by_bytes};

impl<K, V, S> Data for HashMap<K, V, S>
where
    K: Data + Eq + Hash,
    V: Data,
    S: BuildHasher + Default + Clone + Send + Sync + 'static,
{
    fn describe(schema: &mut Schema) -> ShapeId {
        schema.define::<Self>(|schema| Shape::Map(K::describe(schema), V::describe(schema)))
    }

    fn same(&self, other: &Self) -> bool {
        let is_in_other = |(key, value): (&K, &V)| {
            other.get_key_value(key).is_some_and(|found| key.same(found.0) && value.same(found.1))
        };
        self.len() == other.len() && self.iter().all(is_in_other)
    }

    fn map_entities(&mut self, map: &mut EntityMap<'_>) {
        // Keys may become equal, and which of their values stays must not be left to chance.
        let mut entries: Vec<_> = self.drain().collect();
        sort_by_bytes(&mut entries, |(key, _)| key);
        entries.iter_mut().for_each(|entry| entry.map_entities(map));
        self.extend(entries);
    }

    fn encode(&self, encoder: &mut Encoder<'_>) {
        encoder.put_unordered(self.iter());
    }

    fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Malformed> {
        Ok(Vec::<(K, V)>::decode(decoder)?.into_iter().collect())
    }
}

impl<T, S> Data for HashSet<T, S>
where
    T: Data + Eq + Hash,
    S: BuildHasher + Default + Clone + Send + Sync + 'static,
{
    fn describe(schema: &mut Schema) -> ShapeId {
        schema.define::<Self>(|schema| Shape::List(T::describe(schema)))
    }

    fn same(&self, other: &Self) -> bool {
        let is_in_other = |member: &T| other.get(member).is_some_and(|found| member.same(found));
        self.len() == other.len() && self.iter().all(is_in_other)
    }

    fn map_entities(&mut self, map: &mut EntityMap<'_>) {
        let mut members: Vec<_> = self.drain().collect();
        sort_by_bytes(&mut members, |member| member);
        members.iter_mut().for_each(|member| member.map_entities(map));
        self.extend(members);
    }

    fn encode(&self, encoder: &mut Encoder<'_>) {
        encoder.put_unordered(self.iter().map(|member| (member, &())));
    }

    fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Malformed> {
        Ok(Vec::<T>::decode(decoder)?.into_iter().collect())
    }
}
