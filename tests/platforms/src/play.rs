//! Baking, playing, saving and resuming a game, with its state hashes written down.

use std::fmt::Write;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use kiln_ecs::authoring::Scene;
use kiln_ecs::baking::{Bake, BakeOptions};
use kiln_ecs::live::LiveScene;
use kiln_ecs::prelude::*;
use kiln_ecs::{Replay, Tick, Workers};
use sample::shark::Helm;

use crate::orrery;

const HALF_WAY: u64 = 150;
const END: u64 = 300;

pub struct Game {
    pub name: &'static str,
    module: &'static str,
    scene: fn(&Selection) -> Scene,
}

pub const REEF: Game = Game { name: "reef", module: "sample", scene: sample::reef::embedded };
pub const ORRERY: Game = Game { name: "orrery", module: "kiln_platforms::orrery", scene: orrery::scene };

pub struct Played {
    /// The state hash after every thirtieth frame, a line each.
    pub hashes: String,
    pub half_way: SavedWorld,
    pub app: App,
}

impl Game {
    fn selection(&self) -> Selection {
        Selection::none().with_module(self.module)
    }

    fn bake(&self) -> Result<Bake> {
        Bake::new((self.scene)(&self.selection()), BakeOptions::new())
    }

    /// It asks for threads even where there are none, which must do no harm.
    fn empty_app(&self) -> Result<App> {
        let mut app = App::with_selection(self.selection())?;
        app.world_mut().set_workers(Workers::new(3));
        Ok(app)
    }

    fn start(&self) -> Result<App> {
        let mut app = self.empty_app()?;
        app.open_bake(self.bake()?)?;
        Ok(app)
    }

    pub fn entity_scene(&self) -> Result<EntityScene> {
        let mut bake = self.bake()?;
        bake.build()?;
        bake.entity_scene()
    }

    pub fn play(&self) -> Result<Played> {
        let mut app = self.start()?;
        let mut hashes = run(&mut app, 0..HALF_WAY)?;
        let half_way = app.save()?;
        hashes += &run(&mut app, HALF_WAY..END)?;
        Ok(Played { hashes, half_way, app })
    }

    /// Plays the second half from a save, and gives its hashes.
    pub fn resume(&self, half_way: &SavedWorld) -> Result<String> {
        let mut app = self.start()?;
        app.resume(half_way)?;
        run(&mut app, HALF_WAY..END)
    }

    /// Plays as a shipped game does: streams a baked scene in by name, and continues a save in an app that has opened
    /// nothing. It gives the hashes.
    pub fn play_baked(&self, scene: &EntityScene) -> Result<String> {
        let folder = SceneFolder::new("levels").embed("first/level.entities", scene.clone());
        let mut app = self.empty_app()?;
        app.set_scene_folder(folder.clone());
        app.world_mut().resource_or_default::<SceneRequests>().open("first/level.entities", Pace::Streamed);
        app.finish_scene_requests();
        assert_eq!(app.world().scenes().count(), 1, "the embedded scene should be open");
        let hashes = run(&mut app, 0..30)?;

        let mut later = self.empty_app()?;
        later.set_scene_folder(folder);
        later.resume(&app.save()?)?;
        assert_eq!(later.resume_report().to_string(), "`first/level.entities` is unchanged");
        Ok(hashes + &run(&mut later, 30..60)?)
    }

    /// Records a match of two scripted sharks.
    pub fn record(&self) -> Result<Vec<u8>> {
        let (mut game, tape) = (Match::local(self.start()?)?, Tape::default());
        game.record_to(tape.clone())?;
        game.end_at(Tick(HALF_WAY));
        while !game.is_over() {
            game.update_with(Duration::from_millis(23), |_, tick| {
                [1, 2].map(|seed| Helm::scripted(seed, tick))
            })?;
        }
        game.finish()?;
        Ok(tape.0.lock().expect("nothing has panicked").clone())
    }

    /// Plays a replay, which compares the hash of every tick, and gives the last.
    pub fn replay(&self, bytes: Vec<u8>) -> Result<String> {
        Ok(Replay::from_bytes(bytes)?.check(self.empty_app()?)?.world().state_hash().to_string())
    }

    /// Moves the first object of the live scene, and gives the hashes that follow the patch.
    pub fn play_edited(&self) -> Result<String> {
        let mut app = self.empty_app()?;
        let (mut live, _) = LiveScene::open(self.bake()?, app.world_mut())?;
        run(&mut app, 0..10)?;
        live.edit(|scene| {
            let first = scene.children(None).next().ok_or("the scene is empty")?;
            scene.set_position(first, Vec3::new(0.3, -7.1, 2.9))
        })?;
        let reload = live.wait(app.world_mut(), Duration::from_secs(600)).ok_or("the edit was not baked")?;
        assert!(reload.outcome?.patch.entities() > 0, "the edit should reach the world");
        run(&mut app, 10..30)
    }
}

/// Frames last from 5 to 27 ms, so that they fall between ticks.
fn run(app: &mut App, frames: Range<u64>) -> Result<String> {
    let mut hashes = String::new();
    for frame in frames {
        app.update_by(Duration::from_millis(5 + frame * 7 % 23))?;
        if (frame + 1) % 30 == 0 {
            writeln!(hashes, "{} {}", frame + 1, app.world().state_hash()).ok();
        }
    }
    Ok(hashes)
}

/// A file in memory, which outlasts the match that writes it.
#[derive(Clone, Default)]
struct Tape(Arc<Mutex<Vec<u8>>>);

impl std::io::Write for Tape {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().expect("nothing has panicked").write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
