//! A second crate that knows Kiln as `oven`, imports no prelude, and is as strict as a user's may be.
#![forbid(unsafe_code)]
#![deny(warnings, missing_docs, clippy::pedantic, unused_qualifications, elided_lifetimes_in_paths)]
#![no_implicit_prelude]

mod door;

/// What an engine that is built on Kiln gives its games.
pub mod prelude {
    pub use ::oven as kiln_ecs;
    pub use ::oven::prelude::*;
}

/// An enum as a field.
#[derive(::oven::Data, ::oven::authoring::Authoring, Clone, Debug, PartialEq)]
pub enum Glaze {
    /// None.
    Bare,
    /// So many coats.
    Coats(u8),
    /// A mix.
    Mixed {
        /// How much is ash.
        ash: f32,
    },
}

/// An authoring type.
#[derive(::oven::authoring::Authoring)]
pub struct Clay {
    /// How it is finished.
    pub glaze: Glaze,
}

/// An enum as a component.
#[derive(::oven::Component, Clone, Debug, PartialEq)]
#[component(enableable, write_group = ::oven::LocalToWorld)]
pub enum Pot {
    /// As it was baked.
    Raw(Glaze),
    /// As the system leaves it.
    Fired,
}

/// A generic component.
#[derive(::oven::Component, Clone, Debug, PartialEq)]
pub struct Stack<T, const N: usize>(pub [T; N]);

/// A bundle.
#[derive(::oven::Bundle)]
pub struct Shelf(pub Pot, pub Stack<u8, 2>);

/// A resource.
#[derive(::oven::Resource, Clone, Default)]
#[resource(default)]
pub struct Firings(pub usize);

/// An event.
#[derive(::oven::Event, Clone)]
pub struct Cracked(pub ::oven::Entity);

/// Query data.
#[derive(::oven::QueryData)]
pub struct Loaded<'a> {
    pot: &'a mut Pot,
}

/// A group.
#[::oven::system_group(update_before = ::oven::TransformGroup)]
pub struct Firing;

#[::oven::baking::baker]
fn shape(clay: &Clay, baker: &mut ::oven::baking::Baker<'_>) {
    let entity = baker.entity(::oven::baking::TransformUsage::NONE);
    baker.add(entity, Pot::Raw(::core::clone::Clone::clone(&clay.glaze)));
}

/// A module that has its system's name.
pub mod fire {
    #[::oven::system(update_in_group = super::Firing, require_for_update = super::Pot)]
    pub(crate) fn fire(mut pots: ::oven::Query<'_, super::Loaded<'_>>, firings: &mut super::Firings) {
        firings.0 += 1;
        pots.for_each(|loaded| *loaded.pot = super::Pot::Fired);
    }
}

use self::fire::fire;

#[::oven::system(update_after = fire)]
fn cool(firings: &mut Firings) {
    firings.0 *= 10;
}
