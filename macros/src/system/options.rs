//! The options of `#[system]`, `#[system_group]` and `#[observer]`, as calls on the runtime's builder.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::meta::ParseNestedMeta;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{AngleBracketedGenericArguments, Expr, ExprPath, Ident, Token, Type};

use crate::state::StatePattern;
use crate::support::{Errors, respan, runtime, unknown_option};

const TARGETS: [&str; 2] = ["update_before", "update_after"];
const SINGLE_PATHS: [&str; 5] = ["update_in_group", "on_create", "on_start", "on_stop", "on_destroy"];
const STATES: [&str; 3] = ["in_state", "on_enter", "on_exit"];
/// Each with an example.
const EXPRESSIONS: [(&str, &str); 3] =
    [("order", "-1"), ("every", "Duration::from_millis(500)"), ("internal", "adjust")];
const FLAGS: [&str; 4] = ["order_first", "order_last", "baking", "startup"];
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
        let mut known =
            [&TARGETS[..], &SINGLE_PATHS, &FLAGS, &STATES, &["require_for_update", "run_if", "every"]]
                .concat();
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
            None if meta.path.is_ident("internal") => options.add("internal", &meta),
            None => Err(unknown_option(&meta.path, attribute, &known)),
        });
        errors.check(parser.parse2(tokens));
        if let (Some(_), Some(last)) = (options.find("order_first"), options.find("order_last")) {
            errors.at(last, "it cannot be both `order_first` and `order_last`; keep one");
        }
        let edge = options.find("on_enter").or(options.find("on_exit"));
        if let (Some(edge), Some(home)) = (edge, options.find("update_in_group").or(options.find("baking"))) {
            errors.at(
                home,
                format!("with `{edge}` it runs when the state changes, in no group; remove one of them"),
            );
        }
        let home = edge.or(options.find("update_in_group")).or(options.find("baking"));
        if let (Some(_), Some(home)) = (options.find("startup"), home) {
            errors.at(home, "with `startup` it runs once, in no group or transition; remove one of them");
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
            if looks_like_a_function(&required) {
                let message = "`require_for_update` takes a component, a resource or a filter; for a function, write `run_if`";
                return Err(syn::Error::new_spanned(required, message));
            }
            self.calls.extend(quote_spanned!(required.span()=> .#method::<#required, _>()));
        } else if let Some((_, example)) = EXPRESSIONS.iter().find(|(name, _)| *name == option) {
            if self.find(option).is_some() {
                return Err(meta.error(format!("`{option}` is given twice; keep one")));
            }
            let expression: Expr = value(example)?.parse()?;
            if option == "every" && matches!(expression, Expr::Lit(_)) {
                return Err(syn::Error::new_spanned(
                    expression,
                    format!("`every` takes a `Duration`, as in `every = {example}`"),
                ));
            }
            self.calls.extend(quote!(.#method(#expression)));
        } else if option == "run_if" {
            self.calls.extend(condition(&method, value("some_function")?)?);
        } else if STATES.contains(&option) {
            let test = StatePattern::parse(value("Game::Playing")?)?.checked_test();
            self.calls.extend(quote!(.#method(#test)));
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

/// The call for `run_if = f` or `run_if = !f`, with a check of the function's parameters at compile time.
fn condition(method: &Ident, input: syn::parse::ParseStream<'_>) -> syn::Result<TokenStream> {
    let is_negated = input.parse::<Option<Token![!]>>()?.is_some();
    let method = if is_negated { Ident::new("run_unless", method.span()) } else { method.clone() };
    if input.peek(syn::LitStr) {
        return Err(input.error("write the path without quotes, so that the compiler can check it"));
    }
    let function: Expr = input.parse()?;
    // What another expression gives is known only at run time, and is checked at start-up.
    if !matches!(function, Expr::Path(_) | Expr::Closure(_)) {
        return Ok(quote!(.#method(#function)));
    }
    let kiln = respan(runtime(), function.span());
    let fail = quote_spanned!(function.span()=> ::core::panic!("{}", kiln_message));
    let message = quote_spanned!(function.span()=> kiln_message);
    Ok(quote! {
        .#method({
            const KILN_CONDITION: bool = {
                if let ::core::option::Option::Some(#message) = #kiln::__private::check_condition(&#function).objection() { #fail }
                true
            };
            <#kiln::__private::Checked<KILN_CONDITION> as #kiln::__private::Passes<_>>::pass(#function)
        })
    })
}

/// Whether it is a plain path in lower case.
fn looks_like_a_function(ty: &Type) -> bool {
    let Type::Path(path) = ty else { return false };
    path.path.segments.last().is_some_and(|last| {
        let name = last.ident.to_string();
        name.starts_with(char::is_lowercase) && !name.contains(char::is_uppercase)
    })
}
