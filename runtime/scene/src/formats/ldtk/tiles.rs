//! What is painted on a layer: tiles, the tiles that rules made, and int grid values.

use glam::{IVec2, UVec2, Vec2};
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::sorting::StableSort;

use super::definitions::Definitions;
use crate::budget::cost;
use crate::formats::json::Json;
use crate::formats::properties::y_up;
use crate::import::Import;
use crate::imported::{Flip, IntCell, Tile, TileLayer};

pub(super) fn read(
    layer: Json<'_>,
    cell_size: f32,
    order: u32,
    definitions: &Definitions<'_>,
    import: &Import<'_>,
) -> Result<TileLayer> {
    let size = UVec2::new(layer.required("__cWid")?, layer.required("__cHei")?);
    let written = layer.list("gridTiles")?.chain(layer.list("autoLayerTiles")?);
    let mut tiles = written.map(|tile| read_tile(tile, cell_size)).collect::<Result<Vec<_>>>()?;
    // The sort is stable, so each cell's tiles stay in the order that they are drawn in.
    tiles.stable_sort_by_key(|tile| (tile.cell.y, tile.cell.x));
    for stack in tiles.chunk_by_mut(|lower, upper| lower.cell == upper.cell) {
        stack.iter_mut().zip(0..).for_each(|(tile, height)| tile.stack = height);
    }
    let tileset =
        if tiles.is_empty() { layer.get("__tilesetDefUid") } else { Some(layer.require("__tilesetDefUid")?) };
    let tileset = tileset.map(|uid| definitions.tileset(uid).cloned()).transpose()?;
    let values = int_grid(layer, size, cell_size, definitions)?;
    import.reserve((tiles.len() + values.len()) as u64 * cost::TILE, &layer.spot())?;
    let from_top_left = definitions.layer(layer)?.tile_pivot;
    let pivot = Vec2::new(from_top_left.x, 1.0 - from_top_left.y);
    Ok(TileLayer {
        cell_size: Vec2::splat(cell_size),
        size,
        tiles,
        values,
        tilesets: tileset.unwrap_or_default(),
        pivot,
        pin: (pivot - 0.5) * cell_size,
        order,
        ..TileLayer::default()
    })
}

fn read_tile(tile: Json<'_>, cell_size: f32) -> Result<Tile> {
    let centre = tile.required::<Vec2>("px")? + cell_size / 2.0;
    let flips = tile.optional::<u8>("f")?.unwrap_or(0);
    Ok(Tile {
        cell: (centre / cell_size).floor().as_ivec2(),
        position: y_up(centre),
        index: tile.required("t")?,
        flip: Flip { horizontal: flips & 1 != 0, vertical: flips & 2 != 0, ..Flip::default() },
        opacity: tile.optional("a")?.unwrap_or(1.0),
        ..Tile::default()
    })
}

fn int_grid(
    layer: Json<'_>,
    size: UVec2,
    cell_size: f32,
    definitions: &Definitions<'_>,
) -> Result<Vec<IntCell>> {
    let written = layer.list("intGridCsv")?;
    let expected = u64::from(size.x) * u64::from(size.y);
    if written.len() != 0 && written.len() as u64 != expected {
        let message = format!("the int grid should have {expected} cells, and has {}", written.len());
        return Err(layer.require("intGridCsv")?.fault(message));
    }
    let definition = definitions.layer(layer)?;
    let mut values = Vec::new();
    for (value, at) in written.zip(0_u32..) {
        let value = value.decode()?;
        if value != 0 {
            let cell = IVec2::new((at % size.x) as i32, (at / size.x) as i32);
            let (name, group) = definition.value_names.get(&value).cloned().unwrap_or_default();
            values.push(IntCell {
                cell,
                position: y_up((cell.as_vec2() + 0.5) * cell_size),
                value,
                name,
                group,
            });
        }
    }
    Ok(values)
}
