//! Running a schedule as a match does: ticks without presentation, and presentation that changes only the view.

use std::panic::{self, AssertUnwindSafe};
use std::time::Duration;

use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};

use super::groups::PresentationGroup;
use super::input::Tick;
use super::node::Node;
use super::relay::Channel;
use super::run::Side;
use super::schedule::{Schedule, Systems, collect_errors, is_group};
use super::time::Time;
use super::watch::{Trace, Watch, presentation_wrote};
use crate::component::ComponentType;
use crate::query::{Access, CheckedUses, Subject};
use crate::world::World;

/// What presentation has of its own in a match: event queues, and a clock.
pub struct Presenter {
    channels: Vec<Channel>,
    time: Time,
}

impl Presenter {
    /// Call this before a tick, and [`end_tick`](Self::end_tick) after it unless presentation is not to hear of it.
    pub fn begin_tick(&mut self, world: &mut World) {
        self.channels.iter_mut().for_each(|channel| channel.begin_tick(world));
    }

    /// Passes on the events that `tick` has sent.
    pub fn end_tick(&mut self, world: &mut World, tick: Tick) {
        self.channels.iter_mut().for_each(|channel| channel.end_tick(world, tick));
    }

    /// Notes that the ticks from `first` on are taken back.
    pub fn roll_back(&mut self, first: Tick) {
        self.channels.iter_mut().for_each(|channel| channel.doubt(first));
    }

    /// Confirms the events of the ticks before `confirmed`, and retracts those that the ticks before `played` have not
    /// sent again.
    pub fn judge(&mut self, played: Tick, confirmed: Tick) {
        self.channels.iter_mut().for_each(|channel| channel.judge(played, confirmed));
    }

    /// Runs `work` with presentation's queues and clock in the world.
    pub fn in_view<R>(
        &mut self,
        world: &mut World,
        work: impl FnOnce(&mut World, &[ComponentType]) -> R,
    ) -> R {
        let swap = |own: &mut Self, world: &mut World| {
            own.channels.iter_mut().for_each(|channel| channel.swap(world));
            std::mem::swap(world.resource_or_default(), &mut own.time);
            world.is_presenting = !world.is_presenting;
        };
        let queues: Vec<_> = self.channels.iter().map(|channel| channel.ty).collect();
        swap(self, world);
        let result = panic::catch_unwind(AssertUnwindSafe(|| work(world, &queues)));
        swap(self, world);
        result.unwrap_or_else(|payload| panic::resume_unwind(payload))
    }
}

impl Systems {
    fn is_read_by_ticks(&self, queue: ComponentType) -> bool {
        self.nodes
            .iter()
            .any(|node| !node.is_presentation && node.storage.locals.cursors_in(queue).next().is_some())
    }

    /// Adds the event types of a presentation system to `queues`. Fails if its parameters alone show that it writes the state.
    fn check_presentation(&self, node: &Node, queues: &mut Vec<ComponentType>) -> Result<()> {
        for used in node.uses.iter().flat_map(CheckedUses::iter) {
            let is_written = used.access == Access::Write;
            match used.subject {
                Subject::Resource(ty) if is_written && !ty().is_transient() => {
                    return Err(presentation_wrote(&format!("takes the resource `{}` for writing", ty())));
                }
                Subject::Events(ty) if is_written && self.is_read_by_ticks(ty()) => {
                    return Err(presentation_wrote(&format!("sends `{}`, which ticks read", ty())));
                }
                Subject::Events(ty) if ty().clone_ops().is_err() && self.is_read_by_ticks(ty()) => {
                    let message =
                        format!("both ticks and presentation read `{}`, so a match has to clone it", ty());
                    return Err(Error::new(ErrorKind::Setup, message)
                        .with_help("derive `Clone`, and add the option `clone`"));
                }
                Subject::Events(ty) if !queues.contains(&ty()) => queues.push(ty()),
                _ => {}
            }
        }
        Ok(())
    }

