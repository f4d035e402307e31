//! What the page in `sample/web` provides in place of the standard library's clock and standard error.

use std::time::Duration;

#[expect(unsafe_code, reason = "the page is reached through imports")]
// SAFETY: WebAssembly checks an import's signature, and the page only reads the module's memory.
#[link(wasm_import_module = "env")]
unsafe extern "C" {
    /// In seconds.
    safe fn now() -> f64;
    safe fn show_message(text: *const u8, length: usize);
}

pub struct Instant(f64);

impl Instant {
    pub fn now() -> Self {
        Self(now())
    }

    pub fn elapsed(&self) -> Duration {
        Duration::try_from_secs_f64(now() - self.0).unwrap_or_default()
    }
}

/// Shows an error that ended the program, in place of the picture.
pub fn show_failure(error: &kiln_ecs::Error) {
    let text = error.to_string();
    show_message(text.as_ptr(), text.len());
}

/// A page has no sockets.
pub fn is_joining(_: &kiln_ecs::World) -> bool {
    false
}
