//! `#[derive(Authoring)]`.

mod bake;
mod emit;
mod model;

use proc_macro2::TokenStream;
use syn::DeriveInput;

use crate::support::Errors;

pub(crate) fn expand(input: TokenStream) -> TokenStream {
    let input: DeriveInput = match syn::parse2(input) {
        Ok(input) => input,
        Err(error) => return error.into_compile_error(),
    };
    let mut errors = Errors::default();
    let model = model::Model::parse(&input, &mut errors);
    let mut output = emit::authoring(&model);
    output.extend(model.bake.as_ref().map(|options| bake::baker(&input.ident, options)));
    errors.beside(output)
}
