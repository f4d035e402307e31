//! Tiled's `.tmx` maps, with their tilesets and templates, as scenes.
//!
//! `xml` gives elements that know their position in the file. `tilesets` reads the tilesets first. This file then
//! walks the layers, with `cells` for the data of tile layers and `objects` for the rest. Everything is in the
//! editor's pixels, with y down, until it is stored in what a baker sees.
//!
//! The `tiled` crate is not used: its errors have no line, and it decompresses without a limit.

mod cells;
mod grid;
mod objects;
mod outline;
mod settings;
mod tilesets;
mod xml;

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::sorting::StableSort;
use objects::Objects;
use settings::{appearance, attach_appearance, properties};
use xml::Element;

use crate::formats::properties::{Components, y_up};
use crate::import::{Import, ImportedObject, importer};
use crate::imported::{Appearance, HasSprite, HasTiles, Tile, TileLayer};
use crate::limits::{MAX_OBJECTS, too_many};

#[importer("tmx")]
fn import_tiled(import: &mut Import<'_>) -> Result<ImportedObject> {
    xml::with_root(&import.source(), "map", |map| read_map(map, import))
}

fn read_map(map: Element<'_>, import: &mut Import<'_>) -> Result<ImportedObject> {
    let mut reader = Layers {
        objects: Objects::of(map, import)?,
        components: Components::new(import.types),
        import,
        counts: Counts::default(),
    };
    let mut root = ImportedObject::new(map.spot());
    // The id makes this object a prefab's root however many layers there are, so adding a layer changes no guid.
    root.id = Some("map".to_owned());
    reader.components.add_to(&mut root, map.class(), &properties(map)?);
    root.children = reader.layers_in(map)?;
    Ok(root)
}

/// What has been read so far.
#[derive(Default)]
struct Counts {
    cells: u64,
    tiles: u64,
    objects: u64,
    tile_layers: u32,
}

struct Layers<'i, 's> {
    import: &'i mut Import<'s>,
    objects: Objects,
    components: Components<'s>,
    counts: Counts,
}

impl Layers<'_, '_> {
    fn layers_in(&mut self, parent: Element<'_>) -> Result<Vec<ImportedObject>> {
        let mut layers = Vec::new();
        for element in parent.children() {
            if matches!(element.name(), "layer" | "objectgroup" | "imagelayer" | "group") {
                let mut layer = self.layer(element)?;
                layer.children.extend(self.layers_in(element)?);
                layers.push(layer);
            }
        }
        Ok(layers)
    }

    #[inline(never)] // Keeps the frames of the recursion small.
    fn layer(&mut self, element: Element<'_>) -> Result<ImportedObject> {
        let mut layer = ImportedObject::new(element.spot());
        layer.name = element.text("name").map(str::to_owned);
        // Tiled numbers layers and objects separately.
        layer.id = element.integer::<u32>("id")?.filter(|&id| id != 0).map(|id| format!("layer {id}"));
        let mut offset = element.vector("offsetx", "offsety", 0.0)?;
        self.components.add_to(&mut layer, element.class(), &properties(element)?);
        attach_appearance(&mut layer, appearance(element, Appearance::default())?);
        match element.name() {
            "layer" => {
                layer.attach(self.tiles(element)?);
                self.counts.tile_layers += 1;
                layer.add_component(&HasTiles);
            }
            "imagelayer" => {
                // Before 0.15, this was the offset.
                offset += element.vector("x", "y", 0.0)?;
                if let Some(sprite) = tilesets::image(element)? {
                    layer.attach_with_marker(sprite, &HasSprite);
                }
            }
            _ => {}
        }
        layer.position = Some(y_up(offset).extend(0.0));
        for object in element.all("object") {
            self.counts.objects += 1;
            if self.counts.objects > MAX_OBJECTS {
                return Err(object.error(too_many()));
            }
            layer.children.push(self.objects.read(object, &mut self.components, self.import)?);
        }
        Ok(layer)
    }

    fn tiles(&mut self, element: Element<'_>) -> Result<TileLayer> {
        let Objects { grid, tilesets, .. } = &self.objects;
        // Cells are counted while still compact, so that a layer with too many is refused cheaply.
        let mut painted = Vec::new();
        cells::read(element, &mut self.counts.cells, |cell, global_id| {
            self.counts.tiles += 1;
            if self.counts.tiles > MAX_OBJECTS {
                return Err(element.error("the map passes the limit of 10 million painted tiles"));
            }
            painted.push((cell, global_id));
            Ok(())
        })?;
        let mut tiles = Vec::with_capacity(painted.len());
        for (cell, global_id) in painted {
            let Some(found) = tilesets.find(global_id, element)? else { continue };
            tiles.push(Tile {
                cell,
                stack: 0,
                position: y_up(grid.centre(cell)),
                tileset: found.tileset as u32,
                index: found.index,
                flip: found.flip,
                opacity: 1.0,
            });
        }
        tiles.stable_sort_by_key(|tile| (tile.cell.y, tile.cell.x));
        if let Some([tile, _]) = tiles.array_windows().find(|[first, second]| first.cell == second.cell) {
            return Err(element.error(format!("two chunks both paint the cell {}", tile.cell)));
        }
        let missing = tiles.iter().find(|tile| tilesets.0[tile.tileset as usize].1.lacks(tile.index));
        if let Some(&Tile { cell, index, tileset, .. }) = missing {
            let name = &tilesets.0[tileset as usize].1.tileset.name;
            let warning = element
                .spot()
                .warning(format!("the cell {cell} has tile {index}, which the tileset `{name}` lacks"));
            self.import.report(warning.with_help("paint over it, and any others like it"));
        }
        Ok(TileLayer {
            orientation: grid.orientation,
            cell_size: grid.cell_size,
            size: element.counts("width", "height")?,
            tiles,
            values: Vec::new(),
            tilesets: tilesets.0.iter().map(|(_, read)| read.tileset.clone()).collect(),
            order: self.counts.tile_layers,
        })
    }
}
