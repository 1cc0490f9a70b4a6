//! Finds the mapping that holds an address.
//!
//! The kernel is asked, not the loader, whose lock may be held by a thread that waits for ours.

use core::ops::Range;

use crate::sys::File;

/// One line of `/proc/self/maps`.
#[derive(Debug, PartialEq)]
pub struct Mapping<'a> {
    pub range: Range<u64>,
    pub offset: u64,
    pub inode: u64,
    pub path: &'a [u8],
}

/// Room to read in, which is too much for a small stack.
pub struct Buffers {
    block: [u8; 4096],
    line: [u8; 4096 + 128],
}

impl<'a> Mapping<'a> {
    /// The mapping that holds `address`.
    pub fn at(address: u64, buffers: &'a mut Buffers) -> Option<Self> {
        let Buffers { block, line } = buffers;
        let file = File::open(c"/proc/thread-self/maps", libc::O_RDONLY)?;
        let mut length = 0;
        'search: loop {
            for &byte in Some(file.read(block)).filter(|read| !read.is_empty())? {
                if byte != b'\n' {
                    line[length] = byte;
                    length = (length + 1).min(line.len() - 1);
                } else if Mapping::parse(&line[..length])?.range.contains(&address) {
                    break 'search;
                } else {
                    length = 0;
                }
            }
        }
        Self::parse(&line[..length])
    }

    fn parse(line: &'a [u8]) -> Option<Self> {
        let mut fields = line.splitn(6, |&byte| byte == b' ');
        let mut text = || str::from_utf8(fields.next()?).ok();
        let (range, _access, offset, _device, inode) =
            (text()?, text()?, text()?, text()?, text()?);
        let hex = |digits| u64::from_str_radix(digits, 16).ok();
        let (start, end) = range.split_once('-')?;
        let (range, offset, inode) = (hex(start)?..hex(end)?, hex(offset)?, inode.parse().ok()?);
        Some(Self {
            range,
            offset,
            inode,
            path: fields.next().unwrap_or_default().trim_ascii_start(),
        })
    }

    /// Whether it is the agent or an OpenMP runtime, and so no place in the program.
    pub fn is_machinery(&self) -> bool {
        let name = self.path.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
        let stem = name.split(|byte| b".-".contains(byte)).next().unwrap_or_default();
        name.starts_with(paradyn_shm::LIBRARY.as_bytes())
            || [&b"libgomp"[..], b"libomp", b"libiomp5"].contains(&stem)
    }
}
