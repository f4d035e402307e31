//! [`DerivedFrom`]: components that last for as long as their source is unchanged.
//!
//! Each entity with the component `T` is a *source*, and is visited once. When its `T` changes, or a component that its
//! derivation looked up, the derived components are withdrawn and the source is *due* for another visit.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::convert::Infallible;
use std::fmt;
use std::marker::PhantomData;

use foldhash::{HashMap, HashSet};
use kiln_ecs_base::entity::Entity;
use kiln_ecs_core::component::{ComponentType, DataComponent, EntityGuid};
use kiln_ecs_core::query::Change;
use kiln_ecs_core::world::World;

use super::overlays::Owner;
use super::writer::Writer;

/// An entity, and a component type that a derivation looked for on it.
type Lookup = (Entity, ComponentType);

/// The state of a [`DerivedFrom`] parameter.
#[derive(Default)]
pub struct Sources {
    pub(super) writer: Writer,
    /// Whether this run's changes are recorded already. A `ParamSet` can fetch a parameter any number of times.
    pub(super) has_noted_changes: bool,
    /// The source's component type, followed by the types that may be looked up.
    watched: Vec<ComponentType>,
    due: BTreeSet<Entity>,
    derived: HashMap<Entity, (Owner, Vec<Lookup>)>,
    /// The sources whose derivations made each look-up.
    readers: HashMap<Lookup, HashSet<Entity>>,
}

impl Sources {
    pub(super) fn watch(&mut self, ty: ComponentType) {
        self.writer.refuse_temporary(ty);
        self.watched.push(ty);
    }

    pub(super) fn note_change<T>(&mut self, change: Change<'_, T>) {
        match change {
            Change::Entered(source, _) | Change::Modified(source, ..) => self.make_due(source),
            Change::Left(source, _) => {
                self.withdraw(source);
                self.due.remove(&source);
            }
        }
    }

    pub(super) fn note_lookup_change(&mut self, lookup: Lookup) {
        for source in self.readers.remove(&lookup).unwrap_or_default() {
            self.make_due(source);
        }
    }

    fn make_due(&mut self, source: Entity) {
        self.withdraw(source);
        self.due.insert(source);
    }

    fn withdraw(&mut self, source: Entity) {
        let Some((owner, lookups)) = self.derived.remove(&source) else { return };
        self.writer.withdraw(owner);
        for lookup in lookups {
            if let Some(readers) = self.readers.get_mut(&lookup)
                && readers.remove(&source)
                && readers.is_empty()
            {
                self.readers.remove(&lookup);
            }
        }
    }
}

/// A baking system's parameter for deriving components from each entity that has a `T`. Kiln withdraws the derived
/// components when that `T` changes or is removed, and the system visits only the entities that are new or changed.
///
/// `L` is a component, or a tuple of them, that a derivation may [look up](Derivation::get) on any entity. `F` is a filter.
/// Templates and inactive objects are included. The system counts as reading the whole world, so its queries cannot write.
///
/// ```
/// use kiln_ecs::baking::DerivedFrom;
/// use kiln_ecs::prelude::*;
///
/// #[derive(Component, Clone)]
/// struct Opens(Entity);
///
/// #[derive(Component, Clone)]
/// struct OpenedFrom(Vec3);
///
/// #[system(baking)]
/// fn tell_doors(mut levers: DerivedFrom<Opens, LocalToWorld>) {
///     levers.for_each(|lever, Opens(door), derived| {
///         if let Some(place) = derived.get::<LocalToWorld>(lever) {
///             derived.add(*door, OpenedFrom(place.position()));
///         }
///     });
/// }
/// ```
///
/// - A write takes effect when the system has run, so later systems can derive from it. It lasts until the entity's `T`
///   changes or goes, the entity leaves the filter `F`, or something that was looked up with `get` changes.
/// - A write hides what a baker added or baking generated. That value shows again when the write is withdrawn.
/// - Of several writes of one type to one entity, the later system's write shows. Within a system, the write from the
///   entity with the greatest guid shows.
/// - In `for_each`, read only through `get`. It is an error to derive a temporary type, or a type that the same
///   parameter reads.
/// - Derived components stay from pass to pass, so a system must not query or filter on what it, or a later system,
///   derives.
pub struct DerivedFrom<'r, T, L = (), F = ()> {
    pub(super) world: &'r World,
    pub(super) sources: &'r mut Sources,
    pub(super) types: PhantomData<fn(T, L, F)>,
}

