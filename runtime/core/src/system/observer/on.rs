//! The parameter that tells an observer what has happened.
#![allow(unsafe_code)]

use std::any::{Any, TypeId};
use std::cell::Cell;
use std::fmt;

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;

use crate::component::{Component, ComponentType};
use crate::query::{Access, Subject, SystemPart, Term};
use crate::system::events::Event;
use crate::system::param::{Context, ObserverInput, Setup, Subscription, SystemParam};
use crate::world::Lifecycle;

/// Something that an observer can wait for, with the component `T` that it concerns: [`Add`], [`Replace`], [`Remove`],
/// [`Despawn`], or an [`Event`]. It cannot be implemented outside Kiln.
#[diagnostic::on_unimplemented(
    message = "an observer cannot wait for `{Self}` on `{T}`",
    label = "not something that happens to an entity",
    note = "write `On<Add, C>`, `On<Replace, C>`, `On<Remove, C>` or `On<Despawn, C>` for a component `C`",
    note = "write `On<E>` or `On<E, C>` for a type `E` with `#[derive(Event, Clone)]`"
)]
pub trait Trigger<T>: 'static {
    #[doc(hidden)]
    fn subscription() -> Subscription;
}

macro_rules! lifecycle {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub enum $name {}

        #[diagnostic::do_not_recommend]
        impl<T: Component> Trigger<T> for $name {
            fn subscription() -> Subscription {
                Subscription::Lifecycle(Lifecycle::$name, ComponentType::of::<T>())
            }
        }
    )*};
}

lifecycle! {
    /// An entity has gained the component, or was spawned with it. Its required components and links are already in
    /// place.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Component, Clone)] struct Enemy;
    /// #[observer]
    /// fn enlist(on: On<Add, Enemy>, commands: &mut Commands) {
    ///     commands.add(on.entity(), Name::new("Enemy"));
    /// }
    /// ```
    Add;
    /// An entity that had the component was given another value by `add` or by a patch. Writing through `&mut` is not
    /// observed; [`Changed`](crate::Changed) sees that.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// #[observer]
    /// fn announce(on: On<Replace, Name>) {
    ///     println!("{} is now {}", on.previous(), on.value());
    /// }
    /// ```
    Replace;
    /// An entity is about to lose the component, for any reason. For a cleanup component, that is when the component is
    /// really removed, not when the entity is despawned.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// #[observer]
    /// fn say_goodbye(on: On<Remove, Name>) {
    ///     println!("{} goes", on.value());
    /// }
    /// ```
    Remove;
    /// The game is about to despawn an entity with the component. Closing or patching a scene, leaving a state and ending
    /// the app do not count; [`Remove`] hears of those too.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Component, Clone)] struct Enemy;
    /// # #[derive(Resource, Clone, Default)] struct Score(u32);
    /// #[observer]
    /// fn reward(_: On<Despawn, Enemy>, score: ResMut<Score>) {
    ///     score.0 += 10;
    /// }
    /// ```
    Despawn;
}

#[diagnostic::do_not_recommend]
impl<E: Event> Trigger<()> for E {
    fn subscription() -> Subscription {
        Subscription::Event(TypeId::of::<E>(), None)
    }
}

#[diagnostic::do_not_recommend]
impl<E: Event, T: Component> Trigger<T> for E {
    fn subscription() -> Subscription {
        Subscription::Event(TypeId::of::<E>(), Some(ComponentType::of::<T>()))
    }
}

