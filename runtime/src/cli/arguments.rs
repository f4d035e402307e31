//! The command line. Its doc comments are the help.

use std::path::PathBuf;

use clap::{Parser, Subcommand, ValueEnum};

#[derive(Parser)]
#[command(disable_help_subcommand = true)]
pub(super) struct Arguments {
    #[command(subcommand)]
    pub(super) tool: Tool,
}

#[derive(Subcommand)]
pub(super) enum Tool {
    /// Write a scene as an entity scene file, to ship
    Bake {
        /// A .ron, .json, .gltf, .glb, .tmx or .ldtk file
        scene: Option<PathBuf>,
        /// The file to write, by custom ending in .entities
        #[arg(short, long, value_name = "FILE")]
        output: PathBuf,
    },
    /// List the entities that a scene bakes to
    Inspect {
        /// A .ron, .json, .gltf, .glb, .tmx, .ldtk or .entities file
        scene: Option<PathBuf>,
        /// Which world to list
        #[arg(long, value_enum, default_value_t = BakeStage::Main)]
        world: BakeStage,
        /// Write JSON
        #[arg(long)]
        json: bool,
        /// Keep every object, with a LocalToWorld
        #[arg(long)]
        all_objects: bool,
    },
    /// Report every error in a scene, and verify edits against a fresh bake
    Check {
        /// A .ron, .json, .gltf, .glb, .tmx, .ldtk or .entities file
        scene: Option<PathBuf>,
        /// Later versions of the scene, each applied as an edit
        next: Vec<PathBuf>,
    },
    /// Show what changes from one scene to another
    Diff {
        /// The earlier scene, baked or not
        before: PathBuf,
        /// The later scene, baked or not
        after: PathBuf,
    },
    /// Show the systems in the order they run
    Systems {
        /// Write a Graphviz graph
        #[arg(long)]
        dot: bool,
    },
    /// Play a replay without a window, and compare the hash of every tick
    Replay {
        /// The file that a match recorded
        file: PathBuf,
        /// List which system spawned and despawned this entity, given by name or as a handle such as 12v1
        #[arg(long, value_name = "ENTITY")]
        blame: Option<String>,
        /// List which system gave it each value of this component or field, such as Health.now
        #[arg(long, requires = "blame")]
        field: Option<String>,
    },
    /// Write a JSON Schema for scene files
    Schema,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum BakeStage {
    /// What the game gets
    Main,
    /// What bakers and baking systems work in
    Conversion,
}
