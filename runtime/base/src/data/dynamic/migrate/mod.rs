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

    /// The stored fields that have no place in the program's type. A type that occurs twice is listed once.
    pub fn dropped_fields(&self) -> Vec<DroppedField> {
        let mut dropped = Vec::new();
        let mut is_seen = vec![false; self.steps.len()];
        let mut pending = vec![(StepId::WHOLE_VALUE, String::new())];
        while let Some((step, path)) = pending.pop() {
            if std::mem::replace(&mut is_seen[step.0], true) {
                continue;
            }
            let mut enter = |fields: &Fields, path: &str| {
                for (name, successor) in &fields.dropped {
                    dropped
                        .push(DroppedField { path: format!("{path}.{name}"), successor: successor.clone() });
                }
                for origin in &fields.origins {
                    if let FieldOrigin::Stored { name, step, .. } = origin {
                        pending.push((*step, format!("{path}.{name}")));
                    }
                }
            };
            match &self.steps[step.0].1 {
                MigrationStep::Struct(fields) => enter(fields, &path),
                MigrationStep::Enum(variants) => {
                    for variant in variants {
                        if let VariantStep::Kept { name, fields, .. } = variant {
                            enter(fields, &format!("{path}.{name}"));
                        }
                    }
                }
                MigrationStep::Repeat(steps, _) => {
                    pending.extend(steps.iter().map(|&step| (step, path.clone())))
                }
                MigrationStep::Option(inner)
                | MigrationStep::IntoSome(inner)
                | MigrationStep::Blob(inner)
                | MigrationStep::Convert(inner, _) => pending.push((*inner, path)),
                MigrationStep::Copy | MigrationStep::Widen(..) | MigrationStep::Refuse(_) => {}
            }
        }
        dropped
    }
}

/// A stored field that the program's type does not have.
#[derive(Debug)]
pub struct DroppedField {
    /// The path to the field, such as `.stats.speed`.
    pub path: String,
    /// A new field beside it, which may be the same one renamed. `None` if the field is retired.
    pub successor: Option<Label>,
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
    /// Copies the token. The content follows this step when the blob is read.
    Blob(StepId),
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
    /// The name of each stored field that has no place, and its [successor](DroppedField::successor).
    dropped: Vec<(Label, Option<Label>)>,
}

#[derive(Debug)]
enum FieldOrigin {
    Stored { name: Label, at: usize, step: StepId },
    Default(fn(&mut Encoder<'_>)),
}
