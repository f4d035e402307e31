//! Searching by place on Kiln.

use kiln_ecs::Located;
use kiln_ecs::prelude::*;

use super::*;
use crate::components::{Position, Velocity};
use crate::contenders::kiln::{app_with, frame};
use crate::measure::{Trial, entries, trial};

entries! { Kiln;
    NearFew "" => searching(ENTITIES / 100),
    NearAll "" => searching(ENTITIES),
}

impl Located for Position {
    #[inline]
    fn location(&self) -> Vec3 {
        self.0
    }
}

#[derive(Resource)]
#[resource(transient)]
struct Seekers(Vec<Vec3>, f64);

#[system]
fn drift(drifters: Query<(&mut Position, &Velocity)>) {
    for (position, step) in drifters {
        position.0 += step.0;
    }
}

#[system(update_after = drift)]
fn search(near: Near<Position>, seekers: ResMut<Seekers>) {
    let found = |&from: &Vec3| {
        f64::from(near.nearest(from).unwrap().distance) + near.within(from, RADIUS).len() as f64
    };
    seekers.1 = seekers.0.iter().map(found).sum();
}

fn searching(movers: usize) -> Box<dyn Trial> {
    let mut app = app_with(Selection::none().with_item(drift).with_item(search));
    let world = app.world_mut();
    world.spawn_batch(drifters().take(movers).map(|(position, step)| (Position(position), Velocity(step))));
    world.spawn_batch(drifters().skip(movers).map(|(position, _)| Position(position)));
    world.insert_resource(Seekers(seekers(), 0.0));
    trial(app, frame, |app| app.world().resource::<Seekers>().unwrap().1)
}
