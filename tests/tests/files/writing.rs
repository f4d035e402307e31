//! Replacing a file on disk.
#![cfg(unix)]

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use kiln_ecs::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

fn save_of(name: &str) -> SavedWorld {
    let mut world = World::new();
    world.spawn(Name::new(name));
    SavedWorld::from_world(&world).unwrap()
}

/// Where a writer of `game.save` puts its bytes first.
fn draft(folder: &Path, number: u32) -> PathBuf {
    folder.join(format!(".kiln-{:016x}-{number}.tmp", xxh3_64(b"game.save")))
}

#[test]
fn the_draft_of_a_dead_writer_is_removed_and_that_of_a_living_one_is_not() {
    let folder = tempfile::tempdir().unwrap();
    let [living, dead, also_dead] = [0, 1, 5].map(|number| draft(folder.path(), number));
    for path in [&living, &dead, &also_dead] {
        fs::write(path, "half a save").unwrap();
    }
    let writer = File::open(&living).unwrap();
    writer.lock().unwrap();

    let file = folder.path().join("game.save");
    save_of("Ada").write(&file).unwrap();
    assert_eq!(fs::read(&file).unwrap(), save_of("Ada").as_bytes());
    assert_eq!(fs::read(&living).unwrap(), b"half a save");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
}

#[test]
fn permissions_and_links_survive() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("game.save");
    let link = folder.path().join("latest.save");
    symlink("game.save", &link).unwrap();
    save_of("Ada").write(&link).unwrap();
    fs::set_permissions(&file, Permissions::from_mode(0o640)).unwrap();

    save_of("Bo").write(&link).unwrap();
    assert!(link.is_symlink());
    assert_eq!(fs::read(&file).unwrap(), save_of("Bo").as_bytes());
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn writers_of_one_file_leave_it_whole() {
    let folder = tempfile::tempdir().unwrap();
    let file = &folder.path().join("game.save");
    std::thread::scope(|scope| {
        for writer in 1..=4 {
            scope.spawn(move || {
                let save = save_of(&"a".repeat(writer * 1000));
                for _ in 0..10 {
                    save.write(file).unwrap();
                    SavedWorld::read(file).unwrap();
                }
            });
        }
    });
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}
