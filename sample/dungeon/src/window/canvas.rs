//! Draws lit pictures and text. It is handed Kiln's vectors, since macroquad has its own version of glam.

use dungeon::looks::Picture;
use dungeon::tiles::TILE;
use kiln_ecs::prelude::*;
use macroquad::prelude as mq;
use mq::Color;

const COLUMNS: u32 = 8;
/// The index in `tiles.png` of the first [`Picture`].
const FIRST_PICTURE: u32 = 16;
/// How many of the map's pixels the window shows from top to bottom, at least.
const VIEW_HEIGHT: f32 = 200.0;

pub const INK: Color = Color::from_hex(0x0d0b17);
pub const PAPER: Color = Color::from_hex(0xf2e9d8);
pub const MIST: Color = Color::from_hex(0x9a94b8);
pub const GOLD: Color = Color::from_hex(0xffcd5e);
pub const BLOOD: Color = Color::from_hex(0xe5484d);

/// A light as it shines in this frame.
pub struct Lamp {
    pub at: Vec2,
    pub colour: Vec3,
    pub radius: f32,
}

#[derive(Resource)]
#[resource(transient)]
pub struct Canvas {
    pictures: mq::Texture2D,
    /// The same pictures in white, for hit flashes.
    silhouettes: mq::Texture2D,
    /// The point of the map in the middle of the window.
    pub camera: Vec2,
    pub ambient: Vec3,
    pub lamps: Vec<Lamp>,
}

/// How a picture is placed.
#[derive(Clone, Copy)]
pub struct Stamp {
    pub centre: Vec2,
    /// A negative side mirrors it.
    pub scale: Vec2,
    pub angle: f32,
}

impl Stamp {
    pub fn at(centre: Vec2) -> Self {
        Self { centre, scale: Vec2::ONE, angle: 0.0 }
    }
}

pub fn index_of(picture: Picture) -> u32 {
    FIRST_PICTURE + picture as u32
}

impl Canvas {
    pub fn load() -> Result<Self> {
        let mut image = mq::Image::from_file_with_format(include_bytes!("../../assets/tiles.png"), None)
            .map_err(|error| format!("cannot read tiles.png: {error}"))?;
        let pictures = mq::Texture2D::from_image(&image);
        image.get_image_data_mut().iter_mut().for_each(|pixel| pixel[..3].fill(u8::MAX));
        let silhouettes = mq::Texture2D::from_image(&image);
        pictures.set_filter(mq::FilterMode::Nearest);
        silhouettes.set_filter(mq::FilterMode::Nearest);
        let ambient = Vec3::new(0.2, 0.2, 0.35);
        Ok(Self { pictures, silhouettes, camera: Vec2::ZERO, ambient, lamps: Vec::new() })
    }

    /// Pixels of the window for one of the map. A whole number keeps the pictures crisp.
    pub fn zoom(&self) -> f32 {
        (mq::screen_height() / VIEW_HEIGHT).floor().max(1.0)
    }

    pub fn to_screen(&self, point: Vec2) -> Vec2 {
        let pixel = (point * self.zoom()).round() - (self.camera * self.zoom()).round();
        (screen_size() / 2.0).round() + pixel * Vec2::new(1.0, -1.0)
    }

    pub fn is_near_view(&self, point: Vec2, margin: f32) -> bool {
        (point - self.camera).abs().cmplt(screen_size() / self.zoom() / 2.0 + margin).all()
    }

    fn light_at(&self, point: Vec2) -> Color {
        let mut light = self.ambient;
        for lamp in &self.lamps {
            let nearness = (1.0 - point.distance_squared(lamp.at) / lamp.radius.powi(2)).max(0.0);
            light += lamp.colour * nearness * nearness;
        }
        // Scaling keeps the hue where lights overlap.
        let [red, green, blue] = (light / light.max_element().max(1.0)).to_array();
        Color::new(red, green, blue, 1.0)
    }

    pub fn draw_lit(&self, index: u32, stamp: Stamp) {
        self.draw_quad(&self.pictures, index, stamp, |corner| self.light_at(corner));
    }

    pub fn draw_silhouette(&self, index: u32, stamp: Stamp, colour: Color) {
        self.draw_quad(&self.silhouettes, index, stamp, |_| colour);
    }

    fn draw_quad(&self, texture: &mq::Texture2D, index: u32, stamp: Stamp, tint: impl Fn(Vec2) -> Color) {
        let source = source_of(index);
        let turn = Vec2::from_angle(stamp.angle);
        let vertices = [(-0.5, 0.5), (0.5, 0.5), (0.5, -0.5), (-0.5, -0.5)].map(|(x, y)| {
            let corner = stamp.centre + turn.rotate(Vec2::new(x, y) * stamp.scale * TILE);
            let pixel = self.to_screen(corner);
            let u = (source.center().x + x * TILE) / texture.width();
            let v = (source.center().y - y * TILE) / texture.height();
            mq::Vertex::new(pixel.x, pixel.y, 0.0, u, v, tint(corner))
        });
        let indices = vec![0, 1, 2, 0, 2, 3];
        mq::draw_mesh(&mq::Mesh { vertices: vertices.into(), indices, texture: Some(texture.clone()) });
    }

    /// Draws an unlit picture of 32 pixels, with its top left at a point of the window.
    pub fn draw_icon(&self, picture: Picture, x: f32, y: f32, tint: Color) {
        let source = Some(source_of(index_of(picture)));
        let params =
            mq::DrawTextureParams { source, dest_size: Some(mq::vec2(32.0, 32.0)), ..Default::default() };
        mq::draw_texture_ex(&self.pictures, x, y, tint, params);
    }
}

fn source_of(index: u32) -> mq::Rect {
    mq::Rect::new((index % COLUMNS) as f32 * TILE, (index / COLUMNS) as f32 * TILE, TILE, TILE)
}

pub fn screen_size() -> Vec2 {
    Vec2::new(mq::screen_width(), mq::screen_height())
}

/// Text with a shadow. The font is crisp at multiples of 16.
pub fn write(text: &str, x: f32, y: f32, size: u16, colour: Color) {
    let drop = f32::from(size / 16);
    mq::draw_text(text, x.round() + drop, y.round() + drop, size.into(), INK.with_alpha(colour.a));
    mq::draw_text(text, x.round(), y.round(), size.into(), colour);
}

pub fn write_centred(text: &str, x: f32, y: f32, size: u16, colour: Color) {
    write(text, x - mq::measure_text(text, None, size, 1.0).width / 2.0, y, size, colour);
}

pub fn draw_bar(area: mq::Rect, fraction: f32) {
    mq::draw_rectangle(area.x - 2.0, area.y - 2.0, area.w + 4.0, area.h + 4.0, INK);
    mq::draw_rectangle(area.x, area.y, area.w, area.h, BLOOD.with_alpha(0.22));
    mq::draw_rectangle(area.x, area.y, area.w * fraction, area.h, BLOOD);
    mq::draw_rectangle(area.x, area.y, area.w * fraction, area.h / 3.0, PAPER.with_alpha(0.25));
}
