//! Tilesets, and the global ids by which a map or a template names their tiles.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use glam::{UVec2, Vec2};
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::sorting::StableSort;

use super::outline::Outline;
use super::settings::{properties, properties_as_text};
use super::xml::{Element, with_root};
use crate::formats::properties::{Property, y_up};
use crate::import::Import;
use crate::imported::{Flip, Shape, Sprite, TileInfo, Tileset};

/// The bits of a global id below its four flags.
const ID_BITS: u32 = (1 << 28) - 1;

pub(super) struct ReadTileset {
    pub(super) tileset: Arc<Tileset>,
    /// How many tiles its image holds, if it says.
    count: Option<u32>,
    /// The point of a tile object that its position gives: (0, 0) is the top left and (1, 1) the bottom right.
    pub(super) anchor: Option<Vec2>,
    /// What tile objects inherit.
    pub(super) properties: HashMap<u32, Vec<Property>>,
}

impl ReadTileset {
    /// A tile stays on the map when its image shrinks, or it is removed from a collection.
    pub(super) fn lacks(&self, index: u32) -> bool {
        self.count.is_some_and(|count| index >= count) && !self.tileset.tiles.contains_key(&index)
    }
}

/// The tilesets that are in files of their own, by their path from the map.
pub(super) type TilesetFiles = HashMap<String, Rc<ReadTileset>>;

/// The tilesets of one file, in order of their first global id.
pub(super) struct Tilesets(pub(super) Vec<(u32, Rc<ReadTileset>)>);

/// What a global id means.
pub(super) struct Found {
    pub(super) tileset: usize,
    pub(super) index: u32,
    pub(super) flip: Flip,
}

impl Tilesets {
    pub(super) fn of(owner: Element<'_>, files: &mut TilesetFiles, import: &mut Import<'_>) -> Result<Self> {
        let mut tilesets = Vec::new();
        for element in owner.all("tileset") {
            let tileset = match element.text("source") {
                None => read(element)?,
                Some(path) => {
                    let key = element.source.path_from_import(path);
                    if !files.contains_key(&key) {
                        let source = import.open(path, &element.spot_of("source"))?;
                        files.insert(key.clone(), with_root(&source, "tileset", read)?);
                    }
                    files[&key].clone()
                }
            };
            tilesets.push((element.required("firstgid")?, tileset));
        }
        tilesets.stable_sort_by_key(|(first, _)| *first);
        Ok(Self(tilesets))
    }

    /// `None` for an empty cell. An error points at `written_in`.
    pub(super) fn find(&self, global_id: u32, written_in: Element<'_>) -> Result<Option<Found>> {
        let id = global_id & ID_BITS;
        if id == 0 {
            return Ok(None);
        }
        let tileset = self.0.partition_point(|(first, _)| *first <= id).checked_sub(1);
        let tileset = tileset.ok_or_else(|| written_in.error(format!("the tile {id} is in no tileset")))?;
        let [horizontal, vertical, diagonal, third_turn] =
            [31, 30, 29, 28].map(|bit| global_id >> bit & 1 == 1);
        let flip = Flip { horizontal, vertical, diagonal, third_turn };
        Ok(Some(Found { tileset, index: id - self.0[tileset].0, flip }))
    }
}

/// The whole of the `<image>` in `owner`.
pub(super) fn image(owner: Element<'_>) -> Result<Option<Sprite>> {
    let Some(image) = owner.child("image") else { return Ok(None) };
    Ok(Some(Sprite {
        image: image.text("source").map(|path| owner.source.path_from_scene(path)),
        size: image.counts("width", "height")?,
        ..Sprite::default()
    }))
}

fn read(element: Element<'_>) -> Result<Rc<ReadTileset>> {
    let whole = image(element)?.unwrap_or_default();
    let tile_size = element.counts("tilewidth", "tileheight")?;
    let margin: u32 = element.integer("margin")?.unwrap_or(0);
    let spacing = element.integer("spacing")?.unwrap_or(0);
    // Tiled has written `columns` only since 0.15.
    let usable = whole.size.x.saturating_sub(margin).saturating_add(spacing);
    let fitting = usable.checked_div(tile_size.x.saturating_add(spacing)).unwrap_or(0);
    let mut tiles = BTreeMap::new();
    let mut inherited = HashMap::default();
    for tile in element.all("tile") {
        let index = tile.required("id")?;
        tiles.insert(index, tile_info(tile, tile_size)?);
        inherited.insert(index, properties(tile)?);
    }
    let offset = element.child("tileoffset").map(|offset| offset.vector("x", "y", 0.0)).transpose()?;
    let tileset = Tileset {
        name: element.text("name").unwrap_or_default().to_owned(),
        image: whole.image,
        tile_size,
        columns: element.integer("columns")?.unwrap_or(fitting),
        margin,
        spacing,
        offset: y_up(offset.unwrap_or_default()),
        tiles,
    };
    Ok(Rc::new(ReadTileset {
        tileset: Arc::new(tileset),
        count: element.integer("tilecount")?,
        anchor: anchor(element)?,
        properties: inherited,
    }))
}

fn anchor(tileset: Element<'_>) -> Result<Option<Vec2>> {
    const ROW_BY_ROW: [&str; 9] =
        ["topleft", "top", "topright", "left", "center", "right", "bottomleft", "bottom", "bottomright"];
    let Some(name) = tileset.text("objectalignment").filter(|name| *name != "unspecified") else {
        return Ok(None);
    };
    let at = ROW_BY_ROW.iter().position(|known| *known == name);
    let at = at.ok_or_else(|| tileset.mismatch("objectalignment", "an alignment such as `bottomleft`"))?;
    Ok(Some(Vec2::new((at % 3) as f32, (at / 3) as f32) / 2.0))
}

fn tile_info(tile: Element<'_>, tile_size: UVec2) -> Result<TileInfo> {
    let mut info =
        TileInfo { class: tile.class().map(str::to_owned), sprite: image(tile)?, ..TileInfo::default() };
    properties_as_text(tile, "", &mut info.properties);
    if let Some(sprite) = &mut info.sprite {
        sprite.corner = tile.counts("x", "y")?;
        sprite.size.x = tile.integer("width")?.unwrap_or(sprite.size.x);
        sprite.size.y = tile.integer("height")?.unwrap_or(sprite.size.y);
    }
    let height = info.sprite.as_ref().map_or(tile_size.y, |sprite| sprite.size.y);
    for object in tile.all("objectgroup").flat_map(|group| group.all("object")) {
        info.shapes.push(collision_shape(object, height as f32)?);
    }
    for frame in tile.all("animation").flat_map(|animation| animation.all("frame")) {
        info.frames.push((frame.required("tileid")?, Duration::from_millis(frame.required("duration")?)));
    }
    Ok(info)
}

fn collision_shape(object: Element<'_>, tile_height: f32) -> Result<Shape> {
    let from_bottom_left = object.vector("x", "y", 0.0)? - Vec2::Y * tile_height;
    let degrees = object.float("rotation")?.unwrap_or(0.0);
    let (sine, cosine) = libm::sincosf((degrees % 360.0).to_radians());
    let place = |point| from_bottom_left + Vec2::new(cosine, sine).rotate(point);
    let size = object.vector("width", "height", 0.0)?;
    Ok(Outline::of(object)?.unwrap_or_default().to_shape(size, degrees == 0.0, place))
}
