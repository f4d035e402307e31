//! The groups that every app has.

use super::declaration::{ParentGroup, System, SystemGroup, SystemId};
use crate::commands::Playback;

fn top(group: System) -> System {
    System { parent_group: ParentGroup::Top, ..group }
}

macro_rules! groups {
    ($($(#[$doc:meta])* $name:ident: |$group:ident| $declaration:expr;)*) => {
        $(
            $(#[$doc])*
            #[derive(Clone, Copy, Debug)]
            pub struct $name;

            impl SystemGroup for $name {
                fn declaration() -> System {
                    let $group = System::__group::<Self>();
                    $declaration
                }
            }
        )*

        pub(super) fn built_in() -> impl Iterator<Item = System> {
            [$($name::declaration()),*].into_iter()
        }
    };
}

groups! {
    /// Runs first in a frame.
    InitializationGroup: |group| top(group).update_before(SimulationGroup);
    /// Runs second in a frame, and holds the systems that name no group.
    SimulationGroup: |group| top(group).update_before(PresentationGroup);
    /// Runs last in a frame.
    PresentationGroup: |group| top(group);
    /// Runs at the start of the simulation group, once for each [fixed step](super::Time::fixed_step) that has passed.
    FixedStepGroup: |group| group.order_first();
    /// Updates world matrices. It runs after the other ordinary members of the simulation group, except those that are
    /// ordered after it.
    TransformGroup: |group| group;
    /// Runs at the end of the simulation group.
    LateSimulationGroup: |group| group.order_last();
    /// Runs in a baking pass before the bakers.
    PreBakingGroup: |group| top(group).baking().update_before(TransformBakingGroup);
    /// Runs in a baking pass once the bakers have run, and the transforms are baked.
    TransformBakingGroup: |group| top(group).baking().update_before(BakingGroup);
    /// Runs in a baking pass after the transform group, and holds the baking systems that name no group.
    BakingGroup: |group| top(group).baking().update_before(PostBakingGroup);
    /// Runs last in a baking pass, once linked groups are assembled.
    PostBakingGroup: |group| top(group).baking();
}

/// Holds the start-up systems. A schedule has this group only if there are any.
pub(super) struct Startup;

impl SystemGroup for Startup {
    fn declaration() -> System {
        top(System::__group::<Self>()).order_first()
    }
}

/// Holds the systems that run on entering or leaving a state. A schedule has this group only if there are any.
pub(super) struct Transitions;

impl SystemGroup for Transitions {
    fn declaration() -> System {
        top(System::__group::<Self>()).update_before(InitializationGroup)
    }
}

/// The points at which commands are played back before and after a group's members.
pub(super) fn playback_around(group: SystemId) -> Option<[Playback; 2]> {
    let points = [
        (SystemId::of::<InitializationGroup>(), [Playback::BeginInitialization, Playback::EndInitialization]),
        (SystemId::of::<SimulationGroup>(), [Playback::BeginSimulation, Playback::EndSimulation]),
        (SystemId::of::<FixedStepGroup>(), [Playback::BeginFixedStep, Playback::EndFixedStep]),
        (SystemId::of::<PresentationGroup>(), [Playback::BeginPresentation, Playback::EndPresentation]),
    ];
    points.into_iter().find(|(id, _)| *id == group).map(|(_, points)| points)
}
