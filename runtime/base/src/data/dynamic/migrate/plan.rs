//! Planning a migration, by comparing a stored shape with the program's.
//!
//! Fields and variants are matched by name, and names of types do not count. Where the program's type has earlier
//! types, the stored shape is tried against each, and goes to the one at the least [`Distance`].

use std::borrow::Cow;
use std::ops::AddAssign;

use foldhash::HashMap;

use super::{FieldOrigin, Fields, Length, Migration, MigrationStep, StepId, VariantStep, Widening};
use crate::data::{Decoder, EarlierType, Field, Mismatch, Scalar, Schema, Shape, ShapeId, Variant};

const KEEP_THE_OLD_TYPE: &str = "keep the old type under another name, write `From` for it, and mark the new one \
                                 `#[data(from = Old)]`; or write the file again with this program";

impl Migration {
    /// Plans how to read values of the `stored` shape as the program's `own`.
    pub fn plan(stored: (&Schema, ShapeId), own: (&Schema, ShapeId)) -> Result<Self, Mismatch> {
        Planner::new(stored.0, own.0).finish(stored.1, own.1)
    }

    /// As [`Self::plan`], but a list whose elements do not fit is refused only if it has any.
    pub fn plan_for_empty_lists(
        stored: (&Schema, ShapeId),
        own: (&Schema, ShapeId),
    ) -> Result<Self, Mismatch> {
        Planner { allows_empty_lists: true, ..Planner::new(stored.0, own.0) }.finish(stored.1, own.1)
    }

    /// Refuses a migration that could never run, because its old type has the shape of the new one.
    pub fn check_earlier_types(schema: &Schema) -> Result<(), Mismatch> {
        let mut schema = Cow::Borrowed(schema);
        let mut next = 0;
        // Describing an earlier type adds those before it.
        while let Some(&earlier) = schema.earlier_types.get(next) {
            next += 1;
            if earlier.always_converts {
                continue;
            }
            let old = (earlier.describe)(schema.to_mut());
            if Self::plan((&schema, old), (&schema, earlier.of)).is_ok_and(|plan| !plan.changes_bytes) {
                let problem = format!(
                    "has a migration from {} that can never run, since the new type has the same shape",
                    kind_of(&schema[old])
                );
                let remedy = "rename the field whose meaning has changed, so that old values can be told from new ones";
                return Err(Mismatch::new(problem, remedy));
            }
        }
        Ok(())
    }
}

/// How much two compatible shapes differ. One loss outweighs any number of adjustments.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Distance {
    /// Stored fields and variants that have no place.
    losses: u32,
    /// Defaults, aliases, new variants and wider types.
    adjustments: u32,
}

impl Distance {
    const NONE: Self = Self { losses: 0, adjustments: 0 };
    const LOSS: Self = Self { losses: 1, adjustments: 0 };
    const ADJUSTMENT: Self = Self { losses: 0, adjustments: 1 };
}

impl AddAssign for Distance {
    fn add_assign(&mut self, other: Self) {
        self.losses = self.losses.saturating_add(other.losses);
        self.adjustments = self.adjustments.saturating_add(other.adjustments);
    }
}

/// A stored shape, and one of the program's.
type Pair = (ShapeId, ShapeId);

struct Planner<'a> {
    stored: &'a Schema,
    /// The program's schema, to which earlier types are added as they are needed.
    own: Cow<'a, Schema>,
    allows_empty_lists: bool,
    migration: Migration,
    /// The pair of each step.
    pairs: Vec<Pair>,
    /// A pair that is still being planned counts as fitting exactly, which ends the recursion of a recursive type.
    planned: HashMap<Pair, Result<(StepId, Distance), Mismatch>>,
    unfinished: Vec<Pair>,
    /// The total distance so far within the innermost unfinished pair.
    distance: Distance,
}

impl<'a> Planner<'a> {
    fn new(stored: &'a Schema, own: &'a Schema) -> Self {
        Self {
            stored,
            own: Cow::Borrowed(own),
            allows_empty_lists: false,
            migration: Migration { steps: Vec::new(), changes_bytes: false },
            pairs: Vec::new(),
            planned: HashMap::default(),
            unfinished: Vec::new(),
            distance: Distance::NONE,
        }
    }

