//! Runs a [Kiln](kiln_ecs) game inside Bevy. Kiln keeps the rules and the state, and Bevy does the drawing, sound, input
//! and UI.
//!
//! ```no_run
//! use bevy::prelude::*;
//! use kiln_bevy::KilnPlugin;
//!
//! let kiln = KilnPlugin::new(|mut app| {
//!     app.open("level.glb")?; // in Bevy's `assets` folder
//!     Ok(app)
//! });
//! App::new()
//!     .add_plugins((DefaultPlugins, kiln))
//!     .add_systems(Startup, |mut commands: Commands| {
//!         commands.spawn((Camera3d::default(), Transform::from_xyz(0.0, 2.0, 10.0)));
//!     })
//!     .run();
//! ```
//!
//! Start with [`KilnPlugin`]. Bevy's systems reach the game through [`Kiln`].
//!
//! The two preludes have many names in common, so keep a game's rules and its Bevy code in different modules.
#![deny(missing_docs)]

mod events;
mod files;
mod game;
mod gltf;
mod host;
mod maps;
mod mirror;
mod outbox;
mod parts;
mod plugin;
mod pose;

pub use events::{Confirmed, KilnError, Retracted, Sent};
pub use game::Game;
pub use host::Kiln;
pub use mirror::{KilnEntity, Mirrored, Mirrors};
pub use plugin::{KilnPlugin, KilnSystems};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/bevy.md")]
mod manual {}
