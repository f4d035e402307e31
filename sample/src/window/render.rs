//! Drawing the sea, the animals and the scenery, with one instanced call for each look or part of a mesh.

use std::collections::HashMap;

use kiln_ecs::Blob;
use kiln_ecs::authoring::imported::Geometry;
use kiln_ecs::math::{Mat4, Vec3};
use macroquad::miniquad::{
    Bindings, BufferId, BufferLayout, BufferSource, BufferType, BufferUsage, Comparison, FilterMode,
    MipmapFilterMode, PassAction, Pipeline, PipelineParams, RenderingBackend, ShaderMeta, ShaderSource,
    TextureId, TextureWrap, UniformBlockLayout, UniformDesc, UniformType, UniformsSource, VertexAttribute,
    VertexFormat, VertexStep,
};
use macroquad::texture::Texture2D;

use super::camera::Camera;
use super::mesh::Mesh;
use super::triangles;
use sample::look::{Look, Shape};
use sample::scenery::{Edge, Part};

/// The length of a mesh of size one.
pub const UNIT_LENGTH: f32 = 1.6;

/// Fish that come in greater numbers than this get the eight-triangle mesh.
const MOST_DETAILED_FISH: usize = 2000;

/// One animal or piece of scenery, as the vertex shader reads it.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Instance {
    side: Vec3,
    /// From 0 to 1. Sets the tail's phase and the skin's brightness.
    variation: f32,
    up: Vec3,
    forward: Vec3,
    place: Vec3,
}

impl Instance {
    /// `identity` must stay the same from frame to frame.
    pub fn new(matrix: &Mat4, identity: u32) -> Self {
        Self {
            side: matrix.x_axis.truncate(),
            variation: (identity.wrapping_mul(0x9E37_79B9) >> 8) as f32 / (1 << 24) as f32,
            up: matrix.y_axis.truncate(),
            forward: matrix.z_axis.truncate(),
            place: matrix.w_axis.truncate(),
        }
    }
}

struct Model {
    vertices: BufferId,
    indices: BufferId,
    index_count: i32,
}

/// A blob on the graphics card.
struct Uploaded {
    /// Keeps the address that it is known by from being used again.
    _geometry: Blob<Geometry>,
    /// Few enough corners each for 16-bit indices, which every driver has.
    pieces: Vec<Model>,
    is_in_use: bool,
}

pub struct Renderer {
    sea: Pipeline,
    screen: Model,
    animal: Pipeline,
    fry: Model,
    fish: Model,
    shark: Model,
    scenery: Pipeline,
    /// The texture of scenery that has none.
    white: TextureId,
    /// By the address of the geometry.
    uploaded: HashMap<usize, Uploaded>,
    instances: BufferId,
}

type Gl<'a> = &'a mut dyn RenderingBackend;

/// Runs `work` on the window's graphics context, after whatever macroquad has queued.
#[expect(unsafe_code, reason = "instancing is only in macroquad's lower layer")]
fn with_gl<R>(work: impl FnOnce(Gl) -> R) -> R {
    // SAFETY: the context must have one user at a time. It is borrowed only until `work` returns, and no
    // closure in this file calls macroquad, which itself checks that this is the window's thread.
    let mut context = unsafe { macroquad::window::get_internal_gl() };
    context.flush();
    work(context.quad_context)
}

impl Renderer {
    pub fn new() -> kiln_ecs::Result<Self> {
        with_gl(|gl| {
            let [fry, fish, shark] = [Mesh::fry(), Mesh::fish(), Mesh::shark()]
                .map(|mesh| Model::new(gl, &mesh.vertices, &mesh.indices));
            Ok(Self {
                sea: sea_pipeline(gl)?,
                screen: Model::new(
                    gl,
                    &[[-1.0_f32, -1.0], [1.0, -1.0], [-1.0, 1.0], [1.0, 1.0]],
                    &[0, 1, 2, 1, 3, 2],
                ),
                animal: animal_pipeline(gl)?,
                fry,
                fish,
                shark,
                scenery: scenery_pipeline(gl)?,
                white: gl.new_texture_from_rgba8(1, 1, &[u8::MAX; 4]),
                uploaded: HashMap::new(),
                instances: instance_buffer(gl, 1),
            })
        })
    }

    /// Starts a frame with the water, the sea bed and the surface.
    pub fn draw_sea(&self, camera: &Camera, time: f32) {
        #[repr(C)]
        struct Uniforms([f32; 16], [f32; 2], [f32; 4]);
        let middle = camera.focus.y;
        let eye = camera.eye().y;
        let bed = (middle - camera.radius * 0.75).min(eye - camera.radius * 0.2);
        let surface = (middle + camera.radius).max(eye + camera.radius * 0.2);
        let sea = [bed, surface, camera.visibility(), time];
        let uniforms = Uniforms(camera.view_to_world().to_cols_array(), camera.half_extent().into(), sea);
        with_gl(|gl| {
            gl.begin_default_pass(PassAction::Clear { color: None, depth: Some(1.0), stencil: None });
            gl.apply_pipeline(&self.sea);
            self.screen.draw(gl, &[], None, UniformsSource::table(&uniforms), 1);
        });
    }

