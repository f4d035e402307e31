//! The steps of one state's transition, without its type.

use std::sync::Arc;

use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::registration::registered;

use super::current::{Current, During, Holds, Request, State, Transition};
use super::pattern::StatePattern;
use crate::component::ComponentType;
use crate::entity_scene::SceneId;
use crate::query::IncludeDisabled;
use crate::world::World;

/// What `#[derive(State)]` submits.
#[derive(Clone, Copy)]
pub struct StateMachine {
    resource: fn() -> ComponentType,
    /// How many states it is within.
    depth: usize,
    /// If the world has the state, gives it those that it is within.
    pub(in crate::system) complete: fn(&mut World),
    /// Uses up the request, and says whether a transition follows. Outer states have been planned.
    pub(in crate::system) plan: fn(&mut World) -> bool,
    /// Despawns what lasts as long as the value that is being left, and adds the scenes that do to the list.
    pub(in crate::system) clear_up: fn(&mut World, &mut Vec<SceneId>),
    /// Gives it the value that was planned.
    pub(in crate::system) commit: fn(&mut World),
}

impl StateMachine {
    #[doc(hidden)]
    pub const fn of<S: State>() -> Self {
        Self {
            resource: ComponentType::of_resource::<Current<S>>,
            depth: if let Some(within) = S::WITHIN { within.depth } else { 0 },
            complete: |world| {
                if S::WITHIN.is_some() && world.resource::<Current<S>>().is_some() {
                    world.current::<S>();
                }
            },
            plan: plan::<S>,
            clear_up: clear_up::<S>,
            commit: commit::<S>,
        }
    }

    /// Those of the whole program: outer ones first, and then by name.
    pub(in crate::system) fn all() -> Vec<Self> {
        let mut machines: Vec<_> = registered::<Self>().copied().collect();
        machines.sort_by_cached_key(|machine| (machine.depth, (machine.resource)()));
        machines
    }
}

fn plan<S: State>(world: &mut World) -> bool {
    let holds = S::WITHIN.map_or(Holds::Yes, |within| (within.will_hold)(world));
    let Some(current) = world.resource_mut::<Current<S>>() else { return false };
    let request = current.request.take();
    let is_changing = match (holds, &request) {
        (Holds::No, _) => current.value.is_some(),
        (Holds::Afresh, _) | (_, Some(Request::Restart)) => true,
        (_, Some(Request::Set(wanted))) => !current.is(wanted),
        (_, None) => current.value.is_none(),
    };
    current.transition = is_changing.then(|| Transition {
        to: match (holds, request) {
            (Holds::No, _) => None,
            (_, Some(Request::Set(wanted))) => Some(wanted),
            (Holds::Afresh, _) => Some(S::default()),
            (Holds::Yes, _) => Some(current.value.clone().unwrap_or_default()),
        },
    });
    is_changing
}

fn clear_up<S: State>(world: &mut World, scenes: &mut Vec<SceneId>) {
    let Some(current) = world.resource_mut::<Current<S>>() else { return };
    let Some(left) = current.value.clone() else { return };
    scenes.extend(current.scenes.extract_if(.., |(value, _)| value.same(&left)).map(|(_, scene)| scene));
    let scoped = world.read::<(Entity, &During<S>), IncludeDisabled>().into_iter();
    let ended: Vec<_> = scoped.filter(|(_, during)| during.0.same(&left)).map(|(entity, _)| entity).collect();
    world.scene_batch(|world| ended.into_iter().for_each(|entity| _ = world.despawn(entity)));
}

fn commit<S: State>(world: &mut World) {
    if let Some(current) = world.resource_mut::<Current<S>>()
        && let Some(Transition { to }) = current.transition.take()
    {
        current.previous = std::mem::replace(&mut current.value, to);
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::system) enum Phase {
    Exit,
    Enter,
}

/// Entering or leaving some values of a state, on which a system runs.
#[derive(Clone)]
pub(in crate::system) struct Edge {
    phase: Phase,
    pub(in crate::system) resource: ComponentType,
    /// Whether the state has one of those values now.
    matches: Arc<dyn Fn(&World) -> bool + Send + Sync>,
}

impl Edge {
    pub(in crate::system) fn new<S: State, Marker>(
        phase: Phase,
        pattern: impl StatePattern<S, Marker>,
    ) -> Self {
        let matches =
            Arc::new(move |world: &World| world.state().is_some_and(|value| pattern.matches(value)));
        Self { phase, resource: ComponentType::of_resource::<Current<S>>(), matches }
    }

    pub(in crate::system) fn is_crossed(&self, phase: Phase, machine: &StateMachine, world: &World) -> bool {
        self.phase == phase && self.resource == (machine.resource)() && (self.matches)(world)
    }
}
