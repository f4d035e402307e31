//! Finding accesses that conflict, such as a read and a write of one component.
//!
//! The same rules run twice. At compile time they compare hashed type names, and allow whatever they cannot decide. At
//! start-up they compare real type ids, and soundness rests on that check.

use std::any::TypeId;

use foldhash::HashMap;
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};

use super::flatten::Flattener;
use super::term::Term;
use super::uses::{Access, Subject, SystemPart, Use};
use crate::component::{Component, Disabled, Prefab, TypeKey};

/// Queries skip entities with these unless they name them.
const HIDING_TAGS: [TypeKey; 2] = [Prefab::KEY, Disabled::KEY];

const fn surely_same(a: &TypeKey, b: &TypeKey) -> bool {
    matches!((a.identity, b.identity), (Some(a), Some(b)) if a == b)
}

const fn maybe_same(a: &TypeKey, b: &TypeKey) -> bool {
    surely_same(a, b) || (a.identity.is_none() && b.identity.is_none())
}

/// One query, among the uses of its system.
#[derive(Clone, Copy)]
struct Scope<'a>(&'a [Use], u32, Among);

/// Whose queries are compared.
#[derive(Clone, Copy)]
enum Among {
    OneSystem,
    /// Attached types keep rows apart but not chunks, which is not enough for systems on two threads.
    Systems,
}

impl Scope<'_> {
    /// Whether no archetype with the type of `key` can match.
    const fn shuns(self, key: &TypeKey) -> bool {
        let mut uses = self.0;
        let mut is_named = false;
        while let [used, rest @ ..] = uses {
            if used.scope == self.1 && maybe_same(&used.key, key) {
                if used.needs_absence() && !(used.key.is_attached && matches!(self.2, Among::Systems)) {
                    return true;
                }
                is_named = true;
            }
            uses = rest;
        }
        !is_named && (surely_same(key, &HIDING_TAGS[0]) || surely_same(key, &HIDING_TAGS[1]))
    }

    const fn needs_what_is_shunned_by(self, other: Scope<'_>) -> bool {
        let mut uses = self.0;
        while let [used, rest @ ..] = uses {
            if used.scope == self.1 && used.needs_presence() && other.shuns(&used.key) {
                return true;
            }
            uses = rest;
        }
        false
    }

    const fn can_meet(self, other: Scope<'_>) -> bool {
        !self.needs_what_is_shunned_by(other) && !other.needs_what_is_shunned_by(self)
    }
}

/// Whether two uses from different parameters or systems conflict. Each comes with the uses of its system.
const fn clash(a: &Use, around_a: &[Use], b: &Use, around_b: &[Use], among: Among) -> bool {
    const fn disturbs(a: &Use, b: &Use) -> bool {
        match a.access {
            Access::Toggle => true,
            Access::Write => !matches!(b.access, Access::Peek) || b.is_watched(),
            Access::Peek | Access::Read => false,
        }
    }
    match (a.subject, b.subject) {
        (Subject::Own(_), Subject::Own(_)) => surely_same(&a.key, &b.key),
        (Subject::Own(_) | Subject::Watcher(_), _) | (_, Subject::Own(_) | Subject::Watcher(_)) => false,
        (Subject::World, _) | (_, Subject::World) => {
            let (world, other) = if matches!(a.subject, Subject::World) { (a, b) } else { (b, a) };
            matches!(world.access, Access::Write)
                || disturbs(other, world) && !matches!(world.access, Access::Peek)
                || matches!((other.subject, other.access), (Subject::World, Access::Write))
        }
        (Subject::Resource(_) | Subject::Events(_), Subject::Resource(_) | Subject::Events(_))
        | (Subject::NonSend, Subject::NonSend) => {
            surely_same(&a.key, &b.key) && (disturbs(a, b) || disturbs(b, a))
        }
        (Subject::Component(_), Subject::Component(_)) => {
            surely_same(&a.key, &b.key)
                && (disturbs(a, b) || disturbs(b, a))
                && Scope(around_a, a.scope, among).can_meet(Scope(around_b, b.scope, among))
        }
        _ => false,
    }
}

