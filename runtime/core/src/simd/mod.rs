//! Choosing the instruction set at run time.
//!
//! Query loops do this by themselves. This module is for loops over other data, and for kernels
//! written with explicit vectors.

mod dispatch;

use std::fmt;

pub(crate) use dispatch::Buffers;
/// Portable vector types for hand-written kernels: the `fearless_simd` crate.
#[cfg(feature = "portable-simd")]
pub use fearless_simd as portable;

pub(crate) const CACHE_LINE: usize = 64;

/// An instruction set that this processor is known to have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct SimdLevel(Level);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Baseline,
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    Avx2,
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    Avx512,
}

impl SimdLevel {
    /// The widest set that this processor has.
    pub fn detect() -> Self {
        // Only the project's own checks are built with this, to run every test at each level.
        #[cfg(kiln_simd_cap)]
        if let Ok(cap) = std::env::var("KILN_SIMD_CAP")
            && let Some(level) = dispatch::detected().map(Self).find(|level| level.name() == cap)
        {
            return level;
        }
        Self(dispatch::detected().last().unwrap_or(Level::Baseline))
    }

    /// Only the instructions that the program was compiled for.
    #[inline]
    pub fn baseline() -> Self {
        Self(Level::Baseline)
    }

    /// Every set that query loops can use on this processor, narrowest first.
    pub fn available() -> Vec<Self> {
        dispatch::detected().map(Self).collect()
    }

    /// `"avx512"`, `"avx2"`, `"neon"` or `"baseline"`.
    pub fn name(self) -> &'static str {
        match self.0 {
            Level::Baseline if cfg!(all(target_arch = "aarch64", target_feature = "neon")) => "neon",
            Level::Baseline => "baseline",
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Avx2 => "avx2",
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Avx512 => "avx512",
        }
    }

    /// The level to give to [`portable::dispatch!`].
    #[cfg(feature = "portable-simd")]
    #[inline]
    pub fn portable(self) -> portable::Level {
        use portable::Level as Portable;
        match self.0 {
            Level::Baseline => Portable::baseline(),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Avx2 => Portable::new().as_avx2().map_or(Portable::baseline(), Portable::Avx2),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Avx512 => Portable::new(),
        }
    }
}

impl Default for SimdLevel {
    fn default() -> Self {
        Self::detect()
    }
}

impl fmt::Debug for SimdLevel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Asks the processor to start fetching the memory `ahead` values past `values`, which may lie beyond their end.
///
/// It is only a hint, and changes no result. Chunks of one table follow one another in memory, so a kernel that
/// computes much can have its next rows arrive meanwhile.
#[inline(always)]
pub fn prefetch<T>(values: &[T], ahead: usize) {
    let start = values.as_ptr().wrapping_add(ahead).cast::<u8>();
    (0..size_of_val(values).div_ceil(CACHE_LINE))
        .for_each(|line| prefetch_at(start.wrapping_add(line * CACHE_LINE)));
}

/// As [`prefetch`], for the one cache line at any address.
#[inline(always)]
#[allow(unsafe_code)]
pub(crate) fn prefetch_at<T>(_address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every such processor has the instruction, which accepts any address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
}
