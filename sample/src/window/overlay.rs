//! The counts, the keys, and the last reload.

use std::time::Duration;

use kiln_ecs::Result;
use kiln_ecs::live::ReloadReport;
use macroquad::math::vec2;
use macroquad::window::{screen_height, screen_width};

use super::IS_IN_BROWSER;
use super::panel::{Panel, Tone};
use crate::game::Game;
use crate::report::milliseconds;

const MARGIN: f32 = 12.0;
const KEYS: &str =
    "drag: orbit   wheel: zoom   space: pause   n: step   F5: save   F9: resume   tab: inspect   h: hide";

pub struct Overlay {
    pub is_paused: bool,
    pub is_hidden: bool,
    /// Smoothed, so that it can be read.
    step_time: Option<Duration>,
    status: (Tone, String),
}

impl Overlay {
    pub fn new(game: &Game) -> Self {
        let advice = game.live().map_or_else(
            || {
                if game.as_match().is_some() {
                    String::new()
                } else {
                    "a baked file does not reload".to_owned()
                }
            },
            |live| {
                live.inspect(|bake| match bake.scene().files().first() {
                    Some(path) => {
                        format!("save {} to see the change", path.file_name().unwrap_or_default().display())
                    }
                    None if IS_IN_BROWSER => "baked in this page, and running as WebAssembly".to_owned(),
                    None => "`sample --export-reef FOLDER` gives you this scene to edit".to_owned(),
                })
            },
        );
        Self { is_paused: false, is_hidden: false, step_time: None, status: (Tone::Faint, advice) }
    }

    pub fn stepped(&mut self, time: Duration) {
        self.step_time = Some(self.step_time.map_or(time, |smooth| (smooth * 7 + time) / 8));
    }

    pub fn reloaded(&mut self, outcome: &Result<ReloadReport>) {
        self.status = match outcome {
            Ok(ReloadReport { pass, patch, duration, .. }) => {
                let bakers = pass.bakers_run.len();
                let entities = patch.entities();
                let time = milliseconds(*duration);
                (
                    Tone::Good,
                    format!("reloaded: bakers run {bakers}, entities patched {entities}, {time:.1} ms"),
                )
            }
            Err(error) => (Tone::Bad, format!("the save was not applied\n{error}")),
        };
    }

    pub fn report(&mut self, outcome: Result<String>) {
        self.status = match outcome {
            Ok(news) => (Tone::Good, news),
            Err(error) => (Tone::Bad, error.to_string()),
        };
    }

    pub fn draw(&self, game: &Game) {
        if self.is_hidden {
            return;
        }
        let world = game.app().world();
        let width = screen_width() - 2.0 * MARGIN;
        let time = milliseconds(self.step_time.unwrap_or_default());
        let threads = world.workers().threads();
        let mut panel = Panel::new(width);
        panel.write(
            Tone::Heading,
            format!("{} boids{}", game.boids(), if self.is_paused { ", paused" } else { "" }),
        );
        panel.write(Tone::Plain, format!("{time:.2} ms a step, threads {threads}, {}", world.simd().name()));
        #[cfg(not(target_family = "wasm"))]
        crate::network::describe(world).into_iter().for_each(|line| panel.write(Tone::Plain, line));
        panel.write(self.status.0, &self.status.1);
        panel.scroll(0, screen_height() * 0.8);
        panel.draw_at(vec2(MARGIN, MARGIN));

        let mut keys = Panel::new(width);
        if let Game::Match(_, None) = game {
            keys.write(Tone::Plain, "j, l: turn your shark   i, k: climb and dive   shift: dash");
        }
        keys.write(Tone::Faint, KEYS);
        keys.draw_at(vec2(MARGIN, screen_height() - keys.size().y - MARGIN));
    }
}
