//! Identifiers, numbers and strings.

use std::borrow::Cow;

use super::{Fault, Mark, Parser};

/// Whether each byte can be part of a name. One look-up is faster than three unpredictable comparisons.
const IS_IN_ASCII_NAME: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0_u8;
    while byte.is_ascii() {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
        byte += 1;
    }
    table
};

pub(super) fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || unicode_ident::is_xid_continue(c)
}

/// Whether `c` can be part of a name that starts with `r#`.
fn is_in_raw_name(c: char) -> bool {
    is_in_name(c) || matches!(c, '.' | '+' | '-')
}

impl<'t> Parser<'t> {
    #[inline]
    pub(super) fn identifier(&mut self) -> Option<&'t str> {
        if self.byte(0)?.is_ascii_digit() {
            return None;
        }
        let rest = self.rest();
        if let Some(raw) = rest.strip_prefix("r#") {
            let name = &raw[..raw.find(|c| !is_in_raw_name(c)).unwrap_or(raw.len())];
            return (!name.is_empty()).then(|| {
                self.position += "r#".len() + name.len();
                name
            });
        }
        let mut length = rest.bytes().take_while(|&byte| IS_IN_ASCII_NAME[usize::from(byte)]).count();
        if rest.as_bytes().get(length).is_some_and(|byte| !byte.is_ascii()) {
            length = rest.find(|c| !is_in_name(c)).unwrap_or(rest.len());
        }
        self.position += length;
        (length > 0).then(|| &rest[..length])
    }

    /// Takes everything that could belong to a number. The digits are checked later, against the field's type.
    pub(super) fn number(&mut self) -> &'t str {
        let start = self.position;
        while let Some(b'0'..=b'9' | b'.' | b'-' | b'+' | b'_' | b'a'..=b'z' | b'A'..=b'Z') = self.byte(0) {
            self.position += 1;
        }
        &self.text[start..self.position]
    }

    /// Takes `N` finite numbers in brackets without building a value, if they are spelt in the usual way.
    pub(crate) fn plain_floats<const N: usize>(&mut self) -> Option<[f32; N]> {
        let mut ahead = self.clone();
        let mut floats = [0.0; N];
        let close = if ahead.eat(b'(') { b')' } else { ahead.eat(b'[').then_some(b']')? };
        for (index, float) in floats.iter_mut().enumerate() {
            ahead.peek();
            *float = ahead.number().parse().ok().filter(|float: &f32| float.is_finite())?;
            ahead.eat(if index + 1 == N { close } else { b',' }).then_some(())?;
        }
        *self = ahead;
        Some(floats)
    }

    /// Takes text in double or single quotes.
    pub(super) fn quoted(&mut self) -> Result<Cow<'t, str>, Fault> {
        let opening = self.mark();
        let quote = self.text.as_bytes()[self.position];
        self.position += 1;
        let mut unescaped = String::new();
        loop {
            let rest = self.rest();
            let stop = rest.bytes().position(|byte| byte == quote || byte == b'\\' || byte == b'\r');
            let stop = stop.ok_or_else(|| unterminated(opening))?;
            self.position += stop + 1;
            let stopper = rest.as_bytes()[stop];
            if stopper == quote && unescaped.is_empty() {
                return Ok(rest[..stop].into());
            }
            unescaped.push_str(&rest[..stop]);
            match stopper {
                b'\\' => unescaped.push(self.escape()?),
                b'\r' if self.byte(0) == Some(b'\n') => {}
                // `ron` does not escape it in a `char`.
                b'\r' if quote == b'\'' && self.byte(0) == Some(quote) && unescaped.is_empty() => {
                    unescaped.push('\r')
                }
                b'\r' => unescaped.push('\n'),
                _ => return Ok(unescaped.into()),
            }
        }
    }

    fn escape(&mut self) -> Result<char, Fault> {
        let mut backslash = self.mark();
        backslash.offset -= 1;
        self.escaped_character().ok_or_else(|| {
            Fault::new(backslash, "this is not a valid escape")
                .with_help("write a backslash as `\\\\`, or use `/` in paths")
        })
    }

    fn escaped_character(&mut self) -> Option<char> {
        let letter = self.byte(0).filter(u8::is_ascii)?;
        self.position += 1;
        Some(match letter {
            b'"' | b'\'' | b'\\' | b'/' => char::from(letter),
            b'n' => '\n',
            b'r' => '\r',
            b't' => '\t',
            b'b' => '\u{8}',
            b'f' => '\u{c}',
            b'0' => '\0',
            b'x' => char::from_u32(self.hexadecimal(2)?).filter(char::is_ascii)?,
            b'u' if self.byte(0) == Some(b'{') => {
                self.position += 1;
                let digits = self.rest().bytes().take(7).position(|byte| byte == b'}')?;
                let code = self.hexadecimal(digits)?;
                self.position += 1;
                char::from_u32(code)?
            }
            b'u' => {
                let first = self.hexadecimal(4)?;
                char::from_u32(first).or_else(|| {
                    self.position += self.rest().starts_with("\\u").then_some(2)?;
                    char::decode_utf16([first as u16, self.hexadecimal(4)? as u16]).next()?.ok()
                })?
            }
            _ => return None,
        })
    }

    fn hexadecimal(&mut self, digits: usize) -> Option<u32> {
        let code = u32::from_str_radix(self.rest().get(..digits)?, 16).ok()?;
        self.position += digits;
        Some(code)
    }

    pub(super) fn at_raw_string(&self) -> bool {
        self.rest()[1..].trim_start_matches('#').starts_with('"')
    }

    pub(super) fn raw_string(&mut self) -> Result<Cow<'t, str>, Fault> {
        let hashes = self.rest()[1..].bytes().take_while(|&byte| byte == b'#').count();
        let body = &self.rest()[hashes + 2..];
        let length =
            body.find(&format!("\"{}", "#".repeat(hashes))).ok_or_else(|| unterminated(self.mark()))?;
        self.position += length + 2 * hashes + 3;
        let text = &body[..length];
        Ok(if text.contains('\r') { text.replace("\r\n", "\n").into() } else { text.into() })
    }
}

fn unterminated(opening: Mark) -> Fault {
    Fault::new(opening, "this text has no closing quote")
}
