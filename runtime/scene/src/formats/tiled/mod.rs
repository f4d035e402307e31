//! Tiled's maps, with their tilesets, templates and project, as scenes.
//!
//! `file` opens each file, and `xml` or `json` makes one tree of `element`s of it. `project` and `tilesets` are read
//! first. This file then walks the layers, with `cells` for the data of tile layers and `objects` for the rest.
//! Everything is in the editor's pixels, with y down, until it is stored in what a baker sees.
//!
//! The `tiled` crate is not used: its errors have no line, and it decompresses without a limit.

mod cells;
mod element;
mod file;
mod grid;
mod json;
mod objects;
mod outline;
mod project;
mod settings;
mod templates;
mod tilesets;
mod xml;

use std::sync::Arc;

use element::Element;
use glam::{BVec2, IVec2, UVec2, Vec2};
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::sorting::StableSort;
use objects::Objects;
use settings::appearance;
use templates::Templates;
use tilesets::TilesetReader;

use crate::budget::cost;
use crate::formats::components::{Components, Written, attach_appearance, read_objects};
use crate::formats::properties::{unit_color, y_up};
use crate::import::{Import, ImportedObject, importer};
use crate::imported::{
    Appearance, Fill, HasLevel, HasSprite, HasTiles, Layer, Level, Shape, Tile, TileLayer, Tilesets,
};

#[importer("tmx", "tmj")]
fn import_tiled(import: &mut Import<'_>) -> Result<ImportedObject> {
    file::with_root(&import.source(), "map", import, |map, import| {
        read_objects(import, |import, components| read_map(map, import, components))
    })
}

fn read_map<'s>(
    map: Element<'_>,
    import: &mut Import<'s>,
    components: &mut Components<'s>,
) -> Result<ImportedObject> {
    let objects = Objects::of(map, TilesetReader::new(Templates::new(project::read(import)?)), import)?;
    let is_infinite = map.flag("infinite")? == Some(true);
    let mut reader = Layers {
        tilesets: Tilesets::new(objects.tilesets.0.iter().map(|(_, read)| read.tileset.clone()).collect()),
        parallax_origin: y_up(map.vector("parallaxoriginx", "parallaxoriginy", 0.0)?),
        infinite_size: is_infinite.then(|| map.counts("width", "height")).transpose()?,
        objects,
        components,
        import,
        layers: 0,
        tile_layers: 0,
    };
    let mut root = reader.with_components(map)?;
    // The id makes this object a prefab's root however many layers there are, so adding a layer changes no guid.
    root.id = Some("map".to_owned());
    if let Some(color) = map.color("backgroundcolor")? {
        let cells = map.counts("width", "height")?.as_ivec2().max(IVec2::ZERO);
        let size = reader.objects.grid.extent(cells);
        root.attach_with_marker(
            Level { size, background: Some(unit_color(color)), ..Level::default() },
            &HasLevel,
        );
    }
    root.children = reader.layers_in(map)?;
    Ok(root)
}

struct Layers<'i, 's> {
    import: &'i mut Import<'s>,
    components: &'i mut Components<'s>,
    objects: Objects,
    tilesets: Tilesets,
    parallax_origin: Vec2,
    /// The size of an infinite map. XML repeats it for each layer, but JSON gives the bounds of the layer's chunks.
    infinite_size: Option<UVec2>,
    /// How many have been read so far.
    layers: u32,
    tile_layers: u32,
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

    /// The object of a map or a layer, with what its class and properties give.
    fn with_components(&mut self, element: Element<'_>) -> Result<ImportedObject> {
        let mut object = ImportedObject::new(element.spot());
        let types = &self.objects.reader.templates.types;
        let type_name = element.class();
        let class = type_name.map(Arc::from);
        let lists = &[types.defaults_of(type_name), &types.properties(element, self.import)?];
        self.components
            .add_to(&mut object, Written { type_name, class: class.as_ref(), lists, ..Written::default() });
        self.import.reserve(object.cost(), &object.spot)?;
        Ok(object)
    }

