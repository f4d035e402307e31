//! The systems of one world.

use std::sync::Arc;
use std::time::Duration;

use kiln_ecs_base::diagnostic::Result;

use super::TransformHooks;
use super::declaration::{Hook, System, SystemGroup, SystemId};
use super::function::SystemFunction;
use super::groups::{Startup, Transitions, playback_around};
use super::node::{Node, Outline};
use super::observer::{self, Observer};
use super::order::{Band, Place, arrange, check_modules};
use super::run::{Group, Pass, Side, unknown_system};
use super::states::StateMachine;
use super::time::Time;
use super::watch::{Trace, Watch};
use crate::commands::Playback;
use crate::component::ComponentType;
use crate::entity_scene::{Ending, SceneId, UnseenSections};
use crate::query::{CheckedUses, Identities, Subject};
use crate::storage::Version;
use crate::world::{SharedSystems, World, WorldId, in_mid_frame, outlasts_restore};

/// How often command lists release the memory that they have not needed meanwhile.
const FRAMES_BETWEEN_TRIMS: u64 = 64;

/// Systems in order. An `App` has one; use it directly to run a bare [`World`].
///
/// Their state is part of the world that they run on: it is in that world's snapshots, saves and hash.
///
/// A schedule prints as the tree of its groups and systems.
///
/// ```
/// use kiln_ecs::Schedule;
/// use kiln_ecs::prelude::*;
///
/// fn hatch(commands: &mut Commands) {
///     commands.spawn(Name::new("Chick"));
/// }
///
/// let mut world = World::with_selection(Selection::none().with_system(System::new(hatch)));
/// let mut schedule = Schedule::new(&mut world)?;
/// schedule.update(&mut world, std::time::Duration::from_millis(16))?;
/// assert_eq!(world.len(), 1);
/// # Ok::<(), kiln_ecs::Error>(())
/// ```
pub struct Schedule {
    pub(super) systems: Arc<SharedSystems<Systems>>,
    /// For each node.
    pub(super) outlines: Vec<Outline>,
    /// Whether a frame can begin with start-up systems or transitions.
    has_prologue: bool,
    world: WorldId,
}

/// What a schedule shares with its world.
#[derive(Default)]
pub(super) struct Systems {
    /// In the order they run, each group before its members.
    pub(super) nodes: Vec<Node>,
    /// The start-up group comes first and the transitions next, if the schedule has them.
    pub(super) top_groups: Vec<Group>,
    pub(super) machines: Vec<StateMachine>,
    /// `During` components that were written up to this version have been compared with their state.
    strays_checked: Version,
    /// The nodes of ordinary groups that read events.
    event_readers: Vec<usize>,
    /// Working memory for the end of a frame.
    waiting_readers: Vec<usize>,
    command_systems: Vec<usize>,
    transform_system: Option<(usize, TransformHooks)>,
    observers: Vec<Observer>,
    /// The resources that parameters need, which are inserted again if they go missing.
    resources: Vec<ComponentType>,
    /// The resources that the world had once the create hooks had run.
    pub(super) starting_resources: Vec<ComponentType>,
    is_for_baking: bool,
    pub(super) is_destroyed: bool,
    /// How often the world had been restored or resumed when the systems last ran.
    replacements: u64,
    /// Whether frames are the ticks of a match, which leave presentation out.
    pub(super) is_in_match: bool,
    /// The state after each system of the present tick, for a sync test.
    pub(super) trace: Option<Trace>,
    /// Whether something is waiting for the next frame, so that the remaining ticks have to wait too.
    tick_barrier: Option<fn(&World) -> bool>,
}

/// A frame whose groups have yet to run.
pub struct BegunFrame {
    /// The scenes that are to close with a state's old value. The caller closes them.
    pub ended_scenes: Vec<(SceneId, Ending)>,
    outcome: Result<()>,
}

pub(super) fn is_group<G: SystemGroup>(node: &Node) -> bool {
    node.id.ty == std::any::TypeId::of::<G>()
}

/// Whether a top-level group has a turn in every frame.
fn is_ordinary(group: &Node) -> bool {
    !is_group::<Startup>(group) && !is_group::<Transitions>(group)
}

/// The node at `at`, and then each group above it.
fn ancestors(nodes: &[Node], at: usize) -> impl Iterator<Item = &Node> {
    std::iter::successors(Some(&nodes[at]), |node| node.place.parent.map(|parent| &nodes[parent]))
}

