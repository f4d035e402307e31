//! Turning written values into typed ones, and noting everything that is wrong on the way.

use std::any::{Any, TypeId};
use std::sync::Arc;

use super::Authoring;
use crate::handles::{FileId, Object};
use crate::syntax::{Entry, Fault, Kind, Mark, RAW_SOME, Value, shortened};

/// A value, then the values in prefabs that it overrides. Never empty.
///
/// Only a struct looks beyond the first layer, so overrides merge field by field and no further.
pub type Layers<'v> = &'v [&'v Value<'v>];

pub(crate) type DecodeErased = fn(&Value<'_>, &mut Decoder<'_>) -> Option<Arc<dyn Any + Send + Sync>>;

/// Finds what the text in a reference field means. `mark` tells in which file it was written.
pub(crate) trait Links {
    fn object(&mut self, mark: Mark, written: &str) -> Result<Object, Fault>;
    fn file(&mut self, mark: Mark, written: &str) -> FileId;
    fn prefab(&mut self, mark: Mark, written: &str) -> Result<FileId, Fault>;
    fn asset(
        &mut self,
        mark: Mark,
        written: &str,
        of_type: TypeId,
        decode: DecodeErased,
    ) -> Result<Arc<dyn Any + Send + Sync>, Fault>;
}

/// The state of decoding one value.
pub struct Decoder<'l> {
    pub(crate) faults: Vec<Fault>,
    pub(super) links: Option<&'l mut dyn Links>,
}

/// Which variant of an enum was written.
pub struct Variant<'v> {
    /// The variant's index in the enum.
    pub index: usize,
    /// The variant's fields, or its bare name if none are written.
    pub payload: &'v Value<'v>,
}

impl<'l> Decoder<'l> {
    pub(crate) fn new(links: Option<&'l mut dyn Links>) -> Self {
        Self { faults: Vec::new(), links }
    }

    pub(crate) fn fail<T>(&mut self, fault: Fault) -> Option<T> {
        self.faults.push(fault);
        None
    }

    pub(crate) fn mismatch<T>(&mut self, expected: &str, found: &Value<'_>) -> Option<T> {
        self.fail(Fault::mismatch(expected, found))
    }

    /// Decodes a value that overrides nothing.
    pub(crate) fn value<T: Authoring>(&mut self, value: &Value<'_>) -> Option<T> {
        T::decode(&[value], self)
    }

    /// Checks that every layer is the struct `name`, with no fields but `fields`, each at most once.
    pub fn check_fields(&mut self, layers: Layers<'_>, name: &str, fields: &[&str]) -> Option<()> {
        for layer in layers {
            let Some(entries) = fields_of(layer, name) else {
                let example = fields.first().map_or(String::new(), |field| format!("{field}: …"));
                return self.mismatch(&format!("`({example})` for `{name}`"), layer);
            };
            for (index, entry) in entries.iter().enumerate() {
                if !fields.contains(&&*entry.key) {
                    self.faults.push(Fault::unknown(
                        entry.mark,
                        &format!("`{name}` field"),
                        &entry.key,
                        fields,
                    ));
                } else if entries[..index].iter().rev().any(|earlier| earlier.key == entry.key) {
                    self.faults.push(Fault::repeated(entry.mark, &entry.key));
                }
            }
        }
        Some(())
    }

