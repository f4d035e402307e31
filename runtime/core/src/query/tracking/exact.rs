//! The change filters that are exact for each entity.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::sync::Arc;

use kiln_ecs_base::data::{Data, Decoder, Encoder, Malformed, Schema, ShapeId};

use super::marks::Marks;
use super::tracker::Tracker;
use super::watcher::{Watcher, Watching};
use crate::component::{Component, ComponentType, DataComponent};
use crate::query::ComponentSet;
use crate::query::access::term::Term;
use crate::query::access::uses::Access;
use crate::query::filter::{IncludeDisabled, IncludePrefabs, Present, QueryFilter, sealed};
use crate::query::planning::matching::Clauses;
use crate::storage::{
    CHUNK_ROWS, Column, ComponentRef, ComponentValue, RawStore, RawTable, Strangers, TableId, Version,
};
use crate::world::{Return, Returns, SharedWorld};

/// A filter: the entity's `T` is new, or its value differs, since the system last ran. On a first run all pass.
///
/// Values are compared, so borrowing one, or writing what it already was, is no change. What the system's own queries
/// write is not reported to it. For a tuple of components, one of them has to have changed. A change to an
/// inactive entity or a disabled component is reported when that is switched on.
///
/// It costs a copy of every `T`, which all readers and snapshots share, and comparing what was borrowed for writing.
///
/// ```
/// use kiln_ecs::prelude::*;
///
/// #[derive(Component, Clone)]
/// struct Health(u32);
///
/// #[derive(Component, Clone)]
/// struct Bar(String);
///
/// #[system]
/// fn redraw_bars(bars: Query<(&Health, &mut Bar), Changed<Health>>) {
///     for (health, bar) in bars {
///         bar.0 = "#".repeat(health.0 as usize);
///     }
/// }
/// ```
///
/// It needs a reader that remembers: a system, or a [`PreparedQuery`](crate::query::PreparedQuery), which does see its own
/// writes. In [`World::query`](crate::World::query) or a bulk change, use
/// [`ChunkChanged`](crate::query::ChunkChanged).
///
/// The difference is net: a value that changed and changed back, or that was removed and added again, is no change. The
/// filter looks at `T` alone; to learn that an entity has come to match the rest of a query, use
/// [`Changes`](crate::Changes). For ordering, the system counts as reading `T` on all entities.
#[derive(Clone, Copy, Debug)]
pub struct Changed<T>(PhantomData<fn() -> T>);

/// A filter: the entity has a `T` now, and had none when the system last ran. On a first run all pass.
///
/// It works as [`Changed`] does, but keeps no values, so `T` may be opaque.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// #[system]
/// fn greet(newcomers: Query<&Name, Added<Name>>) {
///     newcomers.iter().for_each(|name| println!("welcome, {name}"));
/// }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Added<T>(PhantomData<fn() -> T>);

/// Every holder is tracked, so that an entity is not taken for new when it only comes to match the query.
type AllHolders<T> = (Present<T>, IncludePrefabs, IncludeDisabled);

/// A component that is not opaque, or a tuple of them.
#[diagnostic::on_unimplemented(
    message = "`Changed` cannot compare values of `{Self}`",
    label = "opaque, or not a component",
    note = "for an opaque or transient component, use `ChunkChanged<{Self}>`"
)]
pub trait ComparedSet: ComponentSet {
    /// The watchers of the components, of which one has to mark a row.
    #[doc(hidden)]
    const ANY_MARKED: AnyMarked;
}

/// Users cannot name this, and so cannot implement [`ComparedSet`] with a term that misleads the check for conflicts.
pub struct AnyMarked(Term);

/// The term of a tracker over every holder of `T`. For `Added` too it reads the column, whose versions it needs.
struct Holders<T>(PhantomData<T>);

impl<T: Component> Holders<T> {
    const TERM: Term = Term::scope(&[Term::component::<T>(Access::Read), AllHolders::<T>::TERM]);
}

#[diagnostic::do_not_recommend]
impl<T: DataComponent> ComparedSet for T {
    const ANY_MARKED: AnyMarked = AnyMarked(Term::watcher::<Changed<T>>(|| {
        Marking::watcher(Tracker::<T>::of_values(Holders::<T>::TERM))
    }));
}

macro_rules! tuple {
    ($($member:ident $at:tt),*) => {
        #[diagnostic::do_not_recommend]
        impl<$($member: ComparedSet),*> ComparedSet for ($($member,)*) {
            const ANY_MARKED: AnyMarked = AnyMarked(Term::or(&[$($member::ANY_MARKED.0),*]));
        }
    };
}

kiln_ecs_base::for_each_tuple!(tuple);

impl<T> sealed::Filter for Changed<T> {}
impl<T> sealed::Filter for Added<T> {}

impl<T: ComparedSet> QueryFilter for Changed<T> {
    const TERM: Term = Term::all(&[<T as ComponentSet>::TERM, T::ANY_MARKED.0]);
}

impl<T: Component> QueryFilter for Added<T> {
    const TERM: Term = Term::all(&[
        Term::component::<T>(Access::Peek),
        Term::watcher::<Self>(|| {
            Marking::watcher(Tracker::of_presence::<T>(Holders::<T>::TERM, Holds::<T>(PhantomData)))
        }),
    ]);
}

