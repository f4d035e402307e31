//! Sorting declarations into the order in which they run.

use std::any::TypeId;
use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result, nearest};
use kiln_ecs_base::registration::{modules, registered};
use kiln_ecs_base::selection::{Selection, is_within};
use kiln_ecs_base::sorting::StableSort;

use super::declaration::{ParentGroup, System, SystemGroup, SystemId, SystemRegistration};
use super::groups::{self, BakingGroup, SimulationGroup, Startup, Transitions};

/// The part of its group in which a system runs, as `order_first` and `order_last` say.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Band {
    First,
    Ordinary,
    Last,
}

/// A system's place in the tree of groups. Numbers are indexes into the list of systems.
#[derive(Clone)]
pub(super) struct Place {
    pub(super) parent: Option<usize>,
    pub(super) band: Band,
    /// The siblings that constraints put after the system.
    pub(super) followers: Vec<usize>,
}

/// The selected systems and groups, for frames or for baking, in the order they run: each group before its members.
pub(super) fn arrange(selection: &Selection, for_baking: bool) -> Result<Vec<(System, Place)>> {
    let mut tree = Tree::gather(selection)?;
    let mut outcome = Ok(());
    for at in 0..tree.systems.len() {
        tree.constrain(at).unwrap_or_else(|error| error.add_to(&mut outcome));
    }
    outcome?;
    tree.constrain_through_unselected();
    let mut order = Vec::new();
    tree.list(None, &mut order)?;
    let is_left_out =
        |at: usize| tree.ancestors(at).any(|above| selection.excludes_item(tree.systems[above].id.ty));
    order.retain(|&at| tree.is_baking(at) == for_baking && !is_left_out(at));
    let positions: HashMap<_, _> = order.iter().copied().zip(0..).collect();
    let arranged = order.iter().map(|&at| {
        let Place { parent, band, followers } = &tree.indexes[at];
        // A follower that was left out hands on its own followers.
        let mut reached = followers.clone();
        let mut next = 0;
        while let Some(&follower) = reached.get(next) {
            for further in tree.indexes[follower].followers.iter().filter(|_| is_left_out(follower)) {
                if !reached.contains(further) {
                    reached.push(*further);
                }
            }
            next += 1;
        }
        let followers = reached.iter().filter_map(|follower| positions.get(follower).copied()).collect();
        (
            tree.systems[at].clone(),
            Place { parent: parent.map(|parent| positions[&parent]), band: *band, followers },
        )
    });
    Ok(arranged.collect())
}

/// Fails if the selection names a module in which nothing is registered.
pub(super) fn check_modules(selection: &Selection) -> Result<()> {
    let mut outcome = Ok(());
    for path in selection.module_paths() {
        if !modules().any(|module| is_within(module, path)) {
            unknown_module(path).add_to(&mut outcome);
        }
    }
    outcome
}

fn unknown_module(path: &str) -> Error {
    let mut known = Vec::new();
    for module in modules() {
        known.push(module);
        known.extend(module.match_indices("::").map(|(end, _)| &module[..end]));
    }
    // The crate's name is easily forgotten.
    let tail = format!("::{path}");
    let longer = known.iter().copied().filter(|module| module.ends_with(&tail)).min();
    let help = match longer.or_else(|| nearest(path, known)) {
        Some(module) => format!("did you mean `{module}`?"),
        None => "a path begins with the crate's name; a crate that nothing names is not linked, so write \
                 `use that_crate as _;`"
            .into(),
    };
    Error::new(
        ErrorKind::Setup,
        format!("the selection names `{path}`, but nothing is registered in such a module"),
    )
    .with_help(help)
}

fn setup_error(message: String, help: impl Into<String>) -> Error {
    Error::new(ErrorKind::Setup, message).with_help(help)
}

fn group_of(system: &System) -> Option<System> {
    match system.parent_group {
        ParentGroup::Top => None,
        ParentGroup::Group(declare) => Some(declare()),
        ParentGroup::Default if system.is_startup => Some(Startup::declaration()),
        ParentGroup::Default if !system.state_triggers.is_empty() => Some(Transitions::declaration()),
        ParentGroup::Default if system.is_baking => Some(BakingGroup::declaration()),
        ParentGroup::Default => Some(SimulationGroup::declaration()),
    }
}

/// The selected systems, with their groups and constraints.
struct Tree {
    /// Sorted by path, so that a lower number wins a tie and link order does not show.
    systems: Vec<System>,
    indexes: Vec<Place>,
    by_type: HashMap<TypeId, usize>,
    /// The registered systems and groups that the selection does not take.
    unselected: Vec<System>,
    /// For each pair of siblings that is ordered because of their descendants, the pair that the constraint named.
    lifted: HashMap<[usize; 2], [usize; 2]>,
}

