//! The objects of a map, with what they have from their templates and tiles.

use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use glam::{Vec2, Vec3};
use kiln_ecs_base::diagnostic::Result;

use super::element::Element;
use super::file::with_root;
use super::grid::Grid;
use super::outline::Outline;
use super::templates::ObjectValues;
use super::tilesets::{ReadTileset, TilesetList, TilesetReader};
use crate::formats::components::{Components, Written, attach_appearance};
use crate::formats::properties::y_up;
use crate::import::{Import, ImportedObject};
use crate::imported::{Flip, Frame, HasShape, HasSprite, Orientation, Shape, ShapeInfo, Sprite, TileObject};
use crate::pose::Rotation;

struct ObjectTile {
    tileset: Rc<ReadTileset>,
    index: u32,
    flip: Flip,
}

/// What a tile object is given.
type TileLook = (Arc<Shape>, Arc<Sprite>, Arc<TileObject>);

/// Reads the objects of one map. Those that have the same template or tile, and the same size, share their data.
pub(super) struct Objects {
    pub(super) grid: Grid,
    pub(super) tilesets: TilesetList,
    pub(super) reader: TilesetReader,
    /// The tilesets of each template, by its path from the map.
    template_tilesets: HashMap<String, TilesetList>,
    /// By the address of a template's outline, and the bits of a size.
    shapes: HashMap<(*const Outline, [u32; 2]), Arc<Shape>>,
    looks: HashMap<(*const ReadTileset, u32, Flip, [u32; 2]), TileLook>,
}

fn bits(size: Vec2) -> [u32; 2] {
    size.to_array().map(f32::to_bits)
}

impl Objects {
    pub(super) fn of(map: Element<'_>, mut reader: TilesetReader, import: &mut Import<'_>) -> Result<Self> {
        Ok(Self {
            tilesets: reader.list_of(map, import)?,
            grid: Grid::of(map)?,
            reader,
            template_tilesets: HashMap::default(),
            shapes: HashMap::default(),
            looks: HashMap::default(),
        })
    }

    pub(super) fn read(
        &mut self,
        element: Element<'_>,
        components: &mut Components<'_>,
        import: &mut Import<'_>,
    ) -> Result<ImportedObject> {
        let values = self.reader.templates.values_of(element, import)?;
        let tile = self.tile_of(element, &values, import)?;
        let mut object = ImportedObject::new(element.spot());
        object.name = values.name.as_deref().map(str::to_owned);
        object.id = element
            .integer::<u32>("id")?
            .filter(|&id| id != 0)
            .map(|id| components.unique_id(id.to_string()));
        object.position = Some(y_up(self.grid.place(element.vector("x", "y", 0.0)?)).extend(0.0));
        if values.degrees != 0.0 {
            object.rotation = Some(Rotation::Degrees(Vec3::new(0.0, 0.0, -values.degrees)).to_quat());
        }
        let types = &self.reader.templates.types;
        let from_tile = tile.as_ref().and_then(|tile| tile.tileset.inherited.get(&tile.index));
        let class = values.class.as_ref().or_else(|| from_tile?.0.as_ref());
        let type_name = class.map(|class| &**class);
        let lists = &[
            types.defaults_of(type_name),
            from_tile.map_or(types.defaults_of(None), |(_, properties)| properties),
            &values.inherited_properties,
            &values.own_properties,
        ];
        components.add_to(&mut object, Written { type_name, class, lists, ..Written::default() });
        match &tile {
            Some(tile) => {
                let (bounds, sprite, from_tile) = self.look(tile, values.size, element, import)?;
                object.attach_shared(bounds);
                object.attach_shared(sprite);
                object.attach_shared(from_tile);
                object.add_component(&HasSprite);
            }
            None => object.attach_shared(self.shape(&values, element, import)?),
        }
        if let Some(Outline::Text(_, style)) = values.outline.as_deref() {
            object.attach_shared(style.clone());
        }
        object.add_component(&HasShape);
        attach_appearance(&mut object, values.appearance);
        import.reserve(object.cost(), &object.spot)?;
        Ok(object)
    }

