//! Flattening a tree of terms into a list of uses. It works at compile time too.

use super::term::{Node, Term};
use super::uses::{Clause, Logic, Turn, Use};

impl Term {
    pub(crate) fn uses(&self) -> Vec<Use> {
        let mut counter = Flattener::new(&mut []);
        counter.add(self);
        let mut uses = vec![Use::UNUSED; counter.len];
        Flattener::new(&mut uses).add(self);
        uses
    }
}

/// Lists the uses of terms without allocating. Uses that do not fit in its array are only counted.
pub(in crate::query) struct Flattener<'a> {
    uses: &'a mut [Use],
    pub(in crate::query) len: usize,
    numbers_given: u32,
}

impl<'a> Flattener<'a> {
    pub(in crate::query) const fn new(uses: &'a mut [Use]) -> Self {
        Self { uses, len: 0, numbers_given: 0 }
    }

    pub(in crate::query) const fn add(&mut self, term: &Term) {
        self.visit(term, Surroundings { clause: None, scope: None, logic: Logic::Plain, turn: None });
    }

    const fn number(&mut self) -> u32 {
        self.numbers_given += 1;
        self.numbers_given
    }

    const fn visit(&mut self, term: &Term, mut around: Surroundings) {
        let terms = match term.0 {
            Node::Use(used) => return self.push(used, around),
            Node::InTurn(members) => return self.visit_set(members, around),
            Node::All(terms) => terms,
            Node::Scope(terms) => {
                around.scope = Some(self.number());
                terms
            }
            Node::Under(clause, term) => {
                if around.clause.is_none() {
                    around.clause = Some(clause);
                }
                std::slice::from_ref(term)
            }
            Node::Or(terms) => {
                around.logic = if let Logic::Plain = around.logic { Logic::Inside } else { around.logic };
                terms
            }
            Node::Not(term) => {
                around.logic = if let Logic::Negated = around.logic { Logic::Inside } else { Logic::Negated };
                std::slice::from_ref(term)
            }
        };
        let mut next = 0;
        while next < terms.len() {
            self.visit(&terms[next], around);
            next += 1;
        }
    }

    /// In nested `ParamSet`s, only the inner set's members exclude each other.
    const fn visit_set(&mut self, members: &[Term], around: Surroundings) {
        let set = self.number();
        let mut member = 0;
        while member < members.len() {
            self.visit(&members[member], Surroundings { turn: Some(Turn { set, member }), ..around });
            member += 1;
        }
    }

    const fn push(&mut self, mut used: Use, around: Surroundings) {
        used.scope = if let Some(scope) = around.scope { scope } else { self.number() };
        used.logic = around.logic;
        used.turn = around.turn;
        if let Some(clause) = around.clause {
            used.clause = clause;
        }
        if self.len < self.uses.len() {
            self.uses[self.len] = used;
        }
        self.len += 1;
    }
}

/// What a use inherits from the terms above it.
#[derive(Clone, Copy)]
struct Surroundings {
    clause: Option<Clause>,
    scope: Option<u32>,
    logic: Logic,
    turn: Option<Turn>,
}

impl Term {
    /// The components that a query names: `-A` if it shuns one, and `A?` if it does not insist on one.
    pub(crate) fn components_in_words(&self) -> Vec<String> {
        let describe = |used: &Use| {
            let name = used.component()?.short_name();
            let (sign, doubt) =
                (if used.excludes() { "-" } else { "" }, !used.excludes() && !used.needs_presence());
            Some(format!("{sign}{name}{}", if doubt { "?" } else { "" }))
        };
        self.uses().iter().filter_map(describe).collect()
    }
}
