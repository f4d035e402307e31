//! The derives and attributes of `kiln-ecs`, which re-exports them.
//!
//! Each macro has a module that parses, validates and emits; this file only delegates.
#![deny(missing_docs)]

mod authoring;
mod baker;
mod bundle;
mod compiler;
mod component;
mod conditional;
mod data;
mod importer;
mod query_data;
mod relation;
#[cfg(feature = "reload")]
mod reload;
mod resource;
mod state;
mod stored;
mod support;
mod system;
mod system_param;

use proc_macro::TokenStream;

/// Lets a type be written in scene files: derives its decoding, defaults and schema.
///
/// `#[authoring(…)]` takes these options:
///
/// | Option | On | Meaning |
/// |---|---|---|
/// | `name = "…"` | the type, a variant or a named field | Its name in files, by default the identifier. |
/// | `alias = "…"` | the type | An earlier name, which files may still use. It can be repeated. |
/// | `bake`, `bake = usage` | a type that is a component too | Bakes it as it is, with that `TransformUsage` or none. |
/// | `default` | a struct with named fields | Fields that are left out come from its `Default`. |
/// | `default`, `default = value` | a named field | What it is when it is left out. |
/// | `serde` | a field | Reads a foreign type by its serde form (feature `serde`). |
///
/// Doc comments become descriptions in the JSON Schema.
///
/// ```
/// use kiln_ecs::authoring::Scene;
/// use kiln_ecs::prelude::*;
///
/// #[derive(Authoring)]
/// #[authoring(alias = "Lantern")]
/// struct Lamp {
///     watts: f32,
///     #[authoring(default = true)]
///     is_lit: bool,
/// }
///
/// let text = r#"(objects: [(name: "Porch", components: { "Lantern": (watts: 40) })])"#;
/// let mut scene = Scene::from_text("house.ron", text, &Selection::all());
/// scene.check()?;
/// let lamp = scene.component::<Lamp>(scene.find("Porch").unwrap()).unwrap();
/// assert_eq!((lamp.watts, lamp.is_lit), (40.0, true));
/// # Ok::<(), kiln_ecs::Error>(())
/// ```
#[proc_macro_derive(Authoring, attributes(authoring))]
pub fn derive_authoring(input: TokenStream) -> TokenStream {
    authoring::expand(input.into()).into()
}

/// Registers a function that turns one authoring type into components.
///
/// It takes a reference to the type and a `&mut Baker`, and returns nothing or a `BakeResult`, for which `?` takes
/// any error. With the one option, `include_disabled`, it also runs for a component that the object lists as `disabled`.
///
/// ```
/// use kiln_ecs::prelude::*;
///
/// #[derive(Authoring)]
/// struct Engine {
///     horsepower: f32,
/// }
///
/// #[derive(Component, Clone)]
/// struct Power {
///     watts: f32,
/// }
///
/// #[baker]
/// fn bake_engine(engine: &Engine, baker: &mut Baker) {
///     let entity = baker.entity(TransformUsage::DYNAMIC);
///     baker.add(entity, Power { watts: engine.horsepower * 745.7 });
/// }
/// ```
#[proc_macro_attribute]
pub fn baker(options: TokenStream, item: TokenStream) -> TokenStream {
    baker::expand(options.into(), item.into()).into()
}

