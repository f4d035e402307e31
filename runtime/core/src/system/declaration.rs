//! The declaration of a system or group: its function and options, before it is scheduled.

use std::any::{TypeId, type_name};
use std::fmt;
use std::panic::Location;
use std::time::Duration;

use kiln_ecs_base::selection::{SystemDeclaration, is_built_in};

use super::conditions::Requirement;
use super::function::{Condition, FunctionFactory, SystemFunction};
use super::param::{Local, Res};
use super::states::{Current, Phase, State, StatePattern, StateTest, StateTrigger, state_test};
use super::time::Time;
use super::timer::Timer;
use crate::component::ComponentType;
use crate::world::World;

/// An index into a system's hooks.
#[derive(Clone, Copy)]
pub(super) enum Hook {
    Create,
    Start,
    Stop,
    Destroy,
}

/// The group that a system is a member of.
#[derive(Clone, Copy)]
pub(super) enum ParentGroup {
    /// The simulation group, or the baking group.
    Default,
    Group(fn() -> System),
    /// None: this is a top-level group.
    Top,
}

/// The work of the transform system that the schedule calls outside that system's own turn.
#[derive(Clone, Copy)]
pub(crate) struct TransformHooks {
    /// Whether the world has ever had a transform or a parent.
    pub(crate) is_needed: fn(&World) -> bool,
    /// Whether world matrices are made from this component.
    pub(crate) is_pose: fn(ComponentType) -> bool,
    pub(crate) before_tick: fn(&mut World),
    pub(crate) after_tick: fn(&mut World),
    /// Runs after a frame's ticks, and again before presentation.
    pub(crate) interpolate: fn(&mut World),
    /// Makes one entity's matrix right, before observers learn of the entity.
    pub(crate) place_entity: fn(&mut World, kiln_ecs_base::entity::Entity),
}

/// A system or group with its options. `#[system]` builds this; build it by hand for a closure, a generic function, or
/// to add options to a system from another crate.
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
    /// `None` for a group.
    pub(super) body: Option<FunctionFactory>,
    pub(super) hooks: [Option<FunctionFactory>; 4],
    pub(super) parent_group: ParentGroup,
    pub(super) before: Vec<SystemId>,
    pub(super) after: Vec<SystemId>,
    /// Conditions from `require_for_update` and `in_state`. They are asked first, so other conditions can rely on them.
    pub(super) requirements: Vec<FunctionFactory>,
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
    pub(super) transform_hooks: Option<TransformHooks>,
    /// The `run_if` conditions, each with the answer that lets the system run.
    pub(super) conditions: Vec<(FunctionFactory, bool)>,
    pub(super) interval: Option<FunctionFactory>,
    pub(super) state_triggers: Vec<StateTrigger>,
}

impl System {
    /// A system that runs `function` in the simulation group. Constraints name the system by that function.
    #[track_caller]
    pub fn new<F: SystemFunction<Marker>, Marker: 'static>(function: F) -> Self {
        Self::declared(SystemId::of::<F>(), Some(FunctionFactory::of(function)))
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
    fn declared(id: SystemId, body: Option<FunctionFactory>) -> Self {
        Self {
            id,
            declared_at: Location::caller(),
            body,
            hooks: Default::default(),
            parent_group: ParentGroup::Default,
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
            transform_hooks: None,
            conditions: Vec::new(),
            interval: None,
            state_triggers: Vec::new(),
        }
    }

    /// Adds the options of a later declaration of the same system. Where only one value can hold, the later wins.
    pub(super) fn merge(&mut self, later: Self) {
        self.body = later.body;
        for (hook, later) in self.hooks.iter_mut().zip(later.hooks) {
            *hook = later.or(hook.take());
        }
        if !matches!(later.parent_group, ParentGroup::Default)
            || later.is_startup
            || !later.state_triggers.is_empty()
        {
            self.parent_group = later.parent_group;
            self.is_startup = later.is_startup;
            self.state_triggers = later.state_triggers;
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

    /// Makes the system a member of `group`.
    pub fn update_in_group<G: SystemGroup>(self, _group: G) -> Self {
        Self { parent_group: ParentGroup::Group(G::declaration), ..self }
    }

    /// Runs the system before another system or group.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// fn aim() {}
    /// fn fire() {}
    ///
    /// let selection = Selection::none().with_system(System::new(fire)).with_system(System::new(aim).update_before(fire));
    /// App::with_selection(selection)?.update()?;
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    pub fn update_before<T: 'static>(mut self, _target: T) -> Self {
        self.before.push(SystemId::of::<T>());
        self
    }

    /// Runs the system after another system or group.
    pub fn update_after<T: 'static>(mut self, _target: T) -> Self {
        self.after.push(SystemId::of::<T>());
        self
    }

    /// Runs the system before the ordinary members of its group.
    pub fn order_first(self) -> Self {
        Self { is_first: true, ..self }
    }

    /// Runs the system after the ordinary members of its group.
    pub fn order_last(self) -> Self {
        Self { is_last: true, ..self }
    }

    /// Runs the system only while the [`Requirement`] is met: `require_for_update::<Level, _>()`.
    pub fn require_for_update<R: Requirement<Kind>, Kind>(mut self) -> Self {
        self.requirements.push(R::condition().0.labelled::<R>());
        self
    }

    /// Runs the system only while one of its queries could match an entity, ignoring enabled states and changes.
    pub fn require_any_query(self) -> Self {
        Self { needs_any_query: true, ..self }
    }

