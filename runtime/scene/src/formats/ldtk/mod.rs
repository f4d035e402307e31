//! LDtk's `.ldtk` projects, with their separate level files, as scenes.
//!
//! `definitions` reads the tilesets and the names of int grid values. This file then walks worlds, levels, layers and
//! entities, with `tiles` for what is painted and `fields` for what is typed.

mod definitions;
mod fields;
mod tiles;

use definitions::{Definitions, vector};
use fields::PointGrid;
use glam::Vec2;
use kiln_ecs_base::diagnostic::Result;

use super::json::{Json, Origin};
use crate::formats::properties::{Components, y_up};
use crate::import::{Import, ImportedObject, importer};
use crate::imported::{Appearance, HasShape, HasSprite, HasTiles, Shape, Sprite};
use crate::syntax::shortened;

#[importer("ldtk")]
fn import_ldtk(import: &mut Import<'_>) -> Result<ImportedObject> {
    let source = import.source();
    let origin = Origin { source: &source, is_text: true };
    let value = origin.parse(source.text()?)?;
    let project = Json::new(&value, origin);
    let version = project.require("jsonVersion")?;
    if !version.text()?.starts_with("1.") {
        let message =
            format!("the project is from LDtk {}, and this program reads LDtk 1", shortened(version.text()?));
        return Err(version.fault(message).with_help("open it in LDtk 1, and save it"));
    }
    read_project(project, import)
}

fn read_project(project: Json<'_>, import: &mut Import<'_>) -> Result<ImportedObject> {
    let mut reader = Levels {
        definitions: Definitions::of(project)?,
        components: Components::new(import.types),
        default_cell_size: project.optional("defaultGridSize")?.unwrap_or(16.0),
        import,
    };
    let mut root = ImportedObject::new(project.spot());
    // The id makes this object a prefab's root however many levels there are, so adding a level changes no guid.
    root.id = Some("project".to_owned());
    root.children = reader.levels_in(project)?;
    for world in project.list("worlds")? {
        root.children
            .push(ImportedObject { children: reader.levels_in(world)?, ..named(world, "identifier")? });
    }
    Ok(root)
}

fn named(written: Json<'_>, name_key: &str) -> Result<ImportedObject> {
    let mut object = ImportedObject::new(written.spot());
    object.name = Some(written.required(name_key)?);
    object.id = written.optional("iid")?;
    Ok(object)
}

struct Levels<'i, 's> {
    import: &'i mut Import<'s>,
    definitions: Definitions,
    components: Components<'s>,
    default_cell_size: f32,
}

impl Levels<'_, '_> {
    fn levels_in(&mut self, world: Json<'_>) -> Result<Vec<ImportedObject>> {
        // The levels of a linear layout have no position of their own, so they are laid end to end.
        let direction = match world.get("worldLayout").map(Json::text).transpose()? {
            Some("LinearHorizontal") => Some(Vec2::X),
            Some("LinearVertical") => Some(Vec2::Y),
            _ => None,
        };
        let mut next = Vec2::ZERO;
        let mut levels = Vec::new();
        for level in world.list("levels")? {
            let corner = if direction.is_some() { next } else { vector(level, "worldX", "worldY")? };
            next += direction.unwrap_or_default() * vector(level, "pxWid", "pxHei")?;
            levels.push(
                match level.get("externalRelPath").filter(|_| level.get("layerInstances").is_none()) {
                    Some(path) => self.separate_level(path, corner)?,
                    None => self.level(level, corner)?,
                },
            );
        }
        Ok(levels)
    }

    fn separate_level(&mut self, path: Json<'_>, corner: Vec2) -> Result<ImportedObject> {
        let source = self.import.open(path.text()?, &path.spot())?;
        let origin = Origin { source: &source, is_text: true };
        let value = origin.parse(source.text()?)?;
        self.level(Json::new(&value, origin), corner)
    }

    fn level(&mut self, written: Json<'_>, corner: Vec2) -> Result<ImportedObject> {
        let mut level = named(written, "identifier")?;
        level.position = Some(y_up(corner).extend(0.0));
        let class = level.name.clone().filter(|name| self.components.knows(name));
        let fields = fields::read(written, PointGrid { corner, cell_size: self.default_cell_size })?;
        self.components.add_to(&mut level, class.as_deref(), &fields);
        if let Some(path) = written.get("bgRelPath") {
            let image = Some(self.import.source().path_from_scene(path.text()?));
            level.attach_with_marker(Sprite { image, ..Sprite::default() }, &HasSprite);
        }
        // LDtk lists the topmost layer first. Tiled lists it last, which is the order to draw in.
        let mut tile_layers = 0;
        for layer in written.list("layerInstances")?.rev() {
            level.children.push(self.layer(layer, corner, tile_layers)?);
            tile_layers += u32::from(has_tiles(layer)?);
        }
        Ok(level)
    }

    fn layer(&mut self, written: Json<'_>, level_corner: Vec2, order: u32) -> Result<ImportedObject> {
        let mut layer = named(written, "__identifier")?;
        let offset = vector(written, "__pxTotalOffsetX", "__pxTotalOffsetY")?;
        layer.position = Some(y_up(offset).extend(0.0));
        let class = layer.name.clone().filter(|name| self.components.knows(name));
        self.components.add_to(&mut layer, class.as_deref(), &[]);
        let appearance = Appearance {
            is_visible: written.optional("visible")?.unwrap_or(true),
            opacity: written.optional("__opacity")?.unwrap_or(1.0),
            parallax: 1.0
                - self.definitions.layer(written)?.map_or(Vec2::ZERO, |definition| definition.parallax),
            ..Appearance::default()
        };
        if appearance != Appearance::default() {
            layer.attach(appearance);
        }
        let grid_size = written.require("__gridSize")?;
        let cell_size = grid_size.decode::<u32>()? as f32;
        if cell_size == 0.0 {
            return Err(grid_size.fault("a layer's grid cannot have a size of 0"));
        }
        if has_tiles(written)? {
            layer.attach_with_marker(tiles::read(written, cell_size, order, &self.definitions)?, &HasTiles);
        }
        let grid = PointGrid { corner: level_corner + offset, cell_size };
        for entity in written.list("entityInstances")? {
            layer.children.push(self.entity(entity, grid)?);
        }
        Ok(layer)
    }

    fn entity(&mut self, written: Json<'_>, grid: PointGrid) -> Result<ImportedObject> {
        let mut entity = named(written, "__identifier")?;
        entity.position = Some(y_up(written.required("px")?).extend(0.0));
        let class = entity.name.clone();
        self.components.add_to(&mut entity, class.as_deref(), &fields::read(written, grid)?);
        let size = vector(written, "width", "height")?;
        let pivot = written.optional("__pivot")?.unwrap_or(Vec2::ZERO);
        let min = Vec2::ZERO - Vec2::new(pivot.x, 1.0 - pivot.y) * size;
        entity.attach_with_marker(Shape::Rectangle { min, max: min + size }, &HasShape);
        if let Some(rectangle) = written.get("__tile") {
            entity.attach_with_marker(self.definitions.sprite(rectangle)?, &HasSprite);
        }
        Ok(entity)
    }
}

fn has_tiles(layer: Json<'_>) -> Result<bool> {
    Ok(layer.require("__type")?.text()? != "Entities")
}