    #[inline(never)] // Keeps the frames of the recursion small.
    fn layer(&mut self, element: Element<'_>) -> Result<ImportedObject> {
        let mut layer = self.with_components(element)?;
        layer.name = element.text("name").map(str::to_owned);
        // Tiled numbers layers and objects separately.
        let id = element.integer::<u32>("id")?.filter(|&id| id != 0);
        layer.id = id.map(|id| self.components.unique_id(format!("layer {id}")));
        let mut offset = element.vector("offsetx", "offsety", 0.0)?;
        let mut shown = appearance(element, Appearance::default())?;
        if shown.parallax != Vec2::ONE {
            shown.parallax_origin = self.parallax_origin;
        }
        attach_appearance(&mut layer, shown);
        let is_sorted_by_y = element.name() == "objectgroup" && element.text("draworder") != Some("index");
        layer.attach(Layer { order: self.layers, is_sorted_by_y });
        self.layers += 1;
        match element.name() {
            "layer" => {
                layer.attach_with_marker(self.tiles(element)?, &HasTiles);
                self.tile_layers += 1;
            }
            "imagelayer" => {
                // Before 0.15, this was the offset.
                if offset == Vec2::ZERO {
                    offset = element.vector("x", "y", 0.0)?;
                }
                self.attach_image(element, &mut layer)?;
            }
            _ => {}
        }
        layer.position = Some(y_up(offset).extend(0.0));
        for object in element.all("object") {
            layer.children.push(self.objects.read(object, self.components, self.import)?);
        }
        Ok(layer)
    }

    fn attach_image(&mut self, element: Element<'_>, layer: &mut ImportedObject) -> Result<()> {
        let sprite = tilesets::image(element, true, self.import)?;
        // JSON gives a layer that has no image an empty path.
        let Some(mut sprite) = sprite.filter(|sprite| sprite.image.is_some()) else { return Ok(()) };
        let size = sprite.size.as_vec2();
        (sprite.min, sprite.max) = (y_up(size * Vec2::Y), size * Vec2::X);
        let repeats =
            BVec2::new(element.flag("repeatx")? == Some(true), element.flag("repeaty")? == Some(true));
        if repeats.any() {
            sprite.fill = Fill::Endless(repeats);
        }
        // A backdrop is nothing to collide with, so it has no `HasShape`.
        layer.attach(Shape::Rectangle { min: sprite.min, max: sprite.max });
        layer.attach_with_marker(sprite, &HasSprite);
        Ok(())
    }

    fn tiles(&mut self, element: Element<'_>) -> Result<TileLayer> {
        const TILES_PER_CHARGE: usize = 1024;
        let Objects { grid, tilesets, .. } = &self.objects;
        // Cells are charged while still compact, so that a layer with too many is refused cheaply.
        let mut painted = Vec::new();
        let charge = |tiles: usize| self.import.reserve(tiles as u64 * cost::TILE, &element.spot());
        cells::read(element, self.import, |cell, global_id| {
            painted.push((cell, global_id));
            if painted.len() % TILES_PER_CHARGE == 0 { charge(TILES_PER_CHARGE) } else { Ok(()) }
        })?;
        charge(painted.len() % TILES_PER_CHARGE)?;
        // Early versions of Tiled could move a layer by whole cells.
        let shift = element.vector("x", "y", 0.0)?.as_ivec2();
        let mut tiles = Vec::with_capacity(painted.len());
        for (cell, global_id) in painted {
            let Some(found) = tilesets.find(global_id, element)? else { continue };
            tiles.push(Tile {
                cell,
                stack: 0,
                position: y_up(grid.centre(cell.saturating_add(shift))),
                tileset: found.tileset as u32,
                index: found.index,
                flip: found.flip,
                opacity: 1.0,
            });
        }
        let row_and_column = |tile: &Tile| (tile.cell.y, tile.cell.x);
        if !tiles.is_sorted_by_key(row_and_column) {
            tiles.stable_sort_by_key(row_and_column);
        }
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
            size: self.infinite_size.map_or_else(|| element.counts("width", "height"), Ok)?,
            tiles,
            values: Vec::new(),
            tilesets: self.tilesets.clone(),
            order: self.tile_layers,
            pivot: Vec2::ZERO,
            pin: y_up(grid.pin()),
            is_reversed: grid.is_reversed,
        })
    }
}