/// Whether two uses of one query would borrow one value twice.
const fn alias(a: &Use, b: &Use) -> bool {
    use Access::{Read, Write};
    matches!((a.subject, b.subject), (Subject::Component(_), Subject::Component(_)))
        && matches!((a.access, b.access), (Write, Read | Write) | (Read, Write))
        && surely_same(&a.key, &b.key)
}

/// Whether two conflicting uses of one system are never borrowed at the same time.
const fn are_kept_apart(a: &Use, b: &Use) -> bool {
    match (a.subject, b.subject, a.turn, b.turn) {
        // Beside a reader, a writer holds its events back until the system has run.
        (Subject::Events(_), Subject::Events(_), ..)
            if matches!(a.access, Access::Read) || matches!(b.access, Access::Read) =>
        {
            true
        }
        // The other parameters were fetched from the world as it was, and an observer has one input.
        (Subject::World | Subject::Own(SystemPart::ObserverInput), ..) | (_, Subject::World, ..) => false,
        (.., Some(a), Some(b)) => a.set == b.set && a.member != b.member,
        _ => false,
    }
}

/// The first conflict between a use from `first_new` on and an earlier use, as the pieces of a message.
const fn find(uses: &[Use], first_new: usize) -> Option<[&'static str; 3]> {
    let mut new = first_new;
    while new < uses.len() {
        let mut old = 0;
        while old < new {
            let a = &uses[old];
            let b = &uses[new];
            let conflicts =
                if a.scope == b.scope { alias(a, b) } else { clash(a, uses, b, uses, Among::OneSystem) };
            if conflicts && !are_kept_apart(a, b) {
                return Some(explain(a, b));
            }
            old += 1;
        }
        new += 1;
    }
    None
}

const fn explain(a: &Use, b: &Use) -> [&'static str; 3] {
    let name = b.key.name;
    match (a.subject, b.subject) {
        _ if a.scope == b.scope => [
            "a query borrows `",
            name,
            "` twice, and at least once mutably; one `&mut` can both read and write",
        ],
        (Subject::World, _) | (_, Subject::World) => [
            "a system that borrows the whole `",
            "World",
            "` has another parameter that overlaps it; reach that through the world instead",
        ],
        (Subject::Component(_), _) if b.key.is_enableable => [
            "two queries can meet at an entity's `",
            name,
            "`, and one writes or toggles it; merge them, put them in a `ParamSet`, or keep them apart with `With<X>` and `Without<X>` of a \
             type that is neither enableable nor sparse",
        ],
        (Subject::Component(_), _) => [
            "two queries can meet at an entity's `",
            name,
            "`, and one writes it; merge them, put them in a `ParamSet`, or keep them apart with `With<X>` and `Without<X>` of a type that \
             is neither enableable nor sparse",
        ],
        _ => ["a system takes `", name, "` twice, and at least once mutably; keep one parameter"],
    }
}

/// The result of checking a parameter at compile time: an error message, or none.
pub struct Verdict {
    text: [u8; 512],
    len: usize,
}

impl Verdict {
    const NONE: Self = Self { text: [0; 512], len: 0 };

    /// As [`Verdict::on`], for a parameter of a system.
    pub const fn on_system(earlier: &[Term], new: Term) -> Self {
        if !new.takes_on() {
            return Self::on(earlier, new);
        }
        Self::saying("only an observer can take `On`; declare it with `#[observer]` in place of `#[system]`")
    }

    /// As [`Verdict::on`], for a parameter of an observer.
    pub const fn on_observer(earlier: &[Term], new: Term) -> Self {
        match new.unfit_for_observers() {
            Some(reason) => Self::saying(reason),
            None if earlier.is_empty() && !new.takes_on() => Self::saying(
                "an observer's first parameter says what it waits for, as in `on: On<Add, Health>`",
            ),
            None => Self::on(earlier, new),
        }
    }

    /// Checks the parameters of a condition.
    pub(crate) const fn on_condition(term: Term) -> Self {
        match term.unfit_for_conditions() {
            Some(reason) => Self::saying(reason),
            None => Self::on_system(&[], term),
        }
    }