    fn finish(mut self, stored: ShapeId, own: ShapeId) -> Result<Migration, Mismatch> {
        self.plan(stored, own)?;
        Ok(self.migration)
    }

    /// Notes a difference that shows in the bytes.
    fn differs_by(&mut self, distance: Distance) {
        self.distance += distance;
        self.migration.changes_bytes = true;
    }

    fn plan(&mut self, stored: ShapeId, own: ShapeId) -> Result<StepId, Mismatch> {
        let pair = (stored, own);
        if !self.planned.contains_key(&pair) {
            let outcome = self.plan_new(pair);
            self.planned.insert(pair, outcome);
        }
        let (step, distance) = self.planned[&pair].clone()?;
        self.distance += distance;
        Ok(step)
    }

    fn plan_new(&mut self, pair: Pair) -> Result<(StepId, Distance), Mismatch> {
        if self.unfinished.len() == Decoder::MAX_DEPTH as usize {
            return Err(Mismatch::new("is nested too deeply".to_owned(), "write the file again"));
        }
        let id = StepId(self.pairs.len());
        self.pairs.push(pair);
        self.migration.steps.push((pair.0, MigrationStep::Copy));
        self.planned.insert(pair, Ok((id, Distance::NONE)));
        self.unfinished.push(pair);
        let outcome = self.nearest_step(pair);
        self.unfinished.pop();
        let (step, distance) = outcome.inspect_err(|_| self.forget_from(id))?;
        self.migration.steps[id.0].1 = step;
        Ok((id, distance))
    }

    /// Drops a failed step and all later ones, which may depend on it.
    fn forget_from(&mut self, failed: StepId) {
        self.migration.steps.truncate(failed.0);
        for pair in self.pairs.drain(failed.0..) {
            self.planned.remove(&pair);
        }
    }

    fn measured(
        &mut self,
        plan: impl FnOnce(&mut Self) -> Result<MigrationStep, Mismatch>,
    ) -> Result<(MigrationStep, Distance), Mismatch> {
        let outer = std::mem::take(&mut self.distance);
        let outcome = plan(self);
        let distance = std::mem::replace(&mut self.distance, outer);
        Ok((outcome?, distance))
    }

    /// In a tie the program's own type wins, and then the earlier type that is listed first.
    fn nearest_step(&mut self, (stored, own): Pair) -> Result<(MigrationStep, Distance), Mismatch> {
        let earlier_types: Vec<EarlierType> =
            self.own.earlier_types.iter().filter(|earlier| earlier.of == own).copied().collect();
        let mut nearest = match earlier_types.iter().any(|earlier| earlier.always_converts) {
            true => Err(self.changed_kind(stored, own)),
            false => self.measured(|planner| planner.direct_step(stored, own)),
        };
        for earlier in earlier_types {
            if matches!(nearest, Ok((_, Distance::NONE))) {
                break;
            }
            let shape = (earlier.describe)(self.own.to_mut());
            // Two types that each migrate from the other would go round for ever.
            if self.unfinished.contains(&(stored, shape)) {
                continue;
            }
            let converted = self.measured(|planner| {
                Ok(MigrationStep::Convert(planner.plan(stored, shape)?, earlier.convert))
            });
            if let Ok((step, distance)) = converted
                && !nearest.as_ref().is_ok_and(|(_, least)| *least <= distance)
            {
                self.migration.changes_bytes = true;
                nearest = Ok((step, distance));
            }
        }
        nearest
    }

