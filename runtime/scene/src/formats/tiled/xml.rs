//! XML elements that know their place.

use std::str::FromStr;

use glam::{UVec2, Vec2};
use kiln_ecs_base::diagnostic::{Error, Result};
use roxmltree::{Document, Node, ParsingOptions};

use crate::import::{Source, Spot};
use crate::limits::{MAX_DEPTH, too_deep};
use crate::syntax::shortened;

/// Groups as deep as objects may go, with room for what an object holds.
const MAX_ELEMENT_DEPTH: u32 = MAX_DEPTH + 32;

/// Parses `source`, whose root must be the element `name`, and calls `read` with that.
pub(super) fn with_root<T>(
    source: &Source,
    name: &str,
    read: impl FnOnce(Element<'_>) -> Result<T>,
) -> Result<T> {
    let text = source.text()?;
    if text.trim_start().starts_with('{') {
        return Err(source
            .at(0)
            .error(format!("this {name} is JSON, and Kiln reads Tiled's XML files"))
            .with_help("save it from Tiled as `.tmx`, `.tsx` or `.tx`"));
    }
    check_nesting(text).map_err(|(offset, problem)| source.at(offset).error(problem))?;
    // Early versions of Tiled wrote a `DOCTYPE`.
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    let document = Document::parse_with_options(text, options).map_err(|error| {
        let message = error.to_string().replace(&format!(" at {}", error.pos()), "");
        source.at(offset_of(&error, text)).error(format!("the XML is malformed: {message}"))
    })?;
    let root = Element { node: document.root_element(), source };
    if root.name() != name {
        return Err(root.error(format!("expected `<{name}>`, found `<{}>`", shortened(root.name()))));
    }
    read(root)
}

fn offset_of(error: &roxmltree::Error, text: &str) -> usize {
    if matches!(error, roxmltree::Error::UnexpectedEndOfStream | roxmltree::Error::UnclosedRootNode) {
        return text.len();
    }
    let position = error.pos();
    let line: usize = text.split_inclusive('\n').take(position.row as usize - 1).map(str::len).sum();
    line + text[line..].chars().take(position.col as usize - 1).map(char::len_utf8).sum::<usize>()
}

/// The parser recurses once for each level, and expands entities, so both are bounded before it starts.
fn check_nesting(text: &str) -> Result<(), (usize, String)> {
    if let Some(offset) = text.find("<!ENTITY") {
        return Err((offset, "a Tiled file cannot declare XML entities".to_owned()));
    }
    let mut depth = 0_u32;
    let mut next = 0;
    while let Some(start) = text[next..].find('<').map(|ahead| next + ahead) {
        let rest = &text[start..];
        let skipped = [("<!--", "-->"), ("<![CDATA[", "]]>"), ("<?", "?>")];
        if let Some((opening, closing)) = skipped.into_iter().find(|(opening, _)| rest.starts_with(opening)) {
            let Some(length) = rest[opening.len()..].find(closing) else { break };
            next = start + opening.len() + length;
            continue;
        }
        let Some(length) = tag_length(rest) else { break };
        next = start + length;
        if rest.starts_with("</") {
            depth = depth.saturating_sub(1);
        } else if !rest[..length].ends_with('/') {
            depth += 1;
        }
        if depth > MAX_ELEMENT_DEPTH {
            return Err((start, too_deep()));
        }
    }
    Ok(())
}

/// The bytes before the `>` of the tag at the start of `text`, or before the `[` of a `DOCTYPE`.
fn tag_length(text: &str) -> Option<usize> {
    let mut quote = None;
    for (at, byte) in text.bytes().enumerate() {
        match (quote, byte) {
            (None, b'>' | b'[') => return Some(at),
            (None, b'"' | b'\'') => quote = Some(byte),
            (Some(opening), _) if opening == byte => quote = None,
            _ => {}
        }
    }
    None
}

#[derive(Clone, Copy)]
pub(super) struct Element<'x> {
    node: Node<'x, 'x>,
    pub(super) source: &'x Source,
}

impl<'x> Element<'x> {
    pub(super) fn name(self) -> &'x str {
        self.node.tag_name().name()
    }

    pub(super) fn spot(self) -> Spot {
        self.source.at(self.node.range().start)
    }

    /// Where the attribute `name` is, or else the element.
    pub(super) fn spot_of(self, name: &str) -> Spot {
        self.node
            .attribute_node(name)
            .map_or_else(|| self.spot(), |found| self.source.at(found.range().start))
    }

    pub(super) fn error(self, message: impl Into<String>) -> Error {
        self.spot().error(message.into())
    }

    pub(super) fn children(self) -> impl Iterator<Item = Self> {
        self.node.children().filter(Node::is_element).map(move |node| Self { node, ..self })
    }

    pub(super) fn all(self, name: &'static str) -> impl Iterator<Item = Self> {
        self.children().filter(move |child| child.name() == name)
    }

    pub(super) fn child(self, name: &'static str) -> Option<Self> {
        self.all(name).next()
    }

    pub(super) fn content(self) -> String {
        self.node.children().filter(Node::is_text).filter_map(|node| node.text()).collect()
    }

    /// An attribute that is there and not empty.
    pub(super) fn text(self, name: &str) -> Option<&'x str> {
        self.node.attribute(name).filter(|text| !text.is_empty())
    }

    /// Tiled 1.9 wrote `class` on everything; other versions write `type` on objects and tiles.
    pub(super) fn class(self) -> Option<&'x str> {
        self.text("class").or(self.text("type"))
    }

    pub(super) fn mismatch(self, name: &str, expected: &str) -> Error {
        let found = self.text(name).map_or("nothing".to_owned(), |text| format!("\"{}\"", shortened(text)));
        self.spot_of(name)
            .error(format!("in `{name}` of `<{}>`: expected {expected}, found {found}", self.name()))
    }

    pub(super) fn integer<T: FromStr>(self, name: &str) -> Result<Option<T>> {
        let parse =
            |text: &str| text.trim().parse().map_err(|_| self.mismatch(name, "a whole number in range"));
        self.text(name).map(parse).transpose()
    }

    pub(super) fn required<T: FromStr>(self, name: &str) -> Result<T> {
        self.integer(name)?.ok_or_else(|| self.mismatch(name, "a whole number"))
    }

    pub(super) fn float(self, name: &str) -> Result<Option<f32>> {
        let parse = |text: &str| finite(text).ok_or_else(|| self.mismatch(name, "a finite number"));
        self.text(name).map(parse).transpose()
    }

    pub(super) fn flag(self, name: &str) -> Result<Option<bool>> {
        match self.text(name).map(str::trim) {
            None => Ok(None),
            Some("1" | "true") => Ok(Some(true)),
            Some("0" | "false") => Ok(Some(false)),
            Some(_) => Err(self.mismatch(name, "`true`, `false`, 1 or 0")),
        }
    }

    /// Two attributes, each of which is `default` if it is left out.
    pub(super) fn vector(self, x: &str, y: &str, default: f32) -> Result<Vec2> {
        Ok(Vec2::new(self.float(x)?.unwrap_or(default), self.float(y)?.unwrap_or(default)))
    }

    /// Two attributes, each of which is zero if it is left out.
    pub(super) fn counts(self, x: &str, y: &str) -> Result<UVec2> {
        Ok(UVec2::new(self.integer(x)?.unwrap_or(0), self.integer(y)?.unwrap_or(0)))
    }
}

pub(super) fn finite(text: &str) -> Option<f32> {
    text.trim().parse().ok().filter(|number: &f32| number.is_finite())
}
