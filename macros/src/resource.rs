//! `#[derive(Resource)]`, `#[derive(Event)]` and `#[derive(Input)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::DeriveInput;

use crate::stored::Stored;
use crate::support::{Errors, register, runtime};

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

/// An input is stored as the resource that holds each player's.
pub(crate) fn expand_input(input: &DeriveInput) -> TokenStream {
    let kiln = runtime();
    let mut errors = Errors::default();
    let stored = Stored::parse(input, "input", &[], |_| Ok(false), &mut errors);
    if let Some(flag) = ["opaque", "transient", "retired"].into_iter().find_map(|option| stored.flag(option))
    {
        errors.at(flag, "an input is recorded and sent, so every field must be `Data`; remove this option");
        return errors.beside(quote!());
    }
    let name = &input.ident;
    let mut output =
        emit(&kiln, &stored, quote!(#kiln::Input), |ty| quote!(#kiln::PlayerInputs<#ty>), quote!());
    if input.generics.params.is_empty() {
        output.extend(register(&kiln, quote!(#kiln::__private::InputType::of::<#name>())));
    }
    errors.beside(output)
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
