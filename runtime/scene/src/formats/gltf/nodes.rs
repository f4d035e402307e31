//! The nodes of a glTF scene as objects.

use foldhash::HashMap;
use kiln_ecs_base::diagnostic::{Error, Result};

use super::accessor::{AccessorFault, Accessors};
use super::deformation::NodeDeformation;
use super::extras::Extras;
use super::geometry::decode_error;
use super::mesh::Meshes;
use super::pose::{INSTANCING, WorldMatrices};
use super::rendering::{self, LIGHTS, or_warn};
use super::{animation, pose};
use crate::document::path_of_names;
use crate::formats::json::Json;
use crate::import::{Import, ImportedObject};
use crate::imported::{Animated, Animation, Appearance, HasCamera, HasLight, HasMesh};
use crate::limits::{MAX_DEPTH, MAX_OBJECTS, too_deep, too_many};

pub(super) fn read_scene<'v>(
    file: Json<'v>,
    mut accessors: Accessors<'v>,
    import: &mut Import<'_>,
) -> Result<ImportedObject> {
    let scene = match file.get("scene") {
        Some(index) => Some(file.item("scenes", index)?.1),
        None => file.list("scenes")?.next(),
    };
    let animations = animation::read(file, &mut accessors, import)?;
    let nodes = file.list("nodes")?.len();
    if nodes as u64 > MAX_OBJECTS {
        return Err(file.fault(too_many()));
    }
    let mut root = ImportedObject::new(scene.unwrap_or(file).spot());
    let extras = scene.map(|scene| Extras::of(scene, import.types)).unwrap_or_default();
    root.components = extras.components;
    root.problems = extras.problems;
    let mut reader = Nodes {
        file,
        import,
        meshes: Meshes::new(file, accessors.allowance),
        accessors,
        animations,
        is_visited: vec![false; nodes],
        objects: nodes,
        open: Vec::new(),
        world: WorldMatrices::new(file),
    };
    match scene {
        Some(scene) => root.children = reader.children(scene, "nodes")?,
        // A file without scenes is a library, and all its trees are taken.
        None => {
            let parents = pose::parents(file)?;
            for (at, node) in file.list("nodes")?.enumerate().filter(|(at, _)| !parents.contains_key(at)) {
                root.children.push(reader.tree(at, node, node)?);
            }
        }
    }
    let decoded = reader.accessors.cost() + reader.meshes.cost(reader.accessors.allowance);
    import.reserve(decoded, &file.spot())?;
    Ok(root)
}

struct Nodes<'v, 'i, 's> {
    file: Json<'v>,
    import: &'i mut Import<'s>,
    accessors: Accessors<'v>,
    animations: HashMap<usize, Vec<Animation>>,
    meshes: Meshes<'v>,
    is_visited: Vec<bool>,
    /// The number of the file's nodes, plus the GPU instances so far.
    objects: usize,
    /// The names of the node that is being read and its ancestors, outermost first.
    open: Vec<Option<&'v str>>,
    world: WorldMatrices<'v>,
}

impl<'v> Nodes<'v, '_, '_> {
    fn children(&mut self, parent: Json<'v>, key: &str) -> Result<Vec<ImportedObject>> {
        let mut children = Vec::new();
        for index in parent.list(key)? {
            let (at, node) = self.file.item("nodes", index)?;
            children.push(self.tree(at, node, index)?);
        }
        Ok(children)
    }

    /// The node `at` with its descendants. It is listed at `index`.
    fn tree(&mut self, at: usize, node: Json<'v>, index: Json<'v>) -> Result<ImportedObject> {
        if std::mem::replace(&mut self.is_visited[at], true) {
            return Err(index.fault(format!("node {at} is in a cycle, or has two parents")));
        } else if self.open.len() == MAX_DEPTH as usize {
            return Err(index.fault(too_deep()));
        }
        self.open.push(node.get("name").map(Json::text).transpose()?);
        let mut object = self.object(at, node).map_err(|error| self.in_object(&error))?;
        object.children.extend(self.children(node, "children")?);
        self.open.pop();
        Ok(object)
    }

