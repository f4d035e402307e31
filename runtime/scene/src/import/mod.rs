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
