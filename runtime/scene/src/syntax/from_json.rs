//! JSON as a person would write it into a scene file.

use kiln_ecs_base::sorting::StableSort;
use serde_json::Value as Json;

use super::splice::Dialect;
use super::{Entry, Kind, Value, to_ron};

impl<'t> Value<'t> {
    /// The part that keys and indexes lead to in its JSON form.
    pub(crate) fn at(&self, path: &[&str]) -> Option<&Self> {
        let Some((step, rest)) = path.split_first() else { return Some(self) };
        match (&self.kind, self.payload()) {
            (Kind::Named("Some", _), Some(payload)) => payload.at(path),
            (Kind::Named(name, _), Some(payload)) if name == step => payload.at(rest),
            (Kind::List(items) | Kind::Tuple(items), _) => items.get(step.parse::<usize>().ok()?)?.at(rest),
            _ => self.entries()?.iter().find(|entry| entry.key == *step)?.value.at(rest),
        }
    }
}

/// The text of `json` for a scene file, on one line. Where RON has several forms for a JSON value, it takes the form
/// of `like`, the value being replaced.
pub(crate) fn json_to_source(json: &Json, like: Option<&Value<'_>>, dialect: Dialect) -> String {
    match dialect {
        Dialect::Json => json.to_string(),
        Dialect::Ron => to_ron(&to_ron_value(json, like)),
    }
}

fn to_ron_value<'j>(json: &'j Json, like: Option<&Value<'_>>) -> Value<'j> {
    let form = like.map(|like| &like.kind);
    if let Some(Kind::Named("Some", _)) = form {
        return to_ron_value(json, like.and_then(Value::payload));
    }
    let part =
        |step: &str, json| to_ron_value(json, like.and_then(|like| like.at(&[step]).or(like.at(&["0"]))));
    Value::from(match (json, form) {
        (Json::Null, _) => Kind::Null,
        (Json::Bool(value), _) => Kind::Bool(*value),
        (Json::Number(number), _) => Kind::Number(number.to_string().into()),
        (Json::String(name), Some(Kind::Named(..))) => Kind::Named(name, None),
        (Json::String(text), _) => Kind::Text(text.into()),
        (Json::Array(items), _) => {
            let items = items.iter().enumerate().map(|(at, item)| part(&at.to_string(), item)).collect();
            if let Some(Kind::Tuple(_)) = form { Kind::Tuple(items) } else { Kind::List(items) }
        }
        (Json::Object(entries), Some(Kind::Named(..))) if entries.len() == 1 => {
            let (name, fields) = entries.iter().next().expect("there is one");
            let fields = part(name, fields);
            let is_bracketed = matches!(fields.kind, Kind::Record(_));
            Kind::Named(
                name,
                Some(Box::new(if is_bracketed { fields } else { Kind::Tuple(vec![fields]).into() })),
            )
        }
        (Json::Object(entries), _) => {
            let mut entries: Vec<_> =
                entries.iter().map(|(key, json)| Entry::from((key.as_str(), part(key, json)))).collect();
            let order = like.and_then(Value::entries).unwrap_or_default();
            entries.stable_sort_by_key(|entry| {
                order.iter().position(|old| old.key == entry.key).unwrap_or(usize::MAX)
            });
            if let Some(Kind::Map(_)) = form { Kind::Map(entries) } else { Kind::Record(entries) }
        }
    })
}
