//! What a query or a system parameter asks for, as a constant that the compiler can check.

use std::any::{TypeId, type_name};

use crate::component::{Component, ComponentType, Resource, TypeKey};

/// A tree of [`Use`]s.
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
}

#[derive(Clone, Copy)]
pub(crate) struct Use {
    pub(crate) subject: Subject,
    pub(crate) key: TypeKey,
    pub(crate) access: Access,
    pub(crate) clause: Clause,
    /// Equal for the uses of one query.
    pub(crate) scope: u32,
    pub(super) identify: fn() -> (TypeId, &'static str),
}

#[derive(Clone, Copy)]
pub(crate) enum Subject {
    Component(fn() -> ComponentType),
    Resource,
    NonSend,
    /// Something that the system itself holds.
    Own,
    World,
    OrderChanged,
    WriteGroups,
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
    /// One of those with the same number must be present and enabled.
    Any(u32),
    Disabled,
    Absent,
    Present,
    Changed,
    /// As `Changed`, but optional.
    Watched,
}

impl Use {
    pub(super) const UNUSED: Self = Self::of::<()>(Subject::WriteGroups, Self::NO_KEY, Access::Peek);
    const NO_KEY: TypeKey = TypeKey::new("", None, false);

    const fn of<T: 'static>(subject: Subject, key: TypeKey, access: Access) -> Self {
        let identify = || (TypeId::of::<T>(), type_name::<T>());
        Self { subject, key, access, clause: Clause::Fetched, scope: 0, identify }
    }

    pub(crate) fn is<T: 'static>(&self) -> bool {
        (self.identify)().0 == TypeId::of::<T>()
    }

    pub(crate) fn component(&self) -> Option<ComponentType> {
        if let Subject::Component(ty) = self.subject { Some(ty()) } else { None }
    }

    /// Whether only archetypes that have the type can match.
    pub(super) const fn needs_presence(&self) -> bool {
        use Clause::{Changed, Disabled, Fetched, Present, With};
        matches!(self.subject, Subject::Component(_))
            && matches!(self.clause, Fetched | With | Disabled | Present | Changed)
    }

    /// Whether only archetypes that lack the type can match.
    pub(super) const fn needs_absence(&self) -> bool {
        matches!((self.clause, self.key.is_enableable), (Clause::Absent, _) | (Clause::Without, false))
    }

    pub(super) const fn is_watched(&self) -> bool {
        matches!(self.clause, Clause::Changed | Clause::Watched)
    }

    pub(super) const fn excludes(&self) -> bool {
        matches!(self.clause, Clause::Absent | Clause::Without)
    }
}

impl Term {
    pub(crate) const NOTHING: Self = Self::all(&[]);

    pub(crate) const fn component<T: Component>(access: Access) -> Self {
        Self(Node::Use(Use::of::<T>(Subject::Component(ComponentType::of::<T>), T::KEY, access)))
    }

    pub(crate) const fn resource<T: Resource>(access: Access) -> Self {
        Self(Node::Use(Use::of::<T>(Subject::Resource, T::KEY, access)))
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

    pub(crate) const fn all(terms: &'static [Self]) -> Self {
        Self(Node::All(terms))
    }

    pub(crate) const fn under(clause: Clause, term: &'static Self) -> Self {
        Self(Node::Under(clause, term))
    }

    pub(crate) const fn scope(terms: &'static [Self]) -> Self {
        Self(Node::Scope(terms))
    }

    /// Whether it names a type that can be disabled.
    pub(super) const fn has_enableable(&self) -> bool {
        match self.0 {
            Node::Use(used) => used.key.is_enableable,
            Node::Under(_, term) => term.has_enableable(),
            Node::All(mut terms) | Node::Scope(mut terms) => {
                while let [first, rest @ ..] = terms {
                    if first.has_enableable() {
                        return true;
                    }
                    terms = rest;
                }
                false
            }
        }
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
        self.visit(term, None, None);
    }

    const fn number(&mut self) -> u32 {
        self.numbers_given += 1;
        self.numbers_given
    }

    const fn visit(&mut self, term: &Term, clause: Option<Clause>, scope: Option<u32>) {
        let (mut terms, clause, scope) = match term.0 {
            Node::Use(mut used) => {
                used.scope = if let Some(scope) = scope { scope } else { self.number() };
                if let Some(clause) = clause {
                    used.clause = clause;
                }
                if self.len < self.uses.len() {
                    self.uses[self.len] = used;
                }
                self.len += 1;
                return;
            }
            Node::All(terms) => (terms, clause, scope),
            Node::Scope(terms) => (terms, clause, Some(self.number())),
            Node::Under(_, term) if clause.is_some() => (std::slice::from_ref(term), clause, scope),
            Node::Under(Clause::Any(_), term) => {
                (std::slice::from_ref(term), Some(Clause::Any(self.number())), scope)
            }
            Node::Under(clause, term) => (std::slice::from_ref(term), Some(clause), scope),
        };
        while let [first, rest @ ..] = terms {
            self.visit(first, clause, scope);
            terms = rest;
        }
    }
}
