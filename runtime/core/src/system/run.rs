//! Running groups, and playing commands back between them.

use std::ops::Range;

use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};

use super::declaration::FrameWork;
use super::groups::{FixedStepGroup, playback_around};
use super::id::SystemId;
use super::node::Node;
use super::readers;
use super::stage::Stage;
use super::states::{Phase, StateMachine};
use super::switches::Switches;
use super::time::Time;
use crate::commands::Playback;
use crate::entity_scene::SceneId;
use crate::storage::Version;
use crate::world::World;

/// How a group runs its members. Numbers are positions among the schedule's nodes.
pub(super) struct Group {
    pub(super) node: usize,
    /// Just past its last descendant.
    pub(super) end: usize,
    pub(super) steps: Vec<Step>,
    playback: Option<[Playback; 2]>,
    is_fixed_step: bool,
}

pub(super) enum Step {
    Together(Stage),
    Alone(usize),
    /// Systems that take `&World`, with no order among them.
    Readers(Range<usize>),
    Group(Group),
}

/// Whether the node after `readers` is one too, and need not follow any of them.
fn can_join(nodes: &[Node], readers: Range<usize>) -> bool {
    let next = &nodes[readers.end];
    let leads =
        |reader: &Node| reader.place.band != next.place.band || reader.place.followers.contains(&readers.end);
    next.only_reads_world && !nodes[readers.clone()].iter().any(leads)
}

impl Group {
    pub(super) fn new(nodes: &[Node], node: usize) -> Self {
        let mut steps = Vec::new();
        let mut next = node + 1;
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

    /// The group at `node`, if it is this one or inside it.
    pub(super) fn find(&mut self, node: usize) -> Option<&mut Self> {
        if self.node == node {
            return Some(self);
        }
        self.steps
            .iter_mut()
            .find_map(|step| if let Step::Group(inner) = step { inner.find(node) } else { None })
    }
}

/// One pass over some groups.
pub(super) struct Pass<'a> {
    pub(super) world: &'a mut World,
    pub(super) nodes: &'a mut [Node],
    /// The nodes that take commands.
    pub(super) commanders: &'a [usize],
    pub(super) machines: &'a [StateMachine],
    /// Whether commands for every point play back at once, as they do in baking.
    pub(super) skips_waiting: bool,
    /// The fixed-step group's members, if it had no tick for them to read events in.
    pub(super) without_tick: Range<usize>,
    /// Is shown the world after each system, with its name. Systems then run one at a time.
    pub(super) onlooker: Option<&'a mut dyn FnMut(&World, &str)>,
    /// The transform system, if the schedule has it.
    pub(super) transform_system: Option<(usize, FrameWork)>,
    pub(super) outcome: Result<()>,
}

