//! Typed numbers out of buffers.

use std::sync::Arc;

use foldhash::HashMap;
use kiln_ecs_base::diagnostic::{Error, Result};
use xxhash_rust::xxh3::Xxh3;

use super::buffers::Bytes;
use crate::formats::json::Json;

/// Accessors may overlap, or be all zeros, so a small file could ask for any amount of memory. It gets this many
/// numbers for each of its bytes.
const NUMBERS_PER_BYTE: usize = 8;
const NUMBERS_FOR_ANY_FILE: usize = 1 << 22;
pub(super) const TOO_MUCH: &str = "the accessors claim far more data than the file holds";

pub(super) enum AccessorFault {
    Malformed(Error),
    /// The file is good, but this extension compresses the data.
    Compressed(&'static str),
}

impl From<Error> for AccessorFault {
    fn from(fault: Error) -> Self {
        Self::Malformed(fault)
    }
}

/// How many more numbers may be decoded.
#[derive(Clone, Copy)]
pub(super) struct Allowance(usize);

impl Allowance {
    /// Takes from the allowance, and returns whether there was enough.
    pub(super) fn spend(&mut self, numbers: usize) -> bool {
        let is_enough = numbers <= self.0;
        if is_enough {
            self.0 -= numbers;
        }
        is_enough
    }

    /// The memory of the numbers that have been taken since it was `whole`, in the decoded form and in one copy.
    pub(super) fn cost_since(self, whole: Self) -> u64 {
        (whole.0 - self.0) as u64 * 2 * size_of::<f32>() as u64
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
    fn of(owner: Json<'_>) -> Result<Self> {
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

/// Elements in a buffer, all of which are known to fit.
struct Strided {
    bytes: Bytes,
    stride: usize,
    count: usize,
    scalar: NumberType,
}

impl Strided {
    fn elements<const N: usize>(&self, is_normalised: bool) -> impl Iterator<Item = [f64; N]> {
        let bytes = &*self.bytes;
        (0..self.count).map(move |element| {
            let start = element * self.stride;
            std::array::from_fn(|lane| {
                self.scalar.read(&bytes[start + lane * self.scalar.size()..], is_normalised)
            })
        })
    }

    fn hash(&self, lanes: usize, hasher: &mut Xxh3) {
        hasher.update(&[self.scalar as u8]);
        hasher.update(&self.count.to_le_bytes());
        let size = lanes * self.scalar.size();
        if self.stride == size {
            hasher.update(&self.bytes);
        } else {
            self.bytes.chunks(self.stride).for_each(|element| hasher.update(&element[..size]));
        }
    }
}

/// An accessor whose layout has been checked. It can be decoded after the JSON is gone.
pub(super) struct Accessor {
    index: usize,
    pub(super) lanes: usize,
    pub(super) count: usize,
    is_normalised: bool,
    /// The dense data. Without it, the elements start as zeros.
    dense: Option<Strided>,
    /// The sparse data: indices, and the values to put at them.
    sparse: Option<(Strided, Strided)>,
    /// A hash of what it holds, wherever in the file that lies.
    pub(super) fingerprint: u128,
}

impl Accessor {
    /// Its elements, which must have `N` lanes. The error is a whole message.
    pub(super) fn decode<const N: usize>(&self) -> Result<Vec<[f64; N]>, String> {
        debug_assert_eq!(N, self.lanes);
        let at = self.index;
        let mut elements = match &self.dense {
            Some(dense) => dense.elements(self.is_normalised).collect(),
            None => vec![[0.0; N]; self.count],
        };
        if let Some((places, values)) = &self.sparse {
            for ([place], value) in places.elements(false).zip(values.elements(self.is_normalised)) {
                let beyond = || format!("sparse index {place} is out of range in accessor {at}");
                *elements.get_mut(place as usize).filter(|_| place >= 0.0).ok_or_else(beyond)? = value;
            }
        }
        match elements.as_flattened().iter().all(|number| number.is_finite()) {
            true => Ok(elements),
            false => Err(format!("accessor {at} holds a number that is not finite")),
        }
    }

    /// As [`decode`](Self::decode), for any number of lanes up to four. The missing ones are zero.
    pub(super) fn padded(&self) -> Result<Vec<[f64; 4]>, String> {
        fn pad<const N: usize>(elements: Vec<[f64; N]>) -> Vec<[f64; 4]> {
            let pad = |lanes: &[f64; N]| std::array::from_fn(|lane| lanes.get(lane).copied().unwrap_or(0.0));
            elements.iter().map(pad).collect()
        }
        match self.lanes {
            2 => self.decode::<2>().map(pad),
            3 => self.decode::<3>().map(pad),
            _ => self.decode(),
        }
    }

    pub(super) fn floats<T, const N: usize>(&self, value: fn([f32; N]) -> T) -> Result<Vec<T>, String> {
        Ok(self.decode::<N>()?.into_iter().map(|lanes| value(lanes.map(|lane| lane as f32))).collect())
    }
}

/// The `type` of an accessor whose elements have this many numbers.
fn shape_name(lanes: usize) -> &'static str {
    ["SCALAR", "VEC2", "VEC3", "VEC4"].get(lanes - 1).unwrap_or(&"MAT4")
}

pub(super) struct Accessors<'v> {
    file: Json<'v>,
    buffers: Vec<Bytes>,
    checked: HashMap<usize, Arc<Accessor>>,
    /// What a file of this size may spend on each kind of work.
    pub(super) allowance: Allowance,
    for_checking: Allowance,
    for_reading: Allowance,
}

impl<'v> Accessors<'v> {
    pub(super) fn new(file: Json<'v>, buffers: Vec<Bytes>, json_bytes: usize) -> Self {
        // Several buffers may be the same file.
        let mut distinct: Vec<_> = buffers.iter().map(|buffer| (buffer.as_ptr(), buffer.len())).collect();
        distinct.sort_unstable();
        distinct.dedup();
        let bytes = json_bytes + distinct.iter().map(|(_, length)| length).sum::<usize>();
        let allowance =
            Allowance(bytes.saturating_mul(NUMBERS_PER_BYTE).saturating_add(NUMBERS_FOR_ANY_FILE));
        Self {
            file,
            buffers,
            checked: HashMap::default(),
            allowance,
            for_checking: allowance,
            for_reading: allowance,
        }
    }

