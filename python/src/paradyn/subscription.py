"""Following histograms as they grow."""

from collections.abc import Iterator
from typing import Self

import pandas as pd

from paradyn import frames
from paradyn.errors import Gone, translated
from paradyn.records import Pair
from paradyn.v1 import answer_pb2, client_pb2, client_pb2_grpc


class Subscription:
    """Yields a pair and its whole histogram whenever that changes, until the run ends.

    Folds, revised buckets and the gap after falling behind are all seen to.
    """

    def __init__(self, stub: client_pb2_grpc.ClientServiceStub, pairs: list[Pair]) -> None:
        subscriptions = [client_pb2.Subscription(pair=pair.message()) for pair in pairs]
        # An archive is served for as long as its stub exists.
        self._stub, self._is_closed = stub, False
        self._notices = stub.Watch(client_pb2.WatchRequest(subscriptions=subscriptions))
        self._histograms: dict[Pair, answer_pb2.Series] = {}
        with translated():
            next(self._notices)

    def close(self) -> None:
        """Also ends a loop over the updates, from within it or from another thread."""
        self._is_closed = True
        self._notices.cancel()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[tuple[Pair, pd.DataFrame]]:
        while (notice := self._next()) is not None:
            if notice.WhichOneof("body") in ("fold", "dropped"):
                self._histograms.clear()
            elif notice.HasField("buckets"):
                pair = Pair.of(notice.buckets.pair)
                yield pair, self._update(pair, notice.buckets)

    def _next(self) -> client_pb2.Notice | None:
        try:
            with translated():
                return next(self._notices, None)
        except Gone:
            if self._is_closed:
                return None
            raise

    def _update(self, pair: Pair, news: client_pb2.Buckets) -> pd.DataFrame:
        first, new = news.first, news.series
        old = self._histograms.get(pair, answer_pb2.Series())
        series = self._histograms[pair] = answer_pb2.Series(
            start=new.start - first * new.width,
            width=new.width,
            values=[*old.values[:first], *new.values],
            mins=[*old.mins[:first], *(new.mins or new.values)],
            maxes=[*old.maxes[:first], *(new.maxes or new.values)],
            coverage=[*old.coverage[:first], *new.coverage],
            states=[*old.states[:first], *new.states],
        )
        frame = frames.buckets([series])
        frame.attrs.update(metric=pair.metric, focus=pair.focus, total=frames.total(new))
        return frame
