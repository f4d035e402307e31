//! Baking systems that undo themselves.
//!
//! A write through [`Derived`] or [`DerivedFrom`] is an *overlay*: for some *reason*, an entity should have some value. The
//! conversion world shows the strongest overlay on each component, and when the last goes, what lay beneath.
//!
//! - `overlays` holds them all, as a resource of the conversion world.
//! - `writer` gathers those of one parameter while its system runs. They are made when its commands play.
//! - `whole` is the parameter whose reason is the system's last run, and `each` the one with a reason for each entity.
//! - `params` makes system parameters of the two.

mod each;
mod overlays;
mod params;
mod whole;
mod writer;

pub use each::{Derivation, DerivedFrom};
pub(super) use overlays::Overlays;
pub use whole::Derived;
