//! Finding a type by the name that a file stores.

use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result, nearest};
use kiln_ecs_base::registration::registered;
use kiln_ecs_base::selection::Selection;

use super::ComponentType;

/// What a derive submits for a type that is not generic.
pub struct TypeRegistration(pub fn() -> ComponentType);

/// The components and resources that stored data may name.
#[derive(Clone, Debug)]
pub struct Registry {
    /// Sorted, so that link order does not show.
    types: Vec<ComponentType>,
}

impl Registry {
    pub(crate) fn new(selection: &Selection) -> Self {
        let linked = registered::<TypeRegistration>().map(|entry| entry.0());
        let mut types: Vec<_> =
            linked.filter(|ty| selection.includes(ty.module(), ty.rust_type_id())).collect();
        types.sort_unstable();
        Self { types }
    }

    pub(crate) fn add(&mut self, ty: ComponentType) {
        if let Err(at) = self.types.binary_search(&ty) {
            self.types.insert(at, ty);
        }
    }

    pub fn types(&self) -> &[ComponentType] {
        &self.types
    }

    pub(crate) fn find_component(&self, name: &str) -> Result<ComponentType> {
        self.find_stored(name, None, false)
    }

    pub(crate) fn find_resource(&self, name: &str) -> Result<ComponentType> {
        self.find_stored(name, None, true)
    }

    /// The type that is stored as `name`. Its Rust `path`, if that was stored too, tells apart types of one name.
    pub(crate) fn find_stored(
        &self,
        name: &str,
        path: Option<&str>,
        is_resource: bool,
    ) -> Result<ComponentType> {
        if let Some(resource) = ComponentType::carried_name(name).filter(|_| !is_resource) {
            return self.find_stored(resource, path, true)?.carrier();
        }
        let exact = path.and_then(|path| self.find_exactly(name, path, is_resource));
        exact.map_or_else(|| self.find(name, is_resource), Ok)
    }

    /// Refuses a type that a program with this registry would not find in a save.
    pub(crate) fn check_finds(&self, ty: ComponentType) -> Result<()> {
        let ty = ty.carried().unwrap_or(ty);
        let is_resource = ty.is_resource();
        if self.types.binary_search(&ty).is_ok() {
            // It fails if a namesake has the same path too.
            return self.find_stored(ty.name(), Some(ty.rust_name()), is_resource).map(drop);
        }
        let is_found = self.find_exactly(ty.name(), ty.rust_name(), is_resource).is_some();
        if is_found || is_resource && !ty.name().contains('<') {
            return Ok(());
        }
        let kind = if is_resource { "resource" } else { "component" };
        let message = format!("the {kind} `{ty}` is not registered, so a save with it could not be resumed");
        Err(Error::new(ErrorKind::Setup, message).with_help(format!(
            "it is generic or not selected, and no system names it; call `world.register_{kind}::<{ty}>()` when the \
             program starts"
        )))
    }

    /// The type that has this stored name and this Rust path, however many others have the name.
    fn find_exactly(&self, name: &str, path: &str, is_resource: bool) -> Option<ComponentType> {
        let named = &self.types[self.types.partition_point(|ty| ty.name() < name)..];
        let named = named.iter().copied().take_while(|ty| ty.name() == name);
        let mut found =
            named.filter(|ty| ty.rust_name() == path && ty.is_resource() == is_resource && !ty.is_opaque());
        found.next().filter(|_| found.next().is_none())
    }

    /// Whether data stored under `name` is to be discarded, because its type is now transient or retired.
    pub(crate) fn drops(&self, name: &str, is_resource: bool) -> bool {
        if let Some(resource) = ComponentType::carried_name(name) {
            return self.drops(resource, true);
        }
        let is_named = |ty: &&ComponentType| ty.name() == name || ty.aliases().contains(&name);
        let mut named =
            self.types.iter().filter(|ty| ty.is_resource() == is_resource).filter(is_named).peekable();
        named.peek().is_some() && named.all(|ty| ty.is_transient())
    }

    /// Looks among stored names, then aliases, then the short names of built-in types.
    fn find(&self, name: &str, is_resource: bool) -> Result<ComponentType> {
        let stored =
            || self.types.iter().copied().filter(|ty| ty.is_resource() == is_resource && !ty.is_opaque());
        let ways: [&dyn Fn(&ComponentType) -> bool; 3] =
            [&|ty| ty.name() == name, &|ty| ty.aliases().contains(&name), &|ty| ty.short_name() == name];
        let kind = if is_resource { "resource" } else { "component" };
        for answers in ways {
            let mut found = stored().filter(answers);
            match (found.next(), found.next()) {
                (Some(only), None) => return Ok(only),
                (Some(first), Some(second)) => return Err(name_clash(name, kind, [first, second])),
                (None, _) => {}
            }
        }
        let help = match nearest(name, stored().map(|ty| ty.short_name())) {
            Some(near) => {
                format!(
                    "did you mean `{near}`? A renamed type needs `#[{kind}(alias = \"{name}\")]`, and one that is gone a unit struct with `#[{kind}(retired)]`"
                )
            }
            None => format!(
                "if it was renamed, add `#[{kind}(alias = \"{name}\")]`; if it is generic, register it with the \
                 world; if it is in a crate that nothing names, add `use that_crate as _;`; if it is gone for good, \
                 keep a unit struct of that name with `#[{kind}(retired)]`"
            ),
        };
        Err(Error::new(ErrorKind::Format, format!("unknown {kind} `{name}`")).with_help(help))
    }
}

fn name_clash(name: &str, kind: &str, types: [ComponentType; 2]) -> Error {
    let [first, second] = types.map(ComponentType::rust_name);
    Error::new(ErrorKind::Setup, format!("`{first}` and `{second}` are both stored as `{name}`"))
        .with_help(format!("give one another name with `#[{kind}(name = \"…\")]`"))
}
