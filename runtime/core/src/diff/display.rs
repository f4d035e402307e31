//! A change set as text.

use std::borrow::Cow;
use std::fmt;

use foldhash::HashMap;
use kiln_ecs_base::data::dynamic::{PrintTokens, Walk, changed_fields, print};
use kiln_ecs_base::data::{Data, Decoder, ShapeId};
use kiln_ecs_base::diagnostic::json_text;

use super::change_set::{ChangeSet, ComponentChange};
use crate::component::{ComponentType, EntityGuid, Name};
use crate::packing::{Key, NULL_TOKEN, PackedTable};

/// An entity as messages show it: its name, or failing that its key.
pub(super) fn label(key: Key, name: Option<&Name>) -> String {
    name.map_or_else(|| format!("#{:x}", key.0), |name| json_text(name.as_str()))
}

/// The text of a component's value, or of one field if `shape` is given.
pub(super) fn value_text(
    changes: &ChangeSet,
    ty: ComponentType,
    shape: Option<ShapeId>,
    bytes: &[u8],
) -> String {
    Names(Cow::Borrowed(&changes.names)).value(ty, shape, bytes)
}

/// Prints values, with entities by name.
struct Names<'a>(Cow<'a, HashMap<Key, Name>>);

impl Names<'_> {
    fn of(changes: &ChangeSet) -> Self {
        let mut names = changes.names.clone();
        for table in &changes.created {
            let Some(column) = table.column::<Name>() else { continue };
            let mut bytes = Decoder::plain(&column.values);
            names.extend(
                table.guids().map_while(|guid| Some((Key::of(guid), Name::decode(&mut bytes).ok()?))),
            );
        }
        Self(Cow::Owned(names))
    }

    fn label(&self, key: Key) -> String {
        label(key, self.0.get(&key))
    }

    fn value(&self, ty: ComponentType, shape: Option<ShapeId>, bytes: &[u8]) -> String {
        let data = ty.data().expect("a change set holds no opaque type");
        print(&data.schema, shape.unwrap_or(data.shape), bytes, self)
    }

    fn write_component(
        &self,
        f: &mut fmt::Formatter,
        sign: char,
        ty: ComponentType,
        bytes: &[u8],
        is_enabled: bool,
    ) -> fmt::Result {
        write!(f, "\n  {sign} {ty}")?;
        if !bytes.is_empty() {
            write!(f, ": {}", self.value(ty, None, bytes))?;
        }
        f.write_str(if is_enabled { "" } else { " (disabled)" })
    }

    fn write_created(&self, f: &mut fmt::Formatter, table: &PackedTable) -> fmt::Result {
        let columns =
            table.columns.iter().filter(|column| !column.ty.is::<EntityGuid>() && !column.ty.is::<Name>());
        let mut columns: Vec<_> = columns
            .filter_map(|column| {
                column
                    .ty
                    .data()
                    .ok()
                    .map(|data| (column, data.shape, Walk::new(&data.schema, &column.values)))
            })
            .collect();
        for (row, guid) in table.guids().enumerate() {
            write!(f, "\n+ {}", self.label(Key::of(guid)))?;
            for (column, shape, walk) in &mut columns {
                let bytes = if column.ty.is_shared() {
                    &column.values
                } else {
                    walk.take(*shape).unwrap_or_default()
                };
                self.write_component(f, ' ', column.ty, bytes, column.disabled.binary_search(&row).is_err())?;
            }
        }
        Ok(())
    }

    fn write_change(
        &self,
        f: &mut fmt::Formatter,
        ty: ComponentType,
        change: &ComponentChange,
    ) -> fmt::Result {
        match change {
            ComponentChange::Remove => write!(f, "\n  - {ty}"),
            ComponentChange::Add { value, is_enabled } => {
                self.write_component(f, '+', ty, value, *is_enabled)
            }
            ComponentChange::SetEnabled(true) => write!(f, "\n    {ty}: disabled -> enabled"),
            ComponentChange::SetEnabled(false) => write!(f, "\n    {ty}: enabled -> disabled"),
            ComponentChange::Set { before, after } => {
                let data = ty.data().expect("a change set holds no opaque type");
                changed_fields(&data.schema, data.shape, [before, after])
                    .unwrap_or_default()
                    .iter()
                    .try_for_each(|field| {
                        let [before, after] =
                            [field.before, field.after].map(|bytes| self.value(ty, Some(field.shape), bytes));
                        write!(f, "\n    {ty}{}: {before} -> {after}", field.path)
                    })
            }
            ComponentChange::Regroup { joined, left, .. } => {
                let signed = joined.iter().map(|key| ('+', key)).chain(left.iter().map(|key| ('-', key)));
                let members: Vec<_> =
                    signed.map(|(sign, &key)| format!("{sign}{}", self.label(key))).collect();
                write!(f, "\n    {ty}: {}", members.join(", "))
            }
        }
    }
}

impl PrintTokens for Names<'_> {
    fn entity(&self, token: u64) -> String {
        if token == NULL_TOKEN { "null".to_owned() } else { format!("Entity({})", self.label(Key(token))) }
    }

    fn blob(&self, token: u64) -> String {
        format!("Blob(#{:08x})", token as u32)
    }
}

impl fmt::Display for ChangeSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_empty() {
            return f.write_str("no changes");
        }
        let names = Names::of(self);
        let destroyed = self.destroyed.len();
        let edited = self.edited.len();
        write!(f, "{} created, {destroyed} destroyed, {edited} edited", self.len() - destroyed - edited)?;
        for guid in self.destroyed() {
            write!(f, "\n- {}", names.label(Key::of(guid)))?;
        }
        self.created.iter().try_for_each(|table| names.write_created(f, table))?;
        for edit in &self.edited {
            write!(f, "\n~ {}", names.label(Key::of(edit.guid)))?;
            edit.changes.iter().try_for_each(|(ty, change)| names.write_change(f, *ty, change))?;
        }
        Ok(())
    }
}
