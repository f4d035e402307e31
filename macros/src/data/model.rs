//! The fields of a struct or enum, with their `#[data(…)]` options.

use syn::{Attribute, DeriveInput, Expr, Ident, LitStr, Member, Token, Type, parse_quote};

use crate::support::{Errors, unknown_option};

pub(crate) struct Model<'a> {
    pub(crate) input: &'a DeriveInput,
    pub(crate) body: Body<'a>,
}

pub(crate) enum Body<'a> {
    Struct(Vec<Field<'a>>),
    Enum(Vec<Variant<'a>>),
    /// Already reported.
    Unsupported,
}

pub(crate) struct Variant<'a> {
    pub(crate) name: &'a Ident,
    pub(crate) aliases: Vec<LitStr>,
    pub(crate) fields: Vec<Field<'a>>,
}

pub(crate) struct Field<'a> {
    pub(crate) member: Member,
    pub(crate) ty: &'a Type,
    pub(crate) options: Options,
}

#[derive(Default)]
pub(crate) struct Options {
    pub(crate) aliases: Vec<LitStr>,
    pub(crate) default: Option<Expr>,
    pub(crate) is_serde: bool,
}

impl<'a> Model<'a> {
    pub(crate) fn parse(input: &'a DeriveInput, errors: &mut Errors) -> Self {
        options(&input.attrs, &[], errors);
        let body = match &input.data {
            syn::Data::Struct(item) => Body::Struct(fields(&item.fields, errors)),
            syn::Data::Enum(item) => {
                let variants = item.variants.iter().map(|variant| Variant {
                    name: &variant.ident,
                    aliases: options(&variant.attrs, &["alias"], errors).aliases,
                    fields: fields(&variant.fields, errors),
                });
                Body::Enum(variants.collect())
            }
            syn::Data::Union(item) => {
                errors.at(item.union_token, "Kiln cannot look inside a union; use an enum");
                Body::Unsupported
            }
        };
        Self { input, body }
    }

    pub(crate) fn fields(&self) -> Vec<&Field<'a>> {
        match &self.body {
            Body::Struct(fields) => fields.iter().collect(),
            Body::Enum(variants) => variants.iter().flat_map(|variant| &variant.fields).collect(),
            Body::Unsupported => Vec::new(),
        }
    }
}

fn fields<'a>(fields: &'a syn::Fields, errors: &mut Errors) -> Vec<Field<'a>> {
    let parse = |(member, field): (Member, &'a syn::Field)| Field {
        member,
        ty: &field.ty,
        options: options(&field.attrs, &["alias", "default", "serde"], errors),
    };
    fields.members().zip(fields).map(parse).collect()
}

fn options(attributes: &[Attribute], allowed: &[&str], errors: &mut Errors) -> Options {
    let mut options = Options::default();
    for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("data")) {
        errors.check(attribute.parse_nested_meta(|meta| {
            match allowed.iter().copied().find(|option| meta.path.is_ident(option)) {
                Some("alias") => options.aliases.push(meta.value()?.parse()?),
                Some("default") if meta.input.peek(Token![=]) => {
                    options.default = Some(meta.value()?.parse()?)
                }
                Some("default") => options.default = Some(parse_quote!(::core::default::Default::default())),
                Some(_) => options.is_serde = true,
                None => return Err(unknown_option(&meta.path, "data", allowed)),
            }
            Ok(())
        }));
    }
    options
}
