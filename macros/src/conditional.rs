//! Honouring `#[cfg]` on the parameters of a function.
//!
//! A derive is given its item with `cfg` already applied, but an attribute macro is not, and only the compiler can
//! evaluate a condition. So a function with a condition is emitted twice, as it is if that holds and if it does not,
//! each under the macro's own attribute again. The compiler keeps one, which has one condition fewer.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{Attribute, FnArg, GenericParam, ItemFn, Meta, Token, parse_quote};

use crate::support::mentions;

/// Both forms of `function`, each under `#[#again]`; or `None` if its parameters have no conditions.
pub(crate) fn split(function: &ItemFn, again: TokenStream) -> Option<TokenStream> {
    let (condition, if_true) = assume_first(function, true)?;
    let (_, if_false) = assume_first(function, false)?;
    Some(quote! {
        #[cfg(#condition)] #[#again] #if_true
        #[cfg(not(#condition))] #[#again] #if_false
    })
}

/// The first condition in the signature, and the function as it is if that `holds` or not.
fn assume_first(function: &ItemFn, holds: bool) -> Option<(TokenStream, ItemFn)> {
    let mut function = function.clone();
    let signature = &mut function.sig;
    let condition = assume_in(&mut signature.generics.params, generic_attributes, holds)
        .or_else(|| assume_in(&mut signature.inputs, input_attributes, holds))?;
    Some((condition, function))
}

fn assume_in<T>(
    parameters: &mut Punctuated<T, Token![,]>,
    attributes_of: fn(&mut T) -> &mut Vec<Attribute>,
    holds: bool,
) -> Option<TokenStream> {
    for index in 0..parameters.len() {
        let attributes = attributes_of(&mut parameters[index]);
        let Some(at) = attributes.iter().position(is_conditional) else { continue };
        let attribute = attributes.remove(at);
        let mut arguments = attribute.meta.require_list().ok()?.tokens.clone().into_iter();
        let condition = arguments.by_ref().take_while(|token| !is_comma(token)).collect();
        if attribute.path().is_ident("cfg_attr") {
            let implied = Punctuated::<Meta, Token![,]>::parse_terminated.parse2(arguments.collect()).ok()?;
            if holds {
                attributes.extend(implied.iter().map(|meta| parse_quote!(#[#meta])));
            }
        } else if !holds {
            let mut kept: Vec<_> = std::mem::take(parameters).into_iter().collect();
            kept.remove(index);
            parameters.extend(kept);
        }
        return Some(condition);
    }
    None
}

/// Whether the attribute can remove what it is on.
fn is_conditional(attribute: &Attribute) -> bool {
    let path = attribute.path();
    path.is_ident("cfg") || (path.is_ident("cfg_attr") && mentions(attribute.to_token_stream(), "cfg"))
}

fn is_comma(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == ',')
}

fn generic_attributes(parameter: &mut GenericParam) -> &mut Vec<Attribute> {
    match parameter {
        GenericParam::Lifetime(lifetime) => &mut lifetime.attrs,
        GenericParam::Type(ty) => &mut ty.attrs,
        GenericParam::Const(constant) => &mut constant.attrs,
    }
}

fn input_attributes(input: &mut FnArg) -> &mut Vec<Attribute> {
    match input {
        FnArg::Receiver(receiver) => &mut receiver.attrs,
        FnArg::Typed(typed) => &mut typed.attrs,
    }
}
