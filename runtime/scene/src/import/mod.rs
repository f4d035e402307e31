//! Adding a scene format.
//!
//! An *importer* is a function from a file to a tree of objects. Kiln does the rest: the file opens as a scene or a
//! prefab, is watched with every file that the importer [opened](Import::open), and each save patches only what differs.
//! Like a baker, an importer keeps no state, and reads only through its [`Import`].
//!
//! ```
//! use kiln_ecs::Result;
//! use kiln_ecs::authoring::Scene;
//! use kiln_ecs::authoring::import::{Import, ImportedObject, importer};
//! use kiln_ecs::prelude::*;
//!
//! /// One object a line: its id, and where it stands along x.
//! #[importer("row")]
//! fn import_row(import: &mut Import) -> Result<ImportedObject> {
//!     let source = import.source();
//!     let mut root = ImportedObject::new(source.whole());
//!     let mut offset = 0;
//!     for line in source.text()?.split_inclusive('\n') {
//!         let spot = source.at(offset);
//!         offset += line.len();
//!         let (id, x) = line.trim().split_once(' ').ok_or_else(|| spot.error("expected an id and a number"))?;
//!         let x = x.parse().map_err(|error| spot.error(error))?;
//!         let mut object = ImportedObject::new(spot);
//!         object.id = Some(id.to_owned());
//!         object.position = Some(Vec3::new(x, 0.0, 0.0));
//!         root.children.push(object);
//!     }
//!     Ok(root)
//! }
//!
//! let mut scene = Scene::from_text("posts.row", "gate 4\nwell 9", &Selection::all());
//! scene.check()?;
//! assert_eq!(scene.pose(scene.find("well").unwrap()).unwrap().position.x, 9.0);
//!
//! scene.set_text("gate 4\nwell nine");
//! assert!(scene.check().unwrap_err().to_string().contains("posts.row:2:1"));
//! # Ok::<(), kiln_ecs::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Read the file | `import.source()`, and then `bytes()`, or `text()` for UTF-8 and UTF-16 |
//! | Read another file, and have it watched | `import.open(path, &spot)`. The path is relative to the file that the spot is in. |
//! | Keep an object's entity from save to save | `id`. Without one, identity goes by names. |
//! | Give an object a component | `add_component(&value)`, or `add_component_text(name, ron, spot)` if `import.is_component(name)` |
//! | Give bakers bulk data | `attach(data)`, of any type that can be compared, and a marker for the bakers to run on. They read it with `baker.imported::<T>(object)`. |
//! | Give many objects the same data | `attach_shared(arc)` |
//! | Make far more than the file holds, as by decompressing | `import.reserve(bytes, &spot)?` first, which charges the memory budget |
//! | Place a prefab | `prefab`, with `source.path_from_import(path)` if the path was written in another file |
//! | Fail | `Err(spot.error(…))`. A panic is an error too. The running game stays as it is. |
//! | Warn, or note an error and go on | `import.report(diagnostic)` |
//!
//! A `Spot` is a point in a file. Every object and component has one, so errors from decoding and from bakers point
//! into your format too.
//!
//! The object that the importer returns stands for the file:
//!
//! | The file is opened as | The returned object |
//! |---|---|
//! | A scene | Its children are the top-level objects. If it has a prefab, components or attachments, it is one more object after them. |
//! | A prefab | It is the root. If it has no `id` and only one child, the child is the root, and gets the components that it lacks. |
//!
//! A program's importer is preferred to a built-in one. If a program has two importers for one extension, opening such
//! a file is an error; leave one out with the `Selection`. A file that has no importer is read as RON or JSON.

mod object;
mod registry;
mod source;

pub use kiln_ecs_macros::importer;
pub use object::ImportedObject;
pub(crate) use object::{ComponentName, ImportedComponent};
#[doc(hidden)]
pub use registry::ImporterType;
pub(crate) use registry::importer_for;
pub(crate) use source::account_of;
pub use source::{Import, Source, Spot};
