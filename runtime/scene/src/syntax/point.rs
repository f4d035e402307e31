//! A point of a map that is used as a prefab. Its place in the world is known only for each instance, so the importer
//! writes it relative to an object, and decoding replaces it.

use glam::{Vec2, Vec3};

use super::{Kind, Value};

const NAME: &str = "KilnRelativePoint";

#[derive(Clone, Copy, Debug)]
pub(crate) struct RelativePoint {
    /// Whether it is in the space of its object's parent, rather than in the object's own.
    pub(crate) is_in_parent: bool,
    pub(crate) position: Vec2,
}

impl RelativePoint {
    /// The text for a field that holds `lanes` numbers.
    #[cfg(any(feature = "tiled", feature = "ldtk"))]
    pub(crate) fn to_ron(self, lanes: usize) -> String {
        format!("{NAME}({}, {}, {}, {lanes})", self.is_in_parent, self.position.x, self.position.y)
    }

    pub(crate) fn may_be_in(text: &str) -> bool {
        text.contains(NAME)
    }

    fn of(value: &Value<'_>) -> Option<(Self, usize)> {
        let Kind::Named(NAME, Some(payload)) = &value.kind else { return None };
        let [flag, x, y, lanes] = payload.items()? else { return None };
        let number = |value: &Value<'_>| match &value.kind {
            Kind::Number(digits) => digits.parse::<f32>().ok(),
            _ => None,
        };
        let is_in_parent = matches!(flag.kind, Kind::Bool(true));
        Some((Self { is_in_parent, position: Vec2::new(number(x)?, number(y)?) }, number(lanes)? as usize))
    }

    /// Replaces each point in `value` with the numbers that `place` gives for it.
    pub(crate) fn resolve_all(value: &mut Value<'_>, place: &mut dyn FnMut(Self) -> Vec3) {
        if let Some((point, lanes)) = Self::of(value) {
            value.kind = Value::list(place(point).to_array().into_iter().take(lanes).map(Value::number)).kind;
        }
        match &mut value.kind {
            Kind::List(items) => items.iter_mut().for_each(|item| Self::resolve_all(item, place)),
            Kind::Map(entries) => {
                entries.iter_mut().for_each(|entry| Self::resolve_all(&mut entry.value, place))
            }
            _ => {}
        }
    }
}
