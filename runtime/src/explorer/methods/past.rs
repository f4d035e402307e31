//! Questions about recorded frames, and replays' files.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use kiln_ecs_base::diagnostic::{Error, Result};
use kiln_ecs_base::entity::Entity;
use kiln_ecs_core::reflect::{self, find_component};
use kiln_ecs_core::world::World;
use serde_json::{Value, json};

use super::arguments::{Arguments, refusal};
use crate::explorer::game::{Game, lock};
use crate::explorer::session::OpenReplay;
use crate::explorer::timeline::{Blueprint, Change, Headless, Replayer, Timeline};
use crate::explorer::viewer;

/// After this long, or this many values, `blame` answers with a frame to go on from.
const TIME_LIMIT: Duration = Duration::from_secs(1);
const MAX_CHANGES: usize = 2000;

/// A copy of what is recorded, for a request's thread.
pub(super) struct Past<'g> {
    game: &'g Game,
    blueprint: Blueprint,
    pub(super) timeline: Timeline,
    other: Option<Timeline>,
}

impl<'g> Past<'g> {
    pub(super) fn of(game: &'g Game) -> Result<Self> {
        let (blueprint, timeline, other) = game.ask(|app, session| {
            session.keep_present(app);
            let other = session.replay.as_ref().and_then(|replay| Some(replay.other.as_ref()?.1.clone()));
            Ok((Blueprint::of(app), session.timeline.clone(), other))
        })?;
        Ok(Self { game, blueprint, timeline, other })
    }

    pub(super) fn other_side(&self) -> Result<&Timeline> {
        self.other
            .as_ref()
            .ok_or_else(|| refusal("no second replay is open").with_help("give `open_replay` an `other`"))
    }

    pub(super) fn replay<T>(
        &self,
        timeline: &Timeline,
        work: impl FnOnce(&mut Replayer<'_>) -> Result<T>,
    ) -> Result<T> {
        let mut slot = lock(&self.game.headless);
        let app = match slot.take().filter(|app| app.match_rules.is_some() == timeline.rules.is_some()) {
            Some(app) => slot.insert(app),
            None => slot.insert(Headless::new(&self.blueprint, timeline.rules)?),
        };
        app.match_rules = timeline.rules;
        work(&mut Replayer { timeline, app })
    }
}

pub(super) fn blame(game: &Game, arguments: &Arguments) -> Result<Value> {
    let entity: Option<Entity> = arguments.optional("entity")?;
    let name: Option<String> = arguments.optional("type")?;
    let path: String = arguments.optional("path")?.unwrap_or_default();
    let checked = name.clone();
    game.ask(move |app, _| match (entity, checked) {
        (Some(_), Some(name)) => find_component(app.world(), &name).map(drop),
        (None, Some(name)) => reflect::get_resource(app.world(), &name).map(drop),
        (Some(_), None) => Ok(()),
        (None, None) => Err(refusal("give an `entity`, a `type`, or both")),
    })?;
    let read = move |world: &World| {
        let mut whole = match (entity, &name) {
            (Some(entity), Some(name)) => reflect::get(world, entity, name).ok()?,
            (None, Some(name)) => reflect::get_resource(world, name).ok()?,
            (entity, None) => entity.filter(|&entity| world.contains(entity))?.to_string().into(),
        };
        whole.pointer_mut(&path).map(Value::take)
    };
    let past = Past::of(game)?;
    let range = past
        .timeline
        .range()
        .ok_or_else(|| refusal("no frame is recorded").with_help("press Record, or pause and step"))?;
    let mut before = arguments.optional("before")?.unwrap_or(*range.end()).min(*range.end());
    let (started, mut newest_first) = (Instant::now(), Vec::new());
    let first = past.replay(&past.timeline, |replayer| {
        loop {
            let mut changes = replayer.changes_before(before, read.clone())?;
            newest_first.extend(changes.drain(1..).rev().filter(|change| change.frame <= before));
            before = changes[0].frame;
            if before <= *range.start() || started.elapsed() > TIME_LIMIT || newest_first.len() > MAX_CHANGES
            {
                return Ok(changes.remove(0));
            }
        }
    })?;
    let describe = |Change { frame, system, value, is_exact }: &Change| json!({ "frame": frame, "system": system, "exists": value.is_some(), "value": value, "exact": is_exact });
    let next = Some(before).filter(|before| before > range.start());
    Ok(
        json!({ "changes": newest_first.iter().map(describe).collect::<Value>(), "first": describe(&first), "next": next }),
    )
}

/// A file that is missing is the request's mistake, and no sign that the game is away.
fn as_refusal(error: Error) -> Error {
    refusal(error.diagnostics().iter().map(|problem| problem.message()).collect::<Vec<_>>().join(": "))
}

pub(super) fn save_replay(game: &Game, arguments: &Arguments) -> Result<Value> {
    let mut path = PathBuf::from(arguments.get::<String>("path")?);
    if path.extension().is_none_or(|extension| extension != "replay") {
        path.add_extension("replay");
    }
    let past = Past::of(game)?;
    let mut bytes = Vec::new();
    past.replay(&past.timeline, |replayer| replayer.write(&mut bytes))?;
    let written = File::create_new(&path).and_then(|mut file| std::io::Write::write_all(&mut file, &bytes));
    written.map_err(|error| refusal(format!("cannot write `{}`: {error}", path.display())))?;
    Ok(json!({ "path": std::path::absolute(&path).unwrap_or(path).to_string_lossy() }))
}

pub(super) fn open_replay(game: &Game, arguments: &Arguments) -> Result<Value> {
    let past = Past::of(game)?;
    let read = |path: String| {
        Timeline::read(Path::new(&path), &past.blueprint).map(|timeline| (path, timeline)).map_err(as_refusal)
    };
    let other = arguments.optional("other")?.map(read).transpose()?;
    let own = arguments.optional("path")?.map(read).transpose()?;
    let frame = if own.is_some() { 0 } else { past.timeline.now };
    let (name, timeline) = own.unwrap_or_else(|| ("This game's recording".to_owned(), past.timeline.clone()));
    let viewer = viewer::start(&past.blueprint, timeline, OpenReplay { name, other }, frame)?;
    *lock(&game.viewer) = Some(Arc::new(viewer));
    Ok(json!({}))
}

pub(super) fn close_replay(game: &Game, _: &Arguments) -> Result<Value> {
    lock(&game.viewer).take();
    Ok(json!({}))
}
