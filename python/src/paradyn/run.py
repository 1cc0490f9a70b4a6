"""One run, live or saved."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Literal, Self, TypeVar

import grpc
import pandas as pd
from google.protobuf.message import Message

from paradyn import frames
from paradyn.errors import NotCollected, Refused, error, translated
from paradyn.records import SECOND, Enabled, Finding, Pair, Phase
from paradyn.source import Source
from paradyn.subscription import Subscription
from paradyn.v1 import answer_pb2, client_pb2, client_pb2_grpc, model_pb2, status_pb2

M = TypeVar("M", bound=Message)
CODES = {code.value[0]: code for code in grpc.StatusCode}


def whole(pages: Iterable[M]) -> M:
    """The message that the pages of an answer make."""
    with translated():
        first, *rest = pages
    for page in rest:
        first.MergeFrom(page)
    return first


class Run:
    """From `paradyn.connect` or `paradyn.open`. Closing it leaves a live run as it is."""

    def __init__(self, channel: grpc.Channel, close: Callable[[], object] = lambda: None) -> None:
        self.stub = client_pb2_grpc.ClientServiceStub(channel)
        """All of the gRPC service, for what has no method here."""
        self._channel = channel
        self._close = close

    def close(self) -> None:
        self._channel.close()
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def status(self) -> status_pb2.Status:
        return whole(self.stub.GetStatus(client_pb2.GetStatusRequest()))

    def pairs(self) -> list[Pair]:
        """What is or was collected."""
        return [Pair.of(instance.pair) for instance in self.status().instances]

    def phases(self) -> list[Phase]:
        """The whole run, and then the named phases."""
        with translated():
            phases = self.stub.ListPhases(client_pb2.ListPhasesRequest()).phases
        return [Phase.of(phase) for phase in phases]

    def metrics(self) -> pd.DataFrame:
        metrics = whole(self.stub.ListMetrics(client_pb2.ListMetricsRequest())).metrics
        records = [(it.name, frames.style(it), it.unit, it.description) for it in metrics]
        return pd.DataFrame(records, columns=["metric", "style", "unit", "description"])

    def resources(self, path: str = "", *, depth: int = 3) -> list[str]:
        """The paths that match `path`, and those up to `depth` levels below them."""
        request = client_pb2.ListResourcesRequest(path=path, levels=depth)
        return [resource.path for resource in whole(self.stub.ListResources(request)).resources]

    def total(self, metric: str, focus: str = "", *, phase: str = "global") -> float:
        """A counter's amount or a gauge's mean. NaN if nothing was measured."""
        query = answer_pb2.Query(pair=Pair(metric, focus).message(), phase=phase, totals_only=True)
        return frames.total(whole(self.stub.Read(query)).series)

    def read(self, metric: str, focus: str = "", *, phase: str = "global") -> pd.DataFrame:
        """A row for each bucket. `attrs` has the unit, the total and any notes."""
        query = answer_pb2.Query(pair=Pair(metric, focus).message(), phase=phase)
        answer = whole(self.stub.Read(query))
        return frames.described(frames.buckets([answer.series]), answer)

    def breakdown(
        self,
        metric: str,
        focus: str = "",
        *,
        by: str,
        phase: str = "global",
        depth: int | None = None,
    ) -> pd.DataFrame:
        """The total of each resource at one depth of the tree `by`, largest first.

        Without a `depth`, Calls has every depth, and a caller includes what it calls.
        """
        query = answer_pb2.Query(pair=Pair(metric, focus, by).message(), phase=phase, depth=depth)
        return frames.rows(whole(self.stub.Read(query)))

    def frame(
        self, pairs: Iterable[Pair | str] | None = None, *, phase: str = "global"
    ) -> pd.DataFrame:
        """The buckets of `pairs` in one long table; by default, of all that `phase` has."""
        wanted = self.pairs() if pairs is None else _pairs(pairs)
        queries = [answer_pb2.Query(pair=pair.message(), phase=phase) for pair in wanted]
        return frames.tidy(self._read_many(queries, skip_absent=pairs is None))

    def _read_many(
        self, queries: list[answer_pb2.Query], *, skip_absent: bool
    ) -> Iterator[answer_pb2.Answer]:
        with translated():
            messages = self.stub.ReadMany(client_pb2.ReadManyRequest(queries=queries))
            outcomes = (outcome for message in messages for outcome in message.outcomes)
            for _, group in itertools.groupby(outcomes, lambda outcome: outcome.index):
                pages = list(group)
                if pages[0].HasField("answer"):
                    yield whole(page.answer for page in pages)
                    continue
                failure = error(CODES[pages[0].failure.code], pages[0].failure.message)
                if not (skip_absent and isinstance(failure, NotCollected)):
                    raise failure

    def findings(self, *, phase: str = "global") -> list[Finding]:
        """Largest saving first. Raises NotCollected if the run had no consultant."""
        phases = self.phases()
        ids = {it.name.casefold(): it.id for it in phases} | {"current": phases[-1].id}
        if (wanted := ids.get(phase.strip().casefold())) is None:
            raise Refused(f"there is no phase `{phase}`: phases() lists them")
        findings = whole(self.stub.GetDiagnosis(client_pb2.GetDiagnosisRequest())).findings
        return [Finding.of(finding) for finding in findings if finding.phase == wanted]

    def enable(self, metric: str, focus: str = "", *, by: str = "") -> Enabled:
        """Collects and saves a pair from now on, also after this program has gone."""
        keep = status_pb2.Flags(persistent_data=True, persistent_collection=True)
        request = client_pb2.EnableRequest(pair=Pair(metric, focus, by).message(), flags=keep)
        with translated():
            outcome = self.stub.Enable(request)
        return Enabled(Pair.of(outcome.pair), outcome.unavailable or None, outcome.waiting or None)

    def disable(self, metric: str, focus: str = "", *, by: str = "", discard: bool = False) -> None:
        """Stops collecting a pair, and keeps its data unless told to `discard` it."""
        clear = status_pb2.Flags(
            persistent_collection=True, persistent_data=discard, phase_persistent_data=discard
        )
        request = client_pb2.DisableRequest(pair=Pair(metric, focus, by).message(), clear=clear)
        with translated():
            self.stub.Disable(request)

    def start_phase(self, name: str) -> Phase:
        with translated():
            return Phase.of(self.stub.StartPhase(client_pb2.StartPhaseRequest(name=name)))

    def subscribe(self, *pairs: Pair | str | Iterable[Pair | str]) -> Subscription:
        """Follows the histograms of `pairs`, which are collected for as long as it is open."""
        if not (wanted := [pair for given in pairs for pair in _pairs(given)]):
            raise Refused("name what to follow, such as subscribe('cpu')")
        return Subscription(self.stub, wanted)

    def announce(
        self,
        name: str,
        style: Literal["counter", "gauge"],
        *,
        unit: str = "",
        description: str = "",
        operator: Literal["sum", "min", "max", "mean"] = "sum",
        lateness: float = 10,
    ) -> Source:
        """Adds a metric of this program's own, whose values come at most `lateness` apart."""
        metric = model_pb2.Metric(
            name=name,
            style=model_pb2.Style.Value(_choice("style", style, "counter gauge")),
            operator=model_pb2.Operator.Value(_choice("operator", operator, "sum min max mean")),
            unit=unit,
            description=description,
        )
        return Source(self.stub, metric, round(lateness * SECOND))

    def stop(self) -> str:
        """Ends the measuring; the program goes on. Returns the path of the closed archive."""
        with translated():
            return self.stub.Stop(client_pb2.StopRequest()).archive


def _pairs(given: Pair | str | Iterable[Pair | str]) -> list[Pair]:
    """A string is a metric of the whole program."""
    several = [given] if isinstance(given, str | Pair) else given
    return [Pair(pair) if isinstance(pair, str) else Pair(*pair) for pair in several]


def _choice(what: str, given: str, choices: str) -> str:
    """The name that `given` has in the enum called `what`."""
    if given.lower() not in choices.split():
        raise Refused(f"there is no {what} `{given}`: it is one of {choices.split()}")
    return f"{what}_{given}".upper()
