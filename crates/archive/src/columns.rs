//! Values as they stand in the archive's columns.

use paradyn_histogram::{Bucket, Grid, Histogram};
use paradyn_model::Nanos;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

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

/// The `buckets` column.
#[derive(Serialize, Deserialize)]
pub(crate) struct Buckets {
    start: Nanos,
    width: Nanos,
    capacity: usize,
    #[serde(default, skip_serializing_if = "is_blank")]
    sum: Vec<f64>,
    #[serde(default, skip_serializing_if = "is_blank")]
    measured: Vec<Nanos>,
    #[serde(default, skip_serializing_if = "is_blank")]
    min: Vec<Option<f64>>,
    #[serde(default, skip_serializing_if = "is_blank")]
    max: Vec<Option<f64>>,
}

fn is_blank<T: Default + PartialEq>(column: &[T]) -> bool {
    column.iter().all(|value| *value == T::default())
}

impl Buckets {
    pub fn of(histogram: &Histogram) -> Json<Self> {
        let (grid, buckets) = (histogram.grid(), histogram.buckets().iter());
        Json(Self {
            start: grid.start(),
            width: grid.width(),
            capacity: grid.capacity(),
            sum: buckets.clone().map(|bucket| bucket.sum).collect(),
            measured: buckets.clone().map(|bucket| bucket.measured).collect(),
            min: buckets.clone().map(|bucket| extreme(bucket.min)).collect(),
            max: buckets.map(|bucket| extreme(bucket.max)).collect(),
        })
    }

    pub fn restore(self, total: Bucket) -> Histogram {
        fn at<T: Copy + Default>(column: &[T], index: usize) -> T {
            column.get(index).copied().unwrap_or_default()
        }
        let Self { sum, measured, min, max, .. } = &self;
        let buckets = (0..sum.len().max(measured.len()))
            .map(|i| bucket(at(sum, i), at(measured, i), at(min, i), at(max, i)));
        let grid = Grid::new(self.start, self.width, self.capacity.min(MAX_CAPACITY));
        Histogram::restore(grid, buckets.collect(), total)
    }
}
