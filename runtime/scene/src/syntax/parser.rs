//! The grammar of values.

use std::borrow::Cow;

use super::{Entry, Fault, Kind, Mark, Value};

/// Bounds the recursion of everything that walks a value.
const MAX_VALUE_DEPTH: u32 = 128;

/// A variant called `Some` keeps this spelling in the tree, so that it is not taken for an option.
pub(crate) const RAW_SOME: &str = "r#Some";

/// Parses a text that holds one value.
pub(crate) fn parse(text: &str, layer: u16) -> Result<Value<'_>, Fault> {
    let mut parser = Parser { text, position: 0, layer };
    parser.skip_extensions()?;
    let value = parser.value()?;
    parser.finish()?;
    Ok(value)
}

/// A position in a text, which always lies on a character boundary.
#[derive(Clone)]
pub(crate) struct Parser<'t> {
    pub(super) text: &'t str,
    pub(super) position: usize,
    layer: u16,
}

impl<'t> Parser<'t> {
    pub(crate) fn new(text: &'t str) -> Self {
        Self { text, position: 0, layer: 0 }
    }

    pub(crate) fn mark(&self) -> Mark {
        Mark { offset: self.position as u32, layer: self.layer }
    }

    pub(crate) fn rest(&self) -> &'t str {
        &self.text[self.position..]
    }

    /// Passes over text that is known to be whole values.
    pub(crate) fn advance(&mut self, bytes: usize) {
        self.position += bytes;
    }

    #[inline]
    pub(super) fn byte(&self, ahead: usize) -> Option<u8> {
        self.text.as_bytes().get(self.position + ahead).copied()
    }

    /// Skips space and comments, and returns the byte after them.
    #[inline(always)]
    pub(crate) fn peek(&mut self) -> Option<u8> {
        self.position += usize::from(self.byte(0)? == b' ');
        match self.byte(0)? {
            byte @ (b'!'..=b'.' | b'0'..=b'~') => Some(byte),
            _ => self.peek_past_space(),
        }
    }

    fn peek_past_space(&mut self) -> Option<u8> {
        loop {
            match self.byte(0)? {
                b' ' | b'\n' | b'\t' | b'\r' => self.position += 1,
                b'/' | 0x0b | 0x0c | 0x80.. if self.skip_comment_or_unicode_space() => {}
                byte => return Some(byte),
            }
        }
    }

    fn skip_comment_or_unicode_space(&mut self) -> bool {
        let rest = self.rest();
        let length = if rest.starts_with("//") {
            Some(rest.find(['\n', '\r']).unwrap_or(rest.len()))
        } else if rest.starts_with("/*") {
            block_comment_length(rest.as_bytes())
        } else {
            rest.chars().next().filter(|c| c.is_whitespace()).map(char::len_utf8)
        };
        self.position += length.unwrap_or(0);
        length.is_some()
    }

    #[inline]
    pub(crate) fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.position += usize::from(found);
        found
    }

    #[cold]
    pub(crate) fn expected(&self, what: &str) -> Fault {
        let found = match self.rest().chars().next() {
            None => "the end of the text".to_owned(),
            Some(_) if self.rest().starts_with("/*") => "a comment that never ends".to_owned(),
            Some(c) => format!("`{c}`"),
        };
        let fault = Fault::new(self.mark(), format!("expected {what}, found {found}"));
        if self.rest().starts_with(['“', '”', '„']) {
            fault.with_help("use straight quotes")
        } else {
            fault
        }
    }

    /// Skips RON's `#![enable(…)]` lines: what they allow is always allowed.
    pub(crate) fn skip_extensions(&mut self) -> Result<(), Fault> {
        while self.eat(b'#') {
            let end = self.rest().find(']').filter(|_| self.rest().starts_with('!'));
            self.position += end.ok_or_else(|| self.expected("`![enable(…)]`"))? + 1;
        }
        Ok(())
    }

    pub(crate) fn finish(&mut self) -> Result<(), Fault> {
        self.peek().map_or(Ok(()), |_| Err(self.expected("the end of the text")))
    }

    /// Opens `(`, `{` or `Name(`, and returns the byte that will close it.
    pub(crate) fn open_fields(&mut self, what: &str) -> Result<u8, Fault> {
        if self.eat(b'{') {
            return Ok(b'}');
        }
        let start = self.clone();
        self.identifier();
        if self.eat(b'(') { Ok(b')') } else { Err(start.expected(what)) }
    }

    /// Takes what follows an item: a comma, or nothing before `close`.
    #[inline]
    pub(crate) fn separator(&mut self, close: u8) -> Result<(), Fault> {
        if self.eat(b',') || self.byte(0) == Some(close) {
            return Ok(());
        }
        Err(self.expected(&format!("`,` or `{}`", char::from(close))))
    }

    /// Takes a key and its colon.
    pub(crate) fn key(&mut self) -> Result<(Cow<'t, str>, Mark), Fault> {
        let first = self.peek();
        let mark = self.mark();
        let key = match first {
            Some(b'"') => self.quoted()?,
            Some(b'r') if self.at_raw_string() => self.raw_string()?,
            Some(b'0'..=b'9' | b'-') => self.number().into(),
            _ => self.identifier().ok_or_else(|| self.expected("a key"))?.into(),
        };
        if self.eat(b':') { Ok((key, mark)) } else { Err(self.expected("`:`")) }
    }

    /// The key of a RON map can be any value. One that has parts is kept as its text.
    pub(super) fn map_key(&mut self, depth: u32) -> Result<(Cow<'t, str>, Mark), Fault> {
        let mut ahead = self.clone();
        let fault = match self.key() {
            Ok(plain) => return Ok(plain),
            Err(fault) => fault,
        };
        let Ok(key) = ahead.nested::<false>(depth + 1) else { return Err(fault) };
        let text = match key.kind {
            Kind::Text(text) => text,
            _ => self.text[key.mark.offset as usize..ahead.position].into(),
        };
        if !ahead.eat(b':') {
            return Err(fault);
        }
        *self = ahead;
        Ok((text, key.mark))
    }

    /// Takes `None` or `null`, if that is next.
    pub(crate) fn eat_none(&mut self) -> bool {
        self.peek();
        let mut ahead = self.clone();
        let is_nothing = matches!(ahead.identifier(), Some("None" | "null"));
        if is_nothing {
            *self = ahead;
        }
        is_nothing
    }

    /// Takes `Some(`, if that is next.
    pub(crate) fn eat_some(&mut self) -> bool {
        self.peek();
        let mut ahead = self.clone();
        let is_some = ahead.identifier() == Some("Some") && ahead.eat(b'(');
        if is_some {
            *self = ahead;
        }
        is_some
    }

    pub(crate) fn value(&mut self) -> Result<Value<'t>, Fault> {
        self.nested::<true>(0)
    }

    /// Checks the syntax of a value without building it, and returns its text.
    pub(crate) fn skip_value(&mut self) -> Result<(&'t str, Mark), Fault> {
        let mark = self.nested::<false>(0)?.mark;
        Ok((&self.text[mark.offset as usize..self.position], mark))
    }

    fn nested<const KEEP: bool>(&mut self, depth: u32) -> Result<Value<'t>, Fault> {
        let first = self.peek();
        let mark = self.mark();
        if depth > MAX_VALUE_DEPTH {
            return Err(Fault::new(
                mark,
                format!("a value is nested more than {MAX_VALUE_DEPTH} levels deep"),
            ));
        }
        let kind = match first {
            Some(b'0'..=b'9' | b'-' | b'+' | b'.') => Kind::Number(self.number().into()),
            Some(b'"' | b'\'') => Kind::Text(self.quoted()?),
            Some(b'[') => Kind::List(self.items::<KEEP>(b']', depth)?),
            Some(b'{') => Kind::Map(self.entries::<KEEP>(b'}', depth)?),
            Some(b'(') if self.opens_record() => Kind::Record(self.entries::<KEEP>(b')', depth)?),
            Some(b'(') => Kind::Tuple(self.items::<KEEP>(b')', depth)?),
            Some(b'r') if self.at_raw_string() => Kind::Text(self.raw_string()?),
            _ => self.named::<KEEP>(depth)?,
        };
        Ok(Value { mark, kind })
    }

    fn named<const KEEP: bool>(&mut self, depth: u32) -> Result<Kind<'t>, Fault> {
        let start = self.position;
        let name = self.identifier().ok_or_else(|| self.expected("a value"))?;
        let spelling = &self.text[start..self.position];
        let name = if spelling == RAW_SOME { spelling } else { name };
        Ok(match spelling {
            "true" => Kind::Bool(true),
            "false" => Kind::Bool(false),
            "None" | "null" => Kind::Null,
            _ if self.clone().peek() == Some(b'(') => {
                Kind::Named(name, Some(Box::new(self.nested::<KEEP>(depth + 1)?)))
            }
            _ => Kind::Named(name, None),
        })
    }

    fn opens_record(&self) -> bool {
        let mut ahead = self.clone();
        ahead.position += 1;
        let has_key = match ahead.peek() {
            Some(b'"') => ahead.quoted().is_ok(),
            Some(b'r') if ahead.at_raw_string() => ahead.raw_string().is_ok(),
            _ => ahead.identifier().is_some(),
        };
        has_key && ahead.peek() == Some(b':')
    }

    fn items<const KEEP: bool>(&mut self, close: u8, depth: u32) -> Result<Vec<Value<'t>>, Fault> {
        self.position += 1;
        let mut items = Vec::new();
        while !self.eat(close) {
            let item = self.nested::<KEEP>(depth + 1)?;
            if KEEP {
                items.push(item);
            }
            self.separator(close)?;
        }
        Ok(items)
    }

    fn entries<const KEEP: bool>(&mut self, close: u8, depth: u32) -> Result<Vec<Entry<'t>>, Fault> {
        self.position += 1;
        let mut entries = Vec::new();
        while !self.eat(close) {
            let (key, mark) = if close == b'}' { self.map_key(depth)? } else { self.key()? };
            let value = self.nested::<KEEP>(depth + 1)?;
            if KEEP {
                entries.push(Entry { key, mark, value });
            }
            self.separator(close)?;
        }
        Ok(entries)
    }
}

/// The length of the comment at the start of `text`, if it ends. Block comments nest.
fn block_comment_length(text: &[u8]) -> Option<usize> {
    let mut depth = 0_usize;
    let mut length = 0;
    loop {
        match text.get(length..length + 2)? {
            b"/*" => (depth, length) = (depth + 1, length + 2),
            b"*/" if depth == 1 => return Some(length + 2),
            b"*/" => (depth, length) = (depth - 1, length + 2),
            _ => length += 1,
        }
    }
}
