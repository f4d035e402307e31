//! The `Authoring` impl and its registration.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::parse_quote;
use syn::spanned::Spanned;

use super::model::{About, Body, Fallback, Field, Fields, Model};
use crate::support::{register, respan, runtime};

pub(super) fn authoring(model: &Model<'_>) -> TokenStream {
    let kiln = runtime();
    let emitter = Emitter { api: quote!(#kiln::authoring::__derive), has_default: model.has_default, kiln };
    let Emitter { kiln, api, .. } = &emitter;
    let ident = &model.input.ident;
    let About { name, description } = &model.about;
    let aliases = &model.aliases;
    let Methods { decode, encode, same, schema } = match &model.body {
        Body::Struct(fields) => emitter.of_struct(name, fields),
        Body::Enum(variants) => emitter.of_enum(name, variants),
    };
    let mut generics = model.input.generics.clone();
    generics
        .type_params_mut()
        .for_each(|parameter| parameter.bounds.push(parse_quote!(#kiln::authoring::Authoring)));
    if generics.lifetimes().next().is_some() {
        return TokenStream::new();
    }
    let registration = generics.params.is_empty().then(|| {
        register(
            kiln,
            quote!(#api::AuthoringType::of::<#ident>(#name, &[#(#aliases),*], ::core::module_path!())),
        )
    });
    let (parameters, arguments, bounds) = generics.split_for_impl();
    quote! {
        #[automatically_derived]
        impl #parameters #kiln::authoring::Authoring for #ident #arguments #bounds {
            fn decode(__layers: #api::Layers<'_>, __decoder: &mut #api::Decoder<'_>) -> ::core::option::Option<Self> {
                #decode
            }

            fn encode(&self) -> #api::Value<'static> {
                match *self { #encode }
            }

            fn same(&self, __other: &Self) -> bool {
                match *self { #same }
            }

            fn schema(__schemas: &mut #api::Schemas) -> #api::Value<'static> {
                __schemas.define::<Self>(#name, #description, |__schemas| #schema)
            }
        }
        #registration
    }
}

/// The bodies of the methods; for `encode` and `same`, the arms of a `match`.
struct Methods {
    decode: TokenStream,
    encode: TokenStream,
    same: TokenStream,
    schema: TokenStream,
}

struct Emitter {
    kiln: TokenStream,
    api: TokenStream,
    has_default: bool,
}

fn bindings(fields: &Fields<'_>, prefix: &str) -> Vec<Ident> {
    (0..fields.list.len()).map(|index| format_ident!("__{prefix}{index}", span = Span::call_site())).collect()
}

fn pattern(path: &TokenStream, fields: &Fields<'_>, prefix: &str) -> TokenStream {
    let members = fields.list.iter().map(|field| &field.member);
    let bindings = bindings(fields, prefix);
    quote!(#path { #(#members: ref #bindings),* })
}

impl Emitter {
    fn of_struct(&self, name: &str, fields: &Fields<'_>) -> Methods {
        let path = quote!(Self);
        let own = pattern(&path, fields, "own");
        let encoded = self.encode(fields);
        Methods {
            decode: self.decode(&path, name, fields),
            encode: quote!(#own => #encoded),
            same: self.same(&path, fields),
            schema: self.schema(fields),
        }
    }

    fn of_enum(&self, name: &str, variants: &[(&Ident, About, Fields<'_>)]) -> Methods {
        let api = &self.api;
        let option = quote!(::core::option::Option);
        let mut decode = quote!();
        let mut encode = quote!();
        let mut same = quote!();
        let mut schemas = quote!();
        for (index, (ident, About { name, description }, fields)) in variants.iter().enumerate() {
            let path = quote!(Self::#ident);
            let if_any = |value| {
                if fields.list.is_empty() { quote!(#option::None) } else { quote!(#option::Some(#value)) }
            };
            let own = pattern(&path, fields, "own");
            let decoded = self.decode(&path, name, fields);
            let payload = if_any(self.encode(fields));
            let schema = if_any(self.schema(fields));
            decode.extend(quote!(#index => { #decoded }));
            encode.extend(quote!(#own => #api::encode_variant(#name, #payload),));
            same.extend(self.same(&path, fields));
            schemas.extend(quote!((#name, #description, #schema),));
        }
        let names = variants.iter().map(|(_, about, _)| &about.name);
        let decode = quote! {
            let __variant = __decoder.variant(__layers[0], #name, &[#(#names),*])?;
            let __layers = &[__variant.payload];
            match __variant.index { #decode _ => #option::None }
        };
        Methods { decode, encode, same, schema: quote!(#api::Schemas::variants(::std::vec![#schemas])) }
    }

    /// A method of the field's type. Every use goes through this, so that the compiler's complaints about the type
    /// are identical and are shown once.
    fn method(&self, field: &Field<'_>, name: &str) -> TokenStream {
        let ty = field.ty;
        let span = field.ty.span();
        let kiln = respan(self.kiln.clone(), span);
        let name = Ident::new(name, span);
        if field.is_serde {
            return quote_spanned!(span=> #kiln::authoring::__derive::BySerde::<#ty>::#name);
        }
        quote_spanned!(span=> <#ty as #kiln::authoring::Authoring>::#name)
    }

    /// The `Option` of what the field is when it is left out.
    fn fallback(&self, field: &Field<'_>) -> TokenStream {
        let member = &field.member;
        let ty = field.ty;
        let when_absent = self.method(field, "when_absent");
        let value = match &field.default {
            Some(Fallback::Value(value)) => quote!(#value),
            Some(Fallback::OfType) => {
                quote_spanned!(ty.span()=> <#ty as ::core::default::Default>::default())
            }
            None if self.has_default => quote!(<Self as ::core::default::Default>::default().#member),
            None => return quote!(#when_absent()),
        };
        quote!(::core::option::Option::Some({
            let __default: #ty = #value;
            __default
        }))
    }

    /// Decodes every field before it gives up on one, so that all mistakes are reported.
    fn decode(&self, path: &TokenStream, name: &str, fields: &Fields<'_>) -> TokenStream {
        let values = bindings(fields, "value");
        let length = fields.list.len();
        let members = fields.list.iter().map(|field| &field.member);
        let keys = fields.list.iter().map(|field| &field.about.name);
        let start = match (fields.are_positional, length) {
            (false, _) => quote!(__decoder.check_fields(__layers, #name, &[#(#keys),*])?;),
            (true, 1) => quote!(),
            (true, _) => quote!(let __items = __decoder.items(__layers[0], #name, #length)?;),
        };
        let decoded = fields.list.iter().enumerate().map(|(index, field)| {
            let decode = self.method(field, "decode");
            let key = &field.about.name;
            let fallback = self.fallback(field);
            match (fields.are_positional, length) {
                (false, _) => {
                    quote!(__decoder.field(#decode, __layers, #name, #key, || #fallback))
                }
                (true, 1) => quote!(__decoder.newtype(#decode, __layers, #name)),
                (true, _) => quote!(#decode(&[&__items[#index]], __decoder)),
            }
        });
        quote! {
            #start
            #(let #values = #decoded;)*
            ::core::option::Option::Some(#path { #(#members: #values?),* })
        }
    }

    fn encode(&self, fields: &Fields<'_>) -> TokenStream {
        let api = &self.api;
        let own = bindings(fields, "own");
        let encoders = fields.list.iter().map(|field| self.method(field, "encode"));
        let keys = fields.list.iter().map(|field| &field.about.name);
        match fields.are_positional {
            true => quote!(#api::encode_tuple(::std::vec![#(#encoders(#own)),*])),
            false => quote!(#api::encode_record(::std::vec![#((#keys, #encoders(#own))),*])),
        }
    }

    fn same(&self, path: &TokenStream, fields: &Fields<'_>) -> TokenStream {
        let own = pattern(path, fields, "own");
        let other = pattern(path, fields, "other");
        let left = bindings(fields, "own");
        let right = bindings(fields, "other");
        let comparers = fields.list.iter().map(|field| self.method(field, "same"));
        quote!(#own => ::core::matches!(*__other, #other if true #(&& #comparers(#left, #right))*),)
    }

    fn schema(&self, fields: &Fields<'_>) -> TokenStream {
        let api = &self.api;
        let schemas = fields.list.iter().map(|field| {
            let About { name, description } = &field.about;
            let fallback = self.fallback(field);
            let schema = self.method(field, "schema");
            let encode = self.method(field, "encode");
            match fields.are_positional {
                true => quote!(#schema(__schemas)),
                false => quote!(#api::FieldSchema {
                    name: #name,
                    description: #description,
                    schema: #schema(__schemas),
                    default: #fallback.as_ref().map(|__value| #encode(__value)),
                }),
            }
        });
        let build = if fields.are_positional { quote!(tuple) } else { quote!(record) };
        quote!(#api::Schemas::#build(::std::vec![#(#schemas),*]))
    }
}