    fn in_object(&self, error: &Error) -> Error {
        let path = path_of_names(self.open.iter().rev().copied());
        let problems = error.diagnostics().iter().map(|problem| problem.clone().in_object(&path));
        Error::from_diagnostics(error.kind(), problems.collect())
    }

    #[inline(never)] // Keeps the frames of the recursion small.
    fn object(&mut self, at: usize, node: Json<'v>) -> Result<ImportedObject> {
        node.value.entries().ok_or_else(|| node.fault(format!("node {at} is not an object")))?;
        let mut object = ImportedObject::new(node.spot());
        object.name = self.open.last().copied().flatten().map(str::to_owned);
        let mut extras = Extras::of(node, self.import.types);
        let mesh = node.get("mesh").map(|index| {
            let deformation =
                NodeDeformation::of(self.file, (at, node), &mut self.world, &mut self.accessors);
            let deformation =
                or_warn("a skin", deformation.map_err(decode_error), self.import).unwrap_or_default();
            self.meshes.get(index, deformation, &mut self.accessors, self.import)
        });
        let mesh = mesh.transpose()?;
        if let Some(mesh) = &mesh {
            extras.fill_from(&mesh.extras.components);
        }
        object.components = extras.components;
        if let Some(mesh) = mesh {
            object.attach_with_marker(mesh.model.clone(), &HasMesh);
        }
        self.import.reserve(object.cost(), &object.spot)?;
        if let Some(extension) = node.extension(INSTANCING) {
            self.move_to_instances(extension, &mut object)?;
        }
        object.id = extras.id;
        object.problems = extras.problems;
        pose::read(node, &mut object)?;
        if let Some(animations) = self.animations.remove(&at) {
            object.attach_with_marker(animations, &Animated);
        }
        if node.extension("KHR_node_visibility").map(|it| it.optional("visible")).transpose()?
            == Some(Some(false))
        {
            object.attach(Appearance { is_visible: false, ..Appearance::default() });
        }
        let light = node.extension(LIGHTS).map(|usage| rendering::light(self.file, usage));
        if let Some(light) = light.and_then(|light| or_warn("a light", light, self.import)) {
            self.import.reserve(light.name.as_ref().map_or(0, String::len) as u64, &object.spot)?;
            object.attach_with_marker(light, &HasLight);
        }
        let camera = node.get("camera").map(|index| rendering::camera(self.file, index));
        if let Some(camera) = camera.and_then(|camera| or_warn("a camera", camera, self.import)) {
            self.import.reserve(camera.name.as_ref().map_or(0, String::len) as u64, &object.spot)?;
            object.attach_with_marker(camera, &HasCamera);
        }
        Ok(object)
    }

    /// Gives `object` a child for each instance, which takes over its name, mesh and components.
    fn move_to_instances(&mut self, extension: Json<'v>, object: &mut ImportedObject) -> Result<()> {
        let poses = match pose::instances(extension, &mut self.accessors) {
            Ok(poses) => poses,
            Err(AccessorFault::Malformed(fault)) => return Err(fault),
            Err(AccessorFault::Compressed(by)) => {
                self.import.report(
                    extension.spot().warning(format!("instances compressed with `{by}` are left out")),
                );
                return Ok(());
            }
        };
        self.objects += poses.len();
        if self.objects as u64 > MAX_OBJECTS {
            return Err(extension.fault(too_many()));
        }
        self.import.reserve(object.cost().saturating_mul(poses.len() as u64), &extension.spot())?;
        let instance = std::mem::replace(object, ImportedObject::new(extension.spot()));
        object.name.clone_from(&instance.name);
        object.children.extend(poses.into_iter().map(|pose| ImportedObject {
            position: Some(pose.position),
            rotation: Some(pose.rotation),
            scale: Some(pose.scale),
            ..instance.clone()
        }));
        Ok(())
    }
}
