//! The command line, and the match that it asks for.

use std::path::PathBuf;

use dungeon::hero::Buttons;
use kiln_ecs::Replay;
use kiln_ecs::prelude::*;
use kiln_net::{Key, Networked};
use lexopt::Arg::Long;
use lexopt::ValueExt;

const USAGE: &str =
    "dungeon [--headless] [--record F] [--replay F | --host ADDRESS:PORT | --join ADDRESS:PORT --key K]";

#[derive(Default)]
pub struct Options {
    pub is_headless: bool,
    pub replay: Option<PathBuf>,
    record: Option<PathBuf>,
    host: Option<String>,
    join: Option<String>,
    key: Option<String>,
}

impl Options {
    pub fn parse() -> Result<Self> {
        let parse = || {
            let (mut options, mut parser) = (Self::default(), lexopt::Parser::from_env());
            while let Some(argument) = parser.next()? {
                match argument {
                    Long("headless") => options.is_headless = true,
                    Long("replay") => options.replay = Some(parser.value()?.into()),
                    Long("record") => options.record = Some(parser.value()?.into()),
                    Long("host") => options.host = Some(parser.value()?.string()?),
                    Long("join") => options.join = Some(parser.value()?.string()?),
                    Long("key") => options.key = Some(parser.value()?.string()?),
                    other => return Err(other.unexpected()),
                }
            }
            Ok(options)
        };
        parse().map_err(|error: lexopt::Error| kiln_ecs::Error::other(error).with_help(USAGE))
    }

    pub fn start(&self, app: App) -> Result<Match<Buttons>> {
        let mut game = match (&self.replay, &self.host, &self.join, &self.key) {
            (None, None, None, None) => Match::local(app)?,
            (Some(file), None, None, None) => Match::replay(app, &Replay::read(file)?)?,
            (None, Some(address), None, None) => {
                let key = Key::generate();
                Match::host(app, address, &key)
                    .inspect(|_| println!("The other player adds `--key {key}`"))?
            }
            (None, None, Some(host), Some(key)) => Match::join(app, host, &key.parse()?)?,
            _ => return Err(kiln_ecs::Error::other("those options do not go together").with_help(USAGE)),
        };
        self.record.iter().try_for_each(|file| game.record(file))?;
        Ok(game)
    }
}
