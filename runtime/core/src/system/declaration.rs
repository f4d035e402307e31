//! What is said about a system before it is scheduled.

use std::fmt;
use std::panic::Location;
use std::time::Duration;

use kiln_ecs_base::selection::SystemDeclaration;

use super::conditions::Requirement;
use super::function::{Blueprint, Condition, SystemFunction};
use super::id::SystemId;
use super::param::{Local, Res};
use super::states::{Current, Edge, Phase, State, StatePattern, StateTest, state_test};
use super::time::Time;
use super::timer::Timer;
use crate::world::World;

#[derive(Clone, Copy)]
pub(super) enum Hook {
    Create,
    Start,
    Stop,
    Destroy,
}

/// Where a system belongs.
#[derive(Clone, Copy)]
pub(super) enum Home {
    /// The simulation group, or the baking group.
    Default,
    Group(fn() -> System),
    /// It is one of the top-level groups.
    Top,
}

/// The work of the transform system that the schedule calls outside that system's own turn.
#[derive(Clone, Copy)]
pub(crate) struct FrameWork {
    /// Whether the world has ever had anything for it to do.
    pub(crate) is_needed: fn(&World) -> bool,
    pub(crate) before_tick: fn(&mut World),
    pub(crate) after_tick: fn(&mut World),
    /// Runs after a frame's ticks, and again before presentation.
    pub(crate) interpolate: fn(&mut World),
    /// Makes one entity's matrix right, before observers learn of the entity.
    pub(crate) place_entity: fn(&mut World, kiln_ecs_base::entity::Entity),
}

/// A system with its options: what `#[system]` builds, for those that cannot carry the attribute.
///
/// ```
/// use kiln_ecs::prelude::*;
///
/// fn despawn_all<T: Component>(commands: &mut Commands) {
///     commands.bulk::<With<T>>().despawn();
/// }
///
/// let tidy = System::new(despawn_all::<Name>).update_in_group(PresentationGroup);
/// let app = App::with_selection(Selection::none().with_system(tidy))?;
/// # Ok::<(), kiln_ecs::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct System {
    pub(super) id: SystemId,
    /// Tells apart systems that have one path.
    pub(super) declared_at: &'static Location<'static>,
    /// A group has none.
    pub(super) body: Option<Blueprint>,
    pub(super) hooks: [Option<Blueprint>; 4],
    pub(super) home: Home,
    pub(super) before: Vec<SystemId>,
    pub(super) after: Vec<SystemId>,
    /// Conditions from `require_for_update` and `in_state`. They are asked first, so other conditions can rely on them.
    pub(super) requirements: Vec<Blueprint>,
    /// The tests of `in_state` again, for use between frames.
    pub(super) state_tests: Vec<StateTest>,
    pub(super) needs_any_query: bool,
    pub(super) is_first: bool,
    pub(super) is_last: bool,
    pub(super) is_baking: bool,
    pub(super) is_startup: bool,
    pub(super) stays_on_main_thread: bool,
    pub(super) plays_commands_at_once: bool,
    pub(super) is_mirror: bool,
    pub(super) frame_work: Option<FrameWork>,
    /// Each with the answer that lets it run.
    pub(super) conditions: Vec<(Blueprint, bool)>,
    pub(super) interval: Option<Blueprint>,
    pub(super) edges: Vec<Edge>,
}

