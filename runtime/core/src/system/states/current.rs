//! A state's trait, its resource, and asking for a change.

use kiln_ecs_base::data::Data;
use kiln_ecs_macros::Data;

use crate::commands::Commands;
use crate::component::{
    Component, ComponentCache, ComponentType, DataComponent, Derived, Description, MutableComponent,
    PerEntity, Resource, ResourceCache, TypeKey,
};
use crate::entity_scene::SceneId;
use crate::world::World;

/// An enum of the modes that a game can be in. Derive it; it cannot be implemented by hand.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// # let mut app = App::with_selection(Selection::none().with_module(module_path!()))?;
/// #[derive(State, Clone, Debug, Default, PartialEq)]
/// enum Screen { #[default] Menu, Level }
///
/// app.world_mut().set_state(Screen::Level);
/// app.update()?;
/// assert_eq!(app.world().state(), Some(&Screen::Level));
/// # Ok::<(), kiln_ecs::Error>(())
/// ```
///
/// # Transitions
///
/// Transitions are made at the very start of a frame, and at no other time. The first frame enters the defaults.
///
/// 1. For each state that changes, inner states first: its `on_exit` systems run, and then its `During` entities are
///    despawned.
/// 2. All states take their new values, and any other entity whose `During` does not match is despawned.
/// 3. For each state that changed, outer states first: its `on_enter` systems run.
/// 4. Scenes are closed, and blocking scene requests are served. So a level that `on_enter` opens is there in that
///    frame.
///
/// When a tick asks for a change, the frame's remaining ticks wait until after the transition. So a `GameOver` that is
/// requested in tick 10 ends the game after 10 ticks at any frame rate. Ticks also wait when an `on_enter` or `on_exit`
/// system asks for a further change.
///
/// States, and requests for them, are part of snapshots and saves. Restoring or resuming runs no transition.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a state",
    label = "not a state",
    note = "add `#[derive(State, Clone, Default)]` to the enum"
)]
pub trait State: Data + Default {
    #[doc(hidden)]
    const KEY: TypeKey;

    #[doc(hidden)]
    const WITHIN: Option<Within>;

    #[doc(hidden)]
    fn description() -> Description<Current<Self>>;

    #[doc(hidden)]
    fn cache() -> Option<&'static ResourceCache<Current<Self>>>;

    #[doc(hidden)]
    fn during_cache() -> &'static ComponentCache<During<Self>>;
}

/// What `#[state(within = …)]` expands to: the outer state, and the values for which the inner state exists.
#[derive(Clone, Copy)]
pub struct Within {
    pub(super) depth: usize,
    pub(super) insert_outer: fn(&mut World),
    pub(super) will_exist: fn(&World) -> Existence,
}

/// Whether an inner state will exist once the transitions under way are made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Existence {
    /// The inner state will have no value.
    No,
    /// The inner state will have a value.
    Yes,
    /// The outer state is restarting, so the inner state starts again too.
    Restarted,
}

#[doc(hidden)]
impl Within {
    /// `will_exist` calls [`Within::test`] with the attribute's pattern.
    pub const fn new<Outer: State>(will_exist: fn(&World) -> Existence) -> Self {
        let depth = if let Some(outer) = Outer::WITHIN { outer.depth + 1 } else { 1 };
        Self { depth, insert_outer: |world| _ = world.current::<Outer>(), will_exist }
    }

    /// Whether the outer state's upcoming value `matches`.
    pub fn test<Outer: State>(world: &World, matches: fn(&Outer) -> bool) -> Existence {
        match world.resource::<Current<Outer>>() {
            Some(outer) if outer.upcoming().is_some_and(matches) && outer.is_restarting() => {
                Existence::Restarted
            }
            Some(outer) if outer.upcoming().is_some_and(matches) => Existence::Yes,
            _ => Existence::No,
        }
    }
}

