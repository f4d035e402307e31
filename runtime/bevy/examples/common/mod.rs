//! What the examples share: a window on the folder of a scene file, and `--frames N --screenshot F.png`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use bevy::prelude::*;
use bevy::render::RenderPlugin;
use bevy::render::view::screenshot::{Screenshot, ScreenshotCaptured};
use bevy::time::TimeUpdateStrategy;

#[derive(clap::Args, Resource, Clone)]
pub struct Capture {
    /// Exit after so many frames of 1/60 s.
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    frames: Option<u32>,
    /// Save the last frame as this PNG file.
    #[arg(long, requires = "frames")]
    screenshot: Option<PathBuf>,
}

/// The absolute path of the `given` scene, or of the `default` one in this crate's folder.
pub fn scene_path(given: Option<PathBuf>, default: &str) -> PathBuf {
    let path = given.unwrap_or_else(|| Path::new(env!("CARGO_MANIFEST_DIR")).join(default));
    path.canonicalize().unwrap_or_else(|error| {
        eprintln!("error: cannot open `{}`: {error}", path.display());
        std::process::exit(1)
    })
}

/// An app whose asset folder is that of `scene`.
pub fn app(scene: &Path, capture: Capture) -> App {
    let file_path = scene.parent().unwrap_or(scene).to_string_lossy().into_owned();
    let is_counted = capture.frames.is_some();
    let mut app = App::new();
    app.add_plugins(
        DefaultPlugins
            .set(AssetPlugin { file_path, ..default() })
            // Otherwise a screenshot lacks whatever has no shader yet.
            .set(RenderPlugin { synchronous_pipeline_compilation: is_counted, ..default() }),
    );
    if is_counted {
        app.insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_secs(1) / 60))
            .insert_resource(capture)
            .add_systems(Update, end_after_frames);
    }
    app
}

fn end_after_frames(capture: Res<Capture>, mut frames: Local<u32>, mut commands: Commands) {
    *frames += 1;
    if capture.frames == Some(*frames) {
        commands.spawn(Screenshot::primary_window()).observe(save_and_exit);
    }
}

fn save_and_exit(shot: On<ScreenshotCaptured>, capture: Res<Capture>, mut exit: MessageWriter<AppExit>) {
    let save = |path| -> Result<(), Box<dyn std::error::Error>> {
        Ok(shot.image.clone().try_into_dynamic()?.to_rgb8().save(path)?)
    };
    let saved = capture.screenshot.iter().try_for_each(|path| {
        save(path).inspect_err(|error| eprintln!("error: cannot write `{}`: {error}", path.display()))
    });
    exit.write(if saved.is_ok() { AppExit::Success } else { AppExit::error() });
}
