//! An app and a match, driven in one way.

use std::any::{Any, type_name};
use std::time::Duration;

use kiln_ecs::{App, Error, Input, Match, Player, Result, World};

/// What the host can run: a Kiln [`App`], or a [`Match`] that is local, a replay or networked. Both convert into it.
pub struct Game(pub(crate) Box<dyn Runner>);

impl From<App> for Game {
    fn from(app: App) -> Self {
        Self(Box::new(app))
    }
}

impl<I: Input> From<Match<I>> for Game {
    fn from(game: Match<I>) -> Self {
        Self(Box::new(game))
    }
}

pub(crate) trait Runner: Any {
    fn app(&self) -> &App;
    fn is_local(&self) -> bool;
    fn run_frame(&mut self, delta: Duration, inputs: Option<&dyn LocalInputs>) -> Result<()>;
}

impl Runner for App {
    fn app(&self) -> &App {
        self
    }

    fn is_local(&self) -> bool {
        true
    }

    fn run_frame(&mut self, delta: Duration, inputs: Option<&dyn LocalInputs>) -> Result<()> {
        if let Some(inputs) = inputs {
            inputs.give_to(self.world_mut());
        }
        self.update_by(delta)
    }
}

impl<I: Input> Runner for Match<I> {
    fn app(&self) -> &App {
        Match::app(self)
    }

    fn is_local(&self) -> bool {
        Match::is_local(self)
    }

    fn run_frame(&mut self, delta: Duration, inputs: Option<&dyn LocalInputs>) -> Result<()> {
        if delta.is_zero() && self.is_local() {
            // A key that is tapped during a pause must not reach the next tick.
            return self.update_with(delta, |_, _| []);
        }
        let Some(inputs) = inputs else { return self.update_by(delta, &[I::default()]) };
        let Some(own) = (inputs as &dyn Any).downcast_ref::<Vec<I>>() else {
            let (wanted, given) = (type_name::<I>(), inputs.type_name());
            return Err(Error::other(format!(
                "the match takes the input `{wanted}`, but was given `{given}`"
            ))
            .with_help("pass the match's own type to `KilnPlugin::input` or `Kiln::set_inputs`"));
        };
        self.update_by(delta, own)
    }
}

/// An input for each player at this machine.
pub(crate) trait LocalInputs: Any {
    fn type_name(&self) -> &'static str;
    fn give_to(&self, world: &mut World);
}

impl<I: Input> LocalInputs for Vec<I> {
    fn type_name(&self) -> &'static str {
        type_name::<I>()
    }

    fn give_to(&self, world: &mut World) {
        world.set_inputs((0..=u8::MAX).map(Player).zip(self.iter().cloned()));
    }
}
