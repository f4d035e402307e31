//! The keyframes of glTF nodes.

use std::sync::Arc;

use foldhash::HashMap;
use glam::{Quat, Vec3};
use kiln_ecs_base::diagnostic::Result;

use super::accessor::{AccessorFault, Accessors};
use crate::formats::json::Json;
use crate::import::Import;
use crate::imported::{Animation, Interpolation, Track};
use crate::syntax::shortened;

/// The animations of each node that has any, by its index. Compressed ones are left out with a warning.
pub(super) fn read<'v>(
    file: Json<'v>,
    accessors: &mut Accessors<'v>,
    import: &mut Import<'_>,
) -> Result<HashMap<usize, Vec<Animation>>> {
    let mut by_node = HashMap::<_, Vec<_>>::default();
    for written in file.list("animations")? {
        match read_channels(file, written, accessors, import) {
            Ok(animations) => animations
                .into_iter()
                .for_each(|(node, animation)| by_node.entry(node).or_default().push(animation)),
            Err(AccessorFault::Malformed(fault)) => return Err(fault),
            Err(AccessorFault::Compressed(extension)) => {
                import.report(
                    written.spot().warning(format!("keyframes compressed with `{extension}` are left out")),
                );
            }
        }
    }
    Ok(by_node)
}

/// The node that a channel moves, and which part of its pose. Morph weights, materials and the like give none.
fn pose_target<'v>(
    file: Json<'v>,
    target: Json<'v>,
    import: &mut Import<'_>,
) -> Result<Option<(usize, &'v str)>> {
    let is_pose = |path| matches!(path, "translation" | "rotation" | "scale");
    let Some(pointer) = target.extension("KHR_animation_pointer") else {
        let path = target.require("path")?.text()?;
        let node = target.get("node").filter(|_| is_pose(path));
        return node.map(|node| Ok((file.item("nodes", node)?.0, path))).transpose();
    };
    let pointer = pointer.require("pointer")?;
    let text = pointer.text()?;
    let (node, path) = text.strip_prefix("/nodes/").and_then(|rest| rest.split_once('/')).unwrap_or_default();
    if !is_pose(path) {
        // The morph targets themselves have had a warning.
        if !path.starts_with("weights") {
            import.report(
                pointer.spot().warning(format!("the animation of `{}` is passed over", shortened(text))),
            );
        }
        return Ok(None);
    }
    let nodes = file.list("nodes")?.len();
    let node = node.parse().ok().filter(|&node| node < nodes);
    let node = node.ok_or_else(|| pointer.fault(format!("`{}` points at no node", shortened(text))))?;
    Ok(Some((node, path)))
}

fn read_channels<'v>(
    file: Json<'v>,
    written: Json<'v>,
    accessors: &mut Accessors<'v>,
    import: &mut Import<'_>,
) -> Result<HashMap<usize, Animation>, AccessorFault> {
    let name: String = written.optional("name")?.unwrap_or_default();
    let mut animations = HashMap::default();
    for channel in written.list("channels")? {
        let Some((node, path)) = pose_target(file, channel.require("target")?, import)? else { continue };
        let sampler = written.item("samplers", channel.require("sampler")?)?.1;
        import.reserve(name.len() as u64, &channel.spot())?;
        let animation = animations
            .entry(node)
            .or_insert_with(|| Animation { name: name.clone(), ..Animation::default() });
        match path {
            "translation" => animation.position = Some(track(sampler, accessors, Vec3::from_array)?),
            "rotation" => animation.rotation = Some(track(sampler, accessors, Quat::from_array)?),
            _ => animation.scale = Some(track(sampler, accessors, Vec3::from_array)?),
        }
    }
    Ok(animations)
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
    let times = accessors.read(sampler.require("input")?, |[time]| time)?;
    if times.is_empty() || !times.is_sorted() {
        return Err(sampler.fault("the times of an animation's keys are missing or out of order").into());
    }
    let output = accessors.read(sampler.require("output")?, value)?;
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
