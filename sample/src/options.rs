//! The command line. Its doc comments are the help.

use std::path::PathBuf;

use clap::{Parser, ValueEnum, value_parser};
use kiln_ecs::cli::Tools;
use sample::school::MOST_BOIDS;

/// Boids that are baked from a scene file, which you can edit while they swim.
#[derive(Parser, Clone, Debug)]
#[command(version, after_help = format!("Tools (`sample TOOL --help` says more):\n{}", Tools::new().summary()))]
pub struct Options {
    /// A .ron, .json, .gltf, .glb, .tmx, .tmj, .ldtk or .entities file [default: the reef]
    pub scene: Option<PathBuf>,
    /// So many boids in all, shared among the schools
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(..=i64::from(MOST_BOIDS)))]
    pub boids: Option<u32>,
    /// So many threads in all [default: one for each core]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    /// Decides where the boids start
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// Whether to use the widest instructions that the processor has
    #[arg(long, value_enum, default_value_t = Simd::On)]
    pub simd: Simd,
    /// Run so many frames of 1/60 s, or in a match ticks, and exit [default with --headless: 600]
    #[arg(long, value_name = "N")]
    pub frames: Option<u64>,
    /// First run so many frames of 1/60 s without drawing or timing them
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub skip: u64,
    /// Save the last frame
    #[arg(long, value_name = "F.png", requires = "frames", conflicts_with = "headless")]
    pub screenshot: Option<PathBuf>,
    /// Run without a window, as fast as possible, and print a line of JSON
    #[arg(long)]
    pub headless: bool,
    /// Write the final boids
    #[arg(long, value_name = "F.csv", requires = "headless")]
    pub dump: Option<PathBuf>,
    /// Write a saved game after the last frame; in the window, also on F5
    #[arg(long, value_name = "F")]
    pub save: Option<PathBuf>,
    /// Go on from a saved game, caught up with what the scene bakes to now
    #[arg(long, value_name = "F")]
    pub resume: Option<PathBuf>,
    /// Keep to 60 frames a second and reload on save, as the window does
    #[arg(long)]
    pub watch: bool,
    /// Serve the explorer, a page that shows and edits the game, and print its address; implies --watch
    #[arg(long)]
    pub explore: bool,
    /// Rebuild and restart, with the fish where they are, when the Rust source is saved; implies --watch
    #[arg(long)]
    pub dev: bool,
    /// Play a match in which a script with this seed steers your shark
    #[arg(long, value_name = "N", conflicts_with = "dev")]
    pub script: Option<u64>,

    /// Play a match, and write its replay as it goes
    #[arg(long, value_name = "F", conflicts_with = "dev")]
    pub record: Option<PathBuf>,

    /// Play a replay, which needs no scene files
    #[arg(long, value_name = "F", conflicts_with_all = ["dev", "resume", "host", "join"])]
    pub replay: Option<PathBuf>,

    /// Host a match on this address and port, and print them with its key; port 0 takes a free one
    #[arg(long, value_name = "ADDRESS", conflicts_with_all = ["dev", "join"])]
    pub host: Option<String>,

    /// Start the match when so many players are there, the host included
    #[arg(long, value_name = "N", default_value_t = 2, requires = "host", value_parser = value_parser!(u8).range(1..=8))]
    pub players: u8,

    /// Join a match, and get the game from its host
    #[arg(long, value_name = "ADDRESS:PORT", requires = "key", conflicts_with_all = ["dev", "resume"])]
    pub join: Option<String>,

    /// The key that the host has printed
    #[arg(long, value_name = "K", requires = "join")]
    pub key: Option<String>,

    /// Only watch the match that you join
    #[arg(long, requires = "join")]
    pub spectate: bool,

    /// Write the reef and its prefabs into a folder, to edit, and exit
    #[arg(long, value_name = "FOLDER", exclusive = true)]
    pub export_reef: Option<PathBuf>,
}

impl Options {
    /// Whether a headless run keeps to real time and follows its files.
    pub fn watches(&self) -> bool {
        self.watch || self.explore || self.dev
    }

    /// Whether players steer sharks.
    pub fn is_match(&self) -> bool {
        self.script.is_some() || self.record.is_some() || self.replay.is_some() || self.is_networked()
    }

    pub fn is_networked(&self) -> bool {
        self.host.is_some() || self.join.is_some()
    }
}

#[derive(ValueEnum, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Simd {
    #[value(alias = "auto")]
    On,
    Off,
}
