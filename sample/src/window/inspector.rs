//! A panel that shows what [`kiln_ecs::inspect`] says about the main world or the conversion world.

use kiln_ecs::baking::Bake;
use kiln_ecs::inspect;
use kiln_ecs::live::ReloadReport;
use kiln_ecs::prelude::*;
use macroquad::color::WHITE;
use macroquad::input::{KeyCode, is_key_pressed};
use macroquad::math::Rect;
use macroquad::shapes::draw_circle_lines;
use macroquad::window::{screen_height, screen_width};

use super::camera::Camera;
use super::panel::{Panel, Tone};
use crate::game::Game;
use crate::report::milliseconds;

const WIDTH: f32 = 540.0;
const LINES_PER_NOTCH: f32 = 3.0;
const LINES_PER_PAGE: f32 = 30.0;

/// The most lines of a change set, or archetypes, that are listed.
const LONGEST_LIST: usize = 300;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Page {
    #[default]
    Entity,
    Archetypes,
    Systems,
    Changes,
}

const PAGES: [(KeyCode, Page); 4] = [
    (KeyCode::Key1, Page::Entity),
    (KeyCode::Key2, Page::Archetypes),
    (KeyCode::Key3, Page::Systems),
    (KeyCode::Key4, Page::Changes),
];

#[derive(Default)]
pub struct Inspector {
    is_open: bool,
    page: Page,
    shows_conversion: bool,
    /// In the main world.
    selected: Option<Entity>,
    first_line: usize,
    last_changes: Option<String>,
    /// What the bake says, kept until a key, a click or a reload: asking waits for a pass that is under way.
    from_bake: Option<Vec<(Tone, String)>>,
}

impl Inspector {
    pub fn read_keys(&mut self, game: &Game) {
        self.is_open ^= is_key_pressed(KeyCode::Tab);
        if !self.is_open {
            return;
        }
        if let Some((_, page)) = PAGES.into_iter().find(|&(key, _)| is_key_pressed(key)) {
            self.turn_to(page);
        }
        if is_key_pressed(KeyCode::W) && game.live().is_some() {
            self.shows_conversion ^= true;
            self.turn_to(self.page);
        }
        let pages = f32::from(is_key_pressed(KeyCode::PageDown)) - f32::from(is_key_pressed(KeyCode::PageUp));
        self.scroll(pages * LINES_PER_PAGE / LINES_PER_NOTCH);
    }

    fn turn_to(&mut self, page: Page) {
        self.page = page;
        self.first_line = 0;
        self.from_bake = None;
    }

    pub fn scroll(&mut self, notches: f32) {
        self.first_line = self.first_line.saturating_add_signed((notches * LINES_PER_NOTCH).round() as isize);
    }

    pub fn select(&mut self, entity: Option<Entity>) {
        if self.is_open {
            self.selected = entity;
            self.turn_to(Page::Entity);
        }
    }

    pub fn reloaded(&mut self, report: Option<&ReloadReport>) {
        self.from_bake = None;
        self.last_changes = report.map(|report| report.pass.changes.to_string()).or(self.last_changes.take());
    }

    pub fn covers(&self, point: Vec2) -> bool {
        self.is_open && point.x >= area().x
    }

    pub fn draw(&mut self, game: &Game, camera: &Camera) {
        if !self.is_open {
            return;
        }
        let world = game.app().world();
        let place = self.selected.and_then(|entity| world.get::<LocalToWorld>(entity));
        if let Some((spot, _)) = place.and_then(|place| camera.projector()(place.position())) {
            draw_circle_lines(spot.x * screen_width(), spot.y * screen_height(), 14.0, 2.0, WHITE);
        }

        let mut head = Panel::new(area().w);
        let shown = if self.shows_conversion { "Conversion" } else { "Main" };
        head.write(Tone::Heading, format!("{shown} world: {:?}", self.page));
        head.write(Tone::Faint, "1: entity   2: archetypes   3: systems   4: changes   w: world");
        let body_area = Rect { y: head.size().y, h: area().h - head.size().y, ..area() };
        head.draw_in(Rect { h: head.size().y, ..area() }, 0.92);

        if self.from_bake.is_none() {
            self.from_bake = game.live().map(|live| live.inspect(|bake| self.ask_bake(bake, world)));
        }
        let mut body = Panel::new(area().w);
        let lines = self.ask_game(game);
        lines.iter().chain(self.from_bake.iter().flatten()).for_each(|(tone, line)| body.write(*tone, line));
        self.first_line = body.scroll(self.first_line, body_area.h);
        body.draw_in(body_area, 0.82);
    }

