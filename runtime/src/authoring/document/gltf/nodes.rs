//! The nodes of a glTF scene as objects.

use std::any::TypeId;
use std::sync::Arc;

use foldhash::HashMap;
use glam::{Mat3, Mat4, Quat, Vec3, Vec4};

use super::accessor::{AccessorFault, Accessors};
use super::extras::Extras;
use super::json::Json;
use super::{animation, mesh};
use crate::authoring::document::revision::{ListPart, ReadObject, Revision};
use crate::authoring::document::{Definition, FileContext, Written, path_of_names};
use crate::authoring::handles::FileId;
use crate::authoring::imported::{Animated, Animation, Imported, Mesh, unit_quaternion};
use crate::authoring::limits::{MAX_DEPTH, MAX_OBJECTS, too_deep, too_many};
use crate::authoring::pose::Rotation;
use crate::authoring::report::Report;
use crate::authoring::syntax::Fault;
use crate::diagnostic::{Diagnostic, Place};

pub(super) fn read_scene<'v>(
    file: Json<'v>,
    mut accessors: Accessors<'v>,
    source: FileContext<'v>,
) -> Result<Revision, Fault> {
    let scene = match file.get("scene") {
        Some(index) => Some(file.item("scenes", index)?.1),
        None => file.list("scenes")?.next(),
    };
    let mut report = Report::default();
    let warning = |message| report.add(Diagnostic::warning(message).at(Place::whole_file(source.path)));
    let animations = animation::read(file, &mut accessors, warning)?;
    let is_placed = vec![false; file.list("nodes")?.len()];
    if is_placed.len() as u64 > MAX_OBJECTS {
        return Err(file.fault(too_many()));
    }
    let mut reader = Nodes {
        file,
        source,
        accessors,
        animations,
        meshes: HashMap::default(),
        is_placed,
        open: Vec::new(),
        report,
    };
    let mut objects = scene.map_or(Ok(Vec::new()), |scene| reader.children(scene, "nodes"))?;
    // A model is often several nodes side by side, and a prefab has one root.
    if source.file != FileId::SCENE && objects.len() != 1 {
        objects = vec![ListPart::Read(ReadObject { children: objects, ..ReadObject::default() })];
    }
    Ok(Revision { objects: vec![objects], objects_read: reader.is_placed.len(), report: reader.report })
}

struct Nodes<'v> {
    file: Json<'v>,
    source: FileContext<'v>,
    accessors: Accessors<'v>,
    animations: HashMap<usize, Vec<Animation>>,
    meshes: HashMap<usize, Result<Arc<Mesh>, String>>,
    is_placed: Vec<bool>,
    /// The names of the node that is being read and its ancestors, outermost first.
    open: Vec<Option<&'v str>>,
    report: Report,
}

impl<'v> Nodes<'v> {
    fn children(&mut self, parent: Json<'v>, key: &str) -> Result<Vec<ListPart>, Fault> {
        let mut children = Vec::new();
        for index in parent.list(key)? {
            let (at, node) = self.file.item("nodes", index)?;
            if std::mem::replace(&mut self.is_placed[at], true) {
                return Err(index.fault(format!("node {at} is in a cycle, or has two parents")));
            } else if self.open.len() == MAX_DEPTH as usize {
                return Err(index.fault(too_deep()));
            }
            self.open.push(node.get("name").map(Json::text).transpose()?);
            let definition = self.definition(at, node).map_err(|mut fault| {
                *fault.diagnostic = fault.diagnostic.in_object(self.path());
                fault
            })?;
            children.push(ListPart::Read(ReadObject {
                definition,
                children: self.children(node, "children")?,
                ..ReadObject::default()
            }));
            self.open.pop();
        }
        Ok(children)
    }

    fn path(&self) -> String {
        path_of_names(self.open.iter().rev().copied())
    }

    #[inline(never)] // Keeps the frames of the recursion small.
    fn definition(&mut self, at: usize, node: Json<'v>) -> Result<Definition, Fault> {
        node.value.entries().ok_or_else(|| node.fault(format!("node {at} is not an object")))?;
        let (position, rotation, scale) = match node.get("matrix") {
            Some(matrix) => decompose(matrix)?,
            None => (node.optional("translation")?, node.optional("rotation")?, node.optional("scale")?),
        };
        let mesh = node.get("mesh").map(|index| self.mesh(index)).transpose()?;
        let animations = self.animations.remove(&at).unwrap_or_default();
        let mut extras = Extras::of(node, self.source.registry);
        if let Some(of_type) = self.source.registry.index_of(TypeId::of::<Animated>())
            && !animations.is_empty()
            && extras.components.iter().all(|written| written.of_type != of_type)
        {
            extras.components.push(Written { of_type, text: "()".into(), offset: None });
        }
        for problem in extras.problems {
            self.report.add(problem.at(Place::whole_file(self.source.path)).in_object(self.path()));
        }
        Ok(Definition {
            name: self.open.last().copied().flatten().map(Arc::from),
            id: extras.id.map(Arc::from),
            position,
            rotation: rotation.map(|lanes| Rotation::Quaternion(unit_quaternion(lanes).to_array())),
            scale,
            components: extras.components.into(),
            imported: (mesh.is_some() || !animations.is_empty())
                .then(|| Arc::new(Imported { mesh, animations })),
            ..Definition::default()
        })
    }

    fn mesh(&mut self, index: Json<'v>) -> Result<Result<Arc<Mesh>, String>, Fault> {
        let (at, written) = self.file.item("meshes", index)?;
        if let Some(known) = self.meshes.get(&at) {
            return Ok(known.clone());
        }
        let mesh = match mesh::read(written, &mut self.accessors) {
            Ok(mesh) => Ok(Arc::new(mesh)),
            Err(AccessorFault::Compressed(extension)) => {
                Err(format!("the mesh is compressed with `{extension}`"))
            }
            Err(AccessorFault::Malformed(fault)) => return Err(fault),
        };
        self.meshes.insert(at, mesh.clone());
        Ok(mesh)
    }
}

/// The translation, rotation and scale of a matrix. A mirror goes into the scale along x.
fn decompose(written: Json<'_>) -> Result<(Option<Vec3>, Option<Vec4>, Option<Vec3>), Fault> {
    let matrix = Mat4::from_cols_array(&written.decode()?);
    let linear = Mat3::from_mat4(matrix);
    let mut axes = [linear.x_axis, linear.y_axis, linear.z_axis];
    let mut scale = Vec3::from_array(axes.map(Vec3::length));
    if !scale.is_finite() {
        return Err(written.fault("the matrix is too large to take apart"));
    }
    axes = axes.map(Vec3::normalize_or_zero);
    if axes[0].cross(axes[1]).dot(axes[2]) < 0.0 {
        scale.x = -scale.x;
        axes[0] = -axes[0];
    }
    // An axis that is scaled to nothing has no direction of its own.
    for (axis, next, last) in [(0, 1, 2), (1, 2, 0), (2, 0, 1)] {
        if axes[axis] == Vec3::ZERO {
            let across =
                |one: Vec3| one.try_normalize().map_or(Vec3::AXES[axis], |one| one.any_orthonormal_vector());
            axes[axis] = axes[next]
                .cross(axes[last])
                .try_normalize()
                .unwrap_or_else(|| across(axes[next] + axes[last]));
        }
    }
    let rotation = Quat::from_mat3(&Mat3::from_cols(axes[0], axes[1], axes[2]));
    Ok((Some(matrix.w_axis.truncate()), Some(rotation.into()), Some(scale)))
}