    pub fn draw_animals(&mut self, camera: &Camera, time: f32, look: &Look, instances: &[Instance]) {
        #[repr(C)]
        struct Uniforms([f32; 16], [f32; 4], [f32; 4], [f32; 2]);
        let model = match look.shape {
            Shape::Shark => &self.shark,
            Shape::Fish if instances.len() > MOST_DETAILED_FISH => &self.fry,
            Shape::Fish => &self.fish,
        };
        let uniforms = Uniforms(
            camera.world_to_clip().to_cols_array(),
            camera.eye().extend(camera.visibility()).into(),
            look.color.extend(look.size * UNIT_LENGTH).into(),
            // Large animals beat their tails slowly.
            [time, 18.0 / look.size.max(0.5).sqrt()],
        );
        with_gl(|gl| {
            fill(gl, &mut self.instances, instances);
            gl.begin_default_pass(PassAction::Nothing);
            gl.apply_pipeline(&self.animal);
            model.draw(gl, &[self.instances], None, UniformsSource::table(&uniforms), instances.len());
        });
    }

    pub fn draw_scenery(
        &mut self,
        camera: &Camera,
        time: f32,
        part: &Part,
        texture: Option<&Texture2D>,
        instances: &[Instance],
    ) {
        #[repr(C)]
        struct Uniforms([f32; 16], [f32; 4], [f32; 3], f32, [f32; 2]);
        let eye = camera.eye().extend(camera.visibility());
        let sampling = part.skin.as_ref().map_or([0.0; 2], |skin| [skin.uses_second_uvs.into(), skin.cutoff]);
        let uniforms =
            Uniforms(camera.world_to_clip().to_cols_array(), eye.into(), part.color.into(), time, sampling);
        let texture = texture.map_or(self.white, Texture2D::raw_miniquad_id);
        with_gl(|gl| {
            if let Some(skin) = &part.skin {
                let [across, down] = skin.edges.map(|edge| match edge {
                    Edge::Repeat => TextureWrap::Repeat,
                    Edge::Mirror => TextureWrap::Mirror,
                    Edge::Clamp => TextureWrap::Clamp,
                });
                gl.texture_set_wrap(texture, across, down);
                let filter = if skin.is_pixelated { FilterMode::Nearest } else { FilterMode::Linear };
                gl.texture_set_filter(texture, filter, MipmapFilterMode::None);
            }
            let address = std::ptr::from_ref::<Geometry>(&part.geometry).addr();
            let uploaded = self.uploaded.entry(address).or_insert_with(|| Uploaded::new(gl, &part.geometry));
            uploaded.is_in_use = true;
            fill(gl, &mut self.instances, instances);
            for piece in &uploaded.pieces {
                gl.begin_default_pass(PassAction::Nothing);
                gl.apply_pipeline(&self.scenery);
                piece.draw(
                    gl,
                    &[self.instances],
                    Some(texture),
                    UniformsSource::table(&uniforms),
                    instances.len(),
                );
            }
        });
    }

    /// Frees the meshes that have not been drawn since the last call, as after a reload.
    pub fn free_unused(&mut self) {
        for (_, unused) in self.uploaded.extract_if(|_, uploaded| !std::mem::take(&mut uploaded.is_in_use)) {
            let buffers = unused.pieces.iter().flat_map(|piece| [piece.vertices, piece.indices]);
            with_gl(|gl| buffers.for_each(|buffer| gl.delete_buffer(buffer)));
        }
    }
}

impl Uploaded {
    fn new(gl: Gl, geometry: &Blob<Geometry>) -> Self {
        const CORNERS_PER_PIECE: usize = 3 * 20_000;
        let corners = triangles::corners(geometry);
        let piece = |corners: &[_]| Model::new(gl, corners, &Vec::from_iter(0..corners.len() as u16));
        let pieces = corners.chunks(CORNERS_PER_PIECE).map(piece).collect();
        Self { _geometry: geometry.clone(), pieces, is_in_use: true }
    }
}

impl Model {
    fn new<V>(gl: Gl, vertices: &[V], indices: &[u16]) -> Self {
        let usage = BufferUsage::Immutable;
        Self {
            vertices: gl.new_buffer(BufferType::VertexBuffer, usage, BufferSource::slice(vertices)),
            indices: gl.new_buffer(BufferType::IndexBuffer, usage, BufferSource::slice(indices)),
            index_count: indices.len() as i32,
        }
    }

