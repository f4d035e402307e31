//! Where two values differ.

use serde_json::{Value, json};

const MOST_FIELDS: usize = 64;
const LONGEST_LIST: usize = 100;
/// A list of numbers that is no longer is a vector or a matrix, which reads best whole.
const LONGEST_VECTOR: usize = 16;

/// `{"path", "before", "after"}` for each field that differs.
pub(super) fn differences(before: &Value, after: &Value) -> Vec<Value> {
    let mut found = Vec::new();
    compare(String::new(), before, after, &mut found);
    found
}

fn compare(path: String, before: &Value, after: &Value, found: &mut Vec<Value>) {
    match (before, after) {
        _ if before == after || found.len() == MOST_FIELDS => {}
        (Value::Object(old), Value::Object(new)) if old.keys().eq(new.keys()) => {
            old.iter().for_each(|(key, old)| compare(format!("{path}/{key}"), old, &new[key], found));
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() && !is_vector(old) => {
            old.iter()
                .enumerate()
                .for_each(|(at, old)| compare(format!("{path}/{at}"), old, &new[at], found));
        }
        // Shortened, two long lists could look alike.
        (Value::Array(old), Value::Array(new)) if old.len().min(new.len()) >= LONGEST_LIST => {
            for at in 0..old.len().max(new.len()) {
                compare(format!("{path}/{at}"), &before[at], &after[at], found);
            }
        }
        _ => found.push(json!({ "path": path, "before": shortened(before), "after": shortened(after) })),
    }
}

/// With only the start of each long list.
pub(super) fn shortened(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().take(LONGEST_LIST).map(shortened).collect(),
        Value::Object(fields) => fields.iter().map(|(key, field)| (key.clone(), shortened(field))).collect(),
        _ => value.clone(),
    }
}

fn is_vector(items: &[Value]) -> bool {
    items.len() <= LONGEST_VECTOR && items.iter().all(Value::is_number)
}
