//! Owned and borrowed values whose type is known only at run time.

use std::any::Any;
use std::marker::PhantomData;
use std::mem::{self, ManuallyDrop};
use std::ops::Range;
use std::{ptr, slice};

use kiln_ecs_base::data::{Decoder, Encoder, EntityMap, Malformed};
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;

use super::memory::allocation::Allocation;
use crate::component::{Component, ComponentType, Required, Resource};

/// A `Vec` of one component or resource type.
pub struct ComponentVec {
    memory: Allocation,
    len: usize,
}

impl ComponentVec {
    pub(crate) fn new(ty: ComponentType) -> Self {
        Self { memory: Allocation::new(ty), len: 0 }
    }

    pub(super) fn with_capacity(ty: ComponentType, capacity: usize) -> Self {
        let mut values = Self::new(ty);
        values.memory.grow_to(capacity);
        values
    }

    /// # Safety
    /// The first `len` values of `memory` are initialised and owned by nothing else.
    pub(super) unsafe fn from_raw(memory: Allocation, len: usize) -> Self {
        Self { memory, len }
    }

    /// The memory, whose first `self.len()` values the caller now owns.
    pub(super) fn into_raw(self) -> Allocation {
        // SAFETY: `self` is never dropped, so the allocation has one owner.
        unsafe { ptr::read(&ManuallyDrop::new(self).memory) }
    }

    pub(crate) fn ty(&self) -> ComponentType {
        self.memory.ty()
    }

    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn as_slice(&self) -> ComponentSlice<'_> {
        // SAFETY: the first `len` values are initialised, and borrowed with `self`.
        unsafe { ComponentSlice::from_raw(self.ty(), self.memory.start(), self.len) }
    }

    /// The values, if they are `T`s.
    #[inline]
    pub(super) fn downcast_mut<T: 'static>(&mut self) -> Option<&mut [T]> {
        // SAFETY: the first `len` values are initialised, of this type, and exclusively borrowed with `self`.
        self.ty()
            .is::<T>()
            .then(|| unsafe { slice::from_raw_parts_mut(self.memory.start().cast(), self.len) })
    }

    /// Reserves room for `more` values, and returns the address of the first.
    fn spare(&mut self, more: usize) -> *mut u8 {
        let needed = self.len.checked_add(more).expect("the length fits in memory");
        if needed > self.memory.capacity() {
            self.memory.grow_to(needed.max(self.memory.capacity() * 2));
        }
        self.memory.at(self.len)
    }

    /// Panics if `T` is another type.
    pub(crate) fn push<T: 'static>(&mut self, value: T) {
        assert!(self.ty().is::<T>(), "a column holds one type");
        // SAFETY: there is room for one value, and it is of this type.
        unsafe { self.spare(1).cast::<T>().write(value) };
        self.len += 1;
    }

    /// Fails if the type cannot be cloned. Panics if `values` has another type.
    pub(crate) fn extend_cloned(&mut self, values: ComponentSlice<'_>) -> Result<()> {
        assert!(self.ty() == values.ty, "a column holds one type");
        let clone = self.ty().clone_ops()?.each;
        // SAFETY: the types agree, and there is room for the clones.
        unsafe { clone(values.start, self.spare(values.len), values.len) };
        self.len += values.len;
        Ok(())
    }

    /// `len` defaults of a required component.
    pub(crate) fn of_required(required: &Required, len: usize) -> Self {
        let mut values = Self::with_capacity(required.ty(), len);
        for _ in 0..len {
            // SAFETY: a `Required` is made from one type, and there is room for one value.
            unsafe { required.default_writer()(values.spare(1)) };
            values.len += 1;
        }
        values
    }

    /// `len` clones of `value`. Fails if the type cannot be cloned.
    pub(crate) fn repeat(value: ComponentRef<'_>, len: usize) -> Result<Self> {
        let mut clones = Self::new(value.ty());
        let clone = value.ty().clone_ops()?.repeat;
        // SAFETY: the types agree, and there is room for the clones.
        unsafe { clone(value.0.start, clones.spare(len), len) };
        clones.len = len;
        Ok(clones)
    }

    /// Decodes `len` values. An opaque type is malformed.
    pub(crate) fn decode(
        ty: ComponentType,
        len: usize,
        decoder: &mut Decoder<'_>,
    ) -> Result<Self, Malformed> {
        let decode = ty.data().map_err(|_| Malformed::Value)?.raw.decode;
        let mut values = Self::new(ty);
        while values.len < len {
            // `len` comes from a file and may be wrong, so memory is reserved only as far as the remaining bytes
            // justify.
            let step =
                (len - values.len).min(values.len.max(decoder.rest().len() / ty.size().max(1) * 2 + 1));
            let to = values.spare(step);
            // SAFETY: there is room for `step` values after the first `len`, and each is counted once written.
            unsafe { decode(decoder, to, step, &mut values.len)? };
        }
        Ok(values)
    }

    /// Rewrites the references in the values of `range`.
    pub(crate) fn map_entities(&mut self, range: Range<usize>, map: &mut EntityMap<'_>) {
        assert!(range.start <= range.end && range.end <= self.len);
        if self.ty().has_entities()
            && let Ok(data) = self.ty().data()
        {
            // SAFETY: the range is initialised and exclusively borrowed.
            unsafe { (data.raw.map_entities)(self.memory.at(range.start), range.len(), map) }
        }
    }
}