/// Marks the rows of a tracker's differences.
struct Marking<V> {
    tracker: Tracker<V>,
    /// Those of the query that it filters, which say what that cannot see.
    clauses: Option<Clauses>,
    /// The system's last run, if a save has that but no memory of this filter. Only chunks written since then count.
    assumed_seen: Option<Version>,
    /// When it last caught up, if it is an `Added` that passes over entities which come back from a memory.
    returns_seen: Option<Version>,
}

impl<V: Data> Marking<V> {
    fn watcher(tracker: Tracker<V>) -> Watcher {
        Watcher::new(Self {
            tracker: tracker.without_old_values(),
            clauses: None,
            assumed_seen: None,
            returns_seen: None,
        })
    }
}

impl<V: Data> Watching for Marking<V> {
    fn term(&self) -> Term {
        self.tracker.term()
    }

    fn set_query(&mut self, query: &Term) {
        self.clauses = Some(Clauses::new(query));
    }

    unsafe fn catch_up(&mut self, world: SharedWorld<'_>, seen: Version, marks: &mut Marks) {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.tracker.catch_up(world, seen) };
        let since = self.returns_seen.as_mut().map(|last| std::mem::replace(last, seen));
        let returns = since.filter(|&since| since > Version::START).zip(world.resource::<Returns>());
        let mut filter = RowMarker {
            // SAFETY: no parameter can name this resource, and only `&mut World` changes it.
            returns: returns.map_or(&[], |(since, returns)| unsafe { returns.as_ref() }.since(since)),
            store: world.store(),
            ty: self.tracker.ty(),
            clauses: self.clauses.as_ref().expect("a filter is part of a query"),
            assumed_seen: self.assumed_seen.take(),
            marks,
            table: None,
        };
        self.tracker.withhold(|table, row| !filter.mark_if_visible(table, row));
    }

    unsafe fn absorb(&mut self, world: SharedWorld<'_>) {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.tracker.absorb(world) }
    }

    fn memory(&self) -> Option<ComponentValue> {
        self.assumed_seen.is_none().then(|| self.tracker.memory())
    }

    fn recall(&mut self, memory: ComponentRef<'_>) -> bool {
        self.assumed_seen = None;
        self.tracker.recall(memory)
    }

    fn estrange(&mut self, strangers: &Strangers) {
        self.tracker.estrange(strangers);
    }

    fn skip_returns(&mut self) {
        self.returns_seen = self.tracker.is_of_presence().then_some(Version::START);
    }

    fn set_last_run(&mut self, last_run: Version) {
        self.returns_seen = self.returns_seen.map(|_| last_run);
    }

    fn assume_seen(&mut self, last_run: Version) {
        self.tracker.forget();
        self.assumed_seen = Some(last_run).filter(|&version| version > Version::START);
    }
}

/// The part of [`Marking`] that does not depend on the type.
struct RowMarker<'m> {
    /// Those that have happened since the filter last caught up.
    returns: &'m [Arc<Return>],
    store: RawStore<'m>,
    ty: ComponentType,
    clauses: &'m Clauses,
    assumed_seen: Option<Version>,
    marks: &'m mut Marks,
    /// The table of the last row, with its column unless the query cannot see the table.
    table: Option<(&'m RawTable, Option<&'m Column>)>,
}

impl RowMarker<'_> {
    /// Returns false if the query cannot see the row yet, because it is inactive or its component is disabled.
    #[inline]
    fn mark_if_visible(&mut self, id: TableId, row: usize) -> bool {
        let (table, column) = match self.table {
            Some(last) if last.0.id() == id => last,
            _ => {
                let table = self.store.table(id);
                let is_visible = self.clauses.can_see(self.store.archetype(table.archetype()));
                *self.table.insert((table, table.any_column_of(self.ty).filter(|_| is_visible)))
            }
        };
        if let Some(last_run) = self.assumed_seen
            && table
                .any_column_of(self.ty)
                .is_some_and(|column| column.sides.versions.get(row / CHUNK_ROWS) <= last_run)
        {
            return true;
        }
        let is_visible = column
            .is_some_and(|column| !column.sides.disabled.get(row) || self.clauses.takes_disabled(self.ty));
        let has_returned = |own: &Arc<Return>| own.was_seen && own.has(table.entities()[row], self.ty);
        if is_visible && !self.returns.iter().any(has_returned) {
            self.marks.mark(table, row);
        }
        is_visible
    }
}

/// Stands for any value of `T`. Saved games tell the memories of a system's filters apart by this name.
struct Holds<T>(PhantomData<fn() -> T>);

impl<T> Clone for Holds<T> {
    fn clone(&self) -> Self {
        Self(PhantomData)
    }
}

impl<T: 'static> Data for Holds<T> {
    fn describe(schema: &mut Schema) -> ShapeId {
        <()>::describe(schema)
    }

    fn same(&self, _: &Self) -> bool {
        true
    }

    fn encode(&self, encoder: &mut Encoder<'_>) {
        ().encode(encoder);
    }

    fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Malformed> {
        <()>::decode(decoder).map(|()| Self(PhantomData))
    }
}
