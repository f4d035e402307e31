//! Writes that last for as long as what they were derived from.
//!
//! Each entity that has the component is a *source*, and is derived from once. When its component changes, or one that
//! the derivation looked up, the derivation is withdrawn and the source is *due* again.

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

use super::overlays::Reason;
use super::writer::Writer;

/// A component of an entity, which may not have it.
type Lookup = (Entity, ComponentType);

#[derive(Default)]
pub struct Sources {
    pub(super) writer: Writer,
    /// Whether this run's changes are noted. A `ParamSet` fetches a parameter any number of times.
    pub(super) has_noted_changes: bool,
    /// The source's type, and those that may be looked up.
    watched: Vec<ComponentType>,
    due: BTreeSet<Entity>,
    derived: HashMap<Entity, (Reason, Vec<Lookup>)>,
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
        let Some((reason, lookups)) = self.derived.remove(&source) else { return };
        self.writer.withdraw(reason);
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

/// A baking system's way to derive components from each entity that has a `T`. Kiln withdraws them when that goes or changes,
/// and the system visits only the entities that it has yet to derive from.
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
pub struct DerivedFrom<'r, T, L = (), F = ()> {
    pub(super) world: &'r World,
    pub(super) sources: &'r mut Sources,
    pub(super) types: PhantomData<fn(T, L, F)>,
}

impl<T: DataComponent, L, F> DerivedFrom<'_, T, L, F> {
    /// Calls `derive` for each entity whose `T` is new or differs, or whose last derivation looked up something that does.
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
    /// The first that `derive` gives. Return it from the system, to fail the pass.
    pub fn try_for_each<E>(
        &mut self,
        mut derive: impl FnMut(Entity, &T, &mut Derivation<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let world = self.world;
        let sources = &mut *self.sources;
        while let Some(source) = sources.due.pop_first() {
            let Some(value) = world.get::<T>(source) else { continue };
            let reason = sources.writer.reason(source, world.get::<EntityGuid>(source).map(|guid| guid.0));
            let writer = &mut sources.writer;
            let mut derivation =
                Derivation { world, writer, watched: &sources.watched, reason, lookups: RefCell::default() };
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
            sources.derived.insert(source, (reason, lookups));
            outcome?;
        }
        Ok(())
    }
}

/// What is derived from one entity, in [`DerivedFrom::for_each`].
pub struct Derivation<'d> {
    world: &'d World,
    writer: &'d mut Writer,
    watched: &'d [ComponentType],
    reason: Reason,
    // Looking up takes `&self`, so that it can be done in the arguments of `add`.
    lookups: RefCell<Vec<Lookup>>,
}

impl<'d> Derivation<'d> {
    /// The `T` of any entity, if it is enabled. The derivation is made anew when that changes, comes or goes.
    ///
    /// The pass fails unless the [`DerivedFrom`] lists `T` in its second argument.
    pub fn get<T: DataComponent>(&self, entity: Entity) -> Option<&'d T> {
        self.lookups.borrow_mut().push((entity, ComponentType::of::<T>()));
        self.world.get(entity).filter(|_| self.world.is_enabled::<T>(entity))
    }

    /// Gives any entity the component once the system has run. It covers one that the entity has, which shows again later.
    ///
    /// The pass fails if `T` is a type that the [`DerivedFrom`] reads.
    pub fn add<T: DataComponent>(&mut self, entity: Entity, component: T) {
        let ty = ComponentType::of::<T>();
        if self.watched.contains(&ty) {
            let message = format!("`{ty}` is derived from itself, so it would change with every pass");
            self.writer.refuse(message, "let the baker add a `#[baking_type]`, and derive from that");
        }
        self.writer.add(self.reason, entity, component);
    }
}

impl<T, L, F> fmt::Debug for DerivedFrom<'_, T, L, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DerivedFrom").field("due", &self.sources.due.len()).finish_non_exhaustive()
    }
}

impl fmt::Debug for Derivation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Derivation").field("source", &self.reason.entity).finish_non_exhaustive()
    }
}
