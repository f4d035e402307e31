//! One frame of the window: input, a step of the game, and drawing.

use std::path::Path;
use std::time::Duration;

use kiln_ecs::prelude::*;
use macroquad::input::{KeyCode, MouseButton, is_key_down, is_key_pressed, is_mouse_button_down};
use macroquad::input::{is_mouse_button_pressed, is_mouse_button_released, mouse_position, mouse_wheel};
use macroquad::input::{is_quit_requested, prevent_quit};
use macroquad::time::get_frame_time;
use macroquad::window::{next_frame, screen_height, screen_width};
use sample::flock::LONGEST_STEP;
use sample::look::Look;
use sample::pictures::{Paper, Pictures};
use sample::scenery::Scenery;
use sample::shark::Helm;
use sample::stage::Stage;

use super::IS_IN_BROWSER;
use super::camera::Camera;
use super::images::Images;
use super::inspector::Inspector;
use super::map::MapView;
use super::overlay::Overlay;
use super::quick_save::QuickSave;
use super::render::{Instance, Renderer, UNIT_LENGTH};
use crate::game::Game;
use crate::options::Options;
use crate::report::FRAME;

/// A press and a release within so many pixels are a click, not a drag.
const CLICK_SLACK: f32 = 4.0;

/// A click takes an animal that is drawn within so many pixels of it, however small.
const PICK_RADIUS: f32 = 10.0;

/// The camera takes in at least so much water, since boids roam well beyond a small scene.
const LEAST_RADIUS: f32 = 60.0;

pub struct View {
    game: Game,
    renderer: Renderer,
    camera: Camera,
    map: MapView,
    images: Images,
    overlay: Overlay,
    inspector: Inspector,
    quick_save: QuickSave,
    instances: Vec<Instance>,
    pointer: Vec2,
    pressed_at: Vec2,
}

impl View {
    pub fn new(game: Game, options: &Options) -> Result<Self> {
        let (camera, inspector, instances, pointer, pressed_at) = Default::default();
        Ok(Self {
            overlay: Overlay::new(&game),
            quick_save: QuickSave::new(options)?,
            game,
            renderer: Renderer::new()?,
            camera,
            map: MapView::default(),
            images: Images::beside(options.scene.as_deref()),
            inspector,
            instances,
            pointer,
            pressed_at,
        })
    }

    pub async fn show(mut self, options: &Options) -> Result<()> {
        // Closing the window ends the loop, so that the game is still saved.
        prevent_quit();
        for frame in 1.. {
            if (is_key_pressed(KeyCode::Escape) && !IS_IN_BROWSER) || is_quit_requested() {
                break;
            }
            self.steer_camera();
            self.read_keys();
            // A paused game runs frames that take no time, so that saves still reach it.
            let delta = match options.frames {
                _ if options.is_networked() => Duration::from_secs_f32(get_frame_time().max(0.0)),
                _ if self.overlay.is_paused => FRAME * u32::from(is_key_pressed(KeyCode::N)),
                Some(frames) => FRAME * u32::from(frames > 0),
                None => Duration::from_secs_f32(get_frame_time().clamp(0.0, LONGEST_STEP)),
            };
            match self.game.step(delta, read_helm()) {
                Ok(time) => self.overlay.stepped(time),
                // A guest whose host has gone can still look round, and save.
                Err(error) if options.join.is_some() && options.frames.is_none() && self.game.boids() > 0 => {
                    self.overlay.report(Err(error))
                }
                Err(error) => return Err(error),
            }
            for reload in self.game.app().reloads() {
                self.overlay.reloaded(&reload.outcome);
                self.inspector.reloaded(reload.outcome.as_ref().ok());
            }
            self.draw();
            if options.frames.is_some() && self.game.is_over(frame, options.frames) {
                options.screenshot.as_deref().map_or(Ok(()), save_screenshot)?;
                break;
            }
            next_frame().await;
        }
        if self.quick_save.file.is_some() {
            self.quick_save.save(&mut self.game)?;
        }
        self.game.finish()
    }

    fn read_keys(&mut self) {
        self.overlay.is_paused ^= is_key_pressed(KeyCode::Space);
        self.overlay.is_hidden ^= is_key_pressed(KeyCode::H);
        if is_key_pressed(KeyCode::F5) {
            self.overlay.report(self.quick_save.save(&mut self.game));
        }
        if is_key_pressed(KeyCode::F9) {
            self.overlay.report(self.quick_save.resume(&mut self.game));
            self.inspector.reloaded(None);
        }
        self.inspector.read_keys(&self.game);
    }