    /// Draws `count` copies, and ends the pass.
    fn draw(
        &self,
        gl: Gl,
        instances: &[BufferId],
        image: Option<TextureId>,
        uniforms: UniformsSource,
        count: usize,
    ) {
        let vertex_buffers = [&[self.vertices], instances].concat();
        gl.apply_bindings(&Bindings {
            vertex_buffers,
            index_buffer: self.indices,
            images: Vec::from_iter(image),
        });
        gl.apply_uniforms(uniforms);
        gl.draw(0, self.index_count, count as i32);
        gl.end_render_pass();
    }
}

fn instance_buffer(gl: Gl, capacity: usize) -> BufferId {
    gl.new_buffer(BufferType::VertexBuffer, BufferUsage::Stream, BufferSource::empty::<Instance>(capacity))
}

/// Puts `instances` in `buffer`, which is replaced if it is too small.
fn fill(gl: Gl, buffer: &mut BufferId, instances: &[Instance]) {
    if gl.buffer_size(*buffer) < size_of_val(instances) {
        gl.delete_buffer(*buffer);
        *buffer = instance_buffer(gl, instances.len() + instances.len() / 4);
    }
    gl.buffer_update(*buffer, BufferSource::slice(instances));
}

fn scenery_pipeline(gl: Gl) -> kiln_ecs::Result<Pipeline> {
    use UniformType::{Float1, Float2, Float3, Float4, Mat4};
    let shaders = [include_str!("shaders/scenery.vert"), include_str!("shaders/scenery.frag")];
    let uniforms =
        [("world_to_clip", Mat4), ("eye", Float4), ("color", Float3), ("time", Float1), ("sampling", Float2)];
    let vectors = ["position", "normal", "paint"].map(|name| (name, VertexFormat::Float3));
    instanced_pipeline(
        gl,
        shaders,
        &uniforms,
        Some("image"),
        &[&vectors[..], &[("uvs", VertexFormat::Float4)]].concat(),
    )
}

fn sea_pipeline(gl: Gl) -> kiln_ecs::Result<Pipeline> {
    use UniformType::{Float2, Float4, Mat4};
    let shaders = [include_str!("shaders/sea.vert"), include_str!("shaders/sea.frag")];
    let uniforms = [("view_to_world", Mat4), ("half_extent", Float2), ("sea", Float4)];
    pipeline(gl, shaders, &uniforms, None, &[&[("corner", VertexFormat::Float2)]], PipelineParams::default())
}

fn animal_pipeline(gl: Gl) -> kiln_ecs::Result<Pipeline> {
    use VertexFormat::{Float2, Float3};
    let shaders = [include_str!("shaders/animal.vert"), include_str!("shaders/animal.frag")];
    let uniforms = [
        ("world_to_clip", UniformType::Mat4),
        ("eye", UniformType::Float4),
        ("look", UniformType::Float4),
        ("swim", UniformType::Float2),
    ];
    let vertex = [("position", Float3), ("normal", Float3), ("paint", Float2)];
    instanced_pipeline(gl, shaders, &uniforms, None, &vertex)
}

fn instanced_pipeline(
    gl: Gl,
    shaders: [&str; 2],
    uniforms: &[(&str, UniformType)],
    image: Option<&str>,
    vertex: &[(&'static str, VertexFormat)],
) -> kiln_ecs::Result<Pipeline> {
    use VertexFormat::{Float3, Float4};
    let instance = [("side", Float4), ("up", Float3), ("forward", Float3), ("place", Float3)];
    let params = PipelineParams { depth_test: Comparison::Less, depth_write: true, ..Default::default() };
    pipeline(gl, shaders, uniforms, image, &[vertex, &instance], params)
}

/// `buffers` lists the attributes of a vertex, then those of an instance.
fn pipeline(
    gl: Gl,
    shaders: [&str; 2],
    uniforms: &[(&str, UniformType)],
    image: Option<&str>,
    buffers: &[&[(&'static str, VertexFormat)]],
    params: PipelineParams,
) -> kiln_ecs::Result<Pipeline> {
    let [vertex, fragment] = &shaders.map(|shader| [include_str!("shaders/water.glsl"), shader].concat());
    let uniforms = uniforms.iter().map(|&(name, kind)| UniformDesc::new(name, kind)).collect();
    let meta = ShaderMeta {
        uniforms: UniformBlockLayout { uniforms },
        images: Vec::from_iter(image.map(String::from)),
    };
    let shader = gl
        .new_shader(ShaderSource::Glsl { vertex, fragment }, meta)
        .map_err(|error| format!("the graphics driver refused a shader: {error}"))?;
    let mut layouts = Vec::new();
    let mut attributes = Vec::new();
    for (index, (buffer, step_func)) in
        buffers.iter().zip([VertexStep::PerVertex, VertexStep::PerInstance]).enumerate()
    {
        layouts.push(BufferLayout { step_func, ..Default::default() });
        attributes
            .extend(buffer.iter().map(|&(name, format)| VertexAttribute::with_buffer(name, format, index)));
    }
    Ok(gl.new_pipeline(&layouts, &attributes, shader, params))
}
