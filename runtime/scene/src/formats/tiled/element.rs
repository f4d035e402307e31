//! The one tree that Tiled's XML and JSON files are both read into. It has the names of the XML.

use std::borrow::Cow;
use std::str::FromStr;

use glam::{UVec2, Vec2};
use kiln_ecs_base::diagnostic::{Error, Result};

use crate::formats::properties::parse_color;
use crate::import::{Source, Spot};
use crate::syntax::shortened;

#[derive(Default)]
pub(super) struct Node<'x> {
    pub(super) name: &'x str,
    /// Where it starts in the file's text.
    pub(super) offset: usize,
    pub(super) attributes: Vec<Attribute<'x>>,
    pub(super) content: String,
    pub(super) children: Vec<Node<'x>>,
}

pub(super) struct Attribute<'x> {
    pub(super) name: &'x str,
    pub(super) value: Cow<'x, str>,
    pub(super) offset: usize,
}

/// A node that knows its file.
#[derive(Clone, Copy)]
pub(super) struct Element<'x> {
    pub(super) node: &'x Node<'x>,
    pub(super) source: &'x Source,
}

impl<'x> Element<'x> {
    pub(super) fn name(self) -> &'x str {
        self.node.name
    }

    pub(super) fn spot(self) -> Spot {
        self.source.at(self.node.offset)
    }

    fn attribute(self, name: &str) -> Option<&'x Attribute<'x>> {
        self.node.attributes.iter().find(|attribute| attribute.name == name)
    }

    /// Where the attribute `name` is, or else the element.
    pub(super) fn spot_of(self, name: &str) -> Spot {
        self.source.at(self.attribute(name).map_or(self.node.offset, |found| found.offset))
    }

    pub(super) fn error(self, message: impl Into<String>) -> Error {
        self.spot().error(message.into())
    }

    pub(super) fn children(self) -> impl Iterator<Item = Self> {
        self.node.children.iter().map(move |node| Self { node, ..self })
    }

    pub(super) fn all(self, name: &'static str) -> impl Iterator<Item = Self> {
        self.children().filter(move |child| child.name() == name)
    }

    pub(super) fn child(self, name: &'static str) -> Option<Self> {
        self.all(name).next()
    }

    pub(super) fn content(self) -> &'x str {
        &self.node.content
    }

    /// An attribute that is there and not empty.
    pub(super) fn text(self, name: &str) -> Option<&'x str> {
        self.attribute(name).map(|found| &*found.value).filter(|text| !text.is_empty())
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
        let parse = |text| whole(text).ok_or_else(|| self.mismatch(name, "a whole number in range"));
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

    /// Red, green, blue and alpha.
    pub(super) fn color(self, name: &str) -> Result<Option<[u8; 4]>> {
        self.text(name)
            .map(|text| parse_color(text).ok_or_else(|| self.mismatch(name, "a colour")))
            .transpose()
    }

    /// What the word in an attribute stands for. If it is left out, that is the first of the `choices`.
    pub(super) fn choice<T: Copy>(self, name: &str, choices: &[(&str, T)]) -> Result<T> {
        let written = self.text(name).unwrap_or(choices[0].0);
        let found = choices.iter().find(|(word, _)| *word == written).map(|(_, meaning)| *meaning);
        found.ok_or_else(|| {
            let words = Vec::from_iter(choices.iter().map(|(word, _)| *word));
            self.mismatch(name, &format!("one of `{}`", words.join("`, `")))
        })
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

/// Scripts that write maps may put `.0` after a whole number.
pub(super) fn whole<T: FromStr>(text: &str) -> Option<T> {
    let text = text.trim();
    text.parse().ok().or_else(|| text.trim_end_matches('0').strip_suffix('.')?.parse().ok())
}
