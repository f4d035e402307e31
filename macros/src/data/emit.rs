//! The implementation of `Data`.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Generics, parse_quote};

use super::model::{Body, Field, Model};
use super::shape;
use crate::compiler::is_repeated;
use crate::support::{mentions, respan};

/// The type's generics, with the bounds that make it `Data`.
pub(crate) fn bounded_generics(kiln: &TokenStream, model: &Model<'_>) -> Generics {
    let mut generics = model.input.generics.clone();
    let clause = generics.make_where_clause();
    for parameter in model.input.generics.type_params().map(|parameter| &parameter.ident) {
        let needs_data = |field: &&Field<'_>| {
            let ty = field.ty.to_token_stream();
            field.options.needs_data()
                && mentions(ty.clone(), &parameter.to_string())
                && !mentions(ty, "PhantomData")
        };
        clause.predicates.push(match model.fields().iter().any(needs_data) {
            true => parse_quote!(#parameter: #kiln::Data),
            false => parse_quote!(#parameter: ::core::marker::Send + ::core::marker::Sync + 'static),
        });
    }
    if !model.input.generics.params.is_empty() {
        let name = &model.input.ident;
        let (_, arguments, _) = model.input.generics.split_for_impl();
        clause.predicates.push(parse_quote!(#name #arguments: ::core::clone::Clone));
        for Field { ty, options, .. } in model.fields() {
            if options.is_skipped && options.default.is_none() {
                clause.predicates.push(parse_quote!(#ty: ::core::default::Default));
            }
        }
    }
    generics
}

/// The struct, or one variant of the enum.
struct Case<'a> {
    path: TokenStream,
    index: Option<usize>,
    fields: &'a [Field<'a>],
}

fn stored<'a>(fields: &'a [Field<'a>]) -> impl Iterator<Item = &'a Field<'a>> {
    fields.iter().filter(|field| !field.options.is_skipped)
}

/// The value that a field gets when its struct is decoded.
fn decoded(kiln: &TokenStream, field: &Field<'_>) -> TokenStream {
    let ty = field.ty;
    match (field.options.is_skipped, &field.options.default) {
        (true, Some(value)) => value.to_token_stream(),
        (true, None) => {
            let kiln = respan(kiln.clone(), ty.span());
            quote_spanned!(ty.span()=> <#ty as #kiln::__private::Skipped>::skipped())
        }
        (false, _) => {
            let decode = function(kiln, field, "decode");
            quote!(#decode(__decoder)?)
        }
    }
}

/// The function that performs `operation` on a field. Every use has the span of the field's type, so that the
/// compiler reports a type that is not `Data` only once.
fn function(kiln: &TokenStream, field: &Field<'_>, operation: &str) -> TokenStream {
    let ty = field.ty;
    let span = field.ty.span();
    let kiln = respan(kiln.clone(), span);
    let operation = Ident::new(operation, span);
    match field.options.is_serde {
        true => quote_spanned!(span=> <#ty as #kiln::__private::Foreign>::#operation),
        false => quote_spanned!(span=> <#ty as #kiln::Data>::#operation),
    }
}

fn field_list(kiln: &TokenStream, fields: &[Field<'_>]) -> Vec<TokenStream> {
    let entries = stored(fields).map(|field| {
        let name = shape::member_name(&field.member);
        let describe = function(kiln, field, "describe");
        let encode = function(kiln, field, "encode");
        let ty = field.ty;
        let aliases = &field.options.aliases;
        let default = match &field.options.default {
            Some(value) => quote!(::core::option::Option::Some(|__encoder| {
                let __value: #ty = #value;
                #encode(&__value, __encoder)
            })),
            None => quote!(::core::option::Option::None),
        };
        let described = shape::field(kiln, &name, &describe);
        let described = match aliases.is_empty() && field.options.default.is_none() {
            true => described,
            false => quote!(#described.stored(&[#(#aliases),*], #default)),
        };
        if field.options.default.is_some() || !cfg!(feature = "reload") {
            return described;
        }
        let maker = quote!((&#kiln::__private::type_default::Probe::<#ty>::NEW).default_maker());
        quote!({
            use #kiln::__private::type_default::{WithDefault as _, WithoutDefault as _};
            #described.with_type_default(#maker.is_some(), |__encoder| {
                if let ::core::option::Option::Some(__make) = #maker {
                    #encode(&__make(), __encoder)
                }
            })
        })
    });
    entries.collect()
}

/// The body of `describe`.
fn description(kiln: &TokenStream, model: &Model<'_>) -> TokenStream {
    let shape = definition(kiln, model);
    let retired = &model.retired_fields;
    if model.earlier_types.is_empty() && retired.is_empty() {
        return shape;
    }
    let migrations =
        model.earlier_types.iter().map(|old| quote_spanned!(old.span()=> migrate_from::<#old, Self>));
    quote! {
        let __is_new = !__schema.knows::<Self>();
        let __shape = #shape;
        if __is_new {
            #(__schema.#migrations(__shape);)*
            #(__schema.retire_field(__shape, #retired);)*
        }
        __shape
    }
}

fn definition(kiln: &TokenStream, model: &Model<'_>) -> TokenStream {
    let name = model.input.ident.unraw().to_string();
    match &model.body {
        Body::Enum(variants) => {
            let variants = variants.iter().map(|variant| {
                let fields = field_list(kiln, &variant.fields);
                shape::variant(kiln, &variant.name.unraw().to_string(), "", &variant.aliases, &fields)
            });
            shape::define_enum(kiln, &name, &variants.collect::<Vec<_>>())
        }
        Body::Struct(fields) => shape::define_struct(kiln, &name, &field_list(kiln, fields)),
        Body::Unsupported => shape::define_struct(kiln, &name, &[]),
    }
}

/// The constant that says whether a struct lies in memory as it is encoded.
fn plainness(kiln: &TokenStream, model: &Model<'_>) -> Option<TokenStream> {
    let Body::Struct(fields) = &model.body else { return None };
    if fields.is_empty() || fields.iter().any(|field| field.options.is_skipped || field.options.is_serde) {
        return None;
    }
    let fields = fields.iter().map(|field| {
        let (own, member, ty) = (function(kiln, field, "PLAINNESS"), &field.member, field.ty);
        quote!((#own.is_plain(), ::core::mem::offset_of!(Self, #member), ::core::mem::size_of::<#ty>()))
    });
    Some(quote! {
        const PLAINNESS: #kiln::__private::Plainness<Self> = {
            let __is_plain = #kiln::__private::fill_plainly(&[#(#fields),*], ::core::mem::size_of::<Self>());
            // SAFETY: if so, plain fields cover every byte.
            unsafe { #kiln::__private::Plainness::new(__is_plain) }
        };
    })
}

pub(crate) fn implement(kiln: &TokenStream, model: &Model<'_>) -> TokenStream {
    let name = &model.input.ident;
    if is_repeated(model.input) {
        let message = format!(
            "`{name}` can derive only one of `Component`, `Resource`, `Event`, `State` and `Data`, each of which lets it \
             be a field too; keep one, and for another role wrap it, as in `struct Latest({name});`"
        );
        return syn::Error::new(Span::call_site(), message).into_compile_error();
    }
    let cases: Vec<_> = match &model.body {
        Body::Struct(fields) => vec![Case { path: quote!(Self), index: None, fields }],
        Body::Enum(variants) => (variants.iter().enumerate())
            .map(|(index, variant)| {
                let name = variant.name;
                Case { path: quote!(Self::#name), index: Some(index), fields: &variant.fields }
            })
            .collect(),
        Body::Unsupported => Vec::new(),
    };
    let mut same = quote!();
    let mut map = quote!();
    let mut encode = quote!();
    let mut decode = quote!();
    for case in &cases {
        let stored_members: Vec<_> = stored(case.fields).map(|field| &field.member).collect();
        let (own_pattern, own) = shape::pattern(&case.path, &stored_members, "own");
        let each = |operation| stored(case.fields).map(move |field| function(kiln, field, operation));

        let encodes = each("encode");
        let values = case.fields.iter().map(|field| decoded(kiln, field));
        let maps = (each("map_entities").zip(&own).zip(stored(case.fields)))
            .filter(|(_, field)| !field.options.is_serde)
            .map(|((function, value), _)| quote!(#function(#value, __map);));
        let put_index = case.index.map(|index| quote!(__encoder.put_count(#index);));
        let path = &case.path;
        let index = case.index.unwrap_or(0);
        let members = case.fields.iter().map(|field| &field.member);
        same.extend(shape::same_arm(path, &stored_members, each("same")));
        map.extend(quote!(#own_pattern => { #(#maps)* }));
        encode.extend(quote!(#own_pattern => { #put_index #(#encodes(#own, __encoder);)* }));
        decode.extend(quote!(#index => ::core::result::Result::Ok(#path { #(#members: #values),* }),));
    }
    let index = match model.body {
        Body::Enum(_) => quote!(__decoder.take_count()?),
        _ => quote!(0usize),
    };
    let unreachable = cases.is_empty().then(|| quote!(_ => {}));
    let description = description(kiln, model);
    let plainness = plainness(kiln, model);
    let generics = bounded_generics(kiln, model);
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let private = respan(quote!(#kiln::__private), Span::call_site());
    quote! {
        #[automatically_derived]
        impl #parameters #kiln::Data for #name #arguments #bounds {
            #plainness

            fn describe(__schema: &mut #private::Schema) -> #private::ShapeId {
                #description
            }

            #[inline]
            fn same(&self, __other: &Self) -> ::core::primitive::bool {
                match (self, __other) { #same _ => false }
            }

            #[inline]
            fn map_entities(&mut self, __map: &mut #private::EntityMap<'_>) {
                match self { #map #unreachable }
            }

            #[inline]
            fn encode(&self, __encoder: &mut #private::Encoder<'_>) {
                match self { #encode #unreachable }
            }

            #[inline]
            fn decode(__decoder: &mut #private::Decoder<'_>) -> ::core::result::Result<Self, #private::Malformed> {
                match #index { #decode _ => ::core::result::Result::Err(#private::Malformed::Variant) }
            }
        }
    }
}
