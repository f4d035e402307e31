//! Tables and resources as encoded values.

use std::borrow::Cow;

use kiln_ecs_base::data::{Data, DecodeTokens, Decoder, EncodeTokens, Encoder, Malformed};
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::guid::Guid;

use super::{
    Blobs, ResolvedTypes, SceneSection, TypeList, bad_value, check_bytes_readable, damaged, decode_value,
};
use crate::component::{ComponentType, EntityGuid, ObjectId};
use crate::storage::{ColumnRows, ColumnValues, ComponentRef, ComponentValue, ComponentVec};

/// Entities of one archetype, as encoded columns.
#[derive(Clone, Debug)]
pub(crate) struct PackedTable<'a> {
    pub(crate) rows: usize,
    pub(crate) columns: Vec<PackedColumn<'a>>,
}

#[derive(Clone, Debug)]
pub(crate) struct PackedColumn<'a> {
    pub(crate) ty: ComponentType,
    /// A value for each row, or one for all if the type is shared.
    pub(crate) values: Cow<'a, [u8]>,
    /// The rows where the component is disabled, in order.
    pub(crate) disabled: Vec<usize>,
}

impl PackedColumn<'_> {
    pub(crate) fn new(ty: ComponentType) -> Self {
        Self { ty, values: Vec::new().into(), disabled: Vec::new() }
    }

    /// How many values it holds in a table of `rows`.
    pub(crate) fn len(&self, rows: usize) -> usize {
        if self.ty.is_shared() { 1 } else { rows }
    }
}

impl<'a> PackedTable<'a> {
    const GUID_LEN: usize = 16;

    pub(crate) fn types(&self) -> impl Iterator<Item = ComponentType> {
        self.columns.iter().map(|column| column.ty)
    }

    pub(crate) fn column<T: 'static>(&self) -> Option<&PackedColumn<'a>> {
        self.columns.iter().find(|column| column.ty.is::<T>())
    }

    pub(crate) fn guids(&self) -> impl ExactSizeIterator<Item = Guid> {
        let bytes = self.column::<EntityGuid>().map_or(&[][..], |column| &column.values);
        bytes
            .as_chunks::<{ PackedTable::GUID_LEN }>()
            .0
            .iter()
            .map(|&bits| Guid::from_bits(u128::from_le_bytes(bits)))
    }

    pub(crate) fn section(&self) -> SceneSection {
        let decode = |column: &PackedColumn| SceneSection::decode(&mut Decoder::plain(&column.values)).ok();
        self.column::<SceneSection>().and_then(decode).unwrap_or_default()
    }

