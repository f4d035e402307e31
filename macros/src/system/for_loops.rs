//! Making `for` loops over queries as fast as `for_each`.
//!
//! An iterator hides that rows come in spans, so the optimiser sees one loop with many exits and cannot vectorise it.
//! In an optimised build, each `for` loop over a parameter becomes two loops, of which the inner one is counted. The
//! function's body is then compiled once for each instruction set.
//!
//! No part of the body moves into a closure of its own, so `break`, `continue`, `return`, `?` and moves mean what they
//! did, inside macros too.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ExprForLoop, FnArg, Ident, Item, ItemFn, Lifetime, Pat, PatIdent, Type, parse_quote};

use crate::support::mentions;

/// Parameters of any other named type may be queries, behind an alias.
const NO_QUERIES: [&str; 7] = ["Res", "ResMut", "Local", "Scratch", "EventReader", "NonSend", "Option"];

pub(super) fn speed_up(kiln: &TokenStream, function: &mut ItemFn) {
    if function.sig.constness.is_some() || mentions(function.sig.output.to_token_stream(), "impl") {
        return;
    }
    let mut candidates = Candidates(function.sig.inputs.iter().filter_map(possible_query).collect());
    candidates.visit_block_mut(&mut function.block);
    let mut splitter = Splitter { kiln, queries: candidates.0, first_looped: None, loops: 0 };
    splitter.visit_block_mut(&mut function.block);
    let Some(query) = splitter.first_looped else { return };

    let output = &function.sig.output;
    let body = &function.block;
    let output = if output.to_token_stream().is_empty() { quote!(-> ()) } else { quote!(#output) };
    function.block = parse_quote!({
        #kiln::__private::Parameter::new(&#query).simd().__dispatch(#[inline(always)] move || #output #body)
    });
}

fn possible_query(input: &FnArg) -> Option<Ident> {
    let FnArg::Typed(typed) = input else { return None };
    let (Pat::Ident(PatIdent { by_ref: None, ident, .. }), Type::Path(ty)) = (&*typed.pat, &*typed.ty) else {
        return None;
    };
    let type_name = &ty.path.segments.last()?.ident;
    NO_QUERIES.iter().all(|other| type_name != other).then(|| ident.clone())
}

/// Drops the names that the body binds again.
struct Candidates(Vec<Ident>);

impl VisitMut for Candidates {
    fn visit_pat_ident_mut(&mut self, pattern: &mut PatIdent) {
        self.0.retain(|name| *name != pattern.ident);
        visit_mut::visit_pat_ident_mut(self, pattern);
    }
}

struct Splitter<'k> {
    kiln: &'k TokenStream,
    queries: Vec<Ident>,
    first_looped: Option<Ident>,
    /// Numbers the labels, since the compiler warns of one that shadows another.
    loops: usize,
}

/// The `q` of `q`, `&q`, `&mut q`, `q.iter()` or `q.iter_mut()`.
fn looped_name(source: &Expr) -> Option<&Ident> {
    let name = match source {
        Expr::Reference(reference) => &reference.expr,
        Expr::MethodCall(call) if call.method == "iter" || call.method == "iter_mut" => &call.receiver,
        _ => source,
    };
    if let Expr::Path(path) = name { path.path.get_ident() } else { None }
}

impl VisitMut for Splitter<'_> {
    fn visit_item_mut(&mut self, _: &mut Item) {}

    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        visit_mut::visit_expr_mut(self, expression);
        let Expr::ForLoop(ExprForLoop { attrs, label, pat, expr: source, body, .. }) = expression else {
            return;
        };
        let Some(query) = looped_name(source).filter(|name| attrs.is_empty() && self.queries.contains(name))
        else {
            return;
        };
        self.first_looped.get_or_insert_with(|| query.clone());
        let kiln = self.kiln;
        let items = Ident::new("items", Span::mixed_site());
        self.loops += 1;
        let spans = Lifetime::new(&format!("'spans{}", self.loops), Span::mixed_site());
        *expression = Expr::Verbatim(quote! {
            match #kiln::__private::ForLoop::new(#source) {
                mut #items => #spans: while #items.next_span() {
                    #label loop {
                        // Keeps what follows the loop from being called unreachable.
                        if false {
                            break;
                        }
                        match #items.next_in_span() {
                            ::core::option::Option::Some(#pat) => #body
                            ::core::option::Option::None => continue #spans,
                        }
                    }
                    // Only a `break` in the body leads here.
                    break;
                }
            }
        });
    }
}