impl Tree {
    fn gather(selection: &Selection) -> Result<Self> {
        let mut systems: Vec<_> = groups::built_in().collect();
        let mut unselected = Vec::new();
        let mut taken: HashSet<_> = systems.iter().map(|system| system.id.ty).collect();
        for SystemRegistration(module, declare) in registered::<SystemRegistration>() {
            let system = declare();
            let is_added = selection.added::<System>().any(|added| added.id == system.id);
            if !is_added && !selection.includes(module, system.id.ty) {
                unselected.push(system);
            } else if taken.insert(system.id.ty) {
                systems.push(system);
            }
        }
        for added in selection.added::<System>().cloned() {
            taken.insert(added.id.ty);
            let Some(declared) = systems.iter_mut().find(|system| system.id == added.id) else {
                systems.push(added);
                continue;
            };
            let was_top = matches!(declared.parent_group, ParentGroup::Top);
            declared.merge(added);
            if was_top && !matches!(declared.parent_group, ParentGroup::Top) {
                return Err(setup_error(
                    format!("`{}` is a top-level group, so it cannot be moved", declared.id),
                    "remove `update_in_group`, `startup`, `on_enter` or `on_exit` from it",
                ));
            }
        }
        // A member brings its group along.
        let mut next = 0;
        while let Some(system) = systems.get(next) {
            systems.extend(group_of(system).filter(|group| taken.insert(group.id.ty)));
            next += 1;
        }
        systems.stable_sort_by_key(|system| (system.id.to_string(), system.declared_at));
        let by_type: HashMap<_, _> = systems.iter().map(|system| system.id.ty).zip(0..).collect();
        let place = |system: &System| {
            let band = match (system.is_first, system.is_last) {
                (true, true) => {
                    return Err(setup_error(
                        format!("`{}` cannot be both first and last", system.id),
                        "keep one of them",
                    ));
                }
                (true, false) => Band::First,
                (false, false) => Band::Ordinary,
                (false, true) => Band::Last,
            };
            Ok(Place {
                parent: group_of(system).map(|group| by_type[&group.id.ty]),
                band,
                followers: Vec::new(),
            })
        };
        let indexes = systems.iter().map(place).collect::<Result<_>>()?;
        let tree = Self { systems, indexes, by_type, unselected, lifted: HashMap::default() };
        tree.check_nesting().map(|()| tree)
    }

