//! The title, the pause and the two endings. Saving needs the whole match, so this runs between frames.

use std::path::Path;

use dungeon::flow::{Mode, Order};
use dungeon::hero::Buttons;
use kiln_ecs::prelude::*;
use macroquad::prelude as mq;
use mq::{Color, KeyCode, is_key_pressed};

use super::canvas::{BLOOD, GOLD, INK, MIST, PAPER, screen_size, write_centred};

const SAVE_FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/dungeon.save");

#[derive(Clone, Copy, PartialEq)]
enum Choice {
    Continue,
    NewGame,
    Resume,
    Save,
    Title,
    Quit,
}

struct Page {
    heading: &'static str,
    colour: Color,
    caption: &'static str,
    choices: Vec<Choice>,
}

#[derive(Default)]
pub struct Menu {
    selected: usize,
    /// What came of the last choice.
    status: String,
    has_quit: bool,
    /// What the next input is to carry.
    order: Option<Order>,
    /// Whether the connection to the host has ended.
    is_stranded: bool,
}

impl Choice {
    fn label(self) -> &'static str {
        match self {
            Self::Continue => "Continue",
            Self::NewGame => "New game",
            Self::Resume => "Resume",
            Self::Save => "Save",
            Self::Title => "Back to the title",
            Self::Quit => "Quit",
        }
    }
}

impl Page {
    fn of(mode: Option<Mode>) -> Option<Self> {
        use Choice::*;
        let (heading, colour, caption, mut choices) = match mode {
            Some(Mode::Running) => return None,
            None => ("DUNGEON", GOLD, "Take the crown from the slime king", vec![Continue, NewGame, Quit]),
            Some(Mode::Paused) => ("PAUSED", PAPER, "", vec![Resume, Save, Title]),
            Some(Mode::Won) => ("VICTORY", GOLD, "The crown is yours, if a little sticky", vec![Title, Quit]),
            Some(Mode::Dead) => ("YOU DIED", BLOOD, "The dungeon keeps its crown", vec![Continue, Title]),
        };
        choices.retain(|&choice| choice != Continue || Path::new(SAVE_FILE).exists());
        Some(Self { heading, colour, caption, choices })
    }
}

impl Menu {
    pub fn has_quit(&self) -> bool {
        self.has_quit
    }

    pub fn take_order(&mut self) -> Option<Order> {
        self.order.take()
    }

    /// Tells the player that the host has gone, and offers to save.
    pub fn strand(&mut self, error: &kiln_ecs::Error) {
        (self.is_stranded, self.status) = (true, error.to_string());
    }

    pub fn run(&mut self, game: &mut Match<Buttons>) {
        let mode = game.world().state::<Mode>().copied();
        match mode {
            Some(Mode::Running) if is_key_pressed(KeyCode::Escape) => self.order = Some(Order::Pause),
            Some(Mode::Paused) if is_key_pressed(KeyCode::Escape) => self.order = Some(Order::Resume),
            _ => {}
        }
        let stranded = || Page {
            heading: "ALONE",
            colour: MIST,
            caption: "There is no host",
            choices: vec![Choice::Save, Choice::Quit],
        };
        let Some(page) = self.is_stranded.then(stranded).or_else(|| Page::of(mode)) else {
            *self = Self { order: self.order, ..Self::default() };
            return;
        };

        let count = page.choices.len();
        let down = usize::from(is_key_pressed(KeyCode::Down) || is_key_pressed(KeyCode::S));
        let up = usize::from(is_key_pressed(KeyCode::Up) || is_key_pressed(KeyCode::W));
        self.selected = (self.selected + count + down - up) % count;
        self.draw(&page);
        if is_key_pressed(KeyCode::Enter) {
            let choice = page.choices[std::mem::take(&mut self.selected)];
            self.status.clear();
            if let Err(error) = self.choose(choice, game) {
                self.status = error.to_string();
            }
        }
    }

    fn choose(&mut self, choice: Choice, game: &mut Match<Buttons>) -> Result<()> {
        match choice {
            Choice::NewGame => self.order = Some(Order::NewGame),
            Choice::Resume => self.order = Some(Order::Resume),
            Choice::Title => self.order = Some(Order::Title),
            Choice::Quit => self.has_quit = true,
            Choice::Save => {
                game.save()?.write(SAVE_FILE)?;
                self.status = "Saved".into();
            }
            Choice::Continue => {
                let saved = SavedWorld::read(SAVE_FILE)?;
                game.intervene(|app| app.resume(&saved).map(|()| app.world_mut().set_state(Mode::Running)))??;
            }
        }
        Ok(())
    }

    fn draw(&self, page: &Page) {
        let screen = screen_size();
        let Vec2 { x, y } = screen / 2.0;
        mq::draw_rectangle(0.0, 0.0, screen.x, screen.y, INK.with_alpha(0.35));
        mq::draw_rectangle(x - 250.0, y - 160.0, 500.0, 320.0, INK.with_alpha(0.82));
        mq::draw_rectangle_lines(x - 242.0, y - 152.0, 484.0, 304.0, 2.0, page.colour.with_alpha(0.5));
        write_centred(page.heading, x, y - 66.0, 96, page.colour);
        write_centred(page.caption, x, y - 34.0, 16, MIST);
        for (number, choice) in page.choices.iter().enumerate() {
            let line = y + 20.0 + 38.0 * number as f32;
            if number == self.selected {
                write_centred(&format!("> {} <", choice.label()), x, line, 32, GOLD);
            } else {
                write_centred(choice.label(), x, line, 32, MIST);
            }
        }
        for (number, line) in self.status.lines().enumerate() {
            write_centred(line, x, y + 134.0 + 18.0 * number as f32, 16, PAPER);
        }
    }
}
