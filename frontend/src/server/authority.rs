//! Lets clients on gRPC's C core (Python, C++, Ruby) use the Unix socket with no option set.
//!
//! They send its percent-encoded path as `:authority`, for which the `h2` crate resets the stream.
//! We have no use for that header, so its value is overwritten as it is read. Its length stays, and
//! with it the header tables of both ends.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::UnixStream;
use tonic::transport::server::Connected;

const PREFACE: usize = 24;
const HEADERS: u8 = 1;
const CONTINUATION: u8 = 9;
/// The header's name with its length. The C core spells it out, and uses no Huffman code.
const NAME: &[u8] = b"\x0a:authority";
/// In a string's first byte, the flag of a Huffman code; below it, all ones mean that more follows.
const HIGH_BIT: u8 = 0x80;

/// A connection whose authority is always well formed.
pub struct Mended(UnixStream, Scanner);

impl Mended {
    pub fn new(stream: UnixStream) -> Self {
        Self(stream, Scanner::new())
    }
}

/// A position in the frames that a client sends (RFC 9113, 4.1).
struct Scanner {
    head: Vec<u8>,
    /// What is to come of the frame's payload.
    left: usize,
    has_headers: bool,
    header: Header,
}

/// A position in the header (RFC 7541, 5.2).
#[derive(Clone, Copy)]
enum Header {
    /// This much of [`NAME`] has come.
    Name(usize),
    Length,
    /// One more byte holds any length that a socket's path can have, but for the most escaped.
    LongLength,
    /// This much of the value is to come.
    Value(usize),
}

impl Scanner {
    fn new() -> Self {
        Self { head: Vec::new(), left: PREFACE, has_headers: false, header: Header::Name(0) }
    }

    fn mend(&mut self, mut bytes: &mut [u8]) {
        while !bytes.is_empty() {
            let part;
            (part, bytes) = bytes.split_at_mut(self.left.clamp(1, bytes.len()));
            if self.left > 0 {
                self.left -= part.len();
                if self.has_headers {
                    part.iter_mut().for_each(|byte| self.header = self.header.after(byte));
                }
                continue;
            }
            self.head.push(part[0]);
            if let [a, b, c, kind, _, _, _, _, _] = self.head[..] {
                self.left = u32::from_be_bytes([0, a, b, c]) as usize;
                self.has_headers = matches!(kind, HEADERS | CONTINUATION);
                self.head.clear();
            }
        }
    }
}

impl Header {
    fn after(self, byte: &mut u8) -> Self {
        match (self, *byte) {
            (Self::Name(seen), next) if next == NAME[seen] && seen + 1 == NAME.len() => {
                Self::Length
            }
            (Self::Name(seen), next) if next == NAME[seen] => Self::Name(seen + 1),
            (Self::Length, 0x7f) => Self::LongLength,
            (Self::Length, length @ 1..HIGH_BIT) => Self::Value(length.into()),
            (Self::LongLength, more @ ..HIGH_BIT) => Self::Value(0x7f + usize::from(more)),
            (Self::Value(left), _) => {
                *byte = b'x';
                if left > 1 { Self::Value(left - 1) } else { Self::Name(0) }
            }
            (_, next) => Self::Name((next == NAME[0]).into()),
        }
    }
}

type Polled<T> = Poll<io::Result<T>>;

impl AsyncRead for Mended {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, buffer: &mut ReadBuf) -> Polled<()> {
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.0).poll_read(cx, buffer))?;
        self.1.mend(&mut buffer.filled_mut()[before..]);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Mended {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Polled<usize> {
        Pin::new(&mut self.0).poll_write(cx, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        slices: &[io::IoSlice],
    ) -> Polled<usize> {
        Pin::new(&mut self.0).poll_write_vectored(cx, slices)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Polled<()> {
        Pin::new(&mut self.0).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Polled<()> {
        Pin::new(&mut self.0).poll_shutdown(cx)
    }
}

impl Connected for Mended {
    type ConnectInfo = ();
    fn connect_info(&self) {}
}

#[cfg(test)]
mod tests {
    use super::*;

    fn conversation(short: &[u8], long: &[u8]) -> Vec<u8> {
        let frame = |kind: u8, payload: &[u8]| {
            [&(payload.len() as u32).to_be_bytes()[1..], &[kind, 0, 0, 0, 0, 1], payload].concat()
        };
        let header = |length: &[u8], value| [b"\x40", NAME, length, value, b"\x83%"].concat();
        let preface = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n".to_vec();
        let data = frame(0, &header(&[5], b"a%2Fb"));
        let (short, long) = (header(&[5], short), header(&[0x7f, 3], long));
        [preface, frame(4, &[]), frame(HEADERS, &short), data, frame(HEADERS, &long)].concat()
    }

    #[test]
    fn only_the_authority_changes_however_the_bytes_arrive() {
        for size in 1..300 {
            let (mut bytes, mut scanner) = (conversation(b"a%2Fb", &[b'%'; 130]), Scanner::new());
            bytes.chunks_mut(size).for_each(|chunk| scanner.mend(chunk));
            assert_eq!(bytes, conversation(b"xxxxx", &[b'x'; 130]));
        }
    }
}
