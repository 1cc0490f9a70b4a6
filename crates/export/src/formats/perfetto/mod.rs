//! A Perfetto trace: histograms as counter tracks, phases and findings as slices.

mod trace;

use std::io;

use paradyn_model::answer::{Point, Series};
use paradyn_model::diagnosis::Finding;
use paradyn_model::{Interval, PhaseId};
use trace::{Note, Trace, Track};

use crate::{Format, Job, Out, Part, Phases, Result, Writer};

/// `--format perfetto`
pub const FORMAT: Format = Format {
    name: "perfetto",
    about: "Histograms as counter tracks, with phases and findings, for Perfetto",
    writer: Writer::File(write),
};

fn write(job: &Job, out: &mut Out) -> Result<()> {
    let mut trace = Trace::new(out);
    let run = trace.track(None, &job.status.run.name, None)?;
    let phases = trace.track(Some(run), "Phases", None)?;
    for phase in &job.phases.all()[1..] {
        trace.slice(phases, job.span(phase), &phase.name, Vec::new())?;
    }
    let diagnosis = job.wait(job.client.diagnosis())?.unwrap_or_default();
    let chosen = job.chosen_phases(Phases::Global);
    // Findings overlap without nesting, so each has a track.
    for (number, it) in (1..).zip(chosen.iter().flat_map(|phase| diagnosis.of_phase(phase.id))) {
        let track = trace.track(Some(run), &format!("Finding {number}"), None)?;
        trace.slice(track, Interval::new(it.from, it.to), &it.hypothesis, notes(it))?;
    }

    let mut group: Option<(String, Track)> = None;
    job.each(Phases::Global, |answer| {
        let metric = &answer.metric.name;
        let mut parent = match &group {
            Some((name, track)) if name == metric => *track,
            _ => group.insert((metric.clone(), trace.track(Some(run), metric, None)?)).1,
        };
        let mut title = answer.pair.to_string();
        if answer.phase.id != PhaseId::GLOBAL {
            title += &format!(" in {}", answer.phase.name);
        }
        title.extend(answer.labels.kinds().map(|label| format!(" ({label})")));
        if answer.pair.by.is_some() {
            parent = trace.track(Some(parent), &title, None)?;
        }
        for part in job.parts(answer) {
            let name = part.resource.map_or_else(|| title.clone(), |row| format!("{title}: {row}"));
            counter(&mut trace, parent, &name, part)?;
        }
        Ok(())
    })
}

fn notes(finding: &Finding) -> Vec<Note> {
    let Finding { focus, source, symptom, cause, advice, share, saving, .. } = finding;
    let texts = [("symptom", symptom), ("cause", cause), ("advice", advice)];
    let texts = texts.map(|(name, text)| (name, Some(text.clone())));
    let texts =
        [("focus", Some(focus.describe())), ("source", source.clone())].into_iter().chain(texts);
    let texts = texts.map(|(name, text)| Note { name: name.into(), text, number: None });
    let numbers = [("share", Some(*share)), ("saving", *saving)];
    let numbers = numbers.map(|(name, number)| Note { name: name.into(), text: None, number });
    texts.chain(numbers).filter(|note| note.text.is_some() || note.number.is_some()).collect()
}

/// A counter holds its value until the next, and has none for "missing". So its gaps are marked
/// on a track beneath it.
fn counter(trace: &mut Trace, parent: Track, name: &str, part: Part) -> io::Result<()> {
    let stretches = stretches(part.series);
    if stretches.is_empty() {
        return Ok(());
    }
    let metric = &part.answer.metric;
    let unit = format!("{}{}", metric.unit, if metric.is_counter() { "/s" } else { "" });
    let track = trace.track(Some(parent), name, Some(&unit))?;
    let mut marks = None;
    for (at, stretch) in stretches.iter().enumerate() {
        let mut shown = None;
        for &(time, value) in stretch {
            if shown.replace(value) != Some(value) {
                trace.value(track, time.start, value)?;
            }
        }
        let (last, value) = stretch[stretch.len() - 1];
        trace.value(track, last.end, value)?;

        let Series { start, width, points, .. } = part.series;
        let end = stretches.get(at + 1).map(|next| next[0].0.start);
        // The last bucket alone is often empty, since the program ends before the run does.
        let trailing =
            || points.ends_with(&[None, None]).then(|| *start + *width * points.len() as u64);
        if let Some(end) = end.or_else(trailing) {
            let track = match marks {
                Some(track) => track,
                None => *marks.insert(trace.track(Some(parent), &format!("{name}: gaps"), None)?),
            };
            let end = end.min(part.answer.phase.interval().end);
            trace.slice(track, Interval::new(last.end, end), "not measured", Vec::new())?;
        }
    }
    Ok(())
}

/// The unbroken stretches of a series. The buckets at the ends of one hold only their measured
/// time, so that the area under a counter is its total.
fn stretches(series: &Series) -> Vec<Vec<(Interval, f64)>> {
    let numbered = Vec::from_iter((0u64..).zip(&series.points));
    let stretch = |points: &[(u64, &Option<Point>)]| {
        let place = |(at, &(index, point)): (usize, &(u64, &Option<Point>))| {
            let Point { value, measured, .. } = (*point)?;
            let start = series.start + series.width * index;
            let end = start + series.width;
            let time = match at {
                _ if at + 1 == points.len() => Interval::new(start, start + measured),
                0 => Interval::new(end - measured, end),
                _ => Interval::new(start, end),
            };
            Some((time, value))
        };
        points.iter().enumerate().filter_map(place).collect()
    };
    numbered.split(|(_, point)| point.is_none()).filter(|it| !it.is_empty()).map(stretch).collect()
}
