//! Finding where two states differ, down to the field.

use std::fmt;

use foldhash::HashMap;
use kiln_ecs_base::data::dynamic::{PrintTokens, changed_fields, print};
use kiln_ecs_base::data::{Encoder, Identity};
use kiln_ecs_base::entity::Entity;

use super::{Relations, Snapshot, SystemState};
use crate::component::{ComponentType, Name};
use crate::storage::{CHUNK_ROWS, ChunkHasher, ColumnCopy, ComponentRef, ComponentValue, TableCopy};

/// The first place where two states differ. See [`Snapshot::difference`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// The entity, if the difference lies in one.
    pub entity: Option<Entity>,
    /// What differs, such as ``` `Health.points` of entity 3v1 "Knight" ```.
    pub subject: String,
    /// What it is in the first state, and in the second.
    pub values: [String; 2],
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} against {}", self.subject, self.values[0], self.values[1])
    }
}

struct Handles;

impl PrintTokens for Handles {
    fn entity(&self, token: u64) -> String {
        Entity::from_bits(token).unwrap_or_default().to_string()
    }

    fn blob(&self, token: u64) -> String {
        format!("blob {token:016x}")
    }
}

/// Whether the state hash tells the two apart.
fn differ(values: [ComponentRef<'_>; 2]) -> bool {
    let [first, second] = values.map(|value| ChunkHasher::default().hash(value.as_slice()));
    first != second
}

/// The first field in which two values of one type differ, with its path, and both values of that field.
fn first_field(values: [ComponentRef<'_>; 2]) -> Option<(String, [String; 2])> {
    let data = values[0].ty().try_data().filter(|_| differ(values))?;
    let [first, second] = values.map(|value| {
        let mut bytes = Vec::new();
        value.encode(&mut Encoder::new(&mut bytes, &mut Identity::default()));
        bytes
    });
    let field = changed_fields(&data.schema, data.shape, [&first, &second]).ok()?.into_iter().next()?;
    Some((
        field.path,
        [field.before, field.after].map(|bytes| print(&data.schema, field.shape, bytes, &Handles)),
    ))
}

fn presence(is_in_first: bool) -> [String; 2] {
    [is_in_first, !is_in_first].map(|is_there| if is_there { "present" } else { "missing" }.to_owned())
}

/// An entity's place in a snapshot.
#[derive(Clone, Copy)]
struct Row<'s>(&'s TableCopy, usize);

impl<'s> Row<'s> {
    fn entity(self) -> Entity {
        *self.0.entities.get(self.1)
    }

    fn column(self, ty: ComponentType) -> Option<&'s ColumnCopy> {
        self.0.columns.iter().find(|column| column.ty == ty)
    }

    fn describe(self) -> String {
        match self
            .column(ComponentType::of::<Name>())
            .and_then(|column| column.value(self.1).downcast::<Name>())
        {
            Some(name) => format!("entity {} {:?}", self.entity(), name.as_str()),
            None => format!("entity {}", self.entity()),
        }
    }

    fn differing(self, what: impl fmt::Display, values: [String; 2]) -> Difference {
        Difference { entity: Some(self.entity()), subject: format!("{what} of {}", self.describe()), values }
    }

    fn difference(self, other: Self) -> Option<Difference> {
        if let Some(added) = other.0.columns.iter().find(|column| self.column(column.ty).is_none()) {
            return Some(self.differing(format_args!("`{}`", added.ty), presence(false)));
        }
        self.0.columns.iter().find_map(|own| {
            let Some(theirs) = other.column(own.ty) else {
                return Some(self.differing(format_args!("`{}`", own.ty), presence(true)));
            };
            let are_off = [own.sides.disabled.get(self.1), theirs.sides.disabled.get(other.1)];
            if are_off[0] != are_off[1] {
                let states = are_off.map(|is_off| if is_off { "off" } else { "on" }.to_owned());
                return Some(self.differing(format_args!("`{}`", own.ty), states));
            }
            let (path, values) = first_field([own.value(self.1), theirs.value(other.1)])?;
            Some(self.differing(format_args!("`{}{path}`", own.ty), values))
        })
    }
}

/// Whether two tables are seen to be equal, without decoding anything.
fn are_alike(first: &TableCopy, second: &TableCopy) -> bool {
    let (len, chunks) = (first.len(), 0..first.len().div_ceil(CHUNK_ROWS));
    let is_alike = |(own, theirs): (&ColumnCopy, &ColumnCopy)| {
        let has_same_values = || match own.shadow().zip(theirs.shadow()) {
            _ if own.ty.is_opaque() => true,
            Some((own, theirs)) => {
                chunks.clone().all(|at| own.shares_chunk(theirs, at) || own.chunk(at).same(theirs.chunk(at)))
            }
            None => own.value(0).same(theirs.value(0)),
        };
        own.ty == theirs.ty
            && own.sides.disabled.of_rows(len).eq(theirs.sides.disabled.of_rows(len))
            && has_same_values()
    };
    len == second.len()
        && first.columns.len() == second.columns.len()
        && first.entities.entities().eq(second.entities.entities())
        && first.columns.iter().zip(&second.columns).all(is_alike)
}

