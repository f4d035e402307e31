//! Writing edits to scene files, and undoing them. No file is written unless it is as the edit expects.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_core::packing::write_atomically_if;
use kiln_ecs_scene::{FileChange, revision_of};

use super::game::lock;
use crate::live::SharedBake;

const MAX_EDITS: usize = 1000;
/// How long baking may take to read a file that has been written.
const TIME_TO_CATCH_UP: Duration = Duration::from_secs(10);
const BYTE_ORDER_MARK: &str = "\u{feff}";

/// How to take one change to a file back.
struct Splice {
    path: PathBuf,
    /// Of the text that it applies to.
    revision: u64,
    range: Range<usize>,
    text: String,
}

impl Splice {
    fn undoing(FileChange { path, before, after }: &FileChange) -> Self {
        let front = before
            .chars()
            .zip(after.chars())
            .take_while(|(old, new)| old == new)
            .map(|(old, _)| old.len_utf8())
            .sum();
        let backs = before[front..].chars().rev().zip(after[front..].chars().rev());
        let back: usize = backs.take_while(|(old, new)| old == new).map(|(old, _)| old.len_utf8()).sum();
        let text = before[front..before.len() - back].to_owned();
        Self { path: path.clone(), revision: revision_of(after), range: front..after.len() - back, text }
    }

    fn applied(&self) -> Result<FileChange> {
        let before = read(&self.path)?.1;
        if revision_of(&before) != self.revision {
            let message = format!("`{}` has been saved by someone else since that edit", self.path.display());
            return Err(Error::new(ErrorKind::InvalidOperation, message).with_help("their save is kept"));
        }
        let after = [&before[..self.range.start], &self.text, &before[self.range.end..]].concat();
        Ok(FileChange { path: self.path.clone(), before, after })
    }
}

struct Entry {
    label: String,
    /// The key of its scene.
    scene: u64,
    splices: Vec<Splice>,
}

#[derive(Clone, Copy)]
pub(super) enum Direction {
    Undo,
    Redo,
}

#[derive(Default)]
pub(super) struct Journal {
    /// By [`Direction`], with the next last.
    stacks: Mutex<[Vec<Entry>; 2]>,
    writing: Mutex<()>,
}

pub(super) fn saved_since() -> Error {
    Error::new(ErrorKind::InvalidOperation, "the file has been saved since this was read")
        .with_help("look at its values again, and repeat the edit")
}

fn cannot_write(path: &Path, error: &io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::AlreadyExists => saved_since(),
        _ => Error::new(ErrorKind::InvalidOperation, format!("cannot write `{}`: {error}", path.display())),
    }
}

/// A file's byte-order mark, if it has one, and its text.
fn read(path: &Path) -> Result<(&'static str, String)> {
    let whole = fs::read_to_string(path).map_err(|error| cannot_write(path, &error))?;
    Ok(whole
        .strip_prefix(BYTE_ORDER_MARK)
        .map_or_else(|| ("", whole.clone()), |text| (BYTE_ORDER_MARK, text.to_owned())))
}

fn write(path: &Path, before: &str, after: &str) -> Result<()> {
    let (mark, _) = read(path)?;
    if fs::metadata(path).is_ok_and(|file| file.permissions().readonly()) {
        return Err(cannot_write(path, &io::ErrorKind::PermissionDenied.into()));
    }
    let is_as_it_was = || {
        let is_same = fs::read(path)?.strip_prefix(mark.as_bytes()) == Some(before.as_bytes());
        if is_same { Ok(()) } else { Err(io::ErrorKind::AlreadyExists.into()) }
    };
    write_atomically_if(path, format!("{mark}{after}").as_bytes(), is_as_it_was)
        .map_err(|error| cannot_write(path, &error))
}

/// Writes all the files or none, and waits until `bake` has read them.
fn write_all(changes: &[FileChange], bake: Option<&SharedBake>) -> Result<()> {
    for (done, change) in changes.iter().enumerate() {
        write(&change.path, &change.before, &change.after).inspect_err(|_| {
            changes[..done].iter().for_each(|own| _ = write(&own.path, &own.after, &own.before));
        })?;
    }
    let started = Instant::now();
    for FileChange { path, before, .. } in changes {
        let is_behind =
            |bake: &SharedBake| bake.lock().scene().revision_at(path) == Some(revision_of(before));
        let is_ours = |change: &FileChange| read(&change.path).is_ok_and(|(_, text)| text == change.after);
        while bake.is_some_and(is_behind)
            && started.elapsed() < TIME_TO_CATCH_UP
            && changes.iter().all(is_ours)
        {
            thread::sleep(Duration::from_millis(10));
        }
    }
    Ok(())
}

impl Journal {
    /// Hold this from reading a scene until its edit is written, so that edits take turns.
    pub(super) fn turn(&self) -> MutexGuard<'_, ()> {
        lock(&self.writing)
    }

    /// What would be undone or redone next.
    pub(super) fn label(&self, direction: Direction) -> Option<String> {
        lock(&self.stacks)[direction as usize].last().map(|entry| entry.label.clone())
    }

    pub(super) fn commit(
        &self,
        label: String,
        scene: u64,
        bake: &SharedBake,
        mut changes: Vec<FileChange>,
    ) -> Result<()> {
        changes.retain(|change| change.before != change.after);
        write_all(&changes, Some(bake))?;
        if !changes.is_empty() {
            let [undo, redo] = &mut *lock(&self.stacks);
            redo.clear();
            undo.drain(..undo.len().saturating_sub(MAX_EDITS - 1));
            undo.push(Entry { label, scene, splices: changes.iter().map(Splice::undoing).collect() });
        }
        Ok(())
    }

    /// Undoes or redoes one edit, and gives its label. `approve` is shown the key of its scene and the changes before they
    /// are written, and gives that scene's bake if it is still open.
    pub(super) fn travel(
        &self,
        direction: Direction,
        approve: impl FnOnce(u64, &[FileChange]) -> Result<Option<SharedBake>>,
    ) -> Result<String> {
        let _turn = self.turn();
        let (scene, changes) = {
            let stacks = lock(&self.stacks);
            let entry = stacks[direction as usize].last();
            let entry =
                entry.ok_or_else(|| Error::new(ErrorKind::InvalidOperation, "there is no such edit"))?;
            (entry.scene, entry.splices.iter().map(Splice::applied).collect::<Result<Vec<_>>>()?)
        };
        write_all(&changes, approve(scene, &changes)?.as_ref())?;
        let stacks = &mut *lock(&self.stacks);
        let Entry { label, .. } = stacks[direction as usize].pop().expect("edits take turns");
        stacks[1 - direction as usize].push(Entry {
            label: label.clone(),
            scene,
            splices: changes.iter().map(Splice::undoing).collect(),
        });
        Ok(label)
    }
}
