//! The first step of a patch: decoding the change set's values.

use kiln_ecs_base::data::dynamic::merge;
use kiln_ecs_base::data::{Encoder, InMemoryTokens, Malformed};
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::{Entity, PlaceholderKind};

use crate::component::ComponentType;
use crate::diff::change_set::{ChangeSet, ComponentChange};
use crate::packing::{Key, Unpacker, decode_value};
use crate::storage::{ColumnRows, ComponentRef, ComponentValue};

/// The keys that decoded values refer to. A reference resolves differently for each instance, so until then it is a
/// placeholder handle that indexes this list.
#[derive(Default)]
pub(super) struct Placeholders(Vec<Key>);

impl Placeholders {
    fn make(&mut self, key: Key) -> Result<Entity, Malformed> {
        let index = u32::try_from(self.0.len()).map_err(|_| Malformed::Count)?;
        self.0.push(key);
        Ok(PlaceholderKind::Patched.handle(index))
    }

    /// The key behind a placeholder, or `None` for an ordinary handle.
    pub(super) fn key_of(&self, entity: Entity) -> Option<Key> {
        match PlaceholderKind::of(entity)? {
            PlaceholderKind::Patched => self.0.get(entity.index() as usize).copied(),
            _ => None,
        }
    }

    pub(super) fn keys(&self) -> &[Key] {
        &self.0
    }
}

/// The values of a change set, ready to be put in a world.
pub(super) struct Decoded {
    /// The columns of each created table.
    pub(super) created: Vec<Vec<ColumnRows>>,
    /// For each change of each edit, the new value if it has one.
    pub(super) values: Vec<Option<ComponentValue>>,
    pub(super) placeholders: Placeholders,
}

impl Decoded {
    pub(super) fn new(changes: &ChangeSet) -> Result<Self> {
        let mut placeholders = Placeholders::default();
        let mut tokens = Unpacker::new(&changes.blobs, |token| placeholders.make(Key(token)));
        let created = changes.created.iter().map(|table| table.decode(&mut tokens)).collect::<Result<_>>()?;
        let decode = |(ty, change): &(ComponentType, ComponentChange)| {
            change.values().last().map(|bytes| decode_value(*ty, bytes, &mut tokens)).transpose()
        };
        let values =
            changes.edited.iter().flat_map(|edit| &edit.changes).map(decode).collect::<Result<_>>()?;
        drop(tokens);
        Ok(Self { created, values, placeholders })
    }
}

/// Returns `current`, with the fields that differ between the two `baked` encodings taken from `new`.
pub(super) fn merged(current: ComponentRef, new: ComponentRef, baked: [&[u8]; 2]) -> Result<ComponentValue> {
    let ty = new.ty();
    let data = ty.data()?;
    if ty.patches_whole() {
        return new.to_value();
    }
    let mut tokens = InMemoryTokens::default();
    let [current, new] = [current, new].map(|value| {
        let mut bytes = Vec::with_capacity(baked[1].len());
        value.encode(&mut Encoder::new(&mut bytes, &mut tokens));
        bytes
    });
    let mut bytes = Vec::with_capacity(new.len());
    merge(&data.schema, data.shape, baked, [&current, &new], &mut bytes)?;
    decode_value(ty, &bytes, &mut tokens)
}
