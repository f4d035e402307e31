//! What the levels of a project share.

use std::sync::Arc;

use foldhash::HashMap;
use glam::{UVec2, Vec2};
use kiln_ecs_base::diagnostic::Result;

use crate::formats::json::Json;
use crate::import::Import;
use crate::imported::{Properties, Sprite, TileInfo, Tileset, Tilesets};

/// The name of an int grid value, and that of its group.
pub(super) type ValueNames = (Option<Arc<str>>, Option<Arc<str>>);

#[derive(Default)]
pub(super) struct LayerDefinition {
    pub(super) value_names: HashMap<i32, ValueNames>,
    /// As LDtk has it: 0 scrolls with the world.
    pub(super) parallax: Vec2,
    /// Whether the layer shrinks with its parallax.
    pub(super) is_scaled: bool,
    /// The point of a tile that lies at the same point of its cell, from the top left.
    pub(super) tile_pivot: Vec2,
}

impl LayerDefinition {
    fn of(layer: Json<'_>) -> Result<Self> {
        let name =
            |owner: Json<'_>| owner.get("identifier").map(|name| name.text().map(Arc::from)).transpose();
        let mut groups = HashMap::default();
        for group in layer.list("intGridValuesGroups")? {
            groups.insert(group.optional::<i64>("uid")?, name(group)?);
        }
        let mut value_names = HashMap::default();
        // Early versions numbered the values by their place.
        for (value, place) in layer.list("intGridValues")?.zip(1..) {
            let group = groups.get(&value.optional("groupUid")?).cloned().flatten();
            value_names.insert(value.optional("value")?.unwrap_or(place), (name(value)?, group));
        }
        Ok(Self {
            value_names,
            parallax: vector(layer, "parallaxFactorX", "parallaxFactorY")?,
            is_scaled: layer.optional("parallaxScaling")?.unwrap_or(true),
            tile_pivot: vector(layer, "tilePivotX", "tilePivotY")?,
        })
    }

    pub(super) fn scale(&self) -> f32 {
        const SMALLEST: f32 = 0.01;
        if self.is_scaled { (1.0 - self.parallax.x).max(SMALLEST) } else { 1.0 }
    }
}

/// The project's layers, entities and tilesets, by `uid`.
#[derive(Default)]
pub(super) struct Definitions<'v> {
    /// Each alone in its list, which its layers share.
    tilesets: HashMap<i64, Tilesets>,
    layers: HashMap<i64, LayerDefinition>,
    entities: HashMap<i64, Json<'v>>,
    unknown_layer: LayerDefinition,
}

impl<'v> Definitions<'v> {
    pub(super) fn of(project: Json<'v>, import: &Import<'_>) -> Result<Self> {
        let mut definitions = Self::default();
        let Some(written) = project.get("defs") else { return Ok(definitions) };
        for tileset in written.list("tilesets")? {
            let alone = Tilesets::new(vec![Arc::new(read_tileset(tileset, import)?)]);
            definitions.tilesets.insert(tileset.required("uid")?, alone);
        }
        for layer in written.list("layers")? {
            definitions.layers.insert(layer.required("uid")?, LayerDefinition::of(layer)?);
        }
        for entity in written.list("entities")? {
            definitions.entities.insert(entity.required("uid")?, entity);
        }
        Ok(definitions)
    }

    pub(super) fn layer(&self, instance: Json<'_>) -> Result<&LayerDefinition> {
        let found = instance.optional("layerDefUid")?.and_then(|uid: i64| self.layers.get(&uid));
        Ok(found.unwrap_or(&self.unknown_layer))
    }

    pub(super) fn entity(&self, instance: Json<'_>) -> Result<Option<Json<'v>>> {
        Ok(instance.optional("defUid")?.and_then(|uid: i64| self.entities.get(&uid).copied()))
    }

    pub(super) fn tileset(&self, uid: Json<'_>) -> Result<&Tilesets> {
        let number = uid.decode::<i64>()?;
        self.tilesets.get(&number).ok_or_else(|| uid.fault(format!("the project has no tileset {number}")))
    }

    /// The picture that a rectangle of a tileset gives.
    pub(super) fn sprite(&self, rectangle: Json<'_>) -> Result<Sprite> {
        // Before 1.0, it was a list.
        let (corner, size) = match rectangle.optional::<[f32; 4]>("srcRect")? {
            Some([x, y, width, height]) => (Vec2::new(x, y), Vec2::new(width, height)),
            None => (vector(rectangle, "x", "y")?, vector(rectangle, "w", "h")?),
        };
        Ok(Sprite {
            image: self.tileset(rectangle.require("tilesetUid")?)?[0].image.clone(),
            corner: corner.as_uvec2(),
            size: size.as_uvec2(),
            ..Sprite::default()
        })
    }
}

/// Two numbers, each of which is zero if it is left out.
pub(super) fn vector(owner: Json<'_>, x: &str, y: &str) -> Result<Vec2> {
    Ok(Vec2::new(owner.optional(x)?.unwrap_or(0.0), owner.optional(y)?.unwrap_or(0.0)))
}

fn read_tileset(written: Json<'_>, import: &Import<'_>) -> Result<Tileset> {
    let path = written.get("relPath").map(Json::text).transpose()?;
    let mut tileset = Tileset {
        name: written.optional("identifier")?.unwrap_or_default(),
        image: path.map(|path| written.spot().source().path_from_scene(path)),
        tile_size: UVec2::splat(written.required("tileGridSize")?),
        columns: written.optional("__cWid")?.unwrap_or(0),
        margin: written.optional("padding")?.unwrap_or(0),
        spacing: written.optional("spacing")?.unwrap_or(0),
        properties: Properties {
            tags: written.optional("tags")?.unwrap_or_default(),
            ..Properties::default()
        },
        ..Tileset::default()
    };
    if tileset.columns == 0 {
        let usable =
            written.optional::<u32>("pxWid")?.unwrap_or(0).saturating_sub(tileset.margin.saturating_mul(2));
        tileset.columns = usable.div_ceil(tileset.tile_size.x.saturating_add(tileset.spacing).max(1));
    }
    for tag in written.list("enumTags")? {
        let name = tag.require("enumValueId")?.text()?;
        import.reserve(
            (tag.list("tileIds")?.len() * (name.len() + size_of::<TileInfo>())) as u64,
            &tag.spot(),
        )?;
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