impl<T: DataComponent, L, F> DerivedFrom<'_, T, L, F> {
    /// Calls `derive` for each entity whose `T` is new or changed, or whose last derivation looked up a component that
    /// has changed.
    ///
    /// What `derive` adds must follow from its arguments alone.
    pub fn for_each(&mut self, mut derive: impl FnMut(Entity, &T, &mut Derivation<'_>)) {
        let Ok(()) = self.try_for_each::<Infallible>(|entity, value, derivation| {
            derive(entity, value, derivation);
            Ok(())
        });
    }

    /// As [`for_each`](Self::for_each), for a derivation that can fail.
    ///
    /// # Errors
    /// The first error that `derive` returns. Return it from the system to fail the pass.
    pub fn try_for_each<E>(
        &mut self,
        mut derive: impl FnMut(Entity, &T, &mut Derivation<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let world = self.world;
        let sources = &mut *self.sources;
        while let Some(source) = sources.due.pop_first() {
            let Some(value) = world.get::<T>(source) else { continue };
            let owner = sources.writer.owner(source, world.get::<EntityGuid>(source).map(|guid| guid.0));
            let writer = &mut sources.writer;
            let mut derivation =
                Derivation { world, writer, watched: &sources.watched, owner, lookups: RefCell::default() };
            let outcome = derive(source, value, &mut derivation);
            let lookups = derivation.lookups.into_inner();
            for &(entity, ty) in &lookups {
                if !sources.watched[1..].contains(&ty) {
                    let message =
                        format!("a derivation looks up `{ty}`, which its `DerivedFrom` does not list");
                    sources
                        .writer
                        .refuse(message, "list it second, as in `DerivedFrom<Source, (First, Second)>`");
                }
                sources.readers.entry((entity, ty)).or_default().insert(source);
            }
            sources.derived.insert(source, (owner, lookups));
            outcome?;
        }
        Ok(())
    }
}

/// Adds the components that are derived from one entity, in [`DerivedFrom::for_each`].
pub struct Derivation<'d> {
    world: &'d World,
    writer: &'d mut Writer,
    watched: &'d [ComponentType],
    owner: Owner,
    // Look-ups take `&self`, so that they can appear in the arguments of `add`.
    lookups: RefCell<Vec<Lookup>>,
}

impl<'d> Derivation<'d> {
    /// The `T` of any entity, if it is enabled. The derivation runs again when that `T` is added, changed or removed.
    ///
    /// The pass fails unless the [`DerivedFrom`] lists `T` in its second argument.
    pub fn get<T: DataComponent>(&self, entity: Entity) -> Option<&'d T> {
        self.lookups.borrow_mut().push((entity, ComponentType::of::<T>()));
        self.world.get(entity).filter(|_| self.world.is_enabled::<T>(entity))
    }

    /// Adds the component to any entity, once the system has run. An existing value is hidden until this one is
    /// withdrawn.
    ///
    /// The pass fails if `T` is a type that the [`DerivedFrom`] reads.
    pub fn add<T: DataComponent>(&mut self, entity: Entity, component: T) {
        let ty = ComponentType::of::<T>();
        if self.watched.contains(&ty) {
            let message = format!("`{ty}` is derived from itself, so it would change with every pass");
            self.writer.refuse(message, "let the baker add a `#[baking_type]`, and derive from that");
        }
        self.writer.add(self.owner, entity, component);
    }
}

impl<T, L, F> fmt::Debug for DerivedFrom<'_, T, L, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DerivedFrom").field("due", &self.sources.due.len()).finish_non_exhaustive()
    }
}

impl fmt::Debug for Derivation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Derivation").field("source", &self.owner.entity).finish_non_exhaustive()
    }
}
