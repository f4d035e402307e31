//! What a query or a system parameter asks for, as a constant that the compiler can check.

use super::uses::{Access, Clause, Subject, SystemPart, Use};
use crate::component::{Component, ComponentType, Resource, TypeKey};
use crate::query::tracking::watcher::Watcher;

/// A tree whose leaves each name a type and how it is used.
#[derive(Clone, Copy)]
pub struct Term(pub(in crate::query) Node);

#[derive(Clone, Copy)]
pub(in crate::query) enum Node {
    Use(Use),
    All(&'static [Term]),
    /// Applies a clause to every use below it, unless an outer clause does.
    Under(Clause, &'static Term),
    /// One query or other parameter.
    Scope(&'static [Term]),
    /// Filters of which one must hold.
    Or(&'static [Term]),
    Not(&'static Term),
    /// The members of a `ParamSet`, which are borrowed one at a time.
    InTurn(&'static [Term]),
}

/// What an entity must satisfy.
#[derive(Clone)]
pub(in crate::query) enum Formula {
    Clause(Clause, Vec<ComponentType>),
    OrderChanged,
    /// The query's watcher with this number has marked it.
    Marked(usize),
    All(Vec<Formula>),
    Or(Vec<Formula>),
    Not(Box<Formula>),
}

/// A property that a term can be searched for. It is an enum because `const fn`s cannot take a closure.
#[derive(Clone, Copy)]
enum Trait {
    RowBits,
    Enableable,
    Sparse,
    /// It names a component from a user's crate that is optimised (true) or is not (false).
    DeclaredInCrate {
        is_optimised: bool,
    },
    Watcher,
    ChunkFilter,
    WriteGroups,
    WrittenRelation,
    On,
    KeptState,
    Commands,
    ExclusiveWorld,
    /// It changes the world, now or by commands.
    Effect,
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

    pub(in crate::query) const fn or(terms: &'static [Self]) -> Self {
        Self(Node::Or(terms))
    }

    pub(in crate::query) const fn not(term: &'static Self) -> Self {
        Self(Node::Not(term))
    }

    pub(crate) const fn in_turn(terms: &'static [Self]) -> Self {
        Self(Node::InTurn(terms))
    }

    /// A use of a type that has no derive. With a `name`, the compiler can recognise it.
    #[doc(hidden)]
    pub const fn other<T: 'static>(subject: Subject, name: Option<&'static str>, access: Access) -> Self {
        let key = if let Some(text) = name { TypeKey::new(text, name, false) } else { Use::NO_KEY };
        Self(Node::Use(Use::of::<T>(subject, key, access)))
    }

    pub(crate) const fn watcher<T: 'static>(make: fn() -> Watcher) -> Self {
        Self::other::<T>(Subject::Watcher(make), None, Access::Peek)
    }

    #[doc(hidden)]
    pub const fn all(terms: &'static [Self]) -> Self {
        Self(Node::All(terms))
    }

    pub(crate) const fn under(clause: Clause, term: &'static Self) -> Self {
        Self(Node::Under(clause, term))
    }

    pub(crate) const fn scope(terms: &'static [Self]) -> Self {
        Self(Node::Scope(terms))
    }

    /// Whether rows of one table can differ in whether they match.
    pub(in crate::query) const fn has_row_tests(&self) -> bool {
        self.has(Trait::RowBits) || self.has_watchers()
    }

    /// Whether the entities of a table always match or fail together.
    pub(in crate::query) const fn is_decided_by_table(&self) -> bool {
        !self.has_row_tests() && !self.has_change_filter() && !self.has(Trait::WriteGroups)
    }

    /// Whether the only thing that can differ between the rows of a table is which have their sparse or attached components.
    pub(in crate::query) const fn tests_only_presence(&self) -> bool {
        self.has(Trait::Sparse) && !self.has(Trait::Enableable) && !self.has_change_filter()
    }

    /// Whether it writes or toggles.
    pub(in crate::query) const fn writes(&self) -> bool {
        self.has(Trait::Effect)
    }

    /// Whether loops over it are likely to be optimised. They are compiled in the user's crate, so this goes by how the
    /// crates of its components were built.
    pub(in crate::query) const fn is_optimised(&self) -> bool {
        !self.has(Trait::DeclaredInCrate { is_optimised: false })
            && (self.has(Trait::DeclaredInCrate { is_optimised: true }) || !cfg!(unoptimised))
    }

    pub(crate) const fn has_watchers(&self) -> bool {
        self.has(Trait::Watcher)
    }

    pub(in crate::query) const fn has_change_filter(&self) -> bool {
        self.has(Trait::ChunkFilter) || self.has_watchers()
    }

    /// Whether it can change the target of a relation in place.
    pub(in crate::query) const fn writes_relations(&self) -> bool {
        self.has(Trait::WrittenRelation)
    }

    pub(crate) const fn takes_commands(&self) -> bool {
        self.has(Trait::Commands)
    }

    pub(in crate::query) const fn takes_on(&self) -> bool {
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
                Trait::RowBits => used.key.has_row_bits(),
                Trait::Enableable => used.key.is_enableable,
                Trait::Sparse => used.key.is_sparse || used.key.is_attached,
                Trait::DeclaredInCrate { is_optimised } => {
                    matches!(used.key.is_optimised, Some(own) if own == is_optimised)
                }
                Trait::Watcher => matches!(used.subject, Subject::Watcher(_)),
                Trait::WriteGroups => matches!(used.subject, Subject::WriteGroups),
                Trait::ChunkFilter => matches!(used.subject, Subject::OrderChanged),
                Trait::On => matches!(used.subject, Subject::Own(SystemPart::ObserverInput)),
                Trait::Commands => matches!(used.subject, Subject::Own(SystemPart::Commands)),
                Trait::KeptState => matches!(used.subject, Subject::Own(SystemPart::State)),
                Trait::ExclusiveWorld => {
                    matches!((used.subject, used.access), (Subject::World, Access::Write))
                }
                Trait::Effect => match used.subject {
                    Subject::Own(part) => matches!(part, SystemPart::Commands),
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
    pub(in crate::query) fn formula(&self, watchers: &mut usize) -> Formula {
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

    /// Creates the watchers that the term names, in order.
    pub(crate) fn watchers(&self) -> Vec<Watcher> {
        let made = |used: Use| if let Subject::Watcher(make) = used.subject { Some(make()) } else { None };
        let mut watchers: Vec<Watcher> = self.uses().into_iter().filter_map(made).collect();
        watchers.iter_mut().for_each(|watcher| watcher.watching.set_query(self));
        watchers
    }
}
