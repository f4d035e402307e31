//! Replacing a file so that a reader, or a crash, finds either the old content or the new.
//!
//! The bytes go to a temporary file in the same folder, which is synced and then renamed over the target.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// As many symbolic links as Linux follows.
const MAX_LINKS: u32 = 40;

/// Writes `bytes` as the file at `path`, which keeps its permissions. A symbolic link is followed, and stays.
pub(super) fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    write_atomically_if(path, bytes, || Ok(()))
}

/// As `write_atomically`, unless `last_check` fails just before the file is replaced.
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
    let folder = target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // `create_new` gives the usual permissions, where a temporary file would be its owner's alone.
    let mut temporary =
        tempfile::Builder::new().prefix(".kiln-").make_in(folder, |path| File::create_new(path))?;
    if let Some(existing) = existing {
        // Some file systems have no permissions to keep.
        let _ = temporary.as_file().set_permissions(existing.permissions());
    }
    temporary.as_file_mut().write_all(bytes)?;
    temporary.as_file().sync_all()?;
    last_check()?;
    temporary.persist(&target)?;
    // Makes the rename survive a power cut. Not every system can sync a folder, and the file is in place either way.
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
    Ok(())
}

/// As `File::create`, but an existing file is replaced rather than emptied, so whoever is still writing to that cannot damage
/// the new one. Its permissions are kept, and a symbolic link is followed.
pub fn create_anew(path: &Path) -> io::Result<File> {
    let target = follow_links(path)?;
    let permissions = match File::options().write(true).open(path) {
        Ok(device) if !device.metadata()?.is_file() => return Ok(device),
        Ok(old) => Some(old.metadata()?.permissions()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    // Another program may be doing the same just now.
    let file = loop {
        match File::create_new(&target) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => match fs::remove_file(&target) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                _ => {}
            },
            created => break created?,
        }
    };
    // Some file systems have no permissions to keep.
    _ = permissions.map(|permissions| file.set_permissions(permissions));
    Ok(file)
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
