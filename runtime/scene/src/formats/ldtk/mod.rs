//! LDtk's `.ldtk` projects, with their separate level files, as scenes.
//!
//! `definitions` reads the tilesets and the names of int grid values. This file then walks worlds, levels, layers and
//! entities, with `tiles` for what is painted, `fields` for what is typed and `pictures` for other images.

mod definitions;
mod fields;
mod pictures;
mod tiles;

use definitions::{Definitions, vector};
use fields::PointGrid;
use foldhash::HashSet;
use glam::{Vec2, Vec3};
use kiln_ecs_base::diagnostic::Result;

use super::json::{Json, Origin};
use crate::formats::components::{Components, Written, attach_appearance, read_objects};
use crate::formats::properties::{parse_color, unit_color, y_up};
use crate::handles::FileId;
use crate::import::{Import, ImportedObject, importer};
use crate::imported::{Appearance, HasLevel, HasShape, HasSprite, HasTiles, Layer, Level, Neighbour, Shape};
use crate::syntax::shortened;

/// The major and minor numbers of the versions that are read. Earlier ones lay out their cells in other ways.
const VERSIONS: std::ops::Range<(u32, u32)> = (0, 8)..(2, 0);

#[importer("ldtk")]
fn import_ldtk(import: &mut Import<'_>) -> Result<ImportedObject> {
    let source = import.source();
    let origin = Origin::new(&source, true);
    let value = origin.parse(source.text()?, import)?;
    let project = Json::new(&value, &origin);
    let version = project.require("jsonVersion")?;
    let mut numbers = version.text()?.split('.').map_while(|number| number.parse().ok());
    if !numbers.next().zip(numbers.next()).is_some_and(|numbers| VERSIONS.contains(&numbers)) {
        let version_text = shortened(version.text()?);
        let message =
            format!("the project is from LDtk {version_text}, and this program reads LDtk 0.8 to 1");
        return Err(version.fault(message).with_help("open it in LDtk 1, and save it"));
    }
    read_objects(import, |import, components| read_project(project, import, components))
}

fn read_project<'s>(
    project: Json<'_>,
    import: &mut Import<'s>,
    components: &mut Components<'s>,
) -> Result<ImportedObject> {
    let mut reader = Levels {
        definitions: Definitions::of(project, import)?,
        default_cell_size: project.optional("defaultGridSize")?.unwrap_or(16.0),
        level_files: HashSet::default(),
        components,
        import,
    };
    let mut root = ImportedObject::new(project.spot());
    // The id makes this object a prefab's root however many levels there are, so adding a level changes no guid.
    root.id = Some("project".to_owned());
    root.children = reader.levels_in(project)?;
    for world in project.list("worlds")? {
        let object = reader.named(world, "identifier")?;
        root.children.push(ImportedObject { children: reader.levels_in(world)?, ..object });
    }
    Ok(root)
}

struct Levels<'i, 's> {
    import: &'i mut Import<'s>,
    components: &'i mut Components<'s>,
    definitions: Definitions<'i>,
    default_cell_size: f32,
    level_files: HashSet<FileId>,
}

