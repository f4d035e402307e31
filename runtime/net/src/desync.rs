//! Keeping the evidence when two machines disagree.

use std::fmt;
use std::io::Write;
use std::path::{Path, PathBuf};

use kiln_ecs::matches::Session;
use kiln_ecs::{Player, Result, Tick};

/// A game that cannot stay in step must not fill the disk.
pub(crate) const MOST_DESYNCS_KEPT: usize = 4;

/// A guest's state came to differ from the host's, and was replaced by it. Both machines keep one of these, and write it to
/// standard error.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// fn report(status: &kiln_net::NetStatus) {
///     status.desyncs.iter().for_each(|desync| eprintln!("{desync}"));
/// }
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Desync {
    /// The guest's player.
    pub player: Option<Player>,
    /// The tick after which the hashes differed. The cause lies in it, or in the 14 before.
    pub tick: Tick,
    /// The first field that differed when the states were compared, with the guest's value and then the host's.
    pub difference: Option<String>,
    /// This machine's replay of the seconds up to that comparison, or why it could not be written.
    pub replay: Result<PathBuf>,
}

impl Desync {
    /// Writes this machine's replay, which ends with the session's confirmed state.
    pub(crate) fn keep(
        session: &mut Session,
        folder: &Path,
        side: &str,
        player: Option<Player>,
        tick: Tick,
    ) -> Self {
        let replay = session.recent_replay().and_then(|bytes| {
            let prefix = format!("desync-{}-{side}-", session.confirmed_tick());
            let write = || {
                std::fs::create_dir_all(folder)?;
                let mut file =
                    tempfile::Builder::new().prefix(&prefix).suffix(".replay").tempfile_in(folder)?;
                file.write_all(&bytes)?;
                std::io::Result::Ok(file.keep()?.1)
            };
            write().map_err(|error| format!("cannot write to `{}`: {error}", folder.display()).into())
        });
        Self { player, tick, difference: None, replay }
    }

    pub(crate) fn announce(&mut self, difference: String) {
        self.difference = Some(difference);
        // If standard error is closed, there is nobody to tell.
        _ = writeln!(std::io::stderr(), "warning: {self}");
    }
}

impl fmt::Display for Desync {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.player {
            Some(Player(number)) => write!(f, "player {number}")?,
            None => f.write_str("a spectator")?,
        }
        write!(f, " was out of step with the host after tick {}", self.tick)?;
        self.difference.iter().try_for_each(|difference| write!(f, ". {difference}"))?;
        match &self.replay {
            Ok(path) => write!(f, ". This side's replay is `{}`", path.display()),
            Err(error) => write!(f, ". This side has no replay: {error}"),
        }
    }
}
