//! `#[derive(Data)]`, which the other derives build on.

mod emit;
mod model;
pub(crate) mod shape;

pub(crate) use emit::{bounded_generics, implement};
pub(crate) use model::Model;
use proc_macro2::TokenStream;

use crate::support::{Errors, runtime};

pub(crate) fn expand(input: &syn::DeriveInput) -> TokenStream {
    let mut errors = Errors::default();
    let model = Model::parse(input, &mut errors);
    errors.beside(implement(&runtime(), &model))
}
