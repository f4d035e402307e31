//! The `Authoring` impl and its registration.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Member, parse_quote};

use super::model::{About, Body, Fallback, Field, Fields, Model};
use crate::data::shape;
use crate::support::{register, respan, runtime};

pub(super) fn authoring(model: &Model<'_>) -> TokenStream {
    let kiln = runtime();
    let emitter = Emitter { api: quote!(#kiln::authoring::__derive), has_default: model.has_default, kiln };
    let Emitter { kiln, api, .. } = &emitter;
    let ident = &model.input.ident;
    let About { name, description } = &model.about;
    let aliases = &model.aliases;
    let Methods { decode, encode, same, describe } = match &model.body {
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
    let omits_usage = model.bake.as_ref().is_some_and(|bake| bake.usage.is_none());
    let registration = generics.params.is_empty().then(|| {
        register(
            kiln,
            quote!(#api::AuthoringType::of::<#ident>(#name, &[#(#aliases),*], ::core::module_path!(), #omits_usage)),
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
                match self { #encode }
            }

            fn same(&self, __other: &Self) -> bool {
                match (self, __other) { #same _ => false }
            }

            fn describe(__schema: &mut #kiln::__private::Schema) -> #kiln::__private::ShapeId {
                let __shape = #describe;
                __schema.document(__shape, #description)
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
    describe: TokenStream,
}

struct Emitter {
    kiln: TokenStream,
    api: TokenStream,
    has_default: bool,
}

fn members<'f>(fields: &'f Fields<'_>) -> Vec<&'f Member> {
    fields.list.iter().map(|field| &field.member).collect()
}

impl Emitter {
    fn of_struct(&self, name: &str, fields: &Fields<'_>) -> Methods {
        let path = quote!(Self);
        let (own, encoded) = self.encode(&path, fields);
        Methods {
            decode: self.decode(&path, name, fields),
            encode: quote!(#own => #encoded),
            same: self.same(&path, fields),
            describe: shape::define_struct(&self.kiln, name, &self.describe(fields)),
        }
    }

    fn of_enum(&self, name: &str, variants: &[(&Ident, About, Fields<'_>)]) -> Methods {
        let api = &self.api;
        let option = quote!(::core::option::Option);
        let mut decode = quote!();
        let mut encode = quote!();
        let mut same = quote!();
        let mut described = Vec::new();
        for (index, (ident, About { name, description }, fields)) in variants.iter().enumerate() {
            let path = quote!(Self::#ident);
            let decoded = self.decode(&path, name, fields);
            let (own, encoded) = self.encode(&path, fields);
            let payload =
                if fields.list.is_empty() { quote!(#option::None) } else { quote!(#option::Some(#encoded)) };
            decode.extend(quote!(#index => { #decoded }));
            encode.extend(quote!(#own => #api::encode_variant(#name, #payload),));
            same.extend(self.same(&path, fields));
            described.push(shape::variant(&self.kiln, name, description, &[], &self.describe(fields)));
        }
        if variants.is_empty() {
            encode = quote!(_ => match *self {});
        }
        let names = variants.iter().map(|(_, about, _)| &about.name);
        let decode = quote! {
            let __variant = __decoder.variant(__layers[0], #name, &[#(#names),*])?;
            let __layers = &[__variant.payload];
            match __variant.index { #decode _ => #option::None }
        };
        Methods { decode, encode, same, describe: shape::define_enum(&self.kiln, name, &described) }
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

    /// An `Option` of the value that the field has when a file leaves it out.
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

    /// Decodes every field even if one fails, so that all mistakes are reported.
    fn decode(&self, path: &TokenStream, name: &str, fields: &Fields<'_>) -> TokenStream {
        let length = fields.list.len();
        let values: Vec<_> = (0..length).map(|index| format_ident!("__value{index}")).collect();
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

    /// A pattern that binds the fields, and the expression that encodes them.
    fn encode(&self, path: &TokenStream, fields: &Fields<'_>) -> (TokenStream, TokenStream) {
        let api = &self.api;
        let (pattern, own) = shape::pattern(path, &members(fields), "own");
        let encoders = fields.list.iter().map(|field| self.method(field, "encode"));
        let keys = fields.list.iter().map(|field| &field.about.name);
        let encoded = match fields.are_positional {
            true => quote!(#api::encode_tuple(::std::vec![#(#encoders(#own)),*])),
            false => quote!(#api::Value::record(::std::vec![#((#keys, #encoders(#own))),*])),
        };
        (pattern, encoded)
    }

    fn same(&self, path: &TokenStream, fields: &Fields<'_>) -> TokenStream {
        shape::same_arm(path, &members(fields), fields.list.iter().map(|field| self.method(field, "same")))
    }

    fn describe(&self, fields: &Fields<'_>) -> Vec<TokenStream> {
        let api = &self.api;
        let describe = |field: &Field<'_>| {
            let describe = self.method(field, "describe");
            if fields.are_positional {
                return shape::field(&self.kiln, &shape::member_name(&field.member), &describe);
            }
            let About { name, description } = &field.about;
            let described = shape::field(&self.kiln, name, &describe);
            let fallback = self.fallback(field);
            let encode = self.method(field, "encode");
            quote!(#described.authored(#description, || {
                ::core::option::Option::Some(#api::boxed_default(#encode(&#fallback?)))
            }))
        };
        fields.list.iter().map(describe).collect()
    }
}
