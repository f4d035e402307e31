//! One request and one response on a connection, within limits of size and time.
//!
//! `httparse` does the parsing. The server crates without an async runtime cannot keep these limits, which have to hold
//! before the token is checked: `tiny_http` bounds neither headers, connections nor time, and `oxhttp` cannot stop
//! listening when the app is dropped.

use std::borrow::Cow;
use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};
use std::time::{Duration, Instant};

use serde_json::json;

const MAX_HEAD_BYTES: usize = 16 << 10;
const MAX_BODY_BYTES: usize = 1 << 20;
const MAX_HEADERS: usize = 64;
/// The time for the whole request, so that a client that sends slowly cannot occupy a thread.
const READ_TIMEOUT: Duration = Duration::from_secs(2);
const WRITE_TIMEOUT: Duration = Duration::from_secs(5);

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

#[derive(Clone, Copy)]
pub(super) enum Status {
    Ok = 200,
    BadRequest = 400,
    Unauthorized = 401,
    Forbidden = 403,
    NotFound = 404,
    RequestTimeout = 408,
    ContentTooLarge = 413,
    UnprocessableContent = 422,
    ServiceUnavailable = 503,
}

pub(super) struct Response {
    pub(super) status: Status,
    pub(super) content_type: &'static str,
    pub(super) body: Cow<'static, str>,
}

impl Response {
    pub(super) fn json(status: Status, body: &serde_json::Value) -> Self {
        Self { status, content_type: "application/json", body: body.to_string().into() }
    }

    pub(super) fn refusal(status: Status, message: &str) -> Self {
        Self::json(status, &json!({ "error": { "message": message } }))
    }
}

pub(super) struct Head {
    pub(super) method: String,
    pub(super) path: String,
    headers: Vec<(String, String)>,
}

impl Head {
    /// Every value of the header `name`, which must be in lower case.
    pub(super) fn values<'h>(&'h self, name: &'h str) -> impl Iterator<Item = &'h str> {
        self.headers.iter().filter(move |(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    pub(super) fn body_length(&self) -> Result<usize, Response> {
        let length = match self.values("content-length").collect::<Vec<_>>()[..] {
            _ if self.values("transfer-encoding").next().is_some() => None,
            [] => Some(0),
            [length] => length.trim().parse::<usize>().ok(),
            _ => None,
        };
        let length =
            length.ok_or_else(|| Response::refusal(Status::BadRequest, "give one `Content-Length`"))?;
        if length > MAX_BODY_BYTES {
            return Err(Response::refusal(Status::ContentTooLarge, "a request may have at most 1 MiB"));
        }
        Ok(length)
    }
}

pub(super) struct Connection {
    stream: TcpStream,
    received: Vec<u8>,
    deadline: Instant,
}

impl Connection {
    pub(super) fn new(stream: TcpStream) -> Self {
        Self { stream, received: Vec::new(), deadline: Instant::now() + READ_TIMEOUT }
    }

    fn receive(&mut self) -> Result<(), Response> {
        let mut bytes = [0; 8192];
        let time_left = self.deadline.saturating_duration_since(Instant::now());
        match self.stream.set_read_timeout(Some(time_left)).and_then(|()| self.stream.read(&mut bytes)) {
            Ok(0) => Err(Response::refusal(Status::BadRequest, "the request ends too early")),
            Ok(count) => {
                self.received.extend_from_slice(&bytes[..count]);
                Ok(())
            }
            Err(_) => Err(Response::refusal(Status::RequestTimeout, "the request took too long")),
        }
    }

    pub(super) fn read_head(&mut self) -> Result<Head, Response> {
        while self.received.len() < MAX_HEAD_BYTES {
            self.receive()?;
            let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
            let mut request = httparse::Request::new(&mut headers);
            let parsed = request.parse(&self.received);
            let parsed = parsed.map_err(|error| Response::refusal(Status::BadRequest, &error.to_string()))?;
            let httparse::Status::Complete(length) = parsed else { continue };
            let own = |header: &httparse::Header| {
                (header.name.to_ascii_lowercase(), String::from_utf8_lossy(header.value).into_owned())
            };
            let head = Head {
                method: request.method.unwrap_or_default().to_owned(),
                path: request.path.and_then(|path| path.split('?').next()).unwrap_or_default().to_owned(),
                headers: request.headers.iter().map(own).collect(),
            };
            self.received.drain(..length);
            return Ok(head);
        }
        Err(Response::refusal(Status::ContentTooLarge, "the headers are too long"))
    }

    pub(super) fn read_body(&mut self, length: usize) -> Result<&[u8], Response> {
        while self.received.len() < length {
            self.receive()?;
        }
        Ok(&self.received[..length])
    }

    /// Answers without waiting for the client.
    pub(super) fn turn_away(self, response: Response) {
        if self.stream.set_nonblocking(true).is_ok() {
            Self { deadline: Instant::now() + Duration::from_millis(1), ..self }.respond(response);
        }
    }

    pub(super) fn respond(mut self, Response { status, content_type, body }: Response) {
        let text = format!(
            "HTTP/1.1 {} \r\nContent-Type: {content_type}; charset=utf-8\r\nContent-Length: {}\r\nConnection: close\r\n\
             Cache-Control: no-store\r\nContent-Security-Policy: {POLICY}\r\nX-Content-Type-Options: nosniff\r\n\
             Referrer-Policy: no-referrer\r\n\r\n{body}",
            status as u16,
            body.len()
        );
        self.stream
            .set_write_timeout(Some(WRITE_TIMEOUT))
            .and_then(|()| self.stream.write_all(text.as_bytes()))
            .ok();
        // Closing with bytes unread would reset the connection, and could lose a refusal.
        self.stream.shutdown(Shutdown::Write).ok();
        while self.receive().is_ok() {
            self.received.clear();
        }
    }
}