    /// Runs the system only while `condition` holds. Conditions are asked in each turn, in order, until one says no.
    /// A change that a condition has accepted stays visible to it until the system has run. Each condition has its own
    /// `Local`s and event readers.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// fn howl() {}
    ///
    /// let system = System::new(howl).run_if(|time: Res<Time>| time.elapsed().as_secs() > 60);
    /// ```
    ///
    /// `in_state` and `require_for_update` are checked before any `run_if`. A condition's parameters count as its
    /// system's when Kiln looks for conflicts.
    pub fn run_if<Marker: 'static>(mut self, condition: impl Condition<Marker>) -> Self {
        self.conditions.push((FunctionFactory::of_condition(condition), true));
        self
    }

    /// Runs the system only while `condition` is false. The attribute spells this `run_if = !condition`.
    pub fn run_unless<Marker: 'static>(mut self, condition: impl Condition<Marker>) -> Self {
        self.conditions.push((FunctionFactory::of_condition(condition), false));
        self
    }

    /// Runs the system once for each `interval` of game time in which it is not idle. Waiting for the interval is not being
    /// idle: no hook runs, and events are kept for the system.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # use std::time::Duration;
    /// fn autosave() {}
    ///
    /// let system = System::new(autosave).every(Duration::from_secs(60));
    /// ```
    ///
    /// The system runs at most once in a frame, or once in a tick of the fixed-step group.
    pub fn every(self, interval: Duration) -> Self {
        let is_due = move |mut timer: Local<Option<Timer>>, time: Res<Time>| {
            let timer = timer.get_or_insert(Timer::repeating(interval));
            timer.set_duration(interval);
            timer.tick(time.delta_duration()) > 0
        };
        Self { interval: Some(FunctionFactory::of_condition(is_due)), ..self }
    }

    /// Runs the system only while a [`State`] has one of these values.
    pub fn in_state<S: State, Marker>(mut self, values: impl StatePattern<S, Marker>) -> Self {
        self.state_tests.push(state_test(values.clone()));
        let holds = move |current: Res<Current<S>>| current.get().is_some_and(|value| values.matches(value));
        self.requirements.push(FunctionFactory::of_condition(holds).labelled::<S>());
        self
    }

    /// Runs the system when a [`State`] enters one of these values, and in no group.
    pub fn on_enter<S: State, Marker>(mut self, values: impl StatePattern<S, Marker>) -> Self {
        self.state_triggers.push(StateTrigger::new(Phase::Enter, values));
        self
    }

    /// Runs the system when a [`State`] leaves one of these values, and in no group.
    pub fn on_exit<S: State, Marker>(mut self, values: impl StatePattern<S, Marker>) -> Self {
        self.state_triggers.push(StateTrigger::new(Phase::Exit, values));
        self
    }

    /// Runs the system while baking, on the conversion world, by default in the baking group.
    pub fn baking(self) -> Self {
        Self { is_baking: true, ..self }
    }

    /// Keeps the system on the thread that updates the world.
    pub fn main_thread(self) -> Self {
        Self { stays_on_main_thread: true, ..self }
    }

    /// Plays the system's commands back as soon as it has run.
    pub fn immediate_commands(self) -> Self {
        Self { plays_commands_at_once: true, ..self }
    }

    /// Makes the system see a restore or a resume as changes, by keeping the memory of its change filters and
    /// [`Changes`](crate::Changes) out of snapshots and saves. Use this to mirror the world into something outside it.
    pub fn mirror(self) -> Self {
        Self { is_mirror: true, ..self }
    }

    pub(crate) fn with_transform_hooks(self, work: TransformHooks) -> Self {
        Self { transform_hooks: Some(work), ..self }
    }

    /// Backs the attribute's option `internal`, through which Kiln's own systems call crate-private methods.
    pub(crate) fn internal(self, adjust: fn(Self) -> Self) -> Self {
        adjust(self)
    }

    fn hooked(mut self, hook: Hook, factory: FunctionFactory) -> Self {
        self.hooks[hook as usize] = Some(factory);
        self
    }

    /// Runs `hook` once, when the schedule is made.
    pub fn on_create<Marker: 'static>(self, hook: impl SystemFunction<Marker>) -> Self {
        self.hooked(Hook::Create, FunctionFactory::of(hook))
    }

    /// Runs `hook` whenever the system is about to run after being idle.
    pub fn on_start<Marker: 'static>(self, hook: impl SystemFunction<Marker>) -> Self {
        self.hooked(Hook::Start, FunctionFactory::of(hook))
    }

    /// Runs `hook` whenever the system goes idle.
    pub fn on_stop<Marker: 'static>(self, hook: impl SystemFunction<Marker>) -> Self {
        self.hooked(Hook::Stop, FunctionFactory::of(hook))
    }

    /// Runs `hook` once, when the schedule is destroyed.
    pub fn on_destroy<Marker: 'static>(self, hook: impl SystemFunction<Marker>) -> Self {
        self.hooked(Hook::Destroy, FunctionFactory::of(hook))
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

/// The outcome of the compile-time checks that `#[system]` emits. After a failed check the type is unknown, which stops
/// the compiler from reporting further errors about the function.
pub struct Checked<const PASSED: bool>;

/// Builds the `System` if the checks passed.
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

/// Identifies a system or group by the type of its function or struct.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct SystemId {
    pub(super) ty: TypeId,
    path: &'static str,
}

impl SystemId {
    pub(super) fn of<T: 'static>() -> Self {
        Self { ty: TypeId::of::<T>(), path: type_name::<T>() }
    }
}

/// Prints the full path. Kiln's own items print their public path, so that order and saves do not depend on Kiln's files.
impl fmt::Display for SystemId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path.rsplit_once("::") {
            Some((_, name)) if is_built_in(self.path) => write!(f, "kiln_ecs::{name}"),
            _ => f.write_str(self.path),
        }
    }
}
