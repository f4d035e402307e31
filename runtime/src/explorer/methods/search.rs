//! Finding entities by name, component and value.
//!
//! Between frames, the game copies as many rows of the searched columns as its time slice allows. The copies are
//! filtered on the request's thread, which then asks for the next rows.

use std::cmp::Ordering;
use std::sync::Arc;
use std::time::{Duration, Instant};

use kiln_ecs_base::data::{FieldStyle, Scalar, Schema, Shape, ShapeId};
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;
use kiln_ecs_core::component::{ComponentType, Name};
use kiln_ecs_core::reflect::{Packed, find_component, parse_entity, pointer};
use kiln_ecs_core::storage::{ComponentRef, ComponentVec, Table};
use kiln_ecs_core::world::World;
use serde_json::{Value, json};

use super::arguments::{Arguments, refusal};
use super::rows::{self, PAGE, Row};
use crate::explorer::game::{FRAME_BUDGET, Game};

/// Values can be large, so a time slice starts with few rows between looks at the clock, and doubles the number.
const FIRST_BATCH_ROWS: usize = 8;
const MAX_BATCH_ROWS: usize = 1024;
/// After this long, a search returns what it has found and a cursor to go on from.
const TIME_LIMIT: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
enum Operator {
    Is(fn(Ordering) -> bool),
    Contains,
}

/// Two-character operators come first, so that they match before their prefixes.
const OPERATORS: [(&str, Operator); 8] = [
    ("==", Operator::Is(Ordering::is_eq)),
    ("<=", Operator::Is(Ordering::is_le)),
    (">=", Operator::Is(Ordering::is_ge)),
    ("!=", Operator::Is(Ordering::is_ne)),
    ("<", Operator::Is(Ordering::is_lt)),
    (">", Operator::Is(Ordering::is_gt)),
    ("=", Operator::Is(Ordering::is_eq)),
    ("~", Operator::Contains),
];

enum Term {
    Handle(Entity),
    /// Part of a name in lower case, or else the component of that name.
    Word(String, Option<ComponentType>),
    With(ComponentType),
    Without(ComponentType),
    Compare {
        ty: ComponentType,
        fields: Vec<String>,
        operator: Operator,
        operand: String,
    },
}

impl Term {
    fn parse(world: &World, word: &str) -> Result<Self> {
        let comparison =
            OPERATORS.iter().find_map(|&(sign, operator)| Some((word.split_once(sign)?, operator)));
        if let Some(((subject, operand), operator)) = comparison {
            let mut steps = subject.strip_prefix("kiln.").unwrap_or(subject).split('.');
            let ty = find_component(world, steps.next().unwrap_or_default())?;
            let data = ty.data()?;
            let fields: Vec<_> = steps.map(str::to_owned).collect();
            let is_numeric =
                leads_to_number(&data.schema, data.shape, &fields)? && matches!(operator, Operator::Is(_));
            if is_numeric && operand.parse::<f64>().is_err() {
                return Err(refusal(format!("`{subject}` is a number, and `{operand}` is not")));
            }
            return Ok(Self::Compare { ty, fields, operator, operand: operand.to_lowercase() });
        }
        if let Some(entity) = parse_entity(word).filter(|&entity| world.contains(entity)) {
            return Ok(Self::Handle(entity));
        }
        Ok(match word.split_at_checked(1) {
            Some(("+", name)) => Self::With(find_component(world, name)?),
            Some(("-", name)) => Self::Without(find_component(world, name)?),
            _ => {
                let ty = world.store().occupied_types().find(|ty| ty.short_name().eq_ignore_ascii_case(word));
                Self::Word(word.to_lowercase(), ty)
            }
        })
    }

