//! Accepting connections, checking their host and token, and routing their requests.

use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;
use std::{fmt, io, thread};

use kiln_ecs_base::diagnostic::{Error, ErrorKind};
use serde_json::{Value, json};

use super::game::Game;
use super::http::{Connection, Head, Response, Status};
use super::methods;

const MAX_CONNECTIONS: usize = 128;
/// The bytes of all bodies that are being answered. As JSON values they take up to twenty times as much.
const MAX_BYTES_IN_HAND: usize = 4 << 20;

/// One request's share of [`MAX_BYTES_IN_HAND`].
struct InHand(usize);

static BYTES_IN_HAND: AtomicUsize = AtomicUsize::new(0);

impl InHand {
    fn take(bytes: usize) -> Result<Self, Response> {
        let with_these = |taken| Some(taken + bytes).filter(|&sum| sum <= MAX_BYTES_IN_HAND);
        BYTES_IN_HAND.fetch_update(Relaxed, Relaxed, with_these).map(|_| Self(bytes)).map_err(|_| busy())
    }
}

impl Drop for InHand {
    fn drop(&mut self) {
        BYTES_IN_HAND.fetch_sub(self.0, Relaxed);
    }
}

fn busy() -> Response {
    Response::refusal(Status::ServiceUnavailable, "too many requests are being answered; try again")
}

#[derive(Clone, Copy)]
pub(super) struct Address {
    port: u16,
    token: u128,
}

impl Address {
    /// The token is in the URL's fragment, which a browser never sends.
    pub(super) fn url(self) -> String {
        format!("http://127.0.0.1:{}/#token={:032x}", self.port, self.token)
    }

    /// Reads what `Display` writes.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let (port, token) = text.split_once(' ')?;
        Some(Self { port: port.parse().ok()?, token: token.parse().ok()? })
    }

    /// Checks `Host` and `Origin`, against DNS rebinding and cross-site requests.
    /// The port may be any, since a forwarded one has another number.
    fn is_same_origin(head: &Head) -> bool {
        let [host] = head.values("host").collect::<Vec<_>>()[..] else { return false };
        let name = host
            .rsplit_once(':')
            .filter(|(_, port)| port.parse::<u16>().is_ok())
            .map_or(host, |(name, _)| name);
        ["127.0.0.1", "localhost", "[::1]"].contains(&name)
            && head.values("origin").all(|origin| origin.strip_prefix("http://") == Some(host))
    }

    fn has_token(self, head: &Head) -> bool {
        let token = head.values("authorization").next().and_then(|value| value.strip_prefix("Bearer "));
        // Compared as numbers, so that the time taken does not reveal where the tokens differ.
        token.and_then(|token| u128::from_str_radix(token, 16).ok()) == Some(self.token)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.port, self.token)
    }
}

/// The listening thread, which stops when this is dropped.
pub(super) struct Server {
    address: Address,
    is_stopped: Arc<AtomicBool>,
}

fn listen(port: u16, earlier: Option<Address>) -> io::Result<(TcpListener, Address)> {
    if let Some(address) = earlier.filter(|address| port == 0 || port == address.port)
        && let Ok(listener) = TcpListener::bind((Ipv4Addr::LOCALHOST, address.port))
    {
        return Ok((listener, address));
    }
    let mut token = [0; 16];
    getrandom::fill(&mut token).map_err(|error| io::Error::other(error.to_string()))?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
    let port = listener.local_addr()?.port();
    Ok((listener, Address { port, token: u128::from_le_bytes(token) }))
}

impl Server {
    pub(super) fn start(port: u16, earlier: Option<Address>, game: Game) -> io::Result<Self> {
        let (listener, address) = listen(port, earlier)?;
        let server = Self { address, is_stopped: Arc::default() };
        let is_stopped = server.is_stopped.clone();
        let accept = move || {
            // Each connection holds a clone, so the reference count is the number of connections.
            let game = Arc::new(game);
            for stream in listener.incoming().take_while(|_| !is_stopped.load(Relaxed)) {
                match stream {
                    Ok(stream) if Arc::strong_count(&game) <= MAX_CONNECTIONS => {
                        let game = game.clone();
                        // Values are walked by recursion, to the depth that a file allows.
                        thread::Builder::new()
                            .stack_size(8 << 20)
                            .spawn(move || serve(stream, address, &game))
                            .ok();
                    }
                    Ok(stream) => Connection::new(stream).turn_away(busy()),
                    // The process may have run out of file descriptors.
                    Err(_) => thread::sleep(Duration::from_millis(50)),
                }
            }
        };
        thread::Builder::new().name("kiln explorer".to_owned()).spawn(accept)?;
        Ok(server)
    }

