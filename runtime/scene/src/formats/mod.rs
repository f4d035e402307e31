//! Kiln's own importers. They return their objects through the same interface as any other.

#[cfg(any(feature = "tiled", feature = "ldtk"))]
mod expected;
#[cfg(feature = "gltf")]
mod gltf;
#[cfg(any(feature = "gltf", feature = "ldtk"))]
mod json;
#[cfg(feature = "ldtk")]
mod ldtk;
mod loose;
#[cfg(any(feature = "tiled", feature = "ldtk"))]
mod properties;
#[cfg(feature = "tiled")]
mod tiled;