    fn tile_of(
        &mut self,
        object: Element<'_>,
        values: &ObjectValues,
        import: &mut Import<'_>,
    ) -> Result<Option<ObjectTile>> {
        let (global_id, tilesets) = match (object.integer("gid")?.unwrap_or(0), object.text("template")) {
            (0, Some(path)) if values.inherited_tile != 0 => {
                let key = object.source.path_from_import(path);
                if !self.template_tilesets.contains_key(&key) {
                    let source = import.open(path, &object.spot_of("template"))?;
                    let list = with_root(&source, "template", import, |root, import| {
                        self.reader.list_of(root, import)
                    })?;
                    self.template_tilesets.insert(key.clone(), list);
                }
                (values.inherited_tile, &self.template_tilesets[&key])
            }
            (own, _) => (own, &self.tilesets),
        };
        let found = tilesets.find(global_id, object)?;
        Ok(found.map(|found| ObjectTile {
            tileset: tilesets.0[found.tileset].1.clone(),
            index: found.index,
            flip: found.flip,
        }))
    }

    fn shape(
        &mut self,
        values: &ObjectValues,
        object: Element<'_>,
        import: &Import<'_>,
    ) -> Result<Arc<Shape>> {
        // Only a template's outline has another owner, which keeps its address in use.
        let shared = values.outline.as_ref().filter(|outline| Rc::strong_count(outline) > 1);
        let key = shared.map(|outline| (Rc::as_ptr(outline), bits(values.size)));
        if let Some(known) = key.and_then(|key| self.shapes.get(&key)) {
            return Ok(known.clone());
        }
        let outline = values.outline.as_deref().unwrap_or(&Outline::Rectangle);
        let shape =
            Arc::new(outline.to_shape(values.size, self.grid.is_upright(), |point| self.grid.slant(point)));
        import.reserve(shape.bytes(), &object.spot())?;
        self.shapes.extend(key.map(|key| (key, shape.clone())));
        Ok(shape)
    }

    fn look(
        &mut self,
        tile: &ObjectTile,
        size: Vec2,
        object: Element<'_>,
        import: &Import<'_>,
    ) -> Result<TileLook> {
        let key = (Rc::as_ptr(&tile.tileset), tile.index, tile.flip, bits(size));
        if let Some(known) = self.looks.get(&key) {
            return Ok(known.clone());
        }
        let tileset = &tile.tileset.tileset;
        let natural = tileset.size_of(tile.index).as_vec2();
        let size = Vec2::select(size.cmpeq(Vec2::ZERO), natural, size);
        let natural = natural.max(Vec2::ONE);
        let orientation = self.grid.orientation;
        let default_anchor =
            if orientation == Orientation::Isometric { Vec2::new(0.5, 1.0) } else { Vec2::Y };
        let anchor = tile.tileset.anchor.unwrap_or(default_anchor);
        let corner = Vec2::ZERO - Vec2::new(anchor.x, 1.0 - anchor.y) * size;
        let picture = |index| {
            let sprite = tileset.place(index, tile.flip, corner, size, orientation);
            let bytes = size_of::<Frame>() + sprite.image.as_ref().map_or(0, String::len);
            import.reserve(bytes as u64, &object.spot()).map(|()| sprite)
        };
        let sprite = picture(tile.index)?;
        let mut from_tile = TileObject { index: tile.index, ..TileObject::default() };
        if let Some(info) = tileset.tiles.get(&tile.index) {
            let is_flipped = [tile.flip.horizontal, tile.flip.vertical].into();
            let start = Vec2::select(is_flipped, sprite.max, sprite.min);
            let end = Vec2::select(is_flipped, sprite.min, sprite.max);
            let bytes = info.shapes.iter().map(|shape| shape.bytes() + size_of::<ShapeInfo>() as u64).sum();
            import.reserve(bytes, &object.spot())?;
            from_tile.shapes =
                info.shapes.iter().map(|shape| shape.transformed((end - start) / natural, start)).collect();
            from_tile.shape_info.clone_from(&info.shape_info);
            for &(index, duration) in &info.frames {
                from_tile.frames.push(Frame { index, duration, sprite: picture(index)? });
            }
        }
        let min = corner + tileset.offset * size / natural;
        let look =
            (Arc::new(Shape::Rectangle { min, max: min + size }), Arc::new(sprite), Arc::new(from_tile));
        Ok(self.looks.entry(key).or_insert(look).clone())
    }
}
