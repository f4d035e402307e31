//! An authoring type, with its doc comments and `#[authoring(…)]` options.

use proc_macro2::Span;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, DeriveInput, Expr, ExprLit, Ident, Lit, LitStr, Member, Meta, Token, Type};

use crate::support::{Errors, unknown_option};

pub(super) struct Model<'a> {
    pub(super) input: &'a DeriveInput,
    pub(super) about: About,
    pub(super) aliases: Vec<LitStr>,
    /// Whether fields that are left out come from the type's `Default`.
    pub(super) has_default: bool,
    pub(super) bake: Option<Bake>,
    pub(super) body: Body<'a>,
}

/// The type is its own component, and needs no baker to be written.
pub(super) struct Bake {
    pub(super) span: Span,
    pub(super) usage: Option<Box<Expr>>,
}

/// How a type, variant or field appears in files and in the schema.
pub(super) struct About {
    pub(super) name: String,
    pub(super) description: String,
}

pub(super) enum Body<'a> {
    Struct(Fields<'a>),
    Enum(Vec<(&'a Ident, About, Fields<'a>)>),
}

pub(super) struct Fields<'a> {
    pub(super) are_positional: bool,
    pub(super) list: Vec<Field<'a>>,
}

pub(super) struct Field<'a> {
    pub(super) member: Member,
    pub(super) ty: &'a Type,
    pub(super) about: About,
    pub(super) default: Option<Fallback>,
    pub(super) is_serde: bool,
}

pub(super) enum Fallback {
    OfType,
    Value(Box<Expr>),
}

#[derive(Default)]
struct Options {
    name: Option<LitStr>,
    aliases: Vec<LitStr>,
    default: Option<Fallback>,
    is_serde: bool,
    bake: Option<Bake>,
}

impl<'a> Model<'a> {
    pub(super) fn parse(input: &'a DeriveInput, errors: &mut Errors) -> Self {
        let is_record =
            matches!(&input.data, syn::Data::Struct(item) if matches!(item.fields, syn::Fields::Named(_)));
        let known: &[_] =
            if is_record { &["name", "alias", "bake", "default"] } else { &["name", "alias", "bake"] };
        let mut options = Options::parse(&input.attrs, known, errors);
        if let Some(Fallback::Value(value)) = &options.default {
            errors.at(value, "on a type, `default` takes no value: it uses the type's `Default`");
        }
        if let Some(lifetime) = input.generics.lifetimes().next() {
            errors.at(
                lifetime,
                "a scene keeps its values, so they cannot borrow; use owned data such as `String`",
            );
        }
        if !input.generics.params.is_empty() && options.bake.take().is_some() {
            errors.at(
                &input.generics,
                "a generic type can only be a field, so it cannot have `bake`; wrap it in a struct that does",
            );
        }
        let body = match &input.data {
            syn::Data::Struct(item) => Body::Struct(Fields::parse(&item.fields, errors)),
            syn::Data::Enum(item) => {
                let variants = item.variants.iter().map(|variant| {
                    let options = Options::parse(&variant.attrs, &["name"], errors);
                    (
                        &variant.ident,
                        options.about(Some(&variant.ident), &variant.attrs),
                        Fields::parse(&variant.fields, errors),
                    )
                });
                Body::Enum(variants.collect())
            }
            syn::Data::Union(item) => {
                errors.at(item.union_token, "a scene file cannot hold a union; use an enum");
                Body::Enum(Vec::new())
            }
        };
        let about = options.about(Some(&input.ident), &input.attrs);
        let has_default = matches!(options.default, Some(Fallback::OfType));
        Self { input, about, aliases: options.aliases, has_default, bake: options.bake, body }
    }
}

impl<'a> Fields<'a> {
    fn parse(fields: &'a syn::Fields, errors: &mut Errors) -> Self {
        let are_positional = matches!(fields, syn::Fields::Unnamed(_)) && !fields.is_empty();
        let known: &[_] = if are_positional { &["serde"] } else { &["default", "name", "serde"] };
        let list = fields.iter().zip(fields.members()).map(|(field, member)| {
            let options = Options::parse(&field.attrs, known, errors);
            Field {
                member,
                ty: &field.ty,
                about: options.about(field.ident.as_ref(), &field.attrs),
                default: options.default,
                is_serde: options.is_serde,
            }
        });
        Self { are_positional, list: list.collect() }
    }
}

impl Options {
    fn parse(attributes: &[Attribute], known: &[&str], errors: &mut Errors) -> Self {
        let mut options = Self::default();
        for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("authoring")) {
            errors.check(attribute.parse_nested_meta(|meta| {
                match known.iter().copied().find(|option| meta.path.is_ident(option)) {
                    Some("name") => options.name = Some(meta.value()?.parse()?),
                    Some("alias") => options.aliases.push(meta.value()?.parse()?),
                    Some("serde") => options.is_serde = true,
                    Some("bake") => {
                        let has_usage = meta.input.peek(Token![=]);
                        let usage = if has_usage { Some(meta.value()?.parse()?) } else { None };
                        options.bake = Some(Bake { span: meta.path.span(), usage });
                    }
                    Some(_) if meta.input.peek(Token![=]) => {
                        options.default = Some(Fallback::Value(meta.value()?.parse()?))
                    }
                    Some(_) => options.default = Some(Fallback::OfType),
                    None => return Err(unknown_option(&meta.path, "authoring", known)),
                }
                Ok(())
            }));
        }
        options
    }

    fn about(&self, ident: Option<&Ident>, attributes: &[Attribute]) -> About {
        let lines = attributes.iter().filter_map(|attribute| match &attribute.meta {
            Meta::NameValue(doc) if doc.path.is_ident("doc") => match &doc.value {
                Expr::Lit(ExprLit { lit: Lit::Str(line), .. }) => Some(line.value().trim().to_owned()),
                _ => None,
            },
            _ => None,
        });
        let name = self.name.as_ref().map(LitStr::value).or(ident.map(|ident| ident.unraw().to_string()));
        About { name: name.unwrap_or_default(), description: lines.collect::<Vec<_>>().join("\n") }
    }
}
