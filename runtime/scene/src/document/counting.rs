//! Refusing a file with too many objects before memory is spent on them.

use crate::limits::{MAX_DEPTH, MAX_OBJECTS, too_many};
use crate::syntax::{Fault, Mark, Parser};

/// Fails if `text` lists more objects than the limit. Any other fault is left for the reader to find.
pub(super) fn check(text: &str) -> Result<(), Fault> {
    // Every object takes three bytes or more, one of them an opening bracket.
    let brackets = || text.bytes().filter(|byte| matches!(byte, b'(' | b'{')).count() as u64;
    if (text.len() as u64) < 3 * MAX_OBJECTS || brackets() <= MAX_OBJECTS {
        return Ok(());
    }
    let mut counter = Counter { parser: Parser::new(text), objects: 0, excess: None };
    counter.parser.skip_extensions()?;
    counter.count_in("objects", 0);
    counter.excess.map_or(Ok(()), |mark| Err(Fault::new(mark, too_many())))
}

struct Counter<'t> {
    parser: Parser<'t>,
    objects: u64,
    /// Where the first object beyond the limit starts.
    excess: Option<Mark>,
}

impl Counter<'_> {
    /// Counts the objects that the next record lists under `list`. `None` ends the count.
    fn count_in(&mut self, list: &str, depth: u32) -> Option<()> {
        let close = self.parser.open_fields("").ok().filter(|_| depth <= MAX_DEPTH)?;
        while !self.parser.eat(close) {
            let is_list = self.parser.key().ok()?.0 == list;
            let is_wrapped = is_list && self.parser.eat_some();
            if is_list && self.parser.eat(b'[') {
                while !self.parser.eat(b']') {
                    self.objects += 1;
                    if self.objects > MAX_OBJECTS {
                        self.excess = Some(self.parser.mark());
                        return None;
                    }
                    self.count_in("children", depth + 1)?;
                    self.parser.separator(b']').ok()?;
                }
            } else {
                self.parser.skip_value().ok()?;
            }
            if is_wrapped {
                self.parser.eat(b',');
                self.parser.eat(b')');
            }
            self.parser.separator(close).ok()?;
        }
        Some(())
    }
}
