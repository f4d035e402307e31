//! `reload_code!`.

use proc_macro2::TokenStream;
use quote::quote;

use crate::compiler;
use crate::support::runtime;

pub(crate) fn expand(input: TokenStream) -> syn::Result<TokenStream> {
    if input.is_empty() {
        return Err(syn::Error::new_spanned(input, "say which app to reload: `reload_code!(app)`"));
    }
    let app: syn::Expr = syn::parse2(input)?;
    let kiln = runtime();
    let features = compiler::features();
    let target = compiler::target().into_iter();
    Ok(quote! {
        (#app).__reload_code(#kiln::reload::__Origin {
            cargo: ::core::env!("CARGO"),
            manifest_folder: ::core::env!("CARGO_MANIFEST_DIR"),
            features: &[#(#features),*],
            targets: &[#(#target),*],
        })
    })
}
