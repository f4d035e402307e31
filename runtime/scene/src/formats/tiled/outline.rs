//! The shape of an object.

use std::f32::consts::TAU;

use glam::Vec2;
use kiln_ecs_base::diagnostic::Result;

use super::xml::{Element, finite};
use crate::formats::properties::y_up;
use crate::imported::Shape;

/// The corners of a round shape that has to become a polygon.
const ROUND_CORNERS: u8 = 32;

/// The kind of shape that an `<object>` has. The size is kept separately, since a template and its instance may each
/// give one.
#[derive(Clone, Default)]
pub(super) enum Outline {
    #[default]
    Rectangle,
    Point,
    Ellipse,
    Capsule,
    Polygon(Vec<Vec2>),
    Polyline(Vec<Vec2>),
    Text(String),
}

fn points(element: Element<'_>) -> Result<Vec<Vec2>> {
    let point = |text: &str| {
        let (x, y) = text.split_once(',')?;
        Some(Vec2::new(finite(x)?, finite(y)?))
    };
    let points: Option<_> =
        element.text("points").unwrap_or_default().split_whitespace().map(point).collect();
    points.ok_or_else(|| element.mismatch("points", "pairs such as `0,0 8,4`"))
}

impl Outline {
    pub(super) fn of(object: Element<'_>) -> Result<Option<Self>> {
        for child in object.children() {
            return Ok(Some(match child.name() {
                "point" => Self::Point,
                "ellipse" => Self::Ellipse,
                "capsule" => Self::Capsule,
                "polygon" => Self::Polygon(points(child)?),
                "polyline" => Self::Polyline(points(child)?),
                "text" => Self::Text(child.content()),
                _ => continue,
            }));
        }
        Ok(None)
    }

    /// The shape, with each of the editor's points moved by `place`. Unless that is `upright`, boxes become polygons.
    pub(super) fn to_shape(&self, size: Vec2, upright: bool, place: impl Fn(Vec2) -> Vec2) -> Shape {
        let placed = |points: &[Vec2]| points.iter().map(|&point| y_up(place(point))).collect();
        let first = y_up(place(Vec2::ZERO));
        let opposite = first + y_up(size);
        let min = first.min(opposite);
        let max = first.max(opposite);
        match self {
            Self::Polygon(points) => Shape::Polygon(placed(points)),
            Self::Polyline(points) => Shape::Polyline(placed(points)),
            Self::Text(text) => Shape::Text { text: text.clone(), min, max },
            Self::Point if first == Vec2::ZERO => Shape::Point,
            // A point of a tile has no object of its own to say where it is.
            Self::Point => Shape::Rectangle { min: first, max: first },
            Self::Rectangle if upright => Shape::Rectangle { min, max },
            Self::Ellipse if upright => Shape::Ellipse { min, max },
            Self::Capsule if upright => Shape::Capsule { min, max },
            Self::Rectangle => Shape::Polygon(placed(&[Vec2::ZERO, size * Vec2::X, size, size * Vec2::Y])),
            Self::Ellipse => Shape::Polygon(placed(&rounded(size, size / 2.0))),
            Self::Capsule => Shape::Polygon(placed(&rounded(size, Vec2::splat(size.min_element() / 2.0)))),
        }
    }
}

/// Points around a box whose corners have this `radius`.
fn rounded(size: Vec2, radius: Vec2) -> Vec<Vec2> {
    let corner = |number: u8| {
        let (sine, cosine) = libm::sincosf((f32::from(number) + 0.5) * TAU / f32::from(ROUND_CORNERS));
        let outward = Vec2::new(cosine, sine);
        size / 2.0 + outward.signum() * (size / 2.0 - radius) + outward * radius
    };
    (0..ROUND_CORNERS).map(corner).collect()
}
