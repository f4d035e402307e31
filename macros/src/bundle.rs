//! `#[derive(Bundle)]`: a struct that stands for the tuple of its fields.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{DeriveInput, parse_quote};

use crate::support::{nested_pairs, respan, runtime, struct_fields};

pub(crate) fn expand(input: &DeriveInput) -> syn::Result<TokenStream> {
    let kiln = runtime();
    let name = &input.ident;
    let fields = struct_fields(input, "a bundle always has the same components, so it must be a struct")?;
    let mut generics = input.generics.clone();
    if !generics.params.is_empty() {
        let bounds = fields.iter().map(|field| field.ty.to_token_stream());
        generics
            .make_where_clause()
            .predicates
            .extend(bounds.map(|ty| -> syn::WherePredicate { parse_quote!(#ty: #kiln::Bundle) }));
    }
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let bundles = || {
        fields.iter().map(|field| {
            let ty = &field.ty;
            let kiln = respan(kiln.clone(), field.ty.span());
            quote_spanned!(ty.span()=> <#ty as #kiln::Bundle>)
        })
    };
    let parts = nested_pairs(bundles().map(|bundle| quote!(#bundle::Parts)));
    let values =
        bundles().zip(fields.members()).map(|(bundle, member)| quote!(#bundle::into_parts(self.#member)));
    let values = nested_pairs(values);
    Ok(quote! {
        #[automatically_derived]
        impl #parameters #kiln::Bundle for #name #arguments #bounds {
            type Parts = #parts;

            #[inline(always)]
            fn into_parts(self) -> Self::Parts {
                #values
            }
        }
    })
}
