//! The description of a component or resource type, as the derives build it.

use std::any::Any;
use std::marker::PhantomData;

use kiln_ecs_base::data::{Data, Schema, ShapeId};

use super::raw::{CloneOps, RawDataOps, WriteDefault, write_default};
use super::{Component, ComponentType, Relation, RelationOps, WhenTargetGoes};

/// What is known of a type at compile time, where `TypeId`s cannot be compared.
#[derive(Clone, Copy, Debug)]
pub struct TypeKey {
    /// A hash of where and how the type was declared. Generic types have none.
    pub(crate) identity: Option<u64>,
    pub(crate) name: &'static str,
    pub(crate) is_enableable: bool,
    pub(crate) is_sparse: bool,
    /// See [`ComponentType::is_attached`]. For a resource, whether it is transient.
    pub(crate) is_attached: bool,
    pub(crate) is_relation: bool,
    /// Whether the crate that declares it is optimised, and so most likely the loops over it. `None` for Kiln's own
    /// types.
    pub(crate) is_optimised: Option<bool>,
    /// Whether it requires other components.
    pub(crate) has_required: bool,
    /// Whether it is the [`Transient`](super::Transient) tag.
    pub(crate) is_transient_tag: bool,
}

#[doc(hidden)]
impl TypeKey {
    pub const fn new(name: &'static str, declaration: Option<&str>, is_enableable: bool) -> Self {
        let identity = match declaration {
            Some(text) => Some(xxhash_rust::const_xxh3::xxh3_64(text.as_bytes())),
            None => None,
        };
        Self {
            identity,
            name,
            is_enableable,
            is_sparse: false,
            is_attached: false,
            is_optimised: None,
            is_relation: false,
            has_required: false,
            is_transient_tag: false,
        }
    }

    pub const fn declared_in_crate(self, is_optimised: bool) -> Self {
        Self { is_optimised: Some(is_optimised), ..self }
    }

    pub const fn sparse(self) -> Self {
        Self { is_sparse: true, ..self }
    }

    pub const fn attached(self) -> Self {
        Self { is_attached: true, ..self }
    }

    /// Whether the rows of one column can differ in whether they have an enabled value.
    pub(crate) const fn has_row_bits(self) -> bool {
        self.is_enableable || self.is_sparse || self.is_attached
    }

    pub const fn relation(self) -> Self {
        Self { is_relation: true, ..self }
    }

    pub const fn requiring(self) -> Self {
        Self { has_required: true, ..self }
    }
}

/// How far through baking a component travels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BakingRole {
    /// It reaches the main world and entity scene files.
    #[default]
    Output,
    /// `#[baking_type]`: it stays in the conversion world.
    Baking,
    /// `#[temporary_baking_type]`: it lasts one pass.
    Temporary,
}

#[derive(Default)]
pub(super) struct Facts {
    pub(super) name: String,
    pub(super) module: &'static str,
    pub(super) aliases: &'static [&'static str],
    pub(super) is_cleanup: bool,
    pub(super) is_buffer: bool,
    pub(super) is_state: bool,
    pub(super) is_transient: bool,
    pub(super) patches_whole: bool,
    pub(super) baking_role: BakingRole,
    pub(super) write_groups: Vec<fn() -> ComponentType>,
    pub(super) relation: Option<RelationOps>,
    pub(super) required: Vec<Required>,
    pub(super) clone: Option<CloneOps>,
    pub(super) data: Option<DataOps>,
    pub(super) write_default: Option<WriteDefault>,
    pub(super) write_vacant: Option<WriteDefault>,
    pub(super) event_ops: Option<EventOps>,
    pub(super) digest: Option<OwnDigest>,
}

impl Facts {
    fn set_data(&mut self, describe: fn(&mut Schema) -> ShapeId, raw: RawDataOps) {
        let mut schema = Schema::default();
        let shape = describe(&mut schema);
        let has_entities = schema.mentions_entities();
        let can_pass_limits = schema.can_pass_limits();
        self.data = Some(DataOps { schema, shape, has_entities, can_pass_limits, raw });
    }
}

/// What can be done with values of a type that is not opaque.
#[derive(Clone)]
pub struct DataOps {
    /// A schema of this type alone, and its shape there.
    pub schema: Schema,
    pub shape: ShapeId,
    pub(crate) has_entities: bool,
    /// Whether a value must be test-decoded before it is stored, because it might exceed a reader's limits.
    pub(crate) can_pass_limits: bool,
    pub(crate) raw: RawDataOps,
}

/// A required component, and the function that makes its default.
pub(crate) struct Required {
    ty: fn() -> ComponentType,
    write_default: WriteDefault,
}

