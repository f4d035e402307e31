//! System parameters whose writes Kiln undoes automatically.
//!
//! A write through [`Derived`] or [`DerivedFrom`] is an *overlay*: a value that hides the entity's original component.
//! Each overlay has an *owner*, and is withdrawn together with the others of that owner. The conversion world shows the
//! winning overlay on each component, and the original value again once no overlay is left.
//!
//! - `overlays` holds all overlays, as a resource of the conversion world.
//! - `writer` collects one parameter's overlays while its system runs, and applies them through commands. It also has
//!   [`Derived`], whose overlays all have one owner.
//! - `each` has [`DerivedFrom`], with an owner for each source entity.
//! - `params` implements `SystemParam` for both.

mod each;
mod overlays;
mod params;
mod writer;

pub use each::{Derivation, DerivedFrom};
pub(super) use overlays::Overlays;
pub use writer::Derived;
