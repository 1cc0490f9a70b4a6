"""A metric of the caller's own."""

import contextlib
import threading
from collections import deque
from typing import Self

import grpc

from paradyn.errors import translated
from paradyn.v1 import client_pb2, client_pb2_grpc, model_pb2


class Source:
    """One source of a metric, until it is closed. Its data stays in the run."""

    def __init__(
        self, stub: client_pb2_grpc.ClientServiceStub, metric: model_pb2.Metric, lateness: int
    ) -> None:
        self._stub = stub
        # The stream makes us a user of our own, whose end the front end notices.
        self._notices = stub.Watch(client_pb2.WatchRequest())
        with translated():
            self._user = next(self._notices).welcome.user
            request = client_pb2.AnnounceRequest(user=self._user, metric=metric, lateness=lateness)
            try:
                self.name = stub.Announce(request).metric.name
            except grpc.RpcError:
                self.close()
                raise
        threading.Thread(target=self._ignore_notices, daemon=True).start()

    def _ignore_notices(self) -> None:
        with contextlib.suppress(grpc.RpcError):
            deque(self._notices, maxlen=0)

    def push(self, value: float) -> None:
        """A counter's amount since the push before, or a gauge's level for that time."""
        values = [client_pb2.Value(metric=self.name, value=value)]
        with translated():
            self._stub.Push(client_pb2.PushRequest(user=self._user, values=values))

    def close(self) -> None:
        self._notices.cancel()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
