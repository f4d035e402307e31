//! `#[derive(QueryData)]`: a struct that stands for the tuple of its fields.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::visit_mut::VisitMut;
use syn::{DeriveInput, Field, GenericArgument, Lifetime, PathArguments, Type, parse_quote};

use crate::support::{runtime, struct_fields};

const MOST_FIELDS: usize = 16;

/// Puts one lifetime in place of another.
pub(crate) struct Rename<'a>(pub(crate) Option<&'a Lifetime>, pub(crate) &'a Lifetime);

impl VisitMut for Rename<'_> {
    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        if Some(&*lifetime) == self.0 {
            *lifetime = self.1.clone();
        }
    }
}

pub(crate) fn expand(input: &DeriveInput) -> syn::Result<TokenStream> {
    let kiln = runtime();
    let name = &input.ident;
    let fields =
        struct_fields(input, "query data has the same fields for every entity, so it must be a struct")?;
    if let Some(second) = input.generics.lifetimes().nth(1) {
        return Err(syn::Error::new_spanned(second, "all fields are borrowed together, so use one lifetime"));
    }
    if let Some(extra) = fields.iter().nth(MOST_FIELDS) {
        return Err(syn::Error::new_spanned(
            extra,
            "query data has at most 16 fields; nest some in another struct",
        ));
    }
    let (parameters, arguments, bounds) = input.generics.split_for_impl();
    let own = input.generics.lifetimes().next();
    let lent: Lifetime = parse_quote!('kiln_query);
    let mut item: Type = parse_quote!(#name #arguments);
    Rename(own.map(|own| &own.lifetime), &lent).visit_type_mut(&mut item);
    let data = fields.iter().map(|field| data_of(field, &kiln)).collect::<syn::Result<Vec<_>>>()?;
    let members = fields.members();
    let places = (0..).map(syn::Index::from).take(fields.len());
    Ok(quote! {
        #[automatically_derived]
        impl #parameters #kiln::QueryData for #name #arguments #bounds {
            type Item<#lent> = #item;
            type Fetch = (#(#data::Fetch,)*);

            #[inline(always)]
            fn item<#lent>(_fetched: #kiln::__private::Fetched<#lent, Self>) -> Self::Item<#lent> {
                #name { #(#members: #data::item(_fetched.#places)),* }
            }
        }
    })
}

/// A field's type is both what is asked for and what is given, but `Has<T>` gives a `bool`.
fn data_of(field: &Field, kiln: &TokenStream) -> syn::Result<TokenStream> {
    let ty = &field.ty;
    let Some(has) = field.attrs.iter().find(|attribute| attribute.path().is_ident("has")) else {
        if let Some(component) = argument_of_has(ty) {
            let component = component.to_token_stream();
            let message =
                format!("`Has` gives a `bool`; make the field one, and write `#[has({component})]` on it");
            return Err(syn::Error::new_spanned(ty, message));
        }
        return Ok(quote!(<#ty as #kiln::QueryData>));
    };
    let component: Type = has.parse_args()?;
    Ok(quote!(<#kiln::Has<#component> as #kiln::QueryData>))
}

/// The `T` of `Has<T>`.
fn argument_of_has(ty: &Type) -> Option<&Type> {
    let Type::Path(path) = ty else { return None };
    let last = path.path.segments.last().filter(|last| last.ident == "Has")?;
    let PathArguments::AngleBracketed(arguments) = &last.arguments else { return None };
    match arguments.args.first()? {
        GenericArgument::Type(component) if arguments.args.len() == 1 => Some(component),
        _ => None,
    }
}
