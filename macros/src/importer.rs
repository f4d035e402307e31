//! `#[importer]`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{ItemFn, LitStr, Token};

use crate::support::{Errors, register, runtime};

pub(crate) fn expand(options: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    match registration(options, item.clone()) {
        Ok(registered) => quote!(#item #registered),
        Err(error) => {
            errors.check(Err(error));
            errors.beside(item)
        }
    }
}

fn registration(options: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    let function = syn::parse2::<ItemFn>(item).map_err(|error| {
        let expected = "`fn name(import: &mut Import) -> Result<ImportedObject>`";
        syn::Error::new(error.span(), format!("`#[importer]` goes on a function: {expected}"))
    })?;
    let function = &function.sig.ident;
    let help = "name the files' extensions without their dot, as in `#[importer(\"level\")]`";
    let extensions = Punctuated::<LitStr, Token![,]>::parse_terminated
        .parse2(options)
        .map_err(|error| syn::Error::new(error.span(), help))?;
    if extensions.is_empty() {
        return Err(syn::Error::new(function.span(), help));
    }
    if let Some(bad) = extensions.iter().find(|text| text.value().is_empty() || text.value().contains('.')) {
        return Err(syn::Error::new(bad.span(), help));
    }
    let kiln = runtime();
    let extensions = extensions.iter();
    let name = function.to_string();
    let import = quote_spanned!(function.span()=> #function);
    let value = quote! {
        #kiln::authoring::__derive::ImporterType::new(
            #name,
            ::core::module_path!(),
            &[#(#extensions),*],
            || ::core::any::Any::type_id(&#function),
            #import,
        )
    };
    Ok(register(&kiln, value))
}
