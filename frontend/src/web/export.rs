//! `export --format html`: the page, with the answers to all that it can ask.

use std::collections::BTreeSet;
use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use paradyn_api::ClientError;
use paradyn_export::{Format, Job, Out, Phases, Result, Writer};
use paradyn_model::{Pair, Phase, PhaseId, Style, Tree};
use serde_json::{Map, Value, json};

use super::calls::Call;
use super::source::Sources;

pub const FORMAT: Format = Format {
    name: "html",
    about: "The web page as one file that needs nothing else",
    writer: Writer::File(write),
};

/// Once the file is this large, in bytes, no further phase is begun.
const ENOUGH: usize = 20 << 20;

struct Saved<'a> {
    job: &'a Job,
    sources: Sources,
    /// As `web/src/saved.js` looks them up.
    answers: Map<String, Value>,
    bytes: usize,
    quoted: BTreeSet<String>,
}

fn write(job: &Job, out: &mut Out) -> Result<()> {
    let filter = &job.filter;
    if !(filter.metrics.is_empty() && filter.focus.is_whole() && filter.by.is_none()) {
        anyhow::bail!("the page has every pair: of the filters, it takes only --phase");
    }
    let (sources, answers, quoted) = Default::default();
    let mut saved = Saved { job, sources, answers, bytes: 0, quoted };
    for call in [Call::State {}, Call::Metrics {}, Call::Health {}, Call::Resources {}] {
        saved.add(call)?;
    }
    let chosen = Vec::from_iter(job.chosen_phases(Phases::All).into_iter().map(|it| it.id));
    // The page opens on the whole run.
    for phase in
        job.phases.all().iter().filter(|it| it.id == PhaseId::GLOBAL || chosen.contains(&it.id))
    {
        if saved.bytes > ENOUGH {
            let name = &phase.name;
            job.note(format!(
                "the file is large, so it lacks the phases from `{name}` on. --phase chooses them"
            ));
            break;
        }
        saved.add_phase(phase)?;
    }
    if !saved.quoted.is_empty() {
        let files = Vec::from_iter(saved.quoted).join(", ");
        job.note(format!("the page quotes a few lines of {files}"));
    }
    let (nonce, answers) = (crate::http::new_token()?, Value::Object(saved.answers).to_string());
    Ok(out.write_all(paradyn_page::html(&nonce.0, Some(&answers)).as_bytes())?)
}

impl Saved<'_> {
    fn add_phase(&mut self, phase: &Phase) -> Result<()> {
        let catalog = &self.job.catalog;
        let read = |pair: String, depth| Call::Read { pair, phase: phase.name.clone(), depth };
        let report = self.add(Call::Report { phase: phase.name.clone() })?;
        for finding in report["findings"].as_array().into_iter().flatten() {
            self.add(read(finding["course"].as_str().unwrap_or_default().to_owned(), None))?;
            for place in
                finding["places"].as_array().into_iter().flatten().filter_map(Value::as_str)
            {
                let excerpt = self.add(Call::Source { place: place.to_owned() })?;
                self.quoted.extend(excerpt["path"].as_str().map(String::from));
            }
        }

        let held = self.job.status.instances.iter().filter(|it| it.phases.contains(&phase.id));
        let mut pairs =
            BTreeSet::from_iter(held.flat_map(|it| [it.pair.clone(), it.pair.clone().by(None)]));
        let derived = catalog.iter().filter(|it| matches!(it.style, Style::Derived(_)));
        let derived = derived.map(|it| Pair::whole(&it.name));
        let is_known =
            |pair: &Pair| catalog.collected_for(pair).iter().all(|it| pairs.contains(it));
        pairs.extend(Vec::from_iter(derived.filter(is_known)));
        for (done, pair) in pairs.iter().enumerate() {
            self.job.advance(done, pairs.len())?;
            let depths = match pair.by {
                Some(tree @ (Tree::Code | Tree::Machine)) => {
                    (1..=tree.max_depth()).map(Some).collect()
                }
                _ => vec![None],
            };
            for depth in depths {
                self.add(read(pair.to_string(), depth))?;
            }
        }
        Ok(())
    }

    /// Keeps the answer to `call`, or why there is none. Returns it, unless it was kept before.
    fn add(&mut self, call: Call) -> Result<Value> {
        let key = match &call {
            Call::Read { pair, phase, depth } => json!(["read", pair, phase, depth]),
            Call::Report { phase } => json!(["report", null, phase, null]),
            Call::Source { place } => json!(["source", place, null, null]),
            other => json!([<&str>::from(other), null, null, null]),
        };
        if self.answers.contains_key(&key.to_string()) {
            return Ok(Value::Null);
        }
        let mut outcome = match self.job.wait(call.answer(&self.job.client, &self.sources)) {
            Ok(answer) => Value::from_iter([("answer", answer)]),
            Err(error) => match error.downcast_ref() {
                Some(ClientError::NotCollected(reason)) => json!({"error": reason}),
                None if matches!(call, Call::Source { .. }) => {
                    json!({"error": format!("{error:#}")})
                }
                _ => return Err(error),
            },
        };
        let mut packer = GzEncoder::new(Vec::new(), Compression::default());
        packer.write_all(outcome.to_string().as_bytes())?;
        let packed = BASE64_STANDARD.encode(packer.finish()?);
        self.bytes += packed.len();
        self.answers.insert(key.to_string(), packed.into());
        Ok(outcome["answer"].take())
    }
}
