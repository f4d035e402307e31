//! `Data` for values that hold other values.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::hash::{BuildHasher, Hash};
use std::mem;

use super::{Data, Decoder, Encoder, EntityMap, Malformed, Schema, Shape, ShapeId, sort_by_bytes};

impl<T: Data> Data for Option<T> {
    fn describe(schema: &mut Schema) -> ShapeId {
        schema.define::<Self>(|schema| Shape::Option(T::describe(schema)))
    }

    fn same(&self, other: &Self) -> bool {
        self.is_some() == other.is_some() && all_same(self, other)
    }

    fn map_entities(&mut self, map: &mut EntityMap<'_>) {
        self.iter_mut().for_each(|value| value.map_entities(map));
    }

    fn encode(&self, encoder: &mut Encoder<'_>) {
        self.is_some().encode(encoder);
        self.iter().for_each(|value| value.encode(encoder));
    }

    fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Malformed> {
        bool::decode(decoder)?.then(|| T::decode(decoder)).transpose()
    }
}

impl<T: Data> Data for Box<T> {
    fn describe(schema: &mut Schema) -> ShapeId {
        T::describe(schema)
    }

    fn same(&self, other: &Self) -> bool {
        T::same(self, other)
    }

    fn map_entities(&mut self, map: &mut EntityMap<'_>) {
        T::map_entities(self, map);
    }

    fn encode(&self, encoder: &mut Encoder<'_>) {
        T::encode(self, encoder);
    }

    fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Malformed> {
        decoder.nested(T::decode).map(Box::new)
    }
}

impl<T: Data, const N: usize> Data for [T; N] {
    #[allow(unsafe_code)]
    // SAFETY: an array has no bytes but those of its elements.
    const PLAINNESS: super::Plainness<Self> = unsafe { super::Plainness::new(T::PLAINNESS.is_plain()) };

    fn describe(schema: &mut Schema) -> ShapeId {
        schema.define::<Self>(|schema| Shape::Array(T::describe(schema), N))
    }

    #[inline]
    fn same(&self, other: &Self) -> bool {
        all_same(self, other)
    }

    fn map_entities(&mut self, map: &mut EntityMap<'_>) {
        self.iter_mut().for_each(|value| value.map_entities(map));
    }

    #[inline]
    fn encode(&self, encoder: &mut Encoder<'_>) {
        self.iter().for_each(|value| value.encode(encoder));
    }

    #[inline]
    fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Malformed> {
        const MAX_ON_STACK: usize = 32;
        if N > MAX_ON_STACK {
            return decoder.take_values(N)?.try_into().map_err(|_| Malformed::Count);
        }
        let values: [_; N] = std::array::from_fn(|_| T::decode(decoder));
        match values.iter().find_map(|value| value.as_ref().err()) {
            Some(&fault) => Err(fault),
            None => Ok(values.map(|value| value.expect("no element failed"))),
        }
    }
}

fn all_same<'a, T: Data>(
    left: impl IntoIterator<Item = &'a T>,
    right: impl IntoIterator<Item = &'a T>,
) -> bool {
    left.into_iter().zip(right).all(|(left, right)| left.same(right))
}

fn mapped<T: Data>(mut value: T, map: &mut EntityMap<'_>) -> T {
    value.map_entities(map);
    value
}

fn map_in_place<'a, T: Data>(values: impl IntoIterator<Item = &'a mut T>, map: &mut EntityMap<'_>) {
    values.into_iter().for_each(|value| value.map_entities(map));
}

fn map_and_sort<T: Data + Ord>(set: &mut BTreeSet<T>, map: &mut EntityMap<'_>) {
    *set = mem::take(set).into_iter().map(|value| mapped(value, map)).collect();
}