impl Drop for ComponentVec {
    fn drop(&mut self) {
        if let Some(drop) = self.ty().basic_ops().drop {
            // SAFETY: these values are initialised, and nothing uses them again.
            unsafe { drop(self.memory.start(), mem::take(&mut self.len)) }
        }
    }
}

/// Owned values that can be moved out one by one, in any order. Those that are left are dropped with it.
pub(super) struct ValuePool {
    memory: Allocation,
    is_there: Vec<bool>,
}

impl ValuePool {
    pub(super) fn new(values: ComponentVec) -> Self {
        let is_there = vec![true; values.len];
        Self { memory: values.into_raw(), is_there }
    }

    pub(super) fn ty(&self) -> ComponentType {
        self.memory.ty()
    }

    /// Panics if the value has been moved already, or `to` has another type.
    pub(super) fn move_to(&mut self, index: usize, to: &mut ComponentVec) {
        assert!(self.is_there[index] && self.ty() == to.ty());
        // SAFETY: the value is initialised and of this type, there is room for it, and it changes owner below.
        unsafe { ptr::copy_nonoverlapping(self.memory.at(index), to.spare(1), self.ty().size()) };
        self.is_there[index] = false;
        to.len += 1;
    }
}

impl Drop for ValuePool {
    fn drop(&mut self) {
        let mut rest = ComponentVec::new(self.ty());
        for index in 0..self.is_there.len() {
            if self.is_there[index] {
                self.move_to(index, &mut rest);
            }
        }
    }
}

/// A borrowed run of values of one type.
#[derive(Clone, Copy)]
pub struct ComponentSlice<'a> {
    ty: ComponentType,
    start: *const u8,
    len: usize,
    borrow: PhantomData<&'a [u8]>,
}

// SAFETY: it is a shared borrow of values that are `Sync`.
unsafe impl Send for ComponentSlice<'_> {}
// SAFETY: as above.
unsafe impl Sync for ComponentSlice<'_> {}

impl<'a> ComponentSlice<'a> {
    /// # Safety
    /// `len` values of type `ty` lie at `start`, and nothing writes them during `'a`.
    #[inline]
    pub(super) unsafe fn from_raw(ty: ComponentType, start: *const u8, len: usize) -> Self {
        Self { ty, start, len, borrow: PhantomData }
    }

    pub(crate) fn of_entities(entities: &'a [Entity]) -> Self {
        // SAFETY: these are borrowed values of this type.
        unsafe { Self::from_raw(ComponentType::of_entities(), entities.as_ptr().cast(), entities.len()) }
    }

