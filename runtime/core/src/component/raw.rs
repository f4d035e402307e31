//! Operations on runs of values whose type is known only at run time.
//!
//! Every function here requires its pointers to be aligned and valid for the stated number of values of the
//! type that it was made for.
//!
//! They are compiled for every component, in the user's crate, so they use plain index loops: each iterator adapter
//! would add a dozen functions to an unoptimised build.
#![allow(unsafe_code)]

use std::any::Any;
use std::ptr;

use kiln_ecs_base::data::{Data, Decoder, Encoder, EntityMap, Malformed};

#[derive(Clone, Copy)]
pub(crate) struct BasicOps {
    /// Drops `len` values; if one panics the rest are still dropped. `None` if there is nothing to do.
    pub(crate) drop: Option<unsafe fn(*mut u8, usize)>,
    pub(crate) as_any: fn(*mut u8) -> *mut dyn Any,
}

impl BasicOps {
    pub(super) fn of<T: 'static>() -> Self {
        unsafe fn drop<T>(values: *mut u8, len: usize) {
            // SAFETY: the caller gives up `len` values.
            unsafe { ptr::drop_in_place(ptr::slice_from_raw_parts_mut(values.cast::<T>(), len)) }
        }
        Self {
            drop: if const { std::mem::needs_drop::<T>() } { Some(drop::<T>) } else { None },
            as_any: |value| value.cast::<T>(),
        }
    }
}

/// Functions that write `len` clones to uninitialised memory. After a panic it is uninitialised again, and nothing
/// leaks.
#[derive(Clone, Copy)]
pub(crate) struct CloneOps {
    /// Clones each of `len` values.
    pub(crate) each: unsafe fn(*const u8, *mut u8, usize),
    /// Clones one value `len` times.
    pub(crate) repeat: unsafe fn(*const u8, *mut u8, usize),
}

impl CloneOps {
    pub(super) fn of<T: Clone>() -> Self {
        struct Written<T>(*mut T, usize);

        impl<T> Drop for Written<T> {
            fn drop(&mut self) {
                // SAFETY: so many clones were written, and nobody else knows of them.
                unsafe { ptr::drop_in_place(ptr::slice_from_raw_parts_mut(self.0, self.1)) }
            }
        }

        unsafe fn clone<T: Clone, const STEP: usize>(from: *const u8, to: *mut u8, len: usize) {
            let mut written = Written(to.cast::<T>(), 0);
            while written.1 < len {
                let at = written.1;
                // SAFETY: the caller vouches for the source and for room for `len` values.
                unsafe { written.0.add(at).write(T::clone(&*from.cast::<T>().add(at * STEP))) };
                written.1 += 1;
            }
            std::mem::forget(written);
        }
        Self { each: clone::<T, 1>, repeat: clone::<T, 0> }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct RawDataOps {
    /// See [`Plainness`](kiln_ecs_base::data::Plainness).
    pub(crate) is_plain: bool,
    pub(crate) same: unsafe fn(*const u8, *const u8, usize) -> bool,
    pub(crate) encode: unsafe fn(*const u8, usize, &mut Encoder<'_>),
    /// Decodes up to `len` values into uninitialised memory. The last argument counts those that were written.
    pub(crate) decode: unsafe fn(&mut Decoder<'_>, *mut u8, usize, &mut usize) -> Result<(), Malformed>,
    pub(crate) map_entities: unsafe fn(*mut u8, usize, &mut EntityMap<'_>),
}

impl RawDataOps {
    pub(super) fn of<T: Data>() -> Self {
        unsafe fn same<T: Data>(left: *const u8, right: *const u8, len: usize) -> bool {
            for at in 0..len {
                // SAFETY: the caller lends `len` values at each pointer.
                if !unsafe { T::same(&*left.cast::<T>().add(at), &*right.cast::<T>().add(at)) } {
                    return false;
                }
            }
            true
        }

        unsafe fn encode<T: Data>(values: *const u8, len: usize, encoder: &mut Encoder<'_>) {
            for at in 0..len {
                // SAFETY: the caller lends `len` values.
                unsafe { &*values.cast::<T>().add(at) }.encode(encoder);
            }
        }

        unsafe fn decode<T: Data>(
            decoder: &mut Decoder<'_>,
            to: *mut u8,
            len: usize,
            decoded: &mut usize,
        ) -> Result<(), Malformed> {
            for at in 0..len {
                let value = T::decode(decoder)?;
                // SAFETY: the caller gives room for `len` values.
                unsafe { to.cast::<T>().add(at).write(value) };
                *decoded += 1;
            }
            Ok(())
        }

        unsafe fn map_entities<T: Data>(values: *mut u8, len: usize, map: &mut EntityMap<'_>) {
            for at in 0..len {
                // SAFETY: the caller lends `len` values exclusively.
                unsafe { &mut *values.cast::<T>().add(at) }.map_entities(map);
            }
        }
        Self {
            is_plain: T::PLAINNESS.is_plain(),
            same: same::<T>,
            encode: encode::<T>,
            decode: decode::<T>,
            map_entities: map_entities::<T>,
        }
    }
}

/// Writes a default value to uninitialised memory.
pub(crate) type WriteDefault = unsafe fn(*mut u8);

pub(super) unsafe fn write_default<T: Default>(to: *mut u8) {
    // SAFETY: the caller gives room for one value.
    unsafe { to.cast::<T>().write(T::default()) }
}