    pub(crate) fn into_owned(self) -> PackedTable<'static> {
        let owned =
            |column: PackedColumn| PackedColumn { values: column.values.into_owned().into(), ..column };
        PackedTable { rows: self.rows, columns: self.columns.into_iter().map(owned).collect() }
    }

    /// Turns the bytes into values, which no world holds yet.
    pub(crate) fn decode(&self, tokens: &mut dyn DecodeTokens) -> Result<Vec<ColumnRows>> {
        let decode = |column: &PackedColumn| {
            if column.ty.is_shared() {
                return decode_value(column.ty, &column.values, tokens).map(ColumnRows::of_value);
            }
            let values = Decoder::read_all(&column.values, tokens, |bytes| {
                ComponentVec::decode(column.ty, self.rows, bytes)
            });
            let values = ColumnValues::Each(values.map_err(|fault| bad_value(column.ty, fault))?);
            let mut words = vec![0; column.disabled.last().map_or(0, |row| row / 64 + 1)];
            column.disabled.iter().for_each(|row| words[row / 64] |= 1_u64 << (row % 64));
            Ok(ColumnRows::new(values).with_disabled(words.into_iter().collect()))
        };
        self.columns.iter().filter(|column| !column.ty.is::<ObjectId>()).map(decode).collect()
    }

    /// Fails if a reader of baked entities would refuse a value.
    pub(crate) fn check_readable(&self, blobs: &Blobs) -> Result<()> {
        let check = |column: &PackedColumn| {
            check_bytes_readable(column.ty, &column.values, column.len(self.rows), blobs)
        };
        self.columns.iter().try_for_each(check)
    }

    pub(crate) fn write(&self, types: &TypeList, out: &mut Encoder) {
        out.put_count(self.rows);
        out.put_count(self.columns.len());
        for column in &self.columns {
            types.put_type(column.ty, out);
            out.put_count(column.disabled.len());
            column.disabled.iter().for_each(|&row| out.put_count(row));
            out.put_counted(&column.values);
        }
    }

    /// Reads a table of at most `max_rows` rows, and migrates its values. Also returns, for each stored column,
    /// whether the program still keeps that type.
    pub(crate) fn read(
        bytes: &mut Decoder<'a>,
        types: &ResolvedTypes,
        blobs: &mut Blobs,
        max_rows: usize,
    ) -> Result<(Self, Vec<bool>)> {
        let rows = Some(bytes.take_count()?).filter(|&rows| rows <= max_rows).ok_or(Malformed::Count)?;
        let columns = bytes.take_each(|bytes| -> Result<_> {
            let resolved = types.take_component(bytes)?;
            let mut disabled = take_rows(bytes, rows)?;
            let values = bytes.take_counted()?;
            let Some(resolved) = resolved else { return Ok(None) };
            // If the type is no longer enableable, every row counts as enabled.
            if !resolved.ty.is_enableable() && !resolved.was_sparse {
                disabled.clear();
            }
            let mut column = PackedColumn { disabled, ..PackedColumn::new(resolved.ty) };
            column.values = resolved.update(values, column.len(rows), blobs)?;
            Ok(Some(column))
        })?;
        let is_kept = columns.iter().map(Option::is_some).collect();
        let columns: Vec<_> = columns.into_iter().flatten().collect();
        let mut sorted: Vec<_> = columns.iter().map(|column| column.ty).collect();
        sorted.sort_unstable();
        if let Some(pair) = sorted.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(damaged(format_args!("an entity has `{}` twice", pair[0])));
        }
        Ok((Self { rows, columns }, is_kept))
    }

    /// Reads a table of baked entities: each has a guid, and only types that baking can output.
    pub(crate) fn read_baked(
        bytes: &mut Decoder<'a>,
        types: &ResolvedTypes,
        blobs: &mut Blobs,
    ) -> Result<Self> {
        let (mut table, _) = Self::read(bytes, types, blobs, bytes.rest().len() / Self::GUID_LEN)?;
        if table.guids().len() != table.rows {
            return Err(damaged("an entity has no guid"));
        }
        let output = super::OutputFilter::new().output_types(table.types().collect())?;
        table.columns.retain(|column| output.contains(&column.ty));
        Ok(table)
    }
}

/// Reads an ascending list of row numbers, each below `rows`.
pub(crate) fn take_rows(bytes: &mut Decoder, rows: usize) -> Result<Vec<usize>, Malformed> {
    let listed = bytes.take_each(Decoder::take_count)?;
    let is_valid = listed.is_sorted_by(|a, b| a < b) && listed.last().is_none_or(|&row| row < rows);
    if is_valid { Ok(listed) } else { Err(Malformed::Value) }
}

/// An encoded resource, already migrated to its type's current shape.
pub(crate) struct PackedResource<'a>(ComponentType, Cow<'a, [u8]>);

impl<'a> PackedResource<'a> {
    pub(crate) fn write(
        value: ComponentRef,
        types: &TypeList,
        out: &mut Encoder,
        tokens: &mut dyn EncodeTokens,
    ) {
        let mut bytes = Vec::new();
        value.encode(&mut Encoder::new(&mut bytes, tokens));
        types.put_type(value.ty(), out);
        out.put_counted(&bytes);
    }

    /// A value of the type at place `at` of `types`, or `None` if the program no longer keeps that resource.
    pub(crate) fn of_type(
        at: usize,
        value: &'a [u8],
        types: &ResolvedTypes,
        blobs: &mut Blobs,
    ) -> Result<Option<Self>> {
        let Some(resolved) = types.resource(at, value)? else { return Ok(None) };
        Ok(Some(Self(resolved.ty, resolved.update(value, 1, blobs)?)))
    }

    pub(crate) fn decode(&self, tokens: &mut dyn DecodeTokens) -> Result<ComponentValue> {
        decode_value(self.0, &self.1, tokens)
    }
}
