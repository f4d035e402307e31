//! Finding the fields that both the game and the scene have changed.
//!
//! A patch knows a component's baked value before and after. To see what the game has done to it, the value in the
//! world is encoded as baked values are, and compared with the one before.

use foldhash::HashSet;
use kiln_ecs_base::data::dynamic::{Token, changed_fields, merge};
use kiln_ecs_base::data::{AnyBlob, EncodeTokens, Encoder};
use kiln_ecs_base::entity::Entity;

use super::recipients::key_of;
use super::report::{Conflict, Precedence};
use crate::component::ComponentType;
use crate::diff::ChangeSet;
use crate::diff::display::value_text;
use crate::packing::{Blobs, Key, NULL_TOKEN, Packer, visit_references};
use crate::world::World;

/// The tokens of the entity references in an encoded value.
pub(super) fn entity_tokens(ty: ComponentType, value: &[u8]) -> Vec<u64> {
    let mut tokens = Vec::new();
    if ty.has_entities() {
        visit_references(ty, value, 1, &mut |token| {
            if let Token::Entity(token) = token {
                tokens.push(token);
            }
        });
    }
    tokens
}

/// Compares one component's change with the game's value, on each entity that the change is about to reach.
pub(super) struct ConflictCheck<'a> {
    changes: &'a ChangeSet,
    key: Key,
    ty: ComponentType,
    /// `None` if the component is new to the scene.
    before: Option<&'a [u8]>,
    after: &'a [u8],
    precedence: Precedence,
    tokens_before: Vec<u64>,
    absent_targets: &'a HashSet<Key>,
    blobs: Blobs,
    current: Vec<u8>,
    pub(super) conflicts: Vec<Conflict>,
}

impl<'a> ConflictCheck<'a> {
    pub(super) fn new(
        changes: &'a ChangeSet,
        (key, ty): (Key, ComponentType),
        before: Option<&'a [u8]>,
        after: &'a [u8],
        precedence: Precedence,
        absent_targets: &'a HashSet<Key>,
    ) -> Self {
        let tokens_before = before.map(|before| entity_tokens(ty, before)).unwrap_or_default();
        let blobs = Blobs::default();
        Self {
            changes,
            key,
            ty,
            before,
            after,
            precedence,
            tokens_before,
            absent_targets,
            blobs,
            current: Vec::new(),
            conflicts: Vec::new(),
        }
    }

    /// Records the conflicts on `recipient`. If the game has changed the component, returns the new baked value with
    /// the game's fields put back to their old baked values.
    pub(super) fn compare(&mut self, world: &World, recipient: Entity) -> Option<Vec<u8>> {
        let mut current = std::mem::take(&mut self.current);
        current.clear();
        let mut tokens = BakedTokens {
            world,
            tokens_before: self.tokens_before.iter(),
            absent_targets: self.absent_targets,
            blobs: &mut self.blobs,
        };
        world.get_value(recipient, self.ty)?.encode(&mut Encoder::new(&mut current, &mut tokens));
        let is_untouched = self.before == Some(&current);
        let merged = (!is_untouched).then(|| self.without_game_fields(recipient, &current));
        self.current = current;
        merged
    }

    fn without_game_fields(&mut self, recipient: Entity, current: &[u8]) -> Vec<u8> {
        let by_field = self.before.filter(|_| !self.ty.patches_whole());
        if let Some(merged) = by_field.and_then(|before| self.merge_fields(recipient, before, current)) {
            return merged;
        }
        if current != self.after {
            let texts = |check: &Self| {
                [current, check.after].map(|bytes| value_text(check.changes, check.ty, None, bytes))
            };
            self.record_conflict(recipient, "", texts);
        }
        self.before.unwrap_or_default().to_vec()
    }

    /// Merges field by field. Returns `None` if a value exceeds the decoder's limits, and so cannot be split.
    fn merge_fields(&mut self, recipient: Entity, before: &[u8], current: &[u8]) -> Option<Vec<u8>> {
        let data = self.ty.try_data()?;
        let by_game = changed_fields(&data.schema, data.shape, [before, current]).ok()?;
        for by_scene in changed_fields(&data.schema, data.shape, [before, self.after]).ok()? {
            let overlap = by_game.iter().find(|field| field.path == by_scene.path);
            if let Some(overlap) = overlap.filter(|overlap| overlap.after != by_scene.after) {
                self.record_conflict(recipient, &overlap.path, |check| {
                    let text = |bytes| value_text(check.changes, check.ty, Some(overlap.shape), bytes);
                    [overlap.after, by_scene.after].map(text)
                });
            }
        }
        let mut merged = Vec::with_capacity(before.len());
        merge(&data.schema, data.shape, [before, current], [self.after, before], &mut merged).ok()?;
        Some(merged)
    }

    fn record_conflict(&mut self, entity: Entity, field: &str, texts: impl FnOnce(&Self) -> [String; 2]) {
        if let Some(known) = self.conflicts.iter_mut().find(|conflict| conflict.field == field) {
            known.count += 1;
            return;
        }
        let [game_value, scene_value] = texts(self);
        self.conflicts.push(Conflict {
            entity,
            name: self.changes.names.get(&self.key).cloned(),
            count: 1,
            component: self.ty,
            field: field.to_owned(),
            game_value,
            scene_value,
            kept: self.precedence,
        });
    }
}

/// Encodes a value of the running game with the tokens of a baked one.
struct BakedTokens<'a> {
    world: &'a World,
    tokens_before: std::slice::Iter<'a, u64>,
    absent_targets: &'a HashSet<Key>,
    blobs: &'a mut Blobs,
}

/// Stands for an entity that the game spawned, which no baked value refers to.
const UNBAKED_TOKEN: u64 = NULL_TOKEN - 1;

fn token_of(world: &World, entity: Entity) -> u64 {
    key_of(world, entity).map_or(UNBAKED_TOKEN, |key| key.0)
}

impl EncodeTokens for BakedTokens<'_> {
    /// A dead entity's key is lost, so a reference to it counts as unchanged.
    fn entity(&mut self, entity: Entity) -> u64 {
        let before = self.tokens_before.next().copied();
        match before {
            Some(before) if entity.is_null() && self.absent_targets.contains(&Key(before)) => before,
            _ if entity.is_null() => NULL_TOKEN,
            Some(before) if !self.world.is_alive(entity) => before,
            _ => token_of(self.world, entity),
        }
    }

    fn blob(&mut self, blob: &AnyBlob) -> u64 {
        Packer { entity: |entity| token_of(self.world, entity), blobs: self.blobs }.blob(blob)
    }
}
