//! The keyframes of glTF nodes.

use std::sync::Arc;

use foldhash::HashMap;
use glam::{Quat, Vec3};

use super::accessor::{AccessorFault, Accessors};
use super::json::Json;
use crate::authoring::imported::{Animation, Interpolation, Track};
use crate::authoring::syntax::Fault;

/// The animations of each node that has any, by its index. Compressed ones are left out with a `warning`.
pub(super) fn read<'v>(
    file: Json<'v>,
    accessors: &mut Accessors<'v>,
    mut warning: impl FnMut(String),
) -> Result<HashMap<usize, Vec<Animation>>, Fault> {
    let mut by_node = HashMap::<_, Vec<_>>::default();
    for written in file.list("animations")? {
        match read_channels(file, written, accessors) {
            Ok(shares) => {
                shares.into_iter().for_each(|(node, share)| by_node.entry(node).or_default().push(share))
            }
            Err(AccessorFault::Malformed(fault)) => return Err(fault),
            Err(AccessorFault::Compressed(extension)) => {
                warning(format!("keyframes compressed with `{extension}` are left out"))
            }
        }
    }
    Ok(by_node)
}

fn read_channels<'v>(
    file: Json<'v>,
    written: Json<'v>,
    accessors: &mut Accessors<'v>,
) -> Result<HashMap<usize, Animation>, AccessorFault> {
    let name: String = written.optional("name")?.unwrap_or_default();
    let mut shares = HashMap::default();
    for channel in written.list("channels")? {
        let target = channel.require("target")?;
        let path = target.require("path")?.text()?;
        // Morph weights and other extensions' targets are not poses.
        let Some(node) = target.get("node").filter(|_| matches!(path, "translation" | "rotation" | "scale"))
        else {
            continue;
        };
        let node = file.item("nodes", node)?.0;
        let sampler = written.item("samplers", channel.require("sampler")?)?.1;
        let share =
            shares.entry(node).or_insert_with(|| Animation { name: name.clone(), ..Animation::default() });
        match path {
            "translation" => share.position = Some(track(sampler, accessors, Vec3::from_array)?),
            "rotation" => share.rotation = Some(track(sampler, accessors, Quat::from_array)?),
            _ => share.scale = Some(track(sampler, accessors, Vec3::from_array)?),
        }
    }
    Ok(shares)
}

fn track<'v, T: Copy, const N: usize>(
    sampler: Json<'v>,
    accessors: &mut Accessors<'v>,
    value: fn([f32; N]) -> T,
) -> Result<Arc<Track<T>>, AccessorFault> {
    let interpolation = match sampler.get("interpolation").map(Json::text).transpose()? {
        None | Some("LINEAR") => Interpolation::Linear,
        Some("STEP") => Interpolation::Step,
        Some("CUBICSPLINE") => Interpolation::Cubic,
        Some(other) => return Err(sampler.fault(format!("`{other}` is not a glTF interpolation")).into()),
    };
    let times: Vec<_> =
        accessors.read(sampler.require("input")?)?.into_iter().map(|[time]| time as f32).collect();
    if times.is_empty() || !times.is_sorted() {
        return Err(sampler.fault("the times of an animation's keys are missing or out of order").into());
    }
    let output = accessors.read::<N>(sampler.require("output")?)?;
    let output: Vec<_> = output.into_iter().map(|lanes| value(lanes.map(|lane| lane as f32))).collect();
    let per_key = if interpolation == Interpolation::Cubic { 3 } else { 1 };
    if output.len() != times.len() * per_key {
        return Err(sampler
            .fault(format!("an animation has {} keys and {} values", times.len(), output.len()))
            .into());
    }
    let (values, tangents) = match interpolation {
        Interpolation::Cubic => {
            output.as_chunks().0.iter().map(|&[into, value, out]| (value, [into, out])).unzip()
        }
        _ => (output, Vec::new()),
    };
    Ok(Arc::new(Track { interpolation, times, values, tangents }))
}