/// The parameter that makes a function an [observer](macro@kiln_ecs_macros::observer): it runs when `E` happens to an entity's
/// `T`. For an event, `T` can be left out; if it is given, only entities that have a `T` count.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// # #[derive(Component, Clone)] struct Health(u32);
/// #[observer]
/// fn welcome(on: On<Add, Health>) {
///     println!("{} comes with {} health", on.entity(), on.value().0);
/// }
/// ```
///
/// # When observers run
///
/// | When | Observers |
/// |---|---|
/// | Spawning, instantiating, bulk changes, `clear` | run for each entity |
/// | Loading or streaming a scene | `Add` runs when the whole scene is there |
/// | Closing or unloading a scene, leaving a state, ending or dropping the app | `Remove` runs, and `Despawn` does not |
/// | A patch, or catching up with a scene | `Add`, `Replace` and `Remove` run for what it changes |
/// | Restoring a snapshot, resuming a save | none runs, since what they did is part of what comes back |
/// | Templates, and the conversion world | none runs |
///
/// - An app takes its observers from its `Selection`, as it does systems. A world without a schedule has none.
/// - An observer cannot take `&mut World`, or a parameter that keeps state: `Local`, `EventReader`, exact change
///   filters, searches and `Dice`.
/// - An observer's commands are played depth first: whatever one command sets off is finished before the next command.
/// - A chain of observers that passes 100,000 runs, plus 16 for each entity, is cut off with an error that names them.
/// - Errors are returned by the next `update`, `trigger`, `run_system` or `Commands::play`. A panic propagates, and
///   leaves the world usable.
/// - When a `Despawn` or `Remove` observer aims an event at the entity that is being despawned, the event is delivered
///   at once, while the entity still has its components and its parent.
pub struct On<'r, E, T = ()> {
    entity: Entity,
    value: &'r T,
    previous: Option<&'r T>,
    event: Option<(&'r mut E, Entity, &'r Cell<bool>)>,
}

impl<E, T> On<'_, E, T> {
    /// The entity that is observed. For an event that bubbles, this is the ancestor that the event has reached.
    pub fn entity(&self) -> Entity {
        self.entity
    }
}

impl<'r, E, T: Component> On<'r, E, T> {
    /// The entity's `T`, as it was when this observer began.
    pub fn value(&self) -> &'r T {
        self.value
    }
}

impl<'r, T: Component> On<'r, Replace, T> {
    /// The value that was replaced.
    pub fn previous(&self) -> &'r T {
        self.previous.expect("a replacement comes with the old value")
    }
}

const NO_EVENT: &str = "an event's observers are given the event";

impl<E: Event, T> On<'_, E, T> {
    /// The event.
    pub fn event(&self) -> &E {
        self.event.as_ref().expect(NO_EVENT).0
    }

    /// The event. Later observers see the changes that are made to it.
    pub fn event_mut(&mut self) -> &mut E {
        self.event.as_mut().expect(NO_EVENT).0
    }

    /// The entity that the event was aimed at.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Event, Clone)] struct Hit(u32);
    /// #[observer]
    /// fn flinch(on: On<Hit, Name>) {
    ///     println!("{} was hit on its part {}", on.entity(), on.origin());
    /// }
    /// ```
    pub fn origin(&self) -> Entity {
        self.event.as_ref().expect(NO_EVENT).1
    }

    /// Keeps the event from bubbling further. This entity's other observers still get it.
    pub fn stop(&self) {
        self.event.as_ref().expect(NO_EVENT).2.set(true);
    }
}

impl<E, T> fmt::Debug for On<'_, E, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("On").field("entity", &self.entity).finish_non_exhaustive()
    }
}

// SAFETY: it lends the observer's input, over which a second `On` would conflict. If another parameter writes the
// component, the observer set passes a copy.
unsafe impl<E: Trigger<T>, T: 'static> SystemParam for On<'_, E, T> {
    type State = ();
    type Item<'r> = On<'r, E, T>;
    const TERM: Term =
        Term::other::<ObserverInput>(Subject::Own(SystemPart::ObserverInput), Some("On"), Access::Write);

    fn prepare(setup: &mut Setup) {
        setup.subscriptions.push(E::subscription());
    }

    #[inline]
    unsafe fn fetch<'r>((): &'r mut (), context: Context<'r>) -> Result<On<'r, E, T>> {
        fn typed<T: 'static>(value: &dyn Any) -> &T {
            value.downcast_ref().expect("an observer is told only what it subscribed to")
        }
        // SAFETY: the input's pointers are valid for this run, and the event is borrowed only here.
        unsafe {
            let ObserverInput { entity, value, previous, event } =
                (*context.storage).observer_input.expect("only observers take `On`");
            let event = event.and_then(|mut delivery| {
                Some((delivery.event.as_mut().downcast_mut()?, delivery.origin, delivery.is_stopped.as_ref()))
            });
            let previous = previous.map(|previous| typed(previous.as_ref()));
            Ok(On { entity, value: typed(value.as_ref()), previous, event })
        }
    }
}
