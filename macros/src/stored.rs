//! What the derives of components, resources and events have in common.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::{DeriveInput, Generics, LitStr, parse_quote};

use crate::data::{self, Model};
use crate::support::{Errors, register, unknown_option};

const COMMON_OPTIONS: [&str; 6] = ["name", "alias", "opaque", "transient", "retired", "clone"];

/// The options of a type that Kiln does not look inside.
const OPAQUE_OPTIONS: [&str; 3] = ["opaque", "transient", "retired"];

/// A type that a world can hold, with the options that every kind has.
pub(crate) struct Stored<'a> {
    pub(crate) input: &'a DeriveInput,
    /// `None` if the type is opaque.
    pub(crate) model: Option<Model<'a>>,
    name: Option<LitStr>,
    aliases: Vec<LitStr>,
    flags: Vec<Ident>,
}

impl<'a> Stored<'a> {
    /// Reads `#[attribute(…)]`. Options among `own` are flags, unless `parse_value` takes them.
    pub(crate) fn parse(
        input: &'a DeriveInput,
        attribute: &str,
        own: &[&str],
        mut parse_value: impl FnMut(&ParseNestedMeta<'_>) -> syn::Result<bool>,
        errors: &mut Errors,
    ) -> Self {
        let mut stored = Self { input, model: None, name: None, aliases: Vec::new(), flags: Vec::new() };
        let known = [own, &COMMON_OPTIONS].concat();
        for found in input.attrs.iter().filter(|found| found.path().is_ident(attribute)) {
            errors.check(found.parse_nested_meta(|meta| {
                match known.iter().copied().find(|option| meta.path.is_ident(option)) {
                    Some("name") => stored.name = Some(checked_name(meta.value()?.parse()?)?),
                    Some("alias") => stored.aliases.push(meta.value()?.parse()?),
                    Some(_) if parse_value(&meta)? => {}
                    Some(_) => stored.flags.push(meta.path.require_ident()?.clone()),
                    None => return Err(unknown_option(&meta.path, attribute, &known)),
                }
                Ok(())
            }));
        }
        if let Some(lifetime) = input.generics.lifetimes().next() {
            errors.at(
                lifetime,
                "a world keeps its values, so they cannot borrow; store owned data or an `Entity`",
            );
        }
        if let Some(retired) = stored.flag("retired").filter(|_| !stored.is_unit_struct()) {
            errors.at(retired, "a retired type only keeps its name, so that files that have it still load; make it a unit struct");
        }
        if OPAQUE_OPTIONS.iter().all(|option| stored.flag(option).is_none()) {
            stored.model = Some(Model::parse(input, errors));
            if let Some(clone) = stored.flag("clone") {
                errors.at(
                    clone,
                    "`clone` goes with `opaque` or `transient`; other types are always cloned, so remove it",
                );
            }
        }
        stored
    }

    pub(crate) fn flag(&self, name: &str) -> Option<&Ident> {
        self.flags.iter().find(|flag| *flag == name)
    }

    /// Whether emitting would only add errors to the one already reported.
    pub(crate) fn borrows(&self) -> bool {
        self.input.generics.lifetimes().next().is_some()
    }

    fn is_unit_struct(&self) -> bool {
        matches!(&self.input.data, syn::Data::Struct(item) if matches!(item.fields, syn::Fields::Unit))
    }

    fn is_generic(&self) -> bool {
        !self.input.generics.params.is_empty()
    }

    fn generics(&self, kiln: &TokenStream) -> Generics {
        if let Some(model) = &self.model {
            return data::bounded_generics(kiln, model);
        }
        let mut generics = self.input.generics.clone();
        if self.is_generic() {
            let clone = self.flag("clone").map(|_| quote!(+ ::core::clone::Clone));
            let bound = parse_quote!(Self: ::core::marker::Send + ::core::marker::Sync + 'static #clone);
            generics.make_where_clause().predicates.push(bound);
        }
        generics
    }

    /// `impl implemented for Self { items }`, with the bounds that the type needs.
    pub(crate) fn implement(
        &self,
        kiln: &TokenStream,
        implemented: TokenStream,
        items: TokenStream,
    ) -> TokenStream {
        let name = &self.input.ident;
        let generics = self.generics(kiln);
        let (parameters, arguments, bounds) = generics.split_for_impl();
        quote! {
            #[automatically_derived]
            impl #parameters #implemented for #name #arguments #bounds { #items }
        }
    }

    pub(crate) fn implement_data(&self, kiln: &TokenStream) -> Option<TokenStream> {
        self.model.as_ref().map(|model| data::implement(kiln, model))
    }

    /// `KEY`, `description` and `cache`, for the type that `held` makes of this one. `keyed` and `described` are
    /// calls on the first two.
    pub(crate) fn hidden_items(
        &self,
        kiln: &TokenStream,
        held: impl Fn(TokenStream) -> TokenStream,
        cache: TokenStream,
        [keyed, described]: [TokenStream; 2],
    ) -> TokenStream {
        let ident = &self.input.ident;
        let shown = ident.unraw().to_string();
        let name = self.name.as_ref().map_or_else(|| shown.clone(), LitStr::value);
        let aliases = &self.aliases;
        let is_enableable = self.flag("enableable").is_some();
        let abilities = match (&self.model, self.flag("clone")) {
            (Some(_), _) => quote!(.data()),
            (None, Some(_)) => quote!(.cloned()),
            (None, None) => quote!(),
        };
        let transient = self.flag("transient").or(self.flag("retired")).map(|_| quote!(.transient()));
        let attached = transient.as_ref().map(|_| quote!(.attached()));
        // Nothing else makes a value of a retired type, so the compiler would call it dead code.
        let keep_alive =
            (self.flag("retired").is_some() && self.is_unit_struct()).then(|| quote!(let _ = Self;));
        let held_self = held(quote!(Self));
        let held_named = held(quote!(#ident));
        let none = quote!(::core::option::Option::None);
        let (declaration, arguments, cached) = if self.is_generic() {
            (none.clone(), quote!(.arguments_of::<Self>()), none)
        } else {
            // Hashed here only to keep the literal short.
            let tokens = xxhash_rust::xxh3::xxh3_64(self.input.to_token_stream().to_string().as_bytes());
            let version = std::env::var("CARGO_PKG_VERSION").unwrap_or_default();
            let tokens = format!(" {version} {tokens:x}");
            let place =
                quote!(::core::module_path!(), ::core::file!(), ::core::line!(), ":", ::core::column!());
            let cached = quote! {
                static CACHE: #cache<#held_named> = #cache::empty();
                ::core::option::Option::Some(&CACHE)
            };
            (quote!(::core::option::Option::Some(::core::concat!(#place, #tokens))), quote!(), cached)
        };
        quote! {
            const KEY: #kiln::__private::TypeKey = #kiln::__private::TypeKey::new(#shown, #declaration, #is_enableable) #attached #keyed;

            fn description() -> #kiln::__private::Description<#held_self> {
                #keep_alive
                #kiln::__private::Description::opaque(::core::module_path!(), #name)
                    #arguments #abilities #transient .aliases(&[#(#aliases),*]) #described
            }

            #[inline(always)]
            fn cache() -> ::core::option::Option<&'static #cache<#held_self>> {
                #cached
            }
        }
    }

    /// Registers the type by the function that describes it. Generic types are registered by their users.
    pub(crate) fn register(&self, kiln: &TokenStream, describe: TokenStream) -> Option<TokenStream> {
        (!self.is_generic()).then(|| register(kiln, quote!(#kiln::__private::TypeRegistration(#describe))))
    }
}

fn checked_name(name: LitStr) -> syn::Result<LitStr> {
    match name.value() {
        text if text.is_empty() => Err(syn::Error::new_spanned(name, "a stored name cannot be empty")),
        text if text.starts_with("kiln.") => Err(syn::Error::new_spanned(
            name,
            "names that start with `kiln.` are for built-in types; choose another",
        )),
        _ => Ok(name),
    }
}
