//! The tidy table as CSV.

use paradyn_taskgraph::table::as_text;

use crate::tidy::{self, Block, NAMES, NUMBERS};
use crate::{Format, Job, Out, Result, Writer};

/// `--format csv`
pub const FORMAT: Format = Format {
    name: "csv",
    about: "A row for each bucket, with its unit, phase, start and width",
    writer: Writer::File(write),
};

fn write(job: &Job, out: &mut Out) -> Result<()> {
    let started = humantime::format_rfc3339_micros(tidy::started(job)).to_string();
    // An export that fails at once writes nothing.
    let mut head = Some([&["started"], &NAMES[..], &["depth"], &NUMBERS, &["state"]].concat());
    let (mut digits, mut line) = (ryu::Buffer::new(), Vec::new());
    tidy::each(job, |Block { names, depth, rows }| {
        if let Some(head) = head.take() {
            writeln!(out, "{}", head.join(","))?;
        }
        // The names are quoted once, and end with a comma in place of a newline.
        let mut quoting = csv::WriterBuilder::new();
        quoting.quote_style(csv::QuoteStyle::NonNumeric).terminator(csv::Terminator::Any(b','));
        let mut start =
            quoting.buffer_capacity(512).from_writer(format!("{started},").into_bytes());
        start.write_record(names.iter().map(|name| as_text(name)).chain([depth.to_string()]))?;
        let start = start.into_inner()?;
        for row in rows {
            line.clone_from(&start);
            for number in row.numbers {
                line.extend(number.map_or("", |number| digits.format(number)).as_bytes());
                line.push(b',');
            }
            line.extend(row.state.as_bytes());
            line.push(b'\n');
            out.write_all(&line)?;
        }
        Ok(())
    })
}