impl Pass<'_> {
    pub(super) fn group(&mut self, group: &mut Group) {
        self.alone(group.node);
        if !self.nodes[group.node].is_running {
            self.idle_members(group);
        } else if self.nodes[group.node].is_due {
            if group.is_fixed_step { self.ticks(group) } else { self.members(group) }
        }
        // A system that follows an interpolated entity must find it where this frame will draw it.
        if let Some((_, work)) = self.transform_system.filter(|_| group.is_fixed_step) {
            (work.interpolate)(self.world);
        }
    }

    /// The members of an idle group are idle too.
    fn idle_members(&mut self, group: &Group) {
        for member in group.node + 1..group.end {
            self.nodes[member].stop(self.world, &mut self.outcome);
            self.nodes[member].skip_events(self.world);
            self.play_at_once(member);
        }
        if group.has_fixed_step() {
            self.world.resource_or_default::<Time>().skip_ticks();
        }
    }

    /// Runs the ticks that are due. Whatever one tick decides holds for the next, however they fall into frames.
    fn ticks(&mut self, group: &mut Group) {
        let frame = *self.world.resource_or_default::<Time>();
        let node = &self.nodes[group.node];
        let has_conditions = node.conditions.len() > 0 && node.interval.is_none();
        self.without_tick = group.node + 1..group.end;
        let mut is_first = true;
        while self.nodes[group.node].is_enabled && self.world.resource_or_default::<Time>().begin_tick(&frame)
        {
            self.without_tick = 0..0;
            let tick = Tick { pass: self, frame };
            if !std::mem::take(&mut is_first) && has_conditions {
                tick.pass.alone(group.node);
            }
            if !tick.pass.nodes[group.node].is_running {
                drop(tick);
                return self.idle_members(group);
            }
            tick.pass.members(group);
            if let Some((_, work)) = tick.pass.transform_system {
                (work.after_tick)(tick.pass.world);
            }
            // The remaining ticks wait for the next frame, which begins with the transition.
            if tick.pass.machines.iter().any(|machine| (machine.will_change)(tick.pass.world)) {
                break;
            }
        }
    }

    /// Makes the world matrices right as a tick or presentation begins, and does the work that goes with that.
    #[inline]
    fn update_transforms(&mut self, point: Playback) {
        let Some((node, work)) = self.transform_system.filter(|(_, work)| (work.is_needed)(self.world))
        else {
            return;
        };
        let mut groups =
            std::iter::successors(self.nodes[node].place.parent, |&group| self.nodes[group].place.parent);
        if groups.all(|group| self.nodes[group].is_enabled) {
            self.alone(node);
        }
        (if point == Playback::BeginFixedStep { work.before_tick } else { work.interpolate })(self.world);
    }

    /// Takes over the switches that systems have asked for.
    #[inline]
    pub(super) fn apply_switches(&mut self) {
        if self.world.resources.get::<Switches>().is_none() {
            return;
        }
        for switch in self.world.remove_resource::<Switches>().unwrap_or_default().0 {
            match self.nodes.iter_mut().find(|node| switch.is_for(node.id, &node.name)) {
                Some(node) => node.is_enabled = switch.is_enabled,
                None => unknown_system(&switch.path).add_to(&mut self.outcome),
            }
        }
    }

    pub(super) fn members(&mut self, group: &mut Group) {
        if let Some([begin, _]) = group.playback {
            self.play(begin);
            if matches!(begin, Playback::BeginFixedStep | Playback::BeginPresentation) {
                self.update_transforms(begin);
            }
        }
        for step in &mut group.steps {
            match step {
                Step::Together(stage) if self.onlooker.is_some() => {
                    stage.nodes.clone().for_each(|node| self.alone(node))
                }
                Step::Together(stage) => stage.run(self.nodes, self.world, &mut self.outcome),
                Step::Readers(nodes) if nodes.len() == 1 || self.onlooker.is_some() => {
                    nodes.clone().for_each(|node| self.alone(node))
                }
                Step::Readers(nodes) => {
                    readers::run(&mut self.nodes[nodes.clone()], self.world, &mut self.outcome)
                }
                Step::Alone(node) => self.alone(*node),
                Step::Group(inner) => self.group(inner),
            }
        }
        if let Some([_, end]) = group.playback {
            self.play(end);
        }
    }

    #[inline]
    pub(super) fn alone(&mut self, node: usize) {
        self.nodes[node].update_alone(self.world, &mut self.outcome);
        self.play_at_once(node);
        self.apply_switches();
        if let Some(observe) = &mut self.onlooker {
            observe(self.world, &self.nodes[node].name);
        }
    }

    #[inline]
    fn play_at_once(&mut self, node: usize) {
        let node = &mut self.nodes[node];
        if node.takes_commands && node.playback.is_none() && !node.own.commands.is_empty() {
            node.play(self.world, &|point| point.is_none() || self.skips_waiting, &mut self.outcome);
        }
    }

    #[inline]
    fn play(&mut self, point: Playback) {
        for &at in self.commanders {
            let node = &mut self.nodes[at];
            if !node.own.commands.is_empty() {
                let own = node.playback;
                node.play(self.world, &|chosen| chosen.or(own) == Some(point), &mut self.outcome);
                self.apply_switches();
            }
        }
    }
}

/// Shows the frame's time again after a tick, even one that panics.
struct Tick<'r, 'a> {
    pass: &'r mut Pass<'a>,
    frame: Time,
}

impl Drop for Tick<'_, '_> {
    fn drop(&mut self) {
        self.pass.world.resource_or_default::<Time>().end_tick(&self.frame);
    }
}

pub(super) fn unknown_system(path: &str) -> Error {
    Error::new(ErrorKind::InvalidOperation, format!("`{path}` is not a system or group of this schedule"))
}

/// The transitions of states, which are made at the start of a frame.
impl Pass<'_> {
    /// Leaves the old values, inner states first, and then enters the new ones, outer states first. `group` holds the
    /// systems that run on that. Gives the scenes that lasted as long as the values that were left.
    #[inline]
    pub(super) fn change_states(
        &mut self,
        strays_checked: &mut Version,
        mut group: Option<&mut Group>,
    ) -> Vec<SceneId> {
        let machines = self.machines;
        let mut ended_scenes = Vec::new();
        machines.iter().for_each(|machine| (machine.complete)(self.world));
        let changing: Vec<_> = machines.iter().filter(|machine| (machine.plan)(self.world)).collect();
        for machine in changing.iter().rev() {
            self.cross(Phase::Exit, machine, group.as_deref_mut());
            (machine.clear_up)(self.world, &mut ended_scenes);
        }
        changing.iter().for_each(|machine| (machine.commit)(self.world));
        // Writes that are stamped with the present version may still follow.
        let since = std::mem::replace(strays_checked, self.world.store.now().previous());
        machines.iter().for_each(|machine| (machine.despawn_strays)(self.world, since));
        for machine in changing {
            self.cross(Phase::Enter, machine, group.as_deref_mut());
        }
        ended_scenes
    }

    fn cross(&mut self, phase: Phase, machine: &StateMachine, group: Option<&mut Group>) {
        let Some(group) = group else { return };
        self.nodes[group.node].is_running = true;
        for step in &mut group.steps {
            let is_due = |node: usize| {
                self.nodes[node].edges.iter().any(|edge| edge.is_crossed(phase, machine, self.world))
            };
            match step {
                Step::Alone(node) if is_due(*node) => self.alone(*node),
                Step::Group(inner) if is_due(inner.node) => self.group(inner),
                _ => {}
            }
        }
    }
}
