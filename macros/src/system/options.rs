//! The options of `#[system]`, `#[system_group]` and `#[observer]`, as calls on the runtime's builder.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::meta::ParseNestedMeta;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{AngleBracketedGenericArguments, ExprPath, Ident, Token, Type};

use crate::support::{Errors, unknown_option};

const TARGETS: [&str; 2] = ["update_before", "update_after"];
const SINGLE_PATHS: [&str; 5] = ["update_in_group", "on_create", "on_start", "on_stop", "on_destroy"];
const FLAGS: [&str; 3] = ["order_first", "order_last", "baking"];
const SYSTEM_FLAGS: [&str; 4] = ["require_any_query", "main_thread", "immediate_commands", "mirror"];

#[derive(Default)]
pub(super) struct Options {
    pub(super) calls: TokenStream,
    /// The type arguments to register a generic system with.
    pub(super) instances: Vec<AngleBracketedGenericArguments>,
    given: Vec<Ident>,
}

impl Options {
    pub(super) fn parse(tokens: TokenStream, attribute: &str, errors: &mut Errors) -> Self {
        let mut known = [&TARGETS[..], &SINGLE_PATHS, &FLAGS, &["require_for_update"]].concat();
        if attribute == "system" {
            known.extend(SYSTEM_FLAGS.iter().chain(&["instance"]));
        }
        if attribute == "observer" {
            known = vec!["order", "instance"];
        }
        let mut options = Self::default();
        let parser = syn::meta::parser(|meta| match known.iter().find(|option| meta.path.is_ident(option)) {
            Some(option) => options.add(option, &meta),
            // Only Kiln's own systems can call this one.
            None if meta.path.is_ident("follow_commands") => options.add("follow_commands", &meta),
            None => Err(unknown_option(&meta.path, attribute, &known)),
        });
        errors.check(parser.parse2(tokens));
        if let (Some(_), Some(last)) = (options.find("order_first"), options.find("order_last")) {
            errors.at(last, "it cannot be both `order_first` and `order_last`; keep one");
        }
        options
    }

    fn find(&self, option: &str) -> Option<&Ident> {
        self.given.iter().find(|given| *given == option)
    }

    fn add(&mut self, option: &str, meta: &ParseNestedMeta<'_>) -> syn::Result<()> {
        let method = meta.path.require_ident()?.clone();
        let value = |example: &str| {
            meta.value()
                .map_err(|_| meta.error(format!("`{option}` needs a value, as in `{option} = {example}`")))
        };
        if TARGETS.contains(&option) {
            let input = value("other_system")?;
            let targets = if input.peek(syn::token::Bracket) {
                let list;
                syn::bracketed!(list in input);
                Punctuated::<ExprPath, Token![,]>::parse_terminated_with(&list, path)?.into_iter().collect()
            } else {
                vec![path(input)?]
            };
            self.calls.extend(quote!(#(.#method(#targets))*));
        } else if SINGLE_PATHS.contains(&option) {
            if self.find(option).is_some() {
                return Err(meta.error(format!("`{option}` is given twice; keep one")));
            }
            let path =
                path(value(if option == "update_in_group" { "SimulationGroup" } else { "some_function" })?)?;
            self.calls.extend(quote!(.#method(#path)));
        } else if option == "require_for_update" {
            let required: Type = value("SomeComponent")?.parse()?;
            self.calls.extend(quote_spanned!(required.span()=> .#method::<#required, _>()));
        } else if option == "order" {
            let order: syn::Expr = value("-1")?.parse()?;
            self.calls.extend(quote!(.#method(#order)));
        } else if option == "instance" {
            self.instances.push(value("<SomeType>")?.parse()?);
        } else if meta.input.peek(Token![=]) {
            return Err(meta.error(format!("`{option}` takes no value; write it alone")));
        } else {
            self.calls.extend(quote!(.#method()));
        }
        self.given.push(method);
        Ok(())
    }
}

fn path(input: syn::parse::ParseStream<'_>) -> syn::Result<ExprPath> {
    if input.peek(syn::LitStr) {
        return Err(input.error("write the path without quotes, so that the compiler can check it"));
    }
    input.parse()
}
