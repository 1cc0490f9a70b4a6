//! The tidy table as Parquet.

use std::io::Write;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use parquet::basic::Compression;
use parquet::data_type::{ByteArray, ByteArrayType, DataType, DoubleType, Int32Type, Int64Type};
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::parser::parse_message_type;

use crate::tidy::{self, Block, NAMES, NUMBERS};
use crate::{Format, Job, Out, Result, Writer};

/// `--format parquet`
pub const FORMAT: Format = Format {
    name: "parquet",
    about: "The same rows as csv. A folder of runs is one table for DuckDB or Spark",
    writer: Writer::File(write),
};

/// A row group is written once it has this many rows, which bounds the memory.
const GROUP_ROWS: usize = 1 << 17;

fn write(job: &Job, out: &mut Out) -> Result<()> {
    let names = NAMES.map(|name| format!("required binary {name} (STRING);")).concat();
    let numbers = NUMBERS.map(|name| format!("optional double {name};")).concat();
    let schema = parse_message_type(&format!(
        "message buckets {{ required int64 started (TIMESTAMP(MICROS,true)); {names} \
         required int32 depth; {numbers} required binary state (STRING); }}"
    ))?;
    let settings = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    let mut file = SerializedFileWriter::new(out, Arc::new(schema), Arc::new(settings))?;
    let started = tidy::started(job).duration_since(UNIX_EPOCH)?.as_micros() as i64;
    let (mut blocks, mut rows) = (Vec::new(), 0);
    tidy::each(job, |block| {
        rows += block.rows.len();
        blocks.push(block);
        if rows >= GROUP_ROWS {
            write_group(&mut file, started, &std::mem::take(&mut blocks)).map_err(cause)?;
            rows = 0;
        }
        Ok(())
    })?;
    if rows > 0 {
        write_group(&mut file, started, &blocks).map_err(cause)?;
    }
    file.close().map(drop).map_err(cause)
}

/// Unwraps an error of I/O, so that a full disk or a closed pipe is known for what it is.
fn cause(error: ParquetError) -> anyhow::Error {
    let ParquetError::External(inner) = error else { return error.into() };
    inner.downcast::<std::io::Error>().map_or_else(anyhow::Error::from_boxed, |io| (*io).into())
}

fn write_group(
    file: &mut SerializedFileWriter<impl Write + Send>,
    started: i64,
    blocks: &[Block],
) -> Result<(), ParquetError> {
    fn repeated<T: Clone>(blocks: &[Block], value: impl Fn(&Block) -> T) -> Vec<T> {
        blocks
            .iter()
            .flat_map(|block| std::iter::repeat_n(value(block), block.rows.len()))
            .collect()
    }
    let rows = || blocks.iter().flat_map(|block| &block.rows);
    let mut group = file.next_row_group()?;
    column::<Int64Type>(&mut group, &repeated(blocks, |_| started), None)?;
    for at in 0..NAMES.len() {
        let names = repeated(blocks, |block| ByteArray::from(block.names[at].as_str()));
        column::<ByteArrayType>(&mut group, &names, None)?;
    }
    column::<Int32Type>(&mut group, &repeated(blocks, |block| block.depth as i32), None)?;
    for at in 0..NUMBERS.len() {
        let present = Vec::from_iter(rows().map(|row| i16::from(row.numbers[at].is_some())));
        let numbers = Vec::from_iter(rows().filter_map(|row| row.numbers[at]));
        column::<DoubleType>(&mut group, &numbers, Some(&present))?;
    }
    let states = Vec::from_iter(rows().map(|row| ByteArray::from(row.state)));
    column::<ByteArrayType>(&mut group, &states, None)?;
    group.close().map(drop)
}

/// Writes the group's next column.
fn column<T: DataType>(
    group: &mut SerializedRowGroupWriter<impl Write + Send>,
    values: &[T::T],
    present: Option<&[i16]>,
) -> Result<(), ParquetError> {
    let mut column = group.next_column()?.expect("the schema has each column that is written");
    column.typed::<T>().write_batch(values, present, None)?;
    column.close()
}