/// Whether a node is switched off, or outside its states.
fn is_off(node: &Node, world: &World) -> bool {
    !node.is_enabled || !node.state_tests.iter().all(|test| test(world))
}

/// Adds the errors that the world has kept during a run.
pub(super) fn collect_errors(world: &mut World, outcome: &mut Result<()>) {
    world.collect_observer_errors(outcome);
    if std::mem::take(&mut world.resources.systems.has_refused_restore) {
        in_mid_frame().add_to(outcome);
    }
}

impl Schedule {
    /// Orders the systems of the world's [selection](World::with_selection), gives the world its default resources
    /// and its observers, and runs the create hooks.
    ///
    /// # Errors
    /// If the selection names an unknown module, the order cannot hold, a system's parameters conflict, or a hook fails.
    pub fn new(world: &mut World) -> Result<Self> {
        Self::create(world, false)
    }

    /// As [`Schedule::new`], for the four baking groups, which are run with [`Schedule::run_group`].
    #[doc(hidden)]
    pub fn for_baking(world: &mut World) -> Result<Self> {
        Self::create(world, true)
    }

    fn create(world: &mut World, is_for_baking: bool) -> Result<Self> {
        check_modules(world.selection())?;
        let mut identities = Identities::default();
        let mut resources = Vec::new();
        let mut outcome = Ok(());
        let arranged = arrange(world.selection(), is_for_baking)?;
        let mut nodes = Vec::new();
        let mut points = Vec::<Option<Playback>>::new();
        let mut path_counts = foldhash::HashMap::<String, u64>::default();
        for (system, place) in arranged {
            let count = path_counts.entry(system.id.to_string()).or_default();
            let namesakes = std::mem::replace(count, *count + 1);
            let inherited = place.parent.and_then(|parent| points[parent]);
            let playback = playback_around(system.id).map(|[_, end]| end).or(inherited);
            points.push(playback);
            match Node::new((system, place), namesakes, playback, &mut identities, &mut resources) {
                Ok(node) => nodes.push(node),
                Err(error) => error.add_to(&mut outcome),
            }
        }
        std::mem::replace(&mut outcome, Ok(()))?;
        for at in 0..nodes.len() {
            let node = &nodes[at];
            nodes[at].is_one_shot =
                node.place.parent.map_or(!is_ordinary(node), |parent| nodes[parent].is_one_shot);
        }
        let observers = if is_for_baking { Vec::new() } else { Observer::selected(world.selection()) };
        resources.extend(observer::install(&observers, world)?);
        let transform_system =
            nodes.iter().enumerate().find_map(|(at, node)| Some((at, node.transform_hooks?)));
        if let Some((_, hooks)) = transform_system {
            world.set_entity_placer(hooks.place_entity);
        }
        resources.sort_unstable();
        resources.dedup();
        let defaults: Vec<_> =
            world.registry().types().iter().copied().filter(|ty| !ty.starts_on_demand()).collect();
        world.resources.insert_defaults(defaults.into_iter().chain(resources.iter().copied()));
        for node in &mut nodes {
            node.call(Hook::Create, world, &mut outcome);
            node.play(world, &|point| point.is_none() || is_for_baking, &mut outcome);
        }
        let tops = (0..nodes.len()).filter(|&at| nodes[at].place.parent.is_none());
        world.collect_observer_errors(&mut outcome);
        outcome?;
        let top_groups: Vec<_> = tops.map(|at| Group::new(&nodes, at)).collect();
        let ordinary = top_groups.iter().filter(|group| is_ordinary(&nodes[group.node]));
        let in_frames = ordinary.flat_map(|group| group.node..group.end);
        let systems = Systems {
            event_readers: in_frames.filter(|&at| nodes[at].storage.locals.has_cursors()).collect(),
            waiting_readers: Vec::new(),
            top_groups,
            strays_checked: Version::START,
            command_systems: (0..nodes.len()).filter(|&at| nodes[at].takes_commands).collect(),
            transform_system,
            observers,
            machines: if is_for_baking { Vec::new() } else { StateMachine::all() },
            nodes,
            resources,
            is_for_baking,
            is_destroyed: false,
            starting_resources: world.resources().map(|resource| resource.ty()).collect(),
            replacements: world.store.replacements,
            is_in_match: false,
            trace: None,
            tick_barrier: None,
        };
        let outlines = systems.nodes.iter().map(Outline::of).collect();
        let has_prologue = systems.has_startup() || !systems.machines.is_empty();
        Ok(Self { systems: systems.join(world), outlines, has_prologue, world: world.id() })
    }

