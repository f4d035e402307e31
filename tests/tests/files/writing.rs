//! Replacing a file on disk.
#![cfg(unix)]

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use kiln_ecs::prelude::*;

fn save_of(name: &str) -> SavedWorld {
    let mut world = World::new();
    world.spawn(Name::new(name));
    SavedWorld::from_world(&world).unwrap()
}

#[test]
fn a_new_file_has_the_usual_permissions() {
    let folder = tempfile::tempdir().unwrap();
    let [save, plain] = ["game.save", "plain"].map(|name| folder.path().join(name));
    save_of("Ada").write(&save).unwrap();
    fs::write(&plain, "").unwrap();
    assert_eq!(fs::metadata(save).unwrap().permissions(), fs::metadata(plain).unwrap().permissions());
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