/// The resource that says which value a [`State`] has. Systems read it as `Res<Current<S>>`.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// # #[derive(State, Clone, Debug, Default, PartialEq)] enum Screen { #[default] Menu, Level }
/// #[system]
/// fn show_hint(screen: Res<Current<Screen>>) {
///     if screen.is(&Screen::Menu) {
///         println!("press any key");
///     }
/// }
/// ```
#[derive(Data, Clone, Debug)]
pub struct Current<S> {
    pub(super) value: Option<S>,
    /// The default stands in for a saved variant that the program no longer has.
    #[data(default)]
    pub(super) previous: Option<S>,
    pub(super) request: Option<Request<S>>,
    /// Present while a transition is being made.
    pub(super) transition: Option<Transition<S>>,
    /// The scenes to close when the state leaves a value.
    pub(super) scenes: Vec<(S, SceneId)>,
    /// The scenes to put away then.
    #[data(default)]
    pub(super) kept_scenes: Vec<(S, SceneId)>,
}

#[derive(Data, Clone, Debug)]
pub(super) enum Request<S> {
    Set(S),
    Restart,
}

#[derive(Data, Clone, Debug)]
pub(super) struct Transition<S> {
    pub(super) to: Option<S>,
}

impl<S> Default for Current<S> {
    fn default() -> Self {
        Self {
            value: None,
            previous: None,
            request: None,
            transition: None,
            scenes: Vec::new(),
            kept_scenes: Vec::new(),
        }
    }
}

impl<S: State> Current<S> {
    /// The state's value. `None` before the first frame, or the first tick of a match, and for an inner state outside the
    /// values that it exists within.
    #[inline]
    pub fn get(&self) -> Option<&S> {
        self.value.as_ref()
    }

    /// Whether the state has this value.
    #[inline]
    pub fn is(&self, value: &S) -> bool {
        self.get().is_some_and(|own| own.same(value))
    }

    /// The value before the last transition.
    pub fn previous(&self) -> Option<&S> {
        self.previous.as_ref()
    }

    /// In an `on_exit` system, the value that the state is about to take. At other times, the present value.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(State, Clone, Debug, Default, PartialEq)] enum Screen { #[default] Menu, Level }
    /// #[system(on_exit = Screen::Menu)]
    /// fn leave_menu(screen: Res<Current<Screen>>) {
    ///     println!("on to {:?}", screen.upcoming());
    /// }
    /// ```
    pub fn upcoming(&self) -> Option<&S> {
        self.transition.as_ref().map_or(&self.value, |transition| &transition.to).as_ref()
    }

    fn is_restarting(&self) -> bool {
        self.transition.is_some() && self.upcoming().is_some_and(|upcoming| self.is(upcoming))
    }
}

impl<S: State> Resource for Current<S> {
    const KEY: TypeKey = S::KEY;

    fn description() -> Description<Self> {
        S::description().defaulted().state()
    }

    #[inline(always)]
    fn cache() -> Option<&'static ResourceCache<Self>> {
        S::cache()
    }
}

/// A component that despawns its entity, with its [tree](World::despawn), when the state leaves this value.
///
/// If the state has a different value already, the entity is despawned at the start of the next frame, unless that
/// frame enters the entity's value.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// # #[derive(State, Clone, Debug, Default, PartialEq)] enum Screen { #[default] Menu, Level }
/// #[system(on_enter = Screen::Menu)]
/// fn show_menu(commands: &mut Commands) {
///     commands.spawn((Name::new("Start button"), During(Screen::Menu)));
/// }
/// ```
#[derive(Data, Clone, Copy, Debug, PartialEq, Eq)]
pub struct During<S>(pub S);

impl<S: State> Component for During<S> {
    type Storage = PerEntity;
    const KEY: TypeKey = TypeKey::new("During", None, false);

    /// The stored name and aliases are derived from the state's.
    fn description() -> Description<Self> {
        let state = ComponentType::of_resource::<Current<S>>();
        let aliases = state.aliases().iter().map(|alias| &*format!("During<{alias}>").leak());
        Description::opaque(state.module(), &format!("During<{}>", state.name()))
            .data()
            .aliases(aliases.collect::<Vec<_>>().leak())
    }

    fn cache() -> Option<&'static ComponentCache<Self>> {
        Some(S::during_cache())
    }
}

impl<S: State> MutableComponent for During<S> {
    const ONLY_BY_DERIVE: Derived = Derived;
}

impl<S: State> DataComponent for During<S> {
    const ONLY_BY_DERIVE: Derived = Derived;
}

impl World {
    /// The state's resource. It is inserted if need be, as are the resources of the outer states.
    pub(super) fn current<S: State>(&mut self) -> &mut Current<S> {
        if let Some(within) = S::WITHIN {
            (within.insert_outer)(self);
        }
        self.resource_or_default()
    }

