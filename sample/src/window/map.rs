//! Drawing a map flat, with a camera that pans and zooms.

use std::collections::HashMap;
use std::time::Duration;

use kiln_ecs::prelude::*;
use macroquad::color::Color;
use macroquad::models::{Mesh, Vertex, draw_mesh};
use macroquad::texture::Texture2D;
use macroquad::window::{clear_background, screen_height, screen_width};
use sample::pictures::{Band, Paper, Pictures, Quad, bounds_of};
use sample::scenery::Image;

use super::images::Images;

const BACKGROUND: Color = Color::new(0.2, 0.2, 0.2, 1.0);
/// An endless picture is repeated at most so often to each side.
const MOST_REPEATS: f32 = 64.0;

#[derive(Clone, Copy)]
struct Framing {
    centre: Vec2,
    /// The window's pixels for each of the map's.
    zoom: f32,
}

#[derive(Default)]
pub struct MapView {
    /// Chosen at the first frame, so that an edit does not move the view.
    framing: Option<Framing>,
}

fn screen() -> Vec2 {
    Vec2::new(screen_width(), screen_height())
}

fn corners([min, max]: [Vec2; 2]) -> [Vec2; 4] {
    [Vec2::new(min.x, max.y), max, Vec2::new(max.x, min.y), min]
}

fn in_world(place: &LocalToWorld, point: Vec2) -> Vec2 {
    place.0.transform_point3(point.extend(0.0)).truncate()
}

fn sheet(paper: &Paper) -> [Vec2; 4] {
    corners([Vec2::new(0.0, -paper.size.y), Vec2::new(paper.size.x, 0.0)])
}

impl Framing {
    /// Shows all of the map, at a whole zoom if it fits the window, so that its pixels stay square.
    fn of(world: &World) -> Self {
        let mut points = Vec::new();
        world.read::<(&LocalToWorld, &Pictures), ()>().for_each(|(place, pictures)| {
            points.extend(
                pictures.bands.iter().flat_map(|band| corners(band.bounds)).map(|at| in_world(place, at)),
            );
        });
        world.read::<(&LocalToWorld, &Paper), ()>().for_each(|(place, paper)| {
            points.extend(sheet(paper).map(|corner| in_world(place, corner)));
        });
        let [min, max] = bounds_of(points.into_iter());
        let fit = (screen() / (max - min).max(Vec2::ONE)).min_element().min(8.0);
        Self { centre: min.midpoint(max).round(), zoom: if fit >= 1.0 { fit.floor() } else { fit } }
    }

    /// Whole pixels leave no seam between two tiles.
    fn on_screen(self, point: Vec2) -> Vec2 {
        ((point - self.centre) * Vec2::new(self.zoom, -self.zoom) + (screen() / 2.0).floor() + 0.5).floor()
    }
}

impl MapView {
    pub fn pan(&mut self, pixels: Vec2) {
        if let Some(framing) = &mut self.framing {
            framing.centre += pixels * Vec2::new(-1.0, 1.0) / framing.zoom;
        }
    }

    /// A larger `factor` shows more.
    pub fn zoom_by(&mut self, factor: f32) {
        if let Some(framing) = &mut self.framing {
            framing.zoom = (framing.zoom / factor).clamp(0.001, 64.0);
        }
    }

    pub fn draw(&mut self, world: &World, images: &mut Images, time: Duration) {
        let framing = *self.framing.get_or_insert_with(|| Framing::of(world));
        let mesh = Mesh { vertices: Vec::new(), indices: vec![0, 1, 2, 0, 2, 3], texture: None };
        let mut brush = Brush { mesh, screen: screen(), images, time };
        clear_background(BACKGROUND);
        world.read::<(&LocalToWorld, &Paper), ()>().for_each(|(place, paper)| {
            let corners = sheet(paper).map(|corner| framing.on_screen(in_world(place, corner)));
            brush.quad(corners, [Vec2::ZERO; 2], None, paper.color);
        });
        for (place, pictures) in back_to_front(world) {
            let shift = (framing.centre - pictures.parallax_origin) * (1.0 - pictures.parallax);
            let to_screen = |point| framing.on_screen(in_world(place, point) + shift);
            let middle = framing.centre - shift - place.position().truncate();
            for offset in repeats(pictures.period, middle, brush.screen / 2.0 / framing.zoom) {
                for band in &pictures.bands {
                    brush.band(band, pictures.tint, |point| to_screen(point + offset));
                }
            }
        }
    }
}

