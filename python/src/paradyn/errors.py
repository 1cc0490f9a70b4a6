"""What can go wrong, in the front end's own words."""

from collections.abc import Iterator
from contextlib import contextmanager

import grpc


class Error(Exception):
    """Any failure of this package."""


class NotCollected(Error, LookupError):
    """The data that was asked for does not exist."""


class Refused(Error):
    """The front end turned the request down."""


class Gone(Error, ConnectionError):
    """The front end cannot be reached."""


def error(code: grpc.StatusCode, message: str) -> Error:
    if code == grpc.StatusCode.NOT_FOUND:
        return NotCollected(message)
    if code in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED):
        return Gone(f"the front end has gone away; paradyn.open() reads its archive ({message})")
    return Refused(message)


@contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except grpc.RpcError as failure:
        raise error(failure.code(), failure.details() or "") from None
