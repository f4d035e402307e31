//! `#[derive(Component)]`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::meta::ParseNestedMeta;
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, DeriveInput, Type};

use crate::compiler::is_optimised;
use crate::relation::Relation;
use crate::stored::Stored;
use crate::support::{Errors, mentions, runtime};

const OPTIONS: [&str; 10] = [
    "relation",
    "when_target_goes",
    "requires",
    "shared",
    "enableable",
    "sparse",
    "cleanup",
    "buffer",
    "write_group",
    "patch_whole",
];

/// Options that cannot go together, and why.
const CLASHES: [(&str, &str, &str); 20] = [
    ("shared", "sparse", "a shared value decides its entity's table, so remove one of them"),
    (
        "enableable",
        "sparse",
        "a sparse component is removed as quickly as another is disabled, so keep one of them",
    ),
    ("cleanup", "sparse", "a cleanup component has to be really there, so remove `sparse`"),
    ("relation", "sparse", "a relation has no default target, so remove `sparse`"),
    ("buffer", "sparse", "put a `Vec` in a sparse component instead"),
    (
        "transient",
        "relation",
        "the links between entities are part of a world's state, so remove one of them",
    ),
    ("shared", "relation", "one value serves many entities, so make the relation a component of its own"),
    ("opaque", "relation", "Kiln has to read and remap the target, so every field must be `Data`"),
    ("cleanup", "relation", "a despawned entity is related to nothing, so remove one of them"),
    ("shared", "enableable", "toggle a separate enableable tag instead"),
    ("shared", "buffer", "put a `Vec` or a `Blob` in the shared component instead"),
    ("shared", "opaque", "shared values are compared, so every field must be `Data`"),
    ("buffer", "opaque", "put a `Vec` in an opaque component instead"),
    ("shared", "transient", "shared values are compared, so every field must be `Data`"),
    ("buffer", "transient", "put a `Vec` in a transient component instead"),
    ("cleanup", "transient", "release what a transient component holds in its `Drop`"),
    ("transient", "patch_whole", "a transient component is never patched, so remove `patch_whole`"),
    ("cleanup", "enableable", "toggle a separate enableable tag instead"),
    ("opaque", "patch_whole", "an opaque component is never patched, so remove `patch_whole`"),
    ("buffer", "patch_whole", "a buffer is always patched whole, so remove `patch_whole`"),
];

struct Component<'a> {
    stored: Stored<'a>,
    write_groups: Vec<Type>,
    required: Vec<Type>,
    relation: Option<Relation>,
    baking_role: Option<TokenStream>,
}

pub(crate) fn expand(input: &DeriveInput) -> TokenStream {
    let mut errors = Errors::default();
    let component = parse(input, &mut errors);
    validate(&component.stored, &mut errors);
    errors.beside(if component.stored.borrows() { quote!() } else { emit(&runtime(), &component) })
}

fn parse<'a>(input: &'a DeriveInput, errors: &mut Errors) -> Component<'a> {
    let mut write_groups = Vec::new();
    let mut required = Vec::new();
    let mut policy = None;
    let parse_value = |meta: &ParseNestedMeta<'_>| {
        if meta.path.is_ident("write_group") {
            write_groups.push(meta.value()?.parse()?);
        } else if meta.path.is_ident("requires") {
            required.extend(one_or_list(meta.value()?)?);
        } else if meta.path.is_ident("when_target_goes") {
            policy = Some(meta.value()?.parse()?);
        } else {
            return Ok(false);
        }
        Ok(true)
    };
    let stored = Stored::parse(input, "component", &OPTIONS, parse_value, errors);
    let relation = Relation::parse(&stored, policy.as_ref(), errors);
    let marked = |name| input.attrs.iter().find(|attribute: &&Attribute| attribute.path().is_ident(name));
    let lasting = marked("baking_type");
    let temporary = marked("temporary_baking_type");
    for attribute in lasting.iter().chain(&temporary) {
        errors.check(attribute.meta.require_path_only().map(drop));
    }
    if let (Some(_), Some(temporary)) = (lasting, temporary) {
        errors.at(
            temporary,
            "a type is either `#[baking_type]`, kept from pass to pass, or `#[temporary_baking_type]`, removed \
             after each pass; keep one",
        );
    }
    let baking_role = lasting.map(|_| quote!(Baking)).or(temporary.map(|_| quote!(Temporary)));
    Component { stored, write_groups, required, relation, baking_role }
}

