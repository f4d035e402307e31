//! The observers of one world, and running them.
//!
//! They share one list of commands, which is played in *rounds*: what the commands of one round set off is recorded for
//! the next. A chain may be as long as a world is large, so it is the runs that are limited, and not the rounds.
#![allow(unsafe_code)]

use std::any::{Any, TypeId};
use std::mem;
use std::ptr::NonNull;
use std::sync::Mutex;

use foldhash::HashMap;
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_base::entity::Entity;

use super::Observer;
use crate::commands::Commands;
use crate::component::{Buffer, Child, ComponentType};
use crate::query::{Access, Identities};
use crate::storage::{ComponentValue, Version};
use crate::system::function::{Failure, Routine};
use crate::system::lent::Lent;
use crate::system::occasion::{Delivery, Occasion, Subscription};
use crate::system::param::{Own, Setup};
use crate::world::{Lifecycle, Notice, Observers, World};

/// A chain may make so many runs, and [`RUNS_FOR_EACH_ENTITY`] more for each entity that there was when it began.
const RUNS_IN_ANY_CHAIN: u64 = 100_000;
const RUNS_FOR_EACH_ENTITY: u64 = 16;

struct Member {
    name: String,
    routine: Box<dyn Routine>,
    /// The component that it is given.
    component: Option<ComponentType>,
    /// Whether its queries write that type, so that it has to be given a copy.
    needs_copy: bool,
    takes_commands: bool,
    written_relations: Vec<ComponentType>,
    /// The set's count of runs when it last ran.
    last_run: u64,
}

#[derive(Default)]
struct ObserverSet {
    members: Vec<Member>,
    /// Places in `members`, in the order they run.
    by_lifecycle: HashMap<(Lifecycle, ComponentType), Vec<usize>>,
    /// Sorted. A search of so few is quicker than hashing.
    by_event: Vec<(TypeId, Vec<usize>)>,
    own: Own,
    /// An empty list, kept for its memory.
    spare_commands: Commands,
    runs: u64,
}

/// Gives the world these observers in place of any that it had, and gives the resources that they need.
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
    set.own = setup.own;
    let watched: Vec<_> = set.by_lifecycle.keys().copied().collect();
    // The mutex only makes it `Sync`.
    let observers = Observers { set: Some(Box::new(Mutex::new(set))), notify, play };
    world.observed().install(observers, watched.into_iter());
    Ok(setup.resources)
}

impl ObserverSet {
    #[inline]
    fn place_of(&self, event: TypeId) -> Result<usize, usize> {
        self.by_event.binary_search_by_key(&event, |entry| entry.0)
    }

