//! Tile layers and their tilesets.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use glam::{IVec2, UVec2, Vec2};

use super::shapes::{Flip, Shape, Sprite};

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
    pub tilesets: Vec<Arc<Tileset>>,
    /// How many tile layers of its map or level are drawn before it, whatever groups they are in.
    pub order: u32,
}

impl TileLayer {
    /// The class, properties, shapes and animation of one of its tiles, if its tileset gives any.
    pub fn info(&self, tile: &Tile) -> Option<&TileInfo> {
        self.tilesets.get(tile.tileset as usize)?.tiles.get(&tile.index)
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
}

/// The pictures that tiles are taken from. Kiln never opens its images.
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
}

impl Tileset {
    /// The picture of the tile with this `index`.
    pub fn sprite(&self, index: u32) -> Sprite {
        if let Some(own) = self.tiles.get(&index).and_then(|info| info.sprite.clone()) {
            return own;
        }
        let columns = self.columns.max(1);
        let step = self.tile_size.saturating_add(UVec2::splat(self.spacing));
        let corner = UVec2::new(index % columns, index / columns).saturating_mul(step);
        Sprite {
            image: self.image.clone(),
            corner: corner.saturating_add(UVec2::splat(self.margin)),
            size: self.tile_size,
            flip: Flip::default(),
        }
    }
}

/// What a [`Tileset`] says about one tile.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct TileInfo {
    /// Its class in Tiled.
    pub class: Option<String>,
    /// Its properties, as text. In LDtk each enum tag is `"true"`, and custom data is under `"data"`.
    pub properties: BTreeMap<String, String>,
    /// Its collision shapes, in pixels from the bottom left of its picture.
    pub shapes: Vec<Shape>,
    /// The frames of its animation: the index of each tile, and how long it shows.
    pub frames: Vec<(u32, Duration)>,
    /// Its own picture, in a collection of images.
    pub sprite: Option<Sprite>,
}
