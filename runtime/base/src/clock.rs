//! The only clock that Kiln reads. The standard library's clock panics in a browser.
//!
//! In a browser, `web-time` gets the time through wasm-bindgen. A module that links wasm-bindgen cannot be started by
//! any other loader, so the feature `plain-wasm` avoids that crate and imports the time directly.

#[cfg(all(feature = "plain-wasm", target_family = "wasm", target_os = "unknown"))]
pub use imported::Instant;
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

    /// A point in time. The host's clock may be set back, and a span across such a jump is zero.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
    pub struct Instant(Duration);

    impl Instant {
        /// The current time.
        pub fn now() -> Self {
            Self(Duration::try_from_secs_f64(now()).unwrap_or_default())
        }

        /// The time since this instant.
        pub fn elapsed(&self) -> Duration {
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
