//! The baker that `#[authoring(bake)]` stands for.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::Ident;

use super::model::Bake;
use crate::support::runtime;

pub(super) fn baker(ty: &Ident, options: &Bake) -> TokenStream {
    let kiln = runtime();
    let name = format_ident!("bake_{}", ty);
    let usage = match &options.usage {
        Some(usage) => usage.to_token_stream(),
        None => quote!(#kiln::baking::TransformUsage::NONE),
    };
    // A type that is neither a component nor a resource is blamed at the option.
    let add = quote_spanned!(options.span=> __baker.add_as_it_is::<#ty, _>(__entity, ::core::clone::Clone::clone(__value)));
    let value = Ident::new("__value", options.span);
    let baker = Ident::new("__baker", options.span);
    let entity = Ident::new("__entity", options.span);
    let function = quote! {
        #[allow(non_snake_case)]
        fn #name(#value: &#ty, #baker: &mut #kiln::baking::Baker<'_>) {
            let #entity = #baker.entity(#usage);
            #add;
        }
    };
    let registered = crate::baker::expand(TokenStream::new(), function);
    quote!(const _: () = { #registered };)
}
