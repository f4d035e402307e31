//! The screens, the order of a tick, and the numbers that hold for the whole game.

use kiln_ecs::prelude::*;

use crate::hero::Buttons;
use crate::rooms::Room;

#[derive(State, Clone, Copy, Debug, Default, PartialEq)]
pub enum Screen {
    #[default]
    Title,
    Playing,
}

#[derive(State, Clone, Copy, Debug, Default, PartialEq)]
#[state(within = Screen::Playing)]
pub enum Mode {
    #[default]
    Running,
    Paused,
    Won,
    Dead,
}

/// A choice in a menu. Any player's holds for all.
#[derive(Data, Clone, Copy, Debug, PartialEq)]
pub enum Order {
    NewGame,
    Pause,
    Resume,
    Title,
}

#[system]
fn obey(buttons: Inputs<Buttons>, mode: Res<Current<Mode>>, commands: &mut Commands) {
    let new_orders = buttons
        .iter()
        .filter_map(|(player, now)| now.order.filter(|_| now.order != buttons.previous(player).order));
    for order in new_orders {
        match (order, mode.get()) {
            (Order::NewGame, None) => commands.set_state(Screen::Playing),
            (Order::Pause, Some(Mode::Running)) => commands.set_state(Mode::Paused),
            (Order::Resume, Some(Mode::Paused)) => commands.set_state(Mode::Running),
            (Order::Title, Some(_)) => commands.set_state(Screen::Title),
            _ => {}
        }
    }
}

/// The game time at which the last game was won or lost.
#[derive(Resource, Clone, Default)]
#[resource(default)]
pub struct Ending(pub Option<std::time::Duration>);

#[system(on_enter = Mode::Won | Mode::Dead)]
fn note_ending(ending: ResMut<Ending>, time: Res<Time>) {
    ending.0 = Some(time.elapsed());
}

/// One tick of the game. Nothing in it runs under a menu.
#[system_group(update_in_group = FixedStepGroup, in_state = Mode::Running)]
pub struct Tick;

/// Everyone chooses where to go and whether to strike.
#[system_group(update_in_group = Tick)]
pub struct Decide;

/// Bodies move.
#[system_group(update_in_group = Tick, update_after = Decide)]
pub struct Move;

/// Blows land, and things are picked up.
#[system_group(update_in_group = Tick, update_after = Move)]
pub struct Resolve;

/// The feel of the game, from `game.ron`.
#[derive(Authoring, Component, Clone)]
#[authoring(bake)]
pub struct Tuning {
    /// How quickly bodies reach the speed that they want, per second.
    pub grip: f32,
    /// The speed that a blow gives its victim.
    pub knockback: f32,
    /// How far the hero and the monsters see.
    pub sight: f32,
    /// The wounds that a potion heals.
    pub potion: u32,
    /// The light where no torch shines, as red, green and blue.
    pub ambient: Vec3,
}

/// What the player should see or be told. The rules never read it.
#[derive(Event, Clone)]
pub enum Effect {
    Hurt { victim: Entity, at: Vec2, damage: u32 },
    Died { at: Vec2 },
    Sparkle { at: Vec2 },
    Notice(String),
}

#[system(on_enter = Screen::Title)]
fn show_backdrop(scenes: ResMut<SceneRequests>, commands: &mut Commands) {
    scenes.close_all_put_away();
    commands.close_scene_after(scenes.open(Room::First.map(), Pace::Blocking), Screen::Title);
}

/// The hero is in a scene of their own, and so outlasts the rooms.
#[system(on_enter = Screen::Playing)]
fn start_game(scenes: ResMut<SceneRequests>, commands: &mut Commands) {
    commands.close_scene_after(scenes.open("game.ron", Pace::Blocking), Screen::Playing);
}
