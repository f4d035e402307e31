//! Running groups, ticks and state transitions, and playing commands back between them.

use std::ops::Range;

use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};

use super::declaration::{SystemId, TransformHooks};
use super::groups::{FixedStepGroup, playback_around};
use super::node::Node;
use super::stage::{Stage, run_readers};
use super::states::{Phase, StateMachine};
use super::switches::Switches;
use super::time::Time;
use super::watch::{Moment, Watch, presentation_wrote};
use crate::commands::Playback;
use crate::entity_scene::{Ending, SceneId};
use crate::storage::Version;
use crate::world::World;

/// How a group runs its members. Numbers are indexes into the schedule's nodes.
pub(super) struct Group {
    pub(super) node: usize,
    /// The index just past the group's last descendant.
    pub(super) end: usize,
    pub(super) steps: Vec<Step>,
    playback: Option<[Playback; 2]>,
    is_fixed_step: bool,
}

/// Consecutive members of a group that are run in the same way.
pub(super) enum Step {
    Together(Stage),
    Alone(usize),
    /// Systems that take `&World`, with no order among them.
    Readers(Range<usize>),
    Group(Group),
    /// Updates the matrices, if this presentation system has run and so may have moved something.
    MatricesAfter(usize),
}

/// Whether the node after `readers` also only reads the world, and is not ordered after any of them.
fn can_join(nodes: &[Node], readers: Range<usize>) -> bool {
    let next = &nodes[readers.end];
    let leads =
        |reader: &Node| reader.place.band != next.place.band || reader.place.followers.contains(&readers.end);
    next.only_reads_world && !nodes[readers.clone()].iter().any(leads)
}

impl Group {
    pub(super) fn new(nodes: &[Node], node: usize) -> Self {
        let is_presentation = nodes[node].is_presentation;
        let mut steps = Vec::new();
        let mut next = node + 1;
        let hooks = nodes.iter().filter(|_| is_presentation).find_map(|node| node.transform_hooks);
        while let Some(member) = nodes.get(next).filter(|member| member.place.parent == Some(node)) {
            match steps.last_mut() {
                _ if member.is_group() => steps.push(Step::Group(Self::new(nodes, next))),
                Some(Step::Readers(readers)) if can_join(nodes, readers.clone()) => readers.end += 1,
                _ if member.only_reads_world => steps.push(Step::Readers(next..next + 1)),
                _ if member.runs_alone => steps.push(Step::Alone(next)),
                Some(Step::Together(stage)) => stage.nodes.end += 1,
                _ => steps.push(Step::Together(Stage::new(next..next + 1))),
            }
            if let Some(Step::Together(stage)) = steps.last_mut() {
                stage.takes_commands |= member.takes_commands;
            }
            if !member.is_group() && hooks.is_some_and(|hooks| member.writes_poses(hooks)) {
                steps.push(Step::MatricesAfter(next));
            }
            next = if let Some(Step::Group(inner)) = steps.last() { inner.end } else { next + 1 };
        }
        let id = nodes[node].id;
        Self {
            node,
            end: next,
            steps,
            playback: playback_around(id),
            is_fixed_step: id == SystemId::of::<FixedStepGroup>(),
        }
    }

    fn has_fixed_step(&self) -> bool {
        self.is_fixed_step
            || self.steps.iter().any(|step| matches!(step, Step::Group(inner) if inner.has_fixed_step()))
    }

    /// Finds the group at `node` among this group and its descendants.
    pub(super) fn find(&mut self, node: usize) -> Option<&mut Self> {
        if self.node == node {
            return Some(self);
        }
        self.steps
            .iter_mut()
            .find_map(|step| if let Step::Group(inner) = step { inner.find(node) } else { None })
    }
}

/// Which systems run. A match runs its ticks and its presentation apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Both,
    State,
    View,
}

impl Side {
    #[inline]
    pub(super) fn has(self, node: &Node) -> bool {
        self == Self::Both || node.is_presentation == (self == Self::View)
    }
}

