//! Turning an input for each frame into an input for each tick, without losing a tap that falls between two ticks.

use kiln_ecs_base::data::dynamic::merge;
use kiln_ecs_base::data::{Schema, ShapeId};
use kiln_ecs_core::system::InputType;

use crate::app::EncodedInput;

struct Seat {
    /// What the last tick got.
    taken: EncodedInput,
    /// What the next tick will get.
    pending: EncodedInput,
    /// What the last frame gave.
    latest: EncodedInput,
}

/// A tick gets each field as the latest frame had it, unless that is what the last tick got and an earlier frame had
/// something else.
pub(super) struct Latch {
    schema: Schema,
    shape: ShapeId,
    idle: EncodedInput,
    seats: Vec<Seat>,
}

impl Latch {
    pub(super) fn new(input: InputType, idle: EncodedInput) -> Self {
        let mut schema = Schema::default();
        Self { shape: (input.describe)(&mut schema), schema, idle, seats: Vec::new() }
    }

    /// Takes the inputs of a frame, one for each player at this machine.
    pub(super) fn sample(&mut self, inputs: Vec<EncodedInput>) {
        let idle =
            || Seat { taken: self.idle.clone(), pending: self.idle.clone(), latest: self.idle.clone() };
        self.seats.resize_with(inputs.len(), idle);
        for (seat, input) in self.seats.iter_mut().zip(inputs) {
            let [taken, pending, new] = [&seat.taken, &seat.pending, &input].map(EncodedInput::as_bytes);

            let mut merged = Vec::new();
            let is_merged =
                merge(&self.schema, self.shape, [taken, new], [pending, new], &mut merged).is_ok();
            seat.pending =
                EncodedInput::from_bytes(&merged).filter(|_| is_merged).unwrap_or_else(|| input.clone());
            seat.latest = input;
        }
    }

    /// The inputs for a tick.
    pub(super) fn take(&mut self) -> Vec<EncodedInput> {
        let take = |seat: &mut Seat| {
            seat.taken = std::mem::replace(&mut seat.pending, seat.latest.clone());
            seat.taken.clone()
        };
        self.seats.iter_mut().map(take).collect()
    }
}