fn among_entities([first, second]: [&[TableCopy]; 2]) -> Option<Difference> {
    let alike = first.iter().zip(second).take_while(|(first, second)| are_alike(first, second)).count();
    let [first, second] = [first, second].map(|tables| {
        tables[alike..]
            .iter()
            .flat_map(|table| (0..table.len()).map(move |row| Row(table, row)))
            .collect::<Vec<_>>()
    });
    let mut unmatched: HashMap<_, _> = second.iter().map(|&row| (row.entity(), row)).collect();
    let existence = |row: Row<'_>, is_in_first| Difference {
        entity: Some(row.entity()),
        subject: row.describe(),
        values: presence(is_in_first),
    };
    let in_values = first.iter().find_map(|&row| match unmatched.remove(&row.entity()) {
        Some(other) => row.difference(other),
        None => Some(existence(row, true)),
    });
    let only_in_second =
        || second.iter().find(|row| unmatched.contains_key(&row.entity())).map(|&row| existence(row, false));
    let in_order = || {
        let (own, other) = first.iter().zip(&second).find(|(own, other)| own.entity() != other.entity())?;
        let subject = "the next entity in the order of queries".to_owned();
        Some(Difference { entity: Some(own.entity()), subject, values: [own.describe(), other.describe()] })
    };
    in_values.or_else(only_in_second).or_else(in_order)
}

fn among_resources([first, second]: [&[ComponentValue]; 2]) -> Option<Difference> {
    let mut types: Vec<_> =
        first.iter().chain(second).map(ComponentValue::ty).filter(|ty| !ty.is_opaque()).collect();
    types.sort_unstable();
    types.dedup();
    types.into_iter().find_map(|ty| {
        let what = if ty.event_ops().is_some() { "events" } else { "resource" };
        let (path, values) = match [first, second].map(|all| all.iter().find(|value| value.ty() == ty)) {
            [Some(own), Some(theirs)] => first_field([own.as_ref(), theirs.as_ref()])?,
            // Whether an empty queue or index exists says nothing of the state.
            _ if ty.event_ops().is_some() || ty.is::<Relations>() => return None,
            [own, _] => (String::new(), presence(own.is_some())),
        };
        Some(Difference { entity: None, subject: format!("the {what} `{ty}{path}`"), values })
    })
}

fn among_systems([first, second]: [&[SystemState]; 2]) -> Option<Difference> {
    first.iter().find_map(|own| {
        let theirs = second.iter().find(|other| other.name == own.name)?;
        if own.is_enabled != theirs.is_enabled {
            let values = [own, theirs].map(|system| if system.is_enabled { "on" } else { "off" }.to_owned());
            return Some(Difference { entity: None, subject: format!("the system `{}`", own.name), values });
        }
        own.kept.iter().zip(&theirs.kept).filter(|(own, theirs)| own.ty() == theirs.ty()).find_map(
            |(value, other)| {
                let local = value.ty().short_name().strip_prefix("Kept")?;
                let (path, values) = first_field([value.as_ref(), other.as_ref()])?;
                Some(Difference {
                    entity: None,
                    subject: format!("`Local{local}{path}` of `{}`", own.name),
                    values,
                })
            },
        )
    })
}

impl Snapshot {
    /// The first thing in which two snapshots differ, among all that the [state hash](super::World::state_hash) covers
    /// except the memories of unloaded sections.
    ///
    /// ```
    /// use kiln_ecs::prelude::*;
    ///
    /// let mut world = World::new();
    /// let knight = world.spawn((Name::new("Knight"), LocalTransform::IDENTITY));
    /// let before = world.snapshot()?;
    /// world.get_mut::<LocalTransform>(knight).unwrap().scale = 2.0;
    /// let difference = before.difference(&world.snapshot()?).unwrap();
    /// assert_eq!(difference.to_string(), r#"`LocalTransform.scale` of entity 0v1 "Knight": 1.0 against 2.0"#);
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    pub fn difference(&self, other: &Self) -> Option<Difference> {
        let in_handles = || {
            let [own, theirs] = [self, other].map(|side| {
                let handles = &side.store.handles;
                handles.free().map(|handle| handle.to_string()).chain([format!("{}v1", handles.fresh())])
            });
            let values = own.zip(theirs).find(|(own, theirs)| own != theirs)?.into();
            Some(Difference {
                entity: None,
                subject: "a handle that is yet to be given out".to_owned(),
                values,
            })
        };
        let has_same_handles = || {
            let [own, theirs] = [self, other].map(|side| {
                let mut words = Vec::new();
                side.store.handles.digest(&mut words);
                words
            });
            own == theirs
        };
        self.difference_in_contents(other).or_else(|| if has_same_handles() { None } else { in_handles() })
    }

    /// As [`difference`](Self::difference), but for the handles that are yet to be given out.
    pub(crate) fn difference_in_contents(&self, other: &Self) -> Option<Difference> {
        among_entities([&self.store.tables, &other.store.tables])
            .or_else(|| among_resources([&self.resources, &other.resources]))
            .or_else(|| among_systems([&self.systems, &other.systems]))
    }
}
