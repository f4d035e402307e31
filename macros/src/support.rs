//! What every macro needs: the path of the runtime, and errors that offer a fix.

use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};

/// The path of the runtime crate, under the name that the user's manifest gives it.
pub(crate) fn runtime() -> TokenStream {
    match crate_name("kiln-ecs") {
        Ok(FoundCrate::Name(name)) => {
            let name = Ident::new(&name, Span::call_site());
            quote!(::#name)
        }
        // The user reaches Kiln through another crate, and imports the name from there.
        Err(proc_macro_crate::Error::CrateNotFound { .. }) => quote!(kiln_ecs),
        // The runtime declares `extern crate self as kiln_ecs`.
        Ok(FoundCrate::Itself) | Err(_) => quote!(::kiln_ecs),
    }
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

/// Adds the constant `value` to the runtime's list of registered things, before `main` runs.
pub(crate) fn register(kiln: &TokenStream, value: TokenStream) -> TokenStream {
    quote! {
        const _: () = {
            const __KILN_VALUE: &(dyn ::core::any::Any + ::core::marker::Sync) = &{ #value };
            #kiln::__private::submit!(#kiln::__private::Entry(__KILN_VALUE, ::core::module_path!()));
        };
    }
}

/// The errors found so far. They are emitted beside the best code that can still be generated, so that one mistake does
/// not cause further errors about missing items.
#[derive(Default)]
pub(crate) struct Errors(TokenStream);

impl Errors {
    pub(crate) fn at(&mut self, guilty: impl ToTokens, message: impl std::fmt::Display) {
        self.check(Err(syn::Error::new_spanned(guilty, message)));
    }

    pub(crate) fn check(&mut self, outcome: syn::Result<()>) {
        self.0.extend(outcome.err().map(syn::Error::into_compile_error));
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn beside(mut self, output: TokenStream) -> TokenStream {
        self.0.extend(output);
        self.0
    }
}

/// `tokens`, with errors about them pointing at `span`.
pub(crate) fn respan(tokens: TokenStream, span: Span) -> TokenStream {
    let place = |token| {
        let mut token = match token {
            TokenTree::Group(group) => Group::new(group.delimiter(), respan(group.stream(), span)).into(),
            other => other,
        };
        token.set_span(span);
        token
    };
    tokens.into_iter().map(place).collect()
}

/// Whether the identifier `name` is among `tokens`, at any depth.
pub(crate) fn mentions(tokens: TokenStream, name: &str) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(ident) => ident == name,
        TokenTree::Group(group) => mentions(group.stream(), name),
        _ => false,
    })
}

/// `(a, (b, (c, ())))`, which unlike a flat tuple can have any length.
pub(crate) fn nested_pairs(items: impl Iterator<Item = TokenStream>) -> TokenStream {
    items.collect::<Vec<_>>().into_iter().rev().fold(quote!(()), |rest, item| quote!((#item, #rest)))
}

/// The fields of a struct. For an enum or union, an error that says `refusal`.
pub(crate) fn struct_fields<'a>(input: &'a syn::DeriveInput, refusal: &str) -> syn::Result<&'a syn::Fields> {
    match &input.data {
        syn::Data::Struct(item) => Ok(&item.fields),
        syn::Data::Enum(item) => Err(syn::Error::new_spanned(item.enum_token, refusal)),
        syn::Data::Union(item) => Err(syn::Error::new_spanned(item.union_token, refusal)),
    }
}
