//! What a scene may ask for.

pub(crate) const MAX_FILE_BYTES: u64 = 1 << 30;
/// Levels of objects, and of prefabs inside prefabs. It bounds every recursion over objects.
pub(crate) const MAX_DEPTH: u32 = 256;
pub(crate) const MAX_OBJECTS: u64 = 10_000_000;
/// How many problems are shown in full. Finding the line of each costs a scan of its file.
pub(crate) const MAX_REPORTED: usize = 100;

/// Roughly the memory that an object takes, from reading to the patched world.
const BYTES_PER_OBJECT: u64 = 1024;

/// How many objects a scene may expand to.
#[derive(Clone, Copy)]
pub(crate) struct ObjectLimit(pub(crate) u64);

impl Default for ObjectLimit {
    fn default() -> Self {
        Self(MAX_OBJECTS)
    }
}

impl ObjectLimit {
    /// Whether a scene can grow from `present` objects to `wanted`. The error is a whole message.
    pub(crate) fn admit(self, present: u64, wanted: u64) -> Result<(), String> {
        const FEW_OBJECTS: u64 = 1 << 16;
        if wanted > MAX_OBJECTS {
            return Err(too_many());
        }
        if wanted > self.0 {
            return Err(format!(
                "the scene passes this program's limit of {} objects once prefabs are expanded",
                self.0
            ));
        }
        // Running out of memory later would abort the process. Reserving it all now touches no page, and can fail
        // cleanly.
        let growth = wanted.saturating_sub(present);
        let bytes = growth * BYTES_PER_OBJECT;
        if growth > FEW_OBJECTS && !usize::try_from(bytes).is_ok_and(can_allocate) {
            let mebibytes = bytes >> 20;
            return Err(format!(
                "the scene expands to {wanted} objects, and the {mebibytes} MiB for them cannot be had"
            ));
        }
        Ok(())
    }
}

fn can_allocate(bytes: usize) -> bool {
    let mut probe = Vec::<u8>::new();
    let outcome = probe.try_reserve_exact(bytes);
    // An allocation that is never looked at may be optimised away.
    std::hint::black_box(&probe);
    outcome.is_ok()
}

pub(crate) fn too_deep() -> String {
    format!("objects are nested deeper than the limit of {MAX_DEPTH} levels")
}

pub(crate) fn too_many() -> String {
    "the scene passes the limit of 10 million objects once prefabs are expanded".to_owned()
}
