//! A request to load that is being served over several frames.
//!
//! A stream is not state: its request is. If the world goes back in time, the stream is dropped and another starts.

use std::task::{Poll, ready};

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_core::entity_scene::{OpenScene, SceneId, SceneSection, Sections};
use kiln_ecs_core::scenes::{Arrival, Background, Deadline, Shipment, Task};
use kiln_ecs_core::world::World;

use super::feed::Feed;

pub(super) enum Stream {
    /// A scene's file is being read or baked.
    Reading { feed: Task<Feed>, sections: Sections },
    /// Its entities are on their way.
    Opening { feed: Option<Box<Feed>>, sections: Sections, arrival: Arrival },
    /// A baseline is being searched for the section.
    Checking { section: SceneSection, checked: Task<OpenScene> },
    /// The entities of the section are on their way.
    Loading { section: SceneSection, arrival: Arrival },
}

impl Stream {
    pub(super) fn opening(
        read: impl FnOnce() -> Result<Feed> + Send + 'static,
        sections: Sections,
        background: &mut Background,
    ) -> Self {
        Self::Reading { feed: background.start(|| read().map(Feed::without_first_changes)), sections }
    }

    pub(super) fn loading(state: &OpenScene, section: SceneSection, background: &mut Background) -> Self {
        let state = state.clone();
        let checked = background.start(move || state.check_loadable(section).map(|()| state));
        Self::Checking { section, checked }
    }

    /// When it is done, gives the feed if it opened a scene.
    pub(super) fn advance(
        &mut self,
        world: &mut World,
        scene: SceneId,
        background: &mut Background,
        deadline: Deadline,
    ) -> Poll<Result<Option<Feed>>> {
        let start = |world: &World, baseline, sections, background: &mut Background| {
            Arrival::start(
                world,
                scene,
                Shipment { baseline, sections, registry: world.registry().clone() },
                background,
            )
        };
        loop {
            match self {
                Self::Reading { feed, sections } => {
                    let feed = ready!(feed.poll(deadline))?;
                    let arrival = start(world, feed.output(), sections.clone(), background);
                    *self = Self::Opening { feed: Some(Box::new(feed)), sections: sections.clone(), arrival };
                }
                Self::Opening { feed, sections, arrival } => {
                    ready!(arrival.advance(world, background, deadline))?;
                    let mut feed = *feed.take().expect("a stream ends once");
                    // Observers of the entities find their scene open.
                    world.enter_scene(
                        scene,
                        OpenScene::new(feed.origin.clone(), sections.clone(), feed.output()),
                    );
                    arrival.wake(world);
                    feed.take_over(world, scene, None)?;
                    return Poll::Ready(Ok(Some(feed)));
                }
                Self::Checking { section, checked } => {
                    let OpenScene { baseline, sections, .. } = ready!(checked.poll(deadline))?;
                    if sections.contains(*section) {
                        return Poll::Ready(Ok(None));
                    }
                    let arrival = start(world, baseline, Sections::Only([*section].into()), background);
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
                    if state.baseline.is(arrival.baseline()) {
                        scene.note_loaded(world, section);
                        arrival.wake(world);
                        return Poll::Ready(Ok(None));
                    }
                    // A save was patched in, and the section has to fit the others.
                    let anew = Self::loading(state, section, background);
                    std::mem::replace(self, anew).end(world, background);
                }
            }
        }
    }

    /// Lets go of what it has not handed over. `world` is its own, and has not been restored.
    pub(super) fn end(mut self, world: &mut World, background: &mut Background) {
        if let Self::Opening { arrival, .. } | Self::Loading { arrival, .. } = &mut self {
            arrival.abandon(world);
        }
        background.discard(self);
    }
}
