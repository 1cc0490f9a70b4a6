//! Writing Perfetto's `Trace` message a packet at a time. The tags are those of its
//! `perfetto_trace.proto`.

use std::io;

use paradyn_model::{Interval, Nanos};
use prost::Message;

use crate::Out;

const SLICE_BEGIN: i32 = 1;
const SLICE_END: i32 = 2;
const COUNTER: i32 = 4;
/// A track's children are shown in the order of their ranks.
const EXPLICIT_ORDER: i32 = 3;

#[derive(Clone, Copy)]
pub struct Track(u64);

pub struct Trace<'a, 'b> {
    out: &'a mut Out<'b>,
    tracks: u64,
    bytes: Vec<u8>,
}

impl<'a, 'b> Trace<'a, 'b> {
    pub fn new(out: &'a mut Out<'b>) -> Self {
        Self { out, tracks: 0, bytes: Vec::new() }
    }

    /// A track for a counter in `unit`, or without one for slices and other tracks.
    pub fn track(
        &mut self,
        parent: Option<Track>,
        name: &str,
        unit: Option<&str>,
    ) -> io::Result<Track> {
        self.tracks += 1;
        let track = Descriptor {
            uuid: self.tracks,
            name: name.to_owned(),
            parent: parent.map(|parent| parent.0),
            counter: unit.map(|unit| Counter { unit: unit.to_owned() }),
            child_order: EXPLICIT_ORDER,
            rank: self.tracks as i32,
        };
        self.write(Packet { track: Some(track), ..Packet::default() })?;
        Ok(Track(self.tracks))
    }

    pub fn value(&mut self, track: Track, time: Nanos, value: f64) -> io::Result<()> {
        self.event(track, time, Event { kind: COUNTER, value: Some(value), ..Event::default() })
    }

    pub fn slice(
        &mut self,
        track: Track,
        time: Interval,
        name: &str,
        notes: Vec<Note>,
    ) -> io::Result<()> {
        let begin = Event { kind: SLICE_BEGIN, name: name.to_owned(), notes, ..Event::default() };
        self.event(track, time.start, begin)?;
        self.event(track, time.end.max(time.start), Event { kind: SLICE_END, ..Event::default() })
    }

    fn event(&mut self, track: Track, time: Nanos, event: Event) -> io::Result<()> {
        let event = Some(Event { track: track.0, ..event });
        self.write(Packet { time: Some(time.0), event, ..Packet::default() })
    }

    fn write(&mut self, packet: Packet) -> io::Result<()> {
        self.bytes.clear();
        prost::encoding::message::encode(1, &Packet { sequence: 1, ..packet }, &mut self.bytes);
        self.out.write_all(&self.bytes)
    }
}

/// One of the arguments that a slice shows when it is selected.
#[derive(Message)]
pub struct Note {
    #[prost(string, tag = 10)]
    pub name: String,
    #[prost(double, optional, tag = 5)]
    pub number: Option<f64>,
    #[prost(string, optional, tag = 6)]
    pub text: Option<String>,
}

#[derive(Message)]
struct Packet {
    #[prost(uint64, optional, tag = 8)]
    time: Option<u64>,
    #[prost(uint32, tag = 10)]
    sequence: u32,
    #[prost(message, optional, tag = 11)]
    event: Option<Event>,
    #[prost(message, optional, tag = 60)]
    track: Option<Descriptor>,
}

#[derive(Message)]
struct Descriptor {
    #[prost(uint64, tag = 1)]
    uuid: u64,
    #[prost(string, tag = 2)]
    name: String,
    #[prost(uint64, optional, tag = 5)]
    parent: Option<u64>,
    #[prost(message, optional, tag = 8)]
    counter: Option<Counter>,
    #[prost(int32, tag = 11)]
    child_order: i32,
    #[prost(int32, tag = 12)]
    rank: i32,
}

#[derive(Message)]
struct Counter {
    #[prost(string, tag = 6)]
    unit: String,
}

#[derive(Message)]
struct Event {
    #[prost(message, repeated, tag = 4)]
    notes: Vec<Note>,
    #[prost(int32, tag = 9)]
    kind: i32,
    #[prost(uint64, tag = 11)]
    track: u64,
    #[prost(string, tag = 23)]
    name: String,
    #[prost(double, optional, tag = 44)]
    value: Option<f64>,
}
