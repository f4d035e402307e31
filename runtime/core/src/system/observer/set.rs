//! The observers of one world, and running them.
//!
//! All observers record into one list of commands. The list is played depth first: whatever one command sets off is
//! finished before the next command. A chain may be as long as the world is large, so the lists in progress are kept on
//! a heap stack, and the limit is on the number of runs.
#![allow(unsafe_code)]

use std::any::{Any, TypeId};
use std::mem;
use std::ptr::NonNull;
use std::sync::Mutex;

use foldhash::HashMap;
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::sorting::StableSort;

use super::Observer;
use crate::commands::Commands;
use crate::component::{Buffer, Child, ComponentType};
use crate::query::{Access, Identities, Subject, Use};
use crate::storage::{ComponentValue, Version};
use crate::system::function::{ErasedFunction, Failure};
use crate::system::param::{Delivery, ObserverInput, ParamStorage, Setup, Subscription};
use crate::system::watch::presentation_wrote;
use crate::system::world_cell::WorldCell;
use crate::world::{Lifecycle, Notice, Observers, World};

/// A chain may make this many runs, plus [`RUNS_FOR_EACH_ENTITY`] for each entity that existed when it began.
const RUNS_IN_ANY_CHAIN: u64 = 100_000;
const RUNS_FOR_EACH_ENTITY: u64 = 16;
const MOST_SPARE_LISTS: usize = 8;

/// An observer that is ready to run.
struct PreparedObserver {
    name: String,
    function: Box<dyn ErasedFunction>,
    /// The `T` of the observer's `On`.
    component: Option<ComponentType>,
    /// Whether the observer's queries write that component, so that `On` must hold a copy.
    needs_copy: bool,
    takes_commands: bool,
    /// Whether it can change entities, by commands or through its queries.
    changes_entities: bool,
    written_relations: Vec<ComponentType>,
    /// The resources and event queues of the state that it takes for writing.
    written_resources: Vec<ComponentType>,
    /// The set's count of runs when this observer last ran.
    last_run: u64,
}

#[derive(Default)]
struct ObserverSet {
    members: Vec<PreparedObserver>,
    /// Indexes into `members`, in the order they run.
    by_lifecycle: HashMap<(Lifecycle, ComponentType), Vec<usize>>,
    /// Sorted by event type. With so few entries, a binary search is quicker than hashing.
    by_event: Vec<(TypeId, Vec<usize>)>,
    storage: ParamStorage,
    /// Empty lists, kept for their memory.
    spare_commands: Vec<Commands>,
    runs: u64,
}

/// Replaces the world's observers, and returns the resources that the new observers need.
pub(in crate::system) fn install(observers: &[Observer], world: &mut World) -> Result<Vec<ComponentType>> {
    let mut set = ObserverSet::default();
    let mut setup = Setup::default();
    let mut outcome = Ok(());
    for observer in observers {
        if let Err(error) = set.add(observer, &mut setup) {
            error.in_system(&observer.id.to_string()).add_to(&mut outcome);
        }
    }
    outcome?;
    set.storage = setup.storage;
    let watched: Vec<_> = set.by_lifecycle.keys().copied().collect();
    // The mutex only makes the set `Sync`.
    let observers = Observers { set: Some(Box::new(Mutex::new(set))), notify, play };
    world.observed().install(observers, watched.into_iter());
    Ok(setup.resources)
}

impl ObserverSet {
    #[inline]
    fn index_of(&self, event: TypeId) -> Result<usize, usize> {
        self.by_event.binary_search_by_key(&event, |entry| entry.0)
    }

