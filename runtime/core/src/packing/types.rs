//! The list of types that stored values refer to, with the shape that each had.

use std::borrow::Cow;

use kiln_ecs_base::data::dynamic::{Migration, read_schema, take_shape_id, write_schema};
use kiln_ecs_base::data::{Data, Decoder, Encoder, Malformed, Schema, Shape, ShapeId};
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};

use super::Blobs;
use super::blobs::migrate;
use crate::component::{ComponentType, Registry};

const SHARED: u8 = 1;
const RESOURCE: u8 = 2;
const SPARSE: u8 = 4;

/// The types of something that is being written, in order of name.
pub(crate) struct TypeList(Vec<ComponentType>);

impl TypeList {
    /// Refuses opaque types, and two types of one name.
    pub(crate) fn new(mut types: Vec<ComponentType>) -> Result<Self> {
        types.sort_unstable();
        types.dedup();
        for (at, ty) in types.iter().enumerate() {
            ty.data()?;
            let mut same_name = types[at + 1..].iter().take_while(|other| other.name() == ty.name());
            if let Some(other) = same_name.find(|other| other.is_resource() == ty.is_resource()) {
                let message = format!(
                    "`{}` and `{}` are both stored as `{}`",
                    ty.rust_name(),
                    other.rust_name(),
                    ty.name()
                );
                let help = "give one another name with `name = \"…\"` in its attribute";
                return Err(Error::new(ErrorKind::Setup, message).with_help(help));
            }
        }
        Ok(Self(types))
    }

    pub(crate) fn put_type(&self, ty: ComponentType, out: &mut Encoder) {
        out.put_count(self.0.binary_search(&ty).expect("the list was made from what is written"));
    }

    pub(crate) fn write(&self, out: &mut Encoder) {
        out.put_count(self.0.len());
        for ty in &self.0 {
            let data = ty.data().expect("opaque types were refused");
            out.put_counted(ty.name().as_bytes());
            let flags = [(SHARED, ty.is_shared()), (RESOURCE, ty.is_resource()), (SPARSE, ty.is_sparse())];
            flags.iter().map(|&(flag, is_set)| flag * u8::from(is_set)).sum::<u8>().encode(out);
            write_schema(&data.schema, out);
            out.put_count(data.shape.0 as usize);
        }
    }
}

/// A type as it was written.
#[derive(Clone)]
pub(crate) struct StoredType {
    name: String,
    flags: u8,
    schema: Schema,
    shape: ShapeId,
}

impl StoredType {
    pub(crate) fn read_all(bytes: &mut Decoder) -> Result<Vec<Self>, Malformed> {
        bytes.take_each(|bytes| {
            let name = String::decode(bytes)?;
            let flags = u8::decode(bytes)?;
            let schema = read_schema(bytes)?;
            Ok(Self { name, flags, shape: take_shape_id(bytes, schema.shapes.len())?, schema })
        })
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    fn is_resource(&self) -> bool {
        self.flags & RESOURCE != 0
    }

    /// An app has a queue for each event that its systems name, so a save has it whether or not any was sent.
    fn is_event_queue(&self) -> bool {
        let Shape::Struct { name, fields } = &self.schema[self.shape] else { return false };
        self.is_resource()
            && name == "EventQueue"
            && fields.first().is_some_and(|first| first.name == "events")
    }

    fn resolve(&self, registry: &Registry) -> Result<Resolution<'_>> {
        let found = match self.is_resource() {
            true => registry.find_resource(&self.name),
            false => registry.find_component(&self.name),
        };
        match found {
            Ok(ty) => self.resolve_to(ty).map(Resolution::Kept),
            Err(_) if registry.drops(&self.name, self.is_resource()) => Ok(Resolution::Dropped),
            Err(error) if self.is_event_queue() && error.kind() == ErrorKind::Format => {
                Ok(Resolution::UnknownEvent)
            }
            Err(error) => Err(error),
        }
    }

    fn unknown_event(&self) -> Error {
        let name = &self.name;
        Error::new(ErrorKind::Format, format!("unknown event `{name}`, of which some were waiting to be read")).with_help(format!(
            "if it was renamed, add `#[event(alias = \"{name}\")]`; if it is gone for good, keep a unit struct of \
             that name with `#[event(retired)]`"
        ))
    }

