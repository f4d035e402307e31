//! Boids on Kiln: schools of fish that chase red fish and flee a shark.
//!
//! Each module holds one feature whole: what a scene file says, its baker, its components and its systems. Nothing
//! is listed by hand, so linking this crate is all that an [`App`](kiln_ecs::App) needs.
//!
//! This is an example to read, not a library to depend on: its items are public for its own program and tests, and may
//! change in any release.

pub mod animation;
pub mod boid;
pub mod flock;
mod laps;
pub mod look;
pub mod pictures;
pub mod reef;
mod rotations;
pub mod scenery;
pub mod school;
pub mod shark;
pub mod stage;
pub mod swim;

/// Refuses a setting that must be above zero.
fn positive(name: &str, value: f32) -> kiln_ecs::Result<f32> {
    if value > 0.0 { Ok(value) } else { Err(format!("`{name}` is {value}, but must be positive").into()) }
}
