//! Input types that share a name, as those of two games in one program may.

use std::time::Duration;

use kiln_ecs::Replay;
use kiln_ecs::prelude::*;

mod narrow {
    #[derive(kiln_ecs::prelude::Input, Clone, Default)]
    pub(super) struct Joystick(u8);
}

mod twin {
    #[derive(kiln_ecs::prelude::Input, Clone, Default)]
    pub(super) struct Joystick(u8);
}

mod wide {
    #[derive(kiln_ecs::prelude::Input, Clone, Default)]
    pub(super) struct Joystick(u32);
}

fn record_and_check<I: Input>(module: &str) {
    let rules = Selection::none().with_module(&format!("{}::{module}", module_path!()));
    let app = || App::with_selection(rules.clone()).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("short.replay");
    let mut game = Match::local(app()).unwrap();
    game.record(&path).unwrap();
    game.update_by(Duration::from_secs(1) / 30, &[I::default()]).unwrap();
    game.finish().unwrap();
    let replayed = Replay::read(&path).unwrap().check(app()).unwrap();
    assert!(replayed.world().resource::<kiln_ecs::PlayerInputs<I>>().is_some());
}

#[test]
fn a_replay_finds_its_input_among_types_of_the_same_name() {
    record_and_check::<narrow::Joystick>("narrow");
    record_and_check::<twin::Joystick>("twin");
    record_and_check::<wide::Joystick>("wide");
}
