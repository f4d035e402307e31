//! What a scene may ask for.

pub(crate) const MAX_FILE_BYTES: u64 = 1 << 30;
/// Levels of objects, and of prefabs inside prefabs. It bounds every recursion over objects.
pub(crate) const MAX_DEPTH: u32 = 256;
pub(crate) const MAX_OBJECTS: u64 = 10_000_000;
/// How many problems are shown in full. Finding the line of each costs a scan of its file.
pub(crate) const MAX_REPORTED: usize = 100;

/// How many objects a scene may expand to.
#[derive(Clone, Copy)]
pub(crate) struct ObjectLimit(pub(crate) u64);

impl Default for ObjectLimit {
    fn default() -> Self {
        Self(MAX_OBJECTS)
    }
}

impl ObjectLimit {
    /// Whether a scene may have `wanted` objects. The error is a whole message.
    pub(crate) fn admit(self, wanted: u64) -> Result<(), String> {
        if wanted > MAX_OBJECTS {
            return Err(too_many());
        }
        if wanted > self.0 {
            return Err(format!(
                "the scene passes this program's limit of {} objects once prefabs are expanded",
                self.0
            ));
        }
        Ok(())
    }
}

pub(crate) fn too_deep() -> String {
    format!("objects are nested deeper than the limit of {MAX_DEPTH} levels")
}

pub(crate) fn too_many() -> String {
    "the scene passes the limit of 10 million objects once prefabs are expanded".to_owned()
}
