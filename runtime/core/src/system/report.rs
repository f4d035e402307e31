//! Describing a schedule.

use std::fmt;
use std::time::Duration;

use super::declaration::SystemId;
use super::groups::TransformGroup;
use super::node::Outline;
use super::schedule::Schedule;
use crate::component::short_type_name;

/// A system or group of a [`Schedule`].
#[derive(Clone, Copy)]
pub struct SystemInfo<'s> {
    pub(super) schedule: &'s Schedule,
    pub(super) at: usize,
}

impl<'s> SystemInfo<'s> {
    pub(super) fn node(self) -> &'s Outline {
        &self.schedule.outlines[self.at]
    }

    /// This system, then each group above it.
    pub(super) fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |info| info.group())
    }

    /// The full path.
    pub fn name(self) -> &'s str {
        &self.node().name
    }

    /// Whether this is a group.
    pub fn is_group(self) -> bool {
        self.node().is_group
    }

    /// The parent group; `None` for a top-level group.
    pub fn group(self) -> Option<Self> {
        self.node().place.parent.map(|at| Self { at, ..self })
    }

    /// How many groups are above this system.
    pub fn depth(self) -> usize {
        self.ancestors().count() - 1
    }

    /// Whether the system was running, rather than idle, in its latest turn.
    pub fn is_running(self) -> bool {
        self.schedule.systems.lock().nodes[self.at].is_running
    }

    /// Whether the system can add and remove components, by commands or with the whole world.
    #[doc(hidden)]
    pub fn can_change_structure(self) -> bool {
        let node = &self.schedule.systems.lock().nodes[self.at];
        node.takes_commands || node.writes_world
    }

    /// How long a recent run took; for a group, the sum over its running systems.
    ///
    /// A system that takes under 5 µs is timed on one run in 128.
    pub fn time(self) -> Duration {
        let inside = (self.at..self.schedule.outlines.len()).map(|at| Self { at, ..self });
        let inside = inside.take_while(|info| info.ancestors().any(|above| above.at == self.at));
        inside
            .filter(|info| info.is_running() && !info.is_group())
            .map(|info| self.schedule.systems.lock().nodes[info.at].stopwatch.time)
            .sum()
    }

    /// The siblings that constraints put after this system.
    pub fn followers(self) -> impl Iterator<Item = Self> {
        let mut followers = self.node().place.followers.clone();
        followers.sort_unstable();
        followers.dedup();
        followers.into_iter().map(move |at| Self { at, ..self })
    }

    /// Whether something other than the tie-break by path puts this system before `later`.
    fn is_ordered_before(self, later: Self) -> bool {
        let from_top = |info: Self| info.ancestors().collect::<Vec<_>>().into_iter().rev();
        let Some((first, second)) = from_top(self).zip(from_top(later)).find(|(a, b)| a.at != b.at) else {
            return true;
        };
        // Followers lie further on, so one pass finds all that can be reached.
        let mut is_reached = vec![false; self.schedule.outlines.len()];
        is_reached[first.at] = true;
        for at in first.at..second.at {
            if is_reached[at] {
                self.schedule.outlines[at]
                    .place
                    .followers
                    .iter()
                    .for_each(|&follower| is_reached[follower] = true);
            }
        }
        is_reached[second.at]
            || first.node().place.band != second.node().place.band
            || second.node().id == SystemId::of::<TransformGroup>()
    }
}

impl fmt::Debug for SystemInfo<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Two systems whose order matters, and is decided only by their paths.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Ambiguity<'s> {
    /// The system that runs first.
    pub first: SystemInfo<'s>,
    /// The system that runs second.
    pub second: SystemInfo<'s>,
    /// The types that one of the two writes and the other uses.
    pub types: Vec<String>,
}

impl fmt::Display for Ambiguity<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} and {} both use {}", self.first.name(), self.second.name(), self.types.join(", "))
    }
}

impl Schedule {
    /// The systems and groups in the order they run, each group before its members.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut app = App::with_selection(Selection::none())?;
    /// for system in app.schedule().systems() {
    ///     println!("{}: {:?}", system.name(), system.time());
    /// }
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    pub fn systems(&self) -> impl Iterator<Item = SystemInfo<'_>> {
        (0..self.outlines.len()).map(|at| SystemInfo { schedule: self, at })
    }

    /// The pairs of systems that conflict, and that no group or constraint orders.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut app = App::with_selection(Selection::none())?;
    /// for pair in app.schedule().ambiguities() {
    ///     println!("{pair}");
    /// }
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    pub fn ambiguities(&self) -> Vec<Ambiguity<'_>> {
        let nodes = &self.systems.lock().nodes;
        let pairs = self
            .systems()
            .flat_map(|first| self.systems().skip(first.at + 1).map(move |second| (first, second)));
        let ambiguous = pairs.filter_map(|(first, second)| {
            let mut types: Vec<_> =
                nodes[first.at].conflicts_with(&nodes[second.at]).map(short_type_name).collect();
            types.sort_unstable();
            types.dedup();
            (!types.is_empty() && !first.is_ordered_before(second)).then_some(Ambiguity {
                first,
                second,
                types,
            })
        });
        ambiguous.collect()
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.systems().try_for_each(|info| writeln!(f, "{:1$}{2}", "", info.depth() * 2, info.name()))
    }
}

impl fmt::Debug for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.systems()).finish()
    }
}
