//! The shape of an object.

use std::f32::consts::TAU;
use std::sync::Arc;

use glam::Vec2;
use kiln_ecs_base::diagnostic::Result;

use super::element::{Element, finite};
use crate::formats::properties::{unit_color, y_up};
use crate::imported::{Shape, TextStyle};

/// The corners of a round shape that has to become a polygon.
const ROUND_CORNERS: u8 = 32;

/// The kind of shape that an `<object>` has. The size is kept separately, since a template and its instance may each
/// give one.
pub(super) enum Outline {
    Rectangle,
    Point,
    Ellipse,
    Capsule,
    Polygon(Vec<Vec2>),
    Polyline(Vec<Vec2>),
    Text(String, Arc<TextStyle>),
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

fn text_style(text: Element<'_>) -> Result<TextStyle> {
    let flag = |name| text.flag(name).map(|flag| flag == Some(true));
    Ok(TextStyle {
        font: text.text("fontfamily").unwrap_or("sans-serif").to_owned(),
        size: text.integer("pixelsize")?.unwrap_or(16),
        color: unit_color(text.color("color")?.unwrap_or([0, 0, 0, u8::MAX])),
        alignment: Vec2::new(
            text.choice("halign", &[("left", 0.0), ("center", 0.5), ("right", 1.0), ("justify", 0.0)])?,
            text.choice("valign", &[("top", 0.0), ("center", 0.5), ("bottom", 1.0)])?,
        ),
        is_justified: text.text("halign") == Some("justify"),
        wraps: flag("wrap")?,
        is_bold: flag("bold")?,
        is_italic: flag("italic")?,
        is_underlined: flag("underline")?,
        is_struck_out: flag("strikeout")?,
        is_kerned: text.flag("kerning")?.unwrap_or(true),
    })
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
                "text" => Self::Text(child.content().to_owned(), Arc::new(text_style(child)?)),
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
            Self::Text(text, _) => Shape::Text { text: text.clone(), min, max },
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