/// What is borrowed from a schedule and its world while groups run.
pub(super) struct Pass<'a> {
    pub(super) world: &'a mut World,
    pub(super) nodes: &'a mut [Node],
    /// The nodes that take commands.
    pub(super) command_systems: &'a [usize],
    pub(super) machines: &'a [StateMachine],
    /// Whether commands for every point play back at once, as they do in baking.
    pub(super) plays_at_once: bool,
    /// Whether this frame's transitions have asked for another one. Ticks wait until it is made.
    pub(super) is_between_states: bool,
    /// The fixed-step group and its members, if the frame had no tick in which they could read events.
    pub(super) without_tick: Range<usize>,
    pub(super) watch: Watch<'a>,
    pub(super) side: Side,
    pub(super) tick_barrier: Option<fn(&World) -> bool>,
    /// The transform system, if the schedule has it.
    pub(super) transform_system: Option<(usize, TransformHooks)>,
    pub(super) outcome: Result<()>,
}

impl Pass<'_> {
    pub(super) fn group(&mut self, group: &mut Group) {
        if group.is_fixed_step {
            self.fixed_step_group(group);
        } else if self.take_turn(group) {
            self.members(group);
        }
    }

    /// Takes the group's own turn, and returns whether its members are to run.
    fn take_turn(&mut self, group: &Group) -> bool {
        self.run_alone(group.node);
        if !self.nodes[group.node].is_running {
            self.idle_members(group);
            if group.has_fixed_step() {
                self.world.resource_or_default::<Time>().skip_ticks();
            }
        }
        self.nodes[group.node].is_running && self.nodes[group.node].is_due
    }

    /// The members of an idle group are idle too.
    fn idle_members(&mut self, group: &Group) {
        for member in group.node + 1..group.end {
            self.nodes[member].stop(self.world, &mut self.outcome);
            self.nodes[member].skip_events(self.world);
            self.play_at_once(member);
        }
    }

    fn fixed_step_group(&mut self, group: &mut Group) {
        let frame = *self.world.resource_or_default::<Time>();
        let has_tick = !self.is_between_states && { frame }.begin_tick(&frame);
        let node = &self.nodes[group.node];
        let has_conditions = node.conditions.len() > 0;
        if has_tick && has_conditions && node.is_enabled && node.interval.is_none() {
            self.ticks(group, true);
        } else if has_tick {
            if self.take_turn(group) {
                self.ticks(group, false);
            }
        } else {
            // The changes and events that the conditions accept must still be there when a tick comes.
            let seen = has_conditions.then(|| (node.conditions.checkpoint(&node.storage), node.last_run));
            if self.take_turn(group) {
                self.without_tick = group.node..group.end;
                if let Some((checkpoint, last_run)) = seen {
                    let node = &mut self.nodes[group.node];
                    node.conditions.rewind(checkpoint, node.conditions.len(), &mut node.storage);
                    node.last_run = last_run;
                }
            }
        }
        // A system that follows an interpolated entity must find it where this frame will draw it.
        if let Some((_, hooks)) = self.transform_system.filter(|_| self.side == Side::Both) {
            (hooks.interpolate)(self.world);
        }
    }

    /// Runs the ticks that are due. Whatever one tick decides holds for the next, however they fall into frames.
    fn ticks(&mut self, group: &mut Group, asks_conditions: bool) {
        let frame = *self.world.resource_or_default::<Time>();
        while self.nodes[group.node].is_enabled && self.world.resource_or_default::<Time>().begin_tick(&frame)
        {
            let tick = TickGuard { pass: self, frame };
            if asks_conditions {
                tick.pass.run_alone(group.node);
            }
            if !tick.pass.nodes[group.node].is_running {
                tick.pass.idle_members(group);
                continue;
            }
            tick.pass.members(group);
            if let Some((_, hooks)) = tick.pass.transform_system {
                (hooks.after_tick)(tick.pass.world);
            }
            // The remaining ticks wait for the next frame, which begins with the transition or the new scene.
            if tick.pass.will_change_state()
                || tick.pass.tick_barrier.is_some_and(|is_waiting| is_waiting(tick.pass.world))
            {
                break;
            }
        }
        // An idle group keeps no backlog of ticks.
        if !self.nodes[group.node].is_running {
            self.world.resource_or_default::<Time>().skip_ticks();
        }
    }

    #[inline]
    pub(super) fn will_change_state(&self) -> bool {
        self.machines.iter().any(|machine| (machine.will_change)(self.world))
    }

    /// Updates the world matrices. Returns the transform system's hooks, unless the world has no transforms.
    #[inline]
    pub(super) fn update_matrices(&mut self) -> Option<TransformHooks> {
        let (node, hooks) = self.transform_system.filter(|(_, hooks)| (hooks.is_needed)(self.world))?;
        let mut groups =
            std::iter::successors(self.nodes[node].place.parent, |&group| self.nodes[group].place.parent);
        if self.side != Side::View && groups.all(|group| self.nodes[group].is_enabled) {
            self.run_alone(node);
        }
        Some(hooks)
    }

    /// Updates the world matrices, and the interpolated ones.
    #[inline]
    fn update_drawn_matrices(&mut self) {
        if let Some(hooks) = self.update_matrices() {
            (hooks.interpolate)(self.world);
        }
    }

    /// Ends a tick of a match. No command is left waiting, so that any tick can be saved, and the matrices are ready to draw.
    pub(super) fn end_tick(&mut self) {
        self.play_all();
        self.update_matrices();
    }

    /// Plays what is waiting for any point, in the order that a frame would from presentation on.
    pub(super) fn play_all(&mut self) {
        use Playback::*;
        if self.command_systems.iter().any(|&at| !self.nodes[at].storage.commands.is_empty()) {
            for point in [
                BeginPresentation,
                EndPresentation,
                BeginInitialization,
                EndInitialization,
                BeginSimulation,
                BeginFixedStep,
                EndFixedStep,
                EndSimulation,
            ] {
                self.play(point);
            }
        }
    }

    /// Applies the `set_system_enabled` requests that are waiting in the world.
    #[inline]
    pub(super) fn apply_switches(&mut self) {
        if self.world.resources.get::<Switches>().is_none() {
            return;
        }
        for switch in self.world.remove_resource::<Switches>().unwrap_or_default().0 {
            match self.nodes.iter_mut().find(|node| switch.is_for(node.id, &node.name)) {
                Some(node) if self.side == Side::View && !node.is_presentation => {
                    presentation_wrote(&format!("switched `{}`", node.name)).add_to(&mut self.outcome);
                }
                Some(node) => node.is_enabled = switch.is_enabled,
                None => unknown_system(&switch.path).add_to(&mut self.outcome),
            }
        }
    }

    pub(super) fn members(&mut self, group: &mut Group) {
        if let Some([begin, _]) = group.playback {
            self.play(begin);
            if begin == Playback::BeginPresentation {
                self.update_drawn_matrices();
            } else if begin == Playback::BeginFixedStep
                && let Some(hooks) = self.update_matrices()
            {
                (hooks.before_tick)(self.world);
            }
        }
        for step in &mut group.steps {
            match step {
                Step::Together(stage) if self.watch.is_on() => {
                    stage.nodes.clone().for_each(|node| self.run_alone(node))
                }
                Step::Together(stage) => stage.run(self.nodes, self.world, &mut self.outcome),
                Step::Readers(nodes) if nodes.len() == 1 || self.watch.is_on() => {
                    nodes.clone().for_each(|node| self.run_alone(node))
                }
                Step::Readers(nodes) => {
                    run_readers(&mut self.nodes[nodes.clone()], self.world, &mut self.outcome)
                }
                Step::Alone(node) => self.run_alone(*node),
                Step::Group(inner) => self.group(inner),
                Step::MatricesAfter(node) => {
                    if self.nodes[*node].is_running && self.nodes[*node].is_due {
                        self.update_drawn_matrices();
                    }
                }
            }
        }
        if let Some([_, end]) = group.playback {
            let has_commands = |&at: &usize| !self.nodes[at].storage.commands.is_empty();
            // What presentation spawns or moves by commands is in place when the frame ends.
            let may_move = end == Playback::EndPresentation && self.command_systems.iter().any(has_commands);
            self.play(end);
            if may_move {
                self.update_drawn_matrices();
            }
        }
    }

    #[inline]
    pub(super) fn run_alone(&mut self, node: usize) {
        self.watch.before(&self.nodes[node], Moment::Run, self.world);
        self.nodes[node].update_alone(self.world, &mut self.outcome);
        self.play_at_once(node);
        self.apply_switches();
        self.watch.after(&self.nodes[node], Moment::Run, self.world, &mut self.outcome);
    }

    #[inline]
    fn play_at_once(&mut self, node: usize) {
        let node = &mut self.nodes[node];
        if node.takes_commands && node.playback.is_none() && !node.storage.commands.is_empty() {
            node.play(self.world, &|point| point.is_none() || self.plays_at_once, &mut self.outcome);
        }
    }

    #[inline]
    fn play(&mut self, point: Playback) {
        for &at in self.command_systems {
            if !self.nodes[at].storage.commands.is_empty() && self.side.has(&self.nodes[at]) {
                self.watch.before(&self.nodes[at], Moment::Playback, self.world);
                let node = &mut self.nodes[at];
                let default_point = node.playback;
                node.play(self.world, &|chosen| chosen.or(default_point) == Some(point), &mut self.outcome);
                self.apply_switches();
                self.watch.after(&self.nodes[at], Moment::Playback, self.world, &mut self.outcome);
            }
        }
    }
}