    pub(super) fn address(&self) -> Address {
        self.address
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.is_stopped.store(true, Relaxed);
        // The thread is blocked in `accept`, and only a connection wakes it.
        TcpStream::connect_timeout(
            &(Ipv4Addr::LOCALHOST, self.address.port).into(),
            Duration::from_millis(100),
        )
        .ok();
    }
}

fn serve(stream: TcpStream, address: Address, game: &Game) {
    let mut connection = Connection::new(stream);
    let response = answer(&mut connection, address, game).unwrap_or_else(|refusal| refusal);
    connection.respond(response);
}

fn answer(connection: &mut Connection, address: Address, game: &Game) -> Result<Response, Response> {
    let head = connection.read_head()?;
    if !Address::is_same_origin(&head) {
        return Err(Response::refusal(
            Status::Forbidden,
            "the request is for another host, or from another site",
        ));
    }
    if let Some(file) = page_file(&head.path).filter(|_| head.method == "GET") {
        return Ok(file);
    }
    if !address.has_token(&head) {
        return Err(Response::refusal(
            Status::Unauthorized,
            "send the URL's token as `Authorization: Bearer TOKEN`",
        ));
    }
    let method = head.path.strip_prefix("/v1/").and_then(methods::named).filter(|_| head.method == "POST");
    let method = method
        .ok_or_else(|| Response::refusal(Status::NotFound, "send `POST /v1/METHOD`, for a known method"))?;
    let length = head.body_length()?;
    let _share = InHand::take(length)?;
    let arguments = match connection.read_body(length)? {
        [] => Default::default(),
        body => serde_json::from_slice(body).map_err(|error| {
            Response::refusal(Status::BadRequest, &format!("send a JSON object: {error}"))
        })?,
    };
    let result: Value = methods::call(method, game, &methods::Arguments(arguments)).map_err(refusal_for)?;
    Ok(Response::json(Status::Ok, &result))
}

fn refusal_for(error: Error) -> Response {
    let status =
        if error.kind() == ErrorKind::Io { Status::ServiceUnavailable } else { Status::UnprocessableContent };
    let first = error
        .diagnostics()
        .iter()
        .find(|problem| problem.severity() == kiln_ecs_base::diagnostic::Severity::Error);
    let message = first.map_or_else(|| error.to_string(), |problem| problem.message().to_owned());
    Response::json(
        status,
        &json!({ "error": { "message": message, "help": first.and_then(|problem| problem.help()) } }),
    )
}

macro_rules! files {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("page/", $name)))),*] };
}

const FILES: &[(&str, &str)] = files![
    "index.html",
    "icon.svg",
    "style.css",
    "adder.js",
    "authoring.js",
    "cards.js",
    "dom.js",
    "editor.js",
    "entity.js",
    "game.js",
    "history.js",
    "level.js",
    "log.js",
    "main.js",
    "map.js",
    "memory.js",
    "origin.js",
    "replays.js",
    "resources.js",
    "shapes.js",
    "systems.js",
    "trace.js",
    "transport.js",
    "tree.js",
];

/// One of the page's files. They hold nothing of the game, so they need no token.
fn page_file(path: &str) -> Option<Response> {
    let wanted = if path == "/" { "index.html" } else { path.strip_prefix('/')? };
    let &(name, text) = FILES.iter().find(|(name, _)| *name == wanted)?;
    let content_type = match name.rsplit('.').next() {
        Some("html") => "text/html",
        Some("css") => "text/css",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript",
    };
    Some(Response { status: Status::Ok, content_type, body: text.into() })
}
