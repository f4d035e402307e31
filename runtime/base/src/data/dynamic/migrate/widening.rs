//! Numbers that have become wider.

use crate::data::{Decoder, Malformed, Scalar};

/// A pair of scalars, of which the second holds every value of the first exactly.
#[derive(Clone, Copy, Debug)]
pub(super) struct Widening {
    from: Scalar,
    to: Scalar,
}

#[derive(Clone, Copy, PartialEq)]
enum NumberKind {
    Unsigned,
    Signed,
    Float,
}

fn kind_of(scalar: Scalar) -> Option<NumberKind> {
    use Scalar::*;
    match scalar {
        U8 | U16 | U32 | U64 | U128 => Some(NumberKind::Unsigned),
        I8 | I16 | I32 | I64 | I128 => Some(NumberKind::Signed),
        F32 | F64 => Some(NumberKind::Float),
        Bool | Char => None,
    }
}

impl Widening {
    pub(super) fn between(from: Scalar, to: Scalar) -> Option<Self> {
        // A float has more bits of precision than any integer of half its size.
        let keeps_kind = match (kind_of(from)?, kind_of(to)?) {
            (NumberKind::Unsigned, _) | (_, NumberKind::Float) | (NumberKind::Signed, NumberKind::Signed) => {
                true
            }
            (NumberKind::Signed | NumberKind::Float, _) => false,
        };
        (keeps_kind && to.size() > from.size()).then_some(Self { from, to })
    }

    /// Rewrites the next number of `stored`.
    pub(super) fn apply(self, stored: &mut Decoder<'_>, out: &mut Vec<u8>) -> Result<(), Malformed> {
        if self.from == Scalar::F32 {
            let number = f32::from_le_bytes(*stored.take_array()?);
            out.extend(f64::from(number).to_le_bytes());
            return Ok(());
        }
        let narrow = stored.take(self.from.size())?;
        let is_negative = kind_of(self.from) == Some(NumberKind::Signed) && narrow[narrow.len() - 1] >= 0x80;
        let mut wide = [if is_negative { 0xff } else { 0 }; size_of::<i128>()];
        wide[..narrow.len()].copy_from_slice(narrow);
        match self.to {
            Scalar::F32 => out.extend((i128::from_le_bytes(wide) as f32).to_le_bytes()),
            Scalar::F64 => out.extend((i128::from_le_bytes(wide) as f64).to_le_bytes()),
            integer => out.extend(&wide[..integer.size()]),
        }
        Ok(())
    }
}
