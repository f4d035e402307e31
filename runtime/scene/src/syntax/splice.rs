//! Changing one value of a text in place, so that its comments and layout stay.

use std::ops::Range;

use super::{AXES, Parser};

/// The notation in which new keys and brackets are written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    Ron,
    Json,
}

/// The entries between a pair of brackets.
struct Entries {
    /// What stands before the opening bracket: the name of a struct or of a variant.
    name: Option<String>,
    /// With the name and the brackets.
    whole: Range<usize>,
    /// Just after the opening bracket.
    start: usize,
    close: u8,
    list: Vec<Entry>,
}

impl Entries {
    /// Where the value that `step` leads to is written. A variant's name is a step too, as it is in JSON.
    fn value_of(&self, step: &str) -> Option<Range<usize>> {
        let entry = self.list.iter().find(|entry| entry.step == step).map(|entry| entry.value.clone());
        entry.or_else(|| match &self.list[..] {
            _ if self.name.as_deref() != Some(step) => None,
            [only] if !only.is_keyed => Some(only.value.clone()),
            _ => Some(self.whole.clone()),
        })
    }

    /// The key of the element `index`, if these are a vector that is written with its lanes' names.
    fn lane_named(&self, index: &str) -> Option<&'static str> {
        let is_vector = !self.list.is_empty() && self.list.iter().all(|entry| AXES.contains(&&*entry.step));
        AXES.get(index.parse::<usize>().ok()?).copied().filter(|_| is_vector)
    }
}

struct Entry {
    /// Its key, or else its index.
    step: String,
    start: usize,
    value: Range<usize>,
    is_keyed: bool,
}

fn offset(parser: &Parser) -> usize {
    parser.mark().offset as usize
}

/// `None` if the value at `start` has no brackets.
fn entries_at(text: &str, start: usize) -> Option<Entries> {
    let mut parser = Parser::new(text);
    parser.advance(start);
    while parser.eat_some() {}
    let (name, whole) = (parser.clone().identifier().map(str::to_owned), offset(&parser)..0);
    let close = if parser.eat(b'[') { b']' } else { parser.open_fields("").ok()? };
    let mut entries = Entries { name, whole, start: offset(&parser), close, list: Vec::new() };
    while !parser.eat(close) {
        let start = offset(&parser);
        let mut ahead = parser.clone();
        let key = if close == b'}' { ahead.map_key(0) } else { ahead.key() };
        let key = key.ok().map(|(key, _)| key.into_owned());
        if key.is_some() {
            parser = ahead;
        }
        let (value, mark) = parser.skip_value().ok()?;
        let value = mark.offset as usize..mark.offset as usize + value.len();
        let is_keyed = key.is_some();
        entries.list.push(Entry {
            step: key.unwrap_or_else(|| entries.list.len().to_string()),
            start,
            value,
            is_keyed,
        });
        parser.separator(close).ok()?;
    }
    entries.whole.end = offset(&parser);
    Some(entries)
}

fn key_text(key: &str, close: u8) -> String {
    if close == b')' { key.to_owned() } else { serde_json::Value::from(key).to_string() }
}

/// `value` under each key of `path` from `depth` on.
fn nested(path: &[&str], depth: usize, value: &str, dialect: Dialect) -> String {
    let Some(key) = path.get(depth) else { return value.to_owned() };
    let inner = nested(path, depth + 1, value, dialect);
    // An object's components and overrides are maps, and all else is a record.
    let is_map = depth == 1 || (depth == 3 && path[0] == "overrides");
    match dialect {
        Dialect::Ron if !is_map => format!("({key}: {inner})"),
        _ => format!("{{ {}: {inner} }}", key_text(key, b'}')),
    }
}

/// `text` with `value` at `path` from the object that begins at `object_start`. Keys that are missing are added.
/// `None` if the text is of another form than the path takes.
pub(crate) fn splice(
    text: &str,
    object_start: usize,
    path: &[&str],
    value: &str,
    dialect: Dialect,
) -> Option<String> {
    let replace = |range: Range<usize>, new: &str| [&text[..range.start], new, &text[range.end..]].concat();
    let mut reached = object_start..object_start;
    for (depth, step) in path.iter().enumerate() {
        let are_keys = || path[depth..].iter().all(|step| step.parse::<usize>().is_err());
        let Some(entries) = entries_at(text, reached.start) else {
            // A bare name, or `None`, stands for a record with nothing written.
            return (depth > 0 && are_keys()).then(|| replace(reached, &nested(path, depth, value, dialect)));
        };
        let lane = entries.lane_named(step);
        let step = lane.unwrap_or(step);
        if let Some(value) = entries.value_of(step) {
            reached = value;
            continue;
        }
        if !(lane.is_some() || are_keys())
            || entries.close == b']'
            || entries.list.iter().any(|entry| !entry.is_keyed)
        {
            return None;
        }
        let value = nested(path, depth + 1, value, dialect);
        return Some(with_entry(text, &entries, &format!("{}: {value}", key_text(step, entries.close))));
    }
    Some(replace(reached, value))
}