    /// Moves the systems to `world`, if they last ran on another.
    #[inline]
    #[doc(hidden)]
    pub fn adopt(&mut self, world: &mut World) {
        if self.world != world.id() {
            self.move_to(world);
        }
    }

    #[cold]
    fn move_to(&mut self, world: &mut World) {
        let mut systems = self.systems.lock();
        observer::install(&systems.observers, world).expect("they were installed in another world");
        if let Some((_, hooks)) = systems.transform_system {
            world.set_entity_placer(hooks.place_entity);
        }
        // The versions and events of another world say nothing about this one.
        systems.forget_past(world, &|_| 0);
        let moved = std::mem::take(&mut *systems);
        drop(systems);
        self.systems = moved.join(world);
        self.world = world.id();
    }

    /// Runs one frame, which lasts `delta`.
    ///
    /// # Errors
    /// Every error from a system or its commands, with the system's name. An error does not stop the frame.
    pub fn update(&mut self, world: &mut World, delta: Duration) -> Result<()> {
        let mut frame = self.begin_frame(world, delta);
        for &(scene, ending) in &frame.ended_scenes {
            match ending {
                Ending::Close => scene.unload(world),
                Ending::PutAway => {
                    scene.put_away(world).unwrap_or_else(|error| error.add_to(&mut frame.outcome))
                }
            }
        }
        self.finish_frame(world, frame)
    }

    /// Advances the time, runs the start-up systems in the first frame, and makes the transitions of states.
    #[inline]
    #[doc(hidden)]
    pub fn begin_frame(&mut self, world: &mut World, delta: Duration) -> BegunFrame {
        world.note_clock_settings();
        world.resource_or_default::<Time>().begin_frame(delta);
        if !self.has_prologue {
            return BegunFrame { ended_scenes: Vec::new(), outcome: Ok(()) };
        }
        self.adopt(world);
        self.systems.lend().begin_frame(world)
    }

    /// Runs the groups, and ages the events.
    #[doc(hidden)]
    pub fn finish_frame(&mut self, world: &mut World, frame: BegunFrame) -> Result<()> {
        self.adopt(world);
        self.systems.lend().finish_frame(world, frame)
    }

    /// Whether a system that is switched on and in its state reads the events of `queue`. In a match presentation does not
    /// count, since it may differ between machines.
    #[doc(hidden)]
    pub fn has_reader(&self, queue: ComponentType, world: &World) -> bool {
        let Systems { nodes, event_readers, is_in_match, .. } = &*self.systems.lock();
        event_readers.iter().any(|&at| {
            nodes[at].storage.locals.cursors_in(queue).next().is_some()
                && !(*is_in_match && nodes[at].is_presentation)
                && !ancestors(nodes, at).any(|node| is_off(node, world))
        })
    }

    /// Ends a frame's ticks early whenever `is_waiting` says that one of them has left work for the next frame. So what a tick
    /// asks for happens before the next tick, at any frame rate.
    #[doc(hidden)]
    pub fn set_tick_barrier(&mut self, is_waiting: fn(&World) -> bool) {
        self.systems.lock().tick_barrier = Some(is_waiting);
    }

    /// Runs one group by itself, without advancing the time. Commands whose point is outside it keep waiting.
    ///
    /// # Errors
    /// As for [`update`](Self::update), and if the group is not in this schedule.
    pub fn run_group<G: SystemGroup>(&mut self, group: G, world: &mut World) -> Result<()> {
        self.run_group_observed(group, world, None)
    }

    #[doc(hidden)]
    pub fn run_group_observed<'a, G: SystemGroup>(
        &'a mut self,
        _group: G,
        world: &'a mut World,
        after_system: Option<&'a mut dyn FnMut(&World, &str)>,
    ) -> Result<()> {
        let node = self.position(SystemId::of::<G>())?;
        self.adopt(world);
        self.systems.lend().run_group(node, world, after_system.map(|observe| observe as _))
    }

    fn position(&self, id: SystemId) -> Result<usize> {
        self.outlines.iter().position(|node| node.id == id).ok_or_else(|| unknown_system(&id.to_string()))
    }

    /// Switches a system or group on or off, from its next turn.
    ///
    /// # Errors
    /// If the system or group is not in this schedule.
    pub fn set_enabled<T: 'static>(&mut self, _system: T, enabled: bool) -> Result<()> {
        let at = self.position(SystemId::of::<T>())?;
        self.systems.lock().nodes[at].is_enabled = enabled;
        Ok(())
    }

    /// Stops the systems and runs their destroy hooks, in reverse order. Then `Remove` observers run for every component.
    /// The schedule runs nothing after that.
    ///
    /// # Errors
    /// Every error from a hook, an observer or their commands.
    pub fn destroy(&mut self, world: &mut World) -> Result<()> {
        self.systems.lend().destroy(world)
    }
}

