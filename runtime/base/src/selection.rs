//! Choosing among the items that the macros registered.

use std::any::{Any, TypeId};
use std::sync::Arc;

/// Which registered systems, bakers, authoring types and stored types an app takes.
///
/// Later calls override earlier ones. Kiln's own items are included unless they are left out by name. Naming a
/// module in which nothing is registered is an error when the app is made.
///
/// ```
/// use kiln_ecs::Selection;
///
/// let server = Selection::all().without_module("game::rendering");
/// let this_test = Selection::none().with_module(module_path!());
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Selection {
    rules: Vec<Rule>,
    /// Systems and observers that were added by value. Their types are defined in a higher crate.
    added: Vec<Arc<dyn Any + Send + Sync>>,
}

#[derive(Clone, Debug)]
struct Rule {
    scope: Scope,
    takes: bool,
}

#[derive(Clone, Debug)]
enum Scope {
    UserItems,
    Module(String),
    Item(TypeId),
}

/// Implemented by `System`, which a higher crate defines.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a `System`",
    note = "wrap the function in `System::new`"
)]
pub trait SystemDeclaration: Any + Send + Sync {}

/// Implemented by `Observer`, which a higher crate defines.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an `Observer`",
    note = "wrap the function in `Observer::new`"
)]
pub trait ObserverDeclaration: Any + Send + Sync {}

impl Selection {
    /// Everything that is linked into the program.
    pub fn all() -> Self {
        Self::default()
    }

    /// Only Kiln's own items.
    pub fn none() -> Self {
        Self::all().rule(Scope::UserItems, false)
    }

    /// Takes a crate (`"game"`) or a module (`"game::ai"`), with the modules inside it. If nothing is registered there,
    /// making an app or a bake fails, and the error suggests the nearest name.
    ///
    /// ```no_run
    /// # use kiln_ecs::prelude::*;
    /// let server = App::with_selection(Selection::none().with_module("my_game::rules"))?;
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    pub fn with_module(self, path: &str) -> Self {
        self.rule(Scope::Module(path.replace('-', "_")), true)
    }

    /// Leaves out a crate or a module, with the modules inside it.
    pub fn without_module(self, path: &str) -> Self {
        self.rule(Scope::Module(path.replace('-', "_")), false)
    }

    /// Takes one system, baker or group, given as a value.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// #[system]
    /// fn heal() {}
    ///
    /// let test = App::with_selection(Selection::none().with_item(heal))?;
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    pub fn with_item<T: 'static>(self, _item: T) -> Self {
        self.with_type::<T>()
    }

    /// Leaves out one system or baker, or a group with all its members, given as a value.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// let headless = Selection::all().without_item(PresentationGroup);
    /// ```
    pub fn without_item<T: 'static>(self, _item: T) -> Self {
        self.without_type::<T>()
    }

    /// Takes one authoring type, component, resource or event.
    pub fn with_type<T: 'static>(self) -> Self {
        self.rule(Scope::Item(TypeId::of::<T>()), true)
    }

    /// Leaves out one authoring type, component, resource or event.
    pub fn without_type<T: 'static>(self) -> Self {
        self.rule(Scope::Item(TypeId::of::<T>()), false)
    }

    /// As [`without_type`](Self::without_type).
    #[doc(hidden)]
    pub fn without_id(self, item: TypeId) -> Self {
        self.rule(Scope::Item(item), false)
    }

    /// Adds a `System` that is built by hand. If its function or group already has options, from an attribute or an
    /// earlier call, the new options are added to them.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// fn greet() {
    ///     println!("hello");
    /// }
    ///
    /// let mut app = App::with_selection(Selection::none().with_system(System::new(greet).startup()))?;
    /// app.update()?;
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    pub fn with_system(self, system: impl SystemDeclaration) -> Self {
        self.adding(system)
    }

    /// Takes an `Observer`. If its function has an attribute, that order stays unless the observer sets another.
    pub fn with_observer(self, observer: impl ObserverDeclaration) -> Self {
        self.adding(observer)
    }

    fn rule(mut self, scope: Scope, takes: bool) -> Self {
        self.rules.push(Rule { scope, takes });
        self
    }

    /// The paths that were given to `with_module` and `without_module`.
    #[doc(hidden)]
    pub fn module_paths(&self) -> impl Iterator<Item = &str> {
        self.rules.iter().filter_map(|rule| match &rule.scope {
            Scope::Module(path) => Some(path.as_str()),
            _ => None,
        })
    }

    /// Adds an item by value.
    #[doc(hidden)]
    pub fn adding(mut self, item: impl Any + Send + Sync) -> Self {
        self.added.push(Arc::new(item));
        self
    }

    /// The items of type `T` that were added by value.
    #[doc(hidden)]
    pub fn added<T: Any>(&self) -> impl Iterator<Item = &T> {
        self.added.iter().filter_map(|item| item.downcast_ref())
    }

    /// Whether the item was left out individually, rather than with its module.
    #[doc(hidden)]
    pub fn excludes_item(&self, item: TypeId) -> bool {
        let names_it = |rule: &&Rule| matches!(rule.scope, Scope::Item(id) if id == item);
        self.rules.iter().rev().find(names_it).is_some_and(|rule| !rule.takes)
    }

    /// Whether the item of type `item`, declared in `module`, is taken.
    #[doc(hidden)]
    pub fn includes(&self, module: &str, item: TypeId) -> bool {
        let applies = |rule: &&Rule| match &rule.scope {
            Scope::UserItems => !is_built_in(module),
            Scope::Module(path) => is_within(module, path),
            Scope::Item(id) => *id == item,
        };
        self.rules.iter().rev().find(applies).is_none_or(|rule| rule.takes)
    }
}

/// Whether `module` is one of Kiln's own.
pub fn is_built_in(module: &str) -> bool {
    within_kiln(module).is_some()
}

/// The rest of `path` after the crate's name, if the crate is one of Kiln's.
fn within_kiln(path: &str) -> Option<&str> {
    let (name, rest) = path.split_at(path.find("::").unwrap_or(path.len()));
    matches!(name, "kiln_ecs" | "kiln_ecs_base" | "kiln_ecs_core" | "kiln_ecs_scene").then_some(rest)
}

/// Whether `module` is `path` or lies inside it. Kiln's crates count as one, since a game names only `kiln_ecs`.
pub fn is_within(module: &str, path: &str) -> bool {
    let (module, path) = within_kiln(module).zip(within_kiln(path)).unwrap_or((module, path));
    module.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
}