/// Makes a struct or enum a component, and `Data`. It needs `Clone` too.
///
/// `#[component(…)]` takes these options:
///
/// | Option | Meaning |
/// |---|---|
/// | `shared` | Entities with equal values are stored together, and the value once. |
/// | `enableable` | It can be switched off and on without moving the entity. |
/// | `sparse` | It can be removed and added again without moving the entity. It needs `Default`. |
/// | `cleanup` | It outlasts the despawning of its entity, until it is removed. |
/// | `buffer` | Entities hold a list of these, as `Buffer<T>`. |
/// | `write_group = T` | Systems that write `T` and respect write groups skip entities with this. |
/// | `relation`, `when_target_goes = remove` | Its one `Entity` field can be followed backwards; or `despawn`, or `keep`. |
/// | `requires = T`, `requires = [T, U]` | An entity that gains it gets the default of each of these that it lacks. |
/// | `patch_whole` | A reload that changes one field writes them all. |
/// | `name = "…"`, `alias = "…"` | The name that files store it under, and earlier names. |
/// | `opaque`, `opaque, clone` | Any `Send + Sync` type; it cannot be baked or saved, nor copied without `clone`. |
/// | `transient`, `transient, clone` | The same, but saves, snapshots and the state hash pass over it. |
/// | `retired` | On a unit struct: files that have a type of this name load without it. |
///
/// `#[baking_type]` keeps it in the conversion world, and `#[temporary_baking_type]` for one pass only.
/// The type and its fields take the options of [`derive(Data)`](macro@Data).
///
/// ```
/// use kiln_ecs::prelude::*;
///
/// #[derive(Component, Clone)]
/// #[component(enableable, alias = "Armor")]
/// struct Shield {
///     strength: u32,
/// }
///
/// let mut world = World::new();
/// let knight = world.spawn(Shield { strength: 3 });
/// world.set_enabled::<Shield>(knight, false)?;
/// assert_eq!(world.read::<&Shield, ()>().count(), 0);
/// # Ok::<(), kiln_ecs::Error>(())
/// ```
///
/// # Sparse components
///
/// Adding a sparse component moves the entity to another table only the first time. Removing it leaves a default value
/// in its place, marked as absent, and adding it again fills that place. Queries, observers, files and patches treat it
/// as any other component. An entity that has once had the component keeps the room for it, and a loop over the
/// component reads a bit for each such entity. `take`, removing a whole bundle, and a bulk change of a whole table do
/// move the entity, and give the room back.
///
/// # Required components
///
/// An entity gets the required components however it gains the component: by spawning, a bulk change, a scene or a
/// patch. A required component that the game removes afterwards stays away, from copies of the entity too.
#[proc_macro_derive(Component, attributes(component, data, baking_type, temporary_baking_type))]
pub fn derive_component(input: TokenStream) -> TokenStream {
    component::expand(&syn::parse_macro_input!(input)).into()
}

/// Lets a struct or enum be a field of components, resources and events. It needs `Clone` too.
///
/// `#[data(…)]` takes these options:
///
/// | Option | On | Meaning |
/// |---|---|---|
/// | `default`, `default = value` | a field | What stored data that lacks the field loads as. |
/// | `alias = "…"` | a field or variant | An earlier name, which stored data may use. |
/// | `serde` | a field | Keeps a foreign type in its serde form (feature `serde`). It cannot hold an `Entity`. |
/// | `skip` | a field | It is not stored, compared or hashed, and loads as its default. It need not be `Data`. |
/// | `from = Old` | the type | Stored data of the shape of `Old` loads through `From<Old>`. It can be repeated. |
///
/// ```
/// use kiln_ecs::prelude::*;
///
/// #[derive(Data, Clone)]
/// enum Order {
///     #[data(alias = "Idle")]
///     Wait,
///     Follow {
///         leader: Entity,
///         #[data(default = 2.0)]
///         distance: f32,
///     },
/// }
///
/// #[derive(Component, Clone)]
/// struct Orders(Vec<Order>);
/// ```
///
/// # Skipped fields
///
/// A skipped field suits a cache. It is copied with its component, but an `Entity` in it is not remapped. Whenever the
/// component is loaded, patched or edited in the explorer, the field is reset to `Default`, or to the value in
/// `#[data(skip, default = value)]`.
///
/// # Serde fields
///
/// A `#[data(serde)]` field is stored with its names, so serde's own attributes decide how an old value loads: use
/// `#[serde(default)]` and `#[serde(alias)]` inside it. `tag`, `untagged` and `flatten` work. The order of a `HashMap`
/// or `HashSet` inside it does not count. A value that cannot be serialised, or read back, is refused when it is saved.
/// An old file that holds such a field as postcard bytes has no names for it, and loads only while the type is
/// unchanged.
///
/// # Migrations
///
/// `from` works wherever the type is: in a field, a list, a blob, a resource or a `Local`. Stored data goes to the type
/// that fits its shape best: first the type that drops the fewest fields and variants, and then the type that needs the
/// fewest defaults, aliases and wider numbers. In a tie the new type wins. A migration from a type of the same shape
/// could never run, so saving and resuming refuse it.
///
/// A conversion may move an `Entity` from field to field, but must not look at it: outside a save it is only a
/// stand-in. A save's record of its levels is converted too, so fields that the player never touched still follow an
/// update.
///
/// `#[data(retired = "old")]` on the type says that the field `old` was dropped on purpose, and is not a new field
/// under another name. A save of format version 1 or 2 is not refused for a likely rename, or for a migration that
/// cannot run: it loads with a warning. Such a save does not record required components either, so a `requires` counts
/// as new if no entity with the component has the required one.
#[proc_macro_derive(Data, attributes(data))]
pub fn derive_data(input: TokenStream) -> TokenStream {
    data::expand(&syn::parse_macro_input!(input)).into()
}

