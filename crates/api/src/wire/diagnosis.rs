//! The messages of `diagnosis.proto`.

use paradyn_model::diagnosis::{Cost, Diagnosis, Evidence, Finding, Held, Test, Verdict};
use paradyn_model::{Nanos, PhaseId};

use super::{WireError, each, required, try_each};
use crate::pb;

wire_enum!(Verdict: True, False, Unknown);

impl From<Diagnosis> for pb::Diagnosis {
    fn from(Diagnosis { findings, tests, cost }: Diagnosis) -> Self {
        let Cost { budget, observed, in_bursts, pairs } = cost;
        let cost = Some(pb::Cost { budget, observed, in_bursts, pairs: each(pairs) });
        Self { findings: each(findings), tests: each(tests), cost }
    }
}

impl TryFrom<pb::Diagnosis> for Diagnosis {
    type Error = WireError;
    fn try_from(pb::Diagnosis { findings, tests, cost }: pb::Diagnosis) -> Result<Self, WireError> {
        if !(0..).zip(&tests).all(|(position, test)| test.parent.is_none_or(|p| p < position)) {
            return Err(WireError::Missing("parent"));
        }
        let pb::Cost { budget, observed, in_bursts, pairs } = cost.unwrap_or_default();
        let cost = Cost { budget, observed, in_bursts, pairs: try_each(pairs)? };
        Ok(Self { findings: try_each(findings)?, tests: try_each(tests)?, cost })
    }
}

impl From<Finding> for pb::Finding {
    fn from(finding: Finding) -> Self {
        Self {
            hypothesis: finding.hypothesis,
            phase: finding.phase.0,
            focus: finding.focus.to_string(),
            source: finding.source,
            symptom: finding.symptom,
            cause: finding.cause,
            advice: finding.advice,
            share: finding.share,
            saving: finding.saving,
            from: finding.from.0,
            to: finding.to.0,
            found_at: finding.found_at.0,
            evidence: each(finding.evidence),
        }
    }
}

impl TryFrom<pb::Finding> for Finding {
    type Error = WireError;
    fn try_from(finding: pb::Finding) -> Result<Self, WireError> {
        Ok(Self {
            hypothesis: finding.hypothesis,
            phase: PhaseId(finding.phase),
            focus: finding.focus.parse()?,
            source: finding.source,
            symptom: finding.symptom,
            cause: finding.cause,
            advice: finding.advice,
            share: number(finding.share)?,
            saving: finding.saving.map(number).transpose()?,
            from: Nanos(finding.from),
            to: Nanos(finding.to),
            found_at: Nanos(finding.found_at),
            evidence: try_each(finding.evidence)?,
        })
    }
}

impl From<Evidence> for pb::Evidence {
    fn from(Evidence { pair, value, measured }: Evidence) -> Self {
        Self { pair: Some(pair.into()), value, measured: measured.0 }
    }
}

impl TryFrom<pb::Evidence> for Evidence {
    type Error = WireError;
    fn try_from(pb::Evidence { pair, value, measured }: pb::Evidence) -> Result<Self, WireError> {
        Ok(Self { pair: required(pair, "pair")?, value: number(value)?, measured: Nanos(measured) })
    }
}

impl From<Test> for pb::Test {
    fn from(Test { hypothesis, focus, parent, verdict, active, share }: Test) -> Self {
        let verdict = pb::Verdict::from(verdict).into();
        Self { hypothesis, focus: focus.to_string(), parent, verdict, active, share }
    }
}

impl TryFrom<pb::Test> for Test {
    type Error = WireError;
    fn try_from(test: pb::Test) -> Result<Self, WireError> {
        let (verdict, focus) = (test.verdict().try_into()?, test.focus.parse()?);
        let pb::Test { hypothesis, parent, active, share, .. } = test;
        Ok(Self { hypothesis, focus, parent, verdict, active, share })
    }
}

impl From<Held> for pb::Held {
    fn from(Held { pair, collecting, predicted }: Held) -> Self {
        Self { pair: Some(pair.into()), collecting, predicted }
    }
}

impl TryFrom<pb::Held> for Held {
    type Error = WireError;
    fn try_from(pb::Held { pair, collecting, predicted }: pb::Held) -> Result<Self, WireError> {
        Ok(Self { pair: required(pair, "pair")?, collecting, predicted: number(predicted)? })
    }
}

/// An archive could not keep any other.
fn number(value: f64) -> Result<f64, WireError> {
    Some(value).filter(|value| value.is_finite()).ok_or(WireError::Missing("number"))
}
