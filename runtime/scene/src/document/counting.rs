//! Refusing a file with too many objects before memory is spent on them.

use crate::budget::{Budget, cost};
use crate::limits::{MAX_DEPTH, MAX_OBJECTS, too_many};
use crate::syntax::{Fault, Mark, Parser};

/// Fails if `text` lists more objects than the limit or the budget allows. Any other fault is left for the reader to
/// find.
pub(super) fn check(text: &str, budget: &Budget) -> Result<(), Fault> {
    let most = MAX_OBJECTS.min(budget.limit() / cost::OBJECT);
    // Every object takes three bytes or more, one of them an opening bracket.
    let brackets = || text.bytes().filter(|byte| matches!(byte, b'(' | b'{')).count() as u64;
    if (text.len() as u64) < 3 * most || brackets() <= most {
        return Ok(());
    }
    let mut counter = Counter { parser: Parser::new(text), room: most, excess: None };
    counter.parser.skip_extensions()?;
    counter.count_in("objects", 0);
    let problem = || if most == MAX_OBJECTS { too_many() } else { budget.excess() };
    counter.excess.map_or(Ok(()), |mark| Err(Fault::new(mark, problem())))
}

struct Counter<'t> {
    parser: Parser<'t>,
    /// How many more objects there may be.
    room: u64,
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
                    if self.room == 0 {
                        self.excess = Some(self.parser.mark());
                        return None;
                    }
                    self.room -= 1;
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
