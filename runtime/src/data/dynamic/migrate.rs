//! Reading values that were stored when their type had another shape.

use foldhash::HashMap;

use super::Walk;
use crate::data::{Data, Decoder, Encoder, Field, Malformed, Schema, Shape, ShapeId, Variant};

/// How to turn values of a stored shape into values of the program's.
#[derive(Debug)]
pub(crate) struct Migration {
    /// The first is for the whole value. They refer to one another by index, in cycles for recursive types.
    steps: Vec<(ShapeId, Step)>,
    changes_bytes: bool,
}

#[derive(Debug)]
enum Step {
    Copy,
    Option(usize),
    /// Groups of steps: so many, or a count of them.
    Repeat(Vec<usize>, Option<usize>),
    Struct(Fields),
    /// For each stored variant, its new index.
    Enum(Vec<(usize, Fields)>),
}

#[derive(Debug)]
struct Fields {
    /// For each stored field: its shape, and its step unless it was removed.
    stored: Vec<(ShapeId, Option<usize>)>,
    sources: Vec<Source>,
}

#[derive(Debug)]
enum Source {
    Stored(usize),
    Default(fn(&mut Encoder<'_>)),
}

/// Why a stored shape does not fit.
#[derive(Debug)]
pub(crate) struct Mismatch {
    /// Such as `.stats.speed`.
    pub(crate) path: String,
    pub(crate) problem: String,
    pub(crate) remedy: &'static str,
}

impl Mismatch {
    fn new(problem: String, remedy: &'static str) -> Self {
        Self { path: String::new(), problem, remedy }
    }

    fn under(mut self, name: &str) -> Self {
        self.path.insert_str(0, &format!(".{name}"));
        self
    }
}

impl Migration {
    pub(crate) fn plan(stored: (&Schema, ShapeId), own: (&Schema, ShapeId)) -> Result<Self, Mismatch> {
        let migration = Self { steps: Vec::new(), changes_bytes: false };
        let mut planner =
            Planner { stored: stored.0, own: own.0, planned: HashMap::default(), depth: 0, migration };
        planner.plan(stored.1, own.1)?;
        Ok(planner.migration)
    }

    /// Whether stored bytes must go through [`Self::apply`] before they are decoded.
    pub(crate) fn changes_bytes(&self) -> bool {
        self.changes_bytes
    }

    /// Rewrites the next value of `stored`. References keep their tokens.
    pub(crate) fn apply(&self, stored: &mut Walk, out: &mut Encoder) -> Result<(), Malformed> {
        self.run(0, stored, out)
    }

    fn run(&self, step: usize, walk: &mut Walk, out: &mut Encoder) -> Result<(), Malformed> {
        let (shape, step) = &self.steps[step];
        walk.enter(*shape, |walk, _| match step {
            Step::Copy => walk.take(*shape).map(|bytes| out.put(bytes)),
            Step::Option(inner) => {
                let is_some = bool::decode(&mut walk.bytes)?;
                is_some.encode(out);
                if is_some { self.run(*inner, walk, out) } else { Ok(()) }
            }
            Step::Repeat(group, len) => {
                let len = match *len {
                    Some(len) => len,
                    None => walk.bytes.take_list_len().inspect(|&len| out.put_count(len))?,
                };
                (0..len).try_for_each(|_| group.iter().try_for_each(|&step| self.run(step, walk, out)))
            }
            Step::Struct(fields) => self.run_fields(fields, walk, out),
            Step::Enum(variants) => {
                let (index, fields) = variants.get(walk.bytes.take_count()?).ok_or(Malformed::Variant)?;
                out.put_count(*index);
                self.run_fields(fields, walk, out)
            }
        })
    }

    fn run_fields<'a>(
        &self,
        fields: &Fields,
        walk: &mut Walk<'a>,
        out: &mut Encoder,
    ) -> Result<(), Malformed> {
        let values =
            fields.stored.iter().map(|&(shape, _)| walk.take(shape)).collect::<Result<Vec<_>, _>>()?;
        let after = std::mem::replace(&mut walk.bytes, Decoder::plain(&[]));
        for source in &fields.sources {
            match *source {
                Source::Stored(at) => {
                    walk.bytes = Decoder::plain(values[at]);
                    self.run(fields.stored[at].1.expect("a source has a step"), walk, out)?;
                }
                Source::Default(encode) => encode(out),
            }
        }
        walk.bytes = after;
        Ok(())
    }
}

struct Planner<'a> {
    stored: &'a Schema,
    own: &'a Schema,
    planned: HashMap<(ShapeId, ShapeId), usize>,
    depth: u32,
    migration: Migration,
}

const BAKE_AGAIN: &str =
    "write the file again with this program, or give the changed field a new name and a default";

