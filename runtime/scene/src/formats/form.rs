//! What an authoring type expects to be written, as its JSON Schema says.
//!
//! A map editor's property is only text or a colour. Whether "12" is a number or a name, and a colour three numbers or
//! four, depends on the field that it is for.

use crate::syntax::{Kind, Value};

/// An option of a newtype of an enum is this many steps from its alternatives; only a type that is its own option is more.
const MAX_STEPS: u32 = 8;

/// A part of a schema.
#[derive(Clone, Copy)]
pub(super) struct Form<'s> {
    /// `None` where nothing is known.
    schema: Option<&'s Value<'static>>,
    whole: &'s Value<'static>,
}

fn member<'s>(schema: &'s Value<'static>, key: &str) -> Option<&'s Value<'static>> {
    schema.entries()?.iter().find(|entry| entry.key == key).map(|entry| &entry.value)
}

fn is_variant(schema: &Value<'static>) -> bool {
    let required = member(schema, "required").and_then(Value::items);
    member(schema, "const").is_some() || required.is_some_and(|keys| keys.len() == 1)
}

impl<'s> Form<'s> {
    pub(super) fn new(whole: &'s Value<'static>) -> Self {
        Self { schema: Some(whole), whole }
    }

    /// The value under `key` in the first alternative that has one.
    fn keyword(self, key: &str) -> Option<&'s Value<'static>> {
        self.search(self.schema?, key, MAX_STEPS)
    }

    fn search(self, schema: &'s Value<'static>, key: &str, steps: u32) -> Option<&'s Value<'static>> {
        let steps = steps.checked_sub(1)?;
        if let Some(reference) = member(schema, "$ref") {
            let name = reference.as_text()?.strip_prefix("#/$defs/")?;
            return self.search(member(member(self.whole, "$defs")?, name)?, key, steps);
        }
        match member(schema, "anyOf").and_then(Value::items) {
            // An enum says nothing of its own.
            Some([first, ..]) if is_variant(first) => None,
            Some(choices) => self.search(choices.first()?, key, steps),
            None => member(schema, key),
        }
    }

    fn is_of_type(self, name: &str) -> bool {
        self.keyword("type").and_then(Value::as_text) == Some(name)
    }

    pub(super) fn is_text(self) -> bool {
        self.is_of_type("string")
    }

    pub(super) fn is_integer(self) -> bool {
        self.is_of_type("integer")
    }

    pub(super) fn is_struct(self) -> bool {
        self.keyword("properties").is_some() && self.length().is_none()
    }

    pub(super) fn is_list(self) -> bool {
        self.keyword("items").or(self.keyword("prefixItems")).is_some()
    }

    /// How many items a vector, an array or a tuple has.
    pub(super) fn length(self) -> Option<usize> {
        let Kind::Number(digits) = &self.keyword("minItems")?.kind else { return None };
        digits.parse().ok()
    }

    pub(super) fn item(self, index: usize) -> Self {
        let in_tuple = || self.keyword("prefixItems")?.items()?.get(index);
        Self { schema: self.keyword("items").or_else(in_tuple), ..self }
    }

    pub(super) fn field_names(self) -> impl Iterator<Item = &'s str> {
        self.keyword("properties")
            .and_then(Value::entries)
            .unwrap_or_default()
            .iter()
            .map(|entry| &*entry.key)
    }

    /// A field of a struct, or a value of a map.
    pub(super) fn field(self, name: &str) -> Self {
        let named = self.keyword("properties").and_then(|fields| member(fields, name));
        Self { schema: named.or_else(|| self.keyword("additionalProperties")), ..self }
    }
}