    fn direct_step(&mut self, stored_id: ShapeId, own_id: ShapeId) -> Result<MigrationStep, Mismatch> {
        use Shape::*;
        let stored = &self.stored[stored_id];
        let own = &self.own[own_id].clone();
        let step = match (stored, own) {
            (Text, Text) | (Entity, Entity) | (Foreign, Foreign) => Some(MigrationStep::Copy),
            (&Scalar(stored), &Scalar(own)) => self.numbers(stored, own, 1),
            (Vector { name: old_name, scalar: old_scalar, len: old_len }, Vector { name, scalar, len })
                if vector_family(old_name) == vector_family(name) && old_len == len =>
            {
                self.numbers(*old_scalar, *scalar, *len)
            }
            (&Blob(stored), &Blob(own)) => Some(MigrationStep::Blob(self.plan(stored, own)?)),
            (&Option(stored), &Option(own)) => Some(MigrationStep::Option(self.plan(stored, own)?)),
            (_, &Option(own)) => {
                self.differs_by(Distance::ADJUSTMENT);
                Some(MigrationStep::IntoSome(self.plan(stored_id, own)?))
            }
            (&List(stored), &List(own)) => {
                Some(MigrationStep::Repeat(vec![self.element(stored, own)?], Length::Counted))
            }
            (&Array(stored, len), &List(own)) => {
                self.differs_by(Distance::ADJUSTMENT);
                Some(MigrationStep::Repeat(vec![self.plan(stored, own)?], Length::NewlyCounted(len)))
            }
            (&Array(stored, old_len), &Array(own, len)) if old_len == len => {
                Some(MigrationStep::Repeat(vec![self.plan(stored, own)?], Length::Fixed(len)))
            }
            (&Map(old_key, old_value), &Map(key, value)) => Some(MigrationStep::Repeat(
                vec![self.plan(old_key, key)?, self.plan(old_value, value)?],
                Length::Counted,
            )),
            (Tuple(stored), Tuple(own)) if stored.len() == own.len() => {
                let members = stored.iter().zip(own).map(|(&stored, &own)| self.plan(stored, own));
                Some(MigrationStep::Repeat(members.collect::<Result<_, _>>()?, Length::Fixed(1)))
            }
            (Struct { fields: stored, .. }, Struct { fields: own, .. }) => {
                Some(MigrationStep::Struct(self.fields(stored, own)?))
            }
            (Enum { variants: stored, .. }, Enum { variants: own, .. }) => {
                Some(MigrationStep::Enum(self.variants(stored, own)?))
            }
            _ => None,
        };
        step.ok_or_else(|| self.changed_kind(stored_id, own_id))
    }

    fn changed_kind(&self, stored: ShapeId, own: ShapeId) -> Mismatch {
        let problem = format!(
            "was stored as {}, but is now {}",
            kind_of(&self.stored[stored]),
            kind_of(&self.own[own])
        );
        Mismatch::new(problem, KEEP_THE_OLD_TYPE)
    }

    fn numbers(&mut self, stored: Scalar, own: Scalar, count: usize) -> Option<MigrationStep> {
        if stored == own {
            return Some(MigrationStep::Copy);
        }
        let widening = Widening::between(stored, own)?;
        self.differs_by(Distance::ADJUSTMENT);
        Some(MigrationStep::Widen(widening, count))
    }

    fn element(&mut self, stored: ShapeId, own: ShapeId) -> Result<StepId, Mismatch> {
        match self.plan(stored, own) {
            Err(mismatch) if self.allows_empty_lists => {
                self.differs_by(Distance::LOSS);
                self.pairs.push((stored, own));
                self.migration.steps.push((stored, MigrationStep::Refuse(mismatch)));
                Ok(StepId(self.pairs.len() - 1))
            }
            outcome => outcome,
        }
    }

    fn variants(&mut self, stored: &[Variant], own: &[Variant]) -> Result<Vec<VariantStep>, Mismatch> {
        if own.len() > stored.len() {
            self.distance += Distance::ADJUSTMENT;
        }
        stored.iter().enumerate().map(|(at, variant)| self.variant(at, variant, own)).collect()
    }

    fn variant(&mut self, at: usize, stored: &Variant, own: &[Variant]) -> Result<VariantStep, Mismatch> {
        let by_name = own.iter().position(|variant| variant.name == stored.name);
        let by_alias = || own.iter().position(|variant| variant.aliases.contains(&&*stored.name));
        let Some(index) = by_name.or_else(by_alias) else {
            self.differs_by(Distance::LOSS);
            let problem = format!("no longer has the variant `{}`", stored.name);
            let remedy = "if the variant was renamed, give it `#[data(alias = \"…\")]`; if it is gone, say what \
                          becomes of it with `#[data(from = OldEnum)]`";
            return Ok(VariantStep::Gone(Mismatch::new(problem, remedy)));
        };
        if by_name.is_none() {
            self.distance += Distance::ADJUSTMENT;
        }
        self.migration.changes_bytes |= index != at;
        let fields =
            self.fields(&stored.fields, &own[index].fields).map_err(|error| error.under(&stored.name))?;
        Ok(VariantStep::Kept { name: own[index].name.clone(), index, fields })
    }

