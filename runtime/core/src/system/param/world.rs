//! Parameters that borrow parts of the world, or what the system's watchers have found in it.

use std::ops::Range;
use std::ptr::NonNull;

use kiln_ecs_base::data::Data;
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::workers::Workers;

use super::{Context, Setup, SystemParam, dereferences};
use crate::component::{Buffer, Child, ComponentType, DataComponent, Relation, Resource};
use crate::query::{
    Access, Changes, IncludeDisabled, IncludePrefabs, Index, Located, Near, Plan, Query, QueryData,
    QueryFilter, ResourceChange, Sorted, Space, Subject, Term, View, Watcher,
};
use crate::system::events::{Event, EventQueue, EventWriter};
use crate::world::{Related, Relations, World, missing_resource};

/// A system parameter that reads a resource. A run without the resource is an error.
///
/// This is a plain reference, so a loop that reads from it can still be vectorised.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// # #[derive(Resource, Clone, Default)] struct Score(u32);
/// #[system]
/// fn show(score: Option<Res<Score>>, time: Res<Time>) {
///     println!("{:?} points after {:?}", score.map(|score| score.0), time.elapsed());
/// }
/// ```
pub type Res<'r, T> = &'r T;

/// A system parameter that writes a resource. A run without the resource is an error.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// # #[derive(Resource, Clone, Default)] struct Score(u32);
/// #[system]
/// fn survive(score: ResMut<Score>) {
///     score.0 += 1;
/// }
/// ```
pub type ResMut<'r, T> = &'r mut T;

/// A system parameter that reads what [`World::insert_non_send`] inserted.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// #[system]
/// fn show_title(title: NonSend<std::rc::Rc<str>>) {
///     println!("{}", *title);
/// }
/// ```
#[derive(Debug)]
pub struct NonSend<'r, T>(&'r T);

/// A system parameter that writes what [`World::insert_non_send`] inserted.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// struct Window(std::rc::Rc<str>);
///
/// #[system]
/// fn rename(mut window: NonSendMut<Window>) {
///     window.0 = "Level 2".into();
/// }
/// ```
#[derive(Debug)]
pub struct NonSendMut<'r, T>(&'r mut T);

dereferences!(NonSend);
dereferences!(NonSendMut, DerefMut);

impl Context<'_> {
    /// # Safety
    /// As for [`Context::world`].
    #[inline(always)]
    pub(super) unsafe fn required<T: Resource>(self) -> Result<NonNull<T>> {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.world() }.resource().ok_or_else(|| missing_resource(ComponentType::of_resource::<T>()))
    }
}

macro_rules! stateless {
    ($([$($generics:tt)*] $param:ty => $item:ty, $term:expr, |$context:ident| $fetch:expr $(, needs $resource:ty)?;)*) => {$(
        // SAFETY: each lends just what its term names.
        unsafe impl<$($generics)*> SystemParam for $param {
            type State = ();
            type Item<'r> = $item;
            const TERM: Term = $term;

            fn prepare(_setup: &mut Setup) {
                $(_setup.resources.extend(Some(ComponentType::of_resource::<$resource>()).filter(|ty| ty.starts_when_named()));)?
            }

            #[inline(always)]
            unsafe fn fetch<'r>((): &'r mut (), $context: Context<'r>) -> Result<Self::Item<'r>> {
                // SAFETY: the caller gives the access of the term, and values are found by their type.
                Ok(unsafe { $fetch })
            }
        }
    )*};
}

const fn whole_world(access: Access) -> Term {
    Term::other::<World>(Subject::World, Some("World"), access)
}

