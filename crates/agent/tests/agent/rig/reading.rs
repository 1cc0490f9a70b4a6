//! What the segments of a job hold, as plain values.

use std::collections::HashMap;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;

use memmap2::MmapRaw;
use paradyn_launch::agent::Folder;
use paradyn_shm::{CONTROL_FILE, Control, Id, Kind, Node, Segment, Site, Text};

/// One account that is not empty.
#[derive(Clone, Debug)]
pub struct Row {
    pub tid: u32,
    pub node: Id<Node>,
    pub kind: Kind,
    pub is_other: bool,
    /// The regions around it from the inside out, after itself: a user region's name, or else "".
    pub names: Vec<String>,
    /// The files that its call and its outlined function are in.
    pub call: Option<String>,
    pub body: Option<String>,
    pub count: u64,
    pub seconds: f64,
    /// Seconds, and how many took so long.
    pub durations: Vec<(f64, u64)>,
    pub culprits: Vec<(u32, u64)>,
}

/// One process image.
pub struct Image {
    mapping: MmapRaw,
    bytes: usize,
    pub is_alive: bool,
    pub rows: Vec<Row>,
}

impl Image {
    pub fn segment(&self) -> Segment<'_> {
        // SAFETY: it is mapped, and read only through the segment.
        unsafe { Segment::new(self.mapping.as_ptr(), self.bytes) }.unwrap()
    }

    pub fn text(&self, text: &Text) -> String {
        String::from_utf8_lossy(&text.bytes(self.segment()).collect::<Vec<_>>()).into_owned()
    }

    pub fn phases(&self) -> Vec<String> {
        self.segment().phase_requests().map(|(_, request)| self.text(&request.name)).collect()
    }

    fn open(file: &File, control: &Control) -> Option<Self> {
        let mapping = MmapRaw::map_raw(file).ok()?;
        let bytes = mapping.len().min(file.metadata().unwrap().blocks() as usize * 512);
        let is_alive = file.try_lock_shared().is_err();
        let mut image =
            (bytes > 0).then_some(Self { mapping, bytes, is_alive, rows: Vec::new() })?;
        image.rows = image.read(control);
        image.segment().header().is_valid().then_some(image)
    }

    fn read(&self, control: &Control) -> Vec<Row> {
        let (segment, calibration) = (self.segment(), control.calibration());
        let now = segment.header().exited().unwrap_or(control.clock().now());
        let seconds = |ticks| calibration.nanos(ticks) / 1e9;
        let file = |site: &Site| Some(self.text(&segment.get(site.get()?.1)?.path));
        let accounts =
            segment.slots().flat_map(|(_, s)| s.accounts(segment).map(move |(_, a)| (s, a)));
        let rows = accounts.filter_map(|(slot, account)| {
            let (id, node) = segment.lineage(account.node.get()).next()?;
            let (durations, culprits) =
                (account.durations.counts(segment), account.culprits.amounts(segment));
            let last = slot.last_join(segment, account);
            Some(Row {
                tid: slot.occupant().tid,
                node: id,
                kind: node.kind()?,
                is_other: node.is_other(),
                names: segment.lineage(Some(id)).map(|(_, node)| self.text(&node.name)).collect(),
                call: file(&node.call),
                body: file(&node.body),
                count: account.count(),
                seconds: seconds(slot.ticks(segment, account, control, now)?),
                durations: durations
                    .chain(last.map(|last| (last.bucket, 1)))
                    .map(|(t, n)| (seconds(t), n))
                    .collect(),
                culprits: culprits
                    .chain(last.and_then(|last| Some((last.culprit?, last.ticks))))
                    .collect(),
            })
        });
        rows.filter(|row| row.count > 0 || row.seconds > 0.0).collect()
    }
}

/// A job at one moment.
pub struct Reading {
    /// Oldest first.
    pub images: Vec<Image>,
    pub said: HashMap<String, f64>,
}

impl Reading {
    pub fn of(folder: &Folder, said: &HashMap<String, f64>) -> Self {
        let entries = fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().path());
        let files = entries.filter(|path| !path.ends_with(CONTROL_FILE));
        let files = files.map(|path| File::options().read(true).write(true).open(path).unwrap());
        let open =
            |control: &Control| files.filter_map(|file| Image::open(&file, control)).collect();
        let mut images: Vec<Image> = folder.with_control(open).unwrap();
        images.sort_by_key(|image| image.segment().header().began());
        Self { images, said: said.clone() }
    }

    pub fn rows(&self, kind: Kind) -> impl Iterator<Item = &Row> {
        self.images.iter().flat_map(|image| &image.rows).filter(move |row| row.kind == kind)
    }

    pub fn count(&self, kind: Kind) -> u64 {
        self.rows(kind).map(|row| row.count).sum()
    }

    pub fn seconds(&self, kind: Kind) -> f64 {
        self.rows(kind).map(|row| row.seconds).sum()
    }

    /// The count of each node of `kind`, over all threads, from the smallest.
    pub fn counts(&self, kind: Kind) -> Vec<u64> {
        let mut by_node = HashMap::<_, u64>::new();
        self.rows(kind).for_each(|row| *by_node.entry(row.node).or_default() += row.count);
        let mut counts: Vec<_> = by_node.into_values().collect();
        counts.sort_unstable();
        counts
    }

    /// The thread with the largest amount against it, in the accounts of `kind`.
    pub fn culprit(&self, kind: Kind) -> Option<f64> {
        let culprits = self.rows(kind).flat_map(|row| &row.culprits);
        culprits.max_by_key(|(_, amount)| amount).map(|&(tid, _)| tid.into())
    }

    /// The durations of `kind`, from the shortest.
    pub fn durations(&self, kind: Kind) -> Vec<f64> {
        let buckets = self.rows(kind).flat_map(|row| &row.durations);
        let mut all: Vec<_> =
            buckets.flat_map(|&(seconds, count)| vec![seconds; count as usize]).collect();
        all.sort_by(f64::total_cmp);
        all
    }
}
