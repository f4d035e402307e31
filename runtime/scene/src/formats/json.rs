//! Typed access to a parsed JSON value, with errors that point into the file.

use std::cell::RefCell;

use foldhash::HashMap;
use kiln_ecs_base::diagnostic::{Error, Result};

use crate::import::{Import, Source, Spot};
use crate::syntax::{Entry, Kind, Mark, Value, parse};
use crate::value::{Authoring, Decoder};

/// An object with more keys gets an index, since a search for each of its many users would take quadratic time.
const MOST_KEYS_SEARCHED: usize = 64;

/// The place of each key among an object's entries.
type KeyIndex = HashMap<String, usize>;

/// The file that a value is in.
pub(super) struct Origin<'v> {
    source: &'v Source,
    /// False if the JSON is only a part of the file, so that its offsets mean nothing there.
    is_text: bool,
    /// By the address of the entries.
    wide_objects: RefCell<HashMap<*const (), KeyIndex>>,
}

impl<'v> Origin<'v> {
    pub(super) fn new(source: &'v Source, is_text: bool) -> Self {
        Self { source, is_text, wide_objects: RefCell::default() }
    }

    /// The first of the `entries` that has this key and is not null.
    fn find(&self, entries: &[Entry<'_>], key: &str) -> Option<usize> {
        let is_set = |entry: &Entry<'_>| !matches!(entry.value.kind, Kind::Null);
        if entries.len() <= MOST_KEYS_SEARCHED {
            return entries.iter().position(|entry| entry.key == key && is_set(entry));
        }
        let index = || {
            let set = entries.iter().enumerate().rev().filter(|(_, entry)| is_set(entry));
            set.map(|(at, entry)| (entry.key.to_string(), at)).collect()
        };
        self.wide_objects.borrow_mut().entry(entries.as_ptr().cast()).or_insert_with(index).get(key).copied()
    }

    fn spot(&self, mark: Mark) -> Spot {
        if self.is_text { self.source.at(mark.offset as usize) } else { self.source.whole() }
    }

    pub(super) fn parse<'t>(&self, text: &'t str, import: &Import<'_>) -> Result<Value<'t>> {
        let values = text.bytes().filter(|byte| matches!(byte, b',' | b'[' | b'{')).count();
        import.reserve((values * size_of::<Entry<'_>>()) as u64, &self.source.whole())?;
        parse(text, 0).map_err(|fault| self.spot(fault.mark).blame(*fault.diagnostic))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Json<'v> {
    pub(super) value: &'v Value<'v>,
    /// The key of this value, or of the list that holds it.
    pub(super) key: &'v str,
    origin: &'v Origin<'v>,
}

impl<'v> Json<'v> {
    pub(super) fn new(value: &'v Value<'v>, origin: &'v Origin<'v>) -> Self {
        Self { value, key: "the file", origin }
    }

    pub(super) fn spot(self) -> Spot {
        self.origin.spot(self.value.mark)
    }

    pub(super) fn fault(self, message: impl Into<String>) -> Error {
        self.spot().error(message.into())
    }

    fn mismatch(self, expected: &str) -> Error {
        self.fault(format!("in `{}`: expected {expected}, found {}", self.key, self.value.description()))
    }

    /// The values of an object, each with its key. Anything else has none.
    pub(super) fn members(self) -> impl Iterator<Item = Self> {
        let entries = self.value.entries().unwrap_or_default();
        entries.iter().map(move |Entry { key, value, .. }| Self { value, key, ..self })
    }

    pub(super) fn get(self, key: &str) -> Option<Self> {
        let entries = self.value.entries()?;
        let Entry { key, value, .. } = &entries[self.origin.find(entries, key)?];
        Some(Self { value, key, ..self })
    }

    pub(super) fn require(self, key: &str) -> Result<Self> {
        self.get(key).ok_or_else(|| self.mismatch(&format!("an object with `{key}`")))
    }

    #[cfg(feature = "gltf")]
    pub(super) fn extension(self, name: &str) -> Option<Self> {
        self.get("extensions")?.get(name)
    }

    pub(super) fn text(self) -> Result<&'v str> {
        self.value.as_text().ok_or_else(|| self.mismatch("text"))
    }

    pub(super) fn decode<T: Authoring>(self) -> Result<T> {
        let mut decoder = Decoder::new(None);
        decoder.value(self.value).ok_or_else(|| {
            let reason =
                decoder.faults.first().map_or("it has a bad value", |fault| fault.diagnostic.message());
            self.fault(format!("in `{}`: {reason}", self.key))
        })
    }

    #[cfg(any(feature = "gltf", feature = "ldtk"))]
    pub(super) fn required<T: Authoring>(self, key: &str) -> Result<T> {
        self.require(key)?.decode()
    }

    pub(super) fn optional<T: Authoring>(self, key: &str) -> Result<Option<T>> {
        self.get(key).map(Self::decode).transpose()
    }

    pub(super) fn items(self) -> Result<impl DoubleEndedIterator<Item = Self> + ExactSizeIterator> {
        let items = self.value.items().ok_or_else(|| self.mismatch("a list"))?;
        Ok(self.each(items))
    }

    /// The items under `key`; none if it is left out.
    pub(super) fn list(
        self,
        key: &str,
    ) -> Result<impl DoubleEndedIterator<Item = Self> + ExactSizeIterator + use<'v>> {
        let Some(list) = self.get(key) else { return Ok(self.each(&[])) };
        Ok(list.each(list.value.items().ok_or_else(|| list.mismatch("a list"))?))
    }

    fn each(self, items: &'v [Value<'v>]) -> impl DoubleEndedIterator<Item = Self> + ExactSizeIterator {
        items.iter().map(move |value| Self { value, ..self })
    }

    /// The item of the list under `key` that `index` points at, with that index.
    #[cfg(feature = "gltf")]
    pub(super) fn item(self, key: &'static str, index: Self) -> Result<(usize, Self)> {
        let at = index.decode::<usize>()?;
        let items = self.get(key).and_then(|list| list.value.items()).unwrap_or_default();
        let beyond = || index.fault(format!("index {at} is out of range: `{key}` has {} items", items.len()));
        Ok((at, Self { value: items.get(at).ok_or_else(beyond)?, key, ..self }))
    }
}
