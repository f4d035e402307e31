//! Keyframes.

use std::sync::Arc;

use glam::{Quat, Vec3, Vec4};

use crate::pose::Pose;

/// How a [`Track`] goes from one key to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Interpolation {
    /// Holds each value until the next key.
    Step,
    /// In a straight line; a rotation along the shortest arc.
    Linear,
    /// Along a Hermite spline.
    Cubic,
}

/// The keyframes of one property.
#[derive(Clone, Debug, PartialEq)]
pub struct Track<T> {
    pub(crate) interpolation: Interpolation,
    /// Never empty, and never decreasing.
    pub(crate) times: Vec<f32>,
    pub(crate) values: Vec<T>,
    /// Into and out of each key, for a cubic track.
    pub(crate) tangents: Vec<[T; 2]>,
}

impl<T: Copy> Track<T> {
    /// How values between keys are found.
    pub fn interpolation(&self) -> Interpolation {
        self.interpolation
    }

    /// The time of each key, in seconds.
    pub fn times(&self) -> &[f32] {
        &self.times
    }

    /// The value at each key.
    pub fn values(&self) -> &[T] {
        &self.values
    }

    fn sample_lanes(&self, seconds: f32, lanes: fn(T) -> Vec4, blend: fn(Vec4, Vec4, f32) -> Vec4) -> Vec4 {
        let next = self.times.partition_point(|&time| time <= seconds);
        let key = next.saturating_sub(1);
        let from = lanes(self.values[key]);
        if next == 0 || next == self.times.len() {
            return from;
        }
        let to = lanes(self.values[next]);
        let span = self.times[next] - self.times[key];
        let t = (seconds - self.times[key]) / span;
        match self.interpolation {
            Interpolation::Step => from,
            Interpolation::Linear => blend(from, to, t),
            Interpolation::Cubic => {
                let leaving = lanes(self.tangents[key][1]);
                let arriving = lanes(self.tangents[next][0]);
                let t2 = t * t;
                let t3 = t * t * t;
                from * (2.0 * t3 - 3.0 * t2 + 1.0)
                    + leaving * (span * (t3 - 2.0 * t2 + t))
                    + to * (3.0 * t2 - 2.0 * t3)
                    + arriving * (span * (t3 - t2))
            }
        }
    }
}

impl Track<Vec3> {
    /// The value at `seconds`; before the first key and after the last, that key's.
    pub fn sample(&self, seconds: f32) -> Vec3 {
        self.sample_lanes(seconds, |value| value.extend(0.0), |from, to, t| from + (to - from) * t).truncate()
    }
}

impl Track<Quat> {
    /// The value at `seconds`; before the first key and after the last, that key's.
    pub fn sample(&self, seconds: f32) -> Quat {
        unit_quaternion(self.sample_lanes(seconds, Vec4::from, shortest_arc))
    }
}

fn dot(a: Vec4, b: Vec4) -> f32 {
    a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w
}

/// `lanes` at unit length, or no rotation if it has no length.
pub(crate) fn unit_quaternion(lanes: Vec4) -> Quat {
    let length = dot(lanes, lanes).sqrt();
    if length.is_normal() { Quat::from_vec4(lanes / length) } else { Quat::IDENTITY }
}

/// Spherical interpolation, up to length.
fn shortest_arc(from: Vec4, to: Vec4, t: f32) -> Vec4 {
    let cosine = dot(from, to);
    let to = to * cosine.signum();
    let angle = libm::acosf(cosine.abs().min(1.0));
    if angle < 1e-3 {
        from + (to - from) * t
    } else {
        from * libm::sinf((1.0 - t) * angle) + to * libm::sinf(t * angle)
    }
}

/// The keyframes that one animation has for one object.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Animation {
    /// The animation's name, which may be empty.
    pub name: String,
    /// The keys of the position.
    pub position: Option<Arc<Track<Vec3>>>,
    /// The keys of the rotation.
    pub rotation: Option<Arc<Track<Quat>>>,
    /// The keys of the scale.
    pub scale: Option<Arc<Track<Vec3>>>,
}

impl Animation {
    /// The time of the last key, in seconds.
    pub fn duration(&self) -> f32 {
        let vectors = [&self.position, &self.scale].into_iter().flatten().map(|track| track.times());
        let times = vectors.chain(self.rotation.as_ref().map(|track| track.times()));
        times.filter_map(<[f32]>::last).fold(0.0, |latest, &time| latest.max(time))
    }

    /// The local pose at `seconds`. What has no keys comes from `rest`.
    pub fn sample(&self, seconds: f32, rest: Pose) -> Pose {
        Pose {
            position: self.position.as_ref().map_or(rest.position, |track| track.sample(seconds)),
            rotation: self.rotation.as_ref().map_or(rest.rotation, |track| track.sample(seconds)),
            scale: self.scale.as_ref().map_or(rest.scale, |track| track.sample(seconds)),
        }
    }
}