/// A guard that puts the frame's time back after a tick, even after a panic.
struct TickGuard<'r, 'a> {
    pass: &'r mut Pass<'a>,
    frame: Time,
}

impl Drop for TickGuard<'_, '_> {
    fn drop(&mut self) {
        self.pass.world.resource_or_default::<Time>().end_tick(&self.frame);
    }
}

pub(super) fn unknown_system(path: &str) -> Error {
    Error::new(ErrorKind::InvalidOperation, format!("`{path}` is not a system or group of this schedule"))
}

/// The transitions of states, which are made at the start of a frame.
impl Pass<'_> {
    /// Leaves the old values, inner states first, and then enters the new values, outer states first. `group` holds the
    /// `on_exit` and `on_enter` systems. Returns the scenes that are to close with the old values.
    #[inline]
    pub(super) fn change_states(
        &mut self,
        strays_checked: &mut Version,
        mut group: Option<&mut Group>,
    ) -> Vec<(SceneId, Ending)> {
        let machines = self.machines;
        let mut ended_scenes = Vec::new();
        machines.iter().for_each(|machine| (machine.complete)(self.world));
        let changing: Vec<_> = machines.iter().filter(|machine| (machine.plan)(self.world)).collect();
        for machine in changing.iter().rev() {
            self.run_triggered(Phase::Exit, machine, group.as_deref_mut());
            (machine.clean_up)(self.world, &mut ended_scenes);
        }
        changing.iter().for_each(|machine| (machine.commit)(self.world));
        // Writes that are stamped with the present version may still follow.
        let since = std::mem::replace(strays_checked, self.world.store.now().previous());
        machines.iter().for_each(|machine| (machine.despawn_strays)(self.world, since));
        for machine in &changing {
            self.run_triggered(Phase::Enter, machine, group.as_deref_mut());
        }
        if !changing.is_empty() {
            self.update_matrices();
        }
        ended_scenes
    }

    fn run_triggered(&mut self, phase: Phase, machine: &StateMachine, group: Option<&mut Group>) {
        let Some(group) = group else { return };
        self.nodes[group.node].is_running = true;
        for step in &mut group.steps {
            let is_due = |node: usize| {
                self.nodes[node]
                    .state_triggers
                    .iter()
                    .any(|trigger| trigger.fires(phase, machine, self.world))
            };
            match step {
                Step::Alone(node) if is_due(*node) => self.run_alone(*node),
                Step::Group(inner) if is_due(inner.node) => self.group(inner),
                _ => {}
            }
        }
    }
}
