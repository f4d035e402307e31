//! What the levels of a project share.

use std::sync::Arc;

use foldhash::HashMap;
use glam::{UVec2, Vec2};
use kiln_ecs_base::diagnostic::Result;

use crate::formats::json::Json;
use crate::imported::{Flip, Sprite, Tileset};

#[derive(Default)]
pub(super) struct LayerDefinition {
    pub(super) value_names: HashMap<i32, Arc<str>>,
    /// As LDtk has it: 0 scrolls with the world.
    pub(super) parallax: Vec2,
}

/// The project's layers and tilesets, by `uid`.
#[derive(Default)]
pub(super) struct Definitions {
    tilesets: HashMap<i64, Arc<Tileset>>,
    layers: HashMap<i64, LayerDefinition>,
}

impl Definitions {
    pub(super) fn of(project: Json<'_>) -> Result<Self> {
        let mut definitions = Self::default();
        let Some(written) = project.get("defs") else { return Ok(definitions) };
        for tileset in written.list("tilesets")? {
            definitions.tilesets.insert(tileset.required("uid")?, Arc::new(read_tileset(tileset)?));
        }
        for layer in written.list("layers")? {
            let mut value_names = HashMap::default();
            for value in layer.list("intGridValues")? {
                if let Some(name) = value.get("identifier") {
                    value_names.insert(value.required("value")?, name.text()?.into());
                }
            }
            let parallax = vector(layer, "parallaxFactorX", "parallaxFactorY")?;
            definitions.layers.insert(layer.required("uid")?, LayerDefinition { value_names, parallax });
        }
        Ok(definitions)
    }

    pub(super) fn layer(&self, instance: Json<'_>) -> Result<Option<&LayerDefinition>> {
        Ok(instance.optional("layerDefUid")?.and_then(|uid: i64| self.layers.get(&uid)))
    }

    pub(super) fn tileset(&self, uid: Json<'_>) -> Result<&Arc<Tileset>> {
        let number = uid.decode::<i64>()?;
        self.tilesets.get(&number).ok_or_else(|| uid.fault(format!("the project has no tileset {number}")))
    }

    /// The picture that a rectangle of a tileset gives.
    pub(super) fn sprite(&self, rectangle: Json<'_>) -> Result<Sprite> {
        Ok(Sprite {
            image: self.tileset(rectangle.require("tilesetUid")?)?.image.clone(),
            corner: vector(rectangle, "x", "y")?.as_uvec2(),
            size: vector(rectangle, "w", "h")?.as_uvec2(),
            flip: Flip::default(),
        })
    }
}

/// Two numbers, each of which is zero if it is left out.
pub(super) fn vector(owner: Json<'_>, x: &str, y: &str) -> Result<Vec2> {
    Ok(Vec2::new(owner.optional(x)?.unwrap_or(0.0), owner.optional(y)?.unwrap_or(0.0)))
}

fn read_tileset(written: Json<'_>) -> Result<Tileset> {
    let path = written.get("relPath").map(Json::text).transpose()?;
    let mut tileset = Tileset {
        name: written.optional("identifier")?.unwrap_or_default(),
        image: path.map(|path| written.spot().source().path_from_scene(path)),
        tile_size: UVec2::splat(written.required("tileGridSize")?),
        columns: written.optional("__cWid")?.unwrap_or(0),
        margin: written.optional("padding")?.unwrap_or(0),
        spacing: written.optional("spacing")?.unwrap_or(0),
        ..Tileset::default()
    };
    for tag in written.list("enumTags")? {
        let name = tag.require("enumValueId")?.text()?;
        for index in tag.list("tileIds")? {
            tileset
                .tiles
                .entry(index.decode()?)
                .or_default()
                .properties
                .insert(name.to_owned(), "true".to_owned());
        }
    }
    for custom in written.list("customData")? {
        let info = tileset.tiles.entry(custom.required("tileId")?).or_default();
        info.properties.insert("data".to_owned(), custom.required("data")?);
    }
    Ok(tileset)
}
