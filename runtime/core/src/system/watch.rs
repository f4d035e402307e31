//! Looking at the world after each system: to name the one that wrote where it must not, or that made two runs differ.

use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};

use super::node::Node;
use super::switches::Switches;
use super::time::Time;
use crate::component::ComponentType;
use crate::query::{Access, CheckedUses};
use crate::world::{Difference, Snapshot, StateMark, World};

/// What is done around each system. Unless it is nothing, systems run one at a time.
pub(super) enum Watch<'a> {
    Nothing,
    /// Called after each system, with its name.
    Callback(&'a mut dyn FnMut(&World, &str)),
    Trace(&'a mut Trace),
    /// Reports each write to the state. The queues are presentation's own.
    Guard {
        queues: &'a [ComponentType],
        mark: Option<StateMark>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Moment {
    Run,
    Playback,
}

/// The state after each system of a tick, and after each system's commands.
#[derive(Default)]
pub struct Trace {
    steps: Vec<Step>,
    /// Looks at each state instead of its being copied.
    probe: Option<Probe>,
}

/// Is shown the world before each system and its commands, and with the system's name afterwards.
type Probe = Box<dyn FnMut(&World, Option<&str>) + Send>;

struct Step {
    system: String,
    moment: Moment,
    /// `None` if it could not be copied.
    state: Option<Snapshot>,
}

impl Trace {
    /// A trace that keeps nothing, and shows each state to `probe`.
    pub fn probing(probe: Probe) -> Self {
        Self { steps: Vec::new(), probe: Some(probe) }
    }

    /// The first system that left another state than in the `other` run, and how. Without a difference, it ran,
    /// reserved a handle or recorded commands in only one of the runs.
    pub fn divergence<'a>(&'a self, other: &'a Self) -> Option<(&'a str, Option<Difference>)> {
        let mut theirs = other.steps.iter();
        for (at, own) in self.steps.iter().enumerate() {
            let Some(other) = theirs.next() else { return Some((&own.system, None)) };
            if (&own.system, own.moment) != (&other.system, other.moment) {
                // The step that only one run has is the one that the other run never comes to.
                let is_extra = self.steps[at..]
                    .iter()
                    .any(|later| later.system == other.system && later.moment == other.moment);
                return Some((if is_extra { &own.system } else { &other.system }, None));
            }
            if let Some((state, theirs)) = own.state.as_ref().zip(other.state.as_ref())
                && state.difference(theirs).is_some()
            {
                return Some((&own.system, state.difference_in_contents(theirs)));
            }
        }
        theirs.next().map(|extra| (extra.system.as_str(), None))
    }
}

impl Node {
    /// Whether its parameters could let it change an entity of the state, or a resource through the world.
    fn may_write_state(&self) -> bool {
        let mut uses = self.uses.iter().flat_map(CheckedUses::iter);
        self.writes_world
            || self.takes_commands && self.playback.is_none()
            || uses.any(|used| {
                matches!(used.access, Access::Write | Access::Toggle)
                    && used.component().is_some_and(|ty| !ty.is_attached())
            })
    }
}

/// The error for a write to the state by a match's presentation. `deed` completes "it …".
pub(super) fn presentation_wrote(deed: &str) -> Error {
    Error::new(ErrorKind::InvalidOperation, format!("in a match presentation may change only the view, but it {deed}"))
        .with_help("if the game's rules do not depend on it, make it `transient` or `Transient`; otherwise change it in a tick, by an input")
}

impl Watch<'_> {
    #[inline]
    pub(super) fn is_on(&self) -> bool {
        !matches!(self, Self::Nothing)
    }

    #[inline]
    pub(super) fn before(&mut self, node: &Node, moment: Moment, world: &mut World) {
        match self {
            Self::Guard { mark, .. } => {
                *mark = (moment == Moment::Playback || node.may_write_state()).then(|| world.mark_state());
            }
            Self::Trace(Trace { probe: Some(probe), .. }) => probe(world, None),
            _ => {}
        }
    }

    #[inline]
    pub(super) fn after(&mut self, node: &Node, moment: Moment, world: &mut World, outcome: &mut Result<()>) {
        if self.is_on() {
            self.look(node, moment, world, outcome);
        }
    }

    #[inline(never)]
    fn look(&mut self, node: &Node, moment: Moment, world: &mut World, outcome: &mut Result<()>) {
        match self {
            Self::Callback(observe) if moment == Moment::Run => observe(world, &node.name),
            Self::Trace(Trace { probe: Some(probe), .. }) => {
                probe(world, (!node.is_group()).then_some(&node.name))
            }
            Self::Trace(trace)
                if !node.is_group() && (moment == Moment::Playback || node.is_running && node.is_due) =>
            {
                let state = node.state().and_then(|own| world.snapshot_with(vec![own])).ok();
                trace.steps.push(Step { system: node.name.clone(), moment, state });
            }
            Self::Guard { queues, mark } => {
                // Presentation has a clock of its own too, and may switch its own systems.
                let is_own =
                    |ty: ComponentType| queues.contains(&ty) || ty.is::<Time>() || ty.is::<Switches>();
                if let Some(deed) = mark.take().and_then(|mark| world.state_written_since(&mark, &is_own)) {
                    presentation_wrote(&deed).in_system(&node.name).add_to(outcome);
                }
            }
            _ => {}
        }
    }
}
