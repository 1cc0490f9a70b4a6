//! The first page: the answer, then where the time goes.

use paradyn_efficiency::{Efficiency, Factors, Missing};
use paradyn_model::Tree;

use super::body::Body;
use super::findings;
use super::table::Layout;
use crate::top::state::{App, Basics, Rows};
use crate::view::efficiency::factors;
use crate::view::report::NEGLIGIBLE;
use crate::view::seconds;

pub fn draw(
    body: &mut Body,
    app: &App,
    basics: &Basics,
    tables: &[Rows],
    efficiency: &Result<Efficiency, Missing>,
) {
    if basics.status.daemons.is_empty() {
        return body.say(if app.is_live() {
            "No daemon has joined yet. `paradynd exec -- COMMAND` measures a command."
        } else {
            "No daemon joined this run."
        });
    }
    findings::list(body, basics);
    efficiencies(body, efficiency);
    let elapsed = basics.phase.end.unwrap_or(basics.status.run.elapsed) - basics.phase.start;
    for rows in tables {
        let (answer, most) = (&rows.answer, app.overview_rows(tables));
        let what = match answer.pair.by {
            Some(Tree::Code) => "Hottest functions",
            Some(Tree::Region) => "Longest regions",
            _ if basics.has_ranks() => "Ranks",
            _ if answer.rows.iter().any(|row| row.path.depth() == 3) => "Threads",
            _ => "Processes",
        };
        let mut title = what.to_owned();
        if answer.row_count > most {
            title += &format!(", {most} of {}", answer.row_count);
        }
        // Live data is up to a reading and a tick behind.
        if elapsed - answer.series.measured > NEGLIGIBLE * if answer.live { 10 } else { 1 } {
            title += &format!(" (in {})", seconds(answer.series.measured));
        }
        let layout = Layout::new(rows, body.width);
        body.gap();
        body.lines.push(layout.heading(&title));
        rows.in_order().into_iter().take(most).for_each(|row| body.item(vec![layout.row(row)]));
    }
    if tables.is_empty() {
        body.gap();
        body.say(match (basics.status.instances.is_empty(), app.is_live()) {
            (true, true) => "Nothing is being collected. Press e and type `cpu by Code`, for one.",
            (true, false) => "Nothing was collected.",
            (false, _) => "No data by function, region or thread. 6 plots what there is.",
        });
    }
}

fn efficiencies(body: &mut Body, efficiency: &Result<Efficiency, Missing>) {
    let line = |(name, it): &(&str, Factors)| {
        let Factors { parallel, load_balance, communication } = it;
        let parts = format!("load balance {load_balance:.2} × communication {communication:.2}");
        format!("Efficiency, {name}: {parallel:.2} = {parts}")
    };
    let lines =
        factors(efficiency).map_or_else(|why| vec![why], |all| all.iter().map(line).collect());
    if !lines.is_empty() {
        body.gap();
    }
    lines.iter().for_each(|line| body.say(line));
}
