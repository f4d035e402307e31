//! RON and JSON text, and the one tree of values that both are read into.
//!
//! The two notations differ only in spelling, so one parser takes both. It is our own because a
//! re-read has to skip unchanged objects and every value has to keep its place.

mod encoding;
#[cfg(feature = "explorer")]
mod from_json;
mod literal;
mod parser;
mod point;
mod print;
#[cfg(feature = "explorer")]
mod splice;

use std::borrow::Cow;
use std::path::Path;

pub use encoding::into_text;
use kiln_ecs_base::diagnostic::{Diagnostic, Place, nearest};
pub(crate) use parser::{Parser, RAW_SOME, parse};
pub(crate) use point::RelativePoint;
pub(crate) use print::to_ron;
#[cfg(feature = "explorer")]
pub(crate) use {
    from_json::json_to_source,
    splice::{Dialect, append, erase, file_start, insert_after, parts_at, replace_all, splice, value_at},
};

/// The keys of a vector that is written with names.
pub(crate) const AXES: [&str; 4] = ["x", "y", "z", "w"];

/// Where a value was written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Mark {
    /// Bytes from the start of the parsed text.
    pub(crate) offset: u32,
    /// Which layer's text the offset is in, when an override is merged with its prefabs. The override is layer 0.
    pub(crate) layer: u16,
}

/// A value as it was written.
#[derive(Clone, Debug)]
pub struct Value<'t> {
    pub(crate) mark: Mark,
    pub(crate) kind: Kind<'t>,
}

#[derive(Clone, Debug)]
pub(crate) enum Kind<'t> {
    /// `None` or `null`.
    Null,
    Bool(bool),
    /// The digits are kept, so that they are rounded once, to the field's type.
    Number(Cow<'t, str>),
    Text(Cow<'t, str>),
    /// `[a, b]`
    List(Vec<Value<'t>>),
    /// `(a, b)` or `()`
    Tuple(Vec<Value<'t>>),
    /// `(key: a)`
    Record(Vec<Entry<'t>>),
    /// `{"key": a}`
    Map(Vec<Entry<'t>>),
    /// `Name`, or `Name(…)` with a tuple or a record.
    Named(&'t str, Option<Box<Value<'t>>>),
}

#[derive(Clone, Debug)]
pub(crate) struct Entry<'t> {
    pub(crate) key: Cow<'t, str>,
    pub(crate) mark: Mark,
    pub(crate) value: Value<'t>,
}

impl<'t> Value<'t> {
    pub(crate) fn text(text: impl Into<Cow<'t, str>>) -> Self {
        Kind::Text(text.into()).into()
    }

    pub(crate) fn number(number: impl ToString) -> Self {
        Kind::Number(number.to_string().into()).into()
    }

    pub(crate) fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Kind::List(items.into_iter().collect()).into()
    }

    pub(crate) fn map<K: Into<Cow<'t, str>>>(entries: impl IntoIterator<Item = (K, Self)>) -> Self {
        Kind::Map(entries.into_iter().map(Entry::from).collect()).into()
    }

    /// Named fields.
    pub fn record(entries: Vec<(&'t str, Self)>) -> Self {
        Kind::Record(entries.into_iter().map(Entry::from).collect()).into()
    }

    pub(crate) fn as_text(&self) -> Option<&str> {
        if let Kind::Text(text) = &self.kind { Some(text) } else { None }
    }

    pub(crate) fn items(&self) -> Option<&[Self]> {
        if let Kind::List(items) | Kind::Tuple(items) = &self.kind { Some(items) } else { None }
    }

    pub(crate) fn entries(&self) -> Option<&[Entry<'t>]> {
        match &self.kind {
            Kind::Record(entries) | Kind::Map(entries) => Some(entries),
            Kind::Tuple(items) if items.is_empty() => Some(&[]),
            _ => None,
        }
    }

    /// The fields of a variant; one unnamed field stands for itself.
    #[cfg(feature = "json")]
    fn payload(&self) -> Option<&Self> {
        let Kind::Named(_, Some(payload)) = &self.kind else { return None };
        Some(if let Some([only]) = payload.items() { only } else { payload })
    }

    /// What this is, for "expected …, found …".
    pub(crate) fn description(&self) -> String {
        match &self.kind {
            Kind::Null => "no value".to_owned(),
            Kind::Bool(value) => format!("`{value}`"),
            Kind::Number(digits) => format!("the number {}", shortened(digits)),
            Kind::Text(text) => format!("the text \"{}\"", shortened(text)),
            Kind::Tuple(items) if items.is_empty() => "`()`".to_owned(),
            Kind::List(items) | Kind::Tuple(items) => format!("a list of {}", items.len()),
            Kind::Record(_) | Kind::Map(_) => "named fields".to_owned(),
            Kind::Named(name, _) => format!("`{}`", shortened(name)),
        }
    }
}

impl<'t> From<Kind<'t>> for Value<'t> {
    fn from(kind: Kind<'t>) -> Self {
        Self { mark: Mark::default(), kind }
    }
}

impl<'t, K: Into<Cow<'t, str>>> From<(K, Value<'t>)> for Entry<'t> {
    fn from((key, value): (K, Value<'t>)) -> Self {
        Self { key: key.into(), mark: Mark::default(), value }
    }
}

/// `text`, cut to a length that suits a message.
pub(crate) fn shortened(text: &str) -> Cow<'_, str> {
    match text.char_indices().nth(80) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

/// A problem whose line and column have not been worked out, since that costs a scan of the file.
#[derive(Clone, Debug)]
pub(crate) struct Fault {
    pub(crate) mark: Mark,
    pub(crate) diagnostic: Box<Diagnostic>,
}

impl Fault {
    #[cold]
    pub(crate) fn new(mark: Mark, message: impl Into<String>) -> Self {
        Self { mark, diagnostic: Box::new(Diagnostic::error(message)) }
    }

    /// The error for a `written` name that is not among the `known` ones.
    #[cold]
    pub(crate) fn unknown(mark: Mark, what: &str, written: &str, known: &[&str]) -> Self {
        let help = match nearest(written, known.iter().copied()) {
            Some(name) => format!("did you mean `{name}`?"),
            None if known.is_empty() => "there are none to choose from".to_owned(),
            None => format!("the choices are `{}`", known.join("`, `")),
        };
        Self::new(mark, format!("unknown {what} `{}`", shortened(written))).with_help(help)
    }

    #[cold]
    pub(crate) fn mismatch(expected: &str, found: &Value<'_>) -> Self {
        Self::new(found.mark, format!("expected {expected}, found {}", found.description()))
    }

    #[cold]
    pub(crate) fn repeated(mark: Mark, key: &str) -> Self {
        Self::new(mark, format!("`{}` is given twice", shortened(key))).with_help("remove one of them")
    }

    pub(crate) fn with_help(mut self, help: impl Into<String>) -> Self {
        *self.diagnostic = self.diagnostic.with_help(help);
        self
    }

    /// The diagnostic, for a fault found in the whole `text` of `file`.
    pub(crate) fn locate(self, file: &Path, text: &str) -> Diagnostic {
        match self.diagnostic.place() {
            // The fault is in a data file that `text` names.
            Some(_) => *self.diagnostic,
            None => self.diagnostic.at(Place::in_text(file, text, self.mark.offset as usize)),
        }
    }
}
