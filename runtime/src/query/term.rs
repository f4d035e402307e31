//! What a query or a system parameter asks for, as a constant that the compiler can check.

use std::any::{TypeId, type_name};

use super::watcher::Watcher;
use crate::component::{Component, ComponentType, Resource, TypeKey};

/// A tree of `Use`s.
#[derive(Clone, Copy)]
pub struct Term(Node);

#[derive(Clone, Copy)]
enum Node {
    Use(Use),
    All(&'static [Term]),
    /// Gives a clause to all below it, unless an outer one has.
    Under(Clause, &'static Term),
    /// One query or other parameter.
    Scope(&'static [Term]),
    /// Filters of which one must hold.
    Or(&'static [Term]),
    Not(&'static Term),
    /// Parameters that are lent one at a time.
    InTurn(&'static [Term]),
}

#[derive(Clone, Copy)]
pub(crate) struct Use {
    pub(crate) subject: Subject,
    pub(crate) key: TypeKey,
    pub(crate) access: Access,
    pub(crate) clause: Clause,
    /// Equal for the uses of one query.
    pub(crate) scope: u32,
    pub(super) logic: Logic,
    /// Set if it belongs to a member of a `ParamSet`.
    pub(super) turn: Option<Turn>,
    pub(super) identify: fn() -> (TypeId, &'static str),
}

/// Where a use stands among `Or` and `Not`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Logic {
    /// Outside them, so its clause holds for every entity that matches.
    Plain,
    Inside,
    /// Inside an odd number of `Not`s.
    Negated,
}

#[derive(Clone, Copy)]
pub(super) struct Turn {
    pub(super) set: u32,
    pub(super) member: usize,
}

#[derive(Clone, Copy)]
pub(crate) enum Subject {
    Component(fn() -> ComponentType),
    Resource(fn() -> ComponentType),
    /// The queue of an event, through a reader or a writer.
    Events(fn() -> ComponentType),
    NonSend,
    /// Something that the system itself holds.
    Own(Holding),
    /// Something that the system remembers of the world. In a query, its marks say which rows pass.
    Watcher(fn() -> Watcher),
    World,
    OrderChanged,
    WriteGroups,
}

#[derive(Clone, Copy)]
pub(crate) enum Holding {
    /// It affects results, so snapshots and saves include it.
    State,
    Commands,
    /// Working memory.
    Scratch,
    /// What an observer is being told.
    Occasion,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    /// Presence and enabled state only.
    Peek,
    Read,
    Write,
    Toggle,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Clause {
    /// Present, and enabled unless another clause says otherwise.
    Fetched,
    Optional,
    With,
    Without,
    /// One of them must be present and enabled.
    Any,
    Disabled,
    Absent,
    Present,
    Changed,
    /// As `Changed`, but optional.
    Watched,
}

/// What an entity must satisfy.
#[derive(Clone)]
pub(super) enum Formula {
    Clause(Clause, Vec<ComponentType>),
    OrderChanged,
    /// The query's watcher with this number has marked it.
    Marked(usize),
    All(Vec<Formula>),
    Or(Vec<Formula>),
    Not(Box<Formula>),
}

/// What a term can be searched for. Constant functions cannot take a closure.
#[derive(Clone, Copy)]
enum Trait {
    Enableable,
    Watcher,
    ChunkFilter,
    WrittenRelation,
    On,
    KeptState,
    ExclusiveWorld,
    /// It changes the world, now or by commands.
    Effect,
}

impl Use {
    pub(super) const UNUSED: Self = Self::of::<()>(Subject::WriteGroups, Self::NO_KEY, Access::Peek);
    const NO_KEY: TypeKey = TypeKey::new("", None, false);

    const fn of<T: 'static>(subject: Subject, key: TypeKey, access: Access) -> Self {
        let identify = || (TypeId::of::<T>(), type_name::<T>());
        Self {
            subject,
            key,
            access,
            clause: Clause::Fetched,
            scope: 0,
            logic: Logic::Plain,
            turn: None,
            identify,
        }
    }

    pub(crate) fn is<T: 'static>(&self) -> bool {
        (self.identify)().0 == TypeId::of::<T>()
    }

    pub(crate) fn component(&self) -> Option<ComponentType> {
        if let Subject::Component(ty) = self.subject { Some(ty()) } else { None }
    }

    /// The component or resource whose values it can change, if any.
    pub(crate) fn written_type(&self) -> Option<ComponentType> {
        match (self.subject, self.access) {
            (Subject::Component(ty) | Subject::Resource(ty) | Subject::Events(ty), Access::Write) => {
                Some(ty())
            }
            _ => None,
        }
    }

    /// The relation whose targets it can change in place, if any.
    pub(crate) fn written_relation(&self) -> Option<ComponentType> {
        self.component().filter(|ty| ty.is_relation() && self.access == Access::Write)
    }

    /// Whether only archetypes that have the type can match.
    pub(super) const fn needs_presence(&self) -> bool {
        use Clause::{Changed, Disabled, Fetched, Present, With};
        matches!(self.subject, Subject::Component(_))
            && matches!(self.logic, Logic::Plain)
            && matches!(self.clause, Fetched | With | Disabled | Present | Changed)
    }

    /// Whether only archetypes that lack the type can match.
    pub(super) const fn needs_absence(&self) -> bool {
        matches!(self.logic, Logic::Plain)
            && matches!((self.clause, self.key.is_enableable), (Clause::Absent, _) | (Clause::Without, false))
    }

    pub(super) const fn is_watched(&self) -> bool {
        matches!(self.clause, Clause::Changed | Clause::Watched)
    }

    pub(super) const fn excludes(&self) -> bool {
        matches!(self.clause, Clause::Absent | Clause::Without) != matches!(self.logic, Logic::Negated)
    }
}

impl Term {
    pub(crate) const NOTHING: Self = Self::all(&[]);

    pub(crate) const fn component<T: Component>(access: Access) -> Self {
        Self(Node::Use(Use::of::<T>(Subject::Component(ComponentType::of::<T>), T::KEY, access)))
    }

    pub(crate) const fn resource<T: Resource>(access: Access) -> Self {
        Self(Node::Use(Use::of::<T>(Subject::Resource(ComponentType::of_resource::<T>), T::KEY, access)))
    }

    pub(crate) const fn events<Queue: Resource>(access: Access) -> Self {
        Self(Node::Use(Use::of::<Queue>(
            Subject::Events(ComponentType::of_resource::<Queue>),
            Queue::KEY,
            access,
        )))
    }

    pub(super) const fn or(terms: &'static [Self]) -> Self {
        Self(Node::Or(terms))
    }

    pub(super) const fn not(term: &'static Self) -> Self {
        Self(Node::Not(term))
    }

    pub(crate) const fn in_turn(terms: &'static [Self]) -> Self {
        Self(Node::InTurn(terms))
    }

    /// A use of a type that has no derive. With a `name`, the compiler can recognise it.
    pub(crate) const fn other<T: 'static>(
        subject: Subject,
        name: Option<&'static str>,
        access: Access,
    ) -> Self {
        let key = if let Some(text) = name { TypeKey::new(text, name, false) } else { Use::NO_KEY };
        Self(Node::Use(Use::of::<T>(subject, key, access)))
    }

    pub(crate) const fn watcher<T: 'static>(make: fn() -> Watcher) -> Self {
        Self::other::<T>(Subject::Watcher(make), None, Access::Peek)
    }

    pub(crate) const fn all(terms: &'static [Self]) -> Self {
        Self(Node::All(terms))
    }

    pub(crate) const fn under(clause: Clause, term: &'static Self) -> Self {
        Self(Node::Under(clause, term))
    }

    pub(crate) const fn scope(terms: &'static [Self]) -> Self {
        Self(Node::Scope(terms))
    }

    /// Whether rows of one table can differ in whether they match.
    pub(super) const fn has_row_tests(&self) -> bool {
        self.has(Trait::Enableable) || self.has_watchers()
    }

    pub(crate) const fn has_watchers(&self) -> bool {
        self.has(Trait::Watcher)
    }

    pub(super) const fn has_change_filter(&self) -> bool {
        self.has(Trait::ChunkFilter) || self.has_watchers()
    }

    /// Whether it can change the target of a relation in place.
    pub(super) const fn writes_relations(&self) -> bool {
        self.has(Trait::WrittenRelation)
    }

    pub(super) const fn takes_on(&self) -> bool {
        self.has(Trait::On)
    }

    /// Why an observer cannot have such parameters, if it cannot.
    pub(crate) const fn unfit_for_observers(&self) -> Option<&'static str> {
        if self.has(Trait::ExclusiveWorld) {
            Some(
                "an observer runs in the middle of a change, so it cannot take `&mut World`; use `&mut Commands`",
            )
        } else if self.has(Trait::KeptState) || self.has_watchers() {
            Some(
                "an observer keeps no state, and so cannot have a `Local`, read events or watch for changes; use a resource, or a system",
            )
        } else {
            None
        }
    }

    /// Why a condition cannot have such parameters, if it cannot.
    pub(crate) const fn unfit_for_conditions(&self) -> Option<&'static str> {
        if self.has(Trait::Effect) {
            Some(
                "a condition only reads, so it cannot write, send events or take commands; do that in the system",
            )
        } else {
            None
        }
    }

    const fn has(&self, wanted: Trait) -> bool {
        match self.0 {
            Node::Use(used) => match wanted {
                Trait::Enableable => used.key.is_enableable,
                Trait::Watcher => matches!(used.subject, Subject::Watcher(_)),
                Trait::ChunkFilter => matches!(used.subject, Subject::OrderChanged),
                Trait::On => matches!(used.subject, Subject::Own(Holding::Occasion)),
                Trait::KeptState => matches!(used.subject, Subject::Own(Holding::State)),
                Trait::ExclusiveWorld => {
                    matches!((used.subject, used.access), (Subject::World, Access::Write))
                }
                Trait::Effect => match used.subject {
                    Subject::Own(holding) => matches!(holding, Holding::Commands),
                    _ => matches!(used.access, Access::Write | Access::Toggle),
                },
                Trait::WrittenRelation => used.key.is_relation && matches!(used.access, Access::Write),
            },
            Node::Under(Clause::Changed | Clause::Watched, _) if matches!(wanted, Trait::ChunkFilter) => true,
            Node::Under(_, term) | Node::Not(term) => term.has(wanted),
            Node::All(mut terms) | Node::Scope(mut terms) | Node::Or(mut terms) | Node::InTurn(mut terms) => {
                while let [first, rest @ ..] = terms {
                    if first.has(wanted) {
                        return true;
                    }
                    terms = rest;
                }
                false
            }
        }
    }

    /// Its clauses as a tree. Watchers are numbered as [`Term::watchers`] gives them.
    pub(super) fn formula(&self, watchers: &mut usize) -> Formula {
        let mut each = |terms: &[Self]| terms.iter().map(|term| term.formula(watchers)).collect();
        match self.0 {
            Node::All(terms) | Node::Scope(terms) | Node::InTurn(terms) => Formula::All(each(terms)),
            Node::Or(terms) => Formula::Or(each(terms)),
            Node::Not(term) => Formula::Not(Box::new(term.formula(watchers))),
            Node::Under(clause, term) => {
                Formula::Clause(clause, term.uses().iter().filter_map(Use::component).collect())
            }
            Node::Use(used) => match used.subject {
                Subject::Component(ty) => Formula::Clause(used.clause, vec![ty()]),
                Subject::OrderChanged => Formula::OrderChanged,
                Subject::Watcher(_) => Formula::Marked(std::mem::replace(watchers, *watchers + 1)),
                _ => Formula::All(Vec::new()),
            },
        }
    }

    /// A new watcher for each that it names, in order.
    pub(crate) fn watchers(&self) -> Vec<Watcher> {
        let made = |used: Use| if let Subject::Watcher(make) = used.subject { Some(make()) } else { None };
        self.uses().into_iter().filter_map(made).collect()
    }

    pub(crate) fn uses(&self) -> Vec<Use> {
        let mut counter = Flattener::new(&mut []);
        counter.add(self);
        let mut uses = vec![Use::UNUSED; counter.len];
        Flattener::new(&mut uses).add(self);
        uses
    }
}

/// Lists the uses of terms without allocating. Those that do not fit are only counted.
pub(super) struct Flattener<'a> {
    uses: &'a mut [Use],
    pub(super) len: usize,
    numbers_given: u32,
}

impl<'a> Flattener<'a> {
    pub(super) const fn new(uses: &'a mut [Use]) -> Self {
        Self { uses, len: 0, numbers_given: 0 }
    }

    pub(super) const fn add(&mut self, term: &Term) {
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

    /// In a set within a set, only the inner one's members take turns.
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

/// What the terms above a use say about it.
#[derive(Clone, Copy)]
struct Surroundings {
    clause: Option<Clause>,
    scope: Option<u32>,
    logic: Logic,
    turn: Option<Turn>,
}
