//! `#[derive(SystemParam)]`: a struct that stands for its fields.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::visit_mut::VisitMut;
use syn::{DeriveInput, GenericParam, Lifetime, Type, parse_quote};

use crate::query_data::Rename;
use crate::support::{nested_pairs, runtime, struct_fields};
use crate::system::parameter_checks;

pub(crate) fn expand(input: &DeriveInput) -> syn::Result<TokenStream> {
    let kiln = runtime();
    let name = &input.ident;
    let fields = struct_fields(input, "a system takes all of a parameter's fields, so it must be a struct")?;
    if let Some(second) = input.generics.lifetimes().nth(1) {
        return Err(syn::Error::new_spanned(second, "all fields are borrowed together, so use one lifetime"));
    }
    let own = input.generics.lifetimes().next().map(|own| &own.lifetime);
    let with_lifetime = |ty: &Type, lifetime: Lifetime| {
        let mut ty = ty.clone();
        Rename(own, &lifetime).visit_type_mut(&mut ty);
        ty
    };
    let (parameters, arguments, bounds) = input.generics.split_for_impl();
    let item = with_lifetime(&parse_quote!(#name #arguments), parse_quote!('kiln_run));
    let types: Vec<_> = fields.iter().map(|field| with_lifetime(&field.ty, parse_quote!('static))).collect();
    // If a check fails this type is unknown, and the compiler says nothing more.
    let checked = |fields| quote!(<#kiln::__private::Checked<KILN_CHECKS> as #kiln::__private::Passes<#fields>>::Passed);
    let all = checked(nested_pairs(types.iter().map(|ty| quote!(#ty))));
    let all = quote!(<#all as #kiln::SystemParam>);
    // A query's data names the lifetime too, and is invariant in it.
    let lent = fields.iter().map(|field| with_lifetime(&field.ty, parse_quote!('kiln_run)));
    let lent = checked(nested_pairs(lent.map(|ty| quote!(#ty))));
    let values: Vec<_> = (0..types.len()).map(|at| format_ident!("__field_{at}")).collect();
    let pattern = nested_pairs(values.iter().map(|value| quote!(#value)));
    let members = fields.members();

    let mut state_generics = input.generics.clone();
    state_generics.params = state_generics
        .params
        .into_iter()
        .filter(|param| !matches!(param, GenericParam::Lifetime(_)))
        .collect();
    let (_, state_arguments, _) = state_generics.split_for_impl();
    // The conflicts of a generic one are found where a system takes it.
    let checks = if state_generics.params.is_empty() {
        parameter_checks(&kiln, types.iter(), quote!(on))
    } else {
        quote!()
    };
    let private = quote!(#kiln::__private);
    Ok(quote! {
        const _: () = {
            const KILN_CHECKS: bool = { #checks true };

            /// Keeps the types of private fields out of the trait's interface.
            pub struct KilnState #state_generics (#all::State) #bounds;

            // SAFETY: it lends just what its fields do.
            #[automatically_derived]
            unsafe impl #parameters #kiln::SystemParam for #name #arguments #bounds {
                type State = KilnState #state_arguments;
                type Item<'kiln_run> = #item;
                const TERM: #private::Term = #all::TERM;

                fn prepare(__setup: &mut #private::Setup) -> Self::State {
                    KilnState(#all::prepare(__setup))
                }

                #[inline(always)]
                unsafe fn fetch<'kiln_run>(
                    __state: &'kiln_run mut Self::State,
                    __context: #private::Context<'kiln_run>,
                ) -> #kiln::Result<Self::Item<'kiln_run>> {
                    let #pattern = unsafe { <#lent as #kiln::SystemParam>::fetch(&mut __state.0, __context) }?;
                    ::core::result::Result::Ok(#name { #(#members: #values),* })
                }

                unsafe fn check(__state: &mut Self::State, __context: #private::Context<'_>) -> #kiln::Result<()> {
                    unsafe { #all::check(&mut __state.0, __context) }
                }

                #[inline(always)]
                unsafe fn finish(__state: &mut Self::State, __context: #private::Context<'_>) {
                    unsafe { #all::finish(&mut __state.0, __context) }
                }
            }
        };
    })
}
