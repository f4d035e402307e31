//! Parameters that borrow from the system's own storage.

use kiln_ecs_base::data::Data;
use kiln_ecs_base::diagnostic::Result;

use super::{Context, Setup, SystemParam, dereferences};
use crate::commands::Commands;
use crate::component::ComponentType;
use crate::query::{Access, Subject, SystemPart, Term};
use crate::system::events::{Event, EventQueue, EventReader, VerdictCursors, split, tell};
use crate::system::locals::{Kept, LocalIndex, Queue};
use crate::world::SharedWorld;

/// State of one system, which starts as its default. Snapshots and saved games include it, and the system's hooks
/// get the same value.
///
/// ```
/// use kiln_ecs::prelude::*;
///
/// #[system]
/// fn chime(mut since_chime: Local<f32>, time: Res<Time>) {
///     *since_chime += time.delta();
///     if *since_chime >= 60.0 {
///         *since_chime -= 60.0;
///         println!("another minute");
///     }
/// }
/// ```
#[derive(Debug)]
pub struct Local<'r, T>(&'r mut T);

/// Working memory of one system, of any type. Snapshots and saved games leave it out, so results must not depend
/// on what an earlier run left in it.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// # #[derive(Component, Clone)] struct Health(u32);
/// #[system]
/// fn rank(fighters: Query<&Health>, mut ranking: Scratch<Vec<u32>>) {
///     ranking.clear(); // the allocation is kept from run to run
///     ranking.extend(fighters.iter().map(|health| health.0));
///     ranking.sort();
/// }
/// ```
#[derive(Debug)]
pub struct Scratch<'r, T>(&'r mut T);

dereferences!(Local, DerefMut);
dereferences!(Scratch, DerefMut);

impl<'r> Context<'r> {
    /// # Safety
    /// `index` is the slot of a `T` among the system's locals, and the slot is borrowed only once.
    #[inline(always)]
    unsafe fn locals<T>(self, index: &LocalIndex) -> &'r mut T {
        // SAFETY: the value has this type, and lies outside the list, which is only read.
        unsafe { &mut (*(*self.storage).locals.address(index).cast::<Kept<T>>()).0 }
    }
}

// SAFETY: it lends the one `T` of the system.
unsafe impl<T: Data + Default> SystemParam for Local<'_, T> {
    type State = LocalIndex;
    type Item<'r> = Local<'r, T>;
    const TERM: Term = Term::other::<Local<'static, T>>(Subject::Own(SystemPart::State), None, Access::Write);

    fn prepare(setup: &mut Setup) -> LocalIndex {
        setup.storage.locals.keep::<Local<'static, T>, T>(None)
    }

    #[inline(always)]
    unsafe fn fetch<'r>(index: &'r mut LocalIndex, context: Context<'r>) -> Result<Local<'r, T>> {
        // SAFETY: a second `Local<T>` would conflict.
        Ok(Local(unsafe { context.locals(index) }))
    }
}

// SAFETY: it reads the queue, and lends the system's cursor.
unsafe impl<E: Event> SystemParam for EventReader<'_, E> {
    type State = (LocalIndex, VerdictCursors);
    type Item<'r> = EventReader<'r, E>;
    const TERM: Term = Term::all(&[
        Term::events::<EventQueue<E>>(Access::Read),
        Term::other::<EventReader<'static, E>>(Subject::Own(SystemPart::State), None, Access::Write),
    ]);

    fn prepare(setup: &mut Setup) -> Self::State {
        let queue = ComponentType::of_resource::<EventQueue<E>>();
        setup.resources.push(queue);
        let sent = |world: SharedWorld<'_>| {
            // SAFETY: whoever calls `Queue::sent` promises that nothing writes the queue.
            world.resource::<EventQueue<E>>().map_or(0, |queue| unsafe { queue.as_ref() }.sent())
        };
        let queue = Queue { ty: queue, sent, split: split::<E>, tell: tell::<E> };
        (setup.storage.locals.keep::<EventReader<'static, E>, u64>(Some(queue)), VerdictCursors::default())
    }

    #[inline]
    unsafe fn fetch<'r>(
        (index, verdicts_read): &'r mut Self::State,
        context: Context<'r>,
    ) -> Result<EventReader<'r, E>> {
        // SAFETY: both are in the term, and a second reader of `E` would conflict.
        unsafe {
            Ok(EventReader::new(
                context.required::<EventQueue<E>>()?.as_ref(),
                context.locals(index),
                verdicts_read,
            ))
        }
    }
}

// SAFETY: it lends the one scratch `T` of the system.
unsafe impl<T: Default + Send + 'static> SystemParam for Scratch<'_, T> {
    type State = usize;
    type Item<'r> = Scratch<'r, T>;
    const TERM: Term =
        Term::other::<Scratch<'static, T>>(Subject::Own(SystemPart::Scratch), None, Access::Write);

    fn prepare(setup: &mut Setup) -> usize {
        let scratch = &mut setup.storage.scratch;
        scratch.iter().position(|value| value.is::<T>()).unwrap_or_else(|| {
            scratch.push(Box::new(T::default()));
            setup.storage.fresh_scratch.push(|| Box::new(T::default()));
            scratch.len() - 1
        })
    }

    #[inline(always)]
    unsafe fn fetch<'r>(index: &'r mut usize, context: Context<'r>) -> Result<Scratch<'r, T>> {
        // SAFETY: the box at this index holds a `T`, which a second parameter would conflict over. No reference to
        // the other boxes is made.
        Ok(Scratch(unsafe {
            &mut *(&raw mut **(*context.storage).scratch.as_mut_ptr().add(*index)).cast::<T>()
        }))
    }
}

// SAFETY: it lends the system's commands.
unsafe impl SystemParam for &mut Commands {
    type State = ();
    type Item<'r> = &'r mut Commands;
    const TERM: Term =
        Term::other::<Commands>(Subject::Own(SystemPart::Commands), Some("Commands"), Access::Write);

    fn prepare(_: &mut Setup) {}

    #[inline(always)]
    unsafe fn fetch<'r>((): &'r mut (), context: Context<'r>) -> Result<&'r mut Commands> {
        // SAFETY: a second parameter of this type would conflict.
        Ok(unsafe { &mut (*context.storage).commands })
    }
}
