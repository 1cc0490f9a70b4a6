"""The small answers."""

from dataclasses import dataclass
from typing import NamedTuple, Self

from paradyn.v1 import answer_pb2, diagnosis_pb2, model_pb2

SECOND = 1e9


class Pair(NamedTuple):
    """A metric on a part of the program, and for a breakdown the tree that splits it."""

    metric: str
    focus: str = ""
    by: str = ""

    @classmethod
    def of(cls, pair: model_pb2.Pair) -> Self:
        return cls(pair.metric, pair.focus, pair.by)

    def message(self) -> model_pb2.Pair:
        return model_pb2.Pair(metric=self.metric, focus=self.focus, by=self.by)


@dataclass(frozen=True)
class Enabled:
    pair: Pair
    unavailable: str | None
    """Why a daemon cannot collect it."""
    waiting: str | None
    """What it waits for: a daemon, or a resource that its focus names."""


@dataclass(frozen=True)
class Phase:
    id: int
    """-1 for the whole run."""
    name: str
    start: float
    end: float | None

    @classmethod
    def of(cls, phase: answer_pb2.Phase) -> Self:
        end = phase.end / SECOND if phase.HasField("end") else None
        return cls(phase.id, phase.name, phase.start / SECOND, end)


@dataclass(frozen=True)
class Finding:
    hypothesis: str
    focus: str
    source: str | None
    """`file:line`"""
    symptom: str
    cause: str
    advice: str
    share: float
    """Of the time between `start` and `end`, from 0 to 1."""
    saving: float | None
    """The share of the phase's elapsed time that a fix would save."""
    start: float
    end: float
    found_at: float

    @classmethod
    def of(cls, found: diagnosis_pb2.Finding) -> Self:
        return cls(
            hypothesis=found.hypothesis,
            focus=found.focus,
            source=found.source if found.HasField("source") else None,
            symptom=found.symptom,
            cause=found.cause,
            advice=found.advice,
            share=found.share,
            saving=found.saving if found.HasField("saving") else None,
            start=getattr(found, "from") / SECOND,
            end=found.to / SECOND,
            found_at=found.found_at / SECOND,
        )
