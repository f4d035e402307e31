//! Charging what a baker makes to the scene's memory budget.

use std::panic::resume_unwind;

use foldhash::HashMap;
use kiln_ecs_base::data::{AnyBlob, EncodeTokens, Encoder};
use kiln_ecs_base::diagnostic::Diagnostic;
use kiln_ecs_base::entity::Entity;
use kiln_ecs_core::storage::ComponentValue;
use kiln_ecs_scene::{Account, cost};

use super::Baker;
use super::output::OverBudget;

impl Baker<'_> {
    /// Charges `bytes`. A refusal fails the run and ends it, since its loop could go on for hours. Where nothing can
    /// unwind it returns false instead, and the caller must make nothing.
    pub(super) fn spend(&self, bytes: u64) -> bool {
        let mut output = self.output.borrow_mut();
        let total = output.cost.saturating_add(bytes);
        // What this run replaces is charged already.
        let uncovered = total.saturating_sub(output.cost.max(self.earlier_cost));
        if uncovered > 0
            && let Err(excess) = self.scene.budget().spend(Account::Baked, uncovered)
        {
            if !output.has_failed() {
                output.problems.push(Diagnostic::error(excess));
            }
            if cfg!(panic = "unwind") {
                resume_unwind(Box::new(OverBudget));
            }
            return false;
        }
        output.cost = total;
        true
    }
}

/// A short key is part of what its entity or copy is charged, so the larger of the two counts.
pub(super) fn cost_of_key(key: &str) -> u64 {
    key.len() as u64 * cost::VALUE_BYTE
}

/// What a component that may own memory is charged.
pub(super) fn cost_of(value: &ComponentValue) -> u64 {
    let mut bytes = Vec::new();
    let mut blobs = OwnBlobs::default();
    value.as_ref().encode(&mut Encoder::new(&mut bytes, &mut blobs));
    bytes.len() as u64 * cost::VALUE_BYTE + blobs.bytes * cost::BLOB_BYTE
}

/// Sums the lengths of the blobs that nothing else holds. A shared blob was charged to the importer that made it.
#[derive(Default)]
struct OwnBlobs {
    bytes: u64,
    /// How many handles to each content have been met.
    handles: HashMap<u128, usize>,
}

impl EncodeTokens for OwnBlobs {
    fn entity(&mut self, _: Entity) -> u64 {
        0
    }

    fn blob(&mut self, blob: &AnyBlob) -> u64 {
        let met = self.handles.entry(blob.content_hash()).or_default();
        *met += 1;
        // `blob` itself is one more handle.
        if *met + 1 >= blob.handles() {
            let mut bytes = Vec::new();
            blob.encode_content(&mut Encoder::new(&mut bytes, self));
            self.bytes += bytes.len() as u64;
        }
        0
    }
}
