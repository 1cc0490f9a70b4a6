//! An ELF file: its segments and sections.

use std::borrow::Cow;
use std::ops::{Deref, Range};
use std::path::Path;
use std::sync::Arc;

use object::{CompressionFormat, File, Object, ObjectSection, ObjectSegment};

use crate::image::Image;

self_cell::self_cell!(
    /// An image with its headers parsed.
    pub(crate) struct Elf {
        owner: Arc<Image>,
        #[covariant]
        dependent: File,
    }
);

impl Elf {
    pub fn parse(image: Arc<Image>) -> Option<Self> {
        let elf = Self::try_new(image, |image| File::parse(&image[..])).ok()?;
        elf.file().is_little_endian().then_some(elf)
    }

    pub fn open(path: &Path) -> Option<Self> {
        Self::parse(Arc::new(Image::open(path)?))
    }

    pub fn file(&self) -> &File<'_> {
        self.borrow_dependent()
    }

    pub fn image(&self) -> &Image {
        self.borrow_owner()
    }

    pub fn build_id(&self) -> Option<&[u8]> {
        self.file().build_id().ok()?
    }

    /// The link-time address of a file offset.
    pub fn address_of(&self, offset: u64) -> Option<u64> {
        self.file().segments().find_map(|segment| {
            let (start, size) = segment.file_range();
            let within = offset.checked_sub(start).filter(|&within| within < size)?;
            segment.address().checked_add(within)
        })
    }

    /// The loaded bytes at a link-time address.
    pub fn bytes_at(&self, address: u64, size: u64) -> Option<&[u8]> {
        self.file().segments().find_map(|segment| segment.data_range(address, size).ok()?)
    }

    pub fn section_address(&self, name: &str) -> Option<u64> {
        Some(self.file().section_by_name(name)?.address())
    }

    pub fn has_section(&self, name: &str) -> bool {
        self.file().section_by_name(name).is_some_and(|section| section.file_range().is_some())
    }

    /// Empty if the section is missing or damaged.
    pub fn section(&self, name: &str) -> Section {
        self.find_section(name).unwrap_or_default()
    }

    fn find_section(&self, name: &str) -> Option<Section> {
        let stored = self.file().section_by_name(name)?.compressed_file_range().ok()?;
        let data = stored.data(&self.image()[..]).ok()?;
        if stored.format == CompressionFormat::None {
            let start = stored.offset as usize;
            let range = start..start + data.data.len();
            return Some(Section::InPlace(self.borrow_owner().clone(), range));
        }
        let unpack = || data.decompress().ok().map(Cow::into_owned);
        crate::shelf::unpacked(self, name, data.uncompressed_size, unpack)
    }
}

/// The contents of a section, copied only if it was compressed.
pub(crate) enum Section {
    InPlace(Arc<Image>, Range<usize>),
    Unpacked(Vec<u8>),
}

impl Default for Section {
    fn default() -> Self {
        Self::Unpacked(Vec::new())
    }
}

impl Deref for Section {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::InPlace(image, range) => image.get(range.clone()).unwrap_or_default(),
            Self::Unpacked(bytes) => bytes,
        }
    }
}

/// How gimli reads a [`Section`].
pub(crate) type Reader<'a> = gimli::EndianSlice<'a, gimli::LittleEndian>;

pub(crate) fn reader(bytes: &[u8]) -> Reader<'_> {
    Reader::new(bytes, gimli::LittleEndian)
}
