//! Setting the host up, and running the game once in each of Bevy's frames.

use std::any::TypeId;
use std::sync::{Mutex, PoisonError};

use bevy::asset::io::file::FileAssetReader;
use bevy::ecs::component::Components;
use bevy::prelude::*;
use kiln_ecs::{DataComponent, Input, PresentationGroup, SceneFolder, Selection};

use crate::events::{self, Confirmed, KilnError, Retracted, Sent};
use crate::game::Game;
use crate::host::Kiln;
use crate::mirror::{self, Mirrored, Mirrors};
use crate::outbox::{self, Outbox};
use crate::{gltf, maps, parts, pose};

/// Runs a Kiln game, mirrors its entities, and draws what comes from its glTF files and maps.
///
/// ```no_run
/// use bevy::prelude::*;
/// use kiln_bevy::KilnPlugin;
/// use kiln_ecs::Match;
///
/// #[derive(kiln_ecs::Input, Clone, Default)]
/// struct Pad { jump: bool }
///
/// #[derive(kiln_ecs::Component, Clone)]
/// struct Health(u32);
///
/// #[derive(kiln_ecs::Event, Clone)]
/// struct Landed;
///
/// let kiln = KilnPlugin::new(|mut app| {
///     app.open("level.glb")?;
///     Match::<Pad>::local(app)
/// })
/// .input(|keys: Res<ButtonInput<KeyCode>>| Pad { jump: keys.pressed(KeyCode::Space) })
/// .mirror::<Health>()
/// .event::<Landed>();
/// App::new().add_plugins((DefaultPlugins, kiln)).run();
/// ```
///
/// `KilnPlugin::default()` starts no game, and leaves that to a menu that calls [`Kiln::start`].
#[derive(Default)]
#[must_use]
pub struct KilnPlugin {
    selection: Selection,
    watchers: Vec<fn() -> kiln_ecs::System>,
    /// Each `Mirrored<T>` that has a watcher.
    mirrored: Vec<TypeId>,
    /// Bevy shares a plugin while it builds it, and each step can run only once.
    steps: Mutex<Vec<Box<dyn FnOnce(&mut App) + Send>>>,
}

/// The game's frame and the mirroring after it. They run in `RunFixedMainLoop`, after Bevy has read its input and before
/// `Update`. Unless the game is networked, it pauses and changes speed with `Time<Virtual>`.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct KilnSystems;

impl KilnPlugin {
    /// Runs what `set_up` makes of a new app: that app itself, or any match of it. If `set_up` fails, Bevy exits with the
    /// error, and runs no schedule after `PreStartup`.
    ///
    /// The app's scene folder is Bevy's asset folder. Its scenes are live while Bevy watches its assets, as it does by
    /// default.
    pub fn new<G: Into<Game>>(
        set_up: impl FnOnce(kiln_ecs::App) -> kiln_ecs::Result<G> + Send + 'static,
    ) -> Self {
        let mut set_up = Mutex::new(Some(set_up));
        let start = move |world: &mut World| {
            let set_up = set_up.get_mut().unwrap_or_else(PoisonError::into_inner).take();
            if let Some(Err(error)) = set_up.map(|set_up| world.non_send_mut::<Kiln>().start(set_up)) {
                // Not logged, so that a program without a logger does not exit in silence.
                eprintln!("{error}");
                world.write_message(AppExit::error());
                // Bevy looks for an exit only after a whole frame, whose systems would count on the game.
                world.insert_resource(Schedules::new());
            }
        };
        Self::default().step(|app| app.add_systems(PreStartup, start))
    }

    /// Gives each active Kiln entity that has a `T` a Bevy entity, with its `Transform` and a
    /// [`Mirrored<T>`](Mirrored). That entity is despawned, with its children, when the Kiln entity goes, is
    /// deactivated, or loses the last of its mirrored components.
    pub fn mirror<T: DataComponent>(mut self) -> Self {
        self.watchers.push(|| kiln_ecs::System::new(mirror::watch::<T>));
        self.mirrored.push(TypeId::of::<Mirrored<T>>());
        self
    }

