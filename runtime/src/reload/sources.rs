//! The source files of the program and of its path dependencies.
//!
//! They are polled. A few hundred take a millisecond, and no way of saving a file goes unseen.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// When each file was last written, and its length.
#[derive(PartialEq, Eq)]
pub(super) struct Stamps(BTreeMap<PathBuf, Stamp>);

pub(super) type Stamp = (SystemTime, u64);

pub(super) fn stamp_of(file: &Path) -> Option<Stamp> {
    let metadata = fs::metadata(file).ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}

impl Stamps {
    /// A time in the future is no sign of an edit.
    pub(super) fn has_any_after(&self, time: SystemTime) -> bool {
        let now = SystemTime::now();
        self.0.values().any(|&(written, _)| time < written && written <= now)
    }
}

pub(super) struct Sources {
    /// Each Rust file in these counts, so that a new module does before it has ever compiled.
    folders: BTreeSet<PathBuf>,
    manifests: BTreeSet<PathBuf>,
}

/// The prerequisites of a make rule, as Cargo writes one beside each program.
fn prerequisites(rule: &str) -> Vec<PathBuf> {
    let list = rule.lines().next().and_then(|line| line.split_once(": ")).map_or("", |(_, list)| list);
    list.replace("\\ ", "\0").split(' ').map(|path| path.replace('\0', " ").into()).collect()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Editors keep their locks and backups in hidden files.
fn is_rust(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "rs")
        && file.file_name().is_some_and(|name| !name.as_encoded_bytes().starts_with(b"."))
}

/// The files that the compiler's errors point at. Their paths lead from the workspace, which is at or above `package`.
pub(super) fn files_blamed(errors: &str, package: &Path) -> Vec<PathBuf> {
    let places = errors.lines().filter_map(|line| line.trim_start().strip_prefix("--> "));
    let paths = places.filter_map(|place| place.rsplitn(3, ':').last());
    paths
        .filter_map(|path| package.ancestors().map(|root| root.join(path)).find(|file| file.exists()))
        .collect()
}

impl Sources {
    /// Cargo lists only what it has built, so a new dependency that does not compile is known by being `blamed`.
    pub(super) fn of(program: &Path, target_folder: &Path, blamed: &[PathBuf]) -> Self {
        let files = prerequisites(&fs::read_to_string(program.with_extension("d")).unwrap_or_default());
        let files =
            files.iter().chain(blamed).filter(|file| is_rust(file) && !file.starts_with(target_folder));
        let known: BTreeSet<_> = files.filter_map(|file| file.parent()).collect();
        let manifests =
            known.iter().flat_map(|folder| folder.ancestors()).map(|folder| folder.join("Cargo.toml"));
        // Beside a build script lie tests and examples, which are no part of the program.
        let module_folders = known.iter().filter(|folder| !folder.join("Cargo.toml").exists());
        let inner = module_folders.flat_map(|folder| entries(folder)).filter(|entry| entry.is_dir());
        Self {
            folders: known.iter().map(PathBuf::from).chain(inner).collect(),
            manifests: manifests.filter(|manifest| manifest.exists()).collect(),
        }
    }

    pub(super) fn stamps(&self) -> Stamps {
        let files = self.folders.iter().flat_map(|folder| entries(folder)).filter(|file| is_rust(file));
        let stamped = files
            .chain(self.manifests.iter().cloned())
            .filter_map(|file| stamp_of(&file).map(|stamp| (file, stamp)));
        Stamps(stamped.collect())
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
