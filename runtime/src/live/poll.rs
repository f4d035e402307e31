//! Finding saves by looking, where the operating system reports none.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use kiln_ecs_base::clock::Instant;
use kiln_ecs_scene::{FileId, Stamp, stamp};

/// Some file systems tell the time of a write no more finely than this, so a second save may leave the stamp as it is.
/// For that long after a change, the file is read whatever its stamp.
const COARSEST_CLOCK: Duration = Duration::from_secs(2);

struct PolledFile {
    path: PathBuf,
    stamp: Stamp,
    /// When that stamp was first seen, until it can be trusted.
    doubted_since: Option<Instant>,
}

pub(super) struct Poll {
    interval: Duration,
    last_look: Instant,
    files: BTreeMap<FileId, PolledFile>,
}

impl Poll {
    pub(super) fn new(interval: Duration) -> Self {
        Self { interval, last_look: Instant::now(), files: BTreeMap::new() }
    }

    /// With no path, it stops looking at the file.
    pub(super) fn follow(&mut self, file: FileId, path: Option<&Path>) {
        let Some(path) = path else { return drop(self.files.remove(&file)) };
        if self.files.get(&file).is_none_or(|known| known.path != path) {
            let polled =
                PolledFile { path: path.to_owned(), stamp: stamp(path), doubted_since: Some(Instant::now()) };
            self.files.insert(file, polled);
        }
    }

    pub(super) fn until_next_look(&self) -> Duration {
        self.interval.saturating_sub(self.last_look.elapsed())
    }

    /// The files that may have been saved since the last look.
    pub(super) fn look(&mut self) -> Vec<FileId> {
        let mut saved = Vec::new();
        for (&file, polled) in &mut self.files {
            let now = stamp(&polled.path);
            if now != polled.stamp {
                polled.stamp = now;
                polled.doubted_since = Some(Instant::now());
            }
            if polled.doubted_since.is_some() {
                saved.push(file);
                polled.doubted_since.take_if(|since| since.elapsed() > COARSEST_CLOCK);
            }
        }
        self.last_look = Instant::now();
        saved
    }
}
