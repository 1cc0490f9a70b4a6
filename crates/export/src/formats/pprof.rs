//! pprof's gzipped `Profile` message. The tags are those of its `profile.proto`.

use std::collections::HashMap;
use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use paradyn_model::{Path, Tree, Unit};
use prost::Message;

use crate::{Format, Job, Out, Result, Writer, stacks};

/// `--format pprof`
pub const FORMAT: Format = Format {
    name: "pprof",
    about: "The call tree as a profile, for `go tool pprof` and its kin",
    writer: Writer::File(write),
};

fn write(job: &Job, out: &mut Out) -> Result<()> {
    let stacks::Profile { answer, tree, stacks } = stacks::Profile::read(job)?;
    let listing = job.wait(job.client.resources(Some(&Path::root(Tree::Code)), 1, 0))?;
    let binaries = listing.resources.iter().filter_map(|it| it.path.segments.first());
    let binaries = Vec::from_iter(binaries.map(|binary| binary.text()));
    let (unit, scale) = match &answer.metric.unit {
        Unit::Seconds => ("nanoseconds".to_owned(), 1e9),
        Unit::Bytes => ("bytes".to_owned(), 1.0),
        Unit::Events => ("count".to_owned(), 1.0),
        Unit::Other(name) => (format!("micro{name}"), 1e6),
    };
    let mut builder = Builder::default();
    // The first string must be the empty one.
    builder.text("");
    let kind = ValueType { kind: builder.text(&answer.metric.name), unit: builder.text(&unit) };
    for (names, amount) in &stacks {
        let frames = frames(tree, names, &binaries).into_iter().rev();
        let locations = frames.map(|frame| builder.location(frame)).collect();
        builder
            .profile
            .samples
            .push(Sample { locations, values: vec![(amount * scale).round() as i64] });
    }
    let about = format!("{}, phase {}, of {}", answer.pair, answer.phase.name, job.status.run.name);
    let (comments, span) = (vec![builder.text(&about)], job.span(&answer.phase));
    let profile = Profile {
        sample_types: vec![kind],
        time: ((job.status.run.started_at + span.start.secs()) * 1e9) as i64,
        duration: answer.series.measured.0 as i64,
        comments,
        ..builder.profile
    };
    let mut zipped = GzEncoder::new(out, Compression::fast());
    zipped.write_all(&profile.encode_to_vec())?;
    Ok(zipped.try_finish()?)
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Frame<'a> {
    function: &'a str,
    binary: &'a str,
    file: &'a str,
    line: i64,
}

/// The frames of a stack, outermost first.
fn frames<'a>(tree: Tree, names: &'a [String], binaries: &'a [String]) -> Vec<Frame<'a>> {
    let plain = |function| Frame { function, ..Frame::default() };
    match (tree, names) {
        (Tree::Code, [binary, function, place @ ..]) => {
            let place = place.first().and_then(|place| place.rsplit_once(':'));
            let place = place.and_then(|(file, line)| Some((file, line.parse().ok()?)));
            let (file, line) = place.unwrap_or_default();
            vec![Frame { function, binary, file, line }]
        }
        // A call is `function (binary)`, and either name may have brackets of its own.
        (Tree::Calls, _) => {
            let split = |name: &'a String| {
                let within = |binary: &'a String| {
                    let rest = name.strip_suffix(')')?.strip_suffix(binary.as_str())?;
                    Some(Frame { binary, ..plain(rest.strip_suffix(" (")?) })
                };
                binaries.iter().find_map(within).unwrap_or(plain(name))
            };
            names.iter().map(split).collect()
        }
        _ => names.iter().map(|name| plain(name)).collect(),
    }
}

/// Numbers the strings, binaries, functions and frames of a profile.
#[derive(Default)]
struct Builder<'a> {
    profile: Profile,
    texts: HashMap<String, i64>,
    mappings: HashMap<i64, u64>,
    functions: HashMap<(i64, i64), u64>,
    locations: HashMap<Frame<'a>, u64>,
}

impl<'a> Builder<'a> {
    fn text(&mut self, text: &str) -> i64 {
        *self.texts.entry(text.to_owned()).or_insert_with(|| {
            self.profile.strings.push(text.to_owned());
            self.profile.strings.len() as i64 - 1
        })
    }

    fn location(&mut self, frame: Frame<'a>) -> u64 {
        if let Some(&known) = self.locations.get(&frame) {
            return known;
        }
        let [name, binary, file] =
            [frame.function, frame.binary, frame.file].map(|it| self.text(it));
        let Profile { mappings, functions, locations, .. } = &mut self.profile;
        let mapping = *self.mappings.entry(binary).or_insert_with(|| {
            let id = mappings.len() as u64 + 1;
            mappings.push(Mapping { id, binary, has_functions: true });
            id
        });
        let function = *self.functions.entry((name, file)).or_insert_with(|| {
            let id = functions.len() as u64 + 1;
            functions.push(Function { id, name, file });
            id
        });
        let id = locations.len() as u64 + 1;
        locations.push(Location { id, mapping, lines: vec![Line { function, line: frame.line }] });
        self.locations.insert(frame, id);
        id
    }
}

/// Here and below, a name is a place in `strings`.
#[derive(Message)]
struct Profile {
    #[prost(message, repeated, tag = 1)]
    sample_types: Vec<ValueType>,
    #[prost(message, repeated, tag = 2)]
    samples: Vec<Sample>,
    #[prost(message, repeated, tag = 3)]
    mappings: Vec<Mapping>,
    #[prost(message, repeated, tag = 4)]
    locations: Vec<Location>,
    #[prost(message, repeated, tag = 5)]
    functions: Vec<Function>,
    #[prost(string, repeated, tag = 6)]
    strings: Vec<String>,
    #[prost(int64, tag = 9)]
    time: i64,
    #[prost(int64, tag = 10)]
    duration: i64,
    #[prost(int64, repeated, tag = 13)]
    comments: Vec<i64>,
}

#[derive(Message)]
struct ValueType {
    #[prost(int64, tag = 1)]
    kind: i64,
    #[prost(int64, tag = 2)]
    unit: i64,
}

#[derive(Message)]
struct Sample {
    /// Innermost first.
    #[prost(uint64, repeated, tag = 1)]
    locations: Vec<u64>,
    #[prost(int64, repeated, tag = 2)]
    values: Vec<i64>,
}

#[derive(Message)]
struct Mapping {
    #[prost(uint64, tag = 1)]
    id: u64,
    #[prost(int64, tag = 5)]
    binary: i64,
    /// Keeps a reader from looking for the binary.
    #[prost(bool, tag = 7)]
    has_functions: bool,
}

#[derive(Message)]
struct Location {
    #[prost(uint64, tag = 1)]
    id: u64,
    #[prost(uint64, tag = 2)]
    mapping: u64,
    #[prost(message, repeated, tag = 4)]
    lines: Vec<Line>,
}

#[derive(Message)]
struct Line {
    #[prost(uint64, tag = 1)]
    function: u64,
    #[prost(int64, tag = 2)]
    line: i64,
}

#[derive(Message)]
struct Function {
    #[prost(uint64, tag = 1)]
    id: u64,
    #[prost(int64, tag = 2)]
    name: i64,
    #[prost(int64, tag = 4)]
    file: i64,
}