    pub(crate) fn ty(self) -> ComponentType {
        self.ty
    }

    #[inline]
    pub(crate) fn len(self) -> usize {
        self.len
    }

    #[inline]
    pub fn range(self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.len);
        Self { start: self.start.wrapping_add(range.start * self.ty.size()), len: range.len(), ..self }
    }

    #[inline]
    pub fn get(self, index: usize) -> ComponentRef<'a> {
        ComponentRef(self.range(index..index + 1))
    }

    #[inline]
    pub(crate) fn downcast<T: 'static>(self) -> Option<&'a [T]> {
        // SAFETY: the values are of this type, and borrowed for `'a`.
        self.ty.is::<T>().then(|| unsafe { slice::from_raw_parts(self.start.cast(), self.len) })
    }

    /// Fails if the type cannot be cloned.
    pub fn to_vec(self) -> Result<ComponentVec> {
        let mut clones = ComponentVec::new(self.ty);
        clones.extend_cloned(self)?;
        Ok(clones)
    }

    /// Encodes the values one after another. An opaque type writes nothing.
    pub(crate) fn encode(self, encoder: &mut Encoder<'_>) {
        if let Some(data) = self.ty.try_data() {
            // SAFETY: the values are of this type.
            unsafe { (data.raw.encode)(self.start, self.len, encoder) }
        }
    }

    /// The values' memory, if that is what hashing would encode them as.
    #[inline]
    pub(super) fn plain_bytes(self) -> Option<&'a [u8]> {
        self.ty.try_data().filter(|data| data.raw.is_plain)?;
        // SAFETY: every byte of a plain value is initialised, and stays as it is while it is borrowed.
        let bytes = unsafe { slice::from_raw_parts(self.start, self.len * self.ty.size()) };
        // Every NaN of either width has a word that looks like this. So do some integers, which only costs time.
        let is_like_nan = |word: &[u8; 4]| i32::from_le_bytes(*word) & i32::MAX > 0x7f80_0000;
        (!bytes.as_chunks().0.iter().fold(false, |any, word| any | is_like_nan(word))).then_some(bytes)
    }

    /// Whether both hold the same values, bit for bit. Opaque values never do.
    pub(crate) fn same(self, other: ComponentSlice<'_>) -> bool {
        self.ty == other.ty
            && self.len == other.len
            // SAFETY: both are runs of `len` values of this type.
            && self.ty.try_data().is_some_and(|data| unsafe { (data.raw.same)(self.start, other.start, self.len) })
    }
}

/// A borrowed component or resource of any type.
#[derive(Clone, Copy)]
pub struct ComponentRef<'a>(ComponentSlice<'a>);

impl<'a> ComponentRef<'a> {
    #[inline]
    pub(crate) fn of<T: Component>(value: &'a T) -> Self {
        // SAFETY: it is one borrowed value of this type.
        Self(unsafe { ComponentSlice::from_raw(ComponentType::of::<T>(), ptr::from_ref(value).cast(), 1) })
    }

    /// The value's type.
    #[inline]
    pub fn ty(self) -> ComponentType {
        self.0.ty
    }

    /// The value, if it is a `T`.
    #[inline]
    pub fn downcast<T: 'static>(self) -> Option<&'a T> {
        self.0.downcast()?.first()
    }

    pub(crate) fn as_any(self) -> &'a dyn Any {
        // SAFETY: it is one value of this type, borrowed for `'a`.
        unsafe { &*(self.ty().basic_ops().as_any)(self.0.start.cast_mut()) }
    }

    #[doc(hidden)]
    pub fn as_slice(self) -> ComponentSlice<'a> {
        self.0
    }

    /// An opaque type writes nothing.
    #[doc(hidden)]
    pub fn encode(self, encoder: &mut Encoder<'_>) {
        self.0.encode(encoder);
    }

    #[doc(hidden)]
    pub fn same(self, other: ComponentRef<'_>) -> bool {
        self.0.same(other.0)
    }

    /// Fails if the type cannot be cloned.
    pub(crate) fn to_value(self) -> Result<ComponentValue> {
        self.0.to_vec().map(ComponentValue)
    }
}