fn back_to_front(world: &World) -> Vec<(&LocalToWorld, &Pictures)> {
    let query = world.read::<(Entity, &LocalToWorld, &Pictures, Option<&Parent>), ()>();
    let mut ranks = HashMap::new();
    let mut all = Vec::new();
    for (entity, place, pictures, parent) in query.iter() {
        if let Some(parent) = parent.filter(|_| !ranks.contains_key(&entity)) {
            ranks.extend(world.children(parent.0).zip(0_u32..));
        }
        let height = if pictures.is_sorted_by_y { place.position().y } else { 0.0 };
        all.push((height, ranks.get(&entity).copied(), place, pictures));
    }
    all.sort_by(|a, b| a.3.layer.cmp(&b.3.layer).then(b.0.total_cmp(&a.0)).then(a.1.cmp(&b.1)));
    all.into_iter().map(|(.., place, pictures)| (place, pictures)).collect()
}

/// The multiples of `period` that cover a view which reaches `half` to each side of `middle`.
fn repeats(period: Vec2, middle: Vec2, half: Vec2) -> impl Iterator<Item = Vec2> {
    let along = move |axis: usize| {
        if period[axis] <= 0.0 {
            return 0..=0;
        }
        let (nearest, reach) =
            (middle[axis] / period[axis], (half[axis] / period[axis] + 2.0).min(MOST_REPEATS));
        (nearest - reach) as i32..=(nearest + reach) as i32
    };
    along(1).flat_map(move |y| along(0).map(move |x| Vec2::new(x as f32, y as f32) * period))
}

struct Brush<'i> {
    /// One quad. macroquad joins those that follow one another with the same texture.
    mesh: Mesh,
    screen: Vec2,
    images: &'i mut Images,
    time: Duration,
}

impl Brush<'_> {
    fn is_in_view(&self, corners: [Vec2; 4]) -> bool {
        let [min, max] = bounds_of(corners.into_iter());
        min.cmplt(self.screen).all() && max.cmpgt(Vec2::ZERO).all() && min.cmplt(max).all()
    }

    fn band(&mut self, band: &Band, tint: Vec4, to_screen: impl Fn(Vec2) -> Vec2) {
        if !self.is_in_view(corners(band.bounds).map(&to_screen)) {
            return;
        }
        let mut textures = vec![None; band.stamps.len()];
        for &(position, index) in &band.prints {
            let stamp = &band.stamps[index as usize];
            let picture = stamp.at(self.time);
            for Quad { source, corners } in &picture.quads {
                let corners = corners.map(|corner| to_screen(position + corner));
                if self.is_in_view(corners) {
                    let load = || self.images.get(&Image::File(picture.image.clone()), picture.color_key);
                    let texture = textures[index as usize].get_or_insert_with(load).clone();
                    self.quad(corners, *source, Some(texture), tint * Vec3::ONE.extend(stamp.opacity));
                }
            }
        }
    }

    fn quad(&mut self, corners: [Vec2; 4], source: [Vec2; 2], texture: Option<Texture2D>, color: Vec4) {
        let size = texture.as_ref().map_or(Vec2::ONE, |texture| Vec2::new(texture.width(), texture.height()));
        let [start, end] =
            if source[0] == source[1] { [Vec2::ZERO, Vec2::ONE] } else { source.map(|at| at / size) };
        let uvs = [start, Vec2::new(end.x, start.y), end, Vec2::new(start.x, end.y)];
        let color = Color::new(color.x, color.y, color.z, color.w);
        self.mesh.vertices.clear();
        self.mesh
            .vertices
            .extend(corners.iter().zip(uvs).map(|(at, uv)| Vertex::new(at.x, at.y, 0.0, uv.x, uv.y, color)));
        self.mesh.texture = texture;
        draw_mesh(&self.mesh);
    }
}
