//! Baking what a map's editor shows into pictures.

use std::collections::HashMap;
use std::time::Duration;

use kiln_ecs::authoring::imported::{
    Appearance, BlendMode, Fill, Frame, HasLevel, HasSprite, HasTiles, Layer, Level, Sprite, TileLayer,
    TileObject,
};
use kiln_ecs::prelude::*;

use crate::files::UsesFiles;

/// What one layer or object draws.
#[derive(Component, Clone)]
#[component(name = "kiln_bevy.Pictures", requires = UsesFiles)]
pub(crate) struct Pictures {
    /// From the back to the front, each with its position.
    pub(super) stamps: Blob<Vec<(Vec2, Blob<Stamp>)>>,
    /// Its place among the layers. A level's background has none, and lies under them.
    pub(super) layer: Option<u32>,
    pub(super) order: Order,
    /// sRGB and opacity.
    pub(super) tint: Vec4,
}

/// How it is sorted within its layer.
#[derive(Data, Clone, Copy, PartialEq)]
pub(super) enum Order {
    /// It is the whole layer.
    Tiles,
    /// It lies over so many siblings.
    Listed(u32),
    /// It lies over what stands higher on the map.
    ByY,
}

/// A picture, or an animation.
#[derive(Data, Clone)]
pub(super) struct Stamp {
    /// Each with the time at which it ends.
    pub(super) frames: Vec<(Duration, Picture)>,
    pub(super) opacity: f32,
}

#[derive(Data, Clone, Default)]
pub(super) struct Picture {
    /// Its path from the scene's folder. Without one it is a plain colour.
    pub(super) image: Option<String>,
    /// Its top left and bottom right in the image. If they are equal, it is the whole image.
    pub(super) source: [Vec2; 2],
    /// Where its corners go, clockwise from the top left.
    pub(super) corners: [Vec2; 4],
    /// If it repeats, the borders that do not: top, right, bottom and left.
    pub(super) borders: Option<[u32; 4]>,
}

impl Stamp {
    /// `None` for a sprite that has no image file.
    fn of(still: &Sprite, animation: impl Iterator<Item = Frame>, opacity: f32) -> Option<Blob<Self>> {
        let picture = |sprite: &Sprite| Picture {
            image: sprite.image.clone(),
            source: [sprite.corner, sprite.corner.saturating_add(sprite.size)].map(|at| at.as_vec2()),
            corners: sprite.corners(),
            borders: match sprite.fill {
                Fill::Repeat => Some([0; 4]),
                Fill::NineSlice(borders) => Some(borders),
                _ => None,
            },
        };
        let mut end = Duration::ZERO;
        let mut frames =
            Vec::from_iter(animation.filter(|frame| frame.sprite.image.is_some()).map(|frame| {
                end = end.saturating_add(frame.duration);
                (end, picture(&frame.sprite))
            }));
        if frames.is_empty() {
            still.image.as_ref()?;
            frames.push((Duration::ZERO, picture(still)));
        }
        Some(Blob::new(Self { frames, opacity }))
    }
}

#[baker]
fn bake_tiles(_: &HasTiles, baker: &mut Baker) {
    let Some(layer) = baker.imported::<TileLayer>(baker.object()) else { return };
    let mut known = HashMap::new();
    let stamps = layer.tiles_in_drawing_order().into_iter().filter_map(|tile| {
        let stamp =
            known.entry((tile.tileset, tile.index, tile.flip, tile.opacity.to_bits())).or_insert_with(|| {
                let mut centred = *tile;
                centred.position = Vec2::ZERO;
                Stamp::of(&layer.sprite(&centred), layer.frames(&centred), tile.opacity)
            });
        Some((tile.position, stamp.clone()?))
    });
    warn_if(baker, layer.tilesets.iter().any(|set| set.color_key.is_some()), "its transparent colour");
    add_pictures(baker, stamps.collect(), |_, _| Order::Tiles);
}

#[baker]
fn bake_sprite(_: &HasSprite, baker: &mut Baker) {
    let Some(sprite) = baker.imported::<Sprite>(baker.object()) else { return };
    let frames =
        baker.imported::<TileObject>(baker.object()).into_iter().flat_map(|tile| tile.frames.clone());
    let stamp = Stamp::of(sprite, frames, 1.0).map(|stamp| (Vec2::ZERO, stamp));
    warn_if(baker, sprite.color_key.is_some(), "its transparent colour");
    warn_if(baker, matches!(sprite.fill, Fill::Endless(_)), "its endless repeats");
    add_pictures(baker, Vec::from_iter(stamp), |baker, layer| {
        if layer.is_some_and(|layer| layer.is_sorted_by_y) {
            return Order::ByY;
        }
        let siblings = baker.parent(baker.object()).map_or(&[][..], |parent| baker.children(parent));
        Order::Listed(siblings.iter().take_while(|&&sibling| sibling != baker.object()).count() as u32 + 1)
    });
}

#[baker]
fn bake_background(_: &HasLevel, baker: &mut Baker) {
    let Some(&Level { size, background: Some(tint), .. }) = baker.imported(baker.object()) else { return };
    let corners = [(0.0, 0.0), (1.0, 0.0), (1.0, -1.0), (0.0, -1.0)].map(|corner| Vec2::from(corner) * size);
    let stamp =
        Stamp { frames: vec![(Duration::ZERO, Picture { corners, ..Picture::default() })], opacity: 1.0 };
    let stamps = Blob::new(vec![(Vec2::ZERO, Blob::new(stamp))]);
    // The level's own entity may hold a background image.
    let entity = baker.additional_entity(TransformUsage::RENDERABLE);
    baker.add(entity, Pictures { stamps, layer: None, order: Order::Listed(0), tint });
}

/// Adds the stamps, with the appearance that the object and the layers above it give them.
fn add_pictures(
    baker: &mut Baker,
    stamps: Vec<(Vec2, Blob<Stamp>)>,
    order: impl FnOnce(&Baker, Option<&Layer>) -> Order,
) {
    let lineage = Vec::from_iter(std::iter::successors(Some(baker.object()), |&below| baker.parent(below)));
    let looks = Vec::from_iter(lineage.iter().filter_map(|&object| baker.imported::<Appearance>(object)));
    if stamps.is_empty() || looks.iter().any(|look| !look.is_visible) {
        return;
    }
    warn_if(baker, looks.iter().any(|look| look.parallax != Vec2::ONE), "its parallax");
    warn_if(baker, looks.iter().any(|look| look.blend != BlendMode::Normal), "its blend mode");
    let layer = lineage.iter().find_map(|&object| baker.imported::<Layer>(object));
    let pictures = Pictures {
        stamps: Blob::new(stamps),
        layer: layer.map(|layer| layer.order),
        order: order(baker, layer),
        tint: looks.iter().map(|look| look.tint * Vec3::ONE.extend(look.opacity)).product(),
    };
    baker.add(baker.entity(TransformUsage::RENDERABLE), pictures);
}

fn warn_if(baker: &Baker, is_used: bool, feature: &str) {
    if is_used {
        baker.warn(format_args!("Bevy draws it without {feature}"));
    }
}
