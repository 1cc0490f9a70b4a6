//! Topics and payloads, as Examon's publishers write them.

use std::borrow::Cow;
use std::io::Read;

use serde_json::Value;

use crate::Raw;

const GZIP: &[u8] = &[0x1f, 0x8b];
/// A payload that unpacks to more bytes than this is junk.
const MOST_UNPACKED: u64 = 8 << 20;
/// Tags that say whose a sensor is, and so are no part of its path.
const PLACE: &[&str] = &["org", "cluster", "node", "rack", "chassis", "slot", "plugin", "chnl"];

/// A topic that carries data.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Topic<'a> {
    /// What comes before `/chnl/data`, which tells publishers apart.
    pub publisher: &'a str,
    /// What comes after it; empty for the bare topic.
    pub path: &'a str,
}

/// One value of one sensor.
#[derive(Debug)]
pub(crate) struct Report<'a> {
    pub path: Cow<'a, str>,
    /// `None` if it is text.
    pub value: Option<Raw>,
    /// Nanoseconds since 1970.
    pub stamp: i128,
    /// The node that its tags name.
    pub node: Option<&'a str>,
}

impl<'a> Topic<'a> {
    /// `None` for a command, or any other topic without data.
    pub fn parse(topic: &'a str) -> Option<Self> {
        let (publisher, rest) = topic.split_once("/chnl/data")?;
        let path = if rest.is_empty() { rest } else { rest.strip_prefix('/')? };
        Some(Self { publisher, path })
    }

    /// Passes each value in `payload` to `take`, and `None` for each piece of junk.
    pub fn decode(self, payload: &[u8], mut take: impl FnMut(Option<Report>)) {
        let Some(payload) = unpacked(payload) else { return take(None) };
        let Ok(text) = std::str::from_utf8(&payload) else { return take(None) };
        let text = text.trim_matches(|c: char| c.is_whitespace() || c == '\0');
        if self.path.is_empty() && text.starts_with("CK") {
            return;
        }
        match text.starts_with(['{', '[']).then(|| serde_json::from_str(text).ok()).flatten() {
            Some(Value::Array(items)) => items.iter().for_each(|item| take(self.object(item))),
            Some(item) => take(self.object(&item)),
            None => take(self.plain(text)),
        }
    }

    /// `value;seconds`
    fn plain(self, text: &str) -> Option<Report<'a>> {
        let (value, seconds) = text.rsplit_once(';').filter(|_| !self.path.is_empty())?;
        let (value, stamp) = (Raw::parse(value), nanos(seconds.trim().parse().ok()?)?);
        Some(Report { path: self.path.into(), value, stamp, node: None })
    }

    /// `{"name": ..., "value": ..., "timestamp": milliseconds, "tags": {...}}`
    fn object(self, item: &'a Value) -> Option<Report<'a>> {
        let value = Raw::parse(&text_of(item.get("value")?));
        let millis: f64 = text_of(item.get("timestamp")?).parse().ok()?;
        let path = match item["name"].as_str().map(as_segment) {
            Some(name) if self.path.rsplit('/').next() != Some(&name) => {
                self.path_from_tags(&item["tags"], &name).into()
            }
            None if self.path.is_empty() => return None,
            _ => self.path.into(),
        };
        let node = item["tags"]["node"].as_str();
        Some(Report { path, value, stamp: nanos(millis / 1e3)?, node })
    }

    /// The path that the sensor would have if it had a topic of its own.
    fn path_from_tags(self, tags: &Value, name: &str) -> String {
        let said = || self.publisher.split('/').chain(self.path.split('/'));
        let mut segments = Vec::from_iter((!self.path.is_empty()).then(|| self.path.to_owned()));
        for (key, value) in tags.as_object().into_iter().flatten() {
            if !PLACE.contains(&key.as_str()) && said().all(|segment| segment != key) {
                segments.extend([as_segment(key), as_segment(&text_of(value))]);
            }
        }
        segments.push(name.to_owned());
        segments.join("/")
    }
}

fn unpacked(payload: &[u8]) -> Option<Cow<'_, [u8]>> {
    if !payload.starts_with(GZIP) {
        return Some(payload.into());
    }
    let mut bytes = Vec::new();
    flate2::read::GzDecoder::new(payload).take(MOST_UNPACKED + 1).read_to_end(&mut bytes).ok()?;
    (bytes.len() as u64 <= MOST_UNPACKED).then_some(bytes.into())
}

fn text_of(value: &Value) -> Cow<'_, str> {
    value.as_str().map_or_else(|| value.to_string().into(), Cow::Borrowed)
}

/// As the publishers do when they make a topic of a name.
pub(crate) fn as_segment(name: &str) -> String {
    name.replace([' ', '+', '#', '.', '/'], "_")
}

/// To the microsecond, which is all that a float of today's Unix time holds.
fn nanos(seconds: f64) -> Option<i128> {
    (0.0..1e11).contains(&seconds).then(|| (seconds * 1e6).round() as i128 * 1000)
}
