//! The folder of a game's scenes, and how a scene's file is named in a world.
//!
//! A saved game may be forged, so the paths in it are untrusted. Kiln opens such a path only if, judged by its text, it
//! stays below the scene folder. The folder's own contents, symbolic links included, are trusted.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_core::entity_scene::{EntityScene, SceneOrigin};

/// Where an [`App`](crate::App) finds its scenes: those that it opens, that systems ask for and that saved games name.
///
/// ```no_run
/// use kiln_ecs::{App, SceneFolder};
///
/// App::new()?.set_scene_folder(SceneFolder::new("levels"));
/// # Ok::<(), kiln_ecs::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct SceneFolder {
    pub(super) path: PathBuf,
    pub(super) is_live: bool,
    pub(super) embedded: EmbeddedScenes,
}

/// Scenes in memory that replace files, keyed by [`absolute`] path.
pub(super) type EmbeddedScenes = Arc<BTreeMap<PathBuf, EntityScene>>;

impl SceneFolder {
    /// The folder at `path`.
    pub fn new(path: impl AsRef<Path>) -> Self {
        Self { path: absolute(path.as_ref()), is_live: false, embedded: Arc::default() }
    }

    /// Its absolute path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Uses `scene` in place of the file at `path`, which is relative to the folder. Neither the file nor the folder
    /// has to exist, so requests and saved games work in a browser, or in a program with embedded levels.
    ///
    /// ```no_run
    /// # use kiln_ecs::prelude::*;
    /// # let mut app = App::with_selection(Selection::none())?;
    /// # let bytes: &[u8] = &[];
    /// // `bytes` could be `include_bytes!("town.entities")`.
    /// app.set_scene_folder(SceneFolder::new("levels").embed("town.entities", EntityScene::from_bytes(bytes)?));
    /// app.open("town.entities")?;
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    pub fn embed(mut self, path: impl AsRef<Path>, scene: EntityScene) -> Self {
        Arc::make_mut(&mut self.embedded).insert(absolute(&self.path.join(path)), scene);
        self
    }

    /// Whether scene files are opened live, as by [`App::open_live`](crate::App::open_live).
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut app = App::with_selection(Selection::none())?;
    /// app.set_scene_folder(SceneFolder::new("levels").live(cfg!(debug_assertions)));
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    #[cfg(feature = "live")]
    pub fn live(self, is_live: bool) -> Self {
        Self { is_live, ..self }
    }
}

/// The absolute form of `path`, without `.` and `..`. Symbolic links are not resolved.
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

/// How the world records `path`: relative to the scene folder, if the file is inside it.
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

/// The absolute path of `origin`, whether or not it is permitted to be read.
pub(super) fn location_of(origin: &SceneOrigin, folder: Option<&SceneFolder>) -> Option<PathBuf> {
    match origin {
        SceneOrigin::Bytes(_) => None,
        SceneOrigin::Path(path) => Some(absolute(Path::new(path))),
        SceneOrigin::InFolder(path) => Some(absolute(&folder?.path.join(path.replace('\\', "/")))),
    }
}

/// The absolute path of `origin`, or an error if it is outside the scene folder.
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