    /// The memory of all that [`read`](Self::read) has decoded.
    pub(super) fn cost(&self) -> u64 {
        self.for_reading.cost_since(self.allowance)
    }

    /// The bytes of the buffer view that `index` points at.
    pub(super) fn view(&self, index: Json<'v>) -> Result<Bytes> {
        let (at, view) = self.file.item("bufferViews", index)?;
        let buffer = &self.buffers[self.file.item("buffers", view.require("buffer")?)?.0];
        let start = view.optional::<usize>("byteOffset")?.unwrap_or(0);
        let beyond_buffer = || view.fault(format!("buffer view {at} reaches past the end of its buffer"));
        buffer.part(start, view.required("byteLength")?).ok_or_else(beyond_buffer)
    }

    /// Whether the accessor that `index` points at has data of its own.
    pub(super) fn has_data(&self, index: Json<'v>) -> Result<bool> {
        Ok(self.file.item("accessors", index)?.1.get("bufferView").is_some())
    }

    /// Counts `numbers` as decoded for `owner`.
    pub(super) fn spend(&mut self, numbers: usize, owner: Json<'v>) -> Result<()> {
        if self.for_reading.spend(numbers) { Ok(()) } else { Err(owner.fault(TOO_MUCH)) }
    }

    /// Decodes the accessor that `index` points at.
    pub(super) fn read<T, const N: usize>(
        &mut self,
        index: Json<'v>,
        value: fn([f32; N]) -> T,
    ) -> Result<Vec<T>, AccessorFault> {
        let accessor = self.get(index, &[N])?;
        self.spend(accessor.count * N, index)?;
        Ok(accessor.floats(value).map_err(|problem| index.fault(problem))?)
    }