    const fn saying(text: &str) -> Self {
        let mut verdict = Self::NONE;
        verdict.push(text);
        verdict
    }

    /// Checks `new` against itself and the `earlier` parameters.
    pub const fn on(earlier: &[Term], new: Term) -> Self {
        let mut verdict = Self::NONE;
        let mut uses = [Use::UNUSED; 128];
        let mut flattener = Flattener::new(&mut uses);
        let mut terms = earlier;
        while let [term, rest @ ..] = terms {
            flattener.add(term);
            terms = rest;
        }
        let first_new = flattener.len;
        flattener.add(&new);
        let len = flattener.len;
        if let Some((uses, _)) = uses.split_at_checked(len)
            && let Some([before, name, after]) = find(uses, first_new)
        {
            verdict.push(before);
            verdict.push(if name.len() > 200 { "…" } else { name });
            verdict.push(after);
        }
        verdict
    }

    const fn push(&mut self, text: &str) {
        self.text.split_at_mut(self.len).1.split_at_mut(text.len()).0.copy_from_slice(text.as_bytes());
        self.len += text.len();
    }

    /// The message, if there is a conflict.
    pub const fn objection(&self) -> Option<&str> {
        match str::from_utf8(self.text.split_at(self.len).0) {
            Ok(text) if self.len > 0 => Some(text),
            _ => None,
        }
    }
}

/// Gives every type an exact identity, in place of the compiler's hashed one.
#[derive(Default)]
pub(crate) struct Identities(HashMap<TypeId, u64>);

/// The uses of one function or query, which do not conflict with each other.
pub(crate) struct CheckedUses(Vec<Use>);

impl Identities {
    pub(crate) fn check(&mut self, term: &Term) -> Result<CheckedUses> {
        let mut uses = term.uses();
        for used in &mut uses {
            let (id, name) = (used.identify)();
            let tags = [TypeId::of::<Prefab>(), TypeId::of::<Disabled>()];
            let next = self.0.len() as u64;
            used.key.name = name;
            used.key.identity = match tags.iter().position(|tag| *tag == id) {
                Some(tag) => HIDING_TAGS[tag].identity,
                None => Some(*self.0.entry(id).or_insert(next)),
            };
        }
        match find(&uses, 0) {
            Some(message) => Err(Error::new(ErrorKind::Setup, message.concat())),
            None => Ok(CheckedUses(uses)),
        }
    }
}

impl CheckedUses {
    pub(crate) fn iter(&self) -> impl Iterator<Item = &Use> {
        self.0.iter()
    }

    /// The types that keep this from running beside `other`, which the same [`Identities`] checked.
    pub(crate) fn conflicts_with(&self, other: &Self) -> impl Iterator<Item = &'static str> {
        let shared = self.iter().filter(|used| !matches!(used.subject, Subject::Own(_)));
        let named = shared.filter_map(move |a| {
            let b = other.iter().find(|b| clash(a, &self.0, b, &other.0, Among::Systems))?;
            Some(if matches!(a.subject, Subject::World) { b.key.name } else { a.key.name })
        });
        named.chain(self.toggles_in_write_groups_of(other)).chain(other.toggles_in_write_groups_of(self))
    }

    /// A query with `WriteGroups` reads the enabled states of a group's members without naming them.
    fn toggles_in_write_groups_of(&self, other: &Self) -> impl Iterator<Item = &'static str> {
        let is_read_by = |toggle: &Use, filter: &Use| {
            let writes =
                other.iter().filter(|used| used.scope == filter.scope && used.access == Access::Write);
            let mut written = writes.filter_map(Use::component);
            toggle.component().is_some_and(|member| written.any(|ty| member.is_in_write_group_of(ty)))
                && Scope(&self.0, toggle.scope, Among::Systems).can_meet(Scope(
                    &other.0,
                    filter.scope,
                    Among::Systems,
                ))
        };
        let filters = || other.iter().filter(|used| matches!(used.subject, Subject::WriteGroups));
        let toggles = self.iter().filter(|used| used.access == Access::Toggle);
        toggles
            .filter(move |toggle| filters().any(|filter| is_read_by(toggle, filter)))
            .map(|used| used.key.name)
    }
}