impl Systems {
    /// Makes them part of `world`, whose stored data may then name every type that they name.
    fn join(self, world: &mut World) -> Arc<SharedSystems<Self>> {
        let uses = self.nodes.iter().flat_map(|node| &node.uses).flat_map(CheckedUses::iter);
        let named = uses.filter_map(|used| match used.subject {
            Subject::Component(ty) | Subject::Resource(ty) | Subject::Events(ty) => Some(ty()),
            _ => None,
        });
        named.chain(self.starting_resources.iter().copied()).for_each(|ty| world.register(ty));
        world.resources.systems.add(self)
    }

    fn has_startup(&self) -> bool {
        self.nodes.first().is_some_and(is_group::<Startup>)
    }

    /// Gets ready to run on `world`, which may have been restored or resumed, but for the queues that `is_kept`.
    #[inline]
    pub(super) fn follow(&mut self, world: &mut World, is_kept: fn(ComponentType) -> bool) {
        if self.replacements != world.store.replacements {
            let familiar =
                |queue| if is_kept(queue) { u64::MAX } else { world.resources.familiar_events(queue) };
            self.forget_past(world, &familiar);
        }
        world.resources.insert_defaults(self.resources.iter().copied());
    }

    /// Makes everything new to the systems, except the `familiar` events of each queue.
    fn forget_past(&mut self, world: &World, familiar: &dyn Fn(ComponentType) -> u64) {
        self.strays_checked = Version::START;
        if self.has_startup() {
            self.nodes[0].is_running = false;
        }
        for node in &mut self.nodes {
            node.last_run = Version::START;
            if !(self.is_in_match && node.is_presentation) {
                node.storage.locals.rewind_readers(familiar);
            }
        }
        self.replacements = world.store.replacements;
    }

