//! The steps of a state's transition, with the state's type erased.

use std::sync::Arc;

use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::registration::registered;
use kiln_ecs_base::sorting::StableSort;

use super::current::{Current, During, Existence, Request, State, Transition};
use super::pattern::StatePattern;
use crate::component::ComponentType;
use crate::entity_scene::{Ending, SceneId};
use crate::query::IncludeDisabled;
use crate::storage::{CHUNK_ROWS, Version};
use crate::world::World;

/// What `#[derive(State)]` submits.
#[derive(Clone, Copy)]
pub struct StateMachine {
    resource: fn() -> ComponentType,
    /// How many outer states this state has.
    depth: usize,
    /// If the world has this state, inserts its outer states.
    pub(in crate::system) complete: fn(&mut World),
    /// Takes the request, and returns whether a transition follows. Call it for outer states first.
    pub(in crate::system) plan: fn(&mut World) -> bool,
    /// Despawns the `During` entities of the value that is being left, and adds that value's scenes to the list.
    pub(in crate::system) clean_up: fn(&mut World, &mut Vec<(SceneId, Ending)>),
    /// Gives the state the value that was planned.
    pub(in crate::system) commit: fn(&mut World),
    /// Whether a request is waiting that will change the state.
    pub(in crate::system) will_change: fn(&World) -> bool,
    /// Despawns the entities whose `During`, written after the given version, names a value that the state does not have.
    pub(in crate::system) despawn_strays: fn(&mut World, Version),
    /// Likewise for `Transient` entities, which the transitions of a match do not see.
    pub(in crate::system) despawn_strays_of_view: fn(&mut World),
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
            clean_up: clean_up::<S>,
            commit: commit::<S>,
            will_change: will_change::<S>,
            despawn_strays: despawn_strays::<S>,
            despawn_strays_of_view: despawn_strays_of_view::<S>,
        }
    }

    /// The machines of all states in the program: outer states first, and then by name.
    pub(in crate::system) fn all() -> Vec<Self> {
        let mut machines: Vec<_> = registered::<Self>().copied().collect();
        machines.stable_sort_by_key(|machine| (machine.depth, (machine.resource)()));
        machines
    }
}

fn plan<S: State>(world: &mut World) -> bool {
    let existence = S::WITHIN.map_or(Existence::Yes, |within| (within.will_exist)(world));
    let Some(current) = world.resource_mut::<Current<S>>() else { return false };
    let request = current.request.take();
    let is_changing = match (existence, &request) {
        (Existence::No, _) => current.value.is_some(),
        (Existence::Restarted, _) | (_, Some(Request::Restart)) => true,
        (_, Some(Request::Set(wanted))) => !current.is(wanted),
        (_, None) => current.value.is_none(),
    };
    current.transition = is_changing.then(|| Transition {
        to: match (existence, request) {
            (Existence::No, _) => None,
            (_, Some(Request::Set(wanted))) => Some(wanted),
            (Existence::Restarted, _) => Some(S::default()),
            (Existence::Yes, _) => Some(current.value.clone().unwrap_or_default()),
        },
    });
    is_changing
}

fn clean_up<S: State>(world: &mut World, scenes: &mut Vec<(SceneId, Ending)>) {
    let Some(current) = world.resource_mut::<Current<S>>() else { return };
    let Some(left) = current.value.clone() else { return };
    for (listed, ending) in
        [(&mut current.scenes, Ending::Close), (&mut current.kept_scenes, Ending::PutAway)]
    {
        scenes
            .extend(listed.extract_if(.., |(value, _)| value.same(&left)).map(|(_, scene)| (scene, ending)));
    }
    let scoped = world.read::<(Entity, &During<S>), IncludeDisabled>().into_iter();
    let ended: Vec<_> = scoped.filter(|(_, during)| during.0.same(&left)).map(|(entity, _)| entity).collect();
    despawn_ended(world, ended);
}

fn will_change<S: State>(world: &World) -> bool {
    let Some(current) = world.resource::<Current<S>>() else { return false };
    match (&current.value, &current.request) {
        (Some(value), Some(Request::Set(wanted))) => !value.same(wanted),
        (Some(_), Some(Request::Restart)) => true,
        _ => false,
    }
}

fn despawn_strays<S: State>(world: &mut World, since: Version) {
    let Some(current) = world.resource::<Current<S>>() else { return };
    let mut strays = written_since(world, ComponentType::of::<During<S>>(), since);
    strays.retain(|&entity| world.get::<During<S>>(entity).is_some_and(|during| !current.is(&during.0)));
    despawn_ended(world, strays);
}

fn despawn_strays_of_view<S: State>(world: &mut World) {
    let Some(current) = world.resource::<Current<S>>() else { return };
    let mut strays = Vec::new();
    for table in
        world.store.view_tables().filter(|table| !world.store.archetype(table.archetype()).is_template)
    {
        let scoped = table.entities().iter().zip(table.slice::<During<S>>().unwrap_or_default());
        strays.extend(scoped.filter(|(_, during)| !current.is(&during.0)).map(|(&entity, _)| entity));
    }
    world.despawn_ended_view(&strays);
}

/// The entities, other than templates, in the chunks where a `ty` has arrived or been written after `since`.
fn written_since(world: &World, ty: ComponentType, since: Version) -> Vec<Entity> {
    let mut entities = Vec::new();
    for table in world.store.tables_in_order_with(ty) {
        let Some(column) = table.column_of(ty) else { continue };
        let versions = [&column.sides.versions, &table.order];
        if world.store.archetype(table.archetype()).is_template
            || versions.iter().all(|own| own.latest() <= since)
        {
            continue;
        }
        for (chunk, rows) in table.entities().chunks(CHUNK_ROWS).enumerate() {
            if versions.iter().any(|own| own.get(chunk) > since) {
                entities.extend_from_slice(rows);
            }
        }
    }
    entities
}

/// `Despawn` observers do not run, since it is not the game that despawns these entities.
fn despawn_ended(world: &mut World, ended: Vec<Entity>) {
    if !ended.is_empty() {
        world.scene_batch(|world| ended.into_iter().for_each(|entity| _ = world.despawn(entity)));
    }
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

/// Says whether a state's present value matches a pattern.
pub(in crate::system) type StateTest = Arc<dyn Fn(&World) -> bool + Send + Sync>;

pub(in crate::system) fn state_test<S: State, Marker>(pattern: impl StatePattern<S, Marker>) -> StateTest {
    Arc::new(move |world| world.state().is_some_and(|value| pattern.matches(value)))
}

/// An `on_enter` or `on_exit` option of a system.
#[derive(Clone)]
pub(in crate::system) struct StateTrigger {
    phase: Phase,
    pub(in crate::system) resource: ComponentType,
    /// Tests the state's present value against the option's pattern.
    matches: StateTest,
}

impl StateTrigger {
    pub(in crate::system) fn new<S: State, Marker>(
        phase: Phase,
        pattern: impl StatePattern<S, Marker>,
    ) -> Self {
        Self { phase, resource: ComponentType::of_resource::<Current<S>>(), matches: state_test(pattern) }
    }

    pub(in crate::system) fn fires(&self, phase: Phase, machine: &StateMachine, world: &World) -> bool {
        self.phase == phase && self.resource == (machine.resource)() && (self.matches)(world)
    }
}
