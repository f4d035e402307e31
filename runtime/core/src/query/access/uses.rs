//! One thing that a query or a system parameter uses, and how.

use std::any::{TypeId, type_name};

use crate::component::{ComponentType, TypeKey};
use crate::query::tracking::watcher::Watcher;

#[derive(Clone, Copy)]
pub struct Use {
    pub(crate) subject: Subject,
    pub(crate) key: TypeKey,
    pub(crate) access: Access,
    pub(crate) clause: Clause,
    /// Equal for the uses of one query.
    pub(crate) scope: u32,
    pub(in crate::query) logic: Logic,
    /// Which member of a `ParamSet` it belongs to, if any.
    pub(in crate::query) turn: Option<Turn>,
    pub(in crate::query) identify: fn() -> (TypeId, &'static str),
}

/// Where a use stands among `Or` and `Not`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::query) enum Logic {
    /// Outside them, so its clause holds for every entity that matches.
    Plain,
    Inside,
    /// Inside an odd number of `Not`s.
    Negated,
}

#[derive(Clone, Copy)]
pub(in crate::query) struct Turn {
    pub(in crate::query) set: u32,
    pub(in crate::query) member: usize,
}

#[derive(Clone, Copy)]
pub enum Subject {
    Component(fn() -> ComponentType),
    Resource(fn() -> ComponentType),
    /// The queue of an event, through a reader or a writer.
    Events(fn() -> ComponentType),
    NonSend,
    /// Something that the system itself holds.
    Own(SystemPart),
    /// Something that the system remembers of the world. In a query, its marks say which rows pass.
    Watcher(fn() -> Watcher),
    World,
    OrderChanged,
    WriteGroups,
}

#[derive(Clone, Copy)]
pub enum SystemPart {
    /// It affects results, so snapshots and saves include it.
    State,
    Commands,
    /// Working memory.
    Scratch,
    /// What an observer is being told.
    ObserverInput,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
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

impl Use {
    pub(in crate::query) const UNUSED: Self =
        Self::of::<()>(Subject::WriteGroups, Self::NO_KEY, Access::Peek);
    pub(in crate::query) const NO_KEY: TypeKey = TypeKey::new("", None, false);

    pub(in crate::query) const fn of<T: 'static>(subject: Subject, key: TypeKey, access: Access) -> Self {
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

    pub(crate) fn component(&self) -> Option<ComponentType> {
        if let Subject::Component(ty) = self.subject { Some(ty()) } else { None }
    }

    /// The relation whose targets it can change in place, if any.
    pub(crate) fn written_relation(&self) -> Option<ComponentType> {
        self.component().filter(|ty| ty.is_relation() && self.access == Access::Write)
    }

    /// Whether only archetypes that have the type can match.
    pub(in crate::query) const fn needs_presence(&self) -> bool {
        use Clause::{Changed, Disabled, Fetched, Present, With};
        matches!(self.subject, Subject::Component(_))
            && matches!(self.logic, Logic::Plain)
            && matches!(self.clause, Fetched | With | Disabled | Present | Changed)
    }

    /// Whether only archetypes that lack the type can match.
    pub(in crate::query) const fn needs_absence(&self) -> bool {
        matches!(self.logic, Logic::Plain)
            && !self.key.is_sparse
            && matches!((self.clause, self.key.is_enableable), (Clause::Absent, _) | (Clause::Without, false))
    }

    pub(in crate::query) const fn is_watched(&self) -> bool {
        matches!(self.clause, Clause::Changed | Clause::Watched)
    }

    pub(in crate::query) const fn excludes(&self) -> bool {
        matches!(self.clause, Clause::Absent | Clause::Without) != matches!(self.logic, Logic::Negated)
    }
}