/// Makes a type a resource, and `Data`. It needs `Clone` too.
///
/// `#[resource(default)]` gives every app one, from `Default`. `name`, `alias`, `opaque`, `transient`, `retired`
/// and `clone` are as for [`derive(Component)`](macro@Component). An opaque resource is not hashed, and is an error in a save
/// unless it is `transient`.
///
/// ```
/// use kiln_ecs::prelude::*;
///
/// #[derive(Resource, Clone)]
/// struct Gold(u32);
///
/// let mut world = World::new();
/// world.insert_resource(Gold(10));
/// assert_eq!(world.resource::<Gold>().unwrap().0, 10);
/// ```
#[proc_macro_derive(Resource, attributes(resource, data))]
pub fn derive_resource(input: TokenStream) -> TokenStream {
    resource::expand_resource(&syn::parse_macro_input!(input)).into()
}

/// Makes a type an event, and `Data`. It needs `Clone` too.
///
/// `#[event(…)]` takes `name`, `alias`, `opaque`, `transient`, `retired` and `clone`, as
/// [`derive(Component)`](macro@Component) does.
///
/// ```
/// use kiln_ecs::prelude::*;
///
/// #[derive(Event, Clone)]
/// struct Scored(u32);
///
/// #[system]
/// fn announce(mut goals: EventReader<Scored>) {
///     for Scored(points) in goals.read() {
///         println!("{points} points");
///     }
/// }
/// ```
#[proc_macro_derive(Event, attributes(event, data))]
pub fn derive_event(input: TokenStream) -> TokenStream {
    resource::expand_event(&syn::parse_macro_input!(input)).into()
}

/// Makes a type what one player presses in one tick of a match, and `Data`. It needs `Clone` and `Default` too.
///
/// `#[input(…)]` takes `name` and `alias`, as [`derive(Component)`](macro@Component) does.
///
/// ```
/// use kiln_ecs::prelude::*;
///
/// #[derive(Input, Clone, Default)]
/// struct Pad { stick: IVec2, fire: bool }
///
/// # let app = App::with_selection(Selection::none())?;
/// let mut game = Match::<Pad>::local(app)?;
/// game.update(Pad { stick: IVec2::X, fire: false })?;
/// # Ok::<(), kiln_ecs::Error>(())
/// ```
#[proc_macro_derive(Input, attributes(input, data))]
pub fn derive_input(input: TokenStream) -> TokenStream {
    resource::expand_input(&syn::parse_macro_input!(input)).into()
}

