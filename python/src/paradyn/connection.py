"""Reaching a run. `paradyn-fe` finds the live ones, and serves the saved ones."""

import json
import os
import shutil
import subprocess
import tempfile
import time
import weakref
from pathlib import Path

import grpc

from paradyn.errors import Error, Gone
from paradyn.run import Run

PATIENCE = 10.0
# A run is reached directly. A site's web proxy leads elsewhere.
OPTIONS = [("grpc.enable_http_proxy", 0)]


def connect(where: str | os.PathLike[str] | None = None) -> Run:
    """A live run, by anything that `--connect` takes. By default, your only one.

    A socket or a contact file needs no `paradyn-fe` on this host.
    """
    place = os.fspath(where) if where is not None else os.environ.get("PARADYN_CONNECT", "")
    path = Path(place).expanduser()
    if not (path.is_socket() or (path.suffix == ".json" and path.is_file())):
        command = [_program(), "status", "--json", *([f"--connect={place}"] if place else [])]
        found = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
        if found.returncode != 0 and path.is_file():
            raise Gone(f"{path} is no live run: paradyn.open() reads a saved one")
        if found.returncode != 0:
            raise Gone(_complaint(found.stderr))
        path = Path(json.loads(found.stdout)["connection"]["via"])
    run = Run(_local(path) if path.is_socket() else _remote(path))
    run.phases()
    return run


def open(archive: str | os.PathLike[str]) -> Run:
    """A saved run. A `paradyn-fe` serves it until it is closed, or this program ends."""
    command = [_program(), "serve", f"--from={Path(archive).expanduser()}", "--until-eof", "--json"]
    # Its socket is kept apart, so that it is not taken for a run. TMPDIR may be too long for one.
    folder = tempfile.mkdtemp(prefix="paradyn-", dir="/tmp")
    environment = {name: it for name, it in os.environ.items() if not name.startswith("PARADYN_")}
    server = subprocess.Popen(
        command,
        env=environment | {"PARADYN_RUNTIME_DIR": folder},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # Ctrl-C in a notebook interrupts a cell, and must not close its archives.
        start_new_session=True,
    )
    owner = os.getpid()

    def end() -> str:
        if os.getpid() != owner:
            return ""
        server.terminate()
        said = server.communicate()[1]
        shutil.rmtree(folder, ignore_errors=True)
        return said

    assert server.stdout is not None
    if not (ready := server.stdout.readline()):
        raise Error(_complaint(end()))
    channel = _local(Path(json.loads(ready)["socket"]))
    run = Run(channel, lambda: finalizer())
    finalizer = weakref.finalize(run.stub, end)
    return run


def _program() -> str:
    found = shutil.which(os.environ.get("PARADYN_FE") or "paradyn-fe")
    if found is None:
        raise Error("cannot find paradyn-fe: put it on the PATH, or set PARADYN_FE to it")
    return found


def _complaint(stderr: str) -> str:
    return stderr.strip().removeprefix("paradyn-fe: ")


def _local(socket: Path) -> grpc.Channel:
    if socket.stat().st_uid != os.geteuid():
        raise Gone(f"{socket} belongs to another user")
    return grpc.insecure_channel(socket.absolute().as_uri().replace("file:", "unix:", 1), OPTIONS)


def _remote(path: Path) -> grpc.Channel:
    """A channel to whichever address first proves that it has the run's certificate."""
    if path.stat().st_uid != os.geteuid() or path.stat().st_mode & 0o077:
        raise Error(f"{path} must be yours alone: `chmod 600` it")
    try:
        contact = json.loads(path.read_text())
        credentials = grpc.composite_channel_credentials(
            grpc.ssl_channel_credentials(contact["certificate"].encode()),
            grpc.access_token_call_credentials(contact["token"]),
        )
        hosts = [f"[{host}]" if ":" in host else host for host in contact["addresses"]]
        targets = [f"{host}:{contact['port']}" for host in hosts]
    except (ValueError, KeyError, TypeError):
        raise Error(f"{path} is not the contact file of a front end") from None
    channels = [grpc.secure_channel(target, credentials, OPTIONS) for target in targets]
    attempts = {grpc.channel_ready_future(channel): channel for channel in channels}
    deadline = time.monotonic() + PATIENCE
    while not any(attempt.done() for attempt in attempts) and time.monotonic() < deadline:
        time.sleep(0.005)
    chosen = next((channel for attempt, channel in attempts.items() if attempt.done()), None)
    for attempt, channel in attempts.items():
        if channel is not chosen:
            attempt.cancel()
            channel.close()
    if chosen is None:
        raise Gone(f"cannot reach the front end at {', '.join(targets)}")
    return chosen
