//! Editing a live scene's files.

use kiln_ecs_base::diagnostic::{Error, Result};
use kiln_ecs_scene::{Edit, FileChange, NewObject, Rewritten, revision_of};
use serde_json::{Value, json};

use super::arguments::{Arguments, refusal};
use super::level::{ObjectId, bake_of};
use super::origin::object_of;
use super::tree::key_of;
use crate::baking::Bake;
use crate::explorer::game::Game;
use crate::explorer::journal::{Direction, saved_since};

/// The edit that a request asks for, and what it is called.
fn edit_of(arguments: &Arguments, id: ObjectId) -> Result<(Edit, String)> {
    let usual = if arguments.optional("erase")? == Some(true) { "erase" } else { "set" };
    let action = arguments.optional("action")?.unwrap_or_else(|| usual.to_owned());
    let path = || arguments.get::<String>("path");
    let field = || {
        path().map(|path| path.trim_start_matches("/components").trim_matches(['/', '-']).replace('/', "."))
    };
    let name = || arguments.get::<String>("type");
    Ok(match action.as_str() {
        "set" => {
            (Edit::Set { path: path()?, value: arguments.get("value")? }, format!("Set {} of", field()?))
        }
        "erase" => (Edit::Erase { path: path()? }, format!("Erase {} of", field()?)),
        "revert" => (Edit::Revert { path: path()? }, format!("Revert {} of", field()?)),
        "move_to_prefab" => {
            (Edit::MoveToPrefab { path: path()? }, format!("Give the prefab {} of", field()?))
        }
        "add" => {
            let value = arguments.optional("value")?.unwrap_or_else(|| json!({}));
            (Edit::AddComponent { name: name()?, value }, format!("Add {} to", name()?))
        }
        "remove" => (Edit::RemoveComponent { name: name()? }, format!("Remove {} from", name()?)),
        "place" => (Edit::Place(arguments.get("position")?), "Move".to_owned()),
        "rename" => (Edit::Rename(arguments.get("name")?), "Rename".to_owned()),
        "create" => {
            let prefab: Option<String> = arguments.optional("prefab")?;
            let stem = prefab
                .as_deref()
                .and_then(|path| std::path::Path::new(path).file_stem()?.to_str())
                .unwrap_or("Object");
            let name = arguments.optional("name")?.unwrap_or_else(|| stem.to_owned());
            let label = format!("Create {name} in");
            (Edit::Create(NewObject { name, prefab, position: arguments.optional("position")? }), label)
        }
        "duplicate" => (Edit::Duplicate, "Duplicate".to_owned()),
        "reparent" => match arguments.get::<ObjectId>("parent")? {
            parent if parent.scene == id.scene => (Edit::Reparent(parent.guid), "Reparent".to_owned()),
            _ => return Err(refusal("an object cannot go to another scene")),
        },
        "delete" => (Edit::Delete, "Delete".to_owned()),
        _ => return Err(refusal(format!("there is no action `{action}`"))),
    })
}

/// Why the scene cannot be read as its files now are, which is why the game has not followed them.
fn error_on_disk(bake: &Bake) -> Option<Error> {
    let mut scene = bake.scene().fresh_copy();
    scene.reload();
    scene.check().err()
}

fn try_out(bake: &Bake, changes: &[FileChange]) -> Result<()> {
    bake.try_out(bake.scene().with_changes(changes)?)
}

/// Fails if the changes would break a live scene other than `own`, which uses one of their files too.
fn check_other_scenes(game: &Game, own: u64, changes: &[FileChange]) -> Result<()> {
    let others: Vec<_> = game.ask(move |app, _| {
        let others = app.world().scenes().filter(|&id| key_of(id) != own);
        Ok(others.filter_map(|id| Some(app.live_scene(id)?.shared_bake())).collect())
    })?;
    for bake in &others {
        let bake = bake.lock();
        if changes.iter().any(|change| bake.scene().revision_at(&change.path).is_some())
            && let Err(error) = try_out(&bake, changes)
            && try_out(&bake, &[]).is_ok()
        {
            let (path, reason) = (bake.scene().path().display(), error.diagnostics()[0].message());
            return Err(
                refusal(format!("that would break `{path}`: {reason}")).with_help("change that scene first")
            );
        }
    }
    Ok(())
}

pub(super) fn author(game: &Game, arguments: &Arguments) -> Result<Value> {
    let id = match arguments.optional("object")? {
        Some(id) => id,
        None => object_of(game, arguments.get("entity")?)?,
    };
    let (edit, deed) = edit_of(arguments, id)?;
    let layer = arguments.optional("layer")?.unwrap_or(0);
    let seen: Option<String> = arguments.optional("revision")?;
    let shared = bake_of(game, id.scene)?;
    let _turn = game.journal.turn();
    let bake = shared.lock();
    let scene = bake.scene();
    let object = scene.object_with(id.guid)?;
    let revision = scene.layers_of(object).get(layer).and_then(|own| own.revision);
    if seen.zip(revision).is_some_and(|(seen, revision)| u64::from_str_radix(&seen, 16) != Ok(revision)) {
        return Err(error_on_disk(&bake).unwrap_or_else(saved_since));
    }
    let label = format!(
        "{deed} {}",
        if id.guid.is_some() { scene.objects().path(object) } else { "the scene".to_owned() }
    );
    let Rewritten { changes, trial, object } =
        scene.rewrite(id.guid, layer, edit).map_err(|error| error_on_disk(&bake).unwrap_or(error))?;
    bake.try_out(trial)?;
    drop(bake);
    check_other_scenes(game, id.scene, &changes)?;
    let revision = changes.last().map(|change| format!("{:016x}", revision_of(&change.after)));
    game.journal
        .commit(label, id.scene, &shared, changes)
        .map_err(|error| error_on_disk(&shared.lock()).unwrap_or(error))?;
    Ok(
        json!({ "revision": revision, "object": object.map(|guid| ObjectId { guid: Some(guid), ..id }.to_string()) }),
    )
}

fn travel(game: &Game, direction: Direction) -> Result<Value> {
    let edit = game.journal.travel(direction, |scene, changes| {
        check_other_scenes(game, scene, changes)?;
        let own = bake_of(game, scene).ok();
        own.iter().try_for_each(|bake| try_out(&bake.lock(), changes))?;
        Ok(own)
    })?;
    Ok(json!({ "edit": edit }))
}

pub(super) fn undo(game: &Game, _: &Arguments) -> Result<Value> {
    travel(game, Direction::Undo)
}

pub(super) fn redo(game: &Game, _: &Arguments) -> Result<Value> {
    travel(game, Direction::Redo)
}
