//! The options `relation` and `when_target_goes` of `#[derive(Component)]`.

use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::{Data, Member, Type};

use crate::stored::Stored;
use crate::support::Errors;

const POLICIES: [(&str, &str); 3] = [("remove", "Remove"), ("despawn", "Despawn"), ("keep", "Keep")];

pub(crate) struct Relation {
    target: Member,
    /// A variant of the runtime's `WhenTargetGoes`.
    policy: Ident,
}

impl Relation {
    /// `None` if the type is no relation, or cannot be one.
    pub(crate) fn parse(stored: &Stored<'_>, policy: Option<&Ident>, errors: &mut Errors) -> Option<Self> {
        let Some(flag) = stored.flag("relation") else {
            policy.inspect(|policy| {
                errors.at(policy, "`when_target_goes` is for relations, so add `relation`")
            });
            return None;
        };
        // The clash with `opaque` or `shared` is reported with the others.
        if stored.model.is_none() || stored.flag("shared").is_some() {
            return None;
        }
        let variant =
            match policy.map(|policy| (policy, POLICIES.iter().find(|(written, _)| policy == written))) {
                None => POLICIES[0].1,
                Some((_, Some((_, variant)))) => variant,
                Some((unknown, None)) => {
                    errors.at(unknown, "when its target goes, a relation can `remove`, `despawn` or `keep`");
                    POLICIES[0].1
                }
            };
        let Data::Struct(item) = &stored.input.data else {
            errors.at(
                flag,
                "a relation is a struct with one `Entity` field; put the enum in another of its fields",
            );
            return None;
        };
        let mut targets = item.fields.members().zip(&item.fields).filter(|(_, field)| is_entity(&field.ty));
        let Some((target, _)) = targets.next() else {
            errors.at(
                flag,
                "a relation needs a field of type `Entity`, which is its target; use `Entity::NULL` for none",
            );
            return None;
        };
        if let Some((_, second)) = targets.next() {
            errors.at(
                &second.ty,
                "a relation has one target, so one `Entity` field; wrap others, as in `Option<Entity>`",
            );
        }
        Some(Self { target, policy: Ident::new(variant, flag.span()) })
    }

    /// The call on the type's description.
    pub(crate) fn described(&self, kiln: &TokenStream) -> TokenStream {
        let policy = &self.policy;
        quote!(.relation::<Self>(#kiln::__private::WhenTargetGoes::#policy))
    }

    pub(crate) fn implement(
        &self,
        kiln: &TokenStream,
        stored: &Stored<'_>,
        held: TokenStream,
    ) -> TokenStream {
        let target = &self.target;
        let items = quote! {
            type Held = #held;

            #[inline]
            fn target(&self) -> #kiln::Entity {
                self.#target
            }
        };
        stored.implement(kiln, quote!(#kiln::Relation), items)
    }
}

fn is_entity(ty: &Type) -> bool {
    match ty {
        Type::Path(path) => path.path.segments.last().is_some_and(|last| last.ident == "Entity"),
        Type::Group(group) => is_entity(&group.elem),
        _ => false,
    }
}