    pub(super) fn begin<'a>(&'a mut self, world: &'a mut World) -> (Pass<'a>, &'a mut [Group]) {
        self.follow(world, outlasts_restore);
        world.settle_links();
        let mut pass = Pass {
            world,
            nodes: &mut self.nodes,
            command_systems: &self.command_systems,
            machines: if self.is_destroyed { &[] } else { &self.machines },
            plays_at_once: self.is_for_baking,
            transform_system: self.transform_system,
            is_between_states: false,
            without_tick: 0..0,
            watch: self.trace.as_mut().map_or(Watch::Nothing, Watch::Trace),
            side: if self.is_in_match { Side::State } else { Side::Both },
            tick_barrier: self.tick_barrier,
            outcome: Ok(()),
        };
        pass.apply_switches();
        (pass, if self.is_destroyed { &mut [] } else { &mut self.top_groups })
    }

    fn begin_frame(&mut self, world: &mut World) -> BegunFrame {
        let has_startup = self.has_startup();
        self.follow(world, outlasts_restore);
        let mut strays_checked = self.strays_checked;
        let (mut pass, groups) = self.begin(world);
        // The frame count tells of a game that began in another program, and the flag of a game that has reset its clock.
        if let Some(startup) = groups.first_mut().filter(|_| has_startup)
            && !std::mem::replace(&mut pass.nodes[startup.node].is_running, true)
            && pass.world.resource_or_default::<Time>().frame() == 1
        {
            pass.members(startup);
            pass.update_matrices();
        }
        let transitions = groups.iter_mut().find(|group| is_group::<Transitions>(&pass.nodes[group.node]));
        let ended_scenes = pass.change_states(&mut strays_checked, transitions);
        let outcome = pass.outcome;
        self.strays_checked = strays_checked;
        BegunFrame { ended_scenes, outcome }
    }

    fn finish_frame(&mut self, world: &mut World, frame: BegunFrame) -> Result<()> {
        let (mut pass, groups) = self.begin(world);
        let switch_errors = std::mem::replace(&mut pass.outcome, frame.outcome);
        switch_errors.unwrap_or_else(|error| error.add_to(&mut pass.outcome));
        pass.is_between_states = pass.will_change_state();
        for group in groups {
            let node = &pass.nodes[group.node];
            if is_ordinary(node) && (pass.side == Side::Both || !node.is_presentation) {
                pass.group(group);
            }
        }
        if pass.side == Side::State {
            pass.end_tick();
        }
        let Pass { without_tick, mut outcome, .. } = pass;
        self.list_waiting_readers(
            world,
            without_tick.clone(),
            if self.is_in_match { Side::State } else { Side::Both },
        );
        // While time passes a tick is sure to come soon, and all events wait for it.
        if without_tick.is_empty() || world.resource_or_default::<Time>().delta_duration().is_zero() {
            world.resources.end_frame(|queue| self.first_awaited(queue));
        }
        if world.resource::<UnseenSections>().is_some() {
            world.remove_resource::<UnseenSections>();
        }
        if world.resource_or_default::<Time>().frame().is_multiple_of(FRAMES_BETWEEN_TRIMS) {
            self.command_systems.iter().for_each(|&at| self.nodes[at].storage.commands.trim());
        }
        collect_errors(world, &mut outcome);
        outcome
    }

    /// Ends the frame for the event readers of one side. `without_tick` holds the fixed-step systems, if the frame had no tick.
    pub(super) fn list_waiting_readers(
        &mut self,
        world: &mut World,
        without_tick: std::ops::Range<usize>,
        side: Side,
    ) {
        self.waiting_readers.clear();
        for &at in &self.event_readers {
            if !side.has(&self.nodes[at]) {
                continue;
            }
            let awaits_interval = |node: &Node| node.interval.is_some() && node.is_running && !node.is_due;
            if ancestors(&self.nodes, at).any(|node| is_off(node, world)) {
                // It misses what was sent after its turn too, such as the key that is about to change the state.
                self.nodes[at].skip_events(world);
            } else if without_tick.contains(&at) && self.nodes[at].is_running
                || ancestors(&self.nodes, at).any(awaits_interval)
            {
                self.waiting_readers.push(at);
            }
        }
    }

    /// The number of the first event of `queue` that a waiting reader has yet to read.
    pub(super) fn first_awaited(&self, queue: ComponentType) -> u64 {
        self.waiting_readers
            .iter()
            .flat_map(|&at| self.nodes[at].storage.locals.cursors_in(queue))
            .min()
            .unwrap_or(u64::MAX)
    }

    fn run_group<'a>(
        &'a mut self,
        node: usize,
        world: &'a mut World,
        after_system: Option<&'a mut dyn FnMut(&World, &str)>,
    ) -> Result<()> {
        let (mut pass, groups) = self.begin(world);
        pass.watch = after_system.map_or(Watch::Nothing, Watch::Callback);
        groups.iter_mut().find_map(|group| group.find(node)).into_iter().for_each(|group| pass.group(group));
        collect_errors(pass.world, &mut pass.outcome);
        pass.outcome
    }

    fn destroy(&mut self, world: &mut World) -> Result<()> {
        let mut outcome = Ok(());
        if !std::mem::replace(&mut self.is_destroyed, true) {
            for node in self.nodes.iter_mut().rev() {
                node.stop(world, &mut outcome);
                node.call(Hook::Destroy, world, &mut outcome);
                node.play(world, &|_| true, &mut outcome);
            }
            world.announce_end();
        }
        world.collect_observer_errors(&mut outcome);
        outcome
    }
}

impl World {
    /// Runs a function of system parameters once, and plays its commands back. Its change filters pass everything.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut world = World::new();
    /// world.run_system(|commands: &mut Commands| _ = commands.spawn(Name::new("Torch")))?;
    /// assert_eq!(world.len(), 1);
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the parameters conflict, or the function or its commands fail.
    pub fn run_system<Marker: 'static>(&mut self, function: impl SystemFunction<Marker>) -> Result<()> {
        let place = Place { parent: None, band: Band::Ordinary, followers: Vec::new() };
        let mut resources = Vec::new();
        let mut node =
            Node::new((System::new(function), place), 0, None, &mut Identities::default(), &mut resources)?;
        self.resources.insert_defaults(resources);
        let mut outcome = Ok(());
        node.update_alone(self, &mut outcome);
        node.play(self, &|_| true, &mut outcome);
        self.collect_observer_errors(&mut outcome);
        outcome
    }
}
