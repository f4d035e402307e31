//! Searching by place, loops in order, and random numbers.

mod marking;
mod near;
mod ordered;
mod random;

use std::time::Duration;

use kiln_ecs::prelude::*;

fn app_with(systems: impl IntoIterator<Item = System>) -> App {
    App::with_selection(systems.into_iter().fold(Selection::none(), Selection::with_system)).unwrap()
}

fn frame(app: &mut App) {
    app.update_by(Duration::from_millis(16)).unwrap();
}

/// Ways to go back in time, which a search has to follow.
#[derive(Default)]
struct Past(Vec<(Snapshot, SavedWorld)>);

impl Past {
    fn sometimes_visit(&mut self, app: &mut App, random: &mut fastrand::Rng) {
        match (random.u8(..12), random.choice(&self.0)) {
            (0, _) => self.0.push((app.snapshot().unwrap(), app.save().unwrap())),
            (1, Some((snapshot, _))) => app.restore(snapshot),
            (2, Some((_, saved))) => app.resume(saved).unwrap(),
            _ => {}
        }
    }
}
