//! The list of types that stored values refer to, with the shape that each had.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::Blobs;
use super::blobs::migrate;
use crate::component::{ComponentType, Registry};
use crate::data::dynamic::{Migration, read_schema, take_shape_id, write_schema};
use crate::data::{Data, Decoder, Encoder, Malformed, Schema, ShapeId};
use crate::diagnostic::{Error, ErrorKind, Result};

const SHARED: u8 = 1;
const RESOURCE: u8 = 2;

/// The types of something that is being written, in order of name.
pub(crate) struct TypeList(Vec<ComponentType>);

impl TypeList {
    /// Refuses opaque types, and two types of one name.
    pub(crate) fn new(types: impl IntoIterator<Item = ComponentType>) -> Result<Self> {
        let types: Vec<_> = types.into_iter().collect::<BTreeSet<_>>().into_iter().collect();
        for (at, ty) in types.iter().enumerate() {
            ty.data()?;
            let mut namesakes = types[at + 1..].iter().take_while(|other| other.name() == ty.name());
            if let Some(other) = namesakes.find(|other| other.is_resource() == ty.is_resource()) {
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
            (u8::from(ty.is_shared()) * SHARED + u8::from(ty.is_resource()) * RESOURCE).encode(out);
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
            let (name, flags, schema) = (String::decode(bytes)?, u8::decode(bytes)?, read_schema(bytes)?);
            Ok(Self { name, flags, shape: take_shape_id(bytes, schema.shapes.len())?, schema })
        })
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    fn fit(&self, registry: &Registry) -> Result<FittedType<'_>> {
        let ty = match self.flags & RESOURCE {
            0 => registry.find_component(&self.name)?,
            _ => registry.find_resource(&self.name)?,
        };
        if ty.is_shared() != (self.flags & SHARED != 0) {
            let now = if ty.is_shared() { "has become shared" } else { "is no longer shared" };
            let error = Error::new(ErrorKind::Format, format!("`{ty}` {now} since it was stored"));
            return Err(error.with_help("write the file again with this program"));
        }
        let own = ty.data()?;
        let migration =
            Migration::plan((&self.schema, self.shape), (&own.schema, own.shape)).map_err(|mismatch| {
                let message = format!("`{ty}{}` {}", mismatch.path, mismatch.problem);
                Error::new(ErrorKind::Format, message).with_help(mismatch.remedy)
            })?;
        Ok(FittedType { ty, stored: &self.schema, migration })
    }
}

/// A stored type, matched with one of the program's.
pub(crate) struct FittedType<'a> {
    pub(crate) ty: ComponentType,
    stored: &'a Schema,
    migration: Migration,
}

impl FittedType<'_> {
    /// `count` stored values in the shape that the type has now.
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
pub(crate) struct FittedTypes<'a>(Vec<FittedType<'a>>);

impl<'a> FittedTypes<'a> {
    const MOST_ERRORS: usize = 50;

    /// Reports all the types that do not fit, together.
    pub(crate) fn new(stored: &'a [StoredType], registry: &Registry) -> Result<Self> {
        let (mut fitted, mut outcome) = (Vec::new(), Ok(()));
        let errors = stored.iter().filter_map(|ty| ty.fit(registry).map(|ty| fitted.push(ty)).err());
        errors.take(Self::MOST_ERRORS).for_each(|error| error.add_to(&mut outcome));
        outcome.map(|()| Self(fitted))
    }

    pub(crate) fn first_component(&self) -> Option<&FittedType<'a>> {
        self.take_component(&mut Decoder::plain(&[0])).ok()
    }

    pub(crate) fn take_component(&self, bytes: &mut Decoder) -> Result<&FittedType<'a>, Malformed> {
        self.0.get(bytes.take_count()?).filter(|fitted| !fitted.ty.is_resource()).ok_or(Malformed::Reference)
    }

    pub(crate) fn take_resource(&self, bytes: &mut Decoder) -> Result<&FittedType<'a>, Malformed> {
        self.0.get(bytes.take_count()?).filter(|fitted| fitted.ty.is_resource()).ok_or(Malformed::Reference)
    }
}