    fn fields(&mut self, stored: &[Field], own: &[Field]) -> Result<Fields, Mismatch> {
        let mut origins = Vec::new();
        let mut is_taken = vec![false; stored.len()];
        for (index, field) in own.iter().enumerate() {
            let found = find_stored(field, stored, own);
            self.migration.changes_bytes |= found != Some(index);
            if found.is_none_or(|at| stored[at].name != field.name) {
                self.distance += Distance::ADJUSTMENT;
            }
            origins.push(match (found, field.value_if_new()) {
                (Some(at), _) => {
                    is_taken[at] = true;
                    let step =
                        self.plan(stored[at].shape, field.shape).map_err(|error| error.under(&field.name))?;
                    FieldOrigin::Stored { name: field.name.clone(), at, step }
                }
                (None, Some(default)) => FieldOrigin::Default(default),
                (None, None) => {
                    let remedy =
                        "give a new field `#[data(default)]`, and a renamed one `#[data(alias = \"…\")]`";
                    return Err(Mismatch::new("was not stored and has no default".to_owned(), remedy)
                        .under(&field.name));
                }
            });
        }
        let is_new = |(_, origin): &(&Field, &FieldOrigin)| matches!(origin, FieldOrigin::Default(_));
        let new = own.iter().zip(&origins).find(is_new).map(|(field, _)| &field.name);
        let &(_, owner) = self.unfinished.last().expect("fields belong to a pair that is being planned");
        let mut dropped = Vec::new();
        for (field, _) in stored.iter().zip(is_taken).filter(|&(_, is_taken)| !is_taken) {
            self.differs_by(Distance::LOSS);
            let is_retired =
                self.own.retired_fields.iter().any(|&(of, name)| of == owner && field.name == name);
            dropped.push((field.name.clone(), new.filter(|_| !is_retired).cloned()));
        }
        Ok(Fields { stored: stored.iter().map(|field| field.shape).collect(), origins, dropped })
    }
}

/// The index of `field` among the `stored` fields: by name, or else by an alias that none of its `siblings` has as
/// its name.
fn find_stored(field: &Field, stored: &[Field], siblings: &[Field]) -> Option<usize> {
    let is_free = |name: &&str| siblings.iter().all(|sibling| sibling.name != *name);
    let aliases = field.aliases.iter().copied().filter(is_free);
    std::iter::once(&*field.name)
        .chain(aliases)
        .find_map(|name| stored.iter().position(|old| old.name == name))
}

/// `Vec3` for `Vec3A`, `DVec3`, `IVec3` and `UVec3`: they differ only in alignment and in their scalar.
fn vector_family(name: &str) -> &str {
    name.trim_end_matches('A').trim_start_matches(['D', 'I', 'U'])
}

fn kind_of(shape: &Shape) -> String {
    match shape {
        Shape::Scalar(scalar) => format!("`{scalar:?}`").to_lowercase(),
        Shape::Vector { name, .. } => format!("`{name}`"),
        Shape::Foreign => "a serde value".to_owned(),
        Shape::Struct { name, .. } if name == Shape::SERDE_FIELD => "a serde value".to_owned(),
        Shape::Struct { name, .. } => format!("the struct `{name}`"),
        Shape::Enum { name, .. } => format!("the enum `{name}`"),
        Shape::Tuple(members) => format!("a tuple of {}", members.len()),
        Shape::Array(_, len) => format!("an array of {len}"),
        Shape::Text => "text".to_owned(),
        Shape::Entity => "an entity".to_owned(),
        Shape::Option(_) => "an option".to_owned(),
        Shape::List(_) => "a list".to_owned(),
        Shape::Map(..) => "a map".to_owned(),
        Shape::Blob(_) => "a blob".to_owned(),
    }
}
