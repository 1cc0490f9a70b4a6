//! The findings: as a list, and one with its evidence.

use paradyn_model::diagnosis::Evidence;
use ratatui::text::Line;

use super::body::Body;
use super::text::{FAINT, PLAIN, STRONG, at_most, clip, hang, right, shorten, width_of, wrap};
use crate::top::state::{Basics, FindingKey};
use crate::view::findings::title;
use crate::view::seconds;

pub fn list(body: &mut Body, basics: &Basics) {
    let width = body.width;
    let Some(findings) = basics.findings() else {
        return body.lines.extend(wrap(
            "No findings: no consultant has reported on this run.",
            width,
            FAINT,
        ));
    };
    body.lines.extend(findings.verdict().iter().flat_map(|verdict| wrap(verdict, width, STRONG)));
    for (number, finding) in (1..).zip(findings.all()) {
        let head = format!(" {number}. {} ({})", title(finding), findings.period(finding));
        let why = if finding.cause.is_empty() { &finding.symptom } else { &finding.cause };
        let why = at_most(hang("    ", why, width, PLAIN), 2, width);
        body.item([vec![Line::styled(clip(&head, width), STRONG)], why].concat());
    }
}

pub fn one(body: &mut Body, basics: &Basics, key: &FindingKey) {
    let (Some(findings), Some(finding)) = (basics.findings(), basics.finding(key)) else {
        return body.say(
            "The consultant does not hold this finding now, or not for this phase. Esc goes back.",
        );
    };
    let width = body.width;
    body.head = wrap(&title(finding), width, STRONG);
    let (period, share, found) =
        (findings.period(finding), finding.share * 100.0, seconds(finding.found_at));
    let facts = [
        ("Seen    ", finding.symptom.clone()),
        ("Cause   ", finding.cause.clone()),
        ("Advice  ", finding.advice.clone()),
        ("When    ", format!("{period}, for {share:.0}% of that time; found at {found}")),
        ("Source  ", finding.source.clone().unwrap_or_default()),
        ("Focus   ", finding.focus.describe()),
    ];
    for (name, text) in facts.iter().filter(|(_, text)| !text.is_empty()) {
        body.lines.extend(hang(name, text, width, PLAIN));
    }
    if finding.evidence.is_empty() {
        return;
    }
    let level = |Evidence { pair, value, .. }: &Evidence| {
        basics.catalog.find(&pair.metric).map_or(format!("{value:.3}"), |it| it.level(*value))
    };
    let levels = finding.evidence.iter().map(|it| width_of(&level(it))).max().unwrap_or(0);
    let figures =
        |level: &str, time: &str| format!(" {}  {}  ", right(level, levels.max(4)), right(time, 9));
    body.gap();
    body.lines.push(Line::styled(figures("mean", "measured") + "Evidence", STRONG));
    for evidence in &finding.evidence {
        let figures = figures(&level(evidence), &seconds(evidence.measured));
        let pair = shorten(&evidence.pair.to_string(), width.saturating_sub(width_of(&figures)));
        body.item(vec![Line::raw(figures + &pair)]);
    }
}
