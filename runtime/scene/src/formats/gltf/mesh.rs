//! The meshes of a file, each read once however many nodes use it.

use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use glam::Affine2;
use kiln_ecs_base::data::Blob;
use kiln_ecs_base::diagnostic::{Error, Result};
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use super::accessor::{AccessorFault, Accessors, Allowance, TOO_MUCH};
use super::deformation::NodeDeformation;
use super::extras::Extras;
use super::geometry::{Attributes, Surface, damaged, decode_error};
use super::materials::Materials;
use crate::formats::json::Json;
use crate::import::Import;
use crate::imported::{Geometry, Lazy, Mesh, Model, Primitive};
use crate::syntax::{Kind, Value};

/// A mesh is read again for each node that deforms it in another way.
const COST_OF_PRIMITIVE: u64 = 1024;
/// What each value in the mesh's JSON is charged then, which bounds the time too.
const COST_OF_VALUE: u64 = 128;

/// A mesh, and the components that it and its materials give to its nodes.
pub(super) struct ReadMesh {
    pub(super) model: Model,
    pub(super) extras: Extras,
}

pub(super) struct Meshes<'v> {
    file: Json<'v>,
    /// By index, and by the fingerprint of what the node does to the mesh.
    meshes: HashMap<(usize, u128), Rc<ReadMesh>>,
    /// The indices among those keys.
    seen: HashSet<usize>,
    materials: Materials<'v>,
    geometries: Shared<Blob<Geometry>>,
    joined: Shared<Mesh>,
}

/// Values by their fingerprint. Each is taken from the allowance when it is first read, so which values are refused
/// never depends on the order in which bakers ask.
struct Shared<T> {
    known: HashMap<u128, Arc<Lazy<T>>>,
    allowance: Allowance,
}

impl<T> Shared<T> {
    fn get(
        &mut self,
        fingerprint: u128,
        numbers: usize,
        decode: impl Fn() -> Result<T, String> + Send + Sync + 'static,
    ) -> Arc<Lazy<T>> {
        let first = || match self.allowance.spend(numbers) {
            true => Lazy::new(fingerprint, move || decode().map_err(damaged)),
            false => refused(damaged(TOO_MUCH)),
        };
        self.known.entry(fingerprint).or_insert_with(first).clone()
    }
}

fn cost_of_rereading(value: &Value<'_>) -> u64 {
    let inner = match &value.kind {
        Kind::Text(text) | Kind::Number(text) => text.len() as u64,
        Kind::List(items) => items.iter().map(cost_of_rereading).sum(),
        Kind::Map(entries) => {
            entries.iter().map(|entry| entry.key.len() as u64 + cost_of_rereading(&entry.value)).sum()
        }
        _ => 0,
    };
    COST_OF_VALUE + inner
}

fn refused<T>(error: Error) -> Arc<Lazy<T>> {
    Lazy::new(xxh3_128(error.to_string().as_bytes()), move || Err(error.clone()))
}

impl<'v> Meshes<'v> {
    pub(super) fn new(file: Json<'v>, allowance: Allowance) -> Self {
        Self {
            file,
            meshes: HashMap::default(),
            seen: HashSet::default(),
            materials: Materials::new(file),
            geometries: Shared { known: HashMap::default(), allowance },
            joined: Shared { known: HashMap::default(), allowance },
        }
    }

    /// The memory that the meshes take once bakers have asked for all of them. `whole` was the allowance at the start.
    pub(super) fn cost(&self, whole: Allowance) -> u64 {
        self.geometries.allowance.cost_since(whole) + self.joined.allowance.cost_since(whole)
    }

    pub(super) fn get(
        &mut self,
        index: Json<'v>,
        node: NodeDeformation,
        accessors: &mut Accessors<'v>,
        import: &mut Import<'_>,
    ) -> Result<Rc<ReadMesh>> {
        let (index, written) = self.file.item("meshes", index)?;
        let key = (index, node.fingerprint);
        if let Some(known) = self.meshes.get(&key) {
            return Ok(known.clone());
        }
        if !self.seen.insert(index) {
            import.reserve(cost_of_rereading(written.value), &written.spot())?;
        }
        let node = Arc::new(node);
        let weights: Vec<f64> = written.optional("weights")?.unwrap_or_default();
        let mut extras = Extras::of(written, import.types);
        let mut primitives = Vec::new();
        let mut surfaces = Vec::new();
        for primitive in written.list("primitives")? {
            import.reserve(COST_OF_PRIMITIVE, &primitive.spot())?;
            let material =
                primitive.get("material").and_then(|index| self.materials.get(index, accessors, import));
            let uv_transforms = material.as_ref().map_or([Affine2::IDENTITY; 2], |read| read.uv_transforms);
            let surface = match Surface::of(primitive, &weights, &node, accessors) {
                Err(AccessorFault::Malformed(fault)) => return Err(fault),
                surface => surface.map_err(decode_error),
            };
            let attributes = surface.clone().and_then(|surface| {
                Attributes::of(primitive, surface, uv_transforms, accessors).map_err(decode_error)
            });
            let geometry = attributes.map_or_else(refused, |attributes| {
                let fingerprint = attributes.fingerprint();
                self.geometries
                    .get(fingerprint, attributes.numbers(), move || attributes.decode().map(Blob::new))
            });
            let mut own = Extras::of(primitive, import.types);
            extras.problems.append(&mut own.problems);
            extras.fill_from(&own.components);
            if let Some(material) = &material {
                extras.fill_from(&material.components);
            }
            primitives.push(Primitive { material: material.map(|read| read.material.clone()), geometry });
            surfaces.push(surface);
        }
        let texts = extras.components.iter().map(|component| component.text.len() as u64);
        import.reserve(texts.sum(), &written.spot())?;
        extras.problems.drain(..).for_each(|problem| import.report(problem));
        let model = Model {
            file: import.source().own_path_from_scene(),
            name: written.get("name").and_then(|name| name.value.as_text()).map(Arc::from),
            index,
            primitives: primitives.into(),
            joined: surfaces.into_iter().collect::<Result<_>>().map_or_else(refused, |all| self.join(all)),
        };
        Ok(self.meshes.entry(key).or_insert(Rc::new(ReadMesh { model, extras })).clone())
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
}
