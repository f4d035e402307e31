//! The derives and attributes of `kiln-ecs`, which re-exports them.
//!
//! Each macro has a module that parses, validates and emits; this file only delegates.

mod authoring;
mod baker;
mod support;

use proc_macro::TokenStream;

/// Lets a type be written in scene files: derives its decoding, defaults and schema.
#[proc_macro_derive(Authoring, attributes(authoring))]
pub fn derive_authoring(input: TokenStream) -> TokenStream {
    authoring::expand(input.into()).into()
}

/// Registers a function that turns one authoring type into components.
#[proc_macro_attribute]
pub fn baker(options: TokenStream, item: TokenStream) -> TokenStream {
    baker::expand(options.into(), item.into()).into()
}
