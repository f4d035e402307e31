//! The meshes and lights of glTF files. Kiln bakes which mesh an object has, and Bevy's loader reads it.

use std::f32::consts::PI;

use bevy::asset::{AsAssetId, AssetMut, VisitAssetDependencies};
use bevy::ecs::schedule::ScheduleConfigs;
use bevy::ecs::system::ScheduleSystem;
use bevy::gltf::{GltfMesh, GltfPrimitive};
use bevy::prelude::*;
use bevy::render::render_resource::Face;
use kiln_ecs::authoring::imported::{self, Appearance, HasLight, HasMesh, LightKind};
use kiln_ecs::prelude::{self as kiln, Baker, TransformUsage, baker};

use crate::files::{UsesFiles, asset_path};
use crate::host::Kiln;
use crate::mirror::{KilnEntity, Mirrored};
use crate::parts;

/// The reach of a light that has no limit in its file, as in Bevy's loader.
const DEFAULT_RANGE: f32 = 20.0;

/// A mesh of a glTF file.
#[derive(kiln::Component, Clone)]
#[component(name = "kiln_bevy.Model", requires = UsesFiles)]
pub(crate) struct Model {
    file: String,
    index: u32,
    name: Option<String>,
    /// Whether it is mirrored, which turns its triangles inside out.
    is_inverted: bool,
}

#[derive(kiln::Component, Clone)]
#[component(name = "kiln_bevy.Light")]
pub(crate) struct Light {
    kind: Beam,
    color: [f32; 3],
    intensity: f32,
    range: Option<f32>,
}

#[derive(kiln::Data, Clone, Copy)]
enum Beam {
    Directional,
    Point,
    Spot { inner_angle: f32, outer_angle: f32 },
}

fn is_hidden(baker: &Baker) -> bool {
    let mut lineage = std::iter::successors(Some(baker.object()), |&below| baker.parent(below));
    lineage.any(|node| baker.imported::<Appearance>(node).is_some_and(|shown| !shown.is_visible))
}

#[baker]
fn bake_model(_: &HasMesh, baker: &mut Baker) {
    let Some(mesh) = baker.imported::<imported::Model>(baker.object()).filter(|_| !is_hidden(baker)) else {
        return;
    };
    let model = Model {
        file: mesh.file().to_owned(),
        index: mesh.index() as u32,
        name: mesh.name().map(str::to_owned),
        is_inverted: baker.world_matrix(baker.object()).determinant() < 0.0,
    };
    baker.add(baker.entity(TransformUsage::RENDERABLE), model);
}

#[baker]
fn bake_light(_: &HasLight, baker: &mut Baker) {
    let Some(light) = baker.imported::<imported::Light>(baker.object()).filter(|_| !is_hidden(baker)) else {
        return;
    };
    let kind = match light.kind {
        LightKind::Directional => Beam::Directional,
        LightKind::Spot { inner_angle, outer_angle, .. } => Beam::Spot { inner_angle, outer_angle },
        _ => Beam::Point,
    };
    let light = Light { kind, color: light.color.into(), intensity: light.intensity, range: light.range };
    baker.add(baker.entity(TransformUsage::RENDERABLE), light);
}

pub(crate) fn systems() -> ScheduleConfigs<ScheduleSystem> {
    let can_draw = resource_exists::<Assets<Gltf>>.and_then(resource_exists::<Assets<StandardMaterial>>);
    ((load_files, draw_models, refresh_textures).chain().run_if(can_draw), draw_lights).into_configs()
}

/// The whole file is loaded once. Asking for each mesh by its label would parse the file once for each.
#[derive(Component)]
struct ModelFile(Handle<Gltf>);

impl AsAssetId for ModelFile {
    type Asset = Gltf;

    fn as_asset_id(&self) -> AssetId<Gltf> {
        self.0.id()
    }
}

