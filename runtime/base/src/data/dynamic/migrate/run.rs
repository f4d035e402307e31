//! Following the steps of a migration over stored bytes.

use super::{FieldOrigin, Fields, Length, Migration, MigrationStep, MigrationTokens, StepId, VariantStep};
use crate::data::dynamic::Walk;
use crate::data::dynamic::walk::ScalarValue;
use crate::data::{Convert, Data, Decoder, Encoder, Malformed, Scalar, Unreadable};

impl Migration {
    /// Rewrites the next value of `stored`. References keep their tokens.
    pub fn apply(
        &self,
        stored: &mut Walk,
        tokens: &mut dyn MigrationTokens,
        out: &mut Vec<u8>,
    ) -> Result<(), Unreadable> {
        Rewriter { migration: self, tokens, out }.value(StepId::WHOLE_VALUE, stored)
    }
}

struct Rewriter<'a> {
    migration: &'a Migration,
    tokens: &'a mut dyn MigrationTokens,
    out: &'a mut Vec<u8>,
}

type Rewritten = Result<(), Unreadable>;

impl Rewriter<'_> {
    fn encoder(&mut self) -> Encoder<'_> {
        Encoder::new(self.out, self.tokens)
    }

    fn value(&mut self, step: StepId, walk: &mut Walk) -> Rewritten {
        let (shape, step) = &self.migration.steps[step.0];
        if let MigrationStep::Copy | MigrationStep::Blob(_) = step {
            self.out.extend_from_slice(walk.take(*shape)?);
            return Ok(());
        }
        walk.enter(*shape, |walk, _| match step {
            MigrationStep::Copy | MigrationStep::Blob(_) => unreachable!("it was copied above"),
            MigrationStep::Widen(widening, count) => {
                Ok((0..*count).try_for_each(|_| widening.apply(walk, self.out))?)
            }
            MigrationStep::Option(inner) => {
                let is_some = bool::decode(&mut walk.bytes)?;
                self.option(is_some.then_some(*inner), walk)
            }
            MigrationStep::IntoSome(inner) => self.option(Some(*inner), walk),
            MigrationStep::Repeat(entry, length) => self.entries(entry, *length, walk),
            MigrationStep::Struct(fields) => self.fields(fields, walk),
            MigrationStep::Enum(variants) => self.variant(variants, walk),
            MigrationStep::Convert(earlier, convert) => self.converted(*earlier, *convert, walk),
            MigrationStep::Refuse(mismatch) => Err(mismatch.clone().into()),
        })
    }

    fn option(&mut self, inner: Option<StepId>, walk: &mut Walk) -> Rewritten {
        inner.is_some().encode(&mut self.encoder());
        inner.map_or(Ok(()), |inner| self.value(inner, walk))
    }

    fn entries(&mut self, entry: &[StepId], length: Length, walk: &mut Walk) -> Rewritten {
        let len = match length {
            Length::Fixed(len) | Length::NewlyCounted(len) => len,
            Length::Counted => walk.bytes.take_list_len()?,
        };
        if !matches!(length, Length::Fixed(_)) {
            self.encoder().put_count(len);
        }
        for _ in 0..len {
            for &step in entry {
                self.value(step, walk)?;
            }
        }
        Ok(())
    }

    fn variant(&mut self, variants: &[VariantStep], walk: &mut Walk) -> Rewritten {
        match variants.get(walk.bytes.take_count()?).ok_or(Malformed::Variant)? {
            VariantStep::Kept { name, index, fields } => {
                self.encoder().put_count(*index);
                self.fields(fields, walk).map_err(|error| error.under(name))
            }
            VariantStep::Gone(mismatch) => Err(mismatch.clone().into()),
        }
    }

    /// The fields may have been reordered, so all are found before any is rewritten.
    fn fields<'a>(&mut self, fields: &Fields, walk: &mut Walk<'a>) -> Rewritten {
        let values = fields.stored.iter().map(|&shape| walk.take(shape)).collect::<Result<Vec<_>, _>>()?;
        let after = std::mem::replace(&mut walk.bytes, Decoder::plain(&[]));
        for origin in &fields.origins {
            match origin {
                FieldOrigin::Stored { name, at, step } => {
                    walk.bytes = Decoder::plain(values[*at]);
                    self.value(*step, walk).map_err(|error| error.under(name))?;
                }
                FieldOrigin::Default(encode) => encode(&mut self.encoder()),
            }
        }
        walk.bytes = after;
        Ok(())
    }

    fn converted(&mut self, earlier: StepId, convert: Convert, walk: &mut Walk) -> Rewritten {
        let start = self.out.len();
        self.value(earlier, walk)?;
        let encode = Decoder::read_all(&self.out[start..], self.tokens, convert)?;
        self.out.truncate(start);
        encode(&mut self.encoder());
        Ok(())
    }
}

/// A pair of number types, of which the second holds every value of the first exactly.
#[derive(Clone, Copy, Debug)]
pub(super) struct Widening {
    from: Scalar,
    to: Scalar,
}

impl Widening {
    pub(super) fn between(from: Scalar, to: Scalar) -> Option<Self> {
        let fits = match to {
            // A float has more bits of precision than any integer of half its size.
            Scalar::F32 | Scalar::F64 => from.is_integer() || from == Scalar::F32,
            _ => to.is_integer() && from.is_integer() && (to.is_signed() || !from.is_signed()),
        };
        (fits && to.size() > from.size()).then_some(Self { from, to })
    }

    /// Rewrites the next number of `stored`.
    fn apply(self, stored: &mut Walk, out: &mut Vec<u8>) -> Result<(), Malformed> {
        let integer = match stored.take_scalar(self.from)? {
            ScalarValue::Signed(number) => number,
            ScalarValue::Unsigned(number) => number.cast_signed(),
            ScalarValue::F32(number) => {
                out.extend_from_slice(&f64::from(number).to_le_bytes());
                return Ok(());
            }
            _ => unreachable!("no other scalar can be widened"),
        };
        match self.to {
            Scalar::F32 => out.extend_from_slice(&(integer as f32).to_le_bytes()),
            Scalar::F64 => out.extend_from_slice(&(integer as f64).to_le_bytes()),
            wider => out.extend_from_slice(&integer.to_le_bytes()[..wider.size()]),
        }
        Ok(())
    }
}