/// Where the value of a whole file begins.
pub(crate) fn file_start(text: &str) -> usize {
    let mut parser = Parser::new(text);
    _ = parser.skip_extensions();
    offset(&parser)
}

/// Where the value at `path` is written, from the value that begins at `start`.
pub(crate) fn value_at(text: &str, start: usize, path: &[&str]) -> Option<Range<usize>> {
    let Some((last, above)) = path.split_last() else {
        let mut parser = Parser::new(text);
        parser.advance(start);
        let (value, mark) = parser.skip_value().ok()?;
        return Some(mark.offset as usize..mark.offset as usize + value.len());
    };
    parts_at(text, start, above).into_iter().find(|(step, _)| step == last).map(|(_, value)| value)
}

fn entries_along(text: &str, start: usize, path: &[&str]) -> Option<Entries> {
    path.iter()
        .try_fold(entries_at(text, start)?, |entries, step| entries_at(text, entries.value_of(step)?.start))
}

/// The key or index of each part of the value at `path`, and where its value is written.
pub(crate) fn parts_at(text: &str, start: usize, path: &[&str]) -> Vec<(String, Range<usize>)> {
    let entries = entries_along(text, start, path).into_iter().flat_map(|entries| entries.list);
    entries.map(|entry| (entry.step, entry.value)).collect()
}

/// `text` with each range replaced. The ranges do not overlap.
pub(crate) fn replace_all(text: &str, replacements: &[(Range<usize>, String)]) -> String {
    let mut in_order: Vec<_> = replacements.iter().collect();
    in_order.sort_unstable_by_key(|(range, _)| range.start);
    let (mut result, mut copied) = (String::new(), 0);
    for (range, new) in in_order {
        result.extend([&text[copied..range.start], new]);
        copied = range.end;
    }
    result + &text[copied..]
}

/// `text` with one more element at the end of the list at `path`.
pub(crate) fn append(text: &str, start: usize, path: &[&str], value: &str) -> Option<String> {
    let list = entries_along(text, start, path).filter(|list| list.close == b']')?;
    Some(with_entry(text, &list, value))
}

/// `text` with one more element after the element `index` of the list at `path`.
pub(crate) fn insert_after(
    text: &str,
    start: usize,
    path: &[&str],
    index: usize,
    value: &str,
) -> Option<String> {
    let mut list = entries_along(text, start, path).filter(|list| list.close == b']')?;
    list.list.truncate(index + 1);
    Some(with_entry(text, &list, value))
}

/// `text` without the field or element at `path`, and its comma. The comments around it stay.
pub(crate) fn erase(text: &str, start: usize, path: &[&str]) -> Option<String> {
    let (last, above) = path.split_last()?;
    let list = entries_along(text, start, above)?.list;
    let index = list.iter().position(|entry| entry.step == *last)?;
    let entry = &list[index];
    let (before, after) = if let Some(comma) = comma_after(text, entry) {
        let after = text[comma + 1..].trim_start_matches([' ', '\t']);
        // A line comment needs its line break.
        let comment = text[entry.value.end..comma].trim_start().trim_end_matches([' ', '\t']);
        (text[..entry.start].to_owned() + comment, after)
    } else if let Some(previous) = index.checked_sub(1) {
        // JSON allows no comma after the last element.
        let comma = comma_after(text, &list[previous])?;
        let between = &text[comma + 1..entry.start];
        (
            text[..comma].to_owned() + if between.trim().is_empty() { "" } else { between },
            &text[entry.value.end..],
        )
    } else {
        (text[..entry.start].to_owned(), &text[entry.value.end..])
    };
    let indent = before.trim_end_matches([' ', '\t']);
    Some(match after.strip_prefix("\r\n").or(after.strip_prefix('\n')) {
        Some(next_line) if indent.ends_with('\n') => [indent, next_line].concat(),
        _ => before + after,
    })
}

fn comma_after(text: &str, entry: &Entry) -> Option<usize> {
    let mut parser = Parser::new(text);
    parser.advance(entry.value.end);
    parser.peek();
    let comma = offset(&parser);
    parser.eat(b',').then_some(comma)
}