impl System {
    /// A system that runs `function` in the simulation group. Others refer to it by that function.
    #[track_caller]
    pub fn new<F: SystemFunction<Marker>, Marker: 'static>(function: F) -> Self {
        Self::declared(SystemId::of::<F>(), Some(Blueprint::of(function)))
    }

    /// More options for a group that is declared elsewhere: in another crate, or in Kiln.
    ///
    /// ```
    /// use kiln_ecs::prelude::*;
    ///
    /// let ticks = System::group(FixedStepGroup).run_if(|time: Res<Time>| time.frame() > 10);
    /// let app = App::with_selection(Selection::none().with_system(ticks))?;
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    #[track_caller]
    pub fn group<G: SystemGroup>(_group: G) -> Self {
        Self::__group::<G>()
    }

    #[doc(hidden)]
    #[track_caller]
    pub fn __group<G: 'static>() -> Self {
        Self::declared(SystemId::of::<G>(), None)
    }

    #[track_caller]
    fn declared(id: SystemId, body: Option<Blueprint>) -> Self {
        Self {
            id,
            declared_at: Location::caller(),
            body,
            hooks: Default::default(),
            home: Home::Default,
            before: Vec::new(),
            after: Vec::new(),
            requirements: Vec::new(),
            state_tests: Vec::new(),
            needs_any_query: false,
            is_first: false,
            is_last: false,
            is_baking: false,
            is_startup: false,
            stays_on_main_thread: false,
            plays_commands_at_once: false,
            is_mirror: false,
            frame_work: None,
            conditions: Vec::new(),
            interval: None,
            edges: Vec::new(),
        }
    }

    /// Adds the options of a later declaration of the same system. Where only one value can hold, the later wins.
    pub(super) fn merge(&mut self, later: Self) {
        self.body = later.body;
        for (hook, later) in self.hooks.iter_mut().zip(later.hooks) {
            *hook = later.or(hook.take());
        }
        if !matches!(later.home, Home::Default) || later.is_startup || !later.edges.is_empty() {
            self.home = later.home;
            self.is_startup = later.is_startup;
            self.edges = later.edges;
        }
        if later.is_first || later.is_last {
            (self.is_first, self.is_last) = (later.is_first, later.is_last);
        }
        self.before.extend(later.before);
        self.after.extend(later.after);
        self.requirements.extend(later.requirements);
        self.state_tests.extend(later.state_tests);
        self.conditions.extend(later.conditions);
        self.interval = later.interval.or(self.interval.take());
        self.needs_any_query |= later.needs_any_query;
        self.is_baking |= later.is_baking;
        self.stays_on_main_thread |= later.stays_on_main_thread;
        self.plays_commands_at_once |= later.plays_commands_at_once;
        self.is_mirror |= later.is_mirror;
    }

    /// Runs the system once, at the start of the first frame, and in no group. Its commands play back at once.
    ///
    /// It does not run again when a later frame is restored or resumed.
    pub fn startup(self) -> Self {
        Self { is_startup: true, ..self }
    }

    /// Makes it a member of `group`.
    pub fn update_in_group<G: SystemGroup>(self, _group: G) -> Self {
        Self { home: Home::Group(G::declaration), ..self }
    }

    /// Runs it before a system or group.
    pub fn update_before<T: 'static>(mut self, _target: T) -> Self {
        self.before.push(SystemId::of::<T>());
        self
    }

    /// Runs it after a system or group.
    pub fn update_after<T: 'static>(mut self, _target: T) -> Self {
        self.after.push(SystemId::of::<T>());
        self
    }

    /// Runs it before the ordinary members of its group.
    pub fn order_first(self) -> Self {
        Self { is_first: true, ..self }
    }

    /// Runs it after the ordinary members of its group.
    pub fn order_last(self) -> Self {
        Self { is_last: true, ..self }
    }

    /// Runs the system only while the [`Requirement`] is met: `require_for_update::<Level, _>()`.
    pub fn require_for_update<R: Requirement<Kind>, Kind>(mut self) -> Self {
        self.requirements.push(R::condition().0);
        self
    }

    /// Runs it only while one of its queries could match an entity.
    pub fn require_any_query(self) -> Self {
        Self { needs_any_query: true, ..self }
    }

    /// Runs it only while `condition` holds. Conditions are asked in each of its turns, in order, until one says no.
    /// A change that a condition has accepted stays visible to it until the system has run. Each condition has its own
    /// `Local`s and event readers.
    pub fn run_if<Marker: 'static>(mut self, condition: impl Condition<Marker>) -> Self {
        self.conditions.push((Blueprint::of_condition(condition), true));
        self
    }

    /// Runs it only while `condition` does not hold. The attribute spells this `run_if = !condition`.
    pub fn run_unless<Marker: 'static>(mut self, condition: impl Condition<Marker>) -> Self {
        self.conditions.push((Blueprint::of_condition(condition), false));
        self
    }

    /// Runs it once whenever it has been running for another `interval` of game time. Between those turns it is not
    /// idle, so no hook runs.
    pub fn every(self, interval: Duration) -> Self {
        let is_due = move |mut timer: Local<Option<Timer>>, time: Res<Time>| {
            let timer = timer.get_or_insert(Timer::repeating(interval));
            timer.set_duration(interval);
            timer.tick(time.delta_duration()) > 0
        };
        Self { interval: Some(Blueprint::of_condition(is_due)), ..self }
    }

    /// Runs it only while a [`State`] has one of these values.
    pub fn in_state<S: State, Marker>(mut self, values: impl StatePattern<S, Marker>) -> Self {
        self.state_tests.push(state_test(values.clone()));
        let holds = move |current: Res<Current<S>>| current.get().is_some_and(|value| values.matches(value));
        self.requirements.push(Blueprint::of_condition(holds));
        self
    }

    /// Runs it when a [`State`] enters one of these values, and in no group.
    pub fn on_enter<S: State, Marker>(mut self, values: impl StatePattern<S, Marker>) -> Self {
        self.edges.push(Edge::new(Phase::Enter, values));
        self
    }

    /// Runs it when a [`State`] leaves one of these values, and in no group.
    pub fn on_exit<S: State, Marker>(mut self, values: impl StatePattern<S, Marker>) -> Self {
        self.edges.push(Edge::new(Phase::Exit, values));
        self
    }

    /// Runs it while baking, on the conversion world, by default in the baking group.
    pub fn baking(self) -> Self {
        Self { is_baking: true, ..self }
    }

    /// Keeps it on the thread that updates the world.
    pub fn main_thread(self) -> Self {
        Self { stays_on_main_thread: true, ..self }
    }

    /// Plays its commands back as soon as it has run.
    pub fn immediate_commands(self) -> Self {
        Self { plays_commands_at_once: true, ..self }
    }

    /// Keeps what its change filters and [`Changes`](crate::Changes) have seen out of snapshots and saves, so that it
    /// sees a restore or a resume as changes. That suits a system that mirrors the world into something outside it.
    pub fn mirror(self) -> Self {
        Self { is_mirror: true, ..self }
    }

    pub(crate) fn with_frame_work(self, work: FrameWork) -> Self {
        Self { frame_work: Some(work), ..self }
    }

    /// What the attribute's option `internal` calls, by which Kiln's own systems reach the methods above.
    pub(crate) fn internal(self, adjust: fn(Self) -> Self) -> Self {
        adjust(self)
    }

    fn hooked(mut self, hook: Hook, blueprint: Blueprint) -> Self {
        self.hooks[hook as usize] = Some(blueprint);
        self
    }

    /// Runs `hook` once, when the schedule is made.
    pub fn on_create<Marker: 'static>(self, hook: impl SystemFunction<Marker>) -> Self {
        self.hooked(Hook::Create, Blueprint::of(hook))
    }

    /// Runs `hook` whenever the system is about to run after being idle.
    pub fn on_start<Marker: 'static>(self, hook: impl SystemFunction<Marker>) -> Self {
        self.hooked(Hook::Start, Blueprint::of(hook))
    }

    /// Runs `hook` whenever the system goes idle.
    pub fn on_stop<Marker: 'static>(self, hook: impl SystemFunction<Marker>) -> Self {
        self.hooked(Hook::Stop, Blueprint::of(hook))
    }

    /// Runs `hook` once, when the schedule is destroyed.
    pub fn on_destroy<Marker: 'static>(self, hook: impl SystemFunction<Marker>) -> Self {
        self.hooked(Hook::Destroy, Blueprint::of(hook))
    }
}