    fn add(&mut self, observer: &Observer, setup: &mut Setup) -> Result<()> {
        let setup_error = |message: &str| Error::new(ErrorKind::Setup, message);
        if let Some(reason) = observer.body.term.unfit_for_observers() {
            return Err(setup_error(reason));
        }
        let uses = Identities::default().check(&observer.body.term)?;
        let function = (observer.body.prepare)(setup);
        let Some(subscription) = setup.subscriptions.pop() else {
            return Err(setup_error("an observer must say what it waits for")
                .with_help("give it a parameter such as `On<Add, Health>`"));
        };
        let (component, list) = match subscription {
            Subscription::Lifecycle(_, ty) if ty.is::<Buffer<Child>>() => {
                return Err(
                    setup_error("child lists cannot be observed").with_help("observe `Parent` instead")
                );
            }
            Subscription::Lifecycle(kind, ty) => (Some(ty), self.by_lifecycle.entry((kind, ty)).or_default()),
            Subscription::Event(event, ty) => {
                let place = self.index_of(event).unwrap_or_else(|place| {
                    self.by_event.insert(place, (event, Vec::new()));
                    place
                });
                (ty, &mut self.by_event[place].1)
            }
        };
        let needs_copy = uses
            .iter()
            .any(|used| used.access == Access::Write && component.is_some() && used.component() == component);
        if let Some(ty) = component
            .filter(|_| needs_copy || matches!(subscription, Subscription::Lifecycle(Lifecycle::Replace, _)))
        {
            ty.clone_ops()?;
        }
        list.push(self.members.len());
        let written_relations = uses.iter().filter_map(|used| used.written_relation()).collect();
        let is_state_write = |used: &Use| {
            matches!(used.access, Access::Write | Access::Toggle)
                && used.component().is_some_and(|ty| !ty.is_transient())
        };
        let written_resources = uses.iter().filter_map(|used| match used.subject {
            Subject::Resource(ty) | Subject::Events(ty)
                if used.access == Access::Write && !ty().is_transient() =>
            {
                Some(ty())
            }
            _ => None,
        });
        let written_resources = written_resources.collect();
        let name = observer.id.to_string();
        self.members.push(PreparedObserver {
            name,
            function,
            component,
            needs_copy,
            takes_commands: observer.body.term.takes_commands(),
            changes_entities: observer.body.term.takes_commands() || uses.iter().any(is_state_write),
            written_relations,
            written_resources,
            last_run: 0,
        });
        Ok(())
    }
}

/// Holds the set while it is taken out of its world, and puts it back even after a panic.
struct SetGuard<'w> {
    world: &'w mut World,
    set: Option<Box<dyn Any + Send + Sync>>,
}

impl Drop for SetGuard<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(observers) = &mut self.world.observed().observers {
            observers.set = self.set.take();
        }
    }
}

/// Runs `work` with the set taken out of the world. `None` if the world has no observers.
#[inline(always)]
fn with_set<R>(world: &mut World, work: impl FnOnce(&mut ObserverSet, &mut World) -> R) -> Option<R> {
    let set = world.observed().observers.as_mut()?.set.take()?;
    let mut guard = SetGuard { world, set: Some(set) };
    let set = NonNull::from(&mut **guard.set.as_mut()?);
    // SAFETY: only `install` gives a world a set, of this type. The session owns it until the work is done.
    let set = unsafe { set.cast::<Mutex<ObserverSet>>().as_mut() }.get_mut().ok()?;
    let result = work(set, guard.world);
    guard.world.observed().has_commands = !set.storage.commands.is_empty();
    Some(result)
}

fn notify(world: &mut World, Notice { kind, entity, ty, previous }: Notice<'_>) {
    let previous = previous.map(|previous| NonNull::from(previous.as_any()));
    let has_last_events = with_set(world, |set, world| {
        set.storage.commands.dying = world.observed().dying;
        let is_returning = kind == Lifecycle::Add && world.is_returning(entity, ty);
        for &member in set.by_lifecycle.get(&(kind, ty)).into_iter().flatten() {
            // What it did to entities was remembered. Anything else is due again only if an observer has undone it.
            if is_returning
                && (set.members[member].changes_entities
                    || !set.by_lifecycle.contains_key(&(Lifecycle::Remove, ty)))
            {
                continue;
            }
            set.runs += 1;
            set.members[member].run(world, &mut set.storage, (entity, previous, None), set.runs);
        }
        set.storage.commands.dying = None;
        !set.storage.commands.last_events.is_empty()
    });
    if has_last_events == Some(true) {
        deliver_last_events(world, entity);
    }
}

/// Delivers the events that observers have aimed at an entity which is being despawned, while it is still whole.
#[cold]
fn deliver_last_events(world: &mut World, entity: Entity) {
    let Some(first_run) = with_set(world, |set, _| set.runs) else { return };
    let mut stack = Vec::new();
    loop {
        let next = with_set(world, |set, world| {
            stack.extend(set.storage.commands.last_events.drain(..).rev());
            if set.runs - first_run > RUNS_IN_ANY_CHAIN {
                stack.clear();
                world.observed().report(set.endless_chain(first_run));
            }
            set.storage.commands.dying = (!stack.is_empty()).then_some(entity);
            stack.pop()
        });
        let Some(deliver) = next.flatten() else { return };
        deliver(world);
    }
}

/// Runs the observers of an event at one entity.
#[inline]
pub(super) fn deliver(world: &mut World, event: TypeId, entity: Entity, delivery: Delivery) {
    with_set(world, |set, world| {
        let Ok(place) = set.index_of(event) else { return };
        for &member in &set.by_event[place].1 {
            set.runs += 1;
            set.members[member].run(world, &mut set.storage, (entity, None, Some(delivery)), set.runs);
        }
    });
}

