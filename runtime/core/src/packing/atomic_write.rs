//! Replacing a file so that a reader, or a crash, finds either the old content or the new.
//!
//! The bytes go to a *draft* in the same folder, which is synced and then renamed over the file. A writer holds a
//! lock on its draft. The system releases that when the process dies, so an unlocked draft was abandoned, and the
//! next write of the same file removes it.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

/// How many writers one file can have at once.
const MAX_DRAFTS: u32 = 64;
/// As many as Linux follows.
const MAX_LINKS: u32 = 40;

/// Writes `bytes` as the file at `path`, which keeps its permissions. A symbolic link is followed, and stays.
pub(super) fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    write_atomically_if(path, bytes, || Ok(()))
}

/// As [`write_atomically`], unless `last_check` fails just before the file is replaced.
pub fn write_atomically_if(
    path: &Path,
    bytes: &[u8],
    last_check: impl Fn() -> io::Result<()>,
) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        // A device or a pipe is written to, not replaced.
        return fs::write(path, bytes);
    }
    let target = follow_links(path)?;
    (0..MAX_DRAFTS).for_each(|number| remove_if_abandoned(&draft_path(&target, number)));
    let (draft, mut file) = create_draft(&target)?;
    let mut replace = || {
        if let Some(existing) = &existing {
            // Some file systems have no permissions to keep.
            let _ = file.set_permissions(existing.permissions());
        }
        file.write_all(bytes)?;
        file.sync_all()?;
        last_check()?;
        fs::rename(&draft, &target)
    };
    if let Err(error) = replace() {
        // The first error is the one to report.
        let _ = fs::remove_file(&draft);
        return Err(error);
    }
    sync_folder_of(&target);
    Ok(())
}

/// The file that `path` leads to, which need not exist.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else { return Ok(path) };
        path.pop();
        path.push(target);
    }
    Err(io::Error::other("its symbolic links go round in a circle"))
}

/// The name is hashed because it may be as long as a name can be already.
fn draft_path(target: &Path, number: u32) -> PathBuf {
    let name = xxh3_64(target.file_name().unwrap_or_default().as_encoded_bytes());
    target.with_file_name(format!(".kiln-{name:016x}-{number}.tmp"))
}

fn remove_if_abandoned(draft: &Path) {
    if fs::symlink_metadata(draft).is_ok_and(|metadata| metadata.is_file())
        && let Ok(file) = File::open(draft)
        && file.try_lock().is_ok()
        && is_at(&file, draft)
    {
        // If it stays, its number is passed over.
        let _ = fs::remove_file(draft);
    }
}

/// A new, empty draft that this writer has locked.
fn create_draft(target: &Path) -> io::Result<(PathBuf, File)> {
    for number in 0..MAX_DRAFTS {
        let draft = draft_path(target, number);
        let file = match File::create_new(&draft) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => continue,
            outcome => outcome?,
        };
        // Before it is locked, another writer may take it for abandoned. Where locks do not work, none does.
        let is_taken = matches!(file.try_lock(), Err(TryLockError::WouldBlock));
        if !is_taken && is_at(&file, &draft) {
            return Ok((draft, file));
        }
    }
    Err(io::Error::other(format!("{MAX_DRAFTS} unfinished `.kiln-*.tmp` files lie beside it; remove them")))
}

/// Whether `path` still names the open `file`.
#[cfg(unix)]
fn is_at(file: &File, path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    match (file.metadata(), fs::symlink_metadata(path)) {
        (Ok(open), Ok(named)) => open.dev() == named.dev() && open.ino() == named.ino(),
        _ => false,
    }
}

#[cfg(not(unix))]
fn is_at(file: &File, path: &Path) -> bool {
    match (file.metadata(), fs::symlink_metadata(path)) {
        (Ok(open), Ok(named)) => open.created().ok() == named.created().ok(),
        _ => false,
    }
}

/// Makes the rename last through a power cut. Not every system can, and the file is in place either way.
fn sync_folder_of(file: &Path) {
    let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
}