/// Lets a struct of components and other bundles be spawned, added and removed as one.
///
/// It has no options, and unlike a tuple it can have any number of fields.
///
/// ```
/// use kiln_ecs::prelude::*;
///
/// #[derive(Bundle)]
/// struct Prop {
///     name: Name,
///     place: LocalTransform,
/// }
///
/// let mut world = World::new();
/// let barrel = world.spawn(Prop { name: Name::new("Barrel"), place: LocalTransform::IDENTITY });
/// assert_eq!(world.get::<Name>(barrel).unwrap().as_str(), "Barrel");
/// ```
#[proc_macro_derive(Bundle)]
pub fn derive_bundle(input: TokenStream) -> TokenStream {
    bundle::expand(&syn::parse_macro_input!(input)).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Lets a struct name the parts of a query's data. It takes one lifetime, for its references.
///
/// It can have 16 fields, each of which can be another such struct. For `Has<T>`, write `#[has(T)]` on a `bool`.
///
/// ```
/// use kiln_ecs::prelude::*;
///
/// #[derive(QueryData)]
/// struct Labelled<'a> {
///     name: &'a Name,
///     place: Option<&'a LocalTransform>,
/// }
///
/// let mut world = World::new();
/// world.spawn(Name::new("Ghost"));
/// for thing in world.read::<Labelled, ()>().iter() {
///     assert_eq!(thing.name.as_str(), "Ghost");
///     assert!(thing.place.is_none());
/// }
/// ```
#[proc_macro_derive(QueryData, attributes(has))]
pub fn derive_query_data(input: TokenStream) -> TokenStream {
    query_data::expand(&syn::parse_macro_input!(input)).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Registers a function as a system, and checks at compile time that its parameters do not conflict.
///
/// | Option | Meaning |
/// |---|---|
/// | `update_in_group = G` | Its group. The default is `SimulationGroup`. |
/// | `update_before = a`, `update_after = [a, b]` | Systems or groups that it runs before or after. |
/// | `startup` | It runs once, at the start of the first frame, and in no group. |
/// | `order_first`, `order_last` | It runs before, or after, the ordinary members of its group. |
/// | `require_for_update = T` | It runs only while there is such a component, resource or match of a filter. |
/// | `run_if = f`, `run_if = !f` | It runs only while a function of read-only parameters returns `true`, or `false`. |
/// | `every = Duration::from_secs(1)` | It runs at this interval of game time. |
/// | `in_state = Game::A \| Game::B` | It runs only while a state matches the pattern. |
/// | `on_enter`, `on_exit` `= Game::A` | It runs when a state enters or leaves such a value, and in no group. |
/// | `require_any_query` | It runs only while one of its queries could match. |
/// | `on_create`, `on_start`, `on_stop`, `on_destroy` `= f` | Hooks, which take parameters as systems do. |
/// | `baking` | It runs while baking, by default in `BakingGroup`. |
/// | `main_thread` | It stays on the thread that updates the world. |
/// | `immediate_commands` | Its commands play back as soon as it has run. |
/// | `mirror` | It sees a restore or a resume as changes, as a system that copies the world to a GPU or a physics engine must. |
/// | `instance = <A>` | Registers a generic function with these types. It can be repeated. |
///
/// The body means what it says. In an optimised crate its loops over queries are compiled for each instruction set.
/// A parameter can have a `#[cfg(…)]`.
///
/// ```
/// use kiln_ecs::prelude::*;
///
/// #[derive(Component, Clone)]
/// struct Drift(Vec3);
///
/// #[system(update_in_group = FixedStepGroup, require_for_update = Drift)]
/// fn drift(mut things: Query<(&mut LocalTransform, &Drift)>, time: Res<Time>) {
///     things.for_each(|(place, drift)| place.position += drift.0 * time.delta());
/// }
/// ```
///
/// - Hooks share the system's `Local`s. `on_create` runs when the app is made, even if a save is then resumed.
///   `on_start` and `on_stop` mark each change between idle and running.
/// - `require_for_update` can be repeated, and counts disabled components too. To wait for a change or an enabled
///   state, use `run_if`.
/// - An ordering target in another group orders the two groups. If `a` is before `b`, `b` is before `c`, and the app
///   leaves `b` out, `a` still runs before `c`.
/// - Start-up systems are ordered like any others, and the commands of each are played before the next runs. They run
///   before states take their first values, so `set_state` there chooses the first value.
/// - A system that takes `&World` runs beside other such systems only, and alone if the world has a thread-bound
///   resource.
/// - A system takes at most 16 parameters. A tuple of parameters counts as one.
#[proc_macro_attribute]
pub fn system(options: TokenStream, item: TokenStream) -> TokenStream {
    system::expand_system(options.into(), item.into()).into()
}

/// Registers a function to run when something happens to an entity.
///
/// Its first parameter is an `On<E, T>`, which says what: `Add`, `Replace`, `Remove` or `Despawn` of component `T`, or
/// an event that is aimed at an entity. The others are those of a system, but for `&mut World` and any that keep state.
/// Its commands are played as soon as the change that set it off is complete.
///
/// | Option | Meaning |
/// |---|---|
/// | `order = -1` | The observers of one change or event run from the lowest order to the highest, then by path. The default is 0. |
/// | `instance = <A>` | Registers a generic function with these types. It can be repeated. |
///
/// ```
/// use kiln_ecs::observer;
/// use kiln_ecs::observer::{Despawn, On};
/// use kiln_ecs::prelude::*;
///
/// #[derive(Component, Clone)]
/// struct Loot(String);
///
/// #[observer]
/// fn drop_loot(on: On<Despawn, Loot>, commands: &mut Commands) {
///     commands.spawn(Name::new(&*on.value().0));
/// }
///
/// # let mut app = App::with_selection(Selection::none().with_module(module_path!()))?;
/// let ogre = app.world_mut().spawn(Loot("Club".into()));
/// app.world_mut().despawn(ogre);
/// assert!(app.world().find_by_name("Club").is_some());
/// # Ok::<(), kiln_ecs::Error>(())
/// ```
#[proc_macro_attribute]
pub fn observer(options: TokenStream, item: TokenStream) -> TokenStream {
    system::expand_observer(options.into(), item.into()).into()
}

/// Registers a unit struct as a group of systems.
///
/// It takes the options of [`#[system]`](macro@system) for its group, order, requirements, conditions, states, hooks and `baking`.
///
/// ```
/// use kiln_ecs::prelude::*;
///
/// #[system_group(update_in_group = FixedStepGroup)]
/// struct WeatherGroup;
///
/// #[system(update_in_group = WeatherGroup)]
/// fn blow() {}
/// ```
#[proc_macro_attribute]
pub fn system_group(options: TokenStream, item: TokenStream) -> TokenStream {
    system::expand_group(options.into(), item.into()).into()
}

/// Makes an enum a state of the game, and `Data`. It needs `Clone` and `Default`, which is the value that it starts with.
///
/// `#[state(…)]` takes these options:
///
/// | Option | Meaning |
/// |---|---|
/// | `within = Game::Playing` | It exists only while another state matches the pattern, and starts anew each time. |
/// | `name = "…"`, `alias = "…"` | The name that saved games store it under, and earlier names. |
///
/// ```
/// use kiln_ecs::prelude::*;
/// use kiln_ecs::{During, State};
///
/// #[derive(State, Clone, Debug, Default, PartialEq)]
/// enum Screen {
///     #[default]
///     Menu,
///     Game,
/// }
///
/// #[system(on_enter = Screen::Menu)]
/// fn show_menu(commands: &mut Commands) {
///     commands.spawn((Name::new("Start"), During(Screen::Menu)));
/// }
///
/// # let mut app = App::with_selection(Selection::none().with_module(module_path!()))?;
/// app.update()?;
/// assert_eq!(app.world().len(), 1);
/// app.world_mut().set_state(Screen::Game);
/// app.update()?;
/// assert!(app.world().is_empty());
/// # Ok::<(), kiln_ecs::Error>(())
/// ```
#[proc_macro_derive(State, attributes(state, data))]
pub fn derive_state(input: TokenStream) -> TokenStream {
    state::expand(&syn::parse_macro_input!(input)).into()
}

/// Lets a system take a struct of system parameters as one. It takes one lifetime, and has no options.
///
/// Conflicts among its fields, and with the system's other parameters, are found at compile time.
///
/// ```
/// use kiln_ecs::SystemParam;
/// use kiln_ecs::prelude::*;
///
/// #[derive(SystemParam)]
/// struct Labels<'w> {
///     names: Query<'w, &'w Name>,
///     parents: Query<'w, &'w Parent>,
/// }
///
/// impl Labels<'_> {
///     fn of_parent(&self, child: Entity) -> Option<&Name> {
///         self.names.get(self.parents.get(child)?.0)
///     }
/// }
///
/// #[system]
/// fn greet(children: Query<Entity, With<Parent>>, labels: Labels) {
///     children.iter().filter_map(|child| labels.of_parent(child)).for_each(|name| println!("a child of {name}"));
/// }
/// ```
#[proc_macro_derive(SystemParam)]
pub fn derive_system_param(input: TokenStream) -> TokenStream {
    system_param::expand(&syn::parse_macro_input!(input))
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

/// Adds a scene format: the function reads every scene and prefab whose file has one of these extensions.
///
/// It is `fn(&mut Import) -> Result<ImportedObject>`, and registers itself. The module `kiln_ecs::authoring::import`
/// has an example.
#[proc_macro_attribute]
pub fn importer(options: TokenStream, item: TokenStream) -> TokenStream {
    importer::expand(options.into(), item.into()).into()
}

/// Makes an app rebuild its program whenever a source file is saved, and go on as the new program with the state that it
/// had. It needs the `reload` feature, and gives a `Result<()>`.
///
/// Write it in the crate that has `main`, before the first frame. The module `kiln_ecs::reload` has an example.
#[cfg(feature = "reload")]
#[proc_macro]
pub fn reload_code(input: TokenStream) -> TokenStream {
    reload::expand(input.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}
