//! The least HTTP server that the loopback mocks need: one request to a connection.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

pub struct Request {
    /// The server's own address.
    pub origin: String,
    pub method: String,
    pub target: String,
    headers: Vec<String>,
    pub body: String,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers
            .iter()
            .filter_map(|line| line.split_once(": "))
            .find(|(key, _)| key.eq_ignore_ascii_case(name))
            .map(|(_, value)| value)
    }

    /// A field of the query or of a form.
    pub fn field(&self, name: &str) -> String {
        let mut pairs =
            self.target.split(['?', '&']).chain(self.body.split('&')).filter_map(|pair| pair.split_once('='));
        let value = pairs.find(|(key, _)| *key == name).unwrap_or_default().1;
        percent_encoding::percent_decode_str(value).decode_utf8_lossy().into()
    }
}

pub struct Response(Vec<u8>);

impl Response {
    pub fn new(status: u16, header: &str, body: impl AsRef<[u8]>) -> Self {
        let length = body.as_ref().len();
        let head = format!("HTTP/1.1 {status} X\r\n{header}\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n");
        Self([head.as_bytes(), body.as_ref()].concat())
    }

    /// The connection closes this many bytes early.
    pub fn cut_short(mut self, missing: usize) -> Self {
        self.0.truncate(self.0.len() - missing);
        self
    }

    pub fn json(status: u16, body: serde_json::Value) -> Self {
        Self::new(status, "content-type: application/json", body.to_string())
    }
}

/// Serves until the tests end, and gives the address.
pub fn serve(answer: impl Fn(Request) -> Response + Send + Sync + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (origin, answer) = (format!("http://{}", listener.local_addr().unwrap()), Arc::new(answer));
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let answer = Arc::clone(&answer);
            thread::spawn(move || {
                let response = answer(read(&stream)?);
                stream.write_all(&response.0).ok()
            });
        }
    });
    origin
}

fn read(stream: &TcpStream) -> Option<Request> {
    let mut reader = BufReader::new(stream);
    let headers: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let mut words = headers.first()?.split(' ').map(str::to_owned);
    let (origin, method, target) = (format!("http://{}", stream.local_addr().ok()?), words.next()?, words.next()?);
    let mut request = Request { origin, method, target, headers, body: String::new() };
    let length = request.header("content-length").and_then(|length| length.parse().ok()).unwrap_or(0);
    reader.take(length).read_to_string(&mut request.body).ok()?;
    Some(request)
}

/// The whole response, as text.
pub fn get(url: &str) -> String {
    let (host, path) = url.strip_prefix("http://").unwrap().split_once('/').unwrap();
    let mut stream = TcpStream::connect(host).unwrap();
    stream.write_all(format!("GET /{path} HTTP/1.1\r\nhost: {host}\r\n\r\n").as_bytes()).unwrap();
    std::io::read_to_string(stream).unwrap()
}
