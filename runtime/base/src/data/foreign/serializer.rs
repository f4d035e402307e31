//! From a serde type to a [`SerdeValue`], such that equal values give equal results.
//!
//! That is why no format from a crate is used: the order of a hash map or set must not show. Maps are sorted. A
//! set looks like any list to serde, so it is known by the name of its type.

use std::any::type_name;

use serde::de::value::Error;
use serde::{Serialize, Serializer, ser};

use super::value::SerdeValue;
use crate::data::sort_by_bytes;

/// Serialises `value`. An error becomes [`SerdeValue::Failure`].
pub fn to_value<T: Serialize>(value: &T) -> SerdeValue {
    value.serialize(ToValue).unwrap_or_else(|error| SerdeValue::Failure(error.to_string()))
}

/// Whether `Collection` is, or iterates over, a `HashMap`, `HashSet` or their like, which has no order of its own.
fn is_hashed<Collection>() -> bool {
    let path = type_name::<Collection>().split('<').next().unwrap_or_default();
    let names_a_hash = |name: &str| name.ends_with("HashMap") || name.ends_with("HashSet");
    (names_a_hash(path) && !path.contains("Linked")) || path.starts_with("std::collections::hash::")
}

fn text(text: &str) -> SerdeValue {
    SerdeValue::Text(text.to_owned())
}

fn in_variant(variant: Option<&str>, content: SerdeValue) -> SerdeValue {
    match variant {
        Some(name) => SerdeValue::Map(vec![(text(name), content)]),
        None => content,
    }
}

struct ToValue;

type Serialized = Result<SerdeValue, Error>;

macro_rules! scalars {
    ($($method:ident $scalar:ty => $variant:ident),* $(,)?) => {$(
        fn $method(self, value: $scalar) -> Serialized {
            Ok(SerdeValue::$variant(value.into()))
        }
    )*};
}

impl Serializer for ToValue {
    type Ok = SerdeValue;
    type Error = Error;
    type SerializeSeq = ListBuilder;
    type SerializeTuple = ListBuilder;
    type SerializeTupleStruct = ListBuilder;
    type SerializeTupleVariant = ListBuilder;
    type SerializeMap = MapBuilder;
    type SerializeStruct = MapBuilder;
    type SerializeStructVariant = MapBuilder;

    scalars! {
        serialize_bool bool => Bool, serialize_char char => Char,
        serialize_u8 u8 => U8, serialize_u16 u16 => U16, serialize_u32 u32 => U32, serialize_u64 u64 => U64,
        serialize_i8 i8 => I8, serialize_i16 i16 => I16, serialize_i32 i32 => I32, serialize_i64 i64 => I64,
        serialize_u128 u128 => U128, serialize_i128 i128 => I128,
        serialize_f32 f32 => F32, serialize_f64 f64 => F64,
        serialize_str &str => Text, serialize_bytes &[u8] => Bytes,
    }

    fn serialize_none(self) -> Serialized {
        Ok(SerdeValue::None)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Serialized {
        Ok(SerdeValue::Some(Box::new(value.serialize(self)?)))
    }

    fn serialize_unit(self) -> Serialized {
        Ok(SerdeValue::Unit)
    }

    fn serialize_unit_struct(self, _: &str) -> Serialized {
        Ok(SerdeValue::Unit)
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Serialized {
        Ok(text(variant))
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Serialized {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        variant: &str,
        value: &T,
    ) -> Serialized {
        Ok(in_variant(Some(variant), value.serialize(self)?))
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<ListBuilder, Error> {
        Ok(ListBuilder::default())
    }

    fn serialize_tuple(self, _: usize) -> Result<ListBuilder, Error> {
        Ok(ListBuilder::default())
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Result<ListBuilder, Error> {
        Ok(ListBuilder::default())
    }

    fn serialize_tuple_variant(
        self,
        _: &str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<ListBuilder, Error> {
        Ok(ListBuilder { variant: Some(variant), elements: Vec::new() })
    }

    fn serialize_map(self, _: Option<usize>) -> Result<MapBuilder, Error> {
        Ok(MapBuilder::default())
    }

    fn serialize_struct(self, _: &str, _: usize) -> Result<MapBuilder, Error> {
        Ok(MapBuilder::default())
    }

    fn serialize_struct_variant(
        self,
        _: &str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<MapBuilder, Error> {
        Ok(MapBuilder { variant: Some(variant), entries: Vec::new() })
    }

    fn collect_seq<I: IntoIterator<Item: Serialize>>(self, elements: I) -> Serialized {
        let elements = elements.into_iter().map(|element| element.serialize(ToValue));
        let mut elements = elements.collect::<Result<Vec<_>, _>>()?;
        if is_hashed::<I>() {
            sort_by_bytes(&mut elements, |element| element);
        }
        Ok(SerdeValue::List(elements))
    }

    /// A map that has an order of its own, as an `IndexMap` has, keeps it.
    fn collect_map<K: Serialize, V: Serialize, I: IntoIterator<Item = (K, V)>>(
        self,
        entries: I,
    ) -> Serialized {
        let entries =
            entries.into_iter().map(|(key, value)| Ok((key.serialize(ToValue)?, value.serialize(ToValue)?)));
        let mut entries = entries.collect::<Result<Vec<_>, Error>>()?;
        if is_hashed::<I>() {
            sort_by_bytes(&mut entries, |(key, _)| key);
        }
        Ok(SerdeValue::Map(entries))
    }
}

#[derive(Default)]
struct ListBuilder {
    variant: Option<&'static str>,
    elements: Vec<SerdeValue>,
}

macro_rules! lists {
    ($($list:ident $add:ident),*) => {$(
        impl ser::$list for ListBuilder {
            type Ok = SerdeValue;
            type Error = Error;

            fn $add<T: Serialize + ?Sized>(&mut self, element: &T) -> Result<(), Error> {
                self.elements.push(element.serialize(ToValue)?);
                Ok(())
            }

            fn end(self) -> Serialized {
                Ok(in_variant(self.variant, SerdeValue::List(self.elements)))
            }
        }
    )*};
}

lists!(
    SerializeSeq serialize_element,
    SerializeTuple serialize_element,
    SerializeTupleStruct serialize_field,
    SerializeTupleVariant serialize_field
);

#[derive(Default)]
struct MapBuilder {
    variant: Option<&'static str>,
    entries: Vec<(SerdeValue, SerdeValue)>,
}

impl ser::SerializeMap for MapBuilder {
    type Ok = SerdeValue;
    type Error = Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), Error> {
        self.entries.push((key.serialize(ToValue)?, SerdeValue::Unit));
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
        let no_key = || ser::Error::custom("a map's value came before its key");
        self.entries.last_mut().ok_or_else(no_key)?.1 = value.serialize(ToValue)?;
        Ok(())
    }

    fn end(mut self) -> Serialized {
        sort_by_bytes(&mut self.entries, |(key, _)| key);
        Ok(in_variant(self.variant, SerdeValue::Map(self.entries)))
    }
}

macro_rules! structs {
    ($($fields:ident),*) => {$(
        impl ser::$fields for MapBuilder {
            type Ok = SerdeValue;
            type Error = Error;

            fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Result<(), Error> {
                ser::SerializeMap::serialize_entry(self, name, value)
            }

            fn end(self) -> Serialized {
                ser::SerializeMap::end(self)
            }
        }
    )*};
}

structs!(SerializeStruct, SerializeStructVariant);
