//! Values back to text.

use super::literal::is_in_name;
use super::{Entry, Kind, RAW_SOME, Value};

/// `value` as RON on one line.
pub(crate) fn to_ron(value: &Value<'_>) -> String {
    let items = |items: &[Value<'_>]| items.iter().map(to_ron).collect::<Vec<_>>().join(", ");
    let entries = |entries: &[Entry<'_>], key: fn(&str) -> String| {
        let entry = |entry: &Entry<'_>| format!("{}: {}", key(&entry.key), to_ron(&entry.value));
        entries.iter().map(entry).collect::<Vec<_>>().join(", ")
    };
    match &value.kind {
        Kind::Null => "None".to_owned(),
        Kind::Bool(value) => value.to_string(),
        Kind::Number(digits) => digits.to_string(),
        Kind::Text(text) => format!("{text:?}"),
        Kind::List(list) => format!("[{}]", items(list)),
        Kind::Tuple(tuple) => format!("({})", items(tuple)),
        Kind::Record(record) => format!("({})", entries(record, field_name)),
        Kind::Map(map) => format!("{{{}}}", entries(map, |key| format!("{key:?}"))),
        Kind::Named(name, payload) => variant(name, payload.as_deref()),
    }
}

fn variant(name: &str, payload: Option<&Value<'_>>) -> String {
    let is_identifier =
        name.starts_with(|c: char| c.is_alphabetic() || c == '_') && name.chars().all(is_in_name);
    let is_keyword = matches!(name, "true" | "false" | "None" | "null");
    match payload {
        _ if (is_identifier && !is_keyword) || name == RAW_SOME => {
            format!("{name}{}", payload.map(to_ron).unwrap_or_default())
        }
        // JSON's way holds any name.
        None => format!("{name:?}"),
        Some(payload) => format!("{{{name:?}: {}}}", to_ron(payload)),
    }
}

fn field_name(key: &str) -> String {
    let is_identifier =
        key.starts_with(char::is_alphabetic) && key.chars().all(|c| c.is_alphanumeric() || c == '_');
    if is_identifier { key.to_owned() } else { format!("{key:?}") }
}

/// The JSON form of a value, for `serde_json` to print.
#[cfg(feature = "json")]
impl serde::Serialize for Value<'_> {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match &self.kind {
            Kind::Null => out.serialize_none(),
            Kind::Bool(truth) => out.serialize_bool(*truth),
            Kind::Number(digits) => match digits.parse::<serde_json::Number>() {
                Ok(number) => number.serialize(out),
                // JSON has no word for a number that is not finite.
                Err(_) => out.serialize_str(digits),
            },
            Kind::Text(text) => out.serialize_str(text),
            Kind::List(items) | Kind::Tuple(items) => items.serialize(out),
            Kind::Record(entries) | Kind::Map(entries) => {
                out.collect_map(entries.iter().map(|entry| (&entry.key, &entry.value)))
            }
            Kind::Named(name, _) => match self.payload() {
                None => out.serialize_str(name),
                Some(payload) if *name == "Some" => payload.serialize(out),
                Some(payload) => out.collect_map([(name, payload)]),
            },
        }
    }
}
