//! The meshes of a file, each read once however many nodes use it.

use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use kiln_ecs_base::data::Blob;
use kiln_ecs_base::diagnostic::{Error, Result};
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use super::accessor::{AccessorFault, Accessors, Budget, TOO_MUCH};
use super::extras::Extras;
use super::geometry::{Attributes, Surface, damaged, decode_error};
use super::rendering;
use crate::formats::json::Json;
use crate::import::{Import, ImportedComponent};
use crate::imported::{Geometry, Lazy, Material, Mesh, Model, Primitive};

/// A mesh, and the components that it and its materials give to its nodes.
pub(super) struct ReadMesh {
    pub(super) model: Model,
    pub(super) extras: Extras,
}

struct ReadMaterial {
    material: Arc<Material>,
    components: Vec<ImportedComponent>,
}

pub(super) struct Meshes<'v> {
    file: Json<'v>,
    meshes: HashMap<usize, Rc<ReadMesh>>,
    materials: HashMap<usize, Rc<ReadMaterial>>,
    geometries: Shared<Blob<Geometry>>,
    joined: Shared<Mesh>,
}

/// Values by their fingerprint. Each is charged to the budget when it is first read, so which values are refused
/// never depends on the order in which bakers ask.
struct Shared<T> {
    known: HashMap<u128, Arc<Lazy<T>>>,
    budget: Budget,
}

impl<T> Shared<T> {
    fn get(
        &mut self,
        fingerprint: u128,
        numbers: usize,
        decode: impl Fn() -> Result<T, String> + Send + Sync + 'static,
    ) -> Arc<Lazy<T>> {
        let first = || match self.budget.spend(numbers) {
            true => Lazy::new(fingerprint, move || decode().map_err(damaged)),
            false => refused(damaged(TOO_MUCH)),
        };
        self.known.entry(fingerprint).or_insert_with(first).clone()
    }
}

fn refused<T>(error: Error) -> Arc<Lazy<T>> {
    Lazy::new(xxh3_128(error.to_string().as_bytes()), move || Err(error.clone()))
}

impl<'v> Meshes<'v> {
    pub(super) fn new(file: Json<'v>, budget: Budget) -> Self {
        Self {
            file,
            meshes: HashMap::default(),
            materials: HashMap::default(),
            geometries: Shared { known: HashMap::default(), budget },
            joined: Shared { known: HashMap::default(), budget },
        }
    }

    pub(super) fn get(
        &mut self,
        index: Json<'v>,
        accessors: &mut Accessors<'v>,
        import: &mut Import<'_>,
    ) -> Result<Rc<ReadMesh>> {
        let (index, written) = self.file.item("meshes", index)?;
        if let Some(known) = self.meshes.get(&index) {
            return Ok(known.clone());
        }
        let mut extras = Extras::of(written, import.types);
        let mut primitives = Vec::new();
        let mut surfaces = Vec::new();
        for primitive in written.list("primitives")? {
            let surface = match Surface::of(primitive, accessors) {
                Err(AccessorFault::Malformed(fault)) => return Err(fault),
                surface => surface.map_err(decode_error),
            };
            let attributes = surface
                .clone()
                .and_then(|surface| Attributes::of(primitive, surface, accessors).map_err(decode_error));
            let geometry = attributes.map_or_else(refused, |attributes| {
                let fingerprint = attributes.fingerprint();
                self.geometries
                    .get(fingerprint, attributes.numbers(), move || attributes.decode().map(Blob::new))
            });
            let mut own = Extras::of(primitive, import.types);
            extras.problems.append(&mut own.problems);
            extras.fill_from(&own.components);
            let material = primitive.get("material").and_then(|index| self.material(index, import));
            if let Some(material) = &material {
                extras.fill_from(&material.components);
            }
            primitives.push(Primitive { material: material.map(|read| read.material.clone()), geometry });
            surfaces.push(surface);
        }
        extras.problems.drain(..).for_each(|problem| import.report(problem));
        let model = Model {
            name: written.get("name").and_then(|name| name.value.as_text()).map(Arc::from),
            index,
            primitives: primitives.into(),
            joined: surfaces.into_iter().collect::<Result<_>>().map_or_else(refused, |all| self.join(all)),
        };
        Ok(self.meshes.entry(index).or_insert(Rc::new(ReadMesh { model, extras })).clone())
    }

    fn join(&mut self, surfaces: Vec<Surface>) -> Arc<Lazy<Mesh>> {
        let mut hasher = Xxh3::new();
        surfaces.iter().for_each(|surface| surface.hash(&mut hasher));
        let numbers = surfaces.iter().map(Surface::numbers).fold(0, usize::saturating_add);
        self.joined.get(hasher.digest128(), numbers, move || {
            let mut mesh = Mesh::default();
            surfaces.iter().try_for_each(|surface| surface.append_to(&mut mesh))?;
            Ok(mesh)
        })
    }

    fn material(&mut self, index: Json<'v>, import: &mut Import<'_>) -> Option<Rc<ReadMaterial>> {
        let (index, written) = rendering::or_warn("a material", self.file.item("materials", index), import)?;
        let read = || {
            let extras = Extras::of(written, import.types);
            extras.problems.into_iter().for_each(|problem| import.report(problem));
            let material = Arc::new(rendering::material(self.file, index, written, import));
            Rc::new(ReadMaterial { material, components: extras.components })
        };
        Some(self.materials.entry(index).or_insert_with(read).clone())
    }
}