fn one_or_list(input: ParseStream<'_>) -> syn::Result<Vec<Type>> {
    if !input.peek(syn::token::Bracket) {
        return Ok(vec![input.parse()?]);
    }
    let list;
    syn::bracketed!(list in input);
    Ok(list.parse_terminated(Type::parse, syn::Token![,])?.into_iter().collect())
}

fn validate(stored: &Stored<'_>, errors: &mut Errors) {
    for (first, second, remedy) in CLASHES {
        if let (Some(_), Some(guilty)) = (stored.flag(first), stored.flag(second)) {
            errors.at(guilty, format!("a component cannot be both `{first}` and `{second}`; {remedy}"));
        }
    }
    if stored.flag("shared").is_none() {
        return;
    }
    for field in stored.model.iter().flat_map(|model| model.fields()) {
        if mentions(field.ty.to_token_stream(), "Entity") {
            errors.at(
                field.ty,
                "a shared component cannot refer to an entity, because one value serves many instances; move \
                 the reference to an ordinary component",
            );
        }
    }
}

fn is_kilns_own() -> bool {
    std::env::var("CARGO_CRATE_NAME").is_ok_and(|name| matches!(&*name, "kiln_ecs" | "kiln_ecs_core"))
}

fn emit(kiln: &TokenStream, component: &Component<'_>) -> TokenStream {
    let Component { stored, write_groups, required, relation, baking_role } = component;
    let has = |flag| stored.flag(flag).is_some();
    let is_buffer = has("buffer") && stored.model.is_some();
    let is_shared = has("shared") && stored.model.is_some() && !is_buffer;
    let held = |ty| if is_buffer { quote!(#kiln::Buffer<#ty>) } else { ty };

    let cleanup = stored.flag("cleanup").into_iter();
    let whole = stored.flag("patch_whole").into_iter();
    // A transient component never moves its entity anyway.
    let sparse = stored.flag("sparse").filter(|_| !has("transient"));
    let sparse_key = sparse.map(|_| quote!(.sparse()));
    let sparse = sparse.filter(|_| !is_buffer).map(|flag| quote!(.#flag()));
    let role = baking_role.iter();
    let related = relation.as_ref().map(|relation| relation.described(kiln));
    let described = quote! {
        #sparse #related #(.requires::<#required>())*
        #(.#cleanup())* #(.#whole())* #(.baking_role(#kiln::BakingRole::#role))*
        #(.write_group(#kiln::ComponentType::of::<#write_groups>))*
    };
    let mut keyed = TokenStream::new();
    keyed.extend(relation.as_ref().map(|_| quote!(.relation())));
    keyed.extend(sparse_key);
    if !is_kilns_own() {
        let is_optimised = is_optimised();
        keyed.extend(quote!(.declared_in_crate(#is_optimised)));
    }
    keyed.extend(required.first().map(|_| quote!(.requiring())));
    let hidden =
        stored.hidden_items(kiln, held, quote!(#kiln::__private::ComponentCache), [keyed, described]);

    let mut markers = Vec::new();
    let mut output = if is_buffer {
        markers.extend(has("enableable").then(|| quote!(__private::EnableableElement)));
        stored.implement(kiln, quote!(#kiln::BufferElement), hidden)
    } else {
        markers.push(if is_shared { quote!(SharedComponent) } else { quote!(MutableComponent) });
        markers.extend(has("enableable").then(|| quote!(EnableableComponent)));
        markers.extend(stored.model.is_some().then(|| quote!(DataComponent)));
        let storage = if is_shared { quote!(PerTable) } else { quote!(PerEntity) };
        stored.implement(
            kiln,
            quote!(#kiln::Component),
            quote!(type Storage = #kiln::__private::#storage; #hidden),
        )
    };
    let seal = quote!(const ONLY_BY_DERIVE: #kiln::__private::Derived = #kiln::__private::Derived;);
    output.extend(markers.iter().map(|marker| stored.implement(kiln, quote!(#kiln::#marker), seal.clone())));
    output.extend(relation.as_ref().map(|relation| relation.implement(kiln, stored, held(quote!(Self)))));
    output.extend(stored.implement_data(kiln));
    let registered = held(stored.input.ident.to_token_stream());
    output.extend(stored.register(kiln, quote!(#kiln::ComponentType::of::<#registered>)));
    output
}