    /// The system `at`, then each group above it.
    fn ancestors(&self, at: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(at), |&at| self.indexes[at].parent)
    }

    fn is_baking(&self, at: usize) -> bool {
        self.ancestors(at).last().is_some_and(|top| self.systems[top].is_baking)
    }

    fn name(&self, at: usize) -> SystemId {
        self.systems[at].id
    }

    fn check_nesting(&self) -> Result<()> {
        let count = self.systems.len();
        let has_group_and_transition = |system: &&System| {
            !system.state_triggers.is_empty()
                && (system.is_baking || !matches!(system.parent_group, ParentGroup::Default))
        };
        if let Some(system) = self.systems.iter().find(has_group_and_transition) {
            return Err(setup_error(
                format!(
                    "`{}` runs on entering or leaving a state, so it cannot be in a group too",
                    system.id
                ),
                "remove `update_in_group` or `baking`, or give `on_enter` to the group instead",
            ));
        }
        let is_misplaced = |system: &&System| {
            system.is_startup
                && (system.is_baking
                    || !system.state_triggers.is_empty()
                    || !matches!(system.parent_group, ParentGroup::Default))
        };
        if let Some(system) = self.systems.iter().find(is_misplaced) {
            return Err(setup_error(
                format!(
                    "`{}` runs once at start-up, so it cannot be in a group or a transition too",
                    system.id
                ),
                "remove the other option, or give `startup` to the group instead",
            ));
        }
        if let Some(at) =
            (0..count).find(|&at| self.ancestors(at).skip(1).take(count).any(|above| above == at))
        {
            return Err(setup_error(
                format!("group `{}` is inside itself", self.name(at)),
                "change an `update_in_group`",
            ));
        }
        match (0..count).find(|&at| self.systems[at].is_baking && !self.is_baking(at)) {
            Some(at) => Err(setup_error(
                format!("`{}` is marked `baking`, but its group runs in frames", self.name(at)),
                "put it in one of the baking groups, or remove `baking`",
            )),
            None => Ok(()),
        }
    }

    fn constrain(&mut self, at: usize) -> Result<()> {
        let system = &self.systems[at];
        let before = system.before.iter().map(|&target| (target, true));
        for (target, is_before) in
            before.chain(system.after.iter().map(|&target| (target, false))).collect::<Vec<_>>()
        {
            match self.by_type.get(&target.ty) {
                Some(&other) if is_before => self.put_before(at, other)?,
                Some(&other) => self.put_before(other, at)?,
                None if self.unselected.iter().any(|system| system.id == target) => {}
                None => {
                    return Err(setup_error(
                        format!(
                            "`{}` is ordered against `{target}`, which is not a system or a group",
                            self.name(at)
                        ),
                        "give that `#[system]`, or add it with `Selection::with_system`",
                    ));
                }
            }
        }
        Ok(())
    }

    /// Keeps `a` before `c` where `a` is before `b`, `b` is before `c`, and `b` was not selected.
    fn constrain_through_unselected(&mut self) {
        let mut pairs = Vec::new();
        for system in self.systems.iter().chain(&self.unselected) {
            pairs.extend(system.before.iter().map(|late| [system.id.ty, late.ty]));
            pairs.extend(system.after.iter().map(|early| [early.ty, system.id.ty]));
        }
        for [start, skipped] in &pairs {
            let (Some(&early), None) = (self.by_type.get(start), self.by_type.get(skipped)) else { continue };
            let mut reached = vec![*skipped];
            let mut next = 0;
            while let Some(&from) = reached.get(next) {
                for [_, to] in pairs.iter().filter(|pair| pair[0] == from) {
                    match self.by_type.get(to) {
                        // A constraint that cannot hold is the unselected system's fault, and no error of this app.
                        Some(&late) => _ = self.put_before(early, late),
                        None if reached.contains(to) => {}
                        None => reached.push(*to),
                    }
                }
                next += 1;
            }
        }
    }

    /// Orders two systems. If they are in different groups, this orders those of their ancestors that are siblings.
    fn put_before(&mut self, early: usize, late: usize) -> Result<()> {
        let cannot = |reason: String, help: &str| {
            Err(setup_error(
                format!("`{}` cannot run before `{}`: {reason}", self.name(early), self.name(late)),
                help,
            ))
        };
        if self.is_baking(early) != self.is_baking(late) {
            return cannot("one runs in baking and the other in frames".into(), "remove the constraint");
        }
        let from_top = |at| self.ancestors(at).collect::<Vec<_>>().into_iter().rev();
        let Some((first, second)) = from_top(early).zip(from_top(late)).find(|(a, b)| a != b) else {
            let reason = if early == late { "that is itself" } else { "one is inside the other" };
            return cannot(
                reason.into(),
                "remove the constraint; inside a group, use `order_first` or `order_last`",
            );
        };
        let bands = (self.indexes[first].band, self.indexes[second].band);
        if bands.0 > bands.1 {
            let (at, option) =
                if bands.1 == Band::First { (second, "order_first") } else { (first, "order_last") };
            let reason = format!("`{}` is `{option}` in its group", self.name(at));
            return cannot(reason, &format!("make the other `{option}` too, or remove the constraint"));
        }
        self.indexes[first].followers.push(second);
        if [first, second] != [early, late] {
            self.lifted.insert([first, second], [early, late]);
        }
        Ok(())
    }

    /// Appends the members of `group` in order, each nested group followed by its members.
    fn list(&self, group: Option<usize>, order: &mut Vec<usize>) -> Result<()> {
        let members = || (0..self.indexes.len()).filter(|&at| self.indexes[at].parent == group);
        let mut awaited = vec![0_usize; self.indexes.len()];
        members().flat_map(|at| &self.indexes[at].followers).for_each(|&follower| awaited[follower] += 1);
        // Whatever a system is called, it moves entities before their matrices are made, unless it asks to come after.
        let is_transform_group = |at: usize| self.name(at) == SystemId::of::<groups::TransformGroup>();
        let key = |at: usize| ((self.indexes[at].band, is_transform_group(at)), at);
        let mut free: BTreeSet<_> = members().filter(|&at| awaited[at] == 0).map(key).collect();
        while let Some((_, at)) = free.pop_first() {
            order.push(at);
            if self.systems[at].body.is_none() {
                self.list(Some(at), order)?;
            }
            for &follower in &self.indexes[at].followers {
                awaited[follower] -= 1;
                free.extend((awaited[follower] == 0).then(|| key(follower)));
            }
        }
        let stuck: Vec<_> = members().filter(|&at| awaited[at] > 0).collect();
        if stuck.is_empty() { Ok(()) } else { Err(self.cycle_among(&stuck)) }
    }

    /// Names a cycle. Each of `stuck` waits for another of them, so walking backwards must reach a system twice.
    fn cycle_among(&self, stuck: &[usize]) -> Error {
        let mut walk = vec![stuck[0]];
        let mut cycle = loop {
            let last = walk[walk.len() - 1];
            let awaited = stuck.iter().find(|&&other| self.indexes[other].followers.contains(&last));
            let awaited = *awaited.expect("a stuck system waits for a stuck one");
            match walk.iter().position(|&seen| seen == awaited) {
                Some(start) => break walk.split_off(start),
                None => walk.push(awaited),
            }
        };
        cycle.reverse();
        let lowest = (0..cycle.len()).min_by_key(|&at| cycle[at]).unwrap_or(0);
        cycle.rotate_left(lowest);
        cycle.push(cycle[0]);
        let chain = |systems: &[usize]| {
            systems.iter().map(|&at| format!("`{}`", self.name(at))).collect::<Vec<_>>().join(" before ")
        };
        let causes = cycle.array_windows().filter_map(|pair| self.lifted.get(pair));
        let causes: String = causes.map(|pair| format!(", to have {}", chain(pair))).collect();
        let message = format!("the order of systems has a cycle: {}{causes}", chain(&cycle));
        setup_error(message, "remove one of those `update_before` or `update_after` constraints")
    }
}