    fn resolve_to(&self, ty: ComponentType) -> Result<ResolvedType<'_>> {
        if ty.is_shared() != (self.flags & SHARED != 0) {
            let now = if ty.is_shared() { "has become shared" } else { "is no longer shared" };
            let error = Error::new(ErrorKind::Format, format!("`{ty}` {now} since it was stored"));
            return Err(error.with_help("write the file again with this program"));
        }
        let own = ty.data()?;
        let plan = if self.is_event_queue() { Migration::plan_for_empty_lists } else { Migration::plan };
        let migration = plan((&self.schema, self.shape), (&own.schema, own.shape))
            .map_err(|mismatch| super::unfit(ty, mismatch))?;
        Ok(ResolvedType { ty, was_sparse: self.flags & SPARSE != 0, stored: &self.schema, migration })
    }
}

/// What becomes of the values of a stored type.
enum Resolution<'a> {
    Kept(ResolvedType<'a>),
    /// The program's type is transient or retired.
    Dropped,
    /// A queue that is dropped if it is empty, and an error otherwise.
    UnknownEvent,
}

/// A stored type, matched with one of the program's.
pub(crate) struct ResolvedType<'a> {
    pub(crate) ty: ComponentType,
    /// Whether the type was sparse when stored. If so, the rows stored as disabled lack the component.
    pub(super) was_sparse: bool,
    stored: &'a Schema,
    migration: Migration,
}

impl ResolvedType<'_> {
    /// Migrates `count` stored values to the type's current shape.
    pub(crate) fn update<'b>(
        &self,
        bytes: &'b [u8],
        count: usize,
        blobs: &mut Blobs,
    ) -> Result<Cow<'b, [u8]>> {
        if !self.migration.changes_bytes() {
            return Ok(bytes.into());
        }
        let migrated = migrate(&self.migration, self.stored, bytes, count, blobs);
        migrated.map(Cow::Owned).map_err(|fault| super::bad_value(self.ty, fault))
    }
}

/// Every stored type, matched with the program's.
pub(crate) struct ResolvedTypes<'a>(Vec<(&'a StoredType, Resolution<'a>)>);

impl<'a> ResolvedTypes<'a> {
    const MAX_ERRORS: usize = 50;

    /// Reports every type that is unknown or cannot be migrated, in one error.
    pub(crate) fn new(stored: &'a [StoredType], registry: &Registry) -> Result<Self> {
        let mut resolved = Vec::new();
        let mut outcome = Ok(());
        let mut errors = 0;
        for ty in stored {
            match ty.resolve(registry) {
                Ok(resolve) => resolved.push((ty, resolve)),
                Err(error) => {
                    error.add_to(&mut outcome);
                    errors += 1;
                }
            }
            if errors == Self::MAX_ERRORS {
                break;
            }
        }
        outcome.map(|()| Self(resolved))
    }

    pub(crate) fn first_component(&self) -> Option<&ResolvedType<'a>> {
        self.take_component(&mut Decoder::plain(&[0])).ok()?
    }

    /// `None` for a type whose values are dropped.
    pub(crate) fn take_component(&self, bytes: &mut Decoder) -> Result<Option<&ResolvedType<'a>>, Malformed> {
        match self.0.get(bytes.take_count()?).filter(|(stored, _)| !stored.is_resource()) {
            Some((_, Resolution::Kept(resolved))) => Ok(Some(resolved)),
            Some(_) => Ok(None),
            None => Err(Malformed::Reference),
        }
    }

    /// The resource type at index `at`, or `None` if the program drops `value`.
    pub(crate) fn resource(&self, at: usize, value: &[u8]) -> Result<Option<&ResolvedType<'a>>> {
        let (stored, resolve) =
            self.0.get(at).filter(|(stored, _)| stored.is_resource()).ok_or(Malformed::Reference)?;
        match resolve {
            Resolution::Kept(resolved) => Ok(Some(resolved)),
            Resolution::UnknownEvent if Decoder::plain(value).take_count()? > 0 => {
                Err(stored.unknown_event())
            }
            Resolution::UnknownEvent | Resolution::Dropped => Ok(None),
        }
    }
}
