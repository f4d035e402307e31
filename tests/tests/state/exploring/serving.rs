//! Who is answered, and how much is taken on at once.

use std::net::TcpListener;

use super::*;

#[test]
fn only_the_holder_of_the_token_is_answered() {
    explore(&mut new_app(), |client| {
        let Client { host, token } = client;
        let _stalled: Vec<_> = (0..8).map(|_| TcpStream::connect(host).unwrap()).collect();
        let bearer = format!("Authorization: Bearer {token}\r\n");
        let own = client.headers();
        let cases = [
            (format!("GET / HTTP/1.1\r\nHost: {host}\r\n\r\n"), 200),
            (format!("POST /v1/status HTTP/1.1\r\n{own}Origin: http://{host}\r\n\r\n"), 200),
            (format!("POST /v1/status HTTP/1.1\r\nHost: {host}\r\n\r\n"), 401),
            (format!("POST /v1/status HTTP/1.1\r\nHost: {host}\r\nAuthorization: Bearer 0\r\n\r\n"), 401),
            (format!("GET /../Cargo.toml HTTP/1.1\r\n{own}\r\n"), 404),
            (format!("GET /v1/pause HTTP/1.1\r\n{own}\r\n"), 404),
            (format!("POST /v1/status HTTP/1.1\r\n{bearer}\r\n"), 403),
            (format!("POST /v1/status HTTP/1.1\r\nHost: other.example\r\n{bearer}\r\n"), 403),
            ("GET / HTTP/1.1\r\nHost: other.example\r\n\r\n".to_owned(), 403),
            ("GET / HTTP/1.1\r\nHost: localhost.other.example:80\r\n\r\n".to_owned(), 403),
            (
                format!(
                    "POST /v1/status HTTP/1.1\r\nHost: localhost:9\r\nOrigin: http://localhost:9\r\n{bearer}\r\n"
                ),
                200,
            ),
            (format!("POST /v1/status HTTP/1.1\r\n{own}Origin: http://127.0.0.1:9\r\n\r\n"), 403),
            (format!("POST /v1/status HTTP/1.1\r\n{own}Origin: http://other.example\r\n\r\n"), 403),
            (format!("POST /v1/status HTTP/1.1\r\n{own}Origin: null\r\n\r\n"), 403),
            (format!("POST /v1/status HTTP/1.1\r\n{own}Content-Length: 99999999999\r\n\r\n"), 413),
            (format!("POST /v1/status HTTP/1.1\r\n{own}Padding: {}\r\n\r\n", "x".repeat(40_000)), 413),
            (
                format!("POST /v1/status HTTP/1.1\r\n{own}Content-Length: 9000\r\n\r\n{}", "[".repeat(9000)),
                400,
            ),
            (format!("POST /v1/entity HTTP/1.1\r\n{own}Content-Length: 2\r\n\r\n{{}}"), 422),
            (format!("POST /v1/status HTTP/1.1\r\n{own}Content-Length: 2\r\n\r\n{{"), 408),
            ("\u{1}\u{2} nonsense\r\n\r\n".to_owned(), 400),
        ];
        for (request, status) in cases {
            assert_eq!(client.send(request.as_bytes()).0, status, "{request:.200}");
        }
    });
}

#[test]
fn a_port_that_is_taken_is_refused() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let error = new_app().serve_explorer_on(taken.local_addr().unwrap().port()).unwrap_err();
    assert!(error.to_string().contains("cannot serve the explorer"), "{error}");
}

#[test]
fn requests_past_the_budget_get_503() {
    explore(&mut new_app(), |client| {
        let large =
            format!("POST /v1/status HTTP/1.1\r\n{}Content-Length: 1000000\r\n\r\n", client.headers());
        let mut stalled = Vec::new();
        until(|| {
            stalled.extend((0..5).map(|_| TcpStream::connect(&client.host).unwrap()));
            stalled.iter().rev().take(5).for_each(|mut stream| _ = stream.write_all(large.as_bytes()));
            client.send(large.as_bytes()).0 == 503
        });
        drop(stalled);
        client.call("status", json!({}));
    });
}
