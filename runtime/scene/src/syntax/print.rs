//! Values back to text.

use std::fmt::Write;

use kiln_ecs_base::diagnostic::json_text;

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

/// `value` as indented JSON.
pub(crate) fn to_json(value: &Value<'_>) -> String {
    let mut json = String::new();
    write_json(&mut json, value, 0);
    json
}

fn write_json(json: &mut String, value: &Value<'_>, depth: usize) {
    match &value.kind {
        Kind::Null => json.push_str("null"),
        Kind::Bool(_) | Kind::Number(_) => json.push_str(&to_ron(value)),
        Kind::Text(text) => json.push_str(&json_text(text)),
        Kind::Named(name, None) => json.push_str(&json_text(name)),
        Kind::Named(name, Some(payload)) => {
            let payload = match payload.items() {
                Some([only]) => only,
                _ => payload,
            };
            match *name {
                "Some" => write_json(json, payload, depth),
                _ => write_json(json, &Value::map([(*name, payload.clone())]), depth),
            }
        }
        Kind::List(items) | Kind::Tuple(items) => {
            json.push('[');
            for (index, item) in items.iter().enumerate() {
                json.push_str(if index == 0 { "" } else { ", " });
                write_json(json, item, depth);
            }
            json.push(']');
        }
        Kind::Record(entries) | Kind::Map(entries) if entries.is_empty() => json.push_str("{}"),
        Kind::Record(entries) | Kind::Map(entries) => {
            for (index, entry) in entries.iter().enumerate() {
                json.push_str(if index == 0 { "{\n" } else { ",\n" });
                json.push_str(&"  ".repeat(depth + 1));
                json.push_str(&json_text(&entry.key));
                json.push_str(": ");
                write_json(json, &entry.value, depth + 1);
            }
            let _ = write!(json, "\n{}}}", "  ".repeat(depth));
        }
    }
}
