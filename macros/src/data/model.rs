//! The fields of a struct or enum, with their `#[data(…)]` options.

use syn::{Attribute, DeriveInput, Expr, Ident, LitStr, Member, Token, Type, parse_quote};

use crate::support::{Errors, unknown_option};

pub(crate) struct Model<'a> {
    pub(crate) input: &'a DeriveInput,
    pub(crate) body: Body<'a>,
    /// The types that stored values are migrated from.
    pub(crate) earlier_types: Vec<Type>,
    /// The fields that were dropped on purpose.
    pub(crate) retired_fields: Vec<LitStr>,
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
    pub(crate) is_skipped: bool,
    earlier_types: Vec<Type>,
    retired_fields: Vec<LitStr>,
}

impl Options {
    /// Whether the field's type has to be `Data`.
    pub(crate) fn needs_data(&self) -> bool {
        !self.is_serde && !self.is_skipped
    }
}

impl<'a> Model<'a> {
    pub(crate) fn parse(input: &'a DeriveInput, errors: &mut Errors) -> Self {
        let Options { earlier_types, retired_fields, .. } =
            options(&input.attrs, &["from", "retired"], errors);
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
        Self { input, body, earlier_types, retired_fields }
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
        options: options(&field.attrs, &["alias", "default", "serde", "skip"], errors),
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
                Some("from") => options.earlier_types.push(meta.value()?.parse()?),
                Some("retired") => options.retired_fields.push(meta.value()?.parse()?),
                Some("skip") => options.is_skipped = true,
                Some(_) => options.is_serde = true,
                None => return Err(unknown_option(&meta.path, "data", allowed)),
            }
            if options.is_skipped && (options.is_serde || !options.aliases.is_empty()) {
                let message =
                    "a field with `skip` is not stored, so it takes neither `serde` nor `alias`; remove one";
                return Err(syn::Error::new_spanned(&meta.path, message));
            }
            Ok(())
        }));
    }
    options
}
