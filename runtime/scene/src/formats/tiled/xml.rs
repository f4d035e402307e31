//! Reading XML into nodes.

use kiln_ecs_base::diagnostic::Result;
use roxmltree::{Document, ParsingOptions};

use super::element::{Attribute, Node};
use crate::import::{Import, Source};
use crate::limits::{MAX_DEPTH, too_deep};

/// Groups as deep as objects may go, with room for what an object holds.
const MAX_ELEMENT_DEPTH: u32 = MAX_DEPTH + 32;
/// What a tag or an attribute takes, in the parser's tree and in ours.
const COST_OF_PART: u64 = 128;

pub(super) fn parse<'x>(source: &'x Source, import: &Import<'_>) -> Result<Document<'x>> {
    let text = source.text()?;
    check_nesting(text).map_err(|(offset, problem)| source.at(offset).error(problem))?;
    let parts = text.bytes().filter(|byte| matches!(byte, b'<' | b'=')).count();
    import.reserve(parts as u64 * COST_OF_PART, &source.whole())?;
    // Early versions of Tiled wrote a `DOCTYPE`.
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    Document::parse_with_options(text, options).map_err(|error| {
        let message = error.to_string().replace(&format!(" at {}", error.pos()), "");
        source.at(offset_of(&error, text)).error(format!("the XML is malformed: {message}"))
    })
}

pub(super) fn node<'x>(element: roxmltree::Node<'x, '_>) -> Node<'x> {
    // An attribute in a namespace is another tool's.
    let attributes = element.attributes().filter(|attribute| attribute.namespace().is_none());
    let attributes = attributes.map(|attribute| Attribute {
        name: attribute.name(),
        value: attribute.value().into(),
        offset: attribute.range().start,
    });
    let mut read = Node {
        name: element.tag_name().name(),
        offset: element.range().start,
        attributes: attributes.collect(),
        ..Node::default()
    };
    for child in element.children() {
        if child.is_element() {
            read.children.push(node(child));
        } else if child.is_text() {
            read.content += child.text().unwrap_or_default();
        }
    }
    read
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
