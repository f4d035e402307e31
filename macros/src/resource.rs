//! `#[derive(Resource)]` and `#[derive(Event)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::DeriveInput;

use crate::stored::Stored;
use crate::support::{Errors, runtime};

pub(crate) fn expand_resource(input: &DeriveInput) -> TokenStream {
    let kiln = runtime();
    let mut errors = Errors::default();
    let stored = Stored::parse(input, "resource", &["default"], |_| Ok(false), &mut errors);
    let described = stored.flag("default").map(|flag| quote::quote_spanned!(flag.span()=> .defaulted()));
    errors.beside(emit(&kiln, &stored, quote!(#kiln::Resource), |ty| ty, quote!(#described)))
}

/// An event is stored as the resource that queues it.
pub(crate) fn expand_event(input: &DeriveInput) -> TokenStream {
    let kiln = runtime();
    let mut errors = Errors::default();
    let stored = Stored::parse(input, "event", &[], |_| Ok(false), &mut errors);
    let queue = |ty| quote!(#kiln::__private::EventQueue<#ty>);
    errors.beside(emit(&kiln, &stored, quote!(#kiln::Event), queue, quote!()))
}

fn emit(
    kiln: &TokenStream,
    stored: &Stored<'_>,
    implemented: TokenStream,
    held: impl Fn(TokenStream) -> TokenStream,
    described: TokenStream,
) -> TokenStream {
    if stored.borrows() {
        return quote!();
    }
    let name = &stored.input.ident;
    let registered = held(quote!(#name));
    let hidden =
        stored.hidden_items(kiln, held, quote!(#kiln::__private::ResourceCache), [quote!(), described]);
    let mut output = stored.implement(kiln, implemented, hidden);
    output.extend(stored.implement_data(kiln));
    output.extend(stored.register(kiln, quote!(#kiln::ComponentType::of_resource::<#registered>)));
    output
}
