//! Making the transitions of states, at the start of a frame.

use super::run::{Group, Pass, Step};
use super::states::{Phase, StateMachine};
use crate::entity_scene::SceneId;

impl Pass<'_> {
    /// Leaves the old values, inner states first, and then enters the new ones, outer states first. `group` holds the
    /// systems that run on that. Gives the scenes that lasted as long as the values that were left.
    #[inline]
    pub(super) fn change_states(
        &mut self,
        machines: &[StateMachine],
        mut group: Option<&mut Group>,
    ) -> Vec<SceneId> {
        let mut ended_scenes = Vec::new();
        machines.iter().for_each(|machine| (machine.complete)(self.world));
        let changing: Vec<_> = machines.iter().filter(|machine| (machine.plan)(self.world)).collect();
        for machine in changing.iter().rev() {
            self.cross(Phase::Exit, machine, group.as_deref_mut());
            (machine.clear_up)(self.world, &mut ended_scenes);
        }
        changing.iter().for_each(|machine| (machine.commit)(self.world));
        for machine in changing {
            self.cross(Phase::Enter, machine, group.as_deref_mut());
        }
        ended_scenes
    }

    fn cross(&mut self, phase: Phase, machine: &StateMachine, group: Option<&mut Group>) {
        let Some(group) = group else { return };
        self.nodes[group.node].is_running = true;
        for step in &mut group.steps {
            let is_due = |node: usize| {
                self.nodes[node].edges.iter().any(|edge| edge.is_crossed(phase, machine, self.world))
            };
            match step {
                Step::Alone(node) if is_due(*node) => self.alone(*node),
                Step::Group(inner) if is_due(inner.node) => self.group(inner),
                _ => {}
            }
        }
    }
}
