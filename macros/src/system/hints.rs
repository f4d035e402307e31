//! Keeping loop bodies on the wide instructions.
//!
//! A query loop is compiled once for each instruction set, and a body that is too long to be inlined into the copies
//! stays on the narrowest. So closures that are handed to a loop are marked `#[inline(always)]`, which changes nothing
//! about what they mean.

use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, ExprMethodCall, parse_quote};

const LOOPS: [&str; 8] = [
    "for_each",
    "for_each_chunk",
    "par_for_each",
    "par_for_each_chunk",
    "par_for_each_with",
    "par_collect",
    "par_fold",
    "par_fold_chunks_into",
];

struct Hinter;

impl VisitMut for Hinter {
    fn visit_expr_method_call_mut(&mut self, call: &mut ExprMethodCall) {
        visit_mut::visit_expr_method_call_mut(self, call);
        if !LOOPS.iter().any(|name| call.method == name) {
            return;
        }
        for argument in &mut call.args {
            if let Expr::Closure(closure) = argument
                && !closure.attrs.iter().any(|attribute| attribute.path().is_ident("inline"))
            {
                closure.attrs.push(parse_quote!(#[inline(always)]));
            }
        }
    }
}

pub(super) fn inline_loop_bodies(body: &mut Block) {
    Hinter.visit_block_mut(body);
}
