//! Folded stacks: a line for each, with its frames joined by `;` and then a whole number.

use paradyn_model::Unit;

use crate::stacks::Profile;
use crate::{Format, Job, Out, Result, Writer};

/// `--format folded`
pub const FORMAT: Format = Format {
    name: "folded",
    about: "The call tree as folded stacks, for flame graphs",
    writer: Writer::File(write),
};

fn write(job: &Job, out: &mut Out) -> Result<()> {
    let Profile { answer, stacks, .. } = Profile::read(job)?;
    let scale = if matches!(answer.metric.unit, Unit::Bytes | Unit::Events) { 1.0 } else { 1e6 };
    for (names, amount) in stacks {
        let count = (amount * scale).round();
        if count > 0.0 {
            writeln!(
                out,
                "{} {count}",
                Vec::from_iter(names.iter().map(|it| frame(it))).join(";")
            )?;
        }
    }
    Ok(())
}

/// The format has no escapes, so what would end a frame or a line is replaced.
fn frame(name: &str) -> String {
    let mut text = String::with_capacity(name.len());
    for c in name.chars() {
        match c {
            ';' => text.push(':'),
            _ if c.is_control() => text.extend(c.escape_default()),
            _ => text.push(c),
        }
    }
    text
}