impl Levels<'_, '_> {
    fn named(&mut self, written: Json<'_>, name_key: &str) -> Result<ImportedObject> {
        let mut object = ImportedObject::new(written.spot());
        object.name = Some(written.required(name_key)?);
        object.id = written.optional("iid")?.map(|id| self.components.unique_id(id));
        Ok(object)
    }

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
        if !self.level_files.insert(source.file()) {
            let fault = path.fault(format!("two levels name the file `{}`", shortened(path.text()?)));
            return Err(
                fault.with_help("each level has a file of its own, so save the project with LDtk again")
            );
        }
        let origin = Origin::new(&source, true);
        let value = origin.parse(source.text()?, self.import)?;
        self.level(Json::new(&value, &origin), corner)
    }

    fn level(&mut self, written: Json<'_>, corner: Vec2) -> Result<ImportedObject> {
        let mut level = self.named(written, "identifier")?;
        level.position = Some(y_up(corner).extend(0.0));
        let name = level.name.clone().filter(|name| self.components.knows(name));
        let grid = PointGrid { corner, cell_size: self.default_cell_size, layer_scale: None };
        let lists = &[&fields::read(written, grid)?];
        self.components
            .add_to(&mut level, Written { type_name: name.as_deref(), lists, ..Written::default() });
        let details = details_of(written)?;
        let size = details.size;
        level.attach_with_marker(details, &HasLevel);
        if let Some(path) = written.get("bgRelPath") {
            let sprite = pictures::background(written, self.import.source().path_from_scene(path.text()?))?;
            // A backdrop is nothing to collide with, so it has no `HasShape`.
            level.attach(Shape::Rectangle { min: sprite.min, max: sprite.max });
            level.attach_with_marker(sprite, &HasSprite);
        }
        self.import.reserve(level.cost(), &level.spot)?;
        // LDtk lists the topmost layer first. Tiled lists it last, which is the order to draw in.
        let mut tile_layers = 0;
        for (layer, order) in written.list("layerInstances")?.rev().zip(0..) {
            let mut object = self.layer(layer, corner, size, tile_layers)?;
            object.attach(Layer { order, is_sorted_by_y: false });
            level.children.push(object);
            tile_layers += u32::from(has_tiles(layer)?);
        }
        Ok(level)
    }

    fn layer(
        &mut self,
        written: Json<'_>,
        level_corner: Vec2,
        level_size: Vec2,
        order: u32,
    ) -> Result<ImportedObject> {
        let mut layer = self.named(written, "__identifier")?;
        let offset = vector(written, "__pxTotalOffsetX", "__pxTotalOffsetY")?;
        layer.position = Some(y_up(offset).extend(0.0));
        let name = layer.name.clone().filter(|name| self.components.knows(name));
        self.components.add_to(&mut layer, Written { type_name: name.as_deref(), ..Written::default() });
        let definition = self.definitions.layer(written)?;
        let scale = definition.scale();
        layer.scale = (scale != 1.0).then(|| Vec3::splat(scale));
        let turns_about_middle = !definition.is_scaled && definition.parallax != Vec2::ZERO;
        let appearance = Appearance {
            is_visible: written.optional("visible")?.unwrap_or(true),
            opacity: written.optional("__opacity")?.unwrap_or(1.0),
            parallax: 1.0 - definition.parallax,
            parallax_origin: if turns_about_middle { y_up(level_size / 2.0) } else { Vec2::ZERO },
            ..Appearance::default()
        };
        attach_appearance(&mut layer, appearance);
        let grid_size = written.require("__gridSize")?;
        let cell_size = grid_size.decode::<u32>()? as f32;
        if cell_size == 0.0 {
            return Err(grid_size.fault("a layer's grid cannot have a size of 0"));
        }
        if has_tiles(written)? {
            let tiles = tiles::read(written, cell_size, order, &self.definitions, self.import)?;
            layer.attach_with_marker(tiles, &HasTiles);
        }
        self.import.reserve(layer.cost(), &layer.spot)?;
        let grid = PointGrid { corner: level_corner + offset, cell_size, layer_scale: Some(scale) };
        for entity in written.list("entityInstances")? {
            layer.children.push(self.entity(entity, grid)?);
        }
        Ok(layer)
    }

    fn entity(&mut self, written: Json<'_>, grid: PointGrid) -> Result<ImportedObject> {
        let mut entity = self.named(written, "__identifier")?;
        entity.position = Some(y_up(written.required("px")?).extend(0.0));
        let name = entity.name.clone();
        let tags = written.optional("__tags")?.unwrap_or_default();
        let lists = &[&fields::read(written, grid)?];
        self.components.add_to(&mut entity, Written { type_name: name.as_deref(), class: None, tags, lists });
        let size = vector(written, "width", "height")?;
        let pivot = written.optional("__pivot")?.unwrap_or(Vec2::ZERO);
        let (min, max) = pictures::around_pivot(size, pivot);
        entity.attach_with_marker(Shape::Rectangle { min, max }, &HasShape);
        if let Some(rectangle) = written.get("__tile") {
            let definition = self.definitions.entity(written)?;
            let sprite = pictures::fit(self.definitions.sprite(rectangle)?, size, pivot, definition)?;
            self.import.reserve(sprite.image.as_ref().map_or(0, String::len) as u64, &entity.spot)?;
            entity.attach_with_marker(sprite, &HasSprite);
            let opacity = definition.map(|definition| definition.optional("tileOpacity")).transpose()?;
            let opacity = opacity.flatten().unwrap_or(1.0);
            attach_appearance(&mut entity, Appearance { opacity, ..Appearance::default() });
        }
        self.import.reserve(entity.cost(), &entity.spot)?;
        Ok(entity)
    }
}

fn details_of(level: Json<'_>) -> Result<Level> {
    let mut neighbours = Vec::new();
    for written in level.list("__neighbours")? {
        // Before 1.0, levels had no `iid`.
        if let Some(id) = written.optional("levelIid")? {
            neighbours.push(Neighbour { id, direction: written.required("dir")? });
        }
    }
    let background = level.get("__bgColor").map(Json::text).transpose()?;
    Ok(Level {
        size: vector(level, "pxWid", "pxHei")?,
        background: background.and_then(parse_color).map(unit_color),
        depth: level.optional("worldDepth")?.unwrap_or(0),
        neighbours,
    })
}

fn has_tiles(layer: Json<'_>) -> Result<bool> {
    Ok(layer.require("__type")?.text()? != "Entities")
}