/// One owned component or resource of any type.
pub struct ComponentValue(ComponentVec);

impl ComponentValue {
    pub fn new<T: Component>(value: T) -> Self {
        Self::typed(ComponentType::of::<T>(), value)
    }

    pub fn resource<T: Resource>(value: T) -> Self {
        Self::typed(ComponentType::of_resource::<T>(), value)
    }

    fn typed<T: 'static>(ty: ComponentType, value: T) -> Self {
        let mut values = ComponentVec::new(ty);
        values.push(value);
        Self(values)
    }

    /// The starting value of a resource that has one.
    pub(crate) fn default_of(ty: ComponentType) -> Option<Self> {
        let write_default = ty.default_writer()?;
        let mut values = ComponentVec::new(ty);
        // SAFETY: the writer is the type's own, and there is room for one value.
        unsafe { write_default(values.spare(1)) };
        values.len = 1;
        Some(Self(values))
    }

    /// Panics unless there is exactly one value.
    pub(super) fn only(values: ComponentVec) -> Self {
        assert_eq!(values.len, 1);
        Self(values)
    }

    /// The value that stands in a vacant row, for a type that has one.
    pub(crate) fn vacant(ty: ComponentType) -> Option<Self> {
        let write_default = ty.vacancy_writer()?;
        let mut values = ComponentVec::new(ty);
        // SAFETY: the writer is the type's own, and there is room for one value.
        unsafe { write_default(values.spare(1)) };
        values.len = 1;
        Some(Self(values))
    }

    pub(crate) fn required(required: &Required) -> Self {
        Self(ComponentVec::of_required(required, 1))
    }

    pub(crate) fn decode(ty: ComponentType, decoder: &mut Decoder<'_>) -> Result<Self, Malformed> {
        ComponentVec::decode(ty, 1, decoder).map(Self)
    }

    #[inline]
    pub fn ty(&self) -> ComponentType {
        self.0.ty()
    }

    #[inline]
    pub fn as_ref(&self) -> ComponentRef<'_> {
        ComponentRef(self.0.as_slice())
    }

    /// The value's address. It lies outside `self`, so it may be written through while `self` is shared.
    #[inline(always)]
    pub(crate) fn as_ptr(&self) -> *mut u8 {
        self.0.memory.start()
    }

    pub fn as_any_mut(&mut self) -> &mut dyn Any {
        // SAFETY: the value is initialised, of this type, and exclusively borrowed.
        unsafe { &mut *(self.ty().basic_ops().as_any)(self.as_ptr()) }
    }

    pub(crate) fn downcast<T: 'static>(self) -> Option<T> {
        // SAFETY: the value is a `T`, and `into_raw` gives it up without dropping it.
        self.ty().is::<T>().then(|| unsafe { self.0.into_raw().start().cast::<T>().read() })
    }

    pub fn map_entities(&mut self, map: &mut EntityMap<'_>) {
        self.0.map_entities(0..1, map);
    }
}

impl From<ComponentValue> for ComponentVec {
    fn from(value: ComponentValue) -> Self {
        value.0
    }
}

/// Rewrites the references in a component, whether or not it is known to be `Data`.
#[inline]
pub(super) fn map_entities_in<T: Component>(value: &mut T, map: &mut EntityMap<'_>) {
    if let Some(data) = ComponentType::of::<T>().try_data().filter(|data| data.has_entities) {
        // SAFETY: it is one exclusively borrowed value of this type.
        unsafe { (data.raw.map_entities)(ptr::from_mut(value).cast(), 1, map) }
    }
}

/// A clone of a component, whether or not it is known to be `Clone`.
pub(super) fn clone_of<T: Component>(value: &T) -> Result<T> {
    Ok(ComponentRef::of(value).to_value()?.downcast().expect("a clone has its original's type"))
}
