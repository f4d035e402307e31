//! Blocks of whole pages, which the kernel can move to a larger range of addresses without copying them.
//!
//! Linux's `realloc` does that too, but not for blocks under a threshold that rises to 32 MB as a program runs. Other
//! systems have no such call, and are left to their `realloc`.

pub(in crate::storage) use platform::{free, grow, new};

#[cfg(target_os = "linux")]
mod platform {
    use std::alloc::Layout;
    use std::ptr::{self, NonNull};

    const SMALLEST_PAGE: usize = 4096;

    fn checked(address: *mut libc::c_void) -> Option<NonNull<u8>> {
        NonNull::new(address.cast()).filter(|_| address != libc::MAP_FAILED)
    }

    pub(in crate::storage) fn new(layout: Layout) -> Option<NonNull<u8>> {
        if layout.align() > SMALLEST_PAGE {
            return None;
        }
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let kind = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: an anonymous mapping at an address of the kernel's choice disturbs nothing.
        checked(unsafe { libc::mmap(ptr::null_mut(), layout.size(), access, kind, -1, 0) })
    }

    /// Grows a block. If that fails, the block stays as it is.
    ///
    /// # Safety
    /// The block came from this module with `size`, and the old address is not used again.
    pub(in crate::storage) unsafe fn grow(
        block: NonNull<u8>,
        size: usize,
        new_size: usize,
    ) -> Option<NonNull<u8>> {
        // SAFETY: the caller vouches for the block.
        checked(unsafe { libc::mremap(block.as_ptr().cast(), size, new_size, libc::MREMAP_MAYMOVE) })
    }

    /// # Safety
    /// As for [`grow`].
    pub(in crate::storage) unsafe fn free(block: NonNull<u8>, size: usize) {
        // SAFETY: the caller vouches for the block.
        unsafe { libc::munmap(block.as_ptr().cast(), size) };
    }
}

/// There never is a block to grow or to free.
#[cfg(not(target_os = "linux"))]
mod platform {
    use std::alloc::Layout;
    use std::ptr::NonNull;

    pub(in crate::storage) fn new(_: Layout) -> Option<NonNull<u8>> {
        None
    }

    pub(in crate::storage) unsafe fn grow(_: NonNull<u8>, _: usize, _: usize) -> Option<NonNull<u8>> {
        None
    }

    pub(in crate::storage) unsafe fn free(_: NonNull<u8>, _: usize) {}
}
