//! Boids on Kiln: schools of fish that chase red fish and flee a shark.

pub mod flock;
