//! Going round and round a list of evenly timed samples.

/// Moves a fraction of a lap on by `delta` seconds. Kept as a fraction, progress survives an edit of `seconds`.
pub(crate) fn advance(progress: &mut f64, delta: f32, seconds: f32) -> f32 {
    *progress = (*progress + f64::from(delta) / f64::from(seconds)).fract();
    *progress as f32
}

/// The samples on either side of a fraction of the lap, and how far it is from the one to the other.
pub(crate) fn between<T: Copy>(samples: &[T], fraction: f32) -> Option<(T, T, f32)> {
    let last = samples.len().checked_sub(1)?;
    let place = fraction.clamp(0.0, 1.0) * last as f32;
    let index = (place as usize).min(last);
    Some((samples[index], samples[(index + 1).min(last)], place - index as f32))
}
