//! The one clock that Kiln reads. The standard library's panics in a browser.
//!
//! There, `web-time` asks the page through wasm-bindgen. A module that so much as links wasm-bindgen cannot be started
//! by any other loader, so with the feature `plain-wasm` that crate is never named, and the time is a plain import.

#[cfg(all(feature = "plain-wasm", target_family = "wasm", target_os = "unknown"))]
pub(crate) use imported::Instant;
#[cfg(not(all(feature = "plain-wasm", target_family = "wasm", target_os = "unknown")))]
pub use web_time::Instant;

#[cfg(all(feature = "plain-wasm", target_family = "wasm", target_os = "unknown"))]
#[allow(unsafe_code)]
mod imported {
    use std::ops::{Add, Sub};
    use std::time::Duration;

    // SAFETY: WebAssembly checks an import's signature, and this one is given no memory.
    #[link(wasm_import_module = "env")]
    unsafe extern "C" {
        /// Seconds since any fixed moment. The name is the one that miniquad's loader provides.
        safe fn now() -> f64;
    }

    /// The host's clock may be set back. A span across that is zero.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
    pub(crate) struct Instant(Duration);

    impl Instant {
        pub(crate) fn now() -> Self {
            Self(Duration::try_from_secs_f64(now()).unwrap_or_default())
        }

        pub(crate) fn elapsed(&self) -> Duration {
            Self::now() - *self
        }
    }

    impl Add<Duration> for Instant {
        type Output = Self;

        fn add(self, span: Duration) -> Self {
            Self(self.0.saturating_add(span))
        }
    }

    impl Sub for Instant {
        type Output = Duration;

        fn sub(self, earlier: Self) -> Duration {
            self.0.saturating_sub(earlier.0)
        }
    }
}
