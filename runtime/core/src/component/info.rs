//! One description for each type, for the life of the process.

use std::alloc::Layout;
use std::any::{TypeId, type_name};
use std::cell::RefCell;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{LazyLock, Mutex, OnceLock, PoisonError};

use foldhash::HashMap;
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::selection::is_built_in;

use super::description::Facts;
use super::raw::{BasicOps, CloneOps, WriteDefault};
use super::{
    BakingRole, Component, DataOps, Description, EventOps, RelationOps, Required, Resource, Storage,
};

const BUILT_IN_PREFIX: &str = "kiln.";

/// A small number for a type, to index arrays by. Components and resources are numbered separately.
///
/// Numbers are assigned on first use, which threads can race for, so no order may depend on them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TypeIndex(u32);

impl TypeIndex {
    #[inline(always)]
    pub(crate) fn of<T: Component>() -> Self {
        match T::cache().map(|cache| cache.untyped.index.load(Relaxed)) {
            Some(index) if index != UNSET => Self(index),
            _ => ComponentType::resolve::<T>().index(),
        }
    }

    /// As [`TypeIndex::of`], without registering the type. For a type never used, it may be an index that no table has.
    #[inline(always)]
    pub(crate) fn if_known<T: Component>() -> Self {
        T::cache().map_or_else(Self::of::<T>, |cache| Self(cache.untyped.index.load(Relaxed)))
    }

    #[inline(always)]
    pub(crate) fn of_resource<T: Resource>() -> Self {
        match T::cache().map(|cache| cache.untyped.index.load(Relaxed)) {
            Some(index) if index != UNSET => Self(index),
            _ => ComponentType::of_resource::<T>().index(),
        }
    }

    #[inline(always)]
    pub(crate) fn get(self) -> usize {
        self.0 as usize
    }
}

const UNSET: u32 = u32::MAX;
const CARRIER_PREFIX: &str = "kiln.SceneResource<";

/// A static for one type, which saves looking up its description.
pub struct TypeCache<T, const IS_RESOURCE: bool> {
    untyped: UntypedCache,
    owner: PhantomData<fn(T) -> T>,
}

/// The non-generic part of the cache, so that its methods are compiled once.
struct UntypedCache {
    index: AtomicU32,
    ty: OnceLock<ComponentType>,
}

/// The cache of a component.
pub type ComponentCache<T> = TypeCache<T, false>;
/// The cache of a resource.
pub type ResourceCache<T> = TypeCache<T, true>;

impl<T: 'static, const IS_RESOURCE: bool> TypeCache<T, IS_RESOURCE> {
    pub const fn empty() -> Self {
        Self {
            untyped: UntypedCache { index: AtomicU32::new(UNSET), ty: OnceLock::new() },
            owner: PhantomData,
        }
    }

    #[expect(clippy::manual_map, reason = "a closure would be compiled for every type")]
    fn resolve(cache: Option<&Self>, build: fn() -> TypeInfo) -> ComponentType {
        let untyped = if let Some(cache) = cache { Some(&cache.untyped) } else { None };
        UntypedCache::resolve(untyped, (TypeId::of::<T>(), IS_RESOURCE), build)
    }
}

impl UntypedCache {
    fn resolve(cache: Option<&Self>, key: InternKey, build: fn() -> TypeInfo) -> ComponentType {
        let Some(cache) = cache else { return intern_for_thread(key, build) };
        *cache.ty.get_or_init(|| {
            let ty = intern(key, &build);
            cache.index.store(ty.0.index.0, Relaxed);
            ty
        })
    }
}

type InternKey = (TypeId, bool);

fn intern_for_thread(key: InternKey, build: fn() -> TypeInfo) -> ComponentType {
    thread_local!(static KNOWN: RefCell<HashMap<InternKey, ComponentType>> = RefCell::default());
    if let Ok(Some(ty)) = KNOWN.try_with(|known| known.borrow().get(&key).copied()) {
        return ty;
    }
    let ty = intern(key, &build);
    // The thread-local is gone while the thread exits, which only costs time.
    let _ = KNOWN.try_with(|known| known.borrow_mut().insert(key, ty));
    ty
}