impl fmt::Debug for System {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "System({})", self.id)
    }
}

impl SystemDeclaration for System {}

/// A group of systems, declared with `#[system_group]` on a unit struct.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a system group",
    label = "not a group",
    note = "declare a group with `#[system_group] struct Name;`; to order systems, use `update_before` or `update_after`"
)]
pub trait SystemGroup: 'static {
    #[doc(hidden)]
    fn declaration() -> System;
}

/// The outcome of the checks that `#[system]` emits. If one failed the type is unknown, and the compiler says
/// nothing more about the function.
pub struct Checked<const PASSED: bool>;

#[doc(hidden)]
pub trait Declares<F, Marker> {
    fn system(function: F) -> System;
}

impl<F: SystemFunction<Marker>, Marker: 'static> Declares<F, Marker> for Checked<true> {
    #[track_caller]
    fn system(function: F) -> System {
        System::new(function)
    }
}

/// What `#[system]` and `#[system_group]` submit: the module, and how to build the declaration.
pub struct SystemRegistration(pub &'static str, pub fn() -> System);

/// Gives `T` back if the checks passed.
#[doc(hidden)]
pub trait Passes<T> {
    type Passed;

    fn pass(value: T) -> Self::Passed;
}

impl<T> Passes<T> for Checked<true> {
    type Passed = T;

    fn pass(value: T) -> T {
        value
    }
}
