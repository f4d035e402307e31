//! The workloads.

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
    Sky,
    Kiddo,
    Rstar,
    Ggrs,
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

pub struct Spec {
    pub title: &'static str,
    /// Runs in one turn. All contenders do as many, so they stay in the same state.
    pub runs: u32,
}

macro_rules! rows {
    ($($row:ident: $title:literal, $runs:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Row { $($row),* }

        impl Row {
            pub const ALL: &[Self] = &[$(Self::$row),*];

            pub fn spec(self) -> Spec {
                match self {
                    $(Self::$row => Spec { title: $title, runs: $runs }),*
                }
            }
        }
    };
}

rows! {
    SixSystems: "Six small systems with branches, 100k actors", 8;
    SixSystemsSmall: "Six small systems, 2,000 actors in 128 archetypes", 300;
    Targets: "20k actors in 8 archetypes each read a random target", 60;
    Status: "Commands move a status among a quarter of 10k actors", 20;
    Instances: "Instantiate 500 trees of four, despawn the last 500", 10;
    TreesMove: "100 of 10,000 trees of ten move", 20;
    Reparent: "100 of their leaves change parent", 20;
    FewChanges: "500 scattered of 100k are written, and each relabelled", 40;
    Aiming: "100 towers each find the nearest of 1,000 enemies", 20;
    Touching: "5,000 towers each loop over 8 enemies", 20;
    Shots: "1,000 shots a frame are spawned, fly, and hit by an event", 20;
    Squads: "2,000 parents each add up four children", 100;
    SmallGame: "A small game: 64 systems, 300 entities in 60 archetypes", 300;
    SpawnSingly: "Spawn 10k actors one by one, and despawn them", 15;
    Collect: "Collect the weak of 20k by adaptors, and sort them", 100;
    Sum: "Add up 20k integers by adaptors", 1000;
    Contacts: "10k contacts each write two entities", 50;
    Inventories: "5,000 owners each sum eight items by a relation, 200 change hands", 20;
    WorldWrites: "The world writes 500 of 100k, and each is relabelled", 40;
    HeapChanges: "A loop borrows 20k lists and alters 1%, visit the changed", 100;
    BorrowAll: "A loop borrows 100k and alters 1%, visit the changed", 40;
    ObservedChanges: "Observe 10k adds and removes", 4;
    AimedEvents: "10k events aimed at entities", 10;
    Relate: "Relate 100k to 10k targets, look up, despawn the targets", 1;
    Conditions: "100 near-empty systems with conditions", 512;
    NearFew: "2,000 searches by place among 100k, of which 1% move", 4;
    NearAll: "2,000 searches by place among 100k, which all move", 2;
    InOrder: "Visit 20k in the order of a key, of which 1% changed", 20;
    RollAll: "Roll back eight ticks, 2,000 of 2,000 move", 8;
    RollTenth: "Roll back eight ticks, 1,000 of 10,000 move", 4;
    RollHundredth: "Roll back eight ticks, 1,000 of 100,000 move", 1;
    RollScattered: "Roll back eight ticks, a scattered 1,000 of 100,000 move", 4;
    ReefMatch: "A predicted tick of the reef", 30;
    Insert: "Insert 10k of (Mat4, 3 × Vec3)", 30;
    Move10k: "`pos += vel`, 10k", 1000;
    Move1M: "`pos += vel`, 1M", 10;
    LongBody: "A long body with helpers, 10k", 50;
    Fragmented: "26 archetypes × 20 entities", 30_000;
    Inversions: "100 inversions of 1k Mat4, 2 threads", 10;
    AddRemove: "Add then remove, one by one, 10k", 10;
    Toggle: "Toggle off then on, one by one, 10k", 30;
    ThreeSystems: "Three systems that swap two floats", 300;
    RandomGet: "Random get, 100k", 15;
    TagAll: "Tag, then untag, all of 100k", 4;
    Changed: "Write a contiguous 1% of 1M, visit the changed", 20;
    EmptySystems: "100 near-empty systems", 512;
    Boids50k: "Boids, 50k, 2 threads", 20;
    Boids500k: "Boids, 500k, 2 threads", 4;
    Boids1M: "Boids, 1M, 2 threads", 3;
    Load: "Load 100k entities, binary", 4;
    ManyArchetypes: "1,000 archetypes × 10 entities", 300;
    SharedValues: "10,000 shared values × 10 entities", 20;
    Enabled1: "1% of 100k enabled", 100;
    Enabled50: "50% of 100k enabled", 40;
    Enabled99: "99% of 100k enabled", 40;
    Scattered: "Write a scattered 1% of 1M, visit the changed", 10;
    Churn: "Spawn and despawn 10% of 100k by parallel commands", 10;
    WideTree: "Transforms of 100k nodes, wide", 5;
    DeepTree: "Transforms of 100k nodes, deep", 5;
    Growth: "Worst frame while 1M are spawned, 10k a frame", 1;
    Snapshot: "Snapshot and restore, 100k", 4;
    Rollback: "Snapshot and restore, 100k, of which 1% changed", 4;
    SlowEntities: "256 slow entities, 2 threads", 1;
}
