//! What `#[derive(Data)]` and `#[derive(Authoring)]` both emit: a type's description, and comparison by field.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::Member;
use syn::ext::IdentExt;

/// The name of a field in a description: its identifier, or its index in a tuple struct.
pub(crate) fn member_name(member: &Member) -> String {
    match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(index) => index.index.to_string(),
    }
}

/// A `Field`, whose type the function `describe` adds to `__schema`.
pub(crate) fn field(kiln: &TokenStream, name: &str, describe: &TokenStream) -> TokenStream {
    quote!(#kiln::__private::Field::new(#name, #describe(__schema)))
}

/// A `Variant`, from its fields.
pub(crate) fn variant(
    kiln: &TokenStream,
    name: &str,
    doc: &str,
    aliases: &[syn::LitStr],
    fields: &[TokenStream],
) -> TokenStream {
    quote!(#kiln::__private::Variant::new(#name, #doc, &[#(#aliases),*], ::std::vec![#(#fields),*]))
}

/// Adds `Self` to `__schema` as a struct with these fields.
pub(crate) fn define_struct(kiln: &TokenStream, name: &str, fields: &[TokenStream]) -> TokenStream {
    quote!(__schema.define::<Self>(|__schema| #kiln::__private::Shape::of_struct(#name, ::std::vec![#(#fields),*])))
}

/// Adds `Self` to `__schema` as an enum with these variants.
pub(crate) fn define_enum(kiln: &TokenStream, name: &str, variants: &[TokenStream]) -> TokenStream {
    quote!(__schema.define::<Self>(|__schema| #kiln::__private::Shape::of_enum(#name, ::std::vec![#(#variants),*])))
}

/// A pattern for the struct or variant `path` that binds `members`, and the names that it binds them to.
pub(crate) fn pattern(path: &TokenStream, members: &[&Member], prefix: &str) -> (TokenStream, Vec<Ident>) {
    let names: Vec<_> = (0..members.len()).map(|at| format_ident!("__{prefix}{at}")).collect();
    (quote!(#path { #(#members: #names,)* .. }), names)
}

/// An arm of `match (self, __other)` that compares each of `members` with its function in `comparers`.
pub(crate) fn same_arm(
    path: &TokenStream,
    members: &[&Member],
    comparers: impl Iterator<Item = TokenStream>,
) -> TokenStream {
    let (own_pattern, own) = pattern(path, members, "own");
    let (other_pattern, other) = pattern(path, members, "other");
    quote!((#own_pattern, #other_pattern) => true #(&& #comparers(#own, #other))*,)
}
