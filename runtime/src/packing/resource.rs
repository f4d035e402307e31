//! A resource as bytes.

use std::borrow::Cow;

use super::{Blobs, FittedTypes, TypeList, decode_value};
use crate::component::ComponentType;
use crate::data::{DecodeTokens, Decoder, EncodeTokens, Encoder};
use crate::diagnostic::Result;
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

    pub(crate) fn read(bytes: &mut Decoder<'a>, types: &FittedTypes, blobs: &mut Blobs) -> Result<Self> {
        let fitted = types.take_resource(bytes)?;
        Ok(Self(fitted.ty, fitted.update(bytes.take_counted()?, 1, blobs)?))
    }

    /// A value of the first of `types`.
    pub(crate) fn of_first(value: &'a [u8], types: &FittedTypes, blobs: &mut Blobs) -> Result<Self> {
        let fitted = types.take_resource(&mut Decoder::plain(&[0]))?;
        Ok(Self(fitted.ty, fitted.update(value, 1, blobs)?))
    }

    pub(crate) fn decode(&self, tokens: &mut dyn DecodeTokens) -> Result<ComponentValue> {
        decode_value(self.0, &self.1, tokens)
    }
}
