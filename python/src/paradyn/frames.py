"""From answers to DataFrames. What was not measured is NaN, never zero."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from paradyn.records import SECOND
from paradyn.v1 import answer_pb2, model_pb2

STATES = [name.removeprefix("BUCKET_STATE_").lower() for name, _ in answer_pb2.BucketState.items()]


def total(series: answer_pb2.Series) -> float:
    return series.total if series.HasField("total") else np.nan


def buckets(
    series: Iterable[answer_pb2.Series], names: Mapping[str, Sequence[str]] | None = None
) -> pd.DataFrame:
    """A row for each bucket. `names` has further columns, with one entry for each series."""
    starts, widths, counts = [], [], []
    floats: list[NDArray[np.float64]] = [np.empty((4, 0))]
    states: list[NDArray[np.int8]] = [np.empty(0, np.int8)]
    for one in series:
        values = np.array(one.values, np.float64)
        extremes = [np.array(it, np.float64) if it else values for it in (one.mins, one.maxes)]
        floats.append(np.stack([values, *extremes, np.array(one.coverage, np.float64) / SECOND]))
        states.append(np.array(one.states, np.int8))
        starts.append(one.start + one.width * np.arange(len(values)))
        widths.append(one.width / SECOND)
        counts.append(len(values))

    def repeated(column: Sequence[str]) -> "pd.Categorical[Any]":
        return pd.Categorical(list(column)).repeat(counts)

    value, least, most, measured = np.concatenate(floats, axis=1)
    return pd.DataFrame(
        {
            **{name: repeated(column) for name, column in (names or {}).items()},
            "start": np.concatenate([np.empty(0), *starts]) / SECOND,
            "width": np.repeat(np.array(widths), counts),
            "value": value,
            "min": least,
            "max": most,
            "measured": measured,
            "state": pd.Categorical.from_codes(np.concatenate(states), pd.Index(STATES)),
        },
        copy=False,
    )


def style(metric: model_pb2.Metric) -> str:
    return model_pb2.Style.Name(metric.style).removeprefix("STYLE_").lower()


def value_unit(metric: model_pb2.Metric) -> str:
    """A counter's buckets hold rates."""
    return f"{metric.unit}/s" if metric.style == model_pb2.STYLE_COUNTER else metric.unit


def described(frame: pd.DataFrame, answer: answer_pb2.Answer) -> pd.DataFrame:
    labels = {model_pb2.Label.Name(span.label) for span in answer.labels}
    frame.attrs.update(
        metric=answer.pair.metric,
        focus=answer.pair.focus,
        phase=answer.phase.name,
        unit=answer.metric.unit,
        style=style(answer.metric),
        total=total(answer.series),
        notes=list(answer.notes),
        labels=sorted(label.removeprefix("LABEL_").lower() for label in labels),
    )
    return frame


def tidy(answers: Iterable[answer_pb2.Answer]) -> pd.DataFrame:
    """The buckets of all `answers` and of their rows, of which one at a time is held."""
    columns = ["metric", "focus", "by", "resource", "phase", "unit"]
    names: dict[str, list[str]] = {column: [] for column in columns}

    def each() -> Iterable[answer_pb2.Series]:
        for answer in answers:
            pair, unit = answer.pair, value_unit(answer.metric)
            parts = [(row.path, row.series) for row in answer.rows]
            for path, series in parts if pair.by else [("", answer.series)]:
                row = [pair.metric, pair.focus, pair.by, path, answer.phase.name, unit]
                for column, name in zip(columns, row, strict=True):
                    names[column].append(name)
                yield series

    return buckets(each(), names)


def rows(answer: answer_pb2.Answer) -> pd.DataFrame:
    records = [(row.path, total(row.series)) for row in answer.rows]
    frame = pd.DataFrame(records, columns=["resource", "total"]).astype({"total": float})
    return described(frame, answer)
