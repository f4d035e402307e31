//! The authoring types that a scene knows, by name.

use std::any::{Any, TypeId};

use foldhash::HashMap;
use kiln_ecs_base::data::{Schema, ShapeId};
use kiln_ecs_base::diagnostic::nearest;
use kiln_ecs_base::registration::registered;
use kiln_ecs_base::selection::{Selection, is_built_in};
use kiln_ecs_base::sorting::StableSort;

use super::{Authoring, Decoder, Layers};
use crate::syntax::{Fault, Mark, shortened};

/// An authoring component of any type.
pub trait AnyAuthoring: Any + Send + Sync {
    /// Whether `other` has the same type and an equal value.
    fn same_as(&self, other: &dyn AnyAuthoring) -> bool;

    /// The value as a scene file would hold it.
    #[cfg(feature = "explorer")]
    fn to_value(&self) -> crate::syntax::Value<'static>;
}

impl<T: Authoring> AnyAuthoring for T {
    fn same_as(&self, other: &dyn AnyAuthoring) -> bool {
        (other as &dyn Any).downcast_ref().is_some_and(|other| self.same(other))
    }

    #[cfg(feature = "explorer")]
    fn to_value(&self) -> crate::syntax::Value<'static> {
        self.encode()
    }
}

/// What `#[derive(Authoring)]` registers.
pub struct AuthoringType {
    /// The name in scene files.
    #[doc(hidden)]
    pub name: &'static str,
    /// Whether it has `#[authoring(bake)]` with no transform usage.
    #[doc(hidden)]
    pub omits_usage: bool,
    aliases: &'static [&'static str],
    module: &'static str,
    id: TypeId,
    pub(crate) decode: fn(Layers<'_>, &mut Decoder<'_>) -> Option<Box<dyn AnyAuthoring>>,
    #[cfg_attr(not(any(feature = "json", feature = "tiled", feature = "ldtk")), expect(dead_code))]
    pub(crate) describe: fn(&mut Schema) -> ShapeId,
}

impl AuthoringType {
    /// Describes `T`.
    pub const fn of<T: Authoring>(
        name: &'static str,
        aliases: &'static [&'static str],
        module: &'static str,
        omits_usage: bool,
    ) -> Self {
        Self {
            name,
            omits_usage,
            aliases,
            module,
            id: TypeId::of::<T>(),
            decode: |layers, decoder| Some(Box::new(T::decode(layers, decoder)?)),
            describe: T::describe,
        }
    }
}

/// An authoring type's index in `AuthoringTypes`, which is sorted by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AuthoringIndex(u32);

impl AuthoringIndex {
    pub(crate) fn get(self) -> usize {
        self.0 as usize
    }
}

/// The authoring types that a selection includes.
pub struct AuthoringTypes {
    types: Vec<&'static AuthoringType>,
    /// Types may share a name for as long as no file uses it.
    by_name: HashMap<&'static str, Vec<AuthoringIndex>>,
    by_id: HashMap<TypeId, AuthoringIndex>,
    selection: Selection,
}

impl AuthoringTypes {
    pub(crate) fn new(selection: &Selection) -> Self {
        let all = registered::<AuthoringType>();
        let mut types: Vec<_> = all.filter(|entry| selection.includes(entry.module, entry.id)).collect();
        types.stable_sort_by_key(|entry| (entry.name, entry.module));
        let indexed = || types.iter().copied().zip((0..).map(AuthoringIndex));
        let mut by_name = HashMap::<_, Vec<_>>::default();
        for (entry, index) in indexed() {
            for name in [entry.name].iter().chain(entry.aliases) {
                by_name.entry(*name).or_default().push(index);
            }
        }
        for (entry, index) in indexed().filter(|(entry, _)| is_built_in(entry.module)) {
            by_name.entry(entry.name.trim_start_matches("kiln.")).or_insert_with(|| vec![index]);
        }
        let by_id = indexed().map(|(entry, index)| (entry.id, index)).collect();
        Self { types, by_name, by_id, selection: selection.clone() }
    }

    /// The type at `index`.
    pub fn get(&self, index: AuthoringIndex) -> &'static AuthoringType {
        self.types[index.get()]
    }

    /// The index of the type `id`, if it is selected.
    pub fn index_of(&self, id: TypeId) -> Option<AuthoringIndex> {
        self.by_id.get(&id).copied()
    }

    /// The name to write in a file.
    pub(crate) fn short_name(&self, index: AuthoringIndex) -> &'static str {
        let name = self.get(index).name;
        let short = name.strip_prefix("kiln.");
        short.filter(|short| self.by_name.get(short).is_some_and(|types| *types == [index])).unwrap_or(name)
    }

    /// Every name that a file can use, in order.
    #[cfg(feature = "json")]
    pub(crate) fn names(&self) -> Vec<(&'static str, AuthoringIndex)> {
        let mut names: Vec<_> = self.by_name.iter().map(|(name, types)| (*name, types[0])).collect();
        names.stable_sort();
        names
    }

    pub(crate) fn selection(&self) -> &Selection {
        &self.selection
    }

    pub(crate) fn knows(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    /// Every name that a file can use, in no order.
    pub(crate) fn all_names(&self) -> impl Iterator<Item = &'static str> {
        self.by_name.keys().copied()
    }

    #[cfg(any(feature = "gltf", feature = "tiled", feature = "ldtk"))]
    pub(crate) fn is_built_in(&self, name: &str) -> bool {
        self.by_name.get(name).is_some_and(|types| is_built_in(self.get(types[0]).module))
    }

    pub(crate) fn find(&self, name: &str, mark: Mark) -> Result<AuthoringIndex, Fault> {
        match self.by_name.get(name).map_or(&[][..], Vec::as_slice) {
            [only] => Ok(*only),
            [first, second, ..] => {
                let first = self.get(*first).module;
                let second = self.get(*second).module;
                let message =
                    format!("two authoring types are named `{name}`: in `{first}` and in `{second}`");
                Err(Fault::new(mark, message).with_help("rename one with `#[authoring(name = \"…\")]`"))
            }
            [] => {
                let help = match nearest(name, self.all_names()) {
                    _ if POSE_NAMES.contains(&name) => POSE_HELP.to_owned(),
                    Some(name) => format!("did you mean `{name}`?"),
                    None => UNKNOWN_TYPE_HELP.to_owned(),
                };
                Err(Fault::new(mark, format!("unknown component `{}`", shortened(name))).with_help(help))
            }
        }
    }
}

/// What Kiln and other engines call the components that hold a pose.
const POSE_NAMES: &[&str] = &[
    "Transform",
    "LocalTransform",
    "LocalToWorld",
    "GlobalTransform",
    "Position",
    "Translation",
    "Rotation",
    "Scale",
];
const POSE_HELP: &str =
    "write `position:`, `rotation:` and `scale:` on the object itself, beside `components`";
const UNKNOWN_TYPE_HELP: &str = "a component's type needs `#[derive(Authoring)]`, and `#[authoring(bake)]` or a baker; \
    if it is in a crate that the program never names, add `use that_crate as _;`";