    fn present(&mut self, world: &mut World, queues: &[ComponentType]) -> Result<()> {
        let (mut pass, groups) = self.begin(world);
        pass.side = Side::View;
        pass.watch = Watch::Guard { queues, mark: None };
        if let Some(group) =
            groups.iter_mut().find(|group| is_group::<PresentationGroup>(&pass.nodes[group.node]))
        {
            pass.group(group);
        }
        pass.play_all();
        let mut outcome = pass.outcome;
        self.list_waiting_readers(world, 0..0, Side::View);
        for &ty in queues {
            if let Some((queue, ops)) = world.resources.slot(ty).as_mut().zip(ty.event_ops()) {
                (ops.end_frame)(queue.as_any_mut(), self.first_awaited(ty));
            }
        }
        collect_errors(world, &mut outcome);
        outcome
    }
}

#[doc(hidden)]
impl Schedule {
    /// From now on a frame leaves presentation out, and [`present`](Self::present) runs that.
    pub fn begin_match(&mut self, world: &mut World) -> Result<Presenter> {
        self.adopt(world);
        let systems = &mut *self.systems.lock();
        let mut queues = Vec::new();
        let mut outcome = Ok(());
        let presentation = || systems.nodes.iter().filter(|node| node.is_presentation);
        for node in presentation() {
            systems
                .check_presentation(node, &mut queues)
                .unwrap_or_else(|error| error.in_system(&node.name).add_to(&mut outcome));
        }
        outcome?;
        let reader_of =
            |ty| presentation().flat_map(|node| node.storage.locals.queues()).find(|queue| queue.ty == ty);
        let channels = queues.into_iter().map(|ty| Channel::new(ty, reader_of(ty))).collect();
        for node in systems.nodes.iter_mut().filter(|node| node.is_presentation) {
            node.storage.locals.rewind_readers(|_| 0);
        }
        systems.is_in_match = true;
        world.note_clock_settings();
        let time = world.resource_or_default::<Time>();
        time.align_with_ticks();
        Ok(Presenter { channels, time: *time })
    }

    /// Undoes [`begin_match`](Self::begin_match).
    pub fn end_match(&mut self, world: &mut World) {
        let systems = &mut *self.systems.lock();
        systems.is_in_match = false;
        systems.nodes.iter_mut().filter(|node| node.is_presentation).for_each(|node| node.skip_events(world));
    }

    /// Runs presentation for a frame of `delta`, which lies `since_tick` after the last tick.
    pub fn present(
        &mut self,
        world: &mut World,
        presenter: &mut Presenter,
        delta: Duration,
        since_tick: Duration,
    ) -> Result<()> {
        presenter.time =
            world.resource_or_default::<Time>().for_presentation(&presenter.time, delta, since_tick);
        presenter.in_view(world, |world, queues| self.systems.lend().present(world, queues))
    }

    /// Starts to note the state after each system.
    pub fn begin_trace(&mut self) {
        self.systems.lock().trace = Some(Trace::default());
    }

    /// What was noted since [`begin_trace`](Self::begin_trace).
    pub fn end_trace(&mut self) -> Trace {
        self.systems.lock().trace.take().unwrap_or_default()
    }

    /// Empties every `Scratch` of the ticks' systems, as it is in a program that has just joined the game.
    pub fn clear_scratch(&mut self) {
        let nodes = &mut self.systems.lock().nodes;
        nodes.iter_mut().filter(|node| !node.is_presentation).for_each(|node| node.storage.clear_scratch());
    }

    /// The paths of the systems that ticks run, in order.
    pub fn rules(&self) -> Vec<String> {
        let nodes = &self.systems.lock().nodes;
        nodes
            .iter()
            .filter(|node| !node.is_presentation && !node.is_group())
            .map(|node| node.name.clone())
            .collect()
    }
}
