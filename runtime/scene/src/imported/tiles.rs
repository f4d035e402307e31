//! Tile layers and their tilesets.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use glam::{BVec2, IVec2, UVec2, Vec2};
use kiln_ecs_base::sorting::StableSort;

use super::properties::Properties;
use super::shapes::Shape;
use super::sprites::{Flip, Frame, Sprite};

/// What is painted on a layer of a Tiled map or an LDtk level.
///
/// ```
/// use kiln_ecs::authoring::imported::{HasTiles, TileLayer};
/// use kiln_ecs::prelude::*;
///
/// #[derive(Component, Clone)]
/// struct Block { centre: Vec2, picture: u32 }
///
/// // An entity's key is its cell, so painting one tile patches one entity.
/// #[baker]
/// fn bake_tiles(_: &HasTiles, baker: &mut Baker) {
///     let Some(layer) = baker.imported::<TileLayer>(baker.object()) else { return };
///     for tile in &layer.tiles {
///         let entity = baker.keyed_entity((tile.cell, tile.stack), TransformUsage::NONE);
///         baker.add(entity, Block { centre: tile.position, picture: tile.index });
///     }
/// }
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct TileLayer {
    /// How the cells lie.
    pub orientation: Orientation,
    /// The size of a cell, in pixels.
    pub cell_size: Vec2,
    /// Columns and rows. The tiles of an infinite map can lie outside them.
    pub size: UVec2,
    /// Row by row from the top, and in one cell from the lowest up. Empty cells are left out.
    pub tiles: Vec<Tile>,
    /// The cells of an LDtk int grid that are not zero, row by row from the top.
    pub values: Vec<IntCell>,
    /// The tilesets, which [`Tile::tileset`] indexes.
    pub tilesets: Tilesets,
    /// How many tile layers of its map or level are drawn before it, whatever groups they are in.
    /// [`Layer::order`](super::Layer::order) counts layers of every kind.
    pub order: u32,
    /// The point of a picture that is pinned to its cell, from (0, 0) for the bottom left to (1, 1) for the top right.
    pub(crate) pivot: Vec2,
    /// Where that point is pinned, from the middle of the cell.
    pub(crate) pin: Vec2,
    /// Whether columns are drawn from the right, and rows from the bottom.
    pub(crate) is_reversed: BVec2,
}

impl TileLayer {
    /// The class, properties, shapes and animation of one of its tiles, if its tileset gives any.
    pub fn info(&self, tile: &Tile) -> Option<&TileInfo> {
        self.tilesets.get(tile.tileset as usize)?.tiles.get(&tile.index)
    }

    /// The picture of one of its tiles, and where in the layer the editor draws it.
    pub fn sprite(&self, tile: &Tile) -> Sprite {
        self.picture(tile, tile.index)
    }

    /// The frames of one of its tiles. A tile that is not animated has none.
    pub fn frames(&self, tile: &Tile) -> impl Iterator<Item = Frame> {
        let frames = self.info(tile).into_iter().flat_map(|info| &info.frames);
        frames.map(|&(index, duration)| Frame { index, duration, sprite: self.picture(tile, index) })
    }

    /// Its tiles from the back to the front, which matters where pictures are larger than their cells.
    pub fn tiles_in_drawing_order(&self) -> Vec<&Tile> {
        let mut tiles = Vec::from_iter(&self.tiles);
        match self.orientation {
            Orientation::Orthogonal | Orientation::Oblique => tiles.stable_sort_by_key(|tile| {
                let cell = IVec2::select(self.is_reversed, !tile.cell, tile.cell);
                (cell.y, cell.x)
            }),
            _ => tiles.stable_sort_by_key(|tile| ((tile.position.y * -2.0) as i64, tile.cell.x)),
        }
        tiles
    }

