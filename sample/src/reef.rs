//! The scene that the sample shows when it is given none.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use kiln_ecs::authoring::Scene;
use kiln_ecs::{Error, Result, Selection};

/// The scene's own file comes first.
const FILES: [(&str, &[u8]); 4] = [
    ("reef.ron", include_bytes!("../scenes/reef.ron")),
    ("silver_fish.ron", include_bytes!("../scenes/silver_fish.ron")),
    ("gold_fish.ron", include_bytes!("../scenes/gold_fish.ron")),
    ("rock.glb", include_bytes!("../scenes/rock.glb")),
];

/// The reef's file in the checkout that `cargo run` was given, so that saving it is seen at once.
pub fn editable() -> Option<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    let is_in_checkout = std::env::current_exe()
        .is_ok_and(|program| folder.parent().is_some_and(|root| program.starts_with(root)));
    let is_run_by_cargo = std::env::var_os("CARGO_MANIFEST_DIR").is_some_and(|own| own == folder);
    Some(folder.join("scenes").join(FILES[0].0))
        .filter(|path| (is_in_checkout || is_run_by_cargo) && path.is_file())
}

/// The [`editable`] reef, or else the [`embedded`] one.
pub fn open(selection: &Selection) -> Scene {
    editable().map_or_else(|| embedded(selection), |path| Scene::open(path, selection))
}

/// The copy of the reef that is compiled into the program.
pub fn embedded(selection: &Selection) -> Scene {
    let [(name, text), prefabs @ ..] = FILES;
    let mut scene = Scene::from_text(name, text, selection);
    prefabs.into_iter().for_each(|(name, text)| scene.set_file(name, text));
    scene
}

/// Writes the reef and its prefabs into `folder`, and gives the scene's path.
///
/// # Errors
/// If one of the files is there already, or cannot be written.
pub fn export(folder: &Path) -> Result<PathBuf> {
    let paths = FILES.map(|(name, _)| folder.join(name));
    if let Some(path) = paths.iter().find(|path| path.exists()) {
        return Err(
            Error::other(format!("`{}` exists already", path.display())).with_help("name another folder")
        );
    }
    for (path, (_, text)) in paths.iter().zip(FILES) {
        let written = fs::create_dir_all(folder).and_then(|()| File::create_new(path)?.write_all(text));
        written.map_err(|error| format!("cannot write `{}`: {error}", path.display()))?;
    }
    Ok(folder.join(FILES[0].0))
}