    /// Copies the data needed to test `rows` of a table, or says that none of the rows can match.
    fn copy(&self, world: &World, table: &Table, rows: std::ops::Range<usize>) -> Option<TermData> {
        let presence = |ty| {
            let column = table.any_column_of(ty);
            let has = |row| column.is_some_and(|column| !column.is_vacant(row));
            if ty.can_be_vacant() {
                rows.clone().map(has).collect()
            } else {
                vec![column.is_some(); rows.len()]
            }
        };
        let values = |ty: ComponentType| match ty.is_shared() {
            true => table.value(ty, rows.start)?.as_slice().to_vec().ok(),
            false => table.values(ty)?.range(rows.clone()).to_vec().ok(),
        };
        let (flags, values) = match *self {
            Self::Handle(entity) if world.store().row_of(entity)?.0.id() != table.id() => return None,
            Self::Handle(entity) => (table.entities()[rows].iter().map(|&own| own == entity).collect(), None),
            Self::Word(_, Some(ty)) if !ty.is_sparse() && table.column_of(ty).is_some() => {
                (presence(ty), None)
            }
            Self::Word(_, ty) => {
                (ty.map_or(vec![false; rows.len()], presence), values(ComponentType::of::<Name>()))
            }
            Self::With(ty) => (presence(ty), None),
            Self::Without(ty) => (presence(ty).into_iter().map(|has: bool| !has).collect(), None),
            Self::Compare { ty, .. } => (presence(ty), Some(values(ty)?)),
        };
        (values.is_some() || flags.contains(&true)).then_some(TermData { flags, values })
    }

    fn passes(&self, TermData { flags, values }: &TermData, row: usize) -> bool {
        // A shared value is there once.
        let value = values.as_ref().map(|values| values.as_slice().get(row.min(values.len() - 1)));
        match (self, value) {
            (Self::Word(word, _), Some(name)) => {
                flags[row]
                    || name.downcast::<Name>().is_some_and(|name| name.as_str().to_lowercase().contains(word))
            }
            (Self::Compare { fields, operator, operand, .. }, Some(value)) => {
                flags[row] && compare(value, fields, *operator, operand).unwrap_or(false)
            }
            _ => flags[row],
        }
    }
}

/// The copied data that one term needs to test some rows.
struct TermData {
    flags: Vec<bool>,
    values: Option<ComponentVec>,
}

fn compare(value: ComponentRef, fields: &[String], operator: Operator, operand: &str) -> Option<bool> {
    let whole = Packed::of(value).ok()?.to_json();
    let found = fields.iter().try_fold(&whole, |json, field| pointer::member(json, field))?;
    let text = || match found {
        Value::String(text) => text.to_lowercase(),
        // A variant with fields goes by its name.
        Value::Object(entries) if entries.len() == 1 && matches!(operator, Operator::Is(_)) => {
            entries.keys().map(|name| name.to_lowercase()).collect()
        }
        _ => found.to_string().to_lowercase(),
    };
    Some(match (operator, found.as_f64()) {
        (Operator::Contains, _) => text().contains(operand),
        (Operator::Is(holds), Some(number)) => holds(number.partial_cmp(&operand.parse().ok()?)?),
        (Operator::Is(holds), None) => holds(text().as_str().cmp(operand)),
    })
}

/// The terms of a query. Quotes keep spaces in one, and an operator joins the words on both sides of it.
pub(super) fn words(query: &str) -> Vec<String> {
    const SIGNS: [char; 5] = ['<', '>', '=', '!', '~'];
    let mut is_quoted = false;
    let words = query.split(|letter: char| {
        is_quoted ^= letter == '"';
        letter.is_whitespace() && !is_quoted
    });
    let mut terms = Vec::<String>::new();
    for word in words.filter(|word| !word.is_empty()) {
        match terms.last_mut() {
            Some(term) if term.ends_with(SIGNS) || word.starts_with(SIGNS) => term.push_str(word),
            _ => terms.push(word.to_owned()),
        }
    }
    terms.into_iter().map(|term| term.replace('"', "")).filter(|term| !term.is_empty()).collect()
}

/// Whether `fields` lead to a number. Fails at a field that a struct lacks; enums and lists differ by value, so what
/// is inside them is not checked.
fn leads_to_number(schema: &Schema, shape: ShapeId, fields: &[String]) -> Result<bool> {
    let is_number = |scalar| !matches!(scalar, Scalar::Bool | Scalar::Char);
    match (&schema[shape], fields) {
        (Shape::Scalar(scalar), []) => Ok(is_number(*scalar)),
        (Shape::Scalar(_) | Shape::Text, [field, ..]) => Err(refusal(format!("unknown field `{field}`"))),
        (Shape::Vector { scalar, .. }, [_]) => Ok(is_number(*scalar)),
        (Shape::Struct { fields: known, .. }, _) => match (FieldStyle::of(known), fields) {
            (FieldStyle::Newtype(inner), _) => leads_to_number(schema, inner, fields),
            (_, []) => Ok(false),
            (_, [name, rest @ ..]) => {
                let field = known.iter().find(|field| *field.name == **name).ok_or_else(|| {
                    let names: Vec<_> = known.iter().map(|field| format!("`{}`", field.name)).collect();
                    refusal(format!("unknown field `{name}`"))
                        .with_help(format!("there are {}", names.join(", ")))
                })?;
                leads_to_number(schema, field.shape, rest)
            }
        },
        _ => Ok(false),
    }
}

