//! The tiles and pictures of a Tiled map or an LDtk project, baked as the editor shows them.

use std::collections::HashMap;
use std::time::Duration;

use kiln_ecs::authoring::Object;
use kiln_ecs::authoring::imported::{
    Appearance, Fill, Frame, HasLevel, HasSprite, HasTiles, Layer, Level, Orientation, Sprite, Tile,
    TileLayer, TileObject,
};
use kiln_ecs::prelude::*;

/// A painted tile changes only the band that it is in.
const ROWS_PER_BAND: i32 = 8;
/// A picture that would repeat more often than this along an axis is stretched.
const MOST_REPEATS: f32 = 256.0;

/// What one layer or object draws.
#[derive(Component, Clone, Debug)]
pub struct Pictures {
    /// From the back to the front.
    pub bands: Vec<Blob<Band>>,
    /// The distance at which all of it repeats along each axis, or zero.
    pub period: Vec2,
    /// Its place among the layers. A level's background has none, and lies under them.
    pub layer: Option<u32>,
    /// Whether it is drawn after the objects of its layer that stand higher.
    pub is_sorted_by_y: bool,
    /// sRGB and opacity.
    pub tint: Vec4,
    /// How fast it scrolls with the camera.
    pub parallax: Vec2,
    /// It lies at its own position while the camera looks at this point.
    pub parallax_origin: Vec2,
}

/// Some rows of a layer.
#[derive(Data, Clone, Debug, Default)]
pub struct Band {
    /// Each distinct look. The bands of a layer share them.
    pub stamps: Vec<Blob<Stamp>>,
    /// A position, and the stamp that is drawn there.
    pub prints: Vec<(Vec2, u32)>,
    /// The bottom left and top right of all that it draws.
    pub bounds: [Vec2; 2],
}

/// A picture, or an animation.
#[derive(Data, Clone, Debug)]
pub struct Stamp {
    /// The frames, each with the time at which it ends.
    pub frames: Vec<(Duration, Picture)>,
    /// From 0 to 1.
    pub opacity: f32,
    /// The bottom left and top right of all its frames.
    pub bounds: [Vec2; 2],
}

impl Stamp {
    /// The frame that shows at `time`.
    pub fn at(&self, time: Duration) -> &Picture {
        let lap = self.frames.last().map_or(0, |(end, _)| end.as_millis());
        let time = time.as_millis().checked_rem(lap).unwrap_or(0);
        &self.frames.iter().find(|(end, _)| time < end.as_millis()).unwrap_or(&self.frames[0]).1
    }
}

/// Parts of one image.
#[derive(Data, Clone, Debug)]
pub struct Picture {
    /// Its path from the scene's folder.
    pub image: String,
    /// The colour that is not drawn.
    pub color_key: Option<[u8; 3]>,
    /// The parts.
    pub quads: Vec<Quad>,
}

/// A rectangle of an image, and where it is drawn.
#[derive(Data, Clone, Copy, Debug, PartialEq)]
pub struct Quad {
    /// Its top left and bottom right in the image, in pixels. If they are equal, it is the whole image.
    pub source: [Vec2; 2],
    /// Where its corners go, clockwise from the top left.
    pub corners: [Vec2; 4],
}

/// The background colour of a level.
#[derive(Component, Clone, Copy, Debug)]
pub struct Paper {
    /// It reaches right and down from its entity.
    pub size: Vec2,
    /// sRGB and opacity.
    pub color: Vec4,
}

#[baker]
fn bake_paper(_: &HasLevel, baker: &mut Baker) {
    if let Some(&Level { size, background: Some(color), .. }) = baker.imported(baker.object()) {
        baker.add(baker.entity(TransformUsage::RENDERABLE), Paper { size, color });
    }
}

#[baker]
fn bake_tile_layer(_: &HasTiles, baker: &mut Baker) {
    let Some(layer) = baker.imported::<TileLayer>(baker.object()) else { return };
    let row = |tile: &Tile| match layer.orientation {
        Orientation::Orthogonal | Orientation::Oblique => tile.cell.y,
        _ => (tile.position.y / layer.cell_size.y) as i32,
    };
    let tiles = layer.tiles_in_drawing_order();
    let bands = tiles.chunk_by(|a, b| row(a).div_euclid(ROWS_PER_BAND) == row(b).div_euclid(ROWS_PER_BAND));
    let mut stamps = HashMap::new();
    let bands = bands.map(move |tiles| {
        let mut known = HashMap::new();
        let mut band = Band::default();
        for &tile in tiles {
            let look = (tile.tileset, tile.index, tile.flip, tile.opacity.to_bits());
            let stamp = *known.entry(look).or_insert_with(|| {
                let stamp = stamps.entry(look).or_insert_with(|| {
                    let mut centred = *tile;
                    centred.position = Vec2::ZERO;
                    Stamp::new(&layer.sprite(&centred), layer.frames(&centred), tile.opacity)
                });
                band.stamps.push(stamp.clone());
                band.stamps.len() as u32 - 1
            });
            band.prints.push((tile.position, stamp));
        }
        band.finish()
    });
    add_pictures(baker, bands.collect(), Vec2::ZERO);
}

#[baker]
fn bake_sprite(_: &HasSprite, baker: &mut Baker) {
    let object = baker.object();
    let Some(sprite) = baker.imported::<Sprite>(object) else { return };
    let frames =
        baker.imported::<TileObject>(object).into_iter().flat_map(|tile| tile.frames.iter().cloned());
    let band = Band {
        stamps: vec![Stamp::new(sprite, frames, 1.0)],
        prints: vec![(Vec2::ZERO, 0)],
        ..Band::default()
    };
    let period = match sprite.fill {
        Fill::Endless(axes) => Vec2::select(axes, sprite.max - sprite.min, Vec2::ZERO),
        _ => Vec2::ZERO,
    };
    // The children of a layer that can move are kept in their order, which is the order to draw them in.
    let layer = baker.parent(object).filter(|&parent| baker.imported::<Layer>(parent).is_some());
    baker.entity_of(layer, TransformUsage::DYNAMIC);
    add_pictures(baker, vec![band.finish()], period);
}