impl Planner<'_> {
    fn plan(&mut self, stored: ShapeId, own: ShapeId) -> Result<usize, Mismatch> {
        if let Some(&index) = self.planned.get(&(stored, own)) {
            return Ok(index);
        }
        if self.depth == Decoder::MAX_DEPTH {
            return Err(Mismatch::new("is nested too deeply".to_owned(), BAKE_AGAIN));
        }
        let index = self.migration.steps.len();
        self.migration.steps.push((stored, Step::Copy));
        self.planned.insert((stored, own), index);
        self.depth += 1;
        self.migration.steps[index].1 = self.step(&self.stored[stored], &self.own[own])?;
        self.depth -= 1;
        Ok(index)
    }

    fn step(&mut self, stored: &Shape, own: &Shape) -> Result<Step, Mismatch> {
        use Shape::*;
        Ok(match (stored, own) {
            (Scalar(stored), Scalar(own)) if stored == own => Step::Copy,
            (Text, Text) | (Entity, Entity) | (Foreign, Foreign) => Step::Copy,
            // The aligned forms, such as `Vec3A`, hold the same numbers.
            (Vector { name: old, scalar: was, len: had }, Vector { name, scalar, len })
                if (old.trim_end_matches('A'), was, had) == (name.trim_end_matches('A'), scalar, len) =>
            {
                Step::Copy
            }
            // The content is migrated when the blob is read; it is planned here for the sake of its errors.
            (&Blob(stored), &Blob(own)) => self.plan(stored, own).map(|_| Step::Copy)?,
            (&Option(stored), &Option(own)) => Step::Option(self.plan(stored, own)?),
            (&List(stored), &List(own)) => Step::Repeat(vec![self.plan(stored, own)?], None),
            (&Array(stored, had), &Array(own, len)) if had == len => {
                Step::Repeat(vec![self.plan(stored, own)?], Some(len))
            }
            (&Map(old_key, old_value), &Map(key, value)) => {
                Step::Repeat(vec![self.plan(old_key, key)?, self.plan(old_value, value)?], None)
            }
            (Tuple(stored), Tuple(own)) if stored.len() == own.len() => {
                let members = stored.iter().zip(own).map(|(&stored, &own)| self.plan(stored, own));
                Step::Repeat(members.collect::<Result<_, _>>()?, Some(1))
            }
            (Struct { fields: stored, .. }, Struct { fields: own, .. }) => {
                Step::Struct(self.fields(stored, own)?)
            }
            (Enum { variants: stored, .. }, Enum { variants: own, .. }) => {
                let variants = stored.iter().enumerate().map(|(at, variant)| self.variant(at, variant, own));
                Step::Enum(variants.collect::<Result<_, _>>()?)
            }
            _ => {
                let problem = format!("was stored as {}, but is now {}", kind_of(stored), kind_of(own));
                return Err(Mismatch::new(problem, BAKE_AGAIN));
            }
        })
    }

    fn variant(&mut self, at: usize, stored: &Variant, own: &[Variant]) -> Result<(usize, Fields), Mismatch> {
        let by_name = own.iter().position(|variant| variant.name == stored.name);
        let index =
            by_name.or_else(|| own.iter().position(|variant| variant.aliases.contains(&&*stored.name)));
        let index = index.ok_or_else(|| {
            let problem = format!("no longer has the variant `{}`", stored.name);
            Mismatch::new(problem, "if the variant was renamed, give it `#[data(alias = \"…\")]`")
        })?;
        self.migration.changes_bytes |= index != at;
        Ok((
            index,
            self.fields(&stored.fields, &own[index].fields).map_err(|error| error.under(&stored.name))?,
        ))
    }

    fn fields(&mut self, stored: &[Field], own: &[Field]) -> Result<Fields, Mismatch> {
        let mut fields =
            Fields { stored: stored.iter().map(|field| (field.shape, None)).collect(), sources: Vec::new() };
        self.migration.changes_bytes |= stored.len() != own.len();
        for (index, field) in own.iter().enumerate() {
            let is_free = |name: &str| own.iter().all(|other| other.name != name);
            let aliases = field.aliases.iter().copied().filter(|alias| is_free(alias));
            let mut names = std::iter::once(&*field.name).chain(aliases);
            let found = names.find_map(|name| stored.iter().position(|old| old.name == name));
            self.migration.changes_bytes |= found != Some(index);
            fields.sources.push(match (found, field.default) {
                (Some(at), _) => {
                    let step =
                        self.plan(stored[at].shape, field.shape).map_err(|error| error.under(&field.name))?;
                    fields.stored[at].1 = Some(step);
                    Source::Stored(at)
                }
                (None, Some(default)) => Source::Default(default),
                (None, None) => {
                    let remedy =
                        "give a new field `#[data(default)]`, and a renamed one `#[data(alias = \"…\")]`";
                    return Err(Mismatch::new("was not stored and has no default".to_owned(), remedy)
                        .under(&field.name));
                }
            });
        }
        Ok(fields)
    }
}

fn kind_of(shape: &Shape) -> String {
    match shape {
        Shape::Scalar(scalar) => format!("`{scalar:?}`").to_lowercase(),
        Shape::Vector { name, .. } => format!("`{name}`"),
        Shape::Struct { name, .. } => format!("the struct `{name}`"),
        Shape::Enum { name, .. } => format!("the enum `{name}`"),
        Shape::Tuple(members) => format!("a tuple of {}", members.len()),
        Shape::Array(_, len) => format!("an array of {len}"),
        Shape::Text => "text".to_owned(),
        Shape::Entity => "an entity".to_owned(),
        Shape::Foreign => "a serde value".to_owned(),
        Shape::Option(_) => "an option".to_owned(),
        Shape::List(_) => "a list".to_owned(),
        Shape::Map(..) => "a map".to_owned(),
        Shape::Blob(_) => "a blob".to_owned(),
    }
}
