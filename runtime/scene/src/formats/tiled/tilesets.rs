//! Tilesets, and the global ids by which a map or a template names their tiles.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use glam::{UVec2, Vec2};
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::sorting::StableSort;

use super::element::Element;
use super::file::with_root;
use super::grid::Grid;
use super::outline::Outline;
use super::settings::{COPIES_IN_TILESET, flatten};
use super::templates::Templates;
use crate::formats::properties::{Property, PropertyList, y_up};
use crate::import::Import;
use crate::imported::{Flip, Orientation, ShapeInfo, Sprite, TileInfo, Tileset};

/// The bits of a global id below its four flags.
const ID_BITS: u32 = (1 << 28) - 1;
/// A collision shape is kept, and printed at length for the tileset's fingerprint.
const COPIES_OF_SHAPE: u64 = 16;

pub(super) struct ReadTileset {
    pub(super) tileset: Arc<Tileset>,
    /// How many tiles its image holds, if it says.
    count: Option<u32>,
    /// The point of a tile object that its position gives: (0, 0) is the top left and (1, 1) the bottom right.
    pub(super) anchor: Option<Vec2>,
    /// The class and properties that the objects of each tile inherit.
    pub(super) inherited: HashMap<u32, (Option<Arc<str>>, PropertyList)>,
}

impl ReadTileset {
    /// A tile stays on the map when its image shrinks, or it is removed from a collection.
    pub(super) fn lacks(&self, index: u32) -> bool {
        self.count.is_some_and(|count| index >= count) && !self.tileset.tiles.contains_key(&index)
    }
}

/// The tilesets of one file, in order of their first global id.
pub(super) struct TilesetList(pub(super) Vec<(u32, Rc<ReadTileset>)>);

/// What a global id means.
pub(super) struct Found {
    pub(super) tileset: usize,
    pub(super) index: u32,
    pub(super) flip: Flip,
}

impl TilesetList {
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

/// Reads tilesets, and each one that has a file of its own only once.
pub(super) struct TilesetReader {
    pub(super) templates: Templates,
    /// By their path from the map.
    files: HashMap<String, Rc<ReadTileset>>,
}

impl TilesetReader {
    pub(super) fn new(templates: Templates) -> Self {
        Self { templates, files: HashMap::default() }
    }

    pub(super) fn list_of(&mut self, owner: Element<'_>, import: &mut Import<'_>) -> Result<TilesetList> {
        let mut tilesets = Vec::new();
        for element in owner.all("tileset") {
            let tileset = match element.text("source") {
                None => self.read(element, import)?,
                Some(path) => {
                    let key = element.source.path_from_import(path);
                    if !self.files.contains_key(&key) {
                        let source = import.open(path, &element.spot_of("source"))?;
                        let read =
                            with_root(&source, "tileset", import, |root, import| self.read(root, import))?;
                        self.files.insert(key.clone(), read);
                    }
                    self.files[&key].clone()
                }
            };
            tilesets.push((element.required("firstgid")?, tileset));
        }
        tilesets.stable_sort_by_key(|(first, _)| *first);
        Ok(TilesetList(tilesets))
    }

    fn read(&mut self, element: Element<'_>, import: &mut Import<'_>) -> Result<Rc<ReadTileset>> {
        let written_columns = element.integer("columns")?.filter(|&columns| columns != 0);
        let whole = image(element, written_columns.is_none(), import)?.unwrap_or_default();
        let tile_size = element.counts("tilewidth", "tileheight")?;
        let margin: u32 = element.integer("margin")?.unwrap_or(0);
        let spacing = element.integer("spacing")?.unwrap_or(0);
        // Tiled has written `columns` only since 0.15.
        let usable = whole.size.x.saturating_sub(margin).saturating_add(spacing);
        let fitting = usable.checked_div(tile_size.x.saturating_add(spacing)).unwrap_or(0);
        if let (Some(path), None, 0) = (&whole.image, written_columns, whole.size.x) {
            let message =
                format!("the size of `{path}` cannot be read, so its tiles are taken to be in one column");
            import.report(
                element
                    .spot()
                    .warning(message)
                    .with_help("save the tileset with Tiled, which writes the size"),
            );
        }
        let grid = Grid::of_tileset(element)?;
        let mut tiles = BTreeMap::new();
        let mut inherited = HashMap::default();
        for tile in element.all("tile") {
            let index = tile.required("id")?;
            let properties = self.properties_of(tile, import)?;
            tiles.insert(index, self.tile_info(tile, &properties, tile_size, grid, import)?);
            inherited.insert(index, (tile.class().map(Arc::from), properties));
        }
        let offset = element.child("tileoffset").map(|offset| offset.vector("x", "y", 0.0)).transpose()?;
        let types = &self.templates.types;
        let own = types.properties(element, import)?;
        let tileset = Tileset {
            name: element.text("name").unwrap_or_default().to_owned(),
            image: whole.image,
            tile_size,
            columns: written_columns.unwrap_or(fitting),
            margin,
            spacing,
            offset: y_up(offset.unwrap_or_default()),
            tiles,
            color_key: whole.color_key,
            fills_cell: element.choice("tilerendersize", &[("tile", false), ("grid", true)])?,
            keeps_aspect: element.choice("fillmode", &[("stretch", false), ("preserve-aspect-fit", true)])?,
            properties: types.as_text(element.class().map(Arc::from), &[&own], element, import)?,
        };
        // Tiled writes 0 if it could not open the image.
        let count = element.integer("tilecount")?.filter(|&count| count != 0 || tileset.image.is_none());
        Ok(Rc::new(ReadTileset { tileset: Arc::new(tileset), count, anchor: anchor(element)?, inherited }))
    }

