//! The second step of a patch: reading the world, to find the entities that each change reaches.

use foldhash::HashSet;

use super::conflict::entity_tokens;
use super::decode::Decoded;
use super::groups::group_changes;
use super::recipients::{GuidIndex, Recipients};
use super::report::LostTemplate;
use crate::component::Prefab;
use crate::diff::change_set::{ChangeSet, ComponentChange};
use crate::packing::Key;
use crate::world::World;

/// How a change set bears on one world.
pub(super) struct Plan {
    pub(super) recipients: Recipients,
    /// The entities to despawn: the destroyed ones, and any whose guid is about to be created again.
    pub(super) despawned: Vec<Key>,
    pub(super) lost_templates: Vec<LostTemplate>,
    /// Entities that the old baked values refer to, and that the world lacks. A null reference to one of these was
    /// probably null when it was written, so it does not count as the game's change.
    pub(super) absent_targets: HashSet<Key>,
}

impl Plan {
    pub(super) fn new(
        changes: &ChangeSet,
        decoded: &Decoded,
        world: &World,
        index: &GuidIndex,
        mut recipients: Recipients,
    ) -> Self {
        let exists = |key| !index.find(world, key).is_empty();
        let mut despawned: Vec<_> = changes.destroyed().map(Key::of).collect();
        despawned.extend(changes.created().map(Key::of).filter(|&key| exists(key)));

        recipients.look_up(world, index, &despawned);
        recipients.look_up(world, index, decoded.placeholders.keys());
        for group in group_changes(changes) {
            recipients.look_up(world, index, group.joined);
        }
        let mut absent_targets = HashSet::default();
        for edit in &changes.edited {
            recipients.look_up(world, index, &[Key::of(edit.guid)]);
            for (ty, change) in &edit.changes {
                if let ComponentChange::Set { before, .. } = change {
                    for token in entity_tokens(*ty, before) {
                        absent_targets.insert(Key(token));
                    }
                }
            }
        }
        absent_targets.retain(|&key| !exists(key));

        let mut lost_templates = Vec::new();
        for key in changes.destroyed().map(Key::of) {
            if let &[template, ref instances @ ..] = recipients.of(key)
                && !instances.is_empty()
                && world.has::<Prefab>(template)
                && recipients.is_template_root(world, template)
            {
                lost_templates.push(LostTemplate { key, instances: instances.len() });
            }
        }
        recipients.forget_groups();
        Self { recipients, despawned, lost_templates, absent_targets }
    }
}
