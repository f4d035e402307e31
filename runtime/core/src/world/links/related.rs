//! Following relations, backwards and through any number of steps.
#![allow(unsafe_code)]

use std::fmt;
use std::marker::PhantomData;

use foldhash::HashSet;
use kiln_ecs_base::entity::Entity;

use super::{RelationIndex, Relations};
use crate::component::{Buffer, Child, ComponentType, Relation};
use crate::world::{SharedWorld, World};

/// A system parameter that follows relation `R`, as it stood when the system began.
///
/// It reads only Kiln's index, so it does not conflict with any query of `R`.
///
/// ```
/// use kiln_ecs::Related;
/// use kiln_ecs::prelude::*;
///
/// #[derive(Component, Clone)]
/// #[component(relation)]
/// struct Hunts(Entity);
///
/// #[derive(Component, Clone)]
/// struct Fear(usize);
///
/// #[system]
/// fn tremble(prey: Query<(Entity, &mut Fear)>, hunters: Related<Hunts>) {
///     for (entity, fear) in prey {
///         fear.0 = hunters.sources(entity).count();
///     }
/// }
/// ```
pub struct Related<'w, R> {
    /// Only child lists and the index are read through this.
    world: SharedWorld<'w>,
    /// `None` if nothing has been linked.
    index: Option<&'w RelationIndex>,
    /// Likewise for the links of `Transient` entities.
    view: Option<&'w RelationIndex>,
    is_listed_on_targets: bool,
    relation: PhantomData<fn() -> R>,
}

impl<'w, R: Relation> Related<'w, R> {
    /// # Safety
    /// Nothing writes `Buffer<Child>` or [`Relations`] during `'w`.
    pub(crate) unsafe fn new(world: SharedWorld<'w>) -> Self {
        // SAFETY: the caller lends the resource.
        let relations = world.resource::<Relations>().map(|relations| unsafe { relations.as_ref() });
        let index = relations.and_then(|relations| relations.of(Self::held()));
        Self {
            world,
            index,
            view: world.view_index_of(Self::held()),
            is_listed_on_targets: Self::held().lists_sources_on_target(),
            relation: PhantomData,
        }
    }

    fn held() -> ComponentType {
        ComponentType::of::<R::Held>()
    }

    /// The entities that point at `target`, in the order that they came.
    #[inline(always)]
    pub fn sources(&self, target: Entity) -> impl Iterator<Item = Entity> + use<'w, R> {
        let listed_in =
            |index: Option<&'w RelationIndex>| index.map_or(&[][..], |index| index.list_of(target));
        let own = if self.is_listed_on_targets { self.children_of(target) } else { listed_in(self.index) };
        Sources([own.iter(), listed_in(self.view).iter()])
    }

    fn children_of(&self, parent: Entity) -> &'w [Child] {
        let children = self.world.store().row_of(parent).and_then(|(table, row)| {
            // SAFETY: the row exists, and `new` was promised that nothing writes this column.
            Some(unsafe { &*table.column::<Buffer<Child>>()?.start().cast::<Buffer<Child>>().add(row) })
        });
        children.map_or(&[], |children| children)
    }

    /// The living entities that `source` points at, sorted by handle.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// #[derive(Component, Clone)]
    /// #[component(relation, buffer)]
    /// struct Owes { whom: Entity, coins: u32 }
    ///
    /// #[system]
    /// fn list_debts(debtors: Query<Entity, With<Buffer<Owes>>>, debts: Related<Owes>) {
    ///     for debtor in debtors {
    ///         debts.targets(debtor).for_each(|lender| println!("{debtor} owes {lender}"));
    ///     }
    /// }
    /// ```
    pub fn targets(&self, source: Entity) -> impl Iterator<Item = Entity> + use<'w, R> {
        self.index_for(source).into_iter().flat_map(move |index| index.by_source.targets_of(source))
    }

    fn index_for(&self, source: Entity) -> Option<&'w RelationIndex> {
        if source.is_transient() { self.view } else { self.index }
    }

    /// As [`World::ancestors`].
    pub fn ancestors(&self, entity: Entity) -> impl Iterator<Item = Entity> + use<'w, R> {
        let this = *self;
        walk(entity, move |entity| this.targets(entity))
    }

    /// As [`World::descendants`].
    pub fn descendants(&self, entity: Entity) -> impl Iterator<Item = Entity> + use<'w, R> {
        let this = *self;
        walk(entity, move |entity| this.sources(entity))
    }
}

/// The sources in the state and in the view, without gaps. Unlike a `Chain`, it folds in one loop, which can be inlined.
struct Sources<'w>([std::slice::Iter<'w, Child>; 2]);

