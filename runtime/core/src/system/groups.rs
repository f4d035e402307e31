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
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// #[system(update_in_group = InitializationGroup)]
    /// fn prepare() {}
    /// ```
    InitializationGroup: |group| top(group).update_before(SimulationGroup);
    /// Runs second in a frame, and holds the systems that name no group.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// #[system(update_in_group = SimulationGroup)] // the same as `#[system]`
    /// fn play() {}
    /// ```
    SimulationGroup: |group| top(group).update_before(PresentationGroup);
    /// Runs last in a frame, for drawing and sound. In a match it runs once a frame, and may not write the game's
    /// state.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// #[system(update_in_group = PresentationGroup, main_thread)]
    /// fn draw(things: Query<&LocalToWorld>) {
    ///     things.iter().for_each(|place| println!("{}", place.position()));
    /// }
    /// ```
    PresentationGroup: |group| top(group);
    /// Runs at the start of the simulation group, once for each [fixed step](super::Time::fixed_step) that has passed.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Component, Clone)] struct Velocity(Vec3);
    /// #[system(update_in_group = FixedStepGroup)]
    /// fn fall(mut bodies: Query<&mut Velocity>, time: Res<Time>) {
    ///     bodies.for_each(|velocity| velocity.0.y -= 9.8 * time.delta()); // always 1/60 s
    /// }
    /// ```
    ///
    /// The group ticks at time 0, and then once for each step. One frame advances it by at most `Time::max_delta` times
    /// the time scale, and later frames work off the rest. Ticks that fall while the group is switched off or idle are
    /// skipped.
    ///
    /// Conditions on the group itself are checked before each tick, with that tick's time. A change or an event that
    /// they accept in a frame without a tick is kept for the next tick.
    FixedStepGroup: |group| group.order_first();
    /// Updates world matrices. It runs after the other ordinary members of the simulation group, except those that are
    /// ordered after it.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// #[system(update_after = TransformGroup)]
    /// fn listen(ears: Query<&LocalToWorld>) {} // sees this frame's moves
    /// ```
    ///
    /// Matrices are also updated after start-up and state transitions, before each fixed tick, and before presentation.
    /// In `PresentationGroup` they are updated after each system whose queries write transforms, and after the group's
    /// commands. An `On<Add>` observer finds the matrices of its entity's tree up to date.
    ///
    /// In trees, only what really moved is recomputed, which costs a copy of each `LocalTransform`. Trees are walked in
    /// parallel and without recursion, so any depth works. Entities outside trees are recomputed by chunk.
    TransformGroup: |group| group;
    /// Runs at the end of the simulation group.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// #[system(update_in_group = LateSimulationGroup)]
    /// fn check_bounds(things: Query<&LocalToWorld>) {}
    /// ```
    LateSimulationGroup: |group| group.order_last();
    /// Runs in a baking pass before the bakers.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// #[system(baking, update_in_group = PreBakingGroup)]
    /// fn before_the_bakers() {}
    /// ```
    PreBakingGroup: |group| top(group).baking().update_before(TransformBakingGroup);
    /// Runs in a baking pass once the bakers have run, and the transforms are baked.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// #[system(baking, update_in_group = TransformBakingGroup)]
    /// fn adjust_poses() {}
    /// ```
    TransformBakingGroup: |group| top(group).baking().update_before(BakingGroup);
    /// Runs in a baking pass after the transform group, and holds the baking systems that name no group.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// #[system(baking)]
    /// fn count_objects(objects: Query<&EntityGuid, (IncludePrefabs, IncludeDisabled)>) {
    ///     println!("{} entities", objects.count());
    /// }
    /// ```
    ///
    /// A pass runs these steps in order, and plays commands back after each system:
    ///
    /// 1. `PreBakingGroup`
    /// 2. the bakers, and then the generated components: names, tags, sections and transforms
    /// 3. `TransformBakingGroup`
    /// 4. `BakingGroup`
    /// 5. the assembly of linked groups
    /// 6. `PostBakingGroup`
    /// 7. the choice of each entity's owner, for `PartOf`
    ///
    /// Entities are in no fixed order, so sort by `EntityGuid` where order matters. A cleanup component lets a system
    /// notice an object that was deleted. If a system despawns an object's entity, the next pass warns and bakes the
    /// object again.
    BakingGroup: |group| top(group).baking().update_before(PostBakingGroup);
    /// Runs last in a baking pass, once linked groups are assembled.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// #[system(baking, update_in_group = PostBakingGroup)]
    /// fn check_groups(groups: Query<&Buffer<Linked>, IncludePrefabs>) {}
    /// ```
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
