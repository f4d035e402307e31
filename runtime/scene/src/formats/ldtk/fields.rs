//! The fields of an entity or a level, as properties.

use glam::{IVec2, Vec2};
use kiln_ecs_base::diagnostic::Result;

use crate::formats::json::Json;
use crate::formats::properties::{Property, PropertyList, PropertyValue, parse_color, y_up};
use crate::syntax::{Kind, RelativePoint};

/// The grid that the points in fields are counted in.
#[derive(Clone, Copy)]
pub(super) struct PointGrid {
    /// Its top left in the editor's world.
    pub(super) corner: Vec2,
    pub(super) cell_size: f32,
    /// The scale of its layer, if the fields are an entity's.
    pub(super) layer_scale: Option<f32>,
}

pub(super) fn read(owner: Json<'_>, grid: PointGrid) -> Result<PropertyList> {
    let mut properties = Vec::new();
    for field in owner.list("fieldInstances")? {
        let kind = field.require("__type")?.text()?;
        let kind = kind.strip_prefix("Array<").map_or(kind, |item| item.trim_end_matches('>'));
        let value = field
            .get("__value")
            .map_or(Ok(PropertyValue::Unset), |value| property_value(value, kind, grid))?;
        properties.push(Property::new(field.require("__identifier")?.text()?, value, field.spot()));
    }
    Ok(properties.into())
}

/// `kind` is the type of the field, or of its items.
fn property_value(value: Json<'_>, kind: &str, grid: PointGrid) -> Result<PropertyValue> {
    Ok(match (&value.value.kind, kind) {
        (Kind::Null, _) => PropertyValue::Unset,
        (Kind::Bool(truth), _) => PropertyValue::Bool(*truth),
        (Kind::Number(digits), _) => PropertyValue::Number(digits.to_string()),
        (Kind::List(_), _) => PropertyValue::list(
            value.items()?.map(|item| property_value(item, kind, grid)).collect::<Result<_>>()?,
        ),
        (_, "EntityRef") => PropertyValue::Object(value.required("entityIid")?),
        // The path is relative to the project, even in a separate level file.
        (_, "FilePath") => PropertyValue::File(value.decode()?),
        (_, "Color") => {
            let channels = parse_color(value.text()?)
                .ok_or_else(|| value.fault("expected a colour such as \"#ff8000\""))?;
            PropertyValue::Color(channels, value.decode()?)
        }
        (_, "Point") => {
            let cell = IVec2::new(value.required("cx")?, value.required("cy")?);
            let middle = (cell.as_vec2() + 0.5) * grid.cell_size;
            PropertyValue::Point {
                cell,
                position: y_up(grid.corner + middle * grid.layer_scale.unwrap_or(1.0)),
                relative: RelativePoint { is_in_parent: grid.layer_scale.is_some(), position: y_up(middle) },
            }
        }
        (Kind::Map(_), _) => {
            let member = |member: Json<'_>| {
                let value = property_value(member, "", grid)?;
                Ok(Property::new(member.key, value, member.spot()))
            };
            PropertyValue::members(value.members().map(member).collect::<Result<_>>()?)
        }
        _ => PropertyValue::Typed(value.decode()?),
    })
}
