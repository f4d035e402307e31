//! What every macro needs: the path of the runtime, and errors that offer a fix.

use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};

/// The runtime crate, under the name that the user's manifest gives it.
pub(crate) fn runtime() -> TokenStream {
    let name = match crate_name("kiln-ecs") {
        Ok(FoundCrate::Name(name)) => name,
        // The runtime declares `extern crate self as kiln_ecs`.
        Ok(FoundCrate::Itself) | Err(_) => "kiln_ecs".to_owned(),
    };
    let name = Ident::new(&name, Span::call_site());
    quote!(::#name)
}

/// The error for an option that is not among `known`, offering the nearest one.
pub(crate) fn unknown_option(path: &syn::Path, attribute: &str, known: &[&str]) -> syn::Error {
    let written = path.to_token_stream().to_string();
    let nearest = known
        .iter()
        .map(|option| (strsim::damerau_levenshtein(&written, option), option))
        .filter(|(distance, _)| *distance <= written.len().div_ceil(3))
        .min();
    let remedy = match nearest {
        Some((_, option)) => format!("did you mean `{option}`?"),
        None if known.is_empty() => "it takes no options".to_owned(),
        None => format!("the options are `{}`", known.join("`, `")),
    };
    syn::Error::new_spanned(path, format!("`#[{attribute}]` has no option `{written}`; {remedy}"))
}

/// Submits `value` to the link-time list of its type.
pub(crate) fn register(kiln: &TokenStream, value: TokenStream) -> TokenStream {
    quote! {
        #[allow(unexpected_cfgs)]
        const _: () = {
            #kiln::__private::inventory::submit! { #value }
        };
    }
}