    /// The picture `index`, drawn in the place of `tile`.
    fn picture(&self, tile: &Tile, index: u32) -> Sprite {
        let Some(tileset) = self.tilesets.get(tile.tileset as usize) else { return Sprite::default() };
        let size = if tileset.fills_cell { self.cell_size } else { tileset.size_of(tile.index).as_vec2() };
        let min = tile.position + self.pin - self.pivot * size;
        tileset.place(index, tile.flip, min, size, self.orientation)
    }
}

/// The tilesets of a map, which all its layers share. It derefs to a slice.
#[derive(Clone, Default)]
pub struct Tilesets {
    list: Arc<[Arc<Tileset>]>,
    /// Every layer is compared after a save.
    fingerprint: u128,
}

impl Tilesets {
    #[cfg(any(feature = "tiled", feature = "ldtk"))]
    pub(crate) fn new(list: Vec<Arc<Tileset>>) -> Self {
        use super::attachments::fingerprint;
        // A map can list one tileset's file many times.
        let mut known = foldhash::HashMap::default();
        let each = list.iter().map(|set| *known.entry(Arc::as_ptr(set)).or_insert_with(|| fingerprint(set)));
        Self { fingerprint: fingerprint(&Vec::from_iter(each)), list: list.into() }
    }
}

impl Deref for Tilesets {
    type Target = [Arc<Tileset>];

    fn deref(&self) -> &Self::Target {
        &self.list
    }
}

impl<'t> IntoIterator for &'t Tilesets {
    type Item = &'t Arc<Tileset>;
    type IntoIter = std::slice::Iter<'t, Arc<Tileset>>;

    fn into_iter(self) -> Self::IntoIter {
        self.list.iter()
    }
}

impl PartialEq for Tilesets {
    fn eq(&self, other: &Self) -> bool {
        self.fingerprint == other.fingerprint
    }
}

impl fmt::Debug for Tilesets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.list.fmt(f)
    }
}

/// How the cells of a [`TileLayer`] lie.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Orientation {
    /// Rectangles.
    #[default]
    Orthogonal,
    /// Diamonds, in slanting rows.
    Isometric,
    /// Diamonds, with every other row or column shifted.
    Staggered,
    /// Hexagons.
    Hexagonal,
    /// Parallelograms.
    Oblique,
}

/// One painted tile.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Tile {
    /// Its column and row as the editor counts them, so rows go down.
    pub cell: IVec2,
    /// How many tiles lie under it in its cell. Only LDtk stacks them.
    pub stack: u32,
    /// The middle of its cell, in pixels from the layer, with y up. It includes any offset from an LDtk rule.
    pub position: Vec2,
    /// Its tileset's place in [`TileLayer::tilesets`].
    pub tileset: u32,
    /// Its id in that tileset, from 0.
    pub index: u32,
    /// How it is mirrored.
    pub flip: Flip,
    /// From 0 to 1, not including the layer's opacity.
    pub opacity: f32,
}

/// One cell of an LDtk int grid.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct IntCell {
    /// Its column and row as the editor counts them, so rows go down.
    pub cell: IVec2,
    /// Its middle, in pixels from the layer, with y up.
    pub position: Vec2,
    /// The number in it.
    pub value: i32,
    /// What the project calls that number.
    pub name: Option<Arc<str>>,
    /// The group of values that the project puts that number in.
    pub group: Option<Arc<str>>,
}

/// The pictures that tiles are taken from.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Tileset {
    /// Its name in the editor.
    pub name: String,
    /// The path of its image from the scene's folder. A collection has none, but one for each tile.
    pub image: Option<String>,
    /// The size of a tile in the image, in pixels.
    pub tile_size: UVec2,
    /// Tiles in a row of the image.
    pub columns: u32,
    /// The border around all the tiles, in pixels.
    pub margin: u32,
    /// Pixels between two tiles.
    pub spacing: u32,
    /// How far its tiles are drawn from their place, in pixels with y up.
    pub offset: Vec2,
    /// The data of individual tiles, by [`Tile::index`].
    pub tiles: BTreeMap<u32, TileInfo>,
    /// The red, green and blue of pixels that are not drawn.
    pub color_key: Option<[u8; 3]>,
    /// Whether a tile in a layer is drawn at the size of its cell, rather than at its own.
    pub fills_cell: bool,
    /// Whether a tile that is drawn at another size keeps its proportions.
    pub keeps_aspect: bool,
    /// Its own class, tags and properties.
    pub properties: Properties,
}

