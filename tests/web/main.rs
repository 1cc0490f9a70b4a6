//! The web page: in a real browser, driven by the scripts in `web/test`, and over bare HTTP.

mod browser;
mod sources;
#[path = "../support/mod.rs"]
mod support;
mod trust;

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;

use support::{Background, PATIENCE, Sandbox, eventually};

const MARKED: &str = "tests/web/programs/marked.c";

/// A page that is being served.
struct Page {
    file: PathBuf,
    link: String,
    address: String,
    token: String,
}

impl Page {
    /// Finds its link as a user does whose output went to a log.
    fn told_by(output: impl Fn() -> String) -> Self {
        let file = eventually("the link's file", || {
            Some(PathBuf::from(output().split_once(": cat ")?.1.split_once('\n')?.0))
        });
        let link = fs::read_to_string(&file).unwrap().trim().to_owned();
        let (address, token) = link["http://".len()..].split_once("/#token=").unwrap();
        Self { file, address: address.to_owned(), token: token.to_owned(), link }
    }

    /// Starts `paradyn-fe web` with `options`.
    fn serve(sandbox: &Sandbox, options: &str) -> (Self, Background) {
        let web = sandbox.start("web", sandbox.fe(&format!("web {options}")));
        (Self::told_by(|| web.stdout()), web)
    }

    /// The status and the body of the answer to a request with exactly these headers.
    fn request(&self, line: &str, headers: &[String], body: &str) -> (u16, String) {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let (headers, length) = (headers.join("\r\n"), body.len());
        let ending = format!("Connection: close\r\nContent-Length: {length}\r\n\r\n{body}");
        stream.write_all(format!("{line} HTTP/1.1\r\n{headers}\r\n{ending}").as_bytes()).unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        (answer[9..12].parse().unwrap(), answer.split_once("\r\n\r\n").unwrap().1.to_owned())
    }

    fn host(&self) -> String {
        format!("Host: {}", self.address)
    }

    fn bearer(&self) -> String {
        format!("Authorization: Bearer {}", self.token)
    }

    /// As the page calls.
    fn call(&self, name: &str, arguments: &str) -> (u16, String) {
        self.request(&format!("POST /api/{name}"), &[self.host(), self.bearer()], arguments)
    }
}
