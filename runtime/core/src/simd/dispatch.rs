//! Compiling code once for each instruction set, and calling the right copy.
//!
//! Callers make no copies of a loop that is not optimised, since nothing would be vectorised in them.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;

use super::{Level, SimdLevel};

type Buffer<'a> = &'a mut [MaybeUninit<u8>];

/// Memory that a loop writes.
pub(crate) type Buffers<'a> = [Buffer<'a>; 6];

/// Makes a module with the copies for one level. One list says what they may use and what is detected.
macro_rules! level {
    ($module:ident, $level:ident, $inline:meta, [$($feature:tt),*]) => {
        mod $module {
            use super::{Buffer, Buffers, Level, SimdLevel};

            pub(super) fn detected() -> Option<Level> {
                (true $(&& std::arch::is_x86_feature_detected!($feature))*).then_some(Level::$level)
            }

            #[$inline]
            $(#[target_feature(enable = $feature)])*
            pub(super) fn known<R>(work: impl FnOnce(SimdLevel) -> R) -> R {
                work(SimdLevel(Level::$level))
            }

            #[$inline]
            $(#[target_feature(enable = $feature)])*
            #[allow(clippy::too_many_arguments, reason = "only a reference that is a parameter gets `noalias`")]
            pub(super) fn with_noalias<C, R>(
                context: C,
                a: Buffer<'_>, b: Buffer<'_>, c: Buffer<'_>, d: Buffer<'_>, e: Buffer<'_>, f: Buffer<'_>,
                work: impl FnOnce(C, Buffers<'_>) -> R,
            ) -> R {
                work(context, [a, b, c, d, e, f])
            }
        }
    };
}

// Inlined by the compiler's front end, `with_noalias` would lose the `noalias` of its parameters. Target features
// prevent that too.
level!(baseline, Baseline, inline(never), []);

// These are the features that `portable` has at each level, so that its vectors inline into the copies. Each level has all
// those of the one before.
#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
level! {
    avx2, Avx2, inline,
    ["avx2", "bmi1", "bmi2", "cmpxchg16b", "f16c", "fma", "fxsr", "lzcnt", "movbe", "popcnt", "xsave"]
}

#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
level! {
    avx512, Avx512, inline,
    [
        "adx", "aes", "avx2", "f16c", "avx512bitalg", "avx512bw", "avx512cd", "avx512dq", "avx512f", "avx512ifma", "avx512vbmi",
        "avx512vbmi2", "avx512vl", "avx512vnni", "avx512vpopcntdq", "bmi1", "bmi2", "cmpxchg16b", "fma", "fxsr",
        "gfni", "lzcnt", "movbe", "pclmulqdq", "popcnt", "rdrand", "rdseed", "sha", "vaes", "vpclmulqdq", "xsave",
        "xsavec", "xsaveopt", "xsaves"
    ]
}

/// The levels that this processor has, narrowest first.
pub(super) fn detected() -> impl Iterator<Item = Level> {
    let levels = [
        baseline::detected(),
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        avx2::detected(),
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        avx512::detected(),
    ];
    levels.into_iter().flatten()
}

macro_rules! call_copy {
    ($simd:expr, $function:ident $arguments:tt) => {
        match $simd.0 {
            Level::Baseline => baseline::$function $arguments,
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            // SAFETY: a level is made only where its features were detected.
            Level::Avx2 => unsafe { avx2::$function $arguments },
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            // SAFETY: as above.
            Level::Avx512 => unsafe { avx512::$function $arguments },
        }
    };
}

impl SimdLevel {
    /// The level for loops of a few rows, which do not repay the set-up of AVX-512.
    #[inline(always)]
    pub(crate) fn for_short_loops(self) -> Self {
        match self.0 {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Avx512 => Self(Level::Avx2),
            _ => self,
        }
    }

    /// Runs a copy of `work` that was compiled for this instruction set.
    ///
    /// Only inlined code is compiled anew, so mark `work` and what it calls `#[inline(always)]`.
    #[inline(always)]
    pub fn dispatch<R>(self, work: impl FnOnce() -> R) -> R {
        if cfg!(unoptimised) { work() } else { self.__dispatch(work) }
    }

    /// As [`SimdLevel::dispatch`], from a crate that is known to be optimised.
    #[doc(hidden)]
    #[inline(always)]
    pub fn __dispatch<R>(self, work: impl FnOnce() -> R) -> R {
        self.dispatch_known(
            #[inline(always)]
            |_| work(),
        )
    }

    /// As [`SimdLevel::dispatch`], and gives each copy its level as a constant, so that a dispatch within is free.
    #[inline(always)]
    pub(crate) fn dispatch_known<R>(self, work: impl FnOnce(Self) -> R) -> R {
        call_copy!(self, known(work))
    }

    /// As [`SimdLevel::dispatch`]. `context` and `buffers` are parameters of the compiled copy, which tells the
    /// optimiser that nothing else reaches what they borrow. Without that it vectorises few loops.
    #[inline(always)]
    pub(crate) fn dispatch_with<C, R>(
        self,
        context: C,
        buffers: Buffers<'_>,
        work: impl FnOnce(C, Buffers<'_>) -> R,
    ) -> R {
        let [a, b, c, d, e, f] = buffers;
        call_copy!(self, with_noalias(context, a, b, c, d, e, f, work))
    }
}
