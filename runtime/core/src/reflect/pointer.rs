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
