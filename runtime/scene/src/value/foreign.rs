//! What `#[authoring(serde)]` expands to: a written value shown to serde, and a serde value written.
//!
//! Serde's own rules decide what the field may hold. It is one value, which an override replaces whole.

use std::fmt;
use std::marker::PhantomData;

use kiln_ecs_base::data::{Data, Schema, SerdeValue, Shape, ShapeId, to_serde_value};
use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{DeserializeOwned, IntoDeserializer, Visitor};
use serde::{Deserializer, Serialize, de, forward_to_deserialize_any};

use super::containers::key_text;
use super::scalars::{parse_float, parse_integer};
use super::{Authoring, Decoder, Layers};
use crate::syntax::{Entry, Fault, Kind, Mark, RAW_SOME, Value, parse};

/// Has the methods of [`Authoring`] for a `T` that has only serde's.
pub struct BySerde<T>(PhantomData<T>);

#[allow(missing_docs, reason = "they are those of `Authoring`")]
impl<T: Serialize + DeserializeOwned + 'static> BySerde<T> {
    pub fn decode(layers: Layers<'_>, decoder: &mut Decoder<'_>) -> Option<T> {
        match T::deserialize(Written(layers[0].clone())) {
            Ok(value) => Some(value),
            Err(error) => decoder.fail(Fault::new(error.mark.unwrap_or(layers[0].mark), error.message)),
        }
    }

    pub fn encode(value: &T) -> Value<'static> {
        written(to_serde_value(value))
    }

    pub fn same(left: &T, right: &T) -> bool {
        let left = to_serde_value(left);
        !matches!(left, SerdeValue::Failure(_)) && Data::same(&left, &to_serde_value(right))
    }

    /// Serde does not describe a type, so anything passes.
    pub fn describe(schema: &mut Schema) -> ShapeId {
        schema.define::<Self>(|_| Shape::Foreign)
    }

    /// An `Option` may be left out.
    pub fn when_absent() -> Option<T> {
        T::deserialize(Written(Kind::Null.into())).ok()
    }
}

fn written(value: SerdeValue) -> Value<'static> {
    match value {
        SerdeValue::Unit | SerdeValue::None | SerdeValue::Failure(_) => Kind::Null.into(),
        SerdeValue::Bool(truth) => Authoring::encode(&truth),
        SerdeValue::Char(character) => Authoring::encode(&character),
        SerdeValue::U8(number) => Value::number(number),
        SerdeValue::U16(number) => Value::number(number),
        SerdeValue::U32(number) => Value::number(number),
        SerdeValue::U64(number) => Value::number(number),
        SerdeValue::U128(number) => Value::number(number),
        SerdeValue::I8(number) => Value::number(number),
        SerdeValue::I16(number) => Value::number(number),
        SerdeValue::I32(number) => Value::number(number),
        SerdeValue::I64(number) => Value::number(number),
        SerdeValue::I128(number) => Value::number(number),
        SerdeValue::F32(number) => Authoring::encode(&number),
        SerdeValue::F64(number) => Authoring::encode(&number),
        SerdeValue::Text(text) => Value::text(text),
        SerdeValue::Bytes(bytes) => Authoring::encode(&bytes),
        SerdeValue::Some(inner) => match written(*inner) {
            inner @ Value { kind: Kind::Null | Kind::Named("Some", _), .. } => {
                Kind::Named("Some", Some(Box::new(Kind::Tuple(vec![inner]).into()))).into()
            }
            inner => inner,
        },
        SerdeValue::List(items) => Value::list(items.into_iter().map(written)),
        SerdeValue::Map(entries) => {
            Value::map(entries.into_iter().map(|(key, value)| (key_text(&written(key)), written(value))))
        }
    }
}

#[derive(Debug)]
struct SerdeError {
    message: String,
    /// Where the innermost value that caused the error was written.
    mark: Option<Mark>,
}

impl fmt::Display for SerdeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for SerdeError {}

impl de::Error for SerdeError {
    fn custom<M: fmt::Display>(message: M) -> Self {
        Self { message: message.to_string(), mark: None }
    }
}

fn with_mark<T>(mark: Mark, outcome: Result<T, SerdeError>) -> Result<T, SerdeError> {
    outcome.map_err(|error| SerdeError { mark: error.mark.or(Some(mark)), ..error })
}

struct Written<'t>(Value<'t>);

impl IntoDeserializer<'_, SerdeError> for Written<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

fn entries<'de>(
    entries: Vec<Entry<'_>>,
) -> MapDeserializer<'de, impl Iterator<Item = (Written<'_>, Written<'_>)>, SerdeError> {
    let pair = |entry| {
        let Entry { key, mark, value } = entry;
        (Written(Value { mark, kind: Kind::Text(key) }), Written(value))
    };
    MapDeserializer::new(entries.into_iter().map(pair))
}

impl Written<'_> {
    /// What is inside `name(…)`, or else the value itself.
    fn without_name(self, name: &str) -> Self {
        match self.0.kind {
            Kind::Named(written, Some(payload)) if written == name => Self(*payload),
            _ => self,
        }
    }

    /// What is inside a tuple of one, or else the value itself.
    fn unwrapped(self) -> Self {
        match self.0.kind {
            Kind::Tuple(mut items) if items.len() == 1 => Self(items.remove(0)),
            _ => self,
        }
    }

    /// The digits of a number, or of a map's key that is one.
    fn digits(&self) -> Option<&str> {
        if let Kind::Number(digits) | Kind::Text(digits) = &self.0.kind { Some(digits) } else { None }
    }

    /// Parses a map's key again, for a type that is not text.
    fn as_key<'de, V: Visitor<'de>>(&self, visitor: V) -> Result<V::Value, SerdeError> {
        let Some(Ok(key)) = self.0.as_text().map(|text| parse(text, 0)) else {
            return Self(self.0.clone()).deserialize_any(visitor);
        };
        Written(key).deserialize_any(visitor).map_err(|error| SerdeError { mark: Some(self.0.mark), ..error })
    }
}

