//! The screens, and the keys that lead from one to another.

use kiln_ecs::prelude::*;

use crate::rules::{LevelClock, Score};

/// The game is lost when so many creeps have escaped.
const LIVES: u32 = 5;

#[derive(State, Clone, Copy, Debug, Default, PartialEq)]
pub enum Screen {
    #[default]
    Menu,
    Playing,
    GameOver,
}

#[derive(State, Clone, Copy, Debug, Default, PartialEq)]
#[state(within = Screen::Playing)]
pub enum Speed {
    #[default]
    Normal,
    Double,
    Paused,
}

/// What a window would send.
#[derive(Event, Clone, Copy, PartialEq)]
pub enum Key {
    Enter,
    Space,
    Tab,
}

/// What a renderer would draw.
#[derive(Component, Clone)]
pub struct Banner(pub String);

/// The level's file: its source while it is being made, and its baked form in a release.
#[derive(Resource, Clone)]
pub struct LevelFile(pub String);

#[system(update_in_group = InitializationGroup)]
fn follow_keys(
    mut keys: EventReader<Key>,
    screen: Res<Current<Screen>>,
    speed: Res<Current<Speed>>,
    commands: &mut Commands,
) {
    for key in keys.read() {
        match (key, screen.get(), speed.get()) {
            (Key::Enter, Some(Screen::Menu), _) => commands.set_state(Screen::Playing),
            (Key::Enter, Some(Screen::GameOver), _) => commands.set_state(Screen::Menu),
            (Key::Space, _, Some(Speed::Paused)) => {
                commands.set_state(*speed.previous().unwrap_or(&Speed::Normal))
            }
            (Key::Space, ..) => commands.set_state(Speed::Paused),
            (Key::Tab, _, Some(Speed::Normal)) => commands.set_state(Speed::Double),
            (Key::Tab, _, Some(Speed::Double)) => commands.set_state(Speed::Normal),
            _ => {}
        }
    }
}

#[system(on_enter = Screen::Menu)]
fn show_menu(commands: &mut Commands) {
    commands.spawn((Banner("Press Enter".into()), During(Screen::Menu)));
}

#[system(on_enter = Screen::Playing)]
fn start_level(
    file: Res<LevelFile>,
    scenes: ResMut<SceneRequests>,
    score: ResMut<Score>,
    commands: &mut Commands,
) {
    commands.close_scene_after(scenes.open(&file.0, Pace::Blocking), Screen::Playing);
    commands.insert_resource(LevelClock::default());
    *score = Score { growling: score.growling, ..Score::default() };
}

#[system(on_enter = Speed::Paused)]
fn show_pause(commands: &mut Commands) {
    commands.spawn((Banner("Paused".into()), During(Speed::Paused)));
}

/// It runs on leaving, since that is also when the level ends.
#[system(on_exit = Speed::Normal | Speed::Double | Speed::Paused)]
fn set_the_clock(speed: Res<Current<Speed>>, time: ResMut<Time>) {
    time.set_paused(speed.upcoming() == Some(&Speed::Paused));
    time.set_scale(if speed.upcoming() == Some(&Speed::Double) { 2.0 } else { 1.0 });
}

fn is_overrun(score: Res<Score>) -> bool {
    score.escaped >= LIVES
}

#[system(update_in_group = LateSimulationGroup, in_state = Screen::Playing, run_if = is_overrun)]
fn lose(commands: &mut Commands) {
    commands.set_state(Screen::GameOver);
}

#[system(on_enter = Screen::GameOver)]
fn show_game_over(score: Res<Score>, commands: &mut Commands) {
    commands.spawn((Banner(format!("Game over, with {} gold", score.gold)), During(Screen::GameOver)));
}
