//! The state of one system, as a saved game holds it.

use crate::component::Registry;
use crate::data::{Data, DecodeTokens, Decoder, EncodeTokens, Encoder, Malformed};
use crate::diagnostic::Result;
use crate::packing::{Blobs, FittedTypes, PackedResource, StoredType, TypeList};
use crate::selection::Selection;
use crate::storage::{ComponentValue, Version};

/// `V` is a value, or the bytes of one.
pub(crate) struct SavedSystem<V = ComponentValue> {
    pub(crate) name: String,
    pub(crate) is_enabled: bool,
    pub(crate) is_running: bool,
    pub(crate) last_run: Version,
    pub(crate) kept: Vec<V>,
}

impl SavedSystem {
    /// Each system has a list of types of its own, so that the names of local state cannot clash between systems.
    pub(super) fn write(&self, out: &mut Encoder, tokens: &mut dyn EncodeTokens) -> Result<()> {
        let (types, mut bytes) = (TypeList::new(self.kept.iter().map(ComponentValue::ty))?, Vec::new());
        let state = &mut Encoder::plain(&mut bytes);
        (self.is_enabled, self.is_running, self.last_run.0).encode(state);
        types.write(state);
        state.put_count(self.kept.len());
        self.kept.iter().for_each(|value| PackedResource::write(value.as_ref(), &types, state, tokens));
        self.name.encode(out);
        out.put_counted(&bytes);
        Ok(())
    }
}

impl<'a> SavedSystem<PackedResource<'a>> {
    /// Reads the state of a system, unless it is none of those that are `known`.
    pub(super) fn read(
        bytes: &mut Decoder<'a>,
        known: &[SavedSystem],
        blobs: &mut Blobs,
    ) -> Result<Option<Self>> {
        let (name, state) = (String::decode(bytes)?, &mut Decoder::plain(bytes.take_counted()?));
        let Some(own) = known.iter().find(|system| system.name == name) else { return Ok(None) };
        let (is_enabled, is_running, last_run) = Data::decode(state)?;
        let mut registry = Registry::new(&Selection::none());
        own.kept.iter().for_each(|value| registry.add(value.ty()));
        let stored = StoredType::read_all(state)?;
        let types = FittedTypes::new(&stored, &registry).map_err(|error| error.in_system(&name))?;
        let kept = state.take_each(|state| PackedResource::read(state, &types, blobs))?;
        state.finish()?;
        Ok(Some(Self { name, is_enabled, is_running, last_run: Version(last_run), kept }))
    }

    pub(super) fn decode(self, now: Version, tokens: &mut dyn DecodeTokens) -> Result<SavedSystem> {
        let Self { name, is_enabled, is_running, last_run, kept } = self;
        if last_run > now {
            return Err(Malformed::Value.into());
        }
        let kept = kept.iter().map(|value| value.decode(tokens)).collect::<Result<_>>()?;
        Ok(SavedSystem { name, is_enabled, is_running, last_run, kept })
    }
}
