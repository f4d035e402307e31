//! The window: the picture, the controls, and the panels over it.

mod camera;
mod images;
mod inspector;
mod map;
mod mesh;
mod overlay;
mod panel;
mod quick_save;
mod render;
mod triangles;
mod view;

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use kiln_ecs::live::LiveScene;
use kiln_ecs::{Error, Result};
use macroquad::window::Conf;
use view::View;

use crate::game::Game;
use crate::options::Options;

/// A page cannot quit, and has no command line or files.
const IS_IN_BROWSER: bool = cfg!(target_family = "wasm");

impl Game {
    /// The scene, if its files are being followed.
    fn live(&self) -> Option<&LiveScene> {
        self.app().world().scenes().find_map(|scene| self.app().live_scene(scene))
    }
}

/// Shows the game until the window is closed, or the frames that were asked for are drawn.
pub fn run(game: Game, options: &Options) -> Result<()> {
    static IS_OPEN: AtomicBool = AtomicBool::new(false);

    let outcome = Rc::new(Cell::new(Ok(())));
    let options = options.clone();
    let show = {
        let outcome = outcome.clone();
        async move {
            IS_OPEN.store(true, Relaxed);
            let shown = async { View::new(game, &options)?.show(&options).await }.await;
            // In a browser, `run` has long since returned.
            #[cfg(target_family = "wasm")]
            let shown = shown.inspect_err(crate::browser::show_failure);
            outcome.set(shown);
        }
    };
    let settings = Conf {
        window_title: "Kiln: the reef".to_owned(),
        window_width: 1280,
        window_height: 720,
        sample_count: 4,
        ..Conf::default()
    };
    // macroquad has no other way to say that it found no display than to panic.
    let usual_hook = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if IS_OPEN.load(Relaxed) {
            usual_hook(panic);
        }
    }));
    match panic::catch_unwind(AssertUnwindSafe(|| macroquad::Window::from_config(settings, show))) {
        Ok(()) => outcome.replace(Ok(())),
        Err(panic) if IS_OPEN.load(Relaxed) => panic::resume_unwind(panic),
        Err(_) => Err(Error::other("cannot open a window: there is no display, or it has no OpenGL")
            .with_help("run without one by adding `--headless`")),
    }
}