    fn ask_game(&self, game: &Game) -> Vec<(Tone, String)> {
        let world = game.app().world();
        match (self.page, self.selected) {
            (Page::Entity, None) => vec![(Tone::Faint, "Click an animal.".to_owned())],
            (Page::Entity, Some(entity)) if !world.contains(entity) => {
                vec![(Tone::Faint, "It is gone.".to_owned())]
            }
            (Page::Entity | Page::Archetypes, _) if self.shows_conversion => Vec::new(),
            (Page::Entity, Some(entity)) => describe_entity(world, entity),
            (Page::Archetypes, _) => describe_archetypes(world),
            (Page::Systems, _) => describe_systems(game.app()),
            (Page::Changes, _) => {
                let text = self.last_changes.as_deref().unwrap_or("Nothing has been saved yet.");
                text.lines().take(LONGEST_LIST).map(|line| (Tone::Plain, line.to_owned())).collect()
            }
        }
    }

    fn ask_bake(&self, bake: &Bake, main: &World) -> Vec<(Tone, String)> {
        let conversion = bake.conversion_world();
        match (self.page, self.selected.and_then(|entity| main.get::<EntityGuid>(entity))) {
            (Page::Archetypes, _) if self.shows_conversion => describe_archetypes(conversion),
            (Page::Entity, Some(guid)) => {
                let find_baked =
                    || conversion.entities().find(|&entity| conversion.get(entity) == Some(guid));
                let baked = if self.shows_conversion { find_baked() } else { None };
                let mut lines = baked.map(|entity| describe_entity(conversion, entity)).unwrap_or_default();
                if let Some(origin) = bake.provenance(guid.0) {
                    lines.push((Tone::Heading, format!("\nBaked from {}", origin.object)));
                    lines.push((Tone::Faint, origin.place.to_string()));
                    lines.extend(origin.bakers.iter().map(|given| {
                        (Tone::Plain, format!("{} added {}", given.baker, listed(&given.added)))
                    }));
                }
                lines
            }
            _ => Vec::new(),
        }
    }
}

fn area() -> Rect {
    let width = WIDTH.min(screen_width());
    Rect::new(screen_width() - width, 0.0, width, screen_height())
}

fn listed(items: &[impl ToString]) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

fn describe_entity(world: &World, entity: Entity) -> Vec<(Tone, String)> {
    let mut lines = vec![(Tone::Heading, format!("Entity {entity}"))];
    for component in inspect::components(world, entity) {
        lines.push((
            Tone::Good,
            format!("{}{}", component.ty, if component.is_enabled { "" } else { " (disabled)" }),
        ));
        lines.extend(component.value.map(|value| (Tone::Plain, format!("  {value}"))));
    }
    lines
}

fn describe_archetypes(world: &World) -> Vec<(Tone, String)> {
    let describe = |archetype: inspect::ArchetypeInfo| {
        let inspect::ArchetypeInfo { entities, capacity, tables, chunks, bytes, .. } = archetype;
        let room = format!(
            "{entities} of {capacity} rows; tables {tables}, chunks {chunks}, {} KiB",
            bytes.div_ceil(1024)
        );
        [(Tone::Good, room), (Tone::Plain, format!("  {}", listed(&archetype.types)))]
    };
    inspect::archetypes(world).into_iter().take(LONGEST_LIST).flat_map(describe).collect()
}

fn describe_systems(app: &App) -> Vec<(Tone, String)> {
    let describe = |system: kiln_ecs::SystemInfo| {
        let tone = match (system.is_running(), system.is_group()) {
            (false, _) => Tone::Faint,
            (true, true) => Tone::Good,
            (true, false) => Tone::Plain,
        };
        (
            tone,
            format!(
                "{:7.3} ms {}{}",
                milliseconds(system.time()),
                "  ".repeat(system.depth()),
                system.name()
            ),
        )
    };
    app.schedule().systems().map(describe).collect()
}
