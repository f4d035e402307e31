//! Playing a glTF node's own animation in a loop.

use kiln_ecs::authoring::imported::Animated;
use kiln_ecs::prelude::*;

use crate::swim::Swim;

const SAMPLES_PER_SECOND: f32 = 60.0;

/// An animation of more than ten minutes is sampled more coarsely.
const MOST_SPANS: usize = 36_000;

/// A local pose.
#[derive(Data, Clone, Copy, Debug)]
struct Frame {
    position: Vec3,
    rotation: Quat,
    scale: Vec3,
}

/// A baked animation.
#[derive(Component, Clone, Debug)]
pub struct Playing {
    /// Evenly timed, from the start of the loop to its end.
    frames: Blob<Vec<Frame>>,
    seconds: f32,
    progress: f64,
}

#[baker]
fn bake_animation(_: &Animated, baker: &mut Baker) {
    let object = baker.object();
    let Some(animation) = baker.animations(object).first() else { return };
    if baker.component::<Swim>(object).is_some() {
        return baker.warn("it has both an animation and a `Swim`, so the animation is not played");
    }
    let seconds = animation.duration().max(1.0 / SAMPLES_PER_SECOND);
    let rest = baker.pose(object);
    let spans = ((seconds * SAMPLES_PER_SECOND).round() as usize).clamp(1, MOST_SPANS);
    let poses = (0..=spans).map(|at| animation.sample(seconds * (at as f32 / spans as f32), rest));
    let frames: Vec<_> = poses
        .map(|pose| Frame { position: pose.position, rotation: pose.rotation, scale: pose.scale })
        .collect();
    let entity = baker.entity(TransformUsage::DYNAMIC | TransformUsage::NON_UNIFORM_SCALE);
    baker.add(entity, Playing { frames: frames.into(), seconds, progress: 0.0 });
    // The frames are local poses, so the entity must keep its parent even if that never moves.
    baker.entity_of(baker.parent(object), TransformUsage::DYNAMIC);
}

/// Poses each animated entity.
#[system(update_after = crate::swim::swim)]
pub fn animate(
    mut animated: Query<(&mut Playing, &mut LocalTransform, &mut PostTransformMatrix)>,
    time: Res<Time>,
) {
    animated.par_for_each(|(playing, transform, stretch)| {
        let progress = crate::laps::advance(&mut playing.progress, time.delta(), playing.seconds);
        if let Some((from, to, t)) = crate::laps::between(&playing.frames, progress) {
            transform.position = from.position.lerp(to.position, t);
            transform.rotation = crate::rotations::lerp(from.rotation, to.rotation, t);
            stretch.0 = Mat4::from_scale(from.scale.lerp(to.scale, t));
        }
    });
}