impl Required {
    pub(crate) fn ty(&self) -> ComponentType {
        (self.ty)()
    }

    /// The function that writes a default value of [`ty`](Self::ty).
    pub(crate) fn default_writer(&self) -> WriteDefault {
        self.write_default
    }
}

/// Hashes an opaque resource that is state all the same. `None` if it holds nothing.
pub(crate) type OwnDigest = fn(&dyn Any) -> Option<u64>;

/// What the world does with a resource that queues events.
#[derive(Clone, Copy)]
pub(crate) struct EventOps {
    /// Drops old events, except those from the given sequence number on.
    pub(crate) end_frame: fn(&mut dyn Any, u64),
    /// Drops the events before this sequence number, and forgets in which frames the others were sent.
    pub(crate) forget_before: fn(&mut dyn Any, u64),
    /// The sequence numbers of the events in the queue.
    pub(crate) held: fn(&dyn Any) -> std::ops::Range<u64>,
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is sparse, so it needs a default",
    label = "the default takes the place of a value that is removed",
    note = "add `#[derive(Default)]` to `{Self}`"
)]
pub trait SparseDefault: Default {}

#[diagnostic::do_not_recommend]
impl<T: Default> SparseDefault for T {}

/// Built by a derive. The type parameter ties the raw operations inside to the type that they are used on.
#[must_use]
pub struct Description<T>(pub(super) Facts, PhantomData<fn(T) -> T>);

#[doc(hidden)]
impl<T: Send + Sync + 'static> Description<T> {
    pub fn opaque(module: &'static str, name: &str) -> Self {
        Self(Facts { name: name.to_owned(), module, ..Facts::default() }, PhantomData)
    }

    pub fn cloned(mut self) -> Self
    where
        T: Clone,
    {
        self.0.clone = Some(CloneOps::of::<T>());
        self
    }

    pub fn data(mut self) -> Self
    where
        T: Data,
    {
        self.0.set_data(T::describe, RawDataOps::of::<T>());
        self.cloned()
    }

    /// Adds the type arguments of `Generic` to the name.
    pub fn arguments_of<Generic>(mut self) -> Self {
        let whole = short_type_name(std::any::type_name::<Generic>());
        self.0.name += whole.find('<').map_or("", |start| &whole[start..]);
        self
    }

    pub fn aliases(mut self, aliases: &'static [&'static str]) -> Self {
        self.0.aliases = aliases;
        self
    }

    pub fn cleanup(mut self) -> Self {
        self.0.is_cleanup = true;
        self
    }

    pub fn transient(mut self) -> Self {
        self.0.is_transient = true;
        self
    }

    pub fn buffer(mut self) -> Self {
        self.0.is_buffer = true;
        self
    }

    /// Makes the component sparse. Its default value fills the rows that it has been removed from.
    pub fn sparse(mut self) -> Self
    where
        T: SparseDefault,
    {
        self.0.write_vacant = Some(write_default::<T>);
        self
    }

    pub fn patch_whole(mut self) -> Self {
        self.0.patches_whole = true;
        self
    }

    pub fn baking_role(mut self, role: BakingRole) -> Self {
        self.0.baking_role = role;
        self
    }

    pub fn write_group(mut self, of: fn() -> ComponentType) -> Self {
        self.0.write_groups.push(of);
        self
    }

    pub fn relation<R: Relation<Held = T>>(mut self, when_target_goes: WhenTargetGoes) -> Self {
        self.0.relation = Some(RelationOps::of::<R>(when_target_goes));
        self
    }

    pub fn requires<R: Component + Default>(mut self) -> Self {
        self.0.required.push(Required { ty: ComponentType::of::<R>, write_default: write_default::<R> });
        self
    }

    /// Makes a resource start as its default in every app.
    pub fn defaulted(mut self) -> Self
    where
        T: Default,
    {
        self.0.write_default = Some(write_default::<T>);
        self
    }

    pub(crate) fn digested(mut self, digest: OwnDigest) -> Self {
        self.0.digest = Some(digest);
        self
    }

    pub(crate) fn state(mut self) -> Self {
        self.0.is_state = true;
        self
    }

    pub(crate) fn event_queue(mut self, ops: EventOps) -> Self {
        self.0.event_ops = Some(ops);
        self
    }
}

/// `path` without its modules: `a::B<c::D>` gives `B<D>`.
pub(crate) fn short_type_name(path: &str) -> String {
    let is_separator = |c: char| !(c.is_alphanumeric() || c == '_' || c == ':');
    path.split_inclusive(is_separator).map(|piece| piece.rsplit("::").next().unwrap_or(piece)).collect()
}
