//! Asking a JSON value for what glTF says it holds.

use crate::authoring::syntax::{Entry, Fault, Kind, Value};
use crate::authoring::value::{Authoring, Decoder};

#[derive(Clone, Copy)]
pub(super) struct Json<'v> {
    pub(super) value: &'v Value<'v>,
    /// The key that it, or the list that it is in, stands under.
    key: &'v str,
}

impl<'v> Json<'v> {
    pub(super) fn new(value: &'v Value<'v>) -> Self {
        Self { value, key: "the file" }
    }

    pub(super) fn fault(self, message: impl Into<String>) -> Fault {
        Fault::new(self.value.mark, message)
    }

    fn mismatch(self, expected: &str) -> Fault {
        self.fault(format!("in `{}`: expected {expected}, found {}", self.key, self.value.description()))
    }

    /// Nothing, if this is no object.
    pub(super) fn entries(self) -> &'v [Entry<'v>] {
        self.value.entries().unwrap_or_default()
    }

    pub(super) fn get(self, key: &str) -> Option<Self> {
        let entry = self
            .entries()
            .iter()
            .find(|entry| entry.key == key && !matches!(entry.value.kind, Kind::Null))?;
        Some(Self { value: &entry.value, key: &entry.key })
    }

    pub(super) fn require(self, key: &str) -> Result<Self, Fault> {
        self.get(key).ok_or_else(|| self.mismatch(&format!("an object with `{key}`")))
    }

    pub(super) fn extension(self, name: &str) -> Option<Self> {
        self.get("extensions")?.get(name)
    }

    pub(super) fn text(self) -> Result<&'v str, Fault> {
        self.value.as_text().ok_or_else(|| self.mismatch("text"))
    }

    pub(super) fn decode<T: Authoring>(self) -> Result<T, Fault> {
        let mut decoder = Decoder::new(None);
        decoder.value(self.value).ok_or_else(|| {
            let reason =
                decoder.faults.first().map_or("it has a bad value", |fault| fault.diagnostic.message());
            self.fault(format!("in `{}`: {reason}", self.key))
        })
    }

    pub(super) fn optional<T: Authoring>(self, key: &str) -> Result<Option<T>, Fault> {
        self.get(key).map(Self::decode).transpose()
    }

    /// The items under `key`; none if it is left out.
    pub(super) fn list(self, key: &str) -> Result<impl ExactSizeIterator<Item = Self> + use<'v>, Fault> {
        let list = self.get(key);
        let items =
            list.map_or(Ok(&[][..]), |list| list.value.items().ok_or_else(|| list.mismatch("a list")))?;
        let key = list.map_or("", |list| list.key);
        Ok(items.iter().map(move |value| Self { value, key }))
    }

    /// The item of the list under `key` that `index` points at, with that index.
    pub(super) fn item(self, key: &'static str, index: Self) -> Result<(usize, Self), Fault> {
        let at = index.decode::<usize>()?;
        let items = self.get(key).and_then(|list| list.value.items()).unwrap_or_default();
        let beyond = || index.fault(format!("index {at} is out of range: `{key}` has {} items", items.len()));
        Ok((at, Self { value: items.get(at).ok_or_else(beyond)?, key }))
    }
}
