//! The POP efficiencies.

use paradyn_efficiency::{Efficiency, Factors, Missing};
use serde_json::{Value, json};

use super::json::merged;
use super::table::Table;

/// A program that is not parallel, or a run that did not ask, gets no word about them.
pub fn render(efficiency: &Result<Efficiency, Missing>) -> String {
    let Efficiency { overall, mpi, openmp, .. } = match efficiency {
        Ok(efficiency) => *efficiency,
        Err(Missing::Serial | Missing::NotCollected | Missing::Unobserved) => return String::new(),
        Err(reason) => return format!("No efficiencies: {reason}.\n"),
    };
    let both = overall.filter(|_| mpi.is_some() && openmp.is_some());
    let mut table = Table::new(&["efficiency", ">parallel", ">load balance", ">communication"]);
    for (name, factors) in [("overall", both), ("MPI", mpi), ("OpenMP", openmp)] {
        if let Some(Factors { parallel, load_balance, communication }) = factors {
            let [a, b, c] = [parallel, load_balance, communication].map(|it| format!("{it:.2}"));
            table.row(&[&name, &a, &b, &c]);
        }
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
