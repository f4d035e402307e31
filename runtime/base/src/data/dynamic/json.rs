//! Encoded values in the form of JSON, for `serde_json` to print or to build a tree from.

use std::cell::RefCell;
use std::fmt::{self, Display};

use serde::ser::{Error, Serialize, SerializeMap, SerializeSeq, Serializer};

use super::Walk;
use super::walk::ScalarValue;
use crate::data::{
    Data, Encoder, Field, FieldStyle, InMemoryTokens, Malformed, Scalar, Schema, Shape, ShapeId,
};
use crate::entity::Entity;

/// JavaScript cannot tell larger whole numbers apart.
const MAX_EXACT_INTEGER: u128 = 1 << 53;

/// What the JSON is for.
#[derive(Clone, Copy)]
pub enum JsonStyle<'a> {
    /// To be edited and read back. Numbers that JSON cannot hold become text, and a blob becomes its token.
    Lossless {
        /// Gives the text for an entity's token.
        entity_text: &'a dyn Fn(u64) -> String,
        /// Longer lists are cut short.
        max_list_len: usize,
    },
    /// For scripts to read. A blob becomes its content, and a null entity or a non-finite number becomes `null`.
    /// The value must have been encoded with these tokens.
    Listing(&'a RefCell<InMemoryTokens>),
}

/// One encoded value, which serialises as its JSON form.
pub struct AsJson<'a> {
    schema: &'a Schema,
    shape: ShapeId,
    bytes: &'a [u8],
    style: JsonStyle<'a>,
    cut_lists: RefCell<Vec<(String, usize)>>,
}

impl<'a> AsJson<'a> {
    /// Wraps the `bytes` of a value of `shape`.
    pub fn new(schema: &'a Schema, shape: ShapeId, bytes: &'a [u8], style: JsonStyle<'a>) -> Self {
        Self { schema, shape, bytes, style, cut_lists: RefCell::default() }
    }

    /// The JSON pointer and the full length of each list that was cut short while serialising.
    pub fn into_cut_lists(self) -> Vec<(String, usize)> {
        self.cut_lists.into_inner()
    }
}

impl Serialize for AsJson<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let walk = RefCell::new(Walk::new(self.schema, self.bytes));
        Node { root: self, walk: &walk, parent: None, part: Part::Value(self.shape) }.serialize(out)
    }
}

/// The part of the value that comes next in the walk.
#[derive(Clone, Copy)]
struct Node<'n, 'a> {
    root: &'n AsJson<'a>,
    walk: &'n RefCell<Walk<'a>>,
    /// The enclosing node, and this node's key or index in it.
    parent: Option<(&'n Node<'n, 'a>, &'n dyn Display)>,
    part: Part<'n>,
}

#[derive(Clone, Copy)]
enum Part<'n> {
    Value(ShapeId),
    Lane(Scalar),
    Members(&'n [ShapeId]),
    Fields(&'n [Field]),
}

/// Writes the node's JSON pointer.
impl Display for Node<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.parent.map_or(Ok(()), |(parent, step)| write!(f, "{parent}/{step}"))
    }
}

impl Serialize for Node<'_, '_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self.part {
            Part::Value(shape) => {
                self.read(Walk::descend)?;
                let outcome = self.value(&self.root.schema[shape], out);
                self.walk.borrow_mut().ascend();
                outcome
            }
            Part::Lane(scalar) => self.scalar(scalar, out),
            Part::Members(members) => self.array(members.len(), &|at| Part::Value(members[at]), out),
            Part::Fields(fields) => match FieldStyle::of(fields) {
                FieldStyle::Newtype(inner) => self.with(Part::Value(inner)).serialize(out),
                FieldStyle::Tuple => self.array(fields.len(), &|at| Part::Value(fields[at].shape), out),
                FieldStyle::Named => {
                    let mut object = out.serialize_map(Some(fields.len()))?;
                    for Field { name, shape, .. } in fields {
                        object.serialize_entry(name, &self.child(name, Part::Value(*shape)))?;
                    }
                    object.end()
                }
            },
        }
    }
}

impl<'n, 'a> Node<'n, 'a> {
    fn with(self, part: Part<'n>) -> Self {
        Self { part, ..self }
    }

    fn child(&'n self, step: &'n dyn Display, part: Part<'n>) -> Self {
        Self { parent: Some((self, step)), part, ..*self }
    }

