//! The fields of an entity or a level, as properties.

use glam::{IVec2, Vec2};
use kiln_ecs_base::diagnostic::Result;

use crate::formats::json::Json;
use crate::formats::properties::{Property, Setting, parse_color, y_up};
use crate::syntax::Kind;

/// The grid that the points in fields are counted in.
#[derive(Clone, Copy)]
pub(super) struct PointGrid {
    /// Its top left in the editor's world.
    pub(super) corner: Vec2,
    pub(super) cell_size: f32,
}

pub(super) fn read(owner: Json<'_>, grid: PointGrid) -> Result<Vec<Property>> {
    let mut properties = Vec::new();
    for field in owner.list("fieldInstances")? {
        let kind = field.require("__type")?.text()?;
        let kind = kind.strip_prefix("Array<").map_or(kind, |item| item.trim_end_matches('>'));
        let value = field.get("__value").map_or(Ok(Setting::Unset), |value| setting(value, kind, grid))?;
        let name = field.require("__identifier")?.decode()?;
        properties.push(Property { name, type_name: None, value, spot: field.spot() });
    }
    Ok(properties)
}

/// `kind` is the type of the field, or of its items.
fn setting(value: Json<'_>, kind: &str, grid: PointGrid) -> Result<Setting> {
    Ok(match (&value.value.kind, kind) {
        (Kind::Null, _) => Setting::Unset,
        (Kind::Bool(truth), _) => Setting::Bool(*truth),
        (Kind::Number(digits), _) => Setting::Number(digits.to_string()),
        (Kind::List(_), _) => {
            Setting::List(value.items()?.map(|item| setting(item, kind, grid)).collect::<Result<_>>()?)
        }
        (_, "EntityRef") => Setting::Reference(value.require("entityIid")?.decode()?),
        // Even in a separate level file, it is relative to the project.
        (_, "FilePath") => Setting::Reference(value.decode()?),
        (_, "Color") => {
            let channels = parse_color(value.text()?)
                .ok_or_else(|| value.fault("expected a colour such as \"#ff8000\""))?;
            Setting::Color(channels, value.decode()?)
        }
        (_, "Point") => {
            let cell = IVec2::new(value.require("cx")?.decode()?, value.require("cy")?.decode()?);
            Setting::Point { cell, position: y_up(grid.corner + (cell.as_vec2() + 0.5) * grid.cell_size) }
        }
        (Kind::Map(_), _) => {
            let member = |member: Json<'_>| {
                let value = setting(member, "", grid)?;
                Ok(Property { name: member.key.to_owned(), type_name: None, value, spot: member.spot() })
            };
            Setting::Members(value.members().map(member).collect::<Result<_>>()?)
        }
        _ => Setting::Typed(value.decode()?),
    })
}