    /// Decodes one field of the struct `name`, after [`Self::check_fields`].
    pub fn field<T>(
        &mut self,
        decode: fn(Layers<'_>, &mut Self) -> Option<T>,
        layers: Layers<'_>,
        name: &str,
        field: &str,
        default: impl FnOnce() -> Option<T>,
    ) -> Option<T> {
        let mut written = layers.iter().filter_map(|layer| {
            fields_of(layer, name)?.iter().find(|entry| entry.key == field).map(|entry| &entry.value)
        });
        match (written.next(), written.next()) {
            (Some(only), None) => decode(&[only], self),
            (Some(first), Some(second)) => {
                decode(&[first, second].into_iter().chain(written).collect::<Vec<_>>(), self)
            }
            (None, _) => default().or_else(|| self.missing(layers, name, field)),
        }
    }

    #[cold]
    fn missing<T>(&mut self, layers: Layers<'_>, name: &str, field: &str) -> Option<T> {
        // A misspelt field has been reported already, with this one as the fix.
        let offer = format!("did you mean `{field}`?");
        if self.faults.iter().rev().take(64).any(|fault| fault.diagnostic.help() == Some(&offer)) {
            return None;
        }
        let help =
            format!("write it, or give the field a default with `#[authoring(default = …)]` in `{name}`");
        self.fail(Fault::new(layers[0].mark, format!("`{name}` needs the field `{field}`")).with_help(help))
    }

    /// Decodes the only field of the tuple struct `name`, written with or without its wrapping.
    pub fn newtype<T>(
        &mut self,
        decode: fn(Layers<'_>, &mut Self) -> Option<T>,
        layers: Layers<'_>,
        name: &str,
    ) -> Option<T> {
        let inner = layers.iter().map(|layer| match &without_name(layer, name).kind {
            Kind::Tuple(items) if items.len() == 1 => &items[0],
            _ => without_name(layer, name),
        });
        decode(&inner.collect::<Vec<_>>(), self)
    }

    /// The `length` items of a tuple, or of the tuple struct `name`.
    pub fn items<'v>(&mut self, value: &'v Value<'v>, name: &str, length: usize) -> Option<&'v [Value<'v>]> {
        let items = without_name(value, name).items().filter(|items| items.len() == length);
        items.or_else(|| {
            let fault = Fault::mismatch(&format!("a list of {length}"), value);
            self.fail(match &value.kind {
                Kind::Number(digits) if (2..=4).contains(&length) => {
                    let each = vec![shortened(digits); length].join(", ");
                    fault.with_help(format!("write each of them, as in `({each})`, or `[{each}]` in JSON"))
                }
                _ => fault,
            })
        })
    }

    /// Finds which of `variants` is written: `Name(…)`, `"Name"` or `{"Name": …}`.
    pub fn variant<'v>(
        &mut self,
        value: &'v Value<'v>,
        name: &str,
        variants: &[&str],
    ) -> Option<Variant<'v>> {
        let (written, payload) = match &value.kind {
            Kind::Named(RAW_SOME, payload) => ("Some", payload.as_deref()),
            Kind::Named(written, payload) => (*written, payload.as_deref()),
            Kind::Text(written) => (&**written, None),
            Kind::Map(entries) if entries.len() == 1 => (&*entries[0].key, Some(&entries[0].value)),
            // RON's `None` is also a common name for a variant.
            Kind::Null if variants.contains(&"None") => ("None", None),
            Kind::Null if variants.contains(&"null") => ("null", None),
            _ => return self.mismatch(&format!("one of `{}`", variants.join("`, `")), value),
        };
        let Some(index) = variants.iter().position(|variant| *variant == written) else {
            return self.fail(Fault::unknown(value.mark, &format!("`{name}` variant"), written, variants));
        };
        Some(Variant { index, payload: payload.unwrap_or(value) })
    }
}

/// A built-in type goes by its short name too.
fn is_called(name: &str, written: &str) -> bool {
    name == written || name.strip_prefix("kiln.") == Some(written)
}

/// What is inside `name(…)`, or else `value` itself.
pub(super) fn without_name<'v>(value: &'v Value<'v>, name: &str) -> &'v Value<'v> {
    match &value.kind {
        Kind::Named(written, Some(payload)) if is_called(name, written) => payload,
        _ => value,
    }
}

fn fields_of<'v>(value: &'v Value<'v>, name: &str) -> Option<&'v [Entry<'v>]> {
    match &value.kind {
        Kind::Null => Some(&[]),
        Kind::Named(written, None) if is_called(name, written) => Some(&[]),
        Kind::Text(written) if is_called(name, written) => Some(&[]),
        _ => without_name(value, name).entries(),
    }
}
