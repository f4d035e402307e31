//! `#[derive(State)]`, and the patterns that pick a state's values.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse::ParseStream;
use syn::{Data, DeriveInput, Pat, Path};

use crate::stored::Stored;
use crate::support::{Errors, register, runtime};

/// Such as `Game::Playing | Game::Paused`.
pub(crate) struct StatePattern {
    pattern: Pat,
    /// The enum.
    state: Path,
}

impl StatePattern {
    pub(crate) fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let pattern = Pat::parse_multi(input)?;
        let first = if let Pat::Or(alternatives) = &pattern { &alternatives.cases[0] } else { &pattern };
        let variant = match first {
            Pat::Path(unit) => Some(&unit.path),
            Pat::TupleStruct(tuple) => Some(&tuple.path),
            Pat::Struct(named) => Some(&named.path),
            _ => None,
        };
        let Some(variant) = variant.filter(|variant| variant.segments.len() > 1) else {
            let message = "write a value of the state with the enum's name, as in `Game::Playing` or `Game::Playing | Game::Paused`";
            return Err(syn::Error::new_spanned(first, message));
        };
        let segments = variant.segments.iter().take(variant.segments.len() - 1).cloned().collect();
        Ok(Self { state: Path { leading_colon: variant.leading_colon, segments }, pattern })
    }

    /// As [`Self::test`], with one error, at the enum, if that is no state.
    pub(crate) fn checked_test(&self) -> TokenStream {
        let kiln = runtime();
        let state = &self.state;
        let test = self.test();
        quote!({
            const KILN_IS_STATE: bool = { _ = <#state as #kiln::State>::KEY; true };
            <#kiln::__private::Checked<KILN_IS_STATE> as #kiln::__private::Passes<_>>::pass(#test)
        })
    }

    /// A closure that says whether a value matches.
    pub(crate) fn test(&self) -> TokenStream {
        let Self { pattern, state } = self;
        quote!(|__value: &#state| ::core::matches!(__value, #pattern))
    }
}

pub(crate) fn expand(input: &DeriveInput) -> TokenStream {
    let kiln = runtime();
    let mut errors = Errors::default();
    let mut within = None;
    let parse_value = |meta: &syn::meta::ParseNestedMeta<'_>| {
        let is_within = meta.path.is_ident("within");
        if is_within {
            within = Some(StatePattern::parse(meta.value()?)?);
        }
        Ok(is_within)
    };
    let stored = Stored::parse(input, "state", &["within"], parse_value, &mut errors);
    let name = &input.ident;
    if let Data::Struct(item) = &input.data {
        errors.at(
            item.struct_token,
            "a state is an enum of the modes that a game can be in; for other data, derive `Resource`",
        );
    }
    if !input.generics.params.is_empty() {
        errors.at(&input.generics, "a state cannot be generic; declare an enum for each use");
        return errors.beside(quote!());
    }
    if let Some(flag) = ["opaque", "transient", "retired"].into_iter().find_map(|option| stored.flag(option))
    {
        errors.at(flag, format!("states are compared and saved, so one cannot be `{flag}`"));
        return errors.beside(quote!());
    }
    let within = match within {
        None => quote!(::core::option::Option::None),
        Some(within) => {
            let outer = &within.state;
            let test = within.test();
            quote!(::core::option::Option::Some(#kiln::__private::Within::new::<#outer>(|__world| #kiln::__private::Within::test(__world, #test))))
        }
    };
    let current = |ty| quote!(#kiln::Current<#ty>);
    let hidden =
        stored.hidden_items(&kiln, current, quote!(#kiln::__private::ResourceCache), [quote!(), quote!()]);
    let items = quote! {
        #hidden

        const WITHIN: ::core::option::Option<#kiln::__private::Within> = #within;

        fn during_cache() -> &'static #kiln::__private::ComponentCache<#kiln::During<Self>> {
            static CACHE: #kiln::__private::ComponentCache<#kiln::During<#name>> = #kiln::__private::ComponentCache::empty();
            &CACHE
        }
    };
    let mut output = stored.implement(&kiln, quote!(#kiln::State), items);
    output.extend(stored.implement_data(&kiln));
    let resource = current(name.to_token_stream());
    output.extend(stored.register(&kiln, quote!(#kiln::ComponentType::of_resource::<#resource>)));
    output.extend(stored.register(&kiln, quote!(#kiln::ComponentType::of::<#kiln::During<#name>>)));
    output.extend(register(&kiln, quote!(#kiln::__private::StateMachine::of::<#name>())));
    errors.beside(output)
}
