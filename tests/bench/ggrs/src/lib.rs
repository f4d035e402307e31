//! A restore and eight ticks on bevy_ggrs, through the schedules that its session runs.

use bevy::ecs::schedule::SingleThreadedExecutor;
use bevy::prelude::*;
use bevy_ggrs::prelude::*;
use bevy_ggrs::{
    AdvanceWorld, ChecksumPlugin, ConfirmedFrameCount, EntityChecksumPlugin, LoadWorld, RollbackFrameCount,
    SaveWorld, SnapshotPlugin,
};

#[derive(Component, Clone, Copy, Hash)]
struct Place([i32; 2]);

#[derive(Component, Clone, Copy, Hash)]
struct Speed([i32; 2]);

#[derive(Component, Clone, Copy, Hash)]
struct Life(i32);

#[derive(Component)]
struct Moves;

fn walk(movers: Query<(&mut Place, &Speed), With<Moves>>) {
    for (mut place, speed) in movers {
        place.0 = [place.0[0] + speed.0[0], place.0[1] + speed.0[1]];
    }
}

pub struct Game {
    app: App,
    confirmed: i32,
}

impl Game {
    pub fn new(movers: usize, all: usize) -> Self {
        let mut app = App::new();
        app.add_plugins((SnapshotPlugin, ChecksumPlugin, EntityChecksumPlugin))
            .add_systems(AdvanceWorld, walk);
        app.rollback_component_with_copy::<Place>().checksum_component_with_hash::<Place>();
        app.rollback_component_with_copy::<Speed>().checksum_component_with_hash::<Speed>();
        app.rollback_component_with_copy::<Life>().checksum_component_with_hash::<Life>();
        for (_, schedule) in app.world_mut().resource_mut::<Schedules>().iter_mut() {
            schedule.set_executor(SingleThreadedExecutor::new());
        }
        let world = app.world_mut();
        for ordinal in 0..all {
            let mut entity = world.spawn((Place([1, 0]), Speed([1, 2]), Life(9), Rollback));
            if ordinal < movers {
                entity.insert(Moves);
            }
        }
        world.flush();
        world.run_schedule(SaveWorld);
        Self { app, confirmed: 0 }
    }

    pub fn frame(&mut self, ticks: i32) {
        let world = self.app.world_mut();
        world.insert_resource(ConfirmedFrameCount(self.confirmed));
        world.insert_resource(RollbackFrameCount(self.confirmed));
        world.run_schedule(LoadWorld);
        for tick in 1..=ticks {
            world.insert_resource(RollbackFrameCount(self.confirmed + tick));
            world.run_schedule(AdvanceWorld);
            world.run_schedule(SaveWorld);
        }
        self.confirmed += 1;
    }

    pub fn digest(&mut self) -> f64 {
        let world = self.app.world_mut();
        world.query::<&Place>().iter(world).map(|place| f64::from(place.0[0] + place.0[1])).sum()
    }
}