/// Adds an entry on a line of its own if the closing bracket has one, below the comments between the brackets.
fn with_first_entry(text: &str, entries: &Entries, entry: &str) -> String {
    let mut parser = Parser::new(text);
    parser.advance(entries.start);
    parser.peek();
    let inside = &text[entries.start..offset(&parser)];
    match inside.rsplit_once('\n').filter(|(_, indent)| indent.trim().is_empty()) {
        Some((lines, indent)) => {
            let newline = if lines.ends_with('\r') { "\r\n" } else { "\n" };
            // Only RON has round brackets at the top, and only RON allows a comma after the last entry.
            let comma = if text[file_start(text)..].trim_start().starts_with('{') { "" } else { "," };
            let (before, after) = text.split_at(entries.start + inside.len());
            format!("{before}    {entry}{comma}{newline}{indent}{after}")
        }
        None => [&text[..entries.start], entry, &text[entries.start..]].concat(),
    }
}

/// Adds an entry after the last, on a line of its own if that has one.
fn with_entry(text: &str, entries: &Entries, entry: &str) -> String {
    let Some(last) = entries.list.last() else { return with_first_entry(text, entries, entry) };
    let (before, after) = text.split_at(last.value.end);
    let line_start = text[..last.start].rfind('\n').map_or(0, |at| at + 1);
    let indent = &text[line_start..last.start];
    let line_end = after.find(['\r', '\n']).unwrap_or(after.len());
    let rest_of_line = after[..line_end].trim_start();
    let has_comma = rest_of_line.starts_with(',');
    let comment = rest_of_line.strip_prefix(',').unwrap_or(rest_of_line).trim_start();
    if !indent.trim().is_empty() || !(comment.is_empty() || comment.starts_with("//")) {
        return format!("{before}, {entry}{after}");
    }
    let (line, later_lines) = after.split_at(line_end);
    let newline = if later_lines.starts_with('\r') { "\r\n" } else { "\n" };
    match has_comma {
        true => format!("{before}{line}{newline}{indent}{entry},{later_lines}"),
        false => format!("{before},{line}{newline}{indent}{entry}{later_lines}"),
    }
}

#[cfg(test)]
mod tests {
    use super::{Dialect, append, erase, splice};

    #[test]
    fn a_list_gains_and_loses_elements_and_keeps_its_comments() {
        let text = "(a: [\n  1, // one\n  2,\n  3 /* , */,\n])";
        assert_eq!(append(text, 0, &["a"], "4").unwrap(), "(a: [\n  1, // one\n  2,\n  3, 4 /* , */,\n])");
        let erased = ["0", "1", "2"].map(|index| erase(text, 0, &["a", index]).unwrap());
        assert_eq!(
            erased,
            [text.replace("1, ", ""), text.replace("  2,\n", ""), text.replace("3 /* , */,", "/* , */")]
        );
        for (before, index, after) in [
            ("[1, 2]", "1", "[1]"),
            ("[1, 2]", "0", "[2]"),
            ("[1]", "0", "[]"),
            ("{ a: 1, b: 2 }", "b", "{ a: 1 }"),
        ] {
            assert_eq!(erase(before, 0, &[index]).unwrap(), after);
        }
    }

    #[test]
    fn only_the_value_changes_and_missing_keys_follow_the_layout() {
        let speed = ["components", "Boid", "speed"];
        let cases = [
            (
                r#"(components: { "Boid": (speed: /* m/s */ 1) })"#,
                r#"(components: { "Boid": (speed: /* m/s */ 7) })"#,
            ),
            (
                r#"(components: { "Boid": Boid(size: 1) })"#,
                r#"(components: { "Boid": Boid(size: 1, speed: 7) })"#,
            ),
            (r#"(components: { "Boid": Boid })"#, r#"(components: { "Boid": (speed: 7) })"#),
            (r#"(components: Some({ "Boid": () }))"#, r#"(components: Some({ "Boid": (speed: 7) }))"#),
            (
                "(\n  name: \"A\", // a\n)",
                "(\n  name: \"A\", // a\n  components: { \"Boid\": (speed: 7) },\n)",
            ),
            (
                "(\r\n  name: \"A\" // a\r\n)",
                "(\r\n  name: \"A\", // a\r\n  components: { \"Boid\": (speed: 7) }\r\n)",
            ),
        ];
        for (before, after) in cases {
            assert_eq!(splice(before, 0, &speed, "7", Dialect::Ron).as_deref(), Some(after));
        }
        let json = splice(r#"{"name": "A"}"#, 0, &speed, "7", Dialect::Json).unwrap();
        assert_eq!(json, r#"{"name": "A", "components": { "Boid": { "speed": 7 } }}"#);
        assert_eq!(
            splice("(position: (1, 2, 3))", 0, &["position", "1"], "7", Dialect::Ron).unwrap(),
            "(position: (1, 7, 3))"
        );
        assert_eq!(splice("()", 0, &["position", "1"], "7", Dialect::Ron), None);
    }
}
