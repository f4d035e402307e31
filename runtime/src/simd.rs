//! Choosing the instruction set at run time.
//!
//! Query loops do this by themselves. This module is for loops over other data, and for kernels
//! written with explicit vectors.

use std::fmt;

/// Portable vector types for hand-written kernels: the `fearless_simd` crate.
pub use fearless_simd as portable;
use fearless_simd::Level;

/// An instruction set that this processor is known to have.
#[derive(Clone, Copy)]
pub struct SimdLevel(Level);

impl SimdLevel {
    /// The widest set that this processor has.
    pub fn detect() -> Self {
        Self(Level::new())
    }

    /// Only the instructions that the program was compiled for.
    pub fn baseline() -> Self {
        Self(Level::baseline())
    }

    /// Every set that query loops can use on this processor, narrowest first.
    pub fn available() -> Vec<Self> {
        let mut levels = vec![Self::baseline()];
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        levels.extend(Level::new().as_avx2().map(|avx2| Self(Level::Avx2(avx2))));
        levels.push(Self::detect());
        levels.dedup();
        levels
    }

    /// `"avx512"`, `"avx2"`, `"neon"` or `"baseline"`.
    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Avx512(_) => "avx512",
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Avx2(_) => "avx2",
            #[cfg(target_arch = "aarch64")]
            Level::Neon(_) => "neon",
            _ => "baseline",
        }
    }

    /// The level to give to [`portable::dispatch!`].
    #[inline]
    pub fn portable(self) -> Level {
        self.0
    }

    /// Runs a copy of `work` that was compiled for this instruction set.
    ///
    /// Only inlined code is compiled anew, so mark `work` and what it calls `#[inline(always)]`.
    #[inline(always)]
    pub fn dispatch<R>(self, work: impl FnOnce() -> R) -> R {
        match self.0 {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Avx512(token) => fearless_simd::Simd::vectorize(token, work),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Avx2(token) => fearless_simd::Simd::vectorize(token, work),
            _ => work(),
        }
    }
}

impl Default for SimdLevel {
    fn default() -> Self {
        Self::detect()
    }
}

impl PartialEq for SimdLevel {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Eq for SimdLevel {}

impl fmt::Debug for SimdLevel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
