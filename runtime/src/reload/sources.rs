//! Waiting for a save to the source files of the program or of its path dependencies.
//!
//! The files are polled: a few hundred take a millisecond, and polling sees every way of saving a file.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::mpsc::channel;
use std::time::{Duration, Instant, SystemTime};

use notify::event::{CreateKind, EventKind};
use notify::{Config, PollWatcher, RecursiveMode, Watcher};

const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// An editor may save several files, or format after saving. It has finished when a whole poll finds no change.
const QUIET: Duration = Duration::from_millis(60);

pub(super) struct Sources {
    /// Every Rust file in these folders counts, so that a new module is noticed before it has ever compiled.
    folders: BTreeSet<PathBuf>,
    /// Manifests, files that `include_str!` and its like name, and the files and folders that build scripts watch.
    other_inputs: BTreeSet<PathBuf>,
}

pub(super) fn modified(file: &Path) -> Option<SystemTime> {
    file.metadata().ok()?.modified().ok()
}

/// The prerequisites of a make rule. Cargo writes such a rule beside each program, to list its sources.
fn prerequisites(rule: &str) -> Vec<PathBuf> {
    let list = rule.lines().next().and_then(|line| line.split_once(": ")).map_or("", |(_, list)| list);
    list.replace("\\ ", "\0").split(' ').map(|path| path.replace('\0', " ").into()).collect()
}

/// Skips hidden files, in which editors keep their locks and backups.
fn is_rust(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "rs")
        && file.file_name().is_some_and(|name| !name.as_encoded_bytes().starts_with(b"."))
}

impl Sources {
    /// Cargo lists only what it has built, so `with_errors` adds the files of a new dependency that does not compile.
    pub(super) fn of(program: &Path, target_folder: &Path, with_errors: &[PathBuf]) -> Self {
        let mut inputs = prerequisites(&fs::read_to_string(program.with_extension("d")).unwrap_or_default());
        inputs.extend_from_slice(with_errors);
        // A build writes to the target folder, and must not set off another.
        inputs.retain(|input| !input.starts_with(target_folder) && !target_folder.starts_with(input));
        let (code, mut other_inputs): (BTreeSet<_>, _) = inputs.into_iter().partition(|file| is_rust(file));
        let parents: BTreeSet<_> = code.iter().filter_map(|file| file.parent()).collect();
        let manifests =
            parents.iter().flat_map(|folder| folder.ancestors()).map(|folder| folder.join("Cargo.toml"));
        other_inputs.extend(manifests.filter(|manifest| manifest.exists()));
        // The folders beside a build script hold tests and examples, which are no part of the program.
        let module_folders = parents.iter().filter(|folder| !folder.join("Cargo.toml").exists());
        let entries = module_folders.flat_map(fs::read_dir).flatten().flatten();
        let subfolders = entries.map(|entry| entry.path()).filter(|path| path.is_dir());
        Self { folders: parents.iter().map(PathBuf::from).chain(subfolders).collect(), other_inputs }
    }

    /// Waits until a source has been saved after `since`, and returns `true`. Returns `false` early if `is_cancelled`,
    /// or if a folder has appeared, so that the sources must be listed again.
    ///
    /// Files for which `is_live` holds are patched into the game without a build, even if the program embeds them.
    pub(super) fn wait_for_save(
        &self,
        since: SystemTime,
        is_live: impl Fn(&Path) -> bool,
        is_cancelled: impl Fn() -> bool,
    ) -> notify::Result<bool> {
        let (on_event, events) = channel();
        let (on_found, found) = channel();
        let config = Config::default().with_poll_interval(POLL_INTERVAL);
        let mut watcher = PollWatcher::with_initial_scan(on_event, config, on_found)?;
        // A file is watched through its folder, so that it is still noticed after being deleted and put back.
        let (trees, files): (Vec<_>, Vec<_>) = self.other_inputs.iter().partition(|input| input.is_dir());
        let folders =
            files.iter().filter_map(|file| file.parent()).chain(self.folders.iter().map(PathBuf::as_path));
        for folder in folders.collect::<BTreeSet<_>>() {
            watcher.watch(folder, RecursiveMode::NonRecursive).ok();
        }
        for tree in trees {
            watcher.watch(tree, RecursiveMode::Recursive).ok();
        }
        let is_source = |path: &Path| {
            let is_code = is_rust(path) && path.parent().is_some_and(|folder| self.folders.contains(folder));
            let is_other_input = path.ancestors().any(|input| self.other_inputs.contains(input));
            is_code || is_other_input && !path.is_dir() && !is_live(path)
        };
        // A file that was saved during the last build may not be in that build. A time in the future is not a save.
        let is_newer =
            |file: &Path| modified(file).is_some_and(|time| since < time && time <= SystemTime::now());
        let mut last_save =
            found.try_iter().flatten().any(|path| is_newer(&path) && is_source(&path)).then(Instant::now);
        while last_save.is_none_or(|save| save.elapsed() < QUIET) {
            if is_cancelled() {
                return Ok(false);
            }
            let timeout = last_save.map_or(POLL_INTERVAL, |save| QUIET.saturating_sub(save.elapsed()));
            let Ok(Ok(event)) = events.recv_timeout(timeout) else { continue };
            if event.paths.iter().any(|path| is_source(path)) {
                last_save = Some(Instant::now());
            } else if event.kind == EventKind::Create(CreateKind::Folder) && last_save.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_path_may_hold_spaces() {
        let files = super::prerequisites("/my\\ game/target/debug/game: /my\\ game/src/main.rs /lib/a.rs\n");
        assert_eq!(files, ["/my game/src/main.rs", "/lib/a.rs"].map(std::path::PathBuf::from));
    }
}
