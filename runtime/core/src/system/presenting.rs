//! Running a schedule as a match does: ticks without presentation, and presentation that changes only the view.

use kiln_ecs_base::selection::Selection;
use std::panic::{self, AssertUnwindSafe};
use std::time::Duration;

use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_base::entity::Entity;

use super::groups::PresentationGroup;
use super::input::Tick;
use super::node::Node;
use super::relay::Channel;
use super::run::Side;
use super::schedule::{Schedule, Systems, collect_errors, is_group};
use super::time::Time;
use super::watch::{Trace, Watch, presentation_wrote};
use crate::component::ComponentType;
use crate::entity_scene::{SceneId, SceneSection};
use crate::query::{Access, CheckedUses, Subject};
use crate::storage::Table;
use crate::world::World;

/// What presentation has of its own in a match: event queues, and a clock.
pub struct Presenter {
    channels: Vec<Channel>,
    time: Time,
    /// The sections that have had `Transient` entities while they were loaded.
    sections: Vec<(SceneId, SceneSection)>,
}

fn section_of(table: &Table) -> Option<(SceneId, SceneSection)> {
    Some((SceneId::of_table(table)?, SceneSection::of_table(table)))
}

impl Presenter {
    /// Goes on from the presenter that the match had before it was interrupted.
    pub fn take_over(&mut self, earlier: Self) {
        self.time = earlier.time;
        for earlier in earlier.channels {
            if let Some(own) = self.channels.iter_mut().find(|own| own.ty == earlier.ty) {
                own.take_over(earlier);
            }
        }
    }

    fn note_sections(&mut self, world: &World) {
        for (scene, section) in world.store.view_tables().filter_map(section_of) {
            if !self.sections.contains(&(scene, section)) && scene.is_section_loaded(world, section) {
                self.sections.push((scene, section));
            }
        }
    }

    /// The `Transient` entities of the sections that have been unloaded since the last call.
    fn unloaded_entities(&mut self, world: &World) -> Vec<Entity> {
        let is_unloaded =
            |(scene, section): &mut (SceneId, SceneSection)| !scene.is_section_loaded(world, *section);
        let unloaded: Vec<_> = self.sections.extract_if(.., is_unloaded).collect();
        let is_left = |table: &&Table| section_of(table).is_some_and(|own| unloaded.contains(&own));
        world.store.view_tables().filter(is_left).flat_map(|table| table.entities()).copied().collect()
    }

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
        };
        let queues: Vec<_> = self.channels.iter().map(|channel| channel.ty).collect();
        swap(self, world);
        world.presented_queues = Some(queues.clone());
        let result = panic::catch_unwind(AssertUnwindSafe(|| work(world, &queues)));
        world.presented_queues = None;
        swap(self, world);
        self.note_sections(world);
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

    /// Takes away the `Transient` entities whose parent, state or section has gone in the ticks, which did not see them.
    fn follow_ticks(&self, world: &mut World, queues: &[ComponentType], unloaded: &[Entity]) -> Result<()> {
        if !world.store.has_view_tables() {
            return Ok(());
        }
        let mark = world.mark_state();
        world.settle_view();
        world.despawn_ended_view(unloaded);
        self.machines.iter().for_each(|machine| (machine.despawn_strays_of_view)(world));
        let deed = world.state_written_since(&mark, &|ty| queues.contains(&ty));
        deed.map_or(Ok(()), |deed| Err(presentation_wrote(&format!("set off an observer that {deed}"))))
    }

    fn present(&mut self, world: &mut World, queues: &[ComponentType], unloaded: &[Entity]) -> Result<()> {
        let followed = self.follow_ticks(world, queues, unloaded);
        let (mut pass, groups) = self.begin(world);
        followed.unwrap_or_else(|error| error.add_to(&mut pass.outcome));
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
        (systems.is_in_match, world.is_in_match) = (true, true);
        world.note_clock_settings();
        let time = world.resource_or_default::<Time>();
        time.align_with_ticks();
        let mut presenter = Presenter { channels, time: *time, sections: Vec::new() };
        presenter.note_sections(world);
        Ok(presenter)
    }

    /// Undoes [`begin_match`](Self::begin_match).
    pub fn end_match(&mut self, world: &mut World) {
        world.is_in_match = false;
        world.settle_view();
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
        let unloaded = presenter.unloaded_entities(world);
        presenter.in_view(world, |world, queues| self.systems.lend().present(world, queues, &unloaded))
    }

    /// Starts to note the state after each system.
    pub fn begin_trace(&mut self, trace: Trace) {
        self.systems.lock().trace = Some(trace);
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

    /// `selection` without the systems of presentation, for an app that must not draw.
    pub fn without_presentation(&self, selection: Selection) -> Selection {
        let nodes = &self.systems.lock().nodes;
        let drawing = nodes.iter().filter(|node| node.is_presentation && !node.is_group());
        drawing.fold(selection, |selection, node| selection.without_id(node.id.ty))
    }

    /// Ends the schedule without its stop and destroy hooks, which may save the game.
    pub fn abandon(&mut self) {
        self.systems.lock().is_destroyed = true;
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
