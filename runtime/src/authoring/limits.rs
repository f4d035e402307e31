//! What a scene may ask for.

pub(crate) const MAX_FILE_BYTES: u64 = 1 << 30;
/// Levels of objects, and of prefabs inside prefabs. It bounds every recursion over objects.
pub(crate) const MAX_DEPTH: u32 = 256;
pub(crate) const MAX_OBJECTS: u64 = 10_000_000;
/// Problems that are shown in full; finding the line of each costs a scan of its file.
pub(crate) const MAX_REPORTED: usize = 100;

pub(crate) fn too_deep() -> String {
    format!("objects are nested deeper than the limit of {MAX_DEPTH} levels")
}

pub(crate) fn too_many() -> String {
    "the scene passes the limit of 10 million objects once prefabs are expanded".to_owned()
}
