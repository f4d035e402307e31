//! The choices that hold for every pass of a bake.

use kiln_ecs_base::workers::Workers;

/// How a scene is baked.
///
/// ```
/// use kiln_ecs::Workers;
/// use kiln_ecs::baking::BakeOptions;
///
/// let for_a_test = BakeOptions::new().verify(true).workers(Workers::new(1));
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct BakeOptions {
    pub(super) verifies: bool,
    pub(super) keeps_all_objects: bool,
    pub(super) workers: Workers,
    #[cfg(feature = "live")]
    pub(super) poll_interval: Option<std::time::Duration>,
}

impl BakeOptions {
    /// An ordinary bake, on the default thread pool.
    pub fn new() -> Self {
        Self::default()
    }

    /// Compares each pass with a fresh bake, and fails the pass if they differ. This finds a baking system that does
    /// not undo its work, at the cost of a whole bake each time.
    pub fn verify(self, verifies: bool) -> Self {
        Self { verifies, ..self }
    }

    /// Keeps every object in the output, with a `LocalToWorld`, for tools that show the whole scene.
    pub fn all_objects(self, keeps_all_objects: bool) -> Self {
        Self { keeps_all_objects, ..self }
    }

    /// Chooses the threads that bakers and baking systems run on. The output does not depend on them. A live scene uses
    /// them for its first pass, and a separate pool of the same size afterwards.
    pub fn workers(self, workers: Workers) -> Self {
        Self { workers, ..self }
    }

    /// Makes a live scene poll its files at this interval, for network drives and container mounts that report no
    /// changes. The shortest interval is 50 ms.
    ///
    /// ```no_run
    /// # use kiln_ecs::prelude::*;
    /// # use std::time::Duration;
    /// # let mut app = App::with_selection(Selection::none())?;
    /// use kiln_ecs::authoring::Scene;
    /// use kiln_ecs::baking::{Bake, BakeOptions};
    ///
    /// let options = BakeOptions::new().poll_every(Duration::from_millis(250));
    /// app.open_bake_live(Bake::new(Scene::open("level.ron", &Selection::all()), options)?)?;
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// Each poll reads every file that the scene uses, because the clocks of such drives can be too coarse to tell two
    /// saves apart. Choose an interval that suits the size of the files.
    #[cfg(feature = "live")]
    pub fn poll_every(self, interval: std::time::Duration) -> Self {
        Self { poll_interval: Some(interval), ..self }
    }
}