    /// Passes each Kiln event of type `E` on, as the messages [`Sent`], [`Confirmed`] and [`Retracted`].
    pub fn event<E: kiln_ecs::Event + Clone>(mut self) -> Self {
        self.watchers.push(|| kiln_ecs::System::new(events::forward::<E>));
        self.step(|app| {
            app.add_message::<Sent<E>>().add_message::<Confirmed<E>>().add_message::<Retracted<E>>()
        })
    }

    /// Runs the Bevy system `read` before each of the game's frames, and gives what it returns to the game as the input
    /// of this machine's player. In a match, a tap that falls between two ticks reaches the next. [`Kiln::set_inputs`]
    /// overrides it.
    pub fn input<I: Input, M>(self, read: impl IntoSystem<(), I, M> + Send + 'static) -> Self {
        let give =
            |In(input): In<I>, mut kiln: NonSendMut<Kiln>| kiln.plugin_input = Some(Box::new(vec![input]));
        self.step(move |app| app.add_systems(RunFixedMainLoop, read.pipe(give).before(KilnSystems)))
    }

    /// Chooses the game's systems and bakers, in place of all that are linked. The host's own are always taken.
    pub fn selection(self, selection: Selection) -> Self {
        Self { selection, ..self }
    }

    fn step(mut self, step: impl FnOnce(&mut App) -> &mut App + Send + 'static) -> Self {
        self.steps.get_mut().unwrap_or_else(PoisonError::into_inner).push(Box::new(|app| _ = step(app)));
        self
    }
}

impl Plugin for KilnPlugin {
    fn build(&self, app: &mut App) {
        let drawn =
            Self::default().mirror::<gltf::Model>().mirror::<gltf::Light>().mirror::<maps::Pictures>();
        let selection = (self.watchers.iter().chain(&drawn.watchers))
            .map(|watcher| watcher().order_last())
            .chain([kiln_ecs::System::new(outbox::begin_frame)])
            .map(|system| system.update_in_group(PresentationGroup))
            .fold(self.selection.clone().with_module("kiln_bevy"), Selection::with_system);
        let kiln = Kiln::new(selection, asset_folder(app));
        let draw = (gltf::systems(), maps::systems());
        let mirrored = [&self.mirrored[..], &drawn.mirrored].concat();
        let check = move |components: &Components| mirror::warn_of_unwatched(components, &mirrored);
        app.insert_non_send(kiln)
            .init_resource::<Mirrors>()
            .add_message::<KilnError>()
            .add_systems(RunFixedMainLoop, (run_frame, draw).chain().in_set(KilnSystems))
            .add_systems(PostUpdate, pose::systems())
            .add_systems(Last, check.run_if(run_once))
            .add_observer(parts::remove::<gltf::Model>)
            .add_observer(parts::remove::<gltf::Light>)
            .add_observer(parts::remove::<maps::Pictures>);
        self.steps.lock().unwrap_or_else(PoisonError::into_inner).drain(..).for_each(|step| step(app));
    }

    /// Bevy's asset plugin may have been added after this one.
    fn finish(&self, app: &mut App) {
        let folder = asset_folder(app);
        app.world_mut().non_send_mut::<Kiln>().assets = folder;
    }
}

fn asset_folder(app: &App) -> SceneFolder {
    let default = AssetPlugin::default();
    let assets = app.get_added_plugins().first().copied().unwrap_or(&default);
    let is_live = app.world().get_resource().is_some_and(AssetServer::watching_for_changes);
    SceneFolder::new(FileAssetReader::get_base_path().join(&assets.file_path)).live(is_live)
}

fn run_frame(world: &mut World) {
    let delta = world.resource::<Time<Real>>().delta();
    let speed = world.resource::<Time<Virtual>>().effective_speed_f64();
    let mut kiln = world.non_send_mut::<Kiln>();
    let outcome = kiln.run_frame(delta, speed);
    let updates = kiln.world().resource().map(Outbox::take);
    if std::mem::take(&mut kiln.was_replaced) {
        mirror::despawn_all(world);
    }
    updates.into_iter().flatten().for_each(|update| update(world));
    if let Err(error) = outcome {
        world.write_message(KilnError(error));
    }
}
