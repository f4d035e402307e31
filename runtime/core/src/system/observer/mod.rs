//! Functions that run when something happens to an entity.
//!
//! An observer is a system function with an [`On`] parameter (`on.rs`). A schedule installs the selected observers in
//! its world (`set.rs`). The world's journal calls them for changes to components, and `trigger.rs` for events.

mod on;
mod set;
mod trigger;

use std::fmt;
use std::panic::Location;

use kiln_ecs_base::registration::registered;
use kiln_ecs_base::selection::{ObserverDeclaration, Selection};
use kiln_ecs_base::sorting::StableSort;
pub use on::{Add, Despawn, On, Remove, Replace, Trigger};
pub(super) use set::install;

use super::declaration::SystemId;
use super::function::{FunctionFactory, SystemFunction};

/// An observer with its order. `#[observer]` builds this; build it by hand for a closure or a generic function.
///
/// ```
/// use kiln_ecs::observer::{Add, Observer, On};
/// use kiln_ecs::prelude::*;
///
/// fn name_it<T: Component>(on: On<Add, T>, commands: &mut Commands) {
///     commands.add(on.entity(), Name::new(std::any::type_name::<T>()));
/// }
///
/// let mut app = App::with_selection(Selection::none().with_observer(Observer::new(name_it::<Static>)))?;
/// let rock = app.world_mut().spawn(Static);
/// assert!(app.world().has::<Name>(rock));
/// # Ok::<(), kiln_ecs::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Observer {
    id: SystemId,
    /// Tells apart observers that have one path.
    declared_at: &'static Location<'static>,
    order: Option<i32>,
    body: FunctionFactory,
}

impl Observer {
    /// An observer that runs `function`, which takes one [`On`].
    #[track_caller]
    pub fn new<F: SystemFunction<Marker>, Marker: 'static>(function: F) -> Self {
        Self {
            id: SystemId::of::<F>(),
            declared_at: Location::caller(),
            order: None,
            body: FunctionFactory::of(function),
        }
    }

    /// The observers of one change or event run from the lowest order to the highest, and then by path. The default is 0.
    pub fn order(self, order: i32) -> Self {
        Self { order: Some(order), ..self }
    }

    /// The selected observers, in the order they run.
    pub(super) fn selected(selection: &Selection) -> Vec<Self> {
        let declared =
            registered::<ObserverRegistration>().filter_map(|ObserverRegistration(module, declare)| {
                let observer = declare();
                let is_added = selection.added::<Self>().any(|added| added.id == observer.id);
                (is_added || selection.includes(module, observer.id.ty)).then_some(observer)
            });
        let mut observers = Vec::<Self>::new();
        for observer in declared.chain(selection.added::<Self>().cloned()) {
            match observers.iter_mut().find(|earlier| earlier.id == observer.id) {
                Some(earlier) => *earlier = Self { order: observer.order.or(earlier.order), ..observer },
                None => observers.push(observer),
            }
        }
        observers.retain(|observer| !selection.excludes_item(observer.id.ty));
        observers.stable_sort_by_key(|observer| {
            (observer.order.unwrap_or(0), observer.id.to_string(), observer.declared_at)
        });
        observers
    }
}

impl fmt::Debug for Observer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Observer({})", self.id)
    }
}

impl ObserverDeclaration for Observer {}

/// What `#[observer]` submits: the module, and how to build the declaration.
pub struct ObserverRegistration(pub &'static str, pub fn() -> Observer);

/// Builds the `Observer` if the checks passed.
#[doc(hidden)]
pub trait DeclaresObserver<F, Marker> {
    fn observer(function: F) -> Observer;
}

impl<F: SystemFunction<Marker>, Marker: 'static> DeclaresObserver<F, Marker>
    for super::declaration::Checked<true>
{
    #[track_caller]
    fn observer(function: F) -> Observer {
        Observer::new(function)
    }
}
