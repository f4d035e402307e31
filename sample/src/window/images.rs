//! The images that a scene names, on the graphics card. Each is loaded again when its file is saved.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use macroquad::texture::{FilterMode, Texture2D};
use sample::scenery::Image;

use crate::report::tell;

/// Files are looked at, and unused images freed, once in so many frames.
const FRAMES_PER_CHECK: u32 = 20;
/// Every driver of the last decade takes this.
const LARGEST_SIDE: u32 = 16_384;

/// A file with its transparent colour, or the address of embedded bytes.
#[derive(PartialEq, Eq, Hash)]
enum Key {
    File(String, Option<[u8; 3]>),
    Embedded(usize),
}

struct Loaded {
    texture: Texture2D,
    /// Also keeps the address of embedded bytes from being used again.
    image: Image,
    saved_at: Option<SystemTime>,
    is_in_use: bool,
}

pub struct Images {
    folder: PathBuf,
    loaded: HashMap<Key, Loaded>,
    frames: u32,
}

fn saved_at(image: &Image, folder: &Path) -> Option<SystemTime> {
    let Image::File(path) = image else { return None };
    folder.join(path).metadata().ok()?.modified().ok()
}

impl Images {
    pub fn beside(scene: Option<&Path>) -> Self {
        Self {
            folder: scene.and_then(Path::parent).unwrap_or("".as_ref()).to_owned(),
            loaded: HashMap::new(),
            frames: 0,
        }
    }

    /// An image that cannot be loaded is reported once, and drawn in grey.
    pub fn get(&mut self, image: &Image, color_key: Option<[u8; 3]>) -> Texture2D {
        let key = match image {
            Image::File(path) => Key::File(path.clone(), color_key),
            Image::Embedded(bytes) => Key::Embedded(bytes.as_ptr().addr()),
        };
        let loaded = self.loaded.entry(key).or_insert_with(|| {
            let saved_at = saved_at(image, &self.folder);
            let texture = load(image, &self.folder, color_key).unwrap_or_else(|problem| {
                let name = if let Image::File(path) = image {
                    format!("`{path}`")
                } else {
                    "an embedded image".to_owned()
                };
                tell(kiln_ecs::Diagnostic::warning(format!("{name} is not drawn: {problem}")));
                Texture2D::from_rgba8(1, 1, &[160, 160, 160, 255])
            });
            texture.set_filter(FilterMode::Nearest);
            Loaded { texture, image: image.clone(), saved_at, is_in_use: true }
        });
        loaded.is_in_use = true;
        loaded.texture.clone()
    }

    pub fn end_frame(&mut self) {
        self.frames = (self.frames + 1) % FRAMES_PER_CHECK;
        if self.frames == 0 {
            self.loaded.retain(|_, loaded| {
                std::mem::take(&mut loaded.is_in_use)
                    && loaded.saved_at == saved_at(&loaded.image, &self.folder)
            });
        }
    }
}

fn load(
    image: &Image,
    folder: &Path,
    color_key: Option<[u8; 3]>,
) -> Result<Texture2D, Box<dyn std::error::Error>> {
    let decoded = match image {
        // Opening a pipe would wait for ever.
        Image::File(path) if !folder.join(path).metadata()?.is_file() => {
            return Err("it is not a file".into());
        }
        Image::File(path) => image::io::Reader::open(folder.join(path))?.with_guessed_format()?.decode()?,
        Image::Embedded(bytes) => image::load_from_memory(bytes)?,
    };
    if decoded.width().max(decoded.height()) > LARGEST_SIDE {
        return Err(format!("it is wider or higher than {LARGEST_SIDE} pixels").into());
    }
    let mut pixels = decoded.into_rgba8();
    for image::Rgba([red, green, blue, alpha]) in pixels.pixels_mut() {
        if color_key == Some([*red, *green, *blue]) {
            *alpha = 0;
        }
    }
    Ok(Texture2D::from_rgba8(pixels.width() as u16, pixels.height() as u16, &pixels))
}