    /// The accessor that `index` points at, whose elements must have one of these numbers of lanes.
    pub(super) fn get(&mut self, index: Json<'v>, allowed: &[usize]) -> Result<Arc<Accessor>, AccessorFault> {
        let (at, written) = self.file.item("accessors", index)?;
        let shape = written.require("type")?.text()?;
        let Some(&lanes) = allowed.iter().find(|&&lanes| shape_name(lanes) == shape) else {
            let wanted = shape_name(allowed[0]);
            return Err(written.fault(format!("accessor {at} is used as {wanted}, and is {shape}")).into());
        };
        if let Some(known) = self.checked.get(&at) {
            return Ok(known.clone());
        }
        let accessor = Arc::new(self.check(at, written, lanes)?);
        self.checked.insert(at, accessor.clone());
        Ok(accessor)
    }

    fn check(&mut self, index: usize, written: Json<'v>, lanes: usize) -> Result<Accessor, AccessorFault> {
        let count = written.required::<usize>("count")?;
        let scalar = NumberType::of(written)?;
        let is_normalised = written.optional("normalized")?.unwrap_or(false);
        let dense =
            written.get("bufferView").map(|_| self.strided(written, count, lanes, scalar)).transpose()?;
        let mut sparse = None;
        let mut elements = count;
        if let Some(written) = written.get("sparse") {
            let count = written.required("count")?;
            let places = written.require("indices")?;
            let places = self.strided(places, count, 1, NumberType::of(places)?)?;
            sparse = Some((places, self.strided(written.require("values")?, count, lanes, scalar)?));
            elements = elements.saturating_add(count);
        }
        if !self.for_checking.spend(elements.saturating_mul(lanes)) {
            return Err(written.fault(TOO_MUCH).into());
        }
        let mut hasher = Xxh3::new();
        hasher.update(&[lanes as u8, is_normalised.into(), dense.is_some().into()]);
        hasher.update(&count.to_le_bytes());
        if let Some(dense) = &dense {
            dense.hash(lanes, &mut hasher);
        }
        if let Some((places, values)) = &sparse {
            places.hash(1, &mut hasher);
            values.hash(lanes, &mut hasher);
        }
        Ok(Accessor { index, lanes, count, is_normalised, dense, sparse, fingerprint: hasher.digest128() })
    }

    /// What lies at the `bufferView` and `byteOffset` of `owner`.
    fn strided(
        &self,
        owner: Json<'v>,
        count: usize,
        lanes: usize,
        scalar: NumberType,
    ) -> Result<Strided, AccessorFault> {
        let (at, view) = self.file.item("bufferViews", owner.require("bufferView")?)?;
        let buffer = &self.buffers[self.file.item("buffers", view.require("buffer")?)?.0];
        let compressions = ["EXT_meshopt_compression", "KHR_meshopt_compression"];
        if let Some(name) =
            compressions.into_iter().find(|name| buffer.is_empty() && view.extension(name).is_some())
        {
            return Err(AccessorFault::Compressed(name));
        }
        let bytes = self.view(owner.require("bufferView")?)?;
        let size = lanes * scalar.size();
        let stride = view.optional("byteStride")?.filter(|&stride| stride != 0).unwrap_or(size);
        let needed = count.checked_sub(1).map_or(0, |gaps| gaps.saturating_mul(stride).saturating_add(size));
        match bytes.part(owner.optional("byteOffset")?.unwrap_or(0), needed) {
            Some(bytes) if stride >= size => Ok(Strided { bytes, stride, count, scalar }),
            _ => Err(owner.fault(format!("{count} elements do not fit in buffer view {at}")).into()),
        }
    }
}