    /// Before 1.1, a tile's collision group could have properties. Tiled moves them to the tile.
    fn properties_of(&self, tile: Element<'_>, import: &Import<'_>) -> Result<PropertyList> {
        let own = self.templates.types.properties(tile, import)?;
        let Some(group) = tile.child("objectgroup") else { return Ok(own) };
        Ok([self.templates.types.properties(group, import)?, own].concat().into())
    }

    fn tile_info(
        &mut self,
        tile: Element<'_>,
        properties: &PropertyList,
        tile_size: UVec2,
        grid: Grid,
        import: &mut Import<'_>,
    ) -> Result<TileInfo> {
        let sprite = image(tile, true, import)?;
        let mut info = TileInfo { class: tile.class().map(str::to_owned), sprite, ..TileInfo::default() };
        let all = self.templates.types.defaults_of(tile.class()).iter().chain(&**properties);
        import.reserve(all.clone().map(Property::bytes).fold(0, u64::saturating_add), &tile.spot())?;
        let latest = BTreeMap::from_iter(all.map(|property| (&property.name, property)));
        flatten(latest.into_values(), "", import, &mut info.properties)?;
        if let Some(sprite) = &mut info.sprite {
            let part = tile.counts("width", "height")?;
            sprite.corner = tile.counts("x", "y")?;
            sprite.size = UVec2::select(part.cmpeq(UVec2::ZERO), sprite.size, part);
            sprite.max = sprite.size.as_vec2();
        }
        // An isometric grid lies at the bottom of the picture.
        let height = match grid.orientation {
            Orientation::Isometric => grid.cell_size.y,
            _ => info.sprite.as_ref().map_or(tile_size.y, |sprite| sprite.size.y) as f32,
        };
        for object in tile.all("objectgroup").flat_map(|group| group.all("object")) {
            let values = self.templates.values_of(object, import)?;
            let from_bottom_left = grid.place(object.vector("x", "y", 0.0)?) - Vec2::Y * height;
            let (sine, cosine) = libm::sincosf((values.degrees % 360.0).to_radians());
            let place = |point| from_bottom_left + Vec2::new(cosine, sine).rotate(grid.slant(point));
            let outline = values.outline.as_deref().unwrap_or(&Outline::Rectangle);
            let shape = outline.to_shape(values.size, values.degrees == 0.0 && grid.is_upright(), place);
            let labels: usize = [&values.name, &values.class].into_iter().flatten().map(|it| it.len()).sum();
            import.reserve(
                shape.bytes() * COPIES_OF_SHAPE + labels as u64 * COPIES_IN_TILESET,
                &object.spot(),
            )?;
            let lists = [&values.inherited_properties, &values.own_properties];
            let properties = self.templates.types.as_text(values.class, &lists, object, import)?;
            info.shapes.push(shape);
            info.shape_info.push(ShapeInfo { name: values.name, properties });
        }
        for frame in tile.all("animation").flat_map(|animation| animation.all("frame")) {
            info.frames.push((frame.required("tileid")?, Duration::from_millis(frame.required("duration")?)));
        }
        Ok(info)
    }
}

/// The whole of the `<image>` in `owner`. Its file is opened only if its size is wanted and not written.
pub(super) fn image(
    owner: Element<'_>,
    is_size_wanted: bool,
    import: &mut Import<'_>,
) -> Result<Option<Sprite>> {
    let Some(image) = owner.child("image") else { return Ok(None) };
    let path = image.text("source");
    let mut size = image.counts("width", "height")?;
    if let Some(path) = path.filter(|_| is_size_wanted && size.min_element() == 0) {
        let file = import.open(path, &image.spot()).ok();
        let found = file.and_then(|file| imagesize::blob_size(file.bytes()).ok());
        size = found.map_or(size, |found| UVec2::new(found.width as u32, found.height as u32));
    }
    Ok(Some(Sprite {
        image: path.map(|path| owner.source.path_from_scene(path)),
        size,
        color_key: image.color("trans")?.map(|[red, green, blue, _]| [red, green, blue]),
        ..Sprite::default()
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
