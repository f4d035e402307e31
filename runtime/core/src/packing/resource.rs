//! A resource as bytes.

use std::borrow::Cow;

use kiln_ecs_base::data::{DecodeTokens, Decoder, EncodeTokens, Encoder};
use kiln_ecs_base::diagnostic::Result;

use super::{Blobs, FittedTypes, TypeList, decode_value};
use crate::component::ComponentType;
use crate::storage::{ComponentRef, ComponentValue};

/// In the shape that its type has now.
pub(crate) struct PackedResource<'a>(ComponentType, Cow<'a, [u8]>);

impl<'a> PackedResource<'a> {
    pub(crate) fn write(
        value: ComponentRef,
        types: &TypeList,
        out: &mut Encoder,
        tokens: &mut dyn EncodeTokens,
    ) {
        let mut bytes = Vec::new();
        value.encode(&mut Encoder::new(&mut bytes, tokens));
        types.put_type(value.ty(), out);
        out.put_counted(&bytes);
    }

    /// `None` for a resource that the program no longer keeps.
    pub(crate) fn read(
        bytes: &mut Decoder<'a>,
        types: &FittedTypes,
        blobs: &mut Blobs,
    ) -> Result<Option<Self>> {
        let at = bytes.take_count()?;
        Self::of_type(at, bytes.take_counted()?, types, blobs)
    }

    /// As [`Self::read`], for a value of the type at place `at` of `types`.
    pub(crate) fn of_type(
        at: usize,
        value: &'a [u8],
        types: &FittedTypes,
        blobs: &mut Blobs,
    ) -> Result<Option<Self>> {
        let Some(fitted) = types.resource(at, value)? else { return Ok(None) };
        Ok(Some(Self(fitted.ty, fitted.update(value, 1, blobs)?)))
    }

    pub(crate) fn decode(&self, tokens: &mut dyn DecodeTokens) -> Result<ComponentValue> {
        decode_value(self.0, &self.1, tokens)
    }
}
