//! Reading values that were stored when their type had another shape.
//!
//! `plan` compares the stored shape with the program's, and makes a [`MigrationStep`] for each pair of shapes that it
//! meets. Most mismatches are found there, before any value is read. `run` then follows the steps over stored bytes,
//! and writes the bytes that the program would have.

mod plan;
mod run;

use run::Widening;

use crate::data::shape::Label;
use crate::data::{Convert, DecodeTokens, EncodeTokens, Encoder, Mismatch, ShapeId};

/// How to turn values of a stored shape into values of the program's.
#[derive(Debug)]
pub struct Migration {
    /// Each step, with the stored shape that it reads. Steps refer to one another, in cycles for recursive types.
    steps: Vec<(ShapeId, MigrationStep)>,
    changes_bytes: bool,
}

impl Migration {
    /// Whether stored bytes must go through [`Self::apply`] before they are decoded.
    pub fn changes_bytes(&self) -> bool {
        self.changes_bytes
    }
}

/// Tokens for running the program's own conversions. Decoding a token and encoding it again must give the same token.
pub trait MigrationTokens: EncodeTokens + DecodeTokens {}

/// A place in [`Migration::steps`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct StepId(usize);

impl StepId {
    const WHOLE_VALUE: Self = Self(0);
}

#[derive(Debug)]
enum MigrationStep {
    Copy,
    /// Widens this many numbers.
    Widen(Widening, usize),
    Option(StepId),
    /// A value that has become optional.
    IntoSome(StepId),
    /// A list, array, map or tuple, whose entries each follow these steps.
    Repeat(Vec<StepId>, Length),
    Struct(Fields),
    /// For each stored variant.
    Enum(Vec<VariantStep>),
    /// Brings the value to an earlier type of the program's, which then converts it.
    Convert(StepId, Convert),
    /// A mismatch that is an error only if a value reaches this step.
    Refuse(Mismatch),
}

#[derive(Clone, Copy, Debug)]
enum Length {
    Fixed(usize),
    Counted,
    /// An array that has become a list.
    NewlyCounted(usize),
}

#[derive(Debug)]
enum VariantStep {
    Kept { name: Label, index: usize, fields: Fields },
    Gone(Mismatch),
}

#[derive(Debug)]
struct Fields {
    stored: Vec<ShapeId>,
    /// For each of the program's fields.
    origins: Vec<FieldOrigin>,
}

#[derive(Debug)]
enum FieldOrigin {
    Stored { name: Label, at: usize, step: StepId },
    Default(fn(&mut Encoder<'_>)),
}
