//! Writes files that must be the same on every platform: for the reef and the [`orrery`], the baked scene, a save, and
//! state hashes. It also resumes another run's saves and plays its replay, and fails unless they go as its own games did.

mod host;
mod orrery;
mod play;

use kiln_ecs::prelude::*;
use play::{Game, ORRERY, REEF};

fn main() {
    // WebAssembly has no standard error.
    #[cfg(target_family = "wasm")]
    std::panic::set_hook(Box::new(|panic| host::write("panic.txt", panic.to_string().as_bytes())));
    for game in [ORRERY, REEF] {
        check(&game).unwrap_or_else(|error| panic!("{}: {error}", game.name));
    }
    check_replay().unwrap_or_else(|error| panic!("the reef's replay: {error}"));
}

fn check_replay() -> Result<()> {
    host::write("reef.replay", &REEF.record()?);
    REEF.replay(host::read("reef.replay")).map(|hash| host::write("reef.replay.hash", hash.as_bytes()))
}

fn check(game: &Game) -> Result<()> {
    let file = |extension: &str| format!("{}.{extension}", game.name);
    host::write(&file("entities"), game.entity_scene()?.as_bytes());
    let mut played = game.play()?;
    host::write(&file("hashes"), played.hashes.as_bytes());
    host::write(&file("save"), played.half_way.as_bytes());
    host::write(&file("edited.hashes"), game.play_edited()?.as_bytes());

    let their_scene = EntityScene::from_bytes(host::read(&file("entities")))?;
    host::write(&file("baked.hashes"), game.play_baked(&their_scene)?.as_bytes());
    let resumed = game.resume(&SavedWorld::from_bytes(host::read(&file("save")))?)?;
    assert!(played.hashes.ends_with(&resumed), "{} went on differently from the save:\n{resumed}", game.name);

    // This one reads the platform's clock.
    played.app.update()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `.ci/platforms` holds every platform that it runs to this hash. A change to what is hashed may move it: run
    /// that script, and put the last line of `orrery.hashes` here.
    #[test]
    fn the_orrery_ends_as_on_every_other_platform_and_so_does_its_save() {
        let played = ORRERY.play().unwrap();
        assert_eq!(played.hashes.lines().last(), Some("300 3a2eb62d0cfff828"));
        assert!(played.hashes.ends_with(&ORRERY.resume(&played.half_way).unwrap()));

        let almanac = played.app.world().resource::<orrery::Almanac>().unwrap();
        assert_eq!(almanac.nights, 3);
        assert!(almanac.gone > 100 && almanac.logs_changed > 10_000, "{almanac:?}");
        // The bits of a NaN are no part of the promise.
        assert!(almanac.drawn.is_finite() && almanac.drawn != Vec4::ZERO);
    }

    /// As above, from `reef.hashes`. An edit to the reef's scene files moves it too.
    #[test]
    fn the_reef_ends_as_on_every_other_platform() {
        assert_eq!(REEF.play().unwrap().hashes.lines().last(), Some("300 c35c36185db48308"));
    }

    #[test]
    fn a_scene_without_a_file_is_requested_resumed_and_edited() {
        let hashes = ORRERY.play_baked(&ORRERY.entity_scene().unwrap()).unwrap();
        assert_eq!(hashes.lines().count(), 2);
        assert_eq!(ORRERY.play_edited().unwrap(), ORRERY.play_edited().unwrap());
    }
}
