//! Values as they stand in the archive's columns.

use paradyn_histogram::{Bucket, Grid, Histogram};
use paradyn_model::Nanos;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::packed::{Malformed, pack, unpack};

/// No histogram has more buckets, so a file that says otherwise is damaged.
const MAX_CAPACITY: usize = 1 << 20;

/// A value in a column of JSON text.
pub(crate) struct Json<T>(pub T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, to: Assign) -> rusqlite::Result<()> {
        serde_json::to_string(&self.0).map_err(unconvertible)?.into_sql(to)
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Self).map_err(FromSqlError::other)
    }
}

/// A value whose serial form is a string, in a column of plain text.
pub(crate) struct Text<T>(pub T);

impl<T: DeserializeOwned> FromSql for Text<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_value(Value::from(value.as_str()?)).map(Self).map_err(FromSqlError::other)
    }
}

/// A time or a count in a column of SQLite's signed integers.
pub(crate) struct Count(pub u64);

impl ToSql for Count {
    fn to_sql(&self, to: Assign) -> rusqlite::Result<()> {
        i64::try_from(self.0).unwrap_or(i64::MAX).into_sql(to)
    }
}

impl FromSql for Count {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value.as_i64()?.try_into().map(Self).map_err(FromSqlError::other)
    }
}

fn unconvertible(error: serde_json::Error) -> rusqlite::Error {
    rusqlite::Error::ToSqlConversionFailure(error.into())
}

/// An extreme, or `None` if there is none.
pub(crate) fn extreme(value: f64) -> Option<f64> {
    value.is_finite().then_some(value)
}

/// A bucket from its columns.
pub(crate) fn bucket(sum: f64, measured: Nanos, min: Option<f64>, max: Option<f64>) -> Bucket {
    let (min, max) = (min.unwrap_or(Bucket::EMPTY.min), max.unwrap_or(Bucket::EMPTY.max));
    Bucket { sum, measured, min, max }
}

/// A column of buckets: packed lists of their `sum`, `measured`, `min` and `max`.
pub(crate) struct Buckets(pub Vec<Bucket>);

impl Buckets {
    /// Lists at the end that say nothing are left out.
    pub fn pack(buckets: &[Bucket]) -> Vec<u8> {
        let fields: [fn(&Bucket) -> f64; 4] =
            [|it| it.sum, |it| it.measured.0 as f64, |it| it.min, |it| it.max];
        let is_blank = |field: &&fn(&Bucket) -> f64| {
            buckets.iter().all(|bucket| field(bucket) == field(&Bucket::EMPTY))
        };
        let used = fields.len() - fields[1..].iter().rev().take_while(is_blank).count();
        let mut bytes = Vec::new();
        for field in &fields[..used] {
            pack(&Vec::from_iter(buckets.iter().map(field)), &mut bytes);
        }
        bytes
    }

    pub fn restore(self, grid: Grid, total: Bucket) -> Result<Histogram, Malformed> {
        let fits = self.0.len() <= grid.capacity() && grid.capacity() <= MAX_CAPACITY;
        fits.then(|| Histogram::restore(grid, self.0, total)).ok_or(Malformed)
    }
}

impl FromSql for Buckets {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let mut bytes = value.as_blob()?;
        let mut next = || unpack(&mut bytes).map_err(FromSqlError::other);
        let (sums, measured, min, max) = (next()?, next()?, next()?, next()?);
        let whole = |(at, sum)| {
            let [measured, min, max] = [&measured, &min, &max].map(|list| list.get(at).copied());
            bucket(sum, Nanos(measured.unwrap_or(0.0) as u64), min, max)
        };
        Ok(Self(sums.into_iter().enumerate().map(whole).collect()))
    }
}

/// A column of tallies: packed lists of whole numbers, and of the amount of each.
#[derive(Default)]
pub(crate) struct Amounts(pub Vec<f64>, pub Vec<f64>);

impl ToSql for Amounts {
    fn to_sql(&self, to: Assign) -> rusqlite::Result<()> {
        let mut bytes = Vec::new();
        if !self.0.is_empty() {
            pack(&self.0, &mut bytes);
            pack(&self.1, &mut bytes);
        }
        bytes.into_sql(to)
    }
}

impl FromSql for Amounts {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let mut bytes = value.as_blob()?;
        let mut next = || unpack(&mut bytes).map_err(FromSqlError::other);
        Ok(Self(next()?, next()?))
    }
}