    fn steer_camera(&mut self) {
        let pointer = Vec2::from(mouse_position());
        let screen = Vec2::new(screen_width(), screen_height());
        let moved = pointer - std::mem::replace(&mut self.pointer, pointer);
        if is_mouse_button_pressed(MouseButton::Left) {
            self.pressed_at = pointer;
        } else if is_mouse_button_down(MouseButton::Left) && !self.inspector.covers(self.pressed_at) {
            self.camera.orbit(moved * 0.005);
            self.map.pan(moved);
        }
        if is_mouse_button_released(MouseButton::Left)
            && pointer.distance(self.pressed_at) < CLICK_SLACK
            && !self.inspector.covers(pointer)
        {
            self.inspector.select(self.pick(pointer, screen));
        }
        // Systems disagree on the size of a notch, so only its sign counts.
        let notches = mouse_wheel().1.clamp(-1.0, 1.0);
        if self.inspector.covers(pointer) {
            self.inspector.scroll(-notches);
        } else {
            self.zoom_by(1.0 - 0.1 * notches);
        }
        let held = |more, less| {
            (f32::from(is_key_down(more)) - f32::from(is_key_down(less))) * get_frame_time().min(0.2)
        };
        let arrows = Vec2::new(held(KeyCode::Left, KeyCode::Right), held(KeyCode::Up, KeyCode::Down));
        self.camera.orbit(arrows);
        self.map.pan(arrows * screen.y);
        self.zoom_by(1.0 + held(KeyCode::Minus, KeyCode::Equal));

        self.camera.aspect = screen.x / screen.y.max(1.0);
        let stage = self.game.app().world().read::<&Stage, ()>().iter().next();
        if let Some(stage) = stage.filter(|stage| stage.centre.is_finite() && stage.radius.is_finite()) {
            self.camera.focus = stage.centre;
            let has_animals = self.game.app().world().read::<&Look, ()>().iter().next().is_some();
            self.camera.radius =
                if has_animals { stage.radius.max(LEAST_RADIUS) } else { stage.radius.max(0.5) * 1.5 };
        }
    }

    fn zoom_by(&mut self, factor: f32) {
        self.camera.zoom_by(factor);
        self.map.zoom_by(factor);
    }

    /// The animal whose middle is nearest to `pointer`, measured in its own size on the screen.
    fn pick(&self, pointer: Vec2, screen: Vec2) -> Option<Entity> {
        let project = self.camera.projector();
        let pixels_per_unit = screen.y / 2.0 / self.camera.half_extent().y;
        let animals = self.game.app().world().read::<(Entity, &LocalToWorld, &Look), ()>();
        let hits = animals.iter().filter_map(|(entity, place, look)| {
            let (spot, depth) = project(place.position())?;
            let radius = look.size * UNIT_LENGTH * 0.4 * pixels_per_unit / depth;
            let distance = (spot * screen).distance(pointer);
            (distance < radius.max(PICK_RADIUS)).then_some((distance / radius, entity))
        });
        hits.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, entity)| entity)
    }

    fn draw(&mut self) {
        let world = self.game.app().world();
        let time = world.resource::<Time>().map(|time| time.elapsed()).unwrap_or_default();
        // A map that has animals or meshes in it is only the plan of a reef.
        let is_map = world.read::<Entity, AnyOf<(Pictures, Paper)>>().iter().next().is_some()
            && world.read::<Entity, AnyOf<(Look, Scenery)>>().iter().next().is_none();
        if is_map {
            self.map.draw(world, &mut self.images, time);
        } else {
            self.draw_reef(time.as_secs_f32());
        }
        self.renderer.free_unused();
        self.images.end_frame();
        self.overlay.draw(&self.game);
        self.inspector.draw(&self.game, &self.camera);
    }

    fn draw_reef(&mut self, time: f32) {
        let world = self.game.app().world();
        self.renderer.draw_sea(&self.camera, time);
        let mut animals = world.read::<(Entity, &LocalToWorld), With<Look>>();
        for look in animals.shared_values::<Look>() {
            self.instances.clear();
            animals.with_shared(&look).for_each_chunk(|(entities, places)| {
                self.instances.extend(
                    entities
                        .iter()
                        .zip(places)
                        .map(|(entity, place)| Instance::new(&place.0, entity.index())),
                );
            });
            self.renderer.draw_animals(&self.camera, time, &look, &self.instances);
        }
        let mut scenery = world.read::<&LocalToWorld, With<Scenery>>();
        for mesh in scenery.shared_values::<Scenery>() {
            self.instances.clear();
            scenery.with_shared(&mesh).for_each(|place| self.instances.push(Instance::new(&place.0, 0)));
            for part in &mesh.0 {
                let texture = part.skin.as_ref().map(|skin| self.images.get(&skin.image, None));
                self.renderer.draw_scenery(&self.camera, time, part, texture.as_ref(), &self.instances);
            }
        }
    }
}

fn read_helm() -> Helm {
    let axis = |more, less| i8::from(is_key_down(more)) - i8::from(is_key_down(less));
    let dash = is_key_down(KeyCode::LeftShift) || is_key_down(KeyCode::RightShift);
    Helm { turn: axis(KeyCode::J, KeyCode::L), climb: axis(KeyCode::I, KeyCode::K), dash }
}

fn save_screenshot(path: &Path) -> Result<()> {
    let screen = macroquad::texture::get_screen_data();
    let width = usize::from(screen.width);
    // OpenGL's rows run from the bottom up.
    let rows = screen.get_image_data().chunks(width.max(1)).rev();
    let pixels: Vec<_> = rows.flatten().flat_map(|&[red, green, blue, _]| [red, green, blue]).collect();
    let color = image::ColorType::Rgb8;
    let format = image::ImageFormat::Png;
    image::save_buffer_with_format(path, &pixels, screen.width.into(), screen.height.into(), color, format)
        .map_err(|error| format!("cannot write `{}`: {error}", path.display()).into())
}
