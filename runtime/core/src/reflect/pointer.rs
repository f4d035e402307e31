//! Changing JSON at a pointer.

use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use serde_json::Value;

/// Replaces the part of `whole` at `path`, or appends to a list if `path` ends in `/-`.
pub fn put(whole: &mut Value, path: &str, value: Value) -> Result<()> {
    match path.strip_suffix("/-").and_then(|list| whole.pointer_mut(list)?.as_array_mut()) {
        Some(list) => list.push(value),
        None => *whole.pointer_mut(path).ok_or_else(|| leads_nowhere(path))? = value,
    }
    Ok(())
}

/// Takes an element out of its list.
pub fn erase(whole: &mut Value, path: &str) -> Result<()> {
    let mut take = || {
        let (list, index) = path.rsplit_once('/')?;
        let list = whole.pointer_mut(list)?.as_array_mut()?;
        index.parse().ok().filter(|&index| index < list.len()).map(|index| list.remove(index))
    };
    take().map(drop).ok_or_else(|| leads_nowhere(path))
}

fn leads_nowhere(path: &str) -> Error {
    Error::new(ErrorKind::InvalidOperation, format!("the value has nothing at `{path}`"))
        .with_help("write a path as in `/stats/speed`, or `/0` for the first of a list")
}

/// A field of a struct, or an element of a list. A vector's go by `x`, `y`, `z` and `w` too.
pub fn member<'v>(json: &'v Value, name: &str) -> Option<&'v Value> {
    match json {
        Value::Array(items) => items
            .get(name.parse().ok().or_else(|| ["x", "y", "z", "w"].iter().position(|lane| *lane == name))?),
        _ => json.get(name),
    }
}
