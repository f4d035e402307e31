//! Traits that the public types have by virtue of their private fields, and so could lose unnoticed.

use std::fmt::Debug;

use kiln_ecs::prelude::*;
use kiln_ecs::{authoring, baking, cli, diff, inspect, live};

fn can_be_sent<T: Debug + Send + 'static>() {}

fn can_be_shared<T: Debug + Send + Sync>() {}

#[test]
fn what_runs_a_game_or_a_bake_can_go_to_another_thread() {
    can_be_sent::<(App, kiln_ecs::Schedule, baking::Bake, live::LiveScene)>();
}

#[test]
fn data_and_settings_can_be_shared_among_threads() {
    can_be_shared::<(World, Commands, Selection, System, kiln_ecs::Workers, kiln_ecs::Snapshot)>();
    can_be_shared::<(kiln_ecs::Error, kiln_ecs::Diagnostic, kiln_ecs::ComponentType, kiln_ecs::ComponentRef)>(
    );
    can_be_shared::<(kiln_ecs::PreparedQuery<&Name, ()>, Query<&Name>, kiln_ecs::simd::SimdLevel)>();
    can_be_shared::<(diff::ChangeSet, diff::Differ, diff::Patcher, diff::PatchReport, diff::OutputFilter)>();
    can_be_shared::<(EntityScene, SavedWorld, inspect::ArchetypeInfo, inspect::ValueInfo)>();
    can_be_shared::<(kiln_ecs::SceneFolder, kiln_ecs::ResumeOptions, kiln_ecs::ResumeReport)>();
    can_be_shared::<(authoring::Scene, authoring::imported::Mesh, authoring::imported::Animation, cli::Tools)>(
    );
    can_be_shared::<(baking::BakeOptions, baking::Pass, baking::Provenance, Reload)>();
}