/// A table's place in the order of queries, and a row of it.
#[derive(Clone, Copy, Default)]
struct Cursor {
    table: usize,
    row: usize,
}

struct Batch {
    start: Cursor,
    entities: Vec<Entity>,
    data: Vec<TermData>,
}

/// Copies rows for one time slice. Also returns the cursor to go on from, unless it reached the end.
fn copy_batches(
    world: &World,
    terms: &[Term],
    from: Cursor,
    deadline: Instant,
) -> (Vec<Batch>, Option<Cursor>) {
    let mut batches = Vec::new();
    for (place, (_, table)) in world.store().tables_in_order().enumerate().skip(from.table) {
        let mut row = if place == from.table { from.row } else { 0 };
        let mut rows_at_once = FIRST_BATCH_ROWS;
        while row < table.len() {
            let rows = row..table.len().min(row + rows_at_once);
            if let Some(data) = terms.iter().map(|term| term.copy(world, table, rows.clone())).collect() {
                let entities = table.entities()[rows.clone()].to_vec();
                batches.push(Batch { start: Cursor { table: place, row }, entities, data });
            }
            if Instant::now() >= deadline {
                return (batches, Some(Cursor { table: place, row: rows.end }));
            }
            row = rows.end;
            rows_at_once = MAX_BATCH_ROWS.min(2 * rows_at_once);
        }
    }
    (batches, None)
}

fn parse(world: &World, query: &str) -> Result<Arc<[Term]>> {
    match words(query) {
        words if words.len() > 16 => Err(refusal("a query may have at most 16 terms")),
        words => words.iter().map(|word| Term::parse(world, word)).collect(),
    }
}

fn hits<'b>(terms: &'b [Term], batches: &'b [Batch]) -> impl Iterator<Item = (&'b Batch, usize)> {
    let rows = batches.iter().flat_map(|batch| (0..batch.entities.len()).map(move |row| (batch, row)));
    rows.filter(|(batch, row)| terms.iter().zip(&batch.data).all(|(term, own)| term.passes(own, *row)))
}

/// A function that searches a whole world at once, for the first entity that `query` finds.
pub(super) fn finder(world: &World, query: &str) -> Result<impl Fn(&World) -> Option<Entity> + use<>> {
    let terms = parse(world, query)?;
    Ok(move |world: &World| {
        let mut next = Some(Cursor::default());
        while let Some(from) = next {
            let batches;
            (batches, next) = copy_batches(world, &terms, from, Instant::now() + FRAME_BUDGET);
            if let Some((batch, row)) = hits(&terms, &batches).next() {
                return Some(batch.entities[row]);
            }
        }
        None
    })
}

pub(super) fn search(game: &Game, arguments: &Arguments) -> Result<Value> {
    let query: String = arguments.get("query")?;
    let read_cursor = |text: String| {
        let (table, row) = text.split_once(':')?;
        Some(Cursor { table: table.parse().ok()?, row: row.parse().ok()? })
    };
    let from = arguments.optional("from")?.map_or(Some(Cursor::default()), read_cursor);
    let mut next = Some(from.ok_or_else(|| refusal("`from` must be the `next` of a search"))?);
    let terms = game.ask(move |app, _| parse(app.world(), &query))?;
    let started = Instant::now();
    let mut found = Vec::new();
    while let Some(from) = next.filter(|_| found.len() < PAGE && started.elapsed() < TIME_LIMIT) {
        let asked = terms.clone();
        let batches;
        (batches, next) = game
            .ask_within_turn(move |app, _, deadline| Ok(copy_batches(app.world(), &asked, from, deadline)))?;
        let mut hits = hits(&terms, &batches);
        found.extend(hits.by_ref().take(PAGE - found.len()).map(|(batch, row)| batch.entities[row]));
        if let Some((batch, row)) = hits.next() {
            next = Some(Cursor { row: batch.start.row + row, ..batch.start });
        }
    }
    let rows: Vec<_> =
        game.ask(move |app, _| Ok(found.iter().map(|&entity| Row::of(app.world(), entity)).collect()))?;
    Ok(
        json!({ "rows": rows::to_json(&rows), "next": next.map(|Cursor { table, row }| format!("{table}:{row}")) }),
    )
}
