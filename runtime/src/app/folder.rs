//! The folder of a game's scenes, and how a scene's file is named in a world.
//!
//! A saved game may have been forged, and so may any path that a system reads from one. Such a path is followed only
//! if its text keeps it below the folder. What the folder holds, links included, is the game's own.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_core::entity_scene::{EntityScene, SceneOrigin};

/// Where an [`App`](crate::App) finds the scenes that systems ask for and that saved games name.
///
/// ```standalone_crate
/// use kiln_ecs::{App, SceneFolder};
///
/// App::new()?.set_scene_folder(SceneFolder::new("levels"));
/// # Ok::<(), kiln_ecs::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct SceneFolder {
    path: PathBuf,
    pub(super) is_live: bool,
    pub(super) embedded: EmbeddedScenes,
}

/// Scenes that stand in for files, by the [`absolute`] path of each.
pub(super) type EmbeddedScenes = Arc<BTreeMap<PathBuf, EntityScene>>;

impl SceneFolder {
    /// The folder at `path`.
    pub fn new(path: impl AsRef<Path>) -> Self {
        Self { path: absolute(path.as_ref()), is_live: false, embedded: Arc::default() }
    }

    /// Has `scene` stand in for the file at `path`, which is relative to the folder. Neither need exist, so requests
    /// and saved games work in a browser, or in a program that carries its levels within it.
    pub fn embed(mut self, path: impl AsRef<Path>, scene: EntityScene) -> Self {
        Arc::make_mut(&mut self.embedded).insert(absolute(&self.path.join(path)), scene);
        self
    }

    /// Opens the source files that are asked for as [`App::open_live`](crate::App::open_live) does.
    #[cfg(feature = "live")]
    pub fn live(self, is_live: bool) -> Self {
        Self { is_live, ..self }
    }
}

/// Without `.` and `..`. It asks nothing of the file system.
pub(super) fn absolute(path: &Path) -> PathBuf {
    let mut whole = PathBuf::new();
    for part in std::path::absolute(path).as_deref().unwrap_or(path).components() {
        match part {
            Component::ParentDir => drop(whole.pop()),
            Component::CurDir => {}
            _ => whole.push(part),
        }
    }
    whole
}

/// How a file that the program opens is recorded.
pub(super) fn origin_of(path: &Path, folder: Option<&SceneFolder>) -> SceneOrigin {
    let whole = absolute(path);
    match folder.and_then(|folder| whole.strip_prefix(&folder.path).ok()) {
        Some(inside) => {
            let parts: Vec<_> = inside.iter().map(|part| part.to_string_lossy()).collect();
            SceneOrigin::InFolder(parts.join("/"))
        }
        None => SceneOrigin::of_path(path),
    }
}

/// Where the file of `origin` lies, whether or not it may be read.
pub(super) fn location_of(origin: &SceneOrigin, folder: Option<&SceneFolder>) -> Option<PathBuf> {
    match origin {
        SceneOrigin::Bytes(_) => None,
        SceneOrigin::Path(path) => Some(absolute(Path::new(path))),
        SceneOrigin::InFolder(path) => Some(absolute(&folder?.path.join(path.replace('\\', "/")))),
    }
}

/// Where the file of `origin` lies, if that is below the folder.
pub(super) fn permitted_location(origin: &SceneOrigin, folder: Option<&SceneFolder>) -> Result<PathBuf> {
    let refuse =
        |message: String, help: &str| Err(Error::new(ErrorKind::InvalidOperation, message).with_help(help));
    let Some(name) = origin.path().map(Path::display) else {
        let help = "bring it up to date with `EntityScene::catch_up`";
        return refuse("the scene was loaded from bytes, so it has no file to open".to_owned(), help);
    };
    let Some(folder) = folder else {
        let help = "say where the game's scenes are with `App::set_scene_folder`";
        return refuse(format!("`{name}` is not opened, since the app has no scene folder"), help);
    };
    match location_of(origin, Some(folder)).filter(|location| location.starts_with(&folder.path)) {
        Some(location) => Ok(location),
        None => refuse(
            format!(
                "`{name}` is not opened, since it lies outside the scene folder `{}`",
                folder.path.display()
            ),
            "move it there, or have the program open it itself",
        ),
    }
}