/// Keeps the file's own material loaded for a part that is drawn with an inverted copy.
#[derive(Component)]
struct LoadedMaterial(#[expect(dead_code)] Handle<StandardMaterial>);

fn load_files(
    models: Query<(Entity, &KilnEntity, &Mirrored<Model>), Changed<Mirrored<Model>>>,
    kiln: NonSend<Kiln>,
    server: Res<AssetServer>,
    mut commands: Commands,
) {
    for (mirror, &KilnEntity(entity), model) in models {
        let file = asset_path(&kiln, entity, &model.file).map(|path| server.load(path));
        commands.entity(mirror).insert(ModelFile(file.unwrap_or_default()));
    }
}

fn draw_models(
    models: Query<(Entity, &Mirrored<Model>, &ModelFile), Or<(Changed<ModelFile>, AssetChanged<ModelFile>)>>,
    (files, file_meshes): (Res<Assets<Gltf>>, Res<Assets<GltfMesh>>),
    (mut meshes, mut materials): (ResMut<Assets<Mesh>>, ResMut<Assets<StandardMaterial>>),
    server: Res<AssetServer>,
    mut commands: Commands,
) {
    for (mirror, Mirrored(model), ModelFile(file)) in models {
        let mesh = files.get(file).and_then(|file| find_mesh(model, file, &file_meshes));
        let parts = mesh.into_iter().flat_map(|mesh| &mesh.primitives).filter_map(|primitive| {
            let loaded = load_material(primitive, file, &server)?;
            let shown = materials.get(&loaded).filter(|own| model.is_inverted && own.cull_mode.is_some());
            let inverted = shown.map(|own| StandardMaterial { cull_mode: Some(Face::Front), ..own.clone() });
            let material = inverted.map_or_else(|| loaded.clone(), |inverted| materials.add(inverted));
            let mesh = at_rest(&primitive.mesh, &mut meshes);
            Some((Mesh3d(mesh), MeshMaterial3d(material), LoadedMaterial(loaded)))
        });
        parts::replace::<Model>(&mut commands, mirror, parts);
    }
}

/// A save can renumber the meshes before Kiln has patched the entity, or after that has left its scene. So a name that
/// the file has counts for more than the index.
fn find_mesh<'a>(model: &Model, file: &Gltf, meshes: &'a Assets<GltfMesh>) -> Option<&'a GltfMesh> {
    let by_index = file.meshes.get(model.index as usize).and_then(|mesh| meshes.get(mesh));
    match &model.name {
        Some(name) if by_index.is_none_or(|mesh| mesh.name != *name) => {
            file.named_meshes.get(&**name).and_then(|mesh| meshes.get(mesh)).or(by_index)
        }
        _ => by_index,
    }
}

/// Bevy's loader puts a `StandardMaterial` beside each of the file's materials, with `/std` after its label.
fn load_material(
    primitive: &GltfPrimitive,
    file: &Handle<Gltf>,
    server: &AssetServer,
) -> Option<Handle<StandardMaterial>> {
    let own = primitive.material.as_ref().and_then(|material| material.path()?.label());
    let label = own.map_or_else(|| GltfAssetLabel::DefaultMaterial.to_string(), str::to_owned);
    Some(server.load(file.path()?.clone().with_label(format!("{label}/std"))))
}

/// Bevy cannot draw a skinned mesh without its joints, so such a mesh is copied without its skin.
fn at_rest(mesh: &Handle<Mesh>, meshes: &mut Assets<Mesh>) -> Handle<Mesh> {
    let skinned = meshes.get(mesh).filter(|mesh| mesh.contains_attribute(Mesh::ATTRIBUTE_JOINT_INDEX));
    let Some(skinned) = skinned.cloned() else { return mesh.clone() };
    let rigid = skinned.with_removed_attribute(Mesh::ATTRIBUTE_JOINT_INDEX);
    meshes.add(rigid.with_removed_attribute(Mesh::ATTRIBUTE_JOINT_WEIGHT))
}

/// Bevy goes on drawing the old texture when an image is saved at another size, until its material changes too.
fn refresh_textures(
    mut images: MessageReader<AssetEvent<Image>>,
    mut materials: ResMut<Assets<StandardMaterial>>,
    server: Res<AssetServer>,
) {
    for event in images.read() {
        if let AssetEvent::Modified { id: image } = *event
            && server.is_managed(image)
        {
            let users = materials.iter().filter(|(_, material)| {
                let mut uses_image = false;
                material.visit_dependencies(&mut |used| uses_image |= used == image.untyped());
                uses_image
            });
            for user in Vec::from_iter(users.map(|(user, _)| user)) {
                materials.get_mut(user).map(AssetMut::into_inner);
            }
        }
    }
}

fn draw_lights(lights: Query<(Entity, &Mirrored<Light>), Changed<Mirrored<Light>>>, mut commands: Commands) {
    for (mirror, light) in lights {
        let color = Color::from(LinearRgba::from_f32_array_no_alpha(light.color));
        // glTF gives candela, and Bevy takes lumens.
        let (intensity, range) = (light.intensity * 4.0 * PI, light.range.unwrap_or(DEFAULT_RANGE));
        match light.kind {
            Beam::Directional => {
                let sun = DirectionalLight { color, illuminance: light.intensity, ..default() };
                parts::replace::<Light>(&mut commands, mirror, [sun])
            }
            Beam::Point => parts::replace::<Light>(
                &mut commands,
                mirror,
                [PointLight { color, intensity, range, ..default() }],
            ),
            Beam::Spot { inner_angle, outer_angle } => {
                let spot = SpotLight { color, intensity, range, inner_angle, outer_angle, ..default() };
                parts::replace::<Light>(&mut commands, mirror, [spot])
            }
        };
    }
}
