//! What a scene's id holds.

use super::{Data, Decoder, Encoder, Malformed, Schema, ShapeId};

/// Stored as one `u64`, with the serial in its low half.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SceneBits {
    /// Counts the scenes that a world has opened. It is state, so it goes back when the world does.
    pub serial: u32,
    /// Tells apart scenes that got one serial in different runs, or before and after a restore. It comes from the
    /// scene's path, which differs between machines, so the state hash leaves it out.
    pub tag: u32,
}

impl Data for SceneBits {
    fn describe(schema: &mut Schema) -> ShapeId {
        u64::describe(schema)
    }

    fn same(&self, other: &Self) -> bool {
        self == other
    }

    fn encode(&self, encoder: &mut Encoder<'_>) {
        let is_hashing = encoder.merges_nans;
        (self.serial, if is_hashing { 0 } else { self.tag }).encode(encoder);
    }

    fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Malformed> {
        let (serial, tag) = Data::decode(decoder)?;
        Ok(decoder.scene(Self { serial, tag }))
    }
}