stateless! {
    [T: Resource] &T => &'r T, Term::resource::<T>(Access::Read),
        |context| context.required()?.as_ref(), needs T;
    [T: Resource] &mut T => &'r mut T, Term::resource::<T>(Access::Write),
        |context| context.required()?.as_mut(), needs T;
    [T: Resource] Option<&T> => Option<&'r T>, <&T>::TERM,
        |context| context.world().resource().map(|value| value.as_ref());
    [T: Resource] Option<&mut T> => Option<&'r mut T>, <&mut T>::TERM,
        |context| context.world().resource().map(|mut value| value.as_mut());
    [T: 'static] NonSend<'_, T> => NonSend<'r, T>, Term::other::<T>(Subject::NonSend, None, Access::Read),
        |context| NonSend(context.world().non_send()?.as_ref());
    [T: 'static] NonSendMut<'_, T> => NonSendMut<'r, T>, Term::other::<T>(Subject::NonSend, None, Access::Write),
        |context| NonSendMut(context.world().non_send()?.as_mut());
    [] &Workers => &'r Workers, whole_world(Access::Peek), |context| context.world().workers();
    [] &World => &'r World, whole_world(Access::Read), |context| &*context.world;
    [] &mut World => &'r mut World, whole_world(Access::Write), |context| &mut *context.world;
}

// SAFETY: it writes the queue, but not while a reader of its system can be borrowing that.
unsafe impl<E: Event> SystemParam for EventWriter<'_, E> {
    /// The events that are held back until the run ends, if the system also has a reader of `E`.
    type State = Vec<E>;
    type Item<'r> = EventWriter<'r, E>;
    const TERM: Term = Term::events::<EventQueue<E>>(Access::Write);

    fn prepare(setup: &mut Setup) -> Vec<E> {
        setup.resources.push(ComponentType::of_resource::<EventQueue<E>>());
        Vec::new()
    }

    #[inline]
    unsafe fn fetch<'r>(held_back: &'r mut Vec<E>, context: Context<'r>) -> Result<EventWriter<'r, E>> {
        // SAFETY: the caller gives the access of the term, and the list of locals is only read.
        unsafe {
            let mut queue = context.required::<EventQueue<E>>()?;
            let has_reader = (*context.storage).locals.reads::<EventQueue<E>>();
            Ok(EventWriter(if has_reader { held_back } else { &mut queue.as_mut().events }))
        }
    }

    #[inline]
    unsafe fn finish(held_back: &mut Vec<E>, context: Context<'_>) {
        // SAFETY: the caller gives the access of the term, and the reader is gone.
        unsafe {
            if !held_back.is_empty()
                && let Some(mut queue) = context.world().resource::<EventQueue<E>>()
            {
                queue.as_mut().events.append(held_back);
            }
        }
    }
}

// SAFETY: a query lends what its term names. It reads the tables even if that is nothing, hence the second term.
unsafe impl<D: QueryData, F: QueryFilter> SystemParam for Query<'_, D, F> {
    /// The plan, and the indexes of the query's watchers.
    type State = (Plan, Range<usize>);
    type Item<'r> = Query<'r, D, F>;
    const TERM: Term = Term::all(&[Query::<D, F>::TERM, whole_world(Access::Peek)]);

    fn prepare(setup: &mut Setup) -> Self::State {
        setup.queries.push(Query::<D, F>::TERM);
        (Plan::new(&Query::<D, F>::TERM), setup.storage.watchers.add(&Query::<D, F>::TERM))
    }

    #[inline(always)]
    unsafe fn fetch<'r>(
        (plan, indexes): &'r mut Self::State,
        context: Context<'r>,
    ) -> Result<Query<'r, D, F>> {
        // SAFETY: the plan and the watchers were made from this term, and the caller gives its access.
        unsafe {
            let watchers = if const { F::TERM.has_watchers() } { context.watchers(indexes) } else { &[] };
            Ok(Query::new(
                View::new(context.world(), plan, context.since, context.now).with_watchers(watchers),
            ))
        }
    }
}

// SAFETY: the indexes of relations change only while the world is exclusively borrowed, and the term has the lists.
unsafe impl<R: Relation> SystemParam for Related<'_, R> {
    type State = ();
    type Item<'r> = Related<'r, R>;
    const TERM: Term = Term::all(&[
        <Query<&Buffer<Child>, (IncludePrefabs, IncludeDisabled)> as SystemParam>::TERM,
        <&Relations>::TERM,
    ]);

    fn prepare(_: &mut Setup) {}

    #[inline]
    unsafe fn fetch<'r>((): &'r mut (), context: Context<'r>) -> Result<Related<'r, R>> {
        // SAFETY: the caller gives the access of the term.
        Ok(unsafe { Related::new(context.world()) })
    }
}

impl<'r> Context<'r> {
    /// # Safety
    /// `indexes` are among the watchers of this context's system.
    #[inline(always)]
    unsafe fn watchers(self, indexes: &Range<usize>) -> &'r [Watcher] {
        // SAFETY: watchers are written only before the parameters are fetched, and after they are gone.
        unsafe { (*self.storage).watchers.get(indexes.clone()) }
    }
}

macro_rules! watching {
    ($([$($generics:tt)*] $param:ident<$($argument:ident),*>;)*) => {$(
        // SAFETY: it lends only its watcher, whose own term is among the system's uses.
        unsafe impl<$($generics)*> SystemParam for $param<'_, $($argument),*> {
            type State = Range<usize>;
            type Item<'r> = $param<'r, $($argument),*>;
            const TERM: Term = Term::watcher::<$param<'static, $($argument),*>>($param::<$($argument),*>::watcher);

            fn prepare(setup: &mut Setup) -> Range<usize> {
                setup.storage.watchers.add(&Self::TERM)
            }

            unsafe fn fetch<'r>(indexes: &'r mut Range<usize>, context: Context<'r>) -> Result<Self::Item<'r>> {
                // SAFETY: `prepare` gave the indexes.
                Ok($param::new(&unsafe { context.watchers(indexes) }[0]))
            }
        }
    )*};
}

watching! {
    [T: DataComponent, F: QueryFilter] Changes<T, F>;
    [T: DataComponent, F: QueryFilter] Index<T, F>;
    [T: Located, F: QueryFilter, P: Space] Near<T, F, P>;
    [K: DataComponent + PartialOrd, F: QueryFilter] Sorted<K, F>;
    [T: Resource + Data] ResourceChange<T>;
}