macro_rules! lists {
    ($($list:ty $(where T: $bound:path)? => $put:ident, $map:ident;)*) => {$(
        impl<T: Data $(+ $bound)?> Data for $list {
            fn describe(schema: &mut Schema) -> ShapeId {
                schema.define::<Self>(|schema| Shape::List(T::describe(schema)))
            }

            fn same(&self, other: &Self) -> bool {
                self.len() == other.len() && all_same(self.iter(), other.iter())
            }

            fn map_entities(&mut self, map: &mut EntityMap<'_>) {
                $map(self, map);
            }

            fn encode(&self, encoder: &mut Encoder<'_>) {
                $put(self.iter(), encoder);
            }

            fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Malformed> {
                let len = decoder.take_list_len()?;
                Ok(decoder.take_values::<T>(len)?.into_iter().collect())
            }
        }
    )*};
}

lists! {
    Vec<T> => put_list, map_in_place;
    Box<[T]> => put_list, map_in_place;
    VecDeque<T> => put_list, map_in_place;
    BTreeSet<T> where T: Ord => put_set, map_and_sort;
}

impl<A: smallvec::Array<Item: Data> + Send + Sync + 'static> Data for smallvec::SmallVec<A> {
    fn describe(schema: &mut Schema) -> ShapeId {
        Vec::<A::Item>::describe(schema)
    }

    fn same(&self, other: &Self) -> bool {
        self.len() == other.len() && all_same(self, other)
    }

    fn map_entities(&mut self, map: &mut EntityMap<'_>) {
        self.iter_mut().for_each(|value| value.map_entities(map));
    }

    fn encode(&self, encoder: &mut Encoder<'_>) {
        put_list(self.iter(), encoder);
    }

    fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Malformed> {
        Vec::decode(decoder).map(Self::from_vec)
    }
}

fn put_list<'a, T: Data>(values: impl ExactSizeIterator<Item = &'a T>, encoder: &mut Encoder<'_>) {
    encoder.put_count(values.len());
    values.for_each(|value| value.encode(encoder));
}

fn put_set<'a, T: Data>(values: impl ExactSizeIterator<Item = &'a T>, encoder: &mut Encoder<'_>) {
    encoder.put_entries(values.map(|value| (value, &())));
}

impl<K: Data + Ord, V: Data> Data for BTreeMap<K, V> {
    fn describe(schema: &mut Schema) -> ShapeId {
        schema.define::<Self>(|schema| Shape::Map(K::describe(schema), V::describe(schema)))
    }

    fn same(&self, other: &Self) -> bool {
        self.len() == other.len()
            && all_same(self.keys(), other.keys())
            && all_same(self.values(), other.values())
    }

    fn map_entities(&mut self, map: &mut EntityMap<'_>) {
        *self = mem::take(self).into_iter().map(|entry| mapped(entry, map)).collect();
    }

    fn encode(&self, encoder: &mut Encoder<'_>) {
        encoder.put_entries(self.iter());
    }

    fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Malformed> {
        Ok(Vec::<(K, V)>::decode(decoder)?.into_iter().collect())
    }
}

macro_rules! tuple {
    ($($member:ident $at:tt),*) => {
        #[allow(unused_variables, reason = "the empty tuple has no members")]
        impl<$($member: Data),*> Data for ($($member,)*) {
            fn describe(schema: &mut Schema) -> ShapeId {
                schema.define::<Self>(|schema| Shape::Tuple(vec![$($member::describe(schema)),*]))
            }

            #[inline]
            fn same(&self, other: &Self) -> bool {
                true $(&& self.$at.same(&other.$at))*
            }

            fn map_entities(&mut self, map: &mut EntityMap<'_>) {
                $(self.$at.map_entities(map);)*
            }

            #[inline]
            fn encode(&self, encoder: &mut Encoder<'_>) {
                $(self.$at.encode(encoder);)*
            }

            #[inline]
            fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Malformed> {
                Ok(($($member::decode(decoder)?,)*))
            }
        }
    };
}

crate::for_each_tuple!(tuple);

// The order of a hash map or set differs from run to run, so it must not show in any result.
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
