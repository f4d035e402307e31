//! Sharks, replays, and real processes that play over loopback.

use std::io::{BufRead, BufReader, Lines};
use std::net::{SocketAddr, UdpSocket};
use std::process::{Child, ChildStdout, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::Folder;

const SMALL: &str = "reef.ron --headless --boids 200";

#[test]
fn a_recorded_match_plays_again_without_its_scene() {
    let folder = Folder::new();
    let recorded = folder.json(&format!("{SMALL} --frames 100 --script 1 --record a.replay"));
    let shorter = folder.json(&format!("{SMALL} --frames 60 --script 1"));
    assert_eq!((&recorded["ticks"], &recorded["rollbacks"]), (&100.into(), &0.into()));
    assert_ne!(folder.json(&format!("{SMALL} --frames 60 --script 2"))["hash"], shorter["hash"]);

    folder.write("reef.ron", "");
    assert_eq!(folder.json("--headless --replay a.replay")["hash"], recorded["hash"]);
    assert_eq!(folder.json("--headless --replay a.replay --frames 60 --threads 1")["hash"], shorter["hash"]);
    assert_eq!(
        folder.run("replay a.replay"),
        format!("100 ticks played, to the hash {}\n", recorded["hash"].as_str().unwrap())
    );

    let mut bytes = folder.read("a.replay");
    folder.write("cut.replay", &bytes[..bytes.len() - 30]);
    let cut = folder.command("--headless --replay cut.replay").output().unwrap();
    assert!(cut.status.success() && String::from_utf8_lossy(&cut.stderr).contains("cut short"));
    assert_eq!(serde_json::from_slice::<Value>(&cut.stdout).unwrap()["ticks"], 93);

    *bytes.iter_mut().nth_back(30).unwrap() ^= 1;
    folder.write("damaged.replay", bytes);
    for command in ["--headless --replay damaged.replay", "replay damaged.replay"] {
        assert!(folder.fail(command, 1).contains("at tick 93"));
    }
}

/// A sample that is running. It is killed if the test fails.
struct Process(Child, Lines<BufReader<ChildStdout>>);

impl Process {
    fn start(folder: &Folder, arguments: &str) -> Self {
        let mut child = folder.command(arguments).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        Self(child, lines)
    }

    /// The next line that has `key`.
    #[track_caller]
    fn line_with(&mut self, key: &str) -> Value {
        let mut lines = self.1.by_ref().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        lines.find(|line| line.get(key).is_some()).unwrap()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

/// Stands between one guest and the host, with round trips of 150 ms. It reorders, drops and repeats packets, until it
/// is dropped.
struct Relay(SocketAddr, #[expect(dead_code, reason = "the thread counts its holders")] Arc<()>);

impl Relay {
    fn to(host: SocketAddr, seed: u64) -> Self {
        let (socket, is_wanted) = (UdpSocket::bind("127.0.0.1:0").unwrap(), Arc::new(()));
        let relay = Self(socket.local_addr().unwrap(), is_wanted.clone());
        socket.set_read_timeout(Some(Duration::from_millis(2))).unwrap();
        std::thread::spawn(move || {
            let (mut random, mut guest, mut waiting) = (fastrand::Rng::with_seed(seed), host, Vec::new());
            let mut buffer = [0; 1500];
            while Arc::strong_count(&is_wanted) > 1 {
                if let Ok((len, from)) = socket.recv_from(&mut buffer) {
                    guest = if from == host { guest } else { from };
                    let copies = [0, 2].get(random.usize(..20)).map_or(1, |&copies| copies);
                    let due = |_| Instant::now() + Duration::from_millis(random.u64(65..85));
                    waiting.extend(
                        (0..copies).map(due).map(|due| {
                            (due, if from == host { guest } else { host }, buffer[..len].to_vec())
                        }),
                    );
                }
                waiting
                    .extract_if(.., |(due, ..)| *due <= Instant::now())
                    .for_each(|(_, to, packet)| _ = socket.send_to(&packet, to));
            }
        });
        relay
    }
}

/// `KILN_TICKS=36000` plays ten minutes.
#[test]
fn four_processes_end_with_one_hash_through_a_bad_network_a_crash_and_an_edit() {
    let ticks: u32 = std::env::var("KILN_TICKS").map_or(600, |ticks| ticks.parse().unwrap());
    let pause = || std::thread::sleep(Duration::from_secs(1) / 60 * (ticks - 600) / 6);
    let folder = Folder::new();
    let mut host =
        Process::start(&folder, &format!("{SMALL} --frames {ticks} --watch --host 127.0.0.1:0 --players 3"));
    let invitation = host.line_with("host");
    let (address, key) =
        (invitation["host"].as_str().unwrap().parse().unwrap(), invitation["key"].as_str().unwrap());
    let join = |seed, more: &str| {
        let relay = Relay::to(address, seed);
        (
            Process::start(
                &folder,
                &format!("--headless --frames {ticks} --script {seed} --join {} --key {key} {more}", relay.0),
            ),
            relay,
        )
    };

    folder.vary("reef.ron", "other.ron", "seconds: 24", "seconds: 25");
    assert!(
        folder.fail(&format!("other.ron --headless --join {address} --key {key}"), 1).contains("`other.ron`")
    );

    let mut guests = vec![join(1, "--record guest.replay"), join(2, "")];
    while !kiln_ecs::Replay::read(folder.path("guest.replay")).is_ok_and(|replay| replay.ticks().end.0 > 0) {
        std::thread::sleep(Duration::from_millis(50));
    }
    pause();
    guests.push(join(3, ""));
    pause();
    folder.vary("reef.ron", "reef.ron", "seconds: 24", "seconds: 9");
    assert_eq!(host.line_with("reload")["reload"], "ok");
    pause();
    guests.remove(1);
    pause();
    guests.push(join(4, ""));

    let hash = &host.line_with("hash")["hash"];
    for (guest, _) in &mut guests {
        let summary = guest.line_with("hash");
        assert_eq!((&summary["hash"], &summary["ticks"]), (hash, &ticks.into()));
        assert!(summary["rollbacks"].as_u64() > Some(0));
    }
    assert_eq!(&folder.json("--headless --replay guest.replay")["hash"], hash);
}
