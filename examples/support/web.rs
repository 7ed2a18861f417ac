//! The little that the example services need of a web framework.

use std::error::Error;
use std::io::{BufWriter, Write};

use percent_encoding::percent_decode_str;
use statewalk::{Json, json};
use tiny_http::{Header, Response, Server};

/// Enough for races to be real.
const WORKERS: usize = 8;

/// Serves on loopback, at the port in `PORT`. `GET /health` is answered here.
///
/// `handle` gets the method, the path's segments, and `{"headers", "body"}`.
/// It returns `{"status", "headers", "body"}`, of which only the status is needed.
pub fn serve(
    handle: impl Fn(&str, &[&str], &Json) -> Json + Sync,
) -> Result<(), Box<dyn Error + Send + Sync>> {
    let port = std::env::var("PORT").map_or(Ok(8080), |port| port.parse())?;
    let server = Server::http(("127.0.0.1", port))?;
    println!("listening on http://{}", server.server_addr());
    std::thread::scope(|scope| {
        for _ in 0..WORKERS {
            scope.spawn(|| server.incoming_requests().for_each(|request| answer(request, &handle)));
        }
    });
    Ok(())
}

fn answer(mut request: tiny_http::Request, handle: impl Fn(&str, &[&str], &Json) -> Json) {
    let body = std::io::read_to_string(request.as_reader()).unwrap_or_default();
    let headers = request.headers().iter().map(|header| {
        (header.field.as_str().as_str().to_lowercase(), Json::from(header.value.as_str()))
    });
    let parts = [
        ("headers", Json::Object(headers.collect())),
        ("body", Json::parse(&body).unwrap_or_default()),
    ];
    let segments = request.url().split('/').skip(1);
    let segments: Vec<_> =
        segments.map(|part| percent_decode_str(part).decode_utf8_lossy()).collect();
    let path: Vec<&str> = segments.iter().map(AsRef::as_ref).collect();
    let reply = match (request.method().as_str(), &path[..]) {
        ("GET", ["health"]) => status(200),
        (method, path) => handle(method, path, &Json::Object(parts.into_iter().collect())),
    };

    let code = reply.get("status").and_then(Json::as_int).unwrap_or(500);
    let body = reply.get("body").map_or_default(Json::to_string);
    let content_type = reply.get("body").map(|_| ("content-type", "application/json"));
    let mut response = Response::from_data(body).with_status_code(code as u16);
    let headers = reply.get("headers").and_then(Json::as_object).into_iter().flatten();
    let headers = headers.filter_map(|(name, value)| Some((name.as_str(), value.as_str()?)));
    for (name, value) in headers.chain(content_type) {
        response.add_header(Header::from_bytes(name, value).expect("our headers are ASCII"));
    }
    // `respond` would write a long response in pieces, which Nagle's algorithm delays.
    let version = request.http_version().clone();
    let mut writer = BufWriter::with_capacity(32 << 10, request.into_writer());
    let printed = response.raw_print(&mut writer, version, &[], false, None);
    // A client that has gone needs no answer.
    let _ = printed.and_then(|()| writer.flush());
}

/// A response with no body.
pub fn status(code: u16) -> Json {
    json!({ "status": code })
}
