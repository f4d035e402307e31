//! The materials of a file and their textures, each read once however many primitives use it.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use glam::{Affine2, Mat2, Vec2, Vec3, Vec4};
use kiln_ecs_base::data::Blob;
use kiln_ecs_base::diagnostic::{Result, json_text};
use xxhash_rust::xxh3::xxh3_128;

use super::accessor::Accessors;
use super::buffers::{inline_data, local_path};
use super::extras::Extras;
use super::rendering::or_warn;
use crate::formats::json::Json;
use crate::import::{Import, ImportedComponent};
use crate::imported::{AlphaMode, Lazy, Material, Texture, Wrap};
use crate::syntax::{Kind, Value};
use crate::value::Authoring;

pub(super) struct ReadMaterial {
    pub(super) material: Arc<Material>,
    /// What it gives to the nodes that use it.
    pub(super) components: Vec<ImportedComponent>,
    /// What is applied to each set of texture coordinates as it is decoded.
    pub(super) uv_transforms: [Affine2; 2],
}

/// An image's path, or its bytes.
type Image = (Option<String>, Option<Arc<Lazy<Blob<Vec<u8>>>>>);

pub(super) struct Materials<'v> {
    file: Json<'v>,
    known: HashMap<usize, Rc<ReadMaterial>>,
    images: HashMap<usize, Image>,
}

fn setting<T: Authoring>(owner: Option<Json<'_>>, key: &str, import: &mut Import<'_>) -> Option<T> {
    or_warn("a material's setting", owner?.optional(key), import)?
}

impl<'v> Materials<'v> {
    pub(super) fn new(file: Json<'v>) -> Self {
        Self { file, known: HashMap::default(), images: HashMap::default() }
    }

    pub(super) fn get(
        &mut self,
        index: Json<'v>,
        accessors: &Accessors<'v>,
        import: &mut Import<'_>,
    ) -> Option<Rc<ReadMaterial>> {
        let (index, written) = or_warn("a material", self.file.item("materials", index), import)?;
        if !self.known.contains_key(&index) {
            let extras = Extras::of(written, import.types);
            extras.problems.into_iter().for_each(|problem| import.report(problem));
            let mut material = self.read(index, written, accessors, import);
            let uv_transforms = [0, 1].map(|set| take_transform(&mut material, set));
            let read =
                ReadMaterial { material: Arc::new(material), components: extras.components, uv_transforms };
            self.known.insert(index, Rc::new(read));
        }
        self.known.get(&index).cloned()
    }

    fn read(
        &mut self,
        index: usize,
        written: Json<'v>,
        accessors: &Accessors<'v>,
        import: &mut Import<'_>,
    ) -> Material {
        let own = Some(written);
        let surface = written.get("pbrMetallicRoughness");
        let strength =
            setting(written.extension("KHR_materials_emissive_strength"), "emissiveStrength", import);
        let alpha_mode = match setting::<String>(own, "alphaMode", import).as_deref() {
            Some("MASK") => AlphaMode::Mask(setting(own, "alphaCutoff", import).unwrap_or(0.5)),
            Some("BLEND") => AlphaMode::Blend,
            _ => AlphaMode::Opaque,
        };
        let mut texture = |usage: Option<Json<'v>>, import: &mut Import<'_>| {
            let outcome = self.texture(usage?, accessors, import);
            or_warn("a texture", outcome, import)
        };
        let extensions = || written.get("extensions").into_iter().flat_map(Json::members);
        let mut extension_textures = BTreeMap::new();
        for usage in extensions().flat_map(Json::members).filter(|member| member.key.ends_with("Texture")) {
            extension_textures.extend(texture(Some(usage), import).map(|read| (usage.key.to_owned(), read)));
        }
        let mut material = Material {
            name: setting(own, "name", import),
            index,
            base_color: setting(surface, "baseColorFactor", import).unwrap_or(Vec4::ONE),
            metallic: setting(surface, "metallicFactor", import).unwrap_or(1.0),
            roughness: setting(surface, "roughnessFactor", import).unwrap_or(1.0),
            emissive: setting(own, "emissiveFactor", import).unwrap_or(Vec3::ZERO)
                * strength.unwrap_or(1.0_f32),
            alpha_mode,
            is_double_sided: setting(own, "doubleSided", import).unwrap_or(false),
            base_color_texture: texture(surface.and_then(|it| it.get("baseColorTexture")), import),
            metallic_roughness_texture: texture(
                surface.and_then(|it| it.get("metallicRoughnessTexture")),
                import,
            ),
            normal_texture: texture(written.get("normalTexture"), import),
            occlusion_texture: texture(written.get("occlusionTexture"), import),
            emissive_texture: texture(written.get("emissiveTexture"), import),
            is_unlit: written.extension("KHR_materials_unlit").is_some(),
            extension_textures,
            extensions: extensions()
                .map(|extension| (extension.key.to_owned(), to_json(extension.value)))
                .collect(),
        };
        // An exporter that writes both models has made a better conversion than this. Some leave an empty one.
        let has_fallback = surface.is_some_and(|surface| surface.members().next().is_some());
        if let older @ Some(_) =
            written.extension("KHR_materials_pbrSpecularGlossiness").filter(|_| !has_fallback)
        {
            material.base_color = setting(older, "diffuseFactor", import).unwrap_or(Vec4::ONE);
            material.base_color_texture = material.extension_textures.get("diffuseTexture").cloned();
            material.metallic = 0.0;
            material.roughness = 1.0 - setting(older, "glossinessFactor", import).unwrap_or(1.0_f32);
        }
        material
    }