fn intern(key: InternKey, build: &dyn Fn() -> TypeInfo) -> ComponentType {
    static KNOWN: LazyLock<Mutex<[HashMap<TypeId, ComponentType>; 2]>> = LazyLock::new(Mutex::default);
    // Built outside the lock, since describing one type may describe another.
    let mut info = build();
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    let known = &mut known[usize::from(key.1)];
    info.index = TypeIndex(known.len() as u32);
    *known.entry(key.0).or_insert_with(|| ComponentType(Box::leak(Box::new(info))))
}

struct TypeInfo {
    index: TypeIndex,
    layout: Layout,
    is_shared: bool,
    is_enableable: bool,
    is_sparse: bool,
    is_attached: bool,
    is_resource: bool,
    carries: Option<ComponentType>,
    type_id: TypeId,
    rust_name: &'static str,
    basic: BasicOps,
    facts: Facts,
}

impl TypeInfo {
    fn of<T: 'static>(description: Description<T>) -> Self {
        let layout = const { Layout::new::<T>() };
        Self::new(description.0, layout, (TypeId::of::<T>(), type_name::<T>()), BasicOps::of::<T>())
    }

    fn new(
        mut facts: Facts,
        layout: Layout,
        (type_id, rust_name): (TypeId, &'static str),
        basic: BasicOps,
    ) -> Self {
        if is_built_in(facts.module) {
            facts.name.insert_str(0, BUILT_IN_PREFIX);
        }
        Self {
            index: TypeIndex(UNSET),
            layout,
            is_shared: false,
            is_enableable: false,
            is_sparse: false,
            is_attached: false,
            is_resource: false,
            carries: None,
            type_id,
            rust_name,
            basic,
            facts,
        }
    }
}

