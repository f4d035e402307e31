//! Moving values whose size is known only at run time.

use std::mem::MaybeUninit;
use std::ptr;

/// Branches on a value's size. Common sizes run `$small`, which handles the first and last `N` bytes; others run
/// `$large`.
macro_rules! by_size {
    ($size:ident, $small:ident $arguments:tt, $large:expr) => {
        if $size <= 16 {
            if $size >= 8 {
                $small::<8> $arguments
            } else if $size >= 4 {
                $small::<4> $arguments
            } else if $size != 0 {
                $large
            }
        } else if $size <= 32 {
            $small::<16> $arguments
        } else if $size <= 64 {
            $small::<32> $arguments
        } else {
            $large
        }
    };
}

/// Copies a value as two blocks of `N` bytes, which may overlap. Both are read first, so `from` may equal `to`.
///
/// # Safety
/// `size` is from `N` to twice that, and both pointers are valid for it.
#[inline(always)]
unsafe fn copy_ends<const N: usize>(from: *const u8, to: *mut u8, size: usize) {
    // SAFETY: the two ends lie inside the value and cover it.
    unsafe {
        let ends = (
            from.cast::<MaybeUninit<[u8; N]>>().read(),
            from.add(size - N).cast::<MaybeUninit<[u8; N]>>().read(),
        );
        to.cast::<MaybeUninit<[u8; N]>>().write(ends.0);
        to.add(size - N).cast::<MaybeUninit<[u8; N]>>().write(ends.1);
    }
}

/// Copies one value. Common sizes avoid the call to `memcpy`.
///
/// # Safety
/// As for [`ptr::copy_nonoverlapping`] of `size` bytes.
#[inline(always)]
pub(in crate::storage) unsafe fn copy_value(from: *const u8, to: *mut u8, size: usize) {
    // SAFETY: each arm copies exactly the `size` bytes that the caller vouches for.
    unsafe { by_size!(size, copy_ends(from, to, size), ptr::copy_nonoverlapping(from, to, size)) }
}

/// Copies `middle` to `to`, and then `from` to `middle`.
///
/// # Safety
/// All are valid for `size` bytes. `from` may be `middle`; otherwise they do not overlap.
#[inline(always)]
pub(in crate::storage) unsafe fn shift_values(from: *const u8, middle: *mut u8, to: *mut u8, size: usize) {
    #[inline(always)]
    unsafe fn shift_ends<const N: usize>(from: *const u8, middle: *mut u8, to: *mut u8, size: usize) {
        // SAFETY: the caller's promise is passed on.
        unsafe {
            copy_ends::<N>(middle, to, size);
            copy_ends::<N>(from, middle, size);
        }
    }
    // SAFETY: each arm copies exactly the `size` bytes that the caller vouches for.
    unsafe {
        by_size!(size, shift_ends(from, middle, to, size), {
            ptr::copy_nonoverlapping(middle, to, size);
            ptr::copy(from, middle, size);
        });
    }
}

/// # Safety
/// As for [`ptr::swap_nonoverlapping`] of `size` bytes.
#[inline(never)]
pub(in crate::storage) unsafe fn swap_values(left: *mut u8, right: *mut u8, size: usize) {
    // SAFETY: the caller's promise is passed on.
    unsafe { ptr::swap_nonoverlapping(left, right, size) }
}