impl PreparedObserver {
    /// Runs the observer, unless the entity is a template or lacks the observed component.
    #[inline(always)]
    fn run(
        &mut self,
        world: &mut World,
        storage: &mut ParamStorage,
        (entity, previous, event): (Entity, Option<NonNull<dyn Any>>, Option<Delivery>),
        count: u64,
    ) {
        if world.store.archetype_of_entity(entity).is_none_or(|archetype| archetype.is_template) {
            return;
        }
        let copy: ComponentValue;
        let value: &dyn Any = match self.component.map(|ty| world.get_value(entity, ty)) {
            None => &(),
            Some(None) => return,
            Some(Some(value)) if self.needs_copy => {
                copy = value.to_value().expect("the type was seen to be `Clone`");
                copy.as_ref().as_any()
            }
            // The value lies outside the `World` struct, and stays in place: an observer cannot change the structure.
            Some(Some(value)) => value.as_any(),
        };
        if let Some(own) = &world.presented_queues
            && let Some(ty) = self.written_resources.iter().find(|ty| !own.contains(ty))
        {
            let deed = match ty.event_ops() {
                Some(_) => format!("sends `{ty}`, which presentation does not read"),
                None => format!("takes the resource `{ty}` for writing"),
            };
            let error = presentation_wrote(&format!("set off an observer that {deed}"));
            return world.observed().report(error.in_system(&self.name));
        }
        storage.observer_input = Some(ObserverInput { entity, value: value.into(), previous, event });
        self.last_run = count;
        world.note_borrowed_relations(&self.written_relations);
        if self.takes_commands {
            world.store.lend_handles();
        }
        let now = world.store.now();
        // A run that panics loses its events, as it does its commands.
        let mut kept_events = storage.commands.last_events.len();
        world.holding_panic(|world| {
            // SAFETY: the routine was prepared with `storage` and its uses were checked, and nothing else uses the world.
            let outcome =
                unsafe { self.function.run(WorldCell::new(world).context(storage, Version::START, now)) };
            kept_events = usize::MAX;
            if let Some(error) = outcome.err().and_then(Failure::into_error) {
                world.observed().report(error.in_system(&self.name));
            }
        });
        storage.commands.last_events.truncate(kept_events);
    }
}

/// Plays the observers' commands, and those of the observers that these set off, until none is left.
fn play(world: &mut World) {
    let Some((first_run, mut root)) = with_set(world, |set, _| (set.runs, set.take_commands())) else {
        return;
    };
    let mut allowed = RUNS_IN_ANY_CHAIN + RUNS_FOR_EACH_ENTITY * world.len() as u64;
    let mut runs = first_run;
    let mut is_cut_off = false;
    let mut stack = Vec::<Commands>::new();
    while !(root.is_empty() && stack.is_empty()) {
        let is_root = stack.is_empty();
        let mut outcome = Ok(());
        stack.last_mut().unwrap_or(&mut root).play_first(world, &mut outcome);
        if let Err(error) = outcome {
            world.observed().report(error.with_help("an observer recorded this command"));
        }
        world.relink_borrowed();
        with_set(world, |set, world| {
            if let Some(played) = stack.pop_if(|list| list.is_empty()) {
                set.recycle(played);
            }
            // The root list is as long as the change that began the chain is large, which is no sign of trouble.
            if is_root {
                allowed += (RUNS_FOR_EACH_ENTITY + 1) * (set.runs - runs);
            }
            runs = set.runs;
            if set.storage.commands.is_empty() {
                return;
            }
            stack.push(set.take_commands());
            if runs - first_run > allowed {
                stack.clear();
                if !mem::replace(&mut is_cut_off, true) {
                    world.observed().report(set.endless_chain(first_run));
                }
            }
        });
    }
    with_set(world, |set, _| set.recycle(root));
}

impl ObserverSet {
    fn take_commands(&mut self) -> Commands {
        mem::replace(&mut self.storage.commands, self.spare_commands.pop().unwrap_or_default())
    }

    fn recycle(&mut self, empty: Commands) {
        if self.spare_commands.len() < MOST_SPARE_LISTS {
            self.spare_commands.push(empty);
        }
    }

    /// The error for a chain that began at run `first`. It names the observers that were still running near the end.
    fn endless_chain(&self, first: u64) -> Error {
        let late = first + (self.runs - first) / 8;
        let mut looping: Vec<_> = self.members.iter().filter(|member| member.last_run > late).collect();
        looping.stable_sort_by_key(|member| &member.name);
        let names: Vec<_> = looping.iter().map(|member| format!("`{}`", member.name)).collect();
        let message = format!(
            "a chain of observers has not ended after {} runs: {}",
            self.runs - first,
            names.join(", ")
        );
        Error::new(ErrorKind::InvalidOperation, message)
            .with_help("its last commands were dropped; let one of these check whether its change is needed")
    }
}
