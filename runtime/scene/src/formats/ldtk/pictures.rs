//! Where LDtk draws an entity's tile and a level's background.

use glam::Vec2;
use kiln_ecs_base::diagnostic::Result;

use super::definitions::vector;
use crate::formats::json::Json;
use crate::formats::properties::y_up;
use crate::imported::{Fill, Sprite};

/// The bottom left and top right of a box of `size` that has its `pivot`, from the top left, at the origin.
pub(super) fn around_pivot(size: Vec2, pivot: Vec2) -> (Vec2, Vec2) {
    let min = Vec2::ZERO - Vec2::new(pivot.x, 1.0 - pivot.y) * size;
    (min, min + size)
}

/// Fits `sprite` to an entity of `size`, as its `definition` says.
pub(super) fn fit(
    mut sprite: Sprite,
    size: Vec2,
    pivot: Vec2,
    definition: Option<Json<'_>>,
) -> Result<Sprite> {
    let mode =
        definition.and_then(|definition| definition.get("tileRenderMode")).map(Json::text).transpose()?;
    let natural = sprite.size.as_vec2().max(Vec2::ONE);
    let mut crop = |scale: f32| {
        let kept = natural.min(size / scale.max(f32::MIN_POSITIVE));
        sprite.corner = sprite.corner.saturating_add(((natural - kept) * pivot).round().as_uvec2());
        sprite.size = kept.round().as_uvec2();
        size.min(natural * scale)
    };
    let drawn = match mode {
        Some("FitInside") => natural * (size / natural).min_element(),
        Some("Cover") => crop((size / natural).max_element()),
        Some("FullSizeCropped") => crop(1.0),
        Some("FullSizeUncropped") => natural,
        _ => size,
    };
    (sprite.min, sprite.max) = around_pivot(drawn, pivot);
    sprite.fill = match (mode, definition) {
        (Some("Repeat"), _) => Fill::Repeat,
        (Some("NineSlice"), Some(definition)) => {
            let has_borders = definition.list("nineSliceBorders")?.len() == 4;
            Fill::NineSlice(if has_borders { definition.required("nineSliceBorders")? } else { [0; 4] })
        }
        _ => Fill::Stretch,
    };
    Ok(sprite)
}

/// The background of `level`, whose image is at `path`.
pub(super) fn background(level: Json<'_>, path: String) -> Result<Sprite> {
    let mut sprite = Sprite { image: Some(path), ..Sprite::default() };
    let (mut top_left, mut drawn) = (Vec2::ZERO, vector(level, "pxWid", "pxHei")?);
    // LDtk leaves it out if it cannot open the image.
    if let Some(placement) = level.get("__bgPos") {
        let [x, y, width, height] = placement.required::<[f32; 4]>("cropRect")?;
        let size = Vec2::new(width, height);
        (sprite.corner, sprite.size) = (Vec2::new(x, y).round().as_uvec2(), size.round().as_uvec2());
        (top_left, drawn) = (placement.required("topLeftPx")?, size * placement.required::<Vec2>("scale")?);
    }
    if level.get("bgPos").map(Json::text).transpose()? == Some("Repeat") {
        sprite.fill = Fill::Repeat;
        (top_left, drawn) = (Vec2::ZERO, vector(level, "pxWid", "pxHei")?);
        // One copy has its pivot at the level's.
        let pivot =
            Vec2::new(level.optional("bgPivotX")?.unwrap_or(0.5), level.optional("bgPivotY")?.unwrap_or(0.5));
        let size = sprite.size.as_vec2();
        if size.min_element() > 0.0 {
            sprite.repeat_offset = ((size - drawn) * pivot).rem_euclid(size);
        }
    }
    (sprite.min, sprite.max) = (y_up(top_left + drawn * Vec2::Y), y_up(top_left + drawn * Vec2::X));
    Ok(sprite)
}
