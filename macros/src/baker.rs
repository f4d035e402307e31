//! `#[baker]`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, FnArg, ItemFn, ReturnType, Signature, Type};

use crate::conditional;
use crate::support::{Errors, mentions, register, respan, runtime, unknown_option};

const EXPECTED: &str = "`fn name(authoring: &YourType, baker: &mut Baker) -> BakeResult`";

pub(crate) fn expand(options: TokenStream, item: TokenStream) -> TokenStream {
    let kiln = runtime();
    let mut errors = Errors::default();
    let mut function = match syn::parse2::<ItemFn>(item.clone()) {
        Ok(function) => function,
        Err(error) => {
            let message = format!("`#[baker]` goes on a function: {EXPECTED}");
            errors.check(Err(syn::Error::new(error.span(), message)));
            return errors.beside(item);
        }
    };
    if let Some(forms) = conditional::split(&function, quote!(#kiln::baking::baker(#options))) {
        return forms;
    }
    let mut includes_disabled = false;
    let parser = syn::meta::parser(|meta| {
        if !meta.path.is_ident("include_disabled") {
            return Err(unknown_option(&meta.path, "baker", &["include_disabled"]));
        }
        includes_disabled = true;
        Ok(())
    });
    errors.check(parser.parse2(options));
    let registered = match authoring_type(&function.sig) {
        Ok(authoring) => registration(&function.sig, authoring, includes_disabled),
        Err(error) => error.into_compile_error(),
    };
    if !returns_bake_result(&function.sig) {
        return errors.beside(quote!(#item #registered));
    }
    AnyError(kiln).visit_block_mut(&mut function.block);
    errors.beside(quote!(#function #registered))
}

fn returns_bake_result(signature: &Signature) -> bool {
    matches!(&signature.output, ReturnType::Type(_, output) if mentions(output.to_token_stream(), "BakeResult"))
}

/// Rewrites each `?` that returns from the baker, so that it accepts any error that implements `Display`.
struct AnyError(TokenStream);

impl VisitMut for AnyError {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        if matches!(expression, Expr::Closure(_) | Expr::Async(_) | Expr::TryBlock(_)) {
            return;
        }
        visit_mut::visit_expr_mut(self, expression);
        if let Expr::Try(question) = expression {
            let kiln = &self.0;
            let tried = &question.expr;
            *question.expr = syn::parse_quote! {
                ::core::result::Result::map_err(#tried, |__error| {
                    #[allow(unused_imports)]
                    use #kiln::baking::__private::{ByDisplay as _, ByInto as _};
                    (&#kiln::baking::__private::Failed(&__error)).kiln_conversion().convert(__error)
                })
            };
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

/// The type that the function bakes, if it has the shape of a baker.
fn authoring_type(signature: &Signature) -> syn::Result<&Type> {
    let refuse = |guilty: &dyn quote::ToTokens, problem: &str| {
        syn::Error::new_spanned(guilty, format!("{problem}; write {EXPECTED}"))
    };
    if let Some(asynchronous) = &signature.asyncness {
        return Err(refuse(asynchronous, "a baker cannot be `async`"));
    }
    if let Some(parameter) = signature.generics.type_params().next() {
        return Err(refuse(parameter, "a baker is for one type, so it cannot be generic"));
    }
    let [FnArg::Typed(authoring), FnArg::Typed(baker)] = signature.inputs.iter().collect::<Vec<_>>()[..]
    else {
        return Err(refuse(&signature.ident, "a baker takes two parameters"));
    };
    match (ungrouped(&authoring.ty), ungrouped(&baker.ty)) {
        (Type::Reference(first), Type::Reference(second))
            if first.mutability.is_none() && second.mutability.is_some() =>
        {
            Ok(&first.elem)
        }
        (Type::Reference(first), _) if first.mutability.is_none() => {
            Err(refuse(&baker.ty, "a baker's second parameter is `&mut Baker`"))
        }
        _ => Err(refuse(
            &authoring.ty,
            "a baker's first parameter is a shared reference to its authoring type",
        )),
    }
}

/// A type that came through a declarative macro has invisible brackets.
fn ungrouped(ty: &Type) -> &Type {
    if let Type::Group(group) = ty { ungrouped(&group.elem) } else { ty }
}

fn registration(signature: &Signature, authoring: &Type, includes_disabled: bool) -> TokenStream {
    let kiln = runtime();
    let function = &signature.ident;
    let name = function.unraw().to_string();
    let api = quote!(#kiln::baking::__private);
    let output = match &signature.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, output) => quote!(#output),
    };
    let output_trait = respan(quote!(#api::BakerOutput), output.span());
    let outcome = quote_spanned!(output.span()=> <#output as #output_trait>::into_result);
    register(
        &kiln,
        quote! {
            #api::BakerType::new::<#authoring>(
                #name,
                ::core::module_path!(),
                #includes_disabled,
                || ::core::any::Any::type_id(&#function),
                |__value, __baker| #outcome(#function(#api::downcast(__value), __baker)),
            )
        },
    )
}
