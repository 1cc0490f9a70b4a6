"""The reads of `exports.py`, through gRPC and through the Python package."""

import os
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import FRONT_END, interleave, print_table, spread
from large_archive import make

import paradyn
from paradyn import Pair, Run
from paradyn.v1 import answer_pb2, client_pb2

ROUNDS = 21
ROUNDS_OF_ALL = 3
PAIRS = {
    "`cpu`": Pair("cpu"),
    "one function": Pair("cpu", "/Code/app/solver::step_5000"),
    "by Code, all 10,000 rows": Pair("cpu", by="Code"),
    "by Machine": Pair("cpu", by="Machine"),
}


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1e3


def messages(run: Run, pair: Pair) -> object:
    return list(run.stub.Read(answer_pb2.Query(pair=pair.message())))


def frame(run: Run, pair: Pair) -> object:
    return run.breakdown(pair.metric, by=pair.by) if pair.by else run.read(pair.metric, pair.focus)


def all_messages(run: Run, pairs: list[Pair]) -> object:
    queries = [answer_pb2.Query(pair=pair.message()) for pair in pairs]
    request = client_pb2.ReadManyRequest(queries=queries)
    return sum(len(message.outcomes) for message in run.stub.ReadMany(request))


def all_frames(run: Run, pairs: list[Pair]) -> object:
    return run.frame(pairs)


def row(name: str, rounds: int, *ways: Callable[[], object]) -> list[str]:
    cases = {str(index): partial(milliseconds, way) for index, way in enumerate(ways)}
    return [name, *map(spread, interleave(cases, rounds).values())]


def main() -> None:
    os.environ["PARADYN_FE"] = FRONT_END
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "large.paradyn"
        make(path)
        rows = [["read", "gRPC messages, ms", "DataFrame, ms"]]
        name, opening = row("open and close", ROUNDS, lambda: paradyn.open(path).close())
        rows.append([name, "", opening])
        with paradyn.open(path) as run:
            for name, pair in PAIRS.items():
                rows.append(
                    row(name, ROUNDS, *(partial(it, run, pair) for it in [messages, frame]))
                )
            pairs = [pair for pair in run.pairs() if pair.focus]
            ways = (partial(it, run, pairs) for it in [all_messages, all_frames])
            rows.append(row(f"all {len(pairs):,} histograms", ROUNDS_OF_ALL, *ways))
    print_table("A served archive of 10,000 histograms: median (quartiles)", rows)


if __name__ == "__main__":
    main()
