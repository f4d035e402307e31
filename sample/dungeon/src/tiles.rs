//! Bakes each tile layer of a map into one entity: pictures to draw, and walls to collide with.

use kiln_ecs::authoring::imported::{HasTiles, Tile, TileLayer};
use kiln_ecs::prelude::*;

use crate::physics::Body;

/// The side of a tile.
pub const TILE: f32 = 16.0;

/// A blob, so that snapshots share it.
#[derive(Component, Clone)]
pub struct Tiles {
    /// Its place among the layers, from the lowest.
    pub depth: u32,
    pub painted: Blob<Vec<Painted>>,
}

#[derive(Data, Clone)]
pub struct Painted {
    pub centre: Vec2,
    /// Its index in the tileset.
    pub picture: u32,
}

#[baker]
fn bake_tiles(_: &HasTiles, baker: &mut Baker) {
    let object = baker.object();
    let Some(layer) = baker.imported::<TileLayer>(object) else { return };
    let entity = baker.entity(TransformUsage::NONE);
    let offset = baker.world_matrix(object).w_axis.truncate().truncate();

    let painted =
        layer.tiles.iter().map(|tile| Painted { centre: offset + tile.position, picture: tile.index });
    baker.add(entity, Tiles { depth: layer.order, painted: Blob::new(painted.collect()) });

    let walls: Vec<_> =
        layer.tiles.iter().filter(|tile| is_wall(layer, tile)).map(|tile| offset + tile.position).collect();
    if !walls.is_empty() {
        baker.add(entity, Body::Walls(Blob::new(walls)));
    }
}

fn is_wall(layer: &TileLayer, tile: &Tile) -> bool {
    layer.info(tile).is_some_and(|info| info.class.as_deref() == Some("Wall"))
}
