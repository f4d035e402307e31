//! A sprite for each baked picture, sorted and animated.

use std::time::Duration;

use bevy::ecs::schedule::ScheduleConfigs;
use bevy::ecs::system::ScheduleSystem;
use bevy::image::{ImageLoaderSettings, ImageSampler};
use bevy::platform::collections::HashMap;
use bevy::prelude::*;

use super::bake::{Order, Picture, Pictures};
use crate::files::asset_path;
use crate::host::Kiln;
use crate::mirror::{KilnEntity, Mirrored};
use crate::parts::{self, Parts};

/// The z of the first layer. Each layer takes one unit, so the game's own sprites at zero lie over the map.
const FIRST_LAYER_Z: f32 = -100.0;
/// How many depths an `f32` tells apart within such a layer.
const DEPTHS_PER_LAYER: f32 = 131_072.0;

/// The frames of an animated sprite, each with the time at which it ends.
#[derive(Component)]
struct Animation {
    frames: Vec<(Duration, Sprite, Transform)>,
    shown: usize,
}

pub(crate) fn systems() -> ScheduleConfigs<ScheduleSystem> {
    (draw_pictures, animate, sort_by_y).chain().run_if(resource_exists::<Assets<Image>>)
}

fn depth(pictures: &Pictures, stamp: usize, y: f32) -> f32 {
    let within_layer = match pictures.order {
        Order::Tiles => stamp as f32 / pictures.stamps.len() as f32,
        Order::Listed(below) => below as f32 / DEPTHS_PER_LAYER,
        Order::ByY => 0.5 - y / DEPTHS_PER_LAYER,
    };
    FIRST_LAYER_Z + pictures.layer.map_or(-1.0, |layer| layer as f32) + within_layer.clamp(0.0, 0.999)
}

fn draw_pictures(
    changed: Query<(Entity, &KilnEntity, &Mirrored<Pictures>, &Transform), Changed<Mirrored<Pictures>>>,
    kiln: NonSend<Kiln>,
    server: Res<AssetServer>,
    mut commands: Commands,
) {
    for (mirror, &KilnEntity(entity), Mirrored(pictures), place) in changed {
        let load = |file| {
            // Smoothing would blend a tile's edge with its neighbours in the tileset.
            let crisp = |settings: &mut ImageLoaderSettings| settings.sampler = ImageSampler::nearest();
            Some(server.load_builder().with_settings(crisp).load(asset_path(&kiln, entity, file)?))
        };
        let mut images = HashMap::new();
        let (mut stills, mut animations) = (Vec::new(), Vec::new());
        for (index, (position, stamp)) in pictures.stamps.iter().enumerate() {
            let [red, green, blue, alpha] = pictures.tint.to_array();
            let color = Color::srgba(red, green, blue, alpha * stamp.opacity);
            let offset = Vec3::new(position.x, position.y, depth(pictures, index, place.translation.y));
            let frames = Vec::from_iter(stamp.frames.iter().filter_map(|(end, picture)| {
                let image = match &picture.image {
                    Some(file) => images.entry(file).or_insert_with(|| load(file)).clone()?,
                    None => Handle::default(),
                };
                let (sprite, transform) = sprite_of(picture, offset);
                Some((*end, Sprite { image, color, ..sprite }, transform))
            }));
            stills.extend(frames.first().map(|(_, sprite, transform)| (sprite.clone(), *transform)));
            if frames.len() > 1 {
                animations.push((stills.len() - 1, Animation { frames, shown: 0 }));
            }
        }
        let sprites = parts::replace::<Pictures>(&mut commands, mirror, stills);
        for (index, animation) in animations {
            commands.entity(sprites[index]).insert(animation);
        }
    }
}

fn sprite_of(picture: &Picture, offset: Vec3) -> (Sprite, Transform) {
    let [top_left, top_right, bottom_right, bottom_left] = picture.corners.map(|at| Vec2::new(at.x, at.y));
    let (across, up) = (top_right - top_left, top_left - bottom_left);
    let [min, max] = picture.source.map(|at| Vec2::new(at.x, at.y));
    let image_mode = match picture.borders.map(|borders| borders.map(|border| border as f32)) {
        None => SpriteImageMode::Auto,
        Some([0.0, 0.0, 0.0, 0.0]) => {
            SpriteImageMode::Tiled { tile_x: true, tile_y: true, stretch_value: 1.0 }
        }
        Some([top, right, bottom, left]) => SpriteImageMode::Sliced(TextureSlicer {
            border: BorderRect { min_inset: Vec2::new(left, top), max_inset: Vec2::new(right, bottom) },
            center_scale_mode: SliceScaleMode::Tile { stretch_value: 1.0 },
            sides_scale_mode: SliceScaleMode::Tile { stretch_value: 1.0 },
            max_corner_scale: 1.0,
        }),
    };
    let sprite = Sprite {
        rect: (min != max).then_some(Rect { min, max }),
        custom_size: Some(Vec2::new(across.length(), up.length())),
        flip_y: across.perp_dot(up) < 0.0,
        image_mode,
        ..default()
    };
    let middle = offset + top_left.midpoint(bottom_right).extend(0.0);
    (sprite, Transform::from_translation(middle).with_rotation(Quat::from_rotation_z(across.to_angle())))
}

fn animate(sprites: Query<(&mut Animation, &mut Sprite, &mut Transform)>, time: Res<Time>) {
    for (mut animation, mut sprite, mut transform) in sprites {
        let lap = animation.frames.last().map_or(0, |(end, ..)| end.as_millis());
        let now = time.elapsed().as_millis().checked_rem(lap).unwrap_or(0);
        let due = animation.frames.iter().position(|(end, ..)| now < end.as_millis()).unwrap_or(0);
        if animation.shown != due {
            animation.shown = due;
            let (_, frame, place) = &animation.frames[due];
            let sorted = place.translation.with_z(transform.translation.z);
            (*sprite, *transform) = (frame.clone(), place.with_translation(sorted));
        }
    }
}

fn sort_by_y(
    moved: Query<(&Mirrored<Pictures>, &Parts<Pictures>, &Transform), Changed<Transform>>,
    mut sprites: Query<&mut Transform, Without<Parts<Pictures>>>,
) {
    for (pictures, parts, place) in moved.iter().filter(|(pictures, ..)| pictures.order == Order::ByY) {
        if let Some(mut sprite) = parts.0.first().and_then(|&part| sprites.get_mut(part).ok()) {
            sprite.translation.z = depth(pictures, 0, place.translation.y);
        }
    }
}
