//! Where two values differ.

use serde_json::{Value, json};

/// How many fields a response gives of one value.
const PAGE_OF_FIELDS: usize = 64;
/// A value with more parts than this is listed part by part.
const MAX_PARTS_IN_LINE: usize = 32;
/// A list of at most this many numbers is a vector or a matrix, which reads best whole.
const MAX_VECTOR_LENGTH: usize = 16;

/// Describes a changed value. `fields` has a page of `{"path", "before", "after"}`, and `more` says how many follow.
pub(super) fn differences(name: &str, before: &Value, after: &Value, offset: usize) -> Value {
    let (mut fields, mut count) = (Vec::new(), 0_usize);
    compare(&mut String::new(), before, after, &mut |path, before, after| {
        if count >= offset && fields.len() < PAGE_OF_FIELDS {
            fields.push(json!({ "path": path, "before": before, "after": after }));
        }
        count += 1;
    });
    let mut change = json!({ "type": name, "change": "changed", "fields": fields });
    if let Some(more @ 1..) = count.checked_sub(offset.saturating_add(PAGE_OF_FIELDS)) {
        change["more"] = more.into();
    }
    change
}

fn compare(path: &mut String, before: &Value, after: &Value, found: &mut dyn FnMut(&str, &Value, &Value)) {
    let mut descend = |step: &dyn std::fmt::Display, before, after| {
        let length = path.len();
        *path += &format!("/{step}");
        compare(path, before, after, found);
        path.truncate(length);
    };
    let is_large = || is_large(before) || is_large(after);
    let length = |value: &Value| value.as_array().map_or(0, Vec::len);
    match (before, after) {
        _ if before == after => {}
        (Value::Object(old), Value::Object(new)) if old.keys().eq(new.keys()) => {
            old.iter().for_each(|(key, old)| descend(key, old, &new[key]));
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() && !is_vector(old) => {
            (0..old.len()).for_each(|at| descend(&at, &old[at], &new[at]));
        }
        _ if is_large() => {
            (0..length(before).max(length(after))).for_each(|at| descend(&at, &before[at], &after[at]));
            let keys =
                [before, after].into_iter().filter_map(Value::as_object).flat_map(|fields| fields.keys());
            keys.collect::<std::collections::BTreeSet<_>>()
                .into_iter()
                .for_each(|key| descend(key, &before[key], &after[key]));
        }
        _ => found(path, before, after),
    }
}

/// Whether `value` is too long for one line.
pub(super) fn is_large(value: &Value) -> bool {
    fn parts(value: &Value) -> usize {
        match value {
            Value::Array(items) => items.iter().take(MAX_PARTS_IN_LINE + 1).map(parts).sum::<usize>().max(1),
            Value::Object(fields) => fields.values().map(parts).sum::<usize>().max(1),
            _ => 1,
        }
    }
    parts(value) > MAX_PARTS_IN_LINE
}

fn is_vector(items: &[Value]) -> bool {
    items.len() <= MAX_VECTOR_LENGTH && items.iter().all(Value::is_number)
}