    fn add(&mut self, observer: &Observer, setup: &mut Setup) -> Result<()> {
        let refusal = |message: &str| Error::new(ErrorKind::Setup, message);
        if let Some(reason) = observer.body.term.unfit_for_observers() {
            return Err(refusal(reason));
        }
        let uses = Identities::default().check(&observer.body.term)?;
        let routine = (observer.body.prepare)(setup);
        let Some(subscription) = setup.subscriptions.pop() else {
            return Err(refusal("an observer must say what it waits for")
                .with_help("give it a parameter such as `On<Add, Health>`"));
        };
        let (component, list) = match subscription {
            Subscription::Lifecycle(_, ty) if ty.is::<Buffer<Child>>() => {
                return Err(refusal("child lists cannot be observed").with_help("observe `Parent` instead"));
            }
            Subscription::Lifecycle(kind, ty) => (Some(ty), self.by_lifecycle.entry((kind, ty)).or_default()),
            Subscription::Event(event, ty) => {
                let place = self.place_of(event).unwrap_or_else(|place| {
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
        let name = observer.id.to_string();
        self.members.push(Member {
            name,
            routine,
            component,
            needs_copy,
            takes_commands: observer.body.term.takes_commands(),
            written_relations,
            last_run: 0,
        });
        Ok(())
    }
}

/// A world and its set, which is out of the world meanwhile, and goes back even after a panic.
struct Session<'w> {
    world: &'w mut World,
    set: Option<Box<dyn Any + Send + Sync>>,
}

impl Drop for Session<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(observers) = &mut self.world.observed().observers {
            observers.set = self.set.take();
        }
    }
}

/// `None` if the world has no observers.
#[inline(always)]
fn with_set<R>(world: &mut World, work: impl FnOnce(&mut ObserverSet, &mut World) -> R) -> Option<R> {
    let set = world.observed().observers.as_mut()?.set.take()?;
    let mut session = Session { world, set: Some(set) };
    let set = NonNull::from(&mut **session.set.as_mut()?);
    // SAFETY: only `install` gives a world a set, of this type. The session owns it until the work is done.
    let set = unsafe { set.cast::<Mutex<ObserverSet>>().as_mut() }.get_mut().ok()?;
    let result = work(set, session.world);
    session.world.observed().has_commands = !set.own.commands.is_empty();
    Some(result)
}

fn notify(world: &mut World, Notice { kind, entity, ty, previous }: Notice<'_>) {
    let previous = previous.map(|previous| NonNull::from(previous.as_any()));
    with_set(world, |set, world| {
        for &member in set.by_lifecycle.get(&(kind, ty)).into_iter().flatten() {
            set.runs += 1;
            set.members[member].run(world, &mut set.own, (entity, previous, None), set.runs);
        }
    });
}

/// Runs the observers of an event at one entity.
#[inline]
pub(super) fn deliver(world: &mut World, event: TypeId, entity: Entity, delivery: Delivery) {
    with_set(world, |set, world| {
        let Ok(place) = set.place_of(event) else { return };
        for &member in &set.by_event[place].1 {
            set.runs += 1;
            set.members[member].run(world, &mut set.own, (entity, None, Some(delivery)), set.runs);
        }
    });
}

impl Member {
    /// Passes over templates, and entities that lack its component.
    #[inline(always)]
    fn run(
        &mut self,
        world: &mut World,
        own: &mut Own,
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
            // It lies outside the world's own memory, and stays there: an observer cannot change the structure.
            Some(Some(value)) => value.as_any(),
        };
        own.occasion = Some(Occasion { entity, value: value.into(), previous, event });
        self.last_run = count;
        world.note_borrowed_relations(&self.written_relations);
        if self.takes_commands {
            world.store.lend_handles();
        }
        let now = world.store.now();
        world.holding_panic(|world| {
            // SAFETY: the routine was prepared with `own` and its uses were checked, and nothing else uses the world.
            let outcome = unsafe { self.routine.run(Lent::new(world).context(own, Version::START, now)) };
            if let Some(error) = outcome.err().and_then(Failure::into_error) {
                world.observed().report(error.in_system(&self.name));
            }
        });
    }
}

fn play(world: &mut World) {
    let Some(first_run) = with_set(world, |set, _| set.runs) else { return };
    let allowed = RUNS_IN_ANY_CHAIN + RUNS_FOR_EACH_ENTITY * world.len() as u64;
    // The first round is as large as the change that began the chain, which is no sign of trouble.
    let mut counted_from = None;
    while world.observed().has_commands {
        let take = |set: &mut ObserverSet, _: &mut World| {
            mem::replace(&mut set.own.commands, mem::take(&mut set.spare_commands))
        };
        let Some(mut commands) = with_set(world, take) else { return };
        let mut outcome = Ok(());
        commands.play_chosen(world, &|_| true, &mut outcome);
        if let Err(error) = outcome {
            world.observed().report(error.with_help("an observer recorded this command"));
        }
        with_set(world, |set, world| {
            set.spare_commands = commands;
            let counted_from = *counted_from.get_or_insert(set.runs);
            let allowed = allowed + RUNS_FOR_EACH_ENTITY * (counted_from - first_run);
            if set.runs - counted_from > allowed && !set.own.commands.is_empty() {
                set.own.commands = Commands::new();
                world.observed().report(set.endless_chain(counted_from));
            }
        });
        world.relink_borrowed();
    }
}

impl ObserverSet {
    /// Names those that were still running near the end of a chain that began at run `first`.
    fn endless_chain(&self, first: u64) -> Error {
        let late = first + (self.runs - first) / 8;
        let mut guilty: Vec<_> = self.members.iter().filter(|member| member.last_run > late).collect();
        guilty.sort_by_key(|member| &member.name);
        let names: Vec<_> = guilty.iter().map(|member| format!("`{}`", member.name)).collect();
        let message = format!(
            "a chain of observers has not ended after {} runs: {}",
            self.runs - first,
            names.join(", ")
        );
        Error::new(ErrorKind::InvalidOperation, message)
            .with_help("its last commands were dropped; let one of these check whether its change is needed")
    }
}