impl Iterator for Sources<'_> {
    type Item = Entity;

    #[inline(always)]
    fn next(&mut self) -> Option<Entity> {
        let [of_state, of_view] = &mut self.0;
        loop {
            let &Child(source) = of_state.next().or_else(|| of_view.next())?;
            if !source.is_null() {
                return Some(source);
            }
        }
    }

    #[inline(always)]
    fn fold<A, B: FnMut(A, Entity) -> A>(self, mut folded: A, mut body: B) -> A {
        let [mut rest, mut later] = self.0;
        loop {
            for &Child(source) in rest {
                if source.to_bits() != Entity::NULL.to_bits() {
                    folded = body(folded, source);
                }
            }
            if later.len() == 0 {
                return folded;
            }
            rest = std::mem::take(&mut later);
        }
    }
}

impl<R> Clone for Related<'_, R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<R> Copy for Related<'_, R> {}

impl<R> fmt::Debug for Related<'_, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Related").finish_non_exhaustive()
    }
}

/// All that `next` leads to from `start`, depth first and each once, without `start` itself.
fn walk<I: Iterator<Item = Entity>>(
    start: Entity,
    next: impl Fn(Entity) -> I,
) -> impl Iterator<Item = Entity> {
    let mut seen = HashSet::default();
    let mut waiting: Vec<_> = next(start).collect();
    waiting.reverse();
    std::iter::from_fn(move || {
        let entity =
            std::iter::from_fn(|| waiting.pop()).find(|&entity| entity != start && seen.insert(entity))?;
        let first = waiting.len();
        waiting.extend(next(entity));
        waiting[first..].reverse();
        Some(entity)
    })
}

impl World {
    /// The entities whose [relation](Relation) `R` points at `target`, in the order that they came.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Component, Clone)] #[component(relation)] struct HeldBy(Entity);
    /// # let mut world = World::new();
    /// let bag = world.spawn(());
    /// let apple = world.spawn(HeldBy(bag));
    /// assert!(world.sources::<HeldBy>(bag).eq([apple]));
    /// ```
    pub fn sources<R: Relation>(&self, target: Entity) -> impl Iterator<Item = Entity> {
        let ty = ComponentType::of::<R::Held>();
        // SAFETY: nothing writes to a world that is shared with the caller.
        let indexed = unsafe { Related::<R>::new(self.shared()) };
        let unindexed = self.unindexed_links(ty);
        let is_new = |&source: &Entity| {
            !indexed.index_for(source).is_some_and(|index| index.by_source.has(source, target))
                && self.store.column_of_type(source, ty).is_some()
                && self.can_link(source, ty, target)
        };
        let new: Vec<_> =
            unindexed.iter().flat_map(|links| links.sources_of(target)).filter(is_new).collect();
        let stays =
            move |&source: &Entity| unindexed.as_ref().is_none_or(|links| !links.lacks(source, target));
        indexed.sources(target).filter(stays).chain(new)
    }

    /// The entity's target by relation `R`, then that entity's target, and so on. Each is returned once, and never the
    /// entity itself, so cycles do no harm. Where there are several targets, it goes depth first.
    ///
    /// ```
    /// use kiln_ecs::prelude::*;
    ///
    /// let mut world = World::new();
    /// let ship = world.spawn(());
    /// let mast = world.spawn(Parent(ship));
    /// let flag = world.spawn(Parent(mast));
    /// assert!(world.ancestors::<Parent>(flag).eq([mast, ship]));
    /// assert!(world.descendants::<Parent>(ship).eq([mast, flag]));
    /// ```
    pub fn ancestors<R: Relation>(&self, entity: Entity) -> impl Iterator<Item = Entity> {
        let ty = ComponentType::of::<R::Held>();
        walk(entity, move |source| {
            let mut targets = self.named_targets(source, ty, 0);
            targets.retain(|&mut target| self.can_link(source, ty, target));
            targets.sort_unstable();
            targets.into_iter()
        })
    }

    /// The [`sources`](Self::sources) of this entity, each followed by its own, to any depth. Each comes
    /// once, and never the entity itself.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut world = World::new();
    /// let ship = world.spawn(());
    /// let mast = world.spawn(Parent(ship));
    /// let flag = world.spawn(Parent(mast));
    /// assert!(world.descendants::<Parent>(ship).eq([mast, flag]));
    /// ```
    pub fn descendants<R: Relation>(&self, entity: Entity) -> impl Iterator<Item = Entity> {
        walk(entity, |target| self.sources::<R>(target))
    }
}
