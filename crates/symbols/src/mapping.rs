//! One executable mapping, as the kernel reports it.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::SystemTime;
use std::{fs, io};

/// Executable memory of a process, from `/proc/PID/maps` or from a perf record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mapping {
    /// Virtual addresses.
    pub range: Range<u64>,
    /// Where in the file the range starts.
    pub offset: u64,
    /// Zero for memory that no file backs.
    pub inode: u64,
    /// The kernel's name for it: a path, perhaps marked ` (deleted)`, or a name like `[vdso]`.
    pub name: PathBuf,
    /// A time by which the mapping existed. A file written after it is not what was mapped.
    pub made_by: Option<SystemTime>,
}

impl Mapping {
    /// The executable mappings that a process, or the process of a thread, has now.
    pub fn of_process(pid: u32) -> io::Result<Vec<Self>> {
        let maps = fs::read(format!("/proc/{pid}/maps"))?;
        Ok(maps.split(|&byte| byte == b'\n').filter_map(Self::parse).collect())
    }

    fn parse(line: &[u8]) -> Option<Self> {
        let mut fields = line.splitn(6, |&byte| byte == b' ');
        let mut text = || str::from_utf8(fields.next()?).ok();
        let (range, permissions, offset, _device, inode) =
            (text()?, text()?, text()?, text()?, text()?);
        if !permissions.contains('x') {
            return None;
        }
        let hex = |digits| u64::from_str_radix(digits, 16).ok();
        let (start, end) = range.split_once('-')?;
        Some(Self {
            range: hex(start)?..hex(end)?,
            offset: hex(offset)?,
            inode: inode.parse().ok()?,
            name: OsStr::from_bytes(fields.next().unwrap_or_default().trim_ascii_start()).into(),
            made_by: None,
        })
    }

    pub(crate) fn is_vdso(&self) -> bool {
        self.name.as_os_str() == "[vdso]"
    }

    /// Where the file is or was.
    pub(crate) fn path(&self) -> PathBuf {
        let name = self.name.as_os_str().as_bytes();
        OsStr::from_bytes(name.strip_suffix(b" (deleted)").unwrap_or(name)).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_executable_lines_of_a_maps_file() {
        let line = b"55d0-56e0 r-xp 00002000 fe:00 1234      /my dir/a.out (deleted)";
        let mapping = Mapping::parse(line).unwrap();
        assert_eq!((&mapping.range, mapping.offset), (&(0x55d0..0x56e0), 0x2000));
        assert_eq!((mapping.inode, mapping.path()), (1234, "/my dir/a.out".into()));

        assert_eq!(Mapping::parse(b"1000-2000 rwxp 00000000 00:00 0 ").unwrap().inode, 0);
        assert_eq!(Mapping::parse(b"1000-2000 rw-p 00000000 00:00 0      [heap]"), None);
    }
}
