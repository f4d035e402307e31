//! Choosing the instruction set at run time.
//!
//! Query loops do this by themselves. This module is for loops over other data, and for kernels
//! written with explicit vectors.

use std::fmt;
use std::mem::MaybeUninit;

/// Portable vector types for hand-written kernels: the `fearless_simd` crate.
pub use fearless_simd as portable;
use fearless_simd::Level;

// These are the features that `portable` has at each level, so that its vectors inline into such functions.
#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
macro_rules! with_avx2 {
    ($function:item) => {
        #[inline]
        #[target_feature(enable = "avx2,bmi1,bmi2,cmpxchg16b,f16c,fma,fxsr,lzcnt,movbe,popcnt,xsave")]
        $function
    };
}

#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
macro_rules! with_avx512 {
    ($function:item) => {
        #[inline]
        #[target_feature(enable = "adx,aes,avx512bitalg,avx512bw,avx512cd,avx512dq,avx512f,avx512ifma")]
        #[target_feature(enable = "avx512vbmi,avx512vbmi2,avx512vl,avx512vnni,avx512vpopcntdq,bmi1,bmi2")]
        #[target_feature(enable = "cmpxchg16b,fma,fxsr,gfni,lzcnt,movbe,pclmulqdq,popcnt,rdrand,rdseed")]
        #[target_feature(enable = "sha,vaes,vpclmulqdq,xsave,xsavec,xsaveopt,xsaves")]
        $function
    };
}

/// Inlined by the compiler's front end, a function would lose what its parameters promise.
macro_rules! with_baseline {
    ($function:item) => {
        #[inline(never)]
        $function
    };
}

/// An instruction set that this processor is known to have.
#[derive(Clone, Copy)]
pub struct SimdLevel(Level);

impl SimdLevel {
    /// The widest set that this processor has.
    pub fn detect() -> Self {
        Self(Level::new())
    }

    /// Only the instructions that the program was compiled for.
    #[inline]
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
        self.dispatch_known(
            #[inline(always)]
            |_| work(),
        )
    }

    /// As [`SimdLevel::dispatch`], and gives each copy its level as a constant, so that a dispatch within is free.
    #[inline(always)]
    #[allow(unsafe_code)]
    pub(crate) fn dispatch_known<R>(self, work: impl FnOnce(Self) -> R) -> R {
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        {
            with_avx2! {
                fn avx2<R>(token: portable::Avx2, work: impl FnOnce(SimdLevel) -> R) -> R {
                    work(SimdLevel(Level::Avx2(token)))
                }
            }
            with_avx512! {
                fn avx512<R>(token: portable::Avx512, work: impl FnOnce(SimdLevel) -> R) -> R {
                    work(SimdLevel(Level::Avx512(token)))
                }
            }
            match self.0 {
                // SAFETY: the token proves that the processor has these features.
                Level::Avx512(token) => return unsafe { avx512(token, work) },
                // SAFETY: as above.
                Level::Avx2(token) => return unsafe { avx2(token, work) },
                _ => {}
            }
        }
        #[inline(never)]
        fn baseline<R>(work: impl FnOnce(SimdLevel) -> R) -> R {
            work(SimdLevel::baseline())
        }
        baseline(work)
    }

    /// As [`SimdLevel::dispatch`]. `context` and `buffers` are parameters of the compiled copy, which tells the
    /// optimiser that nothing else reaches what they borrow. Without that it vectorises few loops.
    #[inline(always)]
    #[allow(unsafe_code)]
    pub(crate) fn dispatch_with<C, R>(
        self,
        context: C,
        buffers: Buffers<'_>,
        work: impl FnOnce(C, Buffers<'_>) -> R,
    ) -> R {
        macro_rules! copy {
            ($with:ident, $name:ident) => {$with! {
                #[allow(clippy::too_many_arguments, reason = "only a parameter of its own is known to be apart")]
                fn $name<C, R>(
                    context: C,
                    a: Buffer<'_>, b: Buffer<'_>, c: Buffer<'_>, d: Buffer<'_>, e: Buffer<'_>, f: Buffer<'_>,
                    work: impl FnOnce(C, Buffers<'_>) -> R,
                ) -> R {
                    work(context, [a, b, c, d, e, f])
                }
            }};
        }

        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        copy!(with_avx2, avx2);
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        copy!(with_avx512, avx512);
        copy!(with_baseline, baseline);
        let [a, b, c, d, e, f] = buffers;
        match self.0 {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            // SAFETY: the token proves that the processor has these features.
            Level::Avx512(_) => unsafe { avx512(context, a, b, c, d, e, f, work) },
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            // SAFETY: as above.
            Level::Avx2(_) => unsafe { avx2(context, a, b, c, d, e, f, work) },
            _ => baseline(context, a, b, c, d, e, f, work),
        }
    }
}

/// Asks the processor to start fetching the memory `ahead` values past `values`, which may lie beyond their end.
///
/// It is only a hint, and changes no result. Chunks of one table follow one another in memory, so a kernel that
/// computes much can have its next rows arrive meanwhile.
#[inline(always)]
#[allow(unsafe_code)]
pub fn prefetch<T>(values: &[T], ahead: usize) {
    const CACHE_LINE: usize = 64;
    let start = values.as_ptr().wrapping_add(ahead).cast::<i8>();
    for _line in
        (0..size_of_val(values).div_ceil(CACHE_LINE)).map(|line| start.wrapping_add(line * CACHE_LINE))
    {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every such processor has the instruction, which accepts any address.
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_line);
        }
    }
}

type Buffer<'a> = &'a mut [MaybeUninit<u8>];

/// Memory that a loop writes.
pub(crate) type Buffers<'a> = [Buffer<'a>; 6];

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