    fn texture(
        &mut self,
        usage: Json<'v>,
        accessors: &Accessors<'v>,
        import: &Import<'_>,
    ) -> Result<Texture> {
        const NEAREST: u32 = 9728;
        const CLAMP_TO_EDGE: u32 = 33071;
        const MIRRORED_REPEAT: u32 = 33648;
        let (index, texture) = self.file.item("textures", usage.require("index")?)?;
        // The extensions for WebP, KTX and the like each name an image of their own.
        let mut extensions = texture.get("extensions").into_iter().flat_map(Json::members);
        let in_extension = extensions.find_map(|extension| extension.get("source"));
        let source = texture.require("source").or_else(|missing| in_extension.ok_or(missing))?;
        let (image_index, written) = self.file.item("images", source)?;
        let (image, embedded) = match self.images.entry(image_index) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(place) => place.insert(read_image(written, accessors, import)?).clone(),
        };
        import.reserve(image.as_ref().map_or(0, String::len) as u64, &usage.spot())?;
        let sampler = texture.get("sampler").map(|index| self.file.item("samplers", index)).transpose()?;
        let code = |key| sampler.map_or(Ok(None), |(_, sampler)| sampler.optional::<u32>(key));
        let wrap = |key| {
            code(key).map(|code| match code {
                Some(CLAMP_TO_EDGE) => Wrap::Clamp,
                Some(MIRRORED_REPEAT) => Wrap::Mirror,
                _ => Wrap::Repeat,
            })
        };
        let transform = usage.extension("KHR_texture_transform");
        let uv_set = transform.and_then(|transform| transform.get("texCoord")).or(usage.get("texCoord"));
        Ok(Texture {
            index,
            image_index,
            image,
            uv_set: uv_set.map_or(Ok(0), Json::decode)?,
            transform: transform.map_or(Ok(Affine2::IDENTITY), read_transform)?,
            strength: usage.get("scale").or(usage.get("strength")).map_or(Ok(1.0), Json::decode)?,
            wrap: [wrap("wrapS")?, wrap("wrapT")?],
            is_pixelated: code("magFilter")? == Some(NEAREST),
            embedded,
        })
    }
}

fn read_image<'v>(written: Json<'v>, accessors: &Accessors<'v>, import: &Import<'_>) -> Result<Image> {
    let uri = written.get("uri");
    let bytes = match uri {
        Some(uri) => inline_data(uri),
        None => written.get("bufferView").map(|index| accessors.view(index)).transpose(),
    };
    // A damaged image is an error only for a baker that asks for its bytes.
    let embedded = bytes.transpose().map(|bytes| -> Result<_> {
        import.reserve(bytes.as_deref().map_or(0, <[u8]>::len) as u64, &written.spot())?;
        let fingerprint = bytes.as_deref().map_or(0, xxh3_128);
        Ok(Lazy::new(fingerprint, move || Ok(Blob::new(bytes.clone()?.to_vec()))))
    });
    let path = uri.map(Json::text).transpose()?.and_then(local_path);
    Ok((path.map(|path| written.spot().source().path_from_scene(&path)), embedded.transpose()?))
}

fn read_transform(written: Json<'_>) -> Result<Affine2> {
    let scale = written.optional("scale")?.unwrap_or(Vec2::ONE);
    // The turn is anticlockwise in an image, where y is down.
    let (sine, cosine) = libm::sincosf(written.optional("rotation")?.unwrap_or(0.0));
    let (across, down) = (Vec2::new(cosine, -sine) * scale.x, Vec2::new(sine, cosine) * scale.y);
    Ok(Affine2::from_cols(across, down, written.optional("offset")?.unwrap_or(Vec2::ZERO)))
}

/// Takes the transform of the first texture that uses the coordinates `set`, and leaves each texture only what differs.
fn take_transform(material: &mut Material, set: u32) -> Affine2 {
    let textures = [
        &mut material.base_color_texture,
        &mut material.normal_texture,
        &mut material.metallic_roughness_texture,
        &mut material.emissive_texture,
        &mut material.occlusion_texture,
    ];
    let textures = textures.into_iter().flatten().chain(material.extension_textures.values_mut());
    let mut transforms = textures.filter(|it| it.uv_set == set).map(|it| &mut it.transform).peekable();
    let first =
        transforms.peek().map(|first| **first).filter(|first| Mat2::determinant(&first.matrix2).is_normal());
    let Some(first) = first else { return Affine2::IDENTITY };
    transforms.for_each(|own| *own = if *own == first { Affine2::IDENTITY } else { *own * first.inverse() });
    first
}

fn to_json(value: &Value<'_>) -> String {
    let joined = |parts: Vec<String>| parts.join(", ");
    match &value.kind {
        Kind::Bool(truth) => truth.to_string(),
        Kind::Number(digits) => digits.to_string(),
        Kind::Text(text) => json_text(text),
        Kind::List(items) => format!("[{}]", joined(items.iter().map(to_json).collect())),
        Kind::Map(entries) => {
            let entries =
                entries.iter().map(|entry| format!("{}: {}", json_text(&entry.key), to_json(&entry.value)));
            format!("{{{}}}", joined(entries.collect()))
        }
        _ => "null".to_owned(),
    }
}
