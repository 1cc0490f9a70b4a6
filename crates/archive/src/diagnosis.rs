//! The tables of the consultant's diagnosis.

use paradyn_model::diagnosis::{Cost, Diagnosis, Evidence, Finding, Held, Test};
use paradyn_model::{Nanos, PhaseId};
use rusqlite::{Connection, params};

use crate::columns::{Count, Json};
use crate::error::Cause;
use crate::read::select;

pub(crate) fn write(db: &Connection, diagnosis: &Diagnosis) -> rusqlite::Result<()> {
    db.execute_batch("DELETE FROM cost; DELETE FROM findings; DELETE FROM tests")?;
    let Cost { budget, observed, in_bursts, pairs } = &diagnosis.cost;
    let pairs = Vec::from_iter(pairs.iter().map(|h| (&h.pair, h.collecting, h.predicted)));
    db.prepare_cached("INSERT INTO cost VALUES (?, ?, ?, ?)")?.execute(params![
        budget,
        observed,
        in_bursts,
        Json(pairs)
    ])?;

    let mut insert = db
        .prepare_cached("INSERT INTO findings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
    for (position, finding) in (0..).zip(&diagnosis.findings) {
        let evidence = finding.evidence.iter().map(|e| (&e.pair, e.value, e.measured));
        insert.execute(params![
            position,
            finding.phase.0,
            finding.hypothesis,
            finding.focus.to_string(),
            finding.source,
            finding.symptom,
            finding.cause,
            finding.advice,
            finding.share,
            finding.saving,
            Count(finding.from.0),
            Count(finding.to.0),
            Count(finding.found_at.0),
            Json(Vec::from_iter(evidence)),
        ])?;
    }
    let mut insert = db.prepare_cached("INSERT INTO tests VALUES (?, ?, ?, ?, ?, ?, ?)")?;
    for (position, test) in (0..).zip(&diagnosis.tests) {
        let Test { hypothesis, focus, parent, verdict, active, share } = test;
        let (focus, verdict) = (focus.to_string(), verdict.to_string());
        insert.execute(params![position, parent, hypothesis, focus, verdict, active, share])?;
    }
    Ok(())
}

/// `None` if no consultant has published one.
pub(crate) fn read(db: &Connection) -> Result<Option<Diagnosis>, Cause> {
    let costs = select(db, "SELECT * FROM cost", [], |row| {
        let Json::<Vec<_>>(pairs) = row.get("pairs")?;
        let held = |(pair, collecting, predicted)| Held { pair, collecting, predicted };
        Ok(Cost {
            budget: row.get("budget")?,
            observed: row.get("observed")?,
            in_bursts: row.get("in_bursts")?,
            pairs: pairs.into_iter().map(held).collect(),
        })
    });
    let Some(cost) = costs?.pop() else { return Ok(None) };
    let findings = select(db, "SELECT * FROM findings ORDER BY position", [], |row| {
        let Json::<Vec<_>>(evidence) = row.get("evidence")?;
        let cited = |(pair, value, measured)| Evidence { pair, value, measured };
        let time = |column| row.get(column).map(|Count(nanos)| Nanos(nanos));
        Ok(Finding {
            hypothesis: row.get("hypothesis")?,
            phase: PhaseId(row.get("phase")?),
            focus: row.get::<_, String>("focus")?.parse()?,
            source: row.get("source")?,
            symptom: row.get("symptom")?,
            cause: row.get("cause")?,
            advice: row.get("advice")?,
            share: row.get("share")?,
            saving: row.get("saving")?,
            from: time("start")?,
            to: time("end")?,
            found_at: time("found_at")?,
            evidence: evidence.into_iter().map(cited).collect(),
        })
    })?;
    let tests = select(db, "SELECT * FROM tests ORDER BY position", [], |row| {
        Ok(Test {
            hypothesis: row.get("hypothesis")?,
            focus: row.get::<_, String>("focus")?.parse()?,
            parent: row.get("parent")?,
            verdict: row.get::<_, String>("verdict")?.parse()?,
            active: row.get("active")?,
            share: row.get("share")?,
        })
    })?;
    Ok(Some(Diagnosis { findings, tests, cost }))
}
