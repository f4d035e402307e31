//! Typed numbers out of buffers.

use std::sync::Arc;

use super::json::Json;
use crate::authoring::syntax::Fault;

/// Accessors may overlap, or be all zeros, so a small file could ask for any amount of memory. It gets this many
/// numbers for each of its bytes.
const NUMBERS_PER_BYTE: usize = 8;
const NUMBERS_FOR_ANY_FILE: usize = 1 << 22;

pub(super) enum AccessorFault {
    Malformed(Fault),
    /// The file is good, but this extension compresses the data.
    Compressed(&'static str),
}

impl From<Fault> for AccessorFault {
    fn from(fault: Fault) -> Self {
        Self::Malformed(fault)
    }
}

#[derive(Clone, Copy)]
enum NumberType {
    I8,
    U8,
    I16,
    U16,
    U32,
    F32,
}

impl NumberType {
    fn of(owner: Json<'_>) -> Result<Self, Fault> {
        let code = owner.require("componentType")?;
        Ok(match code.decode::<u32>()? {
            5120 => Self::I8,
            5121 => Self::U8,
            5122 => Self::I16,
            5123 => Self::U16,
            5125 => Self::U32,
            5126 => Self::F32,
            other => return Err(code.fault(format!("{other} is not a glTF component type"))),
        })
    }

    fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::U32 | Self::F32 => 4,
        }
    }

    /// The number at the start of `bytes`. An `f64` holds every kind exactly.
    fn read(self, bytes: &[u8], is_normalised: bool) -> f64 {
        let (number, full_scale) = match self {
            Self::I8 => (f64::from(bytes[0].cast_signed()), 127.0),
            Self::U8 => (f64::from(bytes[0]), 255.0),
            Self::I16 => (f64::from(i16::from_le_bytes([bytes[0], bytes[1]])), 32767.0),
            Self::U16 => (f64::from(u16::from_le_bytes([bytes[0], bytes[1]])), 65535.0),
            Self::U32 => return u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]).into(),
            Self::F32 => return f32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]).into(),
        };
        if is_normalised { (number / full_scale).max(-1.0) } else { number }
    }
}

pub(super) struct Accessors<'v> {
    file: Json<'v>,
    buffers: Vec<Arc<[u8]>>,
    numbers_left: usize,
}

impl<'v> Accessors<'v> {
    pub(super) fn new(file: Json<'v>, buffers: Vec<Arc<[u8]>>, json_bytes: usize) -> Self {
        // Buffers may be one file many times over.
        let mut distinct: Vec<_> = buffers.iter().map(|buffer| (buffer.as_ptr(), buffer.len())).collect();
        distinct.sort_unstable();
        distinct.dedup();
        let bytes = json_bytes + distinct.iter().map(|(_, length)| length).sum::<usize>();
        Self {
            file,
            buffers,
            numbers_left: bytes.saturating_mul(NUMBERS_PER_BYTE).saturating_add(NUMBERS_FOR_ANY_FILE),
        }
    }

    /// The elements of the accessor that `index` points at, which must have `N` finite numbers each.
    pub(super) fn read<const N: usize>(&mut self, index: Json<'v>) -> Result<Vec<[f64; N]>, AccessorFault> {
        let (at, accessor) = self.file.item("accessors", index)?;
        let shape = accessor.require("type")?.text()?;
        let wanted = ["SCALAR", "VEC2", "VEC3", "VEC4"][N - 1];
        if shape != wanted {
            return Err(accessor.fault(format!("accessor {at} is used as {wanted}, and is {shape}")).into());
        }
        let count = accessor.require("count")?.decode::<usize>()?;
        let scalar = NumberType::of(accessor)?;
        let is_normalised = accessor.optional("normalized")?.unwrap_or(false);
        let mut elements = if accessor.get("bufferView").is_some() {
            self.elements(accessor, count, scalar, is_normalised)?
        } else {
            self.spend(accessor, count.saturating_mul(N))?;
            vec![[0.0; N]; count]
        };
        if let Some(sparse) = accessor.get("sparse") {
            let count = sparse.require("count")?.decode()?;
            let places = sparse.require("indices")?;
            let places = self.elements::<1>(places, count, NumberType::of(places)?, false)?;
            for ([place], value) in places.into_iter().zip(self.elements(
                sparse.require("values")?,
                count,
                scalar,
                is_normalised,
            )?) {
                let beyond =
                    || sparse.fault(format!("sparse index {place} is out of range in accessor {at}"));
                *elements.get_mut(place as usize).filter(|_| place >= 0.0).ok_or_else(beyond)? = value;
            }
        }
        match elements.as_flattened().iter().all(|number| number.is_finite()) {
            true => Ok(elements),
            false => Err(accessor.fault(format!("accessor {at} holds a number that is not finite")).into()),
        }
    }

    fn spend(&mut self, owner: Json<'_>, numbers: usize) -> Result<(), Fault> {
        let too_much = || owner.fault("the accessors claim far more data than the file holds");
        self.numbers_left = self.numbers_left.checked_sub(numbers).ok_or_else(too_much)?;
        Ok(())
    }

    /// Reads from the `bufferView` and `byteOffset` of `owner`.
    fn elements<const N: usize>(
        &mut self,
        owner: Json<'v>,
        count: usize,
        scalar: NumberType,
        is_normalised: bool,
    ) -> Result<Vec<[f64; N]>, AccessorFault> {
        let (at, view) = self.file.item("bufferViews", owner.require("bufferView")?)?;
        let buffer = self.buffers[self.file.item("buffers", view.require("buffer")?)?.0].clone();
        let compressions = ["EXT_meshopt_compression", "KHR_meshopt_compression"];
        if let Some(name) =
            compressions.into_iter().find(|name| buffer.is_empty() && view.extension(name).is_some())
        {
            return Err(AccessorFault::Compressed(name));
        }
        let start = view.optional::<usize>("byteOffset")?.unwrap_or(0);
        let length = view.require("byteLength")?.decode()?;
        let beyond_buffer = || view.fault(format!("buffer view {at} reaches past the end of its buffer"));
        let bytes = buffer.get(start..).and_then(|rest| rest.get(..length)).ok_or_else(beyond_buffer)?;
        let size = N * scalar.size();
        let stride = view.optional("byteStride")?.filter(|&stride| stride != 0).unwrap_or(size);
        let needed = count.checked_sub(1).map_or(0, |gaps| gaps.saturating_mul(stride).saturating_add(size));
        let bytes = bytes.get(owner.optional::<usize>("byteOffset")?.unwrap_or(0)..);
        let Some(bytes) = bytes.filter(|bytes| stride >= size && needed <= bytes.len()) else {
            return Err(owner.fault(format!("{count} elements do not fit in buffer view {at}")).into());
        };
        self.spend(owner, count * N)?;
        let lane = |element: usize, lane: usize| {
            scalar.read(&bytes[element * stride + lane * scalar.size()..], is_normalised)
        };
        Ok((0..count).map(|element| std::array::from_fn(|index| lane(element, index))).collect())
    }
}
