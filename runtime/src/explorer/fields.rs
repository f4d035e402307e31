//! Where two values differ.

use serde_json::{Value, json};

const MAX_FIELDS: usize = 64;
const MAX_LIST_LENGTH: usize = 100;
/// A list of at most this many numbers is a vector or a matrix, which reads best whole.
const MAX_VECTOR_LENGTH: usize = 16;

/// `{"path", "before", "after"}` for each field that differs.
pub(super) fn differences(before: &Value, after: &Value) -> Vec<Value> {
    let mut found = Vec::new();
    compare(String::new(), before, after, &mut found);
    found
}

fn compare(path: String, before: &Value, after: &Value, found: &mut Vec<Value>) {
    match (before, after) {
        _ if before == after || found.len() == MAX_FIELDS => {}
        (Value::Object(old), Value::Object(new)) if old.keys().eq(new.keys()) => {
            old.iter().for_each(|(key, old)| compare(format!("{path}/{key}"), old, &new[key], found));
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() && !is_vector(old) => {
            old.iter()
                .enumerate()
                .for_each(|(at, old)| compare(format!("{path}/{at}"), old, &new[at], found));
        }
        // Long lists are compared by element, since their shortened forms could look alike.
        (Value::Array(old), Value::Array(new)) if old.len().min(new.len()) >= MAX_LIST_LENGTH => {
            for at in 0..old.len().max(new.len()) {
                compare(format!("{path}/{at}"), &before[at], &after[at], found);
            }
        }
        _ => found.push(json!({ "path": path, "before": shortened(before), "after": shortened(after) })),
    }
}

/// A copy of `value` with only the start of each long list.
pub(super) fn shortened(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().take(MAX_LIST_LENGTH).map(shortened).collect(),
        Value::Object(fields) => fields.iter().map(|(key, field)| (key.clone(), shortened(field))).collect(),
        _ => value.clone(),
    }
}

fn is_vector(items: &[Value]) -> bool {
    items.len() <= MAX_VECTOR_LENGTH && items.iter().all(Value::is_number)
}