    fn read<T, E: Error>(&self, read: impl FnOnce(&mut Walk<'a>) -> Result<T, Malformed>) -> Result<T, E> {
        read(&mut self.walk.borrow_mut()).map_err(E::custom)
    }

    fn take<T: Data, E: Error>(&self) -> Result<T, E> {
        self.read(|walk| T::decode(&mut walk.bytes))
    }

    fn value<S: Serializer>(&self, shape: &'a Shape, out: S) -> Result<S::Ok, S::Error> {
        let is_lossless = matches!(self.root.style, JsonStyle::Lossless { .. });
        match shape {
            Shape::Scalar(scalar) => self.scalar(*scalar, out),
            Shape::Text => out.serialize_str(&self.take::<String, _>()?),
            Shape::Entity => self.entity(self.take()?, out),
            Shape::Blob(content) => self.blob(self.take()?, *content, out),
            Shape::Foreign => Err(Error::custom(Malformed::Value)),
            Shape::Vector { scalar, len, .. } => self.array(*len, &|_| Part::Lane(*scalar), out),
            Shape::Option(inner) => match self.take()? {
                false => out.serialize_none(),
                true if is_lossless && self.root.schema.can_be_null(*inner) => {
                    self.array(1, &|_| Part::Value(*inner), out)
                }
                true => self.with(Part::Value(*inner)).serialize(out),
            },
            Shape::Tuple(members) => self.with(Part::Members(members)).serialize(out),
            Shape::Array(element, len) => self.list(Some(*len), &[*element], out),
            Shape::List(element) => self.list(None, &[*element], out),
            Shape::Map(key, value) => self.list(None, &[*key, *value], out),
            Shape::Struct { fields, .. } => self.with(Part::Fields(fields)).serialize(out),
            Shape::Enum { variants, .. } => {
                let variant = self.read(|walk| walk.take_variant(variants))?;
                match variant.fields.is_empty() {
                    true => out.serialize_str(&variant.name),
                    false => out.collect_map([(
                        &variant.name,
                        self.child(&variant.name, Part::Fields(&variant.fields)),
                    )]),
                }
            }
        }
    }

    fn array<'p, S: Serializer>(
        &self,
        len: usize,
        item: &dyn Fn(usize) -> Part<'p>,
        out: S,
    ) -> Result<S::Ok, S::Error> {
        let mut array = out.serialize_seq(None)?;
        for at in 0..len {
            array.serialize_element(&self.child(&at, item(at)))?;
        }
        array.end()
    }

    /// A list whose entries are one value, or a key and a value. Its length is `fixed_len`, or comes first.
    fn list<S: Serializer>(
        &self,
        fixed_len: Option<usize>,
        entry: &[ShapeId],
        out: S,
    ) -> Result<S::Ok, S::Error> {
        let len = self.read(|walk| fixed_len.map_or_else(|| walk.bytes.take_count(), Ok))?;
        let shown = match self.root.style {
            JsonStyle::Lossless { max_list_len, .. } => len.min(max_list_len),
            JsonStyle::Listing(_) => len,
        };
        let item = if let [element] = entry { Part::Value(*element) } else { Part::Members(entry) };
        let array = self.array(shown, &|_| item, out)?;
        if shown < len {
            self.root.cut_lists.borrow_mut().push((self.to_string(), len));
            self.read(|walk| walk.visit_entries(len - shown, entry, &mut |_| {}))?;
        }
        Ok(array)
    }

    fn entity<S: Serializer>(&self, token: u64, out: S) -> Result<S::Ok, S::Error> {
        match (self.root.style, Entity::from_bits(token)) {
            (JsonStyle::Lossless { entity_text, .. }, _) => out.serialize_str(&entity_text(token)),
            (_, Some(entity)) if !entity.is_null() => out.collect_str(&entity),
            _ => out.serialize_none(),
        }
    }

    fn blob<S: Serializer>(&self, token: u64, content: ShapeId, out: S) -> Result<S::Ok, S::Error> {
        let JsonStyle::Listing(tokens) = self.root.style else {
            return out.serialize_str(&format!("blob:{token:016x}"));
        };
        let blob = tokens.borrow().blob_of(token).map_err(S::Error::custom)?;
        let mut bytes = Vec::new();
        blob.encode_content(&mut Encoder::new(&mut bytes, &mut *tokens.borrow_mut()));
        AsJson::new(self.root.schema, content, &bytes, self.root.style).serialize(out)
    }

    fn scalar<S: Serializer>(&self, scalar: Scalar, out: S) -> Result<S::Ok, S::Error> {
        let is_lossless = matches!(self.root.style, JsonStyle::Lossless { .. });
        match self.read(|walk| walk.take_scalar(scalar))? {
            ScalarValue::Bool(value) => out.serialize_bool(value),
            ScalarValue::Char(value) => out.serialize_char(value),
            ScalarValue::Unsigned(value) if is_lossless && value > MAX_EXACT_INTEGER => {
                out.collect_str(&value)
            }
            ScalarValue::Unsigned(value) => out.serialize_u128(value),
            ScalarValue::Signed(value) if is_lossless && value.unsigned_abs() > MAX_EXACT_INTEGER => {
                out.collect_str(&value)
            }
            ScalarValue::Signed(value) => out.serialize_i128(value),
            ScalarValue::F32(value) if !is_lossless => out.serialize_f32(value),
            ScalarValue::F32(value) if value.is_finite() => out.serialize_f64(shortest(value)),
            ScalarValue::F32(value) => out.collect_str(&value),
            ScalarValue::F64(value) if is_lossless && !value.is_finite() => out.collect_str(&value),
            ScalarValue::F64(value) => out.serialize_f64(value),
        }
    }
}

/// Widens 0.1 to 0.1 rather than to 0.10000000149, provided that it narrows back to the same `f32`.
fn shortest(number: f32) -> f64 {
    number.to_string().parse().ok().filter(|&short: &f64| short as f32 == number).unwrap_or(number.into())
}
