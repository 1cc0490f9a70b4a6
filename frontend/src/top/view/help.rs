//! The keys, and the marks on plots.

use super::body::Body;
use super::text::{PLAIN, hang, left};

const HELP: &[(&str, &str)] = &[
    ("1-7 Tab ←→", "turn to a tab"),
    ("↑↓ j k", "move; also PgUp, PgDn, Home and End"),
    ("Enter", "drill down: a finding's evidence, a function's lines, a plot"),
    ("Esc", "go back"),
    ("v", "plot the selected row"),
    ("b", "split it by another tree, such as a rank by its functions"),
    ("m", "show another metric in the same place"),
    ("/", "filter the rows by name"),
    ("+ -", "zoom a plot in and out; ←→ then move through time"),
    ("e", "enable a pair, with completion and its predicted cost"),
    ("d", "disable a pair"),
    ("p", "start a new phase"),
    ("P", "choose the phase to show"),
    ("q Ctrl-C", "quit; the run and all that you enabled go on"),
    ("Ctrl-Z Ctrl-L", "suspend; repaint"),
    ("· ╌", "on a time axis: not measured; partly measured"),
    ("? ~", "lacking some daemon's data; still open"),
    ("░", "up to a level's peak"),
    ("s/s", "times add up over threads: 1 s/s is one thread"),
];

pub fn draw(body: &mut Body) {
    for (keys, meaning) in HELP {
        body.lines.extend(hang(&left(keys, 15), meaning, body.width, PLAIN));
    }
}
