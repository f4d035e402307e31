//! Closed routes, held as evenly timed samples.

use kiln_ecs::math::Mat3;
use kiln_ecs::prelude::*;

use crate::rotations;

const SAMPLES_PER_SPAN: usize = 64;

/// A place on a route.
#[derive(Data, Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    /// Where it is.
    pub position: Vec3,
    /// Which way a swimmer faces there, or `None` where the route stands still.
    pub rotation: Option<Quat>,
}

/// One lap, as evenly timed samples. The last one ends the lap.
#[derive(Data, Clone, Debug, Default, PartialEq)]
pub struct Route {
    /// The samples, in order.
    pub samples: Vec<Sample>,
}

impl Route {
    /// The closed Catmull-Rom curve through `points`.
    pub fn through(points: &[Vec3]) -> Self {
        let count = points.len();
        if count == 0 {
            return Self::default();
        }
        let sample = |index: usize| {
            let span = index / SAMPLES_PER_SPAN;
            let t = (index % SAMPLES_PER_SPAN) as f32 / SAMPLES_PER_SPAN as f32;
            let [before, from, to, after] = [count - 1, 0, 1, 2].map(|step| points[(span + step) % count]);
            let leaving = (to - before) / 2.0;
            let arriving = (after - from) / 2.0;
            let across = to - from;
            let square = across * 3.0 - leaving * 2.0 - arriving;
            let cube = leaving + arriving - across * 2.0;
            let velocity = leaving + (square * 2.0 + cube * 3.0 * t) * t;
            // Between two points the curve comes to rest at each, and then sets off for the other.
            let forward = velocity.try_normalize().or(across.try_normalize());
            Sample { position: from + (leaving + (square + cube * t) * t) * t, rotation: forward.map(facing) }
        };
        Self { samples: (0..=count * SAMPLES_PER_SPAN).map(sample).collect() }
    }

    /// The place at a fraction of the lap, unless the route is empty.
    pub fn at(&self, fraction: f32) -> Option<Sample> {
        let (from, to, t) = crate::laps::between(&self.samples, fraction)?;
        let rotation = from.rotation.map(|from| rotations::lerp(from, to.rotation.unwrap_or(from), t));
        Some(Sample { position: from.position + (to.position - from.position) * t, rotation })
    }
}

/// The upright rotation that turns +z to the unit vector `forward`.
pub(crate) fn facing(forward: Vec3) -> Quat {
    let side = Vec3::Y.cross(forward).try_normalize().unwrap_or(Vec3::X);
    rotations::normalize(Quat::from_mat3(&Mat3::from_cols(side, forward.cross(side), forward)))
}