    /// The value of a [`State`]: see [`Current::get`].
    pub fn state<S: State>(&self) -> Option<&S> {
        self.resource::<Current<S>>()?.get()
    }

    /// Asks for a state to have this value from the start of the next frame; no further tick runs until then. The last
    /// request counts. A request for the present value does nothing, nor does a request for an inner state that will not
    /// exist.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(State, Clone, Debug, Default, PartialEq)] enum Screen { #[default] Menu, Level }
    /// # let mut app = App::with_selection(Selection::none().with_module(module_path!()))?;
    /// app.world_mut().set_state(Screen::Level);
    /// app.update()?;
    /// assert_eq!(app.world().state(), Some(&Screen::Level));
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    pub fn set_state<S: State>(&mut self, value: S) {
        self.current().request = Some(Request::Set(value));
    }

    /// Asks for a state to leave its value and enter it again, at the start of the next frame. Its inner states start again
    /// too.
    pub fn restart_state<S: State>(&mut self) {
        self.current::<S>().request = Some(Request::Restart);
    }

    /// Closes a scene when the state next leaves this value.
    pub fn close_scene_after<S: State>(&mut self, scene: SceneId, value: S) {
        self.current().scenes.push((value, scene));
    }

    /// As [`close_scene_after`](Self::close_scene_after), but the scene is [put away](SceneId::put_away), so that it is as it
    /// was left when it is opened again.
    pub fn put_scene_away_after<S: State>(&mut self, scene: SceneId, value: S) {
        self.current().kept_scenes.push((value, scene));
    }
}

impl Commands {
    /// Asks for a state to have this value from the start of the next frame. See [`World::set_state`].
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Component, Clone)] struct Enemy;
    /// # #[derive(State, Clone, Debug, Default, PartialEq)] enum Screen { #[default] Menu, Level }
    /// #[system(in_state = Screen::Level)]
    /// fn end_level(enemies: Query<(), With<Enemy>>, commands: &mut Commands) {
    ///     if enemies.is_empty() {
    ///         commands.set_state(Screen::Menu);
    ///     }
    /// }
    /// ```
    pub fn set_state<S: State>(&mut self, value: S) {
        self.edit_world(value, World::set_state);
    }

    /// As [`World::restart_state`].
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(State, Clone, Debug, Default, PartialEq)] enum Screen { #[default] Level }
    /// # #[derive(Component, Clone)] struct Hero;
    /// #[system(in_state = Screen::Level)]
    /// fn try_again(heroes: Query<&Hero>, commands: &mut Commands) {
    ///     if heroes.is_empty() {
    ///         commands.restart_state::<Screen>();
    ///     }
    /// }
    /// ```
    pub fn restart_state<S: State>(&mut self) {
        self.edit_world((), |world, ()| world.restart_state::<S>());
    }

    /// Closes a scene when the state next leaves this value.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(State, Clone, Debug, Default, PartialEq)] enum Screen { #[default] Menu, Level }
    /// #[system(on_enter = Screen::Level)]
    /// fn open_level(scenes: ResMut<SceneRequests>, commands: &mut Commands) {
    ///     let level = scenes.open("cave.ron", Pace::Blocking);
    ///     commands.close_scene_after(level, Screen::Level);
    /// }
    /// ```
    pub fn close_scene_after<S: State>(&mut self, scene: SceneId, value: S) {
        self.edit_world((scene, value), |world, (scene, value)| world.close_scene_after(scene, value));
    }

    /// [Puts a scene away](SceneId::put_away) when the state next leaves this value.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(State, Clone, Debug, Default, PartialEq)] enum Screen { #[default] Menu, Level }
    /// #[system(on_enter = Screen::Level)]
    /// fn open_level(scenes: ResMut<SceneRequests>, commands: &mut Commands) {
    ///     let level = scenes.open("cave.ron", Pace::Blocking);
    ///     commands.put_scene_away_after(level, Screen::Level); // it is as it was left, next time
    /// }
    /// ```
    pub fn put_scene_away_after<S: State>(&mut self, scene: SceneId, value: S) {
        self.edit_world((scene, value), |world, (scene, value)| world.put_scene_away_after(scene, value));
    }
}
