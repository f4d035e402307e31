//! [`Derived`] and [`DerivedFrom`] as system parameters. Both only pass their context on to other parameters.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_core::commands::Commands;
use kiln_ecs_core::component::{ComponentType, DataComponent};
use kiln_ecs_core::query::{Access, Changes, QueryFilter, Subject, SystemPart, Term};
use kiln_ecs_core::system::{Context, Everything, Lookups, Setup, SystemParam};
use kiln_ecs_core::world::World;

use super::each::{DerivedFrom, Sources};
use super::writer::{Derived, Writer};

/// Declares that the system has commands, without conflicting with its own `&mut Commands`.
const LEAVES_COMMANDS: Term = Term::other::<Writer>(Subject::Own(SystemPart::Commands), None, Access::Read);

/// # Safety
/// As for [`SystemParam::finish`].
unsafe fn flush(writer: &mut Writer, context: Context<'_>) {
    let no_state = &mut ();
    // SAFETY: no parameter is in use, so nothing else has the system's commands.
    if let Ok(commands) = unsafe { <&mut Commands>::fetch(no_state, context) } {
        writer.flush(commands);
    }
}

// SAFETY: it lends only its own state.
unsafe impl SystemParam for Derived<'_> {
    type State = Writer;
    type Item<'r> = Derived<'r>;
    const TERM: Term = LEAVES_COMMANDS;

    fn prepare(_: &mut Setup) -> Writer {
        Writer::default()
    }

    unsafe fn fetch<'r>(writer: &'r mut Writer, _: Context<'r>) -> Result<Derived<'r>> {
        Ok(Derived::new(writer))
    }

    unsafe fn check(_: &mut Writer, _: Context<'_>) -> Result<()> {
        Ok(())
    }

    unsafe fn finish(writer: &mut Writer, context: Context<'_>) {
        // Done here rather than in `fetch`, which a `ParamSet` may never call.
        writer.withdraw(Derived::owner(writer));
        // SAFETY: the caller's promise is passed on.
        unsafe { flush(writer, context) }
    }
}

type Inputs<T, L, F> = (&'static World, Changes<'static, T, (Everything, F)>, <L as Lookups>::Changes);

// SAFETY: it lends its own state, and what its inputs do.
unsafe impl<T: DataComponent, L: Lookups, F: QueryFilter> SystemParam for DerivedFrom<'_, T, L, F> {
    type State = (Sources, <Inputs<T, L, F> as SystemParam>::State);
    type Item<'r> = DerivedFrom<'r, T, L, F>;
    const TERM: Term = Term::all(&[LEAVES_COMMANDS, <Inputs<T, L, F>>::TERM]);

    fn prepare(setup: &mut Setup) -> Self::State {
        let mut sources = Sources::default();
        sources.watch(ComponentType::of::<T>());
        L::each_type(&mut |ty| sources.watch(ty));
        (sources, <Inputs<T, L, F>>::prepare(setup))
    }

    unsafe fn fetch<'r>(
        (sources, inputs): &'r mut Self::State,
        context: Context<'r>,
    ) -> Result<Self::Item<'r>> {
        // SAFETY: the caller's promise covers the inputs.
        let (world, changes, lookups) = unsafe { <Inputs<T, L, F>>::fetch(inputs, context) }?;
        if !std::mem::replace(&mut sources.has_noted_changes, true) {
            changes.read().for_each(|change| sources.note_change(change));
            L::each_change(&lookups, &mut |entity, ty| sources.note_lookup_change((entity, ty)));
        }
        Ok(DerivedFrom { world, sources, types: PhantomData })
    }

    unsafe fn check((sources, inputs): &mut Self::State, context: Context<'_>) -> Result<()> {
        // Every run of a system that has a `Changes` starts with a check.
        sources.has_noted_changes = false;
        // SAFETY: as above.
        unsafe { <Inputs<T, L, F>>::check(inputs, context) }
    }

    unsafe fn finish(state: &mut Self::State, context: Context<'_>) {
        // Records the changes before `finish` discards them, in case a `ParamSet` never fetched this parameter.
        // SAFETY: the caller gives the access, and no parameter is in use.
        drop(unsafe { Self::fetch(state, context) });
        let (sources, inputs) = state;
        // SAFETY: the caller's promise is passed on.
        unsafe {
            <Inputs<T, L, F>>::finish(inputs, context);
            flush(&mut sources.writer, context);
        }
    }
}