fn visit_integer<'de, V: Visitor<'de>>(number: i128, visitor: V) -> Result<V::Value, SerdeError> {
    match (u64::try_from(number), i64::try_from(number)) {
        (Ok(number), _) => visitor.visit_u64(number),
        (_, Ok(number)) => visitor.visit_i64(number),
        _ => visitor.visit_i128(number),
    }
}

fn not_finite(digits: &str) -> SerdeError {
    de::Error::custom(format_args!("{digits} is not a finite number"))
}

macro_rules! integers {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, SerdeError> {
            match self.digits().and_then(parse_integer) {
                Some(number) => with_mark(self.0.mark, visit_integer(number, visitor)),
                None => self.deserialize_any(visitor),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for Written<'_> {
    type Error = SerdeError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, SerdeError> {
        let mark = self.0.mark;
        let outcome = match self.0.kind {
            Kind::Null => visitor.visit_unit(),
            Kind::Bool(truth) => visitor.visit_bool(truth),
            Kind::Number(digits) => match parse_integer(&digits).filter(|_| !digits.contains('.')) {
                Some(number) => visit_integer(number, visitor),
                None => match parse_float::<f64>(&digits).filter(|number| number.is_finite()) {
                    Some(number) => visitor.visit_f64(number),
                    None => Err(not_finite(&digits)),
                },
            },
            Kind::Text(text) => visitor.visit_str(&text),
            Kind::List(items) | Kind::Tuple(items) => {
                SeqDeserializer::new(items.into_iter().map(Written)).deserialize_any(visitor)
            }
            Kind::Record(fields) | Kind::Map(fields) => entries(fields).deserialize_any(visitor),
            Kind::Named(name, None) => visitor.visit_str(name),
            Kind::Named("Some", Some(inner)) => visitor.visit_some(Written(*inner).unwrapped()),
            Kind::Named(name, Some(payload)) => {
                entries(vec![Entry::from((name, Written(*payload).unwrapped().0))]).deserialize_any(visitor)
            }
        };
        with_mark(mark, outcome)
    }

    integers! {
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128
    }

    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, SerdeError> {
        let Kind::Number(digits) = &self.0.kind else { return self.deserialize_any(visitor) };
        let number = parse_float::<f32>(digits).filter(|number| number.is_finite());
        with_mark(
            self.0.mark,
            number.ok_or_else(|| not_finite(digits)).and_then(|number| visitor.visit_f32(number)),
        )
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, SerdeError> {
        self.as_key(visitor)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, SerdeError> {
        self.as_key(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, SerdeError> {
        match self.0.kind {
            Kind::Null => visitor.visit_none(),
            Kind::Named("Some", Some(_)) => self.deserialize_any(visitor),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, SerdeError> {
        if self.0.entries().is_some_and(<[_]>::is_empty) {
            visitor.visit_unit()
        } else {
            self.deserialize_any(visitor)
        }
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(
        self,
        name: &str,
        visitor: V,
    ) -> Result<V::Value, SerdeError> {
        match self.0.kind {
            Kind::Named(written, None) if written == name => visitor.visit_unit(),
            _ => self.deserialize_unit(visitor),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &str,
        visitor: V,
    ) -> Result<V::Value, SerdeError> {
        visitor.visit_newtype_struct(self.without_name(name).unwrapped())
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        name: &str,
        _: usize,
        visitor: V,
    ) -> Result<V::Value, SerdeError> {
        self.without_name(name).deserialize_any(visitor)
    }

    /// Rejects unknown fields, which serde would silently ignore.
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &str,
        fields: &[&str],
        visitor: V,
    ) -> Result<V::Value, SerdeError> {
        let value = self.without_name(name);
        let Some(written) = value.0.entries() else { return value.deserialize_any(visitor) };
        if let Some(entry) = written.iter().find(|entry| !fields.contains(&&*entry.key)) {
            let fault = Fault::unknown(entry.mark, &format!("`{name}` field"), &entry.key, fields).diagnostic;
            let message = format!("{}; {}", fault.message(), fault.help().unwrap_or_default());
            return Err(SerdeError { message, mark: Some(entry.mark) });
        }
        with_mark(value.0.mark, entries(written.to_vec()).deserialize_any(visitor))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, SerdeError> {
        let mark = self.0.mark;
        let variant = match self.0.kind {
            Kind::Named(name, payload) => Entry::from((
                if name == RAW_SOME { "Some" } else { name },
                payload.map_or(Kind::Null.into(), |payload| Written(*payload).unwrapped().0),
            )),
            Kind::Text(name) => Entry::from((name, Kind::Null.into())),
            // RON's `None` is also a common name for a variant.
            Kind::Null => Entry::from(("None", Kind::Null.into())),
            Kind::Map(mut variants) if variants.len() == 1 => variants.remove(0),
            _ => return self.deserialize_any(visitor),
        };
        with_mark(
            mark,
            visitor.visit_enum(MapAccessDeserializer::new(entries(vec![Entry { mark, ..variant }]))),
        )
    }

    forward_to_deserialize_any! { f64 char str string bytes byte_buf seq map identifier ignored_any }
}
