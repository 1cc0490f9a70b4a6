//! Names and paths.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU8, AtomicU32};

use crate::{Allocate, Link, Segment};

/// A field that holds bytes, in no particular encoding. It is set once, before its record is linked.
#[repr(C)]
pub struct Text {
    start: Link<AtomicU8>,
    length: AtomicU32,
}

impl Text {
    /// The longest text, in bytes. More are cut off.
    pub const MAX: usize = 4096;

    /// Its bytes.
    pub fn bytes<'a>(&self, segment: Segment<'a>) -> impl Iterator<Item = u8> + use<'a> {
        let length = (self.length.load(Relaxed) as usize).min(Self::MAX);
        let bytes = self.start.get().and_then(|start| segment.array(start, length));
        bytes.unwrap_or_default().iter().map(|byte| byte.load(Relaxed))
    }

    /// Stores `text`, if there is room.
    pub fn set(&self, room: &impl Allocate, text: &[u8]) -> Option<()> {
        if !text.is_empty() {
            let (start, bytes) = room.array::<AtomicU8>(text.len().min(Self::MAX))?;
            bytes.iter().zip(text).for_each(|(to, &byte)| to.store(byte, Relaxed));
            self.length.store(bytes.len() as u32, Relaxed);
            self.start.set(Some(start));
        }
        Some(())
    }
}