impl Tileset {
    /// The picture of the tile with this `index`, at its own size and with its bottom left at the origin.
    pub fn sprite(&self, index: u32) -> Sprite {
        let own = self.tiles.get(&index).and_then(|info| info.sprite.clone());
        own.unwrap_or_else(|| {
            let columns = self.columns.max(1);
            let step = self.tile_size.saturating_add(UVec2::splat(self.spacing));
            let corner = UVec2::new(index % columns, index / columns).saturating_mul(step);
            Sprite {
                image: self.image.clone(),
                corner: corner.saturating_add(UVec2::splat(self.margin)),
                size: self.tile_size,
                max: self.tile_size.as_vec2(),
                color_key: self.color_key,
                ..Sprite::default()
            }
        })
    }

    pub(crate) fn size_of(&self, index: u32) -> UVec2 {
        self.tiles
            .get(&index)
            .and_then(|info| info.sprite.as_ref())
            .map_or(self.tile_size, |sprite| sprite.size)
    }

    /// The picture `index`, drawn in a box of `size` whose bottom left is `min`.
    pub(crate) fn place(&self, index: u32, flip: Flip, min: Vec2, size: Vec2, grid: Orientation) -> Sprite {
        let mut sprite = Sprite { flip, ..self.sprite(index) };
        let natural = sprite.size.as_vec2().max(Vec2::ONE);
        let scale =
            if self.keeps_aspect { Vec2::splat((size / natural).min_element()) } else { size / natural };
        let mut drawn = if self.keeps_aspect { natural * scale } else { size };
        let mut middle = size / 2.0;
        if grid == Orientation::Hexagonal {
            sprite.turn = 60.0 * f32::from(u8::from(flip.diagonal) + 2 * u8::from(flip.third_turn));
            sprite.flip = Flip { diagonal: false, third_turn: false, ..flip };
        } else if flip.diagonal {
            // The box is turned too, and keeps its bottom left.
            [drawn, middle] = [drawn, middle].map(|vector| Vec2::new(vector.y, vector.x));
        }
        sprite.min = min + self.offset * scale + (middle - drawn / 2.0);
        sprite.max = sprite.min + drawn;
        sprite
    }
}

/// What a [`Tileset`] says about one tile.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct TileInfo {
    /// Its class in Tiled.
    pub class: Option<String>,
    /// Its properties, as text in the way of [`Properties`], but with each member of a class under `name.member`. In
    /// LDtk each enum tag is `"true"`, and custom data is under `"data"`.
    pub properties: BTreeMap<String, String>,
    /// Its collision shapes, in pixels from the bottom left of its picture.
    pub shapes: Vec<Shape>,
    /// The name, class and properties of each of those.
    pub shape_info: Vec<ShapeInfo>,
    /// The frames of its animation: the index of each tile, and how long it shows.
    pub frames: Vec<(u32, Duration)>,
    /// Its own picture, in a collection of images.
    pub sprite: Option<Sprite>,
}

/// What a designer has written on one collision shape of a tile.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ShapeInfo {
    /// Its name.
    pub name: Option<Arc<str>>,
    /// Its class and properties.
    pub properties: Properties,
}

/// What a Tiled tile object has from its tile, beside its [`Sprite`].
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct TileObject {
    /// The tile's id in its tileset.
    pub index: u32,
    /// The tile's collision shapes, scaled and mirrored as its picture is, in pixels from the object.
    pub shapes: Vec<Shape>,
    /// The name, class and properties of each of those.
    pub shape_info: Vec<ShapeInfo>,
    /// The frames of the tile's animation.
    pub frames: Vec<Frame>,
}
