//! Growable memory for values of one type.

use std::alloc::{self, Layout};
use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};

use crate::component::ComponentType;
use crate::simd::CACHE_LINE;

/// Room for values. It knows nothing of which are initialised, and never drops one.
pub(super) struct Allocation {
    start: NonNull<u8>,
    capacity: usize,
    ty: ComponentType,
    /// Bytes between what the allocator gave and `start`.
    padding: usize,
}

// SAFETY: this is plain memory, and every component and resource type is `Send`.
unsafe impl Send for Allocation {}
// SAFETY: as above, and every such type is `Sync`.
unsafe impl Sync for Allocation {}

/// Long columns start on a cache line. They are padded to it by hand, because `realloc` can grow a block
/// without copying it only at the allocator's own alignment.
const SHORTEST_PADDED: usize = 4 * CACHE_LINE;

impl Allocation {
    pub(super) fn new(ty: ComponentType) -> Self {
        let aligned = ptr::without_provenance_mut(ty.layout().align());
        let capacity = if ty.size() == 0 { usize::MAX } else { 0 };
        Self { start: NonNull::new(aligned).expect("an alignment is not zero"), capacity, ty, padding: 0 }
    }

    #[inline(always)]
    pub(super) fn start(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    /// Where value `index` lies, which must not be past the capacity if the pointer is to be used.
    #[inline(always)]
    pub(super) fn at(&self, index: usize) -> *mut u8 {
        self.start().wrapping_add(index * self.ty.size())
    }

    #[inline(always)]
    pub(super) fn ty(&self) -> ComponentType {
        self.ty
    }

    pub(super) fn capacity(&self) -> usize {
        self.capacity
    }

    /// The block to ask for, and whether it has room for padding.
    fn block(&self, capacity: usize) -> (Layout, bool) {
        let bytes = self.ty.size().saturating_mul(capacity);
        let is_padded = bytes >= SHORTEST_PADDED;
        let size = bytes.saturating_add(if is_padded { CACHE_LINE } else { 0 });
        let layout = Layout::from_size_align(size, self.ty.layout().align());
        (
            layout.unwrap_or_else(|_| panic!("{capacity} values of `{}` do not fit in memory", self.ty)),
            is_padded,
        )
    }

    /// Makes room for `capacity` values in all, keeping the bytes that are there.
    pub(super) fn grow_to(&mut self, capacity: usize) {
        if capacity <= self.capacity {
            return;
        }
        let (old, _) = self.block(self.capacity);
        let (new, is_padded) = self.block(capacity);
        // SAFETY: the size is not zero, since types without one have endless capacity; and a capacity above
        // zero means that `start - padding` came from the allocator with layout `old`.
        let block = unsafe {
            match self.capacity {
                0 => alloc::alloc(new),
                _ => alloc::realloc(self.start().sub(self.padding), old, new.size()),
            }
        };
        let Some(block) = NonNull::new(block) else { alloc::handle_alloc_error(new) };
        let padding = if is_padded { block.addr().get().wrapping_neg() % CACHE_LINE } else { 0 };
        // SAFETY: both paddings leave room for the old bytes inside the new block. A start on a cache line suits
        // any smaller alignment, and a larger one needs no padding.
        unsafe {
            self.start = block.add(padding);
            if padding != self.padding {
                ptr::copy(block.add(self.padding).as_ptr(), self.start(), self.capacity * self.ty.size());
            }
        }
        self.capacity = capacity;
        self.padding = padding;
    }

    /// Keeps only the first `capacity` values' bytes. They move to a new block, since a shortened one would pin
    /// the middle of the heap.
    pub(super) fn shrink_to(&mut self, capacity: usize) {
        let mut smaller = Self::new(self.ty);
        smaller.grow_to(capacity);
        let bytes = capacity.min(self.capacity) * self.ty.size();
        // SAFETY: these are two blocks, and each has room for that many bytes.
        unsafe { ptr::copy_nonoverlapping(self.start(), smaller.start(), bytes) };
        *self = smaller;
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if self.ty.size() != 0 && self.capacity != 0 {
            // SAFETY: `grow_to` allocated this block with this layout.
            unsafe { alloc::dealloc(self.start().sub(self.padding), self.block(self.capacity).0) }
        }
    }
}

/// Runs `$small` with `N` bytes from each end of a value of a usual size, and `$large` for any other.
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

/// Both ends are read before either is written, so `from` may be `to`.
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

/// Copies one value, without a call for the sizes that most components have.
///
/// # Safety
/// As for [`ptr::copy_nonoverlapping`] of `size` bytes.
#[inline(always)]
pub(super) unsafe fn copy_value(from: *const u8, to: *mut u8, size: usize) {
    // SAFETY: each arm copies exactly the `size` bytes that the caller vouches for.
    unsafe { by_size!(size, copy_ends(from, to, size), ptr::copy_nonoverlapping(from, to, size)) }
}

/// Copies `middle` to `to`, and then `from` to `middle`.
///
/// # Safety
/// All are valid for `size` bytes. `from` may be `middle`; otherwise they do not overlap.
#[inline(always)]
pub(super) unsafe fn shift_values(from: *const u8, middle: *mut u8, to: *mut u8, size: usize) {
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
pub(super) unsafe fn swap_values(left: *mut u8, right: *mut u8, size: usize) {
    // SAFETY: the caller's promise is passed on.
    unsafe { ptr::swap_nonoverlapping(left, right, size) }
}
