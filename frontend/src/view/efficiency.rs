//! The POP efficiencies.

use paradyn_efficiency::{Efficiency, Factors, Missing};
use serde_json::{Value, json};

use super::json::merged;
use super::table::Table;

/// The factors worth telling, by name, or a sentence on why there are none. A program that is not
/// parallel, or a run that did not ask, gets no word about them.
pub fn factors(
    efficiency: &Result<Efficiency, Missing>,
) -> Result<Vec<(&'static str, Factors)>, String> {
    let Efficiency { overall, mpi, openmp, .. } = match efficiency {
        Ok(efficiency) => *efficiency,
        Err(Missing::Serial | Missing::NotCollected | Missing::Unobserved) => return Ok(Vec::new()),
        Err(reason) => return Err(format!("No efficiencies: {reason}.")),
    };
    let both = overall.filter(|_| mpi.is_some() && openmp.is_some());
    let all = [("overall", both), ("MPI", mpi), ("OpenMP", openmp)];
    Ok(all.into_iter().filter_map(|(name, factors)| Some((name, factors?))).collect())
}

pub fn render(efficiency: &Result<Efficiency, Missing>) -> String {
    let all = match factors(efficiency) {
        Ok(all) if all.is_empty() => return String::new(),
        Ok(all) => all,
        Err(sentence) => return sentence + "\n",
    };
    let mut table = Table::new(&["efficiency", ">parallel", ">load balance", ">communication"]);
    for (name, Factors { parallel, load_balance, communication }) in all {
        let [a, b, c] = [parallel, load_balance, communication].map(|it| format!("{it:.2}"));
        table.row(&[&name, &a, &b, &c]);
    }
    table.render()
}

pub fn json(efficiency: &Result<Efficiency, Missing>) -> Value {
    let known = efficiency.as_ref().ok();
    let unknown = || json!({"parallel": null, "load_balance": null, "communication": null});
    let overall = known.and_then(|it| it.overall).map_or_else(unknown, |it| json!(it));
    let more = json!({
        "mpi": known.and_then(|it| it.mpi), "openmp": known.and_then(|it| it.openmp),
        "model": "multiplicative", "elapsed": known.map(|it| it.elapsed),
        "processes": known.map(|it| it.processes), "threads": known.map(|it| it.threads),
        "reason": efficiency.as_ref().err().map(ToString::to_string),
    });
    merged(overall, more)
}
