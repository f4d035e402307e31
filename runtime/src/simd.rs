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
        self.dispatch_with(
            work,
            #[inline(always)]
            |work| work(),
        )
    }

    /// As [`SimdLevel::dispatch`]. `context` stays a parameter of the compiled copy, so if it is a reference the
    /// optimiser knows that nothing else writes what it points to.
    #[inline(always)]
    #[allow(unsafe_code)]
    pub(crate) fn dispatch_with<C, R>(self, context: C, work: impl FnOnce(C) -> R) -> R {
        // These are the features that `portable` has at each level, so that its vectors inline here.
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        #[target_feature(enable = "avx2,bmi1,bmi2,cmpxchg16b,f16c,fma,fxsr,lzcnt,movbe,popcnt,xsave")]
        fn avx2<C, R>(context: C, work: impl FnOnce(C) -> R) -> R {
            work(context)
        }

        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        #[target_feature(
            enable = "adx,aes,avx512bitalg,avx512bw,avx512cd,avx512dq,avx512f,avx512ifma,avx512vbmi"
        )]
        #[target_feature(
            enable = "avx512vbmi2,avx512vl,avx512vnni,avx512vpopcntdq,bmi1,bmi2,cmpxchg16b,fma,fxsr"
        )]
        #[target_feature(
            enable = "gfni,lzcnt,movbe,pclmulqdq,popcnt,rdrand,rdseed,sha,vaes,vpclmulqdq,xsave"
        )]
        #[target_feature(enable = "xsavec,xsaveopt,xsaves")]
        fn avx512<C, R>(context: C, work: impl FnOnce(C) -> R) -> R {
            work(context)
        }

        #[inline(never)]
        fn baseline<C, R>(context: C, work: impl FnOnce(C) -> R) -> R {
            work(context)
        }

        match self.0 {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            // SAFETY: the token proves that the processor has these features.
            Level::Avx512(_) => unsafe { avx512(context, work) },
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            // SAFETY: as above.
            Level::Avx2(_) => unsafe { avx2(context, work) },
            _ => baseline(context, work),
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