/// A component or resource type, as a value. Types are ordered by name.
#[derive(Clone, Copy)]
pub struct ComponentType(&'static TypeInfo);

impl ComponentType {
    /// The description of component `T`.
    #[inline]
    pub fn of<T: Component>() -> Self {
        if let Some(cache) = T::cache()
            && let Some(&ty) = cache.untyped.ty.get()
        {
            return ty;
        }
        Self::resolve::<T>()
    }

    #[cold]
    fn resolve<T: Component>() -> Self {
        TypeCache::resolve(T::cache(), || TypeInfo {
            is_shared: T::Storage::IS_SHARED,
            is_enableable: T::KEY.is_enableable,
            is_sparse: T::KEY.is_sparse,
            is_attached: T::KEY.is_attached,
            ..TypeInfo::of(T::description())
        })
    }

    /// The description of resource `T`.
    #[inline(never)]
    pub fn of_resource<T: Resource>() -> Self {
        TypeCache::resolve(T::cache(), || TypeInfo { is_resource: true, ..TypeInfo::of(T::description()) })
    }

    /// The component that carries this resource through baking. See `world::scene_resources`.
    ///
    /// # Errors
    /// If the resource is opaque.
    #[doc(hidden)]
    pub fn carrier(self) -> Result<Self> {
        let TypeInfo { layout, type_id, rust_name, basic, facts, .. } = self.0;
        let data = self.data()?.clone();
        let build = || TypeInfo {
            carries: Some(self),
            ..TypeInfo::new(
                Facts {
                    name: format!("{CARRIER_PREFIX}{}>", facts.name),
                    patches_whole: facts.patches_whole,
                    clone: facts.clone,
                    data: Some(data.clone()),
                    ..Facts::default()
                },
                *layout,
                (*type_id, rust_name),
                *basic,
            )
        };
        // A type is never both a component and a resource, so its key among the components is free.
        Ok(intern((*type_id, false), &build))
    }

    /// The resource that it carries, if it is a [carrier](Self::carrier).
    #[inline]
    #[doc(hidden)]
    pub fn carried(self) -> Option<Self> {
        self.0.carries
    }

    /// The stored name of the resource that a carrier of this name carries.
    pub(super) fn carried_name(name: &str) -> Option<&str> {
        name.strip_prefix(CARRIER_PREFIX)?.strip_suffix('>')
    }

    /// A pseudo-type for `Entity`, so that a table's list of entities can be shadowed like a column.
    #[inline]
    pub(crate) fn of_entities() -> Self {
        static TYPE: LazyLock<ComponentType> = LazyLock::new(|| {
            let build = || TypeInfo::of(Description::<Entity>::opaque(module_path!(), "Entity").data());
            intern((TypeId::of::<Entity>(), true), &build)
        });
        *TYPE
    }

    /// The name that files store it under. Built-in types start with `kiln.`.
    pub fn name(self) -> &'static str {
        &self.0.facts.name
    }

    /// The name without the `kiln.` of a built-in type.
    pub fn short_name(self) -> &'static str {
        self.name().strip_prefix(BUILT_IN_PREFIX).unwrap_or(self.name())
    }

    /// The path of the Rust type.
    pub fn rust_name(self) -> &'static str {
        self.0.rust_name
    }

    /// The bytes that one value takes in its column.
    #[inline]
    pub fn size(self) -> usize {
        self.0.layout.size()
    }

    /// Whether it is `#[component(shared)]`.
    #[inline]
    pub fn is_shared(self) -> bool {
        self.0.is_shared
    }

    /// Whether it is `#[component(enableable)]`.
    #[inline]
    pub fn is_enableable(self) -> bool {
        self.0.is_enableable
    }

    /// Whether it is `#[component(sparse)]`.
    #[inline]
    pub fn is_sparse(self) -> bool {
        self.0.is_sparse
    }

    /// Whether it belongs to the view, and so is no part of its entity's archetype: it is transient, or `Interpolated`.
    #[inline]
    #[doc(hidden)]
    pub fn is_attached(self) -> bool {
        self.0.is_attached
    }

    /// Whether a column of it can have rows whose entities lack it.
    #[inline]
    #[doc(hidden)]
    pub fn can_be_vacant(self) -> bool {
        self.is_sparse() || self.is_attached()
    }

    /// Whether its columns have a bit for each row, set where it is disabled or, if it is sparse, absent.
    #[inline]
    pub(crate) fn has_row_bits(self) -> bool {
        self.is_enableable() || self.is_sparse()
    }

    /// The function that writes the default value which a removed sparse component leaves in its row.
    #[inline]
    pub(crate) fn vacancy_writer(self) -> Option<WriteDefault> {
        self.0.facts.write_vacant
    }

    /// Whether it is `#[component(cleanup)]`.
    pub fn is_cleanup(self) -> bool {
        self.0.facts.is_cleanup
    }

    /// Whether it is a [`Buffer`](super::Buffer).
    pub fn is_buffer(self) -> bool {
        self.0.facts.is_buffer
    }

    /// Whether Kiln cannot look inside its values.
    pub fn is_opaque(self) -> bool {
        self.0.facts.data.is_none()
    }

    /// Whether it is `transient` or `retired`, and so no part of saves, snapshots or the state hash.
    pub fn is_transient(self) -> bool {
        self.0.facts.is_transient
    }

    /// How far through baking it travels.
    pub fn baking_role(self) -> BakingRole {
        self.0.facts.baking_role
    }

    #[inline]
    #[doc(hidden)]
    pub fn is<T: 'static>(self) -> bool {
        self.0.type_id == TypeId::of::<T>()
    }

    #[doc(hidden)]
    pub fn is_resource(self) -> bool {
        self.0.is_resource
    }

    pub(crate) fn patches_whole(self) -> bool {
        self.0.facts.patches_whole
    }

    pub(crate) fn aliases(self) -> &'static [&'static str] {
        self.0.facts.aliases
    }

    #[doc(hidden)]
    pub fn module(self) -> &'static str {
        self.0.facts.module
    }

    #[doc(hidden)]
    pub fn rust_type_id(self) -> TypeId {
        self.0.type_id
    }

    #[inline]
    pub(crate) fn relation(self) -> Option<&'static RelationOps> {
        self.0.facts.relation.as_ref()
    }

    #[inline]
    #[doc(hidden)]
    pub fn is_relation(self) -> bool {
        self.relation().is_some()
    }

    #[inline]
    pub(crate) fn required(self) -> &'static [Required] {
        &self.0.facts.required
    }

    /// Whether this type declared itself in the write group of `written`.
    pub(crate) fn is_in_write_group_of(self, written: Self) -> bool {
        self.write_groups().any(|group| group == written)
    }

    pub(crate) fn write_groups(self) -> impl Iterator<Item = Self> {
        self.0.facts.write_groups.iter().map(|group| group())
    }

    #[inline]
    pub(crate) fn index(self) -> TypeIndex {
        self.0.index
    }

    #[inline]
    pub(crate) fn layout(self) -> Layout {
        self.0.layout
    }

    #[inline]
    pub(crate) fn basic_ops(self) -> &'static BasicOps {
        &self.0.basic
    }

    #[inline]
    pub(crate) fn has_entities(self) -> bool {
        self.0.facts.data.as_ref().is_some_and(|data| data.has_entities)
    }

    /// Whether a resource gets its default only in an app whose systems use it. That is true of Kiln's own optional
    /// resources, so that they do not clutter other worlds.
    pub(crate) fn starts_on_demand(self) -> bool {
        const MODULES: [&str; 1] = ["kiln_ecs_core::scenes::requests"];
        MODULES.contains(&self.module())
    }

    /// Whether a resource gets its default in any app whose systems use it, whatever the selection.
    pub(crate) fn starts_when_named(self) -> bool {
        self.starts_on_demand() || self.0.facts.is_state
    }

    /// Whether it is the resource of a state.
    pub(crate) fn is_state(self) -> bool {
        self.0.facts.is_state
    }

    pub(crate) fn default_writer(self) -> Option<WriteDefault> {
        self.0.facts.write_default
    }

    #[inline]
    #[doc(hidden)]
    pub fn try_data(self) -> Option<&'static DataOps> {
        self.0.facts.data.as_ref()
    }

    pub(crate) fn digest(self) -> Option<super::description::OwnDigest> {
        self.0.facts.digest
    }

    pub(crate) fn event_ops(self) -> Option<EventOps> {
        self.0.facts.event_ops
    }

    #[inline]
    pub(crate) fn clone_ops(self) -> Result<&'static CloneOps> {
        let remedy = match self.is_transient() {
            true => "derive `Clone` and declare it `(transient, clone)`",
            false => "derive `Clone` and declare it `(opaque, clone)`",
        };
        self.0.facts.clone.as_ref().ok_or_else(|| self.too_opaque("copied", remedy))
    }

    /// The type's shape and what can be done with its values, or an error if it is opaque.
    #[inline]
    #[doc(hidden)]
    pub fn data(self) -> Result<&'static DataOps> {
        let remedy = "remove `opaque` from it, make it `transient`, or take it out of the world first";
        self.0.facts.data.as_ref().ok_or_else(|| self.too_opaque("compared or stored", remedy))
    }

    #[cold]
    fn too_opaque(self, action: &str, remedy: &str) -> Error {
        Error::new(ErrorKind::InvalidOperation, format!("`{self}` is opaque, so it cannot be {action}"))
            .with_help(remedy)
    }
}

impl PartialEq for ComponentType {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for ComponentType {}

impl Hash for ComponentType {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.index.hash(state);
    }
}

impl PartialOrd for ComponentType {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for ComponentType {
    fn cmp(&self, other: &Self) -> Ordering {
        let key = |ty: &Self| (ty.name(), ty.0.rust_name, ty.0.is_resource, ty.0.type_id);
        if self == other { Ordering::Equal } else { key(self).cmp(&key(other)) }
    }
}

impl fmt::Display for ComponentType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.short_name())
    }
}

impl fmt::Debug for ComponentType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