/// Adds the bands, with the appearance that the object and the layers above it give them.
fn add_pictures(baker: &mut Baker, bands: Vec<Blob<Band>>, period: Vec2) {
    let lineage = Vec::from_iter(std::iter::successors(Some(baker.object()), |&below| baker.parent(below)));
    let layer_of = |object: &Object| baker.imported::<Layer>(*object);
    let layer = lineage.iter().find_map(layer_of);
    let mut pictures = Pictures {
        bands,
        period,
        layer: layer.map(|layer| layer.order),
        is_sorted_by_y: layer.is_some_and(|layer| layer.is_sorted_by_y),
        tint: Vec4::ONE,
        parallax: Vec2::ONE,
        parallax_origin: Vec2::ZERO,
    };
    for shown in lineage.iter().filter_map(|&object| baker.imported::<Appearance>(object)) {
        if !shown.is_visible {
            return;
        }
        pictures.tint *= shown.tint * Vec3::ONE.extend(shown.opacity);
        pictures.parallax *= shown.parallax;
        if shown.parallax != Vec2::ONE {
            let level = lineage
                .iter()
                .rposition(|object| layer_of(object).is_some())
                .and_then(|at| lineage.get(at + 1));
            let level = level.map_or(Mat4::IDENTITY, |&level| baker.world_matrix(level));
            pictures.parallax_origin = level.transform_point3(shown.parallax_origin.extend(0.0)).truncate();
        }
    }
    baker.add(baker.entity(TransformUsage::RENDERABLE), pictures);
}

impl Band {
    fn finish(mut self) -> Blob<Self> {
        let corners = self
            .prints
            .iter()
            .flat_map(|&(at, stamp)| self.stamps[stamp as usize].bounds.map(|corner| at + corner));
        self.bounds = bounds_of(corners);
        Blob::new(self)
    }
}

/// The bottom left and top right of `points`, or of the origin if there are none.
pub fn bounds_of(points: impl Iterator<Item = Vec2>) -> [Vec2; 2] {
    points
        .map(|point| [point; 2])
        .reduce(|[min, max], [point, _]| [min.min(point), max.max(point)])
        .unwrap_or_default()
}

impl Stamp {
    fn new(still: &Sprite, animation: impl Iterator<Item = Frame>, opacity: f32) -> Blob<Self> {
        let mut end = Duration::ZERO;
        let timed = |frame: Frame| {
            end = end.saturating_add(frame.duration);
            (end, Picture::new(&frame.sprite))
        };
        let mut frames = Vec::from_iter(animation.map(timed));
        if frames.is_empty() {
            frames.push((Duration::ZERO, Picture::new(still)));
        }
        let quads = frames.iter().flat_map(|(_, picture)| &picture.quads);
        Blob::new(Self { bounds: bounds_of(quads.flat_map(|quad| quad.corners)), frames, opacity })
    }
}

impl Picture {
    fn new(sprite: &Sprite) -> Self {
        let (corner, size) = (sprite.corner.as_vec2(), sprite.size.as_vec2());
        let borders = match sprite.fill {
            Fill::Repeat => Some([0.0; 4]),
            Fill::NineSlice(borders) => Some(borders.map(|border| border as f32)),
            _ => None,
        };
        let mut quads = Vec::new();
        if let Some([top, right, bottom, left]) = borders {
            let drawn = sprite.max - sprite.min;
            for [source_y, drawn_y] in slices(size.y, drawn.y, [top, bottom], sprite.repeat_offset.y) {
                for [source_x, drawn_x] in slices(size.x, drawn.x, [left, right], sprite.repeat_offset.x) {
                    let source = [0, 1].map(|end| corner + Vec2::new(source_x[end], source_y[end]));
                    let place = |(x, y): (usize, usize)| {
                        Vec2::new(sprite.min.x + drawn_x[x], sprite.max.y - drawn_y[y])
                    };
                    quads.push(Quad { source, corners: [(0, 0), (1, 0), (1, 1), (0, 1)].map(place) });
                }
            }
        } else {
            quads.push(Quad { source: [corner, corner + size], corners: sprite.corners() });
        }
        // A tile without an image is not drawn.
        quads.retain(|_| sprite.image.is_some());
        Self { image: sprite.image.clone().unwrap_or_default(), color_key: sprite.color_key, quads }
    }
}

/// Cuts one axis of a picture into its two borders and the repeats between them. Each slice is a range in the picture,
/// and a range in the length that is `drawn`. The first repeat lacks its first `offset` pixels.
fn slices(size: f32, drawn: f32, [first, last]: [f32; 2], offset: f32) -> Vec<[[f32; 2]; 2]> {
    let (middle, end) = (size - first - last, drawn - last);
    let repeats = ((end - first + offset) / middle).ceil();
    if middle <= 0.0 || repeats > MOST_REPEATS {
        return vec![[[0.0, size], [0.0, drawn]]];
    }
    let repeat = |number: u32| {
        let start = first - offset + number as f32 * middle;
        let (cut, length) = ((first - start).max(0.0), middle.min(end - start));
        [[first + cut, first + length], [start + cut, start + length]]
    };
    let borders = [[[0.0, first]; 2], [[size - last, size], [end, drawn]]];
    (0..repeats as u32).map(repeat).chain(borders).filter(|[[start, end], _]| start < end).collect()
}
