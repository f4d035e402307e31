//! Objects, and the templates and tiles that they inherit from.

use std::rc::Rc;

use foldhash::HashMap;
use glam::{Vec2, Vec3};
use kiln_ecs_base::diagnostic::Result;

use super::grid::Grid;
use super::outline::Outline;
use super::settings::{appearance, attach_appearance, overlay, properties};
use super::tilesets::{ReadTileset, TilesetFiles, Tilesets};
use super::xml::{Element, with_root};
use crate::formats::properties::{Components, Property, y_up};
use crate::import::{Import, ImportedObject};
use crate::imported::{Appearance, Flip, HasShape, HasSprite, Orientation, Shape, Sprite};
use crate::pose::Rotation;

/// All that an `<object>` can inherit from a template.
#[derive(Clone, Default)]
struct Inheritable {
    name: Option<String>,
    class: Option<String>,
    size: Vec2,
    /// The rotation, clockwise.
    degrees: f32,
    outline: Outline,
    tile: Option<ObjectTile>,
    appearance: Appearance,
    properties: Vec<Property>,
}

#[derive(Clone)]
struct ObjectTile {
    tileset: Rc<ReadTileset>,
    index: u32,
    flip: Flip,
}

impl Inheritable {
    /// Overrides these values with the ones that `object` sets. Its tile is looked up in `tilesets`.
    fn overlaid(mut self, object: Element<'_>, tilesets: &Tilesets) -> Result<Self> {
        self.name = object.text("name").map(str::to_owned).or(self.name);
        self.class = object.class().map(str::to_owned).or(self.class);
        self.size.x = object.float("width")?.unwrap_or(self.size.x);
        self.size.y = object.float("height")?.unwrap_or(self.size.y);
        self.degrees = object.float("rotation")?.unwrap_or(self.degrees);
        self.outline = Outline::of(object)?.unwrap_or(self.outline);
        self.appearance = appearance(object, self.appearance)?;
        if let Some(found) = tilesets.find(object.integer("gid")?.unwrap_or(0), object)? {
            let tileset = tilesets.0[found.tileset].1.clone();
            self.tile = Some(ObjectTile { tileset, index: found.index, flip: found.flip });
        }
        overlay(&mut self.properties, properties(object)?);
        Ok(self)
    }
}

/// Reads the objects of one map.
pub struct Objects {
    pub(super) grid: Grid,
    pub(super) tilesets: Tilesets,
    tileset_files: TilesetFiles,
    /// The templates read so far, by their path from the map.
    templates: HashMap<String, Inheritable>,
}

impl Objects {
    pub(super) fn of(map: Element<'_>, import: &mut Import<'_>) -> Result<Self> {
        let mut tileset_files = TilesetFiles::default();
        let tilesets = Tilesets::of(map, &mut tileset_files, import)?;
        Ok(Self { grid: Grid::of(map)?, tilesets, tileset_files, templates: HashMap::default() })
    }

    fn template(&mut self, object: Element<'_>, import: &mut Import<'_>) -> Result<Inheritable> {
        let Some(path) = object.text("template") else { return Ok(Inheritable::default()) };
        let key = object.source.path_from_import(path);
        if let Some(known) = self.templates.get(&key) {
            return Ok(known.clone());
        }
        let values = with_root(&import.open(path, &object.spot_of("template"))?, "template", |template| {
            let tilesets = Tilesets::of(template, &mut self.tileset_files, import)?;
            let object =
                template.child("object").ok_or_else(|| template.error("the template has no `<object>`"))?;
            Inheritable::default().overlaid(object, &tilesets)
        })?;
        self.templates.insert(key, values.clone());
        Ok(values)
    }

    pub(super) fn read(
        &mut self,
        element: Element<'_>,
        components: &mut Components<'_>,
        import: &mut Import<'_>,
    ) -> Result<ImportedObject> {
        let mut values = self.template(element, import)?.overlaid(element, &self.tilesets)?;
        let mut object = ImportedObject::new(element.spot());
        object.name = values.name;
        object.id = element.integer::<u32>("id")?.filter(|&id| id != 0).map(|id| id.to_string());
        object.position = Some(y_up(self.grid.place(element.vector("x", "y", 0.0)?)).extend(0.0));
        if values.degrees != 0.0 {
            object.rotation = Some(Rotation::Degrees(Vec3::new(0.0, 0.0, -values.degrees)).to_quat());
        }
        if let Some(tile) = &values.tile {
            let info = tile.tileset.tileset.tiles.get(&tile.index);
            values.class = values.class.or_else(|| info?.class.clone());
            let inherited = tile.tileset.properties.get(&tile.index).cloned().unwrap_or_default();
            let own = std::mem::replace(&mut values.properties, inherited);
            overlay(&mut values.properties, own);
        }
        components.add_to(&mut object, values.class.as_deref(), &values.properties);
        let is_upright = self.grid.orientation != Orientation::Isometric;
        match &values.tile {
            Some(tile) => self.attach_tile(tile, values.size, &mut object),
            None => object
                .attach(values.outline.to_shape(values.size, is_upright, |point| self.grid.slant(point))),
        }
        object.add_component(&HasShape);
        attach_appearance(&mut object, values.appearance);
        Ok(object)
    }

    fn attach_tile(&self, tile: &ObjectTile, size: Vec2, object: &mut ImportedObject) {
        let tileset = &tile.tileset.tileset;
        let sprite = Sprite { flip: tile.flip, ..tileset.sprite(tile.index) };
        let natural = sprite.size.as_vec2();
        let size = Vec2::select(size.cmpeq(Vec2::ZERO), natural, size);
        let default_anchor = match self.grid.orientation {
            Orientation::Isometric => Vec2::new(0.5, 1.0),
            _ => Vec2::Y,
        };
        let anchor = tile.tileset.anchor.unwrap_or(default_anchor);
        let min = tileset.offset * size / natural.max(Vec2::ONE) - Vec2::new(anchor.x, 1.0 - anchor.y) * size;
        object.attach(Shape::Rectangle { min, max: min + size });
        object.attach_with_marker(sprite, &HasSprite);
    }
}
