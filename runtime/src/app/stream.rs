//! A request to load that is being served over several frames.
//!
//! The request is game state, and the stream is not. After a restore the stream is dropped, and a new one starts.

use std::task::{Poll, ready};

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_core::entity_scene::{OpenScene, SceneId, SceneOrigin, SceneSection, Sections};
use kiln_ecs_core::scenes::{Arrival, Background, Deadline, Opening, Shipment, Task};
use kiln_ecs_core::world::World;

use super::source::SceneSource;

pub(super) enum Stream {
    /// A scene's file is being read or baked.
    Reading(Task<(SceneSource, Opening)>),
    /// The scene's entities are being decoded and moved into the world.
    Opening { source: Option<Box<SceneSource>>, opening: Box<Opening>, arrival: Arrival },
    /// The scene's baked data is being searched for the section.
    Checking { section: SceneSection, checked: Task<OpenScene> },
    /// The section's entities are being decoded and moved into the world.
    Loading { section: SceneSection, arrival: Arrival },
}

impl Stream {
    pub(super) fn opening(
        read: impl FnOnce() -> Result<SceneSource> + Send + 'static,
        (origin, sections): (SceneOrigin, Sections),
        world: &World,
        background: &mut Background,
    ) -> Self {
        let (earlier, registry) = (world.find_put_away(&origin), world.registry().clone());
        Self::Reading(background.start(move || {
            let source = read()?.without_first_changes();
            let scene = OpenScene::new(origin, sections, source.output());
            Opening::new(scene, earlier, source.precedence(), &registry).map(|opening| (source, opening))
        }))
    }

    pub(super) fn loading(state: &OpenScene, section: SceneSection, background: &mut Background) -> Self {
        let state = state.clone();
        let checked = background.start(move || state.check_loadable(section).map(|()| state));
        Self::Checking { section, checked }
    }

    /// Works until the deadline. A finished stream that opened a scene returns the scene's source.
    pub(super) fn advance(
        &mut self,
        world: &mut World,
        scene: SceneId,
        background: &mut Background,
        deadline: Deadline,
    ) -> Poll<Result<Option<SceneSource>>> {
        loop {
            match self {
                Self::Reading(task) => {
                    let (source, opening) = ready!(task.poll(deadline))?;
                    let arrival =
                        Arrival::start(world, scene, opening.shipment(world.registry()), background);
                    *self =
                        Self::Opening { source: Some(Box::new(source)), opening: Box::new(opening), arrival };
                }
                Self::Opening { source, opening, arrival } => {
                    ready!(arrival.advance(world, background, deadline))?;
                    let mut source = *source.take().expect("a stream ends once");
                    // The scene is entered first, so that observers of its entities find it open.
                    source.note_unplaced(&opening.enter(world, scene));
                    arrival.wake(world)?;
                    source.take_over(world, scene, None)?;
                    return Poll::Ready(Ok(Some(source)));
                }
                Self::Checking { section, checked } => {
                    let state = ready!(checked.poll(deadline))?;
                    if state.sections.contains(*section) {
                        return Poll::Ready(Ok(None));
                    }
                    let shipment = Shipment::new(&state, Sections::only(*section), world.registry());
                    let arrival = Arrival::start(world, scene, shipment, background);
                    *self = Self::Loading { section: *section, arrival };
                }
                Self::Loading { section, arrival } => {
                    let section = *section;
                    ready!(arrival.advance(world, background, deadline))?;
                    // The program may have done anything to the scene meanwhile.
                    let state = scene.require_state(world)?;
                    section.check_turn(&state.sections)?;
                    if state.sections.contains(section) {
                        return Poll::Ready(Ok(None));
                    }
                    if arrival.is_of(state) {
                        return Poll::Ready(arrival.wake(world).map(|()| None));
                    }
                    // The scene was reloaded meanwhile, so the section is loaded again from the new output.
                    let restarted = Self::loading(state, section, background);
                    std::mem::replace(self, restarted).end(world, background);
                }
            }
        }
    }

    /// Frees whatever the stream has not handed over. `world` must not have been restored since the stream began.
    pub(super) fn end(mut self, world: &mut World, background: &mut Background) {
        if let Self::Opening { arrival, .. } | Self::Loading { arrival, .. } = &mut self {
            arrival.abandon(world);
        }
        background.discard(self);
    }
}
