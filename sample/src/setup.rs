//! An app with a scene in it, set up as the command line says.

use kiln_ecs::baking::{Bake, BakeOptions};
use kiln_ecs::prelude::*;
use kiln_ecs::simd::SimdLevel;
use kiln_ecs::{ResumeOptions, Workers};
use sample::boid::launch;
use sample::reef;
use sample::school::{Spawning, match_schools};

use crate::options::{Options, Simd};
use crate::report::{FRAME, tell};

pub fn new_app(options: &Options) -> Result<App> {
    let mut world = World::new();
    world.insert_resource(Spawning { seed: options.seed, total: options.boids });
    if let Some(threads) = options.threads {
        world.set_workers(Workers::new(threads.into()));
    }
    if options.simd == Simd::Off {
        world.set_simd(SimdLevel::baseline());
    }
    let mut app = App::with_world(world)?;
    match (&options.replay, &options.join, &options.scene) {
        (Some(_), ..) | (_, Some(_), None) => {}
        // The host checks that this is its own level.
        (_, Some(_), Some(path)) => _ = app.open(path)?,
        _ => fill(&mut app, options)?,
    }
    Ok(app)
}

fn fill(app: &mut App, options: &Options) -> Result<()> {
    let saved = options.resume.as_ref().map(SavedWorld::read).transpose()?;
    let is_live = options.watches() || !options.headless;
    match &options.scene {
        Some(path) if is_live => app.open_live(path)?,
        Some(path) => app.open(path)?,
        None => {
            let workers = app.world().workers().clone();
            let reef = Bake::new(reef::open(&Selection::all()), BakeOptions::new().workers(workers))?;
            if is_live { app.open_bake_live(reef)? } else { app.open_bake(reef)? }
        }
    };
    if let Some(saved) = &saved {
        tell(resume(app, saved)?);
        let spawning = app.world_mut().resource_or_default::<Spawning>();
        spawning.total = options.boids.or(spawning.total);
    } else {
        // The first frame would do this too; done here, a run of no frames shows where the boids start.
        match_schools(app.world_mut())?;
        app.world_mut().run_system(launch)?;
    }
    (0..options.skip).try_for_each(|_| app.update_by(FRAME))
}

/// The saved scene is taken to be this game's, whatever its path was. It gives the report.
pub fn resume(app: &mut App, saved: &SavedWorld) -> Result<String> {
    app.resume_with(saved, &ResumeOptions::new().match_by_order(true)).map(ToString::to_string)
}
