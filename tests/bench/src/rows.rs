//! The workloads, and what Kiln aims for in each.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(feature = "peers"), allow(dead_code))]
pub enum Who {
    Kiln,
    Bevy,
    Hecs,
    Legion,
    Shipyard,
    Flecs,
    /// The best plain Rust that was written for the job.
    Limit,
    /// Shown for comparison, and left out of the ratio.
    Aside,
}

impl Who {
    pub fn is_peer(self) -> bool {
        !matches!(self, Self::Kiln | Self::Limit | Self::Aside)
    }
}

impl fmt::Display for Who {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Copy)]
pub enum Against {
    Best,
    Only(&'static [Who]),
}

pub struct Spec {
    pub title: &'static str,
    /// Runs in one turn. All contenders do as many, so they stay in the same state.
    pub runs: u32,
    /// How many times faster Kiln should be.
    pub target: f64,
    pub against: Against,
}

const BEVY: Against = Against::Only(&[Who::Bevy]);
const BEVY_AND_HECS: Against = Against::Only(&[Who::Bevy, Who::Hecs]);

macro_rules! rows {
    ($($row:ident: $title:literal, $runs:literal, $target:literal, $against:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Row { $($row),* }

        impl Row {
            pub const ALL: &[Self] = &[$(Self::$row),*];

            pub fn spec(self) -> Spec {
                match self {
                    $(Self::$row => Spec { title: $title, runs: $runs, target: $target, against: $against }),*
                }
            }
        }
    };
}

rows! {
    Insert: "Insert 10k of (Mat4, 3 × Vec3)", 30, 3.0, Against::Best;
    Move10k: "`pos += vel`, 10k", 1000, 4.0, Against::Best;
    Move1M: "`pos += vel`, 1M", 10, 1.4, Against::Best;
    LongBody: "A long body with helpers, 10k", 50, 4.0, Against::Best;
    Fragmented: "26 archetypes × 20 entities", 30_000, 1.2, BEVY_AND_HECS;
    Inversions: "100 inversions of 1k Mat4, 2 threads", 10, 1.0, Against::Best;
    AddRemove: "Add then remove, one by one, 10k", 10, 2.0, BEVY_AND_HECS;
    Toggle: "Toggle off then on, one by one, 10k", 30, 2.0, Against::Only(&[Who::Shipyard]);
    ThreeSystems: "Three systems that swap two floats", 300, 1.4, Against::Best;
    RandomGet: "Random get, 100k", 15, 1.0, Against::Best;
    TagAll: "Tag, then untag, all of 100k", 4, 2.5, Against::Best;
    Changed: "Write a contiguous 1% of 1M, visit the changed", 20, 20.0, Against::Best;
    EmptySystems: "100 near-empty systems", 512, 3.0, BEVY;
    Boids50k: "Boids, 50k, 2 threads", 20, 3.0, Against::Best;
    Boids500k: "Boids, 500k, 2 threads", 4, 2.5, Against::Best;
    Boids1M: "Boids, 1M, 2 threads", 3, 2.5, Against::Best;
    Load: "Load 100k entities, binary", 4, 2.0, Against::Only(&[Who::Hecs]);
    ManyArchetypes: "1,000 archetypes × 10 entities", 300, 1.0, BEVY;
    SharedValues: "10,000 shared values × 10 entities", 20, 1.0, BEVY;
    Enabled1: "1% of 100k enabled", 100, 1.0, BEVY;
    Enabled50: "50% of 100k enabled", 40, 1.0, BEVY;
    Enabled99: "99% of 100k enabled", 40, 1.0, BEVY;
    Scattered: "Write a scattered 1% of 1M, visit the changed", 10, 1.0, BEVY;
    Churn: "Spawn and despawn 10% of 100k by parallel commands", 10, 1.0, BEVY;
    WideTree: "Transforms of 100k nodes, wide", 5, 1.0, BEVY;
    DeepTree: "Transforms of 100k nodes, deep", 5, 1.0, BEVY;
    Growth: "Worst frame while 1M are spawned, 10k a frame", 1, 1.0, BEVY;
    Snapshot: "Snapshot and restore, 100k", 4, 1.0, BEVY;
}
