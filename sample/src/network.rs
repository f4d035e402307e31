//! Hosting and joining.

use std::io::Write;
use std::net::IpAddr;

use kiln_ecs::prelude::*;
use kiln_net::{Key, NetStatus, Networked, Phase, Udp};
use sample::shark::Helm;

use crate::options::Options;

pub fn start(app: App, options: &Options) -> Result<Match<Helm>> {
    let settings = kiln_net::Options::new().players(options.players);
    if let Some((host, key)) = options.join.as_ref().zip(options.key.as_ref()) {
        let (key, (socket, host)) = (key.parse()?, Udp::connect(host)?);
        return Match::join_with(
            app,
            socket,
            host,
            &key,
            if options.spectate { settings.spectate() } else { settings },
        );
    }
    let address = options.host.as_deref().unwrap_or_default();
    let socket = address
        .parse::<IpAddr>()
        .map_or_else(|_| Udp::listen(address), |machine| Udp::listen((machine, 0)))?;
    let (address, key) = (socket.address(), Key::generate());
    let game = Match::host_with(app, socket, &key, settings)?;
    writeln!(
        std::io::stdout(),
        "{}",
        serde_json::json!({ "host": address.to_string(), "key": key.to_string() })
    )
    .ok();
    Ok(game)
}

/// Whether the match is still to start at this machine, or is catching up.
pub fn is_joining(world: &World) -> bool {
    world
        .resource::<NetStatus>()
        .is_some_and(|status| !matches!(status.phase, Phase::Playing | Phase::Waiting { .. }))
}

/// A line on how the network does.
#[cfg(feature = "window")]
pub fn describe(world: &World) -> Option<String> {
    let status @ NetStatus { phase, rollbacks, bytes_sent, bytes_received, .. } = world.resource()?;
    let (ping, sent, received) = (status.ping().as_millis(), bytes_sent / 1000, bytes_received / 1000);
    Some(format!("{phase}, ping {ping} ms, rollbacks {rollbacks}, sent {sent} kB, received {received} kB"))
}
