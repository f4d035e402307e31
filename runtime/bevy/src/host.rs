//! The running game, as Bevy's systems see it.

use std::any::Any;
use std::time::Duration;

use bevy::log::{error, warn};
use kiln_ecs::{App, Input, Result, SceneFolder, Selection, Time, World};

use crate::game::{Game, LocalInputs};

/// The game that [`KilnPlugin`](crate::KilnPlugin) runs. A Bevy system takes it as `NonSend<Kiln>`, since a game may be
/// bound to the main thread. While no game runs, it holds an empty app.
///
/// ```
/// use bevy::prelude::*;
/// use kiln_bevy::Kiln;
///
/// #[derive(kiln_ecs::Resource, Clone)]
/// struct Score(u32);
///
/// fn show_score(kiln: NonSend<Kiln>, mut window: Single<&mut Window>) {
///     if let Some(score) = kiln.world().resource::<Score>() {
///         window.title = format!("{} points", score.0);
///     }
/// }
/// ```
pub struct Kiln {
    game: Game,
    inputs: Option<Box<dyn LocalInputs>>,
    /// From [`KilnPlugin::input`](crate::KilnPlugin::input). It counts while there are no `inputs`.
    pub(crate) plugin_input: Option<Box<dyn LocalInputs>>,
    /// The last error of a frame, which is not logged again while it repeats.
    last_error: String,
    selection: Selection,
    /// Bevy's asset folder.
    pub(crate) assets: SceneFolder,
    /// Whether the mirrors belong to an earlier game.
    pub(crate) was_replaced: bool,
}

fn empty_game() -> Game {
    App::with_selection(Selection::none()).expect("Kiln's own systems are in order").into()
}

impl Kiln {
    pub(crate) fn new(selection: Selection, assets: SceneFolder) -> Self {
        Self {
            game: empty_game(),
            inputs: None,
            plugin_input: None,
            last_error: String::new(),
            selection,
            assets,
            was_replaced: false,
        }
    }

    /// The game's world, as of its last frame.
    pub fn world(&self) -> &World {
        self.app().world()
    }

    /// The game's app.
    pub fn app(&self) -> &App {
        self.game.0.app()
    }

    /// The game, if it is a `G`: Kiln's `App`, or a `Match<I>`.
    pub fn game<G: Into<Game> + 'static>(&self) -> Option<&G> {
        (&*self.game.0 as &dyn Any).downcast_ref()
    }

    /// As [`game`](Self::game), to save, resume, seek or record it. Bevy's entities follow in the next frame. Loading a
    /// saved game replaces every mirror.
    ///
    /// ```
    /// use bevy::prelude::*;
    /// use kiln_bevy::Kiln;
    /// use kiln_ecs::{Match, SavedWorld};
    /// # #[derive(kiln_ecs::Input, Clone, Default)]
    /// # struct Pad { jump: bool }
    ///
    /// fn quick_save(keys: Res<ButtonInput<KeyCode>>, mut kiln: NonSendMut<Kiln>) {
    ///     let Some(game) = kiln.game_mut::<Match<Pad>>() else { return };
    ///     let outcome = if keys.just_pressed(KeyCode::F5) {
    ///         game.save().and_then(|saved| saved.write("quick.save"))
    ///     } else if keys.just_pressed(KeyCode::F9) {
    ///         SavedWorld::read("quick.save").and_then(|saved| game.intervene(|app| app.resume(&saved))?)
    ///     } else {
    ///         return;
    ///     };
    ///     // The file may be missing, and a guest may not load. Bevy would panic if the system returned the error.
    ///     if let Err(error) = outcome {
    ///         error!("{error}");
    ///     }
    /// }
    /// ```
    pub fn game_mut<G: Into<Game> + 'static>(&mut self) -> Option<&mut G> {
        (&mut *self.game.0 as &mut dyn Any).downcast_mut()
    }

    /// Sets what each player at this machine presses, until the next call. A networked match takes only one input.
    ///
    /// For one player, [`KilnPlugin::input`](crate::KilnPlugin::input) is shorter. This method overrides it for the rest of
    /// the game.
    ///
    /// ```
    /// use bevy::prelude::*;
    /// use kiln_bevy::{Kiln, KilnSystems};
    /// # #[derive(kiln_ecs::Input, Clone, Default)]
    /// # struct Pad { jump: bool }
    ///
    /// fn share_keyboard(keys: Res<ButtonInput<KeyCode>>, mut kiln: NonSendMut<Kiln>) {
    ///     kiln.set_inputs([KeyCode::Space, KeyCode::Enter].map(|key| Pad { jump: keys.pressed(key) }));
    /// }
    ///
    /// App::new().add_systems(RunFixedMainLoop, share_keyboard.before(KilnSystems));
    /// ```
    pub fn set_inputs<I: Input>(&mut self, inputs: impl IntoIterator<Item = I>) {
        self.inputs = Some(Box::new(Vec::from_iter(inputs)));
    }

    /// Replaces the game with the one that `set_up` makes of a new app, as [`KilnPlugin::new`](crate::KilnPlugin::new)
    /// does at start-up. The old game's mirrors are despawned in the next frame.
    ///
    /// ```
    /// use bevy::prelude::*;
    /// use kiln_bevy::Kiln;
    /// use kiln_ecs::{Match, Replay};
    /// # #[derive(kiln_ecs::Input, Clone, Default)]
    /// # struct Pad { jump: bool }
    ///
    /// fn watch_replay(mut kiln: NonSendMut<Kiln>) {
    ///     if let Err(error) = kiln.start(|app| Match::<Pad>::replay(app, &Replay::read("last.replay")?)) {
    ///         error!("{error}");
    ///     }
    /// }
    /// ```
    ///
    /// # Errors
    /// Those of making the app, and of `set_up`. The old game then goes on.
    pub fn start<G: Into<Game>>(&mut self, set_up: impl FnOnce(App) -> Result<G>) -> Result<()> {
        let mut app = App::with_selection(self.selection.clone())?;
        app.set_scene_folder(self.assets.clone());
        self.replace(set_up(app)?.into());
        Ok(())
    }

    /// Ends the game, with its connections and its recording. Its mirrors are despawned in the next frame.
    pub fn stop(&mut self) {
        self.replace(empty_game());
    }

    fn replace(&mut self, game: Game) {
        (self.game, self.inputs, self.plugin_input, self.was_replaced) = (game, None, None, true);
        self.last_error.clear();
    }

    /// `speed` is that of Bevy's virtual clock. A networked match ignores it, since the other machines go on.
    pub(crate) fn run_frame(&mut self, real_delta: Duration, speed: f64) -> Result<()> {
        let time = self.world().resource::<Time>().copied().unwrap_or_default();
        let longest = time.max_delta().max(time.fixed_step());
        let delta = real_delta.min(longest).mul_f64(if self.game.0.is_local() { speed } else { 1.0 });
        let outcome = self.game.0.run_frame(delta, self.inputs.as_deref().or(self.plugin_input.as_deref()));
        for reload in self.app().reloads() {
            match &reload.outcome {
                Ok(report) => {
                    let warnings = report.pass.warnings.iter().chain(&report.patch.warnings);
                    warnings.for_each(|warning| warn!("{warning}"));
                }
                Err(error) => error!("{error}"),
            }
        }
        if let Some(error) = outcome.as_ref().err().map(ToString::to_string)
            && error != self.last_error
        {
            error!("{error}");
            self.last_error = error;
        }
        outcome
    }
}
